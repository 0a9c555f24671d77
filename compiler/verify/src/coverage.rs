//! Which parts of a policy the inputs have seen both firing and not.

use std::cell::RefCell;
use std::collections::HashSet;

use gatewright_core::describe;
use gatewright_core::ir::{Condition, Edit, Effect, Member, Operation, Policy, Rule};
use gatewright_core::walk::{Event, Observer, RuleResult};

/// A part of a policy, by its address in the IR.
type Key = (usize, Option<String>);

fn key<T>(part: &T) -> Key {
    (std::ptr::from_ref(part).addr(), None)
}

fn class_key(rule: &Rule, name: &str) -> Key {
    (key(&rule.effect).0, Some(name.to_owned()))
}

/// What happened in one evaluation.
#[derive(Default)]
pub(crate) struct Trace {
    /// Each part that was reached, and whether it fired.
    seen: RefCell<Vec<(Key, bool)>>,
    pub is_denied_by_condition: std::cell::Cell<bool>,
    /// The redactions that applied, and whether they changed something.
    pub redactions: RefCell<Vec<(usize, bool)>>,
}

impl Observer for Trace {
    fn observe(&self, member: &Member, event: Event) {
        let mut seen = self.seen.borrow_mut();
        let deny =
            |denies: bool| self.is_denied_by_condition.set(self.is_denied_by_condition.get() || denies);
        match event {
            Event::OtherDirection => {}
            Event::Tier { tier, admits, .. } => {
                seen.extend(member.tiers.iter().map(|other| (key(&other.reason), std::ptr::eq(other, tier))));
                seen.push((key(&member.otherwise), false));
                deny(!admits);
            }
            Event::Otherwise { .. } => {
                seen.extend(member.tiers.iter().map(|tier| (key(&tier.reason), false)));
                seen.push((key(&member.otherwise), true));
                deny(member.otherwise.is_some());
            }
            Event::Condition { condition, holds } => seen.push((key(condition), holds)),
            Event::Class { rule, name } => seen.push((class_key(rule, name), true)),
            Event::Rule { rule, result } => {
                seen.push((key(&rule.reason), matches!(result, RuleResult::Denied | RuleResult::Changed)));
                deny(result == RuleResult::Denied && matches!(rule.effect, Effect::Deny(_)));
                if let (
                    Effect::Edit(Edit { operation: Operation::Redact(redaction), .. }),
                    RuleResult::Passed | RuleResult::Changed,
                ) = (&rule.effect, result)
                {
                    self.redactions.borrow_mut().push((key(rule).0, result == RuleResult::Changed));
                    let keys = redaction.classes.iter().map(|class| class_key(rule, &class.name));
                    let unfound: Vec<_> =
                        keys.filter(|class| !seen.contains(&(class.clone(), true))).collect();
                    seen.extend(unfound.into_iter().map(|class| (class, false)));
                }
            }
        }
    }
}

/// What all the evaluations of one policy have seen.
#[derive(Debug, Default)]
pub struct Coverage(HashSet<(Key, bool)>);

/// A tier, rule, condition or class.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub kind: &'static str,
    pub name: String,
    pub has_fired: bool,
    pub has_rested: bool,
}

impl Part {
    pub fn is_covered(&self) -> bool {
        self.has_fired && self.has_rested
    }
}

impl Coverage {
    pub(crate) fn add(&mut self, trace: &Trace) {
        self.0.extend(trace.seen.borrow().iter().cloned());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Every part of `policy`, which must be the one that was evaluated.
    pub(crate) fn parts(&self, policy: &Policy) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut add = |kind, name: String, key: Key| {
            parts.push(Part {
                kind,
                name,
                has_fired: self.0.contains(&(key.clone(), true)),
                has_rested: self.0.contains(&(key, false)),
            });
        };
        for member in &policy.members {
            member.tiers.iter().for_each(|tier| add("tier", tier.name.clone(), key(&tier.reason)));
            if member.otherwise.is_some() {
                add("tier", "otherwise".to_owned(), key(&member.otherwise));
            }
            for rule in &member.rules {
                add("rule", rule.name.clone(), key(&rule.reason));
                let is_test =
                    |condition: &&Condition| condition.children().is_empty() && !condition.is_always();
                for condition in rule.conditions().into_iter().filter(is_test) {
                    add(
                        "condition",
                        format!("in {}: {}", rule.name, describe::condition(condition).plain()),
                        key(condition),
                    );
                }
                if let Effect::Edit(Edit { operation: Operation::Redact(redaction), .. }) = &rule.effect {
                    redaction.classes.iter().for_each(|class| {
                        add(
                            "class",
                            format!("in {}: {}", rule.name, class.name),
                            class_key(rule, &class.name),
                        )
                    });
                }
            }
        }
        parts
    }
}
