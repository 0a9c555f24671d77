//! Applies a stage's passes to one string.

use std::cell::RefCell;
use std::ops::Range;

use regex_automata::util::pool::Pool;
use regex_syntax::hir::{Hir, Look};

use super::banks::{self, Candidates};
use super::filter::Filter;
use super::finder::{Finder, States};
use super::splice::{Span, Splice};
use super::view::View;
use super::{Mask, Pass, Sweep, check, mend};
use crate::kernels::{self, BUCKETS, Hits, Tables};

/// Buffers that grew for a text larger than this are not kept for the next one.
const MAX_KEPT_BYTES: usize = 4 << 20;

/// A text to redact.
#[derive(Clone, Copy)]
pub(super) struct Subject<'s> {
    pub source: &'s str,
    /// Whether it is still what stands between a JSON string's quotes.
    pub is_escaped: bool,
    pub key: &'s str,
}

#[derive(Default)]
struct Buffers {
    view: View,
    hits: Vec<Hits>,
    /// The start and end of each mask. Spans are larger, so they wait until the hits can be freed.
    masks: Vec<[u32; 2]>,
    masks_by_pass: Vec<(usize, Range<usize>)>,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

/// Where a pass looks for its matches.
#[derive(Debug)]
enum Places {
    Start,
    Fingerprints(Candidates),
    Everywhere,
}

#[derive(Debug)]
struct Search {
    outer: Finder,
    /// The class's own pattern, where `outer` finds a scope.
    inner: Option<Finder>,
    places: Places,
    shortest: usize,
}

type AllStates = Vec<(States, Option<States>)>;

/// A stage's passes, compiled.
pub(super) struct Scanner {
    searches: Vec<Search>,
    banks: Vec<Tables>,
    /// Each pass's token, as it is and escaped for a JSON string.
    tokens: Vec<[String; 2]>,
    shortest: usize,
    states: Pool<AllStates>,
}

impl std::fmt::Debug for Scanner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scanner").field("searches", &self.searches).finish_non_exhaustive()
    }
}

impl Scanner {
    pub(super) fn new(passes: &[Pass]) -> Self {
        let patterns: Vec<_> = passes.iter().map(|pass| pass.outer().hir()).collect();
        let is_anchored = |hir: &Hir| hir.properties().look_set_prefix().contains(Look::Start);
        let filters: Vec<_> =
            patterns.iter().map(|hir| if is_anchored(hir) { None } else { Filter::derive(hir) }).collect();
        let (banks, candidates) = banks::pack(&filters);
        let search = |((pass, hir), candidates): ((&Pass, &Hir), Option<Candidates>)| {
            let own_hir = pass.scope.as_ref().map(|_| pass.pattern.hir());
            Search {
                outer: Finder::new(pass.outer(), hir),
                inner: own_hir.as_ref().map(|own_hir| Finder::new(&pass.pattern, own_hir)),
                places: candidates.map_or(
                    if is_anchored(hir) { Places::Start } else { Places::Everywhere },
                    Places::Fingerprints,
                ),
                shortest: hir
                    .properties()
                    .minimum_len()
                    .unwrap_or(0)
                    .max(own_hir.and_then(|own| own.properties().minimum_len()).unwrap_or(1)),
            }
        };
        let searches: Vec<_> = passes.iter().zip(&patterns).zip(candidates).map(search).collect();
        let token = |pass: &Pass| {
            if let Mask::Token(token) = &pass.mask {
                [0, 1].map(|depth| mend::escaped(token, depth))
            } else {
                Default::default()
            }
        };
        let shortest = searches.iter().map(|search| search.shortest).min().unwrap_or(usize::MAX);
        Self {
            searches,
            banks,
            tokens: passes.iter().map(token).collect(),
            shortest,
            states: Pool::new(Vec::new),
        }
    }

    #[inline]
    pub(super) fn redact(&self, sweep: Sweep, subject: Subject, out: &mut String) -> bool {
        subject.source.len() >= self.shortest
            && BUFFERS.with_borrow_mut(|buffers| {
                let changed = self.redact_with(buffers, sweep, subject, out);
                if subject.source.len() > MAX_KEPT_BYTES {
                    *buffers = Buffers::default();
                }
                changed
            })
    }

