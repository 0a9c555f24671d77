//! What a client sends: judged, and then passed on or answered.

mod waiter;

use std::borrow::Cow;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use gatewright_audit::Outcome;
use gatewright_eval::json::Json;
use gatewright_mcp::approval;
use gatewright_mcp::call::Topic;
use gatewright_mcp::headers::Mirrored;
use gatewright_mcp::json::{Object, at, replaced, text_at};
use gatewright_mcp::message::{self, Denial, INVALID_REQUEST, Message, PARSE_ERROR, reread};
use gatewright_mcp::method::{BATCHING_VERSION, CANCELLED, Purpose, is_client_notification};
use gatewright_mcp::routing::{self, ASKED_PROGRESS, CANCELLED_REQUEST};
use hyper::{HeaderMap, StatusCode};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::backlog::Waiting;
use super::batch;
use super::call::{Call, Sink};
use super::common::Proxy;
use super::session::{Held, Session, is_alias};
use super::upstream::Outbound;
use crate::enforce::{Answer, Asking, Caller, Exchange, Relay};
use crate::{Limits, note};
use waiter::Waiter;

const TOO_MANY: &str = "too many calls are waiting for the server. It was not made, so it can be sent again";
/// What a request that is judged aside takes: the work, and its text as it came, as it is read and as it is rewritten.
const JUDGING_BYTES: usize = 4 << 10;
const COPIES: usize = 4;

/// How a message came.
#[derive(Clone)]
pub struct Arrival {
    pub caller: Arc<Caller>,
    /// None over stdio.
    pub headers: Option<HeaderMap>,
    pub sink: Sink,
}

pub enum Accepted {
    /// The server gets the request under this id, unless it is still being judged and is then denied.
    Forwarded(String),
    /// The sink gets the proxy's own answer, or the answers to a batch.
    Answered,
    /// There is nothing to answer.
    Noted,
}

impl Arrival {
    /// For the messages of a batch, whose answers go out together.
    pub fn of_batch(&self, limits: &Limits) -> Self {
        let sink = batch::gather(self.sink.clone(), limits);
        Self { caller: self.caller.clone(), headers: self.headers.clone(), sink }
    }

    fn call(&self, proxy: &Proxy, id: Option<Json>, method: &str) -> Call {
        let mut exchange =
            Exchange::new(proxy.enforcer.policy(), self.caller.clone(), method, proxy.log.is_some());
        exchange.server.clone_from(&proxy.server);
        Call {
            id: id.map_or("null", Json::raw).to_owned(),
            progress_token: None,
            exchange,
            begun: None,
            sink: self.sink.clone(),
            started: Instant::now(),
            deadline: None,
            hang_up: None,
            permit: None,
            lease: None,
        }
    }

    /// The call for a message that cannot be judged. `root` is what could be read of it.
    fn unjudged(&self, proxy: &Proxy, root: Option<Json>) -> Call {
        let method = text_at(root, &["method"]);
        // The id of a response is the server's, and could be mistaken for one of the client's.
        let id = root.and_then(message::id_of).filter(|_| at(root, &["method"]).is_some());
        let mut call = self.call(proxy, id, &method.unwrap_or_default());
        call.exchange.describe(None);
        call
    }

    /// Answers a message that cannot be judged.
    pub fn refuse(&self, proxy: &Proxy, session: &str, root: Option<Json>, answer: Answer) -> Accepted {
        self.unjudged(proxy, root).finish(proxy, session, answer);
        Accepted::Answered
    }
}

pub fn unparsable(error: &gatewright_eval::InputError) -> Answer {
    Answer::refused(StatusCode::BAD_REQUEST, PARSE_ERROR, &error.to_string())
}

fn too_many() -> Answer {
    Answer::refused(StatusCode::TOO_MANY_REQUESTS, message::FAILED, TOO_MANY)
}

/// Gives `accept` each message of a batch in turn.
pub async fn accept_each<'b, F: Future<Output = Accepted>>(
    batch: Json<'b>,
    accept: impl Fn(Json<'b>) -> F,
) -> Accepted {
    let mut accepted = Accepted::Noted;
    for message in Vec::from_iter(batch.items()) {
        if !matches!(accept(message).await, Accepted::Noted) {
            accepted = Accepted::Answered;
        }
    }
    accepted
}

impl Session {
    pub async fn accept(self: &Arc<Self>, root: Json<'_>, arrival: &Arrival) -> Accepted {
        let has_batches = {
            let mut state = self.state();
            (state.caller, state.last_heard) = (arrival.caller.clone(), Instant::now());
            state.has_batches
        };
        if !(has_batches && root.items().next().is_some()) {
            return self.message(root, arrival).await;
        }
        let arrival = &arrival.of_batch(&self.proxy.limits);
        accept_each(root, |message| self.message(message, arrival)).await
    }

