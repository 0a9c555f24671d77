//! The formulas of conditions.

use gatewright_eval::value::number;
use gatewright_policy::re2::escape;
use gatewright_policy::{
    Condition, Conversion, Identity, Moment, Operand, Reading, Regex, Root, Select, Step, Test, Values,
};

use super::atom::{Atom, ClockTest, Collection, CollectionId, Fact, Gap, ValueTest};
use super::formula::Formula;
use super::{Model, spelling};

/// How many conditions on the call are taken out of one `each`. Each doubles its formula.
const LIFTED: usize = 4;

/// Where a condition stands.
#[derive(Clone)]
struct Scope<'c> {
    identity: &'c Identity<Vec<String>>,
    /// The conditions on the call whose truth is given, inside `each`.
    given: Vec<(&'c Condition, bool)>,
}

/// What some selected items are like, once they are converted.
#[derive(Clone, Copy)]
struct Items {
    unreadable: Formula,
    lacking: Formula,
    /// One of them makes a restriction hold, or a grant fail.
    offends: Formula,
    /// One of them is a value at keys that are spelt as in the spec.
    supplied: Formula,
}

impl Model {
    /// The condition holds for the call. `identity` says where the caller's groups are.
    pub fn condition(&mut self, identity: &Identity<Vec<String>>, condition: &Condition) -> Formula {
        self.lower(condition, &Scope { identity, given: Vec::new() })
    }

