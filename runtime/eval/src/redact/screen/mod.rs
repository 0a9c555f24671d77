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
const BYTES_PER_STEP: usize = 2;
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

/// What a text has shown so far.
struct Found {
    /// The passes whose words it has.
    users: u64,
    /// Those before the first whose tail it may have. That one's masks can make a match for any after it.
    refuted: u64,
    /// How many more bytes tails may read.
    budget: usize,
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
        let mut rejected = [0; CHUNK / 64];
        let mut found =
            Found { users: 0, refuted: u64::MAX, budget: text.len() / BYTES_PER_STEP + SPARE_STEPS };
        for (start, padded) in chunks.chain([(whole, end)]) {
            let mut candidates = 0;
            for block in ones(kernels::find_rough(&self.rough, padded, &mut rejected)) {
                let window = &padded[block * 64..][..64 + WIDTH];
                for at in ones(!rejected[block]) {
                    let words = self.words_at(&window[at..]);
                    if words != 0 {
                        self.read_on(words, source, start + block * 64 + at, &mut found);
                    }
                    candidates += 1;
                }
            }
            if candidates > MAX_CANDIDATES {
                return Live::ALL;
            }
        }
        Live(found.users & !found.refuted)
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

    /// Tries the tails of the passes that have one of `words`, which stand at `at`.
    #[cold]
    fn read_on(&self, words: u64, source: Source, at: usize, found: &mut Found) {
        for Word { users, shifts, .. } in ones(words).map(|word| &self.words[word]) {
            let may_match = |&pass: &usize| {
                let Some(shifts) = *shifts else { return true };
                ones(shifts.into()).filter_map(|shift| at.checked_sub(shift)).any(|start| {
                    // A shift counts characters.
                    source.bytes.get(start..at).is_none_or(|before| !before.is_ascii())
                        || self.tails[pass].may_start_at(source, start, &mut found.budget)
                })
            };
            found.refuted =
                ones(users.0 & found.refuted).find(may_match).map_or(found.refuted, |first| (1 << first) - 1);
            found.users |= users.0;
        }
    }
}
