//! Chooses the rarest fingerprints of which every match of a pattern contains one.

use regex_syntax::hir::{Hir, HirKind, Look};

use super::fingerprint::{Fingerprint, Spell, extend};
use super::spelling::{ByteSet, spellings};

/// A filter that would pass more than this share of positions is slower than an automaton.
const WORST_USEFUL_RATE: f64 = 0.15;
/// A filter that passes fewer is as good as any.
const NEGLIGIBLE_RATE: f64 = 0.000_02;
/// A bound on the effort of derivation.
const MAX_SPLITS: usize = 24;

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

/// What a filter is sought for.
#[derive(Clone, Copy)]
pub(super) struct Goal<'g> {
    pub spell: Spell,
    /// The share of positions that some fingerprints would add to the candidates.
    pub rate: &'g dyn Fn(&[Fingerprint]) -> f64,
    /// Whether a match's start has to be found from its fingerprint.
    pub weighs_lead: bool,
    /// The search stops at this rate.
    pub good_enough: f64,
}

/// Where to look for a pattern: every match has one of the fingerprints after its lead.
#[derive(Debug, Clone)]
pub(super) struct Filter<'h> {
    pub fingerprints: Vec<Fingerprint>,
    pub lead: Lead,
    /// The pattern from a fingerprint on, for each branch.
    pub tails: Vec<Vec<&'h Hir>>,
    /// Whether each fingerprint stands at the start of a word.
    pub starts_word: bool,
    rate: f64,
}

impl<'h> Filter<'h> {
    pub(super) fn derive(hir: &'h Hir) -> Option<Self> {
        let rate = |fingerprints: &[Fingerprint]| fingerprints.iter().map(|own| own.rate()).sum();
        let goal = Goal { spell: spellings, rate: &rate, weighs_lead: true, good_enough: NEGLIGIBLE_RATE };
        let filter = Self::meeting(hir, goal);
        let starts_word = filter.lead.longest == 0
            && hir.properties().look_set_prefix().contains(Look::WordAscii)
            && ByteSet::first_of(hir).bytes().all(|byte| byte.is_ascii_alphanumeric());
        (filter.rate < WORST_USEFUL_RATE).then_some(Self { starts_word, ..filter })
    }

    pub(super) fn meeting(hir: &'h Hir, goal: Goal) -> Self {
        Self::best(&parts_of(hir), Lead::default(), 2, goal)
    }

    fn at(parts: &[&'h Hir], lead: Lead, goal: Goal) -> Self {
        let fingerprints =
            parts.iter().copied().fold(vec![Fingerprint::EMPTY], |runs, part| extend(runs, part, goal.spell));
        Self {
            rate: (goal.rate)(&fingerprints),
            fingerprints,
            lead,
            tails: vec![parts.to_vec()],
            starts_word: false,
        }
    }

    /// Tries the fingerprint at each of `parts`, and in each branch of a choice on its own.
    fn best(parts: &[&'h Hir], mut lead: Lead, choices_left: usize, goal: Goal) -> Self {
        let mut best = Self::at(parts, lead, goal);
        for (index, part) in parts.iter().enumerate().take(MAX_SPLITS) {
            if best.cost(goal) <= goal.good_enough {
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
                Self::best(&[&parts_of(branch), &parts[index + 1..]].concat(), lead, choices_left - 1, goal)
            };
            let by_branch = branches.iter().map(in_branch).reduce(Self::or);
            lead = lead.then(part);
            for option in by_branch.into_iter().chain([Self::at(&parts[index + 1..], lead, goal)]) {
                if option.cost(goal) < best.cost(goal) {
                    best = option;
                }
            }
        }
        best
    }

    fn or(mut self, other: Self) -> Self {
        self.fingerprints.extend(other.fingerprints);
        self.tails.extend(other.tails);
        Self { lead: self.lead.or(other.lead), rate: self.rate + other.rate, ..self }
    }

    /// Each candidate costs more where its match can start at many places.
    pub(super) fn weight(&self) -> f64 {
        1.0 + (self.lead.longest - self.lead.shortest).min(16) as f64 / 8.0
    }

    fn cost(&self, goal: Goal) -> f64 {
        self.rate * if goal.weighs_lead { self.weight() } else { 1.0 }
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
