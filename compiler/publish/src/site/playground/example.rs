//! A tried call as an entry of a spec's `examples`, which expects what happened.

use gatewright_core::Explanation;
use gatewright_eval::json::{Document, Json, Kind, quote};
use gatewright_eval::{Decision, time};
use gatewright_policy::{Direction, Moment};

use super::call::Checked;

/// Indented as the specs of the catalogue are.
pub(super) fn entry(call: &Checked, explanation: &Explanation) -> String {
    let (outcome, expect) = match &explanation.judgement.decision {
        Decision::Allow => {
            let report = explanation.remarks.iter().find(|remark| remark.result == "monitored");
            let by_rule = report.map(|remark| format!("{{monitored: {}}}", scalar(&remark.name)));
            ("passes", by_rule.unwrap_or("allow".to_owned()))
        }
        Decision::Deny(_) if !explanation.judgement.approvals.is_empty() => {
            let holder = explanation.remarks.iter().find(|remark| remark.result == "held");
            (
                "waits for approval",
                format!("{{approval: {}}}", scalar(holder.map_or("", |remark| &remark.name))),
            )
        }
        Decision::Deny(_) => {
            let by_rule = explanation.deniers().next().map(|name| format!("{{deny: {}}}", scalar(name)));
            ("is denied", by_rule.unwrap_or("deny".to_owned()))
        }
        Decision::Transform(payload) => ("is rewritten", rewritten(call.direction, payload)),
    };
    let groups = Vec::from_iter(call.groups.iter().map(|group| scalar(group))).join(", ");
    let caller =
        if groups.is_empty() { String::new() } else { format!(" for {}", call.groups.join(" and ")) };
    let keys = [
        ("name", Some(scalar(&format!("{} {outcome}{caller}", call.tool)))),
        ("tool", Some(scalar(call.tool))),
        ("groups", (!groups.is_empty()).then(|| format!("[{groups}]"))),
        ("claims", call.claims.as_deref().map(from_json)),
        ("now", explanation.judgement.has_read_clock.then(|| time::text(Moment::At(call.now)))),
        (if call.direction == Direction::Ingress { "args" } else { "text" }, Some(from_json(&call.content))),
        ("expect", Some(expect)),
    ];
    let lines: Vec<_> =
        keys.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", value?))).collect();
    format!("  - {}\n", lines.join("\n    "))
}

fn rewritten(direction: Direction, payload: &str) -> String {
    match (direction, only_text(payload)) {
        (Direction::Ingress, _) => format!("{{args: {}}}", from_json(payload)),
        (Direction::Egress, Some(text)) => format!("{{text: {}}}", string(&text)),
        (Direction::Egress, None) => format!("{{payload: {}}}", from_json(payload)),
    }
}

/// The text of a response that has one block.
pub(super) fn only_text(payload: &str) -> Option<String> {
    let document = Document::parse(payload.as_bytes()).ok()?;
    let blocks: Vec<_> = document.root().get("text")?.items().collect();
    if let [block] = blocks[..] { Some(block.as_str()?.into_owned()) } else { None }
}

fn from_json(json: &str) -> String {
    Document::parse(json.as_bytes()).map_or(json.to_owned(), |document| flow(document.root()))
}

fn flow(value: Json) -> String {
    match value.kind() {
        Kind::Object => {
            let members =
                value.members().into_iter().map(|(key, value)| format!("{}: {}", scalar(&key), flow(value)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        Kind::Array => format!("[{}]", Vec::from_iter(value.items().map(flow)).join(", ")),
        _ => value.as_str().map_or(value.raw().to_owned(), |text| scalar(&text)),
    }
}

/// Without quotes where YAML could take it for nothing but this text.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_. ".contains(c))
        && !["true", "false", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_plain { text.to_owned() } else { string(text) }
}

/// In single quotes, which keep JSON readable, unless a character needs an escape.
fn string(text: &str) -> String {
    let is_hidden = |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    if !text.contains(is_hidden) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = |c: char| if is_hidden(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    quote(text).chars().map(escaped).collect()
}
