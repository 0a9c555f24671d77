//! A tamper-evident audit log: HMAC-chained events under signed Merkle roots.
//!
//! A log is a folder with two files of JSON lines. `docs/audit.md` describes the format.

mod event;
mod keys;
mod lines;
mod manifest;
pub mod merkle;
mod proof;
mod verify;
mod writer;

pub use event::{Entry, Event, Outcome, Sensitivity, events};
pub use keys::{PublicKey, SECRET_VARIABLE, Secret};
pub use manifest::{Manifest, Occasion, manifests};
pub use proof::Proof;
pub use verify::{Finding, Report, Trust, verify};
pub use writer::Log;

/// The format that this release writes. It reads every earlier one.
pub const VERSION: u32 = 1;
pub const EVENTS_FILE: &str = "events.jsonl";
pub const MANIFESTS_FILE: &str = "manifests.jsonl";

fn now() -> String {
    humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string()
}
