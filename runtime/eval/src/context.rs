//! What the host supplies to a policy: the clock, the caller's state, and the approvals that were given.

use std::sync::Arc;

use gatewright_policy::Millis;

use crate::json::Document;
use crate::state::State;

/// No part of an input can change it. A clone is cheap.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Context {
    /// None for the system's clock.
    pub now: Option<Millis>,
    pub(crate) state: Option<Arc<State>>,
    pub(crate) approved: Option<Arc<[String]>>,
}

impl Context {
    /// With the clock fixed, in milliseconds since 1970.
    pub fn at(now: Millis) -> Self {
        Self { now: Some(now), ..Self::default() }
    }

    /// With the caller's state: one JSON object of the keys and values that earlier calls wrote. Any other text is no
    /// state, so the rules that need it deny.
    #[must_use]
    pub fn with_state(self, json: impl AsRef<str>) -> Self {
        let document = Document::parse(json.as_ref().as_bytes()).ok();
        Self { state: document.and_then(|document| State::of([document.root()])).map(Arc::new), ..self }
    }

    /// With the approvals of these rules given, each as [`Approval::rule`](crate::Approval::rule) names it.
    #[must_use]
    pub fn with_approved(self, rules: impl IntoIterator<Item = String>) -> Self {
        Self { approved: Some(rules.into_iter().collect()), ..self }
    }
}
