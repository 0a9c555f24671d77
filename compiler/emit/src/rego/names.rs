//! Words for what a helper tests, to name it by.

use gatewright_policy::{Condition, Member, Reading, Root, Rule, Select, StateTest, Step, Test, Values};

use super::library;

/// A combination is named after this many of its parts.
const MOST_PARTS: usize = 2;

/// The start of the names of a rule's helpers. The parts of a fence are told apart by a group.
pub(super) fn stem(member: &Member, rule: &Rule) -> String {
    let is_alike = |other: &&Rule| other.id == rule.id && other.when != rule.when;
    let groups = rule.when.conjuncts().last().and_then(Condition::negation_of).map(Condition::groups);
    let group = groups.and_then(<[_]>::first).filter(|_| member.rules.iter().any(|other| is_alike(&other)));
    format!("rule {} {}", rule.id.name, group.map_or("", String::as_str))
}

/// What tells apart the denials of a rule that needs state, or JSON.
pub(super) fn kind_of_denial(condition: &Condition) -> &'static str {
    match condition {
        Condition::UnreadableResults(_) => "no json",
        Condition::Values(values) if values.select.root == Root::Failure => "failure",
        _ if condition.negation_of() == Some(&Condition::State(StateTest::Known)) => "no state",
        _ if condition.limit().is_some() => "excess",
        _ => "",
    }
}

pub(super) fn of_step(step: &Step<String>) -> &str {
    match step {
        Step::Key(key) | Step::Glob(key) => key,
        Step::Children => "each",
        Step::Leaves | Step::Objects => "any",
        Step::Names => "key",
    }
}

/// The last key of the first path, or else what the paths start from.
pub(super) fn of_select(select: &Select) -> &str {
    let steps = select.paths.first().into_iter().flatten().filter(|_| select.root != Root::Results);
    let named = steps.rev().find(|step| matches!(step, Step::Key(_) | Step::Glob(_) | Step::Names));
    named.map(of_step).unwrap_or(match select.root {
        Root::Args => "argument",
        Root::Claims => "claim",
        Root::Member => "value",
        Root::Results => "result",
        Root::Texts => "text",
        Root::Failure => "failure",
    })
}

pub(super) fn of_tests(tests: &[Test]) -> String {
    let Some(test) = tests.first() else { return "is present".to_owned() };
    let source = test.source().map(|source| (source.select.root == Root::Claims, of_select(&source.select)));
    let other = source.map(|(is_claim, name)| format!("{} {name}", if is_claim { "claim" } else { "" }));
    format!("{} {}", library::wording(test, false).helper, other.unwrap_or_default())
}

pub(super) fn of_condition(condition: &Condition) -> String {
    let joined = |parts: &[Condition], word| {
        parts.iter().take(MOST_PARTS).map(of_condition).collect::<Vec<_>>().join(word)
    };
    match condition {
        Condition::Not(inner) => format!("not {}", of_condition(inner)),
        Condition::All(parts) => joined(parts, " and "),
        Condition::Any(parts) => joined(parts, " or "),
        Condition::Groups { .. } => "caller in group".to_owned(),
        Condition::Before(_) => "before deadline".to_owned(),
        Condition::During { .. } => "in hours".to_owned(),
        Condition::Values(Values { select, tests, .. }) => {
            format!("{} {}", of_select(select), of_tests(tests))
        }
        Condition::Each { select, reading, body } => {
            format!(
                "{} {} {}",
                if *reading == Reading::Any { "some" } else { "all" },
                of_select(select),
                of_condition(body)
            )
        }
        Condition::State(StateTest::Known) => "state is known".to_owned(),
        Condition::State(StateTest::Marked { mark, .. }) => format!("marked {}", mark.name),
        Condition::State(StateTest::Exceeds(_)) => "over limit".to_owned(),
        Condition::InTier { name, .. } => format!("in tier {name}"),
        Condition::UnreadableResults(_) => "result is unreadable".to_owned(),
        Condition::HoldsMask(_) => "argument holds token".to_owned(),
    }
}
