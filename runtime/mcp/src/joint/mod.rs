//! Makes several servers look like one.
//!
//! - [`names`] puts a server's prefix on what a client can name, and finds the server again.
//! - [`lists`] joins their lists, and [`handshake`] their capabilities.
//! - [`bridge`] lets a client of the revisions with sessions use a server of 2026-07-28, and the reverse.

pub mod bridge;
pub mod handshake;
pub mod lists;
pub mod names;

use gatewright_eval::json::{Json, quote};
use http::HeaderMap;

use crate::headers::{METHOD, Mirrored, NAME, VERSION};
use crate::json::{Object, text_at};
use crate::message::{envelope, reread, stated_version};
use crate::method::Method;
use crate::shape::Shape;

/// The two families of revisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// Up to 2025-11-25: a handshake opens a session, in which a server can make requests of its own.
    Sessions,
    /// From 2026-07-28: each request stands alone.
    Modern,
}

impl Era {
    pub fn of_request(params: Option<Json>) -> Self {
        if stated_version(params).is_some() { Self::Modern } else { Self::Sessions }
    }

    pub fn other(self) -> Self {
        if self == Self::Modern { Self::Sessions } else { Self::Modern }
    }
}

/// A request, or without an `id` a notification. `id` and `params` are JSON text.
pub fn message(id: Option<&str>, method: &str, params: &str) -> String {
    let envelope = id.into_iter().fold(envelope(), |envelope, id| envelope.with("id", id));
    envelope.with("method", quote(method)).with("params", params).text()
}

pub fn empty_result(era: Era) -> String {
    let result = Object::default();
    if era == Era::Modern { bridge::modern_result(Shape::Plain, result) } else { result }.text()
}

pub fn is_ping(request: &str) -> bool {
    reread(request)
        .is_ok_and(|own| text_at(Some(own.root()), &["method"]).as_deref() == Some(handshake::PING))
}

/// The first header that contradicts a request. Those that mirror arguments are left to whoever knows the tool.
pub fn mismatch(request: &Mirrored, received: &HeaderMap) -> Option<String> {
    let own = received.iter().filter(|(name, _)| [VERSION, METHOD, NAME].contains(&name.as_str()));
    request.mismatch(&own.map(|(name, value)| (name.clone(), value.clone())).collect(), true)
}

/// A request's headers, once its `params` have the server's own names.
pub fn headers_for_server(received: &HeaderMap, method: &Method, params: &str) -> HeaderMap {
    let (params, mut headers) = (reread(params).ok(), received.clone());
    let params = params.as_ref().map(|params| params.root());
    headers.extend(Mirrored { method: method.name, params, bindings: &[] }.headers(None, params));
    headers
}
