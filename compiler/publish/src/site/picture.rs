//! The steps of a call through a pipeline, for its picture.

use gatewright_core::CompiledPolicy;
use gatewright_core::describe::one_line;
use gatewright_emit::markdown;
use gatewright_policy::{Action, Direction, Member};
use serde_json::{Value, json};

use super::link;

/// What fits in a box.
const LINE_CHARS: usize = 40;

fn shortened(text: &str) -> String {
    let line = one_line(text);
    if line.chars().count() <= LINE_CHARS {
        line
    } else {
        line.chars().take(LINE_CHARS - 1).chain(['…']).collect()
    }
}

fn step(member: &Member, policy: &CompiledPolicy) -> Value {
    let verbs = member.all_rules().filter_map(|rule| match &rule.action {
        Action::Admit => None,
        Action::Deny { .. } => Some("may deny"),
        Action::Hold(_) => Some("asks for approval"),
        Action::Record(_) => Some("remembers"),
        Action::Edit { edit, .. } => {
            Some(if edit.operation.classes().is_empty() { "rewrites" } else { "redacts" })
        }
    });
    let verbs: std::collections::BTreeSet<_> = verbs.collect();
    let (side, class) =
        if member.direction == Direction::Ingress { ("Request", "ingress") } else { ("Response", "egress") };
    let does = if verbs.is_empty() { "only monitors".to_owned() } else { Vec::from_iter(verbs).join(", ") };
    let role = if member.is_companion() { "Companion of " } else { "" };
    json!({"link": link(policy), "label": shortened(&format!("{role}{}", policy.title)), "class": class, "note": format!("{side}: {does}")})
}

pub(super) fn context(pipeline: &CompiledPolicy, all: &[CompiledPolicy]) -> Value {
    let members = markdown::in_order(pipeline);
    let steps = |direction| {
        let own = members.iter().filter(move |member| member.direction == direction);
        own.filter_map(|member| Some(step(member, markdown::find(all, &member.id)?)))
    };
    let end = |label: &str| [json!({"link": null, "label": label})];
    let steps = end("The agent calls")
        .into_iter()
        .chain(steps(Direction::Ingress))
        .chain(end("The MCP server answers"))
        .chain(steps(Direction::Egress))
        .chain(end("The agent reads"));
    json!({"link": link(pipeline), "steps": steps.collect::<Vec<_>>()})
}
