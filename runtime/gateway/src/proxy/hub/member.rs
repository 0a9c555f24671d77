//! One server of a hub. It is started again whenever it fails.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use gatewright_mcp::changes::List;
use gatewright_mcp::joint::names::Prefix;
use tokio::sync::{Semaphore, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout_at};

use super::client::Client;
use super::greeting::{Greeted, Greeting};
use super::pause::Pause;
use crate::enforce::Caller;
use crate::proxy::common::Proxy;
use crate::proxy::identity::{Identity, Values};
use crate::{locked, note};

/// In KiB, for the requests that wait until the server's session takes them.
pub const ROOM: u32 = 16 << 10;
const MAX_WAITING_REPLIES: usize = 1024;

/// A server of the servers file.
pub struct Server {
    pub prefix: Prefix,
    pub proxy: Arc<Proxy>,
    pub identity: Identity,
}

#[derive(Clone)]
enum Status {
    /// A list waits for it until then.
    Starting(Instant),
    Up(Arc<Greeted>),
    Down(String),
}

pub struct Member {
    pub server: Arc<Server>,
    client: Arc<Client>,
    status: watch::Sender<Status>,
    /// What it was told of the caller, and the task that keeps it running.
    run: Mutex<Option<(Result<Values, String>, AbortHandle)>>,
    /// Whether the client has a list without it.
    is_missed: AtomicBool,
    /// The methods of the lists that it has failed to give, until it gives them again.
    pub lagging: Mutex<Vec<&'static str>>,
    pub room: Arc<Semaphore>,
    /// For the client's responses and notifications, which pass the requests.
    pub replies: Arc<Semaphore>,
    /// Keeps requests in their order while they wait.
    pub turn: tokio::sync::Mutex<()>,
}

impl Member {
    pub fn new(server: Arc<Server>, client: Arc<Client>) -> Arc<Self> {
        Arc::new(Self {
            server,
            client,
            status: watch::Sender::new(Status::Starting(Instant::now())),
            run: Mutex::default(),
            is_missed: AtomicBool::new(false),
            lagging: Mutex::default(),
            room: Arc::new(Semaphore::new(ROOM as usize)),
            replies: Arc::new(Semaphore::new(MAX_WAITING_REPLIES)),
            turn: tokio::sync::Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        self.server.prefix.name()
    }

    /// Starts the server, unless it is running with this caller's identity. A new token may have other claims.
    pub fn run_for(self: &Arc<Self>, caller: &Arc<Caller>) {
        let (values, mut run) = (self.server.identity.of(caller), locked(&self.run));
        if run.as_ref().is_some_and(|(running, _)| *running == values) {
            return;
        }
        self.halt(run.take().map(|(_, task)| task));
        let (member, caller, own, holder) =
            (self.clone(), caller.clone(), values.clone(), self.client.holders.subscribe());
        let task = tokio::spawn(async move {
            tokio::select! {
                biased;
                () = member.client.ended() => {}
                () = member.supervise(&caller, own) => {}
            }
            let ending = member.client.ending.borrow().clone().unwrap_or_default();
            member.enter(Status::Down(ending.clone()), &ending);
            drop(holder);
        });
        *run = Some((values, task.abort_handle()));
    }

    /// Makes the next request start it anew.
    pub fn stop(&self) {
        self.halt(locked(&self.run).take().map(|(_, task)| task));
    }

    fn halt(&self, task: Option<AbortHandle>) {
        task.inspect(AbortHandle::abort);
        self.enter(Status::Starting(Instant::now() + self.client.list_time), "the server is starting again");
    }

    /// Ends the session that it had, for this cause.
    fn enter(&self, status: Status, cause: &str) {
        if let Status::Up(old) = self.status.send_replace(status) {
            old.line.session.end(cause);
        }
    }

    /// Sets the status, unless the calling task was replaced, which it notices only at its next pause.
    fn report(&self, status: Status) {
        if locked(&self.run).as_ref().is_some_and(|(_, task)| task.id() == tokio::task::id()) {
            self.enter(status, "");
        }
    }

    async fn supervise(&self, caller: &Arc<Caller>, values: Result<Values, String>) {
        let shared = &self.server.proxy;
        let proxy = match values.and_then(|values| shared.upstream.with(&values)) {
            Ok(upstream) => Arc::new(Proxy { upstream, ..Proxy::clone(shared) }),
            Err(cause) => {
                self.report(Status::Down(cause));
                return std::future::pending().await;
            }
        };
        let greeting = Greeting { client: &self.client, proxy, prefix: &self.server.prefix, caller };
        let (mut pause, mut last_cause) = (Pause::default(), None);
        loop {
            let (cause, was_up) = match greeting.exchange().await.map(Arc::new) {
                Ok(greeted) => {
                    let since = Instant::now();
                    last_cause.take().inspect(|_| note(format_args!("{} is running again", self.name())));
                    locked(&self.lagging).clear();
                    self.report(Status::Up(greeted.clone()));
                    self.announce_if_missed();
                    let cause = greeted.attend(caller).await;
                    pause.note_run(since);
                    (cause, true)
                }
                Err(cause) => (cause, false),
            };
            if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                note(format_args!("{} is not available, and will be tried again: {cause}", self.name()));
            }
            // Most servers that exit come back at once, so after a first failure requests wait for that.
            if was_up && pause.is_first() {
                self.is_missed.store(true, SeqCst);
                self.report(Status::Starting(Instant::now() + self.client.list_time));
            } else {
                self.report(Status::Down(cause));
            }
            pause.wait().await;
        }
    }

    fn announce_if_missed(&self) {
        if self.current().is_some() && self.is_missed.swap(false, SeqCst) {
            self.client.changes.tell(&List::ALL);
        }
    }

    pub fn current(&self) -> Option<Arc<Greeted>> {
        if let Status::Up(greeted) = &*self.status.borrow() { Some(greeted.clone()) } else { None }
    }

    /// Waits while the server is starting. The error is why it is not available.
    pub async fn started(&self, caller: &Caller) -> Result<Arc<Greeted>, String> {
        let mut status = self.status.subscribe();
        let is_settled = |status: &Status| match status {
            Status::Starting(_) => false,
            Status::Up(greeted) => greeted.line.session.ending().is_none(),
            Status::Down(_) => true,
        };
        let greeted = match status.wait_for(is_settled).await.as_deref() {
            Ok(Status::Up(greeted)) => greeted.clone(),
            Ok(Status::Down(cause)) => return Err(cause.clone()),
            _ => return Err("the proxy is stopping".to_owned()),
        };
        // A request with another token may have come meanwhile. One that comes later ends this session first.
        let values = self.server.identity.of(caller);
        let is_own = locked(&self.run).as_ref().is_some_and(|(running, _)| *running == values);
        is_own
            .then_some(greeted)
            .ok_or_else(|| "it has started again for a token with other claims".to_owned())
    }

    /// As [`started`](Self::started), for what the other servers can do without it.
    pub async fn started_in_time(&self, caller: &Caller) -> Option<Arc<Greeted>> {
        let deadline =
            if let Status::Starting(deadline) = *self.status.borrow() { deadline } else { Instant::now() };
        timeout_at(deadline, self.started(caller)).await.ok()?.ok()
    }

    /// Tells the client of new lists once the server is up.
    pub fn note_missed(&self) {
        self.is_missed.store(true, SeqCst);
        self.announce_if_missed();
    }
}
