use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gatewright_analysis::engine::Why;
use gatewright_analysis::prove::{self, Counterexample, Proof, Verdict};
use gatewright_core::assertion::{Assertion, Promise};
use gatewright_core::describe::one_line;
use gatewright_core::diagnostic::quoted;
use gatewright_core::example::Outcome;
use gatewright_core::{Diagnostic, Project};
use gatewright_eval::time;
use gatewright_policy::{Millis, Moment};
use serde_json::{Value, json};

use super::Status;
use crate::ci::{github, junit, sarif};
use crate::report::{self, Report, count, tally};
use crate::workspace;

/// A message shows this much of a call.
const MAX_SHOWN: usize = 2000;
const SARIF_RULES: sarif::Rules = sarif::Rules {
    prefix: "assertion",
    error: "An assertion is invalid, refuted or not proved",
    warning: "An assertion may say nothing",
};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for a CI system's test report
    Junit,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder, a file of assertions, or a spec for the assertions about it
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Fail too if an assertion may say nothing, or if there is none
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut project = load(&arguments.path)?;
    project.diagnostics.append(&mut project.missing_subjects);
    let proofs = if project.has_errors() { Vec::new() } else { prove::all(&project) };
    let errors = project.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).cloned();
    let of_proofs = proofs.iter().filter_map(|proof| failure(proof).or(proof.warning.clone()));
    let diagnostics: Vec<_> = errors.chain(of_proofs).collect();
    let is_fine = match arguments.strict {
        true => diagnostics.is_empty() && !proofs.is_empty(),
        false => !diagnostics.iter().any(Diagnostic::is_error),
    };
    let [proved, refuted, unknown] = ["proved", "refuted", "unknown"]
        .map(|name| proofs.iter().filter(|proof| proof.verdict.name() == name).count());
    let vacuous = proofs.iter().filter(|proof| proof.warning.is_some()).count();
    let totals = match proofs.is_empty() {
        true if project.has_errors() => tally(&diagnostics),
        true => "warning: there are no assertions, so nothing was proved".to_owned(),
        false => {
            format!("{proved} proved, {refuted} refuted, {unknown} unknown, {}", count(vacuous, "warning"))
        }
    };
    let assertions: Vec<_> = proofs.iter().map(as_json).collect();
    let details = json!({"proved": proved, "refuted": refuted, "unknown": unknown, "assertions": assertions});
    let report = Report { diagnostics: &diagnostics, summary: totals, details };
    match arguments.format {
        Format::Text => {
            let summary = proofs.iter().map(line).collect::<String>() + &report.summary;
            return Report { summary, ..report }.print(report::Format::Text, is_fine);
        }
        Format::Json => return report.print(report::Format::Json, is_fine),
        Format::Github => github::print(&report)?,
        Format::Sarif => sarif::print_under(&SARIF_RULES, &diagnostics)?,
        Format::Junit => {
            report::diagnostics(&Vec::from_iter(proofs.iter().filter_map(|proof| proof.warning.clone())))?;
            junit::print(&project, || suites(&proofs, arguments.strict))?;
        }
    }
    Ok(Status::fine_if(is_fine))
}

/// An assertion may be about more than `path` holds, so the whole project is compiled. Those assertions are kept that
/// stand in `path`, or are about a spec in it.
fn load(path: &Path) -> Result<Project> {
    let whole = if path.exists() { workspace::enclosing_project(path)? } else { None };
    let Some(whole) = whole else { return workspace::load(path) };
    let (mut project, part) = (workspace::load(&whole)?, path.canonicalize()?);
    let is_inside = |file: &str| Path::new(file).canonicalize().is_ok_and(|file| file.starts_with(&part));
    let specs = project.policies.iter().filter(|policy| is_inside(&policy.source().path));
    let specs: Vec<_> = specs.map(|policy| policy.id()).collect();
    project.assertions.retain(|assertion| {
        is_inside(&assertion.place.source.path)
            || assertion.policy.spec_ids().any(|id| specs.iter().any(|own| own == id))
    });
    Ok(project)
}

