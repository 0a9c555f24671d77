//! Finds specs on disk, and compiles them.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gatewright_analysis::inventory::Inventory;
use gatewright_core::CompiledPolicy;
use gatewright_core::{Diagnostic, MAX_SPEC_BYTES, Place, Project, Source, Unit};
use walkdir::WalkDir;

use crate::config::{self, relative};
use crate::output::{self, Output};

pub const DEFAULT_SPECS: &str = "specs";

/// Compiles the spec at `path`, or those below it.
pub fn load(path: &Path) -> Result<Project> {
    Ok(load_with_units(path)?.0)
}

/// As [`load`], with the texts that were compiled.
pub fn load_with_units(path: &Path) -> Result<(Project, Vec<Unit>)> {
    let root = path.metadata().and_then(|_| config::absolute(path)).with_context(|| {
        match path == Path::new(DEFAULT_SPECS) {
            true => "there is no `specs` folder here: name a spec or a folder, or run `gatewright init`"
                .to_owned(),
            false => format!("cannot read {}", path.display()),
        }
    })?;
    let mut unreadable = Vec::new();
    let mut by_config = BTreeMap::<_, Vec<_>>::new();
    for file in spec_files(path)? {
        by_config.entry(config::nearest(&file)?).or_default().extend(read(&file, &mut unreadable)?);
    }
    let mut units = Vec::new();
    for (config, specs) in by_config {
        let is_whole =
            config.as_ref().is_some_and(|config| config.starts_with(&root)) && unreadable.is_empty();
        let config = config.map(|config| read(&relative(&config), &mut unreadable)).transpose()?.flatten();
        units.push(Unit { config, specs, is_whole });
    }
    let mut project = Project::compile_units(&units);
    project.diagnostics.splice(0..0, unreadable);
    Ok((project, units))
}

/// Compiles one policy: a spec file, or the `app/name` of a spec or pipeline in `specs`.
pub fn load_policy(spec: &Path, pipeline: Option<&str>) -> Result<Result<CompiledPolicy, Project>> {
    let as_id = spec
        .to_str()
        .filter(|_| !spec.exists() && spec.extension().is_none() && Path::new(DEFAULT_SPECS).is_dir());
    let wanted =
        pipeline.map(|name| format!("{}/{name}", gatewright_core::PIPELINES)).or(as_id.map(str::to_owned));
    let project = load(if as_id.is_some() { Path::new(DEFAULT_SPECS) } else { spec })?;
    if project.has_errors() {
        return Ok(Err(project));
    }
    let ids: Vec<_> = project.policies.iter().map(|policy| policy.id()).collect();
    let policy = match wanted {
        Some(wanted) => {
            let mut all = project.policies.iter().flat_map(CompiledPolicy::with_companion);
            all.find(|policy| policy.id() == wanted)
                .with_context(|| format!("there is no {wanted}; there are {}", ids.join(", ")))?
        }
        None if ids.len() == 1 => &project.policies[0],
        None => bail!("{} holds {} policies: name one spec, or use --pipeline", spec.display(), ids.len()),
    };
    Ok(Ok(policy.clone()))
}

/// The folder of the `gatewright.yaml` that governs `path`, if `path` is only a part of it.
pub fn enclosing_project(path: &Path) -> Result<Option<PathBuf>> {
    let config = config::nearest(path)?;
    let (folder, own) = (config.as_deref().and_then(Path::parent), config::absolute(path)?);
    Ok(folder.filter(|folder| *folder != own).map(relative))
}

/// The files that [`load`] reads.
pub fn inputs(path: &Path) -> Result<Vec<PathBuf>> {
    let specs = spec_files(path)?;
    let configs = specs
        .chunk_by(|a, b| a.parent() == b.parent())
        .filter_map(|folder| config::nearest(&folder[0]).transpose());
    Ok([configs.collect::<Result<_>>()?, specs].concat())
}

/// A saved `tools/list` reply.
pub fn load_inventory(path: &Path) -> Result<Inventory> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Inventory::read(&Source::new(path.display().to_string(), &text)).map_err(|error| anyhow!("{error}"))
}

fn spec_files(path: &Path) -> Result<Vec<PathBuf>> {
    let is_config =
        |path: &Path| path.file_name().is_some_and(|name| config::NAMES.iter().any(|config| name == *config));
    if !path.is_dir() {
        ensure!(!is_config(path), "{} is a configuration, not a spec: name its folder", path.display());
        return Ok(vec![path.to_owned()]);
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let (mut files, mut published) = (Vec::new(), HashSet::new());
    for entry in
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        let entry = entry?;
        // A site and a catalog hold YAML too.
        for output in [Output::Site, Output::Catalog].into_iter().filter(|_| entry.file_type().is_dir()) {
            published.extend(
                output::written_files(output, entry.path())?.iter().map(|file| entry.path().join(file)),
            );
        }
        let is_yaml = entry
            .path()
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"));
        if is_yaml
            && entry.file_type().is_file()
            && !is_config(entry.path())
            && !published.contains(entry.path())
        {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "there is no .yaml or .yml spec in {}", path.display());
    Ok(files)
}

/// The file's text. A file that is too large or is not UTF-8 is a mistake in the spec.
fn read(path: &Path, diagnostics: &mut Vec<Diagnostic>) -> Result<Option<Arc<Source>>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_SPEC_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let source = |text: &str| Source::new(path.display().to_string(), text);
    let (readable, message, hint) = match str::from_utf8(&bytes) {
        _ if bytes.len() > MAX_SPEC_BYTES => {
            (0, "the file is larger than 1 MiB", "split it into several specs")
        }
        Ok(text) => return Ok(Some(source(text))),
        Err(error) => (error.valid_up_to(), "the file is not UTF-8", "save it as UTF-8"),
    };
    let source = source(&String::from_utf8_lossy(&bytes[..readable]));
    diagnostics.push(Place { span: source.text.len()..source.text.len(), source }.error(message, hint));
    Ok(None)
}
