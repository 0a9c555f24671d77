//! Sums up what monitored tiers and rules would have done. It reads no payload, so it needs no secret.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use gatewright_audit::{Chain, Outcome, Record};
use gatewright_eval::time;
use gatewright_policy::{Millis, Moment, TimeForm};
use serde_json::{Value, json};

use crate::commands::instant;
use crate::report::count;

/// How many tools, callers, days and events a line of text names.
const MAX_LISTED: usize = 5;

#[derive(clap::Args)]
pub struct Period {
    /// Count only calls from this time on, such as 2027-03-01 or now-7d
    #[arg(long, value_name = "TIME", value_parser = instant)]
    since: Option<Millis>,
    /// Count only calls before this time
    #[arg(long, value_name = "TIME", value_parser = instant)]
    until: Option<Millis>,
}

impl Period {
    pub fn range(&self) -> Result<Range<Millis>> {
        let range = self.since.unwrap_or(Millis::MIN)..self.until.unwrap_or(Millis::MAX);
        ensure!(!range.is_empty(), "--since must be before --until");
        Ok(range)
    }
}

/// What is kept of a call until its end is read.
struct Call {
    event: Event,
    /// With its server, and with its method unless that is `tools/call`.
    tool: String,
    caller: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    time: Millis,
    replica: Option<String>,
    seq: u64,
}

/// How many calls there were, and when.
#[derive(Default)]
struct Calls {
    count: usize,
    first_and_last: Option<(Millis, Millis)>,
}

/// The calls on which one rule would have had one effect.
#[derive(Default)]
struct Hits {
    calls: Calls,
    /// Those that the rules in force denied.
    denied: usize,
    tools: BTreeMap<String, usize>,
    callers: BTreeMap<Option<String>, usize>,
    days: BTreeMap<String, usize>,
    /// Newest first.
    latest: Vec<Event>,
}

#[derive(Default)]
pub struct Summary {
    calls: Calls,
    affected: usize,
    unfinished: usize,
    /// By rule and effect.
    hits: BTreeMap<(String, String), Hits>,
}

impl Call {
    /// None unless the record begins a call.
    fn of(record: &mut Record, chain: &Chain) -> Result<Option<Self>> {
        let Some(call) = record.call.take() else { return Ok(None) };
        let Some((Moment::At(time), _)) = time::read(&record.time, &[TimeForm::Rfc3339]) else {
            bail!("its time cannot be read");
        };
        let method = Some(call.method).filter(|method| method != "tools/call" || call.tool.is_none());
        let tool =
            Vec::from_iter([call.server.map(|server| server + ":"), method, call.tool].into_iter().flatten())
                .join(" ");
        let event = Event { time, replica: chain.replica.clone(), seq: record.seq };
        Ok(Some(Self { event, tool, caller: call.identity }))
    }
}

impl Calls {
    fn add(&mut self, time: Millis) {
        let (first, last) = self.first_and_last.unwrap_or((time, time));
        (self.count, self.first_and_last) = (self.count + 1, Some((first.min(time), last.max(time))));
    }

    /// The first and the last, to the second.
    fn times(&self) -> (Option<String>, Option<String>) {
        let text = |at: Millis| time::text(Moment::At(at - at.rem_euclid(time::SECOND)));
        self.first_and_last.map(|(first, last)| (text(first), text(last))).unzip()
    }

    fn period(&self) -> String {
        match self.times() {
            (Some(first), Some(last)) if first != last => format!(", from {first} to {last}"),
            (Some(only), _) => format!(", at {only}"),
            (None, _) => String::new(),
        }
    }
}

impl Hits {
    fn add(&mut self, Call { event, tool, caller }: &Call, outcome: Outcome) {
        self.calls.add(event.time);
        self.denied += usize::from(outcome == Outcome::Denied);
        *self.tools.entry(tool.clone()).or_default() += 1;
        *self.callers.entry(caller.clone()).or_default() += 1;
        let time = time::text(Moment::At(event.time));
        *self.days.entry(time.split('T').next().unwrap_or_default().into()).or_default() += 1;
        self.latest.insert(self.latest.partition_point(|later| later > event), event.clone());
        self.latest.truncate(MAX_LISTED);
    }

    fn text(&self, rule: &str, effect: &str) -> String {
        let calls = count(self.calls.count, "call");
        let mut rows = vec![
            ("tools", listed(&self.tools, |tool| tool)),
            ("callers", listed(&self.callers, |caller| caller.as_deref().unwrap_or("no identity"))),
            ("days", listed(&self.days, |day| day)),
            ("latest", Vec::from_iter(self.latest.iter().map(Event::text)).join(", ")),
        ];
        // A tier can only admit what is denied.
        if self.denied > 0 && effect != "allow" {
            rows.push(("denied", format!("{} of them, by the rules in force", self.denied)));
        }
        let rows: String = rows.iter().map(|(label, row)| format!("  {label:8} {row}\n")).collect();
        format!("{} would {} {calls}{}\n{rows}\n", printable(rule), printable(effect), self.calls.period())
    }

