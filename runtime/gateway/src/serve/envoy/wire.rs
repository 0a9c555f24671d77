//! The fields of `envoy.service.ext_proc.v3` and `envoy.service.auth.v3` that are read or written.

use std::collections::BTreeMap;

use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use hyper::{HeaderMap, StatusCode};
use prost::{Message, Oneof};

use crate::http::JSON;
use crate::serve::grpc::json::Struct;
use crate::serve::transit::Stop;

/// Values of `BodySendMode`.
pub const STREAMED: i32 = 1;
pub const BUFFERED: i32 = 2;
pub const FULL_DUPLEX_STREAMED: i32 = 4;
const OVERWRITE_IF_EXISTS_OR_ADD: i32 = 2;

#[derive(Message)]
pub struct ProcessingRequest {
    #[prost(oneof = "Part", tags = "2, 3, 4, 5, 6, 7")]
    pub part: Option<Part>,
    #[prost(message, tag = 8)]
    pub metadata_context: Option<Metadata>,
    #[prost(bool, tag = 10)]
    pub observability_mode: bool,
    #[prost(message, tag = 11)]
    pub protocol_config: Option<Modes>,
}

#[derive(Oneof)]
pub enum Part {
    #[prost(message, tag = 2)]
    RequestHeaders(HttpHeaders),
    #[prost(message, tag = 3)]
    ResponseHeaders(HttpHeaders),
    #[prost(message, tag = 4)]
    RequestBody(HttpBody),
    #[prost(message, tag = 5)]
    ResponseBody(HttpBody),
    #[prost(message, tag = 6)]
    RequestTrailers(()),
    #[prost(message, tag = 7)]
    ResponseTrailers(()),
}

#[derive(Clone, Copy, Message)]
pub struct Modes {
    #[prost(int32, tag = 1)]
    pub request_body: i32,
    #[prost(int32, tag = 2)]
    pub response_body: i32,
}

#[derive(Message)]
pub struct Metadata {
    #[prost(btree_map = "string, message", tag = 1)]
    pub filter_metadata: BTreeMap<String, Struct>,
}

#[derive(Message)]
pub struct HttpHeaders {
    #[prost(message, tag = 1)]
    pub headers: Option<Headers>,
    #[prost(bool, tag = 3)]
    pub end_of_stream: bool,
}

#[derive(Message)]
pub struct Headers {
    #[prost(message, repeated, tag = 1)]
    headers: Vec<Header>,
}

#[derive(Message)]
struct Header {
    #[prost(bytes = "bytes", tag = 1)]
    key: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    value: Bytes,
    #[prost(bytes = "bytes", tag = 3)]
    raw_value: Bytes,
}

/// Also `StreamedBodyResponse`.
#[derive(Message)]
pub struct HttpBody {
    #[prost(bytes = "bytes", tag = 1)]
    pub body: Bytes,
    #[prost(bool, tag = 2)]
    pub end_of_stream: bool,
}

#[derive(Message)]
pub struct ProcessingResponse {
    #[prost(oneof = "Reply", tags = "1, 2, 3, 4, 5, 6, 7")]
    pub reply: Option<Reply>,
}

#[derive(Oneof)]
pub enum Reply {
    #[prost(message, tag = 1)]
    RequestHeaders(Continue),
    #[prost(message, tag = 2)]
    ResponseHeaders(Continue),
    #[prost(message, tag = 3)]
    RequestBody(Continue),
    #[prost(message, tag = 4)]
    ResponseBody(Continue),
    #[prost(message, tag = 5)]
    RequestTrailers(()),
    #[prost(message, tag = 6)]
    ResponseTrailers(()),
    #[prost(message, tag = 7)]
    Immediate(ImmediateResponse),
}

/// `HeadersResponse` and `BodyResponse`.
#[derive(Message)]
pub struct Continue {
    #[prost(message, tag = 1)]
    response: Option<CommonResponse>,
}

#[derive(Message)]
struct CommonResponse {
    #[prost(message, tag = 2)]
    header_mutation: Option<HeaderMutation>,
    #[prost(message, tag = 3)]
    body_mutation: Option<BodyMutation>,
}

#[derive(Message)]
pub struct HeaderMutation {
    #[prost(message, repeated, tag = 1)]
    set_headers: Vec<HeaderOption>,
    #[prost(string, repeated, tag = 2)]
    remove_headers: Vec<String>,
}

#[derive(Message)]
struct HeaderOption {
    #[prost(message, tag = 1)]
    header: Option<Header>,
    #[prost(int32, tag = 3)]
    append_action: i32,
}

#[derive(Message)]
struct BodyMutation {
    #[prost(oneof = "NewBody", tags = "1, 3")]
    mutation: Option<NewBody>,
}

#[derive(Oneof)]
pub enum NewBody {
    #[prost(bytes = "bytes", tag = 1)]
    Replacement(Bytes),
    #[prost(message, tag = 3)]
    Streamed(HttpBody),
}

