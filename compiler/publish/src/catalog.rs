//! The layout that the DTwo policy store imports.

use std::collections::BTreeSet;

use gatewright_core::CompiledPolicy;
use gatewright_core::describe::one_line;
use gatewright_emit::markdown::{self, Home, syntax::fenced};
use gatewright_emit::{BANNER, Files, rego, yaml};
use serde_json::{Value, json};

const DATE_KEY: &str = "publishedAt: ";

/// When the policies count as published.
pub enum Dating<'d> {
    /// All on this day.
    On(&'d str),
    /// Each on the day it last changed. `earlier` reads a file of the catalog as it is now.
    ByChange { today: &'d str, earlier: &'d dyn Fn(&str) -> Option<String> },
}

/// The `app/name` of the policy that a file of the catalog holds.
pub fn policy_in(path: &str) -> Option<&str> {
    path.strip_prefix("apps/")?.strip_suffix("/policy.md").filter(|id| !id.contains("--"))
}

/// The store gives each policy one direction and has no pipelines, so those are left out.
pub fn files(policies: &[CompiledPolicy], dating: &Dating) -> Files {
    let specs: Vec<_> = policies.iter().filter(|policy| !policy.is_pipeline()).cloned().collect();
    let mut files = Files::new();
    for policy in specs.iter().flat_map(CompiledPolicy::with_companion) {
        // No spec's name has two hyphens in a row, so a companion's folder is its own.
        let folder = format!("apps/{}/{}", policy.app, policy.name.replace('/', "--"));
        let path = format!("{folder}/policy.md");
        let dated = entry(policy, &specs);
        let text = match dating {
            Dating::On(day) => dated(day),
            Dating::ByChange { today, earlier } => {
                let is_current = |old: &String| {
                    let day = old.lines().find_map(|line| line.strip_prefix(DATE_KEY));
                    day.is_some_and(|day| dated(day.trim_matches('"')) == *old)
                };
                earlier(&path).filter(is_current).unwrap_or_else(|| dated(today))
            }
        };
        files.insert(path, text);
        files.insert(format!("{folder}/tests.yaml"), tests(policy));
    }
    files
}

/// `policy.md`, given its date.
fn entry(policy: &CompiledPolicy, all: &[CompiledPolicy]) -> impl Fn(&str) -> String {
    let direction = policy.members[0].direction.name();
    let frameworks =
        policy.docs.compliance.keys().map(|name| name.to_lowercase().split_whitespace().collect());
    let classes = policy.classes().into_iter().map(|class| class.name.replace('_', "-"));
    let tags: BTreeSet<String> =
        [policy.app.clone(), direction.to_owned()].into_iter().chain(frameworks).chain(classes).collect();
    // An importer that searches the file for the Rego's fence must find no other.
    let unfenced = |text: &str| text.replace("```rego", "``` rego");
    let front = json!({
        "name": unfenced(&one_line(&policy.title)),
        "tags": tags.iter().map(|tag| unfenced(tag)).collect::<Vec<_>>(),
        "publishedAt": null,
        "description": unfenced(&markdown::body(policy, all, Home::Store)),
        "direction": direction,
        "apps": [policy.app],
        "schemaVersion": "1.0.0",
    });
    let code = fenced("rego", &rego::policy_for_dtwo(policy));
    move |day| {
        // In quotes, no reader takes the day for a timestamp.
        let front = yaml::document(&front)
            .replace(&format!("\n{DATE_KEY}null\n"), &format!("\n{DATE_KEY}\"{day}\"\n"));
        format!("---\n# {BANNER}\n{front}---\n\n{code}\n")
    }
}

/// `tests.yaml`: each example, with the decision that it really gets as that file spells it.
fn tests(policy: &CompiledPolicy) -> String {
    // The store's tests cannot fix the clock.
    let is_timeless =
        |example: &&_| policy.judge_example(example).is_some_and(|judgement| !judgement.has_read_clock);
    let tests = policy.examples.iter().filter(is_timeless).filter_map(|example| {
        let input: Value = serde_json::from_str(&example.input).ok()?;
        let decision = policy.interpreter().in_context(example.context()).evaluate(input.to_string().as_bytes()).ok()?;
        let mut output = json!({"expectedResult": if decision.is_allowed() { "allow" } else { "deny" }});
        decision.reason().into_iter().for_each(|reason| output["expectedReason"] = reason.into());
        let is_transformed = decision.payload().is_some();
        Some(json!({"description": example.name, "input": input, "output": output, "transformApplied": is_transformed}))
    });
    format!("# {BANNER}\n{}", yaml::document(&tests.collect()))
}
