//! `approve`, on a rule and on a tier.

use gatewright_analysis::access::{Access, Caller, Judge};
use gatewright_core::CompiledPolicy;
use gatewright_eval::json::Document;
use gatewright_eval::{Context, Decision};
use gatewright_tests::Scratch;
use serde_json::{Value, json};

use crate::bad_specs::reports;
use crate::support::{answers, compiled, spec};

fn call(tool: &str, groups: &[&str], args: &Value, approved: &[&str]) -> String {
    let approved = Vec::from_iter(approved.iter().map(|name| format!("app/sample:{name}")));
    json!({"resource": {"name": tool}, "subject": {"claims": {"groups": groups}}, "payload": {"args": args}, "context": {"approved": approved}})
        .to_string()
}

/// Asserts what both engines make of each call: `allow`, `deny`, the payload, or the names of those that hold it.
#[track_caller]
fn fates(policy: &CompiledPolicy, cases: &[(String, &str)]) {
    let inputs = Vec::from_iter(cases.iter().map(|(input, _)| input.clone()));
    for (answer, (input, expected)) in answers(policy, &inputs).iter().zip(cases) {
        let holders = answer.approval().map(|approval| {
            let approval: Value = serde_json::from_str(approval).unwrap();
            let rules =
                approval["required"].as_array().unwrap().iter().map(|own| own["rule"].as_str().unwrap());
            Vec::from_iter(rules).join(" ").replace("app/sample:", "")
        });
        assert!(holders.is_none() || !answer.is_allowed(), "{input}");
        let plain = if answer.is_allowed() { "allow" } else { "deny" };
        assert_eq!(holders.as_deref().or(answer.payload()).unwrap_or(plain), *expected, "{input}");
    }
}

const REFUNDS: &str = "rules:
  - {name: large, unless: {arg: amount, max: 500}, approve: {by: {groups: [finance]}, expires: 1h}}
  - {name: abroad, when: {arg: abroad, equals: true}, approve: {by: caller}}
  - {name: huge, forbid: {arg: amount, min: 9000}}
  - {name: short, truncate: {arg: note, max: 2}}";

