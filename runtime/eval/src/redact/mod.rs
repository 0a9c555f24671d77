//! Redaction: finds identifiers in every string, number and key, and replaces them by tokens.
//!
//! All classes search the same decoded text and yield spans. Spans that overlap merge, and the text is rewritten
//! once. So no class can hide an identifier from another, and their order does not matter.

mod automaton;
pub mod base64_runs;
mod blob;
mod decoded;
pub mod fields;
mod finder;
mod groups;
mod json_text;
mod judge;
pub mod layouts;
mod names;
pub mod patterns;
mod prefilter;
mod prefix;
pub mod pseudonym;
pub mod reading;
mod scanner;
mod search;
mod spans;
pub mod structure;
mod tables;
mod tally;
mod text;
mod tokens;
mod tree;

use std::sync::OnceLock;

pub use decoded::RESERVED;
pub use decoded::decoded_text;
pub use gatewright_policy::{Check, Class, Mask, Regex, Within};
pub use groups::Groups;
use regex_automata::util::pool::Pool;
use tally::Tally;
use text::Compiled;
pub(crate) use tree::Scope;
use tree::{KnownNames, Walk};

use crate::json::Json;

/// The classes of one or more rules. Their patterns are compiled on first use.
pub struct Redactor {
    classes: Vec<Class>,
    /// For each rule, the indexes of its classes.
    rules: Vec<Vec<usize>>,
    compiled: OnceLock<Compiled>,
    known: Pool<KnownNames>,
}

impl Redactor {
    pub fn new(classes: &[Class]) -> Self {
        Self::for_rules(&[classes])
    }

    /// A redactor for several rules, of which each [redaction](Self::applying) may use some.
    pub fn for_rules(rules: &[&[Class]]) -> Self {
        let mut classes: Vec<Class> = Vec::new();
        let mut index = |class: &Class| {
            classes.iter().position(|known| known == class).unwrap_or_else(|| {
                classes.push(class.clone());
                classes.len() - 1
            })
        };
        let rules = rules.iter().map(|rule| rule.iter().map(&mut index).collect()).collect();
        Self { classes, rules, compiled: OnceLock::new(), known: Pool::new(KnownNames::default) }
    }

    /// A redaction by every class.
    pub fn all(&self) -> Redaction<'_> {
        Redaction { redactor: self, tally: Tally::new(self.classes.len(), true) }
    }

    /// A redaction by the classes of each rule for which `applies` has true.
    pub fn applying(&self, applies: &[bool]) -> Redaction<'_> {
        let mut tally = Tally::new(self.classes.len(), false);
        let rules = self.rules.iter().zip(applies).filter(|(_, applies)| **applies);
        rules.flat_map(|(classes, _)| classes).for_each(|&class| tally.classes[class].is_on = true);
        Redaction { redactor: self, tally }
    }

    /// `text`, the value of `key`, with its identifiers masked. None if it has none.
    pub fn redact_text(&self, text: &str, key: &str) -> Option<String> {
        self.all().text(text, key)
    }

    /// `value` as JSON text, with its identifiers masked. None if it has none.
    pub fn redact_json(&self, value: Json) -> Option<String> {
        self.all().json(value)
    }

    /// Whether anything would be masked in `text`, as the value of `key`.
    pub(crate) fn finds(&self, text: &str, key: &str) -> bool {
        self.all().walk(|walk| walk.masks_whole(text, key) || walk.text(text, key).is_some())
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.classes.iter().map(|class| &class.name)).finish()
    }
}

/// One use of a [`Redactor`]. It remembers which classes have masked something.
pub struct Redaction<'r> {
    redactor: &'r Redactor,
    tally: Tally,
}

impl<'r> Redaction<'r> {
    fn walk<T>(&self, run: impl FnOnce(&mut Walk) -> T) -> T {
        let compiled = self.redactor.compiled.get_or_init(|| Compiled::new(&self.redactor.classes));
        run(&mut Walk { compiled, tally: &self.tally, known: &mut self.redactor.known.get() })
    }

    /// `text`, the value of `key`, with its identifiers masked. None if it has none.
    pub fn text(&self, text: &str, key: &str) -> Option<String> {
        self.walk(|walk| walk.text(text, key))
    }

    /// `value` as JSON text, with its identifiers masked. None if it has none.
    pub fn json(&self, value: Json) -> Option<String> {
        self.json_in(value, Scope::Value { key: "" })
    }

    pub(crate) fn json_in(&self, value: Json, scope: Scope) -> Option<String> {
        self.walk(|walk| walk.json(value, scope))
    }

    /// The classes that have masked something so far.
    pub fn found(&self) -> impl Iterator<Item = &'r Class> {
        self.found_among(0..self.tally.classes.len())
    }

    /// Those of [`found`](Self::found) that belong to one of the redactor's rules.
    pub fn found_for(&self, rule: usize) -> impl Iterator<Item = &'r Class> {
        self.found_among(self.redactor.rules[rule].iter().copied())
    }

    /// Each class that has named a mask, and how many. Where matches overlap, the longest names their mask.
    pub fn counts(&self) -> impl Iterator<Item = (&'r Class, usize)> {
        let counts = self.tally.classes.iter().map(|class| class.masks.get());
        self.redactor.classes.iter().zip(counts).filter(|(_, count)| *count > 0)
    }

    /// Each pseudonym that was made since the last call, with its value. One that lost to a longer match is among them.
    pub fn take_pseudonyms(&self) -> Vec<(String, String)> {
        self.tally.pseudonyms.take()
    }

    fn found_among(&self, classes: impl Iterator<Item = usize>) -> impl Iterator<Item = &'r Class> {
        classes
            .filter(|&class| self.tally.classes[class].has_found.get())
            .map(|class| &self.redactor.classes[class])
    }
}
