//! Loads the specs that a command enforces, and tells their versions apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use gatewright_analysis::access;
use gatewright_audit::merkle::sha256;
use gatewright_core::{Choices, Diagnostic, Project};
use gatewright_core::{CompiledPolicy, PIPELINES, stated_classes};
use gatewright_gateway::enforce::{Compiled, Refusals, Topic};
use gatewright_gateway::proxy::Stated;
use gatewright_gateway::reload::Specs;

use crate::config;
use crate::workspace::{self, DEFAULT_SPECS};

const REVISION_BYTES: usize = 8;

/// The policy to enforce, and a hash of the files that it comes from.
pub struct Chosen {
    pub policy: CompiledPolicy,
    pub revision: String,
    /// All that was loaded to find it.
    pub projects: Vec<Project>,
}

/// Specs that apply in order, each a file, a folder or an `app/name`, or else a pipeline from them.
#[derive(Clone, PartialEq, Eq)]
pub struct Selection {
    pub specs: Vec<PathBuf>,
    pub pipeline: Option<String>,
}

/// What was loaded, or the mistakes in its specs.
pub type Loaded<T> = Result<Result<T, Vec<Diagnostic>>>;

impl Chosen {
    /// The policy as the runtime takes it, and its classes as an audit log states them.
    pub fn stated(&self) -> Result<Stated> {
        let stated = stated_classes::stated(Some(&self.policy.all_enforced()));
        let judge = access::Judge::new(&[&self.policy]);
        let refusals: Refusals = Box::new(move |topic, subject| {
            let say = match topic {
                Topic::Tool(name) => judge.tool(name.as_deref().unwrap_or_default()),
                Topic::Prompt(_) | Topic::Resource => judge.prompts_and_resources(),
            };
            say.is_refused(access::Caller::Subject(subject))
        });
        let (interpreter, revision) = (self.policy.interpreter().clone(), self.revision.clone());
        let policy = Compiled { interpreter, refusals, classes: stated_classes::read(&stated)?, revision };
        Ok(Stated { policy, classes: stated })
    }
}

/// Whether a SPEC is the `app/name` of a policy in `specs`, and no path.
fn is_id(spec: &Path) -> bool {
    !spec.exists() && spec.extension().is_none() && Path::new(DEFAULT_SPECS).is_dir()
}

impl Selection {
    /// Those that it names, or else the usual folder.
    pub fn paths(&self) -> Vec<PathBuf> {
        if self.specs.is_empty() { vec![DEFAULT_SPECS.into()] } else { self.specs.clone() }
    }
}

/// What one [`Selection`] gives.
pub fn choose(specs: &[PathBuf], pipeline: Option<&str>) -> Loaded<Chosen> {
    chain(&[Selection { specs: specs.into(), pipeline: pipeline.map(Into::into) }])
}

/// Chains all that `selections` name. A spec that is named twice applies once.
pub fn chain(selections: &[Selection]) -> Loaded<Chosen> {
    let (mut policies, mut sources, mut projects) = (Vec::<CompiledPolicy>::new(), Vec::new(), Vec::new());
    for selection @ Selection { specs, pipeline } in selections {
        ensure!(
            pipeline.is_none() || specs.len() < 2,
            "with a pipeline, name only the folder that defines it"
        );
        for spec in selection.paths() {
            let is_id = is_id(&spec);
            let project = workspace::load(if is_id { Path::new(DEFAULT_SPECS) } else { &spec })?;
            if project.has_errors() {
                return Ok(Err(project.diagnostics));
            }
            let wanted = pipeline.as_deref().map(pipeline_id).or(is_id.then(|| spec.display().to_string()));
            for policy in select(&project, wanted.as_deref())? {
                if policies
                    .iter()
                    .any(|seen| seen.id() == policy.id() && seen.source().text == policy.source().text)
                {
                    continue;
                }
                for member in policy.spec_ids().filter_map(|id| project.policy(id)) {
                    let config = config::nearest(Path::new(&member.source().path))?;
                    let config = config.map(std::fs::read).transpose()?.unwrap_or_default();
                    sources.extend([sha256(&[member.source().text.as_bytes()]), sha256(&[&config])]);
                    let lists = member.outlines.iter().flat_map(|outline| &outline.lists);
                    sources.extend(lists.map(|list| sha256(&[list.source.text.as_bytes()])));
                }
                policies.push(policy.clone());
            }
            projects.push(project);
        }
    }
    let Choices { environment, monitors } = workspace::choices();
    sources.extend(
        environment.iter().map(|name| sha256(&[name.as_bytes()])).chain(monitors.then(Default::default)),
    );
    let policy =
        CompiledPolicy::chain("proxy", &policies.iter().collect::<Vec<_>>()).context("there is no policy")?;
    let revision = sha256(&[sources.as_flattened()])[..REVISION_BYTES]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    Ok(Ok(Chosen { policy, revision, projects }))
}

pub fn pipeline_id(name: &str) -> String {
    format!("{PIPELINES}/{name}")
}

/// The policy with the `wanted` id, or else every spec.
pub fn select<'p>(project: &'p Project, wanted: Option<&str>) -> Result<Vec<&'p CompiledPolicy>> {
    let Some(wanted) = wanted else {
        return Ok(project.policies.iter().filter(|policy| !policy.is_pipeline()).collect());
    };
    let ids = || project.policies.iter().map(|policy| policy.id()).collect::<Vec<_>>().join(", ");
    Ok(vec![project.policy(wanted).with_context(|| format!("there is no {wanted}; there are {}", ids()))?])
}

/// What `load` makes of `specs` now, and the means to load them again once their files change.
pub fn watched<T>(specs: &[PathBuf], load: impl Fn() -> Loaded<T> + Send + 'static) -> Loaded<(T, Specs<T>)> {
    let mut paths: Vec<_> =
        specs.iter().map(|spec| if is_id(spec) { DEFAULT_SPECS.into() } else { spec.clone() }).collect();
    paths.sort();
    paths.dedup();
    let in_force = fingerprint(&paths);
    let first = load()?;
    let load = move || {
        load()?.map_err(|diagnostics| {
            let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
            anyhow!("{}", errors.map(Diagnostic::to_string).collect::<Vec<_>>().join("; "))
        })
    };
    let specs = Specs { fingerprint: Box::new(move || fingerprint(&paths)), in_force, load: Box::new(load) };
    Ok(first.map(|first| (first, specs)))
}

fn fingerprint(paths: &[PathBuf]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for path in paths.iter().flat_map(|path| workspace::inputs(path).unwrap_or_default()) {
        // Unlike the time of modification, that of the last change cannot be set back.
        let version =
            path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        (path, version).hash(&mut hasher);
    }
    hasher.finish()
}
