//! What the interpreter reports as it goes.

use std::cell::RefCell;

use gatewright_policy::{Member, Rule, RuleId};

/// One step of an evaluation.
#[derive(Debug, Clone, Copy)]
pub enum Event<'e> {
    OtherDirection,
    /// The rule of [`Member::first_match`] that decided for one of the tool's names, if any did.
    FirstMatch {
        rule: Option<&'e Rule>,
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
    /// A redaction has written this many masks that a class names.
    Masks {
        class: &'e str,
        count: usize,
    },
    /// A redaction has made these pseudonyms, each for this value.
    Pseudonyms {
        rule: &'e Rule,
        made: &'e [(String, String)],
    },
    /// A test was made. `index` is its place in [`Rule::conditions`].
    Condition {
        rule: &'e Rule,
        index: usize,
        holds: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuleResult {
    OutOfScope,
    /// Its `when` or `unless` kept it from applying.
    Excused,
    /// It applied, and had nothing to deny or change.
    Passed,
    Denied,
    Changed,
    /// It asks for an approval.
    Held,
    /// The approval that it asks for was given.
    Approved,
    /// It marks the caller or counts the call, if that is allowed.
    Recorded,
}

/// Hears of each [`Event`].
pub trait Observer {
    fn observe(&self, member: &Member, event: Event);

    /// False spares the work of reporting classes, conditions and rules that are out of scope.
    fn hears_details(&self) -> bool {
        true
    }
}

/// What one rule did to a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub rule: RuleId,
    pub effect: Effect,
    /// The pseudonyms that it made, each with its value. Some may have lost to a longer match.
    pub pseudonyms: Vec<(String, String)>,
    /// The classes that named masks in its step, each with their number. Only one of a step's findings has them.
    pub masks: Vec<(String, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Admitted,
    Denied,
    Changed,
    /// It asks for an approval.
    Held,
}

/// Collects each finding once.
#[derive(Default)]
pub(super) struct Findings {
    all: RefCell<Vec<Finding>>,
    /// The masks that no finding has yet.
    masks: RefCell<Vec<(String, usize)>>,
}

impl Findings {
    pub fn into_inner(self) -> Vec<Finding> {
        self.all.into_inner()
    }
}

fn finding(rule: &Rule, effect: Effect, pseudonyms: &[(String, String)]) -> Finding {
    Finding { rule: rule.id.clone(), effect, pseudonyms: pseudonyms.to_vec(), masks: Vec::new() }
}

impl Observer for Findings {
    fn observe(&self, _: &Member, event: Event) {
        let (rule, effect) = match event {
            Event::FirstMatch { rule: Some(rule), .. } => {
                (rule, if rule.denial().is_some() { Effect::Denied } else { Effect::Admitted })
            }
            Event::Rule { rule, result: RuleResult::Denied } => (rule, Effect::Denied),
            Event::Rule { rule, result: RuleResult::Changed } => (rule, Effect::Changed),
            Event::Rule { rule, result: RuleResult::Held } => (rule, Effect::Held),
            Event::Rule { rule, result: RuleResult::Approved } => (rule, Effect::Admitted),
            Event::Pseudonyms { rule, made: made @ [_, ..] } => {
                return self.all.borrow_mut().push(finding(rule, Effect::Changed, made));
            }
            Event::Masks { class, count: count @ 1.. } => {
                return self.masks.borrow_mut().push((class.to_owned(), count));
            }
            _ => return,
        };
        let mut all = self.all.borrow_mut();
        let place = all
            .iter()
            .position(|known| known.rule == rule.id && known.effect == effect)
            .unwrap_or_else(|| {
                all.push(finding(rule, effect, &[]));
                all.len() - 1
            });
        if effect == Effect::Changed {
            all[place].masks.append(&mut self.masks.borrow_mut());
        }
    }

    fn hears_details(&self) -> bool {
        false
    }
}
