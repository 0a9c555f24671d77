use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gatewright_core::{Choices, CompiledPolicy};
use gatewright_emit as emit;
use gatewright_eval::time;
use gatewright_policy::Moment;
use gatewright_verify::agree::{self, Options, Outcome};
use gatewright_verify::compare::{self, Side};
use gatewright_verify::compiled::Compiled;
use gatewright_verify::{DEFAULT_CASES, clock, opa, specs};
use serde_json::{Value, json};

use super::{Status, differences};
use crate::progress::Progress;
use crate::report::{self, Format, Report, count};
use crate::workspace;

/// Random specs are checked, and compiled into one crate, this many at a time.
const SPECS_PER_ROUND: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Inputs for each policy [default: 2000, or 10000 with --against]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cases: Option<u32>,
    /// Repeat an earlier run [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Also build the generated crate with Cargo, and compare that
    #[arg(long)]
    compiled: bool,
    /// Compare one spec with this hand-written Rego instead
    #[arg(long, value_name = "FILE.rego", conflicts_with_all = ["compiled", "random_specs"])]
    against: Option<PathBuf>,
    /// Test the compiler itself, on this many random specs in place of yours
    #[arg(long, value_name = "N", conflicts_with = "path", value_parser = clap::value_parser!(u32).range(1..))]
    random_specs: Option<u32>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let version = opa::version()?;
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    if arguments.format == Format::Text {
        writeln!(std::io::stdout(), "seed {seed}, OPA {version}")?;
    }
    if let Some(file) = &arguments.against {
        return against(arguments, file, seed);
    }
    let cases = arguments.cases.map_or(DEFAULT_CASES, |cases| cases as usize);
    let own = arguments.random_specs.is_none().then(|| workspace::load(&arguments.path)).transpose()?;
    if let Some(project) = own.as_ref().filter(|project| project.has_errors()) {
        return report::errors(&project.diagnostics, arguments.format);
    }
    let random = arguments.random_specs.unwrap_or(0) as usize;
    let rounds = (0..random).step_by(SPECS_PER_ROUND);
    let rounds = rounds.map(|first| specs::random_project(seed, first..random.min(first + SPECS_PER_ROUND)));
    let projects: Vec<_> = own.into_iter().chain(rounds).collect();
    let all = projects.iter().flat_map(|project| &project.policies).flat_map(CompiledPolicy::with_companion);
    let progress = Progress::new(cases * all.count());
    let scratch = tempfile::tempdir()?;
    let (mut results, mut total, mut failed) = (Vec::new(), 0, 0);
    for project in projects {
        let compiled =
            arguments.compiled.then(|| Compiled::build(&project.policies, scratch.path())).transpose()?;
        let policies: Vec<_> = project.policies.iter().flat_map(CompiledPolicy::with_companion).collect();
        let code: Vec<_> = policies.iter().map(|policy| emit::rego::policy(policy)).collect();
        let subjects: Vec<_> = policies.iter().copied().zip(code.iter().map(String::as_str)).collect();
        let options =
            Options { cases, seed, compiled: compiled.as_ref(), progress: &|cases| progress.advance(cases) };
        for (policy, outcome) in policies.into_iter().zip(agree::check(&subjects, &options)?) {
            (total, failed) = (total + outcome.cases, failed + usize::from(outcome.failure.is_some()));
            if arguments.format == Format::Text && (random == 0 || outcome.failure.is_some()) {
                progress.clear();
                write!(std::io::stdout(), "{}", as_text(policy, &outcome, random > 0))?;
            }
            results.push(as_json(policy, &outcome));
        }
    }
    let seconds = progress.finish().as_secs_f64();
    let engines = if arguments.compiled {
        "OPA, the native evaluator and the compiled crate"
    } else {
        "OPA and the native evaluator"
    };
    let verdict =
        if failed == 0 { format!("{engines} agree") } else { format!("{} failed", count(failed, "policy")) };
    let summary = format!(
        "{verdict}: {total} cases, {}, {seconds:.1} s, {:.0} cases a second",
        count(results.len(), "policy"),
        total as f64 / seconds
    );
    let details = json!({"seed": seed, "opa": version, "cases": total, "policies": results});
    Report { diagnostics: &[], summary, details }.print(arguments.format, failed == 0)
}

