//! Patterns that are compiled on first use, and matched at the start of a text.

use std::sync::OnceLock;

use gatewright_policy::re2::Node;
use regex_automata::util::pool::Pool;
use regex_automata::{Anchored, Input, MatchKind};

use super::automaton::{Automaton, States};
use crate::Pattern;

pub(super) struct Prefix {
    node: Box<dyn Fn() -> Node + Send + Sync>,
    compiled: OnceLock<(Pattern, Automaton)>,
    states: Pool<Option<States>>,
}

impl std::fmt::Debug for Prefix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (self.node)().fmt(f)
    }
}

impl Prefix {
    pub(super) fn lazy(node: impl Fn() -> Node + Send + Sync + 'static) -> Self {
        Self { node: Box::new(node), compiled: OnceLock::new(), states: Pool::new(|| None) }
    }

    pub(super) fn is_compiled(&self) -> bool {
        self.compiled.get().is_some()
    }

    /// For a pattern in Go's syntax that Rego shares.
    pub(super) fn known(source: &str) -> Self {
        let source = source.to_owned();
        Self::lazy(move || Node::known(&source))
    }

    /// The length of the match with which `text` begins.
    pub(super) fn length(&self, text: &[u8]) -> Option<usize> {
        self.match_end::<false>(text)
    }

    pub(super) fn begins(&self, text: &[u8]) -> bool {
        self.match_end::<true>(text).is_some()
    }

    fn match_end<const ANY: bool>(&self, text: &[u8]) -> Option<usize> {
        let (pattern, automaton) = self.compiled.get_or_init(|| {
            let pattern = Pattern::from((self.node)());
            let automaton = Automaton::new(&pattern.hir(), MatchKind::LeftmostFirst);
            (pattern, automaton)
        });
        let (mut states, mut length) = (self.states.get(), None);
        let states = states.get_or_insert_with(|| automaton.states());
        match automaton.run::<ANY>(states, text, 0, |at, ends| length = if ends { Some(at) } else { length })
        {
            Some(_) => length,
            None => pattern.regex().find(Input::new(text).anchored(Anchored::Yes)).map(|found| found.end()),
        }
    }
}
