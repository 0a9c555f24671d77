//! Answers the playground's questions about a spec that is being edited.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use gatewright_core::{CompiledPolicy, Diagnostic, Project, Source, Unit};
use gatewright_publish::site::playground::{self, Call, Changes, View};
use serde_json::{Value, json};

use super::changes;
use super::saved::Saved;
use crate::workspace;

#[derive(Default)]
pub struct Drafts {
    /// Its compiled classes serve the next draft, since a keystroke seldom changes them.
    previous: Mutex<Option<CompiledPolicy>>,
}

impl Drafts {
    /// The draft's problems, and one view of it if it compiles. An example that fails does not hide that.
    pub fn check(&self, saved: &Saved, question: &Value) -> Result<Value> {
        let view = match question["view"].as_str() {
            Some("trial") => Some(View::Trial(Call::from_json(&question["call"]))),
            Some("page") => Some(View::Page),
            Some("rego") => Some(View::Rego),
            Some("rust") => Some(View::Rust),
            Some("changes") => None,
            _ => bail!("`view` must be trial, page, rego, rust or changes"),
        };
        let (source, mut project) = self.compile(saved, question)?;
        let policy = usable(&project).map(|policy| {
            json!({
                "id": policy.id(),
                "direction": policy.members.first().map(|member| member.direction.name()),
                "examples": playground::examples(policy),
                "html": view.map(|view| playground::view(&view, policy, &saved.site.policies)),
            })
        });
        project.add_failed_examples();
        let problems = project.diagnostics.iter().map(|diagnostic| problem(diagnostic, &source));
        Ok(json!({"problems": Value::from_iter(problems), "policy": policy}))
    }

    /// What the draft does that the saved spec does not, and the reverse.
    pub fn changes(&self, saved: &Saved, question: &Value) -> Result<Value> {
        let (source, new) = self.compile(saved, question)?;
        let (unit, old) = saved.spec(&source.path).context("there is no such spec")?;
        let only = |note: &str| Changes { found: Vec::new(), note: note.to_owned() };
        let changes = match (usable(&alone(unit, old.clone())), usable(&new)) {
            (_, None) => only("The draft has errors."),
            (None, _) => only("The saved spec has errors, so there is nothing to compare with."),
            _ if old.text == source.text => only("The draft is the same as the saved spec."),
            (Some(old), Some(new)) => changes::between(old, new)?,
        };
        Ok(json!({"html": playground::changes(&changes)}))
    }

    fn compile(&self, saved: &Saved, question: &Value) -> Result<(Arc<Source>, Project)> {
        let field =
            |name: &str| question[name].as_str().with_context(|| format!("`{name}` must be a string"));
        let (unit, old) = saved.spec(field("path")?).context("there is no such spec")?;
        let source = Source::new(&old.path, field("text")?);
        let mut project = alone(unit, source.clone());
        if let (false, [policy]) = (project.has_errors(), &mut project.policies[..]) {
            let mut previous = self.previous.lock().unwrap_or_else(PoisonError::into_inner);
            previous.iter().for_each(|previous| policy.reuse_classes_of(previous));
            *previous = Some(policy.clone());
        }
        Ok((source, project))
    }
}

/// Compiles one spec by itself, under the configuration and lists of `unit`.
fn alone(unit: &Unit, spec: Arc<Source>) -> Project {
    Project::compile_units(
        &[Unit { specs: vec![spec], is_whole: false, ..unit.clone() }],
        workspace::choices(),
    )
}

fn usable(project: &Project) -> Option<&CompiledPolicy> {
    project.policies.first().filter(|_| !project.has_errors())
}

fn problem(diagnostic: &Diagnostic, draft: &Source) -> Value {
    let (place, (line, column)) = (&diagnostic.place, diagnostic.place.position());
    let is_own = place.source.path == draft.path;
    // JavaScript counts UTF-16 code units.
    let offset = |byte: usize| draft.text[..draft.text.floor_char_boundary(byte)].encode_utf16().count();
    json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "message": format!("{} ({})", diagnostic.message, diagnostic.hint),
        "place": if is_own { format!("{line}:{column}") } else { place.to_string() },
        "range": is_own.then(|| json!({"from": offset(place.span.start), "to": offset(place.span.end)})),
    })
}
