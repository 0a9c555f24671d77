//! JSON-RPC messages: reading them strictly, and writing a host's own.

use std::borrow::Cow;

use gatewright_eval::json::{Document, Json, Kind, quote};

use crate::json::{Object, at, has_lookalike, text_at};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const UNKNOWN_METHOD: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const FAILED: i32 = -32603;
pub const HEADER_MISMATCH: i32 = -32020;
/// MCP has no code for a denial, and asks for new ones to lie outside JSON-RPC's own range.
pub const DENIED: i32 = 403;

/// The keys that say what a message asks for, by the path of the object that holds them.
pub const PROTOCOL_KEYS: [(&[&str], &[&str]); 6] = [
    (&[], &["jsonrpc", "id", "method", "params", "result", "error"]),
    (
        &["params"],
        &[
            "name",
            "arguments",
            "uri",
            "taskId",
            "_meta",
            "notifications",
            "ref",
            "argument",
            "context",
            "inputResponses",
        ],
    ),
    (&["params", "notifications"], &["resourceSubscriptions", "taskIds"]),
    (&["params", "ref"], &["type", "name", "uri"]),
    (&["params", "argument"], &["name", "value"]),
    (&["params", "context"], &["arguments"]),
];

/// Why a message may not pass.
#[derive(Debug)]
pub struct Denial(pub String);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Result,
    Error,
}

impl Part {
    pub fn key(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Error => "error",
        }
    }
}

pub enum Message<'a> {
    Request {
        id: Json<'a>,
        method: Cow<'a, str>,
        params: Option<Json<'a>>,
    },
    Notification {
        method: Cow<'a, str>,
        params: Option<Json<'a>>,
    },
    /// Only an error can lack an id.
    Response {
        id: Option<Json<'a>>,
        part: Part,
        body: Json<'a>,
    },
}

impl<'a> Message<'a> {
    /// Accepts only what every JSON-RPC library reads in the same way.
    pub fn read(root: Json<'a>) -> Result<Self, &'static str> {
        if root.kind() == Kind::Array {
            return Err("only revision 2025-03-26 of MCP has batches");
        }
        if text_at(Some(root), &["jsonrpc"]).as_deref() != Some("2.0") {
            return Err("it is not a JSON-RPC 2.0 message");
        }
        if repeats_a_key(root) {
            return Err("an object has the same key twice");
        }
        let params = root.get("params").and_then(Json::present);
        if misspells_a_key(root) {
            return Err("a key of the protocol is written in another case");
        }
        let (id, is_object) = (id_of(root), |value: &Json| value.kind() == Kind::Object);
        match (root.get("method").map(Json::as_str), root.get("result"), root.get("error")) {
            _ if !params.iter().all(is_object) => Err("`params` is not an object"),
            (Some(Some(method)), None, None) => match id {
                Some(id) => Ok(Self::Request { id, method, params }),
                None if root.get("id").is_none() => Ok(Self::Notification { method, params }),
                None => Err("`id` is neither a string nor a number"),
            },
            (None, Some(body), None) if id.is_some() && is_object(&body) => {
                Ok(Self::Response { id, part: Part::Result, body })
            }
            (None, None, Some(body)) if is_object(&body) => {
                Ok(Self::Response { id, part: Part::Error, body })
            }
            _ => Err("it is not a request, a notification or a response"),
        }
    }
}

pub fn id_of(root: Json) -> Option<Json> {
    root.get("id").filter(|id| matches!(id.kind(), Kind::String | Kind::Number))
}

/// Whether a server that reads keys without case would see another message than the policy does.
pub fn misspells_a_key(root: Json) -> bool {
    PROTOCOL_KEYS.iter().any(|(path, keys)| at(Some(root), path).is_some_and(|own| has_lookalike(own, keys)))
}

/// Reads text that an edit has made.
pub fn reread(text: &str) -> Result<Document<'_>, Denial> {
    Document::parse(text.as_bytes())
        .map_err(|error| Denial(format!("The message cannot be checked: {}.", error.cause)))
}