#[derive(Message)]
pub struct ImmediateResponse {
    #[prost(message, tag = 1)]
    status: Option<Status>,
    #[prost(message, tag = 2)]
    headers: Option<HeaderMutation>,
    #[prost(string, tag = 3)]
    body: String,
}

/// `HttpStatus` and `google.rpc.Status`.
#[derive(Message)]
pub struct Status {
    #[prost(int32, tag = 1)]
    pub code: i32,
}

#[derive(Message)]
pub struct CheckRequest {
    #[prost(message, tag = 1)]
    pub attributes: Option<AttributeContext>,
}

#[derive(Message)]
pub struct AttributeContext {
    #[prost(message, tag = 4)]
    pub request: Option<Request>,
    #[prost(message, tag = 11)]
    pub metadata_context: Option<Metadata>,
}

#[derive(Message)]
pub struct Request {
    #[prost(message, tag = 2)]
    pub http: Option<HttpRequest>,
}

#[derive(Message)]
pub struct HttpRequest {
    #[prost(string, tag = 2)]
    pub method: String,
    /// A map's entry has the fields of a header.
    #[prost(message, repeated, tag = 3)]
    headers: Vec<Header>,
    #[prost(bytes = "bytes", tag = 11)]
    pub body: Bytes,
    #[prost(bytes = "bytes", tag = 12)]
    pub raw_body: Bytes,
    #[prost(message, tag = 13)]
    header_map: Option<Headers>,
}

#[derive(Message)]
pub struct CheckResponse {
    #[prost(message, tag = 1)]
    pub status: Option<Status>,
    #[prost(message, tag = 2)]
    pub denied_response: Option<DeniedHttpResponse>,
}

#[derive(Message)]
pub struct DeniedHttpResponse {
    #[prost(message, tag = 1)]
    status: Option<Status>,
    #[prost(message, repeated, tag = 2)]
    headers: Vec<HeaderOption>,
    #[prost(string, tag = 3)]
    body: String,
}

impl Header {
    fn value(&self) -> &Bytes {
        if self.raw_value.is_empty() { &self.value } else { &self.raw_value }
    }
}

impl Headers {
    /// A pseudo-header, such as `:method`.
    pub fn pseudo(&self, name: &str) -> &str {
        let header = self.headers.iter().find(|header| header.key == name);
        header.and_then(|header| str::from_utf8(header.value()).ok()).unwrap_or_default()
    }

    pub fn to_map(&self) -> HeaderMap {
        let read = |header: &Header| {
            HeaderName::from_bytes(&header.key)
                .ok()
                .zip(HeaderValue::from_maybe_shared(header.value().clone()).ok())
        };
        self.headers.iter().filter_map(read).collect()
    }
}

impl HttpRequest {
    /// Envoy sends them in one of two forms.
    pub fn take_headers(&mut self) -> HeaderMap {
        self.header_map.take().unwrap_or(Headers { headers: std::mem::take(&mut self.headers) }).to_map()
    }
}

impl HeaderMutation {
    pub fn set(&mut self, name: &HeaderName, value: &[u8]) {
        let (key, raw_value) = (Bytes::copy_from_slice(name.as_ref()), Bytes::copy_from_slice(value));
        let header = Some(Header { key, raw_value, value: Bytes::new() });
        self.set_headers.push(HeaderOption { header, append_action: OVERWRITE_IF_EXISTS_OR_ADD });
    }

    pub fn remove(&mut self, name: &HeaderName) {
        self.remove_headers.push(name.as_str().to_owned());
    }

    fn of(stop: &Stop) -> Self {
        let mut headers = Self::default();
        headers.set(&CONTENT_TYPE, JSON.as_bytes());
        if stop.status == StatusCode::UNAUTHORIZED {
            headers.set(&WWW_AUTHENTICATE, b"Bearer");
        }
        headers
    }
}

impl Continue {
    pub fn with(header_mutation: Option<HeaderMutation>, body: Option<NewBody>) -> Self {
        let body_mutation = body.map(|body| BodyMutation { mutation: Some(body) });
        Self { response: Some(CommonResponse { header_mutation, body_mutation }) }
    }
}

impl From<Stop> for Reply {
    fn from(stop: Stop) -> Self {
        let (status, headers) = (Status { code: stop.status.as_u16().into() }, HeaderMutation::of(&stop));
        Self::Immediate(ImmediateResponse { status: Some(status), headers: Some(headers), body: stop.body })
    }
}

impl From<Stop> for DeniedHttpResponse {
    fn from(stop: Stop) -> Self {
        let mut headers = HeaderMutation::of(&stop).set_headers;
        // Here Envoy reads the older of a header's two fields.
        for header in headers.iter_mut().filter_map(|option| option.header.as_mut()) {
            header.value = std::mem::take(&mut header.raw_value);
        }
        Self { status: Some(Status { code: stop.status.as_u16().into() }), headers, body: stop.body }
    }
}
