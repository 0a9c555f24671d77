//! A signed statement of what a chain held at one moment.

use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::merkle::{self, Hash};
use crate::{PublicKey, Secret, lines};

const SEAL: &str = "signature";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "occasion", rename_all = "snake_case")]
pub enum Occasion {
    /// A writer starts, with this policy revision and these redaction classes, as a spec has them.
    Open {
        revision: String,
        classes: Value,
    },
    /// Records of this revision may follow, with these classes masked.
    Revision {
        revision: String,
        classes: Value,
    },
    Interval,
    SessionClose {
        session: String,
    },
    Shutdown,
    SegmentEnd,
    /// Repeats what a reader or writer needs, so that neither has to open an earlier segment.
    SegmentStart {
        revision: String,
        classes: Value,
        /// The leaf hash of the last record before the segment.
        #[serde(with = "hex")]
        last_record: Hash,
    },
    /// The segments before `oldest_segment` are about to be deleted.
    Prune,
    /// One that a later release has added.
    #[serde(other)]
    Other,
}

impl Occasion {
    /// A revision and the classes that are masked in its records, if it states them.
    pub fn stated(&self) -> Option<(&str, &Value)> {
        match self {
            Self::Open { revision, classes }
            | Self::Revision { revision, classes }
            | Self::SegmentStart { revision, classes, .. } => Some((revision, classes)),
            _ => None,
        }
    }
}

/// The defaults are for format 1, which has one segment and one record for each event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The chain's random name.
    pub log: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica: Option<String>,
    pub time: String,
    #[serde(flatten)]
    pub occasion: Occasion,
    /// What the writer dropped as it opened the log, because a crash had left it unfinished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub torn_bytes: Option<u64>,
    #[serde(default = "first_segment")]
    pub segment: u64,
    /// Earlier segments have been pruned.
    #[serde(default = "first_segment")]
    pub oldest_segment: u64,
    pub(crate) events: Option<u64>,
    /// How many records the earlier segments hold.
    #[serde(default)]
    pub offset: u64,
    /// How many records of this segment the root covers.
    pub size: u64,
    #[serde(with = "hex")]
    pub root: Hash,
    /// The leaf hash of the manifest before.
    #[serde(with = "hex")]
    pub previous: Hash,
    pub public_key: PublicKey,
    /// The line that it was read from.
    #[serde(skip)]
    pub(crate) line: String,
}

fn first_segment() -> u64 {
    1
}

/// What every version of a manifest has.
#[derive(Deserialize)]
struct Signer {
    version: u32,
    public_key: PublicKey,
}

impl Manifest {
    pub(crate) fn to_line(&self, secret: &Secret) -> Result<Vec<u8>> {
        lines::sealed(self, SEAL, |body| secret.sign(body))
    }

    /// Reads a line, if it is signed by the key that it names. Whether to trust that key is up to the caller.
    /// A sound manifest of a later format is an error.
    pub fn read(line: &[u8]) -> Result<Option<Self>> {
        let (Some((body, signature)), Ok(Signer { version, public_key })) =
            (lines::unsealed(line, SEAL), serde_json::from_slice(line))
        else {
            return Ok(None);
        };
        if !public_key.has_signed(body, &signature) {
            return Ok(None);
        }
        anyhow::ensure!(version <= crate::VERSION, "the log has format {version}: use a later Gatewright");
        let line = String::from_utf8(line.to_vec())?;
        Ok(serde_json::from_str(&line).ok().map(|manifest| Self { line, ..manifest }))
    }

    /// How many events the chain has begun, pruned ones included.
    pub fn events(&self) -> u64 {
        self.events.unwrap_or(self.size)
    }

    pub(crate) fn hash(&self) -> Hash {
        merkle::leaf(self.line.as_bytes())
    }

    pub(crate) fn signed_at(&self) -> Result<SystemTime> {
        Ok(humantime::parse_rfc3339(&self.time)?)
    }
}
