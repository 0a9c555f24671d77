//! Finds a chain's files as they are at one moment, so that a running writer does not disturb a reader.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::layout::{self, EVENTS_FILE, Listing, MANIFESTS_FILE, NEXT_FILE, REPLICAS_FOLDER};
use crate::lines::Lines;
use crate::{Finding, Manifest};

/// How often a reader starts again because the writer moved on while the files were being opened.
const MAX_ATTEMPTS: usize = 1000;

/// One writer's segments.
pub struct Chain {
    pub replica: Option<String>,
    /// The segments that lead up to the active one without a gap, oldest first.
    pub(crate) archived: Vec<Segment>,
    pub(crate) active: Segment,
    /// A file that belongs to the active segment or a later one, and yet is archived.
    pub(crate) stray: Option<String>,
}

pub struct Segment {
    pub(crate) number: u64,
    pub(crate) events: LogFile,
    pub(crate) manifests: LogFile,
}

pub(crate) struct LogFile {
    /// Its path from the log's folder.
    pub name: String,
    content: Content,
}

enum Content {
    /// It no longer changes, so it is opened when it is read.
    Archived(PathBuf),
    Active(Slice),
    /// The writer is about to create it.
    Empty,
    Missing,
}

/// A range of an open file.
#[derive(Clone, Default)]
pub(crate) struct Slice {
    file: Option<Arc<File>>,
    position: u64,
    end: u64,
}

impl Slice {
    fn open(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "{} is missing: if its writer has just pruned it, try again", path.display());
        ensure!(path.is_file(), "{} is not a regular file", path.display());
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { end: file.metadata()?.len(), file: Some(Arc::new(file)), position: 0 })
    }
}

impl Read for Slice {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(file) = &self.file else { return Ok(0) };
        let wanted = self.end.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let length = file.read_at(&mut buffer[..wanted], self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl LogFile {
    pub fn finding(&self, line: u64, problem: impl Into<String>) -> anyhow::Error {
        Finding { file: self.name.clone(), line, problem: problem.into() }.into()
    }

    fn slice(&self) -> Result<Slice> {
        match &self.content {
            Content::Archived(path) => Slice::open(path),
            Content::Active(slice) => Ok(slice.clone()),
            Content::Empty => Ok(Slice::default()),
            Content::Missing => Err(self.finding(1, "the file is missing")),
        }
    }

    pub fn lines(&self) -> Result<Lines<Slice>> {
        self.slice().map(Lines::new)
    }

    pub fn read_at(&self, position: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        Slice { position, ..self.slice()? }.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Segment {
    /// The path of its events file from the log's folder.
    pub fn events_file(&self) -> &str {
        &self.events.name
    }

    /// The lines of its events file, unverified.
    pub fn records(&self) -> Result<impl Iterator<Item = Result<Vec<u8>>> + use<>> {
        self.events.lines()
    }

    /// Only the signatures are checked.
    pub fn manifests(&self) -> Result<Vec<Manifest>> {
        let read = |(line, number): (Result<Vec<u8>>, u64)| {
            let damaged =
                || format!("{}:{number} is damaged: run `gatewright audit verify`", self.manifests.name);
            Manifest::read(&line?)?.with_context(damaged)
        };
        self.manifests.lines()?.zip(1..).map(read).collect()
    }
}

impl Chain {
    /// The folder's own chain, if it has one, and then each replica's.
    pub fn all_in(log: &Path) -> Result<Vec<Self>> {
        let unreadable = || format!("cannot read the audit log in {}", log.display());
        let replicas = layout::names_in(&log.join(REPLICAS_FOLDER)).with_context(unreadable)?;
        let mut chains = Vec::new();
        for replica in [None].into_iter().chain(replicas.into_iter().map(Some)) {
            let folder = log.join(prefix(replica.as_deref()));
            if folder.is_dir() && !Listing::of(&folder).with_context(unreadable)?.is_empty() {
                chains.push(Self::open(log, replica)?);
            }
        }
        Ok(chains)
    }

    pub(crate) fn open(log: &Path, replica: Option<String>) -> Result<Self> {
        let folder = log.join(prefix(replica.as_deref()));
        let state = || -> io::Result<_> {
            let manifests = folder.join(MANIFESTS_FILE).metadata().ok();
            Ok((Listing::of(&folder)?, manifests.map(|file| file.len())))
        };
        for _ in 0..MAX_ATTEMPTS {
            let before = state()?;
            let chain = Self::listed(log, replica.clone(), &before.0);
            if state()? == before {
                return chain;
            }
        }
        bail!("{} changes too quickly to be read", folder.display())
    }

    fn listed(log: &Path, replica: Option<String>, listing: &Listing) -> Result<Self> {
        let prefix = prefix(replica.as_deref());
        let file = |name: &str, content| LogFile { name: format!("{prefix}{name}"), content };
        let active =
            |name| Slice::open(&log.join(&prefix).join(name)).map(|slice| file(name, Content::Active(slice)));
        let archived = |name, number| {
            let name = layout::archived(name, number);
            file(&name, Content::Archived(log.join(&prefix).join(&name)))
        };
        let manifests = match (listing.has_manifests, listing.has_next) {
            (true, _) => active(MANIFESTS_FILE)?,
            (false, true) => active(NEXT_FILE)?,
            (false, false) => file(MANIFESTS_FILE, Content::Missing),
        };
        let number = stated_segment(&manifests).unwrap_or(1);
        let events = match (listing.has_events, listing.has_next) {
            (true, _) => active(EVENTS_FILE)?,
            (false, true) if listing.archived_events.contains(&number) => archived(EVENTS_FILE, number),
            (false, true) => file(EVENTS_FILE, Content::Empty),
            (false, false) => file(EVENTS_FILE, Content::Missing),
        };
        let is_whole = |number: &u64| {
            listing.archived_events.contains(number) && listing.archived_manifests.contains(number)
        };
        let first = (1..number).rev().take_while(is_whole).last().unwrap_or(number);
        let segment = |number| Segment {
            number,
            events: archived(EVENTS_FILE, number),
            manifests: archived(MANIFESTS_FILE, number),
        };
        let stray = [(MANIFESTS_FILE, &listing.archived_manifests), (EVENTS_FILE, &listing.archived_events)]
            .into_iter()
            .flat_map(|(name, numbers)| numbers.range(number..).map(move |later| archived(name, *later).name))
            .find(|name| *name != events.name);
        let archived = (first..number).map(segment).collect();
        Ok(Self { replica, archived, active: Segment { number, events, manifests }, stray })
    }

    /// Oldest first.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &Segment> {
        self.archived.iter().chain([&self.active])
    }
}

/// The path of a chain's folder from the log's, with a closing slash unless it is empty.
pub(crate) fn prefix(replica: Option<&str>) -> String {
    replica.map(|replica| format!("{REPLICAS_FOLDER}/{replica}/")).unwrap_or_default()
}

/// The segment that a file's first manifest claims to be of.
fn stated_segment(manifests: &LogFile) -> Option<u64> {
    let first = manifests.lines().ok()?.next()?.ok()?;
    Some(Manifest::read(&first).ok()??.segment)
}
