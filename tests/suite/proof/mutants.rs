//! Makes one small change to a spec.

use fastrand::Rng;
use serde_json::{Value, json};

/// The keys of a spec that decide calls.
const DECIDING: [&str; 6] = ["tiers", "otherwise", "rules", "classes", "identity", "allow_tokens_in"];
const WORDING: [&str; 6] = ["name", "reason", "description", "title", "hits", "misses"];
/// A key may become another of its row.
const ALIKE: [&[&str]; 9] = [
    &["forbid", "require"],
    &["when", "unless"],
    &["all", "any"],
    &["min", "max"],
    &["drop", "keep"],
    &["set", "default"],
    &["arg", "claim"],
    &["exact", "suffix", "prefix", "word", "glob"],
    &["equals", "in", "starts_with", "ends_with", "contains", "under", "matches"],
];

/// The pointer to each value below `value`, with its nearest key.
fn places(value: &Value, pointer: &str, key: &str, found: &mut Vec<(String, String)>) {
    let children: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), key, item)).collect()
        }
        Value::Object(map) => map
            .iter()
            .map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), &**key, child))
            .collect(),
        _ => Vec::new(),
    };
    for (step, key, child) in children {
        if if pointer.is_empty() { DECIDING.contains(&key) } else { !WORDING.contains(&key) } {
            found.push((format!("{pointer}/{step}"), key.to_owned()));
            places(child, &format!("{pointer}/{step}"), key, found);
        }
    }
}

/// The spec with one change, which may not compile, and where that is.
pub fn mutant(spec: &Value, random: &mut Rng) -> Option<(Value, String)> {
    let mut all = Vec::new();
    places(spec, "", "", &mut all);
    let (pointer, key) = random.choice(&all)?;
    let peers =
        all.iter().filter(|(_, own)| own == key).filter_map(|(pointer, _)| spec.pointer(pointer)?.as_str());
    let peer = random.choice(Vec::from_iter(peers)).unwrap_or("other");
    let mut mutant = spec.clone();
    let value = mutant.pointer_mut(pointer)?;
    let before = value.to_string();
    match value {
        Value::Bool(truth) => *truth = !*truth,
        Value::Number(number) => *value = json!(number.as_f64()? as i64 + if random.bool() { 1 } else { -1 }),
        Value::String(text) if random.u8(..8) == 0 => *value = json!([text, peer]),
        Value::String(text) => *text = changed_text(text, peer, random),
        Value::Array(items) => {
            let at = random.choice(0..items.len())?;
            match random.u8(..4) {
                0 if at > 0 => items.swap(at - 1, at),
                1 if items[at].is_string() => {
                    items.push(json!(changed_text(items[at].as_str()?, peer, random)))
                }
                _ => _ = items.remove(at),
            }
        }
        Value::Object(map) => {
            let key = random
                .choice(Vec::from_iter(map.keys().filter(|key| !WORDING.contains(&key.as_str())).cloned()))?;
            let additions = [
                ("unless", json!({"groups": ["night"]})),
                ("when", json!({"claim": "dept", "equals": "ops"})),
                ("optional", json!(true)),
                ("as", json!("lower")),
                ("as", json!("trim")),
                ("except", json!({"exact": [peer]})),
            ];
            match (random.u8(..3), ALIKE.iter().find(|row| row.contains(&&*key))) {
                (0, Some(row)) => {
                    let moved = map.shift_remove(&key)?;
                    map.insert((*random.choice(*row)?).to_owned(), moved);
                }
                (1, _) => map.extend(random.choice(additions).map(|(key, value)| (key.to_owned(), value))),
                _ => _ = map.shift_remove(&key),
            }
        }
        Value::Null => return None,
    }
    let note = format!("{pointer}: {before:.400} -> {:.400}", value.to_string());
    (mutant != *spec).then_some((mutant, note))
}

fn changed_text(text: &str, peer: &str, random: &mut Rng) -> String {
    let mut chars: Vec<_> = text.chars().collect();
    let at = random.usize(..chars.len().max(1));
    match random.u8(..5) {
        0 => return peer.to_owned(),
        1 if at < chars.len() => _ = chars.remove(at),
        2 if at < chars.len() => {
            chars[at] = if chars[at].is_ascii_digit() { '7' } else { chars[at].to_ascii_uppercase() }
        }
        3 => chars.insert(at, 'z'),
        _ => chars.push('s'),
    }
    chars.into_iter().collect()
}
