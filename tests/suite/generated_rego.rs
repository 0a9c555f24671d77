use gatewright_tests::root;
use serde_json::json;

use crate::support::{CATALOGUE, assert_clean_rego};

#[test]
fn the_committed_rego_passes_check_fmt_test_and_regal() {
    assert_clean_rego(&root().join("generated/rego"));
}

#[test]
fn a_policy_holds_only_the_helpers_that_it_uses() {
    let code =
        gatewright_core::emit::rego::policy(CATALOGUE.policy("monday/freeze-destructive-ops").unwrap());
    assert!(
        code.contains("in_group(")
            && !code.contains("masked_text")
            && !code.contains("values_at")
            && !code.contains("regal ignore")
    );
}

#[test]
fn a_rule_can_be_looked_up_by_a_variable_name() {
    let query = json!(
        CATALOGUE
            .policies
            .iter()
            .map(|policy| format!("data.{}[name]", policy.package().join(".")))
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
