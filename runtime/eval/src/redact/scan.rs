//! Applies a redactor's passes to one string.

use std::cell::RefCell;
use std::ops::Range;

use regex_automata::util::pool::Pool;
use regex_syntax::hir::Look;

use super::finder::{Finder, States};
use super::fingerprint::{Filter, Lead};
use super::kernels::{self, BUCKETS, Hits, Tables};
use super::view::View;
use super::{Mask, Pass, Redactor, check, mend};
use crate::json;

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
    Fingerprints { bank: usize, buckets: Range<usize>, lead: Lead },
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

/// A redactor's passes, compiled.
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
        let mut banks: Vec<Tables> = Vec::new();
        let mut used = BUCKETS;
        let mut place = |filter: Filter| {
            if used + filter.fingerprints.len() > BUCKETS {
                banks.push(Tables::default());
                used = 0;
            }
            let (bank, buckets) = (banks.len() - 1, used..used + filter.fingerprints.len());
            filter
                .fingerprints
                .iter()
                .zip(buckets.clone())
                .for_each(|(print, bucket)| print.add_to(&mut banks[bank], bucket));
            used = buckets.end;
            Places::Fingerprints { bank, buckets, lead: filter.lead }
        };
        let search = |pass: &Pass| {
            let outer = pass.scope.as_ref().unwrap_or(&pass.pattern);
            let (hir, own_hir) = (outer.hir(), pass.pattern.hir());
            let is_anchored = hir.properties().look_set_prefix().contains(Look::Start);
            Search {
                outer: Finder::new(outer, &hir),
                inner: pass.scope.as_ref().map(|_| Finder::new(&pass.pattern, &own_hir)),
                places: if is_anchored {
                    Places::Start
                } else {
                    Filter::derive(&hir).map_or(Places::Everywhere, &mut place)
                },
                shortest: own_hir.properties().minimum_len().unwrap_or(0).max(1),
            }
        };
        let searches: Vec<_> = passes.iter().map(search).collect();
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
    pub(super) fn redact(&self, redactor: &Redactor, subject: Subject, out: &mut String) -> bool {
        subject.source.len() >= self.shortest
            && BUFFERS.with_borrow_mut(|buffers| {
                let changed = self.redact_with(buffers, redactor, subject, out);
                if subject.source.len() > MAX_KEPT_BYTES {
                    *buffers = Buffers::default();
                }
                changed
            })
    }

    fn redact_with(
        &self,
        buffers: &mut Buffers,
        redactor: &Redactor,
        subject: Subject,
        out: &mut String,
    ) -> bool {
        let Subject { source, is_escaped, key } = subject;
        buffers.view.read(source.as_bytes(), is_escaped);
        let kept = self.find_spans(buffers, &redactor.passes, key);
        let Buffers { view, spans, hits } = buffers;
        if spans.is_empty() {
            return false;
        }
        let needs_mending = mend::is_needed(redactor.mend, view.bytes(), spans);
        if source.len() > MAX_KEPT_BYTES {
            *hits = Vec::new();
            if !needs_mending {
                view.drop_bytes();
            }
        }
        spans.sort_by_key(|span| span.start);
        let replacement = |span: Span| match self.tokens.get(span.replacement as usize) {
            Some(token) => token[usize::from(is_escaped)].as_str(),
            None => &kept[span.replacement as usize - self.tokens.len()],
        };
        if !needs_mending {
            return splice(view, subject, spans.iter().map(|&span| (span.range(), replacement(span))), out);
        }
        view.read(source.as_bytes(), is_escaped);
        let start = out.len();
        let edits = mend::edits(redactor.mend, view.bytes(), spans, usize::from(is_escaped), replacement);
        // Mending can put back what a mask took.
        let changed = splice(view, subject, edits, out) && out[start..] != *source;
        out.truncate(if changed { out.len() } else { start });
        changed
    }

    /// Runs each pass, masking the view as it goes. Returns the replacements that are no tokens.
    fn find_spans(
        &self,
        Buffers { view, hits, spans }: &mut Buffers,
        passes: &[Pass],
        key: &str,
    ) -> Vec<String> {
        let mut all_states = self.states.get();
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
            if text.len() < search.shortest || pass.key.as_ref().is_some_and(|label| !label.is_match(key)) {
                continue;
            }
            let mut record = |range: Range<usize>| {
                let found = &text[range.clone()];
                if pass.check.is_some_and(|check| !check.accepts(found))
                    || pass.except.as_ref().is_some_and(|except| except.is_match(found))
                {
                    return;
                }
                let replacement = if let Mask::Keep { first, last } = pass.mask {
                    kept.push(check::keep_ends(found, first, last));
                    passes.len() + kept.len() - 1
                } else {
                    index
                };
                spans.push(Span::new(range, replacement));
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
                Places::Fingerprints { bank, buckets, lead } => {
                    if loaded_bank.replace(*bank) != Some(*bank) {
                        kernels::find_fingerprints(&self.banks[*bank], view.padded_bytes(), hits);
                    }
                    if !hits.is_empty() {
                        search.outer.find(states, text, starts(hits, buckets.clone(), lead, text), found);
                    }
                }
            }
            spans[first_new..].iter().for_each(|span| view.mask(span.range()));
        }
        kept
    }
}

/// For each fingerprint in `buckets`, the places before it where its match can start.
fn starts(
    hits: &[Hits],
    buckets: Range<usize>,
    lead: &Lead,
    text: &[u8],
) -> impl FnMut(usize) -> Option<Range<usize>> {
    let wanted: [u32; BUCKETS] =
        std::array::from_fn(|bucket| if buckets.contains(&bucket) { u32::MAX } else { 0 });
    let (mut hits, mut offset, mut positions) = (hits.iter(), 0, 0_u32);
    move |untried| loop {
        while positions == 0 {
            let block = hits.next()?;
            offset = block.offset as usize;
            positions =
                block.buckets.iter().zip(wanted).fold(0, |all, (bucket, wanted)| all | bucket & wanted);
        }
        let position = offset + positions.trailing_zeros() as usize;
        positions &= positions - 1;
        if (untried + lead.shortest..text.len()).contains(&position) {
            let earliest = untried.max(position.saturating_sub(lead.longest));
            let reach = text[earliest..position]
                .iter()
                .rev()
                .take_while(|&&byte| lead.alphabet.contains(byte))
                .count();
            if reach >= lead.shortest {
                return Some(position - reach..position - lead.shortest + 1);
            }
        }
    }
}

/// Appends the text with `edits`, which are in view offsets and in order, unless they change nothing.
fn splice(
    view: &View,
    Subject { source: body, is_escaped, .. }: Subject,
    edits: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>,
    out: &mut String,
) -> bool {
    let before = out.len();
    out.reserve(body.len() + body.len() / 4 + 64);
    let mut source_offset = view.source_offsets();
    let (mut copied, mut changed) = (0, false);
    for (range, replacement) in edits {
        let (start, end) = (source_offset(range.start), source_offset(range.end));
        changed = changed || differs(&body[start..end], replacement.as_ref(), is_escaped);
        out.push_str(&body[copied..start]);
        out.push_str(replacement.as_ref());
        copied = end;
    }
    if changed {
        out.push_str(&body[copied..])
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
