//! Users' text is text in Rego, Rust and Markdown.

use gatewright_verify::compiled::Compiled;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::support::{answers, assert_clean_rego, built, compiled, request, response};

const AWKWARD: &str = "\"q\" `b` ``` $1 ${x} {{ y }} {% z %} {{tool}} \\n <script>&amp; *e* [l](u) | ~~s~~ */\n# METADATA\n- é\u{202e}";

fn policy() -> gatewright_core::CompiledPolicy {
    let spec = json!({
        "version": 1, "app": "app", "name": "sample", "direction": "egress", "title": AWKWARD, "summary": AWKWARD,
        "tiers": [{"name": AWKWARD, "description": AWKWARD, "tools": {"word": "drop"}, "allow": {"groups": [AWKWARD]}, "reason": AWKWARD}],
        "rules": [{"name": "mask", "description": AWKWARD, "redact": {"classes": AWKWARD}}],
        "classes": {AWKWARD: {"pattern": "x`y", "token": AWKWARD, "leaves": AWKWARD}},
        "docs": {"limitations": [AWKWARD], "compliance": {AWKWARD: {AWKWARD: AWKWARD}}, "related": [AWKWARD]},
        "examples": [{"name": AWKWARD, "tool": "drop", "text": AWKWARD, "expect": "deny"}],
    });
    compiled(&spec.to_string())
}

#[test]
#[ignore = "needs Regal and older OPAs"]
fn in_rego_and_rust() {
    let policies = [policy()];
    let inputs = [request("drop", "{}").replace("pre_", "post_"), response(&json!({"text": "x`y"}))];
    let agreed = answers(&policies[0], &inputs);
    assert_eq!(agreed[0].to_string(), format!("denies: {AWKWARD:?}"));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(agreed[1].payload().unwrap()).unwrap()["text"],
        AWKWARD
    );
    assert_clean_rego(&built(&policies).path().join("rego"));

    let crate_ =
        Compiled::build(&policies, &std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("awkward"))
            .unwrap();
    crate_.cargo(&["clippy", "--", "--deny", "warnings"]).unwrap();
    assert_eq!(crate_.answers(&policies[0], &inputs).unwrap(), agreed);
}

#[test]
fn in_markdown() {
    let page = built(&[policy()]).read("docs/app/sample.md");
    let (mut headings, mut heading, mut cells) = (Vec::new(), None, 0);
    for event in Parser::new_ext(&page, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
            Event::End(TagEnd::Heading(_)) => headings.extend(heading.take()),
            Event::Text(text) | Event::Code(text) => heading.iter_mut().for_each(|heading| *heading += &text),
            Event::Start(Tag::TableCell) => cells += 1,
            Event::InlineHtml(html) => assert!(matches!(&*html, "<code>" | "</code>"), "{html}"),
            Event::Html(html) => assert!(html.starts_with("<!-- Generated"), "{html}"),
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(dest_url.starts_with("../glossary.md#"), "{dest_url}")
            }
            Event::Start(tag @ (Tag::Emphasis | Tag::Strikethrough)) => panic!("{tag:?}"),
            _ => {}
        }
    }
    let shown = AWKWARD.replace('\n', " ").replace('\u{202e}', "");
    assert_eq!(
        headings,
        [
            &shown,
            "At a glance",
            "What it does",
            "Tiers",
            "Rule mask",
            "Exemptions",
            "Classes",
            &format!("Class {}", shown.replace(" # METADATA ", "\\n# METADATA\\n")),
            "Compliance",
            "Examples",
            &shown,
            "Composition",
            "Limitations",
            "Rego"
        ]
    );
    // The overview, tiers, exemptions, classes, compliance and composition, each with its head.
    assert_eq!(cells, 6 * 4 + 2 * 4 + 4 * 3 + 2 * 4 + 2 * 3 + 2 * 3);
}
