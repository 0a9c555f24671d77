//! The policies that the Data API serves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use gatewright_audit::Outcome;
use gatewright_eval::Judgement;
use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::json::Json;
use gatewright_mcp::json::text_at;

use crate::observe::{Decided, Effects, Tally, Telemetry};

pub struct Packages {
    pub policies: Vec<Interpreter>,
    /// The ids of those that the gateways' entry points ask.
    pub for_adapters: BTreeSet<String>,
    /// Whether a Kong consumer's tags are its groups.
    pub consumer_tags: bool,
    /// What each entry point cannot enforce, by its path. It is printed when a gateway first asks there.
    pub gaps: BTreeMap<String, Vec<String>>,
}

pub struct Package {
    pub id: String,
    pub interpreter: Interpreter,
    pub tally: Tally,
}

impl Package {
    pub fn judge(&self, input: Json, effects: &Effects) -> Judgement {
        let (judgement, findings) = self.interpreter.decide_parsed(input);
        self.tally.count(&judgement.decision);
        effects.add(findings, judgement.monitored.clone().unwrap_or_default());
        judgement
    }
}

/// One question to the Data API, as the operator is told of it.
#[derive(Clone, Copy)]
pub struct Question<'q> {
    pub telemetry: &'q Telemetry,
    pub revision: &'q str,
    pub arrived: Instant,
}

impl Question<'_> {
    /// `call` is a policy's input.
    pub fn report(self, source: &str, call: Option<Json>, is_allowed: bool, effects: &Effects) {
        let tool = text_at(call, &["resource", "name"]).or_else(|| text_at(call, &["payload", "name"]));
        let subject = call.and_then(|call| call.get("subject"));
        let caller = text_at(subject, &["claims", "sub"]).or_else(|| text_at(subject, &["sub"]));
        self.telemetry.decided(&Decided {
            source,
            server: None,
            method: None,
            tool: tool.as_deref(),
            caller: caller.as_deref(),
            outcome: if is_allowed { Outcome::Allowed } else { Outcome::Denied },
            effects,
            revision: Some(self.revision),
            trace_id: None,
            took: self.arrived.elapsed(),
        });
    }
}
