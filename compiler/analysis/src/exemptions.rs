//! Which callers a member's tiers and rules can never touch.
//!
//! Each exemption is proved by the engine. What it cannot prove counts as binding.

use std::collections::{BTreeMap, BTreeSet};

use gatewright_policy::{Action, Condition, Member, Rule};

use crate::engine::Formula;
use crate::prover::Prover;

/// Nobody reads a longer table.
const MOST_ROWS: usize = 30;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Callers<'p> {
    /// In one of these groups, and in no other that the member names.
    InOne(Vec<&'p str>),
    /// In all of these groups, and in no other that the member names.
    InAll(Vec<&'p str>),
    /// With a list of groups that has none of the member's.
    InNone,
    /// Without the claim that lists groups.
    NoClaim,
}

/// The tiers' denials and the rules, as the IR has them, divided for some callers.
#[derive(Debug, Clone)]
pub struct Exemption<'p> {
    pub callers: Callers<'p>,
    /// These never deny or edit a call of theirs.
    pub spared: Vec<&'p Rule>,
    pub bound: Vec<&'p Rule>,
}

#[derive(Debug, Clone, Default)]
pub struct Exemptions<'p> {
    /// Empty if the member names no group.
    pub rows: Vec<Exemption<'p>>,
    /// Whether some groups have no row.
    pub has_more: bool,
}

impl<'p> Exemptions<'p> {
    pub fn of(member: &'p Member) -> Self {
        let alike = alike(member);
        if alike.is_empty() {
            return Self::default();
        }
        let mut asker = Asker::new(member);
        let has_more = alike.len() > MOST_ROWS;
        let mut rows: Vec<_> =
            alike.into_iter().take(MOST_ROWS).map(|own| asker.row(Callers::InOne(own))).collect();
        let others = [asker.row(Callers::InNone), asker.row(Callers::NoClaim)];
        // A rule that spares none of those callers may spare one who is in all of its groups.
        for rule in member.rules.iter().filter(|_| !has_more) {
            let spares = |row: &Exemption| row.spared.iter().any(|own| std::ptr::eq(*own, rule));
            let named: BTreeSet<_> = groups(rule).flatten().map(String::as_str).collect();
            if (2..=MOST_ROWS).contains(&named.len()) && !rows.iter().chain(&others).any(spares) {
                rows.extend(Some(asker.row(Callers::InAll(Vec::from_iter(named)))).filter(spares));
            }
        }
        rows.extend(others);
        Self { rows, has_more }
    }
}

/// Each list of groups in a rule.
fn groups(rule: &Rule) -> impl Iterator<Item = &[String]> {
    rule.conditions().into_iter().map(Condition::groups).filter(|groups| !groups.is_empty())
}

/// The member's groups, with those together that stand in just the same lists.
fn alike(member: &Member) -> Vec<Vec<&str>> {
    let mut places = BTreeMap::<_, (&str, BTreeSet<_>)>::new();
    for (place, list) in member.all_rules().flat_map(groups).enumerate() {
        for group in list {
            let key = if member.identity.ignore_case { group.to_ascii_lowercase() } else { group.clone() };
            places.entry(key).or_insert((group, BTreeSet::new())).1.insert(place);
        }
    }
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for (group, places) in places.into_values() {
        sets.entry(places).or_default().push(group);
    }
    sets.into_values().collect()
}

/// What must hold for `condition` to hold, or to fail, in as many parts as possible.
fn needs(condition: &Condition, holds: bool) -> Vec<(&Condition, bool)> {
    match (condition, holds) {
        (Condition::Not(inner), _) => needs(inner, !holds),
        (Condition::All(parts), true) | (Condition::Any(parts), false) => {
            parts.iter().flat_map(|part| needs(part, holds)).collect()
        }
        _ => vec![(condition, holds)],
    }
}

struct Asker<'p> {
    member: &'p Member,
    prover: Prover,
    /// Each rule, with a formula that holds whenever it has an effect.
    rules: Vec<(&'p Rule, Formula)>,
}

impl<'p> Asker<'p> {
    fn new(member: &'p Member) -> Self {
        let mut prover = Prover::new();
        let model = &mut prover.model;
        let with_formula = |rule: &'p Rule| {
            let own = match &rule.action {
                Action::Admit => return None,
                Action::Deny { condition, .. } => Some(condition),
                // A filter that would drop nothing still denies what is no list.
                Action::Edit { .. } | Action::Hold(_) | Action::Record(_) => None,
            };
            // Only what names a group can tell callers apart, so a long list of values costs nothing here.
            let parts = std::iter::once(&rule.when).chain(own).flat_map(|whole| needs(whole, true));
            let parts =
                parts.filter(|(part, _)| part.and_descendants().iter().any(|own| !own.groups().is_empty()));
            let formula = |(part, holds): (&Condition, bool)| {
                let formula = model.condition(&member.identity, part);
                if holds { formula } else { !formula }
            };
            let parts: Vec<_> = parts.map(formula).collect();
            Some((rule, model.all(parts)))
        };
        let rules = member.all_rules().filter_map(with_formula).collect();
        Self { member, prover, rules }
    }

    fn row(&mut self, callers: Callers<'p>) -> Exemption<'p> {
        let identity = &self.member.identity;
        let groups = match &callers {
            Callers::InOne(groups) => groups.get(..1),
            Callers::InAll(groups) => Some(&groups[..]),
            Callers::InNone => Some(&[][..]),
            Callers::NoClaim => None,
        };
        let caller = match groups {
            Some(groups) => self
                .prover
                .model
                .caller_in_exactly(identity, &Vec::from_iter(groups.iter().map(|own| (*own).to_owned()))),
            None => self.prover.model.caller_without_claim(identity),
        };
        let (mut spared, mut bound) = (Vec::new(), Vec::new());
        for &(rule, effect) in &self.rules {
            let is_spared = effect != Formula::TRUE && self.prover.rules_out([caller, effect]);
            if is_spared { &mut spared } else { &mut bound }.push(rule);
        }
        Exemption { callers, spared, bound }
    }
}
