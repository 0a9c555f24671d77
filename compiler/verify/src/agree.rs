//! Checks that OPA, the interpreter and the generated Rust give the same whole decisions.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result};
use gatewright_core::CompiledPolicy;
use gatewright_eval::Judgement;

use crate::compiled::Compiled;
use crate::coverage::{Coverage, Part, Trace};
use crate::dice::Dice;
use crate::inputs::Inputs;
use crate::opa::{self, Rego};
use crate::shrink::shrink;
use crate::{Answer, clock, properties, redaction_laws, sequences};

/// Inputs to one OPA process.
const BATCH: usize = 500;

pub struct Options<'o> {
    /// For each policy.
    pub cases: usize,
    pub seed: u64,
    pub compiled: Option<&'o Compiled>,
    /// Hears how many more cases are done.
    pub progress: &'o (dyn Fn(usize) + Sync),
}

/// A disagreement or a broken property, on a small input.
#[derive(Debug, Clone)]
pub struct Failure {
    pub what: String,
    pub input: String,
    /// What each engine answers.
    pub answers: Vec<(&'static str, Answer)>,
}

#[derive(Debug)]
pub struct Outcome {
    /// A policy's run ends soon after its first failure.
    pub cases: usize,
    pub failure: Option<Failure>,
    pub coverage: Vec<Part>,
}

#[derive(Default)]
struct Tally {
    cases: usize,
    coverage: Coverage,
    /// The earliest batch that failed, and how.
    failure: Option<(usize, Failure)>,
}

/// Checks each policy against its Rego, on as many threads as there are cores.
pub fn check(subjects: &[(&CompiledPolicy, &str)], options: &Options) -> Result<Vec<Outcome>> {
    opa::pseudonym_key();
    let batches = options.cases.div_ceil(BATCH);
    let tallies: Vec<Mutex<Tally>> = subjects.iter().map(|_| Mutex::default()).collect();
    let (next, is_abandoned) = (AtomicUsize::new(0), AtomicBool::new(false));
    let work = || -> Result<()> {
        loop {
            let job = next.fetch_add(1, Ordering::Relaxed);
            if job >= subjects.len() * batches || is_abandoned.load(Ordering::Relaxed) {
                return Ok(());
            }
            let ((policy, code), batch) = (subjects[job / batches], job % batches);
            let tally = || tallies[job / batches].lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            let cases = batch * BATCH..options.cases.min((batch + 1) * BATCH);
            if tally().failure.is_none() {
                let checked = check_batch(policy, code, cases.clone(), options).with_context(|| policy.id());
                let (coverage, failure) =
                    checked.inspect_err(|_| is_abandoned.store(true, Ordering::Relaxed))?;
                let mut tally = tally();
                tally.cases += cases.len();
                tally.coverage.merge(coverage);
                tally.failure = tally
                    .failure
                    .take()
                    .into_iter()
                    .chain(failure.map(|failure| (batch, failure)))
                    .min_by_key(|(batch, _)| *batch);
            }
            (options.progress)(cases.len());
        }
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..std::thread::available_parallelism().map_or(1, usize::from))
            .map(|_| scope.spawn(work))
            .collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let outcome = |((policy, _), tally): (&(&CompiledPolicy, &str), Mutex<Tally>)| {
        let tally = tally.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        Outcome {
            cases: tally.cases,
            failure: tally.failure.map(|(_, failure)| failure),
            coverage: tally.coverage.parts(policy),
        }
    };
    Ok(subjects.iter().zip(tallies).map(outcome).collect())
}

fn check_batch(
    policy: &CompiledPolicy,
    code: &str,
    cases: std::ops::Range<usize>,
    options: &Options,
) -> Result<(Coverage, Option<Failure>)> {
    let (generator, rego) = (Inputs::new(&[policy]), Rego::new(code, true)?);
    let mut inputs: Vec<_> = cases.clone().map(|case| generator.input(options.seed, case)).collect();
    let sequence =
        sequences::of(policy, &generator, &inputs, &Dice::new(options.seed.rotate_left(8), cases.start));
    inputs.extend(sequence.inputs);
    let all_answers = |inputs: &[String]| -> Result<Vec<Vec<(&'static str, Answer)>>> {
        let mut compiled = options
            .compiled
            .map(|compiled| compiled.answers(policy, inputs))
            .transpose()?
            .into_iter()
            .flatten();
        let answers = inputs.iter().zip(rego.answers(inputs)?).map(|(input, by_opa)| {
            let native = ("native", Answer::native(policy, input));
            [native, ("OPA", by_opa)]
                .into_iter()
                .chain(compiled.next().map(|answer| ("compiled", answer)))
                .collect()
        });
        Ok(answers.collect())
    };
    let disagree = |answers: &Vec<(&str, Answer)>| {
        answers.iter().any(|(_, answer)| *answer != answers[0].1)
            && answers[1].1 != Answer::Failed(opa::UNTRIED.to_owned())
    };
    let mut coverage = Coverage::default();
    let mut broken = sequence.broken;
    // What a redaction masks depends on the keys and words round it, so other copies may rightly keep it.
    let edits = || policy.rules().filter_map(|(_, rule)| rule.edit());
    let edits_results = edits().any(|edit| matches!(edit.site, gatewright_policy::Site::Results(_)))
        && edits()
            .all(|edit| edit.site != gatewright_policy::Site::Payload || edit.operation.classes().is_empty());
    for (case, input) in cases.clone().zip(&inputs) {
        let trace = Trace::default();
        let Ok(Judgement { decision, .. }) =
            clock::interpreter(policy, input).observe(input.as_bytes(), &trace)
        else {
            continue;
        };
        coverage.add(&trace);
        broken = broken.or_else(|| {
            properties::broken(policy, input, &decision, &trace).map(|what| (what, input.clone()))
        });
        if decision.payload().is_some() && edits_results {
            broken = broken.or_else(|| {
                crate::copies::surviving_copy(input, &|input| {
                    clock::interpreter(policy, input).evaluate(input.as_bytes()).ok()
                })
            });
        }
        broken = broken.or_else(|| properties::surviving_identifier(policy, &generator, options.seed, case));
    }
    let found = inputs
        .iter()
        .zip(all_answers(&inputs)?)
        .filter(|(_, answers)| disagree(answers))
        .map(|(input, _)| input)
        .min_by_key(|input| input.len());
    let (what, mut smallest) = match (found, broken) {
        (Some(input), _) => ("the engines disagree".to_owned(), [input.clone()]),
        (None, Some((what, input))) => (what, [input]),
        (None, None) => {
            let breach = redaction_laws::breach(policy, &generator, options.seed, cases)?;
            let failure = breach.map(|breach| Failure {
                what: breach.what,
                input: breach.input,
                answers: breach.answers,
            });
            return Ok((coverage, failure));
        }
    };
    shrink(&mut smallest, |_, candidates| match found {
        Some(_) => Ok(all_answers(candidates)?.iter().map(disagree).collect()),
        None => Ok(candidates
            .iter()
            .map(|candidate| properties::broken_by(policy, candidate).as_ref() == Some(&what))
            .collect()),
    })?;
    let answers = all_answers(&smallest)?.concat();
    let [input] = smallest;
    Ok((coverage, Some(Failure { what, input, answers })))
}
