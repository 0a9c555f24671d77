//! Lists, variables and environments.

use gatewright_tests::Scratch;
use serde_json::json;

use crate::support::{request, spec};

fn project(list: &str, file: &str, content: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::default();
    scratch
        .write("specs/gatewright.yaml", format!("lists: {{ok: {list}}}\n"))
        .write(&format!("specs/{file}"), content);
    scratch.write("specs/a.yaml", spec("ingress", "rules: [{name: r, require: {arg: v, in: {list: ok}}}]"));
    scratch
}

/// Those of `values` that the spec allows.
#[track_caller]
fn allowed<'v>(scratch: &Scratch, options: &[&str], values: &[&'v str]) -> Vec<&'v str> {
    let calls: Vec<_> = values.iter().map(|value| request("t", &json!({"v": value}).to_string())).collect();
    let ran = scratch.gatewright_with(&[&["eval"], options].concat(), calls.join("\n"));
    values
        .iter()
        .zip(ran.succeeded().stdout.lines())
        .filter(|(_, line)| line.contains(r#""allow":true"#))
        .map(|(value, _)| *value)
        .collect()
}

#[test]
fn a_file_is_read_as_people_save_it() {
    for (file, column, content) in [
        ("l.txt", "", "a.org\n007\n"),
        ("l.txt", "", "\u{feff}# Ours\r\n\r\n a.org\u{a0}  # the old one\r\n007"),
        ("l.csv", "", "a.org\n007\n"),
        ("l.csv", "", "\u{feff}Domain\r\n\"a.org\"\r\n\r\n=\"007\"\r\n"),
        ("l.csv", "", "Allowed since May;;\n;;\ndomain;;\na.org;;\n007;;\n"),
        ("l.csv", "domain", "note,domain\n\"one, two\",a.org\n\"two\nlines\",007\nblank,\n"),
        ("l.csv", "domain", "sep=;\nExport of May\nnote; Domain \none, two;a.org\nx;007\n"),
        ("l.csv", "domain", "```csv\ndomain\na.org\n007\n```\n"),
        ("l.tsv", "2", "x\ta.org\ny\t007\n"),
        ("l.json", "", "\u{feff}[\"a.org\",\r\n\t\"007\", null]"),
        ("l.json", "", r#"{"count": 2, "domains": [{"domain": "a.org"}, {"domain": "007"}]}"#),
        ("l.json", "domain", r#"[{"domain": "a.org", "note": "x"}, {"domain": "007"}]"#),
        ("l.yml", "", "# Ours\n---\n- a.org\n- 007\n"),
        ("l.yaml", "domain", "domain: [a.org, 007]\nnote: [x]\n"),
    ] {
        let column = if column.is_empty() { String::new() } else { format!(", column: {column}") };
        let scratch = project(&format!("{{file: {file}{column}}}"), file, content);
        let values =
            ["a.org", "007", "7", "domain", "Domain", "note", "x", "", "# Ours", "Allowed since May"];
        assert_eq!(allowed(&scratch, &[], &values), ["a.org", "007"], "{content:?}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_place() {
    for (file, column, content, complaint) in [
        ("l.csv", "", &b"id,domain\n1,a.org\n"[..], "l.csv:1:1"),
        ("l.csv", "", b"localhost\na.org\n", "`column: 1`"),
        ("l.csv", ", column: domian", b"id,domain\n1,a.org\n", "did you mean `domain`?"),
        ("l.csv", ", column: domain", b"note,domain\nx,b.org\none, two,a.org\n", "l.csv:3:1"),
        ("l.csv", ", column: domain", b"domain,note\na.org,\"open\nb.org,x\n", "close its quote"),
        ("l.csv", "", b"id\n1.11111E+09\n", "has rounded"),
        ("l.csv", "", b"domain\n", "has no members"),
        ("l.txt", "", b"a.org\n*.example.net\n", "l.txt:2:1"),
        ("l.txt", "", b"a.org, b.org\n", "one member a line"),
        ("l.txt", "", b"- a.org\n", "one member a line"),
        ("l.txt", "", b"\xff\xfea\0", "not UTF-8"),
        ("l.json", "", b"[\"a.org\",\n]", "l.json:2:1"),
        ("l.json", "", br#"[{"a": 1, "b": 2}]"#, "`column`"),
        ("l.yaml", "", b"a.org\nb.org\n", "holds no list"),
    ] {
        project(&format!("{{file: {file}{column}}}"), file, content)
            .gatewright(&["check"])
            .exited(1)
            .said(complaint);
    }
    project("{file: gone.txt}", "l.txt", "a")
        .gatewright(&["build"])
        .exited(1)
        .said("cannot read `gone.txt`")
        .said("gatewright.yaml:1:");
}

#[test]
fn a_reference_stands_wherever_its_value_could() {
    let scratch = Scratch::default();
    scratch.write(
        "specs/gatewright.yaml",
        "lists: {tools: [wipe], teams: [ops], ids: [1, 2]}\nvars: {cap: 5, region: eu}\n",
    );
    let body = "tiers: [{name: t, tools: {exact: {list: tools}}, allow: {groups: {list: teams}}}]
rules:
  - {name: ids, forbid: {arg: id, in: [{list: ids}, 3]}}
  - {name: cap, clamp: {arg: n, max: {var: cap}}}
  - {name: region, default: {arg: region, to: {var: region}}}
examples:
  - {name: tier, tool: wipe, expect: {deny: t}}
  - {name: listed, tool: a, args: {id: 2}, expect: {deny: ids}}
  - {name: beside the list, tool: a, args: {id: 3}, expect: {deny: ids}}
  - {name: edits, tool: wipe, groups: [ops], args: {n: 9}, expect: {args: {n: {var: cap}, region: eu}}}";
    scratch.write("specs/a.yaml", spec("ingress", body)).gatewright(&["test"]).succeeded().said("4 passed");
    scratch
        .write("specs/a.yaml", spec("ingress", &body.replace("list: ids", "list: idz")))
        .gatewright(&["check"])
        .exited(1)
        .said("did you mean `ids`?");
    scratch
        .write("specs/a.yaml", spec("ingress", &body.replace("list: ids", "var: ids")))
        .gatewright(&["check"])
        .exited(1)
        .said("write `{list: ids}`");
}

#[test]
fn data_that_looks_like_a_reference_stays_data_where_nothing_is_defined() {
    crate::support::on_args("set: {arg: a, to: {list: b}}", &[("{}", r#"{"a":{"list":"b"}}"#)]);
}

#[test]
fn an_environment_overrides_and_two_can_be_compared() {
    let scratch = project("[a.org]", "dev.txt", "a.org\nb.org\n");
    let config = "lists: {ok: [a.org]}\nenvironments:\n  dev: {lists: {ok: {file: dev.txt}}}\n  trial: {mode: monitor}\n";
    scratch.write("specs/gatewright.yaml", config);
    let values = ["a.org", "b.org", "c.org"];
    assert_eq!(allowed(&scratch, &[], &values), values[..1]);
    assert_eq!(allowed(&scratch, &["--env", "dev"], &values), values[..2]);
    assert_eq!(allowed(&scratch, &["--env", "trial"], &values), values);
    scratch.gatewright(&["diff", "--new-env", "dev"]).exited(1).said("b.org");
    scratch.gatewright(&["diff", "specs", "specs", "--env", "dev"]).succeeded();
    for command in [
        &["check"][..],
        &["test"],
        &["build"],
        &["site", "--out", "site"],
        &["eval"],
        &["verify", "--cases", "20"],
    ] {
        scratch.gatewright(&[command, &["--env", "dev"]].concat()).succeeded();
        scratch.gatewright(&[command, &["--env", "dve"]].concat()).exited(2).said("did you mean `dev`?");
    }
    assert!(scratch.read("generated/rego/app/ingress/sample/policy.rego").contains("b.org"));
    scratch.gatewright(&["build", "--check"]).exited(1);
    scratch
        .write("specs/dev.txt", "")
        .gatewright(&["check"])
        .exited(1)
        .said("with `--env dev`, the list `ok` has no members");
    scratch
        .write("specs/gatewright.yaml", config.replace("{ok: {file", "{okk: {file"))
        .gatewright(&["check"])
        .exited(1)
        .said("overrides nothing");
}

#[test]
fn a_long_list_works_under_every_test_in_both_engines() {
    let members: String = (0..3000).map(|number| format!("host{number}.example.com\n")).collect();
    let scratch = project("{file: l.txt}", "l.txt", members);
    let tests = ["in", "starts_with", "ends_with", "contains", "under"].into_iter().flat_map(|test| {
        ["forbid", "require"].map(|effect| format!("  - {{name: {effect}-{test}, tools: {{exact: {effect}_{test}}}, {effect}: {{arg: v, {test}: {{list: ok}}}}}}\n"))
    });
    scratch.write("specs/a.yaml", spec("ingress", &format!("rules:\n{}", String::from_iter(tests))));
    scratch.gatewright(&["verify", "--cases", "60", "--seed", "1"]).succeeded().said("10/10 rules");
    scratch.gatewright(&["build"]).succeeded();
    let page = scratch.read("generated/docs/app/sample.md");
    assert!(page.split("## Rego").next().unwrap().len() < 20_000 && page.contains("3000"));
}
