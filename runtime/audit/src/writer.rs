//! Writes one chain's files: records, manifests, new segments and pruning.

use std::collections::{HashMap, HashSet};
use std::fs::{DirBuilder, File, TryLockError};
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::chain::{self, Chain};
use crate::keys::{self, Keys};
use crate::layout::{self, EVENTS_FILE, Listing, MANIFESTS_FILE, NEXT_FILE};
use crate::merkle::{self, Hash};
use crate::record::Draft;
use crate::verify::{self, Head};
use crate::{Manifest, Occasion, Settings, VERSION};

const PRUNE_RETRY: Duration = Duration::from_secs(3600);

pub(crate) struct Writer {
    settings: Settings,
    /// The chain's own folder.
    folder: PathBuf,
    /// Holds the lock on that folder.
    _lock: Locked,
    /// The newest revision, and the classes of every revision so far, since a call can outlast its own.
    revision: String,
    classes: HashMap<String, Value>,
    /// The length of the last record, if it could not be written.
    lacking_room: usize,
    /// None between two segments.
    active: Option<Active>,
    /// When a segment may next be old enough to prune.
    prune_due: SystemTime,
}

/// The segment that is being written.
struct Active {
    events: Locked,
    manifests: File,
    keys: Keys,
    state: State,
    /// What `state.head` was at the last sync.
    synced: Head,
    /// How many of the segment's records a manifest covers.
    signed: u64,
    manifests_length: u64,
    manifest_count: usize,
    /// The revisions whose classes this writer has stated in this segment.
    stated: HashSet<String>,
    started: SystemTime,
    torn_bytes: u64,
}

/// What the next manifest will state.
struct State {
    log: String,
    segment: u64,
    oldest_segment: u64,
    head: Head,
    last_manifest: Hash,
}

impl Writer {
    /// Starts a chain, or verifies its active segment and continues it.
    pub fn open(settings: Settings, revision: String, classes: Value) -> Result<Self> {
        let replica = settings.storage.replica.as_deref();
        ensure!(
            replica.is_none_or(is_plain_name),
            "a replica's name is letters, digits, `.`, `_` and `-`, and starts with no `.`"
        );
        let folder = settings.folder.join(chain::prefix(replica));
        let created = folder.ancestors().take_while(|folder| !folder.exists()).count();
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        folder.canonicalize()?.ancestors().take(created + 1).try_for_each(layout::sync)?;
        let _lock = locked(File::open(&folder)?)?;
        if (Listing { has_events: false, ..Listing::of(&folder)? }).is_empty()
            && layout::create(&folder, EVENTS_FILE)?.metadata()?.len() == 0
        {
            layout::create(&folder, MANIFESTS_FILE)?;
        }
        let opening = Occasion::Open { revision: revision.clone(), classes: classes.clone() };
        let mut writer = Self {
            settings,
            folder,
            _lock,
            classes: HashMap::from([(revision.clone(), classes)]),
            revision,
            lacking_room: 0,
            active: None,
            prune_due: SystemTime::UNIX_EPOCH,
        };
        writer.sign(opening)?;
        Ok(writer)
    }

    fn active(&mut self) -> Result<(&mut Active, &Settings)> {
        let active = match self.active.take() {
            Some(active) => active,
            None => self.resume()?,
        };
        Ok((self.active.insert(active), &self.settings))
    }

    /// Opens the active segment, or starts the next if that one has ended.
    fn resume(&self) -> Result<Active> {
        let (folder, settings) = (&self.folder, &self.settings);
        let open = |name| File::options().write(true).open(folder.join(name));
        layout::activate_next(folder)?;
        // A writer of format 1 locks this file, and not the folder.
        let events = match open(EVENTS_FILE) {
            Ok(events) => Ok(locked(events)?),
            Err(missing) => Err(missing),
        };
        let chain = Chain::open(&settings.folder, settings.storage.replica.clone())?;
        let (head, earlier) = verify::check_active(&chain, &settings.secret)?;
        let newest = earlier.last();
        let state = State {
            log: newest.map_or(hex::encode(keys::random::<16>()?), |newest| newest.log.clone()),
            segment: chain.active.number,
            oldest_segment: newest.map_or(1, |newest| newest.oldest_segment),
            last_manifest: newest.map(Manifest::hash).unwrap_or_default(),
            head,
        };
        if newest.is_some_and(|newest| newest.occasion == Occasion::SegmentEnd) {
            self.start_next_segment(state)?;
            return Ok(Active { stated: HashSet::from([self.revision.clone()]), ..self.resume()? });
        }
        let (events, manifests) = (events?, open(MANIFESTS_FILE)?);
        let manifests_length = earlier.iter().map(|manifest| manifest.line.len() as u64 + 1).sum();
        let mut torn_bytes = 0;
        // No call waited on a torn line. Whole lines must be durable before they are signed.
        for (file, length) in [(&*events, state.head.length), (&manifests, manifests_length)] {
            torn_bytes += file.metadata()?.len().saturating_sub(length);
            file.set_len(length)?;
            file.sync_data()?;
        }
        Ok(Active {
            events,
            manifests,
            keys: settings.secret.keys(&state.log)?,
            synced: state.head.clone(),
            state,
            signed: newest.map_or(0, |newest| newest.size),
            manifests_length,
            manifest_count: earlier.len(),
            stated: HashSet::new(),
            started: earlier.first().map_or(Ok(SystemTime::now()), Manifest::signed_at)?,
            torn_bytes,
        })
    }

