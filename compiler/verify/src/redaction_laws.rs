//! Holds both engines to the three laws of redaction, for the classes of one policy: adding a class or a rule never
//! reveals a character, the order of classes does not matter, and redacting twice equals redacting once.
//!
//! The classes go into a policy of their own, in which the tool's name chooses which of them apply.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gatewright_core::library::LIBRARY;
use gatewright_core::{CompiledPolicy, Project, Source, stated_classes};
use gatewright_policy::{Class, Mask};
use serde_json::{Map, json};

use crate::Answer;
use crate::dice::Dice;
use crate::inputs::Inputs;
use crate::opa::Rego;

/// One case in this many is a text for the laws, since each takes six evaluations.
const SHARE: usize = 10;
/// Stands for every token where only what is left of the text matters.
const BLOCK: &str = "█";

/// The classes in one rule, and in one rule each in reverse order. Then, with [`BLOCK`] for every token: each
/// half of the classes, and both halves.
const TOOLS: [&str; 5] = ["together", "reversed", "even", "odd", "both"];

/// A law that an engine breaks, on which input, and what that engine answers.
pub struct Breach {
    pub what: String,
    pub input: String,
    pub answers: Vec<(&'static str, Answer)>,
}

/// The breach on the shortest of the texts that `cases` give.
pub fn breach(
    policy: &CompiledPolicy,
    generator: &Inputs,
    seed: u64,
    cases: Range<usize>,
) -> Result<Option<Breach>> {
    let mut classes: Vec<&Class> = Vec::new();
    for class in policy.edits().flat_map(|edit| edit.operation.classes()) {
        classes.extend((!classes.contains(&class)).then_some(class));
    }
    if classes.is_empty() {
        return Ok(None);
    }
    let probe = probe(&classes)?;
    let mut texts: Vec<_> =
        cases.step_by(SHARE).map(|case| generator.mixed_text(&Dice::new(!seed, case))).collect();
    texts.sort_by_key(String::len);
    let native = |input: &String| Answer::from(probe.evaluate(input.as_bytes()));
    let calls = |text: &String| {
        let again = call("together", &text_of(&native(&call("together", text)), text));
        TOOLS.iter().map(|tool| call(tool, text)).chain([again]).collect::<Vec<_>>()
    };
    let inputs: Vec<_> = texts.iter().flat_map(calls).collect();
    let by_opa = Rego::new(&gatewright_emit::rego::policy(&probe), true)?.answers(&inputs)?;
    let engines = [("native", inputs.iter().map(native).collect()), ("OPA", by_opa)];
    let per_text = TOOLS.len() + 1;
    Ok(texts.iter().enumerate().find_map(|(index, text)| {
        let first = index * per_text;
        let (what, culprit) = engines
            .iter()
            .find_map(|(_, answers)| broken_law(&classes, text, &answers[first..first + per_text]))
            .or_else(|| {
                let differs = |call: &usize| engines[0].1[first + call] != engines[1].1[first + call];
                (0..per_text).find(differs).map(|call| ("the engines disagree".to_owned(), call))
            })?;
        let answers = engines.iter().map(|(engine, answers)| (*engine, answers[first + culprit].clone()));
        Some(Breach { what, input: inputs[first + culprit].clone(), answers: answers.collect() })
    }))
}

fn probe(classes: &[&Class]) -> Result<CompiledPolicy> {
    let mut defined = Map::new();
    for (index, &class) in classes.iter().enumerate() {
        let mask =
            if let Mask::Token(_) = class.mask { Mask::Token(BLOCK.into()) } else { class.mask.clone() };
        defined.insert(format!("own{index}"), stated_classes::definition(class));
        defined
            .insert(format!("blocked{index}"), stated_classes::definition(&Class { mask, ..class.clone() }));
    }
    let names = |kind: &str, indexes: &mut dyn Iterator<Item = usize>| {
        Vec::from_iter(indexes.map(|index| format!("{kind}{index}")))
    };
    let all = 0..classes.len();
    let mut rules = vec![(vec!["together"], names("own", &mut all.clone()))];
    rules.extend(names("own", &mut all.clone().rev()).into_iter().map(|name| (vec!["reversed"], vec![name])));
    rules.push((vec!["even", "both"], names("blocked", &mut all.clone().step_by(2))));
    rules.push((vec!["odd", "both"], names("blocked", &mut all.skip(1).step_by(2))));
    let rules = rules.iter().filter(|(_, classes)| !classes.is_empty()).enumerate().map(|(index, (tools, classes))| {
        json!({"name": format!("rule{index}"), "tools": {"exact": tools}, "redact": {"classes": classes}})
    });
    let spec = json!({"version": 1, "app": "verify", "name": "laws", "direction": "egress", "classes": defined, "rules": Vec::from_iter(rules)});
    let mut project = Project::compile(None, &[Source::new("the policy's classes", &format!("{spec:#}"))]);
    ensure!(
        !project.has_errors(),
        "{:?}",
        project.diagnostics.iter().find(|diagnostic| diagnostic.is_error())
    );
    project.policies.pop().context("the policy's classes give no policy")
}

/// The text stands in a list, so that it has no key which could be a label.
fn call(tool: &str, text: &str) -> String {
    json!({"action": "tool_post_invoke", "resource": {"name": tool}, "payload": [text]}).to_string()
}

fn text_of(answer: &Answer, unchanged: &str) -> String {
    let changed = answer.payload().and_then(|payload| serde_json::from_str::<[String; 1]>(payload).ok());
    changed.map_or_else(|| unchanged.to_owned(), |[text]| text)
}

/// The law that one engine's answers break, and the call that shows it.
fn broken_law(classes: &[&Class], text: &str, answers: &[Answer]) -> Option<(String, usize)> {
    let [once, reversed, even, odd, both] = std::array::from_fn(|call| text_of(&answers[call], text));
    if once != reversed {
        return Some((format!("the order of the classes matters: the other gives {once:?}"), 1));
    }
    // `keep` writes an escaped letter as itself, which the comparison would take for a new one. So would new Base64.
    let is_comparable = (text.is_ascii() && !text.contains(['\\', '%', '&', '='])
        || classes.iter().all(|class| matches!(class.mask, Mask::Token(_))))
        && !crate::properties::may_hold_base64(text);
    if let Some(fewer) = [even, odd].into_iter().find(|fewer| is_comparable && !shows_no_more(&both, fewer)) {
        return Some((format!("adding a rule reveals a character: without it the text is {fewer:?}"), 4));
    }
    (answers[5].payload().is_some() && is_final(classes, &once))
        .then(|| (format!("redacting {text:?} twice differs from redacting it once"), 5))
}

/// Whether the letters and digits of `text` are some of those of `other`, in order.
fn shows_no_more(text: &str, other: &str) -> bool {
    // What stands for a very deep number, and for a key's value under `keep`.
    let (text, mut others) = (text.replace("null", "").replace("[REDACTED]", ""), other.chars());
    text.chars().filter(|c| c.is_alphanumeric()).all(|c| others.any(|other| other == c))
}

/// Whether a second redaction must leave `once` alone. It may mask more where a token runs into what stands beside
/// it, which then has a new edge or context, or where a user's class matches what the first one wrote.
fn is_final(classes: &[&Class], once: &str) -> bool {
    let is_built_in = |class: &&Class| LIBRARY.classes.values().any(|known| known.class == **class);
    let tokens = classes
        .iter()
        .filter_map(|class| if let Mask::Token(token) = &class.mask { Some(&**token) } else { None });
    let rest = tokens
        .filter(|token| token.starts_with("[REDACTED"))
        .fold(once.to_owned(), |text, token| text.replace(token, BLOCK));
    let stands_apart = |(at, _): (usize, &str)| {
        let after = &rest[at + BLOCK.len()..];
        let before = rest[..at].trim_end_matches(' ');
        (at == 0 || rest[..at].ends_with([' ', '\n', '"', '=', ':']))
            && !before.ends_with(|c: char| c.is_ascii_digit())
            && (after.is_empty() || ["\n", "\"", ", "].iter().any(|end| after.starts_with(end)))
    };
    // What stands beside a token inside Base64 cannot be seen here. One of these parts begins a group of three bytes.
    let hides_token = ["REDACT", "EDACTE", "DACTED"].iter().any(|part| once.contains(&STANDARD.encode(part)));
    rest == BLOCK
        || (!hides_token && classes.iter().all(is_built_in) && rest.match_indices(BLOCK).all(stands_apart))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn broken(texts: [&str; 6]) -> Option<usize> {
        let answer = |text: &str| match text {
            "" => Answer::from_json(r#"{"allow":true}"#),
            _ => Answer::from_json(
                &json!({"allow": true, "transform": {"transformed_payload": [text]}}).to_string(),
            ),
        };
        broken_law(&[&LIBRARY.classes["email"].class], "ab cd", &texts.map(answer)).map(|(_, call)| call)
    }

    #[test]
    fn a_token_in_base64_may_run_into_its_neighbour() {
        let classes = [&LIBRARY.classes["jwt"].class];
        for start in ["", "a", "ab"] {
            assert!(is_final(&classes, &STANDARD.encode(format!("{start} nothing masked"))));
            assert!(!is_final(&classes, &STANDARD.encode(format!("{start}[REDACTED-JWT]eyJ"))));
        }
    }

    #[test]
    fn each_law_can_be_broken() {
        let once = "[REDACTED-EMAIL], cd";
        assert_eq!(broken([once, once, "█ cd", "", "█ cd", ""]), None);
        assert_eq!(broken([once, "", "█ cd", "", "█ cd", ""]), Some(1));
        assert_eq!(broken([once, once, "█ cd", "", "a█", ""]), Some(4));
        assert_eq!(broken([once, once, "█ cd", "", "█ cd", "other"]), Some(5));
    }
}