/// Whether an object at any depth has a key twice. Libraries differ in which of the two they read.
pub fn repeats_a_key(value: Json) -> bool {
    value.members().len() < value.entries().count()
        || value.entries().map(|(_, child)| child).chain(value.items()).any(repeats_a_key)
}

/// The revision that a request names, as each does from 2026-07-28.
pub fn stated_version(params: Option<Json>) -> Option<Cow<str>> {
    text_at(params, &["_meta", "io.modelcontextprotocol/protocolVersion"])
}

pub fn envelope<'a>() -> Object<'a> {
    Object::default().with("jsonrpc", r#""2.0""#)
}

pub fn response(id: &str, part: Part, body: &str) -> String {
    envelope().with("id", id).with(part.key(), body).text()
}

pub fn error(code: i32, message: &str) -> String {
    format!(r#"{{"code":{code},"message":{}}}"#, quote(message))
}

pub fn denial_response(id: &str, reason: &str) -> String {
    response(id, Part::Error, &error(DENIED, reason))
}

/// A result that the model is shown. It has no structured content, which some clients would validate.
pub fn tool_error(text: &str, is_modern: bool) -> String {
    let result_type = if is_modern { r#","resultType":"complete""# } else { "" };
    format!(r#"{{"content":[{{"type":"text","text":{}}}],"isError":true{result_type}}}"#, quote(text))
}

/// The text of a [`tool_error`] or an [`error`].
pub fn reason(part: Part, body: Json) -> Option<String> {
    let text = match part {
        Part::Result => text_at(body.get("content")?.items().next(), &["text"]),
        Part::Error => text_at(Some(body), &["message"]),
    };
    text.map(Cow::into_owned)
}

/// Whether bytes that are no valid message may be a garbled response, and not a stray print.
pub fn may_be_response(bytes: &[u8]) -> bool {
    let holds = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
    let bytes = bytes.trim_ascii_start();
    let first = bytes.strip_prefix(b"[").unwrap_or(bytes).trim_ascii_start();
    first.starts_with(b"{") && holds(r#""jsonrpc""#) && (holds(r#""result""#) || holds(r#""error""#))
}

/// Whether a garbled response has this id where libraries put it: near its start or its end.
pub fn may_answer(bytes: &[u8], id: &str) -> bool {
    const NEAR: usize = 128;
    let is_id = |rest: &[u8]| {
        let value = rest.trim_ascii_start().strip_prefix(b":").map(<[u8]>::trim_ascii_start);
        value
            .and_then(|value| value.strip_prefix(id.as_bytes()))
            .is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_digit))
    };
    let mut keys = [&bytes[..bytes.len().min(NEAR)], &bytes[bytes.len().saturating_sub(NEAR)..]].into_iter();
    keys.any(|end| memchr::memmem::find_iter(end, br#""id""#).any(|start| is_id(&end[start + 4..])))
}

/// Whether a response says that its call failed.
pub fn is_failure(part: Part, body: Json) -> bool {
    part == Part::Error || body.get("isError").is_some_and(|flag| flag.raw() == "true")
}

/// JSON text without line breaks, which would split it in two for a reader of lines.
pub fn one_line(text: String) -> String {
    match memchr::memchr2(b'\n', b'\r', text.as_bytes()) {
        Some(_) => text.replace(['\n', '\r'], " "),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_garbled_response_is_told_from_a_print_and_names_its_call() {
        let garbled = br#"{"result":{"n":NaN},"jsonrpc":"2.0","id": 12}"#;
        assert!(may_be_response(garbled));
        assert_eq!(["12", "1", r#""12""#].map(|id| may_answer(garbled, id)), [true, false, false]);
        for print in [r#"got {"jsonrpc":"2.0","id":1,"result":{}}"#, r#"{"id":1,"error":"retrying"}"#, "{"] {
            assert!(!may_be_response(print.as_bytes()), "{print}");
        }
    }
}
