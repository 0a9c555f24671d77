//! Tells whether a formula holds for a given value, with the interpreter's own tests and conversions.

use std::collections::HashMap;

use gatewright_eval::interpreter::{Redactors, Scalar, ScalarConversion, ScalarTest};
use gatewright_policy::{Conversion, Test};

use super::atom::{Atom, Collection, Store, ValueTest};
use super::automata::Automata;
use super::formula::{Formula, Node};
use super::world::USUAL_TIME;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// What depends on the clock or on the value's key has no answer.
    Proof,
    /// It is answered for the usual time, and for no key.
    Witness,
}

/// What has been compiled for a model.
#[derive(Default)]
pub struct Evaluator {
    pub automata: Automata,
    redactors: Redactors,
    tests: HashMap<Formula, Option<ScalarTest>>,
    conversions: HashMap<Conversion, ScalarConversion>,
}

impl Evaluator {
    /// None if the value alone does not tell.
    pub fn holds(
        &mut self,
        store: &Store,
        formula: Formula,
        value: &Scalar,
        purpose: Purpose,
    ) -> Option<bool> {
        let holds = match store.formulas.node(formula) {
            Node::All(parts) => all(parts.iter().map(|part| self.holds(store, *part, value, purpose))),
            Node::Atom(Atom::Value(test)) => self.test(formula.positive(), test, value, purpose),
            Node::Atom(Atom::Some(id, inner)) => {
                let collection @ Collection::Converted(conversion) = store.collection(*id) else {
                    return None;
                };
                let results = self.convert(conversion, value, purpose)?;
                // Formulas ask about the single result only where there is one.
                let results = if collection.is_single() { results? } else { results.unwrap_or_default() };
                all(results.iter().map(|result| self.holds(store, !*inner, result, purpose)))
                    .map(|none| !none)
            }
            Node::Atom(_) => None,
        };
        holds.map(|holds| holds == formula.is_positive())
    }

    fn test(&mut self, atom: Formula, test: &ValueTest, value: &Scalar, purpose: Purpose) -> Option<bool> {
        match test {
            ValueTest::Exact(_) => None,
            ValueTest::HasText => Some(value.text().is_some()),
            ValueTest::Number => Some(matches!(value, Scalar::Number(_))),
            ValueTest::Integer => Some(matches!(value, Scalar::Number(number) if !number.contains('.'))),
            ValueTest::Converts(conversion) => Some(self.convert(conversion, value, purpose)?.is_some()),
            ValueTest::Since(offset) => {
                let time: i64 = value.text().filter(|_| purpose == Purpose::Witness)?.parse().ok()?;
                Some(time >= USUAL_TIME + offset)
            }
            ValueTest::Passes {
                test: Test::Class(_) | Test::Before(_) | Test::After(_) | Test::Within(_),
                ..
            } if purpose == Purpose::Proof => None,
            ValueTest::Passes { test, restricts } => {
                let compiled = self
                    .tests
                    .entry(atom)
                    .or_insert_with(|| ScalarTest::new(test, *restricts, &self.redactors));
                Some(value.text().is_some() && compiled.as_ref()?.passes(value, USUAL_TIME))
            }
        }
    }

    /// The inner none is for a value that the conversion cannot read.
    fn convert(
        &mut self,
        conversion: &Conversion,
        value: &Scalar,
        purpose: Purpose,
    ) -> Option<Option<Vec<Scalar>>> {
        match conversion {
            // It reads fields, which a scalar does not have.
            Conversion::Product(_) => return None,
            Conversion::Time(_) if purpose == Purpose::Proof => return None,
            _ => {}
        }
        if !self.conversions.contains_key(conversion) {
            self.conversions.insert(conversion.clone(), ScalarConversion::new(conversion));
        }
        Some(self.conversions.get(conversion)?.apply(value, USUAL_TIME))
    }
}

/// False if one is, and otherwise unknown if one is.
fn all(parts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut answer = Some(true);
    for part in parts {
        match part {
            Some(false) => return part,
            None => answer = None,
            Some(true) => {}
        }
    }
    answer
}
