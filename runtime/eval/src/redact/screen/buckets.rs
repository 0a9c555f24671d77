//! Packs words into the eight buckets of the rough vector pass.

use super::words::Word;
use crate::kernels::{BUCKETS, LEAST_FIRST_BYTE, ROUGH_WIDTH, RoughTables, WIDTH};
use crate::redact::fingerprint::{halves, share};
use crate::redact::spelling::ByteSet;

/// A bucket passes every mix of its words' letters. These mixes are far commoner than their letters suggest.
const SAMPLE: &[u8] =
    br#"{"id":"1","name":"a","type":"user","status":"active","title":"","description":"","value":0,
"created_at":"","updated_at":null,"url":"","email":"","items":[{"count":true,"data":false,"message":"",
"content":"","state":"open","number":0,"owner":"","project":"","result":""}]} {\"text\":\"\",\"date\":\"\n
The people that are in the team will have to be there with their customers, and this is what we would do
for them. It was not clear from the report which of these other issues you can review when they were more
about some new process. Please let me know if there has been any information on how it should work, but"#;
const SAMPLE_BLOCKS: usize = SAMPLE.len().div_ceil(64);
/// The share of a typical text's positions that each place in the sample stands for.
const SAMPLE_SHARE: f64 = 0.000_5;

pub(super) fn tables(words: &[Word]) -> Option<RoughTables> {
    let buckets =
        pack(&words.iter().map(|word| Bucket::of(&word.sets).map(Sampled::of)).collect::<Option<Vec<_>>>()?);
    let rejecting = |offset: usize, half: usize| {
        buckets.iter().rev().fold(0, |all, bucket| all << 1 | u8::from(bucket.0[offset] >> half & 1 == 0))
    };
    Some(std::array::from_fn(|offset| std::array::from_fn(|half| rejecting(offset, half))))
}

/// The low halves that a bucket accepts at each offset.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Bucket([u16; ROUGH_WIDTH]);

impl Bucket {
    /// None if the vector pass would reject how the word begins.
    pub(super) fn of(sets: &[ByteSet; WIDTH]) -> Option<Self> {
        // The bytes of a longer character pass, but those after it stand at other offsets.
        let ends = (0..ROUGH_WIDTH).filter_map(|offset| {
            Some(offset + sets[offset].bytes().find(|&byte| byte >= 0xc0)?.leading_ones() as usize)
        });
        let known = ends.min().unwrap_or(ROUGH_WIDTH);
        let lows =
            std::array::from_fn(|offset| if offset < known { halves(sets[offset]).0 } else { u16::MAX });
        let begins_well = sets[0].bytes().all(|byte| (LEAST_FIRST_BYTE..0x80).contains(&byte))
            && sets[1].bytes().all(|byte| byte.is_ascii());
        begins_well.then_some(Self(lows))
    }

    fn merge(self, other: Self) -> Self {
        Self(std::array::from_fn(|offset| self.0[offset] | other.0[offset]))
    }

    /// An estimate of the share of positions that pass.
    pub(super) fn rate(self) -> f64 {
        let [first, later @ ..] = self.0;
        // Of the bytes that share its high half, only those from the least first byte on pass.
        let (row, from_least) = (LEAST_FIRST_BYTE >> 4, u16::MAX << (LEAST_FIRST_BYTE & 15));
        let first_share = share((first, 0xff << (row + 1) & 0xff)) + share((first & from_least, 1 << row));
        later.iter().map(|&low| share((low, 0xff))).product::<f64>() * first_share
    }
}

/// A bucket, and for each offset the places in the sample that it accepts.
#[derive(Clone, Copy, Default)]
struct Sampled {
    bucket: Bucket,
    places: [[u64; SAMPLE_BLOCKS]; ROUGH_WIDTH],
}

impl Sampled {
    fn of(bucket: Bucket) -> Self {
        let mut places = [[0; SAMPLE_BLOCKS]; ROUGH_WIDTH];
        for (at, run) in SAMPLE.windows(ROUGH_WIDTH).enumerate().filter(|(_, run)| run[0] >= LEAST_FIRST_BYTE)
        {
            for ((places, low), byte) in places.iter_mut().zip(bucket.0).zip(run) {
                places[at / 64] |= u64::from(low >> (byte & 15) & 1) << (at % 64);
            }
        }
        Self { bucket, places }
    }

    fn merge(self, other: Self) -> Self {
        let either =
            |offset: usize| std::array::from_fn(|at| self.places[offset][at] | other.places[offset][at]);
        Self { bucket: self.bucket.merge(other.bucket), places: std::array::from_fn(either) }
    }

    fn rate(self) -> f64 {
        let passing =
            |at: usize| self.places.iter().fold(u64::MAX, |all, places| all & places[at]).count_ones();
        self.bucket.rate() + SAMPLE_SHARE * f64::from((0..SAMPLE_BLOCKS).map(passing).sum::<u32>())
    }
}

/// Merges the pair that adds the fewest candidates until they fit, and then moves single words where that helps.
fn pack(words: &[Sampled]) -> [Bucket; BUCKETS] {
    let merged = |group: &[Sampled]| group.iter().fold(Sampled::default(), |all, word| all.merge(*word));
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
            let added = |group: &[Sampled]| merged(group).merge(word).rate() - merged(group).rate();
            let best = groups.iter_mut().min_by(|a, b| added(a).total_cmp(&added(b)));
            best.into_iter().for_each(|group| group.push(word));
        }
    }
    std::array::from_fn(|bucket| groups.get(bucket).map_or(Bucket::default(), |group| merged(group).bucket))
}
