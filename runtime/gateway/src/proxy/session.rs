//! One client's conversation with the server: the calls that are open, and how it ends.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use gatewright_eval::json::{Json, Kind};
use gatewright_mcp::call::Topic;
use gatewright_mcp::method::Purpose;
use gatewright_mcp::routing;
use hyper::HeaderMap;
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio::time::{sleep, timeout};

use super::backlog::{Backlog, Waiting};
use super::call::{Call, NO_AUDIT, Sink, is_written};
use super::common::Proxy;
use super::upstream::{Link, Outbound};
use crate::enforce::{Answer, Caller, Conversation};
use crate::{locked, note, random};

/// More calls than this wait until one ends.
const MAX_OPEN_CALLS: u32 = 256;
/// Starts the ids and progress tokens that the proxy makes up.
const ALIAS: &str = "\"gatewright-";
const SWEEP: Duration = Duration::from_millis(250);
const RELEASE_TIME: Duration = Duration::from_secs(5);

pub struct Held {
    /// The client's own id, as JSON text.
    pub id: String,
    /// Ends the call with this answer.
    pub stop: oneshot::Sender<Answer>,
}

pub struct State {
    /// Those that are open or waiting, by the id that the server knows, as canonical JSON.
    pub calls: HashMap<String, Call>,
    /// Those that are still being judged, since they wait for the store or for a person. Their keys are taken too.
    pub held: HashMap<String, Held>,
    /// Whether the client can be asked for an approval while a call waits.
    pub takes_questions: bool,
    /// Where each answer to such a question goes, by the question's id.
    pub questions: HashMap<String, oneshot::Sender<Option<bool>>>,
    pub questions_asked: u64,
    /// Whether the revision that was agreed has batches.
    pub has_batches: bool,
    /// With the newest claims.
    pub caller: Arc<Caller>,
    /// For messages that belong to no call.
    pub stream: Option<Sink>,
    pub last_heard: Instant,
    /// The keys of the calls that the server has.
    open: HashSet<String>,
    aliases: u64,
    /// Whether a late answer may yet come for an id that the client is free to use again.
    has_abandoned: bool,
}

impl State {
    /// The calls that the server has, with their keys. There are few, however many wait.
    pub fn open_calls(&self) -> impl Iterator<Item = (&String, &Call)> {
        self.open.iter().filter_map(|key| self.calls.get_key_value(key))
    }

    /// Takes a call that the server has.
    pub fn take_open(&mut self, key: &str) -> Option<Call> {
        self.open.remove(key).then(|| self.calls.remove(key)).flatten()
    }

    /// The tool, prompt or resource that the server is working on, if there is just one.
    pub fn running(&self) -> Option<Topic> {
        let mut topics = self
            .open_calls()
            .filter(|(_, call)| call.exchange.brings_output())
            .map(|(_, call)| &call.exchange.topic);
        let first = topics.next()?;
        topics.all(|topic| topic == first).then(|| first.clone())
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("{ALIAS}{}\"", self.aliases)
    }
}

pub fn is_alias(json: &str) -> bool {
    json.starts_with(ALIAS)
}

/// Whether every server echoes the id as it is: none rounds it, or takes its text for a number.
fn is_faithful(id: Json) -> bool {
    let text = id.raw();
    match id.kind() {
        Kind::Number => text.len() < 10 && text.bytes().all(|byte| byte.is_ascii_digit()),
        _ => {
            text.is_ascii()
                && !text.contains('\\')
                && !is_alias(text)
                && text.trim_matches('"').trim().parse::<f64>().is_err()
        }
    }
}

pub struct Session {
    pub proxy: Arc<Proxy>,
    pub id: String,
    /// In the ids of its own questions to the client. Unlike `id`, it gives no access, so a client may log it.
    pub question_tag: String,
    pub conversation: Conversation,
    pub link: Link,
    pub backlog: Backlog,
    places: Arc<Semaphore>,
    state: Mutex<State>,
    /// Why the session is over, once it is.
    ending: watch::Sender<Option<String>>,
}

