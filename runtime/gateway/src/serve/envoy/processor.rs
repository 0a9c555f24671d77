//! `ext_proc`: Envoy opens one stream for each HTTP request, and sends it the request and the response in parts.

use bytes::Bytes;
use gatewright_mcp::headers::{SESSION, VERSION};
use hyper::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH};
use hyper::{HeaderMap, StatusCode};
use prost::Message;
use tokio::sync::watch;

use super::caller;
use super::response::Response;
use super::wire::{
    BUFFERED, Continue, FULL_DUPLEX_STREAMED, HeaderMutation, HttpBody, HttpHeaders, Metadata, Modes,
    NewBody, Part, ProcessingRequest, ProcessingResponse, Reply, STREAMED,
};
use crate::budget::{Cost, Lease, SMALL, yielding_thread};
use crate::http::{self, Refusal};
use crate::serve::gate::Gate;
use crate::serve::grpc::{self, Call, Messages};
use crate::serve::identity::Identity;
use crate::serve::inflate::Inflater;
use crate::serve::transit::{Edit, Stop, Transit};
use crate::{Limits, note};

pub struct Processor {
    gate: Gate,
    messages: Messages,
    stopping: watch::Receiver<bool>,
    /// Envoy tells them in its first message.
    modes: Option<Modes>,
    stage: Stage,
    /// For what the open requests keep.
    _kept: Option<Lease>,
}

enum Stage {
    Start,
    /// The body is on its way.
    Request(Transit, Request),
    Admitted(Transit),
    Response(Transit, Response),
    /// Envoy has been given the whole response.
    Stopped,
}

struct Request {
    headers: HeaderMap,
    body: Vec<u8>,
    room: Option<Lease>,
}

fn misconfigured(cause: &str) -> Stop {
    note(format_args!("refused a request of Envoy's: {cause}"));
    (StatusCode::INTERNAL_SERVER_ERROR, format!("Envoy's ext_proc filter is misconfigured: {cause}")).into()
}

/// In any other mode, some of a message could pass unseen.
fn checked(request: &ProcessingRequest) -> Result<Modes, Stop> {
    let cause = match request.protocol_config {
        _ if request.observability_mode => "observability_mode must be off",
        None => "this Envoy does not tell its processing_mode, so a newer one is needed",
        Some(modes) if ![BUFFERED, FULL_DUPLEX_STREAMED].contains(&modes.request_body) => {
            "request_body_mode must be BUFFERED or FULL_DUPLEX_STREAMED"
        }
        Some(modes) if ![STREAMED, BUFFERED, FULL_DUPLEX_STREAMED].contains(&modes.response_body) => {
            "response_body_mode must be STREAMED, BUFFERED or FULL_DUPLEX_STREAMED"
        }
        Some(modes) => return Ok(modes),
    };
    Err(misconfigured(cause))
}

/// The server is not asked to compress what would only be expanded here.
fn plain_response() -> HeaderMutation {
    let mut changes = HeaderMutation::default();
    changes.remove(&ACCEPT_ENCODING);
    changes
}

impl Call for Processor {
    async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let (mut replies, mut frames) = (Vec::new(), Vec::new());
        // Envoy takes a stream that ends well as leave to pass the rest unseen, so only Envoy ends it.
        while replies.is_empty() {
            // A stream that only listens never ends by itself, and its client will open another.
            let is_listening = matches!(&self.stage, Stage::Response(transit, _) if transit.is_listening);
            let message = tokio::select! {
                biased;
                message = self.messages.next::<ProcessingRequest>() => message?,
                _ = self.stopping.wait_for(|is_stopping| *is_stopping), if is_listening => {
                    return Err((StatusCode::SERVICE_UNAVAILABLE, "the server is stopping".to_owned()));
                }
            };
            let Some((request, room)) = message else { return Ok(None) };
            if matches!(&self.stage, Stage::Response(transit, _) if transit.has_expired()) {
                return Err((StatusCode::UNAUTHORIZED, "the caller's token has expired".to_owned()));
            }
            // A body in chunks takes its room apart from them, and must not wait for what its own chunks hold.
            let is_chunk = self.modes.is_some_and(|modes| match request.part {
                Some(Part::RequestBody(_)) => modes.request_body != BUFFERED,
                _ => modes.response_body != BUFFERED,
            });
            let requests = &self.limits().budget.requests;
            let _held = room.map(|room| if is_chunk { requests.charge(request.encoded_len()) } else { room });
            if let Err(stop) = self.step(request, &mut replies).await {
                (self.stage, replies) = (Stage::Stopped, vec![stop.into()]);
            }
        }
        replies
            .into_iter()
            .for_each(|reply| grpc::frame(&ProcessingResponse { reply: Some(reply) }, &mut frames));
        Ok(Some(grpc::leased(frames, self.limits())))
    }
}

