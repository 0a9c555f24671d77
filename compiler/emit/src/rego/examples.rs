//! Writes a policy's examples as tests for `opa test`.

use std::sync::LazyLock;

use gatewright_core::CompiledPolicy;
use gatewright_core::describe::one_line;
use gatewright_eval::{Judgement, Monitored};
use minijinja::Environment;
use serde_json::json;

use super::syntax::{self, comment};
use crate::files::BANNER;
use crate::namer::Namer;
use crate::template;

static TEMPLATES: LazyLock<Environment> =
    LazyLock::new(|| template::templates(&[("tests", include_str!("policy_test.rego.j2"))]));

/// `policy_test.rego`: each example, with the decision that the native evaluator gives.
pub fn tests(policy: &CompiledPolicy) -> String {
    let mut names = Namer::default();
    let tests = policy.examples.iter().filter_map(|example| {
        let Judgement { decision, monitored, writes, approvals, .. } = policy.judge_example(example)?;
        let writes = Vec::from_iter(writes.iter().map(|write| (&*write.key, syntax::value(&write.value))));
        let approvals = Vec::from_iter(approvals.iter().map(|approval| syntax::value(&approval.to_json())));
        let reasons: Vec<_> = decision.reasons().iter().map(|reason| reason.to_string()).collect();
        Some(json!({
            "name": names.name(&format!("test_example {}", example.name)),
            "comment": comment(&format!("Example: {}", one_line(&example.name))),
            "input": syntax::value(&example.input),
            "clock": example.now.map_or(String::new(), |now| format!(" with time.now_ns as {}", i128::from(now) * 1_000_000)),
            "monitored": monitored.map(|all| syntax::list(all.iter().map(Monitored::to_json).map(|json| syntax::value(&json)))),
            "reasons": (!decision.is_allowed()).then(|| syntax::set(&reasons)),
            "writes": (!writes.is_empty()).then(|| syntax::object(writes)),
            "approvals": (!approvals.is_empty()).then(|| syntax::list(approvals)),
            "payload": decision.payload().map(syntax::value),
        }))
    });
    let context = json!({
        "banner": BANNER,
        "package": policy.package.join("."),
        "name": policy.package.last(),
        "transforms": policy.edits().next().is_some(),
        "tests": tests.collect::<Vec<_>>(),
    });
    template::render(&TEMPLATES, "tests", &context)
}
