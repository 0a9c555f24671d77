//! Which parts of a policy the inputs have seen both firing and not.

use std::cell::RefCell;
use std::collections::HashSet;

use gatewright_core::describe;
use gatewright_eval::interpreter::{Event, Observer, RuleResult};
use gatewright_policy::{Member, Policy, Rule, Scope};

/// A rule by its address in the IR, and a part of it.
type Key = (usize, Detail);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Detail {
    Whole,
    /// By its place in [`Rule::conditions`].
    Condition(usize),
    Class(String),
}

fn key(rule: &Rule) -> Key {
    (std::ptr::from_ref(rule).addr(), Detail::Whole)
}

fn class_key(rule: &Rule, name: &str) -> Key {
    (key(rule).0, Detail::Class(name.to_owned()))
}

/// The first rule of each tier, and `otherwise`.
fn tiers(member: &Member) -> impl Iterator<Item = &Rule> {
    member.first_match.chunk_by(|a, b| a.id == b.id).map(|rules| &rules[0])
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
            Event::Masks { .. } | Event::Pseudonyms { .. } => {}
            Event::OtherDirection => {}
            Event::FirstMatch { rule, .. } => {
                seen.extend(
                    tiers(member).map(|tier| (key(tier), rule.is_some_and(|rule| rule.id == tier.id))),
                );
                deny(rule.and_then(Rule::denial).is_some());
            }
            Event::Condition { rule, index, holds } => {
                seen.push(((key(rule).0, Detail::Condition(index)), holds))
            }
            Event::Class { rule, name } => seen.push((class_key(rule, name), true)),
            Event::Rule { rule, result } => {
                seen.push((
                    key(rule),
                    matches!(
                        result,
                        RuleResult::Denied | RuleResult::Changed | RuleResult::Held | RuleResult::Recorded
                    ),
                ));
                // Arguments that are damaged rightly hold no token any more.
                deny(result == RuleResult::Denied && rule.denial().is_some() && !member.is_companion());
                if !rule.redacted_classes().is_empty()
                    && matches!(result, RuleResult::Passed | RuleResult::Changed)
                {
                    self.redactions.borrow_mut().push((key(rule).0, result == RuleResult::Changed));
                    let keys = rule.redacted_classes().iter().map(|class| class_key(rule, &class.name));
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
            tiers(member).for_each(|tier| add("tier", tier.id.name.clone(), key(tier)));
            for rule in &member.rules {
                let name = &rule.id.name;
                // A record has no condition of its own, so for a rule that covers every call it cannot rest.
                if rule.record().is_none() || rule.scope != Scope::Everything || !rule.when.is_always() {
                    add("rule", name.clone(), key(rule));
                }
                for (index, test) in
                    rule.conditions().into_iter().enumerate().filter(|(_, test)| test.is_leaf())
                {
                    let test = describe::condition(test).plain();
                    add("condition", format!("in {name}: {test}"), (key(rule).0, Detail::Condition(index)));
                }
                for class in rule.redacted_classes() {
                    add("class", format!("in {name}: {}", class.name), class_key(rule, &class.name));
                }
            }
        }
        parts
    }
}
