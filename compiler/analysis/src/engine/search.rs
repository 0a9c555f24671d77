//! Finds the worlds in which a formula holds.
//!
//! The SAT solver proposes literals. Those about a name, the clock or a value are checked together, and each item that
//! must exist is a search of its own. What cannot be is learnt as a clause, and the solver is asked again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::atom::{Atom, CollectionId, Fact, GroupTest, NAMES, Store};
use super::budget::{Budget, Exhausted};
use super::evaluate::Evaluator;
use super::formula::Formula;
use super::sat::{Exclusion, Sat};
use super::world::{Conflict, World};
use super::{caller, clock, names, value};

/// How many solutions of an item's formula are tried for one with a confirmed value.
const ITEM_ATTEMPTS: usize = 4;
/// Up to this many items are merged where one can do the work of two.
const MERGED_ITEMS: usize = 8;

/// Which calls are searched. Only a search of everything proves anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Ordinary calls with at most one item in each collection.
    Single,
    Ordinary,
    Everything,
}

type Found<T> = Result<Result<T, Conflict>, Exhausted>;

/// Literals of [`Atom::Some`] on one collection, each with what it says of an item.
type Demands = Vec<(Formula, Formula)>;

pub struct Search<'s> {
    store: &'s Store,
    evaluator: &'s mut Evaluator,
    budget: &'s Budget,
    breadth: Breadth,
    call: Option<Sat<'s>>,
    excluded_calls: Vec<Exclusion>,
    solvers: HashMap<CollectionId, Sat<'s>>,
    items: HashMap<Vec<Formula>, Result<Rc<World>, Conflict>>,
    /// The literals about names whose consequences have been learnt in one go.
    spread: HashSet<Formula>,
    name_conflicts: HashMap<Formula, usize>,
    /// How many solutions have failed on a name.
    name_rounds: usize,
}

impl<'s> Search<'s> {
    pub fn new(store: &'s Store, evaluator: &'s mut Evaluator, budget: &'s Budget, breadth: Breadth) -> Self {
        Self {
            store,
            evaluator,
            budget,
            breadth,
            call: None,
            excluded_calls: Vec::new(),
            solvers: HashMap::new(),
            items: HashMap::new(),
            spread: HashSet::new(),
            name_conflicts: HashMap::new(),
            name_rounds: 0,
        }
    }

    /// A solution of `formula` that has not been given yet.
    pub fn next_call(&mut self, formula: Formula) -> Result<Option<World>, Exhausted> {
        let mut sat = self.call.take().unwrap_or_else(|| self.solver_for_call(formula));
        let world = self.world(&mut sat, &[formula], &self.excluded_calls.clone())?.ok();
        self.excluded_calls.extend(world.as_ref().map(|world| sat.exclude(&world.literals)));
        self.call = Some(sat);
        Ok(world)
    }

