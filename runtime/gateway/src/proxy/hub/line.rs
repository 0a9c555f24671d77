//! A session with one of the servers, in which the hub is the client.

use std::sync::Arc;

use anyhow::Result;
use gatewright_eval::json::Json;
use gatewright_mcp::changes::{ACKNOWLEDGED, List};
use gatewright_mcp::joint::names::{Prefix, Tag};
use gatewright_mcp::joint::{self, Era};
use gatewright_mcp::json::{Object, at, replaced};
use gatewright_mcp::message::{self, DENIED, Message, Part, reread};
use gatewright_mcp::method::{server_notification, server_request};
use gatewright_mcp::routing::{self, ASKED_PROGRESS, CANCELLED_REQUEST};
use gatewright_mcp::shape::Shape;
use hyper::HeaderMap;
use tokio::sync::mpsc;

use super::client::{Client, Reply};
use crate::enforce::{Answer, Caller};
use crate::proxy::call::{Outgoing, QUEUE};
use crate::proxy::common::Proxy;
use crate::proxy::from_client::{Accepted, Arrival};
use crate::proxy::session::Session;

/// The session ends when its line is dropped.
pub struct Line {
    pub session: Arc<Session>,
    pub client: Arc<Client>,
    pub prefix: Prefix,
    pub tag: Tag,
}

/// A message of the server's, as the client gets it.
pub enum Heard {
    Reply(Reply),
    /// A request, and the id that the server gave it.
    Question {
        message: String,
        own_id: String,
    },
    /// The parameters with which it has accepted a subscription.
    Acknowledgement(String),
    Notification(Shape, String),
}

/// A request that the server is working on. Dropping it cancels the request.
pub struct Asked {
    pub line: Arc<Line>,
    caller: Arc<Caller>,
    id: String,
    /// The id that the server knows.
    key: Option<String>,
    result: Shape,
    /// None once it has ended.
    messages: Option<mpsc::Receiver<Outgoing>>,
}

impl Line {
    pub fn open(
        client: &Arc<Client>,
        proxy: Arc<Proxy>,
        prefix: &Prefix,
        caller: &Arc<Caller>,
        is_shared: bool,
    ) -> Result<Arc<Self>> {
        let (stream, mut messages) = mpsc::channel(QUEUE);
        let session = Session::open(proxy, caller.clone(), (!is_shared).then_some(stream))?;
        let (released, holder) = (session.link.released(), client.holders.subscribe());
        tokio::spawn(async move {
            released.await;
            drop(holder);
        });
        let tag = Tag(format!("{}/{}", prefix.name(), client.serial()));
        let line = Arc::new(Self { session, client: client.clone(), prefix: prefix.clone(), tag });
        let (listening, client) = (Arc::downgrade(&line), client.clone());
        let relaying = async move {
            while let Some((message, line)) = messages.recv().await.zip(listening.upgrade()) {
                line.relay(message).await;
            }
        };
        tokio::spawn(async move {
            tokio::select! {
                () = relaying => {}
                () = client.ended() => {}
            }
        });
        Ok(line)
    }

    /// Passes on what belongs to no call. A modern client has no way to get that.
    async fn relay(&self, message: Outgoing) {
        let has_session = self.client.introduction().era == Era::Sessions;
        match self.hear(&message, Shape::Plain) {
            Some(Heard::Notification(_, message)) if has_session => _ = self.client.tell(message).await,
            Some(Heard::Question { message, own_id })
                if !(has_session && self.client.tell(message.clone()).await) =>
            {
                self.turn_down(&message, &own_id).await;
            }
            _ => {}
        }
    }

    /// Answers a request of the server's that cannot be put to the client.
    pub async fn turn_down(&self, request: &str, own_id: &str) {
        let response = match joint::is_ping(request) {
            true => message::response(own_id, Part::Result, "{}"),
            false => message::response(
                own_id,
                Part::Error,
                &message::error(DENIED, "The client is not listening."),
            ),
        };
        let caller = self.session.state().caller.clone();
        self.send(&response, &caller).await;
    }

    /// Sends a notification or a response.
    pub async fn send(&self, text: &str, caller: &Arc<Caller>) {
        send(&self.session, text, caller).await;
    }

