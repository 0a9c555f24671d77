use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gatewright_core::CompiledPolicy;
use gatewright_core::{Choices, Diagnostic, Project};
use gatewright_eval::time;
use gatewright_policy::Millis;
use serde_json::json;

use super::Status;
use crate::ci::{github, sarif};
use crate::report::{self, Report, count, tally};
use crate::workspace;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Compare the specs with a server's saved `tools/list` reply. Repeat it for more servers
    #[arg(long, value_name = "[APP=]FILE")]
    tools: Vec<PathBuf>,
    /// Warn of what has expired by this date or time, such as now+14d [default: now]
    #[arg(long, value_name = "TIME", value_parser = super::instant)]
    now: Option<Millis>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut project =
        in_every_environment(&arguments.path, arguments.now.unwrap_or_else(time::system_clock))?;
    if !project.has_errors() {
        let failures: Vec<_> = project
            .policies
            .iter()
            .flat_map(CompiledPolicy::run_samples)
            .filter_map(|outcome| outcome.failure)
            .collect();
        project.diagnostics.extend(failures);
    }
    let mut notes = String::new();
    for file in &arguments.tools {
        let (warnings, note) = against_tools(&project, file)?;
        project.diagnostics.extend(warnings);
        notes += &note;
    }
    let is_fine = if arguments.strict { project.diagnostics.is_empty() } else { !project.has_errors() };
    let checked = if project.has_errors() {
        String::new()
    } else {
        format!("{}: ", count(project.policies.len(), "policy"))
    };
    let details = json!({"policies": project.policies.iter().map(|policy| policy.id()).collect::<Vec<_>>()});
    let summary = notes + &checked + &tally(&project.diagnostics);
    let report = Report { diagnostics: &project.diagnostics, summary, details };
    match arguments.format {
        Format::Text => return report.print(report::Format::Text, is_fine),
        Format::Json => return report.print(report::Format::Json, is_fine),
        Format::Github => github::print(&report)?,
        Format::Sarif => sarif::print(report.diagnostics)?,
    }
    Ok(Status::fine_if(is_fine))
}

/// The project as chosen. If no environment is, it also has the mistakes that show only in one.
fn in_every_environment(path: &Path, now: Millis) -> Result<Project> {
    let (files, chosen) = (workspace::Files::read(path)?, workspace::choices());
    let compiled = |choices: &Choices| {
        let mut project = files.compile(choices)?;
        project.add_expired(now);
        project.diagnostics.extend(gatewright_analysis::lints::warnings(&project));
        anyhow::Ok(project)
    };
    let mut project = compiled(chosen)?;
    let usual = project.diagnostics.clone();
    for name in files.environments.iter().filter(|_| chosen.environment.is_none()) {
        let own = compiled(&Choices { environment: Some(name.clone()), ..chosen.clone() })?.diagnostics;
        let own = own.into_iter().filter(|diagnostic| !usual.contains(diagnostic));
        project.diagnostics.extend(
            own.map(|own| Diagnostic { message: format!("with `--env {name}`, {}", own.message), ..own }),
        );
    }
    Ok(project)
}

/// Warnings, and a line that says which apps were compared: the one named, or else those that name
/// any of the tools, or else all.
fn against_tools(project: &Project, argument: &Path) -> Result<(Vec<Diagnostic>, String)> {
    let named = argument.to_str().filter(|_| !argument.exists()).and_then(|text| text.split_once('='));
    let file = named.map_or(argument, |(_, file)| Path::new(file));
    let inventory = workspace::load_inventory(file)?;
    if project.has_errors() {
        return Ok(Default::default());
    }
    let mut apps: Vec<_> =
        project.policies.chunk_by(|a, b| a.app == b.app).filter(|app| !app[0].is_pipeline()).collect();
    let is_concerned = |app: &&[CompiledPolicy]| app.iter().any(|policy| inventory.concerns(policy));
    if let Some((wanted, _)) = named {
        apps.retain(|app| app[0].app == wanted);
        ensure!(!apps.is_empty(), "--tools names the app {wanted:?}, which no spec has");
    } else if apps.iter().any(is_concerned) {
        apps.retain(is_concerned);
    }
    let names: Vec<_> = apps.iter().map(|app| &*app[0].app).collect();
    let note = format!("compared {} with the specs of {}\n", file.display(), names.join(", "));
    Ok((inventory.check(&apps.into_iter().flatten().collect::<Vec<_>>()), note))
}
