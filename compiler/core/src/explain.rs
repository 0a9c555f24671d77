//! Says which tier or rule decided a call, and why.

use std::cell::RefCell;

use gatewright_eval::interpreter::{Event, Observer, RuleResult};
use gatewright_eval::{Context, InputError, Judgement, Monitored, Would};
use gatewright_policy::{Member, Rule};
use serde::Serialize;

use crate::compiled::{CompiledPolicy, OTHERWISE};
use crate::describe;

#[derive(Debug, Clone)]
pub struct Explanation {
    pub judgement: Judgement,
    pub remarks: Vec<Remark>,
}

/// What one tier or rule made of the call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Remark {
    /// The spec that it belongs to.
    pub policy: String,
    /// `tier`, `rule` or `policy`.
    pub kind: &'static str,
    pub name: String,
    /// `denied`, `admitted`, `changed`, `held`, `approved`, `recorded`, `passed`, `skipped` or `monitored`.
    pub result: &'static str,
    pub why: String,
}

impl Explanation {
    /// The names of the tiers and rules that denied the call.
    pub fn deniers(&self) -> impl Iterator<Item = &str> {
        self.remarks.iter().filter(|remark| remark.result == "denied").map(|remark| remark.name.as_str())
    }
}

struct Notes<'n> {
    policy: &'n CompiledPolicy,
    remarks: RefCell<Vec<Remark>>,
    /// The tests made since the last remark, by their index. Of each only its last result is kept.
    tests: RefCell<Vec<(usize, bool)>>,
    /// The classes found since the last remark.
    classes: RefCell<Vec<String>>,
}

impl CompiledPolicy {
    /// As [`evaluate`](Self::evaluate), with what each tier and rule made of the call.
    pub fn explain(&self, input: &[u8], context: Context) -> Result<Explanation, InputError> {
        let (remarks, tests, classes) = Default::default();
        let notes = Notes { policy: self, remarks, tests, classes };
        let judgement = self.interpreter().in_context(context).observe(input, &notes)?;
        let mut remarks = notes.remarks.into_inner();
        remarks.dedup();
        remarks.extend(judgement.monitored.iter().flatten().map(|monitored| self.about_monitored(monitored)));
        Ok(Explanation { judgement, remarks })
    }

    fn about_monitored(&self, Monitored { would, rule }: &Monitored) -> Remark {
        let (policy, name) = rule.split_once(':').unwrap_or_default();
        let mut tiers = self.members.iter().flat_map(|member| &member.all_enforced().first_match);
        let kind =
            if tiers.any(|tier| tier.id.policy == policy && tier.id.name == name) { "tier" } else { "rule" };
        let why = match would {
            Would::Allow => "it would admit a tool that the other tiers deny".to_owned(),
            Would::Deny(reason) => format!("it would deny the call: {reason}"),
            Would::Hold(reason) => format!("it would ask for approval: {reason}"),
            Would::Mark => "it would mark the caller".to_owned(),
            Would::Rewrite => "it would rewrite the call".to_owned(),
        };
        Remark { policy: policy.to_owned(), kind, name: name.to_owned(), result: "monitored", why }
    }
}

impl Notes<'_> {
    fn about_rule(&self, member: &Member, rule: &Rule, result: RuleResult) -> (&'static str, String) {
        let refusals = describe::refusals(&Vec::from_iter(rule.edit()));
        let refusals = Vec::from_iter(refusals.iter().map(describe::Phrase::plain)).join(", or ");
        let refused = format!("the edit cannot be applied: {refusals}");
        let (result, why) = match (result, rule.edit().is_some()) {
            (RuleResult::OutOfScope, _) => ("skipped", "it covers other tools"),
            (RuleResult::Excused, _) => ("skipped", "its `when` or `unless` excuses the call"),
            (RuleResult::Passed, false) => ("passed", "there is nothing to deny"),
            (RuleResult::Passed, true) => ("passed", "there is nothing to change"),
            (RuleResult::Denied, false) => ("denied", "its condition is met"),
            (RuleResult::Denied, true) => ("denied", &*refused),
            (RuleResult::Changed, _) => ("changed", "it rewrote the call"),
            (RuleResult::Held, _) => ("held", "it asks for an approval"),
            (RuleResult::Approved, _) => ("approved", "the approval that it asks for was given"),
            (RuleResult::Recorded, _) => ("recorded", "it remembers the call, if that is allowed"),
        };
        let conditions = rule.conditions();
        let tests = self.tests.take().into_iter();
        let written = self.policy.written(member);
        let tests = tests.map(|(index, holds)| {
            format!("; {}", describe::finding(conditions[index], holds, written).plain())
        });
        let classes = self.classes.take().into_iter().map(|name| format!("; found {name}"));
        (result, std::iter::once(why.to_owned()).chain(tests).chain(classes).collect())
    }

    fn about_tier(&self, member: &Member, rule: Option<&Rule>, tool: &str) -> (&'static str, String) {
        self.tests.take();
        let tier = rule
            .and_then(|rule| self.policy.tiers(member).into_iter().find(|tier| tier.name == rule.id.name));
        let why = match tier {
            Some(tier) => {
                format!("{tool} is in the tier, which is for {}", describe::allowed(&tier.allow).plain())
            }
            None => format!("no tier decides for {tool}"),
        };
        (rule.map_or("passed", |rule| if rule.denial().is_some() { "denied" } else { "admitted" }), why)
    }
}

impl Observer for Notes<'_> {
    fn observe(&self, member: &Member, event: Event) {
        let (kind, name, (result, why)) = match event {
            Event::Masks { .. } | Event::Pseudonyms { .. } => return,
            Event::Condition { index, holds, .. } => {
                let mut tests = self.tests.borrow_mut();
                tests.retain(|(seen, _)| *seen != index);
                return tests.push((index, holds));
            }
            Event::Class { name, .. } => return self.classes.borrow_mut().push(name.to_owned()),
            Event::OtherDirection => {
                ("policy", &*member.id, ("skipped", format!("the call is not {}", member.direction.name())))
            }
            Event::FirstMatch { rule, tool } => {
                ("tier", rule.map_or(OTHERWISE, |rule| &rule.id.name), self.about_tier(member, rule, tool))
            }
            Event::Rule { rule, result } => (
                if member.is_of_tier(rule) { "tier" } else { "rule" },
                &*rule.id.name,
                self.about_rule(member, rule, result),
            ),
        };
        self.remarks.borrow_mut().push(Remark {
            policy: member.id.clone(),
            kind,
            name: name.to_owned(),
            result,
            why,
        });
    }
}
