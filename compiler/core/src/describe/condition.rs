//! Words a condition as a nested list. A negation moves down to the tests, where a verb can carry it.

use gatewright_eval::time;
use gatewright_policy::{Condition, MINUTES_A_DAY, Moment, Reading, Root, Schedule, Values};

use super::phrase::{Clause, List, Phrase, Span, Term, code, joined, phrase, unreadable};
use super::subject::{Subject, Within};
use super::test::predicate;
use super::tools::groups;
use crate::written::{Spelt, Written};

const ALL: &str = "all of these hold:";
pub(super) const ANY: &str = "at least one of these holds:";

/// How many of the selected values a sentence speaks of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Amount {
    Some,
    SomeOrAbsent,
    All,
    AllGiven,
}

impl Amount {
    fn of(reading: Reading, holds: bool) -> Self {
        match (reading, holds) {
            (Reading::Any, true) | (Reading::EveryPresent, false) => Self::Some,
            (Reading::Any, false) | (Reading::EveryPresent, true) => Self::AllGiven,
            (Reading::Every, true) => Self::All,
            (Reading::Every, false) => Self::SomeOrAbsent,
        }
    }
}

/// A condition on one line, with the texts that the IR holds.
pub fn condition(whole: &Condition) -> Phrase {
    clause(whole, true, &Written::default(), Within::Unknown).inline()
}

/// What it says about a call that one test held, or did not.
pub fn finding(test: &Condition, holds: bool, written: &Written) -> Phrase {
    let reading = test.values().filter(|values| values.select.root != Root::Failure).map(|own| own.reading);
    let doubt = reading.filter(|reading| (*reading == Reading::Any) == holds);
    phrase![
        clause(test, holds, written, Within::Unknown).inline(),
        doubt.map(|_| phrase![", or is ", unreadable()])
    ]
}

/// A sentence about `subject`, for one part of its `when` and `unless`.
pub(super) fn guard(part: &Condition, subject: Phrase, written: &Written) -> Clause {
    let (verb, condition) =
        part.negation_of().map_or((" applies only if ", part), |own| (" does not apply if ", own));
    clause(condition, true, written, Within::Unknown).after(phrase![subject, verb]).ended()
}

/// That `whole` holds, or that it does not.
pub(super) fn clause(whole: &Condition, holds: bool, written: &Written, within: Within) -> Clause {
    let list = |parts: &[Condition], is_all: bool| {
        let line = Phrase::from(if is_all { ALL } else { ANY });
        let items = parts.iter().map(|part| clause(part, holds, written, within));
        let items = items.flat_map(|item| if item.line == line { item.items } else { vec![item] }).collect();
        Clause { line, items }
    };
    let line = match whole {
        Condition::Not(inner) => return clause(inner, !holds, written, within),
        Condition::All(parts) => return list(parts, holds),
        Condition::Any(parts) => return list(parts, !holds),
        Condition::Each { select, reading, body } => {
            let items = Subject { select, conversions: &[], within }.place("or");
            let lead = match (select.root, Amount::of(*reading, holds)) {
                (Root::Results, _) => return clause(body, holds, written, Within::Response),
                (Root::Texts, _) => return clause(body, holds, written, Within::Texts),
                (_, Amount::Some) => phrase![items, " has an item for which"],
                (_, Amount::SomeOrAbsent) => phrase![items, " has no items, or has one for which"],
                (_, Amount::All) => phrase![items, " has items, and for each of them"],
                (_, Amount::AllGiven) => phrase![items, " has no items, or for each of them"],
            };
            let body = clause(body, holds, written, Within::Item);
            return match [ALL, ANY].map(Phrase::from).contains(&body.line) {
                true => body.after(phrase![lead, " "]),
                false => Clause { line: phrase![lead, " this holds:"], items: vec![body] },
            };
        }
        Condition::Groups { groups: own, is_certain } => match (is_certain, holds) {
            (true, true) => phrase!["the caller is in ", groups(own)],
            (true, false) => phrase!["the caller is not known to be in ", groups(own)],
            (false, true) => phrase!["the caller is in ", groups(own), ", or their ", unknown_groups()],
            (false, false) => phrase!["the caller is known not to be in ", groups(own)],
        },
        Condition::Before(own) => {
            let side = if holds { "before " } else { "at or after " };
            phrase!["the call is made ", side, code(time::text(Moment::At(*own)))]
        }
        Condition::During { schedule: own, .. } => {
            phrase![if holds { "the call is made" } else { "the call is not made" }, schedule(own)]
        }
        Condition::Values(own) => values(own, holds, written, within),
        Condition::HoldsMask(masks) => {
            let tokens = masks.tokens.iter().filter_map(|spellings| spellings.first().cloned());
            let others = (!masks.patterns.is_empty()).then(|| "another mask of the policy's".to_owned());
            let masks = List::whole(tokens.map(Span::Code).chain(others.map(Span::Text)), "or");
            phrase![
                if holds { "an" } else { "no" },
                " argument holds ",
                masks.or_briefly("a listed token or mask")
            ]
        }
        Condition::State(test) => super::memory::test(test, holds),
        Condition::InTier { name, .. } => {
            phrase![
                if holds { "the tool is" } else { "the tool is not" },
                " in the earlier tier ",
                code(name)
            ]
        }
        Condition::UnreadableResults(_) if holds => "the response has content but no JSON".into(),
        Condition::UnreadableResults(_) => "the response has JSON or is empty".into(),
    };
    line.into()
}

