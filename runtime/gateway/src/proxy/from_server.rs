//! What the server sends: filtered, and then released or withheld.

use std::sync::Arc;
use std::time::Instant;

use gatewright_eval::json::{Document, Json};
use gatewright_mcp::call::Topic;
use gatewright_mcp::changes;
use gatewright_mcp::json::at;
use gatewright_mcp::message::{self, DENIED, Denial, Message, Part, UNKNOWN_METHOD, reread};
use gatewright_mcp::method::{BATCHING_VERSION, Purpose, server_notification, server_request};
use gatewright_mcp::routing::{self, CANCELLED_REQUEST, REPORTED_PROGRESS, SUBSCRIPTION_ID};
use gatewright_mcp::shape::Shape;
use hyper::StatusCode;

use super::call::{Outgoing, Sink};
use super::session::{Session, is_alias};
use super::upstream::{Listener, Origin};
use crate::enforce::{Caller, Relay};
use crate::note;

/// Where a notification or request of the server's goes, and whose it is.
struct Route {
    caller: Arc<Caller>,
    topic: Topic,
    running: Option<Topic>,
    sink: Option<Sink>,
    is_in_call: bool,
    /// The client's id and progress token for the call that the message names.
    id: Option<String>,
    progress_token: Option<String>,
}

impl Listener for Session {
    async fn receive(self: &Arc<Self>, bytes: &[u8], origin: Option<Origin<'_>>) {
        let document = match Document::parse(bytes) {
            Ok(document) => document,
            Err(error) => return self.unreadable(bytes, error.cause, origin),
        };
        let root = document.root();
        let batch: Vec<_> = root.items().filter(|_| self.state().has_batches).collect();
        for root in if batch.is_empty() { vec![root] } else { batch } {
            match Message::read(root) {
                Ok(Message::Response { id, part, body }) => self.answer(id, part, body, origin).await,
                Ok(Message::Notification { method, params }) => match server_notification(&method) {
                    Some(shape) => _ = self.relay(None, &method, shape, params, origin).await,
                    None => note("withheld a notification of the server's: its method is unknown"),
                },
                Ok(Message::Request { id, method, params }) => {
                    let error = match server_request(&method).filter(|_| !self.conversation.is_shared) {
                        Some(shape) => match self.relay(Some(id), &method, shape, params, origin).await {
                            Ok(()) => continue,
                            Err(Denial(reason)) => message::error(DENIED, &reason),
                        },
                        None => message::error(UNKNOWN_METHOD, "Method not found"),
                    };
                    let text = message::response(id.raw(), Part::Error, &error);
                    self.link.reply(self, text).await;
                }
                Err(cause) => self.unreadable(root.raw().as_bytes(), cause, origin),
            }
        }
    }

    fn lose_answer(&self, cause: &str) {
        self.withhold(cause, None);
    }

    fn fail_call(&self, key: &str, cause: &str) {
        self.fail(key, cause);
    }

    fn may_resume(&self, key: &str) -> bool {
        self.state().calls.get(key).is_some_and(|call| !call.exchange.is_modern)
    }

    fn lose_server(&self, cause: &str) {
        self.end(cause);
    }

    async fn done(&self) {
        self.ended().await;
    }

    fn name(&self) -> Option<&str> {
        self.proxy.server.as_deref()
    }

    fn mask(&self, text: &str) -> String {
        let masked = self.proxy.enforcer.policy().scrubber.text(text);
        self.conversation.echoes.hide(&masked).unwrap_or(masked)
    }
}

impl Session {
    /// Drops what is no valid message. Only if it can be an answer does it fail a call.
    fn unreadable(&self, bytes: &[u8], cause: &str, origin: Option<Origin>) {
        if !message::may_be_response(bytes) {
            return note("withheld a line of the server's: it is no JSON-RPC message");
        }
        let mut keys = self.state().open_calls().map(|(key, _)| key.clone()).collect::<Vec<_>>();
        keys.retain(|key| origin.is_none() && message::may_answer(bytes, key));
        if keys.is_empty() {
            return self.withhold(cause, origin);
        }
        keys.iter()
            .for_each(|key| self.withhold(cause, Some(Origin { key: Some(key), status: StatusCode::OK })));
    }

    /// Drops a message that cannot be read, and fails each call that it may have answered.
    fn withhold(&self, cause: &str, origin: Option<Origin>) {
        note(format_args!("withheld a message of the server's: {cause}"));
        let keys = match origin {
            Some(origin) => origin.key.map(str::to_owned).into_iter().collect(),
            None => self.keys_where(|call| call.deadline.is_some()),
        };
        keys.iter()
            .for_each(|key| _ = self.fail(key, &format!("the server's answer is withheld, because {cause}")));
    }

    async fn answer(&self, id: Option<Json<'_>>, part: Part, body: Json<'_>, origin: Option<Origin<'_>>) {
        let (own, carried) = (id.map(Json::canonical), origin.and_then(|origin| origin.key));
        // An exchange answers only its own call. An error from the HTTP layer may not know the id.
        let key = match carried {
            Some(carried) => (part == Part::Error || own.as_deref() == Some(carried)).then_some(carried),
            None => own.as_deref(),
        };
        let Some(mut call) = key.and_then(|key| self.state().take_open(key)) else {
            return note("withheld an answer of the server's: no call waits for it");
        };
        let mut answer = call.exchange.release(&self.conversation, part, body).await;
        match (call.exchange.purpose(), answer.reply.as_mut().filter(|_| answer.is_from_server)) {
            (Some(Purpose::Handshake), Some((Part::Result, released))) => {
                // New policies change the lists, even of a server whose own never change.
                let promised = reread(released).ok().and_then(|released| changes::promised(released.root()));
                let lists = promised.map(|(lists, promise)| {
                    *released = promise;
                    lists
                });
                let version = routing::version_of(Some(body));
                self.state().has_batches = version.as_deref() == Some(BATCHING_VERSION);
                self.link.agree_on(version.as_deref(), lists.unwrap_or_default());
            }
            (Some(Purpose::Listen), Some((_, released))) => {
                let own = reread(released)
                    .ok()
                    .and_then(|released| routing::relabelled(released.root(), &SUBSCRIPTION_ID, &call.id));
                own.into_iter().for_each(|own| *released = own);
            }
            _ => {}
        }
        if let Some(origin) = origin.filter(|_| answer.is_from_server) {
            answer.status = origin.status;
        }
        self.finish(call, answer);
    }

