//! The policy in force.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::redact::pseudonym;
use gatewright_mcp::stand_in::{Key, StandIns};
use gatewright_policy::Class;

use super::caller::Caller;
use super::files::MaskedFiles;
use super::listing::Refusals;
use super::rules::RuleSets;
use super::scrub::Scrubber;
use crate::{locked, note, random};

/// What the compiler hands over.
pub struct Compiled {
    pub interpreter: Interpreter,
    /// What is left out of the lists of tools and prompts.
    pub refusals: Refusals,
    /// What is masked in the log and on standard error.
    pub classes: Vec<Class>,
    /// Names this version of the policy in the audit log.
    pub revision: String,
}

pub struct Policy {
    pub rules: RuleSets,
    pub refusals: Refusals,
    pub scrubber: Scrubber,
    pub files: MaskedFiles,
    pub revision: String,
    stand_in_key: Key,
}

impl Policy {
    pub fn stand_ins<'s>(&'s self, caller: &'s Caller) -> StandIns<'s> {
        StandIns { key: &self.stand_in_key, caller: caller.sub.as_deref() }
    }
}

pub struct Enforcer {
    policy: Mutex<Arc<Policy>>,
}

impl Enforcer {
    pub fn new(Compiled { interpreter, refusals, classes, revision }: Compiled) -> Result<Self> {
        let scrubber = Scrubber::new(classes).with_removals(&interpreter);
        let rules = RuleSets::new(interpreter);
        if rules.shown.is_needed() && !pseudonym::has_key() {
            note(format_args!(
                "warning: a rule has `restore`, but {} is not set. Callers get plain tokens, and nothing is restored",
                pseudonym::KEY_VARIABLE
            ));
        }
        let (files, stand_in_key) = (MaskedFiles::new(rules.tokens())?, Key::new(random()?));
        let policy = Policy { rules, refusals, scrubber, files, revision, stand_in_key };
        Ok(Self { policy: Mutex::new(Arc::new(policy)) })
    }

    /// A request keeps the policy that admitted it until its answer is released.
    pub fn policy(&self) -> Arc<Policy> {
        locked(&self.policy).clone()
    }
}
