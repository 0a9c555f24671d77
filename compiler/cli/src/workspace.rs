//! Finds specs on disk, and compiles them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gatewright_analysis::inventory::Inventory;
use gatewright_core::CompiledPolicy;
use gatewright_core::diagnostic::suggestion;
use gatewright_core::{
    Choices, Contents, Diagnostic, ListFiles, MAX_LIST_BYTES, MAX_SPEC_BYTES, Place, Project, Source, Unit,
};
use walkdir::WalkDir;

use crate::config::{self, relative};
use crate::output::{self, Output};

pub const DEFAULT_SPECS: &str = "specs";

static CHOICES: OnceLock<Choices> = OnceLock::new();

/// Sets what `--env` and `--monitor` say, for all that this process loads.
pub fn choose(choices: Choices) {
    CHOICES.get_or_init(|| choices);
}

pub fn choices() -> &'static Choices {
    CHOICES.get_or_init(Choices::default)
}

/// Compiles the spec at `path`, or those below it.
pub fn load(path: &Path) -> Result<Project> {
    Files::read(path)?.compile(choices())
}

/// The specs at a path with their configurations and lists, which are the same in every environment.
pub struct Files {
    pub units: Vec<Unit>,
    unreadable: Vec<Diagnostic>,
    pub environments: BTreeSet<String>,
}

impl Files {
    pub fn compile(&self, choices: &Choices) -> Result<Project> {
        let mut project = Project::compile_units(&self.units, choices);
        project.diagnostics.splice(0..0, self.unreadable.clone());
        if let Some(name) = choices.environment.as_ref().filter(|name| !self.environments.contains(*name)) {
            let hint = match self.environments.is_empty() {
                true => "define it under `environments` in gatewright.yaml".to_owned(),
                false => suggestion(name, self.environments.iter().map(String::as_str)),
            };
            ensure!(project.has_errors(), "there is no environment {name:?}: {hint}");
        }
        Ok(project)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let root = path.metadata().and_then(|_| config::absolute(path)).with_context(|| {
            match path == Path::new(DEFAULT_SPECS) {
                true => "there is no `specs` folder here: name a spec or a folder, or run `gatewright init`"
                    .to_owned(),
                false => format!("cannot read {}", path.display()),
            }
        })?;
        let mut by_config = BTreeMap::<_, Vec<_>>::new();
        for file in spec_files(path)? {
            by_config.entry(config::nearest(&file)?).or_default().push(file);
        }
        let mut files = Self { units: Vec::new(), unreadable: Vec::new(), environments: BTreeSet::new() };
        let (mut configs, mut lists) = (Vec::new(), HashSet::new());
        for config in by_config.keys() {
            let source = config.as_ref().map(|config| read(&relative(config), MAX_LIST_BYTES)).transpose()?;
            let source = source.and_then(|source| source.map_err(|error| files.unreadable.push(error)).ok());
            let contents = source.as_ref().map(Contents::of).unwrap_or_default();
            let mut list_files = ListFiles::new();
            for (name, path) in config
                .iter()
                .flat_map(|config| contents.list_files.iter().map(|name| (name, config.with_file_name(name))))
            {
                lists.extend(path.canonicalize());
                let read =
                    read(&relative(&path), MAX_LIST_BYTES).map_err(|error| error.root_cause().to_string());
                list_files.insert(
                    name.clone(),
                    read.and_then(|read| {
                        read.map_err(|error| format!("{}, at {}", error.message, error.place))
                    }),
                );
            }
            files.environments.extend(contents.environments);
            configs.push((source, list_files));
        }
        for ((config, paths), (source, list_files)) in by_config.into_iter().zip(configs) {
            let mut specs = Vec::new();
            // A list may be a YAML file among the specs.
            for path in paths.iter().filter(|path| {
                lists.is_empty() || !path.canonicalize().is_ok_and(|path| lists.contains(&path))
            }) {
                specs.extend(read(path, MAX_SPEC_BYTES)?.map_err(|error| files.unreadable.push(error)));
            }
            let is_whole = config.is_some_and(|config| config.starts_with(&root));
            files.units.push(Unit { config: source, list_files, specs, is_whole });
        }
        files.units.iter_mut().for_each(|unit| unit.is_whole &= files.unreadable.is_empty());
        Ok(files)
    }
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
    let configs: BTreeSet<_> = configs.collect::<Result<_>>()?;
    let lists = configs.iter().flat_map(|config| {
        let contents = read(config, MAX_LIST_BYTES).ok().and_then(Result::ok).as_ref().map(Contents::of);
        contents.unwrap_or_default().list_files.into_iter().map(|name| config.with_file_name(name))
    });
    Ok(lists.chain(configs.iter().cloned()).chain(specs).collect())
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
fn read(path: &Path, limit: usize) -> Result<Result<Arc<Source>, Diagnostic>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let source = |text: &str| Source::new(path.display().to_string(), text);
    let after = |readable: &[u8]| {
        let source = source(&String::from_utf8_lossy(readable));
        Place { span: source.text.len()..source.text.len(), source }
    };
    Ok(match str::from_utf8(&bytes) {
        _ if bytes.len() > limit => Err(gatewright_core::too_large(&after(&[]), limit)),
        Ok(text) => Ok(source(text)),
        Err(error) => {
            Err(after(&bytes[..error.valid_up_to()]).error("the file is not UTF-8", "save it as UTF-8"))
        }
    })
}
