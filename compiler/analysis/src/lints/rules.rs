//! Rules that never act, always act or add nothing, and exemptions that tell nobody apart.

use std::collections::{BTreeSet, HashSet};

use gatewright_core::diagnostic::quoted;
use gatewright_core::{CompiledPolicy, Diagnostic, Exemption, OTHERWISE};
use gatewright_policy::{Condition, Member, Mode, Path, Root, Rule, Scope};

use super::names::Reach;
use crate::engine::{Formula, Model};
use crate::prover::{Prover, effect};

/// How many other rules are considered for covering a rule at one tool.
const MAX_OTHERS: usize = 8;
/// With more parts of tiers than this, asking whether they cover a rule takes too long.
const MAX_TIERS: usize = 200;

/// One of a spec's rules.
struct Whole<'p> {
    parts: &'p [Rule],
    reach: Reach<'p>,
    /// It denies or edits a call in its scope.
    acts: Formula,
    denies: Formula,
    /// What it reads of the call, apart from the caller.
    paths: HashSet<&'p Path>,
}

impl Whole<'_> {
    fn name(&self) -> &str {
        &self.parts[0].id.name
    }
}

/// One of `parts` has its effect on a call in its scope.
fn acts<'r>(model: &mut Model, member: &Member, parts: impl IntoIterator<Item = &'r Rule>) -> Formula {
    let ways: Vec<_> = parts.into_iter().map(|part| effect(model, member, part)).collect();
    model.any(ways)
}

struct Linter<'l> {
    policy: &'l CompiledPolicy,
    /// As it is in force.
    member: &'l Member,
    rules: Vec<Whole<'l>>,
    tiers: Vec<Reach<'l>>,
    /// The rules that are reported as covered, and so cannot cover another.
    covered: HashSet<usize>,
    prover: &'l mut Prover,
}

pub(super) fn pointless(policy: &CompiledPolicy, member: &Member, prover: &mut Prover) -> Vec<Diagnostic> {
    let wholes = member.all_enforced().rules.chunk_by(|a, b| a.id == b.id).map(|parts| {
        let selects = parts.iter().flat_map(Rule::selects).filter(|select| select.root != Root::Claims);
        Whole {
            parts,
            reach: Reach::new(&parts[0].scope),
            acts: acts(&mut prover.model, member, parts),
            denies: acts(&mut prover.model, member, parts.iter().filter(|part| part.denial().is_some())),
            paths: selects.flat_map(|select| &select.paths).collect(),
        }
    });
    let rules: Vec<_> = wholes.filter(|whole| whole.name() != OTHERWISE).collect();
    let tiers =
        member.first_match.iter().filter(|_| !rules.is_empty() && member.first_match.len() <= MAX_TIERS);
    let tiers = tiers.map(|tier| Reach::new(&tier.scope)).collect();
    let mut linter = Linter { policy, member, rules, tiers, covered: HashSet::new(), prover };
    // Of two equal rules, the later is the one to report.
    (0..linter.rules.len()).rev().filter_map(|index| linter.fault(index)).collect()
}

