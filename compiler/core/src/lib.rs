//! Gatewright's compiler: reads specs, checks them and lowers them to the IR.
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

pub mod assertion;
mod class;
mod compiled;
pub mod describe;
pub mod diagnostic;
pub mod example;
mod explain;
pub mod library;
mod lists;
mod lookalike;
mod lower;
mod project;
mod sample_names;
mod self_test;
mod shape;
pub mod spec;
pub mod stated_classes;
mod written;
mod yaml;
pub mod yaml_output;

pub use class::{ClassDefinition, Sample};
pub use compiled::{
    Allow, Argument, COMPANION, CompiledPolicy, Exemption, Listing, NamedList, OTHERWISE, Outline, PIPELINES,
    Tier,
};
pub use diagnostic::{Diagnostic, Place, Severity, Source};
pub use explain::{Explanation, Remark};
pub use lower::{Choices, Contents, ListFiles};
pub use project::{Project, Unit};
pub use sample_names::sample_names;
pub use shape::{ASSERTIONS_SCHEMA, CONFIG_SCHEMA, SPEC_SCHEMA, editor_schema};
pub use written::Written;
pub use yaml::{MAX_LIST_BYTES, MAX_SPEC_BYTES, too_large};

/// More mistakes than this in one file help nobody.
const MAX_DIAGNOSTICS_PER_FILE: usize = 50;
