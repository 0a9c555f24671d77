//! The pseudonyms that each caller was shown, with the values that they stand for.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use gatewright_eval::interpreter::{Interpreter, Restored, Unquotable};
use gatewright_eval::json::Json;
use gatewright_mcp::message::Denial;

use super::caller::Caller;
use super::recent::Recent;
use crate::locked;

/// For all callers together. A pseudonym that was forgotten is refused until its caller is shown it again.
const MAX_BYTES: usize = 16 << 20;

const UNQUOTABLE: &str = "A pseudonym stands inside a longer text, and its value has a quote or a backslash that \
    could change what the text means. Send the pseudonym as an argument of its own.";

pub struct Shown {
    /// Only the pseudonyms with these names can be restored, and so are kept.
    names: HashSet<String>,
    values: Arc<Mutex<Recent<String>>>,
}

/// Callers with no `sub` are told apart by their claims.
fn key(caller: &Caller, pseudonym: &str) -> String {
    format!("{pseudonym}{}{}", u8::from(caller.sub.is_some()), caller.sub.as_ref().unwrap_or(&caller.subject))
}

impl Shown {
    pub fn new(policy: &Interpreter) -> Self {
        let restores = policy.policy().members.iter().flat_map(|member| &member.restores);
        Self {
            names: restores.flat_map(|restore| restore.names.clone()).collect(),
            values: Arc::new(Mutex::new(Recent::new(MAX_BYTES))),
        }
    }

    /// Shares what `earlier` has learnt, and will learn.
    pub fn continuing(self, earlier: &Self) -> Self {
        Self { values: earlier.values.clone(), ..self }
    }

    pub fn is_needed(&self) -> bool {
        !self.names.is_empty()
    }

    /// Keeps those of the pseudonyms that were `made` which `payload` holds.
    pub fn learn(&self, caller: &Caller, made: Vec<(String, String)>, payload: &str) {
        let bracketed = payload.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let is_restorable =
            |text: &&str| text.rsplit_once('-').is_some_and(|(name, _)| self.names.contains(name));
        let (held, mut values) =
            (HashSet::<_>::from_iter(bracketed.filter(is_restorable)), locked(&self.values));
        for (pseudonym, value) in
            made.into_iter().filter(|(pseudonym, _)| held.contains(pseudonym.trim_matches(['[', ']'])))
        {
            let bytes = value.len();
            values.insert(&key(caller, &pseudonym), value, bytes);
        }
    }

    /// The tool's arguments with the real values back, where the policy allows that.
    pub fn restore(
        &self,
        policy: &Interpreter,
        caller: &Caller,
        tool: &str,
        arguments: Json,
    ) -> Result<Option<Restored>, Denial> {
        let value_of = |pseudonym: &str| locked(&self.values).get(&key(caller, pseudonym)).cloned();
        policy.restore(tool, arguments, &value_of).map_err(|Unquotable| Denial(UNQUOTABLE.into()))
    }
}
