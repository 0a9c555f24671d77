//! A decision in a form in which the engines can be compared.

use gatewright_core::CompiledPolicy;
use gatewright_eval::Decision;
use gatewright_eval::json::{Document, Json, Kind};

/// An engine's whole output for one input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Decided {
        /// None if it is undefined or no boolean.
        allow: Option<bool>,
        reason: Option<String>,
        reasons: Vec<String>,
        /// Canonical JSON.
        payload: Option<String>,
        /// Canonical JSON. None if no monitored rule would act.
        monitored: Option<String>,
        /// As the engine spelt it, since a later call reads that. None if nothing is written.
        writes: Option<String>,
        /// Canonical JSON.
        approval: Option<String>,
    },
    Failed(String),
}

impl Answer {
    /// Reads a decision as the gateway contract has it.
    pub fn from_json(json: &str) -> Self {
        let document = match Document::parse(json.as_bytes()) {
            Ok(document) => document,
            Err(error) => return Self::Failed(format!("unreadable output ({error}): {json}")),
        };
        let field = |key| document.root().get(key);
        let text = |value: Json| value.as_str().map_or_else(|| value.canonical(), String::from);
        Self::Decided {
            allow: field("allow")
                .filter(|allow| allow.kind() == Kind::Bool)
                .map(|allow| allow.raw() == "true"),
            reason: field("reason").map(text),
            reasons: field("reasons").into_iter().flat_map(Json::items).map(text).collect(),
            payload: field("transform")
                .and_then(|transform| transform.get("transformed_payload"))
                .map(Json::canonical),
            monitored: field("monitored").map(Json::canonical).filter(|list| list != "[]"),
            writes: field("session_writes")
                .map(|writes| writes.raw().to_owned())
                .filter(|writes| writes != "{}"),
            approval: field("approval").map(Json::canonical),
        }
    }

    /// What the interpreter answers, at the input's [clock](crate::clock).
    pub fn native(policy: &CompiledPolicy, input: &str) -> Self {
        let judgement = crate::clock::interpreter(policy, input).judge(input.as_bytes());
        judgement.map_or_else(
            |error| Self::Failed(error.to_string()),
            |judgement| Self::from_json(&judgement.into_json()),
        )
    }

    pub fn is_allowed(&self) -> bool {
        matches!(self, Self::Decided { allow: Some(true), .. })
    }

    /// The approvals that a held call needs.
    pub fn approval(&self) -> Option<&str> {
        if let Self::Decided { approval, .. } = self { approval.as_deref() } else { None }
    }

    pub fn writes(&self) -> Option<&str> {
        if let Self::Decided { writes, .. } = self { writes.as_deref() } else { None }
    }

    pub fn payload(&self) -> Option<&str> {
        if let Self::Decided { allow: Some(true), payload, .. } = self { payload.as_deref() } else { None }
    }
}

impl From<Result<Decision, gatewright_eval::InputError>> for Answer {
    fn from(decision: Result<Decision, gatewright_eval::InputError>) -> Self {
        decision.map_or_else(
            |error| Self::Failed(error.to_string()),
            |decision| Self::from_json(&decision.to_json()),
        )
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self::Decided { allow, reason, reasons, payload, monitored, writes, approval } = self else {
            return write!(f, "an error: {}", if let Self::Failed(error) = self { error } else { "" });
        };
        f.write_str(allow.map_or("leaves `allow` undefined", |allow| match (allow, approval) {
            (true, _) => "allows",
            (false, None) => "denies",
            (false, Some(_)) => "holds for approval",
        }))?;
        match (reason, payload) {
            (Some(reason), _) if *reason == reasons.join("; ") || reasons.is_empty() => {
                write!(f, ": {reason:?}")?
            }
            (None, None) if reasons.is_empty() && *allow == Some(true) => f.write_str(", unchanged")?,
            (None, _) if reasons.is_empty() => {}
            _ => write!(f, ": reason {reason:?}, reasons {reasons:?}")?,
        }
        payload.iter().try_for_each(|payload| write!(f, ", as {payload}"))?;
        approval.iter().try_for_each(|approval| write!(f, ", as {approval}"))?;
        writes.iter().try_for_each(|writes| write!(f, ", and writes {writes}"))?;
        monitored.iter().try_for_each(|monitored| write!(f, ", and reports {monitored}"))
    }
}
