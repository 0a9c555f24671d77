//! Compiles conditions to closures.

use std::rc::Rc;

use gatewright_policy::{
    Comparison, Condition, Conversion, Limit, Member, Root, Rule, Select, StateTest, Values,
};

use super::observer::{Event, Observer};
use super::redaction::Redactors;
use crate::value::{Item, Operands, Probe, Selection, TestFn, Tester, tester};
use crate::{Call, Pattern, ToolMatcher};

/// One rule, looking at one call.
pub(super) struct Context<'c> {
    pub member: &'c Member,
    pub rule: &'c Rule,
    pub call: &'c Call<'c>,
    /// One that hears details.
    pub observer: Option<&'c dyn Observer>,
}

impl<'c> Context<'c> {
    pub fn note(&self, event: Event) {
        self.observer.inspect(|observer| observer.observe(self.member, event));
    }

    fn root(&self, select: &Select, member: Option<Item<'c>>) -> Item<'c> {
        match (select.root, member) {
            (Root::Claims, _) => self.call.claims(),
            (Root::Failure, _) => self.call.failure(),
            (Root::Member, Some(member)) => member,
            (Root::Args | Root::Results | Root::Texts | Root::Member, _) => self.call.args(),
        }
    }
}

/// Whether a condition holds, given the member of the enclosing `each` or `filter`.
pub(super) type Predicate = Box<dyn for<'c> Fn(&Context<'c>, Option<Item<'c>>) -> bool + Send + Sync>;
/// What `{value}` stands for.
pub(super) type Offenders = Box<dyn Fn(&Context) -> Vec<String> + Send + Sync>;
pub(super) type Amount = Box<dyn Fn(&Context) -> Option<i64> + Send + Sync>;
pub(super) type Converter = Box<dyn for<'c> Fn(Selection<'c>, &Call) -> Selection<'c> + Send + Sync>;

/// Compiles the conditions of one rule, in the order of [`Rule::conditions`].
pub(super) struct Compiler<'c> {
    pub redactors: &'c Redactors,
    compiled: usize,
}

/// Selects values and converts them.
pub(super) struct Selector {
    select: Select,
    converters: Vec<Converter>,
}

impl Selector {
    pub fn new(select: &Select, conversions: &[Conversion]) -> Self {
        Self { select: select.clone(), converters: conversions.iter().cloned().map(converter).collect() }
    }

    pub fn selected<'c>(&self, context: &Context<'c>, member: Option<Item<'c>>) -> Selection<'c> {
        let (root, paths) = (context.root(&self.select, member), &self.select.paths);
        let selection = if self.select.stops_at_first { root.first(paths) } else { root.select(paths) };
        self.converters.iter().fold(selection, |selection, convert| convert(selection, context.call))
    }

    fn operands<'c>(&self, context: &Context<'c>, member: Option<Item<'c>>) -> Rc<Operands> {
        match member {
            Some(_) if self.select.root != Root::Member => {
                context.call.operands(std::ptr::from_ref(self).addr(), || self.selected(context, None))
            }
            _ => Rc::new(self.selected(context, member).operands()),
        }
    }
}

struct CompiledValues {
    selector: Selector,
    tests: Vec<Box<TestFn>>,
    comparisons: Vec<(Comparison, Selector)>,
}

impl CompiledValues {
    /// Whether a value passes every test.
    fn test<'c>(&self, context: &Context<'c>, member: Option<Item<'c>>) -> impl Fn(Probe) -> bool {
        let operands = self.comparisons.iter().map(|(how, source)| (*how, source.operands(context, member)));
        let (operands, call) = (Vec::from_iter(operands), context.call);
        move |value| {
            self.tests.iter().all(|test| test(value, &|| call.now()))
                && operands.iter().all(|(how, operands)| value.compares(*how, operands))
        }
    }
}

