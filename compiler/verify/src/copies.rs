//! The ways in which a response repeats its data, and the property that an edit reaches them all.

use std::collections::BTreeSet;

use gatewright_eval::Decision;
use gatewright_eval::json::Document;

use crate::value::Value;

fn text_block(text: String) -> Value {
    Value::object([("type", "text".into()), ("text", text.into())])
}

/// Payloads that each carry `data`, most of them twice, as SDKs and servers write them.
pub(crate) fn payloads(data: &Value) -> Vec<Value> {
    let json = data.to_json();
    // Prose has no brackets, but a terminal's escape without its bracket would be another text.
    let texts = data.texts().join(" ");
    let pieces: Vec<_> = texts.split("\x1b[").map(|piece| piece.replace(['{', '['], "")).collect();
    let rendering = pieces.join("\x1b[");
    let own = || text_block(json.clone());
    let prose = || text_block(rendering.clone());
    let payload = |blocks: Vec<Value>, key: &str, value: Value| {
        Value::object([("text", Value::List(blocks)), (key, value)])
    };
    let structured = |blocks, value| payload(blocks, "structuredContent", value);
    let under = |key, value| Value::object([(key, value)]);
    let changed = |mut value: Value, key, new| {
        *value.entry(key) = new;
        value
    };
    let resource =
        Value::object([("type", "resource".into()), ("resource", under("text", json.clone().into()))]);
    let link = [("type", "resource_link".into()), ("uri", "x:1".into()), ("name", rendering.clone().into())];
    vec![
        structured(vec![own()], data.clone()),
        structured(vec![own()], under("result", json.clone().into())),
        structured(vec![own()], under("result", data.clone())),
        structured(vec![own(), own()], under("result", Value::List(vec![data.clone(), data.clone()]))),
        structured(vec![own()], under("content", json.clone().into())),
        structured(vec![own()], under("page", data.clone())),
        structured(vec![own()], Value::object([("ok", Value::raw(true)), ("page", data.clone())])),
        structured(vec![own()], Value::object([("ok", Value::raw(true)), ("raw", json.clone().into())])),
        structured(vec![text_block(format!("Found:\n```json\n{json}\n```"))], data.clone()),
        structured(vec![text_block(format!("Found\nthis\nhere: {json}"))], data.clone()),
        structured(vec![prose()], data.clone()),
        structured(vec![prose()], under("result", rendering.clone().into())),
        structured(vec![own(), prose(), resource, Value::object(link)], Value::null()),
        payload(
            vec![own(), text_block(json[..json.len() - 1].to_owned())],
            "_meta",
            under("debug", data.clone()),
        ),
        under("text", Value::List(vec![changed(own(), "_meta", data.clone())])),
        payload(vec![prose()], "isError", Value::raw(true)),
        changed(
            structured(vec![text_block("Timed out".to_owned())], data.clone()),
            "isError",
            Value::raw(true),
        ),
    ]
}

/// The lower-case words of some length in a value, however deeply it was serialised. An escape is no word.
fn words(value: &Value) -> BTreeSet<String> {
    let text = gatewright_eval::redact::decoded_text(&value.texts().join(" ")).to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3 && word.is_ascii());
    words.map(str::to_owned).collect()
}

/// Gives each object a value that is nowhere else.
fn mark(value: &mut Value, count: &mut usize) {
    value.children_mut().into_iter().for_each(|child| mark(child, count));
    if let Value::Object(members) = value {
        *count += 1;
        members.push(("mark".to_owned(), format!("mark{count}").into()));
    }
}

/// What `evaluate` removes from the JSON in the first block of `input` must appear nowhere in its output, however
/// the response repeats that JSON. Returns the word that survives, and the input.
pub(crate) fn surviving_copy(
    input: &str,
    evaluate: &dyn Fn(&str) -> Option<Decision>,
) -> Option<(String, String)> {
    let input = Value::parse(input)?;
    let first = *input.get("payload")?.get("text")?.children().first()?;
    let mut data =
        first.get("text").unwrap_or(first).embedded().filter(|data| matches!(data, Value::Object(_)))?;
    // Of two equal keys only the last counts, so the other is no removed value.
    data = Value::parse(&Document::parse(data.to_json().as_bytes()).ok()?.root().canonical())?;
    mark(&mut data, &mut 0);
    let released = |mut payload: Value| {
        let mut input = input.clone();
        *payload.entry("name") = input.entry("payload").entry("name").clone();
        *input.entry("payload") = payload.clone();
        let decision = evaluate(&input.to_json()).filter(Decision::is_allowed)?;
        Some((words(&decision.payload().and_then(Value::parse).unwrap_or(payload)), input.to_json()))
    };
    let (mut kept, _) = released(Value::object([("text", Value::List(vec![text_block(data.to_json())]))]))?;
    // The carriers have words of their own.
    kept.extend(payloads(&Value::object([])).iter().flat_map(words));
    kept.extend(words(&gatewright_eval::shared::WITHHELD.into()));
    let removed = &words(&data) - &kept;
    let outputs = payloads(&data).into_iter().take_while(|_| !removed.is_empty()).filter_map(released);
    outputs.into_iter().find_map(|(left, input)| {
        Some((
            format!("the removed value {:?} survives in a copy", left.intersection(&removed).next()?),
            input,
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUT: &str = r#"{"payload":{"text":["{\"salary\":\"plenty\"}"]}}"#;

    /// Removes the salary from the payload's `parts`.
    fn editing(parts: &'static [&str]) -> impl Fn(&str) -> Option<Decision> {
        move |input| {
            let mut payload = Value::parse(input)?.get("payload")?.clone();
            for part in parts {
                let edited = payload.entry(part).to_json().replace("plenty", "");
                *payload.entry(part) = Value::parse(&edited)?;
            }
            Some(Decision::Transform(payload.to_json()))
        }
    }

    #[test]
    fn an_edit_that_misses_a_copy_is_caught() {
        assert_eq!(surviving_copy(INPUT, &editing(&["text", "structuredContent", "_meta"])), None);
        for parts in [&["text", "_meta"], &["text", "structuredContent"]] {
            assert!(surviving_copy(INPUT, &editing(parts)).unwrap().0.contains("plenty"));
        }
    }
}