    async fn message(self: &Arc<Self>, root: Json<'_>, arrival: &Arrival) -> Accepted {
        let (call, answer) = match Message::read(root) {
            Ok(Message::Request { id, method, params }) => {
                let mut call = arrival.call(&self.proxy, Some(id), &method);
                if call.exchange.may_wait() {
                    return self.admit_aside(call, root, arrival).await;
                }
                match call.exchange.admit(&self.conversation, root, arrival.headers.as_ref()).await {
                    Ok(sent) => {
                        if call.exchange.purpose() == Some(Purpose::Handshake) {
                            let mut state = self.state();
                            // A client may send a batch before it has read the server's choice.
                            state.has_batches =
                                routing::version_of(params).as_deref() == Some(BATCHING_VERSION);
                            state.takes_questions =
                                !self.conversation.is_shared && approval::takes_requests(params);
                        }
                        let Some(room) = self.backlog.room_for(root.raw().len()).await else {
                            return self.turn_away(call, too_many()).await;
                        };
                        return self.enqueue(call, (root, sent), (self.key_for(id), room), arrival);
                    }
                    Err(answer) => (call, answer),
                }
            }
            Ok(Message::Notification { method, params }) => {
                let (mirrored, received) =
                    (Mirrored { method: &method, params, bindings: &[] }, arrival.headers.as_ref());
                let Some(header) = received.and_then(|headers| mirrored.mismatch(headers, false)) else {
                    self.notification(root, &method, mirrored.headers(received, params), &arrival.caller)
                        .await;
                    return Accepted::Noted;
                };
                (arrival.unjudged(&self.proxy, Some(root)), Answer::contradiction(&header))
            }
            Ok(Message::Response { id: Some(id), part, body })
                if approval::is_own_id(&self.question_tag, id) =>
            {
                let question = self.state().questions.remove(&id.canonical());
                question.map(|question| question.send(approval::is_accepted(part, body)));
                return Accepted::Noted;
            }
            Ok(Message::Response { .. }) => {
                self.backlog.note_answer();
                if let Some(text) =
                    self.response(root, &arrival.caller).filter(|_| !self.conversation.is_shared)
                {
                    self.link.send(self, Outbound { text, headers: HeaderMap::new(), call: None }).await;
                }
                return Accepted::Noted;
            }
            Err(cause) => (
                arrival.unjudged(&self.proxy, Some(root)),
                Answer::refused(StatusCode::BAD_REQUEST, INVALID_REQUEST, cause),
            ),
        };
        self.turn_away(call, answer).await
    }

    async fn turn_away(&self, call: Call, answer: Answer) -> Accepted {
        let permit = self.backlog.room_for_refusal().await;
        self.finish(Call { permit, ..call }, answer);
        Accepted::Answered
    }

    /// Judges a request that may have to wait, while the client's other messages go on.
    async fn admit_aside(self: &Arc<Self>, call: Call, root: Json<'_>, arrival: &Arrival) -> Accepted {
        let Some(room) = self.backlog.room_for(root.raw().len()).await else {
            return self.turn_away(call, too_many()).await;
        };
        let (key, (stop, stopped)) =
            (root.get("id").map(|id| self.key_for(id)).unwrap_or_default(), oneshot::channel());
        self.state().held.insert(key.clone(), Held { id: call.id.clone(), stop });
        let (session, text, own_key, arrival) =
            (self.clone(), root.raw().to_owned(), key.clone(), arrival.clone());
        let mut judging =
            Box::pin(
                async move { session.admit_held(call, &text, (own_key, room), stopped, &arrival).await },
            );
        // Most do not wait after all, and so keep their place in line.
        match poll_fn(|context| Poll::Ready(judging.as_mut().poll(context))).await {
            Poll::Ready(accepted) => accepted,
            Poll::Pending => {
                let running = self.proxy.sessions.subscribe();
                tokio::spawn(async move { drop((judging.await, running)) });
                Accepted::Forwarded(key)
            }
        }
    }

    async fn admit_held(
        self: &Arc<Self>,
        mut call: Call,
        text: &str,
        (key, room): (String, OwnedSemaphorePermit),
        mut stopped: oneshot::Receiver<Answer>,
        arrival: &Arrival,
    ) -> Accepted {
        let _lease = self.proxy.limits.budget.requests.charge(JUDGING_BYTES + COPIES * text.len());
        let (waiter, document) = (Waiter::new(self, &arrival.sink, text.len(), room), reread(text));
        let admitted = match &document {
            Ok(document) => {
                let (root, headers) = (document.root(), arrival.headers.as_ref());
                tokio::select! {
                    biased;
                    admitted = call.exchange.admit_asking(&self.conversation, root, headers, Asking::Client(&waiter)) => {
                        admitted.map(|sent| (root, sent))
                    }
                    answer = &mut stopped => Err(answer.unwrap_or(Answer::CANCELLED)),
                }
            }
            Err(Denial(cause)) => Err(Answer::failed(cause)),
        };
        match admitted {
            Ok(request) => {
                let accepted = self.enqueue(call, request, (key.clone(), waiter.into_room()), arrival);
                // It may have been stopped just as it was admitted.
                if stopped.try_recv().is_ok_and(|answer| self.abandon(&key, answer)) {
                    self.withdraw(&key).await;
                }
                accepted
            }
            Err(answer) => {
                if answer.outcome == Outcome::Cancelled {
                    call.exchange.withdraw().await;
                }
                let accepted = self.turn_away(call, answer).await;
                self.state().held.remove(&key);
                accepted
            }
        }
    }

