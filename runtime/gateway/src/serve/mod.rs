//! A decision server that answers as OPA's Data API would with the generated Rego loaded.

mod adapters;
mod api;
mod data;
mod mcp;
mod metrics;
mod package;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gatewright_audit::merkle::sha256;

use crate::{Limits, http, locked, note, stop_signal};
use api::Server;
use data::Data;
use metrics::Metrics;
pub use package::Loaded;

pub const TOKEN_VARIABLE: &str = "GATEWRIGHT_SERVE_TOKEN";
const RELOAD_POLL: Duration = Duration::from_millis(250);

pub struct Settings {
    pub address: String,
    pub token: Option<String>,
    pub tls: Option<http::Tls>,
    pub limits: Limits,
}

/// Where the policies come from.
pub trait Specs: Send + 'static {
    /// A value that changes whenever [`load`](Self::load) might give something else.
    fn fingerprint(&self) -> u64;
    fn load(&self) -> Result<Loaded>;
}

/// Serves `loaded`, which `specs` gave at `fingerprint`, until SIGTERM or SIGINT.
pub fn run(settings: Settings, loaded: Loaded, specs: impl Specs, fingerprint: u64) -> Result<()> {
    let Settings { address, token, tls, limits } = settings;
    ensure!(token.as_ref().is_none_or(|token| !token.trim().is_empty()), "the bearer token is empty");
    let (metrics, count) = (Metrics::default(), loaded.policies.len());
    let data = Mutex::new(Arc::new(Data::new(loaded, &metrics)));
    let token = token.map(|token| sha256(&[token.trim().as_bytes()]));
    let server = Arc::new(Server { data, token, limits: limits.clone(), metrics });
    tokio::runtime::Runtime::new()?.block_on(async {
        let (stop, (listener, is_loopback)) = (stop_signal()?, http::bind(&address).await?);
        ensure!(
            is_loopback || token.is_some() || tls.as_ref().is_some_and(http::Tls::verifies_clients),
            "{address} is open to other machines, so it needs a bearer token: set {TOKEN_VARIABLE}"
        );
        let listener = listener.secured(tls).with_http2();
        note(format_args!("listening on {} (policies: {count})", listener.url()?));
        let watched = Arc::downgrade(&server);
        std::thread::spawn(move || watch(&watched, &specs, fingerprint));
        let answer = move |request| {
            let server = server.clone();
            async move {
                let start = Instant::now();
                let response = server.answer(request).await;
                server.metrics.count_request(response.status(), start.elapsed());
                response
            }
        };
        http::serve(listener, &limits, stop, answer).await;
        Ok(())
    })
}

/// Swaps in the whole set once its files have changed and come to rest.
fn watch(server: &Weak<Server>, specs: &impl Specs, mut tried: u64) {
    let mut seen = tried;
    while let Some(server) = server.upgrade() {
        std::thread::sleep(RELOAD_POLL);
        let before = std::mem::replace(&mut seen, specs.fingerprint());
        if seen == tried || seen != before {
            continue;
        }
        let loaded = specs.load();
        if specs.fingerprint() != seen {
            continue;
        }
        tried = seen;
        let has_failed = loaded.is_err();
        match loaded {
            Ok(loaded) => {
                let count = loaded.policies.len();
                let data = Arc::new(Data::new(loaded, &server.metrics));
                let _old = std::mem::replace(&mut *locked(&server.data), data);
                note(format_args!("reloaded (policies: {count})"));
            }
            Err(error) => note(format_args!("keeping the last good policies: {error:#}")),
        }
        server.metrics.count_reload(has_failed);
    }
}
