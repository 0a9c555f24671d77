//! One way in which two versions of a policy might differ.

use gatewright_policy::RuleId;

use super::probes::Probe;
use crate::engine::{Answer, Formula, Model, Witness};

/// Each probe copies the call, so a large call gets only a few.
const PROBED_BYTES: usize = 1 << 20;

pub struct Question {
    pub formula: Formula,
    pub rules: Vec<RuleId>,
    pub doubt: &'static str,
    /// Whether a call that satisfies the formula might be treated less strictly.
    pub may_loosen: bool,
    /// Narrower cases, each of which deserves a witness of its own.
    pub focuses: Vec<Formula>,
    /// The formula says when an edit runs. These give it something to change.
    pub probes: Vec<Probe>,
}

impl Question {
    /// `shows` says whether a call's outcomes differ.
    pub fn ask(&self, model: &mut Model, formula: Formula, shows: &dyn Fn(&Witness) -> bool) -> Answer {
        let mut shown = None;
        let answer = model.solve(formula, |witness| {
            let probed = self
                .probes
                .iter()
                .take(PROBED_BYTES.div_ceil(witness.input.len()))
                .flat_map(|probe| probe.added_to(witness));
            shown = std::iter::once(witness.clone()).chain(probed).find(shows);
            shown.is_some()
        });
        shown.map_or(answer, Answer::Witness)
    }
}
