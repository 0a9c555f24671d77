//! Answers "is there a call for which this holds?"
//!
//! Ask a [`Model`] for formulas about policies, combine them, and [`solve`](Model::solve). The model allows every call
//! that can be made, and some that cannot, since what it does not understand is an atom that may go either way. So
//! [`Answer::Impossible`] is a proof, and a solution counts only once the interpreter has confirmed it.
//!
//! A call here is a JSON object. Every policy denies any other input.
//!
//! ```
//! use gatewright_analysis::engine::{Answer, Model};
//! use gatewright_policy::{NameKind, ToolList};
//!
//! let mut model = Model::new();
//! let granted = model.covers(&ToolList::new(&[(NameKind::Exact, "send_mail")]));
//! let restricted = model.may_cover(&ToolList::new(&[(NameKind::Word, "mail")]));
//! let escapes = model.all([granted, !restricted]);
//! assert_eq!(model.solve(escapes, |_| true), Answer::Impossible);
//! ```

mod atom;
mod automata;
mod budget;
mod caller;
mod clock;
mod condition;
mod conversion;
mod edits;
mod evaluate;
mod formula;
mod names;
mod patterns;
mod rules;
mod samples;
mod sat;
mod search;
mod spelling;
mod state;
mod tree;
mod value;
mod witness;
mod world;

use gatewright_core::CompiledPolicy;
use gatewright_eval::{Context, Decision};
use gatewright_policy::{Limit, Millis};
use indexmap::IndexMap;

use atom::{Atom, Store};
use automata::Constraint;
use budget::{Budget, Exhausted};
pub(crate) use edits::Step;
use evaluate::Evaluator;
pub use formula::Formula;
pub(crate) use samples::{class_samples, near};
use search::{Breadth, Search};
pub(crate) use tree::{Clash, Tree};
pub(crate) use witness::Draft;

/// The steps that one question may take. A step is about one variable that the SAT solver assigns, or one
/// transition of an automaton, so the answer is the same on every machine.
pub const STEPS: u64 = 30_000_000;
/// How many solutions of each breadth are replayed before the answer is unknown.
const REPLAYS: usize = 12;
const STEPS_A_REPLAYED_BYTE: usize = 10;

/// The formulas of some policies. Those of different models must not be mixed.
pub struct Model {
    store: Store,
    evaluator: Evaluator,
    steps: u64,
    reads_clock: bool,
    /// The formula for the overflow of each limit so far.
    limits: IndexMap<Limit, Formula>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// Proved: no call satisfies the formula.
    Impossible,
    Witness(Witness),
    Unknown(Why),
}

/// A call that a solution stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Witness {
    /// The gateway's input, as JSON. Its `context` has the state and the approvals, as the Rego reads them.
    pub input: String,
    /// The host's clock, if something in the model reads it.
    pub now: Option<Millis>,
    pub(crate) draft: Box<Draft>,
}

impl Witness {
    pub(crate) fn new(draft: Draft, now: Option<Millis>) -> Self {
        Self { input: draft.input(), now, draft: Box::new(draft) }
    }

    pub fn context(&self) -> Context {
        self.now.map_or_else(Context::default, Context::at).as_stated_in(self.input.as_bytes())
    }

    /// What the interpreter decides. None if the call is beyond the limits of an input.
    pub fn replay(&self, policy: &CompiledPolicy) -> Option<Decision> {
        policy.interpreter().in_context(self.context()).evaluate(self.input.as_bytes()).ok()
    }
}

/// Why there is neither a proof nor a witness.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Why {
    OverBudget,
    /// The model has solutions, but no call that was made from one was accepted.
    Unconfirmed,
}

impl std::fmt::Display for Why {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::OverBudget => "the analysis ran out of its budget",
            Self::Unconfirmed => "the analysis could not rule it out, and found no call that shows it",
        })
    }
}

impl Default for Model {
    fn default() -> Self {
        Self::new()
    }
}

impl Model {
    pub fn new() -> Self {
        Self::with_budget(STEPS)
    }

    /// With another number of steps for each question than [`STEPS`].
    pub fn with_budget(steps: u64) -> Self {
        Self {
            store: Store::default(),
            evaluator: Evaluator::default(),
            steps,
            reads_clock: false,
            limits: IndexMap::new(),
        }
    }

    /// True when empty. Negate a formula with `!`.
    pub fn all(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        self.store.formulas.all(parts)
    }

    /// False when empty.
    pub fn any(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        !self.all(parts.into_iter().map(|part| !part))
    }

    /// Exactly one of the two holds.
    pub fn differ(&mut self, a: Formula, b: Formula) -> Formula {
        self.choose(a, !b, b)
    }

    fn choose(&mut self, condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        if then == otherwise {
            return then;
        }
        let branches = [self.all([condition, then]), self.all([!condition, otherwise])];
        self.any(branches)
    }

    fn atom(&mut self, atom: Atom) -> Formula {
        self.store.formulas.atom(atom)
    }

    /// Proves that no call satisfies `formula`, or finds one that `accept` confirms, as by [`Witness::replay`].
    /// Ordinary calls are offered first: those with one plain tool name, and one readable value at each path.
    pub fn solve(&mut self, formula: Formula, mut accept: impl FnMut(&Witness) -> bool) -> Answer {
        if formula == Formula::FALSE {
            return Answer::Impossible;
        }
        self.search(formula, &mut accept).unwrap_or(Answer::Unknown(Why::OverBudget))
    }

    /// A shortest text that matches `pattern` and none of `barred`, if a tenth of the budget finds one.
    pub(crate) fn text_matching(&mut self, pattern: &str, barred: &[String]) -> Option<String> {
        let barred = barred.iter().map(|pattern| Constraint::new(pattern, false));
        let constraints: Vec<_> = barred.chain([Constraint::new(pattern, true)]).collect();
        self.evaluator.automata.shortest(&constraints, &Budget::new(self.steps / 10)).ok()?
    }

    fn search(
        &mut self,
        formula: Formula,
        accept: &mut dyn FnMut(&Witness) -> bool,
    ) -> Result<Answer, Exhausted> {
        let budget = Budget::new(self.steps);
        let mut tried = Vec::new();
        for breadth in [Breadth::Single, Breadth::Ordinary, Breadth::Everything] {
            let mut search = Search::new(&self.store, &mut self.evaluator, &budget, breadth);
            for attempt in 0..REPLAYS {
                let Some(world) = search.next_call(formula)? else {
                    if attempt == 0 && breadth == Breadth::Everything {
                        return Ok(Answer::Impossible);
                    }
                    break;
                };
                for clash in [Clash::Pool, Clash::Replace, Clash::Keep] {
                    let witness = Witness::new(
                        Draft::of(&self.store, &world, clash),
                        self.reads_clock.then_some(world.now),
                    );
                    if !tried.contains(&(witness.input.clone(), witness.now, witness.draft.member.clone())) {
                        budget.spend(witness.input.len() * STEPS_A_REPLAYED_BYTE)?;
                        if accept(&witness) {
                            return Ok(Answer::Witness(witness));
                        }
                        tried.push((witness.input, witness.now, witness.draft.member));
                    }
                }
            }
        }
        Ok(Answer::Unknown(Why::Unconfirmed))
    }
}
