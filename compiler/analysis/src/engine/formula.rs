//! Boolean formulas, stored so that equal ones are the same node.

use std::hash::Hash;
use std::ops::Not;

use indexmap::IndexSet;

/// A statement about a call: a node of its model, or that node's negation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(usize);

impl Formula {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub(super) fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    pub(super) fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    /// The formula, or with `false` its negation.
    pub(super) fn is(self, holds: bool) -> Self {
        if holds { self } else { !self }
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(PartialEq, Eq, Hash)]
pub enum Node<A> {
    All(Vec<Formula>),
    Atom(A),
}

pub struct Formulas<A>(IndexSet<Node<A>>);

impl<A: Hash + Eq> Default for Formulas<A> {
    fn default() -> Self {
        Self(IndexSet::from([Node::All(Vec::new())]))
    }
}

impl<A: Hash + Eq> Formulas<A> {
    pub fn atom(&mut self, atom: A) -> Formula {
        Formula(self.0.insert_full(Node::Atom(atom)).0 << 1)
    }

    /// The atom's formula, if it has one yet.
    pub fn find(&self, atom: A) -> Option<Formula> {
        self.0.get_index_of(&Node::Atom(atom)).map(|index| Formula(index << 1))
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        let mut parts: Vec<_> = parts.into_iter().filter(|part| *part != Formula::TRUE).collect();
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [only] => only,
            [Formula::FALSE, ..] => Formula::FALSE,
            _ if parts.windows(2).any(|pair| pair[0] == !pair[1]) => Formula::FALSE,
            _ => Formula(self.0.insert_full(Node::All(parts)).0 << 1),
        }
    }

    /// The node that the formula is, or negates.
    pub fn node(&self, formula: Formula) -> &Node<A> {
        &self.0[formula.0 >> 1]
    }
}
