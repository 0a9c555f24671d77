//! Whether a policy masks a class in all of a call.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::slice;

use gatewright_eval::Decision;
use gatewright_eval::interpreter::Redactors;
use gatewright_policy::{Class, Direction, Mask, Operation, Rule, Site};

use super::after_edits::edits_in_order;
use super::question::{Question, Verdict};
use crate::engine::{Clash, Formula, Tree, Witness, class_samples};

/// How many texts of a class are put into each call that is tried.
const MAX_SAMPLES: usize = 24;

pub(super) fn verdict(question: &mut Question, classes: &[Class]) -> Verdict {
    let (allows, mut proved) = (question.model.allows(&question.policy), HashSet::new());
    classes.iter().fold(Verdict::Proved, |so_far, class| {
        so_far.and(|| {
            let masked = masked(question, class);
            if proved.contains(&masked) {
                return Verdict::Proved;
            }
            let may_leak = question.model.all([allows, !masked]);
            let verdict = find_leak(question, may_leak, class);
            proved.extend((verdict == Verdict::Proved).then_some(masked));
            verdict
        })
    })
}

fn shows_no_more(own: &Mask, allowed: &Mask) -> bool {
    match (own, allowed) {
        (Mask::Token(_), _) => true,
        (Mask::Keep { first, last }, Mask::Token(_)) => first + last == 0,
        (Mask::Keep { first, last }, Mask::Keep { first: most_first, last: most_last }) => {
            first <= most_first && last <= most_last
        }
    }
}

/// Whether the rule masks, anywhere in the call, all that `class` finds.
fn masks(rule: &Rule, class: &Class) -> bool {
    let is_whole = |site: &Site| *site == Site::Payload || *site == Site::Args(Vec::new());
    let is_enough = |own: &Class| {
        shows_no_more(&own.mask, &class.mask)
            && *own == Class { mask: own.mask.clone(), pseudonym: own.pseudonym.clone(), ..class.clone() }
    };
    rule.edit().is_some_and(|edit| is_whole(&edit.site)) && rule.redacted_classes().iter().any(is_enough)
}

fn writes_text(operation: &Operation) -> bool {
    match operation {
        Operation::Set(_) | Operation::Default(_) | Operation::Copy { .. } | Operation::Wrap { .. } => true,
        Operation::Remove
        | Operation::Clamp { .. }
        | Operation::ClampTime(_)
        | Operation::Truncate(_)
        | Operation::Filter { .. }
        | Operation::Redact(_)
        | Operation::DropNonText
        | Operation::DropStructured => false,
    }
}

/// A rule masks the class. No earlier edit can cut a value so that it is not found, and no later one can write one.
fn masked(Question { model, policy, direction, .. }: &mut Question, class: &Class) -> Formula {
    let (mut masked, mut is_cut) = (Formula::FALSE, Formula::FALSE);
    for (member, rule, edit) in edits_in_order(policy, *direction) {
        let applies = model.applies(member, rule);
        if masks(rule, class) {
            let finds_all = model.all([applies, !is_cut]);
            masked = model.any([masked, finds_all]);
        } else if matches!(edit.operation, Operation::Truncate(_)) {
            is_cut = model.any([is_cut, applies]);
        } else if writes_text(&edit.operation) {
            masked = model.all([masked, !applies]);
        }
    }
    masked
}

/// Texts that the class finds, each with the forms in which it must not come out.
fn samples(class: &Class, versions: &[&Class]) -> Vec<(String, Vec<String>)> {
    let redactors = Redactors::default();
    let redacted = |class: &Class, text: &str| redactors.get(slice::from_ref(class)).redact_text(text, "");
    // These stand in JSON as they are.
    let is_plain = |text: &String| !text.contains(|c: char| c.is_control() || c == '"' || c == '\\');
    let sample = |text: String| {
        let enough = redacted(class, &text)?;
        let weaker = versions.iter().filter(|own| !shows_no_more(&own.mask, &class.mask));
        let partly = weaker.filter_map(|own| redacted(own, &text)).filter(|partly| *partly != enough);
        Some((text.clone(), partly.chain([text.clone()]).collect()))
    };
    let of_class =
        |own: &Class| class_samples(own).into_iter().filter(is_plain).filter_map(sample).take(MAX_SAMPLES);
    std::iter::once(class).chain(versions.iter().copied()).flat_map(of_class).collect()
}

fn find_leak(question: &mut Question, may_leak: Formula, class: &Class) -> Verdict {
    let (policy, direction) = (question.policy.clone(), question.direction);
    let versions: Vec<_> =
        policy.classes().into_iter().filter(|own| own.name == class.name && *own != class).collect();
    let samples = LazyCell::new(|| samples(class, &versions));
    let variants = |witness: &Witness| {
        let with = |text: &str, is_prose: bool| {
            let (mut draft, data) = (witness.draft.clone(), Tree::object([("note", Tree::text(text))]));
            match direction {
                Direction::Ingress => draft.arguments.merge(data, Clash::Pool),
                Direction::Egress if is_prose => draft.prose.push(Tree::text(text)),
                Direction::Egress if draft.results.is_empty() => draft.results.push(data),
                Direction::Egress => draft.results[0].merge(data, Clash::Pool),
            }
            Witness::new(draft, witness.now)
        };
        samples.iter().flat_map(|(text, _)| [with(text, true), with(text, false)]).collect()
    };
    let leaks = |witness: &Witness, decision: &Decision| {
        let delivered = decision.payload().unwrap_or(&witness.input);
        let sent = samples.iter().filter(|(text, _)| witness.input.contains(text));
        decision.is_allowed() && sent.flat_map(|(_, forms)| forms).any(|form| delivered.contains(form))
    };
    question.refute(may_leak, &variants, &leaks)
}
