//! Tiers as functions from a tool to its reason. Each asks the next if it does not decide.

use super::syntax::{block, comment};
use super::{Scope, Writer, direction_test, reason_text, shake};
use crate::emit::tier_summary;
use crate::ir::{Allow, Condition, Member, Tier};

/// Regal asks for a longer rule to be split.
const REGAL_MAX_RULE_LINES: usize = 30;

/// One tier, or several that share a function.
struct Function {
    name: String,
    comment: String,
    branches: Vec<String>,
    helpers: Vec<String>,
}

impl Function {
    fn lines(&self) -> usize {
        self.branches.iter().map(|branch| branch.lines().count()).sum()
    }
}

impl Writer {
    pub(super) fn tiers(&mut self, member: &Member) {
        let mut next = member.otherwise.as_ref().map(|reason| reason_text(reason, "tool.shown"));
        let mut last_to_first: Vec<Function> = Vec::new();
        for tier in member.tiers.iter().rev() {
            let mut function = self.tier(member, tier, next.as_deref());
            // A tier for nobody passes on all that it does not refuse, so it need not pay for a call.
            if tier.allow == Allow::Nobody
                && let Some(later) =
                    last_to_first.pop_if(|later| function.lines() + later.lines() <= REGAL_MAX_RULE_LINES)
            {
                function.branches.splice(1.., later.branches);
                function.comment += &later.comment;
                function.helpers.extend(later.helpers);
            }
            if !function.branches.is_empty() {
                next = Some(format!("{}(tool)", function.name));
                last_to_first.push(function);
            }
        }
        for Function { name, comment, branches, helpers } in last_to_first.into_iter().rev() {
            self.rules.push(format!("{comment}{name}(tool) := {}", branches.join(" else := ")));
            self.rules.extend(helpers);
        }
        if let Some(first) = next {
            self.judge_tools(member, &first);
        }
    }

    /// The branch that refuses, then the one that passes on to `next`.
    fn tier(&mut self, member: &Member, tier: &Tier, next: Option<&str>) -> Function {
        let (name, first_helper) = (self.names.name(&format!("tier {}", tier.name)), self.rules.len());
        let scope = Scope { member, stem: &name };
        let is_allowed = match &tier.allow {
            Allow::Nobody => None,
            Allow::Everyone => Some(Condition::ALWAYS),
            Allow::Groups(groups) => Some(Condition::Groups { groups: groups.clone(), is_certain: true }),
        };
        let refusal = (tier.allow != Allow::Everyone).then(|| {
            let refuses = Condition::all(
                std::iter::once(tier.tools.wide.clone()).chain(is_allowed.clone().map(Condition::negated)),
            );
            format!(
                "{} if {}",
                reason_text(&tier.reason, "tool.shown"),
                block(&self.statements(&refuses, &scope))
            )
        });
        let passing_on = next.map(|next| match is_allowed {
            None => next.to_owned(),
            Some(is_allowed) => {
                let undecided = Condition::all([is_allowed, tier.tools.narrow.clone()]).negated();
                format!("{next} if {}", block(&self.statements(&undecided, &scope)))
            }
        });
        Function {
            name,
            comment: comment(&tier_summary(tier)),
            branches: refusal.into_iter().chain(passing_on).collect(),
            helpers: self.rules.split_off(first_helper),
        }
    }

    fn judge_tools(&mut self, member: &Member, first_tier: &str) {
        let tools = if shake::identifiers(first_tier).any(|name| name == "tool") {
            "some tool in tools"
        } else {
            "tools != []"
        };
        // With one direction, `tools` is empty for the other.
        let direction = self.has_both_directions.then(|| direction_test(member));
        let body: Vec<_> =
            direction.into_iter().chain([tools.to_owned(), format!("refusal := {first_tier}")]).collect();
        self.deny(
            "Each of the tool's names is judged alone, by the first tier that decides for it.",
            "refusal",
            &body,
        );
    }
}
