//! One request of MCP's Streamable HTTP and its response, while a host carries them.

use std::sync::Arc;
use std::time::Instant;

use gatewright_audit::Outcome;
use gatewright_eval::json::{Document, Json, Kind, quote};
use gatewright_mcp::call::Topic;
use gatewright_mcp::headers::{Mirrored, SESSION};
use gatewright_mcp::json::{Object, array};
use gatewright_mcp::message::{self, DENIED, Denial, INVALID_REQUEST, Message, PARSE_ERROR, Part, reread};
use gatewright_mcp::method::{is_client_notification, server_notification, server_request};
use gatewright_mcp::shape::Shape;
use gatewright_mcp::{routing, trace};
use hyper::header::{CONTENT_TYPE, UPGRADE};
use hyper::{HeaderMap, StatusCode};

use super::gate::Gate;
use super::request_ids::{self, Gist};
use crate::enforce::{Answer, Caller, Conversation, Exchange, Relay};
use crate::http::{Refusal, header};
use crate::note;

const MAX_BATCH: usize = 256;
const WITH_THE_OTHERS: &str = "The call was not made, because another message of its batch was refused.";
const CANNOT_REWRITE: &str = "The policy would rewrite this message, and the gateway cannot.";

/// What the client gets in place of the server's response.
pub struct Stop {
    pub status: StatusCode,
    /// JSON text, or empty.
    pub body: String,
}

/// How a request must change on its way to the server.
#[derive(Default)]
pub struct Edit {
    pub body: Option<String>,
    /// The headers that repeat parts of the new body. Of those that mirror an argument, no other may stay.
    pub mirrors: Option<HeaderMap>,
}

/// A request that waits for its answer.
struct Open {
    /// As the client wrote it, and in canonical form.
    id: (String, String),
    exchange: Exchange,
}

pub struct Transit {
    gate: Gate,
    caller: Arc<Caller>,
    conversation: Arc<Conversation>,
    session: Option<Vec<u8>>,
    open: Vec<Open>,
    arrived: Instant,
    is_batch: bool,
    /// Such a stream brings answers to the requests of earlier ones.
    pub is_listening: bool,
}

fn response(id: &str, answer: Answer) -> String {
    answer.reply.map(|(part, body)| message::response(id, part, &body)).unwrap_or_default()
}

impl Stop {
    fn answering(id: Option<Json>, answer: Answer) -> Self {
        Self { status: answer.status, body: response(id.map_or("null", Json::raw), answer) }
    }

    /// A notification or a reply has no answer that could tell of it.
    fn silently(cause: &str) -> Self {
        note(format_args!("withheld a message of the client's: {cause}"));
        Self { status: StatusCode::ACCEPTED, body: String::new() }
    }

    fn denying(id: Option<Json>, Denial(reason): Denial) -> Self {
        let status = if id.is_some() { StatusCode::OK } else { StatusCode::FORBIDDEN };
        Self { status, body: message::denial_response(id.map_or("null", Json::raw), &reason) }
    }
}

impl From<Refusal> for Stop {
    fn from((status, cause): Refusal) -> Self {
        let code = if status == StatusCode::BAD_REQUEST { INVALID_REQUEST } else { DENIED };
        Self::answering(None, Answer::refused(status, code, &cause))
    }
}

fn bad(cause: &str) -> Stop {
    (StatusCode::BAD_REQUEST, cause.to_owned()).into()
}

fn trace_id(headers: &HeaderMap) -> Option<String> {
    let meta = Object::default().with(trace::PARENT, quote(header(headers, trace::PARENT)?)).text();
    trace::id_of(Some(reread(&Object::default().with("_meta", meta).text()).ok()?.root()))
}

/// A server that honours another charset would read another message than the policy does.
fn is_utf8(headers: &HeaderMap) -> bool {
    headers.get_all(CONTENT_TYPE).iter().all(|value| {
        let value = String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase();
        value.split("charset").skip(1).all(|rest| {
            let name = rest.split([';', ',']).next().unwrap_or_default();
            matches!(name.trim_matches(['=', '"', ' ']), "utf-8" | "utf8")
        })
    })
}

impl Transit {
    pub fn new(gate: Gate, caller: Arc<Caller>, headers: &HeaderMap) -> Self {
        let session = headers.get(SESSION).filter(|_| !gate.host().only_decides());
        Self {
            conversation: gate.conversation(&caller),
            session: session.map(|session| session.as_bytes().to_vec()),
            gate,
            caller,
            open: Vec::new(),
            arrived: Instant::now(),
            is_batch: false,
            is_listening: false,
        }
    }

