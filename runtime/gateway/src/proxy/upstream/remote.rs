//! A server that is reached by Streamable HTTP.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use gatewright_mcp::headers::{METHOD, SESSION, VERSION};
use gatewright_mcp::joint::{self, handshake::PING};
use gatewright_mcp::message::reread;
use gatewright_mcp::method::{INITIALIZE, INITIALIZED};
use gatewright_mcp::trace;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};

use super::listener::{Listener, Origin, Outbound};
use crate::budget::{Cost, SMALL, yielding_thread};
use crate::http::{self, Client, EVENT_STREAM, JSON};
use crate::proxy::lines::Splitter;
use crate::{Limits, locked, note};

pub const UPSTREAM_TOKEN_VARIABLE: &str = "GATEWRIGHT_UPSTREAM_TOKEN";
/// For an exchange that has nothing to wait for.
const BRIEF: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const MAX_EVENT_ID: usize = 4 << 10;

#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    pub(super) url: Uri,
    headers: HeaderMap,
}

impl Endpoint {
    /// `token` is the proxy's own credential for the server.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let (client, url) = http::client_for(url).context("the upstream cannot be used")?;
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        if let Some(token) = token {
            let value = format!("Bearer {}", token.trim()).try_into();
            headers.insert(AUTHORIZATION, value.context("the upstream token cannot stand in a header")?);
        }
        Ok(Self { client, url, headers })
    }

    /// The same server, which gets these headers too.
    pub fn with(&self, headers: &[(String, String)]) -> Result<Self> {
        let mut endpoint = self.clone();
        for (name, value) in headers {
            let header =
                HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok());
            let (name, value) =
                header.with_context(|| format!("the header {name:?} has a character that no header can"))?;
            endpoint.headers.insert(name, value);
        }
        Ok(endpoint)
    }

    /// Any answer shows a working server, unless it is a failure or refuses the proxy's own credential.
    pub(super) async fn probe(&self, is_personal: bool) -> Result<()> {
        let mut request = Request::new(Full::from(joint::message(Some("0"), PING, "{}")));
        (*request.method_mut(), *request.uri_mut()) = (Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        // Some servers open a session for each request that names none.
        request.headers_mut().insert(SESSION, HeaderValue::from_static("gatewright-readiness"));
        let response = timeout(BRIEF, self.client.request(request)).await.context("it gives no answer")?;
        let status = response.context("it cannot be reached")?.status();
        let is_refused = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) && !is_personal;
        ensure!(
            !(is_refused || status.is_server_error() || status.is_redirection()),
            "it answers with status {}",
            status.as_u16()
        );
        Ok(())
    }
}

pub struct Remote {
    endpoint: Arc<Endpoint>,
    /// The endpoint's, with the session and revision once they are known.
    headers: Mutex<HeaderMap>,
    /// Held during the handshake, whose outcome later requests need.
    opening: Arc<tokio::sync::Mutex<()>>,
    initialized: Notify,
    limits: Limits,
    patience: Duration,
}

/// Where a stream of events broke off.
#[derive(Default)]
struct Resumption {
    last_id: Option<HeaderValue>,
    retry: Option<Duration>,
}

impl Remote {
    pub fn new(endpoint: Arc<Endpoint>, limits: Limits, patience: Duration) -> Self {
        let headers = Mutex::new(endpoint.headers.clone());
        Self { endpoint, headers, opening: Arc::default(), initialized: Notify::new(), limits, patience }
    }

    pub fn agree_on(&self, version: &str) {
        if let Ok(version) = version.try_into() {
            locked(&self.headers).insert(VERSION, version);
        }
    }

    fn body(&self, text: String) -> Bytes {
        self.limits.budget.requests.charge(text.len()).with_text(text)
    }

