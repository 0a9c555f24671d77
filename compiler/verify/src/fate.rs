//! How two answers differ in what waits for approval, and in what is remembered.

use gatewright_core::CompiledPolicy;
use serde_json::{Map, Value};

use crate::Answer;

#[derive(Debug, PartialEq)]
pub(crate) enum Fate {
    Allowed,
    /// With the approvals, but for their reasons.
    Held(Value),
    Denied,
}

impl Fate {
    pub fn of(answer: &Answer) -> Self {
        let Some(Ok(mut approval)) = answer.approval().map(serde_json::from_str::<Value>) else {
            return if answer.is_allowed() { Self::Allowed } else { Self::Denied };
        };
        let required = approval.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten();
        required.filter_map(Value::as_object_mut).for_each(|one| _ = one.shift_remove("reason"));
        Self::Held(approval)
    }
}

/// What the answer stores, but for the monitored rules of `policy`.
pub(crate) fn writes(answer: &Answer, policy: Option<&CompiledPolicy>) -> Map<String, Value> {
    let mut writes: Map<_, _> = answer
        .writes()
        .filter(|_| answer.is_allowed())
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    writes.retain(|key, _| !policy.is_some_and(|policy| policy.monitors_key(key)));
    writes
}
