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
pub mod prove;
pub mod redact;
pub mod site;
pub mod test;
pub mod verify;
pub mod who_can;

use gatewright_eval::time;
use gatewright_policy::{Millis, TimeForm};

pub use crate::report::Status;

/// Reads `--now`.
fn instant(text: &str) -> Result<Millis, &'static str> {
    let (moment, _) = time::read(text, &TimeForm::ALL)
        .ok_or("write a time as 2027-03-01, 2027-03-01T09:00:00+01:00 or now+7d")?;
    Ok(moment.given(time::system_clock))
}
