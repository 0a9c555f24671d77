//! Makes several servers look like one to a client.
//!
//! The hub judges nothing. It is the client of an ordinary session with each server, so each message meets that
//! server's policies under its own names. Every request runs in a task of its own, so no server delays another.

mod calls;
mod client;
mod greeting;
mod line;
mod listen;
mod lists;
mod member;
mod order;
mod pause;
mod replies;
mod requests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use gatewright_eval::json::Json;
use gatewright_mcp::changes::List;
use gatewright_mcp::joint::Era;
use gatewright_mcp::message::{INVALID_REQUEST, Message};
use gatewright_mcp::method::BATCHING_VERSION;
use hyper::StatusCode;
use tokio::sync::{Semaphore, oneshot, watch};

use super::call::Sink;
use super::changes::Changes;
use super::common::Proxy;
use super::from_client::{Accepted, Arrival, accept_each};
use crate::enforce::Answer;
use crate::{locked, random};
use calls::Parked;
use client::Client;
use line::Line;
pub use member::Server;
use member::{Member, ROOM};

/// Past this many, requests are refused. Those for one server have a smaller limit of their own.
const MAX_JOINT_REQUESTS: usize = 256;

pub struct Servers {
    pub all: Vec<Arc<Server>>,
    /// How long a list waits for one server.
    pub list_time: Duration,
}

pub struct Hub {
    client: Arc<Client>,
    members: Vec<Arc<Member>>,
    parked: Arc<Parked>,
    /// By a serial number, since a client may repeat an id.
    open: watch::Sender<HashMap<u64, Open>>,
    joint_places: Arc<Semaphore>,
    last_heard: Mutex<Instant>,
}

struct Open {
    id: String,
    is_endless: bool,
    /// Dropping it cancels the request.
    _wanted: oneshot::Sender<()>,
}

impl Hub {
    pub fn open(
        proxy: Arc<Proxy>,
        servers: &Servers,
        stream: Option<&Sink>,
        changes: Changes,
    ) -> Result<Arc<Self>> {
        let client = Arc::new(Client {
            id: hex::encode(random::<16>()?),
            proxy,
            stream: stream.map(Sink::downgrade),
            changes,
            list_time: servers.list_time,
            introduction: Mutex::default(),
            has_begun: watch::Sender::new(false),
            ending: watch::Sender::new(None),
            holders: watch::Sender::new(()),
            questions: Mutex::default(),
            serials: 0.into(),
        });
        Ok(Arc::new(Self {
            members: servers.all.iter().map(|server| Member::new(server.clone(), client.clone())).collect(),
            client,
            parked: Arc::default(),
            open: watch::Sender::default(),
            joint_places: Arc::new(Semaphore::new(MAX_JOINT_REQUESTS)),
            last_heard: Mutex::new(Instant::now()),
        }))
    }

    pub async fn accept(self: &Arc<Self>, root: Json<'_>, arrival: &Arrival) -> Accepted {
        *locked(&self.last_heard) = Instant::now();
        if root.items().next().is_none() || self.client.introduction().version != BATCHING_VERSION {
            return self.message(root, arrival).await;
        }
        let arrival = &arrival.of_batch(&self.client.proxy.limits);
        accept_each(root, |message| self.message(message, arrival)).await
    }

    async fn message(self: &Arc<Self>, root: Json<'_>, arrival: &Arrival) -> Accepted {
        let refusal = match Message::read(root) {
            Ok(Message::Request { id, method, params }) => match self.request(id, &method, params, arrival) {
                Ok(()) => return Accepted::Answered,
                Err(refusal) => refusal,
            },
            Ok(Message::Notification { method, params }) => {
                self.notification(&method, params, &arrival.caller);
                return Accepted::Noted;
            }
            Ok(Message::Response { id, part, body }) => {
                id.into_iter().for_each(|id| self.response(id, part, body, &arrival.caller));
                return Accepted::Noted;
            }
            Err(cause) => Answer::refused(StatusCode::BAD_REQUEST, INVALID_REQUEST, cause),
        };
        arrival.refuse_in_turn(&self.client.proxy, &self.client.id, Some(root), refusal).await
    }

    fn lines(&self) -> impl Iterator<Item = (Arc<Line>, Era)> {
        self.members.iter().filter_map(|member| member.current()).map(|own| (own.line.clone(), own.era))
    }

    pub fn id(&self) -> &str {
        &self.client.id
    }

    /// The lists whose changes the client hears of outside any subscription.
    pub fn offered_lists(&self) -> Vec<List> {
        let has_session = *self.client.has_begun.borrow() && self.client.introduction().era == Era::Sessions;
        List::ALL.into_iter().filter(|_| has_session).collect()
    }

    pub fn idle_time(&self) -> Option<Duration> {
        self.open.borrow().is_empty().then(|| locked(&self.last_heard).elapsed())
    }

    pub async fn delivered(&self) {
        for member in &self.members {
            drop(member.room.acquire_many(ROOM).await);
            if let Some(greeted) = member.current() {
                greeted.line.session.backlog.emptied().await;
            }
        }
    }

    pub async fn drained(&self) {
        _ = self.open.subscribe().wait_for(|all| all.values().all(|open| open.is_endless)).await;
    }

    pub fn end(&self, cause: &str) {
        self.client
            .ending
            .send_if_modified(|ending| ending.is_none() && ending.replace(cause.to_owned()).is_none());
        self.lines().for_each(|(line, _)| line.session.end(cause));
    }

    pub fn ending(&self) -> Option<String> {
        self.client.ending.borrow().clone()
    }

    pub async fn ended(&self) {
        self.client.ended().await;
    }

    pub async fn released(&self) {
        self.ended().await;
        self.client.holders.closed().await;
    }
}
