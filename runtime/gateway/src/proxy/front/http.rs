//! Serves many clients by Streamable HTTP.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytes::Bytes;
use gatewright_eval::json::{Document, Json};
use gatewright_mcp::headers::SESSION;
use gatewright_mcp::json::text_at;
use gatewright_mcp::message::{self, INVALID_REQUEST};
use gatewright_mcp::method::{INITIALIZE, LISTEN};
use gatewright_mcp::trace;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{ALLOW, CACHE_CONTROL, HOST, HeaderName, ORIGIN, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::timeout;

use super::STOPPING;
use super::events::{Events, HEARTBEAT, Source};
use super::seats::Seats;
use super::sign_in::{Guard, METADATA, Rejection, SignIn};
use crate::budget::{Cost, Lease, yielding_thread};
use crate::enforce::{Answer, Caller};
use crate::http::{self, EVENT_STREAM, JSON, Received, Refusal};
use crate::note;
use crate::observe::{LIVENESS, METRICS, READINESS};
use crate::proxy::call::{Outgoing, QUEUE};
use crate::proxy::common::Proxy;
use crate::proxy::connection::{Connection, Entrance};
use crate::proxy::from_client::{Accepted, Arrival, unparsable};
use crate::proxy::upstream::Upstream;
use crate::state::approvals;

const ENDPOINTS: [&str; 3] = ["/mcp", "/mcp/", "/"];
const CALL_DRAIN_TIME: Duration = Duration::from_secs(15);

pub struct Listen {
    pub address: String,
    pub tls: Option<http::Tls>,
    pub access: Access,
    /// The origins from which a browser may call.
    pub origins: Vec<String>,
    pub max_sessions: usize,
}

pub enum Access {
    Jwt(SignIn),
    /// Whoever can connect is this caller.
    Anyone(Caller),
}

enum Identities {
    Jwt(Box<Guard>),
    Anyone(Arc<Caller>),
}

struct Front {
    proxy: Arc<Proxy>,
    identities: Identities,
    origins: Vec<String>,
    is_loopback: bool,
    /// Whether a request of the older revisions must name its session.
    needs_session: bool,
    seats: Seats,
}

/// A request's body, with all that it needs to be judged.
struct Admitted {
    body: Received,
    _work: Lease,
    _turn: Option<OwnedSemaphorePermit>,
}

type Reply = Response<Either<Full<Bytes>, Events>>;

pub async fn run(entrance: Entrance, listen: Listen) -> Result<()> {
    let Listen { address, tls, access, origins, max_sessions } = listen;
    let (stop, (listener, is_loopback)) = (crate::stop_signal()?, http::bind(&address).await?);
    let (is_secure, listener) = (tls.is_some(), listener.secured(tls));
    let identities = match access {
        Access::Jwt(sign_in) => Identities::Jwt(Box::new(Guard::new(sign_in, is_secure).await?)),
        Access::Anyone(caller) => {
            ensure!(
                is_loopback,
                "{address} is open to other machines, so it needs --jwks, --issuer and --audience"
            );
            Identities::Anyone(Arc::new(caller))
        }
    };
    note(format_args!("listening on {}/mcp", listener.url()?));
    let proxy = entrance.proxy.clone();
    // Whether an older HTTP server needs a session is for it to say.
    let needs_session = entrance.servers.is_some() || !matches!(proxy.upstream, Upstream::Http(_));
    let (limits, seats) = (proxy.limits.clone(), Seats::new(entrance, max_sessions));
    let front = Arc::new(Front { proxy, identities, origins, is_loopback, needs_session, seats });
    let (stopping, stopped) = oneshot::channel();
    let answering = front.clone();
    let serving = http::serve(listener, &limits, async { _ = stopped.await }, move |request| {
        let (front, start) = (answering.clone(), Instant::now());
        async move {
            let reply = front.clone().answer(request).await;
            front.proxy.telemetry.metrics.count_request(reply.status(), start.elapsed());
            reply
        }
    });
    let closing = async {
        tokio::select! {
            () = stop => {}
            () = front.seats.expire() => {}
        }
        _ = stopping.send(());
        let sessions = front.seats.close();
        let drained = async {
            for session in &sessions {
                session.drained().await;
            }
        };
        _ = timeout(CALL_DRAIN_TIME, drained).await;
        sessions.iter().for_each(|session| session.end(STOPPING));
    };
    tokio::join!(serving, closing);
    Ok(())
}

fn reply(status: StatusCode, text: impl Into<Bytes>) -> Reply {
    http::reply(status, JSON, Either::Left(Full::new(text.into())))
}

fn refusal((status, cause): Refusal) -> Reply {
    let error = message::error(INVALID_REQUEST, &format!("The request is refused: {cause}."));
    reply(status, message::response("null", message::Part::Error, &error))
}

fn with_header(mut reply: Reply, name: HeaderName, value: &str) -> Reply {
    reply.headers_mut().extend(value.try_into().ok().map(|value| (name, value)));
    reply
}

fn stream(events: Events) -> Reply {
    let reply = with_header(
        http::reply(StatusCode::OK, EVENT_STREAM, Either::Right(events)),
        CACHE_CONTROL,
        "no-store",
    );
    with_header(reply, HeaderName::from_static("x-accel-buffering"), "no")
}

impl Front {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let (head, body) = request.into_parts();
        if !self.is_from_allowed_origin(&head.headers) {
            return refusal((StatusCode::FORBIDDEN, "its Origin or Host is not allowed".into()));
        }
        let path = head.uri.path();
        // The metrics tell of all callers, so where there are several they are only at the admin address.
        let is_open =
            matches!((path, &self.identities), (LIVENESS | READINESS, _) | (METRICS, Identities::Anyone(_)));
        if is_open && let Some(reply) = self.proxy.telemetry.answer(&head.method, path).await {
            return reply.map(Either::Left);
        }
        if approvals::is_endpoint(path) {
            let claims = match &self.identities {
                Identities::Jwt(guard) => guard.claims(&head.headers).await,
                Identities::Anyone(_) => None,
            };
            let policy = self.proxy.enforcer.policy();
            let reply = policy.memory.approvals().answer(head, body, claims.as_deref()).await;
            if reply.status() == StatusCode::UNAUTHORIZED {
                self.proxy.telemetry.refused_sign_in(reply.status(), "it has no token for approvals");
            }
            return reply.map(Either::Left);
        }
        let caller = match (&self.identities, path.strip_prefix(METADATA)) {
            (Identities::Jwt(guard), Some(endpoint)) => {
                let endpoint = ENDPOINTS.into_iter().find(|own| *own == endpoint).unwrap_or_default();
                return reply(StatusCode::OK, guard.metadata(&head.headers, endpoint));
            }
            _ if !ENDPOINTS.contains(&path) => {
                return refusal((StatusCode::NOT_FOUND, "the endpoint is /mcp".into()));
            }
            (Identities::Anyone(caller), _) => caller.clone(),
            (Identities::Jwt(guard), None) => match guard.caller(&head.headers, path).await {
                Ok(caller) => Arc::new(caller),
                Err(Rejection { refusal: refused, challenge }) => {
                    self.proxy.telemetry.refused_sign_in(refused.0, &refused.1);
                    return with_header(refusal(refused), WWW_AUTHENTICATE, &challenge);
                }
            },
        };
        let answered = match (head.method, head.headers.contains_key(SESSION)) {
            (Method::POST, _) => self.post(caller, head.headers, body).await,
            (Method::GET, true) => self.seats.find(&caller, &head.headers).and_then(|seat| {
                let messages = seat.stream.try_lock_owned();
                let messages =
                    messages.map_err(|_| (StatusCode::CONFLICT, "the session's stream is open".into()))?;
                Ok(stream(Events::new(None, Source::Session(messages), caller.expires)))
            }),
            (Method::DELETE, true) => self.seats.find(&caller, &head.headers).map(|seat| {
                seat.session.end("the client has ended the session");
                reply(StatusCode::OK, String::new())
            }),
            _ => Ok(with_header(
                refusal((StatusCode::METHOD_NOT_ALLOWED, "it is no POST".into())),
                ALLOW,
                "POST",
            )),
        };
        answered.unwrap_or_else(refusal)
    }

    /// Keeps out web pages, also those that have pointed their own name at this machine.
    fn is_from_allowed_origin(&self, headers: &HeaderMap) -> bool {
        let is_local = |address: &str| {
            self.is_loopback && address.parse().is_ok_and(|uri: Uri| http::names_loopback(&uri))
        };
        let is_allowed = |origin: &str| {
            is_local(origin)
                || self.origins.iter().any(|own| own.trim_end_matches('/').eq_ignore_ascii_case(origin))
        };
        headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_allowed))
            && (matches!(self.identities, Identities::Jwt(_))
                || http::header(headers, HOST).is_some_and(is_local))
    }

    async fn session_for(&self, root: Json<'_>, arrival: &Arrival) -> Result<Arc<Connection>, Refusal> {
        let is_handshake = text_at(Some(root), &["method"]).as_deref() == Some(INITIALIZE);
        let is_stateless = message::stated_version(root.get("params")).is_some() || root.get("id").is_none();
        match arrival.headers.as_ref().filter(|headers| headers.contains_key(SESSION)) {
            Some(headers) => Ok(self.seats.find(&arrival.caller, headers)?.session),
            None if is_handshake => self.seats.open(&arrival.caller, false).await,
            None if is_stateless || !self.needs_session => self.seats.open(&arrival.caller, true).await,
            None => Err((StatusCode::BAD_REQUEST, "it has no Mcp-Session-Id".into())),
        }
    }

    async fn post(
        self: Arc<Self>,
        caller: Arc<Caller>,
        headers: HeaderMap,
        body: Incoming,
    ) -> Result<Reply, Refusal> {
        if !http::has_type(&headers, JSON) {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("its Content-Type must be {JSON}")));
        }
        let admitted = self.admit(&caller, &headers, body).await;
        let length = admitted.as_ref().map_or(0, |admitted| admitted.body.len());
        let (had_session, (sink, mut messages)) = (headers.contains_key(SESSION), mpsc::channel(QUEUE));
        let (expires, arrival) = (caller.expires, Arrival { caller, headers: Some(headers), sink });
        // In a task of its own, so that a client that hangs up cannot stop the work halfway.
        let Ok(Delivery { accepted, session, is_endless }) =
            tokio::spawn(yielding_thread(length, self.deliver(admitted, arrival))).await
        else {
            return Err((StatusCode::INTERNAL_SERVER_ERROR, "it could not be handled".into()));
        };
        if let Accepted::Noted = accepted {
            return Ok(reply(StatusCode::ACCEPTED, String::new()));
        }
        let opened = session.filter(|session| !had_session && !session.is_shared);
        let reply = match timeout(HEARTBEAT, messages.recv()).await.ok().flatten() {
            Some(Outgoing { text, ending: Some(status), lease }) if !text.is_empty() => {
                let has_failed = |text: &str| {
                    Document::parse(text.as_bytes()).is_ok_and(|own| own.root().get("error").is_some())
                };
                if let Some(session) = opened.as_ref().filter(|_| has_failed(&text)) {
                    session.end("the handshake failed");
                    return Ok(reply(status, lease.with_text(text)));
                }
                reply(status, lease.with_text(text))
            }
            first => stream(Events::new(first, Source::Call(messages), expires.filter(|_| is_endless))),
        };
        Ok(match opened {
            Some(session) => with_header(reply, HeaderName::from_static(SESSION), &session.id),
            None => reply,
        })
    }

    async fn admit(&self, caller: &Caller, headers: &HeaderMap, body: Incoming) -> Result<Admitted, Refusal> {
        let limits = &self.proxy.limits;
        let body = http::read_body(body, limits.bytes, limits.patience, &limits.budget.requests).await?;
        let _turn = match self.seats.find(caller, headers) {
            Ok(seat) => Some(seat.turn(limits.patience).await?),
            Err(_) => None,
        };
        Ok(Admitted { _work: limits.work(Cost::of(&body)).await?, body, _turn })
    }

    async fn deliver(self: Arc<Self>, admitted: Result<Admitted, Refusal>, arrival: Arrival) -> Delivery {
        let refuse = |root, answer| Delivery {
            accepted: arrival.refuse(&self.proxy, "", root, answer),
            session: None,
            is_endless: false,
        };
        let refused = |(status, cause): &Refusal| Answer::refused(*status, INVALID_REQUEST, cause);
        let document = match admitted.as_ref().map(|admitted| Document::parse(&admitted.body)) {
            Ok(Ok(document)) => document,
            Ok(Err(error)) => return refuse(None, unparsable(&error)),
            Err(refusal) => return refuse(None, refused(refusal)),
        };
        let traced =
            arrival.headers.as_ref().and_then(|headers| trace::with_context_of(headers, document.root()));
        let traced = traced.as_deref().and_then(|traced| message::reread(traced).ok());
        let root = traced.as_ref().unwrap_or(&document).root();
        let session = match self.session_for(root, &arrival).await {
            Ok(session) => session,
            Err(refusal) => return refuse(Some(root), refused(&refusal)),
        };
        let accepted = session.accept(root, &arrival).await;
        let is_endless = text_at(Some(root), &["method"]).as_deref() == Some(LISTEN);
        Delivery { accepted, session: Some(session), is_endless }
    }
}

struct Delivery {
    accepted: Accepted,
    session: Option<Arc<Connection>>,
    is_endless: bool,
}
