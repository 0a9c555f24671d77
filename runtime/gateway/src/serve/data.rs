//! The policies and adapters, as the tree of documents that OPA would make of their Rego.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use gatewright_eval::InputError;
use gatewright_eval::json::{Document, Json};
use gatewright_mcp::json::Object;

use super::adapters::Adapter;
use super::package::{Package, Packages, Question};
use crate::observe::{Effects, Telemetry};

pub struct Data {
    pub root: Node,
    pub revision: String,
}

#[derive(Default)]
pub struct Node {
    own: Option<Answerer>,
    children: BTreeMap<String, Node>,
}

enum Answerer {
    Policy(Arc<Package>),
    Adapter(Adapter),
}

pub enum Unanswered {
    Input(InputError),
    TooLarge,
}

impl From<InputError> for Unanswered {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl Data {
    pub fn new(loaded: Packages, revision: String, telemetry: &Telemetry) -> Self {
        let (mut root, mut asked) = (Node::default(), Vec::new());
        for interpreter in loaded.policies {
            let id = interpreter.policy().id();
            let package = Arc::new(Package { tally: telemetry.metrics.tally(&id), id, interpreter });
            asked.extend(loaded.for_adapters.contains(&package.id).then(|| package.clone()));
            let path = package.interpreter.policy().package.clone();
            root.node(path).own = Some(Answerer::Policy(package));
        }
        for (path, adapter) in Adapter::all(&asked, loaded.consumer_tags, &loaded.gaps) {
            root.node(path).own = Some(Answerer::Adapter(adapter));
        }
        Self { root, revision }
    }
}

impl Node {
    fn node(&mut self, path: Vec<String>) -> &mut Self {
        path.into_iter().fold(self, |node, part| node.children.entry(part).or_default())
    }

    /// The document at `path` as JSON text, unless it is undefined. Each policy below the path may repeat
    /// the input, so no more of them is asked once their documents pass `room` bytes.
    pub fn query(
        &self,
        path: &[Cow<str>],
        input: Option<Json>,
        question: Question,
        mut room: usize,
    ) -> Result<Option<String>, Unanswered> {
        if let Some(child) = path.first().and_then(|first| self.children.get(&**first)) {
            return child.query(&path[1..], input, question, room);
        }
        let own = self.own.as_ref().map(|own| own.answer(input, question)).transpose()?;
        if path.is_empty() && self.children.is_empty() {
            return Ok(own);
        }
        let own = Document::parse(own.as_deref().unwrap_or("{}").as_bytes())?;
        if !path.is_empty() {
            return Ok(within(own.root(), path));
        }
        let mut all = Object::of(own.root());
        for (name, child) in &self.children {
            if room == 0 {
                return Err(Unanswered::TooLarge);
            }
            let document = child.query(&[], input, question, room)?.unwrap_or_default();
            room = room.saturating_sub(document.len());
            all.push(name, document);
        }
        Ok(Some(all.text()))
    }
}

impl Answerer {
    fn answer(&self, input: Option<Json>, question: Question) -> Result<String, InputError> {
        let package = match self {
            Self::Adapter(adapter) => return adapter.answer(input, question),
            Self::Policy(package) => package,
        };
        let effects = Effects::default();
        let judge =
            |text: &str| Document::parse(text.as_bytes()).map(|own| package.judge(own.root(), &effects));
        let judgement = match input {
            // The evaluator would unwrap this once more, and Rego would not.
            Some(input) if input.get("input").is_some() => judge(&Object::of(input).without("input").text())?,
            Some(input) => package.judge(input, &effects),
            None => judge("null")?,
        };
        question.report(&package.id, input, judgement.decision.is_allowed(), &effects);
        Ok(judgement.into_json())
    }
}

fn within(document: Json, path: &[Cow<str>]) -> Option<String> {
    let found = path
        .iter()
        .try_fold(document, |value, key| value.get(key).or_else(|| value.items().nth(key.parse().ok()?)));
    found.map(|value| value.raw().to_owned())
}
