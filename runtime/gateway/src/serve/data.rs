//! The policies, as the tree of documents that OPA would make of their Rego.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use gatewright_core::ir::Policy;
use gatewright_eval::InputError;
use gatewright_eval::json::{Document, Json};

use super::metrics::{Metrics, Tally};
use crate::object::Object;

#[derive(Default)]
pub struct Data {
    package: Option<Package>,
    children: BTreeMap<String, Data>,
}

struct Package {
    policy: Policy,
    tally: Arc<Tally>,
}

impl Data {
    pub fn new(policies: Vec<Policy>, metrics: &Metrics) -> Self {
        let mut root = Self::default();
        for policy in policies {
            let node = root.node(policy.package());
            node.package = Some(Package { tally: metrics.tally(policy.id()), policy });
        }
        root
    }

    fn node(&mut self, path: Vec<String>) -> &mut Self {
        path.into_iter().fold(self, |node, part| node.children.entry(part).or_default())
    }

    /// The document at `path` as JSON text, unless it is undefined.
    pub fn query(&self, path: &[Cow<str>], input: Option<Json>) -> Result<Option<String>, InputError> {
        if let Some((first, rest)) = path.split_first() {
            if let Some(child) = self.children.get(&**first) {
                return child.query(rest, input);
            }
            let Some(package) = &self.package else { return Ok(None) };
            let document = package.decide(input)?;
            return Ok(within(Document::parse(document.as_bytes())?.root(), path));
        }
        let own = self.package.as_ref().map(|package| package.decide(input)).transpose()?;
        if self.children.is_empty() && own.is_some() {
            return Ok(own);
        }
        let own = Document::parse(own.as_deref().unwrap_or("{}").as_bytes())?;
        let mut all = Object::of(own.root());
        for (name, child) in &self.children {
            all.push(name, child.query(&[], input)?.unwrap_or_default());
        }
        Ok(Some(all.text()))
    }
}

impl Package {
    fn decide(&self, input: Option<Json>) -> Result<String, InputError> {
        let input = match input {
            // The evaluator would unwrap this once more, and Rego would not.
            Some(input) if input.get("input").is_some() => Object::of(input).without("input").text().into(),
            _ => Cow::Borrowed(input.map_or("null", Json::raw)),
        };
        let decision = self.policy.evaluate(input.as_bytes())?;
        self.tally.count(&decision);
        Ok(decision.to_json())
    }
}

fn within(document: Json, path: &[Cow<str>]) -> Option<String> {
    let found = path.iter().try_fold(document, |value, key| match (&*path[0], key.parse()) {
        // A set's members are their own keys.
        ("reasons", _) if value.get(key).is_none() => {
            value.items().find(|member| member.as_str().as_ref() == Some(key))
        }
        (_, Ok(index)) => value.items().nth(index).or(value.get(key)),
        _ => value.get(key),
    });
    found.map(|value| value.raw().to_owned())
}
