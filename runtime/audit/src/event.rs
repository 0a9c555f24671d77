//! Puts each call together from its records.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::record::Link;
use crate::{Chain, Outcome, Record, Secret};

/// One call, decrypted.
#[derive(Debug, Serialize)]
pub struct Event {
    /// Its first record, with the outcome, the rules and the output of its end.
    #[serde(flatten)]
    pub call: Record,
    /// None if the call has one record only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Record>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct End {
    pub record: Option<u64>,
    pub time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_bytes: Option<usize>,
    pub digest: String,
}

impl Event {
    fn add(&mut self, record: Record) -> Result<()> {
        if !record.is_end() {
            self.approvals.extend(record.decided.is_some().then_some(record));
            return Ok(());
        }
        let mut parts = BTreeMap::<String, &RawValue>::new();
        for payload in self.call.payload.iter().chain(&record.payload) {
            parts.append(&mut serde_json::from_str(payload.get())?);
        }
        let payload = (!parts.is_empty()).then(|| to_raw_value(&parts)).transpose()?;
        (self.call.payload, self.call.outcome, self.call.rules) = (payload, record.outcome, record.rules);
        self.call.monitored = record.monitored;
        self.end = Some(End {
            record: record.record,
            time: record.time,
            omitted_bytes: record.omitted_bytes,
            digest: record.digest,
        });
        Ok(())
    }
}

/// Where a record is. Places sort by event, and then in the order of the chain.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    seq: u64,
    segment: usize,
    position: u64,
    length: usize,
    starts_event: bool,
}

/// The events of a verified chain in the order in which they began, or only the `wanted` one.
pub fn read_events<'c>(
    chain: &'c Chain,
    secret: &Secret,
    wanted: Option<u64>,
) -> Result<impl Iterator<Item = Result<Event>> + use<'c>> {
    // A call can end any number of records later, so only places are held, and no payloads.
    let (segments, mut places) = (chain.segments().collect::<Vec<_>>(), Vec::new());
    for (index, segment) in segments.iter().enumerate() {
        let mut position = 0;
        for line in segment.records()? {
            let line = line?;
            let link = Link::read(&line).context("the log changed while it was read")?;
            if wanted.is_none_or(|wanted| wanted == link.seq) {
                let (seq, length, starts_event) = (link.seq, line.len(), link.starts_event());
                places.push(Place { seq, segment: index, position, length, starts_event });
            }
            position += line.len() as u64 + 1;
        }
    }
    places.sort();
    let keys = secret.keys(&chain.active.manifests()?.pop().map(|newest| newest.log).unwrap_or_default())?;
    let read = move |place: &Place| -> Result<Record> {
        let line = segments[place.segment].events.read_at(place.position, place.length)?;
        let mut record: Record = serde_json::from_slice(&line)?;
        record.decrypt(&keys)?;
        Ok(record)
    };
    let mut places = places.into_iter().peekable();
    Ok(std::iter::from_fn(move || {
        // This skips the later records of a call that began in a pruned segment.
        let first = places.find(|place| place.starts_event)?;
        Some(read(&first).and_then(|call| {
            let mut event = Event { call, end: None, approvals: Vec::new(), replica: chain.replica.clone() };
            while let Some(place) = places.next_if(|place| place.seq == first.seq) {
                event.add(read(&place)?)?;
            }
            event.call.outcome.get_or_insert(Outcome::Unfinished);
            Ok(event)
        }))
    }))
}
