//! What the servers share: bounded connections, bodies and waits, and a client for outgoing requests.

mod listener;
mod tls;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{AUTHORIZATION, AsHeaderName, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::{HeaderMap, Response, StatusCode, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use tokio::time::{Instant, timeout, timeout_at};

use crate::budget::{Budget, Cost, Lease, SMALL, Share};
pub use listener::{DRAIN_TIME, Listener, bind, serve};
pub use tls::Tls;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
const CONNECT_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Limits {
    /// The largest body or message, in bytes.
    pub bytes: usize,
    /// More connections wait until one closes.
    pub connections: usize,
    /// How long a client may take over its headers, over its body, or to read on, and how long its
    /// request waits for memory.
    pub patience: Duration,
    pub budget: Budget,
}

impl Limits {
    pub(crate) fn too_large(&self) -> String {
        format!("it is larger than the limit of {} bytes", self.bytes)
    }

    /// Waits for room to hold a message that is not small.
    pub(crate) async fn buffer(&self, bytes: usize) -> Result<Lease, Refusal> {
        timeout(self.patience, self.budget.requests.buffer(bytes)).await.map_err(|_| busy())
    }

    /// Waits for the memory to judge a client's request.
    pub(crate) async fn work(&self, cost: Cost) -> Result<Lease, Refusal> {
        timeout(self.patience, self.budget.requests.work(cost)).await.map_err(|_| busy())
    }
}

/// A status, and what to tell the other side.
pub type Refusal = (StatusCode, String);

pub fn too_large(limit: usize) -> Refusal {
    (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than the limit of {limit} bytes"))
}

pub fn busy() -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, "other messages are using the memory that it needs".into())
}

/// A body, which holds its part of the budget until it is dropped.
pub struct Received {
    bytes: Bytes,
    _buffer: Option<Lease>,
}

impl std::ops::Deref for Received {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl From<Bytes> for Received {
    /// For a small text that came some other way.
    fn from(bytes: Bytes) -> Self {
        Self { bytes, _buffer: None }
    }
}

/// The sender has `patience` to send it all. While there is no room for it, it is left unread for as long again.
pub async fn read_body(
    mut body: Incoming,
    limit: usize,
    patience: Duration,
    share: &Share,
) -> Result<Received, Refusal> {
    let length = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    if length.is_some_and(|length| length > limit) {
        return Err(too_large(limit));
    }
    let (mut bytes, mut buffer, mut deadline) = (Vec::new(), None, Instant::now() + patience);
    let too_slow = |_| (StatusCode::REQUEST_TIMEOUT, "the body arrives too slowly".to_owned());
    loop {
        if length.unwrap_or(bytes.len()) > SMALL && buffer.is_none() {
            let (start, room) = (Instant::now(), length.unwrap_or(limit));
            buffer = timeout(patience, share.buffer(room)).await.ok();
            deadline += start.elapsed();
            if buffer.is_none() {
                drop(bytes);
                // Many clients read no response until they have sent their whole request.
                _ = timeout_at(deadline, async { while let Some(Ok(_)) = body.frame().await {} }).await;
                return Err(busy());
            }
            bytes.reserve_exact(room - bytes.len());
        }
        let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? else {
            return Ok(Received { bytes: bytes.into(), _buffer: buffer });
        };
        let frame = frame.map_err(|_| (StatusCode::BAD_REQUEST, "the body ends too early".to_owned()))?;
        let piece = frame.into_data().unwrap_or_default();
        if bytes.len() + piece.len() > limit {
            return Err(too_large(limit));
        }
        if length == Some(piece.len()) {
            return Ok(Received { bytes: piece, _buffer: buffer });
        }
        bytes.extend_from_slice(&piece);
    }
}

pub fn reply<B>(status: StatusCode, content_type: &'static str, body: B) -> Response<B> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let media_type = header(headers, CONTENT_TYPE).and_then(|value| value.split(';').next());
    media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(wanted))
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn names_loopback(address: &Uri) -> bool {
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

pub type Client = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// A client for `url`. It follows no redirect, and trusts the system's certificate authorities.
pub fn client_for(url: &str) -> Result<(Client, Uri)> {
    let url: Uri = url.parse().context("it is not a URL")?;
    ensure!(matches!(url.scheme_str(), Some("http" | "https")), "it must start with http:// or https://");
    let mut authorities = rustls::RootCertStore::empty();
    if url.scheme_str() == Some("https") {
        authorities.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let tls = rustls::ClientConfig::builder_with_provider(tls::provider());
    let tls =
        tls.with_safe_default_protocol_versions()?.with_root_certificates(authorities).with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIME));
    let connector =
        HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().wrap_connector(tcp);
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    // Many servers close an idle connection after five seconds, which would fail a call that raced it.
    Ok((
        builder
            .pool_idle_timeout(Duration::from_secs(4))
            .http1_max_buf_size(SMALL)
            .http1_writev(true)
            .build(connector),
        url,
    ))
}
