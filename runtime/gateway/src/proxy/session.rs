//! One client's conversation with the server: the calls that are open, and how it ends.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use gatewright_eval::json::{Json, Kind};
use ring::rand;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::Gate;
use super::call::{Answer, Call, Sink};
use super::judge::Caller;
use super::method::Purpose;
use super::mirror::Binding;
use super::upstream::Link;
use crate::{locked, note};

/// More calls than this wait until one ends.
const MAX_OPEN_CALLS: u32 = 256;
const MAX_REMEMBERED: usize = 10_000;
/// Starts the ids, tokens and cursors that the proxy makes up.
const ALIAS: &str = "\"gatewright-";
const SWEEP: Duration = Duration::from_millis(250);
const RELEASE_TIME: Duration = Duration::from_secs(5);

/// A map that forgets its oldest entries.
pub struct Recent<V> {
    entries: HashMap<String, V>,
    order: VecDeque<String>,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), order: VecDeque::new() }
    }
}

impl<V> Recent<V> {
    pub fn insert(&mut self, key: String, value: V) {
        if self.entries.insert(key.clone(), value).is_none() {
            self.order.push_back(key);
        }
        if self.order.len() > MAX_REMEMBERED {
            self.order.pop_front().map(|oldest| self.entries.remove(&oldest));
        }
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.entries.get(key)
    }
}

pub struct State {
    /// By the id that the server knows, as canonical JSON.
    pub calls: HashMap<String, Call>,
    /// The tool that started each task.
    pub tasks: Recent<Option<String>>,
    pub bindings: Recent<Arc<[Binding]>>,
    /// The server's cursors that redaction would have broken, by their aliases.
    pub cursors: Recent<String>,
    /// With the newest claims.
    pub caller: Arc<Caller>,
    /// For messages that belong to no call.
    pub stream: Option<Sink>,
    pub last_heard: Instant,
    aliases: u64,
    /// Whether a late answer may yet come for an id that the client is free to use again.
    has_abandoned: bool,
}

impl State {
    pub fn alias(&mut self) -> String {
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
    pub gate: Arc<Gate>,
    pub id: String,
    /// Whether it serves the requests without a session of all of one identity's clients.
    pub is_shared: bool,
    pub link: Link,
    pub places: Arc<Semaphore>,
    state: Mutex<State>,
    /// Why the session is over, once it is.
    ending: watch::Sender<Option<String>>,
}

impl Session {
    pub fn open(gate: Arc<Gate>, caller: Arc<Caller>, stream: Option<Sink>) -> Result<Arc<Self>> {
        let random = rand::generate(&rand::SystemRandom::new())
            .map_err(|_| anyhow::anyhow!("there is no randomness"))?;
        let (link, process) = Link::open(&gate)?;
        let session = Arc::new(Self {
            id: hex::encode::<[u8; 16]>(random.expose()),
            is_shared: stream.is_none(),
            link,
            places: Arc::new(Semaphore::new(MAX_OPEN_CALLS as usize)),
            state: Mutex::new(State {
                calls: HashMap::new(),
                tasks: Recent::default(),
                bindings: Recent::default(),
                cursors: Recent::default(),
                caller,
                stream,
                last_heard: Instant::now(),
                aliases: 0,
                has_abandoned: false,
            }),
            ending: watch::Sender::new(None),
            gate,
        });
        let (own, running) = (session.clone(), session.gate.sessions.subscribe());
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
        let is_free = !self.is_shared && !state.has_abandoned && !state.calls.contains_key(id.raw());
        if is_free && is_faithful(id) { id.raw().to_owned() } else { state.alias() }
    }

    /// Waits for the server's answer to `call`, unless the session is over.
    pub fn register(&self, key: String, call: Call) -> bool {
        let mut state = self.state();
        let refusal =
            self.ending().or_else(|| state.calls.contains_key(&key).then(|| "its id is in use".to_owned()));
        let Some(cause) = refusal else { return state.calls.insert(key, call).is_none() };
        drop(state);
        self.finish(call, Answer::failed(&format!("The call failed: {cause}.")));
        false
    }

    pub fn finish(&self, call: Call, answer: Answer) {
        call.finish(&self.gate, &self.id, answer);
    }

    /// Ends a call without the server's answer, and tells whether it was open.
    pub fn abandon(&self, key: &str, answer: Answer) -> bool {
        let mut state = self.state();
        let Some(mut call) = state.calls.remove(key) else { return false };
        state.has_abandoned = true;
        drop(state);
        call.hang_up.take().map(|hang_up| hang_up.send(()));
        self.finish(call, answer);
        true
    }

    pub fn fail(&self, key: &str, cause: &str) -> bool {
        self.abandon(key, Answer::failed(&format!("The call failed: {cause}.")))
    }

    pub fn keys_where(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<String> {
        self.state().calls.iter().filter(|(_, call)| is_wanted(call)).map(|(key, _)| key.clone()).collect()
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
        if let Some(log) = &self.gate.log {
            log.close_session(self.id.clone(), |signed| {
                signed.unwrap_or_else(|error| note(format_args!("cannot sign the audit log: {error:#}")))
            });
        }
    }

    /// Waits until no call is open, apart from subscriptions.
    pub async fn drained(&self) {
        while !self.keys_where(|call| call.purpose != Some(Purpose::Listen)).is_empty() {
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Fails the open calls and lets go of the server.
    pub fn end(&self, cause: &str) {
        self.ending.send_if_modified(|ending| ending.is_none() && ending.replace(cause.to_owned()).is_none());
        self.keys_where(|_| true).iter().for_each(|key| _ = self.fail(key, cause));
        self.state().stream = None;
    }

    pub fn ending(&self) -> Option<String> {
        self.ending.borrow().clone()
    }

    pub async fn ended(&self) {
        _ = self.ending.subscribe().wait_for(Option::is_some).await;
    }
}
