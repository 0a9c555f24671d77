//! One test program, since each costs a link.

mod access_tables;
mod agreement;
mod approvals;
mod architecture;
mod bad_specs;
mod blobs;
mod building;
mod callers;
mod cases;
mod claims;
mod comparing;
mod docs;
mod evaluating;
mod exemptions;
mod fail_open;
mod faults;
mod generated_rego;
mod json;
mod language;
mod lists;
mod memory;
mod monitoring;
mod patterns;
mod pitfalls;
mod prefilter;
mod proving;
mod pseudonyms;
mod redacting;
mod redaction;
mod redaction_cases;
mod redaction_faults;
mod redaction_laws;
mod redaction_specs;
mod regressions;
mod responses;
mod server_habits;
mod spellings;
mod sql;
mod support;
mod text_stays_text;
mod time;
mod wording;
mod write_back;

/// The committed output. Including it keeps the workspace loadable when `generated` is deleted.
#[rustfmt::skip]
#[allow(dead_code, unused_imports)]
#[path = "../../generated/rust/src/lib.rs"]
mod generated;
