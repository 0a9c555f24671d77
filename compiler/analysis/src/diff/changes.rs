//! Lists what differs between two versions of the specs, whether or not a call can show it.

use gatewright_core::{CompiledPolicy, OTHERWISE};
use gatewright_policy::{Action, Member, Rule};
use indexmap::{IndexMap, IndexSet};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpecChange {
    /// Such as `rule cap`.
    pub subject: String,
    /// Such as `added` or `changed: tools, reason`.
    pub change: String,
}

/// The rules that each of a spec's tiers and rules became.
type Named<'m> = IndexMap<String, Vec<&'m Rule>>;

fn change(subject: &str, change: &str) -> SpecChange {
    SpecChange { subject: subject.to_owned(), change: change.to_owned() }
}

/// A pipeline's changes are those of its list of members, since each member has its own.
pub fn spec_changes(old: Option<&CompiledPolicy>, new: Option<&CompiledPolicy>) -> Vec<SpecChange> {
    let (Some(old), Some(new)) = (old, new) else {
        return vec![change("policy", if old.is_some() { "removed" } else { "added" })];
    };
    if old.is_pipeline() || new.is_pipeline() {
        let [old, new] =
            [old, new].map(|policy| policy.spec_ids().map(|id| format!("member {id}")).collect());
        return listing(&old, &new, "order of members");
    }
    let mut changes = Vec::new();
    for (old, new) in old.members.iter().zip(&new.members) {
        changes.extend(member_changes(old.all_enforced(), new.all_enforced()));
    }
    let tokens = |policy: &CompiledPolicy| Some(policy.companion.as_ref()?.rules().next()?.1.scope.clone());
    let examples = |policy: &CompiledPolicy| {
        Vec::from_iter(
            policy.examples.iter().map(|one| format!("{:?}", (&one.name, &one.input, &one.expectation))),
        )
    };
    let others = [
        ("app or name", old.id() != new.id()),
        ("allow_tokens_in", tokens(old).zip(tokens(new)).is_some_and(|(old, new)| old != new)),
        (
            "title, summary or docs",
            (&old.title, &old.summary, format!("{:?}", old.docs))
                != (&new.title, &new.summary, format!("{:?}", new.docs)),
        ),
        ("examples", examples(old) != examples(new)),
    ];
    changes.extend(
        others.into_iter().filter(|(_, differs)| *differs).map(|(subject, _)| change(subject, "changed")),
    );
    changes
}

fn member_changes(old: &Member, new: &Member) -> Vec<SpecChange> {
    let settings = [
        ("direction", old.direction != new.direction),
        ("identity", old.identity != new.identity),
        ("sensitivity", old.sensitivity != new.sensitivity),
        ("restore", old.restores != new.restores),
    ];
    let mut changes: Vec<_> = settings
        .into_iter()
        .filter(|(_, differs)| *differs)
        .map(|(subject, _)| change(subject, "changed"))
        .collect();
    let [old, new] = [old, new].map(named);
    let [old_names, new_names] = [&old, &new].map(|named| named.keys().cloned().collect());
    changes.extend(listing(&old_names, &new_names, "order of tiers or rules"));
    for (subject, after) in &new {
        let aspects = old.get(subject).map(|before| aspects(before, after)).unwrap_or_default();
        changes.extend(
            (!aspects.is_empty()).then(|| change(subject, &format!("changed: {}", aspects.join(", ")))),
        );
    }
    changes
}

fn named(member: &Member) -> Named<'_> {
    let mut named = Named::new();
    let rules =
        member.first_match.iter().map(|rule| ("tier", rule)).chain(
            member.rules.iter().map(|rule| (if member.is_of_tier(rule) { "tier" } else { "rule" }, rule)),
        );
    for (kind, rule) in rules {
        let subject =
            if rule.id.name == OTHERWISE { OTHERWISE.to_owned() } else { format!("{kind} {}", rule.id.name) };
        named.entry(subject).or_default().push(rule);
    }
    named
}

fn listing(old: &IndexSet<String>, new: &IndexSet<String>, order: &str) -> Vec<SpecChange> {
    let removed = old.difference(new).map(|subject| change(subject, "removed"));
    let added = new.difference(old).map(|subject| change(subject, "added"));
    let is_reordered = !old.intersection(new).eq(new.intersection(old));
    removed.chain(added).chain(is_reordered.then(|| change(order, "changed"))).collect()
}

/// The parts of one tier or rule that differ.
fn aspects<'r>(old: &[&'r Rule], new: &[&'r Rule]) -> Vec<&'static str> {
    fn differ<'r, T: PartialEq>(
        old: &[&'r Rule],
        new: &[&'r Rule],
        part: impl Fn(&'r Rule) -> Option<T>,
    ) -> bool {
        let [old, new] = [old, new].map(|rules| {
            let mut parts: Vec<_> = rules.iter().filter_map(|rule| part(rule)).collect();
            parts.dedup();
            parts
        });
        old != new
    }
    let reason = |rule: &Rule| match &rule.action {
        Action::Admit | Action::Record(_) => None,
        Action::Hold(hold) => Some(hold.reason.template()),
        Action::Deny { reason, .. } => Some(reason.template()),
        Action::Edit { refusal, .. } => Some(refusal.clone()),
    };
    let effect = |rule: &'r Rule| {
        let approval = rule.hold().map(|hold| (&hold.by, hold.expires_in));
        Some((rule.denial().map(|(condition, _)| condition), rule.edit(), approval, rule.record()))
    };
    let aspects = [
        ("tools", differ(old, new, |rule| Some(&rule.scope))),
        ("who or when", differ(old, new, |rule| Some(&rule.when))),
        ("effect", differ(old, new, effect)),
        ("mode", differ(old, new, |rule| Some(rule.mode))),
        ("reason", differ(old, new, reason)),
    ];
    aspects.into_iter().filter(|(_, differs)| *differs).map(|(aspect, _)| aspect).collect()
}
