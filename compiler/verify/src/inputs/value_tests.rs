//! For each test on a value: how a random spec writes it, and values that just pass or fail it.

use gatewright_core::spec::Condition;
use gatewright_policy::re2::Node;
use gatewright_policy::{Comparison, Conversion, Millis, Operand, Side, Test, Values};
use serde_json::json;

use super::text::{mutated, sample};
use super::{Inputs, names, sql, times};
use crate::clock;
use crate::dice::Dice;
use crate::value::Value;

pub(crate) const IDS: &[&str] = &[
    "42",
    "42.0",
    "007",
    "1.10",
    "example.com",
    "Vendor",
    "true",
    "-3",
    "kiosk",
    "É",
    "9007199254740993",
    "a b",
];
const NUMBERS: &[&str] = &["-5", "0", "1", "2", "2.5", "50", "5000.01", "9007199254740992"];

/// The keys of a random test on text.
pub(crate) fn on_text(dice: &Dice, pattern: impl Fn() -> String) -> serde_json::Value {
    let ids = dice.several(1..=2, || dice.pick(IDS));
    match dice.below(7) {
        0 => json!({"equals": ids[0]}),
        1 | 2 => json!({"in": ids}),
        3 | 4 => json!({dice.pick(Condition::TESTS_ON_TEXTS): ids}),
        _ => json!({"matches": pattern()}),
    }
}

/// The keys of a random test on a number.
pub(crate) fn bound(dice: &Dice) -> serde_json::Value {
    json!({dice.pick(&["min", "max"]): dice.pick(NUMBERS)})
}

/// A value for the source that `values` are compared with.
pub(super) fn near_operand(dice: &Dice, values: &Values) -> Value {
    let comparison =
        values.tests.iter().find_map(|test| if let Test::Against(how, _) = test { Some(how) } else { None });
    match comparison {
        None => Value::null(),
        _ if values.conversions.iter().any(|conversion| matches!(conversion, Conversion::Time(_))) => {
            Value::raw(clock::USUAL)
        }
        Some(Comparison::AtLeast | Comparison::AtMost | Comparison::Below) => Value::raw(dice.pick(NUMBERS)),
        Some(Comparison::Under) => dice.pick(&["/home/al", "/", "docs", "/srv/privé"]).into(),
        Some(_) if dice.percent(40) => {
            dice.pick(&["acme", "/home/al", "@example.com", "al@example.com", "https://a.org", "x-"]).into()
        }
        Some(_) => dice.pick(IDS).into(),
    }
}

