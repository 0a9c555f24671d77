//! Gives a tool's name its separators back, behind a host that changes them.
//!
//! A grant admits only the separators that its spec wrote, so `get_status` would not admit `crm-get-status`.
//! Restrictions read all separators alike, so none is weakened.

use std::cmp::Reverse;

use gatewright_policy::{Policy, SEPARATORS, ToolList};

/// Parts of names as the host spells them, and as a spec does. The first that a name holds is replaced.
pub struct Spellings(pub Vec<(String, String)>);

/// How ContextForge writes a name.
pub fn hyphenated(name: &str) -> String {
    let words = name.split(SEPARATORS).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// Every list of tools in the policy, with the id of its rule.
pub fn tool_lists(policy: &Policy) -> impl Iterator<Item = (&gatewright_policy::RuleId, &ToolList)> {
    policy.rules().flat_map(|(_, rule)| {
        std::iter::successors(rule.scope.tools(), |list| list.except.as_deref()).map(|list| (&rule.id, list))
    })
}

impl Spellings {
    pub fn new<'p>(policies: impl IntoIterator<Item = &'p Policy>, renamed: fn(&str) -> String) -> Self {
        let names = policies.into_iter().flat_map(tool_lists).flat_map(|(_, list)| &list.names);
        let parts =
            names.flat_map(|(_, name)| name.split(['*', '?'])).map(|part| part.trim_matches(SEPARATORS));
        let mut pairs: Vec<_> = parts
            .filter(|part| part.contains(SEPARATORS))
            .map(|part| (renamed(part), part.to_owned()))
            .collect();
        pairs.sort_by(|(a, _), (b, _)| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        pairs.dedup_by(|(a, _), (b, _)| a == b);
        // A part that the host leaves as it is only keeps a shorter one from being replaced in it.
        let last = pairs.iter().rposition(|(theirs, own)| !theirs.eq_ignore_ascii_case(own));
        pairs.truncate(last.map_or(0, |index| index + 1));
        Self(pairs)
    }

    pub fn restore(&self, name: &str) -> String {
        let pair = self.0.iter().find(|(theirs, _)| name.contains(theirs));
        pair.map_or_else(|| name.to_owned(), |(theirs, own)| name.replace(theirs, own))
    }
}