    fn start_next_segment(&self, ended: State) -> Result<()> {
        let (events, offset, last_record) =
            (ended.head.events, ended.head.next_record() - 1, ended.head.last_record);
        let (segment, head) = (ended.segment, Head { events, offset, ..Head::default() });
        let occasion = Occasion::SegmentStart {
            revision: self.revision.clone(),
            classes: self.classes[&self.revision].clone(),
            last_record,
        };
        let manifest = State { segment: segment + 1, head, ..ended }.manifest(occasion, &self.settings);
        let next = layout::create(&self.folder, NEXT_FILE)?;
        next.set_len(0)?;
        append_line(&next, 0, &mut manifest.to_line(&self.settings.secret)?)?;
        next.sync_data()?;
        Ok(layout::archive(&self.folder, segment)?)
    }

    /// States the classes of a revision, which becomes the newest.
    pub fn revise(&mut self, revision: String, classes: Value) -> Result<()> {
        self.sign(Occasion::Revision { revision: revision.clone(), classes: classes.clone() })?;
        self.classes.insert(revision.clone(), classes);
        self.revision = revision;
        Ok(())
    }

    /// The manifest that must come before a record of this revision, so that the segment can be read alone.
    pub fn missing_statement(&mut self, revision: &str) -> Result<Option<Occasion>> {
        let is_stated = self.active()?.0.stated.contains(revision);
        let classes = self.classes.get(revision).filter(|_| !is_stated);
        Ok(classes.map(|classes| Occasion::Revision { revision: revision.into(), classes: classes.clone() }))
    }

    /// Writes a record of event `seq`, or the first of a new event, and gives the event's number.
    pub fn append(&mut self, draft: &mut Draft, seq: Option<u64>) -> Result<u64> {
        let (active, settings) = self.active()?;
        let (head, starts_event) = (&mut active.state.head, seq.is_none());
        let seq = seq.unwrap_or(head.events + 1);
        draft.cap(&settings.storage);
        let mut line = draft.line(seq, head.next_record(), head.last_record, &active.keys)?;
        let written = append_line(&active.events, head.length, &mut line);
        let written = written.map(|()| head.push(&line, starts_event));
        self.lacking_room = if written.is_ok() { 0 } else { line.len() + 1 };
        written.map(|()| seq)
    }

    /// Fails if the files are no longer those that were opened.
    pub fn check_files(&mut self) -> Result<()> {
        let (active, _) = self.active()?;
        ensure_unchanged(&active.events, active.state.head.length)?;
        ensure_unchanged(&active.manifests, active.manifests_length)
    }

    /// Tries whether the record that failed would now reach the disk. Readers take zeros for a torn write.
    pub fn try_writing(&mut self) -> Result<()> {
        let zeros = vec![0; self.lacking_room.max(1)];
        self.check_files()?;
        let (Active { events, state, .. }, _) = self.active()?;
        let written = events.write_all_at(&zeros, state.head.length).and_then(|()| events.sync_data());
        events.set_len(state.head.length)?;
        Ok(written.and_then(|()| events.sync_data())?)
    }

    /// Makes the records durable, or takes back all that were written since the last sync.
    pub fn sync(&mut self) -> Result<()> {
        let (Active { events, state, synced, .. }, _) = self.active()?;
        if state.head.length > synced.length
            && let Err(error) = events.sync_data()
        {
            state.head = synced.clone();
            _ = events.set_len(synced.length);
            return Err(error.into());
        }
        synced.clone_from(&state.head);
        Ok(())
    }

    pub fn sign(&mut self, occasion: Occasion) -> Result<()> {
        self.sync()?;
        let (active, settings) = self.active()?;
        let torn_bytes = Some(active.torn_bytes).filter(|bytes| *bytes > 0);
        let manifest = Manifest { torn_bytes, ..active.state.manifest(occasion, settings) };
        let mut line = manifest.to_line(&settings.secret)?;
        append_line(&active.manifests, active.manifests_length, &mut line)?;
        active
            .manifests
            .sync_data()
            .inspect_err(|_| _ = active.manifests.set_len(active.manifests_length))?;
        active.manifests_length += line.len() as u64 + 1;
        active.manifest_count += 1;
        active.stated.extend(manifest.occasion.stated().map(|(revision, _)| revision.to_owned()));
        (active.state.last_manifest, active.signed, active.torn_bytes) =
            (merkle::leaf(&line), manifest.size, 0);
        Ok(())
    }

