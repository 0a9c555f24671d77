//! One line of an events file.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use ring::hmac;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::keys::{self, Keys};
use crate::lines;
use crate::merkle::{self, Hash};
use crate::{Storage, VERSION};

pub(crate) const SEAL: &str = "mac";
const CALL: &str = "call";
const APPROVAL: &str = "approval";
const END: &str = "end";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allowed,
    Denied,
    /// The server reported an error, or gave no usable answer.
    Error,
    Cancelled,
    /// The request was malformed, so no policy saw it.
    Refused,
    /// What a reader says of a call whose end is missing.
    Unfinished,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sensitivity {
    Low,
    Medium,
    High,
}

/// A call as it arrives. Everything but the identity is already redacted.
#[derive(Debug)]
pub struct Request {
    pub identity: Option<String>,
    pub session: String,
    pub method: String,
    /// Where the call goes, if the proxy stands before several servers.
    pub server: Option<String>,
    pub tool: Option<String>,
    /// The tiers and rules that have decided so far, each as `app/name:rule`.
    pub rules: Vec<String>,
    pub revision: String,
    pub sensitivity: Sensitivity,
    /// JSON text.
    pub input: String,
}

#[derive(Debug)]
pub struct Ending {
    pub outcome: Outcome,
    /// All the tiers and rules that decided, the request's included.
    pub rules: Vec<String>,
    /// Each monitored tier or rule that would have acted, with `allow`, `deny` or `rewrite`.
    pub monitored: BTreeMap<String, String>,
    /// JSON text, already redacted.
    pub output: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    Denied,
    /// Nobody answered in time.
    Expired,
}

/// How a request for approval was decided.
#[derive(Debug)]
pub struct Approval {
    /// The tiers and rules that asked for it.
    pub rules: Vec<String>,
    pub verdict: Verdict,
    /// Who decided.
    pub by: Option<String>,
    /// The way by which the question was put or answered, such as `elicitation`.
    pub via: String,
    /// What the queue calls the request.
    pub id: Option<String>,
    /// Already redacted.
    pub comment: Option<String>,
}

/// Who decided an approval, and how.
#[derive(Debug, Serialize, Deserialize)]
pub struct Decided {
    pub verdict: Verdict,
    pub by: Option<String>,
    pub via: String,
    pub id: Option<String>,
}

/// Who called what.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub identity: Option<String>,
    pub session: String,
    pub method: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub tool: Option<String>,
}

/// Format 1 has no `record` or `kind`: each of its lines is a whole call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// The number of the event that it belongs to.
    pub seq: u64,
    /// Its own number in the chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    pub time: String,
    #[serde(flatten)]
    pub call: Option<Call>,
    #[serde(flatten)]
    pub decided: Option<Decided>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub monitored: BTreeMap<String, String>,
    /// The version of the policy whose classes were masked.
    pub revision: String,
    pub sensitivity: Sensitivity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encrypted: Option<String>,
    /// The length of a payload that is not stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_bytes: Option<usize>,
    /// A keyed hash of the payload and the record's number, so that equal payloads do not look alike.
    pub digest: String,
    /// The leaf hash of the record before.
    #[serde(with = "hex")]
    pub previous: Hash,
}

impl Record {
    /// Whether it holds neither plaintext nor something that only claims to be a ciphertext.
    pub fn is_confidential(&self) -> bool {
        self.payload.is_none()
            && self.encrypted.as_deref().map_or(self.omitted_bytes.is_some(), keys::looks_encrypted)
    }

    pub(crate) fn is_end(&self) -> bool {
        self.kind.as_deref() == Some(END)
    }

    /// Replaces the ciphertext, if there is one, by the payload.
    pub(crate) fn decrypt(&mut self, keys: &Keys) -> Result<()> {
        if let Some(encrypted) = self.encrypted.take() {
            let payload = keys.decrypt(self.record.unwrap_or(self.seq), &encrypted);
            let payload = payload.with_context(|| format!("event {} does not decrypt", self.seq))?;
            self.payload = Some(serde_json::from_slice(&payload)?);
        }
        Ok(())
    }
}

/// The keys that place a record in its chain, whatever its kind.
#[derive(Deserialize)]
pub(crate) struct Link {
    pub seq: u64,
    record: Option<u64>,
    kind: Option<String>,
    outcome: Option<IgnoredAny>,
    #[serde(with = "hex")]
    pub previous: Hash,
}

impl Link {
    pub fn read(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    pub fn number(&self) -> u64 {
        self.record.unwrap_or(self.seq)
    }

    pub fn starts_event(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == CALL)
    }

