//! A proxy that stands before MCP servers and enforces their policies on all that passes.

mod backlog;
mod batch;
mod call;
mod changes;
mod common;
mod connection;
mod from_client;
mod from_server;
mod front;
mod hub;
mod identity;
mod lines;
mod policies;
mod refusal;
mod session;
mod upstream;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::Limits;
use crate::enforce::{Caller, Enforcer};
use crate::observe::{self, Destination, Telemetry};
use crate::reload::Specs;
use crate::state::Memory;
use common::Proxy;
use connection::Entrance;
pub use front::http::{Access, Listen};
pub use front::jwt::{Issuer, Verifier};
pub use front::sign_in::SignIn;
pub use gatewright_mcp::joint::names::Prefix;
pub use identity::{Identity, Piece};
pub use lines::Splitter;
pub use policies::Stated;
pub use upstream::{Command, Endpoint, UPSTREAM_TOKEN_VARIABLE, Upstream};

pub struct Settings {
    pub servers: Vec<Server>,
    /// One for each server.
    pub policies: Vec<Stated>,
    pub specs: Specs<Vec<Stated>>,
    pub front: Front,
    pub audit: Option<gatewright_audit::Settings>,
    pub memory: Memory,
    pub observe: observe::Settings,
    pub limits: Limits,
    /// How long a server may stay silent about a call.
    pub call_time: Duration,
    /// How long a list waits for one of several servers.
    pub list_time: Duration,
}

pub struct Server {
    /// None for a server that stands alone, under its own names.
    pub prefix: Option<Prefix>,
    pub upstream: Upstream,
    pub identity: Identity,
}

impl Server {
    /// What an approval is bound to. Two servers may differ only in their names and secrets.
    fn identifying_text(&self) -> String {
        format!("{} {}", self.prefix.as_ref().map_or("", Prefix::name), self.upstream.address())
    }
}

pub enum Front {
    Stdio(Caller),
    Http(Box<Listen>),
}

/// Runs until the client leaves, the only server over stdio exits, or a signal comes.
pub fn run(mut settings: Settings) -> Result<()> {
    // Otherwise a server that runs as the same user could read the secret in /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let is_on_stdout =
        matches!(&settings.observe.decisions, Destination::File(path) if path == Path::new("/dev/stdout"));
    ensure!(
        !(is_on_stdout && matches!(settings.front, Front::Stdio(_))),
        "standard output carries MCP, so decision lines cannot go there"
    );
    let telemetry = Telemetry::start(std::mem::take(&mut settings.observe))?;
    let served = serve(settings, &telemetry);
    telemetry.flush();
    served
}

fn serve(mut settings: Settings, telemetry: &Arc<Telemetry>) -> Result<()> {
    let proxies = proxies(&mut settings, telemetry)?;
    let Settings { servers, specs, front, memory, list_time, .. } = settings;
    let shared =
        Arc::new(Proxy { server: None, ..Proxy::clone(proxies.first().context("there is no server")?) });
    let mut members = Vec::new();
    for (Server { prefix, identity, .. }, proxy) in servers.into_iter().zip(&proxies) {
        let name = proxy.server.as_ref().map_or("server".to_owned(), |name| format!("server {name}"));
        let (own, is_personal) = (proxy.clone(), !identity.0.is_empty());
        telemetry.require_any(&name, move || {
            let proxy = own.clone();
            async move { proxy.upstream.probe(&proxy.limits, proxy.enforcer.policy(), is_personal).await }
        });
        members.extend(prefix.map(|prefix| Arc::new(hub::Server { prefix, proxy: proxy.clone(), identity })));
    }
    if let Some(log) = shared.log.clone() {
        telemetry.require("audit", move || {
            std::future::ready(log.failure().map_or(Ok(()), |cause| Err(anyhow!(cause))))
        });
    }
    let store = memory.clone();
    telemetry.require("state", move || {
        let store = store.clone();
        async move { store.check().await }
    });
    let servers = (!members.is_empty()).then(|| Arc::new(hub::Servers { all: members, list_time }));
    let entrance = Entrance { proxy: shared.clone(), servers };
    // One client's messages are quickest on one thread.
    let runtime = if shared.is_http { Builder::new_multi_thread() } else { Builder::new_current_thread() }
        .enable_all()
        .build()?;
    let served = runtime.block_on(async {
        // A limit on file size then fails a write, as a full disk does, and does not kill the process.
        let _file_size = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
        for proxy in &proxies {
            proxy.enforcer.policy().open_store().await?;
        }
        let runtime = tokio::runtime::Handle::current();
        specs.watch(telemetry.clone(), move |policies| policies::replace(&proxies, policies, &runtime))?;
        telemetry.listen(&shared.limits).await?;
        let served = match front {
            Front::Stdio(caller) => front::stdio::run(entrance, caller).await,
            Front::Http(listen) => front::http::run(entrance, *listen).await,
        };
        tokio::join!(shared.sessions.closed(), memory.flush());
        served
    });
    // A read from a terminal cannot be interrupted.
    runtime.shutdown_background();
    let closed = shared.log.as_ref().map_or(Ok(()), |log| log.close());
    served.and(closed)
}

/// One for each server, with its policy in force and on record.
fn proxies(settings: &mut Settings, telemetry: &Arc<Telemetry>) -> Result<Vec<Arc<Proxy>>> {
    let (sessions, reloads) = (watch::Sender::new(()), watch::Sender::new(()));
    let (mut proxies, mut log) = (Vec::<Arc<Proxy>>::new(), None);
    for (server, Stated { policy, classes }) in settings.servers.iter().zip(settings.policies.drain(..)) {
        let is_new = proxies.iter().all(|own| own.enforcer.policy().revision != policy.revision);
        if let Some(audit) = settings.audit.take() {
            log = Some(Arc::new(audit.open(policy.revision.clone(), classes)?));
        } else if let Some(log) = log.as_ref().filter(|_| is_new) {
            policies::record(log, &policy.revision, classes)?;
        }
        let memory = settings.memory.for_server(&server.identifying_text());
        let enforcer = match proxies.first() {
            Some(first) => first.enforcer.beside(policy, memory)?,
            None => Enforcer::new(policy, memory)?,
        };
        proxies.push(Arc::new(Proxy {
            server: server.prefix.as_ref().map(|prefix| prefix.name().to_owned()),
            enforcer: Arc::new(enforcer),
            log: log.clone(),
            telemetry: telemetry.clone(),
            upstream: server.upstream.clone(),
            is_http: matches!(settings.front, Front::Http(_)),
            limits: settings.limits.clone(),
            call_time: settings.call_time,
            sessions: sessions.clone(),
            reloads: reloads.clone(),
        }));
    }
    policies::mask_with_classes_of(&proxies);
    Ok(proxies)
}
