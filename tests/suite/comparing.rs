//! `verify`, `verify --against` and `diff`, as commands.

use std::process::Command;

use gatewright_tests::{Scratch, binary, run};
use serde_json::Value;

use crate::support::spec;

const SPEC: &str = r"
tiers:
  - {name: deletes, tools: {suffix: [delete_item, drop_table]}, allow: nobody, reason: No.}
rules:
  - name: mask
    tools: {suffix: [read, search]}
    unless: {groups: [legal]}
    redact: {classes: [badge, us_ssn]}
classes:
  badge: {pattern: '\bEMP-\d{4,6}\b'}
";

/// Masks SSNs in plain strings only, as a first attempt by hand would.
const BY_HAND: &str = r#"package by_hand

default allow := true

allow := false if endswith(input.resource.name, "delete_item")

blocks := [masked(block) | some block in input.payload.text]

masked(block) := regex.replace(block, `\b\d{3}-\d\d-\d{4}\b`, "[REDACTED-SSN]") if {
	is_string(block)
} else := block

transform := {"transformed_payload": object.union(input.payload, {"text": blocks})} if {
	is_array(input.payload.text)
	blocks != input.payload.text
}
"#;

fn diff(old: &str, new: &str, format: &str) -> gatewright_tests::Ran {
    let scratch = Scratch::default();
    scratch.write("old.yaml", spec("egress", old)).write("new.yaml", spec("egress", new));
    scratch.gatewright(&["diff", "old.yaml", "new.yaml", "--cases", "4000", "--format", format])
}

