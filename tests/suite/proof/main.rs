//! The analysis, against the interpreter. It is a program of its own, so that `tests/tools/proof-faults` can rebuild
//! it quickly for each fault.

mod enumeration;
mod known;
mod model;
mod mutants;
mod random;

use gatewright_core::{CompiledPolicy, Project, Source};

/// None if the spec has an error.
fn compile(config: Option<&str>, spec: &str) -> Option<CompiledPolicy> {
    let config = config.map(|text| Source::new("gatewright.yaml", text));
    let mut project = Project::compile(config.as_ref(), &[Source::new("sample.yaml", spec)]);
    (!project.has_errors()).then(|| project.policies.remove(0))
}

/// A spec with these keys after its header. It judges responses if it redacts or reads results.
fn try_policy(body: &str) -> Option<CompiledPolicy> {
    let direction = if body.contains("redact") || body.contains("result") { "egress" } else { "ingress" };
    compile(None, &format!("version: 1\napp: app\nname: sample\ndirection: {direction}\n{body}\n"))
}

#[track_caller]
fn policy(body: &str) -> CompiledPolicy {
    try_policy(body).unwrap_or_else(|| panic!("an error in:\n{body}"))
}

/// A number from the environment, for runs that are longer than CI's.
fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
