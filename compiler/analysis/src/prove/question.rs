//! Looks for a call among those that an assertion covers, and replays it.

use std::sync::Arc;

use gatewright_core::assertion::{Assertion, Promise};
use gatewright_eval::interpreter::{Effect, Interpreter, Redactors};
use gatewright_eval::json::Document;
use gatewright_eval::{Call, Context, Decision, ToolMatcher};
use gatewright_policy::{Direction, Millis, Policy, RuleId};

use crate::engine::{Answer, Formula, Model, Why, Witness};
use crate::prover::entries;
use crate::tester::Tester;

/// A question that is over the budget is asked again for each entry of a list of up to this many tools.
const MAX_CASES: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Refuted(Counterexample),
    Unknown(Why),
}

/// A call that the interpreter has decided against an assertion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counterexample {
    /// The gateway's input, as JSON.
    pub input: String,
    /// The host's clock, if that plays a part.
    pub now: Option<Millis>,
    pub decision: Decision,
    /// The tiers and rules that denied it, or else those that admitted or edited it.
    pub rules: Vec<RuleId>,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Refuted(_) => "refuted",
            Self::Unknown(_) => "unknown",
        }
    }

    /// The verdict on two promises together.
    pub(super) fn and(self, other: impl FnOnce() -> Self) -> Self {
        if let Self::Refuted(_) = self {
            return self;
        }
        match other() {
            Self::Proved => self,
            other => other,
        }
    }
}

pub(super) struct Question<'a> {
    pub assertion: &'a Assertion,
    pub policy: Arc<Policy>,
    pub direction: Direction,
    pub model: Model,
    covered: Formula,
    replay: Replay,
}

struct Replay {
    interpreter: Interpreter,
    direction: Direction,
    tools: Option<ToolMatcher>,
    is_grant: bool,
    when: Tester,
}

impl<'a> Question<'a> {
    pub fn new(assertion: &'a Assertion, policy: Arc<Policy>, direction: Direction) -> Self {
        let (mut model, is_grant) = (Model::new(), matches!(assertion.promise, Promise::Allowed));
        let mut parts =
            vec![model.only_direction(direction), model.condition(&assertion.identity, &assertion.when)];
        parts.extend(
            assertion
                .tools
                .as_ref()
                .map(|list| if is_grant { model.covers(list) } else { model.may_cover(list) }),
        );
        if is_grant {
            // No policy promises to allow a malformed call.
            let is_named = [model.has_one_name(), !model.is_tool_call()];
            parts.extend([model.any(is_named), model.readable_arguments()]);
        }
        let replay = Replay {
            interpreter: Interpreter::new(policy.clone(), &Redactors::default()),
            direction,
            tools: assertion.tools.clone().map(ToolMatcher::new),
            is_grant,
            when: Tester::new(&assertion.identity, &assertion.when),
        };
        Self { assertion, policy, direction, covered: model.all(parts), model, replay }
    }

    /// Proved if no covered call satisfies `formula`. Refuted if, among the `variants` of one that does, there is a
    /// covered call whose decision `breaks` the promise.
    pub fn refute(
        &mut self,
        formula: Formula,
        variants: &dyn Fn(&Witness) -> Vec<Witness>,
        breaks: &dyn Fn(&Witness, &Decision) -> bool,
    ) -> Verdict {
        let verdict = self.search(formula, variants, breaks);
        let lists = self.assertion.tools.as_ref().map(entries).unwrap_or_default();
        if verdict != Verdict::Unknown(Why::OverBudget) || !(2..=MAX_CASES).contains(&lists.len()) {
            return verdict;
        }
        // Every covered call is to a tool that one of the entries may cover, and each is a smaller question.
        lists.iter().fold(Verdict::Proved, |so_far, list| {
            so_far.and(|| {
                let case = [formula, self.model.may_cover(list)];
                let case = self.model.all(case);
                self.search(case, variants, breaks)
            })
        })
    }

    /// Whether one of the policies' own examples is a covered call whose decision is `wanted`.
    pub fn has_example(&self, wanted: impl Fn(&Decision) -> bool) -> bool {
        let mut examples = self.assertion.policy.examples.iter();
        examples.any(|example| {
            self.replay.of(&example.input, example.now).is_some_and(|one| wanted(&one.decision))
        })
    }

    fn search(
        &mut self,
        formula: Formula,
        variants: &dyn Fn(&Witness) -> Vec<Witness>,
        breaks: &dyn Fn(&Witness, &Decision) -> bool,
    ) -> Verdict {
        let (formula, mut found) = (self.model.all([self.covered, formula]), None);
        let answer = self.model.solve(formula, |witness| {
            found = variants(witness).iter().find_map(|call| {
                self.replay.of(&call.input, call.now).filter(|one| breaks(call, &one.decision))
            });
            found.is_some()
        });
        match answer {
            Answer::Impossible => Verdict::Proved,
            Answer::Unknown(why) => Verdict::Unknown(why),
            Answer::Witness(_) => found.map_or(Verdict::Unknown(Why::Unconfirmed), Verdict::Refuted),
        }
    }
}

impl Replay {
    /// None unless the assertion covers the call.
    fn of(&self, input: &str, now: Option<Millis>) -> Option<Counterexample> {
        let context = now.map_or_else(Context::default, Context::at).as_stated_in(input.as_bytes());
        let document = Document::parse(input.as_bytes()).ok()?;
        let call = Call::new(document.root());
        let names = call.tools();
        let is_listed = self.tools.as_ref().is_none_or(|tools| match self.is_grant {
            true => !names.is_empty() && names.iter().all(|name| tools.covers(name)),
            false => names.iter().any(|name| tools.may_cover(name)),
        });
        if !(is_listed && call.is(self.direction) && self.when.holds(input, context.clone())?) {
            return None;
        }
        let (judgement, findings) = self.interpreter.in_context(context).decide(input.as_bytes()).ok()?;
        let is_denied = !judgement.decision.is_allowed();
        let deciding = findings.into_iter().filter(|finding| match finding.effect {
            Effect::Denied => true,
            Effect::Held => !judgement.approvals.is_empty(),
            Effect::Admitted | Effect::Changed => !is_denied,
        });
        let mut rules: Vec<_> = deciding.map(|finding| finding.rule).collect();
        rules.dedup();
        Some(Counterexample { input: input.to_owned(), now, decision: judgement.decision, rules })
    }
}
