//! The parts of random specs that reach outside one value: claims, the clock, times and SQL.

use serde_json::{Value, json};

use crate::dice::Dice;

const DATES: &[&str] = &["2027-01-04", "2027-03-28T01:30", "2026-12-31T23:59:59.5+05:30"];
const ZONES: &[&str] = &["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"];

pub(super) fn clock(dice: &Dice) -> Value {
    let (zone, hours) = (dice.pick(ZONES), dice.pick(&["09:00-17:30", "22:00-06:00", "0-24"]));
    let days = dice.several(1..=4, || dice.pick(&["mon", "tue", "fri", "sat", "sun"]));
    dice.pick(&[
        json!({dice.pick(&["before", "after"]): dice.pick(DATES)}),
        json!({"after": DATES[0], "before": DATES[1], "zone": zone}),
        json!({"hours": hours, "zone": zone}),
        json!({"days": days, "zone": zone}),
        json!({"days": days, "hours": hours, "zone": zone}),
    ])
}

fn conversion(dice: &Dice) -> Value {
    let forms =
        dice.several(1..=3, || dice.pick(&["rfc3339", "date", "seconds", "milliseconds", "relative"]));
    if dice.percent(65) { json!("time") } else { json!({"time": forms}) }
}

pub(super) fn time_test(dice: &Dice) -> Value {
    let moment = dice.pick(&[DATES, &["now", "now-7d", "now+90m"]].concat());
    let (key, operand) =
        dice.pick(&[("before", moment), ("after", moment), ("within", dice.pick(&["7d", "1h", "2w"]))]);
    json!({"as": conversion(dice), key: operand})
}

pub(super) fn time_bounds(dice: &Dice) -> Value {
    let mut bounds = dice.pick(&[
        json!({"within": "7d"}),
        json!({"earliest": "now-36h", "latest": "now", "default": dice.pick(&["now", "now-1h"])}),
        json!({"earliest": DATES[2], "default": DATES[0]}),
        json!({"latest": DATES[1]}),
    ]);
    bounds["as"] = conversion(dice);
    bounds
}

pub(super) fn comparison(dice: &Dice, source: &Value) -> Value {
    let tests = [
        "equals",
        "equals",
        "in",
        "starts_with",
        "ends_with",
        "contains",
        "under",
        "min",
        "max",
        "before",
        "after",
    ];
    let mut test = json!({dice.pick(&tests): source});
    if dice.percent(20) {
        test["as"] = dice.pick(&["lower", "split", "name", "number", "email_domain"]).into();
    }
    test
}

pub(super) fn sql(dice: &Dice) -> Value {
    let mut guard = json!({"allow": ["select"]});
    let kinds = dice.several(1..=3, || {
        dice.pick(&["select", "explain", "show", "describe", "insert", "update", "delete"])
    });
    let options = [
        (90, "dialect", json!(dice.pick(&["postgres", "mysql", "sqlite", "snowflake", "bigquery"]))),
        (40, "allow", json!([&["select"], &kinds[..]].concat())),
        (30, "functions", json!(["wipe", "app.score"])),
        (
            60,
            "tables",
            json!(dice.several(1..=2, || dice.pick(&["orders", "sales.Items", "\"Order Lines\"", "c"]))),
        ),
    ];
    options
        .into_iter()
        .filter(|(chance, ..)| dice.percent(*chance))
        .for_each(|(_, key, value)| guard[key] = value);
    json!({"sql": guard})
}
