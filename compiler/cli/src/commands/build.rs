use std::path::{Path, PathBuf};

use anyhow::Result;
use gatewright_core::ir::Policy;
use gatewright_core::{Project, emit};
use serde_json::json;

use super::Status;
use crate::output::{self, Change, Update};
use crate::report::{self, Format, Report, count};
use crate::workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "generated")]
    out: PathBuf,
    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut project =
        with_earlier_output(workspace::load(&arguments.path)?, &arguments.path, &arguments.out)?;
    project.add_failed_examples();
    if project.has_errors() {
        return report::errors(&project.diagnostics, arguments.format);
    }
    let update = Update::plan(&arguments.out, emit::all(&project.policies))?;
    let (out, policies) = (arguments.out.display(), count(project.policies.len(), "policy"));
    let summary = if update.changes.is_empty() {
        format!("{out} is up to date: {policies}")
    } else if arguments.check {
        let lines: String = update
            .changes
            .iter()
            .map(|(path, change)| format!("{:9}{}\n", change.name(), arguments.out.join(path).display()))
            .collect();
        format!("{lines}{out} has drifted from the specs: run `gatewright build`")
    } else {
        update.apply()?;
        let removed = update.changes.iter().filter(|(_, change)| *change == Change::Stale).count();
        format!(
            "built {policies} in {out}: {} written, {removed} removed",
            count(update.changes.len() - removed, "file")
        )
    };
    let changes: Vec<_> =
        update.changes.iter().map(|(path, change)| json!({"path": path, "was": change.name()})).collect();
    let details =
        json!({"policies": project.policies.iter().map(Policy::id).collect::<Vec<_>>(), "changes": changes});
    Report { diagnostics: &project.diagnostics, summary, details }
        .print(arguments.format, !arguments.check || changes.is_empty())
}

/// Building a part of a project must not remove the rest of it from `out` as stale.
fn with_earlier_output(part: Project, path: &Path, out: &Path) -> Result<Project> {
    let written = output::written_files(out)?;
    let Some(folder) =
        workspace::enclosing_project(path)?.filter(|_| !written.is_empty() && !part.has_errors())
    else {
        return Ok(part);
    };
    let is_wanted = |policy: &Policy| {
        written.contains(&format!("docs/{}.md", policy.id())) || part.policy(&policy.id()).is_some()
    };
    let pages = written
        .iter()
        .filter_map(|file| file.strip_prefix("docs/")?.strip_suffix(".md"))
        .filter(|id| id.contains('/'));
    if pages.into_iter().all(|id| part.policy(id).is_some()) {
        return Ok(part);
    }
    let mut whole = workspace::load(&folder)?;
    whole.policies.retain(is_wanted);
    Ok(whole)
}
