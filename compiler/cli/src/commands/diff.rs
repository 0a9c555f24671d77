use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gatewright_core::CompiledPolicy;
use gatewright_core::{Choices, Project};
use gatewright_emit::markdown::syntax::{code, fenced, text};
use gatewright_emit::rego;
use gatewright_verify::compare::{self, Difference, Side};
use serde_json::json;

use super::Status;
use super::differences::{as_json, circumstances, closing, evidence, names};
use crate::report::{self, Report};
use crate::workspace;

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
    /// Inputs for each policy that has changed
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
    let (mut found, mut cases) = (Vec::new(), 0);
    let pairs = pairs(&old, &new, old_path.is_file() && new_path.is_file());
    for (id, sides) in pairs.iter().cloned().chain(pairs.iter().filter_map(|(_, sides)| companions(*sides))) {
        // The same Rego means the same policy.
        if sides[0].map(rego::policy) != sides[1].map(rego::policy) {
            let [old, new] = sides.map(|policy| policy.map_or(Side::Nothing, Side::Spec));
            found.extend(
                compare::differences(old, new, arguments.cases as usize, arguments.seed, &|_| ())?
                    .into_iter()
                    .map(|one| (id.clone(), one)),
            );
            cases += arguments.cases as usize;
        }
    }
    found.sort_by_key(|(_, one)| one.change);
    let closing = if cases == 0 {
        "No difference: both compile to the same Rego.".to_owned()
    } else {
        closing(found.len(), cases)
    };
    let summary = listing(&found, arguments.format) + &closing;
    let differences = found.iter().map(|(id, one)| {
        let mut object = as_json(one, ["old", "new"]);
        object["policy"] = json!(id);
        object
    });
    let details = json!({"seed": arguments.seed, "cases": cases, "note": closing.trim(), "differences": differences.collect::<Vec<_>>()});
    Report { diagnostics: &[], summary: summary.trim_start().to_owned(), details }
        .print(format, found.is_empty())
}

fn load(path: &Path, environment: &Option<String>) -> Result<Project> {
    let chosen = workspace::choices().clone();
    workspace::Files::read(path)?
        .compile(&Choices { environment: environment.clone().or(chosen.environment), ..chosen })
}

/// The old and new version of each policy. Two files are two versions even if they are named differently.
fn pairs<'p>(
    old: &'p Project,
    new: &'p Project,
    are_files: bool,
) -> Vec<(String, [Option<&'p CompiledPolicy>; 2])> {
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

/// The two versions of a companion, if both policies have one. One that comes or goes does so with its redaction.
fn companions([old, new]: [Option<&CompiledPolicy>; 2]) -> Option<(String, [Option<&CompiledPolicy>; 2])> {
    let (old, new) = (old?.companion.as_deref()?, new?.companion.as_deref()?);
    // Other tokens are a change that the policy's own differences show.
    (old.members[0].rules[0].scope != new.members[0].rules[0].scope)
        .then(|| (new.id(), [Some(old), Some(new)]))
}

fn listing(found: &[(String, Difference)], format: Format) -> String {
    let mut out = String::new();
    for group in found.chunk_by(|a, b| a.1.change == b.1.change) {
        let change = group[0].1.change;
        let name = names(change)[0];
        let heading = format!(
            "{}{}{}",
            name[..1].to_uppercase(),
            &name[1..],
            if change.is_looser() { " (looser)" } else { "" }
        );
        out +=
            &if format == Format::Markdown { format!("\n### {heading}\n") } else { format!("\n{heading}\n") };
        for (id, one) in group {
            let lines = evidence(one, ["old", "new"]);
            out += &match format {
                Format::Markdown => format!(
                    "\n{}{}\n\n{}\n",
                    code(id),
                    text(&circumstances(one).replace('`', "")),
                    fenced("text", &lines.join("\n"))
                ),
                _ => format!("\n  {id}{}\n    {}\n", circumstances(one), lines.join("\n    ")),
            };
        }
    }
    out
}
