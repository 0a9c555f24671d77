//! Keeps the JSON that a text holds valid: a masked bare number gets quotes, and a token is
//! escaped once for each string that it stands in.
//!
//! No mask covers a quote, so the text is taken piece by piece between its quotes, and a piece
//! cell by cell between JSON's punctuation.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Mend;
use super::splice::Span;
use super::view::{MASKED, QUOTES};
use crate::{Pattern, json};

static SCALAR: Pattern = Pattern::new(r"^(?:-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null)$");

fn is_punctuation(byte: &u8) -> bool {
    matches!(byte, b'[' | b']' | b'{' | b'}' | b',' | b':')
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// `text`, escaped for a string at this depth of nesting.
pub fn escaped(text: &str, depth: usize) -> String {
    (0..depth).fold(text.to_owned(), |text, _| {
        let mut out = String::new();
        json::write_escaped(&text, &mut out);
        out
    })
}

/// A quick test that holds whenever [`edits`] would differ from plain replacement.
pub(super) fn is_needed(mend: Mend, masked: &[u8], spans: &[Span]) -> bool {
    let is_in_cell = |byte: &&u8| {
        matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'E' | b'a' | b'e' | b'f' | b'l' | b'n' | b'r'..=b'u')
            || is_space(byte)
    };
    let is_bare = |span: &Span| {
        let before = masked[..span.range().start].iter().rev().find(|byte| !is_in_cell(byte));
        before.is_some_and(|byte| is_punctuation(byte) || *byte == MASKED)
            && masked[span.range().end..].iter().find(|byte| !is_in_cell(byte)).is_some_and(is_punctuation)
    };
    match mend {
        Mend::Never => false,
        Mend::Scalars => spans.iter().any(is_bare),
        Mend::Always => true,
    }
}

/// The text between two quotes.
struct Piece {
    range: Range<usize>,
    /// How many strings it stands in.
    depth: usize,
    follows_string: bool,
}

/// How far a view has been read, and the depths at which a string is open there.
#[derive(Default)]
struct Quotes {
    read: usize,
    open: [bool; QUOTES.len()],
}

impl Quotes {
    /// The piece that holds `at`. The quotes on the way are only counted, since most pieces have no mask.
    fn piece_at(&mut self, view: &[u8], at: usize) -> Piece {
        let (mut start, mut depth, mut follows_string) = (self.read, 0, false);
        // A quote closes all strings deeper than its own, so only the deeper quotes after it count.
        for (level, &quote) in QUOTES.iter().enumerate() {
            let Some(last) = memchr::memrchr(quote, &view[start..at]) else { continue };
            self.open[level] ^= memchr::memchr_iter(quote, &view[start..at]).count() % 2 == 1;
            self.open[level + 1..].fill(false);
            (start, depth, follows_string) =
                (start + last + 1, level + usize::from(self.open[level]), !self.open[level]);
        }
        let is_quote = |byte: u8| QUOTES.iter().fold(false, |any, &quote| any | (byte == quote));
        let has_quote = |run: &[u8; 32]| run.iter().fold(false, |any, &byte| any | is_quote(byte));
        let plain = view[at..].as_chunks().0.iter().take_while(|run| !has_quote(run)).count() * 32;
        self.read = (at + plain..view.len()).find(|&at| is_quote(view[at])).unwrap_or(view.len());
        Piece { range: start..self.read, depth, follows_string }
    }
}

/// What replaces each of a list of edits.
pub(super) struct Replacements {
    texts: Vec<String>,
    /// For each edit, its text. A text that recurs is stored once.
    indices: Vec<u32>,
}

impl Replacements {
    pub(super) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.indices.iter().map(|&index| self.texts[index as usize].as_str())
    }
}

