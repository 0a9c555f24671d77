//! State and approvals for a call, at the edges of a policy's marks and limits.

use gatewright_policy::{Condition, Limit, Millis, Record, Rule, StateTest};

use super::Inputs;
use crate::dice::Dice;
use crate::value::Value;

const ODD_VALUES: &[&str] = &[
    "true",
    "null",
    "{}",
    r#"{"until":"9999999999999"}"#,
    r#"{"until":-1}"#,
    r#"{"until":1,"by":"x"}"#,
    r#"{"used":[]}"#,
    r#"{"used":{}}"#,
    r#"{"used":[[1,2,3]]}"#,
    r#"{"used":[[9999999999999,-5]]}"#,
    r#"{"used":[[9999999999999,0.5]]}"#,
];

impl<'p> Inputs<'p> {
    pub(crate) fn rules(&self) -> impl Iterator<Item = &'p Rule> {
        self.members.iter().flat_map(|member| &member.rules)
    }

    /// The id of each rule that can hold a call.
    pub(crate) fn holding_rules(&self) -> impl Iterator<Item = String> {
        self.rules().filter(|rule| rule.hold().is_some()).map(|rule| rule.id.to_string())
    }

    /// Adds nothing for a policy that needs neither state nor approvals.
    pub(super) fn add_context(&self, dice: &Dice, input: &mut Value, now: Millis) {
        let approved = Vec::from_iter(self.holding_rules().filter(|_| dice.percent(45)).map(Value::from));
        if !approved.is_empty() {
            *input.entry("context").entry("approved") = Value::List(approved);
        }
        if !self.rules().any(Rule::needs_state) {
            return;
        }
        match dice.below(100) {
            0..80 => *input.entry("subject").entry("sub") = "u1".into(),
            80..92 => *input.entry("subject").entry("claims").entry("sub") = "u1".into(),
            92..96 => *input.entry("subject").entry("sub") = dice.pick(&["".into(), Value::raw(7)]),
            _ => {}
        }
        if dice.percent(94) {
            let writers = ["first", "second"].into_iter().take(dice.pick(&[0, 1, 1, 1, 1, 1, 1, 2]));
            let writers = writers.map(|writer| (writer.to_owned(), self.stored(dice, now)));
            *input.entry("context").entry("session").entry("policies") = Value::Object(writers.collect());
        }
    }

    /// What one policy has written.
    fn stored(&self, dice: &Dice, now: Millis) -> Value {
        let tested = self.rules().flat_map(Rule::conditions).flat_map(|condition| match condition {
            Condition::State(StateTest::Marked { mark, .. }) => mark.keys(),
            _ => Vec::new(),
        });
        let mark = || format!(r#"{{"until":{}}}"#, now + dice.pick(&[-1, 0, 1, 1, 60_000, 90_000_000]));
        let written = self.rules().filter_map(Rule::record).map(|record| match record {
            Record::Mark { .. } => (record.key(), mark()),
            Record::Count(limit) => (record.key(), used(dice, limit, now)),
        });
        let mut stored = Value::object([]);
        for (key, value) in tested.map(|key| (key, mark())).chain(written).filter(|_| dice.percent(55)) {
            let value = if dice.percent(10) { dice.pick(ODD_VALUES) } else { &value };
            *stored.entry(&key) = Value::parse(value).unwrap_or_else(Value::null);
        }
        stored
    }
}

fn used(dice: &Dice, Limit { window, .. }: &Limit, now: Millis) -> String {
    let (max, length) = (window.max, window.length);
    let pair = || {
        let age =
            dice.pick(&[-1000, 0, 1, length / 61, length / 2, length - 1001, length - 1, length, length + 1]);
        format!("[{},{}]", now - age, dice.pick(&[0, 1, max / 3, max / 2, max - 1, max]))
    };
    format!(r#"{{"used":[{}]}}"#, dice.several(1..=3, pair).join(","))
}
