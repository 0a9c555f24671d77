//! The order in which a policy's edits run.
//!
//! Edits run as they are written, with two exceptions, so that adding a redaction never reveals anything. All
//! redactions run together, where the first is written. And every `filter` and `remove` runs before them, since a
//! token could hide what it looks for.

use std::cmp::Reverse;

use gatewright_policy::{Direction, Edit, Member, Operation, Policy, Rule, Site, Step};

use crate::text;

/// Where a rule stands in its policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleIndex {
    pub member: usize,
    /// Its place in [`Member::rules`].
    pub rule: usize,
}

impl RuleIndex {
    pub fn of(self, policy: &Policy) -> (&Member, &Rule) {
        let member = &policy.members[self.member];
        (member, &member.rules[self.rule])
    }
}

/// One rewriting of the arguments or of the response, at the site of its first rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EditStep {
    /// The step runs if one of these applies. There are several only for redactions of the whole call.
    pub rules: Vec<RuleIndex>,
    /// The other redactions that reach this one's path. The classes of those that apply are searched for too.
    pub also: Vec<RuleIndex>,
}

impl EditStep {
    /// Why the call is denied if the step fails: a rule's `own` reason, unless several rules share the step.
    pub fn refusal<'r>(&self, own: &'r str) -> &'r str {
        if self.rules.len() > 1 { "The redaction cannot be applied to this call." } else { own }
    }

    pub fn all_rules(&self) -> impl Iterator<Item = RuleIndex> + Clone {
        self.rules.iter().chain(&self.also).copied()
    }
}

/// The steps of one direction, and then those of the other.
pub fn steps(policy: &Policy) -> Vec<EditStep> {
    let edits_of = |direction: Direction| {
        let members = policy.members.iter().enumerate().filter(|(_, member)| member.direction == direction);
        let edits = members.flat_map(|(member, own)| {
            own.rules
                .iter()
                .enumerate()
                .filter_map(move |(rule, own)| Some((RuleIndex { member, rule }, own.edit()?)))
        });
        edits.collect::<Vec<_>>()
    };
    [Direction::Ingress, Direction::Egress]
        .into_iter()
        .flat_map(|direction| ordered(&edits_of(direction)))
        .collect()
}

#[derive(PartialEq, Eq)]
enum Kind {
    Removal,
    Redaction,
    Other,
}

fn kind(edit: &Edit) -> Kind {
    match edit.operation {
        Operation::Filter { .. } | Operation::Remove => Kind::Removal,
        Operation::Redact(_) => Kind::Redaction,
        Operation::Set(_)
        | Operation::Default(_)
        | Operation::Copy { .. }
        | Operation::Clamp { .. }
        | Operation::ClampTime(_)
        | Operation::Truncate(_)
        | Operation::Wrap { .. }
        | Operation::DropNonText
        | Operation::DropStructured => Kind::Other,
    }
}

fn ordered(edits: &[(RuleIndex, &Edit)]) -> Vec<EditStep> {
    let first = edits.iter().position(|(_, edit)| kind(edit) == Kind::Redaction).unwrap_or(edits.len());
    let later = |wanted: Kind| edits[first..].iter().filter(move |(_, edit)| kind(edit) == wanted);
    let alone = |(index, _): &(RuleIndex, &Edit)| EditStep { rules: vec![*index], also: Vec::new() };
    let mut steps: Vec<_> = edits[..first].iter().chain(later(Kind::Removal)).map(alone).collect();
    steps.extend(redactions(later(Kind::Redaction).map(|(index, edit)| (*index, path(edit))).collect()));
    steps.extend(later(Kind::Other).map(alone));
    steps
}

/// None for the whole call.
fn path(edit: &Edit) -> Option<&[Step<String>]> {
    match &edit.site {
        Site::Args(path) => (!path.is_empty()).then_some(path),
        Site::Results(path) => Some(path),
        Site::Payload => None,
    }
}

/// The narrowest path comes first, so each value is first redacted by every class that reaches it.
fn redactions(mut all: Vec<(RuleIndex, Option<&[Step<String>]>)>) -> Vec<EditStep> {
    let width = |step: &Step<String>| match step {
        Step::Key(_) => 0,
        Step::Glob(_) => 1,
        Step::Children | Step::Leaves | Step::Objects | Step::Names => 2,
    };
    all.sort_by_key(|(_, path)| {
        (Reverse(path.map(<[_]>::len)), path.map(|path| path.iter().map(width).sum::<usize>()))
    });
    let at_paths = all.iter().filter_map(|&(index, path)| {
        let path = path?;
        let others =
            all.iter().filter(|(other, own)| *other != index && own.is_none_or(|own| reaches(own, path)));
        Some(EditStep { rules: vec![index], also: others.map(|(other, _)| *other).collect() })
    });
    let whole: Vec<_> = all.iter().filter(|(_, path)| path.is_none()).map(|(index, _)| *index).collect();
    at_paths.chain((!whole.is_empty()).then(|| EditStep { rules: whole, also: Vec::new() })).collect()
}

/// Whether a redaction at `outer` may reach a value at `path`, and is not the narrower of the two.
fn reaches(outer: &[Step<String>], path: &[Step<String>]) -> bool {
    let all =
        |test: fn(&Step<String>, &Step<String>) -> bool| outer.iter().zip(path).all(|(a, b)| test(a, b));
    let is_narrower = outer.len() == path.len() && all(|a, b| covers(b, a)) && !all(covers);
    let may_meet =
        all(|a, b| covers(a, b) || covers(b, a) || matches!((a, b), (Step::Glob(_), Step::Glob(_))));
    outer.len() <= path.len() && may_meet && !is_narrower
}

/// Whether `wide` takes every key that `step` takes.
fn covers(wide: &Step<String>, step: &Step<String>) -> bool {
    match (wide, step) {
        (Step::Key(wide), Step::Key(key)) | (Step::Glob(wide), Step::Glob(key)) => {
            text::same_without_case(wide, key)
        }
        (Step::Glob(glob), Step::Key(key)) => text::matches_glob(&text::lower(glob), &text::lower(key)),
        (Step::Key(_) | Step::Glob(_), _) => false,
        (Step::Children | Step::Leaves | Step::Objects | Step::Names, _) => true,
    }
}
