//! Chooses few and rare words, so that every match of some passes holds one as the text is written.

use super::Live;
use super::buckets::Bucket;
use super::tail::Tail;
use crate::kernels::WIDTH;
use crate::redact::Pass;
use crate::redact::filter::{Filter, Goal};
use crate::redact::fingerprint::Fingerprint;
use crate::redact::spelling::{ByteSet, rare_spellings, spellings_in_source};

/// Most texts would hold words that stand at more than this share of positions.
const WORST_USEFUL_RATE: f64 = 0.000_5;
/// One more word costs about as much as finding one at this share of positions.
const PRICE_OF_WORD: f64 = 0.000_001;
/// A word that is really there costs about as much as this many candidates.
const PRICE_OF_HIT: f64 = 100.0;

/// What some bytes in a row can be, and the passes that may match if a text has them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Word {
    pub sets: [ByteSet; WIDTH],
    pub users: Live,
    /// One bit for each distance at which a user's [`Tail`] may begin before the word. None if it has no tail.
    pub shifts: Option<u8>,
}

impl Word {
    /// Where this word stands in `sets`, if a text that has those has it.
    fn place_in(&self, sets: &[ByteSet; WIDTH]) -> Option<usize> {
        (0..WIDTH).find(|&shift| {
            let others = sets[shift..].iter().chain(std::iter::repeat(&ByteSet::ALL));
            self.sets.iter().zip(others).all(|(&own, &other)| own.union(other) == own)
        })
    }

    /// Stands for `longer` too, if it is part of it.
    fn absorb(&mut self, longer: &Self) -> bool {
        let Some(shift) = self.place_in(&longer.sets) else { return false };
        self.users.0 |= longer.users.0;
        self.shifts = self.shifts.zip(longer.shifts).map(|(own, others)| own | others << shift);
        true
    }

    /// Adds the word to `words`, of which none is then part of another.
    fn add_to(mut self, words: &mut Vec<Self>) {
        if !words.iter_mut().any(|shorter| shorter.absorb(&self)) {
            words.retain(|longer| !self.absorb(longer));
            words.push(self);
        }
    }
}

/// The words, and each pass's tail. None unless every pass has rare words.
pub(super) fn of<'p>(passes: impl Iterator<Item = &'p Pass>) -> Option<(Vec<Word>, Vec<Tail>)> {
    let passes = Some(passes.collect::<Vec<_>>()).filter(|passes| passes.len() < 64)?;
    let (mut words, mut patterns, mut tails) = (Vec::<Word>::new(), Vec::new(), Vec::new());
    // Keys and tokens come first, and mostly repeat the words of later passes.
    for (index, pass) in passes.iter().enumerate().rev() {
        let price = |own: &Fingerprint| {
            let sets = own.sets();
            if words.iter().any(|word| word.place_in(&sets).is_some()) {
                return 0.0;
            }
            Bucket::of(&sets).map_or(1.0, Bucket::rate) + PRICE_OF_HIT * own.rate() + PRICE_OF_WORD
        };
        let (hir, rate) = (pass.outer().hir(), |all: &[Fingerprint]| all.iter().map(price).sum());
        let filter = Filter::meeting(
            &hir,
            Goal { spell: spellings_in_source, rate: &rate, weighs_lead: false, good_enough: 0.0 },
        );
        for own in &filter.fingerprints {
            if own.rate() > WORST_USEFUL_RATE {
                return None;
            }
            Word { sets: own.sets(), users: Live(1 << index), shifts: Some(1) }.add_to(&mut words);
        }
        tails.insert(0, Tail::new(&filter.tails));
        patterns.push(hir);
    }
    for sets in rare_spellings(&patterns) {
        let sets = std::array::from_fn(|at| sets.get(at).copied().unwrap_or(ByteSet::ALL));
        Word { sets, users: Live((1 << passes.len()) - 1), shifts: None }.add_to(&mut words);
    }
    (words.len() <= 64).then_some((words, tails))
}
