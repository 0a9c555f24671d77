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

/// A text is quicker to search in the usual way once words and tails have taken one step for so many of its bytes.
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
    /// How many more bytes may be read after the vector pass.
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
            let marked = kernels::find_rough(&self.rough, padded, &mut rejected);
            for block in ones(marked) {
                for at in ones(!rejected[block]).map(|at| block * 64 + at) {
                    let bytes = &padded[at..at + WIDTH];
                    if self.words_in(&bytes[..3]) != 0 {
                        self.read_on(bytes, source, start + at, &mut found);
                    }
                }
            }
            if found.budget == 0 {
                return Live::ALL;
            }
        }
        Live(found.users & !found.refuted)
    }

    /// The words that can begin with `bytes`.
    #[inline(always)]
    fn words_in(&self, bytes: &[u8]) -> u64 {
        bytes
            .iter()
            .zip(&*self.accepting)
            .fold(u64::MAX, |all, (&byte, accepting)| all & accepting[usize::from(byte)])
    }

    /// Tries the tails of the passes that have a word in `bytes`, which stand at `at`.
    #[cold]
    fn read_on(&self, bytes: &[u8], source: Source, at: usize, found: &mut Found) {
        let known = bytes.iter().position(|byte| !byte.is_ascii()).map_or(WIDTH, |last| last + 1);
        found.budget = found.budget.saturating_sub(WIDTH);
        for Word { users, shifts, .. } in ones(self.words_in(&bytes[..known])).map(|word| &self.words[word]) {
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