/// A test of the call itself, which an observer hears of.
fn leaf(
    index: usize,
    test: impl for<'c> Fn(&Context<'c>, Option<Item<'c>>) -> bool + Send + Sync + 'static,
) -> Predicate {
    Box::new(move |context, member| {
        let holds = test(context, member);
        context.note(Event::Condition { rule: context.rule, index, holds });
        holds
    })
}

impl<'c> Compiler<'c> {
    pub fn new(redactors: &'c Redactors) -> Self {
        Self { redactors, compiled: 0 }
    }

    pub fn predicate(&mut self, condition: &Condition) -> Predicate {
        self.compile(condition, false)
    }

    /// A condition that is asked about each member of a list. What does not read the member is tested once.
    pub fn member_predicate(&mut self, condition: &Condition) -> Predicate {
        if condition.reads_member() {
            return self.compile(condition, true);
        }
        let test = self.predicate(condition);
        Box::new(move |context, _| {
            context.call.once(std::ptr::from_ref(&test).addr(), || test(context, None))
        })
    }

    fn compile(&mut self, condition: &Condition, is_per_member: bool) -> Predicate {
        let index = self.compiled;
        self.compiled += 1;
        let is_per_member = is_per_member || condition.select().is_some();
        let mut part = |part| if is_per_member { self.member_predicate(part) } else { self.predicate(part) };
        let parts: Vec<_> = condition.children().iter().map(&mut part).collect();
        match condition {
            Condition::Not(_) => Box::new(move |context, member| !parts[0](context, member)),
            Condition::All(_) => {
                Box::new(move |context, member| parts.iter().all(|part| part(context, member)))
            }
            Condition::Any(_) => {
                Box::new(move |context, member| parts.iter().any(|part| part(context, member)))
            }
            Condition::Each { select, reading, .. } => {
                let (select, reading) = (select.clone(), *reading);
                Box::new(move |context, member| {
                    let members = match select.root {
                        Root::Results => context.call.results(&select.paths),
                        Root::Texts => context.call.texts(),
                        Root::Args | Root::Claims | Root::Member | Root::Failure => {
                            context.root(&select, member).members(&select.paths)
                        }
                    };
                    members.each(reading, |member| parts[0](context, Some(member)))
                })
            }
            Condition::Groups { groups, is_certain } => {
                let (groups, is_certain) = (groups.clone(), *is_certain);
                leaf(index, move |context, _| match is_certain {
                    true => context.call.in_group(&context.member.identity, &groups),
                    false => context.call.may_be_in_group(&context.member.identity, &groups),
                })
            }
            &Condition::Before(time) => leaf(index, move |context, _| context.call.is_before(time)),
            Condition::During { schedule, is_certain } => {
                let (schedule, is_certain) = (schedule.clone(), *is_certain);
                leaf(index, move |context, _| match is_certain {
                    true => context.call.is_during(&schedule),
                    false => context.call.may_be_during(&schedule),
                })
            }
            Condition::Values(values) => {
                let (reading, values) = (values.reading, self.values(values));
                leaf(index, move |context, member| {
                    values.selector.selected(context, member).holds(reading, values.test(context, member))
                })
            }
            Condition::HoldsMask(masks) => {
                let masks = Pattern::from(masks);
                leaf(index, move |context, _| context.call.holds_mask(&masks))
            }
            Condition::State(StateTest::Known) => leaf(index, |context, _| context.call.has_state()),
            Condition::State(StateTest::Marked { mark, is_certain }) => {
                let (keys, is_certain) = (mark.keys(), *is_certain);
                leaf(index, move |context, _| match is_certain {
                    true => context.call.is_marked(&keys),
                    false => context.call.may_be_marked(&keys),
                })
            }
            Condition::State(StateTest::Exceeds(limit)) => {
                let retry = self.retry(limit);
                leaf(index, move |context, _| !retry(context).is_empty())
            }
            Condition::InTier { tools, .. } => {
                let tools = ToolMatcher::new(tools.clone());
                leaf(index, move |context, _| context.call.is_to(&tools))
            }
            Condition::UnreadableResults(paths) => {
                let paths = paths.clone();
                leaf(index, move |context, _| context.call.results_are_unreadable(&paths))
            }
        }
    }

