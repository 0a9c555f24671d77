//! Finds where a log differs from what was written.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};
use ring::hmac;
use serde::Serialize;

use crate::keys::Keys;
use crate::lines::{self, Lines};
use crate::merkle::{self, Hash, Tree};
use crate::{EVENTS_FILE, Event, MANIFESTS_FILE, Manifest, Occasion, PublicKey, Secret, event};

/// What the verifier holds.
#[derive(Clone, Copy)]
pub enum Trust<'t> {
    /// Checks every event.
    Secret(&'t Secret),
    /// Checks the events that a manifest covers.
    PublicKey(&'t PublicKey),
}

/// The first place at which the log is wrong.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub file: &'static str,
    pub line: u64,
    pub problem: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.problem)
    }
}

impl std::error::Error for Finding {}

fn found<T>(file: &'static str, line: u64, problem: impl Into<String>) -> Result<T> {
    Err(Finding { file, line, problem: problem.into() }.into())
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub events: u64,
    pub manifests: u64,
    /// How many events a manifest covers.
    pub signed: u64,
    /// Whether the last writer shut down, and is not still running or killed.
    pub is_closed: bool,
    pub finding: Option<Finding>,
}

/// The end of a sound log, from which a writer goes on.
#[derive(Debug, Clone, Default)]
pub(crate) struct Head {
    pub tree: Tree,
    pub last_event: Hash,
    pub last_manifest: Hash,
    pub events_length: u64,
    pub manifests_length: u64,
}

/// Checks a log, and that it still holds what the `kept` manifests state.
pub fn verify(folder: &Path, trust: Trust, kept: &[Manifest]) -> Result<Report> {
    let present = [EVENTS_FILE, MANIFESTS_FILE].map(|name| folder.join(name).exists());
    ensure!(present.contains(&true) || !kept.is_empty(), "there is no audit log in {}", folder.display());
    let checked = match present {
        [false, _] => found(EVENTS_FILE, 1, "the file is missing"),
        [_, false] => found(MANIFESTS_FILE, 1, "the file is missing"),
        _ => check(folder, trust, kept),
    };
    let (head, manifests) = match checked {
        Ok(sound) => sound,
        Err(error) => return Ok(Report { finding: Some(error.downcast()?), ..Report::default() }),
    };
    let emptied = || Finding { file: MANIFESTS_FILE, line: 1, problem: "the log was emptied".into() };
    Ok(Report {
        events: head.tree.size(),
        manifests: manifests.len() as u64,
        signed: manifests.last().map_or(0, |newest| newest.size),
        is_closed: is_closed(&manifests),
        finding: manifests.is_empty().then(emptied),
    })
}

fn is_closed(manifests: &[Manifest]) -> bool {
    manifests.last().is_some_and(|newest| newest.occasion == Occasion::Shutdown)
}

