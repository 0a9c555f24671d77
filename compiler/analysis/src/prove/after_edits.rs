//! What may be true of a call once a policy's edits have run.
//!
//! The engine's formulas are about the call as it arrives. A test keeps its truth unless an edit reaches what it reads.
//! Then it may go either way, except after the few edits of an argument whose result is plain to see.

use std::collections::BTreeMap;

use gatewright_eval::edit::order;
use gatewright_eval::json::quote;
use gatewright_eval::value::number;
use gatewright_eval::{Context, Decision};
use gatewright_policy::{
    Condition, Conversion, Direction, Edit, Identity, Member, Operation, Path, Policy, Reading, Root, Rule,
    Select, Site, Step, Test, Values,
};
use serde_json::value::RawValue;

use crate::engine::{Formula, Model};
use crate::tester::Tester;

/// The input as the next party gets it. None if the call is denied.
pub(super) fn input(input: &str, decision: &Decision, direction: Direction) -> Option<String> {
    let with = |object: &str, path: &str, new: &dyn Fn(&str) -> Option<String>| {
        let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(object).ok()?;
        let value = new(members.get(path).map_or("{}", |old| old.get()))?;
        members.insert(path.to_owned(), RawValue::from_string(value).ok()?);
        serde_json::to_string(&members).ok()
    };
    match decision {
        Decision::Deny(_) => None,
        Decision::Allow => Some(input.to_owned()),
        Decision::Transform(edited) => with(input, "payload", &|payload| match direction {
            Direction::Ingress => with(payload, "args", &|_| Some(edited.clone())),
            Direction::Egress => Some(edited.clone()),
        }),
    }
}

pub(super) fn edits_in_order(policy: &Policy, direction: Direction) -> Vec<(&Member, &Rule, &Edit)> {
    let rules = order::steps(policy).into_iter().flat_map(|step| step.rules).map(|index| index.of(policy));
    let own = rules.filter(|(member, _)| member.direction == direction);
    own.filter_map(|(member, rule)| Some((member, rule, rule.edit()?))).collect()
}

/// True of every allowed call that meets `condition` after its edits, and perhaps of others.
pub(super) fn may_hold(
    model: &mut Model,
    policy: &Policy,
    direction: Direction,
    identity: &Identity<Vec<String>>,
    condition: &Condition,
) -> Formula {
    let edits = edits_in_order(policy, direction).into_iter();
    let edits: Vec<_> = edits.map(|(member, rule, edit)| (model.applies(member, rule), edit)).collect();
    Edited { model, identity, edits: &edits }.may_be(condition, true)
}

struct Edited<'e> {
    model: &'e mut Model,
    identity: &'e Identity<Vec<String>>,
    /// Each with when it runs.
    edits: &'e [(Formula, &'e Edit)],
}

/// When each of these is certain of one argument, for one test.
#[derive(Clone, Copy)]
struct Argument {
    /// No value meets the restriction, or fails the grant.
    is_clean: Formula,
    /// It is clean, and has a value.
    is_supplied: Formula,
    /// Its key, as the spec spells it, holds something other than null.
    is_present: Formula,
}

fn constant(holds: bool) -> Formula {
    if holds { Formula::TRUE } else { Formula::FALSE }
}

fn reaches_path(edit: &Edit, path: &Path) -> bool {
    let Site::Args(edited) = &edit.site else { return true };
    let (Some(Step::Key(a)), Some(Step::Key(b))) = (edited.first(), path.first()) else { return true };
    !edit.notice.is_empty() || !a.is_ascii() || !b.is_ascii() || a.eq_ignore_ascii_case(b)
}

fn reaches(edit: &Edit, test: &Condition) -> bool {
    test.and_descendants().into_iter().flat_map(Condition::selects).any(|select| match select.root {
        Root::Claims | Root::Member => false,
        Root::Args => select.paths.iter().any(|path| reaches_path(edit, path)),
        Root::Results | Root::Texts | Root::Failure => true,
    })
}

/// Whether each of the test's arguments can be judged by its own value alone.
fn is_separable(test: &Condition, Values { select, conversions, tests, .. }: &Values) -> bool {
    select.root == Root::Args
        && !select.stops_at_first
        && select.paths.iter().flatten().all(|step| matches!(step, Step::Key(_)))
        && !conversions.iter().any(|conversion| matches!(conversion, Conversion::Count | Conversion::Sum))
        && tests.iter().all(|test| test.source().is_none())
        && !test.reads_clock()
}

/// Whether no number between the bounds meets the restriction, or fails the grant.
fn is_clean_between(values: &Values, min: Option<&str>, max: Option<&str>) -> bool {
    let order = |own: Option<&str>, bound: &str| own.map(|own| number::compare(own, bound));
    // Whether all of the numbers pass, and whether none does.
    let outcomes = values.tests.iter().map(|test| match test {
        Test::AtLeast(bound) => Some((
            order(min, bound).is_some_and(|is| is.is_ge()),
            order(max, bound).is_some_and(|is| is.is_lt()),
        )),
        Test::AtMost(bound) => Some((
            order(max, bound).is_some_and(|is| is.is_le()),
            order(min, bound).is_some_and(|is| is.is_gt()),
        )),
        _ => None,
    });
    let Some(outcomes) = outcomes.collect::<Option<Vec<_>>>() else { return false };
    values.conversions.iter().all(|conversion| *conversion == Conversion::Number)
        && match values.reading {
            Reading::Any => outcomes.iter().any(|(_, none)| *none),
            Reading::Every | Reading::EveryPresent => outcomes.iter().all(|(all, _)| *all),
        }
}