pub(super) fn unknown_groups() -> Span {
    Span::Term("groups are unknown", Term::UnknownGroups)
}

fn values(values: &Values, holds: bool, written: &Written, within: Within) -> Phrase {
    let Values { select, conversions, tests, reading } = values;
    if select.root == Root::Failure {
        return if holds { "the tool failed" } else { "the tool did not fail" }.into();
    }
    let subject = Subject { select, conversions, within };
    if tests.is_empty() {
        return phrase![presence(&subject, holds), subject.manner(false, false)];
    }
    let spelt = |test| written.spelt(conversions, test);
    let is_widened =
        tests.iter().any(|test| matches!(spelt(test), Some(Spelt::Texts { is_widened: true, .. })));
    let predicates = tests.iter().map(|test| predicate(test, spelt(test), holds, within));
    let predicate =
        phrase![joined(predicates, if holds { " and " } else { " or " }), subject.manner(true, is_widened)];
    match Amount::of(*reading, holds) {
        _ if subject.is_count() => phrase![subject.words("every"), " ", predicate],
        Amount::Some => phrase![subject.words("any"), " ", predicate],
        Amount::SomeOrAbsent if subject.is_many() => {
            phrase![subject.words("any"), " ", predicate, ", or there is none"]
        }
        Amount::SomeOrAbsent => phrase![subject.words("any"), " is absent or ", predicate],
        Amount::AllGiven if !subject.is_many() => phrase![subject.words("any"), " is absent or ", predicate],
        Amount::All if subject.has_noun() => {
            phrase![subject.words("every"), " ", predicate, ", and there is at least one"]
        }
        Amount::All if subject.is_many() => {
            phrase![subject.words("every"), ", if given, ", predicate, ", and at least one is given"]
        }
        Amount::All => phrase![subject.words("every"), " ", predicate],
        Amount::AllGiven if subject.has_noun() && !holds && tests.len() == 1 => {
            let passing = tests.iter().map(|test| super::test::predicate(test, spelt(test), true, within));
            none_passes(&subject, phrase![joined(passing, ""), subject.manner(true, is_widened)], predicate)
        }
        Amount::AllGiven if subject.has_noun() => phrase![subject.words("every"), " ", predicate],
        Amount::AllGiven => phrase![subject.words("every"), ", if given, ", predicate],
    }
}

/// "No part is X" cannot be misread as "every part is not X" can. It needs the noun to come first.
fn none_passes(subject: &Subject, passing: Phrase, failing: Phrase) -> Phrase {
    let none = subject.words("no");
    match matches!(none.0.first(), Some(Span::Text(start)) if start.starts_with("no ")) {
        true => phrase![none, " ", passing],
        false => phrase![subject.words("each"), " ", failing],
    }
}

fn presence(subject: &Subject, is_present: bool) -> Phrase {
    match (subject.has_noun(), is_present) {
        (true, _) => phrase!["there is ", subject.words(if is_present { "a" } else { "no" })],
        (false, true) => phrase![subject.words("any"), " is given"],
        (false, false) => phrase![subject.words("every"), " is absent"],
    }
}

/// A minute of the day, as `09:30`.
pub fn hour(minute: u16) -> String {
    format!("{:02}:{:02}", minute / 60, minute % 60)
}

fn schedule(schedule: &Schedule) -> Phrase {
    let days = (schedule.days.contains(&false))
        .then(|| phrase![" on a ", joined(schedule.day_names().map(Phrase::from), " or ")]);
    let (from, to) = schedule.minutes;
    let hours = ((from, to) != (0, MINUTES_A_DAY))
        .then(|| phrase![format!(" from {} until {}", hour(from), hour(to))]);
    phrase![days, hours, ", ", code(&schedule.zone), " time"]
}
