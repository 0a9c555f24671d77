//! A request of the client's that the hub is working on.

use std::sync::Arc;

use gatewright_mcp::joint::Era;
use gatewright_mcp::method::Method;

use super::client::Client;
use crate::enforce::Caller;
use crate::proxy::call::Sink;

#[derive(Clone)]
pub struct Order {
    pub client: Arc<Client>,
    pub caller: Arc<Caller>,
    /// As JSON text.
    pub id: String,
    pub method: &'static Method,
    pub era: Era,
    pub sink: Sink,
}

impl Order {
    /// Sends a message ahead of the answer, and tells whether the client is there to get it.
    pub async fn tell(&self, text: String) -> bool {
        self.sink.send(self.client.outgoing(text, None)).await.is_ok()
    }
}
