use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gatewright_core::{Project, Source};
use gatewright_emit as emit;
use serde_json::{Map, json};

use super::Status;
use crate::output::{self, Output, Update};
use crate::{report, stage, workspace};

/// Each spec of the catalogue, by its `app/name`, and each app's assertions as `app/assertions`.
const SPECS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
const CATALOGUE_CONFIG: &str = include_str!("../../catalogue/gatewright.yaml");
const CONFIG: &str = include_str!("../../starter/gatewright.yaml");
const STARTER: &str = include_str!("../../starter/protect-records.yaml");
const ASSERTIONS: &str = include_str!("../../starter/assertions.yaml");
const WORKFLOW: &str = include_str!("../../starter/workflow.yml");
const WORKFLOW_PATH: &str = ".github/workflows/policies.yml";

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Copy this app's policies from the catalogue, or one `app/name`
    #[arg(long, value_name = "APP")]
    from: Vec<String>,
    /// Draft tiers from a server's saved `tools/list` reply
    #[arg(long, value_name = "FILE")]
    from_tools: Option<PathBuf>,
    /// The app that those tools belong to [default: the file's name]
    #[arg(long, requires = "from_tools")]
    app: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let draft =
        arguments.from_tools.as_deref().map(|file| draft(file, arguments.app.as_deref())).transpose()?;
    let mut files: Vec<(String, &str)> = draft.iter().map(|(path, spec)| (path.clone(), &**spec)).collect();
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
        files.push(("specs/crm/assertions.yaml".to_owned(), ASSERTIONS));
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
    if !arguments.dir.join(WORKFLOW_PATH).exists() {
        files.push((WORKFLOW_PATH.to_owned(), WORKFLOW));
    }
    let mut out = std::io::stdout();
    stage::commit(&[(
        &arguments.dir,
        files.iter().map(|(path, text)| (&**path, Some(text.as_bytes()))).collect(),
    )])?;
    for (path, _) in files {
        let path = arguments.dir.join(path);
        writeln!(out, "wrote {}", path.strip_prefix(".").unwrap_or(&path).display())?;
    }
    // The specs' first lines point editors at these.
    let generated = arguments.dir.join("generated");
    if !generated.exists() {
        output::apply([&Update::plan(Output::Build, &generated, emit::schemas())?])?;
    }
    writeln!(out, "\nNext, in that folder: `gatewright test`, then `gatewright build`.")?;
    Ok(Status::Fine)
}

/// The path and text of a spec for the tools in `file`.
fn draft(file: &Path, app: Option<&str>) -> Result<(String, String)> {
    let inventory = workspace::load_inventory(file)?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !["", "tools", "list"].contains(word));
    let from_name = words.collect::<Vec<_>>().join("-");
    let app = app.unwrap_or(if from_name.is_empty() { "server" } else { &from_name });
    let (path, (spec, warnings)) = (format!("specs/{app}/tool-access.yaml"), inventory.draft(app));
    let project = Project::compile(None, &[Source::new(&path, &spec)]);
    if project.has_errors() || project.policy(&format!("{app}/tool-access")).is_none() {
        let cause = project.diagnostics.first().map_or("it is not a valid name", |error| &error.message);
        bail!("cannot draft a spec for the app {app:?}: {cause}. Choose a lower-case name with --app");
    }
    report::diagnostics(&warnings)?;
    Ok((path, spec))
}

/// The catalogue's pipelines whose members are all copied, as YAML.
fn pipelines(is_copied: impl Fn(&str) -> bool) -> String {
    let specs: Vec<_> = SPECS.iter().map(|(id, text)| Source::new(*id, text)).collect();
    let catalogue = Project::compile(Some(&Source::new("gatewright.yaml", CATALOGUE_CONFIG)), &specs);
    let pipelines =
        catalogue.policies.iter().filter(|policy| policy.is_pipeline() && policy.spec_ids().all(&is_copied));
    let pipelines: Map<_, _> =
        pipelines.map(|pipeline| (pipeline.name.clone(), pipeline.spec_ids().collect())).collect();
    match pipelines.is_empty() {
        true => String::new(),
        false => format!(
            "\n# Each compiles to one policy.\n{}",
            emit::yaml::document(&json!({"pipelines": pipelines}))
        ),
    }
}
