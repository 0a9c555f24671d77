//! Runs the members of a policy on one call.

use gatewright_policy::{Action, Member, Part, Reason, Record, Rule, Scope};

use super::condition::{Context, Offenders, Predicate};
use super::edit::CompiledStep;
use super::observer::{Event, Observer, RuleResult};
use super::rule::{CompiledAction, CompiledMember, Step, Use};
use crate::edit::order::RuleIndex;
use crate::{Approval, Call, Tool, Verdict};

/// One member of a policy, looking at one call.
#[derive(Clone, Copy)]
pub(super) struct Judge<'j> {
    pub member: &'j Member,
    pub compiled: &'j CompiledMember,
    pub call: &'j Call<'j>,
    pub tools: &'j [Tool<'j>],
    pub observer: Option<&'j dyn Observer>,
}

/// Records the denials of `members`, and then makes the edits in order.
pub(super) fn run<'j>(
    judge: impl Fn(usize) -> Judge<'j>,
    members: impl Iterator<Item = usize>,
    edits: &[CompiledStep],
    verdict: &mut Verdict,
) {
    for judge in members.map(&judge) {
        if judge.call.is(judge.member.direction) {
            judge.first_match(verdict);
            judge.compiled.denials.iter().for_each(|step| judge.act(step, verdict));
        } else {
            judge.note(Event::OtherDirection);
        }
    }
    for step in edits {
        let first = judge(step.step.rules[0].member);
        if !verdict.is_denied() && first.call.is(first.member.direction) {
            edit(&judge, step, verdict);
        }
    }
}

/// Makes one step's edit, if one of its own rules applies.
fn edit<'j>(
    judge: &impl Fn(usize) -> Judge<'j>,
    CompiledStep { step, redactor }: &CompiledStep,
    verdict: &mut Verdict,
) {
    // None if the interpreter was made without the rule.
    let find = |index: RuleIndex| {
        let judge = judge(index.member);
        let compiled = judge.compiled.edits.iter().find(|compiled| compiled.index == index.rule)?;
        Some((judge, compiled, &judge.member.rules[index.rule]))
    };
    let applies = |index| {
        find(index).is_some_and(|(judge, own, rule)| Judge { observer: None, ..judge }.applies(own, rule))
    };
    let first = step.rules.iter().copied().find(|&index| applies(index));
    let redaction = redactor.as_ref().filter(|_| first.is_some()).map(|redactor| {
        redactor
            .applying(&Vec::from_iter(step.all_rules().map(|index| Some(index) == first || applies(index))))
    });
    // An observer hears of each rule's conditions just before its result.
    let is_heard = |judge: Judge<'j>, own, rule| judge.observer.is_some() && judge.applies(own, rule);
    let mut is_changed = false;
    if let Some((judge, own, rule)) = first.and_then(find)
        && let (CompiledAction::Edit(compiled), Action::Edit { edit, refusal }) =
            (&own.compiled.action, &rule.action)
    {
        let context = judge.context(rule);
        is_changed = verdict.edit(judge.member.direction, step.refusal(refusal), |target| {
            compiled.apply(edit, redaction.as_ref(), &context, target)
        });
        if let Some(redaction) = redaction.as_ref().filter(|_| is_changed && judge.observer.is_some()) {
            redaction
                .counts()
                .for_each(|(class, count)| judge.note(Event::Masks { class: &class.name, count }));
            judge.note(Event::Pseudonyms { rule, made: &redaction.take_pseudonyms() });
        }
    }
    for (place, index) in step.all_rules().enumerate() {
        let Some((judge, own, rule)) = find(index) else { continue };
        let found =
            || redaction.iter().filter(|_| is_changed).flat_map(|redaction| redaction.found_for(place));
        let is_own = place < step.rules.len();
        if (is_own || found().next().is_some()) && is_heard(judge, own, rule) {
            found().for_each(|class| judge.context(rule).note(Event::Class { rule, name: &class.name }));
            let result = match is_changed && (redaction.is_none() || found().next().is_some()) {
                true => RuleResult::Changed,
                false if verdict.is_denied() => RuleResult::Denied,
                false => RuleResult::Passed,
            };
            judge.note(Event::Rule { rule, result });
        }
    }
}

impl<'j> Judge<'j> {
    fn note(&self, event: Event) {
        self.observer.inspect(|observer| observer.observe(self.member, event));
    }