impl Linter<'_> {
    fn fault(&mut self, index: usize) -> Option<Diagnostic> {
        let (parts, acts) = (self.rules[index].parts, self.rules[index].acts);
        let name = &parts[0].id.name;
        let (rule, place) = (quoted(name), self.policy.place_of(name));
        let exemption = self.policy.outlines.iter().find_map(|outline| outline.exemptions.get(name));
        let exemption = exemption.map(|exemption| (&exemption.place, self.exemption(parts, exemption)));
        if self.prover.rules_out([acts]) {
            return Some(
                match exemption.filter(|(_, [otherwise, _])| !self.prover.rules_out([*otherwise])) {
                    Some((place, _)) => place.warning(
                        format!("this exempts every call that the rule {rule} would act on"),
                        "narrow the exemption, or remove the rule",
                    ),
                    None => place.warning(
                        format!("the rule {rule} never fires"),
                        "no call meets all of its conditions",
                    ),
                },
            );
        }
        if let Some((place, _)) = exemption.filter(|(_, exempted)| self.prover.rules_out(*exempted)) {
            return Some(place.warning(
                format!("this exempts no call from the rule {rule}"),
                "no call that the rule would act on can meet this condition",
            ));
        }
        let is_conditional = parts.iter().flat_map(Rule::conditions).any(Condition::is_leaf);
        let has_guard = parts.iter().all(|part| part.denial().is_some() || !part.when.is_always());
        if is_conditional && has_guard && self.prover.rules_out([!acts]) {
            return Some(place.warning(
                format!("the rule {rule} always fires"),
                "its conditions tell no calls apart: correct them, or refuse tools with a tier that allows `nobody`",
            ));
        }
        let others = self.covering(index)?;
        self.covered.insert(index);
        Some(place.warning(
            format!(
                "the rule {rule} adds nothing: each call that it acts on is denied by {}",
                others.join(" or ")
            ),
            "remove it, or check that the others are not too wide",
        ))
    }

    /// When the rule may act if it had no `unless`, and when that holds.
    fn exemption(&mut self, parts: &[Rule], Exemption { when, unless, .. }: &Exemption) -> [Formula; 2] {
        let (model, identity) = (&mut self.prover.model, &self.member.identity);
        let needs_json = |condition: &Condition| matches!(condition, Condition::UnreadableResults(_));
        let effects = parts
            .iter()
            .map(|part| part.denial().map_or(&Condition::ALWAYS, |(condition, _)| condition).clone());
        // A rule on results denies a response without JSON, whatever its `when` says of results.
        let otherwise = match parts.iter().flat_map(Rule::conditions).any(needs_json) {
            true => Condition::ALWAYS,
            false => Condition::all([when.clone(), Condition::any(effects)]),
        };
        [model.condition(identity, &otherwise), model.condition(identity, unless)]
    }

    /// The tiers and rules in force that deny whatever the rule acts on, as few as will do.
    fn covering(&mut self, index: usize) -> Option<Vec<String>> {
        let (own, member) = (&self.rules[index], self.member);
        let is_related = |other: &Whole| {
            other.denies != Formula::FALSE
                && other.parts[0].mode == Mode::Enforce
                && (other.paths.is_empty() || !other.paths.is_disjoint(&own.paths))
        };
        let related: Vec<_> = (0..self.rules.len())
            .filter(|other| {
                *other != index && is_related(&self.rules[*other]) && !self.covered.contains(other)
            })
            .collect();
        if related.is_empty() && self.tiers.is_empty() {
            return None;
        }
        let (mut others, mut has_tiers) = (BTreeSet::new(), false);
        // At each of a few tools the conditions alone must cover it, which is quick to ask.
        for sample in own.reach.samples() {
            let here =
                related.iter().filter(|other| self.rules[**other].reach.may_cover(&sample)).take(MAX_OTHERS);
            let here: Vec<_> = here.copied().collect();
            let tier = self
                .tiers
                .iter()
                .position(|tier| tier.may_cover(&sample))
                .map(|tier| &member.first_match[tier]);
            let by_tier = acts(&mut self.prover.model, member, tier.filter(|tier| tier.denial().is_some()));
            let escapes = here.iter().map(|other| !self.rules[*other].denies);
            if !self.prover.rules_out(escapes.chain([own.acts, !by_tier])) {
                return None;
            }
            has_tiers |= by_tier != Formula::FALSE;
            others.extend(here);
        }
        let model = &mut self.prover.model;
        let in_scope = |model: &mut Model, whole: &Whole, holds| {
            let scope = model.in_scope(member, &whole.parts[0]);
            model.all([scope, holds])
        };
        let fires = in_scope(model, own, own.acts);
        let by_tiers = has_tiers && own.parts[0].scope != Scope::Everything;
        let mut deniers =
            Vec::from_iter(by_tiers.then(|| ("the tiers".to_owned(), model.tiers_deny(member))));
        let others = others.into_iter().map(|other| &self.rules[other]);
        deniers.extend(others.map(|other| (quoted(other.name()), in_scope(model, other, other.denies))));
        let mut is_enough = |deniers: &[(String, Formula)]| {
            self.prover.rules_out(deniers.iter().map(|(_, denies)| !*denies).chain([fires]))
        };
        if deniers.is_empty() || !is_enough(&deniers) {
            return None;
        }
        for place in (0..deniers.len()).rev() {
            let left_out = deniers.remove(place);
            if deniers.is_empty() || !is_enough(&deniers) {
                deniers.insert(place, left_out);
            }
        }
        Some(deniers.into_iter().map(|(name, _)| name).collect())
    }
}
