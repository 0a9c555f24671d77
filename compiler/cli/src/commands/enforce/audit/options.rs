//! The options of a command that writes an audit log.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use gatewright_audit::{Secret, Settings, Storage};

use crate::commands::enforce::seconds;

#[derive(clap::Args)]
#[command(next_help_heading = "The audit log")]
#[group(id = "audit_options", requires = "audit")]
pub struct Options {
    /// Keep an audit log in this folder
    #[arg(long, value_name = "DIR")]
    audit: Option<PathBuf>,
    /// Sign new events at least this often
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = seconds())]
    audit_interval: u64,
    /// Write a chain of this name, in a folder that several proxies share
    #[arg(long, value_name = "NAME")]
    audit_replica: Option<String>,
    /// Start a new segment at this size
    #[arg(long, value_name = "BYTES", default_value_t = Storage::default().segment_bytes)]
    audit_segment_bytes: u64,
    /// Start a new segment at this age, such as 1d [default: 1d with --audit-retention, or that if it is shorter]
    #[arg(long, value_name = "TIME", value_parser = period)]
    audit_segment_age: Option<Duration>,
    /// Delete a segment this long after it ended, such as 90d [default: never]
    #[arg(long, value_name = "TIME", value_parser = retention)]
    audit_retention: Option<Duration>,
    /// Of larger arguments or results, keep only the digest and the length [default: 256 KiB, for results only]
    #[arg(long, value_name = "BYTES")]
    audit_max_payload: Option<usize>,
}

fn period(text: &str) -> Result<Duration> {
    let period = humantime::parse_duration(text)?;
    ensure!(
        (1..=100 * 365 * 24 * 60 * 60).contains(&period.as_secs()),
        "it must be from a second to a century"
    );
    Ok(period)
}

/// `6m` would prune nearly all that somebody meant to keep for six months.
fn retention(text: &str) -> Result<Duration> {
    ensure!(!text.trim_end().ends_with('m'), "`m` could be minutes or months: write `min` or `months`");
    period(text)
}

impl Options {
    /// None if no log is wanted.
    pub fn settings(self) -> Result<Option<Settings>> {
        let Some(folder) = self.audit else { return Ok(None) };
        let storage = Storage {
            replica: self.audit_replica,
            segment_bytes: self.audit_segment_bytes,
            segment_age: self.audit_segment_age,
            retention: self.audit_retention,
            max_payload: self.audit_max_payload,
            ..Storage::default()
        };
        let (secret, interval) = (Secret::from_environment()?, Duration::from_secs(self.audit_interval));
        Ok(Some(Settings { folder, secret, interval, storage }))
    }
}
