//! Asks whether one side denies a call that the other lets pass.

use std::collections::HashSet;

use gatewright_policy::{Member, Policy, Rule, RuleId, ToolList};

use super::question::Question;
use crate::engine::{Formula, Model};

/// Beyond this many changed rules on one side, several share a question.
const MAX_QUESTIONS: usize = 32;
/// How many changed tiers, or changed entries of lists of tools, get a witness of their own.
const MAX_FOCUSES: usize = 16;

/// A denial rule, a hold, or all the tiers of a member.
struct Denial<'p> {
    formula: Formula,
    member: &'p Member,
    rule: Option<&'p Rule>,
}

pub fn questions(model: &mut Model, [old, new]: [&Policy; 2]) -> Vec<Question> {
    let [old_denials, new_denials] = [old, new].map(|policy| denials(model, policy));
    let sides = [
        (&old_denials, &new_denials, [old, new], "a call may be newly allowed", true),
        (&new_denials, &old_denials, [new, old], "a call may be newly denied", false),
    ];
    let mut questions = Vec::new();
    for (own, others, [policy, other], doubt, may_loosen) in sides {
        let shared: HashSet<_> = others.iter().map(|denial| denial.formula).collect();
        let changed: Vec<_> = own.iter().filter(|denial| !shared.contains(&denial.formula)).collect();
        if changed.is_empty() {
            continue;
        }
        let passes = model.allows(other);
        let entries = changed_entries(model, [policy, other]);
        for group in changed.chunks(changed.len().div_ceil(MAX_QUESTIONS)) {
            let denies = model.any(group.iter().map(|denial| denial.formula));
            let (mut rules, mut focuses) = (Vec::new(), Vec::new());
            for denial in group {
                let own = denial.rule.map_or_else(
                    || changed_tiers(model, denial.member, other, &mut focuses),
                    |rule| vec![rule.id.clone()],
                );
                let is_about = |(id, _): &&(&RuleId, _)| {
                    denial.rule.map_or(id.policy == denial.member.id, |rule| rule.id.name == id.name)
                };
                focuses.extend(entries.iter().filter(is_about).map(|(_, focus)| *focus));
                rules.extend(own);
            }
            rules.dedup();
            focuses.truncate(MAX_FOCUSES);
            questions.push(Question {
                formula: model.all([denies, passes]),
                rules,
                doubt,
                may_loosen,
                focuses,
                probes: Vec::new(),
            });
        }
    }
    questions
}

fn denials<'p>(model: &mut Model, policy: &'p Policy) -> Vec<Denial<'p>> {
    let mut all = Vec::new();
    for member in &policy.members {
        all.push(Denial { formula: model.tiers_deny(member), member, rule: None });
        let rules = member.rules.iter().filter(|rule| rule.can_stop());
        all.extend(rules.map(|rule| Denial { formula: model.fires(member, rule), member, rule: Some(rule) }));
    }
    all.retain(|denial| denial.formula != Formula::FALSE);
    all
}

/// The tiers that `other` does not have as they are, or all of them if only their order or surroundings changed.
fn changed_tiers(
    model: &mut Model,
    member: &Member,
    other: &Policy,
    focuses: &mut Vec<Formula>,
) -> Vec<RuleId> {
    let meaning = |rule: &Rule| (rule.scope.tools().cloned(), rule.when.clone(), rule.denial().is_some());
    let kept: HashSet<_> = other.members.iter().flat_map(|member| &member.first_match).map(meaning).collect();
    let changed: Vec<_> =
        member.first_match.iter().enumerate().filter(|(_, rule)| !kept.contains(&meaning(rule))).collect();
    let denying = changed.iter().filter(|(_, rule)| rule.denial().is_some());
    if denying.clone().count() > 1 {
        focuses.extend(denying.take(MAX_FOCUSES).map(|(index, _)| model.decides(member, *index)));
    }
    let named = if changed.is_empty() {
        Vec::from_iter(&member.first_match)
    } else {
        changed.into_iter().map(|(_, rule)| rule).collect()
    };
    named.into_iter().map(|rule| rule.id.clone()).collect()
}

/// For each entry that a list of tools has on one side only, a call to such a tool.
fn changed_entries<'p>(model: &mut Model, sides: [&'p Policy; 2]) -> Vec<(&'p RuleId, Formula)> {
    let entries = |policy: &'p Policy| {
        let lists = policy.rules().filter_map(|(_, rule)| Some((&rule.id, rule.scope.tools()?)));
        lists.flat_map(|(id, list)| list.names.iter().map(move |entry| (id, list, entry)))
    };
    let mut changed = Vec::new();
    for (own, other) in [(sides[0], sides[1]), (sides[1], sides[0])] {
        let mut seen: HashSet<_> = entries(other).map(|(id, _, entry)| (&id.name, entry)).collect();
        changed
            .extend(entries(own).filter(|(id, _, entry)| seen.insert((&id.name, entry))).take(MAX_FOCUSES));
    }
    // One entry alone is what the question's own witness shows.
    let has_several = changed.len() > 1;
    let focus = |(id, list, entry): (_, &ToolList, &(_, String))| {
        let alone = ToolList {
            names: vec![entry.clone()],
            servers: list.servers.clone(),
            prefixes: list.prefixes.clone(),
            except: None,
        };
        let parts = [model.may_cover(&alone), model.has_one_name()];
        (id, model.all(parts))
    };
    changed.into_iter().filter(|_| has_several).map(focus).collect()
}
