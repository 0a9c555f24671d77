//! SARIF 2.1.0, for code scanning.

use std::io::Write;

use anyhow::Result;
use gatewright_core::Diagnostic;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// How a command's errors and warnings are named and described.
pub struct Rules {
    pub prefix: &'static str,
    pub error: &'static str,
    pub warning: &'static str,
}

const SPEC_RULES: Rules = Rules {
    prefix: "spec",
    error: "A policy spec is invalid",
    warning: "A policy spec may not do what was meant",
};

fn result(prefix: &str, diagnostic: &Diagnostic) -> Value {
    let [(line, column), (end_line, end_column)] = super::corners(&diagnostic.place);
    let path = utf8_percent_encode(&super::file(&diagnostic.place), ESCAPED_IN_PATHS).to_string();
    // In a message, square brackets would make a link.
    let text = format!("{}\n{}", diagnostic.message, diagnostic.hint).replace("](", "\\](");
    json!({
        "ruleId": format!("{prefix}-{}", super::level(diagnostic)),
        "level": super::level(diagnostic),
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": if path.starts_with('/') { format!("file://{path}") } else { path }},
            "region": {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column},
        }}],
    })
}

pub fn print(diagnostics: &[Diagnostic]) -> Result<()> {
    print_under(&SPEC_RULES, diagnostics)
}

pub fn print_under(Rules { prefix, error, warning }: &Rules, diagnostics: &[Diagnostic]) -> Result<()> {
    let rules = [("error", error), ("warning", warning)].map(|(level, text)| {
        json!({"id": format!("{prefix}-{level}"), "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}})
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "Gatewright", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": diagnostics.iter().map(|diagnostic| result(prefix, diagnostic)).collect::<Vec<_>>(),
        }],
    });
    Ok(writeln!(std::io::stdout(), "{log:#}")?)
}
