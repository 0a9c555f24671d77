//! Derives from a pattern the short runs of byte classes of which every match contains one.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, Hir, HirKind};
use regex_syntax::utf8::Utf8Sequences;

use crate::kernels::{Tables, WIDTH, ones};

/// A filter that would pass more than this share of positions is slower than an automaton.
const WORST_USEFUL_RATE: f64 = 0.15;
/// A filter that passes fewer is as good as any.
const NEGLIGIBLE_RATE: f64 = 0.000_02;
/// Bounds on the effort of derivation.
const MAX_RUNS: usize = 32;
const MAX_SPLITS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    fn range(low: u8, high: u8) -> Self {
        let below = |end: usize, word: usize| {
            1_u64.checked_shl(end.saturating_sub(word * 64) as u32).unwrap_or(0).wrapping_sub(1)
        };
        Self(std::array::from_fn(|word| below(usize::from(high) + 1, word) & !below(usize::from(low), word)))
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The bytes that a match of `hir` can begin with.
    pub(super) fn first_of(hir: &Hir) -> Self {
        let subs = hir.kind().subs();
        let needed = subs.iter().position(|part| part.properties().minimum_len() != Some(0));
        let leading =
            needed.filter(|_| matches!(hir.kind(), HirKind::Concat(_))).map_or(subs, |last| &subs[..=last]);
        spellings(hir)
            .iter()
            .map(|spelling| spelling[0])
            .chain(leading.iter().map(Self::first_of))
            .fold(Self::default(), Self::union)
    }

    /// The bytes that a match of `hir` can contain.
    fn alphabet(hir: &Hir) -> Self {
        let own = spellings(hir).into_iter().flatten();
        own.chain(hir.kind().subs().iter().map(Self::alphabet)).fold(Self::default(), Self::union)
    }

    /// As the kernel sees it. It judges the low half of ASCII only.
    fn halves(self) -> Halves {
        let rows = self.0.map(|word| [0, 16, 32, 48].map(|shift| (word >> shift) as u16));
        let rows = rows.as_flattened();
        (
            rows[..8].iter().fold(0, |low, row| low | row),
            rows.iter().enumerate().fold(0, |high, (half, &row)| high | u16::from(row != 0) << half),
        )
    }
}

/// The byte classes that spell a literal or a class: one sequence for each length in UTF-8.
fn spellings(hir: &Hir) -> Vec<Vec<ByteSet>> {
    match hir.kind() {
        HirKind::Literal(literal) => vec![literal.0.iter().map(|&byte| ByteSet::range(byte, byte)).collect()],
        HirKind::Class(Class::Bytes(class)) => {
            vec![vec![class.iter().fold(ByteSet::default(), |set, range| {
                set.union(ByteSet::range(range.start(), range.end()))
            })]]
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut by_length = vec![Vec::new(); 4];
            for bytes in class.iter().flat_map(|range| Utf8Sequences::new(range.start(), range.end())) {
                let sets = &mut by_length[bytes.len() - 1];
                sets.resize(bytes.len(), ByteSet::default());
                sets.iter_mut()
                    .zip(&bytes)
                    .for_each(|(set, range)| *set = set.union(ByteSet::range(range.start, range.end)));
            }
            by_length.retain(|sets| !sets.is_empty());
            by_length
        }
        _ => Vec::new(),
    }
}

/// The low and the high halves of the bytes that an offset accepts, one bit each.
type Halves = (u16, u16);
const ANY: Halves = (u16::MAX, u16::MAX);

/// What the first `length` bytes from some place can be. The other offsets accept anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint {
    length: usize,
    offsets: [Halves; WIDTH],
}

impl Fingerprint {
    const EMPTY: Self = Self { length: 0, offsets: [ANY; WIDTH] };

    fn then(mut self, more: &[Halves]) -> Self {
        self.offsets[self.length..].iter_mut().zip(more).for_each(|(offset, halves)| *offset = *halves);
        Self { length: WIDTH.min(self.length + more.len()), ..self }
    }

    pub(super) fn merge(self, other: Self) -> Self {
        let offsets = std::array::from_fn(|at| {
            (self.offsets[at].0 | other.offsets[at].0, self.offsets[at].1 | other.offsets[at].1)
        });
        Self { length: self.length.min(other.length), offsets }
    }

    /// An estimate of the share of positions in JSON and prose that pass the first `width` offsets.
    pub(super) fn rate(self, width: usize) -> f64 {
        let share = |(low, high): Halves| {
            let [first, second] = low.to_le_bytes().map(usize::from);
            ones(u64::from(high))
                .map(|row| SHARES.get(row).map_or(0.003, |row| row[0][first] + row[1][second]))
                .sum::<f64>()
                .min(1.0)
        };
        let (mut rate, mut previous) = (1.0, (0, 0));
        for &own in &self.offsets[..self.length.min(width)] {
            // Digits and letters come in runs.
            let continues_run = share((own.0 & previous.0, own.1 & previous.1)) >= 0.2;
            rate *= if continues_run {
                share(own).max(0.8)
            } else if share(own) >= 0.2 && share(previous) >= 0.2 {
                0.1
            } else {
                share(own)
            };
            previous = own;
        }
        rate
    }

