//! Appends to a log. One thread writes, and syncs once for all the events that are waiting.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use crate::keys::{self, Keys};
use crate::verify::{self, Head, Trust};
use crate::{EVENTS_FILE, Entry, MANIFESTS_FILE, Manifest, Occasion, Secret, VERSION, merkle};

/// Bounds the wait of the first event in a group.
const MAX_GROUP: usize = 256;

type Receipt = Box<dyn FnOnce(Result<()>) + Send>;

enum Job {
    Append(Box<Entry>, Receipt),
    Sign(Occasion, Receipt),
}

/// The one writer of a log.
pub struct Log {
    jobs: mpsc::Sender<Job>,
    is_failing: Arc<AtomicBool>,
}

impl Log {
    /// Starts a log, or verifies one and continues it. New events are signed within `interval`.
    pub fn open(folder: &Path, secret: Secret, opening: Occasion, interval: Duration) -> Result<Self> {
        let failed = || format!("cannot open the audit log in {}", folder.display());
        let mut writer = Writer::open(folder, secret).with_context(failed)?;
        writer.sign(opening).with_context(failed)?;
        let ((jobs, queue), is_failing) = (mpsc::channel(), writer.is_failing.clone());
        std::thread::Builder::new().name("audit".into()).spawn(move || writer.run(&queue, interval))?;
        Ok(Self { jobs, is_failing })
    }

    /// Calls `receipt` once the event is on disk, or cannot be put there.
    pub fn append(&self, entry: Entry, receipt: impl FnOnce(Result<()>) + Send + 'static) {
        self.submit(Job::Append(Box::new(entry), Box::new(receipt)));
    }

    /// Whether the last write failed. The next one that succeeds clears this.
    pub fn is_failing(&self) -> bool {
        self.is_failing.load(Ordering::Acquire)
    }

    pub fn close_session(&self, session: String, receipt: impl FnOnce(Result<()>) + Send + 'static) {
        self.submit(Job::Sign(Occasion::SessionClose { session }, Box::new(receipt)));
    }

    /// Writes what is waiting and the last manifest. Later events fail.
    pub fn close(&self) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        self.submit(Job::Sign(Occasion::Shutdown, Box::new(move |result| _ = sender.send(result))));
        receiver.recv()?.context("cannot close the audit log")
    }

    fn submit(&self, job: Job) {
        if let Err(mpsc::SendError(Job::Append(_, receipt) | Job::Sign(_, receipt))) = self.jobs.send(job) {
            receipt(Err(anyhow!("the audit log is closed")));
        }
    }
}

struct Writer {
    events: File,
    manifests: File,
    log: String,
    secret: Secret,
    keys: Keys,
    head: Head,
    signed: u64,
    is_failing: Arc<AtomicBool>,
}

impl Writer {
    fn open(folder: &Path, secret: Secret) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let open = |name| {
            File::options().write(true).create(true).truncate(false).mode(0o600).open(folder.join(name))
        };
        let events = open(EVENTS_FILE)?;
        match events.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another process is writing it: give each its own folder"),
            locked => locked?,
        }
        let manifests = open(MANIFESTS_FILE)?;
        for folder in folder.canonicalize()?.ancestors().take(2) {
            File::open(folder)?.sync_all()?;
        }
        let (head, earlier) = verify::check(folder, Trust::Secret(&secret), &[])?;
        // A torn line was never acknowledged. Whole ones must be durable before they are signed.
        for (file, length) in [(&events, head.events_length), (&manifests, head.manifests_length)] {
            file.set_len(length)?;
            file.sync_data()?;
        }
        let log = match earlier.first() {
            Some(first) => first.log.clone(),
            None => hex::encode(keys::random::<16>()?),
        };
        let keys = secret.keys(&log)?;
        Ok(Self { events, manifests, log, secret, keys, head, signed: 0, is_failing: Arc::default() })
    }

    fn run(mut self, queue: &mpsc::Receiver<Job>, interval: Duration) {
        let mut due = Instant::now() + interval;
        loop {
            let first = match queue.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                job => job.ok(),
            };
            let (mut group, mut signing) = (Vec::new(), None);
            for job in first.into_iter().chain(queue.try_iter()).take(MAX_GROUP) {
                match job {
                    Job::Append(entry, receipt) => group.push((*entry, receipt)),
                    Job::Sign(occasion, receipt) => {
                        signing = Some((occasion, receipt));
                        break;
                    }
                }
            }
            let (entries, receipts): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            if !entries.is_empty() {
                let written = self.append(entries);
                self.is_failing.store(written.is_err(), Ordering::Release);
                for receipt in receipts {
                    receipt(written.as_ref().copied().map_err(|error| anyhow!("{error:#}")));
                }
            }
            match signing {
                Some((Occasion::Shutdown, receipt)) => {
                    let signed = self.sign(Occasion::Shutdown);
                    // The lock is free by the time the caller hears of it.
                    drop(self);
                    return receipt(signed);
                }
                Some((occasion, receipt)) => receipt(self.sign(occasion)),
                None => {}
            }
            if Instant::now() >= due {
                due = Instant::now() + interval;
                if self.signed < self.head.tree.size() && self.sign(Occasion::Interval).is_err() {
                    self.is_failing.store(true, Ordering::Release);
                }
            }
        }
    }

    fn append(&mut self, entries: Vec<Entry>) -> Result<()> {
        let (mut head, mut bytes) = (self.head.clone(), Vec::new());
        for entry in entries {
            let line = entry.into_line(head.tree.size() + 1, head.last_event, &self.keys)?;
            head.last_event = merkle::leaf(&line);
            head.tree.push(head.last_event);
            bytes.extend(line);
            bytes.push(b'\n');
        }
        commit(&self.events, &mut head.events_length, &bytes)?;
        self.head = head;
        Ok(())
    }

    fn sign(&mut self, occasion: Occasion) -> Result<()> {
        let manifest = Manifest {
            version: VERSION,
            log: self.log.clone(),
            time: crate::now(),
            occasion,
            size: self.head.tree.size(),
            root: self.head.tree.root(),
            previous: self.head.last_manifest,
            public_key: self.secret.public_key(),
        };
        let line = manifest.to_line(&self.secret)?;
        commit(&self.manifests, &mut self.head.manifests_length, &[&line[..], b"\n"].concat())?;
        (self.head.last_manifest, self.signed) = (merkle::leaf(&line), manifest.size);
        Ok(())
    }
}

/// Makes `bytes` durable at the file's end, or leaves the file as it was.
fn commit(file: &File, length: &mut u64, bytes: &[u8]) -> Result<()> {
    let found = file.metadata()?;
    if found.nlink() == 0 || found.len() != *length {
        bail!("the file was deleted or changed while it was open");
    }
    if let Err(error) = file.write_all_at(bytes, *length).and_then(|()| file.sync_data()) {
        _ = file.set_len(*length);
        return Err(error.into());
    }
    *length += bytes.len() as u64;
    Ok(())
}