    fn redact_with(&self, buffers: &mut Buffers, sweep: Sweep, subject: Subject, out: &mut String) -> bool {
        buffers.view.read(subject.source.as_bytes(), subject.is_escaped);
        let kept = self.find_masks(buffers, sweep, subject.key);
        let Buffers { view, hits, masks, masks_by_pass } = buffers;
        if masks.is_empty() {
            return false;
        }
        // A large text gives up each buffer as soon as it can, to keep the peak of memory low.
        let is_large = subject.source.len() > MAX_KEPT_BYTES;
        if is_large {
            *hits = Vec::new();
        }
        let (mut spans, mut next_kept) = (Vec::with_capacity(masks.len()), self.tokens.len()..);
        for (pass, own) in masks_by_pass.drain(..) {
            let is_kept = matches!(sweep.stage.passes[pass].mask, Mask::Keep { .. });
            spans.extend(masks[own].iter().map(|&[start, end]| {
                let replacement = is_kept.then(|| next_kept.next()).flatten().unwrap_or(pass);
                Span::new(start as usize..end as usize, replacement)
            }));
        }
        if is_large {
            *masks = Vec::new();
        }
        let replacement = |index: u32| match self.tokens.get(index as usize) {
            Some(token) => token[usize::from(subject.is_escaped)].as_str(),
            None => &kept[index as usize - self.tokens.len()],
        };
        Splice { view, subject, mend: sweep.stage.mend, is_large }.write(spans, replacement, out)
    }

    /// Runs each pass, masking the view as it goes. Returns the replacements that are no tokens.
    fn find_masks(
        &self,
        Buffers { view, hits, masks, masks_by_pass }: &mut Buffers,
        sweep: Sweep,
        key: &str,
    ) -> Vec<String> {
        let (passes, mut all_states) = (&sweep.stage.passes, self.states.get());
        if all_states.is_empty() {
            all_states.extend(
                self.searches
                    .iter()
                    .map(|search| (search.outer.states(), search.inner.as_ref().map(Finder::states))),
            );
        }
        masks.clear();
        masks_by_pass.clear();
        let mut kept = Vec::new();
        let (mut loaded_bank, mut found_buckets) = (None, [0; BUCKETS]);
        for (index, (search, (states, inner_states))) in
            self.searches.iter().zip(all_states.iter_mut()).enumerate()
        {
            let (pass, text, first_new) = (&passes[index], view.bytes(), masks.len());
            if !sweep.live.has(index)
                || text.len() < search.shortest
                || pass.key.as_ref().is_some_and(|label| !label.is_match(key))
            {
                continue;
            }
            let mut mask = |range: Range<usize>| {
                masks.push([range.start as u32, range.end as u32]);
                if let Mask::Keep { first, last } = pass.mask {
                    kept.push(check::keep_ends(&text[range], first, last));
                }
            };
            let mut record = |range: Range<usize>| match &pass.pieces {
                None if pass.accepts(&text[range.clone()]) => mask(range),
                None => {}
                Some(pieces) => {
                    for piece in pieces.find(&text[range.clone()], |piece| pass.accepts(piece)) {
                        mask(range.start + piece.start..range.start + piece.end);
                    }
                }
            };
            let found = |range: Range<usize>| match (&search.inner, &mut *inner_states) {
                (Some(inner), Some(states)) => {
                    let (scope, base) = (&text[range.clone()], range.start);
                    let everywhere = |at| (at < scope.len()).then_some(0..scope.len());
                    inner.find(states, scope, everywhere, |range| {
                        record(base + range.start..base + range.end)
                    });
                }
                _ => record(range),
            };
            match &search.places {
                Places::Start => search.outer.find(states, text, |at| (at == 0).then_some(0..1), found),
                Places::Everywhere => search.outer.find_from(text, 0, found),
                Places::Fingerprints(candidates) => {
                    if loaded_bank.replace(candidates.bank) != Some(candidates.bank) {
                        hits.clear();
                        kernels::find_fingerprints(&self.banks[candidates.bank], view.padded_bytes(), hits);
                        found_buckets = hits.iter().fold([0; BUCKETS], |all, block| {
                            std::array::from_fn(|bucket| all[bucket] | block.buckets[bucket])
                        });
                    }
                    if candidates.among(&found_buckets) != 0 {
                        search.outer.find(states, text, candidates.starts(hits, text), found);
                    }
                }
            }
            masks[first_new..].iter().for_each(|&[start, end]| view.mask(start as usize..end as usize));
            masks_by_pass.push((index, first_new..masks.len()));
        }
        kept
    }
}