    fn solver(&self) -> Sat<'s> {
        Sat::new(self.store, self.breadth != Breadth::Everything)
    }

    /// A given tool or caller settles many atoms, which would be slow to learn one by one.
    fn solver_for_call(&mut self, formula: Formula) -> Sat<'s> {
        let mut sat = self.solver();
        sat.add(formula);
        let atoms: Vec<_> = self.store.atoms(&sat.atoms).collect();
        let is_given =
            |atom: &Atom| matches!(atom, Atom::Call(Fact::ToolIs(_)) | Atom::Groups(_, GroupTest::Is(_)));
        for &(given, what) in atoms.iter().filter(|(_, atom)| is_given(atom)) {
            for &(other, atom) in &atoms {
                let holds = match (what, atom) {
                    (Atom::Call(Fact::ToolIs(name)), _) => {
                        names::given(name, atom, &mut self.evaluator.automata)
                    }
                    (Atom::Groups(claim, GroupTest::Is(groups)), Atom::Groups(own, test)) if own == claim => {
                        caller::given(groups.as_deref(), test)
                    }
                    _ => None,
                };
                holds.inspect(|holds| sat.learn(&[given, other.is(!holds)]));
            }
        }
        sat
    }

    fn world(&mut self, sat: &mut Sat<'s>, goal: &[Formula], exclusions: &[Exclusion]) -> Found<World> {
        loop {
            let literals = match sat.solve(goal, exclusions, self.budget)? {
                Ok(literals) => literals,
                Err(conflict) => return Ok(Err(conflict)),
            };
            if let Some(world) = self.check(sat, literals)? {
                return Ok(Ok(world));
            }
        }
    }

    /// The world of `literals`, unless they conflict. Then `sat` has learnt why.
    fn check(&mut self, sat: &mut Sat<'s>, literals: Vec<Formula>) -> Result<Option<World>, Exhausted> {
        let mut conflicts = Vec::new();
        let mut names = [const { None }; NAMES];
        for (place, name) in names.iter_mut().enumerate() {
            match names::find(self.store, &literals, place, &mut self.evaluator.automata, self.budget)? {
                Ok(found) => *name = found,
                Err(conflict) => {
                    self.learn_of_names(sat, &conflict)?;
                    return Ok(None);
                }
            }
        }
        let now =
            clock::find(self.store, &literals, self.budget)?.map_err(|conflict| conflicts.push(conflict));
        let mut collections = BTreeMap::<_, Demands>::new();
        for (literal, atom) in self.store.atoms(&literals) {
            if let Atom::Some(id, formula) = atom {
                collections.entry(*id).or_default().push((literal, formula.is(literal.is_positive())));
            }
        }
        for (id, demands) in &collections {
            for group in self.apart(*id, demands) {
                conflicts.extend(self.item(*id, &group)?.err());
            }
        }
        conflicts.iter().for_each(|conflict| sat.learn(conflict));
        let (Ok(now), true) = (now, conflicts.is_empty()) else { return Ok(None) };
        let mut items = Vec::new();
        for (id, demands) in &collections {
            items.extend(self.fewest_items(*id, demands)?.into_iter().map(|item| (*id, item)));
        }
        Ok(match value::find(self.store, &literals, &items, self.evaluator, self.budget)? {
            Ok((value, is_confirmed)) => {
                let is_confirmed = is_confirmed && items.iter().all(|(_, item)| item.is_confirmed);
                Some(World { literals, items, names, now, value, is_confirmed })
            }
            Err(conflict) => {
                sat.learn(&conflict);
                None
            }
        })
    }

    /// What is learnt of a name holds in each of its places. A pattern that keeps clashing with others, as one tier
    /// does with a thousand, is compared with all of them at once.
    fn learn_of_names(&mut self, sat: &mut Sat<'s>, conflict: &[Formula]) -> Result<(), Exhausted> {
        let mut conflicts = vec![conflict.to_vec()];
        self.name_rounds += 1;
        if self.name_rounds == names::FREQUENT {
            sat.learn_endings();
        }
        for &literal in conflict.iter().filter(|literal| literal.is_positive()) {
            let count = self.name_conflicts.entry(literal).or_default();
            *count += 1;
            if *count >= names::FREQUENT && self.spread.insert(literal) {
                conflicts.extend(names::clashes(
                    self.store,
                    literal,
                    &sat.atoms,
                    &mut self.evaluator.automata,
                    self.budget,
                )?);
            }
        }
        for (conflict, place) in
            conflicts.iter().flat_map(|conflict| (0..NAMES).map(move |place| (conflict, place)))
        {
            let moved = self.store.atoms(conflict).map(|(literal, atom)| {
                let Atom::Name(_, test) = atom else { return None };
                let moved = self.store.formulas.find(Atom::Name(place, test.clone()))?;
                sat.knows(moved).then(|| moved.is(literal.is_positive()))
            });
            moved.collect::<Option<Vec<_>>>().inspect(|moved| sat.learn(moved));
        }
        Ok(())
    }

    /// For each item that must exist, what it must satisfy: its own demand, and those on every item.
    fn apart(&self, id: CollectionId, demands: &Demands) -> Vec<Demands> {
        let (own, shared): (Demands, Demands) =
            demands.iter().partition(|(literal, _)| literal.is_positive());
        if self.store.collection(id).is_single() || (self.breadth == Breadth::Single && !own.is_empty()) {
            return vec![demands.clone()];
        }
        own.iter().map(|demand| [&[*demand], &shared[..]].concat()).collect()
    }

    fn fewest_items(&mut self, id: CollectionId, demands: &Demands) -> Result<Vec<Rc<World>>, Exhausted> {
        let groups = self.apart(id, demands);
        let may_merge = groups.len() <= MERGED_ITEMS;
        let mut items = Vec::<(Demands, Rc<World>)>::new();
        'groups: for group in groups {
            for (earlier, item) in items.iter_mut().filter(|_| may_merge) {
                let both = [&group[..1], &earlier[..]].concat();
                if let Some(merged) = self.item(id, &both)?.ok().filter(|merged| merged.is_confirmed) {
                    (*earlier, *item) = (both, merged);
                    continue 'groups;
                }
            }
            items.extend(self.item(id, &group)?.ok().map(|item| (group, item)));
        }
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }

    /// An item that meets the demands, or the literals whose demands conflict.
    fn item(&mut self, id: CollectionId, demands: &Demands) -> Found<Rc<World>> {
        let mut goal: Vec<_> =
            demands.iter().map(|(_, formula)| *formula).chain([self.store.domain(id)]).collect();
        goal.sort_unstable();
        goal.dedup();
        self.budget.spend(goal.len())?;
        let found = match self.items.get(&goal) {
            Some(found) => found.clone(),
            None => {
                let mut sat = self.solvers.remove(&id).unwrap_or_else(|| self.solver());
                let found = self.best_item(&mut sat, &goal)?.map(Rc::new);
                self.solvers.insert(id, sat);
                self.items.entry(goal).or_insert(found).clone()
            }
        };
        Ok(found.map_err(|blamed| {
            let mut conflict: Vec<_> = demands
                .iter()
                .filter(|(_, formula)| blamed.contains(formula))
                .map(|(literal, _)| *literal)
                .collect();
            // Demands on every item do not conflict in an empty collection.
            if !self.store.collection(id).is_single() && !conflict.iter().any(|literal| literal.is_positive())
            {
                conflict.extend(
                    demands.iter().map(|(literal, _)| *literal).find(|literal| literal.is_positive()),
                );
            }
            conflict
        }))
    }

    fn best_item(&mut self, sat: &mut Sat<'s>, goal: &[Formula]) -> Found<World> {
        let first = match self.world(sat, goal, &[])? {
            Ok(first) if !first.is_confirmed => first,
            settled => return Ok(settled),
        };
        let mut exclusions = vec![sat.exclude(&first.literals)];
        while exclusions.len() < ITEM_ATTEMPTS {
            match self.world(sat, goal, &exclusions)? {
                Ok(other) if other.is_confirmed => return Ok(Ok(other)),
                Ok(other) => exclusions.push(sat.exclude(&other.literals)),
                Err(_) => break,
            }
        }
        Ok(Ok(first))
    }
}
