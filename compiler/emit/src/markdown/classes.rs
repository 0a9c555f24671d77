//! Redaction classes, with what the real redactor makes of their samples.

use gatewright_core::library::LIBRARY;
use gatewright_core::{ClassDefinition, CompiledPolicy, describe};
use gatewright_eval::redact::Redactor;
use gatewright_policy::Class;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::links::{Home, Links};
use super::syntax::{code, prose};

/// The classes that `policy` uses, and that are not built in.
pub(super) fn own(policy: &CompiledPolicy) -> Vec<&ClassDefinition> {
    let is_built_in = |own: &ClassDefinition| {
        LIBRARY.classes.get(&own.class.name).is_some_and(|built_in| built_in.class == own.class)
    };
    let all = policy.outlines.iter().flat_map(|outline| &outline.classes).map(|own| (&own.class, &**own));
    all.filter(|(_, own)| !is_built_in(own)).collect::<IndexMap<_, _>>().into_values().collect()
}

/// A row for each class of `policy`, and each mask that a rule gives it.
pub(super) fn rows(policy: &CompiledPolicy, links: Links) -> IndexSet<[String; 4]> {
    let row = |class: &Class| {
        let definition = policy.definition(class)?;
        let or = |own: &Option<String>, usual: &str| own.as_deref().map_or(usual.to_owned(), prose);
        let is_masked = policy.rules().any(|(_, rule)| rule.redacted_classes().contains(class));
        let token = links.phrase(&describe::mask(&class.mask));
        Some([
            links.class(&class.name),
            or(&definition.description, "What its definition below says."),
            or(&definition.leaves, "Anything else."),
            match class.pseudonym {
                _ if !is_masked => "Nothing: a rule only tests for it".to_owned(),
                Some(_) => format!("A {}, or without a key {token}", links.term("pseudonym", "pseudonym")),
                None => token,
            },
        ])
    };
    policy.classes().into_iter().filter_map(row).collect()
}

pub(super) fn context(definition: &ClassDefinition, links: Links) -> Value {
    let ClassDefinition { class, description, leaves, samples } = definition;
    let redactor = (!samples.is_empty()).then(|| Redactor::new(std::slice::from_ref(class)));
    let samples = samples.iter().map(|sample| {
        let masked = redactor.as_ref().and_then(|redactor| redactor.redact_text(&sample.text, ""));
        [code(&sample.text), masked.map_or("unchanged".to_owned(), |masked| code(&masked))]
    });
    let detection = describe::detection(class).into_iter().map(Into::into);
    json!({
        "name": code(&class.name),
        "about": description.as_deref().map(prose),
        "leaves": leaves.as_deref().map(prose),
        "samples": samples.collect::<Vec<_>>(),
        "detection": links.list(&detection.collect::<Vec<_>>()),
    })
}

pub(super) fn built_in() -> Vec<Value> {
    LIBRARY
        .classes
        .values()
        .map(|class| context(class, Links { home: Home::Docs, own_classes: &[] }))
        .collect()
}
