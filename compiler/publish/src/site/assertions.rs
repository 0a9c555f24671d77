//! The project's assertions, each in words and with its verdict.

use gatewright_analysis::prove::{self, Proof, Verdict};
use gatewright_core::assertion::Assertion;
use gatewright_core::{CompiledPolicy, describe};
use gatewright_emit::markdown;
use gatewright_eval::time;
use gatewright_policy::Moment;
use serde_json::{Value, json};

use super::{highlight, link, prose};

fn entry(Proof { assertion, verdict, warning }: &Proof, all: &[CompiledPolicy]) -> Value {
    let (kind, name) = assertion.subject.parts();
    let policies = assertion.subject.find(all).unwrap_or_default();
    let (why, counterexample) = match verdict {
        Verdict::Proved => (None, None),
        Verdict::Unknown(why) => (Some(why.to_string()), None),
        Verdict::Refuted(own) => (
            None,
            Some(json!({
                "input": highlight::block("json", &own.input),
                "now": own.now.map(|now| time::text(Moment::At(now))),
                "is_allowed": own.decision.is_allowed(),
                "rules": Value::from_iter(own.rules.iter().map(|id| json!({"id": id.policy, "name": id.name}))),
            })),
        ),
    };
    let statement = markdown::sentences(&describe::assertion(assertion), markdown::Home::SiteRoot);
    json!({
        "name": assertion.name,
        "subject": {"kind": kind, "name": name, "policies": Value::from_iter(policies.into_iter().map(link))},
        "statement": prose::article(&statement, Vec::new())["opening"],
        "verdict": verdict.name(),
        "warning": warning.as_ref().map(|warning| &warning.message),
        "why": why,
        "counterexample": counterexample,
    })
}

pub(super) fn context(assertions: &[Assertion], all: &[CompiledPolicy]) -> Value {
    json!({"assertions": Value::from_iter(assertions.iter().map(|own| entry(&prove::one(own), all)))})
}
