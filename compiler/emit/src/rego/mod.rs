//! Generates one self-contained Rego file for a policy, and its tests.
//!
//! The file has two parts. The policy's own rules are written here. What they call is the [library], the twin of
//! the Rust runtime, of which only the part that they reach is kept.

mod condition;
mod edit;
mod examples;
mod library;
mod memory;
mod monitor;
mod names;
mod redaction;
mod rules;
mod scan;
mod syntax;
mod tiers;
mod tools;
mod values;
mod writer;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use gatewright_core::CompiledPolicy;
use gatewright_core::describe::one_line;
use minijinja::Environment;
use serde_json::json;

use crate::files::{BANNER, Files};
use crate::{template, yaml};
pub use examples::tests;
pub use syntax::string;
use writer::Writer;

/// The line between the two parts of a file.
pub const DIVIDER: &str = "# --- Library ---";
/// Regal asks for a longer file to be split, but a gateway imports one file.
const REGAL_MAX_LINES: usize = 500;

static TEMPLATES: LazyLock<Environment> =
    LazyLock::new(|| template::templates(&[("policy", include_str!("policy.rego.j2"))]));

/// The policy's folder below the output folder.
pub fn folder(policy: &CompiledPolicy) -> String {
    format!("rego/{}", policy.package.join("/"))
}

/// `policy.rego`.
pub fn policy(policy: &CompiledPolicy) -> String {
    whole_file(policy, Writer::new(policy))
}

/// As [`policy`], for DTwo, whose gateway leaves out the state of a caller who has none yet.
pub fn policy_for_dtwo(policy: &CompiledPolicy) -> String {
    let mut writer = Writer::new(policy);
    writer.takes_no_state_as_empty = true;
    whole_file(policy, writer)
}

fn whole_file(policy: &CompiledPolicy, writer: Writer) -> String {
    let rules = rules(policy, writer);
    let helpers = library::reached_by([&*rules]);
    file(&metadata(policy), &policy.package, &format!("{rules}\n{DIVIDER}\n{helpers}"))
}

/// The policies of a bundle, and their library once, by the paths of their packages. The library's package is
/// `gatewright.<library>`, which must differ between bundles that are loaded side by side.
pub fn modules(policies: &[&CompiledPolicy], library: &str) -> Files {
    let all_rules: Vec<_> = policies.iter().map(|policy| rules(policy, Writer::new(policy))).collect();
    let package = ["gatewright", library].map(str::to_owned);
    let import = format!("import data.{} as {}\n", package.join("."), library::ALIAS);
    let modules = policies.iter().zip(&all_rules).map(|(policy, rules)| {
        let rules = format!("{import}\n{}", library::qualified(rules));
        (policy.package.join("/"), file(&metadata(policy), &policy.package, &rules))
    });
    let about = json!({"description": "The helpers that the policies of this bundle call."});
    let helpers = library::reached_by(all_rules.iter().map(String::as_str));
    modules.chain([(package.join("/"), file(&about, &package, &helpers))]).collect()
}

fn metadata(policy: &CompiledPolicy) -> serde_json::Value {
    let directions: BTreeSet<_> = policy.members.iter().map(|member| member.direction.name()).collect();
    let mut metadata = json!({"title": one_line(&policy.title)});
    policy.summary.iter().for_each(|summary| metadata["description"] = one_line(summary).into());
    metadata["custom"] = json!({"policy": policy.id(), "directions": directions});
    metadata
}

fn file(metadata: &serde_json::Value, package: &[String], code: &str) -> String {
    let metadata: String = yaml::document(metadata).lines().map(|line| format!("# {line}\n")).collect();
    let head = format!("# {BANNER}\n\n# METADATA\n{metadata}package {}", package.join("."));
    let code = with_name_waivers(code, package.last().map_or("", String::as_str));
    let is_long = head.lines().count() + 1 + code.lines().count() > REGAL_MAX_LINES;
    format!("{head}{}\n\n{code}", if is_long { " # regal ignore:file-length" } else { "" })
}

/// Regal objects to a rule whose name starts as its package's ends, but the helpers' names are fixed.
fn with_name_waivers(code: &str, package: &str) -> String {
    let repeats = |line: &str| line.strip_prefix(package).is_some_and(|rest| rest.starts_with(['_', '(']));
    let waiver = |line| if repeats(line) { "# regal ignore:rule-name-repeats-package\n" } else { "" };
    code.split_inclusive('\n').flat_map(|line| [waiver(line), line]).collect()
}

/// The policy's own part of its file.
fn rules(policy: &CompiledPolicy, mut writer: Writer) -> String {
    writer.members(policy);
    let contract = writer.contract();
    let uses = |name| {
        contract.iter().chain(&writer.rules).any(|code| scan::identifiers(code).any(|own| own == name))
    };
    let context = json!({
        "id": string(&policy.id()),
        "has_request": uses("request"),
        "has_response": uses("response"),
        "contract": contract,
        "rules": writer.rules,
    });
    template::render(&TEMPLATES, "policy", &context)
}
