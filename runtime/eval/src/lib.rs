//! What a Gatewright policy is made of at run time: a JSON view, the call, value tests, edits,
//! redaction and the decision.
//!
//! Generated evaluators and the compiler's IR walker both call these functions, so each behaviour
//! exists once in Rust. Its twin in Rego is the compiler's helper library.

mod call;
mod decision;
pub mod edit;
pub mod json;
mod kernels;
mod pattern;
pub mod redact;
#[cfg(feature = "sources")]
pub mod sources;
pub mod text;
pub mod value;

pub use call::{Call, Direction, Identity, Tool};
pub use decision::{Decision, NO_DIRECTION, NOT_AN_OBJECT, Verdict};
pub use json::InputError;
pub use pattern::Pattern;