    fn route(&self, shape: Shape, params: Option<Json>, origin: Option<Origin>) -> Route {
        let mut state = self.state();
        let token = at(params, &REPORTED_PROGRESS).map(Json::canonical);
        let by_token = token.and_then(|token| match is_alias(&token) {
            true => Some(token),
            false => {
                let mut own = state
                    .open_calls()
                    .filter(|(key, call)| !is_alias(key) && call.progress_token.as_ref() == Some(&token));
                // A token that two calls share says nothing of the tool.
                own.next().filter(|_| own.next().is_none()).map(|(key, _)| key.clone())
            }
        });
        let cancelled =
            at(params, &CANCELLED_REQUEST).filter(|id| shape == Shape::Cancellation && is_alias(id.raw()));
        let named = at(params, &SUBSCRIPTION_ID).or(cancelled).map(Json::canonical);
        let key = origin.and_then(|origin| origin.key.map(str::to_owned)).or(by_token).or(named);
        let tool = routing::task_of(params).and_then(|task| self.conversation.task(&task)).flatten();
        let topic = if shape.holds_output() { Topic::Tool(tool) } else { Topic::Resource };
        if let Some(call) = key.and_then(|key| state.calls.get_mut(&key)) {
            call.deadline = call.deadline.map(|_| Instant::now() + self.proxy.call_time);
            return Route {
                caller: call.exchange.caller.clone(),
                topic: if call.exchange.brings_output() { call.exchange.topic.clone() } else { topic },
                running: None,
                sink: Some(call.sink.clone()),
                is_in_call: true,
                id: Some(call.id.clone()),
                progress_token: call.progress_token.clone(),
            };
        }
        // Over stdio nothing says which call a message belongs to, and the newest is the likeliest.
        let open = state
            .open_calls()
            .map(|(_, call)| call)
            .filter(|call| origin.is_none() && call.exchange.brings_output());
        let newest = open.filter(|call| !call.sink.is_closed()).max_by_key(|call| call.started);
        Route {
            caller: newest.map_or(&state.caller, |call| &call.exchange.caller).clone(),
            running: state.running().filter(|_| topic == Topic::Tool(None)),
            topic,
            sink: newest.map(|call| call.sink.clone()).or(state.stream.clone()),
            is_in_call: newest.is_some(),
            id: None,
            progress_token: None,
        }
    }

    /// Passes on a notification, or a request if there is an `id`.
    async fn relay(
        &self,
        id: Option<Json<'_>>,
        method: &str,
        shape: Shape,
        params: Option<Json<'_>>,
        origin: Option<Origin<'_>>,
    ) -> Result<(), Denial> {
        let route = self.route(shape, params, origin);
        let Some(text) = self.relayed(&route, id, method, shape, params).await? else { return Ok(()) };
        let outgoing = Outgoing::new(message::one_line(text), None, &self.proxy.limits.budget.replies);
        match (id, shape) {
            (Some(_), _) => self.backlog.note_question(),
            (None, Shape::Cancellation) => self.backlog.note_answer(),
            (None, _) => {}
        }
        let is_sent = match route.sink {
            Some(sink) if route.is_in_call || !self.proxy.is_http => sink.send(outgoing).await.is_ok(),
            // An HTTP client need not ever open the stream for these.
            sink => sink.is_some_and(|sink| sink.try_send(outgoing).is_ok()),
        };
        if !is_sent && id.is_some() {
            self.backlog.note_answer();
        }
        is_sent.then_some(()).ok_or_else(|| Denial("The client is not listening.".into()))
    }

    /// The message as the client gets it, unless it is none of the client's business.
    async fn relayed(
        &self,
        route: &Route,
        id: Option<Json<'_>>,
        method: &str,
        shape: Shape,
        params: Option<Json<'_>>,
    ) -> Result<Option<String>, Denial> {
        let names_alias = |path| at(params, path).is_some_and(|name| is_alias(name.raw()));
        let own: Option<(&[&str], _)> = match (shape, &route.id, &route.progress_token) {
            (Shape::Progress, _, Some(token)) => Some((&REPORTED_PROGRESS, token)),
            (Shape::Progress, ..) if names_alias(&REPORTED_PROGRESS) => return Ok(None),
            (Shape::Cancellation, Some(id), _) if names_alias(&CANCELLED_REQUEST) => {
                Some((&CANCELLED_REQUEST, id))
            }
            (_, Some(id), _) => Some((&SUBSCRIPTION_ID, id)),
            _ => None,
        };
        let relay = Relay {
            policy: &self.proxy.enforcer.policy(),
            conversation: &self.conversation,
            caller: &route.caller,
            topic: &route.topic,
            running: route.running.as_ref(),
        };
        relay
            .to_client((id, method, params), shape, |released| match own {
                Some((path, own)) => Ok(routing::relabelled(reread(released)?.root(), path, own)),
                None => Ok(None),
            })
            .await
    }
}
