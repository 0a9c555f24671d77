//! Tells the operator how a request was decided.

use std::time::Duration;

use gatewright_audit::Outcome;
use gatewright_mcp::method::Method;

use super::exchange::Exchange;
use crate::observe::{Decided, Telemetry};

impl Exchange {
    /// Counts it and writes its line, unless no policy has a say in it. `source` and `server` are labels of the metrics.
    pub fn report(
        &self,
        telemetry: &Telemetry,
        source: &str,
        server: Option<&str>,
        outcome: Outcome,
        took: Duration,
    ) {
        let method = self.method.or_else(|| Method::of(&self.method_name));
        if method.is_none_or(Method::is_judged) || matches!(outcome, Outcome::Denied | Outcome::Refused) {
            telemetry.decided(&Decided {
                source,
                server,
                method: method.map(|method| method.name),
                tool: self.topic.name(),
                caller: self.caller.sub.as_deref(),
                outcome,
                effects: &self.findings,
                revision: Some(&self.policy.revision),
                trace_id: self.trace_id.as_deref(),
                took,
            });
        }
    }
}
