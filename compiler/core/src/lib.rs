//! Gatewright's compiler: spec, checks, IR, and from that Rego, Markdown and Rust.
//!
//! It touches no file and starts no process.
//!
//! ```
//! use gatewright_core::{Project, Source};
//!
//! let spec = "
//! version: 1
//! app: crm
//! name: no-deletes
//! direction: ingress
//! tiers: [{name: deletes, tools: {word: delete}, allow: nobody}]
//! ";
//! let project = Project::compile(None, &[Source::new("no-deletes.yaml", spec)]);
//! assert_eq!(project.diagnostics, []);
//! let decision = project.policies[0].evaluate(br#"{"resource": {"name": "deleteContact"}}"#)?;
//! assert!(!decision.is_allowed());
//! # Ok::<(), gatewright_eval::InputError>(())
//! ```

pub mod describe;
mod diagnostic;
pub mod emit;
pub mod example;
pub mod inventory;
pub mod ir;
pub mod library;
mod locate;
mod lower;
mod project;
pub mod regex;
mod shape;
pub mod spec;
pub mod walk;
mod yaml;

pub use diagnostic::{Diagnostic, Place, Severity, Source};
pub use project::{Project, Unit};
pub use shape::{CONFIG_SCHEMA, SPEC_SCHEMA};
pub use yaml::MAX_SPEC_BYTES;

/// More mistakes than this in one file help nobody.
const MAX_DIAGNOSTICS_PER_FILE: usize = 50;
