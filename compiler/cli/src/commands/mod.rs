//! One module for each command.

pub mod build;
pub mod bundle;
pub mod check;
pub mod completions;
pub mod diff;
mod differences;
pub mod enforce;
pub mod eval;
pub mod init;
mod playground;
pub mod redact;
pub mod site;
pub mod test;
pub mod verify;

pub use crate::report::Status;