impl Processor {
    pub fn new(gate: Gate, messages: Messages, stopping: watch::Receiver<bool>) -> Self {
        Self { gate, messages, stopping, modes: None, stage: Stage::Start, _kept: None }
    }

    fn limits(&self) -> &Limits {
        &self.messages.limits
    }

    async fn step(&mut self, request: ProcessingRequest, replies: &mut Vec<Reply>) -> Result<(), Stop> {
        if matches!(self.stage, Stage::Stopped) {
            return Ok(());
        }
        let modes = *self.modes.insert(self.modes.map_or_else(|| checked(&request), Ok)?);
        let Some(part) = request.part else { return Ok(()) };
        let is_duplex = |mode| mode == FULL_DUPLEX_STREAMED;
        self.stage = match (std::mem::replace(&mut self.stage, Stage::Stopped), part) {
            (Stage::Start, Part::RequestHeaders(headers)) => {
                let stage = self.begin(headers, request.metadata_context).await?;
                // In full duplex the headers wait for the body, which may change them.
                if matches!(stage, Stage::Admitted(_)) || !is_duplex(modes.request_body) {
                    replies.push(Reply::RequestHeaders(Continue::with(Some(plain_response()), None)));
                }
                stage
            }
            (Stage::Request(transit, mut request), Part::RequestBody(chunk))
                if is_duplex(modes.request_body) =>
            {
                self.gather(&mut request, &chunk.body).await?;
                match chunk.end_of_stream {
                    true => self.admit_gathered(transit, request, true, replies).await?,
                    false => Stage::Request(transit, request),
                }
            }
            (Stage::Request(transit, request), Part::RequestTrailers(()))
                if is_duplex(modes.request_body) =>
            {
                let stage = self.admit_gathered(transit, request, false, replies).await?;
                replies.push(Reply::RequestTrailers(()));
                stage
            }
            (Stage::Request(mut transit, request), Part::RequestBody(whole)) => {
                let (changes, body) = self.admit(&mut transit, &request.headers, &whole.body).await?;
                replies
                    .push(Reply::RequestBody(Continue::with(Some(changes), body.map(NewBody::Replacement))));
                Stage::Admitted(transit)
            }
            (stage @ (Stage::Admitted(_) | Stage::Response(..)), Part::RequestTrailers(())) => {
                replies.push(Reply::RequestTrailers(()));
                stage
            }
            (Stage::Admitted(transit) | Stage::Request(transit, _), Part::ResponseHeaders(headers)) => {
                self.respond(transit, headers, replies)
            }
            // An earlier filter has answered the request itself.
            (Stage::Start, Part::ResponseHeaders(headers)) => {
                let transit =
                    Transit::new(self.gate.clone(), self.gate.caller(Identity::default()), &HeaderMap::new());
                self.respond(transit, headers, replies)
            }
            (Stage::Response(mut transit, mut response), Part::ResponseBody(chunk)) => {
                let is_last = chunk.end_of_stream || modes.response_body == BUFFERED;
                let body = response.chunk(&mut transit, self.limits(), &chunk.body, is_last).await.into();
                let body = match is_duplex(modes.response_body) {
                    true => NewBody::Streamed(HttpBody { body, ..chunk }),
                    false => NewBody::Replacement(body),
                };
                replies.push(Reply::ResponseBody(Continue::with(None, Some(body))));
                Stage::Response(transit, response)
            }
            (Stage::Response(mut transit, mut response), Part::ResponseTrailers(())) => {
                if is_duplex(modes.response_body) {
                    let body = response.chunk(&mut transit, self.limits(), &[], true).await.into();
                    let body = NewBody::Streamed(HttpBody { body, end_of_stream: false });
                    replies.push(Reply::ResponseBody(Continue::with(None, Some(body))));
                }
                replies.push(Reply::ResponseTrailers(()));
                Stage::Stopped
            }
            _ => return Err(misconfigured("request_header_mode and response_header_mode must be SEND")),
        };
        Ok(())
    }

