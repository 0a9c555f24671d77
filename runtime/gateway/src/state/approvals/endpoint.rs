//! The HTTP endpoint at which people and services list and decide requests.

use std::time::Duration;

use bytes::Bytes;
use gatewright_audit::merkle::sha256;
use gatewright_mcp::json::array;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{CACHE_CONTROL, HeaderValue, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use serde::Deserialize;
use serde_json::{Map, json};

use super::queue::{Approvals, Person, Rejection};
use super::request::{Request, name};
use crate::http::{self, JSON, Refusal};
use crate::note;

const ROOT: &str = "/approvals";
const MAX_BODY_BYTES: usize = 16 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);
const ROUTES: &str =
    "GET /approvals, GET /approvals/ID, POST /approvals/ID/approve and POST /approvals/ID/deny";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body {
    comment: Option<String>,
    /// The approver for whom a service speaks.
    subject: Option<String>,
    groups: Vec<String>,
}

pub fn is_endpoint(path: &str) -> bool {
    path.strip_prefix(ROOT).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn unavailable(error: anyhow::Error) -> Refusal {
    note(format_args!("warning: {error:#}"));
    (StatusCode::SERVICE_UNAVAILABLE, "the state is not available".into())
}

fn rejected(rejection: Rejection) -> Refusal {
    let status = match rejection {
        Rejection::Unknown => StatusCode::NOT_FOUND,
        Rejection::Forbidden(_) => StatusCode::FORBIDDEN,
        Rejection::Decided(_) => StatusCode::CONFLICT,
    };
    (status, rejection.to_string())
}

async fn read(body: Incoming) -> Result<Body, Refusal> {
    let bytes = tokio::time::timeout(BODY_TIME, Limited::new(body, MAX_BODY_BYTES).collect()).await;
    let bytes = bytes.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body arrives too slowly".into()))?;
    match bytes.map_err(|_| http::too_large(MAX_BODY_BYTES))?.to_bytes().trim_ascii() {
        [] => Ok(Body::default()),
        bytes => serde_json::from_slice(bytes)
            .map_err(|error| (StatusCode::BAD_REQUEST, format!("the body is wrong: {error}"))),
    }
}

impl Approvals {
    /// `claims` are those of a token that the host has verified on this request, as JSON. Without them, only a service
    /// with the approvals token gets in.
    pub async fn answer(&self, head: Parts, body: Incoming, claims: Option<&str>) -> Response<Full<Bytes>> {
        let (status, text) = match self.route(&head, body, claims).await {
            Ok(text) => (StatusCode::OK, text),
            Err((status, cause)) => (status, json!({"error": cause}).to_string()),
        };
        let mut response = http::reply(status, JSON, Full::from(text + "\n"));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Bearer realm="approvals""#));
        }
        response
    }

    async fn route(&self, head: &Parts, body: Incoming, claims: Option<&str>) -> Result<String, Refusal> {
        let token = http::bearer_token(&head.headers).map(|token| sha256(&[token.as_bytes()]));
        let signed_in = match claims.and_then(|claims| serde_json::from_str(claims).ok()) {
            _ if token.is_some() && token == self.token_digest => None,
            Some(claims) => Some(Person { claims, groups: Vec::new() }),
            None => {
                return Err((
                    StatusCode::UNAUTHORIZED,
                    "it needs an approver's token, or the approvals token".into(),
                ));
            }
        };
        let may_see = |request: &Request| {
            let is_party =
                |own: &Person| own.name() == Some(&request.caller) || own.objection(request).is_none();
            signed_in.as_ref().is_none_or(is_party)
        };
        let path = Vec::from_iter(head.uri.path().split('/').filter(|part| !part.is_empty()).skip(1));
        match (&head.method, &path[..]) {
            (&Method::GET, []) => {
                let requests = self.list(may_see).await.map_err(unavailable)?;
                Ok(format!(r#"{{"approvals":{}}}"#, array(requests.iter().map(Request::to_json))))
            }
            (&Method::GET, [id]) => {
                let request = self.find(id).await.map_err(unavailable)?.filter(may_see);
                request.map(|request| request.to_json()).ok_or_else(|| rejected(Rejection::Unknown))
            }
            (&Method::POST, [id, verb @ ("approve" | "deny")]) => {
                self.take_answer(id, *verb == "approve", signed_in, read(body).await?).await
            }
            (_, [] | [_] | [_, "approve" | "deny"]) => {
                Err((StatusCode::METHOD_NOT_ALLOWED, format!("there are {ROUTES}")))
            }
            _ => Err((StatusCode::NOT_FOUND, format!("there are {ROUTES}"))),
        }
    }

    async fn take_answer(
        &self,
        id: &str,
        is_approved: bool,
        signed_in: Option<Person>,
        Body { comment, subject, groups }: Body,
    ) -> Result<String, Refusal> {
        let person = match (signed_in, subject) {
            (Some(person), None) if groups.is_empty() => Ok(person),
            (Some(_), _) => Err("the token says who decides, so the body cannot"),
            (None, Some(subject)) => {
                Ok(Person { claims: Map::from_iter([("sub".into(), subject.into())]), groups })
            }
            (None, None) => {
                Err("with the approvals token, the body must give the approver's `subject` and `groups`")
            }
        };
        let person = person.map_err(|cause| (StatusCode::BAD_REQUEST, cause.to_owned()))?;
        let decided = self.decide(id, is_approved, &person, ("http", comment.as_deref())).await;
        let (request, by) =
            (decided.map_err(unavailable)?.map_err(rejected)?, person.name().unwrap_or_default());
        let status = if is_approved { "approved" } else { "denied" };
        note(format_args!("approval {} is {status} by {}", request.id, name(by)));
        Ok(json!({"id": request.id, "status": status, "by": by}).to_string())
    }
}
