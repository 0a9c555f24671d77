//! A policy's answer, and the state from which it is reached.

use std::borrow::Cow;

use crate::edit::{Outcome, Target};
use crate::json::{self, Document, Json};
use crate::{Call, Direction, Monitored};

/// The reason for denying an input that is valid JSON but no object.
pub const NOT_AN_OBJECT: &str = "The gateway's input is not a JSON object.";
/// The reason for denying a call that would be rewritten both as a request and as a response.
pub const NO_DIRECTION: &str = "The gateway's input does not say whether it is a request or a response.";

const TRANSFORM_OPENING: &str = r#"{"allow":true,"reasons":[],"transform":{"transformed_payload":"#;

/// What the gateway must do with a call.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Decision {
    /// Pass it on as it is.
    Allow,
    /// Pass it on with this JSON in place of the arguments (ingress) or the payload (egress).
    Transform(String),
    /// Refuse it, for these sorted, distinct reasons.
    Deny(Vec<Cow<'static, str>>),
}

impl Decision {
    /// Whether the call may go on. It may still need its [`payload`](Self::payload) replaced.
    pub fn is_allowed(&self) -> bool {
        !matches!(self, Self::Deny(_))
    }

    pub fn reasons(&self) -> &[Cow<'static, str>] {
        if let Self::Deny(reasons) = self { reasons } else { &[] }
    }

    /// The reasons as one message, on a denial.
    pub fn reason(&self) -> Option<String> {
        (!self.is_allowed()).then(|| self.reasons().join("; "))
    }

    /// The rewritten arguments or payload, as JSON text.
    pub fn payload(&self) -> Option<&str> {
        if let Self::Transform(payload) = self { Some(payload) } else { None }
    }

    /// The decision as the gateway contract has it, on one line.
    pub fn to_json(&self) -> String {
        let mut out = String::new();
        self.write_json(&mut out);
        out
    }

    /// As [`to_json`](Self::to_json), but a large payload is not copied to a new buffer.
    pub fn into_json(self) -> String {
        let Self::Transform(mut payload) = self else { return self.to_json() };
        payload.insert_str(0, TRANSFORM_OPENING);
        payload + "}}"
    }

    /// Appends [`to_json`](Self::to_json) to a buffer that the caller may reuse.
    pub fn write_json(&self, out: &mut String) {
        match self {
            Self::Allow => out.push_str(r#"{"allow":true,"reasons":[]}"#),
            Self::Transform(payload) => {
                out.reserve(payload.len() + 80);
                out.extend([TRANSFORM_OPENING, payload, "}}"]);
            }
            Self::Deny(reasons) => {
                out.reserve(48 + reasons.iter().map(|reason| 2 * reason.len() + 6).sum::<usize>());
                for (opening, separator) in
                    [(r#"{"allow":false,"reason":""#, "; "), (r#"","reasons":[""#, r#"",""#)]
                {
                    for (index, reason) in reasons.iter().enumerate() {
                        out.push_str(if index == 0 { opening } else { separator });
                        json::write_escaped(reason, out);
                    }
                }
                out.push_str(r#""]}"#);
            }
        }
    }
}

/// A decision, and what else a policy has to say of the call.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Judgement {
    pub decision: Decision,
    /// None if the policy monitors nothing.
    pub monitored: Option<Vec<Monitored>>,
    /// Whether the time of the call played a part.
    pub has_read_clock: bool,
}

impl Judgement {
    /// The decision as the gateway contract has it, with `monitored`, on one line.
    pub fn into_json(self) -> String {
        let mut json = self.decision.into_json();
        if let Some(monitored) = self.monitored {
            json.pop();
            json += &format!(
                r#","monitored":[{}]}}"#,
                Vec::from_iter(monitored.iter().map(Monitored::to_json)).join(",")
            );
        }
        json
    }
}

/// A decision in the making. Record every denial first, then the edits in order.
pub struct Verdict<'c, 'a> {
    call: &'c Call<'a>,
    reasons: Vec<Cow<'static, str>>,
    arguments: Draft,
    payload: Draft,
}

/// The result of the edits so far.
#[derive(Default)]
struct Draft {
    text: Option<String>,
    changes: usize,
}

impl Draft {
    /// The final text, unless later edits undid the earlier ones.
    fn finish(self, original: impl FnOnce() -> Option<String>) -> Option<String> {
        self.text.filter(|text| self.changes == 1 || Document::canonical_edit(text) != original())
    }
}

impl<'c, 'a> Verdict<'c, 'a> {
    pub fn new(call: &'c Call<'a>) -> Self {
        let reasons = if call.is_object { Vec::new() } else { vec![NOT_AN_OBJECT.into()] };
        Self { call, reasons, arguments: Draft::default(), payload: Draft::default() }
    }

    #[inline]
    pub fn deny(&mut self, reason: impl Into<Cow<'static, str>>) {
        self.reasons.push(reason.into());
    }

    pub fn is_denied(&self) -> bool {
        !self.reasons.is_empty()
    }

    /// Applies an edit to the arguments (ingress) or payload (egress) as earlier edits left them,
    /// and returns whether it changed anything. If it cannot be applied, `refusal` denies the call.
    pub fn edit(
        &mut self,
        direction: Direction,
        refusal: &str,
        edit: impl FnOnce(Target<'_>) -> Outcome,
    ) -> bool {
        if self.is_denied() {
            return false;
        }
        let (draft, original) = match direction {
            Direction::Ingress => (&mut self.arguments, self.call.arguments()),
            Direction::Egress if self.call.payload.is_none() => return false,
            Direction::Egress => (&mut self.payload, self.call.payload),
        };
        let edited = draft.text.as_deref().map(Document::edited);
        let current = edited.as_ref().map_or(original, |document| document.as_ref().map(Document::root));
        match current.map_or(Outcome::Refused, |value| {
            edit(Target::root(value, self.call.arena()).edited_from(original))
        }) {
            Outcome::Unchanged => return false,
            Outcome::Replaced(text) => *draft = Draft { text: Some(text), changes: draft.changes + 1 },
            Outcome::Removed | Outcome::Refused => self.reasons.push(refusal.to_owned().into()),
        }
        !self.is_denied()
    }

    #[inline]
    pub fn judgement(self, monitored: Option<Vec<Monitored>>) -> Judgement {
        Judgement { has_read_clock: self.call.has_read_clock(), decision: self.decide(), monitored }
    }

    pub fn decide(mut self) -> Decision {
        if self.is_denied() {
            self.reasons.sort_unstable();
            self.reasons.dedup();
            return Decision::Deny(self.reasons);
        }
        let arguments = self.arguments.finish(|| self.call.arguments().map(Json::canonical));
        match (arguments, self.payload.finish(|| self.call.payload.map(Json::canonical))) {
            (None, None) => Decision::Allow,
            (Some(text), None) | (None, Some(text)) => Decision::Transform(text),
            (Some(_), Some(_)) => Decision::Deny(vec![NO_DIRECTION.into()]),
        }
    }
}
