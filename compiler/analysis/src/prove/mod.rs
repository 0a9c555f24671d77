//! Proves an assertion, or finds a call that breaks it.

mod after_edits;
mod masks;
mod question;

use std::sync::Arc;

use gatewright_core::assertion::{Assertion, Promise};
use gatewright_core::diagnostic::quoted;
use gatewright_core::{Diagnostic, Project};
use gatewright_eval::Decision;
use gatewright_policy::{Condition, Direction, Member, Policy, Root, Rule, Test};

use crate::engine::{Answer, Clash, Draft, Formula, Tree, Witness, near};
use crate::tester::Tester;
use question::Question;
pub use question::{Counterexample, Verdict};

pub struct Proof<'a> {
    pub assertion: &'a Assertion,
    pub verdict: Verdict,
    /// If it is proved, but may say nothing.
    pub warning: Option<Diagnostic>,
}

/// Each of the project's assertions, with its verdict.
pub fn all(project: &Project) -> Vec<Proof<'_>> {
    project.assertions.iter().map(one).collect()
}

pub fn one(assertion: &Assertion) -> Proof<'_> {
    let policy = match assertion.promise {
        Promise::Allowed => {
            with_members(assertion, |member| (!member.is_companion()).then(|| member.clone()))
        }
        Promise::Denied | Promise::Held | Promise::Never(_) | Promise::Masks(_) => {
            assertion.policy.ir.clone()
        }
    };
    let mut question = Question::new(assertion, policy, assertion.direction);
    let verdict = match &assertion.promise {
        Promise::Denied => {
            let allows = question.model.allows(&question.policy);
            question.refute(allows, &as_it_is, &|_, decision| decision.is_allowed())
        }
        Promise::Held => {
            let Question { model, policy, .. } = &mut question;
            let holds = policy.rules().filter_map(|(_, rule)| Some((rule, rule.hold()?)));
            let mut parts = Vec::from_iter(holds.map(|(rule, hold)| !model.is_approved(rule, hold)));
            parts.push(model.allows(policy));
            let passes_unasked = model.all(parts);
            question.refute(passes_unasked, &as_it_is, &|_, decision| decision.is_allowed())
        }
        Promise::Allowed if assertion.direction == Direction::Ingress => allowed(&mut question).and(|| {
            allowed(&mut Question::new(
                assertion,
                with_members(assertion, refusing_callers),
                Direction::Egress,
            ))
        }),
        Promise::Allowed => allowed(&mut question),
        Promise::Never(condition) => never(&mut question, condition),
        Promise::Masks(classes) => masks::verdict(&mut question, classes),
    };
    let emptiness = (verdict == Verdict::Proved).then(|| emptiness(&mut question)).flatten();
    let warning = emptiness.map(|(fault, hint)| {
        assertion.place.warning(format!("the assertion {} {fault}", quoted(&assertion.name)), hint)
    });
    Proof { assertion, verdict, warning }
}

fn as_it_is(witness: &Witness) -> Vec<Witness> {
    vec![witness.clone()]
}

fn with_members(assertion: &Assertion, kept: impl Fn(&Member) -> Option<Member>) -> Arc<Policy> {
    let Policy { app, name, package, members } = &*assertion.policy.ir;
    let members = members.iter().filter_map(kept).collect();
    Arc::new(Policy { app: app.clone(), name: name.clone(), package: package.clone(), members })
}

/// An egress member with only the tiers and rules that withhold a response whatever it holds.
fn refusing_callers(member: &Member) -> Option<Member> {
    let ignores_response = |condition: &Condition| {
        !matches!(condition, Condition::UnreadableResults(_))
            && condition.selects().all(|select| matches!(select.root, Root::Claims | Root::Member))
    };
    let is_kept =
        |rule: &&Rule| rule.denial().is_some() && rule.conditions().into_iter().all(ignores_response);
    let rules = member.rules.iter().filter(is_kept).cloned().collect();
    (member.direction == Direction::Egress).then(|| Member { rules, if_enforced: None, ..member.clone() })
}

