//! What all sessions with one server have in common.

use std::sync::Arc;
use std::time::Duration;

use gatewright_audit::Log;
use tokio::sync::watch;

use super::upstream::Upstream;
use crate::Limits;
use crate::enforce::Enforcer;
use crate::observe::Telemetry;

#[derive(Clone)]
pub struct Proxy {
    /// The server's name, if there are several.
    pub server: Option<String>,
    pub enforcer: Arc<Enforcer>,
    pub log: Option<Arc<Log>>,
    pub telemetry: Arc<Telemetry>,
    pub upstream: Upstream,
    pub is_http: bool,
    pub limits: Limits,
    pub call_time: Duration,
    /// Each session holds a receiver until it has let go of its server.
    pub sessions: watch::Sender<()>,
    /// Changes when new policies come into force.
    pub reloads: watch::Sender<()>,
}
