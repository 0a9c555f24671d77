//! What the tiers and rules did to one call.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use gatewright_eval::interpreter::{Effect, Finding};
use gatewright_eval::{Monitored, Would};
use gatewright_policy::RuleId;

use crate::locked;

/// Collects the findings of all the evaluations that one call needs.
#[derive(Debug, Default)]
pub struct Effects(Mutex<Collected>);

#[derive(Debug, Default)]
pub(super) struct Collected {
    in_force: Vec<(RuleId, Effect)>,
    /// By rule. A denial outranks its other effects.
    pub monitored: BTreeMap<String, &'static str>,
    /// By class.
    pub masks: BTreeMap<String, usize>,
}

impl Effects {
    pub fn add(&self, findings: Vec<Finding>, monitored: Vec<Monitored>) {
        let mut all = self.read();
        for Monitored { would, rule } in monitored {
            let effect = all.monitored.entry(rule).or_insert(would.name());
            if matches!(would, Would::Deny(_)) {
                *effect = would.name();
            }
        }
        for Finding { rule, effect, masks, .. } in findings {
            masks.into_iter().for_each(|(class, count)| *all.masks.entry(class).or_default() += count);
            let acted = (rule, effect);
            if !all.in_force.contains(&acted) {
                all.in_force.push(acted);
            }
        }
    }

    /// Forgets them, for a call that is judged again from the start.
    pub fn clear(&self) {
        *self.read() = Collected::default();
    }

    pub fn monitored(&self) -> BTreeMap<String, String> {
        self.read().monitored.iter().map(|(rule, effect)| (rule.clone(), (*effect).to_owned())).collect()
    }

    /// The ids of those that denied or held the call, or else of those that admitted or changed it.
    pub fn ids(&self) -> Vec<String> {
        self.read().deciding().map(|(rule, _)| rule.to_string()).collect()
    }

    pub(super) fn read(&self) -> MutexGuard<'_, Collected> {
        locked(&self.0)
    }
}

impl Collected {
    pub fn has(&self, wanted: Effect) -> bool {
        self.in_force.iter().any(|(_, effect)| *effect == wanted)
    }

    /// Those that denied the call, or else those that held it, or else the rest, in the words of a monitored effect.
    pub fn deciding(&self) -> impl Iterator<Item = (&RuleId, &'static str)> {
        let stopping = [Effect::Denied, Effect::Held].into_iter().find(|effect| self.has(*effect));
        let deciding =
            self.in_force.iter().filter(move |(_, effect)| stopping.is_none_or(|own| *effect == own));
        deciding.map(|(rule, effect)| match effect {
            Effect::Admitted => (rule, "allow"),
            Effect::Denied => (rule, "deny"),
            Effect::Changed => (rule, "rewrite"),
            Effect::Held => (rule, "hold"),
        })
    }
}
