//! A proxy that stands before one MCP server and enforces a policy on all that passes.

mod backlog;
mod batch;
mod call;
mod caller;
mod common;
mod echoes;
mod files;
mod from_client;
mod from_server;
mod front;
mod judge;
mod lines;
mod listing;
mod pseudonyms;
mod recent;
mod rules;
mod scrub;
mod session;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gatewright_audit::Log;
use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::redact::pseudonym;
use gatewright_mcp::stand_in::Key;
use gatewright_policy::Class;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::{Limits, note};
pub use caller::Caller;
use common::{Proxy, random};
use files::MaskedFiles;
pub use front::http::{Access, Listen};
pub use front::jwt::Issuer;
pub use front::sign_in::SignIn;
pub use gatewright_mcp::call::Topic;
pub use listing::Refusals;
use rules::RuleSets;
pub use scrub::Scrubber;
pub use upstream::{Command, Endpoint, UPSTREAM_TOKEN_VARIABLE, Upstream};

pub struct Settings {
    pub policy: Interpreter,
    /// What is left out of the lists of tools and prompts.
    pub refusals: Refusals,
    /// What is masked in the log and on standard error.
    pub classes: Vec<Class>,
    /// The same classes, as the log states them for `audit scan`.
    pub stated_classes: serde_json::Value,
    /// Names this version of the policy in the audit log.
    pub revision: String,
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
    let Settings {
        policy,
        refusals,
        classes,
        stated_classes,
        revision,
        front,
        upstream,
        audit,
        limits,
        call_time,
    } = settings;
    // Otherwise a server that runs as the same user could read the secret in /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let scrubber = Scrubber::new(classes).with_removals(&policy);
    let (rules, is_http) = (RuleSets::new(policy), matches!(front, Front::Http(_)));
    if rules.shown.is_needed() && !pseudonym::has_key() {
        note(format_args!(
            "warning: a rule has `restore`, but {} is not set. Callers get plain tokens, and nothing is restored",
            pseudonym::KEY_VARIABLE
        ));
    }
    let proxy = Arc::new(Proxy {
        files: MaskedFiles::new(rules.tokens())?,
        stand_in_key: Key::new(random()?),
        log: audit.map(|audit| audit.open(revision.clone(), stated_classes)).transpose()?,
        sessions: watch::Sender::new(()),
        rules,
        refusals,
        scrubber,
        revision,
        upstream,
        is_http,
        limits,
        call_time,
    });
    if proxy.log.is_some() {
        // The built-in classes are compiled on first use, which should not be the first call.
        let proxy = proxy.clone();
        std::thread::spawn(move || proxy.scrubber.text("a"));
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
