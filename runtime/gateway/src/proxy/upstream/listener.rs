//! What passes between a session and its server.

use std::sync::Arc;

use hyper::{HeaderMap, StatusCode};
use tokio::sync::oneshot;

/// A message for the server.
pub struct Outbound {
    pub text: String,
    pub headers: HeaderMap,
    /// A request's id, and what tells that its answer is no longer wanted.
    pub call: Option<(String, oneshot::Receiver<()>)>,
}

/// The HTTP exchange that carried a message.
#[derive(Clone, Copy)]
pub struct Origin<'o> {
    pub key: Option<&'o str>,
    pub status: StatusCode,
}

/// Whoever hears from the server. A call's key is the id that the server knows it by.
pub trait Listener: Send + Sync + 'static {
    fn receive(self: &Arc<Self>, bytes: &[u8], origin: Option<Origin<'_>>)
    -> impl Future<Output = ()> + Send;
    /// A message was dropped that may have answered any call.
    fn lose_answer(&self, cause: &str);
    fn fail_call(&self, key: &str, cause: &str);
    /// Whether a call is still open, and of a revision in which its stream can be taken up again.
    fn may_resume(&self, key: &str) -> bool;
    fn lose_server(&self, cause: &str);
    /// Ends when the server is no longer wanted.
    fn done(&self) -> impl Future<Output = ()> + Send;
    /// The server's, if there are several.
    fn name(&self) -> Option<&str>;
    /// Text as it may be printed.
    fn mask(&self, text: &str) -> String;
}
