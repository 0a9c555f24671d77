//! Serves many clients by Streamable HTTP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use gatewright_eval::json::{Document, Json};
use gatewright_mcp::headers::SESSION;
use gatewright_mcp::json::text_at;
use gatewright_mcp::message::{self, INVALID_REQUEST};
use gatewright_mcp::method::{INITIALIZE, LISTEN};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{ALLOW, CACHE_CONTROL, HOST, HeaderName, ORIGIN, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::timeout;

use super::events::{Events, HEARTBEAT, Source};
use super::seats::Seats;
use super::sign_in::{Guard, METADATA, Rejection, SignIn};
use super::{QUEUE, STOPPING};
use crate::budget::{Cost, Lease, yielding_thread};
use crate::enforce::{Answer, Caller};
use crate::http::{self, EVENT_STREAM, JSON, Received, Refusal};
use crate::note;
use crate::proxy::call::Outgoing;
use crate::proxy::common::Proxy;
use crate::proxy::from_client::{Accepted, Arrival, unparsable};
use crate::proxy::session::Session;
use crate::proxy::upstream::Upstream;

const ENDPOINTS: [&str; 3] = ["/mcp", "/mcp/", "/"];
const CALL_DRAIN_TIME: Duration = Duration::from_secs(15);

pub struct Listen {
    pub address: String,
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
    seats: Seats,
}

/// A request's body, with all that it needs to be judged.
struct Admitted {
    body: Received,
    _work: Lease,
    _turn: Option<OwnedSemaphorePermit>,
}

type Reply = Response<Either<Full<Bytes>, Events>>;

pub async fn run(proxy: Arc<Proxy>, listen: Listen) -> Result<()> {
    let Listen { address, access, origins, max_sessions } = listen;
    let (stop, (listener, is_loopback)) = (crate::stop_signal()?, http::bind(&address).await?);
    let identities = match access {
        Access::Jwt(sign_in) => Identities::Jwt(Box::new(Guard::new(sign_in).await?)),
        Access::Anyone(caller) => {
            ensure!(
                is_loopback,
                "{address} is open to other machines, so it needs --jwks, --issuer and --audience"
            );
            Identities::Anyone(Arc::new(caller))
        }
    };
    note(format_args!("listening on http://{}/mcp", listener.local_addr()?));
    let (limits, seats) = (proxy.limits.clone(), Seats::new(proxy.clone(), max_sessions));
    let front = Arc::new(Front { proxy, identities, origins, is_loopback, seats });
    let (stopping, stopped) = oneshot::channel();
    let answering = front.clone();
    let serving = http::serve(listener, &limits, async { _ = stopped.await }, move |request| {
        answering.clone().answer(request)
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
        let caller = match (&self.identities, path.strip_prefix(METADATA)) {
            _ if path == "/health" => return reply(StatusCode::OK, "{}"),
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

    async fn session_for(&self, root: Json<'_>, arrival: &Arrival) -> Result<Arc<Session>, Refusal> {
        let is_handshake = text_at(Some(root), &["method"]).as_deref() == Some(INITIALIZE);
        let is_stateless = message::stated_version(root.get("params")).is_some() || root.get("id").is_none();
        match arrival.headers.as_ref().filter(|headers| headers.contains_key(SESSION)) {
            Some(headers) => Ok(self.seats.find(&arrival.caller, headers)?.session),
            None if is_handshake => self.seats.open(&arrival.caller, false).await,
            // Whether an older HTTP server needs a session is for it to say.
            None if is_stateless || matches!(self.proxy.upstream, Upstream::Http(_)) => {
                self.seats.open(&arrival.caller, true).await
            }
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
        let opened = session.filter(|session| !had_session && !session.conversation.is_shared);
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
        let root = document.root();
        let session = match self.session_for(root, &arrival).await {
            Ok(session) => session,
            Err(refusal) => return refuse(Some(root), refused(&refusal)),
        };
        let accepted = session.accept(root, &arrival).await;
        if let (Accepted::Forwarded(key), true) = (&accepted, session.conversation.is_shared) {
            // Without a session, closing a call's stream cancels it.
            let (key, session, sink) = (key.clone(), session.clone(), arrival.sink.clone());
            tokio::spawn(async move {
                sink.closed().await;
                if session.abandon(&key, Answer::CANCELLED) {
                    session.withdraw(&key).await;
                }
            });
        }
        let is_endless = text_at(Some(root), &["method"]).as_deref() == Some(LISTEN);
        Delivery { accepted, session: Some(session), is_endless }
    }
}

struct Delivery {
    accepted: Accepted,
    session: Option<Arc<Session>>,
    is_endless: bool,
}
