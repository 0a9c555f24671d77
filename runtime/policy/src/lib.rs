//! The IR: what a policy means, as plain data with the spec's sugar gone.
//!
//! The compiler lowers specs to it. The interpreter, the back ends and the analysis read it.

mod class;
mod condition;
mod edit;
mod policy;
pub mod re2;
mod regex;
mod select;
mod sql;
mod state;
mod test;
mod time;
mod tools;

pub use class::{Check, Class, Mask, Within};
pub use condition::{Condition, Masks, Reading, Values};
pub use edit::{Edit, Operation, Quoting, Site, TimeBounds};
pub use policy::{
    Action, Approver, Direction, Hold, Identity, Member, Mode, Part, Policy, Position, Reason, Restore, Rule,
    RuleId, Scope, Sensitivity,
};
pub use regex::Regex;
pub use select::{Conversion, Path, Root, Select, Source, Split, Step};
pub use sql::{Dialect, Sql, Statement};
pub use state::{Limit, MILLIONTHS, Mark, Record, StateTest, Window};
pub use test::{Bounded, Comparison, Operand, Side, Test};
pub use time::{MINUTES_A_DAY, Millis, Moment, Schedule, TimeForm, WEEKDAYS};
pub use tools::{NameKind, SEPARATORS, ToolList};

/// This crate's source, which the compiler copies into each generated crate.
#[cfg(feature = "sources")]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
