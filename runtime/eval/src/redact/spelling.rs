//! The bytes that spell a pattern's characters: in a view, and in the text that it was read from.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind};
use regex_syntax::utf8::Utf8Sequences;

use super::view::{MASKED, QUOTES, TERMINAL_ESCAPE, UNDERSCORE};
use crate::kernels::{WIDTH, ones};

/// A class with no more characters than this beyond ASCII has each of them sought alone.
const FEW_CHARACTERS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct ByteSet(pub [u64; 4]);

impl ByteSet {
    pub(super) const ALL: Self = Self([u64::MAX; 4]);

    pub(super) fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        bytes.into_iter().fold(Self::default(), |set, byte| set.union(Self::range(byte, byte)))
    }

    fn range(low: u8, high: u8) -> Self {
        let below = |end: usize, word: usize| {
            1_u64.checked_shl(end.saturating_sub(word * 64) as u32).unwrap_or(0).wrapping_sub(1)
        };
        Self(std::array::from_fn(|word| below(usize::from(high) + 1, word) & !below(usize::from(low), word)))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub(super) fn bytes(self) -> impl Iterator<Item = u8> {
        (0..4).flat_map(move |word| ones(self.0[word]).map(move |bit| (word * 64 + bit) as u8))
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The bytes that a match of `hir` can begin with.
    pub(super) fn first_of(hir: &Hir) -> Self {
        let subs = hir.kind().subs();
        let needed = subs.iter().position(|part| part.properties().minimum_len() != Some(0));
        let leading =
            needed.filter(|_| matches!(hir.kind(), HirKind::Concat(_))).map_or(subs, |last| &subs[..=last]);
        spellings(hir)
            .iter()
            .map(|spelling| spelling[0])
            .chain(leading.iter().map(Self::first_of))
            .fold(Self::default(), Self::union)
    }

    /// The bytes that a match of `hir` can contain.
    pub(super) fn alphabet(hir: &Hir) -> Self {
        let own = spellings(hir).into_iter().flatten();
        own.chain(hir.kind().subs().iter().map(Self::alphabet)).fold(Self::default(), Self::union)
    }
}

/// The byte classes that spell a literal or a class: one sequence for each length in UTF-8.
pub(super) fn spellings(hir: &Hir) -> Vec<Vec<ByteSet>> {
    match hir.kind() {
        HirKind::Literal(literal) => vec![literal.0.iter().map(|&byte| ByteSet::range(byte, byte)).collect()],
        HirKind::Class(Class::Bytes(class)) => {
            vec![vec![class.iter().fold(ByteSet::default(), |set, range| {
                set.union(ByteSet::range(range.start(), range.end()))
            })]]
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut by_length = vec![Vec::new(); 4];
            for bytes in class.iter().flat_map(|range| Utf8Sequences::new(range.start(), range.end())) {
                let sets = &mut by_length[bytes.len() - 1];
                sets.resize(bytes.len(), ByteSet::default());
                sets.iter_mut()
                    .zip(&bytes)
                    .for_each(|(set, range)| *set = set.union(ByteSet::range(range.start, range.end)));
            }
            by_length.retain(|sets| !sets.is_empty());
            by_length
        }
        _ => Vec::new(),
    }
}

/// As [`spellings`] of a byte, a class or a choice of classes, before escapes are decoded, but for the
/// [`rare_spellings`].
///
/// An escape has any length, so nothing is asked of the bytes after one may begin. A class takes one
/// offset, so they only hold up to the first byte that is not ASCII.
pub(super) fn spellings_in_source(hir: &Hir) -> Vec<Vec<ByteSet>> {
    if hir.kind().subs().iter().any(|branch| !matches!(branch.kind(), HirKind::Class(_))) {
        return Vec::new();
    }
    let open_ended = |start: &[ByteSet]| [start, &[ByteSet::ALL; WIDTH]].concat();
    if is_often_escaped(hir) || hir.kind().subs().iter().any(is_often_escaped) {
        return vec![open_ended(&[])];
    }
    let alphabet = ByteSet::alphabet(hir);
    let mut all =
        vec![vec![ByteSet::of(alphabet.bytes().map(|byte| if byte == UNDERSCORE { b'_' } else { byte }))]];
    if alphabet.contains(b'/') {
        let (backslash, slash) = (ByteSet::of(*b"\\"), ByteSet::of(*b"/"));
        all.extend([
            open_ended(&[backslash, slash]),
            open_ended(&[backslash, backslash, backslash.union(slash)]),
        ]);
    }
    all
}

fn is_often_escaped(class: &Hir) -> bool {
    let alphabet = ByteSet::alphabet(class);
    let mut often_escaped = b"\\\x08\x0c\n\r\t".iter().chain(&QUOTES).chain(&[MASKED, TERMINAL_ESCAPE]);
    often_escaped.any(|&byte| alphabet.contains(byte)) || beyond_ascii(class).len() > FEW_CHARACTERS
}

/// The first few characters of a class that are not ASCII.
fn beyond_ascii(hir: &Hir) -> Vec<char> {
    let ranges = match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => class.ranges(),
        _ => &[],
    };
    ranges
        .iter()
        .flat_map(|range| range.start().max('\u{80}')..=range.end())
        .take(FEW_CHARACTERS + 1)
        .collect()
}

/// What [`spellings_in_source`] leaves out: a `\u` escape for a character that `patterns` name, or for one that
/// escapes are made of.
pub(super) fn rare_spellings(patterns: &[Hir]) -> Vec<Vec<ByteSet>> {
    let mut chars = BTreeSet::from_iter(('0'..='9').chain('A'..='Z').chain('a'..='z').chain(['\\', '_']));
    let mut pending = Vec::from_iter(patterns);
    while let Some(hir) = pending.pop() {
        pending.extend(hir.kind().subs());
        match hir.kind() {
            HirKind::Literal(literal) => {
                chars.extend(literal.0.utf8_chunks().flat_map(|chunk| chunk.valid().chars()))
            }
            HirKind::Class(_) if !is_often_escaped(hir) => {
                chars.extend(ByteSet::alphabet(hir).bytes().filter(u8::is_ascii).map(char::from));
                chars.extend(beyond_ascii(hir));
            }
            _ => {}
        }
    }
    let escape = |c: char| {
        let text = format!("\\u{:04x}", c.encode_utf16(&mut [0; 2])[0]);
        Vec::from_iter(text.bytes().map(|byte| ByteSet::of([byte, byte.to_ascii_uppercase()])))
    };
    let escapes = Vec::from_iter(chars.into_iter().map(escape));
    let with_any_last_digit = |alike: &[Vec<ByteSet>]| {
        [&alike[0][..5], &[alike.iter().fold(ByteSet::default(), |last, escape| last.union(escape[5]))]]
            .concat()
    };
    escapes.chunk_by(|a, b| a[..5] == b[..5]).map(with_any_last_digit).collect()
}
