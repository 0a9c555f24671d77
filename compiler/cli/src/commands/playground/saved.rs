//! The specs as they were last saved, and the last site that could be built from them.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Result;
use gatewright_core::{CompiledPolicy, Project, Source, Unit};
use gatewright_emit::Files;
use gatewright_publish::site::{self, Hosting};
use serde_json::{Value, json};

use crate::report::{self, Format, Report, Status, count};
use crate::workspace;

#[derive(Default)]
pub struct Site {
    pub files: Files,
    pub policies: Vec<CompiledPolicy>,
}

#[derive(Clone, Default)]
pub struct Saved {
    /// These may have errors, which the playground can then show in place.
    units: Arc<[Unit]>,
    pub site: Arc<Site>,
    /// Why the site is older than the specs.
    failure: Option<String>,
    /// A hash, so that a page also notices what changed while the server was stopped.
    version: u64,
}

impl Saved {
    /// The spec that was loaded from this path. A request can name no other file.
    pub fn spec(&self, path: &str) -> Option<(&Unit, &Arc<Source>)> {
        self.specs().find(|(_, source)| source.path == path)
    }

    pub fn listing(&self) -> Value {
        let ids: HashMap<_, _> =
            self.site.policies.iter().map(|own| (&own.source().path, own.id())).collect();
        let entry =
            |source: &Source| json!({"path": source.path, "id": ids.get(&source.path), "text": source.text});
        self.specs().map(|(_, source)| entry(source)).collect()
    }

    pub fn status(&self) -> Value {
        json!({"version": self.version.to_string(), "failure": self.failure})
    }

    fn specs(&self) -> impl Iterator<Item = (&Unit, &Arc<Source>)> {
        self.units.iter().flat_map(|unit| unit.specs.iter().map(move |source| (unit, source)))
    }

    fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.site.files, &self.failure).hash(&mut hasher);
        self.specs().for_each(|(_, source)| (&source.path, &source.text).hash(&mut hasher));
        hasher.finish()
    }
}

#[derive(Default)]
pub struct Latest(RwLock<Saved>);

impl Latest {
    pub fn get(&self) -> Saved {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, mut saved: Saved) {
        saved.version = saved.hash();
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = saved;
    }

    /// Reads the specs again, and reports on them as `site` does.
    pub fn rebuild(&self, path: &Path, title: &str) -> Result<Status> {
        let mut saved = self.get();
        let (mut project, files) = workspace::Files::read(path)
            .and_then(|files| Ok((files.compile(workspace::choices())?, files)))
            .inspect_err(|error| self.set(Saved { failure: Some(format!("{error:#}")), ..saved.clone() }))?;
        project.add_failed_examples();
        let Project { policies, assertions, assertion_files, diagnostics, .. } = project;
        let is_spec = |source: &Arc<_>| !assertion_files.iter().any(|file| Arc::ptr_eq(file, source));
        let without_assertions =
            |unit: Unit| Unit { specs: unit.specs.into_iter().filter(is_spec).collect(), ..unit };
        saved.units = files.units.into_iter().map(without_assertions).collect();
        saved.failure = diagnostics.iter().find(|one| one.is_error()).map(ToString::to_string);
        let summary = match saved.failure {
            None => format!("built a site of {}", count(policies.len(), "policy")),
            Some(_) => format!("{}: the site stays as it was", report::tally(&diagnostics)),
        };
        let is_fine = saved.failure.is_none();
        // With errors from the start, a site of no policies still has the playground.
        if is_fine || saved.site.files.is_empty() {
            let (policies, assertions) = if is_fine { (policies, assertions) } else { Default::default() };
            saved.site = Arc::new(Site {
                files: site::files(&policies, &assertions, title, Hosting::Served),
                policies,
            });
        }
        self.set(saved);
        Report { diagnostics: &diagnostics, summary, details: Value::Null }.print(Format::Text, is_fine)
    }
}
