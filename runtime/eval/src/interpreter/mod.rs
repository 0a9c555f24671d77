//! Evaluates the IR directly, through the same functions as generated Rust.

mod condition;
mod edit;
mod judge;
mod monitored;
mod observer;
mod redaction;
mod restore;
mod rule;
mod scalar;
mod shortcut;

use std::sync::Arc;

use gatewright_policy::{Direction, Member, Policy, Rule, Sensitivity};

use crate::json::{Document, Json};
use crate::{Call, Context, Decision, InputError, Judgement, Monitor, Tool, ToolMatcher, Verdict};
use edit::CompiledStep;
use judge::Judge;
use monitored::Trial;
use observer::Findings;
pub use observer::{Effect, Event, Finding, Observer, RuleResult};
pub use redaction::Redactors;
pub use restore::{Restored, Unquotable};
pub use rule::Use;
use rule::{CompiledMember, Step};
pub use scalar::{Scalar, ScalarConversion, ScalarTest};
pub use shortcut::Shortcut;

/// A policy that is ready to decide calls. A clone shares the compiled patterns.
#[derive(Clone)]
pub struct Interpreter {
    policy: Arc<Policy>,
    members: Arc<[CompiledMember]>,
    edits: Arc<[CompiledStep]>,
    /// With the edits that a tool which it does not cover can need.
    shortcut: Option<Arc<(Shortcut, Vec<CompiledStep>)>>,
    /// For each member that monitors something, by its index.
    trials: Arc<[(usize, Trial)]>,
    context: Context,
}

impl Interpreter {
    pub fn new(policy: Arc<Policy>, redactors: &Redactors) -> Self {
        let members = policy.members.iter().map(|member| CompiledMember::new(member, redactors)).collect();
        let edits = CompiledStep::all_of(&policy, redactors);
        let shortcut = Shortcut::of(&policy).map(|shortcut| {
            let unbound = edits.iter().filter(|edit| !shortcut.binds(&edit.step)).cloned().collect();
            Arc::new((shortcut, unbound))
        });
        let trials = policy
            .members
            .iter()
            .enumerate()
            .filter_map(|(index, member)| Some((index, Trial::of(member, redactors)?)));
        Self {
            shortcut,
            edits: edits.into(),
            members,
            trials: trials.collect(),
            context: Context::default(),
            policy,
        }
    }

