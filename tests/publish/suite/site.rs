//! `site`, and the Markdown that it shares its content with.

use std::process::Command;

use gatewright_tests::{Scratch, binary, run};

use crate::{after, here, shell, spec, with_hostile_spec};

#[test]
#[ignore = "needs Chromium"]
fn the_site_works_in_chromium() {
    let scratch = with_hostile_spec();
    scratch.gatewright(&["site", "--out", "my site", "--title", "<b>Site</b>"]).succeeded();
    shell(&scratch, r#""$ROOT/tests/publish/many-specs" 130 many; gatewright site many --out large"#)
        .succeeded();
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=tap"]).arg(here("browser/site.test.js"));
    run(node.env("SITE", scratch.path().join("my site")), "")
        .succeeded()
        .said("# skipped 0")
        .said("stays text");
}

#[test]
#[ignore = "needs Chromium"]
fn the_playground_works_in_chromium() {
    let scratch = with_hostile_spec();
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=tap"]).arg(here("browser/playground.test.js"));
    run(node.env("GATEWRIGHT", binary()).current_dir(scratch.path()), "")
        .succeeded()
        .said("# skipped 0")
        .said("writes no file");
}

#[test]
fn a_static_site_has_no_playground() {
    let scratch = after("gatewright init; gatewright site --out site");
    assert_eq!(shell(&scratch, "find site -name '*playground*'; grep -rl playground.html site").stdout, "");
    scratch.gatewright(&["site", "--serve", "--out", "site"]).exited(2).said("cannot be used with");
    scratch.gatewright(&["site", "nowhere", "--serve", "--port", "0"]).exited(2).said("cannot read nowhere");
}

#[test]
#[ignore = "needs MkDocs"]
fn the_markdown_builds_in_strict_mkdocs_with_markup_as_text() {
    let scratch = with_hostile_spec();
    scratch.write("mkdocs.yml", "site_name: Policies\ndocs_dir: generated/docs\nplugins: []\n");
    shell(&scratch, "gatewright build; mkdocs build --strict").succeeded();
    let page = scratch.read("site/odd/markup/index.html");
    let body = &page[page.find("role=\"main\"").unwrap()..];
    assert!(body.contains("<table>") && body.contains("&lt;script&gt;window.ran"), "{body}");
    assert!(!body.contains("<script>window.ran") && !body.contains("<iframe"), "{body}");
}

#[test]
fn a_rebuilt_site_is_the_same_and_loses_only_its_stale_pages() {
    let scratch =
        after("gatewright init --from gmail; gatewright site --out a; gatewright site --out b; diff -r a b");
    shell(&scratch, "echo mine > a/CNAME; rm specs/gmail/{guard-*,assertions.yaml}; gatewright site --out a")
        .said("4 removed");
    assert_eq!(scratch.read("a/CNAME"), "mine\n");
    assert!(!scratch.read("a/index.html").contains("guard-external-send"));
}

#[test]
fn a_site_overwrites_no_foreign_file_and_no_other_output() {
    let scratch = after("gatewright init; gatewright build; mkdir web; echo mine > web/index.html");
    shell(&scratch, "gatewright site --out web").exited(2).said("index.html is in the way");
    shell(&scratch, "gatewright site --out generated; gatewright build --check").succeeded();
    shell(&scratch, "gatewright site --out specs/web; gatewright check").succeeded().said("1 policy");
    shell(&scratch, "mv specs policies; gatewright site policies --out .").exited(2).said("written over");
}

#[test]
fn a_failing_example_publishes_nothing() {
    let scratch = after("gatewright init; sed -i 's/expect: allow/expect: deny/' specs/crm/*.yaml");
    for command in ["site", "bundle"] {
        scratch.gatewright(&[command, "--out", "out"]).exited(1).said("expects a denial");
        assert!(!scratch.path().join("out").exists());
    }
}

#[test]
fn the_access_matrix_reads_rules_and_combines_policies() {
    let scratch = Scratch::default();
    let tier = |group| format!("tiers: [{{name: t, tools: {{exact: wipe}}, allow: {{groups: [{group}]}}}}]");
    let rule = "rules: [{name: r, tools: {exact: pay}, require: {groups: [a]}, reason: No.}]";
    for (name, rest) in [("one", &*tier("a")), ("two", &tier("b")), ("three", rule)] {
        scratch.write(&format!("specs/{name}.yaml"), spec(name, "ingress", rest));
    }
    scratch.gatewright(&["site", "--out", "site"]).succeeded();
    let page = scratch.read("site/access.html");
    let row = |tool: &str| page.lines().find(|line| line.contains(&format!("<code>{tool}</code>"))).unwrap();
    let answers = row("pay").split("<td class=\"").skip(1).map(|cell| cell.split_once('"').unwrap().0);
    assert_eq!(Vec::from_iter(answers), ["No", "No", "Yes", "No", "sources"], "{page}");
    assert!(row("wipe").contains("needs several") && !row("wipe").contains("Yes"), "{page}");
}

#[test]
fn controls_are_sorted_by_their_numbers() {
    let scratch = Scratch::default();
    let rest = "tiers: [{name: t, tools: {exact: wipe}, allow: nobody}]
docs: {compliance: {PCI: {'10.2': A., 3.4.1: B., '3.10': C., A1: D.}}}";
    scratch.write("specs/one.yaml", spec("one", "ingress", rest));
    scratch.gatewright(&["site", "--out", "site"]).succeeded();
    let page = scratch.read("site/compliance.html");
    let places =
        ["3.4.1", "3.10", "10.2", "A1"].map(|control| page.find(&format!(">{control}</th>")).unwrap());
    assert!(places.is_sorted(), "{page}");
}

#[test]
fn the_matrices_of_many_policies_grow_with_the_policies_and_not_with_their_square() {
    let scratch = Scratch::default();
    for index in 0..300 {
        let tiers =
            format!("tiers: [{{name: t, tools: {{exact: t{index}}}, allow: {{groups: [g{index}]}}}}]");
        let rules =
            format!("rules: [{{name: r, unless: {{groups: [h{index}]}}, forbid: {{arg: x, equals: 1}}}}]");
        let docs = format!("docs: {{compliance: {{ISO: {{c{index}: How.}}}}}}");
        scratch.write(
            &format!("specs/{index}.yaml"),
            spec(&format!("p{index}"), "ingress", &format!("{tiers}\n{rules}\n{docs}")),
        );
    }
    scratch.gatewright(&["site", "--out", "site"]).succeeded();
    for (page, mark) in [("site/access.html", "Depends"), ("site/compliance.html", "Yes")] {
        let page = scratch.read(page);
        assert!(page.matches("<td").count() < 301 * 17);
        assert!(page.matches(&format!("<td class=\"{mark}\">")).count() >= 300);
    }
}
