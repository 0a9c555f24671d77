//! Runs one caller's calls one after another, as a host would, and holds each limit to a full record of them.

use std::collections::HashMap;

use gatewright_core::CompiledPolicy;
use gatewright_eval::interpreter::Effect;
use gatewright_eval::{Judgement, Memory, SLOTS, Write};
use gatewright_policy::{Limit, Millis, Record, Rule, Window};

use crate::clock;
use crate::dice::Dice;
use crate::inputs::Inputs;
use crate::value::Value;

const CALLS: usize = 120;
/// A sequence repeats a few calls, so that its limits fill.
const DISTINCT_CALLS: usize = 6;

/// Each call has the state that those before it left. So engines that agree on every one would, each from its own
/// writes, go through the same states.
#[derive(Default)]
pub(crate) struct Sequence {
    pub inputs: Vec<String>,
    /// The first property that a call broke, and that call.
    pub broken: Option<(String, String)>,
}

struct Run<'r> {
    policy: &'r CompiledPolicy,
    approved: Value,
    memory: Memory,
    /// For each limit's key, the time and amount of every call that it admitted.
    admitted: HashMap<&'r str, Vec<(Millis, i64)>>,
}

fn pairs(write: &Write) -> Vec<(Millis, i64)> {
    let stored = serde_json::from_str::<HashMap<String, _>>(&write.value);
    stored.ok().and_then(|mut stored| stored.remove("used")).unwrap_or_default()
}

fn limit(rule: &Rule) -> Option<&Limit> {
    if let Record::Count(limit) = rule.record()? { Some(limit) } else { None }
}