    pub async fn ask(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        method: &str,
        params: &str,
        headers: Option<HeaderMap>,
    ) -> Asked {
        let (id, (sink, messages)) = (self.client.new_id(), mpsc::channel(QUEUE));
        let text = joint::message(Some(&id), method, params);
        let result = gatewright_mcp::method::Method::of(method).map_or(Shape::Plain, |method| method.result);
        let mut asked = Asked {
            line: self.clone(),
            caller: caller.clone(),
            id,
            key: None,
            result,
            messages: Some(messages),
        };
        if let Ok(request) = reread(&text)
            && let Accepted::Forwarded(key) =
                self.session.accept(request.root(), &Arrival { caller: caller.clone(), headers, sink }).await
        {
            asked.key = Some(key);
        }
        asked
    }

    /// None if the hub has dealt with it. `result` is the shape that a result would have.
    fn hear(&self, Outgoing { text, ending, .. }: &Outgoing, result: Shape) -> Option<Heard> {
        let document = reread(text).ok()?;
        let with = |params: Option<String>| {
            params.into_iter().fold(Object::of(document.root()), |all, own| all.with("params", own))
        };
        let tagged =
            |params: Json, path| Some(replaced(params, path, &self.tag.add(at(Some(params), path)?)));
        Some(match Message::read(document.root()).ok()? {
            Message::Response { part, body, .. } => {
                let body = if part == Part::Result {
                    self.prefix.for_client(result, body)
                } else {
                    body.raw().to_owned()
                };
                Heard::Reply(Reply { status: (*ending)?, part, body })
            }
            Message::Request { id, method, params } => {
                let shape = server_request(&method)?;
                let params = params.map(|params| self.prefix.for_client(shape, params)).map(|params| {
                    reread(&params).ok().and_then(|own| tagged(own.root(), &ASKED_PROGRESS)).unwrap_or(params)
                });
                Heard::Question {
                    message: with(params).with("id", self.tag.add(id)).text(),
                    own_id: id.raw().to_owned(),
                }
            }
            Message::Notification { method, params } => {
                if let Some(list) = List::changed_in(&method) {
                    self.client.changes.tell(&[list]);
                    return None;
                }
                let shape = server_notification(&method)?;
                let params = match shape {
                    Shape::Cancellation => tagged(params?, &CANCELLED_REQUEST),
                    _ => params.map(|params| self.prefix.for_client(shape, params)),
                };
                match method == ACKNOWLEDGED {
                    true => Heard::Acknowledgement(params?),
                    false => Heard::Notification(shape, with(params).text()),
                }
            }
        })
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.session.end("the server is no longer needed");
    }
}

async fn send(session: &Arc<Session>, text: &str, caller: &Arc<Caller>) {
    if let Ok(message) = reread(text) {
        let (sink, _) = mpsc::channel(1);
        session.accept(message.root(), &Arrival { caller: caller.clone(), headers: None, sink }).await;
    }
}

impl Asked {
    pub async fn next(&mut self) -> Heard {
        while let Some(messages) = &mut self.messages
            && let Some(message) = messages.recv().await
        {
            self.messages.take_if(|_| message.ending.is_some());
            if let Some(heard) = self.line.hear(&message, self.result) {
                return heard;
            }
        }
        Heard::Reply(Reply::failed("the server gave no answer"))
    }

    /// Waits for the reply to a request that is no client's own call.
    pub async fn reply(mut self) -> Reply {
        loop {
            match self.next().await {
                Heard::Reply(reply) => return reply,
                Heard::Question { message, own_id } => self.line.turn_down(&message, &own_id).await,
                Heard::Acknowledgement(_) | Heard::Notification(..) => {}
            }
        }
    }

    /// Whether the session has answered it, or given it up.
    pub fn is_over(&self) -> bool {
        self.messages.as_ref().is_none_or(mpsc::Receiver::is_closed)
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        if self.is_over() {
            return;
        }
        let (session, caller) = (self.line.session.clone(), self.caller.clone());
        let (key, cancellation) = (self.key.take(), routing::cancellation(&self.id));
        tokio::spawn(async move {
            match key {
                Some(key) if session.abandon(&key, Answer::CANCELLED) => session.withdraw(&key).await,
                Some(_) => {}
                None => send(&session, &cancellation, &caller).await,
            }
        });
    }
}
