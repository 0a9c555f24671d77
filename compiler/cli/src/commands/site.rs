use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gatewright_publish::site::{self, Hosting};
use serde_json::json;

use super::{Status, playground};
use crate::output::{self, Output, Update};
use crate::report::{self, Format, Report, count};
use crate::workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// The folder to write to
    #[arg(long, value_name = "DIR", required_unless_present = "serve")]
    out: Option<PathBuf>,
    /// Write nothing: serve the site and a playground on this machine, and rebuild when a spec is saved
    #[arg(long, conflicts_with_all = ["out", "format"])]
    serve: bool,
    /// The port for --serve. 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8040, conflicts_with = "out")]
    port: u16,
    /// The name at the head of every page
    #[arg(long, value_name = "TEXT", default_value = "Gateway policies")]
    title: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Some(out) = &arguments.out else {
        return playground::serve(&arguments.path, &arguments.title, arguments.port);
    };
    let mut project = workspace::load(&arguments.path)?;
    project.add_failed_examples();
    if project.has_errors() {
        return report::errors(&project.diagnostics, arguments.format);
    }
    if let Ok(pages) = out.join(site::POLICIES).canonicalize() {
        for spec in project.policies.iter().map(|policy| Path::new(&policy.source().path)) {
            let is_inside = spec.canonicalize()?.starts_with(&pages);
            ensure!(!is_inside, "the site would be written over {}: choose another --out", spec.display());
        }
    }
    let update = Update::plan(
        Output::Site,
        out,
        site::files(&project.policies, &project.assertions, &arguments.title, Hosting::Static),
    )?;
    output::apply([&update])?;
    let (policies, index) = (count(project.policies.len(), "policy"), out.join("index.html"));
    let summary = format!("built a site of {policies}: {}\nopen {}", update.tally(), index.display());
    let ids: Vec<_> = project.policies.iter().map(|policy| policy.id()).collect();
    let details =
        json!({"policies": ids, "index": index.display().to_string(), "changes": update.changes_as_json()});
    Report { diagnostics: &project.diagnostics, summary, details }.print(arguments.format, true)
}
