//! Compiles a set of specs together: their configuration, their names and their pipelines.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use gatewright_eval::interpreter::Redactors;
use gatewright_policy::{Millis, Record};

use crate::assertion::Assertion;
use crate::compiled::CompiledPolicy;
use crate::diagnostic::{Diagnostic, Source, nearest, quoted, suggestion};
use crate::library::LIBRARY;
use crate::lower::{self, Choices, ListFiles, Settings};
use crate::yaml::{self, MAX_SPEC_BYTES};

/// Specs that share a `gatewright.yaml`, or have none.
#[derive(Debug, Clone)]
pub struct Unit {
    pub config: Option<Arc<Source>>,
    pub list_files: ListFiles,
    /// The specs, and the files of assertions.
    pub specs: Vec<Arc<Source>>,
    /// Whether these are all the specs below the configuration, so that its pipelines can be built.
    pub is_whole: bool,
}

#[derive(Debug, Default)]
pub struct Project {
    /// Sorted by app and name. Use none of them if there is an error.
    pub policies: Vec<CompiledPolicy>,
    /// In the order of their files. There are none from a part of a project, which may lack what they are about.
    pub assertions: Vec<Assertion>,
    /// The files that hold assertions in place of a spec.
    pub assertion_files: Vec<Arc<Source>>,
    /// An error for each policy, app or pipeline that assertions are about and that does not exist. It stops a proof but
    /// no build, so it is a warning among the diagnostics.
    pub missing_subjects: Vec<Diagnostic>,
    /// Sorted by file and position.
    pub diagnostics: Vec<Diagnostic>,
}

impl Project {
    /// Compiles specs that share one configuration.
    pub fn compile(config: Option<&Arc<Source>>, specs: &[Arc<Source>]) -> Self {
        let unit = Unit {
            config: config.cloned(),
            list_files: ListFiles::new(),
            specs: specs.to_vec(),
            is_whole: true,
        };
        Self::compile_units(&[unit], &Choices::default())
    }

