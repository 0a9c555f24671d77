//! The server's routes, and who may use them.

use std::sync::Arc;
use std::time::Duration;

use gatewright_gateway::http::{self, JSON, Refusal};
use gatewright_gateway::{Budget, Limits, SHARE_PER_BYTE};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{HOST, HeaderValue, ORIGIN};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use serde_json::Value;
use tokio::net::TcpListener;

use super::draft::Drafts;
use super::saved::{Latest, Saved};

/// Room for the largest spec and a pasted response.
const MOST_BYTES: usize = 2 * gatewright_core::MAX_SPEC_BYTES;
const TEXT: &str = "text/plain; charset=utf-8";

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

type Reply = Response<Full<Bytes>>;
type Question = fn(&Drafts, &Saved, &Value) -> anyhow::Result<Value>;

struct Server {
    latest: Arc<Latest>,
    drafts: Drafts,
    limits: Limits,
}

pub async fn serve(listener: TcpListener, latest: Arc<Latest>) {
    let limits = Limits {
        bytes: MOST_BYTES,
        connections: 64,
        patience: Duration::from_secs(10),
        budget: Budget::one_way(MOST_BYTES * SHARE_PER_BYTE),
    };
    let server = Arc::new(Server { latest, drafts: Drafts::default(), limits: limits.clone() });
    http::serve(listener, &limits, std::future::pending(), move |request| server.clone().answer(request))
        .await;
}

impl Server {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let reply = self.route(request).await;
        let mut reply = reply.unwrap_or_else(|(status, why)| http::reply(status, TEXT, why.into()));
        for (name, value) in HEADERS {
            reply.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        reply
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Refusal> {
        admit(request.method(), request.headers())?;
        let saved = self.latest.get();
        let answer = match (request.method(), request.uri().path()) {
            (&Method::POST, "/playground/check") => self.ask(Drafts::check, saved, request).await?,
            (&Method::POST, "/playground/changes") => self.ask(Drafts::changes, saved, request).await?,
            (&Method::GET, "/playground/specs") => saved.listing(),
            (&Method::GET, "/playground/status") => saved.status(),
            (&Method::GET | &Method::HEAD, path) => return file(&saved, path),
            _ => return Err((StatusCode::METHOD_NOT_ALLOWED, "the site can only be read".to_owned())),
        };
        Ok(http::reply(StatusCode::OK, JSON, answer.to_string().into()))
    }

    /// Each question has a thread, so that a comparison does not hold up a keystroke.
    async fn ask(
        self: Arc<Self>,
        question: Question,
        saved: Saved,
        request: Request<Incoming>,
    ) -> Result<Value, Refusal> {
        if !http::has_type(request.headers(), JSON) {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the body must be {JSON}")));
        }
        let Limits { bytes, patience, budget, .. } = &self.limits;
        let body = http::read_body(request.into_body(), *bytes, *patience, &budget.requests).await?;
        let work = move || question(&self.drafts, &saved, &serde_json::from_slice(&body)?);
        match tokio::task::spawn_blocking(work).await {
            Ok(answer) => answer.map_err(|error| (StatusCode::BAD_REQUEST, format!("{error:#}"))),
            Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        }
    }
}

/// Any web page can make a browser call loopback: directly, which shows in `Origin`, or under a name of its own
/// that it points there, which shows in `Host`.
fn admit(method: &Method, headers: &HeaderMap) -> Result<(), Refusal> {
    let refuse = |why: &str| Err((StatusCode::FORBIDDEN, why.to_owned()));
    let host = http::header(headers, HOST).unwrap_or_default();
    let own = format!("http://{host}");
    if host.contains(['@', '/']) || !own.parse().is_ok_and(|address| http::names_loopback(&address)) {
        return refuse("the host must be localhost or a loopback address");
    }
    match headers.get(ORIGIN) {
        Some(origin) if *origin == *own => Ok(()),
        None if method.is_safe() => Ok(()),
        _ => refuse("only the site's own pages may ask this"),
    }
}

fn file(saved: &Saved, path: &str) -> Result<Reply, Refusal> {
    let path = if path == "/" { "index.html" } else { path.trim_start_matches('/') };
    let text =
        saved.site.files.get(path).ok_or((StatusCode::NOT_FOUND, "there is no such page".to_owned()))?;
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => TEXT,
    };
    Ok(http::reply(StatusCode::OK, content_type, text.clone().into()))
}
