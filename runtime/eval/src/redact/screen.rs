//! A quick look at a text as it is written, for passes that hardly ever match, such as those for secrets.
//!
//! It needs no view. One vector pass judges each byte by its low half alone, and the few places
//! that it leaves are compared with the words of which every match holds one.

use std::sync::LazyLock;

use super::Pass;
use super::fingerprint::{Filter, Fingerprint, Goal, halves, share};
use super::spelling::{ByteSet, rare_spellings, spellings_in_source};
use crate::kernels::{self, BUCKETS, CHUNK, ROUGH_WIDTH, RoughTables, WIDTH, ones};

/// Most texts would hold words that stand at more than this share of positions.
const WORST_USEFUL_RATE: f64 = 0.000_5;
/// One more word costs about as much as finding one at this share of positions.
const PRICE_OF_WORD: f64 = 0.000_001;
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

/// What some bytes in a row can be, and the passes that may match if a text has them.
#[derive(Debug, Clone, Copy)]
struct Word {
    sets: [ByteSet; WIDTH],
    users: Live,
}

impl Word {
    /// Whether a text that has `sets` has this word.
    fn is_part_of(&self, sets: &[ByteSet; WIDTH]) -> bool {
        (0..WIDTH).any(|shift| {
            let others = sets[shift..].iter().chain(std::iter::repeat(&ByteSet::ALL));
            self.sets.iter().zip(others).all(|(&own, &other)| own.union(other) == own)
        })
    }

    /// Adds the word to `words`, of which none is then part of another.
    fn add_to(mut self, words: &mut Vec<Self>) {
        if let Some(shorter) = words.iter_mut().find(|other| other.is_part_of(&self.sets)) {
            shorter.users.0 |= self.users.0;
        } else {
            let own = self;
            words
                .extract_if(.., |other| own.is_part_of(&other.sets))
                .for_each(|longer| self.users.0 |= longer.users.0);
            words.push(self);
        }
    }
}

