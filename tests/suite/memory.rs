//! Limits and marks, over sequences of calls.

use gatewright_core::{CompiledPolicy, Project, Source};
use gatewright_emit as emit;
use gatewright_eval::{Context, Direction, Memory};
use gatewright_tests::Scratch;
use gatewright_verify::agree::{Options, check};
use gatewright_verify::opa::Rego;
use gatewright_verify::{Answer, clock};
use serde_json::{Value, json};

use crate::bad_specs::reports;
use crate::support::{answers, compiled, on_requests, spec};

const START: i64 = 1_799_020_800_000;
const HOUR: i64 = 3_600_000;
const NO_STATE: &str = "the gateway has no identity or no state";

fn call(tool: &str, args: &Value) -> Value {
    json!({"action": "tool_pre_invoke", "subject": {"sub": "ann"}, "resource": {"name": tool}, "payload": {"args": args}})
}

fn with_state(mut call: Value, state: &str, time: i64) -> String {
    call["context"]["session"]["policies"]["own"] = serde_json::from_str(state).unwrap();
    call["verify_clock"] = json!(START + time);
    call.to_string()
}

/// Makes each call so long after the start, and asserts that both engines allow it, or say these words.
#[track_caller]
fn in_turn(policy: &CompiledPolicy, steps: &[(i64, Value, &str)]) -> Memory {
    let (mut memory, mut inputs) = (Memory::default(), Vec::new());
    for (time, call, _) in steps {
        let input = with_state(call.clone(), &memory.to_json(), *time);
        memory.store(clock::interpreter(policy, &input).judge(input.as_bytes()).unwrap().writes);
        inputs.push(input);
    }
    for (answer, (time, call, words)) in answers(policy, &inputs).iter().zip(steps) {
        assert!(answer.to_string().contains(words), "{call} at {time}: {answer}");
    }
    memory
}

#[test]
fn the_window_slides_and_the_reason_says_when_to_retry() {
    let steps = [
        (0, "allows"),
        (HOUR / 2, "allows"),
        (HOUR / 2, "allows 2 calls in 1h. Try again in 30 minutes."),
        (HOUR - 61_000, "Try again in 61 seconds."),
        (HOUR - 1, "Try again in 1 second."),
        (HOUR, "allows, unchanged"),
        // A window that followed the clock's hours would start afresh here.
        (HOUR + 1, "Try again in 30 minutes."),
    ];
    in_turn(
        &on_requests("limit: {calls: 2, per: 1h}"),
        &steps.map(|(time, words)| (time, call("t", &json!({})), words)),
    );
}

#[test]
fn a_sum_is_exact_and_takes_no_odd_amount() {
    let odd = "needs amount to come to a number from 0 to 0.3";
    let steps = [
        (json!({"amount": 0.1}), "allows,"),
        (json!({"amount": -0.1}), odd),
        (json!({"amount": [0.3, -0.2]}), odd),
        (json!({"amount": "0x1"}), odd),
        (json!({"amount": null}), odd),
        (json!({}), odd),
        (json!({"amount": 0.31}), odd),
        (json!({"amount": 0.1, "Amount": 0.2}), "Wait 24 hours"),
        (json!({"amount": "0.2"}), "allows,"),
        (json!({"amount": 1e-9}), "Wait 24 hours"),
        (json!({"amount": 0}), "allows,"),
    ];
    let policy = on_requests("limit: {sum: {arg: amount}, max: 0.3, per: 1d}, reason: 'Wait {retry}.'");
    in_turn(&policy, &steps.map(|(args, words)| (0, call("t", &args), words)));
}

#[test]
fn a_limit_stores_little_however_many_calls_it_counts() {
    let (policy, mut memory) = (on_requests("limit: {calls: 4000, per: 1h}"), Memory::default());
    let (input, mut admitted) = (call("t", &json!({})).to_string(), Vec::new());
    for now in (0..20_000).map(|step| START + step * 450) {
        let context = Context::at(now).with_state(memory.to_json());
        let judgement = policy.interpreter().in_context(context).judge(input.as_bytes()).unwrap();
        admitted.extend(judgement.decision.is_allowed().then_some(now));
        memory.store(judgement.writes);
        assert!(memory.to_json().len() < 1400, "{}", memory.to_json());
    }
    assert!(admitted.windows(4001).all(|run| run[4000] - run[0] >= HOUR));
    assert!(admitted.len() > 11_500, "{}", admitted.len());
}

