//! A quick look at a text as it is written, for passes that hardly ever match, such as those for secrets.
//!
//! It needs no view. One vector pass judges bytes by their halves, and the few places
//! that it leaves are compared with the words of which every match holds one. An automaton
//! then reads on from each word that is there.

mod buckets;
mod tail;
mod words;

use super::Pass;
use super::view::Source;
use crate::kernels::{self, CHUNK, RoughTables, WIDTH, ones};
use tail::Tail;
use words::Word;

/// A chunk with more candidates than this is quicker to search in the usual way.
const MAX_CANDIDATES: u32 = CHUNK as u32 / 8;
/// So is a text in which tails read more than one byte in so many, and some to spare.
const BYTES_PER_STEP: usize = 8;
const SPARE_STEPS: usize = 256;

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
    words: Vec<Word>,
    tails: Vec<Tail>,
}

impl Screen {
    pub(super) fn new<'p>(passes: impl Iterator<Item = &'p Pass>) -> Option<Self> {
        let (words, tails) = words::of(passes)?;
        let mut accepting = Box::new([[0; 256]; WIDTH]);
        for (index, word) in words.iter().enumerate() {
            for (set, accepting) in word.sets.iter().zip(accepting.iter_mut()) {
                set.bytes().for_each(|byte| accepting[usize::from(byte)] |= 1 << index);
            }
        }
        Some(Self { rough: buckets::tables(&words)?, accepting, words, tails })
    }

    pub(super) fn live(&self, source: Source) -> Live {
        // The last blocks are read from a copy, in which NUL follows the text.
        let text = source.bytes;
        let whole = text.len().saturating_sub(WIDTH) / 64 * 64;
        let mut end = [0; 128 + WIDTH];
        end[..text.len() - whole].copy_from_slice(&text[whole..]);
        let end = &end[..(text.len() - whole).next_multiple_of(64) + WIDTH];
        let chunks = (0..whole).step_by(CHUNK).map(|start| (start, &text[start..whole + WIDTH]));
        let (mut found, mut rejected) = (0, [0; CHUNK / 64]);
        let (mut may_match, mut budget) = (false, text.len() / BYTES_PER_STEP + SPARE_STEPS);
        for (start, padded) in chunks.chain([(whole, end)]) {
            let mut candidates = 0;
            for block in ones(kernels::find_rough(&self.rough, padded, &mut rejected)) {
                let window = &padded[block * 64..][..64 + WIDTH];
                for at in ones(!rejected[block]) {
                    let words = self.words_at(&window[at..]);
                    if words != 0 {
                        found |= words;
                        may_match =
                            may_match || self.may_match(words, source, start + block * 64 + at, &mut budget);
                    }
                    candidates += 1;
                }
            }
            if candidates > MAX_CANDIDATES {
                return Live::ALL;
            }
        }
        // One pass's mask can make a match for another, so their tails count only while none matches.
        Live(ones(if may_match { found } else { 0 }).fold(0, |live, word| live | self.words[word].users.0))
    }

    #[inline(always)]
    fn words_at(&self, text: &[u8]) -> u64 {
        let accepting = |at: usize| self.accepting[at][usize::from(text[at])];
        match accepting(0) & accepting(1) & accepting(2) {
            0 => 0,
            words => {
                (3..WIDTH).take_while(|at| text[at - 1].is_ascii()).fold(words, |all, at| all & accepting(at))
            }
        }
    }

    /// Whether one of `words`, which stand at `at`, may be part of a match.
    #[cold]
    fn may_match(&self, words: u64, source: Source, at: usize, budget: &mut usize) -> bool {
        ones(words).map(|word| &self.words[word]).any(|Word { users, shifts, .. }| {
            let Some(shifts) = *shifts else { return true };
            ones(shifts.into()).filter_map(|shift| at.checked_sub(shift)).any(|start| {
                // A shift counts characters.
                source.bytes.get(start..at).is_none_or(|before| !before.is_ascii())
                    || ones(users.0).any(|pass| self.tails[pass].may_start_at(source, start, budget))
            })
        })
    }
}