fn allowed(question: &mut Question) -> Verdict {
    let denies = question.model.denies(&question.policy);
    question.refute(denies, &as_it_is, &|_, decision| !decision.is_allowed())
}

fn never(question: &mut Question, condition: &Condition) -> Verdict {
    let (identity, direction) = (&question.assertion.identity, question.direction);
    let tester = Tester::new(identity, condition);
    let breaks = |witness: &Witness, decision: &Decision| {
        let edited = after_edits::input(&witness.input, decision, direction);
        edited.is_some_and(|edited| tester.holds(&edited, witness.context()) == Some(true))
    };
    let Question { model, policy, .. } = question;
    let parts = [model.allows(policy), after_edits::may_hold(model, policy, direction, identity, condition)];
    let (may_break, on_arrival) = (model.all(parts), model.condition(identity, condition));
    // Where an edit leaves doubt, a call that already breaks the promise is the likeliest to break it afterwards.
    let likeliest = model.all([may_break, on_arrival]);
    let mut refute =
        |formula| question.refute(formula, &|witness| beside_bounds(witness, condition), &breaks);
    match refute(may_break) {
        Verdict::Unknown(why) => match refute(likeliest) {
            refuted @ Verdict::Refuted(_) => refuted,
            Verdict::Proved | Verdict::Unknown(_) => Verdict::Unknown(why),
        },
        verdict => verdict,
    }
}

/// The call, and the same with each argument that `condition` bounds just beside a bound. A clamp leaves such a number
/// alone, where it would replace an unreadable value.
fn beside_bounds(witness: &Witness, condition: &Condition) -> Vec<Witness> {
    let mut calls = as_it_is(witness);
    let tested = condition.and_descendants().into_iter().filter_map(Condition::values);
    for values in tested.filter(|values| values.select.root == Root::Args) {
        for test in &values.tests {
            let (Test::AtLeast(bound) | Test::AtMost(bound)) = test else { continue };
            for number in near(bound) {
                calls.extend(values.select.paths.iter().map(|path| {
                    let mut draft = Draft::clone(&witness.draft);
                    draft.arguments.merge(Tree::from(&number).at(path), Clash::Replace);
                    Witness::new(draft, witness.now)
                }));
            }
        }
    }
    calls
}

/// Why a proof may say nothing, and what to do about that.
fn emptiness(question: &mut Question) -> Option<(&'static str, &'static str)> {
    let Assertion { promise, identity, .. } = question.assertion;
    let hint = "its `tools`, `when` and `unless` must leave some call";
    match question.refute(Formula::TRUE, &as_it_is, &|_, _| true) {
        Verdict::Refuted(_) => {}
        Verdict::Proved => return Some(("holds only because it covers no call", hint)),
        Verdict::Unknown(_) if question.has_example(|_| true) => {}
        Verdict::Unknown(_) => return Some(("holds, but no call was found that it covers", hint)),
    }
    match promise {
        Promise::Denied | Promise::Allowed => return None,
        Promise::Never(condition) => {
            let holds = question.model.condition(identity, condition);
            if question.model.solve(holds, |_| true) == Answer::Impossible {
                return Some(("holds of any policy", "no call can break its condition: check the tests"));
            }
        }
        Promise::Held | Promise::Masks(_) => {}
    }
    let (allows, hint) = (question.model.allows(&question.policy), "if that is meant, write `expect: deny`");
    match question.refute(allows, &as_it_is, &|_, decision| decision.is_allowed()) {
        Verdict::Refuted(_) => None,
        Verdict::Proved => Some(("holds only because every call that it covers is denied", hint)),
        Verdict::Unknown(_) if question.has_example(Decision::is_allowed) => None,
        Verdict::Unknown(_) => Some(("holds, but no allowed call was found that it covers", hint)),
    }
}
