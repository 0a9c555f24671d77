//! Puts the IR into English, for pages, comments and explanations.

mod assertion;
mod class;
mod condition;
mod edit;
mod glance;
mod memory;
mod phrase;
mod rule;
mod samples;
mod subject;
mod test;
mod tools;

pub use assertion::assertion;
pub use class::{detection, mask};
pub use condition::{condition, finding, hour};
pub use edit::{action, refusals};
pub use glance::{Glance, Outcome, glances};
pub use memory::approver;
pub use phrase::{Clause, List, Phrase, Span, Term, code, one_line};
pub use rule::{WholeRule, whole_rules};
pub use samples::pattern_samples;
pub use subject::path;
pub use tools::{allowed, groups, scope, tools};