    async fn request(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, String> {
        let mut request = Request::new(Full::from(body));
        (*request.method_mut(), *request.uri_mut()) = (method, self.endpoint.url.clone());
        *request.headers_mut() = headers;
        request.headers_mut().extend(locked(&self.headers).clone());
        self.endpoint.client.request(request).await.map_err(|error| {
            note(format_args!("cannot reach the server: {:#}", anyhow::Error::new(error)));
            "the server cannot be reached".to_owned()
        })
    }

    /// Waits until the server has the message, so that none overtakes it.
    pub async fn notify(&self, Outbound { text, headers, .. }: Outbound) {
        let is_initialized = http::header(&headers, METHOD) == Some(INITIALIZED);
        let body = self.body(text);
        let sent = async {
            drop(self.opening.lock().await);
            self.request(Method::POST, headers, body).await
        };
        _ = timeout(BRIEF, sent).await;
        if is_initialized {
            self.initialized.notify_one();
        }
    }

    pub async fn call(
        self: &Arc<Self>,
        listener: &Arc<impl Listener>,
        outbound: Outbound,
        key: String,
        hung_up: oneshot::Receiver<()>,
    ) {
        let is_handshake = http::header(&outbound.headers, METHOD) == Some(INITIALIZE);
        let mut headers = outbound.headers;
        if let Some(Ok(request)) = outbound.text.contains(trace::PARENT).then(|| reread(&outbound.text)) {
            headers.extend(trace::headers(request.root().get("params")));
        }
        let body = self.body(outbound.text);
        let opening = Some(self.opening.clone().lock_owned().await).filter(|_| is_handshake);
        let (remote, listener) = (self.clone(), listener.clone());
        tokio::spawn(async move {
            let unwanted = async {
                if hung_up.await.is_err() {
                    // It was answered. Reading to the end lets the connection be used again.
                    drop(opening);
                    sleep(RETRY).await;
                }
            };
            tokio::select! {
                biased;
                () = unwanted => {}
                ended = remote.exchange(&listener, headers, body, &key, is_handshake) => {
                    listener.fail_call(&key, &ended.err().unwrap_or_else(|| "the server gave no answer".to_owned()));
                }
            }
        });
    }

    async fn exchange(
        &self,
        listener: &Arc<impl Listener>,
        headers: HeaderMap,
        body: Bytes,
        key: &str,
        is_handshake: bool,
    ) -> Result<(), String> {
        let mut response = self.request(Method::POST, headers, body).await?;
        if let Some(id) = response.headers().get(SESSION).filter(|_| is_handshake) {
            locked(&self.headers).insert(SESSION, id.clone());
        }
        let mut resumption = Resumption::default();
        loop {
            let read = self.read(listener, response, Some(key), &mut resumption).await;
            // Since 2025-11-25 a server may close a call's stream, and expect the client to come back.
            if read.is_err() || !listener.may_resume(key) || resumption.last_id.is_none() {
                return read;
            }
            sleep(resumption.retry.unwrap_or(RETRY)).await;
            response = self.listen(&resumption).await?;
        }
    }

    async fn listen(&self, resumption: &Resumption) -> Result<Response<Incoming>, String> {
        let mut headers = HeaderMap::new();
        resumption.last_id.iter().for_each(|id| _ = headers.insert("last-event-id", id.clone()));
        self.request(Method::GET, headers, Bytes::new()).await
    }

    /// Hands each message in a response to the session.
    async fn read(
        &self,
        listener: &Arc<impl Listener>,
        response: Response<Incoming>,
        key: Option<&str>,
        resumption: &mut Resumption,
    ) -> Result<(), String> {
        let (head, body) = response.into_parts();
        if head.status == StatusCode::NOT_FOUND && locked(&self.headers).contains_key(SESSION) {
            listener.lose_server("the server has ended the session");
        }
        // These two carry protocol errors. Any other status is about the proxy's own request.
        let is_passed = matches!(head.status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND);
        let origin = Origin { key, status: if is_passed { head.status } else { StatusCode::OK } };
        if head.status.is_success() && http::has_type(&head.headers, EVENT_STREAM) {
            return read_events(listener, &self.limits, body, origin, resumption).await;
        }
        if (head.status.is_success() || is_passed) && http::has_type(&head.headers, JSON) {
            let share = &self.limits.budget.replies;
            let body = http::read_body(body, self.limits.bytes, self.patience, share).await;
            let body =
                body.map_err(|(_, cause)| format!("the server's answer is withheld, because {cause}"))?;
            hand_over(listener, &self.limits, &body, origin).await;
        }
        Err(format!("the server answered with status {}, and not with a result", head.status.as_u16()))
    }

    /// Keeps open the stream of messages that belong to no call, if the server has one.
    pub async fn attend(&self, listener: &Arc<impl Listener>) {
        let listening = async {
            self.initialized.notified().await;
            let mut resumption = Resumption::default();
            loop {
                match self.listen(&resumption).await {
                    Ok(response) if response.status().is_success() => {
                        _ = self.read(listener, response, None, &mut resumption).await
                    }
                    _ => return,
                }
                sleep(resumption.retry.unwrap_or_default().max(RETRY)).await;
            }
        };
        tokio::select! {
            () = listening => listener.done().await,
            () = listener.done() => {}
        }
        if locked(&self.headers).contains_key(SESSION) {
            _ = timeout(BRIEF, self.request(Method::DELETE, HeaderMap::new(), Bytes::new())).await;
        }
    }
}

async fn read_events(
    listener: &Arc<impl Listener>,
    limits: &Limits,
    mut body: Incoming,
    origin: Origin<'_>,
    resumption: &mut Resumption,
) -> Result<(), String> {
    let too_large = || format!("the server's answer is withheld, because {}", limits.too_large());
    let limit = limits.bytes;
    let (mut splitter, mut data) = (Splitter::new(limit + "data: \r".len()), Vec::new());
    let mut buffer = None;
    while let Some(Ok(frame)) = body.frame().await {
        let mut chunk = frame.data_ref().map_or(&[][..], |bytes| bytes);
        while let Some(line) = splitter.next(&mut chunk) {
            let line = line.map_err(|_| too_large())?;
            let field = |name: &[u8]| line.strip_prefix(name).map(<[u8]>::trim_ascii);
            if let Some(more) = field(b"data:") {
                data.extend_from_slice(more);
                data.push(b'\n');
                if data.len() > limit + 1 {
                    return Err(too_large());
                }
            } else if let Some(id) = field(b"id:") {
                resumption.last_id = Some(id)
                    .filter(|id| id.len() <= MAX_EVENT_ID)
                    .and_then(|id| HeaderValue::from_bytes(id).ok());
            } else if let Some(milliseconds) = field(b"retry:") {
                resumption.retry =
                    String::from_utf8_lossy(milliseconds).parse().ok().map(Duration::from_millis);
            } else if line.is_empty() {
                let event = std::mem::take(&mut data);
                if !event.trim_ascii().is_empty() {
                    hand_over(listener, limits, &event, origin).await;
                }
            }
        }
        if splitter.pending() + data.len() <= SMALL {
            buffer = None;
        } else if buffer.is_none() {
            // Room for an event, and for one more line of it.
            buffer = Some(limits.budget.replies.buffer(2 * limit).await);
        }
    }
    Ok(())
}

async fn hand_over(listener: &Arc<impl Listener>, limits: &Limits, message: &[u8], origin: Origin<'_>) {
    let _work = limits.budget.replies.work(Cost::of(message)).await;
    yielding_thread(message.len(), listener.receive(message, Some(origin))).await;
}
