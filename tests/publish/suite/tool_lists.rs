//! `init --from-tools` and `check --tools`.

use gatewright_tests::Scratch;
use serde_json::{Value, json};

use crate::{after, shell, spec};

#[test]
fn a_draft_grants_only_what_the_hints_vouch_for() {
    let scratch = after(r#"cp "$ROOT/tests/publish/data/crm-tools.json" ."#);
    shell(&scratch, "gatewright init --from-tools crm-tools.json")
        .succeeded()
        .said("the draft denies the tool");
    shell(&scratch, "gatewright check --strict; gatewright test; gatewright build").succeeded();
    let (everyone, writers, admins) = ([true; 3], [false, true, true], [false, false, true]);
    for (tool, expected) in [
        ("list_contacts", everyone),
        ("crm-list_contacts", everyone),
        ("no", everyone),
        ("add_note", writers),
        ("delete_contact", admins),
        ("Delete-Contact", admins),
        ("merge_contacts", admins),
        ("peek", admins),
        ("sync", admins),
        ("brand_new", [false; 3]),
    ] {
        let calls = ["sales", "crm-writers", "crm-admins"].map(|group| {
            json!({"resource": {"name": tool}, "subject": {"claims": {"groups": [group]}}}).to_string()
        });
        let ran = scratch.gatewright_with(&["eval", "crm/tool-access"], calls.join("\n"));
        assert_eq!(
            Vec::from_iter(ran.succeeded().stdout.lines().map(|line| line.contains("\"allow\":true"))),
            expected,
            "{tool}"
        );
    }
}

#[test]
fn a_list_is_read_as_people_save_it() {
    let list = r#"[{"name": "look"}]"#;
    for saved in [
        list.to_owned(),
        format!("\u{feff}{{\r\n\"tools\": {list}\r\n}}\r\n"),
        format!("event: message\nid: 1\ndata: {{\"result\": {{\"tools\": {list}}}}}\n\n"),
        format!("{{\"result\": {{}}}}\n{{\"tools\": [], \"nextCursor\": \"2\"}}\n{{\"tools\": {list}}}"),
    ] {
        let scratch = Scratch::default();
        scratch.write("tools.json", &saved);
        shell(
            &scratch,
            "gatewright init --from-tools tools.json; gatewright check --strict --tools tools.json",
        )
        .succeeded();
        assert!(scratch.read("specs/server/tool-access.yaml").contains("- look"), "{saved}");
    }
}

#[test]
fn a_bad_list_or_app_is_refused_and_nothing_is_written() {
    for (saved, app, complaint) in [
        ("{\n  \"tools\": [é", "crm", "tools.json:2:13: invalid JSON"),
        (r#"{"error": {"code": -32601}}"#, "crm", "lists no tools"),
        (r#"[{"name": "a"}, {"title": "b"}]"#, "crm", "tool 2 of the list has no name"),
        (r#"[{"name": "a"}]"#, "../up", "--app"),
        (r#"[{"name": "a"}]"#, "crm #", "--app"),
    ] {
        let scratch = Scratch::default();
        scratch
            .write("tools.json", saved)
            .gatewright(&["init", "--from-tools", "tools.json", "--app", app])
            .exited(2)
            .said(complaint);
        assert_eq!(shell(&scratch, "ls -A").stdout, "tools.json\n");
    }
}

#[test]
fn check_names_what_matches_nothing_and_what_nothing_covers() {
    let lists = "tiers:
  - {name: gone, tools: {exact: [delete_itme, drop], glob: 'crm-wipe*'}, allow: nobody}
  - {name: open, tools: {exact: get-item}, allow: everyone}
rules: [{name: pages, tools: {suffix: search, except: {exact: old_search}}, clamp: {arg: limit, max: 9}}]";
    let scratch = after("gatewright init --from slack");
    scratch.write("specs/p.yaml", spec("p", "ingress", lists));
    let tools = ["delete_item", "drop", "wipe_all", "get_item", "search"]
        .map(|name| json!({"name": name}).to_string());
    scratch.write("tools.json", format!("{{\"tools\": [\n{}], \"nextCursor\": \"2\"}}", tools.join(",\n")));
    let report = shell(&scratch, "gatewright check --tools tools.json --format json").succeeded().json();
    let line = |one: &Value| {
        format!("{}:{} {}", one["file"].as_str().unwrap(), one["line"], one["message"].as_str().unwrap())
    };
    assert_eq!(
        Vec::from_iter(report["diagnostics"].as_array().unwrap().iter().map(line)),
        [
            "specs/p.yaml:6 `delete_itme` matches no tool in tools.json",
            "specs/p.yaml:7 `get-item` matches no tool in tools.json",
            "specs/p.yaml:8 `old_search` matches no tool in tools.json",
            "tools.json:2 no tier covers the tool `delete_item`",
            "tools.json:5 no tier covers the tool `get_item`",
            "tools.json:6 no tier covers the tool `search`",
            "tools.json:6 the server has more tools than these",
        ]
    );
    assert_eq!(report["diagnostics"][0]["hint"], "did you mean `delete_item`?");
    shell(&scratch, "gatewright check --tools tools.json --strict").exited(1).said("with the specs of crm\n");
    shell(&scratch, "gatewright check --tools slack=tools.json").said("no tier covers the tool `drop`");
    shell(&scratch, "gatewright check --tools slak=tools.json").exited(2).said("which no spec has");
}

const FENCE: &str = "rules:
  - name: fence
    tools: {exact: [get_item, update]}
    fence: {arg: [boardId, 'items[*].boardId', bordIds, data.board], groups: {7: [hr], 8: [sales]}}
  - {name: pages, tools: {exact: get_item}, clamp: {arg: options.limt, max: 9}}";

fn tools_with_schemas() -> Value {
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let options = json!({"anyOf": [{"$ref": "#/$defs/options"}, {"type": "null"}]});
    let mut get_item =
        object(json!({"boardId": {"type": "number"}, "boardIds": {"type": "array"}, "options": options}));
    get_item["$defs"] =
        json!({"options": object(json!({"limit": {"type": "number"}, "more": {"$ref": "#/$defs/options"}}))});
    let items = json!({"type": "array", "items": object(json!({"boardId": {"type": "string"}}))});
    json!([
        {"name": "get_item", "inputSchema": get_item},
        {"name": "update", "inputSchema": object(json!({"items": items, "data": {"type": "string"}}))},
        {"name": "get_updates", "inputSchema": object(json!({"boardId": {"type": "string"}}))},
    ])
}

fn about_arguments(report: &Value) -> Vec<String> {
    let all = report["diagnostics"].as_array().unwrap().iter().filter(|one| one["file"] == "specs/p.yaml");
    all.map(|one| {
        format!("{}: {} ({})", one["line"], one["message"].as_str().unwrap(), one["hint"].as_str().unwrap())
    })
    .collect()
}

#[test]
fn check_names_unknown_arguments_and_tools_that_a_fence_leaves_out() {
    let scratch = Scratch::default();
    scratch
        .write("specs/p.yaml", spec("p", "ingress", FENCE))
        .write("t.json", tools_with_schemas().to_string());
    assert_eq!(
        about_arguments(&scratch.gatewright(&["check", "--tools", "t.json", "--format", "json"]).json()),
        [
            "8: no tool in t.json that this rule covers has the argument `bordIds` (did you mean `boardIds`?)",
            "9: no tool in t.json that this rule covers has the argument `options.limt` (did you mean `limit`?)",
            "8: the tool `get_updates` takes `boardId` too, and the fence does not cover it (add it to the rule's `tools`, or leave `tools` out to fence every tool)",
        ]
    );
}

#[test]
fn check_asks_a_running_server_for_every_page() {
    let (scratch, tools) = (Scratch::default(), tools_with_schemas());
    let page = |id, result: Value| json!({"jsonrpc": "2.0", "id": id, "result": result});
    let (first, last) = (
        page(1, json!({"tools": [tools[0], tools[1]], "nextCursor": "more"})),
        page(2, json!({"tools": [tools[2]]})),
    );
    let server = format!(
        "echo starting; read -r _; echo '{}'; read -r _; read -r _; echo '{first}'; read -r next; [[ $next == *more* ]] && echo '{last}'; sleep 600",
        page(0, json!({}))
    );
    scratch.write("specs/p.yaml", spec("p", "ingress", FENCE));
    for options in [&[][..], &["--tools"], &["--tools", "crm="]] {
        let ran = scratch
            .gatewright(&[&["check", "--format", "json"], options, &["--", "bash", "-c", &server]].concat());
        assert_eq!(about_arguments(&ran.succeeded().json()).len(), 3);
    }
    scratch.gatewright(&["check", "--", "true"]).exited(2).said("ended before it had listed its tools");
    scratch.gatewright(&["check", "--", "no-such-server"]).exited(2).said("cannot start no-such-server");
    scratch.gatewright(&["check", "--tools"]).exited(2).said("after `--`");
}
