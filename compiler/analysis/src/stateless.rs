//! What a gateway that keeps no state and asks nobody for approval cannot enforce.

use gatewright_core::diagnostic::quoted;
use gatewright_core::{CompiledPolicy, Diagnostic};
use gatewright_policy::{Mode, Rule};

const ELSEWHERE: &str = "choose the other policies with --policy, and enforce this one with `gatewright proxy` or `gatewright serve`";

/// An error for each rule in force that needs state. What is only monitored, or is a denial there, gets a warning.
pub fn unfit(policies: &[&CompiledPolicy]) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (policy, member) in
        policies.iter().flat_map(|policy| policy.members.iter().map(move |member| (policy, member)))
    {
        for parts in member.all_enforced().rules.chunk_by(|a, b| a.id == b.id) {
            let (name, is_enforced) = (&parts[0].id.name, parts[0].mode == Mode::Enforce);
            let kind = if member.is_of_tier(&parts[0]) { "tier" } else { "rule" };
            let (place, subject) =
                (policy.place_of(name), format!("the {kind} {} of {}", quoted(name), member.id));
            let cause = "the gateway gives OPA no state, and stores none";
            found.extend(match (parts.iter().any(Rule::needs_state), is_enforced) {
                (true, true) => {
                    Some(place.error(format!("{subject} cannot be enforced: {cause}"), ELSEWHERE))
                }
                (true, false) => {
                    Some(place.warning(format!("{subject} cannot be monitored: {cause}"), ELSEWHERE))
                }
                (false, _) => parts[0].hold().filter(|_| is_enforced).map(|_| {
                    place.warning(
                        format!(
                            "{subject} denies each call that needs approval: the gateway cannot ask for one"
                        ),
                        ELSEWHERE,
                    )
                }),
            });
        }
    }
    found
}
