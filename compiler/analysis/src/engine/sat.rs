//! Gives formulas to a SAT solver, and reads back why they hold.

use std::collections::{HashMap, HashSet};

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

use super::atom::{Atom, Store};
use super::budget::{Budget, Exhausted};
use super::formula::{Formula, Node};
use super::world::Conflict;

const STEPS_A_ROUND: usize = 100;
const STEPS_A_CONFLICT: usize = 100;
/// After this many conflicts the solver pauses, so that its work can be counted.
const CONFLICTS_A_ROUND: usize = 200;

#[derive(Default)]
struct Conflicts(usize);

impl Callbacks for Conflicts {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.0 += usize::from(matches!(kind, ClauseKind::Learnt));
    }

    fn stop(&self) -> bool {
        self.0 >= CONFLICTS_A_ROUND
    }
}

/// Rules out one solution, in the searches that are given it.
#[derive(Clone, Copy)]
pub struct Exclusion(Lit);

pub struct Sat<'s> {
    store: &'s Store,
    solver: Solver<Conflicts>,
    variables: HashMap<Formula, Lit>,
    /// In the order in which they were met.
    pub atoms: Vec<Formula>,
    is_for_ordinary_calls: bool,
}

impl<'s> Sat<'s> {
    pub fn new(store: &'s Store, is_for_ordinary_calls: bool) -> Self {
        let solver = Solver::new(SolverOpts::default(), Conflicts::default());
        Self { store, solver, variables: HashMap::new(), atoms: Vec::new(), is_for_ordinary_calls }
    }

    pub fn knows(&self, formula: Formula) -> bool {
        self.variables.contains_key(&formula.positive())
    }

    /// Defines a variable for the formula and for each of its parts. Tiers nest too deeply for recursion.
    pub fn add(&mut self, formula: Formula) -> Lit {
        let mut pending = Vec::new();
        let literal = self.variable(formula, &mut pending);
        while let Some((whole, parts)) = pending.pop() {
            let mut all_hold = vec![whole];
            for &part in parts {
                let part = self.variable(part, &mut pending);
                self.solver.add_clause_reuse(&mut vec![!whole, part]);
                all_hold.push(!part);
            }
            self.solver.add_clause_reuse(&mut all_hold);
        }
        literal
    }

