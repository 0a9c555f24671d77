//! A policy's examples, each with the result that it really has.

use gatewright_core::CompiledPolicy;
use gatewright_core::example::Example;
use gatewright_eval::json::{Document, Json, Kind, quote};
use gatewright_eval::{Call, Decision, Judgement, Monitored, time};
use gatewright_policy::{Direction, Moment};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::syntax::{code, fenced, line};

pub(super) fn context(policy: &CompiledPolicy, example: &Example) -> Option<Value> {
    let json_block =
        |json: &str| Some(fenced("json", &indented(Document::parse(json.as_bytes()).ok()?.root(), 0)));
    let Judgement { decision, monitored, approvals, writes, .. } = policy.judge_example(example)?;
    let report = |own: &Monitored| {
        format!("{} would {} it", code(own.rule.split_once(':').unwrap_or_default().1), own.would.name())
    };
    Some(json!({
        "now": example.now.map(|now| time::text(Moment::At(now))),
        "monitored": monitored.iter().flatten().map(report).collect::<IndexSet<_>>(),
        "name": line(&example.name),
        "input": json_block(&example.input),
        "denied": matches!(decision, Decision::Deny(_)),
        "is_held": !approvals.is_empty(),
        "writes": writes.iter().map(|write| code(&write.key)).collect::<Vec<_>>(),
        "reasons": decision.reasons().iter().map(|reason| line(reason)).collect::<Vec<_>>(),
        "payload": decision.payload().and_then(json_block),
    }))
}

/// The arguments or the response of an example that is rewritten, before and after.
pub fn rewrite(policy: &CompiledPolicy, example: &Example) -> Option<[String; 2]> {
    let decision = policy.judge_example(example)?.decision;
    let after = Document::parse(decision.payload()?.as_bytes()).ok()?;
    let input = Document::parse(example.input.as_bytes()).ok()?;
    let call = Call::new(input.root());
    let is_request =
        policy.members.iter().find(|member| call.is(member.direction))?.direction == Direction::Ingress;
    let before = input
        .root()
        .get("payload")
        .and_then(|payload| if is_request { payload.get("args") } else { Some(payload) });
    Some([before.map_or("{}".to_owned(), |before| indented(before, 0)), indented(after.root(), 0)])
}

/// JSON with short values on one line. Numbers keep their spelling.
fn indented(json: Json, depth: usize) -> String {
    let members = json
        .members()
        .into_iter()
        .map(|(key, value)| format!("{}: {}", quote(&key), indented(value, depth + 1)));
    let parts: Vec<_> = members.chain(json.items().map(|item| indented(item, depth + 1))).collect();
    let (opener, closer) = match json.kind() {
        Kind::Object => ('{', '}'),
        Kind::Array => ('[', ']'),
        _ => return json.as_str().map_or(json.raw().to_owned(), |text| quote(&text)),
    };
    if depth > 0 && parts.iter().map(|part| part.len() + 2).sum::<usize>() < 80 || parts.is_empty() {
        return format!("{opener}{}{closer}", parts.join(", "));
    }
    let indent = "  ".repeat(depth);
    format!("{opener}\n{indent}  {}\n{indent}{closer}", parts.join(&format!(",\n{indent}  ")))
}
