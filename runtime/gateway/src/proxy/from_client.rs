//! What a client sends: judged, and then passed on or answered.

use std::sync::Arc;
use std::time::Instant;

use gatewright_eval::json::{Document, Json, Kind};
use hyper::{HeaderMap, StatusCode};
use tokio::sync::oneshot;

use super::call::{Answer, Call, NO_AUDIT, Sink};
use super::judge::{Caller, Deciders, Denial, Judge, Topic};
use super::message::{
    self, HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, Message, PARSE_ERROR, UNKNOWN_METHOD,
};
use super::method::{CANCELLED, CLIENT_NOTIFICATIONS, Purpose};
use super::mirror::Mirrored;
use super::session::{Session, is_alias};
use super::upstream::Outbound;
use super::{CURSOR_KEYS, Gate};
use crate::note;
use crate::object::{Object, at, text_at};

/// How a message came.
pub struct Arrival {
    pub caller: Arc<Caller>,
    /// None over stdio.
    pub headers: Option<HeaderMap>,
    pub sink: Sink,
}

pub enum Accepted {
    /// The server has the request under this id.
    Forwarded(String),
    /// The sink gets the proxy's own answer.
    Answered,
    /// There is nothing to answer.
    Noted,
}

impl Arrival {
    fn call(&self, id: Option<Json>, method: &str) -> Call {
        Call {
            id: id.map_or("null", Json::raw).to_owned(),
            progress_token: None,
            method: method.to_owned(),
            purpose: None,
            topic: Topic::Resource,
            caller: self.caller.clone(),
            is_modern: false,
            input: None,
            deciders: Deciders::default(),
            sink: self.sink.clone(),
            started: Instant::now(),
            deadline: None,
            hang_up: None,
            place: None,
        }
    }

    /// Answers a message that cannot be judged. `root` is what could be read of it.
    pub fn refuse(&self, gate: &Gate, session: &str, root: Option<Json>, answer: Answer) -> Accepted {
        let method = text_at(root, &["method"]);
        // The id of a response is the server's, and could be mistaken for one of the client's.
        let id = root.and_then(message::id_of).filter(|_| at(root, &["method"]).is_some());
        self.call(id, &method.unwrap_or_default()).finish(gate, session, answer);
        Accepted::Answered
    }
}

pub fn unparsable(error: &gatewright_eval::InputError) -> Answer {
    Answer::refused(StatusCode::BAD_REQUEST, PARSE_ERROR, &error.to_string())
}

fn contradiction(header: &str) -> Answer {
    let cause = format!("the header {header} is missing or contradicts the body");
    Answer::refused(StatusCode::BAD_REQUEST, HEADER_MISMATCH, &cause)
}

impl Session {
    pub async fn accept(self: &Arc<Self>, root: Json<'_>, arrival: &Arrival) -> Accepted {
        {
            let mut state = self.state();
            (state.caller, state.last_heard) = (arrival.caller.clone(), Instant::now());
        }
        let refuse = |answer| arrival.refuse(&self.gate, &self.id, Some(root), answer);
        let (text, headers) = match Message::read(root) {
            Err(cause) => return refuse(Answer::refused(StatusCode::BAD_REQUEST, INVALID_REQUEST, cause)),
            Ok(Message::Request { id, method, params }) => {
                return self
                    .request(root, id, Mirrored { method: &method, params, bindings: &[] }, arrival)
                    .await;
            }
            Ok(Message::Notification { method, params }) => {
                let (mirrored, received) =
                    (Mirrored { method: &method, params, bindings: &[] }, arrival.headers.as_ref());
                if let Some(header) = received.and_then(|headers| mirrored.mismatch(headers, false)) {
                    return refuse(contradiction(&header));
                }
                if !CLIENT_NOTIFICATIONS.contains(&&*method) {
                    note("withheld a notification of the client's: its method is unknown");
                    return Accepted::Noted;
                }
                let text = if method == CANCELLED { self.cancel(root) } else { Some(root.raw().to_owned()) };
                (text, mirrored.headers(received, params))
            }
            Ok(Message::Response { .. }) => {
                ((!self.is_shared).then(|| root.raw().to_owned()), HeaderMap::new())
            }
        };
        if let Some(text) = text {
            self.link.send(self, Outbound { text, headers, call: None }).await;
        }
        Accepted::Noted
    }

    async fn request(
        self: &Arc<Self>,
        root: Json<'_>,
        id: Json<'_>,
        request: Mirrored<'_>,
        arrival: &Arrival,
    ) -> Accepted {
        let Mirrored { method, params, .. } = request;
        let place = self.places.clone().acquire_owned().await.ok();
        let mut call = Call { place, purpose: Purpose::of(method), ..arrival.call(Some(id), method) };
        call.is_modern = message::stated_version(params).is_some();
        call.progress_token = at(params, &["_meta", "progressToken"]).map(Json::canonical);
        call.input = params.filter(|_| self.gate.log.is_some()).map(|params| params.raw().to_owned());
        let bindings = text_at(params, &["name"]).filter(|_| call.purpose == Some(Purpose::Tool));
        let bindings = bindings.and_then(|tool| self.state().bindings.get(&tool).cloned());
        let request = Mirrored { bindings: bindings.as_deref().unwrap_or_default(), ..request };
        let edited = match self.admit(&mut call, &request, arrival) {
            Ok(edited) => edited,
            Err(answer) => {
                self.finish(call, answer);
                return Accepted::Answered;
            }
        };
        let edited = edited.as_deref().map(|edited| Document::parse(edited.as_bytes())).transpose();
        let Ok(edited) = edited else {
            self.finish(call, Answer::failed("The call failed: the rewritten request is too large."));
            return Accepted::Answered;
        };
        let (key, sent) = (self.key_for(id), edited.as_ref().map(Document::root).or(params));
        let mut message = Object::of(root).with("id", &key);
        if let Some(sent) = sent {
            message = message.with("params", self.for_server(sent, &key));
        }
        let headers = self.link.is_http().then(|| request.headers(arrival.headers.as_ref(), sent));
        let (text, (hang_up, hung_up)) = (message.text(), oneshot::channel());
        call.hang_up = Some(hang_up);
        call.deadline = (call.purpose != Some(Purpose::Listen)).then(|| Instant::now() + self.gate.call_time);
        if !self.register(key.clone(), call) {
            return Accepted::Answered;
        }
        let call = Some((key.clone(), hung_up));
        self.link.send(self, Outbound { text, headers: headers.unwrap_or_default(), call }).await;
        Accepted::Forwarded(key)
    }

