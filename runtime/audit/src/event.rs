//! One call, as the log stores it.

use std::path::Path;

use anyhow::{Context, Result};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::keys::{self, Keys};
use crate::lines::{self, Lines};
use crate::merkle::Hash;
use crate::{EVENTS_FILE, Secret, VERSION};

pub(crate) const SEAL: &str = "mac";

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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sensitivity {
    Low,
    Medium,
    High,
}

/// What a writer says of a call. Everything but the identity is already redacted.
#[derive(Debug)]
pub struct Entry {
    pub identity: Option<String>,
    pub session: String,
    pub method: String,
    pub tool: Option<String>,
    pub outcome: Outcome,
    pub rules: Vec<String>,
    pub revision: String,
    pub sensitivity: Sensitivity,
    /// JSON texts.
    pub input: String,
    pub output: String,
}

/// One line of the events file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub version: u32,
    /// The event's number, which is also its line's.
    pub seq: u64,
    pub time: String,
    pub identity: Option<String>,
    pub session: String,
    pub method: String,
    pub tool: Option<String>,
    pub outcome: Outcome,
    /// The tiers and rules that decided, each as `app/name:rule`.
    pub rules: Vec<String>,
    pub revision: String,
    pub sensitivity: Sensitivity,
    /// `{"input": ..., "output": ...}`, unless it is encrypted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encrypted: Option<String>,
    /// A keyed hash of the payload.
    pub digest: String,
    /// The leaf hash of the line before.
    #[serde(with = "hex")]
    pub previous: Hash,
}

impl Entry {
    pub(crate) fn into_line(self, seq: u64, previous: Hash, keys: &Keys) -> Result<Vec<u8>> {
        let Self { identity, session, method, tool, outcome, rules, revision, sensitivity, input, output } =
            self;
        let payload = format!(r#"{{"input":{input},"output":{output}}}"#).replace(['\n', '\r'], " ");
        let digest = hex::encode(hmac::sign(&keys.digest, payload.as_bytes()));
        let (payload, encrypted) = match sensitivity {
            Sensitivity::High => (None, Some(keys.encrypt(seq, payload.into_bytes())?)),
            _ => (Some(RawValue::from_string(payload)?), None),
        };
        let (version, time) = (VERSION, crate::now());
        #[rustfmt::skip]
        let event = Event {
            version, seq, time, identity, session, method, tool, outcome, rules, revision, sensitivity,
            payload, encrypted, digest, previous,
        };
        lines::sealed(&event, SEAL, |body| hmac::sign(&keys.chain, body))
    }
}

impl Event {
    /// Whether the event holds a ciphertext and no plaintext.
    pub fn is_encrypted(&self) -> bool {
        self.payload.is_none() && self.encrypted.as_deref().is_some_and(keys::looks_encrypted)
    }

    /// Replaces the ciphertext, if there is one, by the payload. `log` is the manifests' `log`.
    pub fn decrypt(&mut self, secret: &Secret, log: &str) -> Result<()> {
        if let Some(encrypted) = self.encrypted.take() {
            let payload = secret.keys(log)?.decrypt(self.seq, &encrypted);
            let payload = payload.with_context(|| format!("event {} does not decrypt", self.seq))?;
            self.payload = Some(serde_json::from_slice(&payload)?);
        }
        Ok(())
    }
}

/// The lines of the events file, unverified.
pub fn events(folder: &Path) -> Result<impl Iterator<Item = Result<Vec<u8>>> + use<>> {
    Lines::open(folder, EVENTS_FILE)
}
