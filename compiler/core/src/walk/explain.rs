//! Says which tier or rule decided a call, and why.

use std::cell::RefCell;

use gatewright_eval::{Decision, InputError};
use serde::Serialize;

use super::{Event, Observer, RuleResult};
use crate::describe;
use crate::ir::{Condition, Effect, Member, Policy, direction_name};
use crate::lower::OTHERWISE;

#[derive(Debug, Clone)]
pub struct Explanation {
    pub decision: Decision,
    pub findings: Vec<Finding>,
}

/// What one tier or rule made of the call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The spec that it belongs to.
    pub policy: String,
    /// `tier`, `rule` or `policy`.
    pub kind: &'static str,
    pub name: String,
    /// `denied`, `admitted`, `changed`, `passed` or `skipped`.
    pub result: &'static str,
    pub why: String,
}

impl Explanation {
    /// The names of the tiers and rules that denied the call.
    pub fn deniers(&self) -> impl Iterator<Item = &str> {
        self.findings.iter().filter(|finding| finding.result == "denied").map(|finding| finding.name.as_str())
    }
}

#[derive(Default)]
struct Notes {
    findings: RefCell<Vec<Finding>>,
    /// The tests made, and the classes found, since the last finding. Of each test only its last result is kept.
    facts: RefCell<Vec<(*const Condition, String)>>,
}

impl Policy {
    /// As [`evaluate`](Self::evaluate), with what each tier and rule made of the call.
    pub fn explain(&self, input: &[u8]) -> Result<Explanation, InputError> {
        let notes = Notes::default();
        let decision = self.observe(input, &notes)?;
        let mut findings = notes.findings.into_inner();
        findings.dedup();
        Ok(Explanation { decision, findings })
    }
}

impl Observer for Notes {
    fn observe(&self, member: &Member, event: Event) {
        let mut facts = self.facts.borrow_mut();
        let (kind, name, result, why) = match event {
            Event::Condition { condition, holds } => {
                if condition.children().is_empty() && !condition.is_always() {
                    facts.retain(|(seen, _)| !std::ptr::eq(*seen, condition));
                    facts.push((
                        condition,
                        format!(
                            "{}: {}",
                            if holds { "true" } else { "false" },
                            describe::condition(condition).plain()
                        ),
                    ));
                }
                return;
            }
            Event::Class { name, .. } => return facts.push((std::ptr::null(), format!("found {name}"))),
            Event::OtherDirection => (
                "policy",
                &*member.id,
                "skipped",
                format!("the call is not {}", direction_name(member.direction)),
            ),
            Event::Tier { tier, tool, admits } => {
                let why =
                    format!("{tool} is in the tier, which is for {}", describe::allowed(&tier.allow).plain());
                ("tier", &*tier.name, if admits { "admitted" } else { "denied" }, why)
            }
            Event::Otherwise { tool } => (
                "tier",
                OTHERWISE,
                if member.otherwise.is_some() { "denied" } else { "passed" },
                format!("no tier decides for {tool}"),
            ),
            Event::Rule { rule, result } => {
                let (result, why) = match (result, &rule.effect) {
                    (RuleResult::OtherTool, _) => ("skipped", "it covers other tools"),
                    (RuleResult::Excused, _) => ("skipped", "its `when` or `unless` excuses the call"),
                    (RuleResult::Passed, Effect::Deny(_)) => ("passed", "there is nothing to deny"),
                    (RuleResult::Passed, Effect::Edit(_)) => ("passed", "there is nothing to change"),
                    (RuleResult::Denied, Effect::Deny(_)) => ("denied", "its condition is met"),
                    (RuleResult::Denied, Effect::Edit(_)) => {
                        ("denied", "the value has a shape that the edit cannot handle")
                    }
                    (RuleResult::Changed, _) => ("changed", "it rewrote the call"),
                };
                (
                    "rule",
                    &*rule.name,
                    result,
                    facts.drain(..).fold(why.to_owned(), |why, (_, fact)| format!("{why}; {fact}")),
                )
            }
        };
        self.findings.borrow_mut().push(Finding {
            policy: member.id.clone(),
            kind,
            name: name.to_owned(),
            result,
            why,
        });
    }
}
