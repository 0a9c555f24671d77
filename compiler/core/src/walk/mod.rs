//! Evaluates the IR directly, through the same runtime functions as generated Rust.

mod condition;
mod explain;
mod shortcut;

use gatewright_eval::edit::{Outcome, Target, Wrap};
use gatewright_eval::json::Document;
use gatewright_eval::{Call, Decision, InputError, Tool, Verdict};

use crate::ir::{
    Allow, Condition, Edit, Effect, Member, Operation, Part, Policy, Rule, Sensitivity, Site, Tier,
};
use condition::Judge;
pub use condition::name_holds;
pub use explain::{Explanation, Finding};

/// Something that the walker found out.
#[derive(Debug, Clone, Copy)]
pub enum Event<'e> {
    OtherDirection,
    Tier {
        tier: &'e Tier,
        tool: &'e str,
        admits: bool,
    },
    /// No tier decided for this name.
    Otherwise {
        tool: &'e str,
    },
    Rule {
        rule: &'e Rule,
        result: RuleResult,
    },
    /// A redaction is about to mask something of this class.
    Class {
        rule: &'e Rule,
        name: &'e str,
    },
    Condition {
        condition: &'e Condition,
        holds: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuleResult {
    OtherTool,
    /// Its `when` or `unless` kept it from applying.
    Excused,
    /// It applied, and had nothing to deny or change.
    Passed,
    Denied,
    Changed,
}

/// Hears of each [`Event`].
pub trait Observer {
    /// False lets the walker skip what only an observer needs.
    const IS_LISTENING: bool = true;
    /// False spares the extra search for each class that [`Event::Class`] takes.
    const HEARS_CLASSES: bool = Self::IS_LISTENING;

    fn observe(&self, member: &Member, event: Event);
}

struct Nobody;

impl Observer for Nobody {
    const IS_LISTENING: bool = false;

    fn observe(&self, _: &Member, _: Event) {}
}

impl Policy {
    /// Decides one gateway input.
    pub fn evaluate(&self, input: &[u8]) -> Result<Decision, InputError> {
        self.observe(input, &Nobody)
    }

    /// As [`evaluate`](Self::evaluate), telling `observer` of each step.
    pub fn observe<O: Observer>(&self, input: &[u8], observer: &O) -> Result<Decision, InputError> {
        let document = Document::parse(input)?;
        let call = Call::new(document.root());
        let tools = call.tools();
        let mut verdict = Verdict::new(&call);
        let judge = |member| Judge { member, call: &call, tools: &tools, observer };
        match self.shortcut().filter(|shortcut| {
            !O::IS_LISTENING && !tools.iter().any(|tool| tool.may_match(&shortcut.covered.pattern))
        }) {
            Some(shortcut) => {
                run(shortcut.unbound.iter().map(|&index| judge(&self.members[index])), &mut verdict)
            }
            None => run(self.members.iter().map(judge), &mut verdict),
        }
        Ok(verdict.decide())
    }

    /// Whether the tiers refuse every call to `tool` by this caller, whatever its arguments.
    /// `input` is a gateway input for such a call.
    pub fn tiers_refuse(&self, input: &[u8]) -> Result<bool, InputError> {
        let document = Document::parse(input)?;
        let call = Call::new(document.root());
        let tools = call.tools();
        let mut verdict = Verdict::new(&call);
        self.members.iter().for_each(|member| {
            Judge { member, call: &call, tools: &tools, observer: &Nobody }.tiers(&mut verdict)
        });
        Ok(verdict.is_denied())
    }

    /// How the audit log stores a tool's payloads: the strictest level that lists it, or else high.
    pub fn sensitivity(&self, tool: &str) -> Sensitivity {
        let tool = Tool::new(tool.into());
        let lists = self.members.iter().flat_map(|member| &member.sensitivity);
        let listed = lists.filter(|(level, tools)| {
            name_holds(if *level == Sensitivity::High { &tools.wide } else { &tools.narrow }, &tool)
        });
        listed.map(|(level, _)| *level).max().unwrap_or(Sensitivity::High)
    }
}

fn run<'j, O: Observer + 'j>(judges: impl Iterator<Item = Judge<'j, O>> + Clone, verdict: &mut Verdict) {
    for judge in judges.clone() {
        if judge.call.is(judge.member.direction) {
            judge.tiers(verdict);
            judge.denials(verdict);
        } else {
            judge.note(Event::OtherDirection);
        }
    }
    judges.filter(|judge| judge.call.is(judge.member.direction)).for_each(|judge| judge.edits(verdict));
}

impl<O: Observer> Judge<'_, O> {
    fn tiers(&self, verdict: &mut Verdict) {
        if self.member.tiers.is_empty() && self.member.otherwise.is_none() {
            return;
        }
        for tool in self.tools {
            let decided = self
                .member
                .tiers
                .iter()
                .find_map(|tier| self.admits(tier, tool).map(|admits| (tier, admits)));
            let reason = decided
                .map_or(self.member.otherwise.as_ref(), |(tier, admits)| (!admits).then_some(&tier.reason));
            if let Some(reason) = reason {
                verdict.deny(reason.render(&tool.shown(), ""));
            }
            if O::IS_LISTENING {
                let tool = &*tool.shown();
                self.note(decided.map_or(Event::Otherwise { tool }, |(tier, admits)| Event::Tier {
                    tier,
                    tool,
                    admits,
                }));
            }
        }
    }

    /// A tier refuses on a wide match and admits on a narrow one, which is a wide one too.
    fn admits(&self, tier: &Tier, tool: &Tool) -> Option<bool> {
        let is_allowed = match &tier.allow {
            Allow::Everyone => true,
            _ if !name_holds(&tier.tools.wide, tool) => return None,
            Allow::Nobody => false,
            Allow::Groups(groups) => self.call.in_group(&self.member.identity, groups),
        };
        if is_allowed { name_holds(&tier.tools.narrow, tool).then_some(true) } else { Some(false) }
    }

    fn applies(&self, rule: &Rule) -> bool {
        let result = if rule
            .tools
            .as_ref()
            .is_some_and(|tools| !self.tools.iter().any(|tool| name_holds(&tools.wide, tool)))
        {
            RuleResult::OtherTool
        } else if !self.holds(&rule.guard, None) {
            RuleResult::Excused
        } else {
            return true;
        };
        self.note(Event::Rule { rule, result });
        false
    }

    fn denials(&self, verdict: &mut Verdict) {
        for rule in &self.member.rules {
            let Effect::Deny(condition) = &rule.effect else { continue };
            if !self.applies(rule) {
                continue;
            }
            let shown = match rule.shown_values() {
                // There are offenders exactly if the condition holds, so it is tested only for a listener.
                Some(values) if !O::IS_LISTENING || self.holds(condition, None) => self.offenders(values),
                None if self.holds(condition, None) => vec![String::new()],
                _ => Vec::new(),
            };
            let denies = !shown.is_empty();
            self.note(Event::Rule {
                rule,
                result: if denies { RuleResult::Denied } else { RuleResult::Passed },
            });
            if denies {
                let tool =
                    if rule.reason.0.contains(&Part::Tool) { self.call.tool_name() } else { String::new() };
                shown.iter().for_each(|value| verdict.deny(rule.reason.render(&tool, value)));
            }
        }
    }

    fn edits(&self, verdict: &mut Verdict) {
        for rule in &self.member.rules {
            let Effect::Edit(edit) = &rule.effect else { continue };
            if verdict.is_denied() || !self.applies(rule) {
                continue;
            }
            let refusal = if let [Part::Text(text)] = &rule.reason.0[..] { text } else { "" };
            let changed = verdict.edit(self.member.direction, refusal, |target| {
                if let (true, Operation::Redact(redaction)) = (O::HEARS_CLASSES, &edit.operation) {
                    for class in &redaction.classes {
                        let alone =
                            Edit { operation: Operation::Redact(class.redaction().clone()), ..edit.clone() };
                        if self.edit(&alone, target) != Outcome::Unchanged {
                            self.note(Event::Class { rule, name: &class.name });
                        }
                    }
                }
                self.edit(edit, target)
            });
            let unchanged = if verdict.is_denied() { RuleResult::Denied } else { RuleResult::Passed };
            self.note(Event::Rule { rule, result: if changed { RuleResult::Changed } else { unchanged } });
        }
    }

    fn edit<'t>(&self, edit: &Edit, target: Target<'t>) -> Outcome {
        let at = |path, target: Target<'t>| {
            let outcome = target.at(path, &|value| self.operate(&edit.operation, value));
            edit.notice.iter().fold(outcome, |outcome, (key, value)| outcome.with_notice(key, value))
        };
        match (&edit.site, &edit.operation) {
            (Site::Args(path), _) => at(path, target),
            (Site::Results(path), _) => target.each_result(&|block| at(path, block)),
            (Site::Payload, Operation::Redact(redaction)) => target.redact_payload(&redaction.redactor),
            (Site::Payload, operation) => self.operate(operation, target),
        }
    }

    fn operate(&self, operation: &Operation, value: Target) -> Outcome {
        match operation {
            Operation::Set(json) => value.set(json),
            Operation::Default(json) => value.default(json),
            Operation::Remove => value.remove(),
            Operation::Clamp { min, max, invalid } => {
                value.clamp(min.as_ref().map(|(min, below)| (&**min, &**below)), max.as_deref(), invalid)
            }
            Operation::Truncate(max) => value.truncate(*max),
            Operation::Filter { separators, drops } => {
                value.filter(separators.as_deref(), |member| self.holds(drops, Some(member)))
            }
            Operation::Wrap { before, after, empty, tail } => value.wrap(&Wrap {
                before,
                after,
                empty: empty.as_deref(),
                tail: tail.as_ref().map(|tail| &tail.pattern),
            }),
            Operation::Redact(redaction) => value.redact(&redaction.redactor),
            Operation::DropNonText => value.drop_non_text(),
            Operation::DropStructured => value.drop_structured(),
        }
    }
}
