//! Packs the passes' fingerprints into banks of eight buckets. Each bank costs one vector pass
//! over the text, and each merge of two buckets costs some false candidates.

use std::ops::Range;

use super::filter::{Filter, Lead};
use super::fingerprint::Fingerprint;
use crate::kernels::{self, BUCKETS, Hits, Tables};

/// One more bank costs about as much as false candidates at this share of positions.
const BANK_PRICE: f64 = 0.004;
/// A text may be full of one pass's matches, and each is a false candidate for the others in its bucket.
const SHARING_PRICE: f64 = 0.005;

#[derive(Debug, Clone)]
struct Bucket {
    fingerprint: Fingerprint,
    /// The passes that use it, each with what a candidate costs it.
    users: Vec<(usize, f64)>,
}

impl Bucket {
    fn cost(&self) -> f64 {
        self.fingerprint.rate() * self.users.iter().map(|(_, weight)| weight).sum::<f64>()
    }

    fn merge(&self, other: &Self) -> Self {
        let new_users = other.users.iter().filter(|user| !self.users.contains(user));
        Self {
            fingerprint: self.fingerprint.merge(other.fingerprint),
            users: self.users.iter().chain(new_users).copied().collect(),
        }
    }
}

/// Adds buckets to `bank`, merging the cheapest pair whenever it is too full. Returns the price.
fn fill(bank: &mut Vec<Bucket>, buckets: impl Iterator<Item = Bucket>) -> f64 {
    let mut total = 0.0;
    for bucket in buckets {
        bank.push(bucket);
        let pairs = (0..bank.len())
            .flat_map(|second| (0..second).map(move |first| (first, second)))
            .filter(|_| bank.len() > BUCKETS);
        let priced = pairs.map(|(first, second)| {
            let (a, b) = (&bank[first], &bank[second]);
            let merged = a.merge(b);
            let price = merged.cost() - a.cost() - b.cost();
            let is_shared =
                merged.users.len() > a.users.len().min(b.users.len()) && a.fingerprint != b.fingerprint;
            (price + if is_shared { SHARING_PRICE } else { 0.0 }, price, first, second)
        });
        if let Some((_, price, first, second)) = priced.min_by(|a, b| a.0.total_cmp(&b.0)) {
            bank[first] = bank[first].merge(&bank[second]);
            bank.swap_remove(second);
            total += price;
        }
    }
    total
}

/// Where one pass finds its candidates.
#[derive(Debug)]
pub(super) struct Candidates {
    pub bank: usize,
    /// All ones for each bucket that is the pass's.
    buckets: [u64; BUCKETS],
    lead: Lead,
    starts_word: bool,
}

/// The banks, and each filter's place in them. Passes that follow each other share a bank.
pub(super) fn pack(filters: &[Option<Filter>]) -> (Vec<Tables>, Vec<Option<Candidates>>) {
    let (mut banks, mut paid) = (Vec::<Vec<Bucket>>::new(), 0.0);
    for (pass, filter) in
        filters.iter().enumerate().filter_map(|(pass, filter)| Some((pass, filter.as_ref()?)))
    {
        let mut own = Vec::new();
        fill(
            &mut own,
            filter
                .fingerprints
                .iter()
                .map(|&fingerprint| Bucket { fingerprint, users: vec![(pass, filter.weight())] }),
        );
        let mut joined = banks.last().cloned().unwrap_or_default();
        paid += fill(&mut joined, own.iter().cloned());
        if paid < BANK_PRICE {
            banks.pop();
            own = joined;
        } else {
            paid = 0.0;
        }
        banks.push(own);
    }
    let tables = banks.iter().map(|bank| {
        let mut tables = Tables::default();
        // A bucket that is not in use rejects everything.
        tables.high[0].fill((u16::MAX << bank.len()) as u8);
        bank.iter().enumerate().for_each(|(index, bucket)| bucket.fingerprint.add_to(&mut tables, index));
        tables
    });
    let places = filters.iter().enumerate().map(|(pass, filter)| {
        let is_used = |bucket: &Bucket| bucket.users.iter().any(|(user, _)| *user == pass);
        let bank = banks.iter().position(|bank| bank.iter().any(is_used))?;
        let buckets =
            std::array::from_fn(
                |index| if banks[bank].get(index).is_some_and(is_used) { u64::MAX } else { 0 },
            );
        Some(Candidates {
            bank,
            buckets,
            lead: filter.as_ref()?.lead,
            starts_word: filter.as_ref()?.starts_word,
        })
    });
    (tables.collect(), places.collect())
}

impl Candidates {
    /// The places that the pass's own buckets have.
    #[inline]
    pub(super) fn among(&self, buckets: &[u64; BUCKETS]) -> u64 {
        buckets.iter().zip(self.buckets).fold(0, |all, (bucket, wanted)| all | bucket & wanted)
    }

    /// A function from the first untried offset to the next places where a match can start.
    #[inline]
    pub(super) fn starts(&self, hits: &[Hits], text: &[u8]) -> impl FnMut(usize) -> Option<Range<usize>> {
        let (mut hits, mut offset, mut positions, lead) = (hits.iter(), 0, 0_u64, &self.lead);
        move |untried| loop {
            while positions == 0 {
                let block = hits.next()?;
                offset = block.offset;
                positions = self.among(&block.buckets);
                // A fingerprint that fits at the start of a word often fits all along it.
                if self.starts_word
                    && positions & positions.wrapping_sub(1) != 0
                    && let Some(before) = text.get(offset.wrapping_sub(1)..).and_then(<[u8]>::first_chunk)
                {
                    positions &= !kernels::word_bytes(before);
                }
            }
            let position = offset + positions.trailing_zeros() as usize;
            positions &= positions - 1;
            if (untried + lead.shortest..text.len()).contains(&position) {
                if lead.longest == 0 {
                    return Some(position..position + 1);
                }
                let earliest = untried.max(position.saturating_sub(lead.longest));
                let reach = text[earliest..position]
                    .iter()
                    .rev()
                    .take_while(|&&byte| lead.alphabet.contains(byte))
                    .count();
                if reach >= lead.shortest {
                    return Some(position - reach..position - lead.shortest + 1);
                }
            }
        }
    }
}
