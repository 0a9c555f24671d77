use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Status;
use crate::ci::junit;
use crate::report::{self, Report};
use crate::workspace;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// JUnit XML, for a CI system's test report
    Junit,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let project = workspace::load(&arguments.path)?;
    let format = match arguments.format {
        Format::Text => report::Format::Text,
        Format::Json => report::Format::Json,
        Format::Junit => {
            let suites = project
                .policies
                .iter()
                .map(|policy| junit::Suite { name: policy.id(), outcomes: policy.run_examples() });
            return junit::print(&project, || suites.collect());
        }
    };
    if project.has_errors() {
        return report::errors(&project.diagnostics, format);
    }
    let (mut lines, mut results, mut failures) = (String::new(), Vec::new(), Vec::new());
    for policy in &project.policies {
        let outcomes = policy.run_examples();
        let failed = outcomes.iter().filter(|outcome| outcome.failure.is_some()).count();
        lines += &match (outcomes.len(), failed) {
            (0, _) => format!("none    {}: it has no examples\n", policy.id()),
            (all, 0) => format!("ok      {}: {all} passed\n", policy.id()),
            (all, _) => format!("FAILED  {}: {failed} of {all}\n", policy.id()),
        };
        results.extend(outcomes.iter().map(|outcome| json!({"policy": policy.id(), "name": outcome.name, "passed": outcome.failure.is_none()})));
        failures.extend(outcomes.into_iter().filter_map(|outcome| outcome.failure));
    }
    let (passed, failed) = (results.len() - failures.len(), failures.len());
    let (summary, details) = (
        format!("{lines}{passed} passed, {failed} failed"),
        json!({"passed": passed, "failed": failed, "examples": results}),
    );
    Report { diagnostics: &failures, summary, details }.print(format, failed == 0)
}
