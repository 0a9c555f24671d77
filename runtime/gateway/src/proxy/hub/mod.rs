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

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use gatewright_eval::json::Json;
use gatewright_mcp::call::Request;
use gatewright_mcp::changes::List;
use gatewright_mcp::headers::Mirrored;
use gatewright_mcp::joint::handshake::{self, Introduction, PING, PROGRESS, ROOTS_CHANGED, SET_LEVEL};
use gatewright_mcp::joint::lists::{Listing, for_servers};
use gatewright_mcp::joint::{self, Era, names};
use gatewright_mcp::json::{at, replaced};
use gatewright_mcp::message::{self, FAILED, INVALID_REQUEST, Message, Part, UNKNOWN_METHOD, reread};
use gatewright_mcp::method::{BATCHING_VERSION, CANCELLED, INITIALIZE, Method, Purpose};
use gatewright_mcp::routing::{CANCELLED_REQUEST, REPORTED_PROGRESS};
use hyper::StatusCode;
use tokio::sync::{oneshot, watch};

use super::batch;
use super::call::Sink;
use super::changes::Changes;
use super::common::Proxy;
use super::from_client::{Accepted, Arrival};
use crate::enforce::{Answer, Caller};
use crate::{locked, random};
use calls::{Call, Parked};
use client::{Client, Reply};
use line::Line;
pub use member::Server;
use member::{Member, ROOM};
use order::Order;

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
    joint_places: Arc<tokio::sync::Semaphore>,
    last_heard: Mutex<Instant>,
}

struct Open {
    id: String,
    is_endless: bool,
    /// Dropping it cancels the request.
    _wanted: oneshot::Sender<()>,
}

/// The error is the proxy's own answer, with the server that it is about.
type Work = Pin<Box<dyn Future<Output = Result<Reply, (Arc<Proxy>, Answer)>> + Send>>;

fn ready(reply: Reply) -> Work {
    Box::pin(std::future::ready(Ok(reply)))
}

