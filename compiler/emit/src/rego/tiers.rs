//! Writes tiers as functions from a tool to the reason for denying it. Each asks the next if it does not decide.

use gatewright_core::Tier;
use gatewright_policy::{Action, Member, Rule};

use super::scan;
use super::syntax::{block, comment, reason_text};
use super::tools::Readings;
use super::writer::{Scope, Writer};
use crate::summary::brief_tier_summary;

pub(super) const SHOWN: &str = "shown_name(tool)";

impl Writer {
    /// Returns an expression for the reason to deny `tool`, if the tiers can deny.
    pub(super) fn tiers(&mut self, member: &Member, tiers: &[&Tier]) -> Option<String> {
        let otherwise =
            member.otherwise().and_then(Rule::denial).map(|(_, reason)| reason_text(reason, SHOWN));
        let parts: Vec<_> = tiers.iter().zip(member.deciding_rules().chunk_by(|a, b| a.id == b.id)).collect();
        let names: Vec<_> = parts.iter().map(|(tier, _)| self.name(&format!("tier {}", tier.name))).collect();
        let last_with_groups =
            parts.iter().rposition(|(_, rules)| rules.iter().any(|rule| !rule.when.is_always()));
        let asking = |index: usize, call: &str| match names.get(index) {
            Some(name) if last_with_groups >= Some(index) => Some(format!("{name}({call}, tool)")),
            Some(name) => Some(format!("{name}(tool)")),
            None => otherwise.clone(),
        };
        let stem = format!("tiers of {}", member.id);
        let scope = self.denial_scope(member, &stem);
        let first = asking(0, scope.call)?;
        let tools = match scan::identifiers(&first).any(|name| name == "tool") {
            true => format!("some tool in tools({})", scope.call),
            false => format!("count(tools({})) > 0", scope.call),
        };
        let about = "Each of the tool's names is judged alone, by the first tier that decides for it.";
        self.deny(self.rules.len(), about, &first, &[tools], scope);
        for (index, ((tier, rules), name)) in parts.iter().zip(&names).enumerate() {
            let (place, scope) = (self.rules.len(), Scope { member, stem: name, call: "call" });
            let branches = self.branches(tier, rules, asking(index + 1, "call"), scope).join(" else := ");
            let head = asking(index, "call").unwrap_or_default();
            self.rules.insert(place, format!("{}{head} := {branches}", comment(&brief_tier_summary(tier))));
        }
        asking(0, "call")
    }

    /// The branch that refuses, then the one that passes on to `next`.
    fn branches(&mut self, tier: &Tier, rules: &[Rule], next: Option<String>, scope: Scope) -> Vec<String> {
        let denial = rules.iter().find_map(|rule| Some((&rule.when, rule.denial()?.1)));
        let grants = rules.iter().any(|rule| rule.action == Action::Admit);
        let listed =
            self.tool_list(scope.stem, &tier.tools, Readings { restricts: denial.is_some(), grants });
        let refusal = denial.map(|(when, reason)| {
            let body = [vec![self.lists_tool(&listed, false)], self.statements(when, scope)].concat();
            format!("{} if {}", reason_text(reason, SHOWN), block(&body))
        });
        let passing_on = next.map(|next| match grants {
            true => format!("{next} if {}", block(&[format!("not {}", self.lists_tool(&listed, true))])),
            false => next,
        });
        refusal.into_iter().chain(passing_on).collect()
    }
}
