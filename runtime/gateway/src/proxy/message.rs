//! JSON-RPC messages: reading them strictly, and writing the proxy's own.

use std::borrow::Cow;

use gatewright_eval::json::{Json, Kind, quote};

use crate::object::{Object, has_lookalike, text_at};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const UNKNOWN_METHOD: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const FAILED: i32 = -32603;
pub const HEADER_MISMATCH: i32 = -32020;
/// MCP has no code for a denial, and asks for new ones to lie outside JSON-RPC's own range.
pub const DENIED: i32 = 403;

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const PARAMETER_KEYS: [&str; 5] = ["name", "arguments", "uri", "taskId", "_meta"];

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
    /// `part` is `result` or `error`. Only an error can lack an id.
    Response {
        id: Option<Json<'a>>,
        part: &'static str,
        body: Json<'a>,
    },
}

impl<'a> Message<'a> {
    /// Accepts only what every JSON-RPC library reads in the same way.
    pub fn read(root: Json<'a>) -> Result<Self, &'static str> {
        if root.kind() == Kind::Array {
            return Err("batches are not part of MCP");
        }
        if text_at(Some(root), &["jsonrpc"]).as_deref() != Some("2.0") {
            return Err("it is not a JSON-RPC 2.0 message");
        }
        if repeats_a_key(root) {
            return Err("an object has the same key twice");
        }
        let params = root.get("params").and_then(Json::present);
        if has_lookalike(root, &ENVELOPE_KEYS)
            || params.is_some_and(|own| has_lookalike(own, &PARAMETER_KEYS))
        {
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
                Ok(Self::Response { id, part: "result", body })
            }
            (None, None, Some(body)) if is_object(&body) => Ok(Self::Response { id, part: "error", body }),
            _ => Err("it is not a request, a notification or a response"),
        }
    }
}

pub fn id_of(root: Json) -> Option<Json> {
    root.get("id").filter(|id| matches!(id.kind(), Kind::String | Kind::Number))
}

fn repeats_a_key(value: Json) -> bool {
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

pub fn response(id: &str, part: &str, body: &str) -> String {
    envelope().with("id", id).with(part, body).text()
}

pub fn error(code: i32, message: &str) -> String {
    format!(r#"{{"code":{code},"message":{}}}"#, quote(message))
}

pub fn denial_response(id: &str, reason: &str) -> String {
    response(id, "error", &error(DENIED, reason))
}

/// A result that the model is shown. It has no structured content, which some clients would validate.
pub fn tool_error(text: &str, is_modern: bool) -> String {
    let result_type = if is_modern { r#","resultType":"complete""# } else { "" };
    format!(r#"{{"content":[{{"type":"text","text":{}}}],"isError":true{result_type}}}"#, quote(text))
}

/// JSON text without line breaks, which would split it in two for a reader of lines.
pub fn one_line(text: String) -> String {
    match memchr::memchr2(b'\n', b'\r', text.as_bytes()) {
        Some(_) => text.replace(['\n', '\r'], " "),
        None => text,
    }
}