    pub(super) fn add_to(self, tables: &mut Tables, bucket: usize) {
        for (offset, (low, high)) in self.offsets.into_iter().enumerate() {
            for half in 0..16 {
                tables.low[offset][half] |= u8::from(low >> half & 1 == 0) << bucket;
                tables.high[offset][half] |= u8::from(high >> half & 1 == 0) << bucket;
            }
        }
    }
}

/// For each eight ASCII bytes in a row and each choice among them, their share of a typical text.
static SHARES: LazyLock<[[[f64; 256]; 2]; 8]> = LazyLock::new(|| {
    let share = |byte: usize| match byte as u8 {
        b' ' | b'"' => 0.09,
        b'a' | b'e' | b'i' | b'n' | b'o' | b'r' | b's' | b't' => 0.05,
        b'-' | b'.' | b',' | b':' => 0.025,
        b'0'..=b'9' => 0.021,
        b'a'..=b'z' => 0.015,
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

/// Appends to each of `runs` what a match of `hir` can begin with.
fn extend(mut runs: Vec<Fingerprint>, hir: &Hir) -> Vec<Fingerprint> {
    let open: Vec<_> = runs.extract_if(.., |run| run.length < WIDTH).collect();
    let extended = match hir.kind() {
        _ if open.is_empty() => return runs,
        HirKind::Empty | HirKind::Look(_) => open,
        HirKind::Capture(group) => extend(open, &group.sub),
        HirKind::Concat(parts) => parts.iter().fold(open, extend),
        HirKind::Alternation(branches) => {
            branches.iter().flat_map(|branch| extend(open.clone(), branch)).collect()
        }
        HirKind::Repetition(repeat) => {
            let (mut ended, mut current) = (Vec::new(), open);
            for round in 0..repeat.max.unwrap_or(u32::MAX).min(WIDTH as u32) {
                ended.extend(current.iter().filter(|_| round >= repeat.min));
                current = extend(current, &repeat.sub);
            }
            [ended, current].concat()
        }
        HirKind::Literal(_) | HirKind::Class(_) => {
            let spellings = spellings(hir)
                .into_iter()
                .map(|sets| sets.into_iter().map(ByteSet::halves).collect::<Vec<_>>());
            spellings.flat_map(|more| open.iter().map(move |run| run.then(&more))).collect()
        }
    };
    for run in extended {
        // With too many runs, those of one length are told apart only by how they begin.
        let is_crowded = runs.len() >= MAX_RUNS;
        let is_alike = |other: &&mut Fingerprint| {
            **other == run || (is_crowded && other.length == run.length && other.offsets[0] == run.offsets[0])
        };
        match runs.iter_mut().find(is_alike) {
            Some(other) => *other = other.merge(run),
            None => runs.push(run),
        }
    }
    runs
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
    rate: f64,
}

impl Filter {
    pub(super) fn derive(hir: &Hir) -> Option<Self> {
        Some(Self::best(&parts_of(hir), Lead::default(), 2)).filter(|filter| filter.rate < WORST_USEFUL_RATE)
    }

    fn at(parts: &[&Hir], lead: Lead) -> Self {
        let fingerprints = parts.iter().copied().fold(vec![Fingerprint::EMPTY], extend);
        Self {
            rate: fingerprints.iter().map(|fingerprint| fingerprint.rate(WIDTH)).sum(),
            fingerprints,
            lead,
        }
    }

    /// Tries the fingerprint at each of `parts`, and in each branch of a choice on its own.
    fn best(parts: &[&Hir], mut lead: Lead, choices_left: usize) -> Self {
        let mut best = Self::at(parts, lead);
        for (index, part) in parts.iter().enumerate().take(MAX_SPLITS) {
            if best.cost() < NEGLIGIBLE_RATE {
                break;
            }
            let branches = match part.kind() {
                HirKind::Alternation(branches)
                    if choices_left > 0
                        && index < 3
                        && part.properties().maximum_len().is_none_or(|length| length > 4) =>
                {
                    &branches[..]
                }
                HirKind::Alternation(branches) if choices_left > 0 && parts.len() == 1 => &branches[..],
                _ => &[],
            };
            let in_branch = |branch| {
                Self::best(&[&parts_of(branch), &parts[index + 1..]].concat(), lead, choices_left - 1)
            };
            let by_branch = branches.iter().map(in_branch).reduce(Self::or);
            lead = lead.then(part);
            for option in by_branch.into_iter().chain([Self::at(&parts[index + 1..], lead)]) {
                if option.cost() < best.cost() {
                    best = option;
                }
            }
        }
        best
    }

    fn or(mut self, other: Self) -> Self {
        self.fingerprints.extend(other.fingerprints);
        Self { lead: self.lead.or(other.lead), rate: self.rate + other.rate, ..self }
    }

    /// Each candidate costs more where its match can start at many places.
    pub(super) fn weight(&self) -> f64 {
        1.0 + (self.lead.longest - self.lead.shortest).min(16) as f64 / 8.0
    }

    fn cost(&self) -> f64 {
        self.rate * self.weight()
    }
}

/// The pattern as a sequence, with groups opened and short counted repeats written out.
fn parts_of(hir: &Hir) -> Vec<&Hir> {
    match hir.kind() {
        HirKind::Capture(group) => parts_of(&group.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(parts_of).collect(),
        HirKind::Repetition(repeat) if repeat.max == Some(repeat.min) && repeat.min <= 4 => {
            parts_of(&repeat.sub).repeat(repeat.min as usize)
        }
        _ => vec![hir],
    }
}