    fn lower<'c>(&mut self, condition: &'c Condition, scope: &Scope<'c>) -> Formula {
        if let Some((_, holds)) = scope.given.iter().find(|(given, _)| *given == condition) {
            return Formula::TRUE.is(*holds);
        }
        self.reads_clock |= condition.reads_clock();
        match condition {
            Condition::Not(inner) => !self.lower(inner, scope),
            Condition::All(parts) | Condition::Any(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.lower(part, scope)).collect();
                if matches!(condition, Condition::All(_)) { self.all(parts) } else { self.any(parts) }
            }
            Condition::Groups { groups, is_certain } => self.in_groups(scope.identity, groups, *is_certain),
            Condition::Before(time) => self.atom(Atom::Clock(ClockTest::Before(*time))),
            Condition::During { schedule, is_certain } => {
                let during = self.atom(Atom::Clock(ClockTest::During(schedule.clone())));
                let unknown = self.atom(Atom::Clock(ClockTest::UnknownZone(schedule.zone.clone())));
                if *is_certain { self.all([during, !unknown]) } else { self.any([during, unknown]) }
            }
            Condition::Values(values) => {
                let items = self.values(values);
                self.judged(items, values.reading)
            }
            Condition::Each { select, reading, body } => self.each(select, *reading, body, scope),
            Condition::State(test) => self.state_test(scope.identity, test),
            Condition::InTier { tools, .. } => self.covers(tools),
            Condition::UnreadableResults(paths) => {
                self.atom(Atom::Call(Fact::UnreadableResults(spelling::result_paths(paths))))
            }
            Condition::HoldsMask(masks) => {
                let tokens = masks.tokens.iter().flatten().map(|token| Regex::known(escape(token)));
                let found: Vec<_> = tokens
                    .chain(masks.patterns.iter().cloned())
                    .map(|one| self.atom(Atom::Call(Fact::Holds(one))))
                    .collect();
                self.any(found)
            }
        }
    }

    fn judged(&mut self, items: Items, reading: Reading) -> Formula {
        match reading {
            Reading::Any => self.any([items.unreadable, items.offends]),
            Reading::Every => self.all([!items.unreadable, !items.lacking, !items.offends, items.supplied]),
            Reading::EveryPresent => self.all([!items.unreadable, !items.offends]),
        }
    }

    fn each<'c>(
        &mut self,
        select: &Select,
        reading: Reading,
        body: &'c Condition,
        scope: &Scope<'c>,
    ) -> Formula {
        // What the body asks about the call is the same for every member, so each answer is a case of its own.
        if let Some(outer) = about_the_call(body, scope).filter(|_| scope.given.len() < LIFTED) {
            let holds = self.lower(outer, scope);
            let [then, otherwise] = [true, false].map(|truth| {
                let given = [&scope.given[..], &[(outer, truth)]].concat();
                self.each(select, reading, body, &Scope { given, ..*scope })
            });
            return self.choose(holds, then, otherwise);
        }
        let offends = self.lower(body, scope).is(reading == Reading::Any);
        let parts = match select.root {
            Root::Results | Root::Texts => {
                vec![Select::new(select.root, spelling::result_paths(&select.paths))]
            }
            Root::Args | Root::Claims | Root::Member | Root::Failure => by_path(select),
        };
        let mut add = |part: Select| {
            let standard = Collection::Members(spelling::select(&part));
            (self.store.add_as(standard, Collection::Members(part.clone()), Formula::TRUE), part)
        };
        let parts: Vec<_> = parts.into_iter().map(&mut add).collect();
        let items = self.pooled(&parts, [Formula::FALSE, offends, Formula::TRUE]);
        self.judged(items, reading)
    }

    fn values(&mut self, Values { select, conversions, tests, reading }: &Values) -> Items {
        let is_time = matches!(conversions.last(), Some(Conversion::Time(_)));
        let passes: Vec<_> =
            tests.iter().map(|test| self.test(test, *reading == Reading::Any, is_time)).collect();
        let offends = self.all(passes).is(*reading == Reading::Any);
        self.items(select, conversions, offends)
    }

    /// The items that `conversions` make of what is selected, where `offends` is about one of their values.
    fn items(&mut self, select: &Select, conversions: &[Conversion], offends: Formula) -> Items {
        if let Some(at) =
            conversions.iter().rposition(|one| matches!(one, Conversion::Count | Conversion::Sum))
        {
            return self.total(select, conversions.split_at(at + 1), offends);
        }
        // These two treat a key in another case apart.
        let needs_case =
            select.stops_at_first || conversions.iter().any(|one| matches!(one, Conversion::Product(_)));
        let mut add = |part: Select| {
            let standard =
                Collection::Values(if needs_case { part.clone() } else { spelling::select(&part) });
            (self.store.add_as(standard, Collection::Values(part.clone()), Formula::TRUE), part)
        };
        let parts = if select.stops_at_first { vec![select.clone()] } else { by_path(select) };
        let parts: Vec<_> = parts.into_iter().map(&mut add).collect();
        let conversions = spelling::conversions(conversions);
        let of_value = [
            self.fails(&conversions),
            self.yields(&conversions, offends),
            self.yields(&conversions, Formula::TRUE),
        ];
        self.pooled(&parts, of_value)
    }

    /// The items of all `parts`, given when a selected value is unreadable, when it offends, and when it counts.
    fn pooled(&mut self, parts: &[(CollectionId, Select)], [fails, offends, counts]: [Formula; 3]) -> Items {
        let [mut unreadable, mut lacking, mut offending, mut supplied] = [const { Vec::new() }; 4];
        for &(id, Select { root, ref paths, .. }) in parts {
            unreadable.extend([self.atom(Atom::Has(id, Gap::Unreadable)), self.some_of(id, fails)]);
            if root == Root::Args {
                unreadable.push(!self.readable_arguments());
            }
            // Only a wildcard leads to members that could lack something.
            if root != Root::Results
                && paths.iter().flatten().any(|step| matches!(step, Step::Glob(_) | Step::Children))
            {
                lacking.push(self.atom(Atom::Has(id, Gap::Lacking(paths.clone()))));
            }
            offending.push(self.some_of(id, offends));
            let supplies = [self.value(ValueTest::Exact(paths.clone())), counts];
            let supplies = self.all(supplies);
            supplied.push(self.some_of(id, supplies));
        }
        Items {
            unreadable: self.any(unreadable),
            lacking: self.any(lacking),
            offends: self.any(offending),
            supplied: self.any(supplied),
        }
    }

    /// `up_to` ends with a count or a sum, and `after` converts its result.
    fn total(
        &mut self,
        select: &Select,
        (up_to, after): (&[Conversion], &[Conversion]),
        offends: Formula,
    ) -> Items {
        let counted = self.items(select, &up_to[..up_to.len() - 1], Formula::TRUE);
        let is_count = up_to.last() == Some(&Conversion::Count);
        let [with_values, without] = [true, false].map(|has_values| {
            let mut domain = vec![self.is_number()];
            if !has_values {
                domain.push(self.passes(Test::In(vec!["0".to_owned()]), false));
            } else if is_count {
                domain.extend([
                    self.value(ValueTest::Integer),
                    self.passes(Test::AtLeast("1".to_owned()), false),
                ]);
            }
            let domain = self.all(domain);
            self.store.add(
                Collection::Total {
                    select: spelling::unordered(select),
                    conversions: up_to.to_vec(),
                    has_values,
                },
                domain,
            )
        });
        let nothing = self.atom(Atom::Has(without, Gap::Nothing));
        let exact_nothing = [nothing, self.atom(Atom::Has(without, Gap::ExactNothing))];
        let overflows =
            if is_count { Formula::FALSE } else { self.atom(Atom::Has(with_values, Gap::Unreadable)) };
        let of_total = |model: &mut Self, formula| {
            let (some, zero) = (model.some_of(with_values, formula), model.some_of(without, formula));
            let (some, zero) = (model.all([!overflows, some]), model.all([nothing, zero]));
            model.choose(counted.offends, some, zero)
        };
        let [fails, offends, remains] =
            [self.fails(after), self.yields(after, offends), self.yields(after, Formula::TRUE)]
                .map(|formula| of_total(self, formula));
        let is_exact = [counted.supplied, self.all(exact_nothing)];
        let is_exact = self.any(is_exact);
        let unreadable = [counted.unreadable, self.all([counted.offends, overflows]), fails];
        Items {
            unreadable: self.any(unreadable),
            lacking: counted.lacking,
            offends,
            supplied: self.all([is_exact, remains]),
        }
    }

    /// One test on a value. What it cannot read meets a restriction, and no grant.
    fn test(&mut self, test: &Test, restricts: bool, is_time: bool) -> Formula {
        let (mut readable, mut ways) = (self.value(ValueTest::HasText), Vec::new());
        // The proof knows more of some tests. It takes any other for an atom, which the interpreter decides.
        match (test, test.parts().1) {
            (Test::In(ids), _) => {
                ways.push(self.passes(test.clone(), false));
                // A restriction differs from a grant only in the other spellings of numbers, and a whole number has none.
                let is_numeric = |id: &&String| {
                    number::canonical(id).is_some()
                        || id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-'))
                };
                let numbers: Vec<_> = ids.iter().filter(|id| restricts && is_numeric(id)).cloned().collect();
                if !numbers.is_empty() {
                    let respelt = [!self.value(ValueTest::Integer), self.passes(Test::In(numbers), true)];
                    ways.push(self.all(respelt));
                }
            }
            (Test::Sql(sql), _) => ways.push(self.passes(Test::Sql(spelling::sql(sql)), false)),
            (Test::Bounded(groups), _) => {
                ways.extend(groups.iter().map(|one| self.passes(Test::Bounded(vec![one.clone()]), false)))
            }
            (Test::Matches(regexes), _) => {
                ways.extend(regexes.iter().map(|one| self.passes(Test::Matches(vec![one.clone()]), false)))
            }
            (Test::AtLeast(_) | Test::AtMost(_), _) => {
                readable = self.is_number();
                ways.push(self.passes(test.clone(), false));
            }
            (Test::Before(moment), _) if is_time => ways.push(!self.since(*moment)),
            (Test::After(moment), _) if is_time => ways.push(self.since(*moment)),
            (Test::Within(length), _) if is_time => {
                let bounds = [self.since(Moment::FromNow(-length)), !self.since(Moment::FromNow(length + 1))];
                ways.push(self.all(bounds));
            }
            (_, operand) => {
                let is_read_alike =
                    matches!(operand, Operand::Texts(_) | Operand::Domains(_) | Operand::Classes(_));
                ways.push(self.passes(test.clone(), restricts && !is_read_alike));
            }
        }
        let passes = self.any(ways);
        let passes = self.all([readable, passes]);
        if restricts { self.any([!readable, passes]) } else { passes }
    }

    fn since(&mut self, moment: Moment) -> Formula {
        match moment {
            Moment::At(time) => self.passes(Test::AtLeast(time.to_string()), false),
            Moment::FromNow(offset) => self.value(ValueTest::Since(offset)),
        }
    }
}

/// Listed paths pool their values, so each can be a collection of its own.
fn by_path(select: &Select) -> Vec<Select> {
    select.paths.iter().map(|path| Select::new(select.root, vec![path.clone()])).collect()
}

/// The first part of an `each` that does not read a member, and whose truth is not given yet.
fn about_the_call<'c>(condition: &'c Condition, scope: &Scope<'c>) -> Option<&'c Condition> {
    if condition.reads_member() {
        return condition.children().iter().find_map(|part| about_the_call(part, scope));
    }
    Some(condition)
        .filter(|_| !condition.is_always() && scope.given.iter().all(|(given, _)| *given != condition))
}