    fn json(&self, rule: &str, effect: &str) -> Value {
        fn rows<K: Clone + Into<Value>>(key: &str, counts: Vec<(&K, &usize)>) -> Value {
            counts
                .into_iter()
                .map(|(name, calls)| json!({key: name.clone().into(), "calls": calls}))
                .collect()
        }
        let (first, last) = self.calls.times();
        let event = |event: &Event| json!({"seq": event.seq, "replica": event.replica});
        json!({
            "rule": rule,
            "effect": effect,
            "calls": self.calls.count,
            "denied": self.denied,
            "first": first,
            "last": last,
            "tools": rows("tool", most_first(&self.tools)),
            "callers": rows("caller", most_first(&self.callers)),
            "days": rows("day", self.days.iter().collect()),
            "latest": Value::from_iter(self.latest.iter().map(event)),
        })
    }
}

impl Event {
    fn text(&self) -> String {
        let replica = self.replica.as_ref().map(|name| format!(" of {}", printable(name)));
        format!("event {}{}", self.seq, replica.unwrap_or_default())
    }
}

impl Summary {
    pub fn of(chains: &[Chain], period: &Range<Millis>) -> Result<Self> {
        let mut summary = Self::default();
        for chain in chains {
            let mut open = HashMap::new();
            for segment in chain.segments() {
                for (text, line) in segment.records()?.zip(1..) {
                    let damaged = || {
                        format!("{}:{line} is damaged: run `gatewright audit verify`", segment.events_file())
                    };
                    let mut record: Record = serde_json::from_slice(&text?).with_context(damaged)?;
                    let begun = Call::of(&mut record, chain).with_context(damaged)?;
                    if let Some(call) = begun.filter(|call| period.contains(&call.event.time)) {
                        summary.calls.add(call.event.time);
                        open.insert(record.seq, call);
                    }
                    if let Some(outcome) = record.outcome
                        && let Some(call) = open.remove(&record.seq)
                    {
                        summary.affected += usize::from(!record.monitored.is_empty());
                        for rule_and_effect in record.monitored {
                            summary.hits.entry(rule_and_effect).or_default().add(&call, outcome);
                        }
                    }
                }
            }
            summary.unfinished += open.len();
        }
        Ok(summary)
    }

    /// The rule with the most calls first.
    fn rules(&self) -> impl Iterator<Item = (&str, &str, &Hits)> {
        let mut rules = Vec::from_iter(&self.hits);
        rules.sort_by_key(|(_, hits)| Reverse(hits.calls.count));
        rules.into_iter().map(|((rule, effect), hits)| (&**rule, &**effect, hits))
    }

    pub fn text(&self) -> String {
        let mut text: String = self.rules().map(|(rule, effect, hits)| hits.text(rule, effect)).collect();
        let (calls, period) = (count(self.calls.count, "call"), self.calls.period());
        text += &format!("monitored rules would act on {} of {calls}{period}", self.affected);
        if self.unfinished > 0 {
            let calls = count(self.unfinished, "unfinished call");
            text += &format!("\nthe log does not say what they would do to {calls}");
        }
        text
    }

    pub fn json(&self) -> Value {
        let (first, last) = self.calls.times();
        json!({
            "calls": self.calls.count,
            "affected": self.affected,
            "unfinished": self.unfinished,
            "first": first,
            "last": last,
            "rules": Value::from_iter(self.rules().map(|(rule, effect, hits)| hits.json(rule, effect))),
        })
    }
}

fn most_first<K>(counts: &BTreeMap<K, usize>) -> Vec<(&K, &usize)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, calls)| Reverse(**calls));
    counts
}

fn listed<K>(counts: &BTreeMap<K, usize>, name: impl Fn(&K) -> &str) -> String {
    let most = most_first(counts).into_iter().take(MAX_LISTED);
    let most = most.map(|(key, calls)| format!("{} ({calls})", printable(name(key))));
    let more = (counts.len() > MAX_LISTED).then(|| format!("and {} more", counts.len() - MAX_LISTED));
    Vec::from_iter(most.chain(more)).join(", ")
}

/// Callers choose the names of tools, which must not move the cursor or start a line.
fn printable(name: &str) -> String {
    name.escape_debug().to_string().replace("\\'", "'")
}
