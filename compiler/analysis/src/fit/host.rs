//! The fit of a host that asks `serve` in its own protocol.

use gatewright_core::Diagnostic;

use super::{Demands, Needs};

const ELSEWHERE: &str = "leave this spec out with --pipeline, and enforce it with `gatewright proxy`";

/// What a host shows of a call, and what it can change.
#[derive(Debug, Clone, Copy)]
pub struct Abilities {
    pub name: &'static str,
    pub responses: bool,
    /// What a server sends that the host shows to no hook, such as "errors".
    pub unseen: Option<&'static str>,
    pub rewrites: bool,
    pub prompts_and_resources: bool,
    /// Why the caller's groups are not known, and what to do about that.
    pub no_groups: Option<&'static str>,
    /// The only claims that it knows, if it does not pass on a token's.
    pub claims: Option<&'static [&'static str]>,
}

impl Abilities {
    /// As [`Target::fit`](super::Target::fit) does.
    pub fn fit(&self, demands: &Demands, denies_rewrites: bool) -> Vec<Diagnostic> {
        demands.unmet(
            |needs, is_response| self.obstacle(needs, is_response, denies_rewrites),
            |needs, is_response| self.gap(needs, is_response),
        )
    }

    fn obstacle(
        &self,
        needs: &Needs,
        is_response: bool,
        denies_rewrites: bool,
    ) -> Option<(String, &'static str)> {
        let name = self.name;
        Some(if is_response && !self.responses {
            (format!("{name} does not show responses"), ELSEWHERE)
        } else if needs.only_prompts && !self.prompts_and_resources {
            (format!("{name} does not show prompts and resources"), ELSEWHERE)
        } else if let Some(hint) = self.no_groups.filter(|_| needs.groups) {
            (format!("{name} does not tell the caller's groups"), hint)
        } else if let Some(claim) = self.claims.and_then(|known| needs.claim_outside(known)) {
            (format!("{name} does not tell the caller's claim {claim}"), self.no_groups.unwrap_or(ELSEWHERE))
        } else if needs.rewriting && !self.rewrites && !denies_rewrites {
            (format!("{name} cannot rewrite a call"), super::DENY_REWRITES)
        } else {
            return None;
        })
    }

    fn gap(&self, needs: &Needs, is_response: bool) -> Option<(String, &'static str)> {
        let unseen = match self.unseen {
            _ if needs.prompts && !self.prompts_and_resources => "prompts and resources",
            Some(unseen) if is_response => unseen,
            _ => return None,
        };
        Some((
            format!("is skipped for {unseen}, which {} does not show", self.name),
            "`gatewright proxy` sees them all",
        ))
    }
}