fn pipeline(specs: &[(&str, &str)]) -> CompiledPolicy {
    let source = |(index, (direction, rules)): (usize, &(&str, &str))| {
        let text =
            spec(direction, &format!("rules: [{rules}]")).replace("app: app", &format!("app: app{index}"));
        Source::new(format!("{index}.yaml"), &text)
    };
    let project = Project::compile(None, &Vec::from_iter(specs.iter().enumerate().map(source)));
    assert!(!project.has_errors(), "{}", project.diagnostics[0]);
    CompiledPolicy::chain("all", &Vec::from_iter(&project.policies)).unwrap()
}

const NO_POSTING: (&str, &str) =
    ("ingress", "{name: r, tools: {exact: post}, forbid: {marked: untrusted}, reason: Marked.}");

#[test]
fn a_mark_reaches_other_policies_and_is_never_cut_short() {
    let marks = "{name: long, tools: {exact: read}, mark: {name: untrusted, for: 1h}},
                 {name: short, tools: {exact: [read, peek]}, mark: {name: untrusted, for: 1s}}";
    let steps = [
        (0, "post", "allows"),
        (0, "read", "allows"),
        (5, "peek", "allows"),
        (HOUR - 1, "post", "Marked."),
        (HOUR, "post", "allows"),
    ];
    in_turn(
        &pipeline(&[("ingress", marks), NO_POSTING]),
        &steps.map(|(time, tool, words)| (time, call(tool, &json!({})), words)),
    );
}

#[test]
fn a_response_marks_by_what_it_held_before_it_was_masked() {
    let rules = "{name: mask, redact: {classes: email}},
                 {name: saw, when: {response: text, class: email}, mark: {name: untrusted, for: 1h}}";
    let response =
        |text| json!({"action": "tool_post_invoke", "subject": {"sub": "ann"}, "payload": {"text": [text]}});
    let post = || call("post", &json!({}));
    let policy = pipeline(&[("egress", rules), NO_POSTING]);
    let steps = [
        (0, response("Nothing here"), "allows, unchanged"),
        (0, post(), "allows"),
        (0, response("From a@example.com"), "REDACTED-EMAIL"),
        (0, post(), "Marked."),
    ];
    in_turn(&policy, &steps);
    let asked = [
        (Direction::Egress, None),
        (Direction::Ingress, Some("POST")),
        (Direction::Ingress, Some("read")),
        (Direction::Ingress, None),
    ];
    assert_eq!(
        asked.map(|(direction, tool)| policy.interpreter().needs_state(direction, tool)),
        [true, true, false, false]
    );
}

#[test]
fn a_denied_or_held_call_writes_nothing() {
    let rules = "{name: pace, limit: {calls: 1, per: 1h}}, {name: m, mark: {name: seen, for: 1h}},
                 {name: no, forbid: {arg: no, present: true}}, {name: cut, truncate: {arg: cut, max: 1}},
                 {name: ask, tools: {exact: ask}, approve: {by: caller}}";
    let steps = [
        (0, call("t", &json!({"no": 1})), "denies"),
        (0, call("t", &json!({"cut": {}})), "denies"),
        (0, call("ask", &json!({})), "holds"),
    ];
    assert_eq!(in_turn(&pipeline(&[("ingress", rules)]), &steps).to_json(), "{}");
}