fn too_many() -> Answer {
    let cause = "too many calls are waiting for the server. It was not made, so it can be sent again";
    Answer::refused(StatusCode::TOO_MANY_REQUESTS, FAILED, cause)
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
            joint_places: Arc::new(tokio::sync::Semaphore::new(MAX_JOINT_REQUESTS)),
            last_heard: Mutex::new(Instant::now()),
        }))
    }

    pub async fn accept(self: &Arc<Self>, root: Json<'_>, arrival: &Arrival) -> Accepted {
        *locked(&self.last_heard) = Instant::now();
        if root.items().next().is_none() || self.client.introduction().version != BATCHING_VERSION {
            return self.message(root, arrival).await;
        }
        let sink = batch::gather(arrival.sink.clone(), &self.client.proxy.limits);
        let arrival = Arrival { caller: arrival.caller.clone(), headers: arrival.headers.clone(), sink };
        let (mut accepted, messages) = (Accepted::Noted, root.items().collect::<Vec<_>>());
        for message in messages {
            if !matches!(self.message(message, &arrival).await, Accepted::Noted) {
                accepted = Accepted::Answered;
            }
        }
        accepted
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

    fn request(
        self: &Arc<Self>,
        id: Json,
        method: &str,
        params: Option<Json>,
        arrival: &Arrival,
    ) -> Result<(), Answer> {
        let era = Era::of_request(params);
        let status = if era == Era::Modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
        let method = Method::of(method)
            .ok_or_else(|| Answer::refused(status, UNKNOWN_METHOD, "its method is not known"))?;
        let mirrored = Mirrored { method: method.name, params, bindings: &[] };
        if let Some(header) = arrival.headers.as_ref().and_then(|headers| joint::mismatch(&mirrored, headers))
        {
            return Err(Answer::contradiction(&header));
        }
        let (client, caller, sink) = (self.client.clone(), arrival.caller.clone(), arrival.sink.clone());
        let order = Order { client, caller, id: id.raw().to_owned(), method, era, sink };
        let request = Request { method, params };
        let work = match handshake::unsupported_version(params) {
            Some(body) => ready(Reply { status: StatusCode::BAD_REQUEST, part: Part::Error, body }),
            None if method.name == PING => ready(Reply::result("{}".to_owned())),
            None => {
                self.meet(request);
                match names::is_for_one_server(request) {
                    true => self.call(&order, request, arrival)?,
                    false => self.joint_work(&order, request)?,
                }
            }
        };
        self.start(order, work);
        Ok(())
    }

    /// Notes what the client says of itself in its first request, or in a handshake that starts over.
    fn meet(&self, request: Request) {
        let is_opening = request.method.name == INITIALIZE;
        let mut introduction = locked(&self.client.introduction);
        if is_opening || introduction.is_none() {
            *introduction = Some(Introduction::of(request.params));
            drop(introduction);
            self.members.iter().for_each(|member| member.stop());
        }
        self.client
            .has_begun
            .send_if_modified(|has_begun| std::mem::replace(has_begun, !is_opening) == is_opening);
    }

    fn call(&self, order: &Order, request: Request, arrival: &Arrival) -> Result<Work, Answer> {
        let routed = self
            .members
            .iter()
            .find_map(|member| Some((member.clone(), member.server.prefix.for_server(request)?)));
        let (member, params) = routed.ok_or_else(|| {
            Answer::invalid("what it names has no server's prefix. Take the name from a list")
        })?;
        let size = u32::try_from(params.len() >> 10).map_or(ROOM, |size| (size + 1).min(ROOM));
        let room = member.room.clone().try_acquire_many_owned(size).map_err(|_| too_many())?;
        let waiting = Some((room, self.client.proxy.limits.budget.requests.charge(params.len())));
        let headers = arrival
            .headers
            .as_ref()
            .map(|headers| joint::headers_for_server(headers, request.method, &params));
        member.run_for(&order.caller);
        let call = Call {
            order: order.clone(),
            member: member.clone(),
            params,
            headers,
            parked: self.parked.clone(),
            waiting,
        };
        Ok(Box::pin(async move {
            call.run().await.map_err(|cause| {
                let text = format!("The call failed: {} is not available, because {cause}.", member.name());
                (member.server.proxy.clone(), Answer::failed(&text))
            })
        }))
    }

    /// The work for a request that concerns all servers.
    fn joint_work(&self, order: &Order, request: Request) -> Result<Work, Answer> {
        let place = self.joint_places.clone().try_acquire_owned().map_err(|_| too_many())?;
        let (order, members) = (order.clone(), self.members.clone());
        members.iter().for_each(|member| member.run_for(&order.caller));
        let with_members = |each: Vec<Option<String>>| {
            self.members
                .iter()
                .zip(each)
                .filter_map(|(member, params)| Some((member.clone(), params?)))
                .collect()
        };
        let work: Pin<Box<dyn Future<Output = Reply> + Send>> = match Listing::of(request.method) {
            Some(listing) => {
                let each = for_servers(request, members.iter().map(|member| member.name()));
                let each =
                    each.ok_or_else(|| Answer::invalid("its cursor is not one that the proxy gave"))?;
                Box::pin(lists::joined(order, listing, with_members(each)))
            }
            None if request.method.purpose == Purpose::Listen => {
                let own =
                    |member: &Arc<Member>| member.server.prefix.subscription_for_server(request.params?);
                let parts = with_members(members.iter().map(own).collect());
                Box::pin(listen::listen(order, members, parts))
            }
            None if request.method.name == SET_LEVEL => {
                let level = handshake::level_in(request.params)
                    .ok_or_else(|| Answer::invalid("it names no level"))?;
                locked(&self.client.introduction).get_or_insert_default().log_level = Some(level);
                for greeted in members.iter().filter_map(|member| member.current()) {
                    let caller = order.caller.clone();
                    tokio::spawn(async move { greeted.set_log_level(&caller).await });
                }
                Box::pin(std::future::ready(Reply::result("{}".to_owned())))
            }
            None => Box::pin(welcome(order, members)),
        };
        Ok(Box::pin(async move {
            let _place = place;
            Ok(work.await)
        }))
    }

    /// Does the work unless it is cancelled, and answers the client.
    fn start(self: &Arc<Self>, order: Order, work: Work) {
        let (serial, (_wanted, unwanted)) = (self.client.serial(), oneshot::channel());
        let open =
            Open { id: order.id.clone(), is_endless: order.method.purpose == Purpose::Listen, _wanted };
        self.open.send_modify(|all| _ = all.insert(serial, open));
        let hub = self.clone();
        tokio::spawn(async move {
            let Order { client, caller, id, method, sink, .. } = order;
            let outcome = tokio::select! {
                biased;
                outcome = work => Some(outcome),
                _ = unwanted => None,
                // Without a session, closing a call's stream cancels it.
                () = sink.closed(), if client.stream.is_none() => None,
                () = client.ended() => Some(Ok(Reply::failed(&hub.ending().unwrap_or_default()))),
            };
            match outcome {
                Some(Ok(Reply { status, part, body })) => {
                    _ = sink.send(client.outgoing(message::response(&id, part, &body), Some(status))).await;
                }
                Some(Err((proxy, answer))) => {
                    let request = joint::message(Some(&id), method.name, "{}");
                    let (request, arrival) = (reread(&request).ok(), Arrival { caller, headers: None, sink });
                    arrival
                        .refuse_in_turn(&proxy, &client.id, request.as_ref().map(|own| own.root()), answer)
                        .await;
                }
                None => _ = sink.send(client.outgoing(String::new(), Some(StatusCode::OK))).await,
            }
            hub.open.send_modify(|all| _ = all.remove(&serial));
        });
    }

    fn lines(&self) -> impl Iterator<Item = (Arc<Line>, Era)> {
        self.members.iter().filter_map(|member| member.current()).map(|own| (own.line.clone(), own.era))
    }

    /// The line on which a server gave this id or progress token, and what it was there.
    fn origin_of(&self, id: Json) -> Option<(Arc<Line>, String)> {
        self.lines().find_map(|(line, _)| line.tag.strip(id).map(|own| (line, own)))
    }

    /// Sends without waiting, since the server may have stopped reading.
    fn pass(&self, line: Arc<Line>, text: String, caller: &Arc<Caller>) {
        let (lease, caller) = (self.client.proxy.limits.budget.requests.charge(text.len()), caller.clone());
        let member = self.members.iter().find(|member| member.name() == line.prefix.name());
        let Some(room) = member.and_then(|member| member.replies.clone().try_acquire_owned().ok()) else {
            return;
        };
        tokio::spawn(async move {
            line.send(&text, &caller).await;
            drop((room, lease));
        });
    }

    fn notification(&self, method: &str, params: Option<Json>, caller: &Arc<Caller>) {
        self.client.has_begun.send_replace(true);
        match method {
            // Among several clients an id is ambiguous.
            CANCELLED if self.client.stream.is_some() => {
                let id = at(params, &CANCELLED_REQUEST).map(Json::raw);
                self.open.send_modify(|all| all.retain(|_, open| Some(&*open.id) != id));
            }
            PROGRESS => {
                if let Some((params, (line, own))) =
                    params.zip(at(params, &REPORTED_PROGRESS).and_then(|token| self.origin_of(token)))
                {
                    self.pass(
                        line,
                        joint::message(None, method, &replaced(params, &REPORTED_PROGRESS, &own)),
                        caller,
                    );
                }
            }
            ROOTS_CHANGED => {
                for (line, _) in self.lines().filter(|(_, era)| *era == Era::Sessions) {
                    self.pass(line, joint::message(None, method, "{}"), caller);
                }
            }
            _ => {}
        }
    }

    fn response(&self, id: Json, part: Part, body: Json, caller: &Arc<Caller>) {
        if let Some(waiting) = locked(&self.client.questions).remove(&id.canonical()) {
            _ = waiting.send(Reply { status: StatusCode::OK, part, body: body.raw().to_owned() });
        } else if let Some((line, own)) = self.origin_of(id) {
            let response = message::response(&own, part, &line.prefix.answer_for_server(body));
            self.pass(line, response, caller);
        }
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

/// Answers the client's handshake with what the servers offer that have started in time.
async fn welcome(order: Order, members: Vec<Arc<Member>>) -> Reply {
    let mut all = Vec::new();
    for member in &members {
        all.extend(member.started_in_time().await.map(|greeted| (member.name(), greeted)));
    }
    let all: Vec<_> =
        all.iter().filter_map(|(name, own)| Some((*name, own.era, reread(&own.handshake).ok()?))).collect();
    let all: Vec<_> = all.iter().map(|(name, era, result)| (*name, *era, result.root())).collect();
    Reply::result(order.client.introduction().welcome(order.era, &all))
}
