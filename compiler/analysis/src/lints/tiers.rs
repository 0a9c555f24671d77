//! Tiers that earlier ones leave nothing to decide.

use std::collections::BTreeSet;

use gatewright_core::diagnostic::quoted;
use gatewright_core::{CompiledPolicy, Diagnostic};
use gatewright_policy::{Action, Member, Mode, Rule};

use super::names::Reach;
use crate::engine::{Formula, Model};
use crate::prover::Prover;

/// How many of the earlier tiers that cover one name are considered.
const MAX_EARLIER: usize = 4;

pub(super) fn unreached(policy: &CompiledPolicy, member: &Member, prover: &mut Prover) -> Vec<Diagnostic> {
    let tiers: Vec<_> = member.first_match.chunk_by(|a, b| a.id == b.id).collect();
    let reaches: Vec<_> = tiers.iter().map(|parts| Reach::new(&parts[0].scope)).collect();
    let warning = |index: usize| {
        let (parts, mut earlier) = (tiers[index], BTreeSet::new());
        let list = parts[0].scope.tools().filter(|_| index > 0)?;
        for sample in reaches[index].samples() {
            // A monitored tier takes nothing from one that is in force.
            let can_decide =
                |other: &usize| tiers[*other][0].mode == Mode::Enforce || parts[0].mode == Mode::Monitor;
            let covering = (0..index).filter(|other| reaches[*other].may_cover(&sample)).filter(can_decide);
            let covering: Vec<_> = covering.take(MAX_EARLIER).collect();
            covering.first()?;
            earlier.extend(covering);
        }
        let model = &mut prover.model;
        let decided = decides(model, member, earlier.iter().flat_map(|other| tiers[*other]));
        // Each of a tool's names is judged alone, so one name shows whatever three can.
        let named = [model.has_one_name(), model.tool_is("")];
        let reached = [model.any(named), decides(model, member, parts), !decided];
        let (reached, listed) = (model.all(reached), model.covers(list));
        prover.rules_out([reached, listed]).then(|| {
            let except =
                if prover.rules_out([reached]) { "" } else { ", except by odd spellings of its tools" };
            let name = &parts[0].id.name;
            policy.place_of(name).warning(
                format!("the tier {} is never reached{except}", quoted(name)),
                "earlier tiers decide all of its tools: move it up, or narrow them",
            )
        })
    };
    (0..tiers.len()).filter_map(warning).collect()
}

/// One of the rules applies to a tool with one name.
fn decides<'r>(model: &mut Model, member: &Member, rules: impl IntoIterator<Item = &'r Rule>) -> Formula {
    let applies = |rule: &Rule| {
        let listed = match rule.scope.tools() {
            Some(list) if rule.action == Action::Admit => model.covers(list),
            Some(list) => model.may_cover(list),
            None => Formula::TRUE,
        };
        let when = model.condition(&member.identity, &rule.when);
        model.all([listed, when])
    };
    let ways: Vec<_> = rules.into_iter().map(applies).collect();
    model.any(ways)
}
