//! Rules with their patterns compiled.

use std::sync::Arc;

use gatewright_policy::{Action, Member, Record, Rule, Sensitivity};

use super::condition::{Amount, Compiler, Offenders, Predicate};
use super::edit::CompiledEdit;
use super::redaction::Redactors;
use crate::{Tool, ToolMatcher};

pub(super) struct CompiledMember {
    pub first_match: Vec<Step>,
    /// With the holds and the records, whose order matters no more than theirs.
    pub denials: Vec<Step>,
    pub edits: Vec<Step>,
    pub sensitivity: Arc<[(Sensitivity, ToolMatcher)]>,
    /// The tools of each of the member's `restores`.
    pub restores: Arc<[ToolMatcher]>,
}

/// A rule, as one interpreter runs it.
#[derive(Clone)]
pub(super) struct Step {
    /// The rule's place in its list of the IR.
    pub index: usize,
    pub usage: Use,
    pub compiled: Arc<CompiledRule>,
}

pub(super) struct CompiledRule {
    pub tools: Option<ToolMatcher>,
    pub needs_state: bool,
    pub when: Predicate,
    pub action: CompiledAction,
}

pub(super) enum CompiledAction {
    Admit,
    /// With the values for its reason, if that repeats them.
    Deny(Predicate, Option<Offenders>),
    Edit(CompiledEdit),
    Hold,
    Mark,
    Count(Amount),
}

impl CompiledMember {
    pub fn new(member: &Member, redactors: &Redactors) -> Self {
        let steps = |rules: &[Rule]| -> Vec<_> {
            let step = |(index, rule): (usize, &Rule)| Step {
                index,
                usage: if rule.when.is_always() { Use::Always } else { Use::AsWritten },
                compiled: Arc::new(CompiledRule::new(rule, redactors)),
            };
            rules.iter().enumerate().map(step).collect()
        };
        let is_edit = |step: &Step| member.rules[step.index].edit().is_some();
        let (edits, denials) = steps(&member.rules).into_iter().partition(is_edit);
        let levels = member.sensitivity.iter().map(|(level, list)| (*level, ToolMatcher::new(list.clone())));
        Self {
            restores: member.restores.iter().map(|restore| ToolMatcher::new(restore.tools.clone())).collect(),
            first_match: steps(&member.first_match),
            denials,
            edits,
            sensitivity: levels.collect(),
        }
    }

    /// Whether one of the rules that need state may cover the tool. None is a prompt or a resource.
    pub fn needs_state(&self, tool: Option<&Tool>) -> bool {
        let mut rules = self.denials.iter().map(|step| &step.compiled).filter(|rule| rule.needs_state);
        rules.any(|rule| {
            rule.tools.as_ref().is_none_or(|tools| tool.is_some_and(|tool| tools.may_cover(tool)))
        })
    }
}

impl CompiledRule {
    fn new(rule: &Rule, redactors: &Redactors) -> Self {
        let mut compiler = Compiler::new(redactors);
        let when = compiler.predicate(&rule.when);
        let action = match &rule.action {
            Action::Admit => CompiledAction::Admit,
            Action::Deny { condition, .. } => CompiledAction::Deny(
                compiler.predicate(condition),
                rule.shown_values()
                    .map(|values| compiler.offenders(values))
                    .or(condition.limit().map(|limit| compiler.retry(limit))),
            ),
            Action::Edit { edit, .. } => CompiledAction::Edit(CompiledEdit::new(edit, &mut compiler)),
            Action::Hold(_) => CompiledAction::Hold,
            Action::Record(Record::Mark { .. }) => CompiledAction::Mark,
            Action::Record(Record::Count(limit)) => CompiledAction::Count(compiler.amount(limit)),
        };
        Self {
            tools: rule.scope.tools().cloned().map(ToolMatcher::new),
            needs_state: rule.needs_state(),
            when,
            action,
        }
    }
}

/// What [`Interpreter::select`](super::Interpreter::select) does with a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Never,
    AsWritten,
    /// For every call in its scope, whatever its `when` says.
    Always,
    /// For every call in its direction.
    Everywhere,
}
