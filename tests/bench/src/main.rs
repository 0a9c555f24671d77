//! Times Gatewright beside its peers, in one run. docs/speed.md has the method and the results.

mod baseline;
mod engines;
mod growth;
mod lists;
mod opa;
#[cfg(feature = "peers")]
mod peers;
#[cfg(feature = "peers")]
mod redaction;
mod scale;
mod texts;
mod timing;
mod workloads;

#[rustfmt::skip]
#[allow(dead_code, unused_imports)]
#[path = "../../../generated/rust/src/lib.rs"]
mod generated;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use gatewright_core::{Project, Source};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Section {
    /// Generated Rust beside the interpreter, hand-written Rust and the Rego engines
    Engines,
    /// Redaction alone, beside Vectorscan
    #[cfg(feature = "peers")]
    Redaction,
    /// Long lists, and the catalogue's argument rules
    Language,
    /// Many specs, long pipelines and the commands
    Scale,
    /// Time and memory from 1 MB to 10 MB
    Growth,
}

#[derive(Parser)]
struct Arguments {
    /// What to run [default: all]
    sections: Vec<Section>,
    /// A folder with the three hand-written reference policies. Without it, OPA runs the generated Rego only
    #[arg(long, value_name = "DIR")]
    reference: Option<PathBuf>,
    /// A folder with the 14 inputs, and any texts such as `code.txt`, in place of generated ones
    #[arg(long, value_name = "DIR")]
    inputs: Option<PathBuf>,
    #[arg(long, default_value_t = 2)]
    seed: u64,
    /// Leave out the Rego engines
    #[arg(long)]
    no_rego: bool,
    /// Only the inputs whose name holds one of these, separated by commas
    #[arg(long, default_value = "")]
    only: String,
    /// Prints the peak memory of one evaluation, for `growth`
    #[arg(long, hide = true, num_args = 2)]
    peak_of: Vec<String>,
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn compiled(config: Option<&str>, specs: &[String]) -> Result<Project> {
    let specs: Vec<_> = specs.iter().map(|text| Source::new("spec.yaml", text)).collect();
    let project = Project::compile(config.map(|text| Source::new("gatewright.yaml", text)).as_ref(), &specs);
    ensure!(!project.has_errors(), "{}", project.diagnostics[0]);
    Ok(project)
}

fn spec_text(id: &str) -> Result<String> {
    std::fs::read_to_string(root().join(format!("specs/{id}.yaml"))).with_context(|| id.to_owned())
}

/// A policy of the catalogue, for the interpreter.
fn interpreted(id: &str) -> Result<gatewright_core::CompiledPolicy> {
    Ok(compiled(None, &[spec_text(id)?])?.policies.remove(0))
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let [policy, file] = &arguments.peak_of[..] {
        return growth::print_peak(policy, Path::new(file));
    }
    let mut inputs = workloads::all(arguments.inputs.as_deref(), arguments.seed)?;
    inputs.extend(texts::all(arguments.inputs.as_deref(), arguments.seed)?);
    inputs.retain(|input| arguments.only.split(',').any(|part| input.name.contains(part)));
    for section in Section::value_variants()
        .iter()
        .filter(|section| arguments.sections.is_empty() || arguments.sections.contains(section))
    {
        match section {
            Section::Engines => engines::run(&inputs, arguments.reference.as_deref(), !arguments.no_rego)?,
            #[cfg(feature = "peers")]
            Section::Redaction => redaction::run(&inputs)?,
            Section::Language => {
                lists::run(&scale::release_build()?)?;
                scale::argument_rules()?;
            }
            Section::Scale => scale::run(&inputs)?,
            Section::Growth => growth::run(&arguments.only, !arguments.no_rego)?,
        }
    }
    Ok(())
}
