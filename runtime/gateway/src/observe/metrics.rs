//! Counters for Prometheus. Labels come from the specs and from fixed lists, so no client can add a series.

use std::borrow::Cow;
use std::time::Duration;

use gatewright_eval::Decision;
use hyper::StatusCode;
use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use super::line::Decided;

const REQUEST_SECONDS: [f64; 8] = [0.000_01, 0.000_1, 0.000_5, 0.001, 0.005, 0.025, 0.25, 2.5];
const CALL_SECONDS: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 600.0];

type Labels<const N: usize> = [(&'static str, Cow<'static, str>); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;
type Status = [(&'static str, u16); 1];
pub type Checks = Family<Labels<1>, Gauge>;

/// One policy's decisions.
pub struct Tally([Counter; 3]);

impl Tally {
    pub fn count(&self, decision: &Decision) {
        let [allow, transform, deny] = &self.0;
        match decision {
            Decision::Allow => allow.inc(),
            Decision::Transform(_) => transform.inc(),
            Decision::Deny(_) => deny.inc(),
        };
    }
}

pub struct Metrics {
    registry: Registry,
    decisions: Counters<2>,
    calls: Counters<5>,
    call_times: Family<Labels<1>, Histogram>,
    rules: Counters<2>,
    monitored: Counters<2>,
    masks: Counters<1>,
    refused_sign_ins: Family<Status, Counter>,
    requests: Family<Status, Histogram>,
    reloads: [Counter; 2],
    is_stale: Gauge,
    pub(super) checks: Checks,
}

fn label(name: &'static str, value: &str) -> (&'static str, Cow<'static, str>) {
    (name, value.to_owned().into())
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub(super) fn new(lost_lines: Counter) -> Self {
        let mut registry = Registry::default();
        let all = &mut registry;
        add(all, "gatewright_lost_lines", "Lines that were read too slowly, or not written", lost_lines);
        let reloads: Counters<1> = add(all, "gatewright_reloads", "Reloads of the specs", Family::default());
        Self {
            reloads: ["ok", "failed"].map(|result| reloads.get_or_create_owned(&[label("result", result)])),
            is_stale: add(
                all,
                "gatewright_specs_stale",
                "1 while broken specs keep an older set in force",
                Gauge::default(),
            ),
            decisions: add(all, "gatewright_decisions", "Decisions, by policy", Family::default()),
            calls: add(
                all,
                "gatewright_calls",
                "Calls, by how they were decided and ended",
                Family::default(),
            ),
            call_times: add(
                all,
                "gatewright_call_duration_seconds",
                "Time from a call's arrival at the proxy to its answer",
                Family::new_with_constructor(|| Histogram::new(CALL_SECONDS)),
            ),
            rules: add(
                all,
                "gatewright_rule_hits",
                "Calls that a tier or rule decided or changed",
                Family::default(),
            ),
            monitored: add(
                all,
                "gatewright_monitored_hits",
                "Calls on which a monitored tier or rule would have acted",
                Family::default(),
            ),
            masks: add(
                all,
                "gatewright_masked_values",
                "Values that were masked, by class",
                Family::default(),
            ),
            refused_sign_ins: add(
                all,
                "gatewright_refused_sign_ins",
                "Requests refused for their token",
                Family::default(),
            ),
            requests: add(
                all,
                "http_request_duration_seconds",
                "Time to read and answer a request",
                Family::new_with_constructor(|| Histogram::new(REQUEST_SECONDS)),
            ),
            checks: add(all, "gatewright_up", "1 while a check of readiness passes", Family::default()),
            registry,
        }
    }

    /// The policy's counters, which outlive a reload.
    pub fn tally(&self, policy: &str) -> Tally {
        let counter =
            |own| self.decisions.get_or_create_owned(&[label("policy", policy), label("decision", own)]);
        Tally(["allow", "transform", "deny"].map(counter))
    }

    pub(super) fn count_call(&self, call: &Decided) {
        let labels = [
            label("source", call.source),
            label("server", call.server.unwrap_or_default()),
            ("method", call.method.unwrap_or_default().into()),
            ("decision", call.decision().into()),
            ("outcome", call.outcome_name().into()),
        ];
        self.calls.get_or_create(&labels).inc();
        let effects = call.effects.read();
        for (rule, effect) in effects.deciding() {
            self.rules.get_or_create(&[("rule", rule.to_string().into()), ("effect", effect.into())]).inc();
        }
        for (rule, effect) in &effects.monitored {
            self.monitored.get_or_create(&[label("rule", rule), ("effect", (*effect).into())]).inc();
        }
        for (class, count) in &effects.masks {
            self.masks.get_or_create(&[label("class", class)]).inc_by(*count as u64);
        }
    }

    pub fn time_call(&self, server: Option<&str>, took: Duration) {
        self.call_times
            .get_or_create(&[label("server", server.unwrap_or_default())])
            .observe(took.as_secs_f64());
    }

    pub(super) fn count_refused_sign_in(&self, status: StatusCode) {
        self.refused_sign_ins.get_or_create(&[("code", status.as_u16())]).inc();
    }

    pub fn count_request(&self, status: StatusCode, took: Duration) {
        self.requests.get_or_create(&[("code", status.as_u16())]).observe(took.as_secs_f64());
    }

    pub fn count_reload(&self, has_failed: bool) {
        self.reloads[usize::from(has_failed)].inc();
        self.is_stale.set(has_failed.into());
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        _ = encode(&mut text, &self.registry);
        text
    }
}
