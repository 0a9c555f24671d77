//! Checks, with no key, that the log holds nothing that it should have masked or encrypted.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use gatewright_audit::{Chain, Finding, Record, Sensitivity};
use gatewright_core::stated_classes::{read, stated};
use gatewright_gateway::proxy::Scrubber;
use serde_json::json;

use super::log::{Log, print};
use super::{Status, policies};
use crate::report::{self, count};

pub fn run(log: &Log, specs: &[PathBuf]) -> Result<Status> {
    let extra = match (!specs.is_empty()).then(|| policies::choose(specs, None)).transpose()? {
        Some(Ok(chosen)) => Some(Scrubber::new(read(&stated(Some(&chosen.policy.all_enforced())))?)),
        Some(Err(diagnostics)) => return report::errors(&diagnostics, log.format),
        None => None,
    };
    let mut classes = stated(None);
    let (mut scrubber, mut findings, mut events) = (Scrubber::new(read(&classes)?), Vec::new(), 0);
    for segment in log.chains()?.iter().flat_map(Chain::segments) {
        // Each writer states its classes as it opens the log, and they hold until the next one does.
        let manifests = segment.manifests()?;
        let changes =
            manifests.iter().filter_map(|manifest| Some((manifest.size + 1, manifest.occasion.classes()?)));
        let changes: BTreeMap<_, _> = changes.collect();
        for (text, line) in segment.records()?.zip(1..) {
            if let Some(&newer) = changes.get(&line).filter(|newer| ***newer != classes) {
                (scrubber, classes) = (Scrubber::new(read(newer)?), newer.clone());
            }
            let problems = match serde_json::from_slice::<Record>(&text?) {
                Ok(record) => {
                    events += usize::from(record.call.is_some());
                    problems(&record, &[Some(&scrubber), extra.as_ref()])?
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
