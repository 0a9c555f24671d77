//! Words for what an edit does, and for each way in which it denies.

use gatewright_eval::time;
use gatewright_policy::{Action, Class, Edit, Operation, Quoting, Site, Step};
use indexmap::IndexSet;

use super::class::mask;
use super::condition::clause;
use super::phrase::{Clause, List, Phrase, Span, Term, code, either, joined, phrase, unreadable};
use super::subject::{Within, path, source, split_at};
use crate::written::Written;

/// What one action does, on one line that starts with a verb.
pub fn action(action: &Action) -> Phrase {
    let written = Written::default();
    match action {
        Action::Admit => "admits the tool".into(),
        Action::Deny { condition, .. } if condition.is_always() => "denies the call".into(),
        Action::Deny { condition, .. } => {
            clause(condition, true, &written, Within::Unknown).after("denies the call if ").inline()
        }
        Action::Edit { edit, .. } => effect(&edit.operation, sites(&[edit]), &written).inline(),
        Action::Hold(hold) => super::memory::hold(hold),
        Action::Record(record) => super::memory::record(record),
    }
}

/// Where `edits` apply.
pub(super) fn sites(edits: &[&Edit]) -> Phrase {
    let (mut owner, mut paths) = ("", IndexSet::new());
    for edit in edits {
        match &edit.site {
            Site::Payload => return "the whole response".into(),
            Site::Args(steps) if steps.is_empty() => return "all arguments".into(),
            Site::Results(steps) if steps.is_empty() && edits.len() == 1 => return "the response".into(),
            Site::Args(steps) => paths.insert(path(steps)),
            Site::Results(steps) => {
                owner = "the response's ";
                paths.insert(path(steps))
            }
        };
    }
    phrase![owner, List::of(&Vec::from_iter(paths), "and")]
}

/// What `operation` does at `site`, starting with a verb.
pub(super) fn effect(operation: &Operation, site: Phrase, written: &Written) -> Clause {
    let cases = |line: Phrase, cases: Vec<Phrase>| Clause {
        line,
        items: cases.into_iter().map(Clause::from).collect(),
    };
    let line = match operation {
        Operation::Set(value) => phrase!["sets ", site, " to ", code(value)],
        Operation::Default(value) => phrase!["sets ", site, ", if absent, to ", code(value)],
        Operation::Copy { source: own, is_default } => {
            let absent = if *is_default { ", if absent," } else { "" };
            phrase!["sets ", site, absent, " to ", source(own, Within::Unknown)]
        }
        Operation::Remove => phrase!["removes ", site],
        Operation::DropNonText => "drops each image, file or other block that is not text".into(),
        Operation::DropStructured => "drops the response's structured content".into(),
        Operation::Truncate(max) => {
            phrase![
                "cuts ",
                site,
                format!(" to {max} items if it is a list, or {max} characters if it is a text")
            ]
        }
        Operation::Clamp { min, max, invalid } => {
            let above = max.as_ref().map(|max| format!("a number above {max} becomes {max}"));
            let below = min.as_ref().map(|(min, below)| format!("a number below {min} becomes {below}"));
            let all =
                above.into_iter().chain(below).chain([format!("what is not a number becomes {invalid}")]);
            return cases(phrase!["limits ", site, ":"], all.map(Phrase::from).collect());
        }
        Operation::ClampTime(bounds) => {
            let moment = |moment| code(time::text(moment));
            let all = [
                bounds.earliest.map(|own| phrase!["a time before ", moment(own), " becomes that time"]),
                bounds.latest.map(|own| phrase!["a time after ", moment(own), " becomes that time"]),
                bounds
                    .default
                    .map(|own| phrase!["an absent or ", unreadable(), " time becomes ", moment(own)]),
            ];
            return cases(phrase!["limits ", site, ":"], all.into_iter().flatten().collect());
        }
        Operation::Filter { split, drops } => {
            let site = phrase![site, split.as_ref().map(|split| phrase![" (", split_at(split), ")"])];
            return match drops.negation_of() {
                Some(keeps) => clause(keeps, true, written, Within::Item).after(phrase![
                    "keeps an item of ",
                    site,
                    " only if "
                ]),
                None => clause(drops, true, written, Within::Item).after(phrase![
                    "drops an item of ",
                    site,
                    " if "
                ]),
            };
        }
        Operation::Wrap { before, after, empty, .. } => phrase![
            "rewrites ",
            site,
            " as ",
            code(format!("{before}{{value}}{after}")),
            ", with the query in place of ",
            code("{value}"),
            empty.as_ref().map(|empty| phrase![", or as ", code(empty), " if the query is blank"])
        ],
        Operation::Redact(classes) => phrase!["masks ", masked(classes), ", in ", site],
    };
    line.into()
}