    pub fn context(&self, rule: &'j Rule) -> Context<'j> {
        let observer = self.observer.filter(|observer| observer.hears_details());
        Context { member: self.member, rule, call: self.call, observer }
    }

    fn is_due(&self, step: &Step, rule: &'j Rule) -> bool {
        step.usage != Use::AsWritten || (step.compiled.when)(&self.context(rule), None)
    }

    /// The first tier that decides for this name.
    pub fn decider(&self, tool: &Tool) -> Option<&'j Rule> {
        self.compiled.first_match.iter().find_map(|step| {
            let rule = &self.member.first_match[step.index];
            let is_covered = step.compiled.tools.as_ref().is_none_or(|tools| match rule.action {
                Action::Admit => tools.covers(tool),
                Action::Deny { .. } | Action::Edit { .. } | Action::Hold(_) | Action::Record(_) => {
                    tools.may_cover(tool)
                }
            });
            (is_covered && self.is_due(step, rule)).then_some(rule)
        })
    }

    pub fn first_match(&self, verdict: &mut Verdict) {
        if self.compiled.first_match.is_empty() {
            return;
        }
        for tool in self.tools {
            let decider = self.decider(tool);
            if let Some((_, reason)) = decider.and_then(Rule::denial) {
                verdict.deny(reason.render(&tool.shown(), ""));
            }
            if self.observer.is_some() {
                self.note(Event::FirstMatch { rule: decider, tool: &tool.shown() });
            }
        }
    }

    pub fn applies(&self, step: &Step, rule: &'j Rule) -> bool {
        let is_in_scope = match rule.scope {
            _ if step.usage == Use::Everywhere => true,
            Scope::Everything => true,
            Scope::PromptsAndResources => self.tools.is_empty(),
            Scope::Tools(_) => {
                step.compiled.tools.iter().any(|tools| self.tools.iter().any(|tool| tools.may_cover(tool)))
            }
        };
        let applies = is_in_scope && self.is_due(step, rule);
        if !applies {
            let result = if is_in_scope { RuleResult::Excused } else { RuleResult::OutOfScope };
            self.note(Event::Rule { rule, result });
        }
        applies
    }

    /// Applies a rule that is no edit.
    pub fn act(&self, step: &Step, verdict: &mut Verdict) {
        let rule = &self.member.rules[step.index];
        if !self.applies(step, rule) {
            return;
        }
        let result = match (&step.compiled.action, &rule.action) {
            (CompiledAction::Deny(holds, offenders), Action::Deny { reason, .. }) => {
                return self.denial(rule, holds, offenders.as_ref(), reason, verdict);
            }
            (_, Action::Hold(hold)) => {
                let (by, reason) = (hold.by.clone(), hold.reason.render(&self.call.tool_name(), ""));
                let approval =
                    Approval { rule: rule.id.to_string(), by, reason, expires_in: hold.expires_in };
                if verdict.hold(approval) { RuleResult::Held } else { RuleResult::Approved }
            }
            (_, Action::Record(Record::Mark { mark, length })) => {
                verdict.mark(&mark.key(), *length);
                RuleResult::Recorded
            }
            (CompiledAction::Count(amount), Action::Record(Record::Count(limit))) => {
                verdict.count(&limit.window, amount(&self.context(rule)));
                RuleResult::Recorded
            }
            (
                _,
                Action::Admit | Action::Deny { .. } | Action::Edit { .. } | Action::Record(Record::Count(_)),
            ) => return,
        };
        self.note(Event::Rule { rule, result });
    }

    fn denial(
        &self,
        rule: &'j Rule,
        holds: &Predicate,
        offenders: Option<&Offenders>,
        reason: &Reason,
        verdict: &mut Verdict,
    ) {
        let context = self.context(rule);
        let shown = match offenders {
            // There are offenders exactly if the condition holds, so it is tested only for an observer.
            Some(offenders) if context.observer.is_none() || holds(&context, None) => offenders(&context),
            None if holds(&context, None) => vec![String::new()],
            _ => Vec::new(),
        };
        let result = if shown.is_empty() { RuleResult::Passed } else { RuleResult::Denied };
        self.note(Event::Rule { rule, result });
        if result == RuleResult::Denied {
            let tool = if reason.0.contains(&Part::Tool) { self.call.tool_name() } else { String::new() };
            shown.iter().for_each(|value| verdict.deny(reason.render(&tool, value)));
        }
    }
}