    /// The request's parameters, if the policy rewrites them.
    fn admit(
        &self,
        call: &mut Call,
        request: &Mirrored,
        arrival: &Arrival,
    ) -> Result<Option<String>, Answer> {
        let invalid = |cause: &str| Answer::refused(StatusCode::OK, INVALID_PARAMS, cause);
        let name = call.purpose.and_then(Purpose::naming_key).map(|key| {
            text_at(request.params, &[key])
                .map(String::from)
                .ok_or_else(|| invalid(&format!("`{key}` must be a string")))
        });
        let name = name.transpose()?;
        let task = name.as_ref().and_then(|task| self.state().tasks.get(task).cloned());
        call.topic = match call.purpose {
            Some(Purpose::Tool) => Topic::Tool(name),
            Some(Purpose::Prompt) => Topic::Prompt(name.unwrap_or_default()),
            // The server sees no token, so it cannot tell whose task this is.
            Some(Purpose::Task | Purpose::TaskResult) if self.is_shared && task.is_none() => {
                return Err(invalid("there is no such task"));
            }
            Some(Purpose::Task | Purpose::TaskResult) => Topic::Tool(task.flatten()),
            Some(Purpose::TaskList) => Topic::Tool(None),
            _ => Topic::Resource,
        };
        if let Some(header) = arrival.headers.as_ref().and_then(|headers| request.mismatch(headers, true)) {
            return Err(contradiction(&header));
        }
        let Some(purpose) = call.purpose.filter(|purpose| !(self.is_shared && *purpose == Purpose::TaskList))
        else {
            let status = if call.is_modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
            return Err(Answer::refused(status, UNKNOWN_METHOD, "its method is not known"));
        };
        if purpose.is_call() && self.gate.log.as_ref().is_some_and(gatewright_audit::Log::is_failing) {
            return Err(Answer::failed(NO_AUDIT));
        }
        let (Purpose::Tool | Purpose::Prompt | Purpose::Resource | Purpose::Subscribe, Some(params)) =
            (purpose, request.params)
        else {
            return Ok(None);
        };
        if params
            .get("arguments")
            .and_then(Json::present)
            .is_some_and(|arguments| arguments.kind() != Kind::Object)
        {
            return Err(invalid("`arguments` must be an object"));
        }
        let judge = Judge {
            caller: &call.caller,
            topic: &call.topic,
            deciders: self.gate.log.as_ref().map(|_| &call.deciders),
        };
        // A reason can repeat an argument.
        self.gate.guard.admit(judge, params).map_err(|denial| call.denied(&self.masked(call, denial)))
    }

    /// The reason as the caller may see it.
    pub(super) fn masked(&self, call: &Call, Denial(reason): Denial) -> Denial {
        let judge = Judge { caller: &call.caller, topic: &call.topic, deciders: None };
        Denial(self.gate.guard.masked_text(judge, &reason).unwrap_or(reason))
    }

    /// The parameters with the server's own cursors, and with a progress token that no other call has.
    fn for_server(&self, params: Json, key: &str) -> String {
        let mut sent = Object::of(params);
        for (_, asked) in CURSOR_KEYS {
            if let Some(cursor) =
                params.get(asked).and_then(|alias| self.state().cursors.get(alias.raw()).cloned())
            {
                sent = sent.with(asked, cursor);
            }
        }
        if let Some(meta) =
            params.get("_meta").filter(|meta| is_alias(key) && meta.get("progressToken").is_some())
        {
            sent = sent.with("_meta", Object::of(meta).with("progressToken", key).text());
        }
        sent.text()
    }

    /// Ends the call that a client cancels, and gives the notification for the server.
    fn cancel(&self, root: Json) -> Option<String> {
        // Among several clients an id is ambiguous. They cancel by closing the call's stream.
        let params = root.get("params").filter(|_| !self.is_shared)?;
        let id = params.get("requestId")?;
        let key = self.keys_where(|call| call.id == id.raw()).pop()?;
        let is_modern = self.state().calls.get(&key)?.is_modern;
        let is_told = self.abandon(&key, Answer::CANCELLED) && !(is_modern && self.link.is_http());
        is_told.then(|| {
            Object::of(root).with("params", Object::of(params).with("requestId", &key).text()).text()
        })
    }

    /// Tells the server that nobody waits for a call any more.
    pub(super) async fn withdraw(self: &Arc<Self>, key: &str) {
        if !(self.is_shared && self.link.is_http()) {
            let text =
                format!(r#"{{"jsonrpc":"2.0","method":"{CANCELLED}","params":{{"requestId":{key}}}}}"#);
            self.link.send(self, Outbound { text, headers: HeaderMap::new(), call: None }).await;
        }
    }
}