    pub fn sign_new_records(&mut self) -> Result<()> {
        let (active, _) = self.active()?;
        if active.signed < active.state.head.tree.size() { self.sign(Occasion::Interval) } else { Ok(()) }
    }

    /// Starts a new segment if this one is large or old enough.
    pub fn rotate(&mut self) -> Result<()> {
        let (active, Settings { storage, .. }) = self.active()?;
        let is_large = active.state.head.length + active.manifests_length >= storage.segment_bytes;
        let is_old = storage
            .longest_segment()
            .is_some_and(|limit| active.started.elapsed().is_ok_and(|age| age >= limit));
        if active.state.head.length > 0 && (is_large || is_old)
            || active.manifest_count >= storage.segment_manifests
        {
            self.sign(Occasion::SegmentEnd)?;
            self.active = None;
            self.active()?;
        }
        Ok(())
    }

    /// Deletes the segments that are past their retention, once a manifest says so.
    pub fn prune(&mut self) -> Result<()> {
        let now = SystemTime::now();
        let Some(retention) = self.settings.storage.retention.filter(|_| now >= self.prune_due) else {
            return Ok(());
        };
        self.prune_due = now + PRUNE_RETRY;
        let (Active { state, .. }, settings) = self.active()?;
        let chain = Chain::open(&settings.folder, settings.storage.replica.clone())?;
        let (before, mut oldest, mut due) = (state.oldest_segment, state.oldest_segment, now + retention);
        while oldest < state.segment {
            let expires = end_time(&chain, oldest, &state.log, settings)? + retention;
            if expires > now {
                due = expires;
                break;
            }
            oldest += 1;
        }
        if oldest > before {
            state.oldest_segment = oldest;
            if let Err(error) = self.sign(Occasion::Prune) {
                self.active()?.0.state.oldest_segment = before;
                return Err(error);
            }
        }
        layout::delete_segments_before(&self.folder, oldest)?;
        self.prune_due = due;
        Ok(())
    }
}

impl State {
    fn manifest(&self, occasion: Occasion, settings: &Settings) -> Manifest {
        Manifest {
            version: VERSION,
            log: self.log.clone(),
            replica: settings.storage.replica.clone(),
            time: crate::now(),
            occasion,
            torn_bytes: None,
            segment: self.segment,
            oldest_segment: self.oldest_segment,
            events: Some(self.head.events),
            offset: self.head.offset,
            size: self.head.tree.size(),
            root: self.head.tree.root(),
            previous: self.last_manifest,
            public_key: settings.secret.public_key(),
            line: String::new(),
        }
    }
}

/// When a segment ended, by its signed word alone. A file's date, or its absence, could be anyone's doing.
fn end_time(chain: &Chain, number: u64, log: &str, settings: &Settings) -> Result<SystemTime> {
    let damaged = || format!("segment {number} is missing or damaged: run `gatewright audit verify`");
    let segment = chain.archived.iter().find(|segment| segment.number == number).with_context(damaged)?;
    let last = Manifest::read(&segment.manifests.lines()?.last().with_context(damaged)??)?;
    let is_own_end = |last: &Manifest| {
        (&*last.log, last.segment, &last.occasion) == (log, number, &Occasion::SegmentEnd)
            && last.public_key == settings.secret.public_key()
    };
    last.filter(is_own_end).with_context(damaged)?.signed_at()
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// A file whose lock ends when it is dropped. Closing is not enough: a child that is being started has a copy.
struct Locked(File);

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

fn locked(file: File) -> Result<Locked> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another process is writing it: give each its own --audit-replica")
        }
        locked => Ok(locked.map(|()| Locked(file))?),
    }
}

fn ensure_unchanged(file: &File, length: u64) -> Result<()> {
    let found = file.metadata()?;
    ensure!(found.nlink() > 0 && found.len() == length, "the file was deleted or changed while it was open");
    Ok(())
}

/// Writes `line` and a line break at the file's end, or leaves the file as it was.
fn append_line(file: &File, length: u64, line: &mut Vec<u8>) -> Result<()> {
    ensure_unchanged(file, length)?;
    line.push(b'\n');
    let written = file.write_all_at(line, length);
    line.pop();
    Ok(written.inspect_err(|_| _ = file.set_len(length))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_file_does_not_keep_its_lock() {
        let path = std::env::current_exe().unwrap();
        let lock = || locked(File::open(&path).unwrap());
        let first = lock().unwrap();
        let _copy = first.try_clone().unwrap();
        assert!(lock().is_err());
        drop(first);
        assert!(lock().is_ok());
    }
}