    pub fn ends_event(&self) -> bool {
        self.outcome.is_some()
    }
}

/// What all the records of one call have in common.
#[derive(Debug, Clone)]
pub(crate) struct Handling {
    pub revision: String,
    pub sensitivity: Sensitivity,
}

/// A record that has no place in the chain yet.
pub(crate) struct Draft {
    record: Record,
    /// None if it is omitted.
    payload: Option<String>,
    payload_hash: Hash,
}

impl Draft {
    fn new(kind: &str, Handling { revision, sensitivity }: Handling, mut payload: String) -> Self {
        // Embedded JSON keeps its spacing, which may hold line breaks.
        if payload.as_bytes().contains(&b'\n') || payload.as_bytes().contains(&b'\r') {
            payload = payload.replace(['\n', '\r'], " ");
        }
        let record = Record {
            version: VERSION,
            seq: 0,
            record: None,
            kind: Some(kind.to_owned()),
            time: crate::now(),
            call: None,
            decided: None,
            outcome: None,
            rules: None,
            monitored: BTreeMap::new(),
            revision,
            sensitivity,
            payload: None,
            encrypted: None,
            omitted_bytes: None,
            digest: String::new(),
            previous: Hash::default(),
        };
        Self { record, payload_hash: merkle::sha256(&[payload.as_bytes()]), payload: Some(payload) }
    }

    /// With an ending, this is the call's only record.
    pub fn call(request: Request, ending: Option<Ending>) -> Self {
        let Request { identity, session, method, server, tool, rules, revision, sensitivity, input } =
            request;
        let (outcome, rules, monitored, payload) = match ending {
            Some(Ending { outcome, rules, monitored, output }) => {
                (Some(outcome), rules, monitored, format!(r#"{{"input":{input},"output":{output}}}"#))
            }
            None => (None, rules, BTreeMap::new(), format!(r#"{{"input":{input}}}"#)),
        };
        let draft = Self::new(CALL, Handling { revision, sensitivity }, payload);
        let call = Some(Call { identity, session, method, server, tool });
        Self { record: Record { call, outcome, rules: Some(rules), monitored, ..draft.record }, ..draft }
    }

    pub fn approval(Approval { rules, verdict, by, via, id, comment }: Approval, handling: Handling) -> Self {
        let draft = Self::new(APPROVAL, handling, json!({"comment": comment}).to_string());
        let decided = Some(Decided { verdict, by, via, id });
        Self { record: Record { decided, rules: Some(rules), ..draft.record }, ..draft }
    }

    pub fn end(Ending { outcome, rules, monitored, output }: Ending, handling: Handling) -> Self {
        let draft = Self::new(END, handling, format!(r#"{{"output":{output}}}"#));
        Self {
            record: Record { outcome: Some(outcome), rules: Some(rules), monitored, ..draft.record },
            ..draft
        }
    }

    pub fn revision(&self) -> &str {
        &self.record.revision
    }

    /// Leaves out a payload that is larger than `storage` keeps.
    pub fn cap(&mut self, storage: &Storage) {
        let limit = storage.max_payload.or(self.record.is_end().then_some(Storage::USUAL_MAX_RESULT));
        if self.payload.as_ref().zip(limit).is_some_and(|(payload, limit)| payload.len() > limit) {
            self.omit_payload();
        }
    }

    /// Keeps only the payload's digest and length.
    pub fn omit_payload(&mut self) {
        if let Some(payload) = self.payload.take() {
            self.record.omitted_bytes = Some(payload.len());
        }
    }

    /// The line for record `number`, which belongs to event `seq`.
    pub fn line(&mut self, seq: u64, number: u64, previous: Hash, keys: &Keys) -> Result<Vec<u8>> {
        let record = &mut self.record;
        (record.seq, record.record, record.previous) = (seq, Some(number), previous);
        let digested = [&number.to_be_bytes()[..], &self.payload_hash].concat();
        record.digest = hex::encode(hmac::sign(&keys.digest, &digested));
        match (self.payload.clone(), record.sensitivity) {
            (Some(payload), Sensitivity::High) => {
                record.encrypted = Some(keys.encrypt(number, payload.into())?)
            }
            (Some(payload), _) => record.payload = Some(RawValue::from_string(payload)?),
            (None, _) => {}
        }
        let line = lines::sealed(record, SEAL, |body| hmac::sign(&keys.chain, body));
        (record.payload, record.encrypted) = (None, None);
        line
    }
}
