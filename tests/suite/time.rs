//! The clock, and times in a call.

use gatewright_eval::time;
use gatewright_policy::TimeForm;
use gatewright_tests::Scratch;

use crate::support::{decides, diagnostics, on_args, on_requests, spec};

/// Asserts what one rule makes of a call at each of these times.
#[track_caller]
fn at(rule: &str, cases: &[(&str, &'static str)]) {
    let millis = |text| time::read(text, &TimeForm::ALL).unwrap().0.given(|| 0);
    decides(
        &on_requests(rule),
        cases.iter().map(|(now, expected)| (format!(r#"{{"verify_clock":{}}}"#, millis(now)), *expected)),
    );
}

#[test]
fn a_date_is_its_first_moment_in_its_zone() {
    at(
        "require: {before: 2027-03-01}",
        &[("2027-02-28T23:59:59.999Z", "allow"), ("2027-03-01T00:00:00Z", "deny")],
    );
    at(
        "require: {after: 2027-03-01, zone: Asia/Tokyo}",
        &[("2027-02-28T14:59:59Z", "deny"), ("2027-02-28T15:00:00Z", "allow")],
    );
}

#[test]
fn hours_follow_summer_time_and_may_span_midnight() {
    at(
        r#"require: {days: [mon, fri], hours: "09:00-17:00", zone: Europe/Berlin}"#,
        &[
            ("2027-03-26T07:59:59Z", "deny"),
            ("2027-03-26T08:00:00Z", "allow"),
            ("2027-03-27T12:00:00Z", "deny"),
            ("2027-03-29T07:00:00Z", "allow"),
            ("2027-03-29T15:00:00Z", "deny"),
        ],
    );
    at(
        "forbid: {hours: 22:00-06:00, zone: UTC}",
        &[
            ("2027-01-04T21:59Z", "allow"),
            ("2027-01-04T22:00Z", "deny"),
            ("2027-01-05T05:59Z", "deny"),
            ("2027-01-05T06:00Z", "allow"),
        ],
    );
}

// These calls are judged at noon on 4 January 2027, in UTC.
#[test]
fn a_time_is_read_in_each_form() {
    let recent = [
        r#""2026-12-29""#,
        r#""2026-12-28T13:00:00+01:00""#,
        "1798459200",
        "1798459200000",
        r#""1798459200.5""#,
        r#""now-7d""#,
        r#""now+1w""#,
    ];
    let others = [
        r#""2026-12-28""#,
        "1798459199",
        r#""now-169h""#,
        r#""now+8d""#,
        "0",
        "20270104",
        r#""2027-02-30""#,
        r#""yesterday""#,
        "true",
    ];
    let cases = recent.map(|time| (time, "allow")).into_iter().chain(others.map(|time| (time, "deny")));
    let cases: Vec<_> = cases.map(|(time, expected)| (format!(r#"{{"from":{time}}}"#), expected)).collect();
    on_args(
        "require: {arg: from, as: time, within: 7d}",
        &Vec::from_iter(cases.iter().map(|(args, expected)| (&**args, *expected))),
    );
    on_args(
        "require: {arg: from, as: {time: milliseconds}, after: now-1d}",
        &[(r#"{"from":1799064000000}"#, "allow"), (r#"{"from":1799064000}"#, "deny")],
    );
}

#[test]
fn a_clamped_time_keeps_its_form() {
    on_args(
        "clamp: {arg: [from, to], as: time, earliest: now-7d, latest: now}",
        &[
            (r#"{"from":"2020-01-01","to":"2030-01-01"}"#, r#"{"from":"2026-12-29","to":"2027-01-04"}"#),
            (r#"{"from":"2020-01-01T00:00:00+01:00"}"#, r#"{"from":"2026-12-28T12:00:00Z"}"#),
            (r#"{"from":1000000000,"to":"9000000000000"}"#, r#"{"from":1798459200,"to":"1799064000000"}"#),
            (r#"{"from":"now-90d"}"#, r#"{"from":"now-7d"}"#),
            (r#"{"from":"now-1h"}"#, "allow"),
            (r#"{"from":"last year"}"#, "deny"),
            ("{}", "allow"),
        ],
    );
    on_args(
        "clamp: {arg: from, as: {time: seconds}, within: 7d, default: now-1d}",
        &[("{}", r#"{"from":1798977600}"#), (r#"{"from":"x"}"#, r#"{"from":1798977600}"#)],
    );
}

#[test]
fn the_host_sets_the_clock_and_check_warns_of_what_has_expired() {
    let rules = "rules: [{name: r, unless: {groups: [m], before: 2020-03-01}, forbid: {arg: f, equals: csv}}]
examples:
  - {name: in time, now: 2020-02-29, tool: t, groups: [m], args: {f: csv}, expect: allow}
  - {name: today, tool: t, groups: [m], args: {f: csv}, expect: deny}";
    let scratch = Scratch::default();
    scratch.write("specs/a.yaml", spec("ingress", rules));
    let call = r#"{"now":"2020-01-01","verify_clock":1577836800000,"context":{"now":"2020-01-01"},"subject":{"claims":{"groups":["m"]}},"payload":{"args":{"f":"csv"}}}"#;
    scratch.gatewright_with(&["eval"], call).said(r#""allow":false"#);
    scratch.gatewright_with(&["eval", "--now", "2020-02-29"], call).said(r#""allow":true"#);
    scratch.gatewright_with(&["eval", "--now", "March"], call).exited(2).said("write a time as");
    scratch.gatewright(&["check", "--strict"]).exited(1).said("this exception has expired").said("a.yaml:5:");
    scratch.gatewright(&["check", "--strict", "--now", "2020-02-29"]).succeeded();
    scratch.gatewright(&["build"]).succeeded();
    let tests = scratch.read("generated/rego/app/ingress/sample/policy_test.rego");
    assert!(tests.contains("with time.now_ns as 1582934400000000000") && !tests.contains("today"), "{tests}");
}

#[test]
fn each_mistake_names_its_fix() {
    for (rule, fix) in [
        ("require: {hours: 9-17}", "add a zone"),
        ("require: {hours: 9-17, zone: Berlin}", "`Europe/Berlin`"),
        ("require: {hours: 9-17, zone: EST}", "`America/New_York`"),
        ("require: {hours: 9am-5pm, zone: UTC}", "`09:00-17:00`"),
        ("require: {days: [monday], zone: UTC}", "`mon`"),
        ("require: {before: 01/03/2027}", "`2027-03-01`"),
        ("require: {before: 2027-02-30}", "`2027-03-01`"),
        ("require: {after: 2027-03-01, before: 2027-01-01}", "swap"),
        ("require: {arg: due, before: 2027-03-01}", "`as: time`"),
        ("require: {arg: due, within: 7 days}", "`7d`"),
        ("require: {arg: due, as: time, max: 5}", "`within`"),
        ("clamp: {arg: due, as: time, max: 5}", "`earliest`"),
    ] {
        let found = diagnostics(&spec("ingress", &format!("rules: [{{name: r, {rule}}}]")));
        assert!(
            found.first().is_some_and(|first| first.hint.contains(fix)),
            "{rule}: {:?}",
            found.first().map(ToString::to_string)
        );
    }
}
