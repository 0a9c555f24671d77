//! What a policy's page says, in the cases that snapshots do not show.

use gatewright_core::CompiledPolicy;
use gatewright_emit::markdown::{self, Home};
use gatewright_emit::rust::Runtime;

use crate::support::{CATALOGUE, compiled, on_requests, spec};

fn page(policy: &CompiledPolicy) -> String {
    markdown::body(policy, &CATALOGUE.policies, Home::Store)
}

#[test]
fn a_condition_reads_as_its_author_wrote_it() {
    let cases = [
        ("forbid: {arg: a, equals: true}", "denies a call if `a` is `true` (however it is spelt)."),
        ("forbid: {arg: a, under: /Srv/HR}", "if `a` is under `/Srv/HR` ("),
        ("forbid: {arg: a, as: lower, matches: 'DROP'}", "if `a` matches `DROP` (ignoring case)."),
        ("forbid: {claim: a.b, contains: x}", "if the caller's claim `a.b` contains `x`."),
        (
            "require: {not: {arg: a, as: split, equals: x}}",
            "if any part of `a` (split at `,` or `;`) is `x`.",
        ),
        ("require: {groups: [hr], not: {arg: 'a[*]', equals: x}}", "- no value in `a[*]` is `x`\n"),
        ("require: {arg: a, one_line: true}", "allows a call only if `a` has no line break."),
        ("forbid: {not: {arg: a, max: 5}}", "allows a call only if `a` is at most 5."),
        ("require: {arg: a, max: 5, optional: true}", "only if `a` is absent or is at most 5."),
        (
            "forbid: {arg: a, as: [split, count], min: 9}",
            "if the number of parts of `a` (split at `,` or `;`) is at least 9.",
        ),
        (
            "forbid: {arg: [a, b], first: true, equals: x}",
            "if the first of `a` and `b` that is given is `x`.",
        ),
        (
            "forbid: {any: [{arg: a, present: true}, {not: {all: [{arg: b, min: 1}, {groups: [hr]}]}}]}",
            "at least one of these holds:\n    - `a` is given\n    - `b` is absent or is below 1\n    - the caller is not known to be in `hr`\n",
        ),
    ];
    for (rule, expected) in cases {
        let page = page(&on_requests(rule));
        assert!(page.contains(expected), "{rule}\n{page}");
    }
}

#[test]
fn a_long_list_is_shortened_on_the_page() {
    let ids = Vec::from_iter((0..1000).map(|id| format!("id{id}"))).join(", ");
    assert!(
        page(&on_requests(&format!("forbid: {{arg: a, in: [{ids}]}}"))).contains("`id8`, `id9` or 990 more.")
    );
}

#[test]
fn a_description_is_shown_as_text() {
    let body = "tiers: [{name: t, description: 'For <b>|', tools: {exact: a}, allow: nobody}]
rules: [{name: r, description: '# Guards `a`', forbid: {arg: a, equals: 1}}]";
    let page = page(&compiled(&spec("ingress", body)));
    assert!(
        page.contains("| `t`: For &lt;b&gt;&#124; |") && page.contains("`r`\n\n\\# Guards `a`\n"),
        "{page}"
    );
}

#[test]
fn a_wrapped_query_says_that_it_must_balance() {
    let page = page(CATALOGUE.policy("jira/deny-view-search-sensitive-projects").unwrap());
    let rule = page.split_once("### Rule `confined-search`").unwrap().1;
    assert!(rule.contains(
        "denies a call if at least one of these holds:\n    - the query's quotes or brackets do not"
    ));
}

#[test]
fn a_pipelines_page_has_its_members_limitations_and_claims() {
    for pipeline in CATALOGUE.policies.iter().filter(|policy| policy.is_pipeline()) {
        let page = page(pipeline);
        for docs in pipeline.spec_ids().map(|id| &CATALOGUE.policy(id).unwrap().docs) {
            let claims = docs.compliance.values().flat_map(|controls| controls.values());
            for text in docs.limitations.iter().chain(claims) {
                assert!(page.contains(&markdown::syntax::prose(text)), "{text}");
            }
        }
        assert!(page.rfind(". Request: ").unwrap() < page.find(". Response: ").unwrap());
    }
}

#[test]
fn each_link_to_a_term_or_a_class_has_its_heading() {
    let files = gatewright_emit::all(&CATALOGUE.policies, Runtime::Beside);
    let mut count = 0;
    for name in ["glossary", "classes"] {
        let headings = files[&format!("docs/{name}.md")].lines().filter_map(|line| line.strip_prefix("## "));
        let anchors: Vec<_> =
            headings.map(|own| own.to_lowercase().replace('`', "").replace(' ', "-")).collect();
        let start = format!("](../{name}.md#");
        for link in files.values().flat_map(|text| text.split(&start).skip(1)) {
            let anchor = link.split_once(')').unwrap().0;
            assert!(anchors.iter().any(|own| own == anchor), "{name}#{anchor}");
            count += 1;
        }
    }
    assert!(count > 100);
    let classes = &files["docs/classes.md"];
    assert_eq!(classes.matches("\n## ").count(), classes.matches("**It leaves:**").count());
    assert!(classes.contains("| `kim@example.org` | `[REDACTED-EMAIL]` |"));
}
