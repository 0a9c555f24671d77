//! A quick look at a text as it is written, for passes that hardly ever match, such as those for secrets.
//!
//! It needs no view. One vector pass judges bytes by their halves, and the few places
//! that it leaves are compared with the words of which every match holds one.

mod buckets;
mod words;

use std::ops::Range;

use super::Pass;
use crate::kernels::{self, CHUNK, RoughTables, WIDTH, ones};

/// A chunk with more candidates than this is quicker to search in the usual way.
const MAX_CANDIDATES: u32 = CHUNK as u32 / 8;

/// Which passes of a list may match. Those after the 64th always may.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Live(u64);

impl Live {
    pub(super) const ALL: Self = Self(u64::MAX);

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn has(self, pass: usize) -> bool {
        pass >= 64 || self.0 >> pass & 1 != 0
    }

    /// Splits off the first `count` passes.
    pub(super) fn take(&mut self, count: usize) -> Self {
        if *self == Self::ALL {
            return Self::ALL;
        }
        let first = Self(self.0 & ((1 << count) - 1));
        self.0 >>= count;
        first
    }
}

#[derive(Debug)]
pub(super) struct Screen {
    rough: RoughTables,
    /// For each offset and byte, the words that accept it.
    accepting: Box<[[u64; 256]; WIDTH]>,
    users: Vec<Live>,
}

impl Screen {
    pub(super) fn new<'p>(passes: impl Iterator<Item = &'p Pass>) -> Option<Self> {
        let words = words::of(passes)?;
        let mut accepting = Box::new([[0; 256]; WIDTH]);
        for (index, word) in words.iter().enumerate() {
            for (set, accepting) in word.sets.iter().zip(accepting.iter_mut()) {
                set.bytes().for_each(|byte| accepting[usize::from(byte)] |= 1 << index);
            }
        }
        Some(Self {
            rough: buckets::tables(&words),
            accepting,
            users: words.iter().map(|word| word.users).collect(),
        })
    }

    pub(super) fn live(&self, text: &[u8]) -> Live {
        // The last blocks are read from a copy, in which NUL follows the text.
        let whole = text.len().saturating_sub(WIDTH) / 64 * 64;
        let mut end = [0; 128 + WIDTH];
        end[..text.len() - whole].copy_from_slice(&text[whole..]);
        let end = &end[..(text.len() - whole).next_multiple_of(64) + WIDTH];
        let (mut found, mut rejected) = (0, [[0; 2]; CHUNK / 64]);
        for padded in (0..whole).step_by(CHUNK).map(|start| &text[start..whole + WIDTH]).chain([end]) {
            let mut candidates = 0;
            for block in ones(kernels::find_rough(&self.rough, padded, &mut rejected)) {
                let window = &padded[block * 64..][..64 + WIDTH];
                let [first, second] = rejected[block].map(u64::from);
                for at in ones(!(second << 32 | first)) {
                    found |= self.words_at(&window[at..]);
                    candidates += 1;
                }
            }
            if candidates > MAX_CANDIDATES {
                return Live::ALL;
            }
        }
        Live(ones(found).fold(0, |live, word| live | self.users[word].0))
    }

    #[inline(always)]
    fn words_at(&self, text: &[u8]) -> u64 {
        let accepting = |offsets: Range<usize>| {
            offsets.fold(u64::MAX, |all, at| all & self.accepting[at][usize::from(text[at])])
        };
        match accepting(0..3) {
            0 => 0,
            words => words & accepting(3..WIDTH),
        }
    }
}
