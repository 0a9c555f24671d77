//! Appends to a log. One thread writes, and syncs once for all the calls that are waiting.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use crate::health::Health;
use crate::record::{Draft, Handling};
use crate::writer::Writer;
use crate::{Approval, Ending, Occasion, Request, Settings};

const CLOSED: &str = "the audit log is closed";
/// How often a failing log is tried. Nothing else would, once no calls are sent to it.
const RETRY: Duration = Duration::from_secs(1);
/// Bounds the wait of the first call in a group.
const MAX_GROUP: usize = 256;

type Receipt = Box<dyn FnOnce(Result<()>) + Send>;

enum Job {
    Call(Box<Request>, Option<Ending>, Begun),
    Approval(Approval, Begun),
    End(Ending, Begun),
    Revise(String, Value),
    Sign(Occasion),
}

/// A call whose end is still to be recorded.
#[derive(Debug, Clone)]
pub struct Begun {
    /// The event's number, or zero while its first record is not in the log.
    seq: Arc<AtomicU64>,
    handling: Handling,
}

impl Begun {
    fn new(request: &Request) -> Self {
        let handling = Handling { revision: request.revision.clone(), sensitivity: request.sensitivity };
        Self { seq: Arc::default(), handling }
    }

    fn seq(&self) -> Option<u64> {
        Some(self.seq.load(Ordering::Relaxed)).filter(|seq| *seq > 0)
    }
}

/// The one writer of a chain. Records are written in the order in which they are handed in.
pub struct Log {
    jobs: mpsc::Sender<(Job, Receipt)>,
    health: Arc<Health>,
}

impl Settings {
    /// Starts a chain or continues one. `classes` are the redaction classes that the writer masks.
    pub fn open(self, revision: String, classes: Value) -> Result<Log> {
        let (failed, interval) =
            (format!("cannot open the audit log in {}", self.folder.display()), self.interval);
        let writer = Writer::open(self, revision, classes).context(failed)?;
        let ((jobs, queue), health) = (mpsc::channel(), Arc::<Health>::default());
        let worker = Worker {
            writer,
            health: health.clone(),
            is_failing: false,
            unsynced: Vec::new(),
            owed: VecDeque::new(),
        };
        std::thread::Builder::new().name("audit".into()).spawn(move || worker.run(&queue, interval))?;
        Ok(Log { jobs, health })
    }
}

impl Log {
    /// Records a call that is about to run. It may run once `receipt` hears that the record is on disk.
    pub fn begin(&self, request: Request, receipt: impl FnOnce(Result<()>) + Send + 'static) -> Begun {
        let begun = Begun::new(&request);
        self.submit(Job::Call(Box::new(request), None, begun.clone()), receipt);
        begun
    }

    /// Records how a call's approval was decided. `receipt` hears once it and the call are on disk.
    pub fn approval(
        &self,
        begun: &Begun,
        approval: Approval,
        receipt: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        self.submit(Job::Approval(approval, begun.clone()), receipt);
    }

    /// Records how a call ended. `receipt` hears once it is written, and does not wait for a sync.
    /// If there is no room, the end is recorded without its output as soon as there is room for that.
    pub fn end(&self, begun: Begun, ending: Ending, receipt: impl FnOnce(Result<()>) + Send + 'static) {
        self.submit(Job::End(ending, begun), receipt);
    }

    /// Records a call that never runs. `receipt` hears once it is on disk.
    pub fn record(
        &self,
        request: Request,
        ending: Ending,
        receipt: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        let begun = Begun::new(&request);
        self.submit(Job::Call(Box::new(request), Some(ending), begun), receipt);
    }

    /// Signs the classes that are masked in the calls of another revision. Earlier revisions can still be used.
    pub fn revise(
        &self,
        revision: String,
        classes: Value,
        receipt: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        self.submit(Job::Revise(revision, classes), receipt);
    }

    /// Why calls cannot be recorded at present. It does not wait for the disk.
    pub fn failure(&self) -> Option<String> {
        self.health.failure(Instant::now())
    }

    pub fn close_session(&self, session: String, receipt: impl FnOnce(Result<()>) + Send + 'static) {
        self.submit(Job::Sign(Occasion::SessionClose { session }), receipt);
    }

    /// Writes what is waiting and the last manifest. Later records fail.
    pub fn close(&self) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        self.submit(Job::Sign(Occasion::Shutdown), move |result| _ = sender.send(result));
        receiver.recv()?.context("cannot close the audit log")
    }

    fn submit(&self, job: Job, receipt: impl FnOnce(Result<()>) + Send + 'static) {
        if let Err(mpsc::SendError((_, receipt))) = self.jobs.send((job, Box::new(receipt))) {
            receipt(Err(anyhow!(CLOSED)));
        }
    }
}

struct Worker {
    writer: Writer,
    health: Arc<Health>,
    is_failing: bool,
    /// Those who wait for the next sync, each with the call that it would begin.
    unsynced: Vec<(Receipt, Option<Begun>)>,
    /// Ends that found no room. No call begins before they are written, which bounds their number.
    owed: VecDeque<(Draft, Begun)>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.health.set_failure(Some(CLOSED.into()));
    }
}

