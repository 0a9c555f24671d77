//! The classes that an audit log masks, in the form in which the log states them.

use gatewright_policy::{Class, Mask, Policy, Regex};
use serde_json::{Map, Value, json};

use crate::diagnostic::{Diagnostic, Source};
use crate::library::LIBRARY;
use crate::lower::{Choices, ListFiles, Settings};

const PLAIN_TOKEN: &str = "[REDACTED]";

/// The policy's own classes as a spec defines them, and the names of the built-in ones.
pub fn stated(policy: Option<&Policy>) -> Value {
    let mut own = Map::new();
    let used = policy.iter().flat_map(|policy| policy.classes());
    for class in used.clone() {
        let defined = definition(class);
        let finds_the_same = |known: &Class| {
            let Class { mask, pseudonym, except_keys, .. } = class.clone();
            Class { mask, pseudonym, except_keys, ..known.clone() } == *class
        };
        let is_known = LIBRARY.classes.get(&class.name).is_some_and(|known| finds_the_same(&known.class))
            || own.values().any(|known| *known == defined);
        if !is_known {
            let is_taken = own.contains_key(&class.name) || LIBRARY.classes.contains_key(&class.name);
            own.insert(
                if is_taken { format!("{}_{}", class.name, own.len()) } else { class.name.clone() },
                defined,
            );
        }
    }
    let mut classes = json!({"own": own, "built_in": LIBRARY.classes.keys().collect::<Vec<_>>()});
    // A policy that does not tell what kind of thing it masked gets a log that does not either.
    if used.clone().any(|class| class.keys.is_empty() && class.mask == Mask::Token(PLAIN_TOKEN.into())) {
        classes["token"] = PLAIN_TOKEN.into();
    }
    classes
}

/// A class as a spec defines it.
pub fn definition(class: &Class) -> Value {
    let mut defined = match &class.mask {
        Mask::Token(token) => json!({"token": token}),
        Mask::Keep { first, last } => json!({"keep": {"first": first, "last": last}}),
    };
    let sources = |patterns: &[Regex]| -> Vec<_> {
        patterns.iter().map(|pattern| pattern.source().to_owned()).collect()
    };
    let lists = [
        ("pattern", &sources(&class.patterns)),
        ("label", &class.labels),
        ("keys", &class.keys),
        ("not_keys", &class.not_keys),
        ("except", &sources(&class.except)),
        ("except_unquoted", &sources(&class.except_unquoted)),
    ];
    for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        defined[key] = json!(list);
    }
    if !class.within.is_empty() {
        let within = class
            .within
            .iter()
            .map(|own| json!({"region": own.region.source(), "pattern": own.pattern.source()}));
        defined["within"] = within.collect();
    }
    if let Some(check) = class.check {
        defined["check"] = format!("{check:?}").to_lowercase().into();
    }
    defined
}

/// The classes that [`stated`] describes.
pub fn read(stated: &Value) -> Result<Vec<Class>, Diagnostic> {
    let names = stated["built_in"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut classes: Vec<_> =
        names.filter_map(|name| Some(LIBRARY.classes.get(name)?.class.clone())).collect();
    if let Some(token) = stated["token"].as_str() {
        classes.iter_mut().for_each(|class| class.mask = Mask::Token(token.to_owned().into()));
    }
    let mut diagnostics = Vec::new();
    if let Some(own) = stated["own"].as_object().filter(|own| !own.is_empty()) {
        let source = Source::new("the log's classes", &format!("{:#}", json!({"classes": own})));
        let settings =
            Settings::read(Some(&source), &ListFiles::new(), &Choices::default(), &mut diagnostics);
        classes.extend(settings.classes.values().map(|definition| definition.class.clone()));
    }
    diagnostics.into_iter().find(Diagnostic::is_error).map_or(Ok(classes), Err)
}
