use gatewright_tests::Scratch;
use serde_json::{Value, json};

use super::project;

/// Each row of `who-can`, as `groups: access`.
fn rows(scratch: &Scratch, tool: &str) -> Vec<String> {
    let report = scratch.gatewright(&["who-can", tool, "--format", "json"]).succeeded().json();
    let row = |row: &Value| {
        let groups: Vec<_> =
            row["groups"].as_array().unwrap().iter().map(|group| group.as_str().unwrap()).collect();
        format!("{}: {}", groups.join("+"), row["access"].as_str().unwrap())
    };
    report["answers"][0]["callers"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn who_can_gives_groups_conditions_and_rules() {
    let scratch = project(
        "ingress",
        "tiers: [{name: pay, tools: {word: pay}, allow: {groups: [clerks, finance]}}]
rules:
  - {name: cap, tools: {word: pay}, unless: {groups: finance}, require: {arg: amount, max: 100}}
  - {name: pages, tools: {word: list}, clamp: {arg: limit, max: 5}}
  - {name: two, tools: {word: close}, require: {all: [{groups: finance}, {groups: audit}]}}
  - {name: small, tools: {word: void}, require: {arg: n, max: 1}}
  - {name: large, tools: {word: void}, require: {arg: n, min: 2}}",
    );
    assert_eq!(rows(&scratch, "pay"), [": never", "clerks: depends", "finance: always"]);
    assert_eq!(rows(&scratch, "list"), [": edited"]);
    assert_eq!(
        rows(&scratch, "close"),
        [": never", "audit: never", "finance: never", "audit+finance: always"]
    );
    assert_eq!(rows(&scratch, "other"), [": always"]);
    scratch
        .gatewright(&["who-can", "pay"])
        .said("in `clerks`: depends")
        .said("app/sample:cap denies the call if")
        .said("100");
    scratch.gatewright(&["who-can", "void", "--policy", "app/sample"]).succeeded().said("Nobody can call it");
    scratch.gatewright(&["who-can", "pay", "--app", "ap"]).exited(2).said("did you mean `app`?");
}

#[test]
fn the_proxy_hides_only_the_tools_that_the_caller_can_never_use() {
    let scratch = project(
        "ingress",
        "tiers: [{name: admin, tools: {exact: admin}, allow: {groups: admins}}]
rules:
  - {name: small, tools: {exact: [capped, impossible]}, require: {arg: n, max: 1}}
  - {name: large, tools: {exact: impossible}, require: {arg: n, min: 2}}
  - {name: both, tools: {exact: mixed}, require: {all: [{groups: admins}, {arg: n, max: 1}]}}
  - {name: own, tools: {exact: owned}, require: {claim: sub, equals: root}}
  - {name: later, tools: {exact: timed}, require: {after: 2100-01-01}}",
    );
    let tools =
        ["admin", "capped", "impossible", "mixed", "owned", "timed"].map(|name| json!({"name": name}));
    scratch.write("tools.json", json!({"tools": tools}).to_string());
    let server = r#"read -r line; id=$(echo "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
        echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$(cat tools.json)}"; cat >/dev/null"#;
    let listed = |caller: &[&str]| {
        let arguments = [&["proxy", "specs"], caller, &["--", "sh", "-c", server]].concat();
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
        let reply = scratch.gatewright_with(&arguments, format!("{request}\n")).json();
        let tools = reply["result"]["tools"].as_array().unwrap_or_else(|| panic!("{reply}"));
        Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap())).join(" ")
    };
    assert_eq!(listed(&[]), "capped timed");
    assert_eq!(listed(&["--groups", "admins", "--sub", "root"]), "admin capped mixed owned timed");
}

#[test]
fn a_gateway_needs_groups_only_where_they_matter() {
    let bundle = |rule: &str| {
        project("ingress", &format!("rules: [{{name: r, {rule}}}]"))
            .gatewright(&["bundle", "--for", "kong", "--out", "b.tar.gz"])
    };
    bundle("unless: {groups: a}, require: {arg: n, max: 5}")
        .exited(1)
        .said("no verified identity with groups");
    bundle("unless: {groups: a, arg: n, max: 1}, require: {arg: n, max: 5}").succeeded();
}
