//! Warns of tiers and rules that are proved not to do what they seem to. What cannot be proved quickly is left alone.

mod names;
mod pipelines;
mod rules;
mod tiers;

use gatewright_core::{Diagnostic, Project};

use crate::prover::Prover;

/// None for a project with errors.
pub fn warnings(project: &Project) -> Vec<Diagnostic> {
    // Specs repeat each other's conditions, so one prover answers for all.
    let (mut prover, mut warnings) = (Prover::new(), Vec::new());
    for policy in if project.has_errors() { &[] } else { &project.policies[..] } {
        if policy.is_pipeline() {
            warnings.extend(pipelines::cancelled_grants(policy, &mut prover));
            continue;
        }
        let mut own = Vec::new();
        for member in &policy.members {
            own.extend(tiers::unreached(policy, member.all_enforced(), &mut prover));
            own.extend(rules::pointless(policy, member, &mut prover));
        }
        own.sort_by_key(|warning| warning.place.span.start);
        warnings.append(&mut own);
    }
    warnings
}