    /// The same policy, for a host that supplies `context`.
    pub fn in_context(&self, context: Context) -> Self {
        Self { context, ..self.clone() }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Whether a rule, monitored or not, may need the caller's state for such a call. None is a prompt or a resource.
    pub fn needs_state(&self, direction: Direction, tool: Option<&str>) -> bool {
        let tool = tool.map(|name| Tool::new(name.into()));
        let monitored = self.trials.iter().map(|(index, trial)| (*index, &trial.compiled));
        self.members.iter().enumerate().chain(monitored).any(|(index, member)| {
            self.policy.members[index].direction == direction && member.needs_state(tool.as_ref())
        })
    }

    /// An interpreter of some of the rules in force. [`policy`](Self::policy) still gives them all.
    pub fn select(&self, usage: impl Fn(&Member, &Rule) -> Use) -> Self {
        let members = self.policy.members.iter().zip(&*self.members).map(|(member, compiled)| {
            let select = |steps: &[Step], rules: &[Rule]| {
                let chosen = steps.iter().filter_map(|step| match usage(member, &rules[step.index]) {
                    Use::Never => None,
                    Use::AsWritten => Some(step.clone()),
                    usage @ (Use::Always | Use::Everywhere) => Some(Step { usage, ..step.clone() }),
                });
                chosen.collect()
            };
            CompiledMember {
                first_match: select(&compiled.first_match, &member.first_match),
                denials: select(&compiled.denials, &member.rules),
                edits: select(&compiled.edits, &member.rules),
                sensitivity: compiled.sensitivity.clone(),
                restores: compiled.restores.clone(),
            }
        });
        Self { members: members.collect(), trials: Arc::new([]), ..self.clone() }
    }

    /// Decides one gateway input.
    pub fn evaluate(&self, input: &[u8]) -> Result<Decision, InputError> {
        Ok(self.run(Document::parse(input)?.root(), None, &[]).decision)
    }

    /// As [`evaluate`](Self::evaluate), with what the monitored tiers and rules would have done.
    pub fn judge(&self, input: &[u8]) -> Result<Judgement, InputError> {
        Ok(self.run(Document::parse(input)?.root(), None, &self.trials))
    }

    /// As [`judge`](Self::judge), with the rules that admitted, denied or changed the call.
    pub fn decide(&self, input: &[u8]) -> Result<(Judgement, Vec<Finding>), InputError> {
        Ok(self.decide_parsed(Document::parse(input)?.root()))
    }

    /// As [`decide`](Self::decide), for an input that is parsed already.
    pub fn decide_parsed(&self, input: Json) -> (Judgement, Vec<Finding>) {
        let findings = Findings::default();
        (self.run(input, Some(&findings), &self.trials), findings.into_inner())
    }

    /// As [`judge`](Self::judge), telling `observer` of each step that is in force.
    pub fn observe(&self, input: &[u8], observer: &dyn Observer) -> Result<Judgement, InputError> {
        Ok(self.run(Document::parse(input)?.root(), Some(observer), &self.trials))
    }

    /// The arguments of `tool` with the real values back, wherever a rule's `restore` allows that. `value_of` gives the
    /// value of a pseudonym that the caller was shown.
    pub fn restore(
        &self,
        tool: &str,
        arguments: Json,
        value_of: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Restored>, Unquotable> {
        let tool = Tool::new(tool.into());
        let all = self
            .policy
            .members
            .iter()
            .zip(&*self.members)
            .flat_map(|(member, own)| member.restores.iter().zip(&*own.restores));
        restore::all(
            all.filter(|(_, tools)| tools.covers(&tool)).map(|(restore, _)| restore),
            arguments,
            value_of,
        )
    }

    /// How the audit log stores a tool's payloads: the strictest level that lists it, or else high.
    pub fn sensitivity(&self, tool: &str) -> Sensitivity {
        let tool = Tool::new(tool.into());
        let is_listed = |(level, tools): &&(Sensitivity, ToolMatcher)| match level {
            Sensitivity::High => tools.may_cover(&tool),
            Sensitivity::Medium | Sensitivity::Low => tools.covers(&tool),
        };
        let listed = self.members.iter().flat_map(|member| &*member.sensitivity).filter(is_listed);
        listed.map(|(level, _)| *level).max().unwrap_or(Sensitivity::High)
    }

    fn run(&self, input: Json, observer: Option<&dyn Observer>, trials: &[(usize, Trial)]) -> Judgement {
        let call = Call::in_context(input, self.context.clone());
        let tools = call.tools();
        let mut verdict = Verdict::new(&call);
        let judge = |index: usize| Judge {
            member: &self.policy.members[index],
            compiled: &self.members[index],
            call: &call,
            tools: &tools,
            observer,
        };
        let may_skip = !observer.is_some_and(Observer::hears_details);
        match self.shortcut.as_deref().filter(|(shortcut, _)| may_skip && !shortcut.may_cover(&tools)) {
            Some((shortcut, edits)) => {
                judge::run(judge, shortcut.unbound.iter().copied(), edits, &mut verdict)
            }
            None => judge::run(judge, 0..self.members.len(), &self.edits, &mut verdict),
        }
        let monitored = (!trials.is_empty()).then(|| {
            let mut monitor = Monitor::new(&call);
            let due = trials.iter().filter(|(index, _)| call.is(self.policy.members[*index].direction));
            due.for_each(|(index, trial)| trial.run(judge(*index), &mut monitor, &mut verdict));
            monitor.finish()
        });
        verdict.judgement(monitored)
    }
}

impl std::fmt::Debug for Interpreter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Interpreter").field(&self.policy.id()).finish()
    }
}
