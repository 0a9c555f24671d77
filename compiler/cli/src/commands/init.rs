use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use gatewright_core::{Project, Source};

use super::Status;

/// Each spec of the catalogue, by its `app/name`.
const SPECS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
const CATALOGUE_CONFIG: &str = include_str!("../../catalogue/gatewright.yaml");
const CONFIG: &str = include_str!("../../starter/gatewright.yaml");
const STARTER: &str = include_str!("../../starter/protect-records.yaml");

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Copy this app's policies from the catalogue, or one `app/name`
    #[arg(long, value_name = "APP")]
    from: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut files: Vec<(String, &str)> = Vec::new();
    for wanted in &arguments.from {
        let found: Vec<_> =
            SPECS.iter().filter(|(id, _)| id == wanted || id.split('/').next() == Some(wanted)).collect();
        if found.is_empty() {
            let mut apps: Vec<_> = SPECS.iter().filter_map(|(id, _)| id.split('/').next()).collect();
            apps.dedup();
            bail!("the catalogue has no {wanted}; it has {}", apps.join(", "));
        }
        files.extend(found.into_iter().map(|(id, text)| (format!("specs/{id}.yaml"), *text)));
    }
    if files.is_empty() {
        files.push(("specs/crm/protect-records.yaml".to_owned(), STARTER));
    }
    files.sort();
    files.dedup();
    for (path, _) in &files {
        let path = arguments.dir.join(path);
        ensure!(!path.exists(), "{} already exists, so nothing was written", path.display());
    }
    let config = CONFIG.to_owned()
        + &pipelines(|id| files.iter().any(|(path, _)| *path == format!("specs/{id}.yaml")));
    if !["specs/gatewright.yaml", "specs/gatewright.yml"].iter().any(|path| arguments.dir.join(path).exists())
    {
        files.insert(0, ("specs/gatewright.yaml".to_owned(), &config));
    }
    let mut out = std::io::stdout();
    for (path, text) in files {
        let path = arguments.dir.join(path);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        writeln!(out, "wrote {}", path.strip_prefix(".").unwrap_or(&path).display())?;
    }
    writeln!(out, "\nNext, in that folder: `gatewright test`, then `gatewright build`.")?;
    Ok(Status::Fine)
}

/// The catalogue's pipelines whose members are all copied, as YAML.
fn pipelines(is_copied: impl Fn(&str) -> bool) -> String {
    let specs: Vec<_> = SPECS.iter().map(|(id, text)| Source::new(*id, text)).collect();
    let catalogue = Project::compile(Some(&Source::new("gatewright.yaml", CATALOGUE_CONFIG)), &specs);
    let mut yaml = String::new();
    for pipeline in catalogue.policies.iter().filter(|policy| policy.is_pipeline()) {
        if pipeline.members.iter().all(|member| is_copied(&member.id)) {
            yaml += &format!("  {}:\n", pipeline.name);
            yaml.extend(pipeline.members.iter().map(|member| format!("    - {}\n", member.id)));
        }
    }
    if yaml.is_empty() { yaml } else { format!("\n# Each compiles to one policy.\npipelines:\n{yaml}") }
}
