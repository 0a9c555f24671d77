//! A solution of a formula.

use std::rc::Rc;

use gatewright_eval::interpreter::Scalar;
use gatewright_policy::Millis;

use super::atom::{CollectionId, NAMES};
use super::formula::Formula;

/// The time of a call that needs no other: noon on Monday, 4 January 2027, in UTC.
pub const USUAL_TIME: Millis = 1_799_064_000_000;

/// Literals that cannot all hold.
pub type Conflict = Vec<Formula>;

/// A call or an item, as far as a formula says anything about it.
pub struct World {
    /// Atoms and negated atoms that are enough to make the formula true.
    pub literals: Vec<Formula>,
    pub items: Vec<(CollectionId, Rc<World>)>,
    pub names: [Option<String>; NAMES],
    pub now: Millis,
    pub value: Scalar,
    /// Whether `value` was seen to satisfy the literals, and is not only a guess.
    pub is_confirmed: bool,
}
