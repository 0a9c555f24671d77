//! A signed statement of what the log held at one moment.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lines::{self, Lines};
use crate::merkle::Hash;
use crate::{MANIFESTS_FILE, PublicKey, Secret};

const SEAL: &str = "signature";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "occasion", rename_all = "snake_case")]
pub enum Occasion {
    /// A writer starts, with this policy revision and these redaction classes, as a spec has them.
    Open {
        revision: String,
        classes: Value,
    },
    Interval,
    SessionClose {
        session: String,
    },
    Shutdown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The log's random name.
    pub log: String,
    pub time: String,
    #[serde(flatten)]
    pub occasion: Occasion,
    /// How many events the root covers, from the first.
    pub size: u64,
    #[serde(with = "hex")]
    pub root: Hash,
    /// The leaf hash of the manifest before.
    #[serde(with = "hex")]
    pub previous: Hash,
    pub public_key: PublicKey,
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
        Ok(serde_json::from_slice(line).ok())
    }
}

/// Each manifest of a log, with its line. Only the signatures are checked.
pub fn manifests(folder: &Path) -> Result<Vec<(Manifest, String)>> {
    let read = |(line, number): (Result<Vec<u8>>, u64)| {
        let line = line?;
        let damaged = || format!("{MANIFESTS_FILE}:{number} is damaged: run `gatewright audit verify`");
        Ok((Manifest::read(&line)?.with_context(damaged)?, String::from_utf8(line)?))
    };
    Lines::open(folder, MANIFESTS_FILE)?.zip(1..).map(read).collect()
}
