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

/// As [`spellings`] of a byte, a class or a choice of classes, before escapes are decoded, but for the [`rare_spellings`].
///
/// An escape has any length, so nothing is asked of the bytes after one may begin. A class takes one
/// offset, so they only hold up to the first byte that is not ASCII.
pub(super) fn spellings_in_source(hir: &Hir) -> Vec<Vec<ByteSet>> {
    if hir.kind().subs().iter().any(|branch| !matches!(branch.kind(), HirKind::Class(_))) {
        return Vec::new();
    }
    let alphabet = ByteSet::alphabet(hir);
    let open_ended = |start: &[ByteSet]| [start, &[ByteSet::ALL; WIDTH]].concat();
    let is_large = |class: &Hir| beyond_ascii(class).len() > FEW_CHARACTERS;
    let mut often_escaped = b"\\\x08\x0c\n\r\t".iter().chain(&QUOTES).chain(&[MASKED, TERMINAL_ESCAPE]);
    if often_escaped.any(|&byte| alphabet.contains(byte))
        || is_large(hir)
        || hir.kind().subs().iter().any(is_large)
    {
        return vec![open_ended(&[])];
    }
    let underscore = ByteSet::of(alphabet.contains(UNDERSCORE).then_some(b'_'));
    let mut all =
        vec![vec![ByteSet::of(alphabet.bytes().filter(|&byte| byte != UNDERSCORE)).union(underscore)]];
    if alphabet.contains(b'/') {
        let (backslash, slash) = (ByteSet::of(*b"\\"), ByteSet::of(*b"/"));
        all.extend([
            open_ended(&[backslash, slash]),
            open_ended(&[backslash, backslash, backslash.union(slash)]),
        ]);
    }
    all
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

/// What [`spellings_in_source`] leaves out: a `\u` escape for ASCII, or for the few other characters that
/// `patterns` name, such as the non-breaking hyphen.
pub(super) fn rare_spellings(patterns: &[Hir]) -> Vec<Vec<ByteSet>> {
    let (mut chars, mut pending) = (BTreeSet::new(), Vec::from_iter(patterns));
    while let Some(hir) = pending.pop() {
        pending.extend(hir.kind().subs());
        match hir.kind() {
            HirKind::Literal(literal) => {
                chars.extend(literal.0.utf8_chunks().flat_map(|chunk| chunk.valid().chars()))
            }
            _ => chars.extend(
                Some(beyond_ascii(hir)).into_iter().filter(|few| few.len() <= FEW_CHARACTERS).flatten(),
            ),
        }
    }
    let escape = |c: char| {
        let text = format!("\\u{:04x}", c.encode_utf16(&mut [0; 2])[0]);
        Vec::from_iter(text.bytes().map(|byte| ByteSet::of([byte, byte.to_ascii_uppercase()])))
    };
    let ascii = [&escape('\0')[..4], &[ByteSet::range(b'0', b'7')]].concat();
    chars.into_iter().filter(|c| !c.is_ascii()).map(escape).chain([ascii]).collect()
}
