pub(super) mod print;
pub(super) mod review;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gatewright_core::{Choices, Project};

use super::Status;
use crate::report::{self, Report};
use crate::workspace;
use review::{Review, Verdict, Versions};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum FailOn {
    /// Unless every call is proved to have the same outcome
    #[default]
    Change,
    /// Unless the new side is proved the same or only stricter
    Looser,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// For a pull request
    Markdown,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs, before the change
    #[arg(required_unless_present_any = ["old_env", "new_env"])]
    old: Option<PathBuf>,
    /// The same, after it. Two environments need only one path, or none for `specs`
    #[arg(required_unless_present_any = ["old_env", "new_env"])]
    new: Option<PathBuf>,
    /// The environment of the old side [default: that of --env]
    #[arg(long, value_name = "NAME")]
    old_env: Option<String>,
    /// The environment of the new side [default: that of --env]
    #[arg(long, value_name = "NAME")]
    new_env: Option<String>,
    /// When to exit with status 1
    #[arg(long, value_enum, value_name = "WHAT", default_value_t)]
    fail_on: FailOn,
    /// Calls to search for each policy on which the proof leaves a question open
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let format = if arguments.format == Format::Json { report::Format::Json } else { report::Format::Text };
    let old_path = arguments.old.as_deref().unwrap_or(Path::new(workspace::DEFAULT_SPECS));
    let new_path = arguments.new.as_deref().unwrap_or(old_path);
    let (old, new) = (load(old_path, &arguments.old_env)?, load(new_path, &arguments.new_env)?);
    if old.has_errors() || new.has_errors() {
        return report::errors(&[old.diagnostics, new.diagnostics].concat(), format);
    }
    // Without a key, no call could show a change of `pseudonym`.
    gatewright_verify::opa::pseudonym_key();
    let pairs = pairs(&old, &new, old_path.is_file() && new_path.is_file());
    let review = Review::of(&pairs, arguments.cases as usize, arguments.seed)?;
    let is_fine = match arguments.fail_on {
        FailOn::Change => review.verdict() == Verdict::Same,
        FailOn::Looser => review.is_never_looser,
    };
    let summary = print::summary(&review, arguments.format == Format::Markdown);
    Report { diagnostics: &[], summary, details: print::details(&review, arguments.seed) }
        .print(format, is_fine)
}

fn load(path: &Path, environment: &Option<String>) -> Result<Project> {
    let chosen = workspace::choices().clone();
    workspace::Files::read(path)?
        .compile(&Choices { environment: environment.clone().or(chosen.environment), ..chosen })
}

/// The old and new version of each policy. Two files are two versions even if they are named differently.
fn pairs<'p>(old: &'p Project, new: &'p Project, are_files: bool) -> Vec<(String, Versions<'p>)> {
    if are_files {
        return new
            .policies
            .iter()
            .map(|policy| (policy.id(), [old.policies.first(), Some(policy)]))
            .collect();
    }
    let ids: BTreeSet<_> = old.policies.iter().chain(&new.policies).map(|policy| policy.id()).collect();
    ids.into_iter().map(|id| (id.clone(), [old.policy(&id), new.policy(&id)])).collect()
}
