//! The bytes that spell a pattern's characters in UTF-8.

use gatewright_policy::re2::Node;

use crate::kernels::ones;
use crate::redact::decoded::TWINS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(in crate::redact) struct ByteSet(pub [u64; 4]);

impl ByteSet {
    fn range(low: u8, high: u8) -> Self {
        let below = |end: usize, word: usize| {
            1_u64.checked_shl(end.saturating_sub(word * 64) as u32).unwrap_or(0).wrapping_sub(1)
        };
        Self(std::array::from_fn(|word| below(usize::from(high) + 1, word) & !below(usize::from(low), word)))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub fn bytes(self) -> impl Iterator<Item = u8> {
        (0..4).flat_map(move |word| ones(self.0[word]).map(move |bit| (word * 64 + bit) as u8))
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The bytes that a match of `node` can begin with.
    pub fn first_of(node: &Node) -> Self {
        let parts = node.children();
        let needed =
            parts.iter().position(|part| part.shortest() > 0).filter(|_| matches!(node, Node::Sequence(_)));
        let own = spellings(node).map(|(sets, _)| sets[0]);
        own.chain(needed.map_or(parts, |last| &parts[..=last]).iter().map(Self::first_of))
            .fold(Self::default(), Self::union)
    }

    /// The bytes that a match of `node` can end with.
    pub fn last_of(node: &Node) -> Self {
        let parts = node.children();
        let needed =
            parts.iter().rposition(|part| part.shortest() > 0).filter(|_| matches!(node, Node::Sequence(_)));
        let own = spellings(node).map(|(sets, length)| sets[length - 1]);
        own.chain(parts[needed.unwrap_or(0)..].iter().map(Self::last_of)).fold(Self::default(), Self::union)
    }

    /// The bytes that a match of `node` can contain.
    pub(super) fn alphabet(node: &Node) -> Self {
        let own = spellings(node).flat_map(|(sets, _)| sets);
        own.chain(node.children().iter().map(Self::alphabet)).fold(Self::default(), Self::union)
    }
}

/// The byte classes that spell a set: one sequence for each length in UTF-8, with that length.
pub(super) fn spellings(node: &Node) -> impl Iterator<Item = ([ByteSet; 4], usize)> {
    let mut by_length = [[ByteSet::default(); 4]; 4];
    let ranges = if let Node::Set(set) = node { set.ranges() } else { &[] };
    for range in
        ranges.iter().filter(|range| TWINS.iter().all(|(twin, _)| [range.start(), range.end()] != [*twin; 2]))
    {
        let [first, last] =
            [range.start(), range.end()].map(|c| (c.len_utf8(), c.encode_utf8(&mut [0; 4]).as_bytes()[0]));
        for length in first.0..=last.0 {
            let (least, most) = [(0, 0x7f), (0xc2, 0xdf), (0xe0, 0xef), (0xf0, 0xf4)][length - 1];
            let sets = &mut by_length[length - 1];
            sets[0] = sets[0].union(ByteSet::range(first.1.max(least), last.1.min(most)));
            sets[1..length].fill(ByteSet::range(0x80, 0xbf));
        }
    }
    by_length.into_iter().zip(1..).filter(|(sets, _)| sets[0] != ByteSet::default())
}
