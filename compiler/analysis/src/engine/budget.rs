//! Counts work in steps and not in time, so that an answer does not depend on the machine.

use std::cell::Cell;

pub struct Budget(Cell<u64>);

#[derive(Debug)]
pub struct Exhausted;

impl Budget {
    pub fn new(steps: u64) -> Self {
        Self(Cell::new(steps))
    }

    pub fn spend(&self, steps: usize) -> Result<(), Exhausted> {
        let left = self.0.get().checked_sub(steps as u64);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or(Exhausted)
    }
}
