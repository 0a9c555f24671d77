//! The patterns by which redaction reads escapes, fields and tables, as the library's templates take them.

use gatewright_eval::redact::fields::{self, FORMS, Form, SHARED};
use gatewright_eval::redact::layouts::{LAYOUTS, Layout};
use gatewright_eval::redact::reading::{ENTITIES, READINGS};
use gatewright_eval::redact::{base64_runs, patterns, pseudonym, structure};
use serde_json::{Value, json};

use crate::rego::syntax::{list, literal, string};

/// A pattern of several parts. One that forms share is called by its name.
fn joined(parts: &[&str]) -> String {
    let name = |part: &str| SHARED.iter().find(|(.., pattern)| *pattern == part).map(|(name, ..)| *name);
    let runs = parts.chunk_by(|a, b| name(a).or(name(b)).is_none());
    match &Vec::from_iter(runs.map(|run| name(run[0]).map_or_else(|| literal(&run.concat()), str::to_owned)))
        [..]
    {
        [only] => only.clone(),
        several => format!(r#"concat("", {})"#, list(several.to_vec())),
    }
}

/// Any of `patterns`, one a line.
fn choice(patterns: &[&str]) -> String {
    let lines: String = patterns.iter().map(|pattern| format!("\t\t\t{},\n", literal(pattern))).collect();
    if let [only] = patterns { literal(only) } else { format!("concat(\"|\", [\n{lines}\t\t])") }
}

fn form(form: &Form) -> Value {
    let members = [
        (!form.head.is_empty()).then(|| ("head", joined(&[form.head, "$"]))),
        Some(("link", joined(&[&["^(?:"], form.link, &[")"]].concat()))),
        Some(("value", joined(&["^(?:", form.value, ")"]))),
        Some(("until", joined(&[form.until]))),
        form.is_doubtful.then(|| ("is_doubtful", "true".to_owned())),
    ];
    json!({"about": form.about, "members": Vec::from_iter(members.into_iter().flatten())})
}

fn layout(Layout { about, hint, start, header, gap, body, row, cell, text, opening: _ }: &Layout) -> Value {
    let members = [
        ("hint", hint),
        ("start", start),
        ("header", header),
        ("gap", gap),
        ("body", body),
        ("row", row),
        ("cell", cell),
        ("text", text),
    ];
    json!({"about": about, "members": members.map(|(key, pattern)| (key, literal(pattern)))})
}

pub(super) fn context() -> Value {
    let strings = |texts: &[&str]| list(texts.iter().map(|text| string(text)));
    let hex = |bytes: &&[u8]| string(&String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))));
    let readings = READINGS.map(|reading| {
        json!({"about": reading.about, "hints": list(reading.hints.iter().map(hex)), "sign": choice(reading.signs), "escape": choice(reading.escapes)})
    });
    json!({
        "readings": readings,
        "entities": ENTITIES.map(|(name, c)| (name, string(&c.to_string()))),
        "forms": FORMS.each_ref().map(form),
        "form_parts": SHARED.map(|(name, about, pattern)| json!({"name": name, "about": about, "pattern": pattern})),
        "reach": fields::REACH,
        "no_value": fields::NO_VALUE,
        "value_before": fields::VALUE_BEFORE,
        "layouts": LAYOUTS.each_ref().map(layout),
        "to_value": patterns::TO_VALUE,
        "grouped": pseudonym::GROUPED,
        "base64_sign": base64_runs::SIGN,
        "value_keys": format!("{{{}}}", structure::VALUE_KEYS.map(string).join(", ")),
        "name_keys": strings(&structure::NAME_KEYS),
        "column_keys": strings(&structure::COLUMN_KEYS),
    })
}
