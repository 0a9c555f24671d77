//! Finds paths in specs that no covered tool has, and tools that have a fenced argument and are not covered.

use std::collections::{BTreeMap, HashMap};

use gatewright_core::diagnostic::{Diagnostic, nearest, quoted};
use gatewright_core::{Argument, CompiledPolicy, describe};
use gatewright_policy::{Scope, ToolList};

use super::ListedTool;
use super::schema::reach;

/// `covered` says for each of `tools` whether a list covers it.
pub(super) fn warnings(
    tools: &[ListedTool],
    policies: &[&CompiledPolicy],
    covered: impl Fn(&ToolList) -> Vec<bool>,
) -> Vec<Diagnostic> {
    let (mut warnings, mut known) = (Vec::new(), HashMap::new());
    // By path: where it is fenced, and which tools some fence on it covers.
    let mut fences = BTreeMap::<_, (&Argument, Vec<bool>)>::new();
    for argument in policies.iter().flat_map(|policy| &policy.outlines).flat_map(|outline| &outline.arguments)
    {
        let is_covered = known
            .entry(argument.scope.tools())
            .or_insert_with_key(|list| list.map_or(vec![true; tools.len()], &covered));
        let own: Vec<_> = tools
            .iter()
            .zip(&*is_covered)
            .filter(|(_, is_covered)| **is_covered)
            .map(|(tool, _)| tool)
            .collect();
        warnings.extend(unknown_path(argument, &own));
        if argument.is_fenced {
            let (_, all) =
                fences.entry(describe::path(&argument.path)).or_insert((argument, is_covered.clone()));
            all.iter_mut().zip(&*is_covered).for_each(|(any, own)| *any |= own);
        }
    }
    for (path, (argument, is_covered)) in fences {
        let left_out = tools
            .iter()
            .zip(is_covered)
            .filter(|(tool, is_covered)| !is_covered && reach(&tool.schema, &argument.path).is_declared);
        warnings.extend(left_out.map(|(tool, _)| {
            let message = format!(
                "the tool {} takes {} too, and the fence does not cover it",
                quoted(&tool.name),
                quoted(&path)
            );
            argument
                .place
                .warning(message, "add it to the rule's `tools`, or leave `tools` out to fence every tool")
        }));
    }
    warnings.dedup();
    warnings
}

fn unknown_path(argument: &Argument, covered: &[&ListedTool]) -> Option<Diagnostic> {
    let (path, reaches) = (
        describe::path(&argument.path),
        Vec::from_iter(covered.iter().map(|tool| reach(&tool.schema, &argument.path))),
    );
    // A resource's address is no tool's argument.
    let is_of_resources = argument.scope == Scope::Everything && path == "uri";
    if is_of_resources || reaches.is_empty() || reaches.iter().any(|reach| reach.is_declared || reach.is_open)
    {
        return None;
    }
    let near =
        reaches.iter().find_map(|reach| nearest(reach.missing.as_deref()?, reach.neighbours.iter().copied()));
    let hint = near.map_or("correct it, or remove it if it is meant for another server".to_owned(), |key| {
        format!("did you mean {}?", quoted(key))
    });
    let file = &covered[0].place.source.path;
    Some(
        argument.place.warning(
            format!("no tool in {file} that this rule covers has the argument {}", quoted(&path)),
            hint,
        ),
    )
}
