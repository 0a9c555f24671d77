//! Runs the tiers and rules that are only monitored.

use std::sync::Arc;

use gatewright_policy::{Action, Member, Mode, Record};

use super::judge::Judge;
use super::redaction::Redactors;
use super::rule::{CompiledAction, CompiledMember, Step};
use crate::redact::Redactor;
use crate::{Monitor, Verdict};

/// A member as it would be if all of it were in force.
pub(super) struct Trial {
    pub compiled: CompiledMember,
    /// Whether one of its tiers is monitored.
    has_tiers: bool,
    /// Each monitored rule with its id, and its redactor if it is a redaction.
    rules: Vec<(Step, String, Option<Arc<Redactor>>)>,
}

impl Trial {
    pub fn of(member: &Member, redactors: &Redactors) -> Option<Self> {
        let whole = member.if_enforced.as_deref()?;
        let compiled = CompiledMember::new(whole, redactors);
        let steps =
            compiled.denials.iter().chain(&compiled.edits).map(|step| (step, &whole.rules[step.index]));
        let rules = steps.filter(|(_, rule)| rule.mode == Mode::Monitor).map(|(step, rule)| {
            let classes = Some(rule.redacted_classes()).filter(|classes| !classes.is_empty());
            (step.clone(), rule.id.to_string(), classes.map(|classes| redactors.get(classes)))
        });
        Some(Self {
            rules: rules.collect(),
            has_tiers: whole.first_match.len() > member.first_match.len(),
            compiled,
        })
    }

    /// `enforced` is the judge of what is in force. What a monitored rule must remember goes into the real `verdict`,
    /// under a key that no rule in force reads.
    pub fn run(&self, enforced: Judge, monitor: &mut Monitor, verdict: &mut Verdict) {
        let enforced = Judge { observer: None, ..enforced };
        let judge = Judge { member: enforced.member.all_enforced(), compiled: &self.compiled, ..enforced };
        for tool in judge.tools.iter().filter(|_| self.has_tiers) {
            let Some(tier) = judge.decider(tool).filter(|tier| tier.mode == Mode::Monitor) else { continue };
            let (id, tools) = (tier.id.to_string(), std::slice::from_ref(tool));
            match tier.denial() {
                Some((_, reason)) => {
                    monitor.rule(&id, |verdict| verdict.deny(reason.render(&tool.shown(), "")))
                }
                None => monitor.grant(&id, |verdict| Judge { tools, ..enforced }.first_match(verdict)),
            }
        }
        for (step, id, redactor) in &self.rules {
            let rule = &judge.member.rules[step.index];
            if let Some(record) = rule.record() {
                judge.act(step, verdict);
                if let Record::Count(_) = record {
                    continue;
                }
            }
            monitor.rule(id, |verdict| match (&step.compiled.action, &rule.action) {
                (CompiledAction::Edit(compiled), Action::Edit { edit, refusal })
                    if judge.applies(step, rule) =>
                {
                    let (redaction, context) = (redactor.as_deref().map(Redactor::all), judge.context(rule));
                    verdict.edit(judge.member.direction, refusal, |target| {
                        compiled.apply(edit, redaction.as_ref(), &context, target)
                    });
                }
                _ => judge.act(step, verdict),
            });
        }
    }
}
