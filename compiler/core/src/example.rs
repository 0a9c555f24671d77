//! A spec's examples.

use gatewright_eval::Context;
use gatewright_policy::Millis;

use crate::diagnostic::{Diagnostic, Place};

#[derive(Debug, Clone)]
pub struct Example {
    pub name: String,
    /// The gateway's input, as JSON text.
    pub input: String,
    /// None for the system's clock.
    pub now: Option<Millis>,
    pub expectation: Expectation,
    pub place: Place,
}

/// Values are canonical JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expectation {
    /// Allowed and unchanged.
    Allow,
    /// Denied, by this tier or rule if one is named.
    Deny(Option<String>),
    /// Held for the approval of this tier or rule.
    Approval(String),
    /// Allowed, with this mark for the caller.
    Marks(String),
    /// Reported by this monitored tier or rule.
    Monitored(String),
    Payload(String),
    /// The transformed payload's `text`.
    Text(String),
    /// Whatever the policy decides. The other members of a pipeline may overrule an example.
    Anything,
}

/// The result of one example, hit or miss.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub name: String,
    pub failure: Option<Diagnostic>,
}

impl Example {
    pub fn context(&self) -> Context {
        self.now.map(Context::at).unwrap_or_default().as_stated_in(self.input.as_bytes())
    }

    pub(crate) fn in_pipeline(&self, member_id: &str) -> Self {
        let expectation = if let Expectation::Deny(_) = self.expectation {
            Expectation::Deny(None)
        } else {
            Expectation::Anything
        };
        Self { name: format!("{member_id}: {}", self.name), expectation, ..self.clone() }
    }
}