fn changes(new: &str) -> Vec<String> {
    let report = diff(SPEC, new, "json").exited(1).json();
    let text = |difference: &Value| {
        format!("{}: {}", difference["change"].as_str().unwrap(), difference["cause"].as_str().unwrap())
    };
    report["differences"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn diff_finds_a_removed_suffix() {
    assert_eq!(changes(&SPEC.replace(", drop_table", "")), ["newly allowed: tier deletes on drop_table"]);
    assert_eq!(changes(&SPEC.replace(", search", "")), ["no longer redacted: rule mask on search"]);
}

#[test]
fn diff_finds_an_added_exempt_group() {
    let new = SPEC.replace("[legal]", "[legal, interns]");
    assert_eq!(changes(&new), ["no longer redacted: class badge", "no longer redacted: class us_ssn"]);
    diff(SPEC, &new, "text").said(r#""interns""#).said("rule mask changed: who or when");
}

#[test]
fn diff_finds_a_change_of_pseudonym_without_a_key() {
    let new = SPEC.replace("us_ssn]}", "us_ssn], pseudonym: true}");
    assert_eq!(diff(SPEC, &new, "json").exited(1).json()["verdict"], "changed");
}

#[test]
fn diff_finds_a_narrowed_pattern() {
    assert_eq!(changes(&SPEC.replace("{4,6}", "{5,6}")), ["no longer redacted: class badge"]);
}

#[test]
fn diff_tells_apart_causes_whose_names_hold_each_other() {
    let rules = |max: u32| {
        let rule =
            |name: &str, field| format!("  - {{name: '{name}', forbid: {{result: {field}, min: {max}}}}}\n");
        format!("rules:\n{}{}{}", rule("limit", "a"), rule("limit-payments", "b"), rule("x, rule limit", "c"))
    };
    let report = diff(&rules(5), &rules(9), "json").exited(1).json();
    let causes: Vec<_> = report["differences"].as_array().unwrap().iter().map(|one| &one["cause"]).collect();
    assert_eq!(causes, ["rule limit", "rule limit-payments", "rule x, rule limit"]);
}

#[test]
fn diff_finds_a_tool_that_may_newly_write_tokens() {
    assert_eq!(
        changes(&format!("{SPEC}allow_tokens_in: {{exact: save}}")),
        ["newly allowed: rule write-back"]
    );
}

#[test]
fn diff_puts_loosening_first() {
    let new = SPEC.replace("drop_table", "add_user");
    assert_eq!(
        changes(&new),
        ["newly allowed: tier deletes on drop_table", "newly denied: tier deletes on add_user"]
    );
    diff(SPEC, &new, "markdown").exited(1).said("### Newly allowed (looser)").said("```text\ncall  {");
}

#[test]
fn diff_reports_nothing_for_a_reordered_or_reworded_spec() {
    let new = SPEC
        .replace("delete_item, drop_table", "drop_table, delete_item")
        .replace("No.", "Never.")
        .replace("name: mask", "name: hide");
    diff(SPEC, &new.replace("badge, us_ssn", "us_ssn, badge"), "text")
        .succeeded()
        .said("No difference. Proved")
        .said("tier deletes changed: tools, reason");
}

#[test]
fn diff_can_pass_a_change_that_is_proved_only_stricter() {
    let scratch = Scratch::default();
    let stricter = SPEC.replace("drop_table", "drop_table, purge").replace("us_ssn", "us_ssn, email");
    scratch.write("old.yaml", spec("egress", SPEC)).write("new.yaml", spec("egress", &stricter));
    let report = scratch.gatewright(&["diff", "old.yaml", "new.yaml", "--format", "json"]).exited(1).json();
    assert_eq!((&report["verdict"], &report["only_stricter"]), (&"changed".into(), &true.into()));
    scratch
        .gatewright(&["diff", "old.yaml", "new.yaml", "--fail-on", "looser"])
        .succeeded()
        .said("Proved only stricter");
    scratch.gatewright(&["diff", "new.yaml", "old.yaml", "--fail-on", "looser"]).exited(1);
}

#[test]
fn diff_fails_and_names_the_rule_if_it_can_neither_prove_nor_show() {
    let new = SPEC.replace(r"\d{4,6}", r"\d\d{3,5}");
    let report = diff(SPEC, &new, "json").exited(1).json();
    assert_eq!((&report["verdict"], &report["unknown"][0]["rules"][0]), (&"unknown".into(), &"mask".into()));
    diff(SPEC, &new, "markdown").said("### Not decided").said("A search of 4000 generated calls");
}

#[test]
fn diff_lists_a_monitored_rule_that_changes_no_outcome() {
    let new = SPEC
        .replace("rules:\n", "rules:\n  - {name: trial, mode: monitor, forbid: {result: a, equals: b}}\n");
    diff(SPEC, &new, "text").succeeded().said("rule trial added");
}

#[test]
fn diff_gives_the_time_at_which_a_call_differs() {
    let scratch = Scratch::default();
    let until = |day| {
        spec(
            "ingress",
            &format!("rules: [{{name: r, unless: {{before: {day}}}, forbid: {{arg: a, equals: b}}}}]"),
        )
    };
    scratch.write("old.yaml", until("2031-03-01")).write("new.yaml", until("2031-03-02"));
    let report = scratch.gatewright(&["diff", "old.yaml", "new.yaml", "--format", "json"]).exited(1).json();
    let [input, now] = ["input", "now"].map(|key| report["differences"][0][key].as_str().unwrap());
    scratch.gatewright_with(&["eval", "old.yaml", "--now", now], input).said(r#""allow":false"#);
    scratch.gatewright_with(&["eval", "new.yaml", "--now", now], input).said(r#""allow":true"#);
}

#[test]
fn diff_sees_a_policy_that_is_gone_from_a_folder() {
    let scratch = Scratch::default();
    let other = spec("egress", SPEC).replace("sample", "other");
    scratch.write("old/a.yaml", spec("egress", SPEC)).write("old/b.yaml", &other).write("new/b.yml", &other);
    let ran = scratch.gatewright(&["diff", "old", "new", "--cases", "1000"]);
    assert!(!ran.exited(1).said("Newly allowed").said("app/sample").stdout.contains("app/other"));
}

#[test]
fn against_finds_the_leaks_and_the_extra_denial_of_hand_written_rego() {
    let scratch = Scratch::default();
    scratch.write("a.yaml", spec("egress", "rules: [{name: mask, redact: {classes: [us_ssn]}}]"));
    scratch.write("hand.rego", BY_HAND.replace("delete_item", "read_file"));
    let ran =
        scratch.gatewright(&["verify", "a.yaml", "--against", "hand.rego", "--seed", "1", "--cases", "4000"]);
    ran.exited(1)
        .said("The spec is stricter")
        .said("with `\\n` in JSON inside text\n")
        .said("with an MCP text block\n");
    ran.said("The spec is looser: ").said("only the Rego denies");
}

#[test]
fn against_the_generated_rego_with_other_reasons_finds_nothing() {
    let scratch = Scratch::default();
    scratch.write("specs/a.yaml", spec("egress", SPEC)).gatewright(&["build"]).succeeded();
    scratch.write(
        "hand.rego",
        scratch.read("generated/rego/app/egress/sample/policy.rego").replace("\"No.\"", "\"Nope.\""),
    );
    scratch
        .gatewright(&["verify", "specs/a.yaml", "--against", "hand.rego", "--cases", "300", "--seed", "1"])
        .succeeded()
        .said("No difference");
    scratch
        .write("hand.rego", "package broken\nallow if {")
        .gatewright(&["verify", "specs/a.yaml", "--against", "hand.rego"])
        .exited(2)
        .said("hand.rego");
}

#[test]
fn verify_prints_its_seed_and_names_what_never_fired() {
    let scratch = Scratch::default();
    let rules = "rules: [{name: absurd, forbid: {all: [{groups: [a]}, {not: {groups: [a]}}]}, when: {not: {not: {groups: [b]}}}, unless: {groups: [b]}}]";
    scratch.write(
        "specs/a.yaml",
        spec("ingress", &format!("{rules}\ntiers: [{{name: all, tools: {{glob: '*'}}, allow: nobody}}]")),
    );
    scratch
        .gatewright(&["verify", "--cases", "200", "--seed", "7"])
        .succeeded()
        .said("seed 7")
        .said("always fired: tier all")
        .said("200 cases");
}

#[test]
fn verify_without_opa_says_how_to_get_it() {
    let scratch = Scratch::default();
    scratch.gatewright(&["init"]).succeeded();
    let without_opa = |command: &str| {
        run(Command::new(binary()).arg(command).env("PATH", "").current_dir(scratch.path()), "")
    };
    without_opa("verify").exited(2).said("conda-forge");
    without_opa("build").succeeded();
}
