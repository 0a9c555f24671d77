//! Readiness: whether what a call depends on is working.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::{Map, json};
use tokio::time::{Instant, timeout_at};

use super::metrics::Checks;
use super::output::note;
use crate::locked;

/// However often readiness is asked for, a probe rests this long.
const REST: Duration = Duration::from_secs(1);
/// Kubernetes waits a second by default. A slower probe goes on, and its last result stands until it ends.
const PATIENCE: Duration = Duration::from_millis(750);

type Probe = Box<dyn Fn() -> Pin<Box<dyn Future<Output = Result<()>> + Send>> + Send + Sync>;

struct Check {
    name: String,
    /// If not, it is enough that one of its kind passes.
    is_required: bool,
    probe: Probe,
    /// 0 until it has passed.
    is_up: Gauge,
    /// When the last probe ended. It is locked while one runs.
    ended: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

pub struct Health {
    checks: Mutex<Vec<Arc<Check>>>,
    gauges: Checks,
}

impl Health {
    pub fn new(gauges: Checks) -> Self {
        Self { checks: Mutex::default(), gauges }
    }

    pub fn add<F>(&self, name: &str, is_required: bool, probe: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        locked(&self.checks).push(Arc::new(Check {
            name: name.to_owned(),
            is_required,
            probe: Box::new(move || Box::pin(probe())),
            is_up: self.gauges.get_or_create_owned(&[("check", name.to_owned().into())]),
            ended: Arc::default(),
        }));
    }

    pub async fn refresh(&self) {
        let (checks, deadline) = (locked(&self.checks).clone(), Instant::now() + PATIENCE);
        checks.iter().for_each(Check::start);
        for check in checks {
            drop(timeout_at(deadline, check.ended.lock()).await);
        }
    }

    /// Whether calls can be served, and each check as JSON. Causes go only to the operator, since anyone may ask.
    pub async fn report(&self) -> (bool, String) {
        self.refresh().await;
        let checks = locked(&self.checks);
        let passes = |is_required| {
            checks.iter().filter(move |check| check.is_required == is_required).map(|check| check.passes())
        };
        let is_ready = passes(true).all(|is_up| is_up) && passes(false).max().unwrap_or(true);
        let each =
            checks.iter().map(|own| (own.name.clone(), json!(if own.passes() { "up" } else { "down" })));
        (is_ready, format!("{}\n", json!({"ready": is_ready, "checks": Map::from_iter(each)})))
    }
}

impl Check {
    fn passes(&self) -> bool {
        self.is_up.get() == 1
    }

    fn start(self: &Arc<Self>) {
        let idle = self.ended.clone().try_lock_owned().ok();
        let Some(mut ended) = idle.filter(|ended| ended.is_none_or(|ended| ended.elapsed() > REST)) else {
            return;
        };
        let check = self.clone();
        tokio::spawn(async move {
            let result = (check.probe)().await;
            match (check.is_up.set(result.is_ok().into()) == 1 || ended.is_none(), result) {
                (true, Err(cause)) => note(format_args!("{} is down: {cause:#}", check.name)),
                (false, Ok(())) => note(format_args!("{} is up again", check.name)),
                _ => {}
            }
            *ended = Some(Instant::now());
        });
    }
}
