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
use crate::state::Memory;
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
    pub classes: Vec<Class>,
    pub scrubber: Scrubber,
    pub files: MaskedFiles,
    pub memory: Memory,
    pub revision: String,
    stand_in_key: Arc<Key>,
}

impl Policy {
    fn new(Compiled { interpreter, refusals, classes, revision }: Compiled, memory: Memory) -> Result<Self> {
        let scrubber = Scrubber::new(classes.clone()).with_removals(&interpreter);
        let rules = RuleSets::new(interpreter);
        if rules.shown.is_needed() && !pseudonym::has_key() {
            note(format_args!(
                "warning: a rule has `restore`, but {} is not set. Callers get plain tokens, and nothing is restored",
                pseudonym::KEY_VARIABLE
            ));
        }
        let (files, stand_in_key) = (MaskedFiles::new(rules.tokens())?, Arc::new(Key::new(random()?)));
        Ok(Self { rules, refusals, classes, scrubber, files, memory, revision, stand_in_key })
    }

    /// It restores the pseudonyms that callers were shown under `other`, too.
    fn knowing_pseudonyms_of(mut self, other: &Self) -> Self {
        self.rules.shown = self.rules.shown.continuing(&other.rules.shown);
        self
    }

    /// Opens the store, if a rule needs it.
    pub async fn open_store(&self) -> Result<()> {
        self.memory.prepare(self.rules.all.policy()).await
    }

    pub fn stand_ins<'s>(&'s self, caller: &'s Caller) -> StandIns<'s> {
        StandIns { key: &self.stand_in_key, caller: caller.sub.as_deref() }
    }
}

pub struct Enforcer {
    policy: Mutex<Arc<Policy>>,
}

impl Enforcer {
    pub fn new(compiled: Compiled, memory: Memory) -> Result<Self> {
        Ok(Self { policy: Mutex::new(Arc::new(Policy::new(compiled, memory)?)) })
    }

    /// For another server of the same callers. Pseudonyms work at both, but files and stand-ins are each one's own.
    pub fn beside(&self, compiled: Compiled, memory: Memory) -> Result<Self> {
        Ok(Self {
            policy: Mutex::new(Arc::new(
                Policy::new(compiled, memory)?.knowing_pseudonyms_of(&self.policy()),
            )),
        })
    }

    /// A request keeps the policy that admitted it until its answer is released.
    pub fn policy(&self) -> Arc<Policy> {
        locked(&self.policy).clone()
    }

    /// The successor of the policy in force, under which what callers were shown keeps working.
    pub fn prepare(&self, compiled: Compiled) -> Result<Arc<Policy>> {
        let earlier = self.policy();
        let mut policy = Policy::new(compiled, earlier.memory.clone())?.knowing_pseudonyms_of(&earlier);
        (policy.files, policy.stand_in_key) =
            (policy.files.continuing(&earlier.files), earlier.stand_in_key.clone());
        Ok(Arc::new(policy))
    }

    pub fn swap(&self, policy: Arc<Policy>) {
        // Freeing the old one can take long, so that happens outside the lock.
        let _old = std::mem::replace(&mut *locked(&self.policy), policy);
    }
}
