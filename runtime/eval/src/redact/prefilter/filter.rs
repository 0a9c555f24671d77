//! Chooses the rarest fingerprints of which every match of a pattern contains one.

use gatewright_policy::re2::{Look, Node};

use super::bytes::ByteSet;
use super::fingerprint::{Fingerprint, beginnings};
use super::lead::Lead;
use crate::kernels::WIDTH;

/// A filter that would pass more than this share of positions is slower than an automaton.
const WORST_USEFUL_RATE: f64 = 0.15;
/// A filter that passes fewer is as good as any.
const NEGLIGIBLE_RATE: f64 = 0.000_02;
/// Bounds on the effort of derivation.
const MAX_SPLITS: usize = 12;
const MAX_BRANCHES: usize = 6;
/// Places are compared by this many bytes, since longer fingerprints take much longer to derive.
const COMPARED_BYTES: usize = 8;

/// Where to look for a pattern: every match has one of the fingerprints after its lead.
#[derive(Debug, Clone)]
pub(super) struct Filter {
    pub fingerprints: Vec<Fingerprint>,
    pub lead: Lead,
    /// Whether each fingerprint stands at the start of a word.
    pub starts_word: bool,
}

impl Filter {
    pub(super) fn derive(node: &Node) -> Option<Self> {
        let Place { tails, lead, rate } = Place::best(&parts_of(node), Lead::default(), 2);
        let starts_word = lead.longest == 0
            && node.parts().first() == Some(&Node::Look(Look::Boundary))
            && ByteSet::first_of(node).bytes().all(|byte| byte.is_ascii_alphanumeric());
        let fingerprints = tails.iter().flat_map(|tail| beginnings(tail, WIDTH));
        (rate < WORST_USEFUL_RATE).then(|| Self { fingerprints: fingerprints.collect(), lead, starts_word })
    }
}

/// Where in a pattern its fingerprints might stand: each match is the lead, and then one of the tails.
struct Place<'n> {
    tails: Vec<Vec<&'n Node>>,
    lead: Lead,
    rate: f64,
}

impl<'n> Place<'n> {
    fn at(parts: &[&'n Node], lead: Lead) -> Self {
        let rate = beginnings(parts, COMPARED_BYTES).into_iter().map(Fingerprint::rate).sum();
        Self { tails: vec![parts.to_vec()], lead, rate }
    }

    /// Tries the fingerprint at each of `parts`, and in each branch of a choice on its own.
    fn best(parts: &[&'n Node], mut lead: Lead, choices_left: usize) -> Self {
        let mut best = Self::at(parts, lead);
        for (index, part) in parts.iter().enumerate().take(MAX_SPLITS) {
            if best.cost() <= NEGLIGIBLE_RATE {
                break;
            }
            let is_long = || Lead::default().then(part).longest > 4;
            let branches = match part {
                Node::Look(_) => continue,
                Node::Choice(branches)
                    if choices_left > 0
                        && branches.len() <= MAX_BRANCHES
                        && (parts.len() == 1 || (index < 3 && is_long())) =>
                {
                    &branches[..]
                }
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
        self.tails.extend(other.tails);
        Self { lead: self.lead.or(other.lead), rate: self.rate + other.rate, ..self }
    }

    fn cost(&self) -> f64 {
        self.rate * self.lead.weight()
    }
}

/// The pattern as a sequence, with groups opened and short counted repeats written out.
fn parts_of(node: &Node) -> Vec<&Node> {
    match node {
        Node::Sequence(_) | Node::Mask(_) => node.children().iter().flat_map(parts_of).collect(),
        Node::Repeat { sub, min: min @ ..=4, max, .. } if *max == Some(*min) => {
            parts_of(sub).repeat(*min as usize)
        }
        Node::Set(_) | Node::Look(_) | Node::Choice(_) | Node::Repeat { .. } => vec![node],
    }
}
