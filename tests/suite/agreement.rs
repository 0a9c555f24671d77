//! The seeded slice of the differential test: OPA, the compiled Rust and the interpreter.

use std::path::Path;

use gatewright_core::CompiledPolicy;
use gatewright_emit as emit;
use gatewright_verify::agree::{Options, Outcome, check};
use gatewright_verify::compiled::Compiled;
use gatewright_verify::specs::random_project;

use crate::support::{CATALOGUE, assert_clean_rego, built, custom};

/// Builds the crate, lints it, and compares the three engines.
fn agree(policies: &[CompiledPolicy], name: &str, cases: usize) -> Vec<Outcome> {
    let compiled = Compiled::build(policies, &Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)).unwrap();
    compiled.cargo(&["clippy", "--", "--deny", "warnings"]).unwrap();
    let policies: Vec<_> = policies.iter().flat_map(CompiledPolicy::with_companion).collect();
    let code: Vec<_> = policies.iter().map(|policy| emit::rego::policy(policy)).collect();
    let subjects: Vec<_> = policies.iter().copied().zip(code.iter().map(String::as_str)).collect();
    let outcomes =
        check(&subjects, &Options { cases, seed: 1, compiled: Some(&compiled), progress: &|_| () }).unwrap();
    for (policy, outcome) in policies.iter().zip(&outcomes) {
        assert!(outcome.failure.is_none(), "{:#?}\n{}", outcome.failure, policy.source().text);
        assert_eq!(outcome.cases, cases);
    }
    outcomes
}

/// A pipeline shares its cases among its members, whose conditions are covered on their own.
fn uncovered<'o>(policy: &CompiledPolicy, outcome: &'o Outcome) -> Vec<&'o str> {
    let parts = outcome.coverage.iter().filter(|part| !policy.is_pipeline() || part.kind != "condition");
    parts.filter(|part| !part.is_covered()).map(|part| part.name.as_str()).collect()
}

#[test]
fn on_the_catalogue_and_on_random_specs() {
    let outcomes = agree(&CATALOGUE.policies, "compiled", 1000);
    for (policy, outcome) in CATALOGUE.policies.iter().flat_map(CompiledPolicy::with_companion).zip(&outcomes)
    {
        // A part that takes a rare call, such as one from a member of three groups, gets more cases.
        if !uncovered(policy, outcome).is_empty() {
            let options = Options { cases: 6000, seed: 1, compiled: None, progress: &|_| () };
            let outcome = &check(&[(policy, &emit::rego::policy(policy))], &options).unwrap()[0];
            assert!(outcome.failure.is_none(), "{:#?}", outcome.failure);
            assert_eq!(uncovered(policy, outcome), [""; 0], "{}", policy.id());
        }
    }

    let random = random_project(1, 0..150);
    assert_eq!(random.policies.len(), 165);
    let outcomes = agree(&random.policies, "compiled", 250);
    // Random rules often contradict each other, so not every part can be reached.
    let parts: Vec<_> = outcomes.iter().flat_map(|outcome| &outcome.coverage).collect();
    assert!(parts.iter().filter(|part| part.is_covered()).count() * 10 > parts.len() * 6);
}

#[test]
fn a_class_labelled_text_raises_no_false_alarm() {
    let policy = custom(r"pattern: '\d{4,6}', label: [text, nr]");
    let options = Options { cases: 2000, seed: 1, compiled: None, progress: &|_| () };
    let outcomes = check(&[(&policy, &emit::rego::policy(&policy))], &options).unwrap();
    assert!(outcomes[0].failure.is_none(), "{:#?}", outcomes[0].failure);
}

#[test]
#[ignore = "needs Regal and older OPAs"]
fn the_rego_of_random_specs_is_clean() {
    assert_clean_rego(&built(&random_project(2, 0..80).policies).path().join("rego"));
}
