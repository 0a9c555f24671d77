//! A policy's answer, and the state from which it is reached.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::edit::{Outcome, Target};
use crate::json::{self, Document, Json};
use crate::{Approval, Call, Direction, Monitored, Write};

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
    /// What the host must store before the call goes on, sorted by key. A call that is not allowed has none.
    pub writes: Vec<Write>,
    /// If nothing else denies the call, the approvals that it still needs. The decision is then a denial for their
    /// reasons. They are sorted by rule.
    pub approvals: Vec<Approval>,
}

impl Judgement {
    /// A denial outranks an approval, and only an allowed call writes.
    fn settle(&mut self) {
        if !self.decision.is_allowed() {
            self.approvals.clear();
        } else if !self.approvals.is_empty() {
            self.approvals.sort_by(|a, b| a.rule.cmp(&b.rule));
            self.approvals.dedup();
            let reasons: BTreeSet<_> =
                self.approvals.iter().map(|approval| approval.reason.clone()).collect();
            self.decision = Decision::Deny(reasons.into_iter().map(Cow::Owned).collect());
        }
        if !self.decision.is_allowed() {
            self.writes.clear();
        }
    }

    /// The decision as the gateway contract has it, with `monitored`, `session_writes` and `approval`, on one line.
    pub fn into_json(self) -> String {
        let mut json = self.decision.into_json();
        let mut add = |opening: &str, members: Vec<String>, closing: &str| {
            json.pop();
            json.extend([opening, &members.join(","), closing, "}"]);
        };
        if let Some(monitored) = self.monitored {
            add(r#","monitored":["#, monitored.iter().map(Monitored::to_json).collect(), "]");
        }
        if !self.writes.is_empty() {
            add(r#","session_writes":{"#, self.writes.iter().map(Write::to_member).collect(), "}");
        }
        if !self.approvals.is_empty() {
            add(r#","approval":{"required":["#, self.approvals.iter().map(Approval::to_json).collect(), "]}");
        }
        json
    }
}

/// A decision in the making. Record every denial first, then the edits in order.
pub struct Verdict<'c, 'a> {
    pub(crate) call: &'c Call<'a>,
    reasons: Vec<Cow<'static, str>>,
    arguments: Draft,
    payload: Draft,
    pub(crate) writes: Vec<Write>,
    approvals: Vec<Approval>,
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
        let (arguments, payload) = Default::default();
        Self { call, reasons, arguments, payload, writes: Vec::new(), approvals: Vec::new() }
    }

    #[inline]
    pub fn deny(&mut self, reason: impl Into<Cow<'static, str>>) {
        self.reasons.push(reason.into());
    }

    /// Asks for an approval, and returns true, unless the host says that it was given.
    pub fn hold(&mut self, approval: Approval) -> bool {
        let is_missing =
            !self.call.context.approved.as_ref().is_some_and(|rules| rules.contains(&approval.rule));
        self.approvals.extend(is_missing.then_some(approval));
        is_missing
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
    pub fn judgement(mut self, monitored: Option<Vec<Monitored>>) -> Judgement {
        let (writes, approvals) = (std::mem::take(&mut self.writes), std::mem::take(&mut self.approvals));
        let has_read_clock = self.call.has_read_clock();
        let mut judgement =
            Judgement { has_read_clock, decision: self.decide(), monitored, writes, approvals };
        if !judgement.approvals.is_empty() || !judgement.writes.is_empty() {
            judgement.settle();
        }
        judgement
    }

    /// As if every approval were given.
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
