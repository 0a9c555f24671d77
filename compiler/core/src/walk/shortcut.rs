//! Finds the one pattern that tells whether a call concerns a large pipeline's members at all.

use crate::ir::{Condition, Member, Policy, Shortcut};
use crate::regex::{Node, Regex};

/// Below this, asking each member is as quick.
const MIN_BOUND_MEMBERS: usize = 4;

impl Policy {
    pub(crate) fn shortcut(&self) -> Option<&Shortcut> {
        let find = || {
            let unbound: Vec<_> =
                (0..self.members.len()).filter(|&index| !is_bound(&self.members[index])).collect();
            (self.members.len() - unbound.len() >= MIN_BOUND_MEMBERS).then(|| {
                let bound = self.members.iter().filter(|member| is_bound(member));
                let lists = bound.flat_map(|member| {
                    member
                        .tiers
                        .iter()
                        .map(|tier| &tier.tools)
                        .chain(member.rules.iter().flat_map(|rule| &rule.tools))
                });
                Shortcut {
                    covered: Regex::new(Node::choice(lists.flat_map(|tools| needed_patterns(&tools.wide)))),
                    unbound,
                }
            })
        };
        self.shortcut.get_or_init(find).as_ref()
    }
}

/// Whether the member does nothing to a tool that it does not list.
fn is_bound(member: &Member) -> bool {
    member.otherwise.is_none() && member.rules.iter().all(|rule| rule.tools.is_some())
}

/// Patterns of which one must match for the condition to hold.
fn needed_patterns(condition: &Condition) -> Vec<Node> {
    match condition {
        Condition::Name { regex, .. } | Condition::Words(regex) => vec![regex.node.clone()],
        Condition::Not(_) => Vec::new(),
        _ => condition.children().iter().flat_map(needed_patterns).collect(),
    }
}
