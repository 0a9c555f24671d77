//! `build --catalog`, read back as the store reads it.

use gatewright_tests::Scratch;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use crate::{after, shell, with_hostile_spec};

const ENTRY: &str = "store/apps/crm/protect-records/policy.md";

fn front_matter_and_body(scratch: &Scratch, path: &str) -> (Value, String) {
    let text = scratch.read(path);
    let (front, body) = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    (serde_yaml::from_str(front).unwrap(), body.to_owned())
}

fn own_part(rego: &str) -> &str {
    rego.split_once("# --- Library ---").unwrap().0
}

#[test]
fn each_entry_holds_its_page_and_one_fence_whose_rego_passes_its_tests() {
    let scratch = with_hostile_spec();
    let built = shell(&scratch, "gatewright build --catalog store --published-at 2026-06-02 --format json")
        .succeeded()
        .json();
    let ids = built["policies"].as_array().unwrap().iter().map(|id| id.as_str().unwrap());
    let (mut queries, mut expected) = (Vec::new(), Vec::new());
    for (index, id) in ids.filter(|id| !id.starts_with("pipelines/")).enumerate() {
        let (front, body) = front_matter_and_body(&scratch, &format!("store/apps/{id}/policy.md"));
        let keys: Vec<_> = front.as_object().unwrap().keys().collect();
        assert_eq!(
            keys,
            ["name", "tags", "publishedAt", "description", "direction", "apps", "schemaVersion"]
        );
        let (app, name) = id.split_once('/').unwrap();
        assert_eq!(
            [&front["apps"], &front["publishedAt"], &front["schemaVersion"]],
            [&json!([app]), &json!("2026-06-02"), &json!("1.0.0")]
        );
        let page = scratch.read(&format!("generated/docs/{id}.md"));
        let mut own_lines =
            page.split("\n## Rego\n").next().unwrap().lines().skip(1).filter(|line| !line.contains("](../"));
        assert!(
            own_lines.all(|line| front["description"]
                .as_str()
                .unwrap()
                .contains(&line.replace("```rego", "``` rego"))),
            "{id}"
        );

        let events: Vec<_> = Parser::new(&body).collect();
        let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(rego), _] =
            &events[..]
        else {
            panic!("{id}: {events:?}")
        };
        let package = [app, front["direction"].as_str().unwrap(), name].join(".").replace('-', "_");
        let general = scratch.read(&format!("generated/rego/{}/policy.rego", package.replace('.', "/")));
        assert_eq!(&**language, "rego");
        match general.contains("caller_state(") {
            // It differs only in taking absent state as empty.
            true => assert_eq!(
                own_part(rego),
                own_part(&general).replace("caller_state(", "caller_state_or_empty(")
            ),
            false => assert_eq!(&**rego, general),
        }
        scratch.write(&format!("rego/{index}.rego"), &**rego);

        let tests: Vec<Value> =
            serde_yaml::from_str(&scratch.read(&format!("store/apps/{id}/tests.yaml"))).unwrap();
        assert!(!tests.is_empty() && tests.iter().all(|test| test["description"].is_string()), "{id}");
        for test in tests {
            let defined = |rule| format!("[x | x := data.{package}.{rule} with input as {}]", test["input"]);
            queries.push(format!(
                "[{}, {}, count({})]",
                defined("allow"),
                defined("reason"),
                defined("transform")
            ));
            let (output, transforms) =
                (&test["output"], usize::from(test["transformApplied"].as_bool().unwrap()));
            expected.push(json!([
                [output["expectedResult"] == "allow"],
                Vec::from_iter(output.get("expectedReason")),
                transforms
            ]));
        }
    }
    scratch.write("rego/runner.rego", format!("package runner\n\nresults := [{}]", queries.join(",\n")));
    assert_eq!(
        shell(&scratch, "opa eval -d rego -f raw data.runner.results").succeeded().json(),
        json!(expected)
    );
}

#[test]
fn a_policy_keeps_its_date_until_it_changes() {
    let scratch = after("gatewright init; gatewright build --catalog store --published-at 2020-02-29");
    shell(&scratch, "gatewright build --catalog store --check").succeeded();
    shell(&scratch, "sed -i 's/^title: .*/title: Other/' specs/crm/*; gatewright build").succeeded();
    shell(&scratch, "gatewright build --catalog store --check")
        .exited(1)
        .said(ENTRY)
        .said("build --catalog store`");
    shell(&scratch, "gatewright build --catalog store").succeeded();
    assert!(front_matter_and_body(&scratch, ENTRY).0["publishedAt"].as_str().unwrap() > "2025");
    shell(&scratch, "gatewright build --catalog store --published-at 2021-02-29")
        .exited(2)
        .said("2026-06-02");
}

#[test]
fn a_catalog_keeps_what_is_not_stale_or_not_its_own() {
    let scratch = after(
        "gatewright init; gatewright init --from gmail; gatewright build --catalog store; echo mine > store/apps/README.md",
    );
    shell(&scratch, "gatewright build specs/gmail --out other --catalog store").succeeded();
    assert!(scratch.read(ENTRY).contains("Protect CRM records"));
    shell(&scratch, "rm -r specs/crm; gatewright build --catalog store; ls store/apps")
        .succeeded()
        .said("README.md\ngmail\n");
    shell(&scratch, "gatewright init; cp -r generated before").succeeded();
    scratch.write(ENTRY, "mine");
    shell(&scratch, "gatewright build --catalog store").exited(2).said("is in the way");
    shell(&scratch, "diff -r generated before").succeeded();
}