/// The start and end of each edit to the unmasked `view`, in order, and what replaces each.
/// Replacements come and go escaped `own_depth` times.
pub(super) fn edits<'r>(
    mend: Mend,
    view: &[u8],
    mut spans: &[Span],
    own_depth: usize,
    replacement: impl Fn(Span) -> &'r str,
) -> (Vec<u32>, Replacements) {
    let is_json = matches!(view.iter().find(|byte| !is_space(byte)), Some(b'[' | b'{'));
    // A bare number takes three edits.
    let (mut offsets, mut known) = (Vec::with_capacity(6 * spans.len()), BTreeMap::new());
    let mut replacements = Replacements { texts: Vec::new(), indices: Vec::with_capacity(3 * spans.len()) };
    let mut quotes = Quotes::default();
    while let Some(first) = spans.first() {
        let piece = quotes.piece_at(view, first.range().start);
        let own;
        (own, spans) =
            spans.split_at(spans.iter().take_while(|span| span.range().start <= piece.range.end).count());
        for change in changes(mend, view, &piece, own) {
            let (range, span, depth) = match change {
                Change::Quote(at) => (at..at, None, piece.depth + own_depth),
                Change::Mask { span, is_quoted } => {
                    (span.range(), Some(span), usize::from(is_json) * piece.depth + usize::from(is_quoted))
                }
            };
            let index = known.entry((span.map(|span| span.replacement), depth)).or_insert_with(|| {
                replacements.texts.push(escaped(span.map_or("\"", &replacement), depth));
                replacements.texts.len() as u32 - 1
            });
            replacements.indices.push(*index);
            offsets.extend([range.start as u32, range.end as u32]);
        }
    }
    (offsets, replacements)
}

enum Change {
    Quote(usize),
    Mask { span: Span, is_quoted: bool },
}

fn changes(mend: Mend, view: &[u8], piece: &Piece, spans: &[Span]) -> Vec<Change> {
    let plain = |spans: &[Span], is_quoted| {
        spans.iter().map(|&span| Change::Mask { span, is_quoted }).collect::<Vec<_>>()
    };
    let text = &view[piece.range.clone()];
    let openers: &[u8] = if piece.follows_string { b":,]}" } else { b"[{" };
    if spans.is_empty()
        || !text.iter().find(|byte| !is_space(byte)).is_some_and(|byte| openers.contains(byte))
    {
        return plain(spans, false);
    }
    // Each cell, and its content without the space around it.
    let mut start = piece.range.start;
    let cells = text.split(is_punctuation).map(|cell| {
        let lead = cell.iter().take_while(|byte| is_space(byte)).count();
        let trail = cell[lead..].iter().rev().take_while(|byte| is_space(byte)).count();
        let range = start..start + cell.len();
        start = range.end + 1;
        (range.start + lead..range.end - trail, range.end)
    });
    let cells: Vec<_> = cells.collect();
    let is_scalar = |(content, end): &(Range<usize>, usize)| {
        *end < piece.range.end && SCALAR.is_match(&view[content.clone()])
    };
    let quoted = |content: &Range<usize>, spans: &[Span]| {
        let start = spans.iter().fold(content.start, |start, span| start.min(span.range().start));
        let end = spans.iter().fold(content.end, |end, span| end.max(span.range().end));
        std::iter::once(Change::Quote(start)).chain(plain(spans, true)).chain([Change::Quote(end)])
    };
    if spans.iter().any(|span| view[span.range()].iter().any(is_punctuation)) {
        // The punctuation must stay, so every value between it is masked instead.
        if mend != Mend::Always || !cells.iter().all(|cell| cell.0.is_empty() || is_scalar(cell)) {
            return plain(spans, false);
        }
        let whole = |content: &Range<usize>| [Span::new(content.clone(), spans[0].replacement as usize)];
        return cells
            .iter()
            .filter(|cell| is_scalar(cell))
            .flat_map(|(content, _)| quoted(content, &whole(content)))
            .collect();
    }
    let (mut changes, mut rest) = (Vec::new(), spans);
    for cell @ (content, end) in &cells {
        let own;
        (own, rest) = rest.split_at(rest.iter().take_while(|span| span.range().start < *end).count());
        if !own.is_empty() && is_scalar(cell) {
            changes.extend(quoted(content, own));
        } else if mend != Mend::Always || !content.is_empty() {
            changes.extend(plain(own, false));
        }
    }
    changes
}
