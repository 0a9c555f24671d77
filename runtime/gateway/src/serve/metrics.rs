//! Counters, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gatewright_eval::Decision;
use hyper::StatusCode;

use crate::locked;

const BUCKET_SECONDS: [f64; 8] = [0.000_01, 0.000_1, 0.000_5, 0.001, 0.005, 0.025, 0.25, 2.5];
const DECISIONS: [&str; 3] = ["allow", "transform", "deny"];

/// One policy's decisions.
#[derive(Default)]
pub struct Tally([AtomicU64; DECISIONS.len()]);

impl Tally {
    pub fn count(&self, decision: &Decision) {
        let index = match decision {
            Decision::Allow => 0,
            Decision::Transform(_) => 1,
            Decision::Deny(_) => 2,
        };
        self.0[index].fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
struct Histogram {
    buckets: [u64; BUCKET_SECONDS.len()],
    count: u64,
    seconds: f64,
}

/// Labels are policy ids and status codes only, so a client cannot add series.
#[derive(Default)]
pub struct Metrics {
    decisions: Mutex<BTreeMap<String, Arc<Tally>>>,
    requests: Mutex<BTreeMap<u16, Histogram>>,
    reloads: [AtomicU64; 2],
    is_stale: AtomicBool,
}

impl Metrics {
    /// The policy's counters, which outlive a reload.
    pub fn tally(&self, policy: String) -> Arc<Tally> {
        locked(&self.decisions).entry(policy).or_default().clone()
    }

    pub fn count_request(&self, status: StatusCode, took: Duration) {
        let (mut requests, seconds) = (locked(&self.requests), took.as_secs_f64());
        let histogram = requests.entry(status.as_u16()).or_default();
        for (bucket, bound) in histogram.buckets.iter_mut().zip(BUCKET_SECONDS) {
            *bucket += u64::from(seconds <= bound);
        }
        histogram.count += 1;
        histogram.seconds += seconds;
    }

    pub fn count_reload(&self, has_failed: bool) {
        self.reloads[usize::from(has_failed)].fetch_add(1, Relaxed);
        self.is_stale.store(has_failed, Relaxed);
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: Vec<String>| {
            _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
            samples.iter().for_each(|sample| _ = writeln!(text, "{name}{sample}"));
        };
        let mut decisions = Vec::new();
        for (policy, tally) in locked(&self.decisions).iter() {
            for (decision, count) in DECISIONS.iter().zip(&tally.0) {
                decisions
                    .push(format!(r#"{{policy={policy:?},decision="{decision}"}} {}"#, count.load(Relaxed)));
            }
        }
        family("gatewright_decisions_total", "counter", "Decisions, by policy.", decisions);
        let mut requests = Vec::new();
        for (code, Histogram { buckets, count, seconds }) in locked(&self.requests).iter() {
            let bounds = BUCKET_SECONDS.iter().map(f64::to_string).chain(["+Inf".to_owned()]);
            for (bound, within) in bounds.zip(buckets.iter().chain([count])) {
                requests.push(format!(r#"_bucket{{code="{code}",le="{bound}"}} {within}"#));
            }
            requests.push(format!(r#"_sum{{code="{code}"}} {seconds}"#));
            requests.push(format!(r#"_count{{code="{code}"}} {count}"#));
        }
        family("http_request_duration_seconds", "histogram", "Time to read and answer a request.", requests);
        let reloads = ["ok", "failed"].iter().zip(&self.reloads);
        let reloads =
            reloads.map(|(result, count)| format!(r#"{{result="{result}"}} {}"#, count.load(Relaxed)));
        family("gatewright_reloads_total", "counter", "Reloads of the specs.", reloads.collect());
        let stale = vec![format!(" {}", u8::from(self.is_stale.load(Relaxed)))];
        family("gatewright_specs_stale", "gauge", "1 while broken specs keep an older set in force.", stale);
        text
    }
}
