//! How `diff` and `verify --against` present what they found.

use gatewright_eval::time;
use gatewright_policy::Moment;
use gatewright_verify::compare::{Change, Difference};
use serde_json::{Value, json};

use crate::report::count;

/// What a change is called between two specs, and between Rego and a spec.
pub fn names(change: Change) -> [&'static str; 2] {
    match change {
        Change::NewlyAllowed => ["newly allowed", "only the Rego denies"],
        Change::NewlyApprovable => ["newly allowed with an approval", "the Rego denies what the spec holds"],
        Change::NoLongerHeld => ["no longer held for approval", "only the Rego asks for approval"],
        Change::NoLongerRemembered => ["no longer counted or marked", "only the Rego writes state"],
        Change::HeldDifferently => ["held for other approvals", "the approvals differ"],
        Change::RememberedDifferently => ["counted or marked differently", "the writes differ"],
        Change::NewlyHeld => ["newly held for approval", "only the spec asks for approval"],
        Change::NewlyRemembered => ["newly counted or marked", "only the spec writes state"],
        Change::NoLongerRedacted => ["no longer redacted", "only the Rego redacts"],
        Change::NoLongerRewritten => ["no longer rewritten", "only the Rego rewrites"],
        Change::RewrittenDifferently => ["rewritten differently", "the results differ"],
        Change::NewlyDenied => ["newly denied", "only the spec denies"],
        Change::NewlyRedacted => ["newly redacted", "only the spec redacts"],
        Change::NewlyRewritten => ["newly rewritten", "only the spec rewrites"],
    }
}

/// What acts, and on what kind of call.
pub fn circumstances(difference: &Difference) -> String {
    let cause = (!difference.cause().is_empty())
        .then(|| format!(" ({})", gatewright_core::describe::one_line(&difference.cause())));
    let traits = (!difference.traits.is_empty())
        .then(|| format!(", with {}", Vec::from_iter(difference.traits.iter().copied()).join(" and ")));
    let now = difference.now.map(|now| format!(", at {}", time::text(Moment::At(now))));
    cause.into_iter().chain(traits).chain(now).collect()
}

/// The call and both answers, one to a line.
pub fn evidence(difference: &Difference, [old, new]: [&str; 2]) -> [String; 3] {
    [
        format!("call  {}", difference.input),
        format!("{old:5} {}", difference.old),
        format!("{new:5} {}", difference.new),
    ]
}

pub fn against_text(found: &[Difference]) -> String {
    let mut text = String::new();
    let heading = |one: &Difference| match one.change {
        change if change.is_looser() && one.is_in_other_direction() => {
            "The spec is looser on calls in the other direction, which it leaves alone"
        }
        change if change.is_looser() => "The spec is looser",
        change if change.is_stricter() => "The spec is stricter",
        Change::RewrittenDifferently => "Both rewrite the call, differently",
        _ => "Both hold or remember the call, differently",
    };
    let mut sorted: Vec<_> = found.iter().collect();
    sorted.sort_by_key(|one| {
        (
            !one.change.is_looser(),
            !one.change.is_stricter(),
            one.change.is_looser() && one.is_in_other_direction(),
        )
    });
    for group in sorted.chunk_by(|a, b| heading(a) == heading(b)) {
        text += &format!("\n{}: {}\n", heading(group[0]), count(group.len(), "kind"));
        for one in group {
            text += &format!(
                "\n  {}{}\n    {}\n",
                names(one.change)[1],
                circumstances(one),
                evidence(one, ["Rego", "spec"]).join("\n    ")
            );
        }
    }
    text
}

pub fn closing(kinds: usize, cases: usize) -> String {
    let found = if kinds == 0 {
        "No difference".to_owned()
    } else {
        format!("\n{} of difference", count(kinds, "kind"))
    };
    format!("{found} in {cases} generated calls. This is a search, not a proof: there may be others.")
}

pub fn as_json(difference: &Difference, [old, new]: [&str; 2]) -> Value {
    let effect = match difference.change {
        change if change.is_looser() => "looser",
        change if change.is_stricter() => "stricter",
        _ => "different",
    };
    json!({
        "effect": effect,
        "change": names(difference.change)[0],
        "cause": difference.cause(),
        "traits": difference.traits,
        "input": difference.input,
        "now": difference.now.map(|now| time::text(Moment::At(now))),
        old: difference.old.to_string(),
        new: difference.new.to_string(),
    })
}
