//! Checks, with no key, that the log holds nothing that it should have masked or encrypted.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use gatewright_audit::{Chain, Finding, Record, Sensitivity};
use gatewright_core::stated_classes::{read, stated};
use gatewright_gateway::enforce::Scrubber;
use serde_json::{Value, json};

use super::log::{Log, print};
use super::{Status, policies};
use crate::report::{self, count};

pub fn run(log: &Log, specs: &[PathBuf]) -> Result<Status> {
    let extra = match (!specs.is_empty()).then(|| policies::choose(specs, None)).transpose()? {
        Some(Ok(chosen)) => Some(Scrubber::new(read(&stated(Some(&chosen.policy.all_enforced())))?)),
        Some(Err(diagnostics)) => return report::errors(&diagnostics, log.format),
        None => None,
    };
    let (mut classes, mut findings, mut events) = (Classes::new()?, Vec::new(), 0);
    for segment in log.chains()?.iter().flat_map(Chain::segments) {
        let mut manifests = segment.manifests()?.into_iter().peekable();
        for (text, line) in segment.records()?.zip(1..) {
            while let Some(earlier) = manifests.next_if(|manifest| manifest.size < line) {
                earlier.occasion.stated().into_iter().try_for_each(|stated| classes.learn(stated))?;
            }
            let problems = match serde_json::from_slice::<Record>(&text?) {
                Ok(record) => {
                    events += usize::from(record.call.is_some());
                    problems(&record, &[Some(classes.of(&record.revision)), extra.as_ref()])?
                }
                Err(_) => vec!["this is not a record".to_owned()],
            };
            let finding = |problem| Finding { file: segment.events_file().to_owned(), line, problem };
            findings.extend(problems.into_iter().map(finding));
        }
    }
    let mut lines: Vec<_> =
        findings.iter().map(|finding| log.folder.join(finding.to_string()).display().to_string()).collect();
    lines.push(format!("scanned {}: {}", count(events, "event"), count(findings.len(), "finding")));
    print(log.format, findings.is_empty(), lines.join("\n"), json!({"events": events, "findings": findings}))
}

/// What the manifests so far say is masked under each revision.
struct Classes {
    /// Each distinct statement. The first is of the built-in classes.
    scrubbers: Vec<(Value, Scrubber)>,
    by_revision: HashMap<String, usize>,
    newest: usize,
}

impl Classes {
    fn new() -> Result<Self> {
        let scrubbers = vec![(stated(None), Scrubber::new(read(&stated(None))?))];
        Ok(Self { scrubbers, by_revision: HashMap::new(), newest: 0 })
    }

    fn learn(&mut self, (revision, classes): (&str, &Value)) -> Result<()> {
        let known = self.scrubbers.iter().position(|(known, _)| known == classes);
        self.newest = known.unwrap_or(self.scrubbers.len());
        if known.is_none() {
            self.scrubbers.push((classes.clone(), Scrubber::new(read(classes)?)));
        }
        self.by_revision.insert(revision.to_owned(), self.newest);
        Ok(())
    }

    /// A record does not escape the scan by naming a revision that was never stated.
    fn of(&self, revision: &str) -> &Scrubber {
        &self.scrubbers[*self.by_revision.get(revision).unwrap_or(&self.newest)].1
    }
}

/// Names classes, and never repeats what they match.
fn problems(record: &Record, scrubbers: &[Option<&Scrubber>]) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    if (record.sensitivity == Sensitivity::High || record.encrypted.is_some()) && !record.is_confidential() {
        problems.push("the event is high, but is not encrypted".to_owned());
    }
    let payload = record.payload.as_ref().map_or("{}", |payload| payload.get());
    let Ok(payload) = serde_json::from_str::<BTreeMap<String, &serde_json::value::RawValue>>(payload) else {
        return Ok(vec!["the payload is not an object".to_owned()]);
    };
    let names = json!(record.call.as_ref().map(|call| (&call.method, &call.tool))).to_string();
    let mut found = std::collections::BTreeSet::new();
    for scrubber in scrubbers.iter().flatten() {
        for text in payload.values().map(|part| part.get()).chain([&*names]) {
            found.extend(scrubber.classes_in(text)?);
        }
    }
    problems.extend(found.iter().map(|class| format!("the class {class} matches plaintext")));
    Ok(problems)
}