impl Worker {
    fn run(mut self, queue: &mpsc::Receiver<(Job, Receipt)>, interval: Duration) {
        let mut due = Instant::now();
        loop {
            if Instant::now() >= due {
                due = Instant::now() + interval;
                self.maintain();
            }
            let idle = due.saturating_duration_since(Instant::now());
            self.health.set_busy_since(None);
            let first = match queue.recv_timeout(if self.is_failing { idle.min(RETRY) } else { idle }) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                job => job.ok(),
            };
            self.health.set_busy_since(Some(Instant::now()));
            for (job, receipt) in first.into_iter().chain(queue.try_iter()).take(MAX_GROUP) {
                match job {
                    Job::Call(request, ending, begun) => match self.call(*request, ending, &begun) {
                        Ok(()) => self.unsynced.push((receipt, Some(begun))),
                        failed => receipt(failed),
                    },
                    Job::Approval(approval, begun) => match self.approval(approval, begun) {
                        Ok(()) => self.unsynced.push((receipt, None)),
                        failed => receipt(failed),
                    },
                    Job::End(ending, begun) => receipt(self.end(ending, begun)),
                    Job::Revise(revision, classes) => {
                        self.sync();
                        receipt(self.attempt(|writer| writer.revise(revision, classes)));
                    }
                    Job::Sign(Occasion::Shutdown) => {
                        let signed = self.sign(Occasion::Shutdown);
                        // The lock is free by the time the caller hears of it.
                        drop(self);
                        return receipt(signed);
                    }
                    // It has synced, so the group ends here, and a full segment ends before the next manifest.
                    Job::Sign(occasion) => {
                        receipt(self.sign(occasion));
                        break;
                    }
                }
            }
            self.sync();
            // A failure is tried again, and reported, at the next interval.
            _ = self.writer.rotate();
            if self.is_failing && self.write_owed().and_then(|()| self.attempt(Writer::try_writing)).is_ok() {
                self.is_failing = false;
                self.health.set_failure(None);
            }
        }
    }

    /// Takes a step that calls depend on. If it fails, the log is failing until a trial succeeds.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        step(&mut self.writer).inspect_err(|error| {
            self.is_failing = true;
            self.health.set_failure(Some(format!("{error:#}")));
        })
    }

    /// Writes the first record of a call, or a later one of `begun`, and gives the event's number.
    fn append(&mut self, draft: &mut Draft, begun: Option<&Begun>) -> Result<u64> {
        if let Some(statement) = self.attempt(|writer| writer.missing_statement(draft.revision()))? {
            self.sync();
            self.attempt(|writer| writer.sign(statement))?;
        }
        let seq = begun.map(|begun| begun.seq().context("the call is not in the log")).transpose()?;
        self.attempt(|writer| writer.append(draft, seq))
    }

    fn call(&mut self, request: Request, ending: Option<Ending>, begun: &Begun) -> Result<()> {
        self.write_owed()?;
        begun.seq.store(self.append(&mut Draft::call(request, ending), None)?, Ordering::Relaxed);
        Ok(())
    }

    fn approval(&mut self, approval: Approval, begun: Begun) -> Result<()> {
        self.append(&mut Draft::approval(approval, begun.handling.clone()), Some(&begun)).map(drop)
    }

    fn end(&mut self, ending: Ending, begun: Begun) -> Result<()> {
        // A call that could not be recorded has not run.
        if begun.seq().is_none() {
            return Ok(());
        }
        let mut draft = Draft::end(ending, begun.handling.clone());
        let Err(error) = self.append(&mut draft, Some(&begun)) else { return Ok(()) };
        draft.omit_payload();
        self.owed.push_back((draft, begun));
        self.write_owed()?;
        Err(error.context("a call's output is left out"))
    }

    fn write_owed(&mut self) -> Result<()> {
        while let Some((mut draft, begun)) = self.owed.pop_front() {
            if let Err(error) = self.append(&mut draft, Some(&begun))
                && begun.seq().is_some()
            {
                self.owed.push_front((draft, begun));
                return Err(error);
            }
        }
        Ok(())
    }

    fn sync(&mut self) {
        if self.unsynced.is_empty() {
            return;
        }
        let synced = self.attempt(Writer::sync);
        for (receipt, begun) in self.unsynced.drain(..) {
            if let (Err(_), Some(begun)) = (&synced, begun) {
                begun.seq.store(0, Ordering::Relaxed);
            }
            receipt(synced.as_ref().copied().map_err(|error| anyhow!("{error:#}")));
        }
    }

    fn sign(&mut self, occasion: Occasion) -> Result<()> {
        self.sync();
        // If they still find no room, readers report those ends as missing.
        _ = self.write_owed();
        self.attempt(|writer| writer.sign(occasion))
    }

    /// The work that no call waits for. Pruning comes first, since it makes room.
    fn maintain(&mut self) {
        let steps = [
            ("prune", self.writer.prune()),
            ("write", self.write_owed().and_then(|()| self.attempt(Writer::check_files))),
            ("sign", self.attempt(Writer::sign_new_records)),
            ("start a new segment of", self.writer.rotate()),
        ];
        for (verb, result) in steps {
            if let Err(error) = result {
                _ = writeln!(std::io::stderr(), "gatewright: cannot {verb} the audit log: {error:#}");
            }
        }
    }
}
