//! Tries a few names on lists of tools, to choose the questions that are worth asking. No proof depends on it.

use gatewright_core::sample_names;
use gatewright_eval::{Tool, ToolMatcher};
use gatewright_policy::{Scope, ToolList};

/// Stands for a tool that no list names.
const UNLISTED: &str = "zq";

/// The tools that a tier or rule may cover.
pub struct Reach<'p> {
    scope: &'p Scope,
    matcher: Option<ToolMatcher>,
    /// For each entry of the list, the words that a name must hold to match it.
    words: Vec<Vec<String>>,
}

impl<'p> Reach<'p> {
    pub fn new(scope: &'p Scope) -> Self {
        let words = |name: &String| {
            name.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_ascii_lowercase).collect()
        };
        let names = scope.tools().into_iter().flat_map(|list| &list.names);
        let matcher = scope.tools().cloned().map(ToolMatcher::new);
        Self { scope, matcher, words: names.map(|(_, name)| words(name)).collect() }
    }

    /// Some of its tools.
    pub fn samples(&self) -> Vec<Sample> {
        let has_exceptions = self.scope.tools().is_some_and(|list: &ToolList| list.except.is_some());
        let names = self.scope.tools().map_or_else(|| vec![UNLISTED.to_owned()], sample_names);
        let samples = names
            .into_iter()
            .map(|name| Sample { lower: name.to_ascii_lowercase(), tool: Tool::new(name.into()) });
        samples.filter(|sample| !has_exceptions || self.may_cover(sample)).collect()
    }

    /// The words spare compiling and running the patterns of most lists.
    pub fn may_cover(&self, sample: &Sample) -> bool {
        let Some(matcher) = &self.matcher else { return *self.scope == Scope::Everything };
        self.words.iter().any(|words| words.iter().rev().all(|word| sample.lower.contains(word)))
            && matcher.may_cover(&sample.tool)
    }
}

pub struct Sample {
    tool: Tool<'static>,
    lower: String,
}
