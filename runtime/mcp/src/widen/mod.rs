//! Widens a tool's `outputSchema`, so that it admits what the policy makes of each result that it admitted.
//!
//! Clients reject a result that strays from its schema, and typed clients build their types from it. So a keyword goes
//! only if a rule may break it.

mod masks;
mod node;
mod walk;

use gatewright_eval::json::Json;
use gatewright_eval::{Tool, ToolMatcher};
use gatewright_policy::{Direction, Operation, Path, Policy, Site, Step};
use serde_json::Value;

use masks::Masks;
use node::Type;
use walk::{Change, Effect};

/// What a policy may do to structured results.
pub struct Widening {
    /// With the tools that each covers. None stands for all.
    changes: Vec<(Option<ToolMatcher>, Change)>,
}

impl Widening {
    pub fn new(policy: &Policy) -> Self {
        let mut changes = Vec::new();
        for (_, rule) in policy.rules().filter(|(member, _)| member.direction == Direction::Egress) {
            let Some((edit, effect)) = rule.edit().and_then(|edit| Some((edit, effect(&edit.operation)?)))
            else {
                continue;
            };
            let mut add = |path: Option<Path>, effect| {
                changes.push((rule.scope.tools().cloned().map(ToolMatcher::new), Change { path, effect }));
            };
            match &edit.site {
                Site::Results(path) => add(Some(path.clone()), effect),
                Site::Payload => add(None, effect),
                Site::Args(_) => continue,
            }
            for (key, value) in &edit.notice {
                add(Some(vec![Step::Key(key.clone())]), Effect::Writes(types_of([value])));
            }
        }
        Self { changes }
    }

    /// The schema to list, as JSON text. None if the tool must be listed without one.
    pub fn schema(&self, tool: &str, schema: Json) -> Option<String> {
        let tool = Tool::new(tool.into());
        let covering = self
            .changes
            .iter()
            .filter(|(tools, _)| tools.as_ref().is_none_or(|tools| tools.may_cover(&tool)));
        let changes: Vec<_> = covering.map(|(_, change)| change).collect();
        if changes.is_empty() {
            return Some(schema.raw().to_owned());
        }
        let original: Value = serde_json::from_str(schema.raw()).ok()?;
        let widened = walk::widened(&original, &changes)?;
        Some(if widened == original { schema.raw().to_owned() } else { widened.to_string() })
    }
}

fn types_of<'v>(values: impl IntoIterator<Item = &'v String>) -> Vec<Type> {
    values.into_iter().filter_map(|value| Some(Type::of(&serde_json::from_str(value).ok()?))).collect()
}

fn effect(operation: &Operation) -> Option<Effect> {
    Some(match operation {
        Operation::Set(value) | Operation::Default(value) => Effect::Writes(types_of([value])),
        Operation::Copy { .. } => Effect::Writes(vec![Type::String, Type::Number, Type::Boolean]),
        Operation::Clamp { min, max, invalid } => {
            Effect::Writes(types_of(min.iter().map(|(_, below)| below).chain(max).chain([invalid])))
        }
        Operation::ClampTime(_) => Effect::Writes(vec![Type::String, Type::Integer]),
        Operation::Wrap { .. } => Effect::Writes(vec![Type::String]),
        Operation::Remove => Effect::Removes,
        Operation::Truncate(_) | Operation::Filter { split: None, .. } => Effect::Shortens { members: false },
        Operation::Filter { split: Some(_), .. } => Effect::Shortens { members: true },
        Operation::Redact(classes) => Effect::Masks(Box::new(Masks::new(classes))),
        Operation::DropStructured => Effect::DropsAll,
        Operation::DropNonText => return None,
    })
}
