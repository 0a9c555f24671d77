//! Words for what a test asks of one value.

use gatewright_eval::time;
use gatewright_policy::{Bounded, Comparison, Conversion, Regex, Side, Sql, Test};

use super::phrase::{List, Phrase, Span, Term, code, either, joined, phrase};
use super::subject::{Within, source};
use crate::written::Spelt;

/// What a value does if it passes the test, or, unless `passes`, if it fails. It starts with a verb.
pub(super) fn predicate(test: &Test, spelt: Option<&Spelt>, passes: bool, within: Within) -> Phrase {
    let is = if passes { "is " } else { "is not " };
    let does = |verb: &str, rest: &str| {
        if passes { format!("{verb}s {rest}") } else { format!("does not {verb} {rest}") }
    };
    let listed = |texts: &[String], stand_in| {
        let texts = if let Some(Spelt::Texts { texts, .. }) = spelt { texts } else { texts };
        either(texts).or_briefly(stand_in)
    };
    match test {
        Test::In(ids) => phrase![is, listed(ids, "a listed value")],
        Test::StartsWith(texts) => phrase![does("start", "with "), listed(texts, "a listed text")],
        Test::EndsWith(texts) => phrase![does("end", "with "), listed(texts, "a listed text")],
        Test::Contains(texts) => phrase![does("contain", ""), listed(texts, "a listed text")],
        Test::InDomain(domains) => {
            phrase![is, "within ", either(domains).or_briefly("a listed domain")]
        }
        Test::Under(folders) => phrase![is, "under ", listed(folders, "a listed folder")],
        Test::Bounded(groups) => {
            let group = |Bounded { side, texts, rest }: &Bounded| {
                let verb = match side {
                    Side::Start => does("start", "with "),
                    Side::End => does("end", "with "),
                    Side::Anywhere => does("contain", ""),
                };
                let whole = Span::Term("as a whole host, address or folder", Term::Spelling);
                phrase![
                    verb,
                    either(texts).or_briefly("a listed text"),
                    rest.as_ref().map(|_| phrase![" ", whole])
                ]
            };
            joined(groups.iter().map(group), if passes { ", or " } else { ", and " })
        }
        Test::Matches(regexes) => match spelt {
            Some(Spelt::OneLine(is_one)) if *is_one == passes => "has no line break".into(),
            Some(Spelt::OneLine(_)) => "has a line break".into(),
            Some(Spelt::Texts { .. }) | None => phrase![
                if passes { "matches " } else { "does not match " },
                either(&patterns(regexes, spelt)).or_briefly("a listed pattern")
            ],
        },
        Test::AtLeast(bound) if passes => phrase!["is at least ", &**bound],
        Test::AtLeast(bound) => phrase!["is below ", &**bound],
        Test::AtMost(bound) if passes => phrase!["is at most ", &**bound],
        Test::AtMost(bound) => phrase!["is above ", &**bound],
        Test::Class(classes) => {
            let names = List::whole(classes.iter().map(|class| Span::Class(class.name.clone())), "or");
            phrase![does("hold", "something of "), "the class ", names]
        }
        Test::Before(moment) => phrase![is, "before ", code(time::text(*moment))],
        Test::After(moment) => phrase![is, "at or after ", code(time::text(*moment))],
        Test::Within(length) => phrase![is, "within ", code(time::duration_text(*length)), " of now"],
        Test::Sql(own) => phrase![is, statement(own)],
        Test::Against(comparison, other) => {
            let is_time = other.conversions.iter().any(|own| matches!(own, Conversion::Time(_)));
            let verb = match comparison {
                Comparison::Equals => does("equal", ""),
                Comparison::In => format!("{is}among the values of "),
                Comparison::StartsWith => does("start", "with "),
                Comparison::EndsWith => does("end", "with "),
                Comparison::Contains => does("contain", ""),
                Comparison::Under => format!("{is}under "),
                Comparison::AtLeast if is_time => format!("{is}at or after "),
                Comparison::AtLeast => (if passes { "is at least " } else { "is below " }).to_owned(),
                Comparison::AtMost => (if passes { "is at most " } else { "is above " }).to_owned(),
                Comparison::Below => format!("{is}before "),
            };
            phrase![verb, source(other, within)]
        }
    }
}

/// The patterns of a test that its author wrote.
pub(super) fn patterns<'p>(regexes: &'p [Regex], spelt: Option<&'p Spelt>) -> Vec<&'p str> {
    match spelt {
        Some(Spelt::OneLine(_)) => Vec::new(),
        Some(Spelt::Texts { texts, .. }) => texts.iter().map(String::as_str).collect(),
        None => regexes.iter().map(Regex::source).collect(),
    }
}

fn statement(Sql { dialects, kinds, functions, tables }: &Sql) -> Phrase {
    let kinds = Vec::from_iter(kinds.iter().map(|kind| kind.keyword().to_uppercase()));
    let dialects = joined(dialects.iter().map(|dialect| dialect.title().into()), " and ");
    let functions = (!functions.is_empty())
        .then(|| phrase![" and ", List::of(functions, "and").or_briefly("the listed ones")]);
    let tables = (tables.as_ref())
        .map(|tables| phrase![", and names no table but ", either(tables).or_briefly("a listed one")]);
    phrase![
        "a single ",
        either(&kinds),
        " statement in ",
        dialects,
        " that calls only harmless built-in functions",
        functions,
        tables
    ]
}
