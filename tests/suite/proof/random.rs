//! Specs and their mutants. The search must never contradict a proof, and few pairs may be left without a verdict.
//!
//! `PROOF_PAIRS` and `PROOF_SEED` set the size of a run, `PROOF_CASES` the calls that test each proof, and
//! `PROOF_SEARCH` those that are searched where the analysis leaves a question open.

use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;
use gatewright_analysis::diff;
use gatewright_core::CompiledPolicy;
use gatewright_policy::{Member, Rule};
use gatewright_tests::root;
use gatewright_verify::Answer;
use gatewright_verify::compare::{self, Side};
use gatewright_verify::inputs::Inputs;
use gatewright_verify::specs::random_spec;
use serde_json::Value;

use crate::mutants::mutant;
use crate::{compile, setting};

const MUTANTS_A_SPEC: usize = 5;
/// Of the calls that differ, so many are checked for being looser.
const MAX_DIFFERENCES: usize = 30;

#[derive(Debug, Default)]
struct Tally {
    same: usize,
    only_stricter: usize,
    otherwise_changed: usize,
    changed_by_search: usize,
    unknown: usize,
    times: Vec<Duration>,
}

/// What a member decides by, without the places of its rules.
fn meaning(member: &Member) -> impl PartialEq {
    (
        &member.identity,
        Vec::from_iter(member.all_rules().map(|Rule { scope, when, action, .. }| (scope, when, action))),
    )
}

impl Tally {
    /// Tries mutants until one compiles to other rules.
    fn add_mutant(&mut self, config: Option<&str>, (spec, old): (&Value, &CompiledPolicy), random: &mut Rng) {
        let differs = |new: &CompiledPolicy| meaning(&old.members[0]) != meaning(&new.members[0]);
        let mutants = (0..100).filter_map(|_| mutant(spec, random));
        let compiled =
            mutants.filter_map(|(mutant, note)| Some((compile(config, &mutant.to_string())?, note)));
        if let Some((new, note)) = { compiled }.find(|(new, _)| differs(new)) {
            self.add(old, &new, &format!("{}: {note}", old.id()), spec);
        }
    }

    fn add(&mut self, old: &CompiledPolicy, new: &CompiledPolicy, note: &str, spec: &Value) {
        gatewright_verify::opa::pseudonym_key();
        let start = Instant::now();
        let comparison = diff::compare(Some(old), Some(new));
        self.times.push(start.elapsed());
        let search = |cases| {
            let inputs = Inputs::new(&[old, new]);
            let differs = |input: &String| {
                let [old, new] = [old, new].map(|policy| Answer::native(policy, input));
                let outcome = |own: &Answer| {
                    (
                        own.is_allowed(),
                        [own.payload(), own.approval(), own.writes()].map(|json| json.map(str::to_owned)),
                    )
                };
                outcome(&old) != outcome(&new)
            };
            let calls = (0..cases).map(|case| inputs.input(self.times.len() as u64, case)).filter(differs);
            let calls: Vec<_> = calls.take(MAX_DIFFERENCES).map(|input| (input, None)).collect();
            compare::differences_on(Side::Spec(old), Side::Spec(new), &calls).unwrap()
        };
        if comparison.is_never_looser {
            let found = search(setting("PROOF_CASES", 500));
            let wrong = found.iter().find(|one| comparison.is_same() || one.change.is_looser());
            assert!(wrong.is_none(), "a false proof for {note}\n{wrong:?}\n{spec}");
        }
        *match comparison.witnesses.is_empty() {
            true if comparison.is_same() => &mut self.same,
            false if comparison.is_never_looser => &mut self.only_stricter,
            false => &mut self.otherwise_changed,
            true if !search(setting("PROOF_SEARCH", 500)).is_empty() => &mut self.changed_by_search,
            true => {
                println!("unknown: {note}\n  {:?}\n  in {spec}", comparison.open[0]);
                &mut self.unknown
            }
        } += 1;
    }

    /// Prints the counts, and returns the percentage of pairs with a verdict.
    fn report(mut self) -> usize {
        let mut times = std::mem::take(&mut self.times);
        times.sort();
        println!(
            "{} pairs: {self:?}; median {:?}, slowest {:?}",
            times.len(),
            times[times.len() / 2],
            times[times.len() - 1]
        );
        assert!(self.same > 0 && self.only_stricter > 0, "no proof was put to the test");
        100 * (times.len() - self.unknown) / times.len()
    }
}

#[test]
fn the_search_contradicts_no_proof_about_random_specs() {
    let (seed, pairs) = (setting("PROOF_SEED", 1) as u64, setting("PROOF_PAIRS", 300));
    let mut tally = Tally::default();
    for index in 0.. {
        if tally.times.len() >= pairs {
            break;
        }
        let text = random_spec(seed, index);
        let (spec, old) = (serde_json::from_str(&text).unwrap(), compile(None, &text).unwrap());
        let mut random = Rng::with_seed(seed << 32 | index as u64);
        (0..MUTANTS_A_SPEC).for_each(|_| tally.add_mutant(None, (&spec, &old), &mut random));
    }
    assert!(tally.report() >= 85);
}

#[test]
fn the_search_contradicts_no_proof_about_the_catalogue() {
    let read = |path: &std::path::Path| {
        let mut yaml: serde_yaml::Value = serde_yaml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        yaml.apply_merge().unwrap();
        serde_json::to_value(yaml).unwrap()
    };
    let mut config = read(&root().join("specs/gatewright.yaml"));
    config.as_object_mut().unwrap().shift_remove("pipelines");
    let config = config.to_string();
    let folders = fs::read_dir(root().join("specs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let mut paths: Vec<_> =
        folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    paths.sort();
    let mut specs: Vec<_> =
        paths.iter().map(|path| read(path)).filter(|spec| spec.get("direction").is_some()).collect();
    specs.iter_mut().for_each(|spec| _ = spec.as_object_mut().unwrap().shift_remove("examples"));
    let policies: Vec<_> =
        specs.iter().map(|spec| compile(Some(&config), &spec.to_string()).unwrap()).collect();
    let (mut tally, mut random) = (Tally::default(), Rng::with_seed(setting("PROOF_SEED", 1) as u64));
    for pair in specs.iter().zip(&policies).cycle().take(setting("PROOF_PAIRS", 150)) {
        tally.add_mutant(Some(&config), pair, &mut random);
    }
    assert!(tally.report() >= 95);
}
