//! Masks what the proxy itself keeps or prints, with no exemption for any caller or tool.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use gatewright_core::ir::{Class, Condition, Edit, Effect, Member, Operation, Policy, Site};
use gatewright_core::library::LIBRARY;
use gatewright_core::walk::{Event, Observer};
use gatewright_core::{Project, Source};
use gatewright_eval::Decision;
use gatewright_eval::json::{Document, quote};
use gatewright_eval::redact::Mask;
use serde_json::{Map, Value, json};

use super::egress::{Egress, Shape};
use super::guard::derived;
use super::judge::{Caller, Judge, Topic};

/// Stands for what cannot be made safe.
const NOTHING: &str = "null";
const MAX_ROUNDS: usize = 5;
const PLAIN_TOKEN: &str = "[REDACTED]";

pub struct Scrubber {
    masks: Policy,
    removals: Policy,
}

/// A gateway input whose payload is a list, so that no key of `json` has a meaning of its own.
fn response_of(json: &str) -> String {
    format!(r#"{{"mode":"output","payload":[{json}]}}"#)
}

/// The policies' own classes as a spec defines them, and the names of the built-in ones.
pub fn classes_of(policies: &[&Policy]) -> Value {
    let mut own = Map::new();
    let used = policies.iter().flat_map(|policy| policy.classes());
    for class in used.clone() {
        let defined = definition(class);
        let is_known = LIBRARY.classes.get(&class.name).is_some_and(|known| known.patterns == class.patterns)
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

fn definition(class: &Class) -> Value {
    let mut defined = match &class.mask {
        Mask::Token(token) => json!({"token": token}),
        Mask::Keep { first, last } => json!({"keep": {"first": first, "last": last}}),
    };
    let patterns: Vec<_> = class.patterns.iter().map(|(source, _)| source.clone()).collect();
    let lists = [
        ("pattern", &patterns),
        ("label", &class.labels),
        ("keys", &class.keys),
        ("except", &class.exceptions),
    ];
    for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        defined[key] = json!(list);
    }
    if let Some(check) = class.check {
        defined["check"] = format!("{check:?}").to_lowercase().into();
    }
    defined
}

impl Scrubber {
    /// Masks `classes`, as [`classes_of`] gives them.
    pub fn new(classes: &Value) -> Result<Self> {
        let own = classes["own"].as_object().filter(|own| !own.is_empty());
        let mut spec = json!({"version": 1, "app": "audit", "name": "scrub", "direction": "egress"});
        // Built-in classes come first, since a broad pattern of the user's could split their matches.
        let mut rules = vec![json!({"name": "built-in", "redact": {"classes": classes["built_in"]}})];
        if let Some(token) = classes.get("token") {
            rules[0]["redact"]["token"] = token.clone();
        }
        if let Some(own) = own {
            rules.push(json!({"name": "own", "redact": {"classes": own.keys().collect::<Vec<_>>()}}));
            spec["classes"] = classes["own"].clone();
        }
        spec["rules"] = rules.into();
        let mut project = Project::compile(None, &[Source::new("classes", &format!("{spec:#}"))]);
        if let Some(error) = project.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            bail!("the redaction classes cannot be combined: {}", error.message);
        }
        let masks = project.policies.pop().context("there are no redaction classes")?;
        Ok(Self { removals: derived(&masks, |member| member.rules.clear())?, masks })
    }

    /// Also leaves out whatever `policy` leaves out of some caller's results.
    pub(super) fn with_removals(self, policy: &Policy) -> Result<Self> {
        let removals = derived(policy, |member| {
            (member.tiers, member.otherwise) = (Vec::new(), None);
            member.rules.retain(|rule| {
                matches!(
                    rule.effect,
                    Effect::Edit(
                        Edit {
                            site: Site::Results(_),
                            operation: Operation::Remove | Operation::Filter { .. },
                            ..
                        } | Edit { operation: Operation::DropNonText | Operation::DropStructured, .. }
                    )
                )
            });
            member.rules.iter_mut().for_each(|rule| rule.guard = Condition::ALWAYS);
        })?;
        Ok(Self { removals, ..self })
    }

    /// A result as it may be kept.
    pub(super) fn result(&self, topic: &Topic, shape: Shape, json: &str) -> String {
        let judge = Judge { caller: &Caller::new(Map::new()), topic, deciders: None };
        let egress = Egress { judge, whole: &self.removals, masks: &self.removals };
        let kept = |document: Document| Some(self.json(&egress.filter(shape, document.root()).ok()?));
        Document::parse(json.as_bytes()).ok().and_then(kept).unwrap_or_else(|| NOTHING.to_owned())
    }

    /// JSON text as it may be kept: no class matches anything in it.
    pub fn json(&self, json: &str) -> String {
        let mut kept = json.to_owned();
        // A token can give its neighbour the boundary that a pattern was missing.
        for _ in 0..MAX_ROUNDS {
            match self.masks.evaluate(response_of(&kept).as_bytes()) {
                Ok(Decision::Allow) => return kept,
                Ok(Decision::Transform(list)) => kept = list[1..list.len() - 1].to_owned(),
                _ => break,
            }
        }
        NOTHING.to_owned()
    }

    pub(super) fn text(&self, text: &str) -> String {
        serde_json::from_str(&self.json(&quote(text))).unwrap_or_default()
    }

    /// The classes that match something in JSON text.
    pub fn classes_in(&self, json: &str) -> Result<BTreeSet<String>> {
        let (input, found) = (response_of(json), Found::default());
        if self.masks.evaluate(input.as_bytes())?.payload().is_some() {
            _ = self.masks.observe(input.as_bytes(), &found)?;
        }
        Ok(found.0.into_inner())
    }
}

#[derive(Default)]
struct Found(RefCell<BTreeSet<String>>);

impl Observer for Found {
    fn observe(&self, _: &Member, event: Event) {
        if let Event::Class { name, .. } = event {
            self.0.borrow_mut().insert(name.to_owned());
        }
    }
}
