//! A proxy that stands before one MCP server and enforces a policy on all that passes.

mod backlog;
mod batch;
mod call;
mod common;
mod from_client;
mod from_server;
mod front;
mod lines;
mod session;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gatewright_audit::Log;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::Limits;
use crate::enforce::{Caller, Compiled, Enforcer};
use common::Proxy;
pub use front::http::{Access, Listen};
pub use front::jwt::Issuer;
pub use front::sign_in::SignIn;
pub use upstream::{Command, Endpoint, UPSTREAM_TOKEN_VARIABLE, Upstream};

pub struct Settings {
    pub policy: Compiled,
    /// The classes of `policy`, as the log states them for `audit scan`.
    pub stated_classes: serde_json::Value,
    pub front: Front,
    pub upstream: Upstream,
    pub audit: Option<gatewright_audit::Settings>,
    pub limits: Limits,
    /// How long the server may stay silent about a call.
    pub call_time: Duration,
}

pub enum Front {
    Stdio(Caller),
    Http(Listen),
}

/// Runs until the client leaves, the server over stdio exits, or a signal comes.
pub fn run(settings: Settings) -> Result<()> {
    let Settings { policy, stated_classes, front, upstream, audit, limits, call_time } = settings;
    // Otherwise a server that runs as the same user could read the secret in /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let is_http = matches!(front, Front::Http(_));
    let proxy = Arc::new(Proxy {
        log: audit.map(|audit| audit.open(policy.revision.clone(), stated_classes)).transpose()?,
        enforcer: Enforcer::new(policy)?,
        sessions: watch::Sender::new(()),
        upstream,
        is_http,
        limits,
        call_time,
    });
    if proxy.log.is_some() {
        // The built-in classes are compiled on first use, which should not be the first call.
        let proxy = proxy.clone();
        std::thread::spawn(move || proxy.enforcer.policy().scrubber.text("a"));
    }
    // One client's messages are quickest on one thread.
    let runtime = if is_http { Builder::new_multi_thread() } else { Builder::new_current_thread() }
        .enable_all()
        .build()?;
    let served = runtime.block_on(async {
        // A limit on file size then fails a write, as a full disk does, and does not kill the process.
        let _file_size = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
        let served = match front {
            Front::Stdio(caller) => front::stdio::run(proxy.clone(), caller).await,
            Front::Http(listen) => front::http::run(proxy.clone(), listen).await,
        };
        proxy.sessions.closed().await;
        served
    });
    // A read from a terminal cannot be interrupted.
    runtime.shutdown_background();
    let closed = proxy.log.as_ref().map_or(Ok(()), Log::close);
    served.and(closed)
}
