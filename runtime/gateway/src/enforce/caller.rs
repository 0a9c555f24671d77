//! Who is calling.

use std::time::{Duration, SystemTime};

use serde_json::{Map, Value, json};

#[derive(Debug)]
pub struct Caller {
    pub(crate) sub: Option<String>,
    /// The contract's `subject`, as JSON text.
    pub(crate) subject: String,
    pub(crate) expires: Option<SystemTime>,
}

impl Caller {
    pub fn new(claims: Map<String, Value>) -> Self {
        let sub = claims.get("sub").and_then(Value::as_str).map(str::to_owned);
        let seconds = claims.get("exp").and_then(Value::as_u64).map(Duration::from_secs);
        let expires = seconds.and_then(|seconds| SystemTime::UNIX_EPOCH.checked_add(seconds));
        Self { subject: json!({"sub": sub, "claims": claims}).to_string(), sub, expires }
    }

    /// Whom state and approvals belong to.
    pub(crate) fn name(&self) -> Option<&str> {
        self.sub.as_deref().filter(|sub| !sub.is_empty())
    }
}