/// Tampering is an error that holds a [`Finding`].
pub(crate) fn check(folder: &Path, trust: Trust, kept: &[Manifest]) -> Result<(Head, Vec<Manifest>)> {
    let mut head = Head::default();
    // Manifests come first: a running writer adds one only after its events.
    let manifests = check_manifests(folder, trust, &mut head)?;
    let keys = match (trust, manifests.first()) {
        (Trust::Secret(secret), Some(first)) => Some(secret.keys(&first.log)?),
        _ => None,
    };
    let mut claims: Vec<_> = manifests.iter().chain(kept).collect();
    claims.sort_by_key(|manifest| manifest.size);
    let mut claims = claims.into_iter().skip_while(|manifest| manifest.size == 0).peekable();
    let (mut lines, mut proven) = (Lines::open(folder, EVENTS_FILE)?, 0);
    while let Some(line) = lines.next().transpose()? {
        let number = head.tree.size() + 1;
        check_event(&line, &head, keys.as_ref(), &mut lines)?;
        if manifests.is_empty() {
            return found(MANIFESTS_FILE, 1, "the manifests were deleted");
        }
        if claims.peek().is_none() && is_closed(&manifests) {
            return found(EVENTS_FILE, number, "this event was added after the log was closed");
        }
        head.last_event = merkle::leaf(&line);
        head.tree.push(head.last_event);
        while let Some(claim) = claims.next_if(|claim| claim.size == number) {
            if claim.root != head.tree.root() {
                let first = number.min(proven + 1);
                let problem = format!("events {first} to {number} are not those signed at {}", claim.time);
                return found(EVENTS_FILE, number, problem);
            }
            proven = number;
        }
    }
    let next = head.tree.size() + 1;
    if !lines.tail.is_empty() && (is_closed(&manifests) || !lines.tail_is_torn_write()) {
        return found(EVENTS_FILE, next, "the last line was edited, cut or added");
    }
    if let Some(Manifest { size, time, .. }) = claims.last() {
        return found(EVENTS_FILE, next, format!("the tail was cut off: at {time} there were {size} events"));
    }
    let by_link: HashMap<_, _> = manifests.iter().map(|manifest| (manifest.previous, manifest)).collect();
    if let Some(lost) = kept.iter().find(|kept| by_link.get(&kept.previous) != Some(kept)) {
        let problem = format!("the kept manifest of {} is missing: the log was cut or replaced", lost.time);
        return found(MANIFESTS_FILE, manifests.len() as u64 + 1, problem);
    }
    head.events_length = lines.length;
    Ok((head, manifests))
}

fn check_manifests(folder: &Path, trust: Trust, head: &mut Head) -> Result<Vec<Manifest>> {
    let (key, held) = match trust {
        Trust::Secret(secret) => (secret.public_key(), "secret"),
        Trust::PublicKey(key) => (key.clone(), "public key"),
    };
    let (mut lines, mut manifests) = (Lines::open(folder, MANIFESTS_FILE)?, Vec::new());
    for (line, number) in lines.by_ref().zip(1..) {
        let line = line?;
        let Some(manifest) = Manifest::read(&line)? else {
            return found(MANIFESTS_FILE, number, "the manifest was edited: its signature does not match");
        };
        if manifest.public_key != key {
            let problem = format!("another key signed this: the {held} is wrong, or the log is forged");
            return found(MANIFESTS_FILE, number, problem);
        }
        if manifest.previous != head.last_manifest {
            return found(MANIFESTS_FILE, number, "a manifest was deleted, inserted or moved here");
        }
        head.last_manifest = merkle::leaf(&line);
        manifests.push(manifest);
    }
    if !lines.tail_is_torn_write() {
        return found(MANIFESTS_FILE, manifests.len() as u64 + 1, "the last line was edited or added");
    }
    head.manifests_length = lines.length;
    Ok(manifests)
}

fn check_event(line: &[u8], head: &Head, keys: Option<&Keys>, later: &mut Lines) -> Result<()> {
    let number = head.tree.size() + 1;
    let read = |line: &[u8]| serde_json::from_slice::<Event>(line).ok();
    let is_authentic = lines::unsealed(line, event::SEAL)
        .is_some_and(|(body, mac)| keys.is_none_or(|keys| hmac::verify(&keys.chain, body, &mac).is_ok()));
    let Some(Event { seq, previous, .. }) = read(line).filter(|_| is_authentic) else {
        return found(EVENTS_FILE, number, format!("event {number} was edited, or this line was inserted"));
    };
    if seq != number {
        let problem = if seq < number {
            format!("a copy of event {seq} was inserted")
        } else if later.map_while(Result::ok).any(|line| read(&line).is_some_and(|event| event.seq == number))
        {
            format!("events were reordered: {seq} stands before {number}")
        } else {
            format!("event {number} was deleted: the next is {seq}")
        };
        return found(EVENTS_FILE, number, problem);
    }
    if previous != head.last_event {
        let problem = format!("this line was edited, or the link to it in event {number}");
        return found(EVENTS_FILE, (number - 1).max(1), problem);
    }
    Ok(())
}
