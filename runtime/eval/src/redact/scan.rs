//! Applies a stage's passes to one string.

use std::cell::RefCell;
use std::ops::Range;

use regex_automata::util::pool::Pool;
use regex_syntax::hir::{Hir, Look};

use super::banks::{self, Candidates};
use super::finder::{Finder, States};
use super::fingerprint::Filter;
use super::view::View;
use super::{Mask, Pass, Sweep, check, mend};
use crate::json;
use crate::kernels::{self, Hits, Tables};

/// Buffers that grew for a text larger than this are not kept for the next one.
const MAX_KEPT_BYTES: usize = 4 << 20;

/// A part of the view that is replaced by the text with index `replacement`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
    pub replacement: u32,
}

impl Span {
    pub(super) fn new(range: Range<usize>, replacement: usize) -> Self {
        Self { start: range.start as u32, end: range.end as u32, replacement: replacement as u32 }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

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
    spans: Vec<Span>,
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
        let Subject { source, is_escaped, key } = subject;
        buffers.view.read(source.as_bytes(), is_escaped);
        let kept = self.find_spans(buffers, sweep, key);
        let Buffers { view, spans, hits } = buffers;
        if spans.is_empty() {
            return false;
        }
        let needs_mending = mend::is_needed(sweep.stage.mend, view.bytes(), spans);
        // A large text gives up each buffer as soon as it can, to keep the peak of memory low.
        let is_large = source.len() > MAX_KEPT_BYTES;
        if is_large {
            *hits = Vec::new();
            if !needs_mending {
                view.drop_bytes();
            }
        }
        spans.sort_by_key(|span| span.start);
        let replacement = |index: u32| match self.tokens.get(index as usize) {
            Some(token) => token[usize::from(is_escaped)].as_str(),
            None => &kept[index as usize - self.tokens.len()],
        };
        if !needs_mending {
            let mut offsets: Vec<_> = spans.iter().flat_map(|span| [span.start, span.end]).collect();
            let indices: Vec<_> = spans.iter().map(|span| span.replacement).collect();
            if is_large {
                *spans = Vec::new();
            }
            return splice(view, subject, &mut offsets, indices.iter().map(|&index| replacement(index)), out);
        }
        view.read(source.as_bytes(), is_escaped);
        let (mut offsets, edits) =
            mend::edits(sweep.stage.mend, view.bytes(), spans, usize::from(is_escaped), |span| {
                replacement(span.replacement)
            });
        if is_large {
            *spans = Vec::new();
            view.drop_bytes();
        }
        // Mending can put back what a mask took.
        let start = out.len();
        let changed = splice(view, subject, &mut offsets, edits.iter(), out) && out[start..] != *source;
        out.truncate(if changed { out.len() } else { start });
        changed
    }

    /// Runs each pass, masking the view as it goes. Returns the replacements that are no tokens.
    fn find_spans(
        &self,
        Buffers { view, hits, spans }: &mut Buffers,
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
        spans.clear();
        let mut kept = Vec::new();
        let mut loaded_bank = None;
        for (index, (search, (states, inner_states))) in
            self.searches.iter().zip(all_states.iter_mut()).enumerate()
        {
            let (pass, text, first_new) = (&passes[index], view.bytes(), spans.len());
            if !sweep.live.has(index)
                || text.len() < search.shortest
                || pass.key.as_ref().is_some_and(|label| !label.is_match(key))
            {
                continue;
            }
            let mut mask = |range: Range<usize>| {
                let replacement = if let Mask::Keep { first, last } = pass.mask {
                    kept.push(check::keep_ends(&text[range.clone()], first, last));
                    passes.len() + kept.len() - 1
                } else {
                    index
                };
                spans.push(Span::new(range, replacement));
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
                    }
                    if !hits.is_empty() {
                        search.outer.find(states, text, candidates.starts(hits, text), found);
                    }
                }
            }
            spans[first_new..].iter().for_each(|span| view.mask(span.range()));
        }
        kept
    }
}

/// Appends the text with its `edits`, unless they change nothing. `offsets` has their ends in the view, in order.
fn splice<'e>(
    view: &View,
    subject: Subject,
    offsets: &mut [u32],
    edits: impl Iterator<Item = &'e str> + Clone,
    out: &mut String,
) -> bool {
    let (source, before) = (subject.source, out.len());
    out.reserve(source.len() + edits.clone().map(str::len).sum::<usize>() + 128);
    view.to_source_offsets(offsets);
    let (mut copied, mut changed) = (0, false);
    for (&[start, end], replacement) in offsets.as_chunks().0.iter().zip(edits) {
        changed = changed || differs(&source[start as usize..end as usize], replacement, subject.is_escaped);
        out.push_str(&source[copied..start as usize]);
        out.push_str(replacement);
        copied = end as usize;
    }
    if changed {
        out.push_str(&source[copied..])
    } else {
        out.truncate(before)
    }
    changed
}

fn differs(a: &str, b: &str, is_escaped: bool) -> bool {
    a != b
        && (!is_escaped
            || !(a.contains('\\') || b.contains('\\'))
            || json::string::unescape(a) != json::string::unescape(b))
}
