//! Asks a client's user to approve a call, by elicitation.
//!
//! Up to revision 2025-11-25 the question is a request to the client, while the call waits. From 2026-07-28 it is the
//! call's result, and the client makes the call again with the answer.

use std::borrow::Cow;

use gatewright_eval::json::{Json, Kind, quote};

use crate::call::Request;
use crate::json::{Object, at, text_at};
use crate::message::{Part, envelope};
use crate::shape::Shape;

/// Starts the id or the `requestState` of a host's own question, and names it among `inputRequests`.
const OWN: &str = "gatewright-approval";
const STATE: &str = "requestState";
const RESPONSES: &str = "inputResponses";

/// Whether a client with these capabilities shows forms. Declaring no mode means that one.
fn shows_forms(capabilities: Option<Json>) -> bool {
    let modes = at(capabilities, &["elicitation"]).filter(|modes| modes.kind() == Kind::Object);
    modes.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none())
}

/// Whether the parameters of `initialize` say that the client takes a [`request`].
pub fn takes_requests(handshake: Option<Json>) -> bool {
    shows_forms(at(handshake, &["capabilities"]))
}

/// Whether the request may be answered with an [`interruption`].
pub fn takes_interruption(request: Request) -> bool {
    matches!(request.method.result, Shape::ToolResult | Shape::PromptResult | Shape::ResourceResult)
        && shows_forms(at(request.params, &["_meta", "io.modelcontextprotocol/clientCapabilities"]))
}

/// The form has no field, since the protocol's own accept and decline are the answer. It has no `mode`, which
/// 2025-06-18 lacks and later revisions read as `form`.
fn question<'a>(around: Object<'a>, message: &str) -> Object<'a> {
    let schema = r#"{"type":"object","properties":{}}"#;
    let params = Object::default().with("message", quote(message)).with("requestedSchema", schema);
    around.with("method", quote("elicitation/create")).with("params", params.text())
}

/// The id for a [`request`] in a session, as JSON text. The server must not be able to guess it.
pub fn request_id(session: &str, number: u64) -> String {
    quote(&format!("{OWN}-{session}-{number}"))
}

/// Whether a response with this id answers a [`request`] of this session's. The server may be a host that asks too.
pub fn is_own_id(session: &str, id: Json) -> bool {
    id.as_str()
        .is_some_and(|id| id.strip_prefix(OWN).and_then(|rest| rest.split('-').nth(1)) == Some(session))
}

pub fn request(id: &str, message: &str) -> String {
    question(envelope().with("id", id), message).text()
}

/// The result that makes a client ask its user, and send `secret` back with the answer.
pub fn interruption(secret: &str, message: &str) -> String {
    let requests = Object::default().with(OWN, question(Object::default(), message).text());
    let result = Object::default().with("resultType", quote("input_required"));
    result.with("inputRequests", requests.text()).with(STATE, quote(&format!("{OWN}-{secret}"))).text()
}

/// Whether the user accepted. None if the client gave no answer of theirs.
pub fn is_accepted(part: Part, body: Json) -> Option<bool> {
    match &*text_at(Some(body), &["action"]).filter(|_| part == Part::Result)? {
        "accept" => Some(true),
        "decline" | "cancel" => Some(false),
        _ => None,
    }
}

/// What a request brings back from an [`interruption`].
pub struct Reply {
    pub secret: String,
    pub is_accepted: Option<bool>,
}

impl Reply {
    pub fn of(request: Request) -> Option<Self> {
        let secret = text_at(request.params, &[STATE])?.strip_prefix(OWN)?.strip_prefix('-')?.to_owned();
        let answer = at(request.params, &[RESPONSES, OWN]);
        Some(Self { secret, is_accepted: answer.and_then(|answer| is_accepted(Part::Result, answer)) })
    }
}

/// The parameters as the server gets them, which has asked nothing.
pub fn without_reply(params: Json) -> String {
    Object::of(params).without(STATE).without(RESPONSES).text()
}

/// If a server's result interrupts its call, the state that the client must send back, which may be empty.
pub fn state_to_return(result: Json<'_>) -> Option<Cow<'_, str>> {
    let is_interrupted = text_at(Some(result), &["resultType"]).as_deref() == Some("input_required");
    is_interrupted.then(|| text_at(Some(result), &[STATE]).unwrap_or_default())
}

/// If the parameters go on with an interrupted call, the state that they send back, which may be empty.
pub fn returned_state(params: Option<Json<'_>>) -> Option<Cow<'_, str>> {
    text_at(params, &[STATE]).or_else(|| at(params, &[RESPONSES]).map(|_| Cow::default()))
}
