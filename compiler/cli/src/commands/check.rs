use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gatewright_analysis::inventory::Inventory;
use gatewright_core::CompiledPolicy;
use gatewright_core::{Choices, Diagnostic, Project};
use gatewright_eval::time;
use gatewright_policy::Millis;
use serde_json::json;

use super::Status;
use crate::ci::{github, sarif};
use crate::report::{self, Report, count, tally};
use crate::{server, workspace};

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
    #[arg(long, value_name = "[APP=]FILE", num_args = 0..=1, default_missing_value = "=")]
    tools: Vec<PathBuf>,
    /// Start this server, and compare the specs with the tools that it lists. `--tools APP=` chooses the app
    #[arg(last = true, value_name = "COMMAND")]
    server: Vec<String>,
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
    let mut lists: Vec<_> = arguments.tools.iter().map(|argument| app_and_file(argument)).collect();
    if !arguments.server.is_empty() && lists.iter().all(|(_, file)| file.is_some()) {
        lists.push((None, None));
    }
    for (app, file) in lists {
        let (inventory, name) = match file {
            Some(file) => (workspace::load_inventory(file)?, file.display().to_string()),
            None => (server::inventory(&arguments.server)?, server::LIST_NAME.to_owned()),
        };
        let (warnings, note) = against_tools(&project, &inventory, &name, app)?;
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

/// With no file, the server is asked.
fn app_and_file(argument: &Path) -> (Option<&str>, Option<&Path>) {
    match argument.to_str().filter(|_| !argument.exists()).and_then(|text| text.split_once('=')) {
        Some((app, file)) => ((!app.is_empty()).then_some(app), (!file.is_empty()).then(|| Path::new(file))),
        None => (None, Some(argument)),
    }
}

/// Warnings, and a line that says which apps were compared: the one named, or else those that name
/// any of the tools, or else all.
fn against_tools(
    project: &Project,
    inventory: &Inventory,
    name: &str,
    app: Option<&str>,
) -> Result<(Vec<Diagnostic>, String)> {
    if project.has_errors() {
        return Ok(Default::default());
    }
    let mut apps: Vec<_> =
        project.policies.chunk_by(|a, b| a.app == b.app).filter(|app| !app[0].is_pipeline()).collect();
    let is_concerned = |app: &&[CompiledPolicy]| app.iter().any(|policy| inventory.concerns(policy));
    if let Some(wanted) = app {
        apps.retain(|app| app[0].app == wanted);
        ensure!(!apps.is_empty(), "--tools names the app {wanted:?}, which no spec has");
    } else if apps.iter().any(is_concerned) {
        apps.retain(is_concerned);
    }
    let names: Vec<_> = apps.iter().map(|app| &*app[0].app).collect();
    let note = format!("compared {name} with the specs of {}\n", names.join(", "));
    Ok((inventory.check(&apps.into_iter().flatten().collect::<Vec<_>>()), note))
}