impl Edited<'_> {
    fn may_be(&mut self, condition: &Condition, truth: bool) -> Formula {
        match condition {
            Condition::Not(inner) => self.may_be(inner, !truth),
            Condition::All(parts) | Condition::Any(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.may_be(part, truth)).collect();
                let needs_all = matches!(condition, Condition::All(_)) == truth;
                if needs_all { self.model.all(parts) } else { self.model.any(parts) }
            }
            test => {
                let reaching = self.edits.iter().filter(|(_, edit)| reaches(edit, test));
                let is_edited = self.model.any(reaching.map(|(runs, _)| *runs));
                let on_arrival = self.model.condition(self.identity, test);
                let at_most = self.model.any([is_edited, if truth { on_arrival } else { !on_arrival }]);
                let can_follow = |values: &&Values| {
                    is_edited != Formula::FALSE
                        && truth == (values.reading == Reading::Any)
                        && is_separable(test, values)
                };
                let is_clean =
                    test.values().filter(can_follow).map_or(Formula::FALSE, |values| self.is_clean(values));
                self.model.all([at_most, !is_clean])
            }
        }
    }

    /// When it is certain that the edited arguments escape the restriction, or earn the grant.
    fn is_clean(&mut self, values: &Values) -> Formula {
        let at =
            |path: &Path| Values { select: Select::new(Root::Args, vec![path.clone()]), ..values.clone() };
        let arguments: Vec<_> =
            values.select.paths.iter().map(|path| self.argument(&at(path), path)).collect();
        let is_supplied = match values.reading {
            Reading::Every => self.model.any(arguments.iter().map(|argument| argument.is_supplied)),
            Reading::Any | Reading::EveryPresent => Formula::TRUE,
        };
        self.model.all(arguments.iter().map(|argument| argument.is_clean).chain([is_supplied]))
    }

    /// Follows the argument at `path`, which is all that `values` selects, through the edits.
    fn argument(&mut self, values: &Values, path: &Path) -> Argument {
        let read = |reading| Condition::Values(Values { reading, ..values.clone() });
        let clean = match values.reading {
            Reading::Any => read(Reading::Any).negated(),
            Reading::Every | Reading::EveryPresent => read(Reading::EveryPresent),
        };
        let supplied = read(Reading::Every);
        let present =
            Values { conversions: Vec::new(), tests: Vec::new(), reading: Reading::Every, ..values.clone() };
        let [is_clean, is_supplied, is_present] = [&clean, &supplied, &Condition::Values(present)]
            .map(|test| self.model.condition(self.identity, test));
        let mut argument = Argument { is_clean, is_supplied, is_present };
        for &(runs, edit) in self.edits.iter().filter(|(_, edit)| reaches_path(edit, path)) {
            let edited = self.edited(argument, edit, values, [&clean, &supplied]).unwrap_or(Argument {
                is_clean: Formula::FALSE,
                is_supplied: Formula::FALSE,
                is_present: Formula::FALSE,
            });
            let mut either = |new, old| {
                let cases = [self.model.all([runs, new]), self.model.all([!runs, old])];
                self.model.any(cases)
            };
            argument = Argument {
                is_clean: either(edited.is_clean, argument.is_clean),
                is_supplied: either(edited.is_supplied, argument.is_supplied),
                is_present: either(edited.is_present, argument.is_present),
            };
        }
        argument
    }

    /// None if nothing is certain after the edit.
    fn edited(
        &mut self,
        old: Argument,
        edit: &Edit,
        values: &Values,
        [clean, supplied]: [&Condition; 2],
    ) -> Option<Argument> {
        let Site::Args(path) = &edit.site else { return None };
        let [Step::Key(key)] = &path[..] else { return None };
        if !edit.notice.is_empty() || values.select.paths != std::slice::from_ref(path) {
            return None;
        }
        let passes = |test: &Condition, value: &str| {
            let input = format!(r#"{{"mode":"input","payload":{{"args":{{{}:{value}}}}}}}"#, quote(key));
            Tester::new(self.identity, test).holds(&input, Context::default()) == Some(true)
        };
        let holding = |value: &str| Argument {
            is_clean: constant(passes(clean, value)),
            is_supplied: constant(passes(supplied, value)),
            is_present: constant(value != "null"),
        };
        match &edit.operation {
            Operation::Set(value) => Some(holding(value)),
            Operation::Remove => Some(holding("null")),
            Operation::Default(value) => {
                let new = holding(value);
                Some(Argument {
                    is_clean: self.model.all([old.is_clean, new.is_clean]),
                    is_supplied: self.model.all([old.is_supplied, new.is_clean]),
                    is_present: self.model.any([old.is_present, new.is_present]),
                })
            }
            Operation::Clamp { min, max, invalid } => {
                let mut replacements = min.iter().map(|(_, below)| below).chain([invalid]);
                let is_clean = is_clean_between(values, min.as_ref().map(|(min, _)| &**min), max.as_deref())
                    && replacements.all(|value| passes(clean, value));
                is_clean.then_some(Argument { is_clean: Formula::TRUE, is_supplied: old.is_present, ..old })
            }
            Operation::Copy { .. }
            | Operation::ClampTime(_)
            | Operation::Truncate(_)
            | Operation::Filter { .. }
            | Operation::Wrap { .. }
            | Operation::Redact(_)
            | Operation::DropNonText
            | Operation::DropStructured => None,
        }
    }
}
