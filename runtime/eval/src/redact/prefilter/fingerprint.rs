//! The short runs of byte classes that a match can begin with, and how often a text has them.

use std::sync::LazyLock;

use gatewright_policy::re2::Node;

use super::bytes::{ByteSet, spellings};
use crate::kernels::{HalfTables, WIDTH, ones};

/// A bound on the effort of derivation.
const MAX_RUNS: usize = 8;

/// The low and the high halves of the bytes that an offset accepts, one bit each.
type Halves = (u16, u16);
const ANY: Halves = (u16::MAX, u16::MAX);

/// A set as the kernels see it. They judge the low half of ASCII only.
fn halves(set: ByteSet) -> Halves {
    let rows = set.0.map(|word| [0, 16, 32, 48].map(|shift| (word >> shift) as u16));
    let rows = rows.as_flattened();
    (
        rows[..8].iter().fold(0, |low, row| low | row),
        rows.iter().enumerate().fold(0, |high, (half, &row)| high | u16::from(row != 0) << half),
    )
}

/// What the first `length` bytes from some place can be. The other offsets accept anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint {
    length: usize,
    offsets: [Halves; WIDTH],
}

impl Fingerprint {
    pub(super) const EMPTY: Self = Self { length: 0, offsets: [ANY; WIDTH] };

    fn then(mut self, more: &[Halves], width: usize) -> Self {
        self.offsets[self.length..width].iter_mut().zip(more).for_each(|(offset, halves)| *offset = *halves);
        Self { length: width.min(self.length + more.len()), ..self }
    }

    pub(super) fn merge(self, other: Self) -> Self {
        let offsets = std::array::from_fn(|at| {
            (self.offsets[at].0 | other.offsets[at].0, self.offsets[at].1 | other.offsets[at].1)
        });
        Self { length: self.length.min(other.length), offsets }
    }

    /// An estimate of the share of positions in JSON and prose that pass.
    pub(super) fn rate(self) -> f64 {
        let (mut rate, mut previous) = (1.0, (0, 0));
        for &own in &self.offsets[..self.length] {
            // Digits and letters come in runs.
            let continues_run = share((own.0 & previous.0, own.1 & previous.1)) >= 0.2;
            rate *= if continues_run {
                share(own).max(0.8)
            } else if share(own) >= 0.2 && share(previous) >= 0.2 {
                // A word follows a space, but letters and digits seldom mix.
                if previous.0 & 1 != 0 && previous.1 & 4 != 0 { 0.6 } else { 0.1 }
            } else {
                share(own)
            };
            previous = own;
        }
        rate
    }

    pub(super) fn add_to(self, lows: &mut HalfTables, highs: &mut HalfTables, bucket: usize) {
        for (offset, (low, high)) in self.offsets.into_iter().enumerate() {
            for half in 0..16 {
                lows[offset][half] |= u8::from(low >> half & 1 == 0) << bucket;
                highs[offset][half] |= u8::from(high >> half & 1 == 0) << bucket;
            }
        }
    }
}

/// The share of a typical text's bytes that have one of these halves.
fn share((low, high): Halves) -> f64 {
    let [first, second] = low.to_le_bytes().map(usize::from);
    // Where a text has one character beyond ASCII it has many, and a continuation byte is then certain.
    let beyond_ascii = |row| if row < 12 { 0.25 } else { 0.01 };
    let in_row = |row| {
        SHARES.get(row).map_or(beyond_ascii(row), |row: &[[f64; 256]; 2]| row[0][first] + row[1][second])
    };
    ones(u64::from(high)).map(in_row).sum::<f64>().min(1.0)
}

/// How many of a hundred letters in English are each letter, roughly.
const LETTERS: [f64; 26] = [
    8., 1.5, 3.3, 3.8, 12.5, 2.4, 1.9, 5., 7.6, 0.2, 0.5, 4., 2.5, 7.2, 7.6, 2.1, 0.1, 6.3, 6.5, 9.3, 2.7,
    1., 1.7, 0.2, 1.7, 0.1,
];

/// For each eight ASCII bytes in a row and each choice among them, their share of a typical text.
static SHARES: LazyLock<[[[f64; 256]; 2]; 8]> = LazyLock::new(|| {
    let share = |byte: usize| match byte as u8 {
        b' ' | b'"' => 0.09,
        b'-' | b'.' | b',' | b':' => 0.025,
        b'0'..=b'9' => 0.021,
        letter @ b'a'..=b'z' => LETTERS[usize::from(letter - b'a')] * 0.0067,
        b'A'..=b'Z' | b'\n' | b'/' | b'{' | b'}' => 0.003,
        b'!'..=b'~' => 0.001,
        _ => 0.0001,
    };
    std::array::from_fn(|row| {
        [0, 8].map(|start| {
            std::array::from_fn(|choice| ones(choice as u64).map(|bit| share(row * 16 + start + bit)).sum())
        })
    })
});

/// The runs of up to `width` bytes that a match of `parts` can begin with.
pub(super) fn beginnings(parts: &[&Node], width: usize) -> Vec<Fingerprint> {
    let mut runs = Runs { width, full: Vec::new() };
    let mut open = vec![Fingerprint::EMPTY];
    for part in parts {
        open = runs.extend(open, part);
    }
    [runs.full, open].concat()
}

struct Runs {
    width: usize,
    /// Those that have reached the width.
    full: Vec<Fingerprint>,
}

impl Runs {
    /// Appends to each of `open` what a match of `node` can begin with, and returns those that still have room.
    fn extend(&mut self, mut open: Vec<Fingerprint>, node: &Node) -> Vec<Fingerprint> {
        let mut longer = Vec::new();
        match node {
            _ if open.is_empty() => {}
            Node::Look(_) => return open,
            Node::Sequence(_) | Node::Mask(_) => {
                return node.children().iter().fold(open, |open, part| self.extend(open, part));
            }
            Node::Choice(branches) => {
                for branch in branches {
                    self.extend(open.clone(), branch).into_iter().for_each(|run| add(&mut longer, run));
                }
            }
            Node::Repeat { sub, min, max, .. } => {
                for round in 0..max.unwrap_or(u32::MAX).min(self.width as u32) {
                    open.iter().filter(|_| round >= *min).for_each(|run| add(&mut longer, *run));
                    open = self.extend(open, sub);
                }
                open.into_iter().for_each(|run| add(&mut longer, run));
            }
            Node::Set(_) => {
                for (sets, length) in spellings(node) {
                    let more = &sets.map(halves)[..length];
                    for run in open.iter().map(|run| run.then(more, self.width)) {
                        add(if run.length < self.width { &mut longer } else { &mut self.full }, run);
                    }
                }
            }
        }
        longer
    }
}

/// With too many runs, those of one length are told apart only by how they begin.
fn add(runs: &mut Vec<Fingerprint>, run: Fingerprint) {
    let is_crowded = runs.len() >= MAX_RUNS;
    let is_alike = |other: &&mut Fingerprint| {
        other.length == run.length && other.offsets[0] == run.offsets[0] && (is_crowded || **other == run)
    };
    match runs.iter_mut().find(is_alike) {
        Some(other) => *other = other.merge(run),
        None => runs.push(run),
    }
}