#[test]
fn monitored_rules_remember_for_each_other_and_for_no_rule_in_force() {
    let rules = "{name: m, mode: monitor, tools: {exact: read}, mark: {name: untrusted, for: 1h}},
                 {name: trial, mode: monitor, tools: {exact: post}, forbid: {marked: untrusted}, reason: On trial.},
                 {name: pace, mode: monitor, tools: {exact: search}, limit: {calls: 1, per: 1h}}";
    let steps = [
        ("read", r#"reports [{"effect":"mark""#),
        ("post", r#"allows, unchanged, and reports [{"effect":"deny","reason":"On trial.""#),
        ("search", "allows, unchanged, and writes"),
        ("search", r#"allows, unchanged, and reports [{"effect":"deny""#),
    ];
    in_turn(
        &pipeline(&[("ingress", rules), NO_POSTING]),
        &steps.map(|(tool, words)| (0, call(tool, &json!({})), words)),
    );
}

#[test]
fn without_a_caller_or_state_each_kind_of_rule_denies() {
    let known = with_state(call("t", &json!({})), "{}", 0);
    let unknown = [
        call("t", &json!({})).to_string(),
        known.replace(r#""ann""#, r#""""#),
        known.replace(r#""sub""#, r#""name""#),
        known.replace(r#""own":{}"#, r#""own":[]"#),
    ];
    let rules = [
        "limit: {calls: 1, per: 1h}",
        "mark: {name: m, for: 1h}",
        "forbid: {marked: m}",
        "unless: {marked: m}, remove: {arg: a}",
        "when: {marked: m}, approve: {by: caller}",
    ];
    for policy in rules.map(on_requests) {
        let all = answers(&policy, &[std::slice::from_ref(&known), &unknown].concat());
        assert!(all[0].is_allowed(), "{}", all[0]);
        let is_told = |answer: &Answer| matches!(answer, Answer::Decided { reasons, .. } if reasons.len() == 1 && reasons[0].contains(NO_STATE));
        assert!(all[1..].iter().all(is_told), "{all:?}");
        // The state in an input is for the Rego alone.
        assert!(!policy.evaluate(known.as_bytes()).unwrap().is_allowed());
        let on_dtwo =
            Rego::new(&emit::rego::policy_for_dtwo(&policy), true).unwrap().answers(&unknown).unwrap();
        assert_eq!(Vec::from_iter(on_dtwo.iter().map(Answer::is_allowed)), [true, false, false, false]);
    }
}

#[test]
fn a_value_that_cannot_be_read_restricts_and_earns_no_grant() {
    let state =
        r#"{"marker:gatewright:m": true, "gatewright-calls--app--sample--rule": {"used": [[1, -1]]}}"#;
    for rule in ["limit: {calls: 9, per: 1h}", "forbid: {marked: m}", "require: {marked: m}"] {
        let answer = answers(&on_requests(rule), &[with_state(call("t", &json!({})), state, 0)]).remove(0);
        assert!(!answer.is_allowed() && !answer.to_string().contains(NO_STATE), "{rule}: {answer}");
    }
}

#[test]
fn a_bundle_for_a_gateway_without_state_is_refused_and_names_the_rule() {
    let scratch = Scratch::default();
    let bundle = |rule: &str| {
        scratch.write("specs/a.yaml", spec("ingress", &format!("rules: [{{name: own, {rule}}}]")));
        scratch.gatewright(&["bundle", "--for", "envoy", "--out", "bundle.tar.gz"])
    };
    for rule in ["limit: {calls: 1, per: 1h}", "mark: {name: m, for: 1h}", "forbid: {marked: m}"] {
        bundle(rule)
            .exited(1)
            .said("the rule `own` of app/sample cannot be enforced: the gateway gives OPA no state");
        assert!(!scratch.path().join("bundle.tar.gz").exists());
    }
    bundle("approve: {by: caller}").succeeded().said("denies each call that needs approval");
}

#[test]
fn eval_remembers_each_caller_apart() {
    let scratch = Scratch::default();
    scratch.write("specs/a.yaml", spec("ingress", "rules: [{name: pace, limit: {calls: 1, per: 1h}}]"));
    let ann = call("t", &json!({})).to_string();
    let calls = [ann.clone(), ann.replace("ann", "bo"), ann.replace("ann", ""), ann].join("\n");
    let ran = scratch.gatewright_with(&["eval", "--remember"], calls);
    assert_eq!(
        Vec::from_iter(ran.stdout.lines().map(|line| line.starts_with(r#"{"allow":true"#))),
        [true, true, false, false]
    );
}

#[test]
fn a_mistaken_limit_or_mark_is_refused_with_its_fix() {
    let cases = [
        ("limit: {per: 1h}", "{per: 1h}", "add `calls: 20`"),
        ("limit: {calls: 0, per: 1h}", "0", "allows `nobody`"),
        ("limit: {calls: 2, max: 5, per: 1h}", "max", "`max` is for a `sum`"),
        ("limit: {calls: 2, sum: {arg: a}, max: 5, per: 1h}", "sum", "a rule of its own"),
        ("limit: {sum: {arg: a}, per: 1h}", "sum", "`max: 5000`"),
        ("limit: {sum: {arg: a}, max: -5, per: 1h}", "-5", "above 0"),
        ("limit: {sum: {arg: a}, max: 1e12, per: 1h}", "1e12", "below"),
        ("limit: {sum: {arg: a}, max: 0.0000001, per: 1h}", "0.0000001", "6 decimals"),
        ("limit: {sum: {arg: a, as: [sum, number]}, max: 5, per: 1h}", "[sum, number]", "negative amount"),
        ("limit: {calls: 2, per: hour}", "hour", "such as `7d`"),
        ("limit: {calls: 2, per: 0s}", "0s", "above zero"),
        ("limit: {calls: 2, per: 1h}, reason: '{retyr}'", "{retyr}", "`{retry}`"),
        ("forbid: {arg: a, equals: 1}, reason: 'In {retry}'", "{retry}", "only a `limit`"),
        ("mark: {name: Not Safe, for: 1h}", "Not Safe", "lower-case"),
        ("mark: {name: m, for: 1h}, reason: No.", "reason", "tests `marked`"),
        (
            "mark: {name: untrusted, for: 1h}}, {name: s, forbid: {marked: untrustd}",
            "untrustd",
            "did you mean `untrusted`",
        ),
        (
            "mode: monitor, mark: {name: m, for: 1h}}, {name: s, forbid: {marked: m}",
            "m",
            "only monitored rules set it",
        ),
    ];
    for (rule, underlined, words) in cases {
        reports(&spec("ingress", &format!("rules: [{{name: r, {rule}}}]")), underlined, words);
    }
    reports(&spec("egress", "rules: [{name: r, limit: {calls: 2, per: 1h}}]"), "limit", "direction: ingress");
    let example = "rules: [{name: r, limit: {calls: 2, per: 1h}}]\nexamples: [{name: e, tool: t, used: {r: 3}, expect: deny}]";
    reports(&spec("ingress", example), "3", "from 0 to 2");
    compiled(&spec("ingress", &example.replace("r: 3", "r: 2")));
}

#[test]
fn verify_notices_faults_in_the_rego_of_limits_marks_and_approvals() {
    let (calls, marks) = ("limit: {calls: 3, per: 1h}", "unless: {marked: m}, mark: {name: m, for: 1h}");
    let faults = [
        (calls, "> window.max", ">= window.max"),
        (calls, "* 1000) > clock(0)", "* 1000) >= clock(0)"),
        (calls, "moment * 60", "moment * 6"),
        (calls, "later >= pair", "later > pair"),
        (calls, "[[clock(0), window.max]]", "[]"),
        (calls, r#"input.subject.sub != """#, r#"input.subject.sub != " ""#),
        (marks, "clock(0) < end_of_mark", "clock(0) <= end_of_mark"),
        ("mark: {name: m, for: 1h}", "max(ends | {", "min(ends | {"),
        (
            "forbid: {arg: a, equals: 1}}, {name: ask, approve: {by: caller}",
            "not reasons_to_deny(request)",
            "true",
        ),
    ];
    let policies = faults.map(|(rule, ..)| on_requests(rule));
    let code = policies
        .iter()
        .zip(faults)
        .map(|(policy, (_, right, wrong))| emit::rego::policy(policy).replace(right, wrong));
    let code = Vec::from_iter(code);
    let subjects = Vec::from_iter(policies.iter().zip(code.iter().map(String::as_str)));
    let outcomes =
        check(&subjects, &Options { cases: 500, seed: 1, compiled: None, progress: &|_| () }).unwrap();
    let missed = faults.iter().zip(outcomes).filter(|(_, outcome)| outcome.failure.is_none());
    assert_eq!(Vec::from_iter(missed.map(|((.., wrong), _)| *wrong)), [""; 0]);
}