/// Empty unless some of `calls` write something.
pub(crate) fn of(policy: &CompiledPolicy, generator: &Inputs, calls: &[String], dice: &Dice) -> Sequence {
    let approved = Value::List(generator.holding_rules().map(Value::from).collect());
    let mut run = Run { policy, approved, memory: Memory::default(), admitted: HashMap::new() };
    let mut now = clock::USUAL;
    let calls =
        calls.iter().filter(|_| policy.records().next().is_some()).filter_map(|call| Value::parse(call));
    let writes =
        |call: &Value| run.judge(&run.input(call, now, None)).is_some_and(|own| !own.writes.is_empty());
    let calls = Vec::from_iter(calls.filter(writes).take(DISTINCT_CALLS));
    let length = |record: &Record| match record {
        Record::Mark { length, .. } => *length,
        Record::Count(limit) => limit.window.length,
    };
    let lengths = Vec::from_iter(policy.records().map(length));
    for window in policy.rules().filter_map(|(_, rule)| Some(&limit(rule)?.window)) {
        // A large limit starts nearly full.
        let used = (window.max - dice.pick(&[5, 20, window.max / 2])).max(0);
        let value = format!(r#"{{"used":[[{now},{used}]]}}"#);
        run.memory.store([Write { key: window.key.clone(), value, expires: now + window.length }]);
        run.admitted.insert(&window.key, vec![(now, used)]);
    }
    let mut sequence = Sequence::default();
    while let Some(call) = dice.choose(&calls).filter(|_| sequence.inputs.len() < CALLS) {
        let length = dice.pick(&lengths);
        now += dice.pick(&[0, 0, 1, length / 200, length / SLOTS, length / 25, length / 7]);
        run.memory.forget_expired(now);
        let input = run.input(call, now, None);
        let broken = run.step(call, &input, now);
        sequence.broken = sequence.broken.or(broken.map(|what| (what, input.clone())));
        sequence.inputs.push(input);
    }
    sequence
}

impl<'r> Run<'r> {
    /// `call` at `now`, with the state but for `left_out`.
    fn input(&self, call: &Value, now: Millis, left_out: Option<&str>) -> String {
        let (mut call, mut state) =
            (call.clone(), Value::parse(&self.memory.to_json()).unwrap_or_else(Value::null));
        if let Value::Object(values) = &mut state {
            values.retain(|(key, _)| Some(&**key) != left_out);
        }
        let session = Value::object([("policies", Value::object([("gatewright", state)]))]);
        *call.entry("context") = Value::object([("session", session), ("approved", self.approved.clone())]);
        *call.entry(clock::KEY) = Value::raw(now);
        call.to_json()
    }

    fn judge(&self, input: &str) -> Option<Judgement> {
        clock::interpreter(self.policy, input).judge(input.as_bytes()).ok()
    }

    /// Makes the call, and says which property that broke.
    fn step(&mut self, call: &Value, input: &str, now: Millis) -> Option<String> {
        let (judgement, findings) = clock::interpreter(self.policy, input).decide(input.as_bytes()).ok()?;
        let is_allowed = judgement.decision.is_allowed();
        let mut broken =
            (!is_allowed && !judgement.writes.is_empty()).then(|| "a denied call writes".to_owned());
        for (_, rule) in self.policy.ir.rules() {
            let Some(Window { key, max, length }) = limit(rule).map(|limit| &limit.window) else { continue };
            // What the call adds is what it would write into an empty window, so no arithmetic of windows plays a part.
            let alone =
                self.judge(&self.input(call, now, Some(key))).map(|own| own.writes).unwrap_or_default();
            let Some(write) = alone.iter().find(|write| write.key == *key) else { continue };
            let (amount, admitted) = (pairs(write).first()?.1, self.admitted.entry(key).or_default());
            let total = |span: Millis| {
                amount + admitted.iter().filter(|(time, _)| now - time < span).map(|own| own.1).sum::<i64>()
            };
            let is_refused = findings.iter().any(|own| own.rule == rule.id && own.effect == Effect::Denied);
            let faults = [
                (is_allowed && total(*length) > *max, "admits more than its limit in one window"),
                (
                    is_refused && total(length + length / SLOTS + 1) <= *max,
                    "denies a call that has long had room",
                ),
                (
                    judgement
                        .writes
                        .iter()
                        .any(|own| own.key == *key && pairs(own).len() > 1 + SLOTS as usize),
                    "stores too much",
                ),
            ];
            broken = broken
                .or(faults.iter().find(|(holds, _)| *holds).map(|(_, what)| format!("{} {what}", rule.id)));
            admitted.extend(is_allowed.then_some((now, amount)));
        }
        self.memory.store(judgement.writes);
        broken
    }
}

#[cfg(test)]
mod tests {
    use gatewright_core::{Project, Source};

    use super::*;

    /// What the second of two calls breaks, if the host does this to its state between them.
    fn broken(calls: usize, tamper: impl Fn(&mut Memory)) -> Option<String> {
        let rule = format!("{{name: pace, limit: {{calls: {calls}, per: 1h}}}}");
        let spec = format!("{{version: 1, app: a, name: b, direction: ingress, rules: [{rule}]}}");
        let policy = &Project::compile(None, &[Source::new("spec.yaml", &spec)]).policies[0];
        let mut run =
            Run { policy, approved: Value::null(), memory: Memory::default(), admitted: HashMap::new() };
        let (call, now) = (Value::parse(r#"{"subject": {"sub": "u1"}}"#).unwrap(), clock::USUAL);
        assert_eq!(run.step(&call, &run.input(&call, now, None), now), None);
        tamper(&mut run.memory);
        run.step(&call, &run.input(&call, now, None), now)
    }

    #[test]
    fn a_window_that_counts_too_little_or_too_much_is_noticed() {
        assert_eq!(broken(1, |_| ()), None);
        let forgetful = broken(1, |memory| *memory = Memory::default());
        assert_eq!(forgetful.unwrap(), "a/b:pace admits more than its limit in one window");
        let full =
            Write { key: "gatewright-calls--a--b--pace".to_owned(), value: "true".to_owned(), expires: 0 };
        assert_eq!(
            broken(2, |memory| memory.store([full.clone()])).unwrap(),
            "a/b:pace denies a call that has long had room"
        );
    }
}
