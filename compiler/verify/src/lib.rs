//! Evidence about policies, found by search: that the engines agree, how a spec differs from
//! hand-written Rego, and what a change to a spec does.

pub mod agree;
mod answer;
pub mod clock;
pub mod compare;
pub mod compiled;
mod copies;
pub mod coverage;
mod dice;
mod fate;
pub mod inputs;
pub mod opa;
mod properties;
mod redaction_laws;
mod sequences;
mod shrink;
pub mod specs;
mod traits;
mod value;

pub use answer::Answer;

/// How many inputs each policy gets unless the user says otherwise.
pub const DEFAULT_CASES: usize = 2000;
