//! Packs words into the eight buckets of the rough vector pass.

use std::sync::LazyLock;

use super::words::Word;
use crate::kernels::{BUCKETS, ROUGH_WIDTH, RoughTables, WIDTH, ones};
use crate::redact::fingerprint::{halves, share};
use crate::redact::spelling::ByteSet;

pub(super) fn tables(words: &[Word]) -> RoughTables {
    let buckets = pack(&Vec::from_iter(words.iter().map(|word| Bucket::of(&word.sets))));
    let rejecting = |offset: usize, half: usize| {
        buckets.iter().rev().fold(0, |all, bucket| all << 1 | u8::from(bucket.0[offset] >> half & 1 == 0))
    };
    std::array::from_fn(|offset| std::array::from_fn(|half| rejecting(offset, half)))
}

/// The halves that a bucket accepts, in the order of [`RoughTables`].
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Bucket([u16; ROUGH_WIDTH + 1]);

impl Bucket {
    pub(super) fn of(sets: &[ByteSet; WIDTH]) -> Self {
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

    /// An estimate of the share of positions that pass.
    pub(super) fn rate(self) -> f64 {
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
