//! Asks whether the two sides run different edits on a call.
//!
//! The steps of both sides are aligned. If none of these questions has a solution, every call that is not denied
//! outright goes through the same edits in the same order.

use gatewright_eval::text;
use gatewright_policy::{Class, Operation, Policy, Site, Step as PathStep};

use super::probes;
use super::question::Question;
use crate::engine::{Formula, Model, Step};

const LOST: &str = "a call may no longer be rewritten as it was";
const GAINED: &str = "a call may be rewritten in a new way";

pub fn questions(model: &mut Model, policies: [&Policy; 2]) -> Vec<Question> {
    let [old, new] = policies.map(|policy| in_standard_order(model.steps(policy)));
    let pairs: Vec<_> = aligned(&old, &new)
        .into_iter()
        .map(|(a, b)| {
            (
                a.map(|index| &old[index]),
                b.map(|index| &new[index]),
                b.is_some_and(|index| only_hides(&new[index..])),
            )
        })
        .filter(|(old, new, _)| old.map(|step| &step.rewrite) != new.map(|step| &step.rewrite))
        .collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    let denied = policies.map(|policy| model.denies(policy));
    let outright = policies.map(|policy| !model.denies_outright(policy));
    let matters = [outright[0], outright[1], !model.all(denied)];
    let changed: Vec<_> = pairs.iter().flat_map(|(old, new, _)| [*old, *new]).flatten().collect();
    let mut questions = Vec::new();
    for (old, new, only_hides) in pairs {
        for (own, other, doubt, may_loosen) in [(old, new, LOST, true), (new, old, GAINED, !only_hides)] {
            let Some(own) = own else { continue };
            for (extra, class) in extras(model, own, other) {
                let formula = model.all(matters.into_iter().chain([own.rewrite.guard, extra]));
                if formula != Formula::FALSE {
                    let probes = probes::for_step(model, own, class, &changed);
                    // A filter that drops nothing of the witness shows nothing.
                    let focuses =
                        Vec::from_iter(Some(own.rewrite.drops).filter(|drops| *drops != Formula::FALSE));
                    questions.push(Question {
                        formula,
                        rules: own.rules.clone(),
                        doubt,
                        may_loosen,
                        focuses,
                        probes,
                    });
                }
            }
        }
    }
    questions
}

/// The cases in which `own`, if it runs, does something that `other` does not. A redaction has one for each class.
fn extras<'s>(model: &mut Model, own: &'s Step, other: Option<&Step>) -> Vec<(Formula, Option<&'s Class>)> {
    let (guard, drops) =
        other.map_or((Formula::FALSE, Formula::FALSE), |other| (other.rewrite.guard, other.rewrite.drops));
    let mut cases = Vec::new();
    for (class, is_sought) in &own.rewrite.classes {
        let there = other.iter().flat_map(|other| &other.rewrite.classes).find(|(own, _)| own == class);
        let there = model.all([guard, there.map_or(Formula::FALSE, |(_, is_sought)| *is_sought)]);
        cases.push((model.all([*is_sought, !there]), Some(&**class)));
    }
    if own.rewrite.drops != Formula::FALSE {
        let there = model.all([guard, drops]);
        cases.push((model.all([own.rewrite.drops, !there]), None));
    }
    // Even with nothing to mask or drop, a step may refuse the call.
    cases.push((!guard, None));
    cases
}

/// Whether masking more in the first of these steps can only hide more. A later edit could depend on what it masks.
fn only_hides(steps: &[Step]) -> bool {
    let is_redaction = |step: &Step| matches!(step.rewrite.edit.operation, Operation::Redact(_));
    let is_whole = |step: &Step| match &step.rewrite.edit.site {
        Site::Payload => true,
        Site::Args(path) => path.is_empty() && is_redaction(step),
        Site::Results(_) => false,
    };
    steps.split_first().is_some_and(|(first, later)| {
        is_redaction(first) && later.iter().all(|step| step.direction != first.direction || is_whole(step))
    })
}

/// Neighbours that edit different arguments give the same JSON in either order.
fn in_standard_order(mut steps: Vec<Step>) -> Vec<Step> {
    let argument = |step: &Step| match &step.rewrite.edit.site {
        Site::Args(path) if step.rewrite.edit.notice.is_empty() => match path.first() {
            Some(PathStep::Key(key)) => Some(text::lower(key).into_owned()),
            _ => None,
        },
        _ => None,
    };
    steps.split_mut(|step| argument(step).is_none()).for_each(|run| run.sort_by_cached_key(argument));
    steps
}

/// Pairs as many steps with the same edit as their order allows, and prefers those that are the same in all else.
fn aligned(old: &[Step], new: &[Step]) -> Vec<(Option<usize>, Option<usize>)> {
    let is_same = |(a, b): &(&Step, &Step)| a.direction == b.direction && a.rewrite == b.rewrite;
    let start = old.iter().zip(new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let worth = |a: usize, b: usize| {
        let is_alike = old[a].direction == new[b].direction && old[a].rewrite.edit == new[b].rewrite.edit;
        is_alike.then(|| 2 + u32::from(old[a].rewrite == new[b].rewrite))
    };
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for a in (0..old.len()).rev() {
        for b in (0..new.len()).rev() {
            best[a][b] = best[a + 1][b]
                .max(best[a][b + 1])
                .max(worth(a, b).map_or(0, |worth| worth + best[a + 1][b + 1]));
        }
    }
    let (mut pairs, mut a, mut b) = (Vec::new(), 0, 0);
    while a < old.len() || b < new.len() {
        let has_both = a < old.len() && b < new.len();
        let is_pair = has_both && worth(a, b).is_some_and(|worth| best[a][b] == worth + best[a + 1][b + 1]);
        let takes_old = is_pair || b == new.len() || (has_both && best[a][b] == best[a + 1][b]);
        let takes_new = is_pair || !takes_old;
        pairs.push((takes_old.then_some(start + a), takes_new.then_some(start + b)));
        (a, b) = (a + usize::from(takes_old), b + usize::from(takes_new));
    }
    pairs
}
