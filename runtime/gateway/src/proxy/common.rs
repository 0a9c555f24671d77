//! What all sessions have in common.

use std::time::Duration;

use gatewright_audit::Log;
use tokio::sync::watch;

use super::upstream::Upstream;
use crate::Limits;
use crate::enforce::Enforcer;

pub struct Proxy {
    pub enforcer: Enforcer,
    pub log: Option<Log>,
    pub upstream: Upstream,
    pub is_http: bool,
    pub limits: Limits,
    pub call_time: Duration,
    /// Each session holds a receiver until it has let go of its server.
    pub sessions: watch::Sender<()>,
}
