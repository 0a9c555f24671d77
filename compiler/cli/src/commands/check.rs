use std::path::PathBuf;

use anyhow::Result;
use gatewright_core::ir::Policy;
use serde_json::json;

use super::Status;
use crate::report::{Format, Report, count, tally};
use crate::workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut project = workspace::load(&arguments.path)?;
    if !project.has_errors() {
        let failures: Vec<_> = project
            .policies
            .iter()
            .flat_map(Policy::run_samples)
            .filter_map(|outcome| outcome.failure)
            .collect();
        project.diagnostics.extend(failures);
    }
    let is_fine = if arguments.strict { project.diagnostics.is_empty() } else { !project.has_errors() };
    let checked = if project.has_errors() {
        String::new()
    } else {
        format!("{}: ", count(project.policies.len(), "policy"))
    };
    let details = json!({"policies": project.policies.iter().map(Policy::id).collect::<Vec<_>>()});
    Report { diagnostics: &project.diagnostics, summary: checked + &tally(&project.diagnostics), details }
        .print(arguments.format, is_fine)
}
