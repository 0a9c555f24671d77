//! OPA's routes and replies.

use std::borrow::Cow;
use std::io::Read;

use bytes::Bytes;
use gatewright_eval::json::Document;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{CONTENT_ENCODING, HeaderValue, LOCATION};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::by_status;
use super::data::{Data, Unanswered};
use super::package::Question;
use crate::Limits;
use crate::budget::{Cost, SMALL, yielding_thread};
use crate::http::{self, JSON, Received, Refusal};

const NO_INPUT: &str = r#"{"code":"api_usage_warning","message":"'input' key missing from the request"}"#;
const WRAPPED: &str = "/v1/data";
const BARE: &str = "/v0/data";
pub const TEXT: &str = "text/plain; charset=utf-8";
/// How many times the largest body the documents of several policies may be together.
const ANSWER_PER_BYTE: usize = 4;

pub type Reply = Response<Full<Bytes>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Api {
    /// `/v0/data`: the input and the result stand alone.
    Bare,
    Wrapped,
}

pub fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Reply {
    http::reply(status, content_type, Full::new(body.into()))
}

pub fn error(status: StatusCode, code: &str, message: &str) -> Reply {
    reply(status, JSON, format!("{}\n", json!({"code": code, "message": message})))
}

fn malformed(cause: impl std::fmt::Display) -> Refusal {
    (StatusCode::BAD_REQUEST, format!("body contains malformed input document: {cause}"))
}

fn wrong_method() -> Reply {
    reply(StatusCode::METHOD_NOT_ALLOWED, TEXT, "Method Not Allowed\n")
}

pub fn refused((status, message): Refusal) -> Reply {
    error(status, if status.is_server_error() { "internal_error" } else { "invalid_parameter" }, &message)
}

/// The rest of `path`, if it is `root` or below it.
pub fn below<'p>(root: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(root).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_own(path: &str) -> bool {
    below(WRAPPED, path).or(below(BARE, path)).is_some()
}

pub struct DataApi<'d> {
    pub data: &'d Data,
    pub question: Question<'d>,
    pub limits: &'d Limits,
}

impl DataApi<'_> {
    pub async fn answer(&self, head: &Parts, body: Incoming) -> Reply {
        let path = head.uri.path();
        let (api, rest) = match (&head.method, below(WRAPPED, path), below(BARE, path)) {
            _ if path.ends_with('/') => return without_slash(head),
            (&Method::POST | &Method::GET, Some(rest), _) => (Api::Wrapped, rest),
            (&Method::POST, _, Some(rest)) => (Api::Bare, rest),
            _ => return wrong_method(),
        };
        self.decide(api, head, rest, body).await.unwrap_or_else(refused)
    }

    async fn decide(&self, api: Api, head: &Parts, path: &str, body: Incoming) -> Result<Reply, Refusal> {
        let (limits, is_get) = (self.limits, head.method == Method::GET);
        let body = match is_get {
            true => input_parameter(head),
            false => http::read_body(body, limits.bytes, limits.patience, &limits.budget.requests).await?,
        };
        let is_gzip = http::header(&head.headers, CONTENT_ENCODING).is_some_and(|name| name.contains("gzip"));
        if is_get || !is_gzip {
            let _work = limits.work(Cost::of(&body)).await?;
            return yielding_thread(body.len(), async { self.query(api, &head.method, path, &body) }).await;
        }
        // A gzip stream ends with its expanded length, so the memory can be taken before it is used.
        let length = body.last_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
        if length > limits.bytes {
            let is_whole = expanded(&body, SMALL).is_ok();
            return Err(if is_whole { http::too_large(limits.bytes) } else { malformed("it is not gzip") });
        }
        let _work = limits.work(Cost::at_most(length)).await?;
        let query = async {
            let plain = expanded(&body, length + 1).map_err(malformed)?;
            if plain.len() != length {
                return Err(malformed("its length is not the one that its gzip trailer states"));
            }
            self.query(api, &head.method, path, &plain)
        };
        yielding_thread(length, query).await
    }

    fn query(&self, api: Api, method: &Method, path: &str, body: &[u8]) -> Result<Reply, Refusal> {
        // OPA answers these with 200 and a denial, which a host that goes by status would take for leave.
        if body.trim_ascii().is_empty() {
            return Err(by_status::misdirected());
        }
        let document = Document::parse(body).map_err(malformed)?;
        if by_status::is_clients_message(document.root()) {
            return Err(by_status::misdirected());
        }
        let mut input = document.root().present();
        let is_enveloped = api == Api::Wrapped && method == Method::POST;
        if is_enveloped {
            if input.is_some_and(|body| !body.raw().starts_with('{')) {
                return Err(malformed("it is not a JSON object"));
            }
            input = input.and_then(|body| body.get("input")?.present());
        }
        let parts = path.split('/').filter(|part| !part.is_empty());
        let parts: Vec<Cow<str>> = parts.map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        let result = self
            .data
            .root
            .query(&parts, input, self.question, ANSWER_PER_BYTE * self.limits.bytes.max(SMALL))
            .map_err(|unanswered| match unanswered {
                Unanswered::Input(error) => malformed(error),
                Unanswered::TooLarge => {
                    let cause = "the documents below this path are too large together: ask for one of them";
                    (StatusCode::PAYLOAD_TOO_LARGE, cause.to_owned())
                }
            })?;
        let text = match (api, result) {
            (Api::Bare, Some(result)) => result,
            (Api::Bare, None) => {
                let name = parts.iter().fold("data".to_owned(), |name, part| name + "." + part);
                let message = format!("document missing: {name}");
                return Ok(error(StatusCode::NOT_FOUND, "undefined_document", &message));
            }
            (Api::Wrapped, result) => {
                // The result may be long, so it is wrapped where it is.
                let opening = if result.is_some() { r#"{"result":"# } else { "{" };
                let mut text = result.unwrap_or_default();
                text.insert_str(0, opening);
                if is_enveloped && input.is_none() {
                    text.extend([if text.len() > 1 { "," } else { "" }, r#""warning":"#, NO_INPUT]);
                }
                text + "}"
            }
        };
        Ok(reply(StatusCode::OK, JSON, self.limits.budget.replies.charge(text.len()).with_text(text + "\n")))
    }
}

fn input_parameter(head: &Parts) -> Received {
    let parameters = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let input = parameters.filter(|(name, _)| name == "input").last();
    Bytes::from(input.map(|(_, input)| input.into_owned()).unwrap_or_default()).into()
}

/// At most the first `limit` bytes that a gzip stream holds.
fn expanded(gzip: &[u8], limit: usize) -> std::io::Result<Vec<u8>> {
    let mut plain = Vec::with_capacity(limit);
    flate2::bufread::GzDecoder::new(gzip).take(limit as u64).read_to_end(&mut plain)?;
    Ok(plain)
}

fn without_slash(head: &Parts) -> Reply {
    let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let mut moved = reply(StatusCode::MOVED_PERMANENTLY, TEXT, "");
    let location = HeaderValue::try_from(head.uri.path().trim_end_matches('/').to_owned() + &query);
    moved.headers_mut().extend(location.ok().map(|location| (LOCATION, location)));
    moved
}
