//! The formulas of a policy's edits: when each runs, and when one denies the call.

use std::sync::Arc;

use gatewright_eval::edit::order::{self, EditStep};
use gatewright_policy::{
    Class, Condition, Direction, Edit, Operation, Policy, RuleId, Site, Step as PathStep,
};
use indexmap::IndexMap;

use super::atom::{Atom, Fact, Rewrite};
use super::formula::Formula;
use super::{Model, spelling};

/// One step of a policy's edits. Two equal rewrites do the same to the same text.
#[derive(Clone)]
pub struct Step {
    pub rules: Vec<RuleId>,
    pub direction: Direction,
    pub rewrite: Rewrite,
}

impl Model {
    /// In the order in which they run.
    pub(crate) fn steps(&mut self, policy: &Policy) -> Vec<Step> {
        let mut steps: Vec<_> =
            order::steps(policy).iter().filter_map(|step| self.step(policy, step)).collect();
        // What has been dropped cannot be dropped again.
        let is_drop = |step: &Step| {
            matches!(step.rewrite.edit.operation, Operation::DropNonText | Operation::DropStructured)
        };
        steps.dedup_by(|a, b| is_drop(a) && a.rewrite == b.rewrite);
        steps
    }

    fn step(&mut self, policy: &Policy, step: &EditStep) -> Option<Step> {
        let (member, rule) = step.rules.first()?.of(policy);
        let edit = rule.edit()?;
        self.reads_clock |= rule.reads_clock();
        let (mut guards, mut classes) = (Vec::new(), IndexMap::<Class, Vec<_>>::new());
        for (member, rule) in step.all_rules().map(|index| index.of(policy)) {
            let applies = self.applies(member, rule);
            guards.push(applies);
            rule.redacted_classes()
                .iter()
                .for_each(|class| classes.entry(spelling::class(class)).or_default().push(applies));
        }
        let (operation, drops) = match &edit.operation {
            Operation::Redact(_) => (Operation::Redact(Vec::new()), Formula::FALSE),
            Operation::Filter { split, drops } => (
                Operation::Filter { split: split.clone(), drops: Condition::ALWAYS },
                self.condition(&member.identity, drops),
            ),
            other => (other.clone(), Formula::FALSE),
        };
        let rewrite = Rewrite {
            guard: self.any(guards.into_iter().take(step.rules.len())),
            edit: Arc::new(Edit { site: spelling::site(edit), operation, notice: edit.notice.clone() }),
            classes: classes.into_iter().map(|(class, guards)| (Arc::new(class), self.any(guards))).collect(),
            drops,
        };
        let rules = step.rules.iter().map(|index| index.of(policy).1.id.clone()).collect();
        Some(Step { rules, direction: member.direction, rewrite })
    }

    /// An edit cannot be applied, or the edits change a call both as a request and as a response.
    pub(super) fn refuses(&mut self, policy: &Policy) -> Formula {
        let steps = self.steps(policy);
        let mut ways = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let edit = &step.rewrite.edit;
            let unreadable = if step.direction == Direction::Ingress {
                !self.readable_arguments()
            } else {
                Formula::FALSE
            };
            let own = if takes_any_value(edit) {
                Formula::FALSE
            } else {
                let so_far = steps[..=index]
                    .iter()
                    .filter(|other| other.direction == step.direction && may_meet(&other.rewrite.edit, edit));
                self.atom(Atom::Call(Fact::Refuses(so_far.map(|other| other.rewrite.clone()).collect())))
            };
            let refuses = self.any([unreadable, own]);
            ways.push(self.all([step.rewrite.guard, refuses]));
        }
        let mut both: Vec<_> = [Direction::Ingress, Direction::Egress]
            .map(|direction| {
                self.any(
                    steps.iter().filter(|step| step.direction == direction).map(|step| step.rewrite.guard),
                )
            })
            .into();
        both.push(
            self.atom(Atom::Call(Fact::ChangesBoth(steps.into_iter().map(|step| step.rewrite).collect()))),
        );
        ways.push(self.all(both));
        self.any(ways)
    }

    /// The redactions that run on the call search its whole arguments or response for the class.
    pub fn redacts_everywhere(&mut self, policy: &Policy, direction: Direction, class: &Class) -> Formula {
        let class = spelling::class(class);
        let is_whole = |site: &Site| *site == Site::Payload || *site == Site::Args(Vec::new());
        let steps = self
            .steps(policy)
            .into_iter()
            .filter(|step| step.direction == direction && is_whole(&step.rewrite.edit.site));
        let guards = steps
            .flat_map(|step| step.rewrite.classes)
            .filter(|(own, _)| **own == class)
            .map(|(_, guard)| guard);
        self.any(guards)
    }
}

/// Whether the edit applies to any response, or to any arguments that are an object.
fn takes_any_value(edit: &Edit) -> bool {
    let is_total = match edit.operation {
        Operation::Set(_)
        | Operation::Default(_)
        | Operation::Clamp { .. }
        | Operation::Remove
        | Operation::Redact(_) => true,
        Operation::Copy { .. }
        | Operation::ClampTime(_)
        | Operation::Truncate(_)
        | Operation::Filter { .. }
        | Operation::Wrap { .. }
        | Operation::DropNonText
        | Operation::DropStructured => false,
    };
    match &edit.site {
        Site::Payload => true,
        Site::Args(path) if path.is_empty() => matches!(edit.operation, Operation::Redact(_)),
        Site::Args(path) => is_total && path.len() == 1,
        Site::Results(_) => false,
    }
}

/// Whether `earlier` may change what `later` finds.
fn may_meet(earlier: &Edit, later: &Edit) -> bool {
    let (Site::Args(first), Site::Args(second)) = (&earlier.site, &later.site) else { return true };
    let (Some(PathStep::Key(first)), Some(PathStep::Key(second))) = (first.first(), second.first()) else {
        return true;
    };
    !earlier.notice.is_empty() || gatewright_eval::text::lower(first) == gatewright_eval::text::lower(second)
}
