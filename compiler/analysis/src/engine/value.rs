//! Finds a value that satisfies some literals, or proves that there is none.
//!
//! A proof comes from a list that others cover, from trying each of finitely many values, from an empty interval, or
//! from an empty product of automata.

use std::collections::HashSet;
use std::rc::Rc;

use gatewright_eval::interpreter::Scalar;
use gatewright_eval::value::number;
use gatewright_policy::Test;

use super::atom::{Atom, Collection, CollectionId, Store, ValueTest};
use super::automata::Constraint;
use super::budget::{Budget, Exhausted};
use super::evaluate::{Evaluator, Purpose};
use super::formula::Formula;
use super::world::{Conflict, USUAL_TIME, World};
use super::{patterns, samples};

/// A longer list joins a product only with the members that matter.
const LONG_LIST: usize = 200;
/// Up to this many whole numbers are tried one by one.
const FEW_INTEGERS: i128 = 2000;
/// How often a product is refined by what its shortest text got wrong.
const REFINEMENTS: usize = 64;
const STEPS_A_TEST: usize = 5;
const NUMBER: &str = r"^(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9])$";

/// A value, and whether it was seen to satisfy the literals.
type Outcome = Result<(Scalar, bool), Conflict>;

/// A literal about a test on the value's text.
struct Tested<'s> {
    literal: Formula,
    test: &'s Test,
    restricts: bool,
    /// For a list that must match, only the members that no other literal rules out.
    members: Vec<&'s str>,
    /// The literal, and those that ruled members out.
    grounds: Conflict,
}

struct Finder<'s> {
    store: &'s Store,
    literals: &'s [Formula],
    tested: Vec<Tested<'s>>,
    evaluator: &'s mut Evaluator,
    budget: &'s Budget,
}

/// `items` are what the value's conversions must give.
pub fn find(
    store: &Store,
    literals: &[Formula],
    items: &[(CollectionId, Rc<World>)],
    evaluator: &mut Evaluator,
    budget: &Budget,
) -> Result<Outcome, Exhausted> {
    let mut finder = Finder { store, literals, tested: tested(store, literals, budget)?, evaluator, budget };
    if let Some(covered) =
        finder.wanted().find(|one| patterns::members(one.test).is_some() && one.members.is_empty())
    {
        return Ok(Err(covered.grounds.clone()));
    }
    if let Some(conflict) = finder.empty_period() {
        return Ok(Err(conflict));
    }
    if let Some((values, grounds)) = finder.listed_values().or_else(|| finder.few_numbers()) {
        return finder.one_of(values, grounds);
    }
    let converted = items.iter().filter_map(|(id, item)| match store.collection(*id) {
        Collection::Converted(conversion) => Some((conversion, &item.value)),
        Collection::Values(_) | Collection::Members(_) | Collection::Total { .. } => None,
    });
    let sources = samples::sources(&Vec::from_iter(converted));
    let guesses = [finder.guesses(), sources.clone(), samples::stock()].concat();
    if let Some(value) = finder.first_fitting(&guesses)? {
        return Ok(Ok((value, true)));
    }
    let text = match finder.by_automata()? {
        Err(conflict) => return Ok(Err(conflict)),
        Ok(text) => text,
    };
    let seeds = Vec::from_iter(text.iter().cloned().chain(finder.guesses()).take(6));
    let mixed = [seeds.clone(), samples::mixed(&[seeds, sources.iter().take(6).cloned().collect()].concat())]
        .concat();
    let guess = || (sources.into_iter().chain(text).next().unwrap_or(Scalar::Other), false);
    Ok(Ok(finder.first_fitting(&mixed)?.map_or_else(guess, |value| (value, true))))
}