    /// Puts an admitted request on record, and in line for the server.
    fn enqueue(
        &self,
        mut call: Call,
        (root, edited): (Json, Option<String>),
        (key, room): (String, OwnedSemaphorePermit),
        arrival: &Arrival,
    ) -> Accepted {
        let Ok(edited) = edited.as_deref().map(reread).transpose() else {
            self.state().held.remove(&key);
            let answer = Answer::failed("The call failed: the rewritten request is too large.");
            self.finish(Call { permit: Some(room), ..call }, answer);
            return Accepted::Answered;
        };
        let params = root.get("params").and_then(Json::present);
        let sent = edited.as_ref().map(|edited| edited.root()).or(params);
        call.progress_token = at(params, &ASKED_PROGRESS).map(Json::canonical);
        let mut message = Object::of(root).with("id", &key);
        if let Some(sent) = sent {
            // Under an alias, a call gets a progress token that no other call has.
            let aliased = is_alias(&key).then(|| routing::relabelled(sent, &ASKED_PROGRESS, &key)).flatten();
            message = message.with("params", aliased.map_or(sent.raw().into(), Cow::Owned));
        }
        let headers = self.link.is_http().then(|| {
            let bindings = call.exchange.bindings(&self.conversation);
            let mirrored = Mirrored { method: &call.exchange.method_name, params, bindings: &bindings };
            mirrored.headers(arrival.headers.as_ref(), sent)
        });
        let ((hang_up, hung_up), receipt) = (oneshot::channel(), call.begin(&self.proxy, &self.id));
        call.hang_up = Some(hang_up);
        call.charge(&self.proxy, root.raw().len());
        let outbound = Outbound {
            text: message.text(),
            headers: headers.unwrap_or_default(),
            call: Some((key.clone(), hung_up)),
        };
        if !self.register(key.clone(), call) {
            return Accepted::Answered;
        }
        // Until the receipt comes, the log has a copy.
        let _lease = self
            .proxy
            .limits
            .budget
            .requests
            .charge(outbound.text.len() * (1 + usize::from(receipt.is_some())));
        self.backlog.push(Waiting { outbound, receipt, _room: room, _lease });
        Accepted::Forwarded(key)
    }

    async fn notification(
        self: &Arc<Self>,
        root: Json<'_>,
        method: &str,
        headers: HeaderMap,
        caller: &Caller,
    ) {
        if method == CANCELLED {
            if let Some(text) = self.cancel(root) {
                self.link.send(self, Outbound { text, headers, call: None }).await;
            }
            return;
        }
        let restored = self
            .proxy
            .enforcer
            .policy()
            .stand_ins(caller)
            .restore(root)
            .ok()
            .filter(|_| is_client_notification(method));
        let Some((restored, room)) = restored.zip(self.backlog.room_for(root.raw().len()).await) else {
            return note(
                "withheld a notification of the client's: it is unknown, or too many messages are waiting",
            );
        };
        let text = restored.map_or_else(|| root.raw().to_owned(), |restored| restored.text);
        self.backlog.push(Waiting {
            _lease: self.proxy.limits.budget.requests.charge(text.len()),
            outbound: Outbound { text, headers, call: None },
            receipt: None,
            _room: room,
        });
    }

    /// The client's answer to a request of the server's, or the error that the server gets in its place.
    fn response(&self, root: Json, caller: &Caller) -> Option<String> {
        let (policy, running) = (self.proxy.enforcer.policy(), self.state().running());
        let (conversation, topic) = (&self.conversation, &Topic::Tool(None));
        Relay { policy: &policy, conversation, caller, topic, running: running.as_ref() }.to_server(root)
    }

    /// Ends the call that a client cancels, and gives the notification for the server.
    fn cancel(&self, root: Json) -> Option<String> {
        // Among several clients an id is ambiguous. They cancel by closing the call's stream.
        let params = root.get("params").filter(|_| !self.conversation.is_shared)?;
        let id = at(Some(params), &CANCELLED_REQUEST)?;
        let held = self.state().held.iter().find(|(_, held)| held.id == id.raw()).map(|(key, _)| key.clone());
        let key = held.or_else(|| self.keys_where(|call| call.id == id.raw()).pop())?;
        let is_modern = self.state().calls.get(&key).is_some_and(|call| call.exchange.is_modern);
        let is_told = self.abandon(&key, Answer::CANCELLED) && !(is_modern && self.link.is_http());
        is_told.then(|| replaced(root, &["params"], &replaced(params, &CANCELLED_REQUEST, &key)))
    }
}
