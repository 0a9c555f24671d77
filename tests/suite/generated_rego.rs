use gatewright_emit::rego::{self, DIVIDER};
use gatewright_tests::root;
use gatewright_verify::specs::random_project;
use serde_json::json;

use crate::support::{CATALOGUE, answers, assert_clean_rego, built, compiled, request, spec};

#[test]
#[ignore = "needs Regal and older OPAs"]
fn the_committed_rego_passes_check_fmt_test_and_regal() {
    assert_clean_rego(&root().join("generated/rego"));
}

#[test]
fn a_policy_holds_only_the_helpers_that_it_uses() {
    let code = gatewright_emit::rego::policy(CATALOGUE.policy("monday/freeze-destructive-ops").unwrap());
    assert!(code.contains("in_group(") && !code.contains("redacted") && !code.contains("values_at"));
    // It is short enough for Regal. The one waiver is that of `claims_of`, which ignores its argument.
    let waivers = code.lines().filter_map(|line| Some(line.split_once("regal ignore:")?.1));
    assert_eq!(Vec::from_iter(waivers), ["argument-always-wildcard"]);
}

#[test]
fn no_helper_of_the_catalogue_is_told_apart_by_a_number() {
    for policy in &CATALOGUE.policies {
        let code = rego::policy(policy);
        let names = code.lines().filter_map(|line| line.split(['(', ' ']).next());
        let is_numbered =
            |name: &&str| name.rsplit_once('_').is_some_and(|(_, end)| end.parse::<u8>().is_ok());
        assert_eq!(Vec::from_iter(names.filter(|name| !name.starts_with('\t')).filter(is_numbered)), [""; 0]);
    }
}

#[test]
#[ignore = "needs Regal and older OPAs"]
fn many_tiers_for_nobody_keep_their_order_in_short_rules() {
    // A name is in the tier for its length, and in all later ones.
    let name = |letters: usize| "a".repeat(letters);
    let tiers = (1..=40).rev().map(|letters| {
        json!({"name": format!("t{letters}"), "tools": {"suffix": name(letters)}, "allow": "nobody", "reason": format!("{letters} letters")})
    });
    let example = "examples: [{name: other, tool: b, expect: allow}]";
    let policy =
        compiled(&spec("ingress", &format!("tiers: {}\n{example}", json!(tiers.collect::<Vec<_>>()))));
    let inputs: Vec<_> = (1..=40).map(|letters| request(&name(letters), "{}")).collect();
    for ((letters, input), answer) in (1..).zip(&inputs).zip(answers(&policy, &inputs)) {
        assert!(!answer.is_allowed());
        assert_eq!(policy.evaluate(input.as_bytes()).unwrap().reasons(), [format!("{letters} letters")]);
    }
    assert_clean_rego(&built(&[policy]).path().join("rego"));
}

#[test]
fn a_rule_can_be_looked_up_by_a_variable_name() {
    let query = json!(
        CATALOGUE
            .policies
            .iter()
            .map(|policy| format!("data.{}[name]", policy.package.join(".")))
            .collect::<Vec<_>>()
    );
    let query = format!("name := \"allow\"; answers := {}", query.to_string().replace('"', ""));
    let mut opa = std::process::Command::new("opa");
    opa.args(["eval", "--format=bindings", "--data"]).arg(root().join("generated/rego")).arg(query);
    // With no input at all, every policy denies.
    assert_eq!(
        gatewright_tests::run(&mut opa, "").succeeded().json()["answers"],
        json!(vec![false; CATALOGUE.policies.len()])
    );
}

#[test]
fn the_reference_policies_are_no_longer_than_by_hand() {
    let twins = [
        ("monday/redact-board-pii", 229),
        ("monday/freeze-destructive-ops", 132),
        ("gusto/redact-financial-ids", 105),
    ];
    for (id, by_hand) in twins {
        let code = rego::policy(CATALOGUE.policy(id).unwrap());
        let lines = code.lines().position(|line| line == DIVIDER).unwrap();
        assert!(lines <= by_hand, "{id} has {lines} lines");
    }
}

#[test]
fn a_helper_is_the_same_in_every_policy() {
    let random = random_project(3, 0..40);
    let mut helpers = std::collections::HashMap::new();
    for policy in CATALOGUE.policies.iter().chain(&random.policies) {
        let code = rego::policy(policy);
        let library = code.split_once(&format!("\n{DIVIDER}\n")).unwrap().1;
        let mut own = std::collections::HashMap::<_, String>::new();
        for paragraph in library.trim_end().split("\n\n") {
            let head = paragraph.lines().find(|line| line.starts_with(char::is_alphabetic));
            let name =
                head.and_then(|head| head.trim_start_matches("default ").split([' ', '(', '[']).next());
            name.into_iter().for_each(|name| own.entry(name.to_owned()).or_default().push_str(paragraph));
        }
        for (name, text) in own {
            assert_eq!(*helpers.entry(name).or_insert(text.clone()), text);
        }
    }
    assert!(helpers.len() > 150);
}

#[test]
fn changing_one_member_of_a_list_changes_one_line() {
    let body = "tiers: [{name: t, tools: {suffix: [one_a, two_a], glob: ['x*one_b', '*two_b']}, allow: {groups: [one_c, two_c]}, reason: No.}]
rules:
  - name: r
    tools: {exact: [one_d, two_d]}
    unless: {groups: [one_e, two_e]}
    forbid: {any: [{arg: a, in: [one_f, two_f]}, {arg: b, matches: ['(?i)one_g', two_g]}]}";
    let code = |body: &str| rego::policy(&compiled(&spec("ingress", body)));
    let before = code(body);
    assert!(before.contains("`(?i)one_g`"));
    for member in ('a'..='g').flat_map(|list| ["one", "two"].map(|number| format!("{number}_{list}"))) {
        let after = code(&body.replace(&member, &format!("{member}x")));
        assert_eq!(after.lines().count(), before.lines().count());
        assert_eq!(before.lines().zip(after.lines()).filter(|(old, new)| old != new).count(), 1, "{member}");
    }
}

#[test]
fn a_whole_package_holds_only_the_contract_and_constants() {
    let documents = |input: serde_json::Value| {
        let mut opa = std::process::Command::new("opa");
        opa.args(["eval", "--format=raw", "--stdin-input", "--ignore=*_test.rego", "--data"]);
        let all =
            gatewright_tests::run(opa.arg(root().join("generated/rego")).arg("data"), input.to_string())
                .succeeded()
                .json();
        let document = |policy: &gatewright_core::CompiledPolicy| {
            let mut own =
                policy.package.iter().fold(&all, |parent, key| &parent[key]).as_object().unwrap().clone();
            assert!(own.contains_key("allow"));
            own.retain(|name, _| {
                !["allow", "reason", "reasons", "transform", "approval", "session_writes"]
                    .contains(&name.as_str())
            });
            own
        };
        CATALOGUE.policies.iter().flat_map(|policy| policy.with_companion()).map(document).collect::<Vec<_>>()
    };
    let call = json!({"subject": {"claims": {"groups": ["hr"]}}, "payload": {"name": "search", "args": {"per": 99}, "text": ["123-45-6789"]}});
    assert!(documents(call) == documents(json!(7)));
}