    pub fn compile_units(units: &[Unit], choices: &Choices) -> Self {
        let mut project = Self::default();
        let redactors = Redactors::default();
        let all_settings: Vec<_> = units
            .iter()
            .map(|unit| {
                Settings::read(unit.config.as_ref(), &unit.list_files, choices, &mut project.diagnostics)
            })
            .collect();
        let (mut is_complete, mut assertion_files) = (true, Vec::new());
        for (unit, settings) in units.iter().zip(&all_settings) {
            is_complete &= !settings.is_broken;
            for source in unit.specs.iter().filter(|_| !settings.is_broken) {
                let mut found = Vec::new();
                match yaml::parse(source, MAX_SPEC_BYTES, &mut found) {
                    Some(root) if lower::holds_assertions(&root) => {
                        project.assertion_files.push(source.clone());
                        assertion_files.push((root, unit, settings));
                    }
                    root => {
                        let policy = root.and_then(|root| {
                            lower::policy(&root, settings, &LIBRARY, &redactors, &mut found)
                        });
                        is_complete &= policy.is_some();
                        project.policies.extend(policy);
                    }
                }
                found.truncate(crate::MAX_DIAGNOSTICS_PER_FILE);
                project.diagnostics.append(&mut found);
            }
        }
        for (_, settings) in units.iter().zip(&all_settings).filter(|(unit, _)| unit.is_whole && is_complete)
        {
            project.add_pipelines(settings);
        }
        project.policies.sort_by(|a, b| (&a.app, &a.name).cmp(&(&b.app, &b.name)));
        project.check_names();
        if is_complete && units.iter().all(|unit| unit.is_whole) {
            project.check_marks();
        }
        for (root, unit, settings) in assertion_files {
            let has_all = is_complete && (unit.is_whole || unit.config.is_none());
            let (policies, mut found) = (has_all.then_some(&*project.policies), Vec::new());
            let missing = &mut project.missing_subjects;
            let assertions = lower::assertions(&root, policies, settings, &LIBRARY, missing, &mut found);
            project.assertions.extend(assertions.unwrap_or_default());
            project.diagnostics.extend(found.into_iter().take(crate::MAX_DIAGNOSTICS_PER_FILE));
        }
        let warnings =
            project.missing_subjects.iter().map(|error| error.place.warning(&error.message, &error.hint));
        project.diagnostics.extend(warnings);
        project.diagnostics.sort_by(|a, b| {
            (&a.place.source.path, a.place.span.start).cmp(&(&b.place.source.path, b.place.span.start))
        });
        project.diagnostics.dedup();
        project
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Runs the examples of a project that has no errors, and adds an error for each that fails.
    pub fn add_failed_examples(&mut self) {
        if !self.has_errors() {
            let outcomes = self.policies.iter().flat_map(CompiledPolicy::run_examples);
            self.diagnostics.extend(outcomes.filter_map(|outcome| outcome.failure));
        }
    }

    /// Adds a warning for each `before` that the clock has passed.
    pub fn add_expired(&mut self, now: Millis) {
        let outlines =
            self.policies.iter().filter(|policy| !policy.is_pipeline()).flat_map(|policy| &policy.outlines);
        let passed = outlines.flat_map(|outline| &outline.deadlines).filter(|(time, _)| *time <= now);
        self.diagnostics.extend(passed.map(|(_, warning)| warning.clone()));
    }

    /// The policy with this `app/name`.
    pub fn policy(&self, id: &str) -> Option<&CompiledPolicy> {
        self.policies.iter().find(|policy| policy.id() == id)
    }

    fn add_pipelines(&mut self, settings: &Settings) {
        let Some(root) = &settings.node else { return };
        let specs: BTreeMap<_, _> = self
            .policies
            .iter()
            .filter(|policy| !policy.is_pipeline())
            .map(|policy| (policy.id(), policy))
            .collect();
        let mut pipelines = Vec::new();
        for (name, ids) in &settings.config.pipelines {
            let (key, list) = (root.at("pipelines").key(name), root.at("pipelines").at(name));
            self.diagnostics.extend(lower::name_error(key));
            let mut members = Vec::new();
            for (index, id) in ids.iter().enumerate() {
                let place = &list.item(index).place;
                match specs.get(id) {
                    None => self.diagnostics.push(place.error(
                        format!("unknown policy {}", quoted(id)),
                        suggestion(id, specs.keys().map(String::as_str)),
                    )),
                    Some(_) if ids[..index].contains(id) => self
                        .diagnostics
                        .push(place.error(format!("{} is listed twice", quoted(id)), "remove one")),
                    Some(policy) => members.push(*policy),
                }
            }
            pipelines.push(CompiledPolicy::pipeline(name, &key.place, &members));
        }
        self.policies.append(&mut pipelines);
    }

    /// Warns of each test of a mark that no rule sets. It is no error, since another project may share the state.
    fn check_marks(&mut self) {
        let set =
            self.policies.iter().flat_map(|policy| policy.records()).filter_map(|record| match record {
                Record::Mark { mark, .. } => Some((mark.key(), &*mark.name)),
                Record::Count(_) => None,
            });
        let set = BTreeMap::from_iter(set);
        let outlines =
            self.policies.iter().filter(|policy| !policy.is_pipeline()).flat_map(|policy| &policy.outlines);
        let tested = outlines.flat_map(|outline| &outline.tested_marks);
        for (mark, place) in tested.filter(|(mark, _)| !mark.keys().iter().any(|key| set.contains_key(key))) {
            let hint = match nearest(&mark.name, set.values().copied()) {
                Some(name) if name == mark.name => {
                    "only monitored rules set it, and this one cannot see that: enforce them, or monitor this"
                        .to_owned()
                }
                Some(name) => format!("did you mean `{name}`?"),
                None => format!("add a rule with `mark: {{name: {}, for: 1h}}`", mark.name),
            };
            self.diagnostics
                .push(place.warning(format!("no rule in force sets the mark {}", quoted(&mark.name)), hint));
        }
    }

    fn check_names(&mut self) {
        let mut seen = HashMap::new();
        for policy in &self.policies {
            if let Some(first) = seen.insert(policy.id().replace('-', "_"), policy) {
                let message = match first.package == policy.package {
                    true => format!("two specs have the package `{}`", policy.package.join(".")),
                    false => format!("two specs are named `{}`", policy.id()),
                };
                self.diagnostics.push(
                    policy.place.error(message, format!("the other is at {}: rename one", first.place)),
                );
            }
        }
    }
}
