//! What a Gatewright policy is made of at run time: a JSON view, the call, value tests, edits,
//! redaction and the decision.
//!
//! Generated evaluators and the interpreter both call these functions, so each behaviour
//! exists once in Rust. Its twin in Rego is the compiler's helper library.

mod approval;
mod call;
mod context;
mod decision;
pub mod edit;
mod escapes;
#[cfg(feature = "interpreter")]
pub mod interpreter;
pub mod json;
mod kernels;
mod linear;
mod memory;
mod monitor;
mod pattern;
pub mod redact;
mod report;
mod response;
pub mod shared;
pub mod sql;
mod state;
pub mod text;
pub mod time;
mod tools;
pub mod value;
mod write_back;

pub use approval::{Approval, is_approver};
pub use call::{Call, Tool};
pub use context::Context;
pub use decision::{Decision, Judgement, NO_DIRECTION, NOT_AN_OBJECT, Verdict};
pub use gatewright_policy::{Approver, Direction, Identity, NameKind, ToolList, Window};
pub use json::InputError;
pub use linear::is_linear;
pub use monitor::Monitor;
pub use pattern::Pattern;
pub use report::{Monitored, Would};
pub use state::{Memory, SLOTS, Write};
pub use tools::ToolMatcher;

/// This crate's source, which the compiler copies into each generated crate.
#[cfg(feature = "sources")]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
