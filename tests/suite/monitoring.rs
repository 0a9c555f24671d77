//! Monitored tiers and rules change nothing, and report what they would have done.

use std::process::Command;

use gatewright_core::{Choices, CompiledPolicy, Project, Source, Unit};
use gatewright_tests::{Scratch, binary, run};
use gatewright_verify::inputs::Inputs;
use gatewright_verify::{Answer, specs};
use serde_json::{Value, json};

use crate::support::{answers, compiled, request, response, spec};

const SECRET: (&str, &str) = ("GATEWRIGHT_AUDIT_SECRET", "a secret for tests, of more than thirty-two bytes");

/// The decision on which both engines agree, and the effect and name of each report.
#[track_caller]
fn judged(policy: &CompiledPolicy, input: String) -> (bool, Vec<String>) {
    let Answer::Decided { allow, monitored, .. } = answers(policy, &[input]).remove(0) else {
        panic!("no decision")
    };
    let reports: Vec<Value> = serde_json::from_str(monitored.as_deref().unwrap_or("[]")).unwrap();
    let line = |one: &Value| {
        format!(
            "{} {}",
            one["effect"].as_str().unwrap(),
            one["rule"].as_str().unwrap().trim_start_matches("app/sample:")
        )
    };
    (allow.unwrap(), reports.iter().map(line).collect())
}

