//! Adds approvals, limits and marks to a random spec.

use serde_json::{Value, json};

use super::{Author, GROUPS, with};

const MARKS: &[&str] = &["untrusted", "read-hr", "checked_in"];
const LENGTHS: &[&str] = &["1s", "7s", "90m", "1h", "3d"];

impl Author<'_> {
    pub(super) fn with_memory(&self, mut spec: Value) -> Value {
        let (dice, can_hold) = (self.dice, !self.is_egress);
        let tiers = spec.get_mut("tiers").and_then(Value::as_array_mut).into_iter().flatten();
        for tier in tiers.filter(|tier| can_hold && tier["allow"] != "nobody" && dice.percent(50)) {
            tier["approve"] = self.approve();
        }
        let mut rules = spec.get("rules").and_then(Value::as_array).cloned().unwrap_or_default();
        rules.truncate(dice.pick(&[0, 1, 3]));
        for rule in rules.iter_mut().filter(|_| dice.percent(25)) {
            rule[dice.pick(&["when", "unless"])] = self.marked();
        }
        for number in 0..dice.between(1..=3) {
            let guard = || if dice.percent(35) { self.marked() } else { self.condition(1, false) };
            let effect = match dice.below(if can_hold { 10 } else { 4 }) {
                0 | 1 => json!({"mark": {"name": dice.pick(MARKS), "for": dice.pick(LENGTHS)}}),
                2 | 3 => with(
                    json!({dice.pick(&["forbid", "forbid", "require"]): self.marked()}),
                    self.reason("{tool}"),
                ),
                4 | 5 => with(json!({"approve": self.approve()}), self.reason("{tool}")),
                _ => with(
                    json!({"limit": self.limit()}),
                    self.reason(dice.pick(&["{tool}", "{retry} {tool}"])),
                ),
            };
            let rule = Self::all([
                json!({"name": format!("memory-{number}")}),
                self.maybe(50, || json!({"tools": self.tools(1)})),
                self.maybe(15, || json!({"when": guard()})),
                self.maybe(20, || json!({"unless": guard()})),
                self.mode(15),
                effect,
            ]);
            rules.insert(dice.below(rules.len() + 1), rule);
        }
        with(spec, json!({"rules": rules}))
    }

    fn marked(&self) -> Value {
        let marked = json!({"marked": self.some(MARKS)});
        match self.dice.below(10) {
            0 => json!({"not": marked}),
            1 | 2 => json!({self.dice.pick(&["all", "any"]): [marked, self.condition(0, false)]}),
            _ => marked,
        }
    }

    fn approve(&self) -> Value {
        let by = self.dice.pick(&[json!("caller"), json!({"groups": self.some(GROUPS)})]);
        with(json!({"by": by}), self.maybe(40, || json!({"expires": self.dice.pick(LENGTHS)})))
    }

    fn limit(&self) -> Value {
        let dice = self.dice;
        let conversions =
            [json!("count"), json!(["split", "count"]), json!({"product": ["qty", "price"]}), json!("sum")];
        let sum =
            with(json!({"arg": self.paths(true)}), self.maybe(35, || json!({"as": dice.pick(&conversions)})));
        let max =
            dice.pick(&[json!(3), json!(10.5), json!(5000), json!(0.000_003), json!(999_999_999_999_u64)]);
        let measure =
            dice.pick(&[json!({"calls": dice.pick(&[1, 2, 5, 100])}), json!({"sum": sum, "max": max})]);
        with(measure, json!({"per": dice.pick(LENGTHS)}))
    }
}
