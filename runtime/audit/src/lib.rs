//! A tamper-evident audit log: HMAC-chained records under signed Merkle roots.
//!
//! An *event* is one call. It is stored as *records*: one before the call runs, and one when it ends.
//! A *manifest* signs the records so far. One writer's records and manifests are a *chain*, which is
//! stored in *segments*. `docs/audit-format.md` describes the format.

mod chain;
mod event;
mod finding;
mod health;
mod keys;
mod layout;
mod lines;
mod log;
mod manifest;
pub mod merkle;
mod proof;
mod record;
mod settings;
mod verify;
mod writer;

pub use chain::{Chain, Segment};
pub use event::{Event, read_events};
pub use finding::Finding;
pub use keys::{PublicKey, SECRET_VARIABLE, Secret};
pub use layout::{EVENTS_FILE, MANIFESTS_FILE};
pub use log::{Begun, Log};
pub use manifest::{Manifest, Occasion};
pub use proof::Proof;
pub use record::{Approval, Ending, Outcome, Record, Request, Sensitivity, Verdict};
pub use settings::{Settings, Storage};
pub use verify::{Report, Trust, verify};

/// The format that this release writes. It reads every earlier one.
pub const VERSION: u32 = 2;

fn now() -> String {
    humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string()
}
