//! Derives from a pattern the short runs of byte classes of which every match contains one.

use regex_syntax::hir::{Class, Hir, HirKind};
use regex_syntax::utf8::Utf8Sequences;

use super::kernels::{BUCKETS, Tables, WIDTH};

/// A filter that would pass more than this share of positions is slower than an automaton.
const WORST_USEFUL_RATE: f64 = 0.15;
/// Two fingerprints share a bucket if that passes fewer than this share of positions more.
const BUCKET_PRICE: f64 = 0.0004;
/// Bounds on the effort of derivation.
const MAX_RUNS: usize = 48;
const MAX_SPLITS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    const ALL: Self = Self([u64::MAX; 4]);

    fn range(low: u8, high: u8) -> Self {
        let mut set = Self::default();
        (low..=high).for_each(|byte| set.0[usize::from(byte / 64)] |= 1 << (byte % 64));
        set
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The bytes that a match of `parts` can begin with.
    pub(super) fn first_of(parts: &[&Hir]) -> Self {
        runs(parts, 1)
            .iter()
            .fold(Self::default(), |all, run| all.union(run.first().copied().unwrap_or(Self::ALL)))
    }

    /// The bytes that a match of `hir` can contain.
    fn alphabet(hir: &Hir) -> Self {
        let own = spellings(hir).into_iter().flatten();
        own.chain(hir.kind().subs().iter().map(Self::alphabet)).fold(Self::default(), Self::union)
    }
}

type Run = Vec<ByteSet>;

/// The byte classes that spell a literal or a class: one run for each length in UTF-8.
fn spellings(hir: &Hir) -> Vec<Run> {
    match hir.kind() {
        HirKind::Literal(literal) => vec![literal.0.iter().map(|&byte| ByteSet::range(byte, byte)).collect()],
        HirKind::Class(Class::Bytes(class)) => {
            vec![vec![class.iter().fold(ByteSet::default(), |set, range| {
                set.union(ByteSet::range(range.start(), range.end()))
            })]]
        }
        HirKind::Class(Class::Unicode(class)) => {
            let sequences = class.iter().flat_map(|range| Utf8Sequences::new(range.start(), range.end()));
            unite_by_length(
                sequences
                    .map(|bytes| bytes.as_slice().iter().map(|r| ByteSet::range(r.start, r.end)).collect()),
            )
        }
        _ => Vec::new(),
    }
}

fn unite_by_length(runs: impl IntoIterator<Item = Run>) -> Vec<Run> {
    let mut united: Vec<Run> = Vec::new();
    for run in runs {
        match united.iter_mut().find(|other| other.len() == run.len()) {
            Some(other) => other.iter_mut().zip(run).for_each(|(set, more)| *set = set.union(more)),
            None => united.push(run),
        }
    }
    united
}

/// How a match of `parts` can begin, up to `width` bytes.
fn runs(parts: &[&Hir], width: usize) -> Vec<Run> {
    parts.iter().fold(vec![Run::new()], |runs, part| extend(runs, part, width))
}

fn extend(runs: Vec<Run>, hir: &Hir, width: usize) -> Vec<Run> {
    let (mut all, open): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.len() >= width);
    if open.is_empty() {
        return all;
    }
    let extended = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => open,
        HirKind::Capture(group) => extend(open, &group.sub, width),
        HirKind::Concat(parts) => parts.iter().fold(open, |runs, part| extend(runs, part, width)),
        HirKind::Alternation(branches) => {
            branches.iter().flat_map(|branch| extend(open.clone(), branch, width)).collect()
        }
        HirKind::Repetition(repeat) => {
            let (mut ended, mut current) = (Vec::new(), open);
            let rounds = repeat.max.unwrap_or(u32::MAX).min(width as u32);
            for round in 0..rounds {
                if round >= repeat.min {
                    ended.extend(current.iter().cloned());
                }
                current = extend(current, &repeat.sub, width);
            }
            ended.into_iter().chain(current).collect()
        }
        HirKind::Literal(_) | HirKind::Class(_) => {
            let spellings = spellings(hir);
            let append = |run: &Run, more: &Run| run.iter().chain(more).take(width).copied().collect();
            open.iter().flat_map(|run| spellings.iter().map(move |more| append(run, more))).collect()
        }
    };
    for run in extended {
        if !all.contains(&run) {
            all.push(run);
        }
    }
    if all.len() > MAX_RUNS { unite_by_length(all) } else { all }
}

/// A run as the kernel sees it: at each offset, the low and the high halves of the bytes it accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint([(u16, u16); WIDTH]);

impl Fingerprint {
    fn new(run: &Run) -> Self {
        Self(std::array::from_fn(|offset| {
            let rows = run
                .get(offset)
                .unwrap_or(&ByteSet::ALL)
                .0
                .map(|word| [0, 16, 32, 48].map(|shift| (word >> shift) as u16));
            let rows = rows.as_flattened().iter().enumerate();
            rows.fold((0, 0), |(low, high), (half, &row)| (low | row, high | u16::from(row != 0) << half))
        }))
    }

    fn merge(self, other: Self) -> Self {
        Self(std::array::from_fn(|offset| {
            (self.0[offset].0 | other.0[offset].0, self.0[offset].1 | other.0[offset].1)
        }))
    }

