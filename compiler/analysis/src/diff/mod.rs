//! Proves that two versions of a policy decide alike, or finds calls on which they do not.
//!
//! Two outcomes are the same if both deny, if both ask for the same approvals, or if both pass the same JSON on and
//! remember the same. The wording of reasons is no part of one.

mod changes;
mod denials;
mod edits;
mod probes;
mod question;
mod records;

use gatewright_core::CompiledPolicy;
use gatewright_eval::json::Document;
use gatewright_eval::{Approval, Judgement, Write};
use gatewright_policy::{Policy, RuleId};

use crate::engine::{Answer, Model, Why, Witness};
pub use changes::{SpecChange, spec_changes};
use question::Question;

/// After this many questions have run out of budget, no more are asked.
const MAX_OVER_BUDGET: usize = 2;

/// What is known about all calls.
#[derive(Debug, Default)]
pub struct Comparison {
    /// Calls that were replayed on both sides, with different outcomes.
    pub witnesses: Vec<Witness>,
    pub open: Vec<Open>,
    /// Proved: the new version denies all that the old one did, and otherwise only redacts more.
    pub is_never_looser: bool,
}

/// A possible difference with neither a proof nor a witness.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Open {
    pub rules: Vec<RuleId>,
    /// Such as "a call may be newly allowed".
    pub doubt: &'static str,
    pub why: Why,
}

impl Comparison {
    /// Proved: every call has the same outcome on both sides.
    pub fn is_same(&self) -> bool {
        self.witnesses.is_empty() && self.open.is_empty()
    }
}

/// A side without a policy lets everything pass.
pub fn compare(old: Option<&CompiledPolicy>, new: Option<&CompiledPolicy>) -> Comparison {
    compare_in(Model::new(), old, new)
}

/// As [`compare`], with the budget of `model`.
pub fn compare_in(
    mut model: Model,
    old: Option<&CompiledPolicy>,
    new: Option<&CompiledPolicy>,
) -> Comparison {
    let nothing =
        Policy { app: String::new(), name: String::new(), package: Vec::new(), members: Vec::new() };
    let policies = [old, new].map(|side| side.map_or(&nothing, |policy| &*policy.ir));
    let shows = |witness: &Witness| match [old, new].map(|side| Outcome::of(side, witness)) {
        [Some(old), Some(new)] => old != new,
        _ => false,
    };
    let mut questions = denials::questions(&mut model, policies);
    questions.extend(edits::questions(&mut model, policies));
    questions.extend(records::questions(&mut model, policies));
    let mut comparison = Comparison { is_never_looser: true, ..Comparison::default() };
    let mut over_budget = 0;
    for question in questions {
        let answer = if over_budget < MAX_OVER_BUDGET {
            question.ask(&mut model, question.formula, &shows)
        } else {
            Answer::Unknown(Why::OverBudget)
        };
        comparison.is_never_looser &= !question.may_loosen || answer == Answer::Impossible;
        match answer {
            Answer::Impossible => {}
            Answer::Witness(witness) => {
                let mut found = vec![witness];
                for &focus in &question.focuses {
                    let formula = model.all([question.formula, focus]);
                    match question.ask(&mut model, formula, &shows) {
                        Answer::Witness(witness) => found.push(witness),
                        Answer::Unknown(Why::OverBudget) => break,
                        Answer::Impossible | Answer::Unknown(_) => {}
                    }
                }
                comparison.witnesses.extend(found);
            }
            Answer::Unknown(why) => {
                over_budget += usize::from(why == Why::OverBudget);
                let Question { rules, doubt, .. } = question;
                let open = Open { rules, doubt, why };
                comparison.open.extend((!comparison.open.contains(&open)).then_some(open));
            }
        }
    }
    comparison
}

#[derive(Default, PartialEq)]
struct Outcome {
    is_denied: bool,
    /// Canonical JSON, if that is new.
    payload: Option<String>,
    /// Without their reasons.
    approvals: Vec<Approval>,
    /// Those of the rules in force.
    writes: Vec<Write>,
}

impl Outcome {
    /// None if the call is beyond the limits of an input.
    fn of(policy: Option<&CompiledPolicy>, witness: &Witness) -> Option<Self> {
        let Some(policy) = policy else { return Some(Self::default()) };
        let interpreter = policy.interpreter().in_context(witness.context());
        let Judgement { decision, mut approvals, mut writes, .. } =
            interpreter.judge(witness.input.as_bytes()).ok()?;
        approvals.iter_mut().for_each(|approval| approval.reason.clear());
        writes.retain(|write| !policy.monitors_key(&write.key));
        let canonical = |json: &str| {
            Document::parse(json.as_bytes())
                .map_or_else(|_| json.to_owned(), |document| document.root().canonical())
        };
        Some(Self {
            is_denied: !decision.is_allowed(),
            payload: decision.payload().map(canonical),
            approvals,
            writes,
        })
    }
}
