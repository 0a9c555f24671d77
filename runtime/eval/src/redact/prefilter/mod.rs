//! The prefilter: finds the few places in a text where a pattern can match.
//!
//! Most patterns have literals, and one vector scan finds those of them all. Each match of any other holds one of its
//! fingerprints, a short run of byte classes. A scan looks for eight buckets of those. More scans cost time, and
//! fuller buckets cost false candidates.

mod bytes;
mod filter;
mod fingerprint;
mod lead;
mod literals;

use std::ops::Range;

pub(super) use bytes::ByteSet;
use filter::Filter;
use fingerprint::Fingerprint;
use gatewright_policy::re2::Node;
pub(super) use lead::Lead;
pub(super) use literals::Dictionary;
use literals::Literals;

use crate::kernels::{self, BUCKETS, HalfTables, Hits, Tables, ones};

/// One more scan costs about as much as false candidates at this share of positions.
const SCAN_PRICE: f64 = 0.004;
/// A text may be full of one pattern's matches, and each is a false candidate for the others in its bucket.
const SHARING_PRICE: f64 = 0.005;

#[derive(Debug, Clone)]
struct Bucket {
    fingerprint: Fingerprint,
    /// The patterns that use it, each with what a candidate costs it.
    users: Vec<(usize, f64)>,
    cost: f64,
}

impl Bucket {
    fn new(fingerprint: Fingerprint, users: Vec<(usize, f64)>) -> Self {
        Self {
            cost: fingerprint.rate() * users.iter().map(|(_, weight)| weight).sum::<f64>(),
            fingerprint,
            users,
        }
    }

    fn merge(&self, other: &Self) -> Self {
        let new_users = other.users.iter().filter(|user| !self.users.contains(user));
        Self::new(
            self.fingerprint.merge(other.fingerprint),
            self.users.iter().chain(new_users).copied().collect(),
        )
    }
}

/// Adds buckets to `scan`, merging the cheapest pair whenever it is too full. Returns the price.
fn fill(scan: &mut Vec<Bucket>, buckets: impl Iterator<Item = Bucket>) -> f64 {
    let mut total = 0.0;
    for bucket in buckets {
        scan.push(bucket);
        let pairs = (0..scan.len())
            .flat_map(|second| (0..second).map(move |first| (first, second)))
            .filter(|_| scan.len() > BUCKETS);
        let priced = pairs.map(|(first, second)| {
            let (a, b) = (&scan[first], &scan[second]);
            let merged = a.merge(b);
            let price = merged.cost - a.cost - b.cost;
            let is_shared =
                merged.users.len() > a.users.len().min(b.users.len()) && a.fingerprint != b.fingerprint;
            (price + if is_shared { SHARING_PRICE } else { 0.0 }, price, first, second)
        });
        if let Some((_, price, first, second)) = priced.min_by(|a, b| a.0.total_cmp(&b.0)) {
            scan[first] = scan[first].merge(&scan[second]);
            scan.swap_remove(second);
            total += price;
        }
    }
    total
}

/// Where one pattern finds its candidates.
#[derive(Debug)]
pub(super) struct Candidates {
    pub scan: usize,
    /// One bit for each bucket that is the pattern's.
    pub buckets: u8,
    lead: Lead,
    starts_word: bool,
}

/// How the prefilter finds the candidates of each of some patterns.
pub(super) struct Plan {
    pub dictionary: Dictionary,
    /// For each pattern that has literals, its lead.
    pub leads: Vec<Option<Lead>>,
    /// The tables for each scan, and for each other pattern that has a rare fingerprint, where its candidates are.
    pub scans: Vec<Tables>,
    pub candidates: Vec<Option<Candidates>>,
}

/// Patterns that follow each other share a scan. One that is absent gets no candidates.
pub(super) fn plan<'h>(patterns: impl Iterator<Item = Option<&'h Node>>) -> Plan {
    let (mut dictionary, mut leads, mut filters) = (Dictionary::default(), Vec::new(), Vec::new());
    for (index, pattern) in patterns.enumerate() {
        let mut literals = pattern.and_then(Literals::derive);
        literals.iter_mut().for_each(|literals| dictionary.add(index, literals));
        filters.push(pattern.filter(|_| literals.is_none()).and_then(Filter::derive));
        leads.push(literals.map(|literals| literals.lead));
    }
    let (mut scans, mut paid) = (Vec::<Vec<Bucket>>::new(), 0.0);
    for (pattern, filter) in
        filters.iter().enumerate().filter_map(|(pattern, filter)| Some((pattern, filter.as_ref()?)))
    {
        let mut own = Vec::new();
        fill(
            &mut own,
            filter
                .fingerprints
                .iter()
                .map(|&fingerprint| Bucket::new(fingerprint, vec![(pattern, filter.lead.weight())])),
        );
        let mut joined = scans.last().cloned().unwrap_or_default();
        paid += fill(&mut joined, own.iter().cloned());
        if paid < SCAN_PRICE {
            scans.pop();
            own = joined;
        } else {
            paid = 0.0;
        }
        scans.push(own);
    }
    let tables = scans.iter().map(|scan| {
        let [mut low, mut high] = [HalfTables::default(); 2];
        // A bucket that is not in use rejects everything.
        high[0].fill((u16::MAX << scan.len()) as u8);
        for (index, bucket) in scan.iter().enumerate() {
            bucket.fingerprint.add_to(&mut low, &mut high, index);
        }
        Tables::new(low, high)
    });
    let places = filters.iter().enumerate().map(|(pattern, filter)| {
        let is_used = |bucket: &Bucket| bucket.users.iter().any(|(user, _)| *user == pattern);
        let scan = scans.iter().position(|scan| scan.iter().any(is_used))?;
        let buckets = scans[scan].iter().rev().fold(0, |all, bucket| all << 1 | u8::from(is_used(bucket)));
        Some(Candidates {
            scan,
            buckets,
            lead: filter.as_ref()?.lead,
            starts_word: filter.as_ref()?.starts_word,
        })
    });
    Plan { dictionary, leads, scans: tables.collect(), candidates: places.collect() }
}

impl Candidates {
    /// The places in a block that the pattern's own buckets have.
    #[inline]
    fn among(&self, block: &Hits) -> u64 {
        ones((self.buckets & block.any).into()).fold(0, |all, bucket| all | block.buckets[bucket % BUCKETS])
    }

    /// A function from the first untried offset to the next places where a match can start.
    #[inline]
    pub(super) fn starts(&self, hits: &[Hits], text: &[u8]) -> impl FnMut(usize) -> Option<Range<usize>> {
        let (mut hits, mut offset, mut positions, lead) = (hits.iter(), 0, 0_u64, &self.lead);
        move |untried| loop {
            while positions == 0 {
                let block = hits.next()?;
                offset = block.offset;
                positions = self.among(block);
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
            if let Some(starts) = lead.starts(text, untried, position) {
                return Some(starts);
            }
        }
    }
}
