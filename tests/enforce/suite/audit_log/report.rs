//! `audit report`, on logs that the proxy wrote.

use super::*;

const REQUESTS: &str = "
version: 1
app: boards
name: fences
direction: ingress
rules:
  - {name: closed, forbid: {arg: secret, present: true}}
  - {name: new-fence, mode: monitor, forbid: {arg: board, in: [7]}}
  - {name: idle, mode: monitor, forbid: {arg: board, in: [8]}}
";
const RESULTS: &str = "
version: 1
app: boards
name: masks
direction: egress
rules:
  - {name: mail, mode: monitor, tools: {exact: [people]}, redact: {classes: [email]}}
";
const SERVER: &str = r#"while read -r line; do
  id=${line#*\"id\":}
  echo '{"jsonrpc":"2.0","id":'"${id%%[,\}]*}"',"result":{"content":[{"type":"text","text":"kim@example.org"}]}}'
done"#;

/// Runs one proxy, with a segment for nearly every call.
fn proxy(project: &Scratch, options: &[&str], calls: &[(&str, Value)]) {
    let call = |((name, arguments), id): (&(&str, Value), u64)| {
        let params = json!({"name": name, "arguments": arguments});
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{params}}}\n")
    };
    let mut command = Command::new(binary());
    command.args(["proxy", "specs", "--audit", "log", "--audit-segment-bytes", "1"]).args(options);
    command.args(["--", "sh", "-c", SERVER]).env(SECRET_VARIABLE, SECRET).current_dir(project.path());
    run(&mut command, calls.iter().zip(1..).map(call).collect::<String>()).succeeded();
}

fn project() -> Scratch {
    let project = Scratch::default();
    project.write("specs/boards/fences.yaml", REQUESTS).write("specs/boards/masks.yaml", RESULTS);
    project
}

fn report(project: &Scratch, secret: Option<&str>, options: &[&str]) -> Ran {
    audit(project.path(), secret, &[&["report", "log"], options].concat())
}

#[test]
fn it_sums_up_every_replica_by_rule() {
    let (project, board) = (project(), |board: u8| json!({"board": board}));
    let calls = [("move", board(7)), ("get", board(1)), ("people", board(7)), ("move", board(7))];
    proxy(&project, &["--audit-replica", "a", "--subject", "ana"], &calls);
    proxy(&project, &["--audit-replica", "b"], &[("get", json!({"board": 7, "secret": 1}))]);

    let whole = report(&project, Some(SECRET), &["--format", "json"]).succeeded().json();
    let pick = |object: &Value, keys: &[&str]| Value::from_iter(keys.iter().map(|key| object[key].clone()));
    assert_eq!(pick(&whole, &["calls", "affected", "unfinished", "is_verified"]), json!([5, 4, 0, true]));
    let keys = ["rule", "effect", "calls", "denied", "tools", "callers"];
    let expected = json!([
        [
            "boards/fences:new-fence", "deny", 4, 1,
            [{"tool": "move", "calls": 2}, {"tool": "get", "calls": 1}, {"tool": "people", "calls": 1}],
            [{"caller": "ana", "calls": 3}, {"caller": null, "calls": 1}],
        ],
        ["boards/masks:mail", "rewrite", 1, 0, [{"tool": "people", "calls": 1}], [{"caller": "ana", "calls": 1}]],
    ]);
    let rules = whole["rules"].as_array().unwrap();
    assert_eq!(Value::from_iter(rules.iter().map(|rule| pick(rule, &keys))), expected);

    let events = shown(&project.path().join("log"));
    let time = |index: usize| events[index]["time"].as_str().unwrap();
    let seconds = [0, 4].map(|index| format!("{}Z", &time(index)[..19]));
    assert_eq!(pick(&rules[0], &["first", "last"]), json!(seconds));
    assert_eq!(rules[1]["days"], json!([{"day": time(2)[..10], "calls": 1}]));
    report(&project, None, &[])
        .succeeded()
        .said("boards/fences:new-fence would deny 4 calls, ")
        .said("  tools    move (2), get (1), people (1)\n  callers  ana (3), no identity (1)\n")
        .said("  latest   event 1 of b, event 4 of a, event 3 of a, event 1 of a\n")
        .said("  denied   1 of them, by the rules in force\n")
        .said("monitored rules would act on 4 of 5 calls")
        .said("the log was not verified");
    report(&project, None, &["--since", time(4)]).succeeded().said("would act on 1 of 1 call,");
    report(&project, None, &["--until", time(4)]).succeeded().said("would act on 3 of 4 calls,");
    report(&project, None, &["--until", "now-1d"]).succeeded().said("would act on 0 of 0 calls\n");
    report(&project, None, &["--since", "now", "--until", "now-1d"]).exited(2).said("must be before");

    let (file, key) = ("log/replicas/b/events.000001.jsonl", secret().public_key().to_string());
    project.write(file, project.read(file).replace("new-fence", "old-fence"));
    report(&project, Some(SECRET), &[]).exited(1).said(file);
    report(&project, None, &["--public-key", &key]).exited(1).said(file);
    project.write(file, "{}\n");
    report(&project, None, &[]).exited(2).said("replicas/b/events.000001.jsonl:1 is damaged");
}

#[test]
fn names_stay_text_and_long_lists_are_cut() {
    let project = project();
    let tools = ["\u{1b}[2J", "a\nb", "c\u{202e}", "d", "e", "f", "g"];
    proxy(&project, &["--subject", "o'neil\r"], &tools.map(|tool| (tool, json!({"board": 7}))));
    report(&project, None, &[])
        .succeeded()
        .said(r"\u{1b}[2J (1), a\nb (1), c\u{202e} (1), d (1), e (1), and 2 more")
        .said(r"o'neil\r (7)");
    let whole = report(&project, None, &["--format", "json"]).json();
    assert_eq!(whole["rules"][0]["tools"], json!(tools.map(|tool| json!({"tool": tool, "calls": 1}))));
}

#[test]
fn it_reads_old_pruned_and_unfinished_logs() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
    audit(&data, Some(SECRET), &["report", "log-format-1"]).succeeded().said("0 of 4 calls");
    audit(&data, Some(SECRET), &["report", "log-format-2"])
        .succeeded()
        .said("1 of 5 calls")
        .said("does not say what they would do to 1 unfinished call");
}

#[test]
fn a_tool_is_named_with_its_server() {
    let folder = Scratch::default();
    let log = open(&folder.path().join("log"));
    for (server, method) in [("a", "tools/call"), ("b", "tools/call"), ("b", "prompts/get")] {
        let request = Request { server: Some(server.into()), method: method.into(), ..request(1) };
        let monitored = [("a/b:c".into(), "hold".into())].into();
        wait(|receipt| log.record(request, Ending { monitored, ..ending(1) }, receipt));
    }
    report(&folder, None, &[]).said("a: search (1), b: prompts/get search (1), b: search (1)");
}
