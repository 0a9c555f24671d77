//! The policies that are served.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::{InputError, Judgement};

use super::metrics::Tally;

/// A set of policies to serve.
pub struct Loaded {
    pub policies: Vec<Interpreter>,
    /// The ids of those that the gateways' entry points ask.
    pub for_adapters: BTreeSet<String>,
    /// Whether a Kong consumer's tags are its groups.
    pub consumer_tags: bool,
    /// What each entry point cannot enforce, by its path. It is printed when a gateway first asks there.
    pub gaps: BTreeMap<String, Vec<String>>,
}

pub struct Package {
    pub interpreter: Interpreter,
    pub tally: Arc<Tally>,
}

impl Package {
    pub fn judge(&self, input: &str) -> Result<Judgement, InputError> {
        let judgement = self.interpreter.judge(input.as_bytes())?;
        self.tally.count(&judgement.decision);
        let monitored = judgement.monitored.as_deref().unwrap_or_default();
        let effects = monitored.iter().map(|one| ((&one.rule, one.would.name()), one));
        BTreeMap::from_iter(effects).into_values().for_each(crate::note_monitored);
        Ok(judgement)
    }
}