impl Inputs<'_> {
    pub(super) fn near_test(
        &self,
        dice: &Dice,
        test: &Test,
        wanted: bool,
        operand: &Value,
        now: Millis,
    ) -> Value {
        let near_time = |time: Millis, sides: &[i8]| Value::raw(times::near(dice, time, dice.pick(sides)));
        let (ends, starts) =
            (["", "", "x", "/a", "-1", ".evil.test", "/../b"], ["", "", "x", "a.", "a@", "a-", "x@y, a"]);
        // The side of a bound on which the test passes, and the one on which it fails.
        let (passing, failing): (&[i8], i8) = match test {
            Test::Before(_) => (&[-1], 1),
            Test::AtMost(_) => (&[0, -1], 1),
            _ => (&[0, 1], -1),
        };
        let text = match test.parts().1 {
            Operand::Moment(moment) => {
                let others = if passing.contains(&0) { vec![failing] } else { vec![0, failing] };
                return near_time(moment.given(|| now), if wanted { passing } else { &others });
            }
            Operand::Duration(length) => {
                return near_time(now - length, if wanted { passing } else { &[-1] });
            }
            Operand::Sql(guard) => return sql::statement(dice, guard, wanted).into(),
            Operand::Source(comparison, _) => {
                let other = operand.text().unwrap_or_else(|| operand.to_json());
                match comparison {
                    Comparison::AtLeast | Comparison::AtMost | Comparison::Below => {
                        return near_number(dice, &other, dice.pick(&[-1, 0, 1]));
                    }
                    Comparison::Equals | Comparison::In => other,
                    Comparison::StartsWith | Comparison::Under => other + dice.pick(&ends),
                    Comparison::EndsWith | Comparison::Contains => dice.pick(&starts).to_owned() + &other,
                }
            }
            Operand::Bounded(groups) => {
                let group = &groups[dice.below(groups.len())];
                let text = dice.pick(&group.texts);
                if group.side == Side::Start {
                    text + dice.pick(&ends)
                } else {
                    dice.pick(&starts).to_owned() + &text
                }
            }
            Operand::Number(bound) => {
                return near_number(dice, bound, if wanted { dice.pick(passing) } else { failing });
            }
            Operand::Values(ids) => dice.pick(ids),
            Operand::Texts(texts) => {
                let member = dice.pick(texts);
                let pattern = test.pattern_for(&member, false).map(|pattern| Node::known(&pattern));
                let passes = pattern.map_or(member, |pattern| sample(dice, &pattern));
                // What is added may make it fail, so the plain text comes up most often.
                match dice.below(6) {
                    0 => dice.pick(&["x", "a.", "x "]).to_owned() + &passes,
                    1 => passes + dice.pick(&["x", "/a", " x"]),
                    2 => format!("x {passes} x"),
                    _ => passes,
                }
            }
            Operand::Domains(domains) => dice.pick(&["", "a.", "a"]).to_owned() + &dice.pick(domains),
            Operand::Folders(folders) => {
                dice.pick(&["", "", "", "x/"]).to_owned() + &dice.pick(folders) + dice.pick(&["", "a"])
            }
            Operand::Patterns(regexes) => {
                sample(dice, &dice.pick(regexes).node()) + dice.pick(&["", "", "", "", "x", " x", "/a"])
            }
            Operand::Classes(_) if wanted => return self.text(dice).into(),
            Operand::Classes(_) => "nothing here".to_owned(),
        };
        match Value::parse(&text) {
            Some(Value::Raw(_)) if text.parse::<f64>().is_ok() && dice.percent(12) => {
                let coerced =
                    ["{}abc", "{}.", "0x{}", "{}e100", "{},000", "{}.0000000000000001", "４２", "+0{}-a"];
                dice.pick(&coerced).replace("{}", &text).into()
            }
            Some(Value::Raw(_)) if text.parse::<f64>().is_ok() && dice.percent(60) => {
                near_number(dice, &text, i8::from(!wanted))
            }
            Some(raw @ Value::Raw(_)) if wanted && dice.percent(50) => raw,
            _ if wanted => text.into(),
            _ => dice
                .pick(&[
                    mutated(dice, &text),
                    names::near_miss(dice, &text),
                    "other".to_owned(),
                    format!(" 0{text}"),
                ])
                .into(),
        }
    }
}

/// `number`, or one just beside it, in one of its spellings.
pub(super) fn near_number(dice: &Dice, number: &str, side: i8) -> Value {
    let point = if number.contains('.') { "" } else { "." };
    let is_outwards = (side > 0) != number.starts_with('-') && number != "0";
    let text = match (side, number.parse::<i128>()) {
        (0, _) => dice.pick(&[
            number.to_owned(),
            number.to_owned(),
            format!("{number}{point}0"),
            format!("{number}e0"),
            format!("{number}{point}00E+00"),
        ]),
        _ if is_outwards && dice.percent(35) => {
            format!("{number}{point}{}1", "0".repeat(dice.pick(&[0, 5, 6, 22])))
        }
        (_, Ok(whole)) => (whole + i128::from(side) * dice.pick(&[1, 1, 1, 2, 1000])).to_string(),
        (_, Err(_)) => (number.parse::<f64>().unwrap_or_default() + f64::from(side)).to_string(),
    };
    let text = if dice.percent(4) {
        format!("{text}e{}", dice.pick(&["1", "-1", "99", "-99", "100"]))
    } else {
        text
    };
    Value::parse(&text).filter(|_| dice.percent(88)).unwrap_or(Value::Text(text))
}