#[test]
fn a_call_needs_every_approval_and_any_denial_outranks_them() {
    let refund = |args: Value, approved| call("refund", &[], &args, approved);
    fates(
        &compiled(&spec("ingress", REFUNDS)),
        &[
            (refund(json!({"amount": 500}), &[]), "allow"),
            (refund(json!({"amount": 501}), &[]), "large"),
            (refund(json!({}), &[]), "large"),
            (refund(json!({"amount": 501, "abroad": true}), &[]), "abroad large"),
            (refund(json!({"amount": 501, "abroad": true}), &["large"]), "abroad"),
            (refund(json!({"amount": 501}), &["abroad"]), "large"),
            (refund(json!({"amount": 501, "note": "long"}), &[]), "large"),
            (refund(json!({"amount": 501, "note": "long"}), &["large"]), r#"{"amount":501,"note":"lo"}"#),
            (refund(json!({"amount": 9000}), &[]), "deny"),
            (refund(json!({"amount": 9000}), &["large"]), "deny"),
            (refund(json!({"amount": 501, "note": {"cannot be": "cut"}}), &[]), "deny"),
        ],
    );
}

#[test]
fn only_the_host_can_say_that_a_call_is_approved() {
    let policy = compiled(&spec("ingress", REFUNDS));
    let input = call("refund", &[], &json!({"amount": 501}), &["large"]);
    let held = policy.interpreter().judge(input.as_bytes()).unwrap();
    assert_eq!(held.decision, Decision::Deny(vec!["refund needs approval by a member of finance.".into()]));
    let [approval] = &held.approvals[..] else { panic!("{held:?}") };
    assert_eq!(approval.expires_in, 3_600_000);
    let claims =
        [r#"{"groups": ["finance"]}"#, r#"{"groups": ["sales"]}"#, r#"{"groups": "sales finance"}"#, "{}"];
    let may_give =
        claims.map(|claims| approval.may_be_given_by(Document::parse(claims.as_bytes()).unwrap().root()));
    assert_eq!(may_give, [true, false, false, false]);
    let approved = policy.interpreter().in_context(Context::default().with_approved([approval.rule.clone()]));
    assert_eq!(approved.evaluate(input.as_bytes()).unwrap(), Decision::Allow);
}

const TIERS: &str = "tiers:
  - {name: reads, tools: {prefix: get}, allow: everyone}
  - {name: closed, tools: {word: wipe}, allow: nobody}
  - {name: pay, tools: {word: pay}, allow: {groups: [hr]}, approve: {by: {groups: [finance]}}}
  - {name: rest, tools: {glob: '*'}, allow: everyone, approve: {by: caller}}";

#[test]
fn a_tier_asks_for_what_no_earlier_tier_certainly_admits() {
    let to = |tool, groups, approved| call(tool, groups, &json!({}), approved);
    let two_names = r#"{"resource": {"name": "get_order"}, "payload": {"name": "cancel"}}"#;
    fates(
        &compiled(&spec("ingress", TIERS)),
        &[
            (to("get_pay", &[], &[]), "allow"),
            (to("cancel", &[], &[]), "rest"),
            (to("cancel", &[], &["rest"]), "allow"),
            (to("get_order\u{200b}", &[], &[]), "rest"),
            (to("", &["hr"], &[]), "deny"),
            (two_names.to_owned(), "rest"),
            (to("wipe", &[], &["rest"]), "deny"),
            (to("pay", &[], &["pay"]), "deny"),
            (to("pay", &["hr"], &[]), "pay"),
            (to("pay", &["hr"], &["pay"]), "allow"),
        ],
    );
}

#[test]
fn a_tool_that_needs_approval_is_not_refused() {
    let (tiers, rules) = (compiled(&spec("ingress", TIERS)), compiled(&spec("ingress", REFUNDS)));
    let cases = [
        (&tiers, "get_order", &[][..], Access::Yes),
        (&tiers, "cancel", &[], Access::Held),
        (&tiers, "pay", &["hr"], Access::Held),
        (&tiers, "pay", &[], Access::No),
        (&rules, "refund", &[], Access::Depends),
    ];
    for (policy, tool, groups, access) in cases {
        let (judge, caller) = (Judge::new(&[policy]), Caller::InGroups(groups));
        assert_eq!(judge.tool(tool).ruling(caller).access, access, "{tool}");
        assert_eq!(judge.tool(tool).is_refused(caller), access == Access::No, "{tool}");
    }
}

#[test]
fn a_monitored_approval_holds_nothing() {
    let policy = compiled(&spec("ingress", &format!("mode: monitor\n{TIERS}")));
    let answer = answers(&policy, &[call("cancel", &[], &json!({}), &[])]).remove(0);
    assert!(answer.is_allowed() && answer.to_string().contains(r#""effect":"hold""#), "{answer}");
}

#[test]
fn a_mistaken_approval_is_refused_with_its_fix() {
    let rule = |direction, rest: &str| spec(direction, &format!("rules: [{{name: r, {rest}}}]"));
    reports(&rule("egress", "approve: {by: caller}"), "approve", "direction: ingress");
    reports(&rule("ingress", "approve: {by: calller}"), "calller", "`caller`");
    reports(&rule("ingress", "approve: {by: caller, expires: 0m}"), "0m", "above zero");
    reports(&rule("ingress", "approve: {by: caller}, reason: '{value}'"), "{value}", "all of the arguments");
    let closed = "tiers: [{name: t, tools: {exact: a}, allow: nobody, approve: {by: caller}}]";
    reports(&spec("ingress", closed), "approve", "allow: everyone");
    let example = "rules: [{name: ask, approve: {by: caller}}]\nexamples: [{name: e, tool: t, approved: asks, expect: allow}]";
    reports(&spec("ingress", example), "asks", "did you mean `ask`");
}

#[test]
fn diff_says_what_became_of_an_approval_or_a_mark() {
    let scratch = Scratch::default();
    let tier = |rest: &str| format!("tiers: [{{name: t, tools: {{exact: a}}, allow: {rest}}}]");
    let (open, held, closed) = (tier("everyone"), tier("everyone, approve: {by: caller}"), tier("nobody"));
    let mark =
        |tools: &str| format!("rules: [{{name: m, tools: {{exact: {tools}}}, mark: {{name: m, for: 1h}}}}]");
    let cases = [
        (open.clone(), held.clone(), "Newly held for approval"),
        (held.clone(), open, "No longer held for approval (looser)"),
        (closed, held.clone(), "Newly allowed"),
        (held.clone(), held.replace("caller", "{groups: hr}"), "tier t changed: effect"),
        (mark("[a, b]"), mark("a"), "No longer counted or marked (looser)"),
        (mark("a"), mark("a").replace("1h", "1m"), "Counted or marked differently"),
    ];
    for (old, new, words) in cases {
        scratch.write("old.yaml", spec("ingress", &old)).write("new.yaml", spec("ingress", &new));
        scratch.gatewright(&["diff", "old.yaml", "new.yaml"]).exited(1).said(words).said("Changed:");
    }
}
