//! The case files on redaction, on the interpreter and OPA. Each test names all of its failing lines.

use std::collections::BTreeMap;
use std::fs;

use gatewright_core::CompiledPolicy;
use gatewright_emit as emit;
use gatewright_tests::{cases, root};
use gatewright_verify::Answer;
use gatewright_verify::opa::{Rego, pseudonym_key};
use serde_json::{Value, json};

use crate::support::{on_responses, response};

/// No run of this many characters of a value may be left.
const PIECE: usize = 8;
const EXPANSIONS: u64 = 3;

/// A line's number, and its payload.
type Case = (usize, Value);

/// What is wrong on each line, in any engine. `fault` gets a case's index and the payload as it is released.
fn faults(
    policy: &CompiledPolicy,
    cases: &[Case],
    fault: impl Fn(usize, &Value) -> Option<String>,
) -> BTreeMap<usize, String> {
    assert!(!cases.is_empty());
    pseudonym_key();
    let inputs: Vec<_> = cases.iter().map(|(_, payload)| response(payload)).collect();
    let native: Vec<Answer> = inputs.iter().map(|input| policy.evaluate(input.as_bytes()).into()).collect();
    let by_opa =
        |is_strict| Rego::new(&emit::rego::policy(policy), is_strict).unwrap().answers(&inputs).unwrap();
    let mut faults = BTreeMap::new();
    for (engine, answers) in [("native", &native), ("strict OPA", &by_opa(true)), ("OPA", &by_opa(false))] {
        for (index, ((line, payload), answer)) in cases.iter().zip(answers).enumerate() {
            let released = answer.payload().map_or(payload.clone(), |json| json.parse().unwrap());
            let found = match answer {
                _ if !answer.is_allowed() => Some(answer.to_string()),
                _ if *answer != native[index] => Some(format!("{answer}, but native {}", native[index])),
                _ => fault(index, &released),
            };
            if let Some(found) = found {
                faults.entry(*line).or_insert(format!("{engine}: {found}"));
            }
        }
    }
    faults
}

#[track_caller]
fn assert_none(file: &str, faults: BTreeMap<usize, String>) {
    let lines: Vec<_> = faults.iter().map(|(line, fault)| format!("{file}:{line}: {fault}")).collect();
    assert!(lines.is_empty(), "{} failing:\n{}", lines.len(), lines.join("\n"));
}

/// Whether `after` has a piece of `value` that stood nowhere else in `before`.
fn leaks(value: &str, before: &str, after: &str) -> bool {
    let (characters, elsewhere) = (Vec::from_iter(value.chars()), before.replace(value, "\0"));
    let mut pieces = characters.windows(PIECE.min(characters.len())).map(String::from_iter);
    pieces.any(|piece| after.contains(&piece) && !elsewhere.contains(&piece))
}

#[test]
fn everyday_texts() {
    let all = cases("everyday.jsonl");
    assert!(all.iter().all(|case| case.get("spec").is_none()), "every case has the same rule");
    let texts: Vec<_> = (1..).zip(all.iter().map(|case| json!({"text": [case["text"]]}))).collect();
    let fault = |index: usize, released: &Value| {
        let case = &all[index];
        let (before, after) = (case["text"].as_str().unwrap(), released["text"][0].as_str().unwrap());
        let strings = |key: &str| case[key].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
        let leaked = strings("gone").any(|gone| leaks(gone, before, after)).then_some("leaked");
        let damaged = strings("kept").any(|kept| !after.contains(kept)).then_some("damaged");
        leaked.or(damaged).map(|fault| format!("{} {fault}: {after:?}", case["kind"]))
    };
    let policy = on_responses("redact: {classes: [pii, financial, secrets]}");
    assert_none("everyday.jsonl", faults(&policy, &texts, fault));
}

#[test]
fn rules_and_their_results() {
    let (all, mut by_rule) = (cases("redaction.jsonl"), BTreeMap::<_, Vec<Case>>::new());
    for (line, case) in (1..).zip(&all) {
        by_rule.entry(case["rule"].as_str().unwrap()).or_default().push((line, case["payload"].clone()));
    }
    assert!(!by_rule.is_empty());
    let failing = by_rule.iter().flat_map(|(rule, own)| {
        faults(&on_responses(&format!("redact: {{{rule}}}")), own, |index, released| {
            let case = &all[own[index].0 - 1];
            let expected = &case[if case["expect"].is_null() { "payload" } else { "expect" }];
            (released != expected).then(|| format!("{} gives {released}, not {expected}", case["about"]))
        })
    });
    assert_none("redaction.jsonl", failing.collect());
}

