//! For hosts that pass a request on if they get 200: nginx, Traefik, and Envoy's `ext_authz` over HTTP.

use bytes::Bytes;
use gatewright_eval::json::Json;
use gatewright_mcp::headers;
use gatewright_mcp::message::reread;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue, LOCATION, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Response, StatusCode};

use super::gate::Gate;
use super::inflate::Inflater;
use super::transit::{Stop, Transit};
use crate::Limits;
use crate::budget::{Cost, yielding_thread};
use crate::http::{self, EVENT_STREAM, JSON, Refusal};

pub const PATH: &str = "/v1/authz";
/// Where a client that was redirected gets its denial with the status 200.
pub const DENIAL_PATH: &str = "/v1/denial";
/// What proxies accept in a URL.
const MAX_LOCATION_BYTES: usize = 8000;
/// Envoy says with it whether it has cut the body short.
const PARTIAL: &str = "x-envoy-auth-partial-body";
/// The answer for the client. nginx can change a response's status only by dropping its body.
const ANSWER: &str = "gatewright-answer";
/// nginx's `auth_request` never shows the body. So nginx sends the whole request, and goes on where this says.
const NGINX_GOES_ON: (&str, &str) = ("x-accel-redirect", "@mcp_server");
/// What such hosts add to a question.
const HOSTS_MARKS: [&str; 6] = [
    PARTIAL,
    "x-forwarded-method",
    "x-forwarded-uri",
    "x-original-method",
    "x-original-uri",
    "x-original-url",
];
/// What they copy into it from an MCP client's request.
const CLIENTS_MARKS: [&str; 3] = [headers::SESSION, headers::VERSION, headers::METHOD];

fn has_any(head: &Parts, marks: &[&str]) -> bool {
    head.headers.keys().any(|name| marks.contains(&name.as_str()))
}

fn parameter(head: &Parts, wanted: &str) -> Option<String> {
    let mut all = form_urlencoded::parse(head.uri.query()?.as_bytes());
    all.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}

/// Whether a request at another path is one of these hosts' questions. There 200 says only that it was understood.
pub fn is_misdirected(head: &Parts) -> bool {
    let accepts_events =
        |accept: &HeaderValue| String::from_utf8_lossy(accept.as_bytes()).contains(EVENT_STREAM);
    // nginx asks about a POST with a GET that has its headers. Where there is a body, that tells.
    let has_stray_type = || head.headers.contains_key(CONTENT_TYPE) && parameter(head, "input").is_none();
    let is_clients = || {
        has_stray_type()
            || has_any(head, &CLIENTS_MARKS)
            || head.headers.get_all(ACCEPT).iter().any(accepts_events)
    };
    has_any(head, &HOSTS_MARKS) || (head.method != Method::POST && is_clients())
}

/// Whether a body is an MCP client's own message, whatever else it holds.
pub fn is_clients_message(body: Json) -> bool {
    let is_message = |value: Json| {
        value.entries().any(|(key, _)| ["jsonrpc", "method"].iter().any(|own| own.eq_ignore_ascii_case(&key)))
    };
    is_message(body) || body.items().any(is_message)
}

pub fn misdirected() -> Refusal {
    (
        StatusCode::FORBIDDEN,
        format!("this is no question for this path. A host that goes by the status must ask {PATH}"),
    )
}

/// Judges a request for a host that can only pass it or stop it.
pub async fn decide(
    mut transit: Transit,
    limits: &Limits,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(), Stop> {
    // A host that leaves the body out makes a call look like a request that has none.
    if body.is_empty() || headers.get_all(PARTIAL).iter().any(|is_partial| is_partial != "false") {
        return Err((StatusCode::FORBIDDEN, "the gateway did not send its whole body".to_owned()).into());
    }
    let plain = Inflater::whole(headers, body, limits).await?;
    let body = plain.as_ref().map_or(body, |(plain, _)| plain);
    let _work = limits.work(Cost::of(body)).await?;
    yielding_thread(body.len(), transit.admit(headers, body)).await.map(drop)
}

pub async fn answer(gate: Gate, limits: &Limits, head: &Parts, body: Incoming) -> Response<Full<Bytes>> {
    let decided = async {
        let caller = gate.caller_of(&head.headers).await?;
        let body = http::read_body(body, limits.bytes, limits.patience, &limits.budget.requests).await?;
        decide(Transit::new(gate, caller, &head.headers), limits, &head.headers, &body).await
    };
    let Err(Stop { status, body }) = decided.await else {
        let mut passed = Response::default();
        passed.headers_mut().insert(NGINX_GOES_ON.0, HeaderValue::from_static(NGINX_GOES_ON.1));
        return passed;
    };
    let header = HeaderValue::from_bytes(body.as_bytes()).ok();
    let location = denial_location(head, &body).filter(|_| status == StatusCode::OK);
    let status = match status {
        _ if location.is_some() => StatusCode::TEMPORARY_REDIRECT,
        StatusCode::OK => StatusCode::FORBIDDEN,
        status if status.is_success() => StatusCode::BAD_REQUEST,
        status => status,
    };
    let mut stopped = http::reply(status, JSON, Full::from(body));
    stopped.headers_mut().extend(location.map(|location| (LOCATION, location)));
    if let Some(header) = header.filter(|_| status == StatusCode::FORBIDDEN) {
        stopped.headers_mut().insert(ANSWER, header);
    }
    if status == StatusCode::UNAUTHORIZED {
        stopped.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    stopped
}

/// Traefik gives a client no refusal with the status 200, and any other status ends some clients' sessions. But they
/// follow a redirect, so a host may name a path of its own that leads to [`DENIAL_PATH`].
fn denial_location(head: &Parts, answer: &str) -> Option<HeaderValue> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte);
    let path = parameter(head, "denials")?;
    let is_local = path.starts_with('/') && !path.starts_with("//") && path.bytes().all(is_plain);
    let location =
        format!("{path}?answer={}", String::from_iter(form_urlencoded::byte_serialize(answer.as_bytes())));
    location.try_into().ok().filter(|location: &HeaderValue| is_local && location.len() <= MAX_LOCATION_BYTES)
}

/// Gives a client the answer that its redirect holds.
pub async fn denial(limits: &Limits, head: &Parts, body: Incoming) -> Result<Response<Full<Bytes>>, Refusal> {
    let is_redirected = head.method == Method::POST && !has_any(head, &HOSTS_MARKS);
    let answer = parameter(head, "answer").filter(|answer| is_redirected && reread(answer).is_ok());
    let answer = answer.ok_or_else(misdirected)?;
    // The client sends its request again, and may read nothing until it has.
    http::read_body(body, limits.bytes, limits.patience, &limits.budget.requests).await?;
    let mut reply = http::reply(StatusCode::OK, JSON, Full::from(answer));
    reply.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(reply)
}