/// What a redaction looks for.
pub(super) fn masked(classes: &[Class]) -> Phrase {
    let (own, named): (Vec<_>, Vec<_>) =
        classes.iter().partition(|class| class.name == "keys" && class.patterns.is_empty());
    let keys = own.iter().map(|class| phrase!["the value of any key named ", either(&class.keys)]);
    let names = List::whole(named.iter().map(|class| Span::Class(class.name.clone())), "and");
    let names = if named.len() > 6 { names.or_briefly("the listed classes") } else { names };
    joined((!named.is_empty()).then(|| names.into()).into_iter().chain(keys), " and ")
}

/// What takes the place of a masked value, if that is one thing for all `classes`.
pub(super) fn replacement(classes: &[Class]) -> Option<Phrase> {
    let first = classes.first()?;
    if first.pseudonym.is_some() {
        let (pseudonym, token) = (Span::Term("pseudonym", Term::Pseudonym), Span::Term("token", Term::Token));
        return Some(phrase!["a ", pseudonym, ", or by a ", token, " if the gateway has no key"]);
    }
    classes.iter().all(|class| class.mask == first.mask).then(|| mask(&first.mask))
}

/// Each case in which one of `edits` cannot be applied, so that the call is denied.
pub fn refusals(edits: &[&Edit]) -> Vec<Phrase> {
    let mut cases = Vec::new();
    for operation in edits.iter().map(|edit| &edit.operation).collect::<IndexSet<_>>() {
        let missing = |own| phrase![source(own, Within::Unknown), " is missing, empty or not a single value"];
        match operation {
            Operation::Copy { source, is_default: false } => cases.push(missing(source)),
            Operation::Copy { source, is_default: true } => {
                cases.push(phrase!["the value is absent, and ", missing(source)])
            }
            Operation::ClampTime(bounds) if bounds.default.is_none() => {
                cases.push("the value is not a time in an accepted form".into())
            }
            Operation::Truncate(_) | Operation::Filter { split: Some(_), .. } => {
                cases.push("the value is neither a list nor a text".into())
            }
            Operation::Filter { split: None, .. } => cases.push("the value is not a list".into()),
            Operation::Wrap { quoting, claims, .. } => {
                cases.extend(breakouts(*quoting));
                let unquotable = ", or holds a quote, a backslash or a control character";
                cases.extend(claims.iter().map(|(_, source)| phrase![missing(source), unquotable]));
            }
            Operation::Set(_)
            | Operation::Default(_)
            | Operation::Remove
            | Operation::Clamp { .. }
            | Operation::ClampTime(_)
            | Operation::Redact(_)
            | Operation::DropNonText
            | Operation::DropStructured => {}
        }
    }
    let is_deep = |steps: &[Step<String>]| steps.len() > 1;
    if edits
        .iter()
        .any(|edit| matches!(&edit.site, Site::Args(steps) | Site::Results(steps) if is_deep(steps)))
    {
        cases.push("the path leads through something that is not the object or list that it expects".into());
    }
    if edits.iter().any(|edit| matches!(edit.site, Site::Args(_))) {
        cases.push("the arguments are not a JSON object".into());
    }
    cases
}

/// The queries that could leave a template.
fn breakouts(quoting: Quoting) -> [Phrase; 3] {
    let outside = match quoting {
        Quoting::Unknown | Quoting::Sql | Quoting::Jql => {
            phrase![
                "a comment, a ",
                code(";"),
                ", a backslash, or a dialect's own quoting outside its strings"
            ]
        }
        Quoting::Lucene => "a slash or a final backslash outside its strings".into(),
        Quoting::Mail => "a backslash, or a typographic or full-width quote or bracket".into(),
    };
    [
        "the query's quotes or brackets do not balance, or it has over 2,000 brackets".into(),
        phrase!["the query has ", outside],
        "the query is not a text".into(),
    ]
}