/// A few random passwords do read as code, so this bounds their share.
#[test]
fn generated_passwords_are_masked_wherever_they_stand() {
    const PLACES: [&str; 8] = [
        "db:\n  password: {}\n  port: 1\n",
        "DB_PASSWORD={}\n",
        "[db]\npassword = {}\n",
        "login user=bo password={} ok",
        "Your login is bo, password: {}\n",
        "run --password {} now",
        "| password | {} |\n",
        "User(password='{}')",
    ];
    let (policy, mut random) = (on_responses("redact: {classes: secrets}"), fastrand::Rng::with_seed(1));
    for (symbols, most_in_a_thousand) in
        [("", 1), ("-_", 5), ("!@#$%^&*", 5), ("!#$%&()*+-.:<=>?@[]^_{|}~", 30)]
    {
        let alphabet = Vec::from_iter(('0'..='9').chain('A'..='Z').chain('a'..='z').chain(symbols.chars()));
        for place in PLACES {
            let passwords =
                (0..1000).map(|_| String::from_iter((0..16).filter_map(|_| random.choice(&alphabet))));
            let leaked = Vec::from_iter(passwords.filter(|password| {
                let text = place.replace("{}", password);
                let decision = policy.evaluate(response(&json!({"text": [text]})).as_bytes()).unwrap();
                leaks(password, &text, decision.payload().unwrap_or(&text))
            }));
            assert!(leaked.len() <= most_in_a_thousand, "{place:?} leaks {leaked:?}");
        }
    }
}

/// The template with random characters in place of each `{…}`.
fn expanded(template: &str, random: &mut fastrand::Rng) -> String {
    let mut parts = template.split('{');
    let mut text = parts.next().unwrap().to_owned();
    for (slot, literal) in parts.map(|part| part.split_once('}').unwrap()) {
        let (kind, length) = slot.split_at(slot.find(char::is_numeric).unwrap());
        text.extend((0..length.parse().unwrap()).map(|_: usize| match kind {
            "" => random.alphanumeric(),
            "x" => random.digit(16),
            "d" => random.digit(10),
            "U" => random.digit(36).to_ascii_uppercase(),
            "l" => random.digit(36),
            _ => panic!("unknown slot in {template}"),
        }));
        text += literal;
    }
    text
}

#[test]
fn the_keys_of_providers() {
    let file = fs::read_to_string(root().join("tests/data/providers.txt")).unwrap();
    let (mut keys, mut texts) = (Vec::new(), Vec::new());
    for (line, entry) in (1..).zip(file.lines()) {
        let (vendor, template) = entry.split_once('\t').unwrap();
        for seed in 0..EXPANSIONS {
            // Seeded by the template, so that a new line changes no other.
            let seed =
                template.bytes().fold(seed, |all, byte| all.wrapping_mul(31).wrapping_add(byte.into()));
            let key = expanded(template, &mut fastrand::Rng::with_seed(seed));
            texts.push((line, json!({"text": [format!("I found {key} in there")]})));
            keys.push((vendor, template, key));
        }
    }
    let fault = |index: usize, released: &Value| {
        let ((vendor, template, key), after) = (&keys[index], released["text"][0].as_str().unwrap());
        let left = after.strip_prefix("I found ").and_then(|rest| rest.strip_suffix("█ in there"));
        let is_id = |part: &str| part.strip_suffix('/').is_some_and(|id| id.parse::<u64>().is_ok());
        // A webhook keeps its host, and may keep the fixed start of its path and a numeric id.
        let is_right = left.is_some_and(|left| match template.strip_prefix("https://") {
            Some(rest) => {
                let (host, fixed) = (rest.split('/').next().unwrap(), template.split('{').next().unwrap());
                left.starts_with(&format!("https://{host}"))
                    && (fixed.starts_with(left) || left.strip_prefix(fixed).is_some_and(is_id))
            }
            None => left.is_empty(),
        });
        (!is_right).then(|| format!("{vendor}: {key} gives {after:?}"))
    };
    let policy = on_responses("redact: {classes: secrets, token: █}");
    assert_none("providers.txt", faults(&policy, &texts, fault));
}
