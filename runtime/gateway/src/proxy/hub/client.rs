//! What the parts of a hub know of their client.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gatewright_mcp::joint::handshake::Introduction;
use gatewright_mcp::message::{self, FAILED, Part};
use hyper::StatusCode;
use tokio::sync::{mpsc, oneshot, watch};

use crate::locked;
use crate::proxy::call::Outgoing;
use crate::proxy::changes::Changes;
use crate::proxy::common::Proxy;

pub struct Client {
    pub id: String,
    pub proxy: Arc<Proxy>,
    /// For messages that belong to no call. None if several of one identity's clients share the hub.
    pub stream: Option<mpsc::WeakSender<Outgoing>>,
    pub changes: Changes,
    pub list_time: Duration,
    /// None before its first request.
    pub introduction: Mutex<Option<Introduction>>,
    /// Whether it has finished its handshake, and so may hear from the servers.
    pub has_begun: watch::Sender<bool>,
    pub ending: watch::Sender<Option<String>>,
    /// Whatever may still hold a server keeps a receiver.
    pub holders: watch::Sender<()>,
    /// Who waits for its answer to a request of the hub's own, by that request's id.
    pub questions: Mutex<HashMap<String, oneshot::Sender<Reply>>>,
    pub serials: AtomicU64,
}

/// How a request ends.
pub struct Reply {
    pub status: StatusCode,
    pub part: Part,
    /// JSON text.
    pub body: String,
}

impl Reply {
    pub fn result(body: String) -> Self {
        Self { status: StatusCode::OK, part: Part::Result, body }
    }

    pub fn error(code: i32, text: &str) -> Self {
        Self { status: StatusCode::OK, part: Part::Error, body: message::error(code, text) }
    }

    pub fn failed(cause: &str) -> Self {
        Self::error(FAILED, &format!("The call failed: {cause}."))
    }
}

impl Client {
    pub fn serial(&self) -> u64 {
        self.serials.fetch_add(1, Relaxed)
    }

    /// An id that no other request has, as JSON text. A session takes it for an alias, so that the server gets a
    /// progress token that no other call has either.
    pub fn new_id(&self) -> String {
        format!(r#""gatewright-hub-{}""#, self.serial())
    }

    pub fn introduction(&self) -> Introduction {
        locked(&self.introduction).clone().unwrap_or_default()
    }

    pub fn outgoing(&self, text: String, ending: Option<StatusCode>) -> Outgoing {
        Outgoing::new(message::one_line(text), ending, &self.proxy.limits.budget.replies)
    }

    /// Passes on a message that belongs to no call, and tells whether that was possible.
    pub async fn tell(&self, text: String) -> bool {
        _ = self.has_begun.subscribe().wait_for(|has_begun| *has_begun).await;
        let Some(stream) = self.stream.as_ref().and_then(mpsc::WeakSender::upgrade) else { return false };
        match self.proxy.is_http {
            // An HTTP client need not ever open the stream for these.
            true => stream.try_send(self.outgoing(text, None)).is_ok(),
            false => stream.send(self.outgoing(text, None)).await.is_ok(),
        }
    }

    pub async fn ended(&self) {
        _ = self.ending.subscribe().wait_for(Option::is_some).await;
    }
}