    fn variable(&mut self, formula: Formula, pending: &mut Vec<(Lit, &'s [Formula])>) -> Lit {
        let variable = *self.variables.entry(formula.positive()).or_insert_with(|| {
            let variable = Lit::new(self.solver.new_var_default(), true);
            match self.store.formulas.node(formula) {
                Node::All(parts) => pending.push((variable, parts)),
                Node::Atom(atom) => {
                    self.atoms.push(formula.positive());
                    if let Some(holds) = atom.ordinarily().filter(|_| self.is_for_ordinary_calls) {
                        self.solver.add_clause_reuse(&mut vec![if holds { variable } else { !variable }]);
                    }
                }
            }
            variable
        });
        if formula.is_positive() { variable } else { !variable }
    }

    pub fn learn(&mut self, conflict: &[Formula]) {
        let mut clause = conflict.iter().map(|literal| !self.add(*literal)).collect();
        self.solver.add_clause_reuse(&mut clause);
    }

    /// Teaches the solver that a name has only one ending. The last bytes of each name become variables, so that this
    /// takes a few clauses for each pattern and not one for each pair of them.
    pub fn learn_endings(&mut self) {
        let (mut bits, mut endings) = (HashMap::new(), HashMap::new());
        for (formula, atom) in self.store.atoms(&self.atoms) {
            let Atom::Name(place, test) = atom else { continue };
            let (mut ending, mut longer) = (test.ending().as_bytes(), self.variables[&formula]);
            while let Some((byte, shorter)) = ending.split_first() {
                let is_known = endings.contains_key(&(place, ending));
                let own = *endings.entry((place, ending)).or_insert_with(|| self.solver.new_var_default());
                self.solver.add_clause_reuse(&mut vec![!longer, Lit::new(own, true)]);
                if is_known {
                    break;
                }
                for bit in 0..u8::BITS {
                    let variable = *bits
                        .entry((place, ending.len(), bit))
                        .or_insert_with(|| self.solver.new_var_default());
                    self.solver.add_clause_reuse(&mut vec![
                        Lit::new(own, false),
                        Lit::new(variable, byte >> bit & 1 == 1),
                    ]);
                }
                (ending, longer) = (shorter, Lit::new(own, true));
            }
        }
    }

    pub fn exclude(&mut self, literals: &[Formula]) -> Exclusion {
        let switch = Lit::new(self.solver.new_var_default(), true);
        let mut clause = literals.iter().map(|literal| !self.add(*literal)).chain([!switch]).collect();
        self.solver.add_clause_reuse(&mut clause);
        Exclusion(switch)
    }

    /// Literals that make all of `goal` true, or a part of `goal` that cannot be.
    pub fn solve(
        &mut self,
        goal: &[Formula],
        exclusions: &[Exclusion],
        budget: &Budget,
    ) -> Result<Result<Vec<Formula>, Conflict>, Exhausted> {
        if self.is_satisfiable(goal, exclusions, budget)? {
            return Ok(Ok(self.reasons(goal)));
        }
        let is_blamed =
            |part: &Formula| self.solver.unsat_core_contains_var(self.variables[&part.positive()].var());
        let blamed: Vec<_> = goal.iter().copied().filter(is_blamed).collect();
        // A proof rests on this part, so it is checked by itself.
        let is_enough = blamed.len() < goal.len() && !self.is_satisfiable(&blamed, exclusions, budget)?;
        Ok(Err(if is_enough { blamed } else { goal.to_vec() }))
    }

    fn is_satisfiable(
        &mut self,
        goal: &[Formula],
        exclusions: &[Exclusion],
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let mut assumed: Vec<_> = goal.iter().map(|part| self.add(*part)).collect();
        assumed.extend(exclusions.iter().map(|exclusion| exclusion.0));
        loop {
            let before = self.solver.num_propagations();
            let answer = self.solver.solve_limited(&assumed);
            let assigned = (self.solver.num_propagations() - before).max(self.solver.num_vars().into());
            let Conflicts(conflicts) = std::mem::take(self.solver.cb_mut());
            budget.spend(STEPS_A_ROUND + conflicts * STEPS_A_CONFLICT + assigned as usize)?;
            if answer != lbool::UNDEF {
                return Ok(answer == lbool::TRUE);
            }
        }
    }

    fn holds(&self, formula: Formula) -> bool {
        (self.solver.value_lit(self.variables[&formula.positive()]) == lbool::TRUE) == formula.is_positive()
    }

    /// The literals of the solution on which `goal` depends. The fewer they are, the less there is to check.
    fn reasons(&self, goal: &[Formula]) -> Vec<Formula> {
        let (mut literals, mut seen) = (Vec::new(), HashSet::new());
        let (mut needed, mut choices) = (goal.to_vec(), Vec::<&[Formula]>::new());
        loop {
            while let Some(formula) = needed.pop() {
                if seen.insert(formula) {
                    match self.store.formulas.node(formula) {
                        Node::Atom(_) => literals.push(formula),
                        Node::All(parts) if formula.is_positive() => needed.extend(parts),
                        Node::All(parts) => choices.push(parts),
                    }
                }
            }
            let Some(parts) = choices.pop() else { break };
            if !parts.iter().any(|part| seen.contains(&!*part)) {
                needed.extend(
                    parts
                        .iter()
                        .map(|part| !*part)
                        .filter(|part| self.holds(*part))
                        .min_by_key(|part| self.cost(*part)),
                );
            }
        }
        literals.sort_unstable();
        literals
    }

    /// What is true of an ordinary call is the cheapest reason, and what is false of it the dearest.
    fn cost(&self, formula: Formula) -> u8 {
        let Node::Atom(atom) = self.store.formulas.node(formula) else { return 1 };
        atom.ordinarily().map_or(1, |holds| if holds == formula.is_positive() { 0 } else { 2 })
    }
}
