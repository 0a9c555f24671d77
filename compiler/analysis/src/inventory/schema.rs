//! Follows a spec's path through a tool's JSON Schema.

use std::collections::HashSet;

use gatewright_policy::Step;
use serde_json::Value;

/// What a schema says of a path.
#[derive(Debug, Default)]
pub(super) struct Reach<'s> {
    /// The schema names each key of the path.
    pub is_declared: bool,
    /// The path leads into a part that may hold anything, such as a free map or JSON in a string.
    pub is_open: bool,
    /// The keys that stand where the path's first missing key was sought.
    pub neighbours: Vec<&'s str>,
    pub missing: Option<String>,
}

/// The schemas that `schemas` stand for, with references and choices resolved. A reference may lead in a circle.
fn alternatives<'s>(mut schemas: Vec<&'s Value>, root: &'s Value) -> Vec<&'s Value> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(schema) = schemas.pop() {
        if !seen.insert(std::ptr::from_ref(schema)) {
            continue;
        }
        let target = schema["$ref"].as_str().and_then(|pointer| root.pointer(pointer.strip_prefix('#')?));
        let choices =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        let before = schemas.len();
        schemas.extend(target.into_iter().chain(choices));
        if schemas.len() == before || schema["properties"].is_object() {
            found.push(schema);
        }
    }
    found
}

fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema["properties"].as_object().into_iter().flatten().map(|(key, own)| (key.as_str(), own))
}

/// Whether keys that it does not name may hold something. Servers seldom close an object that lists its keys.
fn is_open(schema: &Value) -> bool {
    let may_be = |name: &str| {
        schema["type"] == name
            || schema["type"].as_array().is_some_and(|all| all.iter().any(|own| own == name))
    };
    let lists_keys = schema["properties"].is_object();
    let is_untyped = schema["type"].is_null() && !lists_keys && schema["items"].is_null();
    let is_free = schema["additionalProperties"].is_object() || schema["additionalProperties"] == true;
    is_untyped
        || is_free
        || (may_be("object") && !lists_keys)
        || (may_be("string") && schema["enum"].is_null())
}

pub(super) fn reach<'s>(root: &'s Value, path: &[Step<String>]) -> Reach<'s> {
    let (mut here, mut reach) = (vec![root], Reach::default());
    for step in path {
        here = alternatives(here, root);
        reach.is_open |= here.iter().any(|schema| is_open(schema));
        let named = || here.iter().copied().flat_map(properties);
        let next: Vec<_> = match step {
            Step::Key(key) => named().filter(|(own, _)| own == key).map(|(_, own)| own).collect(),
            Step::Glob(glob) => named()
                .filter(|(own, _)| gatewright_eval::text::matches_glob(glob, own))
                .map(|(_, own)| own)
                .collect(),
            Step::Children => named()
                .map(|(_, own)| own)
                .chain(here.iter().filter_map(|schema| schema.get("items")))
                .collect(),
            Step::Leaves | Step::Objects | Step::Names => return Reach { is_open: true, ..reach },
        };
        if next.is_empty() {
            let missing = if let Step::Key(key) = step { Some(key.clone()) } else { None };
            return Reach { neighbours: named().map(|(key, _)| key).collect(), missing, ..reach };
        }
        here = next;
    }
    Reach { is_declared: true, ..reach }
}
