//! Chooses few and rare words, so that every match of some passes holds one as the text is written.

use super::Live;
use super::buckets::Bucket;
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
pub(super) fn of<'p>(passes: impl Iterator<Item = &'p Pass>) -> Option<Vec<Word>> {
    let passes = Some(passes.collect::<Vec<_>>()).filter(|passes| passes.len() < 64)?;
    let (mut words, mut patterns) = (Vec::<Word>::new(), Vec::new());
    // Keys and tokens come first, and mostly repeat the words of later passes.
    for (index, pass) in passes.iter().enumerate().rev() {
        let price = |own: &Fingerprint| {
            let sets = own.sets();
            let is_free =
                sets.contains(&ByteSet::default()) || words.iter().any(|word| word.is_part_of(&sets));
            if is_free { 0.0 } else { Bucket::of(&sets).rate() + PRICE_OF_HIT * own.rate() + PRICE_OF_WORD }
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
