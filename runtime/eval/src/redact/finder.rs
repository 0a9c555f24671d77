//! Finds a pattern's matches, leftmost first as RE2 does, from the places where one may start.

use std::ops::Range;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind};

use super::fingerprint::ByteSet;
use crate::Pattern;

/// Trying each start alone is quadratic at worst, so it gives way after this many steps a byte.
const STEPS_PER_BYTE: usize = 4;

#[derive(Debug)]
pub(super) struct Finder {
    pattern: Pattern,
    whole: DFA,
    first_bytes: ByteSet,
    /// For a pattern that ends with its `mask` group: what comes before it, and how it begins.
    before_mask: Option<(DFA, ByteSet)>,
    has_mask: bool,
}

/// The states that a [`Finder`] has built so far.
#[derive(Debug)]
pub(super) struct States {
    whole: Cache,
    before_mask: Option<Cache>,
}

impl Finder {
    pub(super) fn new(pattern: &Pattern, hir: &Hir) -> Self {
        let parts = if let HirKind::Concat(parts) = hir.kind() { parts } else { std::slice::from_ref(hir) };
        let mask = parts
            .iter()
            .position(|part| matches!(part.kind(), HirKind::Capture(group) if group.name.is_some()));
        let is_last =
            |&mask: &usize| parts[mask + 1..].iter().all(|part| part.properties().maximum_len() == Some(0));
        let before_mask = mask.filter(is_last).map(|mask| {
            (
                automaton(&Hir::concat(parts[..mask].to_vec()), MatchKind::All),
                ByteSet::first_of(&[&parts[mask]]),
            )
        });
        Self {
            pattern: pattern.clone(),
            whole: automaton(hir, MatchKind::LeftmostFirst),
            first_bytes: ByteSet::first_of(&[hir]),
            before_mask,
            has_mask: mask.is_some(),
        }
    }

    pub(super) fn states(&self) -> States {
        States {
            whole: self.whole.create_cache(),
            before_mask: self.before_mask.as_ref().map(|(dfa, _)| dfa.create_cache()),
        }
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
        let (mut at, mut steps) = (0, 0);
        while let Some(starts) = next_starts(at) {
            at = at.max(starts.start);
            while at < starts.end {
                let mut end = None;
                if self.first_bytes.contains(text[at]) {
                    if steps > STEPS_PER_BYTE * text.len() + 256 {
                        return self.find_from(text, at, found);
                    }
                    steps += run(&self.whole, &mut states.whole, text, at, |at| end = Some(at));
                }
                match end {
                    Some(end) => found(self.masked_part(states, text, std::mem::replace(&mut at, end)..end)),
                    None => at += 1,
                }
            }
        }
    }

    /// As [`find`](Self::find), with no filter.
    pub(super) fn find_from(&self, text: &[u8], start: usize, mut found: impl FnMut(Range<usize>)) {
        for whole in self.pattern.regex().find_iter(Input::new(text).range(start..)) {
            found(if self.has_mask { self.captured_mask(text, whole.range()) } else { whole.range() });
        }
    }

    #[inline]
    fn masked_part(&self, states: &mut States, text: &[u8], whole: Range<usize>) -> Range<usize> {
        if !self.has_mask {
            return whole;
        }
        if let (Some((dfa, first_bytes)), Some(cache)) = (&self.before_mask, &mut states.before_mask) {
            // Capture groups are slow, and needless where the mask can start at one place only.
            let (mut start, mut places) = (0, 0);
            run(dfa, cache, &text[..whole.end], whole.start, |at| {
                if at < whole.end && first_bytes.contains(text[at]) {
                    (start, places) = (at, places + 1);
                }
            });
            if places == 1 {
                return start..whole.end;
            }
        }
        self.captured_mask(text, whole)
    }

    fn captured_mask(&self, text: &[u8], whole: Range<usize>) -> Range<usize> {
        let regex = self.pattern.regex();
        let mut captures = regex.create_captures();
        regex.search_captures(&Input::new(text).range(whole.clone()).anchored(Anchored::Yes), &mut captures);
        captures.get_group_by_name("mask").map_or(whole, |span| span.range())
    }
}

#[expect(
    clippy::expect_used,
    reason = "no size limit is set, and the compiler prints only ASCII word boundaries"
)]
fn automaton(hir: &Hir, kind: MatchKind) -> DFA {
    let config = thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
    let nfa =
        thompson::Compiler::new().configure(config).build_from_hir(hir).expect("an automaton without limits");
    let config = DFA::config().match_kind(kind).skip_cache_capacity_check(true);
    DFA::builder().configure(config).build_from_nfa(nfa).expect("an automaton without limits")
}

/// Reports each place where a match from `start` ends, and returns the number of bytes read.
#[inline(always)]
#[expect(clippy::expect_used, reason = "the automaton has no quit bytes and never gives up")]
fn run(dfa: &DFA, cache: &mut Cache, text: &[u8], start: usize, mut ends_at: impl FnMut(usize)) -> usize {
    const TOTAL: &str = "an automaton that never gives up";
    let before = start.checked_sub(1).map(|at| text[at]);
    let mut state = dfa
        .start_state(cache, &start::Config::new().anchored(Anchored::Yes).look_behind(before))
        .expect(TOTAL);
    for (at, &byte) in (start..).zip(&text[start..]) {
        state = dfa.next_state(cache, state, byte).expect(TOTAL);
        if state.is_tagged() {
            if state.is_dead() {
                return at - start;
            }
            // A match shows one byte late, once the automaton has seen what follows it.
            if state.is_match() {
                ends_at(at);
            }
        }
    }
    if dfa.next_eoi_state(cache, state).expect(TOTAL).is_match() {
        ends_at(text.len());
    }
    text.len() - start
}
