//! Tells a word in a match from the same word in ordinary text, such as `://` in a URL with no password.

use std::sync::OnceLock;

use regex_automata::MatchKind;
use regex_automata::util::pool::Pool;
use regex_syntax::hir::{Hir, HirKind};

use crate::redact::automaton::{Automaton, States};
use crate::redact::view::Source;

/// A larger part of a pattern takes long to compile, and what comes before it says enough.
const MAX_NODES: usize = 64;

/// What every match of a pass has, from one of its words on.
#[derive(Debug)]
pub(super) struct Tail {
    pattern: Hir,
    automaton: OnceLock<Automaton>,
    states: Pool<Option<States>>,
}

impl Tail {
    /// It has no assertions, since it is not told what comes before it or where a string ends.
    pub(super) fn new(branches: &[Vec<&Hir>]) -> Self {
        let is_plain = |part: &&&Hir| part.properties().look_set().is_empty() && nodes(part) <= MAX_NODES;
        let branch = |parts: &Vec<&Hir>| {
            let parts = parts.iter().filter(|part| !matches!(part.kind(), HirKind::Look(_)));
            Hir::concat(parts.take_while(is_plain).map(|&part| part.clone()).collect())
        };
        let pattern = Hir::alternation(branches.iter().map(branch).collect());
        Self { pattern, automaton: OnceLock::new(), states: Pool::new(|| None) }
    }

    pub(super) fn may_start_at(&self, source: Source, start: usize, budget: &mut usize) -> bool {
        let automaton = self.automaton.get_or_init(|| Automaton::new(&self.pattern, MatchKind::All));
        automaton.may_match(
            self.states.get().get_or_insert_with(|| automaton.states()),
            source,
            start,
            budget,
        )
    }
}

fn nodes(hir: &Hir) -> usize {
    1 + hir.kind().subs().iter().map(nodes).sum::<usize>()
}
