//! Evaluates conditions.

use gatewright_eval::value::{Item, Probe, Selection};
use gatewright_eval::{Call, Tool};

use super::{Event, Observer};
use crate::ir::{Condition, Conversion, Member, Root, Select, Test, Values};

/// One member of a policy, looking at one call.
pub(super) struct Judge<'j, O> {
    pub member: &'j Member,
    pub call: &'j Call<'j>,
    pub tools: &'j [Tool<'j>],
    pub observer: &'j O,
}

/// Whether a condition on a tool's name holds.
pub fn name_holds(condition: &Condition, tool: &Tool) -> bool {
    match condition {
        Condition::Name { regex, .. } => tool.matches(&regex.pattern),
        Condition::Words(regex) => tool.words_match(&regex.pattern),
        Condition::PlainName => tool.is_plain(),
        Condition::Not(inner) => !name_holds(inner, tool),
        Condition::All(parts) => parts.iter().all(|part| name_holds(part, tool)),
        Condition::Any(parts) => parts.iter().any(|part| name_holds(part, tool)),
        _ => false,
    }
}

impl<'j, O: Observer> Judge<'j, O> {
    pub(super) fn note(&self, event: Event) {
        self.observer.observe(self.member, event);
    }

    pub(super) fn holds<'m>(&self, condition: &Condition, member: Option<Item<'m>>) -> bool
    where
        'j: 'm,
    {
        let holds = match condition {
            Condition::Not(inner) => !self.holds(inner, member),
            Condition::All(parts) => parts.iter().all(|part| self.holds(part, member)),
            Condition::Any(parts) => parts.iter().any(|part| self.holds(part, member)),
            Condition::Groups { groups, is_certain: true } => {
                self.call.in_group(&self.member.identity, groups)
            }
            Condition::Groups { groups, is_certain: false } => {
                self.call.may_be_in_group(&self.member.identity, groups)
            }
            Condition::Values(values) => {
                self.selected(values, member).holds(values.reading, |value| passes(&values.tests, value))
            }
            Condition::Each { select, reading, body } => {
                let members = if select.root == Root::Results {
                    self.call.results()
                } else {
                    self.root(select, member).members(&select.paths)
                };
                members.each(*reading, |member| self.holds(body, Some(member)))
            }
            Condition::NoTool => self.tools.is_empty(),
            Condition::UnreadableResults => self.call.results_are_unreadable(),
            Condition::Name { .. } | Condition::Words(_) | Condition::PlainName => {
                self.tools.iter().any(|tool| name_holds(condition, tool))
            }
        };
        self.note(Event::Condition { condition, holds });
        holds
    }

    pub(super) fn offenders(&self, values: &Values) -> Vec<String> {
        self.selected(values, None).offenders(values.reading, |value| passes(&values.tests, value))
    }

    fn root<'m>(&self, select: &Select, member: Option<Item<'m>>) -> Item<'m>
    where
        'j: 'm,
    {
        match (select.root, member) {
            (Root::Claims, _) => self.call.claims(),
            (Root::Member, Some(member)) => member,
            _ => self.call.args(),
        }
    }

    fn selected<'m>(&self, values: &Values, member: Option<Item<'m>>) -> Selection<'m>
    where
        'j: 'm,
    {
        let selection = self.root(&values.select, member).select(&values.select.paths);
        values.conversions.iter().fold(selection, |selection, conversion| match conversion {
            Conversion::Trim => selection.trim(),
            Conversion::Lower => selection.lower(),
            Conversion::LowerStrictly => selection.lower_strictly(),
            Conversion::Number => selection.number(),
            Conversion::Split(separators) => selection.split(separators),
            Conversion::Extract(regex) => selection.extract(&regex.pattern),
            Conversion::Capture { regex, .. } => selection.capture(&regex.pattern),
            Conversion::Path => selection.path(),
            Conversion::SqlComments => selection.sql_comments(),
            Conversion::Product([a, b]) => selection.product([a, b]),
            Conversion::Count => selection.count(),
            Conversion::Sum => selection.sum(),
        })
    }
}

fn passes(tests: &[Test], value: Probe) -> bool {
    tests.iter().all(|test| match test {
        Test::In(ids) => value.is_in(ids),
        Test::Matches { regex, .. } => value.matches(&regex.pattern),
        Test::AtLeast(bound) => value.at_least(bound),
        Test::AtMost(bound) => value.at_most(bound),
        Test::Class(redaction) => value.has_class(&redaction.redactor),
    })
}