#[test]
fn a_monitored_rule_reports_beside_those_in_force() {
    let policy = compiled(&spec(
        "ingress",
        "rules:
  - {name: fence, mode: monitor, forbid: {arg: board, in: [7]}}
  - {name: cap, mode: monitor, clamp: {arg: a.limit, max: 5}}
  - {name: old, forbid: {arg: board, in: [8]}}",
    ));
    assert_eq!(judged(&policy, request("t", r#"{"board":1}"#)), (true, vec![]));
    assert_eq!(
        judged(&policy, request("t", r#"{"board":7,"a":{"limit":9}}"#)),
        (true, vec!["deny fence".into(), "rewrite cap".into()])
    );
    assert_eq!(judged(&policy, request("t", r#"{"board":8,"a":1}"#)), (false, vec!["deny cap".into()]));
    assert_eq!(policy.evaluate(request("t", r#"{"a":{"limit":9}}"#).as_bytes()).unwrap().payload(), None);
}

#[test]
fn a_monitored_tier_is_skipped() {
    let policy = compiled(&spec(
        "ingress",
        "tiers:
  - {name: closed, tools: {exact: wipe}, allow: nobody}
  - {name: trial, mode: monitor, tools: {exact: [wipe, export]}, allow: nobody}
  - {name: opening, mode: monitor, tools: {exact: [search, read]}, allow: everyone}
  - {name: open, tools: {exact: [export, read]}, allow: everyone}
otherwise: deny",
    ));
    assert_eq!(judged(&policy, request("wipe", "{}")), (false, vec![]));
    assert_eq!(judged(&policy, request("export", "{}")), (true, vec!["deny trial".into()]));
    assert_eq!(judged(&policy, request("search", "{}")), (false, vec!["allow opening".into()]));
    assert_eq!(judged(&policy, request("read", "{}")), (true, vec![]));
}

#[test]
fn a_monitored_redaction_masks_nothing_and_has_no_companion() {
    let policy = compiled(&spec(
        "egress",
        "mode: monitor\nrules: [{name: mask, redact: {classes: email}}]\nallow_tokens_in: {exact: a}",
    ));
    assert_eq!(
        judged(&policy, response(&json!({"text": ["a@example.com"]}))),
        (true, vec!["rewrite mask".into()])
    );
    assert!(policy.companion.is_none());
}

#[test]
fn a_monitored_run_allows_everything_and_reports_each_denial() {
    let mut denials = 0;
    for index in 0..60 {
        let specs = vec![Source::new("random.yaml", &specs::random_spec(3, index))];
        let unit = Unit { config: None, list_files: Default::default(), specs, is_whole: true };
        let monitored = Project::compile_units(&[unit], &Choices { monitors: true, ..Choices::default() })
            .policies
            .remove(0);
        let enforced = monitored.all_enforced();
        for input in (0..40)
            .map(|case| Inputs::new(&[&enforced]).input(3, case))
            .filter(|input| input.starts_with('{') && !input.contains("input\":"))
        {
            let [real, trial] = [&enforced, &monitored].map(|policy| {
                gatewright_verify::clock::interpreter(policy, &input).judge(input.as_bytes()).unwrap()
            });
            assert_eq!(trial.decision, gatewright_eval::Decision::Allow, "{input}");
            assert!(
                real.decision == trial.decision || !trial.monitored.unwrap().is_empty(),
                "spec {index}: {input}"
            );
            denials += usize::from(!real.decision.is_allowed());
        }
    }
    assert!(denials > 200, "{denials}");
}

#[test]
fn the_flag_monitors_everything_and_examples_still_hold() {
    let body = "tiers: [{name: closed, mode: enforce, tools: {exact: wipe}, allow: nobody}]
rules: [{name: new, mode: monitor, forbid: {arg: a, equals: 1}}]
examples:
  - {name: denied, tool: wipe, expect: {deny: closed}}
  - {name: reported, tool: t, args: {a: 1}, expect: {monitored: new}}";
    let scratch = Scratch::default();
    scratch.write("specs/a.yaml", spec("ingress", body));
    let report = json!([{"effect": "deny", "reason": "wipe is not allowed.", "rule": "app/sample:closed"}]);
    assert_eq!(
        scratch.gatewright_with(&["eval", "--monitor"], request("wipe", "{}")).json(),
        json!({"allow": true, "reasons": [], "monitored": report})
    );
    scratch
        .gatewright_with(&["eval", "--monitor", "--explain"], request("wipe", "{}"))
        .said(r#""result":"monitored""#);
    scratch.gatewright(&["test"]).succeeded();
    scratch.gatewright(&["build", "--monitor"]).succeeded();
    scratch.write("specs/a.yaml", spec("ingress", &body.replace("args: {a: 1}", "args: {a: 2}")));
    scratch.gatewright(&["test"]).exited(1).said("a report by `new`");
}

#[test]
fn the_proxy_passes_the_call_on_and_reports_it_without_its_data() {
    let scratch = Scratch::default();
    scratch.write(
        "specs/in.yaml",
        spec(
            "ingress",
            "tiers: [{name: closed, tools: {exact: wipe}, allow: nobody}]\nsensitivity: {low: {exact: wipe}}",
        ),
    );
    let masking =
        "rules: [{name: mask, redact: {classes: badge}}]\nclasses: {badge: {pattern: 'EMP-\\d{4}'}}";
    scratch.write("specs/out.yaml", spec("egress", masking).replace("sample", "other"));
    let server = r#"while read -r line; do id=${line#*\"id\":}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"EMP-1234\"}]}}"; done"#;
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wipe","arguments":{}}}"#;
    let mut proxy = Command::new(binary());
    proxy.args(["proxy", "specs", "--monitor", "--audit", "log", "--", "bash", "-c", server]);
    let ran = run(proxy.current_dir(scratch.path()).env(SECRET.0, SECRET.1), format!("{call}\n"));
    assert!(ran.succeeded().stdout.contains("EMP-1234"), "{ran:?}");
    ran.said(r#""monitored":{"app/other:mask":"rewrite","app/sample:closed":"deny"}"#);
    let log = scratch.read("log/events.jsonl");
    assert!(log.contains(r#""monitored":{"app/other:mask":"rewrite","app/sample:closed":"deny"}"#), "{log}");
    assert!(
        log.contains("[REDACTED-BADGE]") && !log.contains("EMP-1234") && !ran.stderr.contains("EMP-1234"),
        "{log}"
    );
}