fn tested<'s>(store: &'s Store, literals: &[Formula], budget: &Budget) -> Result<Vec<Tested<'s>>, Exhausted> {
    let mut all = Vec::new();
    for (literal, atom) in store.atoms(literals) {
        if let Atom::Value(ValueTest::Passes { test, restricts }) = atom {
            let members = Vec::from_iter(patterns::members(test).into_iter().flatten().map(String::as_str));
            budget.spend(members.len())?;
            all.push(Tested { literal, test, restricts: *restricts, members, grounds: vec![literal] });
        }
    }
    let (mut wanted, barred): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.literal.is_positive());
    for one in wanted.iter_mut().filter(|one| !one.members.is_empty()) {
        let mut left: HashSet<_> = one.members.iter().copied().collect();
        // What a restriction does not match, a grant does not either.
        for other in barred
            .iter()
            .filter(|other| patterns::are_alike(one.test, other.test) && (other.restricts || !one.restricts))
        {
            budget.spend(other.members.len())?;
            let before = left.len();
            other.members.iter().for_each(|member| _ = left.remove(member));
            one.grounds.extend((left.len() < before).then_some(other.literal));
        }
        one.members.retain(|member| left.contains(member));
    }
    wanted.extend(barred);
    Ok(wanted)
}

impl<'s> Finder<'s> {
    fn wanted(&self) -> impl Iterator<Item = &Tested<'s>> {
        self.tested.iter().filter(|one| one.literal.is_positive())
    }

    /// The literal that says `test` holds, if there is one.
    fn stated(&self, test: ValueTest) -> Option<Formula> {
        self.store.formulas.find(Atom::Value(test)).filter(|atom| self.literals.contains(atom))
    }

    /// A literal that is false for the value.
    fn refuter(&mut self, value: &Scalar, purpose: Purpose) -> Result<Option<Formula>, Exhausted> {
        self.budget.spend(self.literals.len() * STEPS_A_TEST)?;
        Ok(self
            .literals
            .iter()
            .copied()
            .find(|literal| self.evaluator.holds(self.store, *literal, value, purpose) == Some(false)))
    }

    fn first_fitting(&mut self, values: &[Scalar]) -> Result<Option<Scalar>, Exhausted> {
        for value in values {
            if self.refuter(value, Purpose::Witness)?.is_none() {
                return Ok(Some(value.clone()));
            }
        }
        Ok(None)
    }

    /// Given that `grounds` leave only these values.
    fn one_of(&mut self, values: Vec<Scalar>, mut grounds: Conflict) -> Result<Outcome, Exhausted> {
        let mut possible = None;
        for value in values {
            match self.refuter(&value, Purpose::Proof)? {
                Some(literal) if grounds.contains(&literal) => {}
                Some(literal) => grounds.push(literal),
                None if self.refuter(&value, Purpose::Witness)?.is_none() => return Ok(Ok((value, true))),
                None => possible = possible.or(Some(value)),
            }
        }
        Ok(possible.map(|value| (value, false)).ok_or(grounds))
    }

    /// A grant's list admits nothing but its members.
    fn listed_values(&self) -> Option<(Vec<Scalar>, Conflict)> {
        let lists = self.wanted().filter(|one| matches!(one.test, Test::In(_)) && !one.restricts);
        let list = lists.min_by_key(|one| one.members.len())?;
        Some((list.members.iter().flat_map(|member| samples::spelt(member)).collect(), list.grounds.clone()))
    }

    /// Every number between the bounds, if they are few.
    fn few_numbers(&self) -> Option<(Vec<Scalar>, Conflict)> {
        let (mut lows, mut highs) = (Vec::new(), Vec::new());
        for one in &self.tested {
            match (one.test, one.literal.is_positive()) {
                (Test::AtLeast(bound), true) | (Test::AtMost(bound), false) => {
                    lows.push((bound, one.literal))
                }
                (Test::AtMost(bound), true) | (Test::AtLeast(bound), false) => {
                    highs.push((bound, one.literal))
                }
                _ => {}
            }
        }
        let (low, from) = lows.into_iter().max_by(|a, b| number::compare(a.0, b.0))?;
        let (high, to) = highs.into_iter().min_by(|a, b| number::compare(a.0, b.0))?;
        let mut grounds = vec![from, to, self.stated(ValueTest::Number)?];
        if number::compare(low, high).is_ge() {
            return Some((vec![Scalar::Number(low.clone())], grounds));
        }
        grounds.push(self.stated(ValueTest::Integer)?);
        let (low, high) = (samples::whole_part(low)?, samples::whole_part(high)?);
        (high.checked_sub(low)? <= FEW_INTEGERS)
            .then(|| ((low..=high).map(|whole| Scalar::Number(whole.to_string())).collect(), grounds))
    }

    fn offsets(&self) -> impl Iterator<Item = (i64, Formula)> {
        self.store.atoms(self.literals).filter_map(|(literal, atom)| match atom {
            Atom::Value(ValueTest::Since(offset)) => Some((*offset, literal)),
            _ => None,
        })
    }

    fn empty_period(&self) -> Option<Conflict> {
        let (start, from) = self.offsets().filter(|(_, literal)| literal.is_positive()).max()?;
        let (end, to) = self.offsets().filter(|(_, literal)| !literal.is_positive()).min()?;
        (start >= end).then(|| vec![from, to])
    }

    fn guesses(&self) -> Vec<Scalar> {
        let times = self.offsets().flat_map(|(offset, _)| samples::near(&(USUAL_TIME + offset).to_string()));
        let of_tests = self
            .tested
            .iter()
            .flat_map(|one| samples::for_test(one.test, &one.members, one.literal.is_positive()));
        // A count becomes a list of that length, so it should be no greater than it must.
        let smallest = self
            .stated(ValueTest::Integer)
            .into_iter()
            .flat_map(|_| ["0", "1"].map(|number| Scalar::Number(number.to_owned())));
        times.chain(smallest).chain(of_tests).collect()
    }

    /// A text that satisfies the tests which an automaton can follow.
    fn by_automata(&mut self) -> Result<Result<Option<Scalar>, Conflict>, Exhausted> {
        // A value without a text passes no test, so nothing follows unless it has one.
        let has_text = self.stated(ValueTest::HasText);
        let (mut grounds, mut is_proof) = (Vec::from_iter(has_text), has_text.is_some());
        let number = self.stated(ValueTest::Number);
        grounds.extend(number);
        let mut constraints = Vec::from_iter(number.map(|_| Constraint::new(NUMBER, true)));
        for one in self.wanted() {
            let members = &one.members[..one.members.len().min(LONG_LIST)];
            let pattern = match one.test {
                // A spelling of a number has a digit, and starts with no letter.
                Test::In(_) if members.iter().all(|member| number::canonical(member).is_some()) => {
                    Some(r"^(?:[^A-Za-z](?s:.)*)?\p{Nd}".to_owned())
                }
                Test::In(_) => None,
                test => patterns::of(test, members, one.restricts),
            };
            if let Some(pattern) = pattern {
                is_proof &= members.len() == one.members.len();
                constraints.push(Constraint::new(&pattern, true));
                grounds.extend(&one.grounds);
            }
        }
        let mut last = None;
        for _ in 0..REFINEMENTS {
            let Some(text) = self.evaluator.automata.shortest(&constraints, self.budget)? else {
                return Ok(if is_proof { Err(grounds) } else { Ok(last) });
            };
            let known = constraints.len();
            let value =
                if number.is_some() { Scalar::Number(text.clone()) } else { Scalar::Text(text.clone()) };
            for one in self.tested.iter().filter(|one| !one.literal.is_positive()) {
                self.budget.spend(STEPS_A_TEST + one.members.len())?;
                if self.evaluator.holds(self.store, one.literal, &value, Purpose::Proof) == Some(false) {
                    let matters = |member: &&str| {
                        one.members.len() <= LONG_LIST || text.contains(member.trim_end_matches('/'))
                    };
                    let members: Vec<_> = one.members.iter().copied().filter(matters).collect();
                    let pattern = patterns::of(one.test, &members, one.restricts);
                    if let Some(pattern) = pattern.filter(|pattern| {
                        constraints.iter().all(|old| old.must_match || *old.pattern != **pattern)
                    }) {
                        constraints.push(Constraint::new(&pattern, false));
                        grounds.push(one.literal);
                    }
                }
            }
            last = Some(value);
            if constraints.len() == known {
                break;
            }
        }
        Ok(Ok(last))
    }
}