    /// What a call adds to the limit's window, if the limit takes that.
    pub fn amount(&self, limit: &Limit) -> Amount {
        let Some(total) = limit.total() else { return Box::new(|_| Some(1)) };
        let total = Selector::new(&total.select, &total.conversions);
        let is_taken = Self::new(self.redactors).predicate(&limit.takes_amount());
        Box::new(move |context| {
            let context = Context { observer: None, ..*context };
            is_taken(&context, None).then(|| total.selected(&context, None).millionths())?
        })
    }

    /// What `{retry}` stands for, if the call exceeds the limit.
    pub fn retry(&self, limit: &Limit) -> Offenders {
        let (window, amount) = (limit.window.clone(), self.amount(limit));
        Box::new(move |context| Vec::from_iter(context.call.retry(&window, amount(context))))
    }

    pub fn offenders(&self, values: &Values) -> Offenders {
        let (reading, values) = (values.reading, self.values(values));
        Box::new(move |context| {
            values.selector.selected(context, None).offenders(reading, values.test(context, None))
        })
    }

    fn values(&self, values: &Values) -> CompiledValues {
        let (mut tests, mut comparisons) = (Vec::new(), Vec::new());
        for test in &values.tests {
            match tester(test, |classes| self.redactors.get(classes)) {
                Tester::Fixed(test) => tests.push(test),
                Tester::Against(how, source) => {
                    comparisons.push((how, Selector::new(&source.select, &source.conversions)))
                }
            }
        }
        CompiledValues { selector: Selector::new(&values.select, &values.conversions), tests, comparisons }
    }
}

pub(super) fn converter(conversion: Conversion) -> Converter {
    match conversion {
        Conversion::Trim => Box::new(|selection, _| selection.trim()),
        Conversion::Lower => Box::new(|selection, _| selection.lower()),
        Conversion::LowerStrictly => Box::new(|selection, _| selection.lower_strictly()),
        Conversion::Name => Box::new(|selection, _| selection.name()),
        Conversion::OneLine => Box::new(|selection, _| selection.one_line()),
        Conversion::Time(forms) => Box::new(move |selection, call| selection.time(&forms, call.now())),
        Conversion::Number => Box::new(|selection, _| selection.number()),
        Conversion::Split(split) => Box::new(move |selection, _| selection.split(split.as_deref())),
        Conversion::WithWords => Box::new(|selection, _| selection.with_words()),
        Conversion::Extract(regex) => {
            let pattern = Pattern::from(&regex.node());
            Box::new(move |selection, _| selection.extract(&pattern))
        }
        Conversion::EmailDomain => Box::new(|selection, _| selection.email_domain()),
        Conversion::UrlHost => Box::new(|selection, _| selection.url_host()),
        Conversion::WithNormalForms => Box::new(|selection, _| selection.with_normal_forms()),
        Conversion::WithoutDetours => Box::new(|selection, _| selection.without_detours()),
        Conversion::FoldPath => Box::new(|selection, _| selection.fold_path()),
        Conversion::AbsolutePath => Box::new(|selection, _| selection.absolute_path()),
        Conversion::Replace(pairs) => Box::new(move |selection, _| selection.replace(&pairs)),
        Conversion::Path => Box::new(|selection, _| selection.path()),
        Conversion::SqlComments => Box::new(|selection, _| selection.sql_comments()),
        Conversion::Product([a, b]) => Box::new(move |selection, _| selection.product([&a, &b])),
        Conversion::Count => Box::new(|selection, _| selection.count()),
        Conversion::Sum => Box::new(|selection, _| selection.sum()),
    }
}
