//! A decision server. It answers each host in its own protocol, and OPA's Data API as the generated Rego would.

mod adapters;
mod agentgateway;
mod api;
mod by_status;
mod data;
mod envoy;
mod gate;
mod grpc;
mod hooks;
mod host;
mod identity;
mod inflate;
mod mcp;
mod package;
mod request_ids;
mod routes;
mod transit;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, ensure};
use gatewright_audit::merkle::sha256;
use tokio::runtime::{Handle, Runtime};

use crate::enforce::Compiled;
use crate::observe::{self, Telemetry};
use crate::reload::Specs;
use crate::state::Memory;
use crate::{Limits, http, locked, note, stop_signal};
use data::Data;
pub use gate::{Asked, Fit, Fits, Gate};
pub use hooks::claude_code;
pub use host::Host;
pub use hyper::header::HeaderName;
pub use identity::{Identity, Source};
pub use package::Packages;
use routes::Server;

pub const TOKEN_VARIABLE: &str = "GATEWRIGHT_SERVE_TOKEN";

pub struct Settings {
    pub address: String,
    pub token: Option<String>,
    pub identities: Source,
    pub tls: Option<http::Tls>,
    pub memory: Memory,
    pub observe: observe::Settings,
    pub limits: Limits,
}

/// A set of policies to serve.
pub struct Loaded {
    pub packages: Packages,
    /// As one chain, for the hosts that ask in their own protocol.
    pub for_hosts: Compiled,
    pub fits: Fits,
}

/// Serves `loaded`, and then what `specs` change to, until SIGTERM or SIGINT.
pub fn run(mut settings: Settings, loaded: Loaded, specs: Specs<Loaded>) -> Result<()> {
    ensure!(
        settings.token.as_ref().is_none_or(|token| !token.trim().is_empty()),
        "the bearer token is empty"
    );
    let telemetry = Telemetry::start(std::mem::take(&mut settings.observe))?;
    let served = Runtime::new()?.block_on(serve(settings, loaded, specs, telemetry.clone()));
    telemetry.flush();
    served
}

async fn serve(
    settings: Settings,
    loaded: Loaded,
    specs: Specs<Loaded>,
    telemetry: Arc<Telemetry>,
) -> Result<()> {
    let Settings { address, token, identities, tls, memory, limits, .. } = settings;
    let (stop, (listener, is_loopback)) = (stop_signal()?, http::bind(&address).await?);
    ensure!(
        is_loopback || token.is_some() || tls.as_ref().is_some_and(http::Tls::verifies_clients),
        "{address} is open to other machines, so it needs a bearer token: set {TOKEN_VARIABLE}"
    );
    let Loaded { packages, for_hosts, fits } = loaded;
    let count = packages.policies.len();
    memory.prepare(for_hosts.interpreter.policy()).await?;
    let server = Arc::new(Server {
        data: Mutex::new(Arc::new(Data::new(packages, for_hosts.revision.clone(), &telemetry))),
        gate: Gate::shared(for_hosts, fits, memory.clone(), identities.open().await?, telemetry.clone())?,
        token: token.map(|token| sha256(&[token.trim().as_bytes()])),
        limits: limits.clone(),
        stopping: tokio::sync::watch::Sender::new(false),
        memory: memory.clone(),
        telemetry: telemetry.clone(),
    });
    let store = memory.clone();
    telemetry.require("state", move || {
        let store = store.clone();
        async move { store.check().await }
    });
    telemetry.listen(&limits).await?;
    let (reloaded, runtime) = (server.clone(), Handle::current());
    specs.watch(telemetry, move |loaded| reload(&reloaded, &runtime, loaded))?;

    let listener = listener.secured(tls).with_http2();
    note(format_args!("listening on {} (policies: {count})", listener.url()?));
    let stopping = server.stopping.clone();
    let stop = async move {
        stop.await;
        stopping.send_replace(true);
    };
    let answer = move |request| {
        let server = server.clone();
        async move {
            let arrived = Instant::now();
            let response = server.answer(request, arrived).await;
            server.telemetry.metrics.count_request(response.status(), arrived.elapsed());
            response
        }
    };
    http::serve(listener, &limits, stop, answer).await;
    memory.flush().await;
    Ok(())
}

fn reload(server: &Server, runtime: &Handle, Loaded { packages, for_hosts, fits }: Loaded) -> Result<String> {
    let count = packages.policies.len();
    runtime.block_on(server.memory.prepare(for_hosts.interpreter.policy()))?;
    let data = Arc::new(Data::new(packages, for_hosts.revision.clone(), &server.telemetry));
    server.gate.swap(for_hosts, fits)?;
    let _old = std::mem::replace(&mut *locked(&server.data), data);
    Ok(format!("policies: {count}"))
}
