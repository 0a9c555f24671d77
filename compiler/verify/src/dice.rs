//! Seeded randomness.

use std::cell::RefCell;
use std::ops::RangeInclusive;

/// It rolls through a shared reference, so that one roll can be an argument of another.
pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    /// Each `stream` of a seed is independent of the others, and the same on every machine.
    pub fn new(seed: u64, stream: usize) -> Self {
        let mixed =
            fastrand::Rng::with_seed(seed).u64(..) ^ (stream as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(RefCell::new(fastrand::Rng::with_seed(mixed)))
    }

    pub fn between(&self, range: RangeInclusive<usize>) -> usize {
        self.0.borrow_mut().u64(*range.start() as u64..=*range.end() as u64) as usize
    }

    /// A number below `count`, or 0.
    pub fn below(&self, count: usize) -> usize {
        self.between(0..=count.saturating_sub(1))
    }

    pub fn percent(&self, chance: usize) -> bool {
        self.below(100) < chance
    }

    /// One of `choices`, which must not be empty.
    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn choose<'c, T>(&self, choices: &'c [T]) -> Option<&'c T> {
        choices.get(self.below(choices.len()))
    }

    pub fn several<T>(&self, count: RangeInclusive<usize>, make: impl Fn() -> T) -> Vec<T> {
        (0..self.between(count)).map(|_| make()).collect()
    }
}
