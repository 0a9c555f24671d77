//! Runs the manual's examples, page by page, in an empty folder.
//!
//! A `yaml` block that starts with `# specs/<path>` is written there. In a `console` block, a line
//! that starts with `$ ` is run, and the lines after it must appear in its output, in order, with
//! `...` for any text.

use std::path::Path;
use std::process::Command;

use gatewright_tests::{Scratch, binary, root, run};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::files;

fn pages() -> Vec<std::path::PathBuf> {
    let docs = files(&root().join("docs"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root().join(name))).collect()
}

/// The language and content of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let events: Vec<_> = Parser::new(page).collect();
    let block = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] => {
            Some((language.to_string(), text.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

/// Returns how many commands ran.
fn run_page(page: &Path) -> usize {
    let scratch = Scratch::default();
    let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let (mut commands, mut has_specs) = (0, false);
    for (language, text) in blocks(&std::fs::read_to_string(page).unwrap()) {
        if let Some(file) =
            text.lines().next().and_then(|line| line.strip_prefix("# specs/")).filter(|_| language == "yaml")
        {
            scratch.write(&format!("specs/{file}"), &text);
            has_specs = true;
        }
        for step in
            format!("\n{text}").replace("\\\n", "").split("\n$ ").skip(1).filter(|_| language == "console")
        {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            let ran = run(
                Command::new("bash")
                    .arg("-c")
                    .arg(format!("exec 2>&1; {command}"))
                    .env("PATH", &path)
                    .current_dir(scratch.path()),
                "",
            );
            // A command that fails must show why.
            assert!(
                ran.code == 0 || !expected.trim().is_empty(),
                "{}: {command}\n{}",
                page.display(),
                ran.stdout
            );
            let mut rest = ran.stdout.as_str();
            for part in expected.lines().flat_map(|line| line.split("...")).map(str::trim) {
                rest = rest
                    .split_once(part)
                    .unwrap_or_else(|| {
                        panic!("{}: {command}\nno {part:?} in\n{}", page.display(), ran.stdout)
                    })
                    .1;
            }
            commands += 1;
        }
    }
    if has_specs {
        scratch.gatewright(&["check", "--strict"]).succeeded();
        scratch.gatewright(&["test"]).succeeded();
    }
    commands
}

#[test]
fn every_example_runs() {
    assert!(pages().iter().map(|page| run_page(page)).sum::<usize>() > 15);
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        for event in Parser::new(&std::fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let target = dest_url.split('#').next().unwrap();
                assert!(
                    target.starts_with("http") || page.parent().unwrap().join(target).exists(),
                    "{}: {dest_url}",
                    page.display()
                );
            }
        }
    }
}

#[test]
fn the_reference_names_every_key() {
    let reference =
        ["spec.md", "redaction.md", "custom-classes.md", "lists.md", "limits.md", "time.md", "sql.md"]
            .map(|page| std::fs::read_to_string(root().join("docs").join(page)).unwrap())
            .concat();
    for schema in [&*gatewright_core::SPEC_SCHEMA, &*gatewright_core::CONFIG_SCHEMA] {
        let types = schema["definitions"].as_object().unwrap().values().chain([schema]);
        for key in types
            .filter_map(|definition| definition["properties"].as_object())
            .flat_map(|properties| properties.keys())
        {
            assert!(
                [format!("`{key}`"), format!("{key}: ")].iter().any(|mention| reference.contains(mention)),
                "{key}"
            );
        }
    }
}
