//! Loads the specs that a command enforces, and tells their versions apart.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gatewright_audit::merkle::sha256;
use gatewright_core::{Choices, Diagnostic, Project};
use gatewright_core::{CompiledPolicy, PIPELINES};

use crate::config;
use crate::workspace::{self, DEFAULT_SPECS};

const REVISION_BYTES: usize = 8;

/// The policy to enforce, and a hash of the files that it comes from.
pub struct Chosen {
    pub policy: CompiledPolicy,
    pub revision: String,
}

/// Chains `specs`, each a file, a folder or an `app/name`, or else takes a pipeline from them.
pub fn choose(specs: &[PathBuf], pipeline: Option<&str>) -> Result<Result<Chosen, Vec<Diagnostic>>> {
    ensure!(pipeline.is_none() || specs.len() < 2, "with --pipeline, name only the folder that defines it");
    let default = [PathBuf::from(DEFAULT_SPECS)];
    let (mut policies, mut sources) = (Vec::<CompiledPolicy>::new(), Vec::new());
    for spec in if specs.is_empty() { &default } else { specs } {
        let is_id = !spec.exists() && spec.extension().is_none() && default[0].is_dir();
        let project = workspace::load(if is_id { &default[0] } else { spec })?;
        if project.has_errors() {
            return Ok(Err(project.diagnostics));
        }
        let wanted = pipeline.map(pipeline_id).or(is_id.then(|| spec.display().to_string()));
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
    Ok(Ok(Chosen { policy, revision }))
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
