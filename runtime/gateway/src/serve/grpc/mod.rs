//! gRPC over HTTP/2. A message takes its part of the memory budget before it is read.

pub mod json;

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue, TE};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Response, StatusCode, Version};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prost::Message;
use tokio::time::timeout;

use crate::Limits;
use crate::budget::{Lease, SMALL};
use crate::http::{self, Refusal};

const MEDIA_TYPE: &str = "application/grpc";
/// A flag for compression, and the length.
const PREFIX: usize = 5;
/// What a message may hold besides a body: headers, claims and the protocol's own fields.
const ENVELOPE: usize = 4 * SMALL;

pub fn is_grpc(head: &Parts) -> bool {
    head.version == Version::HTTP_2
        && head.method == Method::POST
        && head.headers.get(TE).is_some_and(|te| te == "trailers")
        && http::header(&head.headers, CONTENT_TYPE).is_some_and(|own| own.starts_with(MEDIA_TYPE))
}

/// One call of a method.
pub trait Call: Send + 'static {
    /// The next messages for the host, as [`frame`] writes them. None ends the call well.
    fn next(&mut self) -> impl Future<Output = Result<Option<Bytes>, Refusal>> + Send;
}

pub fn frame(message: &impl Message, frames: &mut Vec<u8>) {
    let length = message.encoded_len();
    frames.reserve(PREFIX + length);
    frames.put_u8(0);
    frames.put_u32(length as u32);
    message.encode_raw(frames);
}

/// Frames that count in the budget until they are written.
pub fn leased(frames: Vec<u8>, limits: &Limits) -> Bytes {
    struct Leased(Vec<u8>, #[expect(dead_code, reason = "it acts when it is dropped")] Lease);
    impl AsRef<[u8]> for Leased {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    let lease = limits.budget.replies.charge(frames.len());
    Bytes::from_owner(Leased(frames, lease))
}

/// The messages that a host sends in one call.
pub struct Messages {
    body: Incoming,
    unread: Bytes,
    pub limits: Limits,
}

fn broken(cause: &str) -> Refusal {
    (StatusCode::BAD_REQUEST, cause.to_owned())
}

impl Messages {
    pub fn new(body: Incoming, limits: &Limits) -> Self {
        Self { body, unread: Bytes::new(), limits: limits.clone() }
    }

    /// Whether there is more to read.
    async fn fill(&mut self) -> bool {
        while self.unread.is_empty() {
            let Some(Ok(frame)) = self.body.frame().await else { return false };
            self.unread = frame.into_data().unwrap_or_default();
        }
        true
    }

    async fn take(&mut self, length: usize) -> Result<Bytes, Refusal> {
        if self.unread.len() >= length {
            return Ok(self.unread.split_to(length));
        }
        let (mut bytes, patience) = (BytesMut::with_capacity(length), self.limits.patience);
        let read = async {
            while bytes.len() < length && self.fill().await {
                bytes.put(self.unread.split_to(self.unread.len().min(length - bytes.len())));
            }
        };
        _ = timeout(patience, read).await;
        if bytes.len() < length {
            Err(broken("a message ends too early, or arrives too slowly"))
        } else {
            Ok(bytes.freeze())
        }
    }

    /// The next message with its part of the budget, unless the host has ended the call.
    pub async fn next<M: Message + Default>(&mut self) -> Result<Option<(M, Option<Lease>)>, Refusal> {
        if !self.fill().await {
            return Ok(None);
        }
        let mut prefix = self.take(PREFIX).await?;
        if prefix.get_u8() != 0 {
            return Err(broken("compressed gRPC messages are not read"));
        }
        let length = prefix.get_u32() as usize;
        if length > self.limits.bytes + ENVELOPE {
            return Err(http::too_large(self.limits.bytes));
        }
        let room = if length > SMALL { Some(self.limits.buffer(length).await?) } else { None };
        let message = M::decode(self.take(length).await?).map_err(|error| broken(&error.to_string()))?;
        Ok(Some((message, room)))
    }

    /// The one message of a unary call.
    pub async fn only<M: Message + Default>(&mut self) -> Result<(M, Option<Lease>), Refusal> {
        let message = timeout(self.limits.patience, self.next()).await.unwrap_or(Ok(None))?;
        message.ok_or_else(|| broken("the call has no message"))
    }
}

type Step = Pin<Box<dyn Future<Output = (Frame<Bytes>, Option<Steps>)> + Send>>;

/// A call's response. It reads the host's next message only once the last reply has been taken.
pub struct Steps(Option<Step>);

impl Steps {
    fn of(mut call: impl Call) -> Self {
        Self(Some(Box::pin(async move {
            match call.next().await {
                Ok(Some(frames)) => (Frame::data(frames), Some(Self::of(call))),
                ended => (Frame::trailers(trailers(ended.err())), None),
            }
        })))
    }
}

impl Body for Steps {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Some(step) = &mut self.0 else { return Poll::Ready(None) };
        let (frame, rest) = ready!(step.as_mut().poll(context));
        *self = rest.unwrap_or(Self(None));
        Poll::Ready(Some(Ok(frame)))
    }
}

fn trailers(failure: Option<Refusal>) -> HeaderMap {
    let code = match failure.as_ref().map(|(status, _)| *status) {
        None => "0",
        Some(StatusCode::PAYLOAD_TOO_LARGE) => "8",
        Some(StatusCode::SERVICE_UNAVAILABLE) => "14",
        Some(StatusCode::UNAUTHORIZED) => "16",
        Some(_) => "3",
    };
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", HeaderValue::from_static(code));
    let cause = failure.map(|(_, cause)| utf8_percent_encode(&cause, NON_ALPHANUMERIC).to_string());
    if let Some(cause) = cause.and_then(|cause| cause.try_into().ok()) {
        trailers.insert("grpc-message", cause);
    }
    trailers
}

pub fn streaming(call: impl Call) -> Response<Steps> {
    http::reply(StatusCode::OK, MEDIA_TYPE, Steps::of(call))
}

pub fn unary(reply: Result<impl Message, Refusal>, limits: &Limits) -> Response<Steps> {
    struct Once(Result<Option<Bytes>, Refusal>);
    impl Call for Once {
        async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
            std::mem::replace(&mut self.0, Ok(None))
        }
    }
    streaming(Once(reply.map(|reply| {
        let mut frames = Vec::new();
        frame(&reply, &mut frames);
        Some(leased(frames, limits))
    })))
}
