//! A server that runs as a child process and speaks on its standard streams.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use gatewright_mcp::message::one_line;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Child;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::listener::Listener;
use super::remote::UPSTREAM_TOKEN_VARIABLE;
use super::{multiline, stderr};
use crate::budget::{Budget, Lease, yielding_thread};
use crate::proxy::lines::{Lines, TooLong};
use crate::{Limits, note};

/// How long the server gets at each step: to exit once its input closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// How many lines wait for the server to read them. The client's take at most half of the places.
const PLACES: u32 = 256;
/// A line of the client's takes one place for each this many bytes.
const BYTES_PER_PLACE: usize = 4 << 10;

/// A server of which each session gets a process of its own.
#[derive(Clone)]
pub struct Command {
    pub(super) words: Vec<OsString>,
    /// Changes to the proxy's own, in order. None unsets a variable.
    pub environment: Vec<(String, Option<String>)>,
    pub folder: Option<PathBuf>,
    pub(super) multiline: Arc<Mutex<multiline::Patterns>>,
    pub(super) record: Arc<Record>,
}

/// How its processes have done.
#[derive(Default)]
pub(super) struct Record {
    pub running: AtomicUsize,
    pub has_spoken: AtomicBool,
    /// Whether one has failed to start or has gone by itself since one last spoke.
    pub has_failed: AtomicBool,
}

impl Command {
    /// `words` are a program and its arguments.
    pub fn new(words: Vec<OsString>) -> Self {
        Self {
            words,
            environment: Vec::new(),
            folder: None,
            multiline: Arc::default(),
            record: Arc::default(),
        }
    }
}

/// A line that waits for the server to read it.
struct Queued {
    line: String,
    _lease: Lease,
    _places: Option<OwnedSemaphorePermit>,
}

/// The server's standard input.
pub struct Input {
    queue: mpsc::Sender<Queued>,
    client_places: Arc<Semaphore>,
    budget: Budget,
}

impl Input {
    pub async fn send(&self, text: String) {
        let (_lease, wanted) = (self.budget.requests.charge(text.len()), text.len() / BYTES_PER_PLACE + 1);
        let places = self.client_places.clone().acquire_many_owned(wanted.min(PLACES as usize / 2) as u32);
        _ = self.queue.send(Queued { line: one_line(text) + "\n", _lease, _places: places.await.ok() }).await;
    }

    pub async fn reply(&self, text: String) {
        let _lease = self.budget.replies.charge(text.len());
        _ = self.queue.send(Queued { line: one_line(text) + "\n", _lease, _places: None }).await;
    }
}

pub struct Process {
    child: Child,
    input: mpsc::Receiver<Queued>,
    command: Arc<Command>,
    limits: Limits,
    patience: Duration,
}

impl Process {
    pub fn start(command: Arc<Command>, limits: Limits, patience: Duration) -> Result<(Input, Self)> {
        let (program, arguments) = command.words.split_first().context("there is no command to run")?;
        let mut child = tokio::process::Command::new(program);
        child.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let secrets = [
            gatewright_audit::SECRET_VARIABLE,
            UPSTREAM_TOKEN_VARIABLE,
            crate::serve::TOKEN_VARIABLE,
            gatewright_eval::redact::pseudonym::KEY_VARIABLE,
        ];
        for variable in
            secrets.into_iter().chain(crate::state::SECRET_VARIABLES).chain(crate::allocator::own_variables())
        {
            child.env_remove(variable);
        }
        for (name, value) in &command.environment {
            match value {
                Some(value) => child.env(name, value),
                None => child.env_remove(name),
            };
        }
        if let Some(folder) = &command.folder {
            child.current_dir(folder);
        }
        // A group of its own lets a launcher such as npx be ended with all that it started.
        let child = child.process_group(0).kill_on_drop(true).spawn();
        let child = child
            .inspect_err(|_| command.record.has_failed.store(true, Relaxed))
            .with_context(|| format!("cannot start {}", program.display()))?;
        let ((queue, input), budget) = (mpsc::channel(PLACES as usize), limits.budget.clone());
        let client_places = Arc::new(Semaphore::new(PLACES as usize / 2));
        Ok((Input { queue, client_places, budget }, Self { child, input, command, limits, patience }))
    }

    pub async fn attend(self, listener: &Arc<impl Listener>) {
        let Self { mut child, mut input, command, limits, patience } = self;
        let (Some(mut stdin), Some(stdout), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return listener.lose_server("the server has no standard streams");
        };
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let record = &command.record;
        record.running.fetch_add(1, Relaxed);
        let mut logging = tokio::spawn({
            let (listener, share) = (listener.clone(), limits.budget.replies.clone());
            let label = listener.name().map_or("server".to_owned(), |name| format!("server {name}"));
            stderr::print(errors, label, command.multiline.clone(), share, move |text| listener.mask(text))
        });
        let writing = async {
            while let Some(queued) = input.recv().await {
                match timeout(patience, stdin.write_all(queued.line.as_bytes())).await {
                    Ok(Ok(())) => {}
                    Ok(Err(_)) => break,
                    Err(_) => return listener.lose_server("the server has stopped reading"),
                }
            }
            // What it has written may still be on its way.
            sleep(GRACE).await;
        };
        let reading = async {
            let mut lines = Lines::new(stdout, limits.bytes, &limits.budget.replies);
            while let Some(line) = lines.next().await {
                match line {
                    Ok(line) => {
                        if line.bytes.starts_with(b"{") {
                            record.has_spoken.store(true, Relaxed);
                            record.has_failed.store(false, Relaxed);
                        }
                        yielding_thread(line.bytes.len(), listener.receive(&line.bytes, None)).await;
                    }
                    Err(line) if may_be_message(&line) => listener.lose_answer(&limits.too_large()),
                    Err(_) => note("withheld a line of the server's: it is no JSON-RPC message"),
                }
            }
        };
        let has_failed = tokio::select! {
            () = writing => true,
            () = reading => true,
            () = async { _ = child.wait().await; sleep(GRACE).await } => true,
            () = listener.done() => false,
        };
        record.has_failed.fetch_or(has_failed, Relaxed);
        record.running.fetch_sub(1, Relaxed);
        listener.lose_server("the server has exited");
        // Notifications that came just before the end still reach the server.
        let flush = async {
            while let Ok(queued) = input.try_recv()
                && stdin.write_all(queued.line.as_bytes()).await.is_ok()
            {}
        };
        _ = timeout(GRACE, flush).await;
        drop((stdin, input));
        for signal in [Signal::TERM, Signal::KILL] {
            _ = timeout(GRACE, child.wait()).await;
            if group.is_none_or(|group| kill_process_group(group, signal).is_err()) {
                break;
            }
        }
        _ = timeout(GRACE, child.kill()).await;
        _ = timeout(GRACE, &mut logging).await;
        logging.abort();
    }
}

fn may_be_message(TooLong { start }: &TooLong) -> bool {
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let first = start.strip_prefix(b"[").unwrap_or(start).trim_ascii_start().first();
    first.is_none_or(|first| *first == b'{')
}