/// None unless every pass has rare words.
fn words<'p>(passes: impl Iterator<Item = &'p Pass>) -> Option<Vec<Word>> {
    let passes = Some(passes.collect::<Vec<_>>()).filter(|passes| passes.len() < 64)?;
    let (mut words, mut patterns) = (Vec::<Word>::new(), Vec::new());
    // Keys and tokens come first, and mostly repeat the words of later passes.
    for (index, pass) in passes.iter().enumerate().rev() {
        let price = |own: &Fingerprint| {
            let sets = own.sets();
            let is_free =
                sets.contains(&ByteSet::default()) || words.iter().any(|word| word.is_part_of(&sets));
            if is_free { 0.0 } else { Bucket::of(&sets).rate() + PRICE_OF_WORD }
        };
        let (hir, rate) = (pass.outer().hir(), |all: &[Fingerprint]| all.iter().map(price).sum());
        let filter = Filter::meeting(
            &hir,
            Goal { spell: spellings_in_source, rate: &rate, weighs_lead: false, good_enough: 0.0 },
        );
        // Where only a rare spelling could stand, an offset accepts nothing.
        for own in filter.fingerprints.iter().filter(|own| !own.sets().contains(&ByteSet::default())) {
            if own.rate() > WORST_USEFUL_RATE {
                return None;
            }
            Word { sets: own.sets(), users: Live(1 << index) }.add_to(&mut words);
        }
        patterns.push(hir);
    }
    for sets in rare_spellings(&patterns) {
        let sets = std::array::from_fn(|at| sets.get(at).copied().unwrap_or(ByteSet::ALL));
        Word { sets, users: Live((1 << passes.len()) - 1) }.add_to(&mut words);
    }
    (words.len() <= 64).then_some(words)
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
        let words = words(passes)?;
        let mut accepting = Box::new([[0; 256]; WIDTH]);
        for (index, word) in words.iter().enumerate() {
            for (set, accepting) in word.sets.iter().zip(accepting.iter_mut()) {
                set.bytes().for_each(|byte| accepting[usize::from(byte)] |= 1 << index);
            }
        }
        let buckets = pack(&Vec::from_iter(words.iter().map(|word| Bucket::of(&word.sets))));
        let rejecting = |offset: usize, half: usize| {
            buckets.iter().rev().fold(0, |all, bucket| all << 1 | u8::from(bucket.0[offset] >> half & 1 == 0))
        };
        let rough = std::array::from_fn(|offset| std::array::from_fn(|half| rejecting(offset, half)));
        Some(Self { rough, accepting, users: words.iter().map(|word| word.users).collect() })
    }

    pub(super) fn live(&self, text: &[u8]) -> Live {
        let (mut found, mut places) = (0, [0; CHUNK / 64]);
        for start in (0..text.len()).step_by(CHUNK) {
            let mut candidates = 0;
            for block in ones(kernels::find_rough(&self.rough, &text[start..], &mut places)) {
                for at in ones(places[block]) {
                    found |= self.words_at(text.get(start + block * 64 + at..).unwrap_or_default());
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
        let padded = || std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        let window: [u8; WIDTH] = text.first_chunk().copied().unwrap_or_else(padded);
        let accepting = |offsets: std::ops::Range<usize>| {
            offsets.fold(u64::MAX, |all, at| all & self.accepting[at][usize::from(window[at])])
        };
        match accepting(0..3) {
            0 => 0,
            words => words & accepting(3..WIDTH),
        }
    }
}

/// The halves that a bucket accepts, in the order of [`RoughTables`].
#[derive(Debug, Clone, Copy, Default)]
struct Bucket([u16; ROUGH_WIDTH + 1]);

impl Bucket {
    fn of(sets: &[ByteSet; WIDTH]) -> Self {
        let (first_low, first_high) = sets[0]
            .bytes()
            .fold((0, 0), |(low, high), byte| (low | 1 << (byte & 15), high | 1 << (byte >> 4)));
        Self(std::array::from_fn(|offset| match offset {
            0 => first_low,
            ROUGH_WIDTH => first_high,
            _ => halves(sets[offset]).0,
        }))
    }

    fn merge(self, other: Self) -> Self {
        Self(std::array::from_fn(|offset| self.0[offset] | other.0[offset]))
    }

    fn rate(self) -> f64 {
        static SHARES: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
            let of_halves =
                |halves: u16| ones(halves.into()).map(|half| share((1 << half, 0xff))).sum::<f64>();
            [0, 8].map(|shift| {
                std::array::from_fn(|halves| of_halves((halves as u16) << shift) / of_halves(u16::MAX))
            })
        });
        let [first_low, later @ .., first_high] = self.0;
        let by_low_half = |[low, high]: [u8; 2]| SHARES[0][usize::from(low)] + SHARES[1][usize::from(high)];
        share((first_low, first_high)) * later.map(u16::to_le_bytes).map(by_low_half).iter().product::<f64>()
    }
}

/// Merges the pair that adds the fewest candidates until they fit, and then moves single words where that helps.
fn pack(words: &[Bucket]) -> [Bucket; BUCKETS] {
    let merged = |group: &[Bucket]| group.iter().fold(Bucket::default(), |all, word| all.merge(*word));
    let mut groups: Vec<_> = words.iter().map(|&word| (word, word.rate(), vec![word])).collect();
    while groups.len() > BUCKETS {
        let pairs = (0..groups.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let priced =
            pairs.map(|(a, b)| (groups[a].0.merge(groups[b].0).rate() - groups[a].1 - groups[b].1, a, b));
        let Some((_, a, b)) = priced.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let members = [groups.swap_remove(b).2, groups.swap_remove(a).2].concat();
        groups.push((merged(&members), merged(&members).rate(), members));
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(.., members)| members).collect();
    for from in (0..groups.len()).cycle().take(4 * groups.len()) {
        for _ in 0..groups[from].len() {
            let word = groups[from].remove(0);
            let added = |group: &[Bucket]| merged(group).merge(word).rate() - merged(group).rate();
            let best = groups.iter_mut().min_by(|a, b| added(a).total_cmp(&added(b)));
            best.into_iter().for_each(|group| group.push(word));
        }
    }
    std::array::from_fn(|bucket| groups.get(bucket).map_or(Bucket::default(), |group| merged(group)))
}