    /// Judges a request with no body, which opens an event stream or ends a session.
    pub fn admit_bodiless(&mut self, method: &str, headers: &HeaderMap) -> Result<(), Stop> {
        self.gate.policy().map_err(|denial| Stop::denying(None, denial))?;
        if headers.contains_key(UPGRADE) {
            return Err(bad("messages over another protocol cannot be judged"));
        }
        if !matches!(method, "GET" | "HEAD" | "DELETE" | "OPTIONS") {
            return Err(bad("it has no body"));
        }
        self.is_listening = true;
        Ok(())
    }

    /// Judges a message or a batch. A batch passes whole or not at all.
    pub async fn admit(&mut self, headers: &HeaderMap, body: &[u8]) -> Result<Edit, Stop> {
        if !is_utf8(headers) {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "its charset is not UTF-8".to_owned()).into());
        }
        if headers.get_all(SESSION).iter().count() > 1 {
            return Err(bad("it names two sessions"));
        }
        let document = Document::parse(body).map_err(|error| {
            Stop::answering(None, Answer::refused(StatusCode::BAD_REQUEST, PARSE_ERROR, &error.to_string()))
        })?;
        let root = document.root();
        self.is_batch = root.kind() == Kind::Array;
        let admitted = match self.is_batch {
            true => self.admit_batch(headers, root).await,
            false => self.admit_message(headers, root).await,
        };
        self.gate.account_for(&self.caller, &self.conversation);
        admitted
    }

    async fn admit_batch(&mut self, headers: &HeaderMap, root: Json<'_>) -> Result<Edit, Stop> {
        let messages: Vec<_> = root.items().take(MAX_BATCH + 1).collect();
        if !(1..=MAX_BATCH).contains(&messages.len()) {
            return Err(bad(&format!("a batch must have from 1 to {MAX_BATCH} messages")));
        }
        let mut edits = Vec::new();
        for (index, message) in messages.iter().enumerate() {
            match self.admit_message(headers, *message).await {
                Ok(edit) => edits.push(edit.body),
                Err(stop) => return Err(self.stop_batch(stop, &messages[index + 1..])),
            }
        }
        let is_edited = edits.iter().any(Option::is_some);
        let sent = edits.iter().zip(&messages).map(|(edited, own)| edited.as_deref().unwrap_or(own.raw()));
        Ok(Edit { body: is_edited.then(|| array(sent)), mirrors: is_edited.then(HeaderMap::new) })
    }

    /// Answers each request of a batch that `stop` has ended.
    fn stop_batch(&mut self, stop: Stop, unjudged: &[Json]) -> Stop {
        let later = unjudged.iter().filter(|message| message.get("method").is_some());
        let later = later.filter_map(|message| message::id_of(*message));
        let mut answers = self.fail(WITH_THE_OTHERS);
        answers.extend(Some(stop.body).filter(|body| !body.is_empty()));
        answers.extend(later.map(|id| response(id.raw(), Answer::failed(WITH_THE_OTHERS))));
        match stop.status {
            StatusCode::ACCEPTED if answers.is_empty() => Stop { body: String::new(), ..stop },
            StatusCode::ACCEPTED => Stop { status: StatusCode::OK, body: array(answers) },
            status => Stop { status, body: array(answers) },
        }
    }

    async fn admit_message(&mut self, headers: &HeaderMap, root: Json<'_>) -> Result<Edit, Stop> {
        // The id of a reply is the server's, and could be mistaken for one of the client's.
        let id = message::id_of(root).filter(|_| root.get("method").is_some());
        let message = Message::read(root).map_err(|cause| {
            Stop::answering(id, Answer::refused(StatusCode::BAD_REQUEST, INVALID_REQUEST, cause))
        })?;
        let policy = self.gate.policy().map_err(|denial| Stop::denying(id, denial))?;
        let sent = match message {
            Message::Request { id, method, params } => {
                return self.admit_request(headers, root, (id, &method, params)).await;
            }
            Message::Notification { method, .. } if !is_client_notification(&method) => {
                return Err(Stop::silently("it is an unknown notification"));
            }
            Message::Notification { method, params } => {
                if let Some(header) =
                    (Mirrored { method: &method, params, bindings: &[] }).mismatch(headers, false)
                {
                    return Err(Stop::answering(None, Answer::contradiction(&header)));
                }
                let restored = policy.stand_ins(&self.caller).restore(root);
                restored.map_err(|Denial(reason)| Stop::silently(&reason))?.map(|restored| restored.text)
            }
            Message::Response { .. } => {
                let (conversation, caller, topic) = (&*self.conversation, &*self.caller, &Topic::Tool(None));
                let sent =
                    Relay { policy: &policy, conversation, caller, topic, running: None }.to_server(root);
                Some(sent.ok_or_else(|| Stop::silently("it cannot be checked"))?)
                    .filter(|sent| sent != root.raw())
            }
        };
        if sent.is_some() && self.gate.host().only_decides() {
            return Err(Stop::denying(None, Denial(CANNOT_REWRITE.to_owned())));
        }
        Ok(Edit { body: sent, mirrors: None })
    }

    async fn admit_request(
        &mut self,
        headers: &HeaderMap,
        root: Json<'_>,
        (id, method, params): (Json<'_>, &str, Option<Json<'_>>),
    ) -> Result<Edit, Stop> {
        let mut exchange =
            self.gate.exchange(&self.caller, method).map_err(|denial| Stop::denying(Some(id), denial))?;
        let (canonical, taken) = (id.canonical(), || {
            Stop::answering(Some(id), Answer::refused(StatusCode::OK, INVALID_REQUEST, "its id is in use"))
        });
        if self.open.iter().any(|open| open.id.1 == canonical) {
            return Err(taken());
        }
        let admitted = exchange.admit(&self.conversation, root, Some(headers)).await;
        exchange.trace_id = exchange.trace_id.take().or_else(|| trace_id(headers));
        let edited = admitted.map_err(|mut answer| {
            self.gate.report(&exchange, answer.outcome, self.arrived);
            exchange.hide_known_values(&self.conversation, &mut answer);
            Stop::answering(Some(id), answer)
        })?;
        if let Some(key) = self.key_of(&canonical)
            && !Gist::of(&exchange).is_some_and(|gist| self.gate.request_ids().claim(&key, gist))
        {
            self.gate.report(&exchange, Outcome::Refused, self.arrived);
            return Err(taken());
        }
        let mut edit = Edit::default();
        if let Some(edited) = edited {
            let sent =
                reread(&edited).map_err(|denial| Stop::answering(Some(id), exchange.denied(denial)))?;
            let mirrored = Mirrored { method, params, bindings: &exchange.bindings(&self.conversation) };
            edit.mirrors = Some(mirrored.headers(Some(headers), Some(sent.root())));
            edit.body = Some(Object::of(root).with("params", &edited).text());
        }
        self.open.push(Open { id: (id.raw().to_owned(), canonical), exchange });
        Ok(edit)
    }

    fn key_of(&self, id: &str) -> Option<String> {
        Some(request_ids::key(self.session.as_ref()?, id))
    }

    /// What the open requests hold on to, of a body of this size.
    pub fn kept_bytes(&self, body_bytes: usize) -> usize {
        let each = |open: &Open| {
            size_of::<Open>() + 2 * open.id.0.len() + open.exchange.kept_bytes(body_bytes / self.open.len())
        };
        self.open.iter().map(each).sum()
    }

    /// Whether this stream has outlived the token that opened it.
    pub fn has_expired(&self) -> bool {
        self.is_listening && self.caller.expires.is_some_and(|expires| expires.elapsed().is_ok())
    }

    /// Ends every open request, and gives their answers.
    pub fn fail(&mut self, text: &str) -> Vec<String> {
        let open = std::mem::take(&mut self.open);
        open.iter().for_each(|open| self.gate.report(&open.exchange, Outcome::Error, self.arrived));
        open.into_iter().map(|open| response(&open.id.0, Answer::failed(text))).collect()
    }

    /// Notes that the server has turned the requests away, so that their ids are free again.
    pub fn free_ids(&self) {
        for key in self.open.iter().filter_map(|open| self.key_of(&open.id.1)) {
            self.gate.request_ids().close(&key);
        }
    }

    /// A response's whole body, as the client may see it.
    pub async fn release_body(&mut self, status: StatusCode, body: &[u8]) -> String {
        match self.release(body).await {
            Ok(messages) if !messages.is_empty() => self.as_body(messages),
            Err(cause) if status.is_success() => self.withheld_body(cause),
            _ => self.withheld_body(&format!("it has status {}, and no result", status.as_u16())),
        }
    }

    /// The body that stands in for one that cannot be judged.
    pub fn withheld_body(&mut self, cause: &str) -> String {
        let mut answers = self.withhold(cause);
        if answers.is_empty() {
            answers.push(response("null", Answer::failed(&withheld(cause))));
        }
        self.as_body(answers)
    }

    /// The answers for the open requests, in place of a message that cannot be judged.
    pub fn withhold(&mut self, cause: &str) -> Vec<String> {
        self.fail(&withheld(cause))
    }

    fn as_body(&self, mut messages: Vec<String>) -> String {
        match messages.pop_if(|_| !self.is_batch) {
            Some(last) if messages.is_empty() => last,
            last => array(messages.into_iter().chain(last)),
        }
    }

    /// What the client may see of a message or a batch of the server's, or why it cannot be read.
    pub async fn release(&mut self, bytes: &[u8]) -> Result<Vec<String>, &'static str> {
        let document = Document::parse(bytes).map_err(|error| error.cause)?;
        let root = document.root();
        let messages: Vec<_> = if root.kind() == Kind::Array { root.items().collect() } else { vec![root] };
        let messages: Vec<_> = messages.into_iter().map(Message::read).collect::<Result<_, _>>()?;
        let mut released = Vec::new();
        for message in messages {
            match message {
                Message::Response { id, part, body } => released.extend(self.answer(id, part, body).await),
                Message::Notification { method, params } => {
                    let shape = server_notification(&method);
                    released.extend(self.relay((None, &method, params), shape).await.ok().flatten());
                }
                Message::Request { id, method, params } => {
                    match self.relay((Some(id), &method, params), server_request(&method)).await {
                        Ok(text) => released.extend(text),
                        // The server cannot be told, and would keep the client waiting.
                        Err(Denial(reason)) => released.extend(self.fail(&reason)),
                    }
                }
            }
        }
        self.gate.account_for(&self.caller, &self.conversation);
        Ok(released)
    }

    async fn answer(&mut self, id: Option<Json<'_>>, part: Part, body: Json<'_>) -> Option<String> {
        let canonical = id.map(Json::canonical).unwrap_or_default();
        let own = self.open.iter().position(|open| open.id.1 == canonical);
        let key = self.key_of(&canonical).filter(|_| own.is_some() || self.is_listening);
        let gist = key.and_then(|key| self.gate.request_ids().close(&key));
        // An error from the server's HTTP layer may not know the id.
        let is_general = part == Part::Error && own.is_none() && gist.is_none();
        let (id, exchange) = match own.or(Some(0).filter(|_| is_general && self.open.len() == 1)) {
            Some(index) => {
                let Open { id, exchange } = self.open.swap_remove(index);
                (id.0, Some(exchange))
            }
            None if is_general || self.is_listening => {
                let gist = gist.or_else(|| is_general.then(Gist::unknown_tool).flatten());
                (id.map_or("null", Json::raw).to_owned(), gist.and_then(|gist| self.resumed(&gist)))
            }
            None => {
                note("withheld an answer of the server's: no call waits for it");
                return None;
            }
        };
        let Some(mut exchange) = exchange else {
            return Some(response(
                &id,
                Answer::failed(&withheld("the request that it answers is not known")),
            ));
        };
        let mut answer = exchange.release(&self.conversation, part, body).await;
        self.gate.report(&exchange, answer.outcome, self.arrived);
        exchange.hide_known_values(&self.conversation, &mut answer);
        Some(response(&id, answer))
    }

    fn resumed(&self, gist: &Gist) -> Option<Exchange> {
        let mut exchange = self.gate.exchange(&self.caller, gist.method.name).ok()?;
        exchange.resume(&self.conversation, Some(reread(&gist.params).ok()?.root()));
        Some(exchange)
    }

    /// A notification or a request of the server's, as the client gets it.
    async fn relay(
        &mut self,
        message: (Option<Json<'_>>, &str, Option<Json<'_>>),
        shape: Option<Shape>,
    ) -> Result<Option<String>, Denial> {
        let Some(shape) = shape else {
            note("withheld a message of the server's: its method is unknown");
            return Ok(None);
        };
        let topic = match &self.open[..] {
            [Open { exchange, .. }] if exchange.brings_output() => exchange.topic.clone(),
            _ if shape.holds_output() => Topic::Tool(
                routing::task_of(message.2).and_then(|task| self.conversation.task(&task)).flatten(),
            ),
            _ => Topic::Resource,
        };
        let (policy, conversation, caller) = (self.gate.policy()?, &*self.conversation, &*self.caller);
        Relay { policy: &policy, conversation, caller, topic: &topic, running: None }
            .to_client(message, shape, |_| Ok(None))
            .await
    }
}

impl Drop for Transit {
    fn drop(&mut self) {
        let outcome = if self.gate.host().only_decides() { Outcome::Allowed } else { Outcome::Cancelled };
        self.open.iter().for_each(|open| self.gate.report(&open.exchange, outcome, self.arrived));
    }
}

fn withheld(cause: &str) -> String {
    format!("The server's answer is withheld, because {cause}.")
}