fn line(Proof { assertion, verdict, .. }: &Proof) -> String {
    let word =
        if *verdict == Verdict::Proved { verdict.name().to_owned() } else { verdict.name().to_uppercase() };
    format!("{word:<8} {}: {}\n", assertion.subject, one_line(&assertion.name))
}

fn failure(Proof { assertion, verdict, .. }: &Proof) -> Option<Diagnostic> {
    let name = quoted(&assertion.name);
    Some(match verdict {
        Verdict::Proved => return None,
        Verdict::Unknown(why) => {
            let hint = match why {
                Why::OverBudget => "split it, or make it about one policy",
                Why::Unconfirmed => {
                    "select and convert each value as the policy does, and check the edits that reach it"
                }
            };
            assertion.place.error(format!("the assertion {name} is not proved: {why}"), hint)
        }
        Verdict::Refuted(call) => {
            let at = call.now.map(|now| format!(" at {}", instant(now))).unwrap_or_default();
            let mut hint = format!("the call{at}: {}", shown(&call.input));
            hint.extend(
                call.decision.payload().map(|payload| format!("\nafter its edits: {}", shown(payload))),
            );
            assertion
                .place
                .error(format!("the assertion {name} is refuted: {}", fault(assertion, call)), hint)
        }
    })
}

fn fault(assertion: &Assertion, call: &Counterexample) -> String {
    let rules: Vec<_> = call.rules.iter().map(|rule| one_line(&rule.to_string())).collect();
    let by = if rules.is_empty() { String::new() } else { format!(" by {}", rules.join(", ")) };
    match assertion.promise {
        Promise::Denied => "a call is allowed".to_owned(),
        Promise::Held => "a call is allowed with no approval".to_owned(),
        Promise::Allowed => format!("a call is denied{by}"),
        Promise::Never(_) => "an allowed call breaks its condition".to_owned(),
        Promise::Masks(_) => "a value is not masked as it says".to_owned(),
    }
}

/// JSON in printable ASCII, since what makes a call odd may be invisible.
fn shown(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let mut units = json.encode_utf16();
    let start: String = units.by_ref().take(MAX_SHOWN).map(escaped).collect();
    start + if units.next().is_some() { "... (`--format json` gives all of it)" } else { "" }
}

fn instant(now: Millis) -> String {
    time::text(Moment::At(now))
}

fn as_json(Proof { assertion, verdict, warning }: &Proof) -> Value {
    let (kind, subject) = assertion.subject.parts();
    let mut object = json!({
        "name": assertion.name,
        kind: subject,
        "file": assertion.place.source.path,
        "line": assertion.place.position().0,
        "verdict": verdict.name(),
    });
    match verdict {
        Verdict::Proved => object["warning"] = json!(warning.as_ref().map(|warning| &warning.message)),
        Verdict::Unknown(why) => object["why"] = json!(why.to_string()),
        Verdict::Refuted(Counterexample { input, now, decision, rules }) => {
            // The call stays text, so that its numbers keep their spelling.
            object["counterexample"] = json!({
                "input": input,
                "now": now.map(instant),
                "allow": decision.is_allowed(),
                "edited": decision.payload(),
                "rules": rules.iter().map(ToString::to_string).collect::<Vec<_>>(),
            });
        }
    }
    object
}

fn suites(proofs: &[Proof], is_strict: bool) -> Vec<junit::Suite> {
    let mut suites = BTreeMap::<_, Vec<_>>::new();
    for proof in proofs {
        let failure = failure(proof).or(proof.warning.clone().filter(|_| is_strict));
        let outcome = Outcome { name: proof.assertion.name.clone(), failure };
        suites.entry(proof.assertion.subject.to_string()).or_default().push(outcome);
    }
    suites.into_iter().map(|(name, outcomes)| junit::Suite { name, outcomes }).collect()
}