    async fn begin(&mut self, request: HttpHeaders, metadata: Option<Metadata>) -> Result<Stage, Stop> {
        let sent = request.headers.unwrap_or_default();
        let headers = sent.to_map();
        let caller = caller::of(&self.gate, metadata, &headers).await?;
        let mut transit = Transit::new(self.gate.clone(), caller, &headers);
        // Envoy sends no body of an upgraded connection's that could be judged, and one that is empty may never come.
        if request.end_of_stream || headers.contains_key(hyper::header::UPGRADE) {
            return transit
                .admit_bodiless(sent.pseudo(":method"), &headers)
                .map(|()| Stage::Admitted(transit));
        }
        Ok(Stage::Request(transit, Request { headers, body: Vec::new(), room: None }))
    }

    async fn gather(&mut self, request: &mut Request, chunk: &[u8]) -> Result<(), Refusal> {
        let (limits, length) = (self.limits(), request.body.len() + chunk.len());
        if length > limits.bytes {
            return Err(http::too_large(limits.bytes));
        }
        if length > SMALL && request.room.is_none() {
            request.room = Some(limits.buffer(limits.bytes).await?);
        }
        request.body.extend_from_slice(chunk);
        Ok(())
    }

    async fn admit_gathered(
        &mut self,
        mut transit: Transit,
        Request { headers, body, room: _room }: Request,
        end_of_stream: bool,
        replies: &mut Vec<Reply>,
    ) -> Result<Stage, Stop> {
        let (mut changes, edited) = self.admit(&mut transit, &headers, &body).await?;
        changes.remove(&ACCEPT_ENCODING);
        let body = NewBody::Streamed(HttpBody { body: edited.unwrap_or(body.into()), end_of_stream });
        replies.push(Reply::RequestHeaders(Continue::with(Some(changes), None)));
        replies.push(Reply::RequestBody(Continue::with(None, Some(body))));
        Ok(Stage::Admitted(transit))
    }

    /// Judges a whole body, and gives the changes to the request.
    async fn admit(
        &mut self,
        transit: &mut Transit,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<(HeaderMutation, Option<Bytes>), Stop> {
        let limits = &self.messages.limits;
        if body.len() > limits.bytes {
            return Err(http::too_large(limits.bytes).into());
        }
        let plain = Inflater::whole(headers, body, limits).await?;
        let body = plain.as_ref().map_or(body, |(plain, _)| plain);
        let _work = limits.work(Cost::of(body)).await?;
        let Edit { body: edited, mirrors } =
            yielding_thread(body.len(), transit.admit(headers, body)).await?;
        self._kept = Some(limits.budget.requests.charge(transit.kept_bytes(body.len())));
        let mut changes = HeaderMutation::default();
        if let Some(mirrors) = mirrors {
            let is_mirror = |name: &str| name.starts_with("mcp-") && ![SESSION, VERSION].contains(&name);
            let stale =
                headers.keys().filter(|name| is_mirror(name.as_str()) && !mirrors.contains_key(*name));
            stale.for_each(|name| changes.remove(name));
            mirrors.iter().for_each(|(name, value)| changes.set(name, value.as_bytes()));
        }
        // The server gets the very bytes that were judged, and has nothing to expand in its own way.
        let sent = edited.map(Bytes::from).or(plain.map(|(plain, _)| plain.into()));
        if let Some(sent) = &sent {
            changes.remove(&CONTENT_ENCODING);
            if headers.contains_key(CONTENT_LENGTH) {
                changes.set(&CONTENT_LENGTH, sent.len().to_string().as_bytes());
            }
        }
        Ok((changes, sent))
    }

    fn respond(&self, transit: Transit, response: HttpHeaders, replies: &mut Vec<Reply>) -> Stage {
        let sent = response.headers.unwrap_or_default();
        let status = sent.pseudo(":status").parse().unwrap_or(StatusCode::BAD_GATEWAY);
        if status.is_client_error() {
            transit.free_ids();
        }
        let (body, changes) = Response::new(status, &sent.to_map(), self.limits());
        let changes = Some(changes).filter(|_| !response.end_of_stream);
        replies.push(Reply::ResponseHeaders(Continue::with(changes, None)));
        Stage::Response(transit, body)
    }
}
