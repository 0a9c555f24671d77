//! Reads an MCP request as Envoy and Kong report it. Its twin in Rego is the package `gatewright.mcp`.

use base64::prelude::{BASE64_STANDARD, Engine};
use gatewright_eval::json::{Json, Kind, quote};

use crate::object::{Object, at, folded, has_lookalike, text_at};

/// Each method that a policy judges, its hook, and the parameter that `Mcp-Name` mirrors.
const CALLS: [(&str, &str, &str); 3] = [
    ("tools/call", "tool_pre_invoke", "name"),
    ("prompts/get", "prompt_pre_fetch", "name"),
    ("resources/read", "resource_pre_fetch", "uri"),
];
const UNREADABLE: Verdict =
    Verdict::Refuse("The request is not one JSON-RPC message that the gateway can read.");

pub enum Verdict {
    /// The policies decide, on this input.
    Ask(String),
    Refuse(&'static str),
    /// It calls nothing.
    Pass,
}

pub struct HttpRequest<'a> {
    pub method: Option<Json<'a>>,
    pub headers: Option<Json<'a>>,
    pub body: Option<Json<'a>>,
    pub is_truncated: bool,
}

/// Whether Rego takes the value for a condition that holds.
pub fn is_truthy(value: Option<Json>) -> bool {
    value.is_some_and(|value| value.raw() != "false")
}

impl HttpRequest<'_> {
    pub fn verdict(&self, subject: &str) -> Verdict {
        match self.body.and_then(Json::present) {
            _ if self.is_truncated => {
                Verdict::Refuse("The request's body was cut short before it could be judged.")
            }
            Some(body) if body.kind() == Kind::Array => Verdict::Refuse("Batched requests are not allowed."),
            None if self.is_bodiless() => Verdict::Pass,
            Some(body) if body.kind() == Kind::Object && !has_lookalike(body, &["method", "params"]) => {
                self.message(body, subject)
            }
            _ => UNREADABLE,
        }
    }

    fn header(&self, name: &str) -> Option<Json<'_>> {
        self.headers?.get(name)
    }

    /// Such a request opens an event stream or ends a session.
    fn is_bodiless(&self) -> bool {
        matches!(self.method.and_then(Json::as_str).as_deref(), Some("GET" | "HEAD" | "DELETE" | "OPTIONS"))
            && self.headers.is_none_or(|headers| headers.kind() == Kind::Object)
            && self.header("content-length").is_none_or(|length| length.as_str().as_deref() == Some("0"))
            && !is_truthy(self.header("transfer-encoding"))
    }

    fn message(&self, body: Json, subject: &str) -> Verdict {
        let (method, params) = (text_at(Some(body), &["method"]), body.get("params"));
        let call = CALLS.into_iter().find(|(own, ..)| method.as_deref() == Some(own));
        let differs = |header: Option<String>, value: Option<Json>| {
            header.zip(value).is_some_and(|(header, value)| header != value.canonical())
        };
        if differs(self.header("mcp-method").map(Json::canonical), body.get("method"))
            || differs(self.header("mcp-name").map(decoded), call.and_then(|(.., key)| at(params, &[key])))
        {
            return Verdict::Refuse("The request's Mcp-Method or Mcp-Name header contradicts its body.");
        }
        let params = params.filter(|params| {
            params.kind() == Kind::Object && !has_lookalike(*params, &["name", "arguments", "uri"])
        });
        if let Some(((_, hook, _), params)) = call.zip(params) {
            let mut payload = Object::default().with("args", params.get("arguments").map_or("{}", Json::raw));
            for key in ["name", "uri"] {
                params.get(key).into_iter().for_each(|value| payload.push(key, value.raw()));
            }
            let payload = payload.text();
            return Verdict::Ask(format!(
                r#"{{"action":"{hook}","mode":"input","subject":{subject},"payload":{payload}}}"#
            ));
        }
        let is_other_method =
            method.is_some_and(|method| CALLS.iter().all(|(own, ..)| *own != folded(method.trim())));
        let is_response = text_at(Some(body), &["jsonrpc"]).as_deref() == Some("2.0")
            && body.get("method").is_none()
            && body.get("result").is_some() != body.get("error").is_some();
        if is_other_method || is_response { Verdict::Pass } else { UNREADABLE }
    }
}

/// The header's value as canonical JSON, once it is out of its Base64 form.
fn decoded(header: Json) -> String {
    let plain = header.as_str().and_then(|text| {
        let encoded = text.strip_prefix("=?base64?")?;
        let plain =
            String::from_utf8(BASE64_STANDARD.decode(encoded.strip_suffix("?=").unwrap_or(encoded)).ok()?)
                .ok()?;
        Some(gatewright_eval::json::Document::parse(quote(&plain).as_bytes()).ok()?.root().canonical())
    });
    plain.unwrap_or_else(|| header.canonical())
}
