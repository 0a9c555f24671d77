//! Finds a pattern's matches, leftmost first as RE2 does, from the places where one may start.

use std::ops::Range;
use std::sync::OnceLock;

use gatewright_policy::re2::Node;
use regex_automata::util::pool::Pool;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind};

use super::automaton::{self, Automaton};
use super::prefilter::ByteSet;
use crate::Pattern;

/// Trying each start alone is quadratic at worst, so it gives way after this many steps a byte.
const STEPS_PER_BYTE: usize = 4;

#[derive(Debug)]
pub(super) struct Finder {
    pattern: Pattern,
    first_bytes: ByteSet,
    /// What comes before the group `mask`, if anything does, and the mask's first byte.
    before: Option<Automaton>,
    /// The mask and all after it.
    rest: Automaton,
    has_context_after: bool,
}

/// The states that a [`Finder`] has built so far.
#[derive(Debug)]
pub(super) struct States {
    before: Option<automaton::States>,
    rest: automaton::States,
}

/// What the automata made of one start.
enum Attempt {
    Failed,
    Masks(Range<usize>),
    /// There may be a match, and only a search with capture groups can tell its mask.
    Unsure,
}

impl Finder {
    pub(super) fn new(node: &Node) -> Self {
        let pattern = Pattern::from(node);
        let hir = &pattern.hir();
        let parts = if let HirKind::Concat(parts) = hir.kind() { parts } else { std::slice::from_ref(hir) };
        let mask = parts
            .iter()
            .position(|part| matches!(part.kind(), HirKind::Capture(group) if group.name.is_some()));
        let (before, rest) = parts.split_at(mask.unwrap_or(0));
        let automaton = |parts: &[Hir], kind| Automaton::new(&Hir::concat(parts.to_vec()), kind);
        Self {
            pattern,
            first_bytes: ByteSet::first_of(node),
            before: (!before.is_empty()).then(|| {
                let first_bytes =
                    ByteSet::first_of(node.mask()).bytes().map(|byte| ClassBytesRange::new(byte, byte));
                automaton(
                    &[before, &[Hir::class(Class::Bytes(ClassBytes::new(first_bytes)))]].concat(),
                    MatchKind::All,
                )
            }),
            rest: automaton(rest, MatchKind::LeftmostFirst),
            has_context_after: mask.is_some()
                && rest[1..].iter().any(|part| part.properties().maximum_len() != Some(0)),
        }
    }

    pub(super) fn states(&self) -> States {
        States { before: self.before.as_ref().map(Automaton::states), rest: self.rest.states() }
    }

    /// Reports the masked part of each match. `next_starts` gives the next places where a match
    /// may start, from the first that has not been tried.
    #[inline]
    pub(super) fn find(
        &self,
        states: &mut States,
        text: &[u8],
        mut next_starts: impl FnMut(usize) -> Option<Range<usize>>,
        mut found: impl FnMut(Range<usize>),
    ) {
        let (mut at, mut steps, budget) = (0, 0, STEPS_PER_BYTE * text.len() + 256);
        while let Some(starts) = next_starts(at) {
            at = at.max(starts.start);
            while at < starts.end {
                if at + 1 < starts.end && !self.first_bytes.contains(text[at]) {
                    at += 1;
                    continue;
                }
                let (mask, end) = match self.attempt(states, text, at, &mut steps).filter(|_| steps <= budget)
                {
                    None => return self.pattern.each_mask(text, at, found),
                    Some(Attempt::Failed) => (None, at + 1),
                    Some(Attempt::Masks(mask)) => (Some(mask.clone()), mask.end),
                    Some(Attempt::Unsure) => match self.captured(text, at) {
                        Some((mask, end)) => (Some(mask), end),
                        None => {
                            // It may have read to the end, so a few such searches use up the budget.
                            steps += (text.len() - at) / 8;
                            (None, at + 1)
                        }
                    },
                };
                if let Some(mask) = mask {
                    found(mask);
                }
                at = end;
            }
        }
    }

    /// As [`find`](Self::find), in a short text where a match may start anywhere.
    #[inline]
    pub(super) fn find_anywhere(&self, states: &mut States, text: &[u8], found: impl FnMut(Range<usize>)) {
        self.find(states, text, |at| (at < text.len()).then_some(0..text.len()), found);
    }

    pub(super) fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// None if an automaton gave up.
    #[inline(always)]
    fn attempt(&self, states: &mut States, text: &[u8], start: usize, steps: &mut usize) -> Option<Attempt> {
        let (Some(before), Some(before_states)) = (&self.before, &mut states.before) else {
            return self.attempt_rest(&mut states.rest, text, start, steps);
        };
        let (mut places, mut count) = ([0; 4], 0);
        let stopped = before.run::<false>(before_states, text, start, |at, ends| {
            if ends {
                places[count % 4] = at - 1;
                count += 1;
            }
        })?;
        *steps += stopped - start;
        if count >= 4 {
            return Some(Attempt::Unsure);
        }
        // Which place has priority matters only if the mask matches at more than one.
        let mut so_far = Attempt::Failed;
        for &place in &places[..count] {
            so_far = match (so_far, self.attempt_rest(&mut states.rest, text, place, steps)?) {
                (Attempt::Failed, only) | (only, Attempt::Failed) => only,
                _ => Attempt::Unsure,
            };
        }
        Some(so_far)
    }

    #[inline(always)]
    fn attempt_rest(
        &self,
        states: &mut automaton::States,
        text: &[u8],
        start: usize,
        steps: &mut usize,
    ) -> Option<Attempt> {
        let mut end = start;
        *steps +=
            self.rest.run::<false>(states, text, start, |at, ends| end = if ends { at } else { end })?
                - start;
        Some(match end > start {
            false => Attempt::Failed,
            true if self.has_context_after => Attempt::Unsure,
            true => Attempt::Masks(start..end),
        })
    }

    /// The mask and the end of the match at `start`.
    #[cold]
    fn captured(&self, text: &[u8], start: usize) -> Option<(Range<usize>, usize)> {
        let regex = self.pattern.regex();
        let mut groups = regex.create_captures();
        regex.search_captures(
            &Input::new(text).range(start..).anchored(regex_automata::Anchored::Yes),
            &mut groups,
        );
        Some((groups.get_group_by_name("mask")?.range(), groups.get_match()?.end()))
    }
}

/// A finder that is built when a text first has a candidate for it.
#[derive(Debug)]
pub(super) struct LazyFinder {
    pub node: Node,
    finder: OnceLock<Finder>,
}

impl LazyFinder {
    pub(super) fn new(node: Node) -> Self {
        Self { node, finder: OnceLock::new() }
    }

    #[inline]
    pub(super) fn get(&self) -> &Finder {
        self.finder.get_or_init(|| Finder::new(&self.node))
    }
}

/// A finder that keeps each thread's states itself. It is for matches that lie close together.
pub(super) struct Splitter {
    finder: LazyFinder,
    states: Pool<Option<States>>,
}

impl Splitter {
    pub(super) fn known(source: &str) -> Self {
        Self { finder: LazyFinder::new(Node::known(source)), states: Pool::new(|| None) }
    }

    /// Reports the masked part of each match in a part of `text`, which it reads as a text of its own.
    pub(super) fn each(&self, text: &[u8], within: Range<usize>, mut found: impl FnMut(Range<usize>)) {
        let (finder, mut states, offset) = (self.finder.get(), self.states.get(), within.start);
        let states = states.get_or_insert_with(|| finder.states());
        finder.find_anywhere(states, &text[within], |part| found(offset + part.start..offset + part.end));
    }
}