    /// An estimate of the share of positions that pass, in JSON and prose.
    fn rate(self) -> f64 {
        let ones = |halves: u16| crate::json::string::ones(u64::from(halves));
        let (mut rate, mut previous) = (1.0, 0.0);
        for (low, high) in self.0.into_iter().filter(|&halves| halves != (u16::MAX, u16::MAX)) {
            let bytes = ones(high).flat_map(|high| ones(low).map(move |low| (high << 4 | low) as u8));
            let share = bytes.map(frequency).sum::<f64>().min(1.0);
            // Digits and letters come in runs.
            rate *= if share >= 0.2 && previous >= 0.2 { share.max(0.75) } else { share };
            previous = share;
        }
        rate
    }

    pub(super) fn add_to(self, tables: &mut Tables, bucket: usize) {
        for (offset, (low, high)) in self.0.into_iter().enumerate() {
            for half in 0..16 {
                tables.low[offset][half] |= u8::from(low >> half & 1 != 0) << bucket;
                tables.high[offset][half] |= u8::from(high >> half & 1 != 0) << bucket;
            }
        }
    }
}

fn frequency(byte: u8) -> f64 {
    match byte {
        b' ' | b'"' => 0.09,
        b'a' | b'e' | b'i' | b'n' | b'o' | b'r' | b's' | b't' => 0.05,
        b'-' | b'.' | b',' | b':' => 0.025,
        b'0'..=b'9' => 0.021,
        b'a'..=b'z' => 0.015,
        b'A'..=b'Z' | b'\n' | b'/' | b'{' | b'}' | super::view::UNDERSCORE => 0.003,
        b'!'..=b'~' => 0.001,
        _ => 0.0002,
    }
}

/// What can lie between the start of a match and its fingerprint.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Lead {
    pub shortest: usize,
    pub longest: usize,
    pub alphabet: ByteSet,
}

impl Lead {
    fn then(self, hir: &Hir) -> Self {
        Self {
            shortest: self.shortest + hir.properties().minimum_len().unwrap_or(0),
            longest: self.longest.saturating_add(hir.properties().maximum_len().unwrap_or(usize::MAX)),
            alphabet: self.alphabet.union(ByteSet::alphabet(hir)),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            shortest: self.shortest.min(other.shortest),
            longest: self.longest.max(other.longest),
            alphabet: self.alphabet.union(other.alphabet),
        }
    }
}

/// Where to look for a pattern: every match has one of the fingerprints after its lead.
#[derive(Debug, Clone)]
pub(super) struct Filter {
    pub fingerprints: Vec<Fingerprint>,
    pub lead: Lead,
}

impl Filter {
    pub(super) fn derive(hir: &Hir) -> Option<Self> {
        let mut filter = Self::best(&parts_of(hir), Lead::default(), 2);
        filter.share_buckets();
        (filter.rate() < WORST_USEFUL_RATE).then_some(filter)
    }

    /// Tries the fingerprint at each of `parts`, and in each branch of a choice on its own.
    fn best(parts: &[&Hir], mut lead: Lead, choices_left: usize) -> Self {
        let at = |parts, lead| Self {
            fingerprints: runs(parts, WIDTH).iter().map(Fingerprint::new).collect(),
            lead,
        };
        let mut options = Vec::new();
        for (index, part) in parts.iter().enumerate().take(MAX_SPLITS) {
            options.push(at(&parts[index..], lead));
            if let (HirKind::Alternation(branches), true) = (part.kind(), choices_left > 0 && index < 3) {
                let in_branch = |branch| {
                    Self::best(&[&parts_of(branch), &parts[index + 1..]].concat(), lead, choices_left - 1)
                };
                options.extend(branches.iter().map(in_branch).reduce(Self::or));
            }
            lead = lead.then(part);
            if options.iter().any(|option| option.cost() < BUCKET_PRICE / 100.0) {
                break;
            }
        }
        let costed = options.into_iter().map(|option| (option.cost(), option));
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(|| at(&[], lead), |(_, option)| option)
    }

    fn or(mut self, other: Self) -> Self {
        self.fingerprints.extend(other.fingerprints);
        Self { lead: self.lead.or(other.lead), ..self }
    }

    fn rate(&self) -> f64 {
        self.fingerprints.iter().map(|fingerprint| fingerprint.rate()).sum()
    }

    /// Each candidate costs more where its match can start at many places.
    fn cost(&self) -> f64 {
        self.rate() * (1.0 + (self.lead.longest - self.lead.shortest).min(16) as f64 / 8.0)
    }

    fn share_buckets(&mut self) {
        let mut buckets: Vec<Fingerprint> = Vec::new();
        let price = |a: Fingerprint, b: Fingerprint| a.merge(b).rate() - a.rate().max(b.rate());
        for fingerprint in self.fingerprints.drain(..) {
            let is_full = buckets.len() == BUCKETS;
            let priced = buckets.iter_mut().map(|bucket| (price(*bucket, fingerprint), bucket));
            match priced.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((price, bucket)) if is_full || price < BUCKET_PRICE => {
                    *bucket = bucket.merge(fingerprint)
                }
                _ => buckets.push(fingerprint),
            }
        }
        self.fingerprints = buckets;
    }
}

/// The pattern as a sequence, with groups opened and short counted repeats written out.
pub(super) fn parts_of(hir: &Hir) -> Vec<&Hir> {
    match hir.kind() {
        HirKind::Capture(group) => parts_of(&group.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(parts_of).collect(),
        HirKind::Repetition(repeat) if repeat.max == Some(repeat.min) && repeat.min <= 4 => {
            parts_of(&repeat.sub).repeat(repeat.min as usize)
        }
        _ => vec![hir],
    }
}
