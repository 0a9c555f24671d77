//! Shows that one event is in a log, without the others.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{Manifest, PublicKey, VERSION, merkle};

#[derive(Debug, Serialize, Deserialize)]
pub struct Proof {
    pub version: u32,
    pub seq: u64,
    /// The event's line, and the manifest's.
    pub event: String,
    pub manifest: String,
    /// The RFC 6962 audit path.
    pub path: Vec<String>,
}

impl Proof {
    /// Proves event `seq` against the newest manifest.
    pub fn new(folder: &Path, seq: u64) -> Result<Self> {
        let (newest, manifest) = crate::manifests(folder)?.pop().context("the log has no manifest")?;
        let size = newest.size;
        ensure!(
            (1..=size).contains(&seq),
            "there is no signed event {seq}: the newest manifest covers {size}"
        );
        let (mut leaves, mut event) = (Vec::new(), String::new());
        for (line, number) in crate::events(folder)?.zip(1..=size) {
            let line = line?;
            leaves.push(merkle::leaf(&line));
            if number == seq {
                event = String::from_utf8_lossy(&line).into_owned();
            }
        }
        let path = merkle::path(&leaves, seq as usize - 1).iter().map(hex::encode).collect();
        Ok(Self { version: VERSION, seq, event, manifest, path })
    }

    /// The key that vouches for the event, if the proof holds.
    pub fn signer(&self) -> Option<PublicKey> {
        let manifest = Manifest::read(self.manifest.as_bytes()).ok()??;
        let path: Vec<_> =
            self.path.iter().map(|hash| hex::FromHex::from_hex(hash).ok()).collect::<Option<_>>()?;
        let leaf = merkle::leaf(self.event.as_bytes());
        let root = merkle::follow(leaf, self.seq.checked_sub(1)?, manifest.size, &path)?;
        (root == manifest.root).then_some(manifest.public_key)
    }
}