fn as_text(policy: &CompiledPolicy, outcome: &Outcome, is_random: bool) -> String {
    let Some(failure) = &outcome.failure else {
        let share = |(kind, plural): (&str, &str)| {
            let parts: Vec<_> = outcome.coverage.iter().filter(|part| part.kind == kind).collect();
            (!parts.is_empty()).then(|| {
                format!("{}/{} {plural}", parts.iter().filter(|part| part.is_covered()).count(), parts.len())
            })
        };
        let kinds = [("tier", "tiers"), ("rule", "rules"), ("condition", "conditions"), ("class", "classes")];
        let gaps = outcome.coverage.iter().filter(|part| !part.is_covered());
        let gaps = gaps.map(|part| {
            format!(
                "          {} fired: {} {}\n",
                if part.has_fired { "always" } else { "never" },
                part.kind,
                part.name
            )
        });
        return format!(
            "ok      {}: coverage {}\n{}",
            policy.id(),
            kinds.into_iter().filter_map(share).collect::<Vec<_>>().join(", "),
            gaps.collect::<String>()
        );
    };
    let answers: String =
        failure.answers.iter().map(|(engine, answer)| format!("  {engine:9} {answer}\n")).collect();
    let replay = match is_random {
        true => {
            format!("spec      {}", policy.source().text.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        false => {
            let spec = if policy.is_pipeline() || policy.members[0].is_companion() {
                policy.id()
            } else {
                policy.source().path.clone()
            };
            format!(
                "replay    printf '%s' '{}' | gatewright eval --explain{} {spec}",
                failure.input.replace('\'', r"'\''"),
                replay_options(policy, &failure.input)
            )
        }
    };
    format!("FAILED  {}: {}\n  input     {}\n{answers}  {replay}\n", policy.id(), failure.what, failure.input)
}

/// What makes `eval` judge as this run did.
fn replay_options(policy: &CompiledPolicy, input: &str) -> String {
    let Choices { environment, monitors } = workspace::choices();
    let reads_clock = policy.all_enforced().rules().any(|(_, rule)| rule.reads_clock() || rule.needs_state());
    let options = [
        reads_clock.then(|| format!(" --now {}", time::text(Moment::At(clock::of(input))))),
        environment.as_ref().map(|name| format!(" --env {name}")),
        monitors.then(|| " --monitor".to_owned()),
    ];
    options.into_iter().flatten().collect()
}

fn as_json(policy: &CompiledPolicy, outcome: &Outcome) -> Value {
    let coverage = outcome.coverage.iter().map(|part| json!({"kind": part.kind, "name": part.name, "fired": part.has_fired, "rested": part.has_rested}));
    let failure = outcome.failure.as_ref().map(|failure| {
        let answers: serde_json::Map<_, _> = failure
            .answers
            .iter()
            .map(|(engine, answer)| ((*engine).to_owned(), answer.to_string().into()))
            .collect();
        json!({"what": failure.what, "input": failure.input, "answers": answers})
    });
    json!({"policy": policy.id(), "cases": outcome.cases, "coverage": coverage.collect::<Vec<_>>(), "failure": failure})
}

fn against(arguments: &Arguments, file: &Path, seed: u64) -> Result<Status> {
    let policy = match workspace::load_policy(&arguments.path, None)? {
        Ok(policy) => policy,
        Err(project) => return report::errors(&project.diagnostics, arguments.format),
    };
    let code = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let cases = arguments.cases.map_or(5 * DEFAULT_CASES, |cases| cases as usize);
    let progress = Progress::new(cases);
    let found = opa::Rego::new(&code, false).and_then(|rego| {
        compare::differences(Side::Rego(&rego), Side::Spec(&policy), cases, seed, &|cases| {
            progress.advance(cases)
        })
    });
    progress.finish();
    let found = found.with_context(|| file.display().to_string())?;
    let summary = differences::against_text(&found) + &differences::closing(found.len(), cases);
    let details = json!({"seed": seed, "cases": cases, "differences": found.iter().map(|one| differences::as_json(one, ["rego", "spec"])).collect::<Vec<_>>()});
    Report { diagnostics: &[], summary, details }.print(arguments.format, found.is_empty())
}
