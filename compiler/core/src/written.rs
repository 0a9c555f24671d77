//! What a spec's author wrote, where the IR holds something else or nothing.

use std::collections::HashMap;

use gatewright_policy::{Conversion, Test};

#[derive(Debug, Default)]
pub struct Written {
    /// By the name of the tier or rule.
    pub(crate) notes: HashMap<String, Note>,
    /// Two tests with the same conversions and the same IR mean the same, so either's spelling serves both.
    spellings: HashMap<Vec<Conversion>, HashMap<Test, Spelt>>,
}

#[derive(Debug, Default)]
pub(crate) struct Note {
    pub description: Option<String>,
    pub is_fence: bool,
    /// A redaction's `except`.
    pub kept_values: Vec<String>,
    pub kept_domains: Vec<String>,
    /// The keywords of a `wrap`.
    pub tail: Vec<String>,
}

/// How a spec wrote one test.
#[derive(Debug)]
pub(crate) enum Spelt {
    /// With `is_widened`, the IR lists other spellings too.
    Texts {
        texts: Vec<String>,
        is_widened: bool,
    },
    OneLine(bool),
}

impl Written {
    /// The `description` of the tier or rule.
    pub fn description(&self, name: &str) -> Option<&str> {
        self.notes.get(name)?.description.as_deref()
    }

    pub(crate) fn spell(&mut self, conversions: &[Conversion], test: &Test, spelt: Spelt) {
        self.spellings.entry(conversions.to_vec()).or_default().entry(test.clone()).or_insert(spelt);
    }

    pub(crate) fn spelt(&self, conversions: &[Conversion], test: &Test) -> Option<&Spelt> {
        self.spellings.get(conversions)?.get(test)
    }
}
