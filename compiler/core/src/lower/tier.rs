//! Lowers tiers and `otherwise` to rules, of which the first that applies decides for a tool's name.

use gatewright_policy::{Action, Condition, Rule, Scope};

use super::Lowering;
use super::rule::{plain, with_tool};
use crate::compiled::{Allow, OTHERWISE, Tier};
use crate::spec::{self, Answer, Otherwise, Spec};
use crate::written::Note;
use crate::yaml::Node;

impl Lowering<'_> {
    /// A tier refuses outsiders a tool that may be listed, and admits insiders to one that certainly is.
    pub(super) fn tier(&mut self, tier: &spec::Tier, node: &Node) -> Vec<Rule> {
        self.enter_mode(tier.mode);
        let note = Note { description: tier.description.clone(), ..Note::default() };
        self.outline.written.notes.insert(tier.name.clone(), note);
        let allow = match &tier.allow {
            spec::Allow::Nobody => Allow::Nobody,
            spec::Allow::Everyone => Allow::Everyone,
            spec::Allow::Groups(groups) => Allow::Groups(self.groups(groups)),
        };
        let reason = match (&tier.reason, &allow) {
            (Some(_), _) => self.tool_reason(node.at("reason")),
            (None, Allow::Groups(groups)) => {
                with_tool(&format!(" is for members of {}.", groups.join(" or ")))
            }
            (None, Allow::Nobody | Allow::Everyone) => with_tool(" is not allowed."),
        };
        let tools =
            self.tools(&tier.tools, node.at("tools"), allow != Allow::Everyone || tier.approve.is_some());
        let deny = Action::Deny { condition: Condition::ALWAYS, reason: reason.clone() };
        let parts = match &allow {
            Allow::Nobody => vec![(Condition::ALWAYS, deny)],
            Allow::Everyone => vec![(Condition::ALWAYS, Action::Admit)],
            Allow::Groups(groups) => {
                let insider = Condition::Groups { groups: groups.clone(), is_certain: true };
                // An outsider never reaches the second rule.
                vec![(insider.negated(), deny), (Condition::ALWAYS, Action::Admit)]
            }
        };
        let rule = |(when, action)| {
            self.new_rule(&tier.name, node.at("name"), Scope::Tools(tools.clone()), when, action)
        };
        let rules = parts.into_iter().map(rule).collect();
        self.outline.tiers.push(Tier { name: tier.name.clone(), mode: self.mode, tools, allow, reason });
        rules
    }

    /// The denial of the tools that no tier decides, and that of prompts and resources.
    pub(super) fn otherwise(&mut self, spec: &Spec, root: &Node) -> (Option<Rule>, Option<Rule>) {
        self.enter_mode(None);
        let (reason, denies_others) = match &spec.otherwise {
            None | Some(Otherwise::Always(Answer::Allow)) => return (None, None),
            Some(Otherwise::Always(Answer::Deny)) => {
                (with_tool(" is not on the list of allowed tools."), false)
            }
            Some(Otherwise::Deny { prompts_and_resources, .. }) => (
                self.tool_reason(root.at(OTHERWISE).at("deny")),
                *prompts_and_resources == Some(Answer::Deny),
            ),
        };
        let mut denial = |scope, reason| {
            let deny = Action::Deny { condition: Condition::ALWAYS, reason };
            self.new_rule(OTHERWISE, root.key(OTHERWISE), scope, Condition::ALWAYS, deny)
        };
        let others = plain("Prompts and resources are not allowed.");
        (
            Some(denial(Scope::Everything, reason)),
            denies_others.then(|| denial(Scope::PromptsAndResources, others)),
        )
    }
}
