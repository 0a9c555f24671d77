//! Who may call a tool, as far as its name and the caller's groups settle that.

use std::collections::BTreeSet;

use gatewright_core::CompiledPolicy;
use gatewright_eval::{Tool, ToolMatcher};
use gatewright_policy::{Action, Condition, Member, Rule, Scope};

/// From open to closed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    #[default]
    Yes,
    Edited,
    Depends,
    No,
}

/// One spec, ready to be asked about tools.
pub struct Judge<'p> {
    policy: &'p CompiledPolicy,
    /// For each rule that lists tools, in the order of [`Member::all_rules`].
    matchers: Vec<Option<ToolMatcher>>,
}

/// The rules of one spec that cover one tool.
pub struct Say<'p> {
    pub policy: &'p CompiledPolicy,
    /// The groups that those rules name.
    pub groups: BTreeSet<&'p str>,
    first_match: Vec<&'p Rule>,
    rules: Vec<&'p Rule>,
}

impl<'p> Judge<'p> {
    /// `policy` must not be a pipeline.
    pub fn new(policy: &'p CompiledPolicy) -> Self {
        let matchers = policy.rules().map(|(_, rule)| rule.scope.tools().cloned().map(ToolMatcher::new));
        Self { policy, matchers: matchers.collect() }
    }

    /// None if the spec has no rule for a tool of this name.
    pub fn say(&self, name: &str) -> Option<Say<'p>> {
        let (member, tool) = (self.policy.ir.members.first()?, Tool::new(name.into()));
        let covering = |rules: &'p [Rule], matchers: &[Option<ToolMatcher>]| -> Vec<_> {
            let covers = |(rule, matcher): &(&Rule, &Option<ToolMatcher>)| match matcher {
                Some(matcher) if rule.action == Action::Admit => matcher.covers(&tool),
                Some(matcher) => matcher.may_cover(&tool),
                None => rule.scope == Scope::Everything,
            };
            rules.iter().zip(matchers).filter(covers).map(|(rule, _)| rule).collect()
        };
        let first_match = covering(&member.first_match, &self.matchers);
        let rules = covering(&member.rules, &self.matchers[member.first_match.len()..]);
        let conditions = first_match.iter().chain(&rules).flat_map(|rule| rule.conditions());
        let groups = conditions.flat_map(Condition::groups).map(String::as_str).collect();
        (first_match.len() + rules.len() > 0).then_some(Say {
            policy: self.policy,
            groups,
            first_match,
            rules,
        })
    }
}

impl Say<'_> {
    /// What a caller in exactly these groups meets.
    pub fn access(&self, caller: &[&str]) -> Access {
        let holds = |condition: &Condition| settled(condition, &self.policy.members[0], caller);
        let of_rule = |rule: &&Rule| match (holds(&rule.when), &rule.action) {
            (Some(false), _) | (_, Action::Admit) => Access::Yes,
            (_, Action::Edit { .. }) => Access::Edited,
            (applies, Action::Deny { condition, .. }) => match holds(condition) {
                Some(false) => Access::Yes,
                Some(true) if applies.is_some() => Access::No,
                _ => Access::Depends,
            },
        };
        let decider = self.first_match.iter().find(|rule| holds(&rule.when) != Some(false));
        decider.into_iter().chain(&self.rules).map(of_rule).max().unwrap_or_default()
    }
}

/// Whether a condition holds for a caller in these groups, if that alone settles it.
fn settled(condition: &Condition, member: &Member, caller: &[&str]) -> Option<bool> {
    let unanimous = |parts: &[Condition], usual: bool| {
        let answers: Vec<_> = parts.iter().map(|part| settled(part, member, caller)).collect();
        if answers.contains(&Some(!usual)) {
            Some(!usual)
        } else {
            (!answers.contains(&None)).then_some(usual)
        }
    };
    let is_same = |a: &str, b: &str| a == b || (member.identity.ignore_case && a.eq_ignore_ascii_case(b));
    match condition {
        Condition::Not(inner) => settled(inner, member, caller).map(|holds| !holds),
        Condition::All(parts) => unanimous(parts, true),
        Condition::Any(parts) => unanimous(parts, false),
        Condition::Groups { groups, .. } => {
            Some(groups.iter().any(|group| caller.iter().any(|own| is_same(group, own))))
        }
        Condition::Values(_)
        | Condition::Before(_)
        | Condition::During { .. }
        | Condition::Each { .. }
        | Condition::UnreadableResults(_)
        | Condition::HoldsMask(_) => None,
    }
}