impl Session {
    pub fn open(proxy: Arc<Proxy>, caller: Arc<Caller>, stream: Option<Sink>) -> Result<Arc<Self>> {
        let (id, (backlog, waiting)) = (hex::encode(random::<16>()?), Backlog::new());
        let (link, process) = Link::open(&proxy.upstream, &proxy.limits, proxy.call_time)?;
        let session = Arc::new(Self {
            id,
            question_tag: hex::encode(random::<16>()?),
            conversation: Conversation::new(stream.is_none()),
            link,
            backlog,
            places: Arc::new(Semaphore::new(MAX_OPEN_CALLS as usize)),
            state: Mutex::new(State {
                calls: HashMap::new(),
                held: HashMap::new(),
                takes_questions: false,
                questions: HashMap::new(),
                questions_asked: 0,
                has_batches: false,
                open: HashSet::new(),
                caller,
                stream,
                last_heard: Instant::now(),
                aliases: 0,
                has_abandoned: false,
            }),
            ending: watch::Sender::new(None),
            proxy,
        });
        let (own, running) = (session.clone(), session.proxy.sessions.subscribe());
        tokio::spawn(session.clone().forward(waiting));
        tokio::spawn(async move {
            tokio::join!(own.sweep(), own.link.attend(&own, process));
            drop(running);
        });
        Ok(session)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// The id for the server. A wrong match of answer to call would apply another tool's rules.
    pub fn key_for(&self, id: Json) -> String {
        let mut state = self.state();
        let is_free = !self.conversation.is_shared
            && !state.has_abandoned
            && !state.calls.contains_key(id.raw())
            && !state.held.contains_key(id.raw());
        if is_free && is_faithful(id) { id.raw().to_owned() } else { state.alias() }
    }

    /// Waits for the server's answer to `call`, unless the session is over.
    pub fn register(&self, key: String, call: Call) -> bool {
        let mut state = self.state();
        state.held.remove(&key);
        let refusal =
            self.ending().or_else(|| state.calls.contains_key(&key).then(|| "its id is in use".to_owned()));
        let Some(cause) = refusal else { return state.calls.insert(key, call).is_none() };
        drop(state);
        self.finish(call, Answer::failed(&format!("The call failed: {cause}.")));
        false
    }

    /// Sends the backlog to the server in order, for as long as the session lasts.
    async fn forward(self: Arc<Self>, mut backlog: mpsc::UnboundedReceiver<Waiting>) {
        let forwarding = async {
            while let Some(Waiting { outbound, receipt, _room, _lease }) = backlog.recv().await {
                let is_recorded = match receipt {
                    Some(receipt) => is_written(receipt).await,
                    None => true,
                };
                match &outbound.call {
                    Some((key, _)) if !is_recorded => _ = self.abandon(key, Answer::failed(NO_AUDIT)),
                    Some((key, _)) if !self.open_call(key).await => {}
                    _ => self.link.send(&self, outbound).await,
                }
            }
        };
        tokio::select! {
            () = forwarding => {}
            () = self.ended() => {}
        }
    }

    /// Waits for a place among the open calls, and tells whether the call is still wanted then.
    async fn open_call(&self, key: &str) -> bool {
        if !self.state().calls.contains_key(key) {
            return false;
        }
        let place = self.places.clone().acquire_owned().await.ok();
        let mut state = self.state();
        let Some(call) = state.calls.get_mut(key) else { return false };
        call.permit = place;
        call.deadline =
            (call.exchange.purpose() != Some(Purpose::Listen)).then(|| Instant::now() + self.proxy.call_time);
        state.open.insert(key.to_owned())
    }

    pub fn finish(&self, call: Call, mut answer: Answer) {
        call.exchange.hide_known_values(&self.conversation, &mut answer);
        call.finish(&self.proxy, &self.id, answer);
    }

    /// Ends a call without the server's answer, and tells whether the server had it.
    pub fn abandon(&self, key: &str, answer: Answer) -> bool {
        let mut state = self.state();
        if let Some(held) = state.held.remove(key) {
            state.has_abandoned = true;
            _ = held.stop.send(answer);
            return false;
        }
        let Some(mut call) = state.calls.remove(key) else { return false };
        // If it is still waiting, its id must not be taken for that of a later call either.
        state.has_abandoned = true;
        let was_open = state.open.remove(key);
        drop(state);
        call.hang_up.take().map(|hang_up| hang_up.send(()));
        self.finish(call, answer);
        was_open
    }

    pub fn fail(&self, key: &str, cause: &str) -> bool {
        self.abandon(key, Answer::failed(&format!("The call failed: {cause}.")))
    }

    pub fn keys_where(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<String> {
        self.state().calls.iter().filter(|(_, call)| is_wanted(call)).map(|(key, _)| key.clone()).collect()
    }

    /// Tells the server that nobody waits for a call any more.
    pub async fn withdraw(self: &Arc<Self>, key: &str) {
        if !(self.conversation.is_shared && self.link.is_http()) {
            let text = routing::cancellation(key);
            self.link.send(self, Outbound { text, headers: HeaderMap::new(), call: None }).await;
        }
    }

    /// Fails the calls that the server has left unanswered for too long. At the end, signs the log.
    async fn sweep(self: &Arc<Self>) {
        while timeout(SWEEP, self.ended()).await.is_err() {
            let now = Instant::now();
            for key in self.keys_where(|call| call.deadline.is_some_and(|deadline| deadline < now)) {
                if self.fail(&key, "the server gave no usable answer in time") {
                    let session = self.clone();
                    tokio::spawn(async move { session.withdraw(&key).await });
                }
            }
        }
        _ = timeout(RELEASE_TIME, self.places.acquire_many(MAX_OPEN_CALLS)).await;
        if let Some(log) = &self.proxy.log {
            log.close_session(self.id.clone(), |signed| {
                signed.unwrap_or_else(|error| note(format_args!("cannot sign the audit log: {error:#}")))
            });
        }
    }

    /// Waits until nothing is waiting and no call is open, apart from subscriptions.
    pub async fn drained(&self) {
        let is_open =
            || self.state().calls.values().any(|call| call.exchange.purpose() != Some(Purpose::Listen));
        self.backlog.emptied().await;
        while is_open() || !self.state().held.is_empty() {
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Fails the open calls and lets go of the server.
    pub fn end(&self, cause: &str) {
        self.ending.send_if_modified(|ending| ending.is_none() && ending.replace(cause.to_owned()).is_none());
        let held = Vec::from_iter(self.state().held.keys().cloned());
        held.iter().chain(&self.keys_where(|_| true)).for_each(|key| _ = self.fail(key, cause));
        self.state().stream = None;
    }

    pub fn ending(&self) -> Option<String> {
        self.ending.borrow().clone()
    }

    pub async fn ended(&self) {
        _ = self.ending.subscribe().wait_for(Option::is_some).await;
    }
}
