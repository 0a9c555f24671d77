//! What an operator sees of a running server: metrics, readiness, and a line for each decision.

mod effects;
mod health;
mod line;
mod metrics;
mod output;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http_body_util::Full;
use hyper::{Method, Response, StatusCode};
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;

use crate::Limits;
use crate::http::{self, JSON};
pub use effects::Effects;
use health::Health;
pub use line::Decided;
pub use metrics::{Metrics, Tally};
pub use output::note;
use output::{Output, standard_error};

pub const LIVENESS: &str = "/health";
pub const READINESS: &str = "/ready";
pub const METRICS: &str = "/metrics";
/// Scrapers and probes are few.
const ADMIN_CONNECTIONS: usize = 64;
const TEXT: &str = "text/plain; charset=utf-8";

#[derive(Default)]
pub struct Settings {
    pub decisions: Destination,
    /// Where to answer probes and scrapers, apart from callers.
    pub admin_address: Option<String>,
}

/// Where the decision lines go.
#[derive(Clone, Default)]
pub enum Destination {
    #[default]
    StandardError,
    File(PathBuf),
    Nowhere,
}

pub struct Telemetry {
    pub metrics: Metrics,
    health: Health,
    lines: Option<Arc<Output>>,
    admin_address: Option<String>,
}

impl Telemetry {
    /// From here on no line for the operator waits for its reader, so [`flush`](Self::flush) must come before the exit.
    pub fn start(Settings { decisions, admin_address }: Settings) -> Result<Arc<Self>> {
        let notes = standard_error()?;
        let lines = match decisions {
            Destination::StandardError => Some(notes),
            Destination::File(path) => Some(Output::to_file(path)?),
            Destination::Nowhere => None,
        };
        let metrics = Metrics::new(lines.as_ref().map(|lines| lines.lost.clone()).unwrap_or_default());
        let health = Health::new(metrics.checks.clone());
        Ok(Arc::new(Self { metrics, health, lines, admin_address }))
    }

    /// Sets what masks the names of callers and tools. Until then, lines leave them out.
    pub fn mask_with(&self, mask: impl Fn(&str) -> String + Send + Sync + 'static) {
        if let Some(lines) = &self.lines {
            lines.mask_with(Arc::new(mask));
        }
    }

    /// Counts a decision, and writes its line.
    pub fn decided(&self, decided: &Decided) {
        self.metrics.count_call(decided);
        if let Some(lines) = &self.lines {
            lines.push(decided.line());
        }
    }

    /// `cause` is the server's own words, and repeats nothing of the request.
    pub fn refused_sign_in(&self, status: StatusCode, cause: &str) {
        self.metrics.count_refused_sign_in(status);
        if let Some(lines) = &self.lines {
            lines.push(line::refused_sign_in(status, cause));
        }
    }

    /// Makes readiness depend on `probe`, which runs only when somebody asks.
    pub fn require<F>(&self, name: &str, probe: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.health.add(name, true, probe);
    }

    /// Makes readiness depend on any one of the probes that are added this way.
    pub fn require_any<F>(&self, name: &str, probe: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.health.add(name, false, probe);
    }

    /// The reply to a probe or a scrape, if `path` is one of theirs.
    pub async fn answer(&self, method: &Method, path: &str) -> Option<Response<Full<Bytes>>> {
        let (status, content_type, text) = match (path, method) {
            (LIVENESS, &Method::GET | &Method::HEAD) => (StatusCode::OK, JSON, "{}\n".into()),
            (READINESS, &Method::GET | &Method::HEAD) => match self.health.report().await {
                (true, report) => (StatusCode::OK, JSON, report),
                (false, report) => (StatusCode::SERVICE_UNAVAILABLE, JSON, report),
            },
            (METRICS, &Method::GET | &Method::HEAD) => {
                self.health.refresh().await;
                (StatusCode::OK, CONTENT_TYPE, self.metrics.text())
            }
            (LIVENESS | READINESS | METRICS, _) => {
                (StatusCode::METHOD_NOT_ALLOWED, TEXT, "Method Not Allowed\n".into())
            }
            _ => return None,
        };
        Some(http::reply(status, content_type, Full::from(text)))
    }

    /// Answers at the admin address, if there is one, for as long as the runtime runs.
    pub async fn listen(self: &Arc<Self>, limits: &Limits) -> Result<()> {
        let Some(address) = &self.admin_address else { return Ok(()) };
        let (listener, _) = http::bind(address).await?;
        note(format_args!("metrics and probes at {}", listener.url()?));
        let (telemetry, limits) = (self.clone(), Limits { connections: ADMIN_CONNECTIONS, ..limits.clone() });
        let answer = move |request: hyper::Request<_>| {
            let telemetry = telemetry.clone();
            async move {
                telemetry.answer(request.method(), request.uri().path()).await.unwrap_or_else(|| {
                    let paths = format!("the paths are {LIVENESS}, {READINESS} and {METRICS}\n");
                    http::reply(StatusCode::NOT_FOUND, TEXT, Full::from(paths))
                })
            }
        };
        tokio::spawn(async move { http::serve(listener, &limits, std::future::pending(), answer).await });
        Ok(())
    }

    /// Gives the lines that are waiting a moment to be read.
    pub fn flush(&self) {
        let outputs = self.lines.iter().cloned().chain(standard_error().ok());
        outputs.for_each(|output| output.flush(Duration::from_millis(500)));
    }
}
