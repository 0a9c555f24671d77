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

fn pieces(view: &[u8]) -> impl Iterator<Item = Piece> {
    let mut open = [false; QUOTES.len()];
    let mut next = Some((0, 0, false));
    std::iter::from_fn(move || {
        let (start, depth, follows_string) = next.take()?;
        let may_have_quote =
            |run: &[u8; 32]| run.iter().fold(false, |any, &byte| any | (byte == b'"') | (byte >= QUOTES[1]));
        let plain = view[start..].as_chunks().0.iter().take_while(|run| !may_have_quote(run)).count() * 32;
        let quote = (start + plain..view.len())
            .find_map(|at| Some((at, QUOTES.iter().position(|&quote| quote == view[at])?)));
        if let Some((at, level)) = quote {
            open[level + 1..].fill(false);
            open[level] = !open[level];
            next = Some((at + 1, level + usize::from(open[level]), !open[level]));
        }
        Some(Piece { range: start..quote.map_or(view.len(), |(at, _)| at), depth, follows_string })
    })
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
    for piece in pieces(view) {
        if spans.is_empty() {
            break;
        }
        let own;
        (own, spans) =
            spans.split_at(spans.iter().take_while(|span| span.range().start < piece.range.end).count());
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
