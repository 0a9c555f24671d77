//! Pairs of specs whose relation is known.

use gatewright_analysis::diff::{self, Comparison};
use gatewright_analysis::engine::{Model, Why};
use gatewright_tests::cases;
use gatewright_verify::compare::{self, Change, Side};
use serde_json::{Value, json};

use crate::policy;

fn verdict(comparison: &Comparison) -> &'static str {
    match (comparison.witnesses.is_empty(), comparison.is_never_looser) {
        _ if comparison.is_same() => "same",
        (true, _) => "unknown",
        (false, true) => "stricter",
        (false, false) => "changed",
    }
}

#[track_caller]
fn assert_verdicts(pairs: &[(&str, &str, &str)]) {
    for (old, new, expected) in pairs {
        let [before, after] = [old, new].map(|rules| policy(&format!("rules: [{rules}]")));
        assert_eq!(verdict(&diff::compare(Some(&before), Some(&after))), *expected, "from {old} to {new}");
    }
}

/// `IDS` stands for 5,000 ids and `FENCED` for their fences. With `-1`, one is left out.
fn with_lists(body: &str) -> String {
    let ids: Vec<_> = (0..5000).map(|n| format!("E{}", 100_003 + 179 * n)).collect();
    let fewer = [&ids[..3217], &ids[3218..]].concat();
    let fenced = |ids: &[String]| Value::from_iter(ids.iter().map(|id| (id.clone(), json!(["hr"]))));
    let lists = [
        ("IDS-1", json!(fewer)),
        ("IDS", json!(ids)),
        ("FENCED-1", fenced(&fewer)),
        ("FENCED", fenced(&ids)),
    ];
    lists.iter().fold(body.to_owned(), |body, (name, list)| body.replace(name, &list.to_string()))
}

#[test]
fn changes_that_a_search_misses_are_found_and_rewordings_are_proved() {
    for case in cases("changes.jsonl") {
        let [old, new] = ["old", "new"].map(|side| policy(&with_lists(case[side].as_str().unwrap())));
        assert_eq!(verdict(&diff::compare(Some(&old), Some(&new))), case["verdict"], "{}", case["name"]);
    }
}

#[test]
fn edits_are_the_same_only_if_the_same_ones_run_in_an_order_that_cannot_matter() {
    let (set, cap) = ("{name: s, set: {arg: a, to: 9}}", "{name: c, clamp: {arg: a, max: 5}}");
    let other = "{name: o, set: {arg: b, to: 1}}";
    let filter = |drop: &str| format!("{{name: f, filter: {{arg: a, drop: {{{drop}}}}}}}");
    assert_verdicts(&[
        (&format!("{set}, {other}"), &format!("{other}, {set}"), "same"),
        (&format!("{set}, {cap}"), &format!("{cap}, {set}"), "changed"),
        (cap, &cap.replace('5', "6"), "changed"),
        (cap, &format!("{cap}, {other}"), "changed"),
        (cap, &cap.replace("c,", "c, unless: {groups: [g]},"), "changed"),
        (&cap.replace("c,", "c, unless: {groups: [g]},"), cap, "changed"),
        (&filter("in: [x, y]"), &filter("matches: '^[xy]$'"), "same"),
        (&filter("in: [x, y, zq7]"), &filter("in: [x, y]"), "changed"),
        ("{name: t, truncate: {arg: a, max: 900}}", "{name: t, truncate: {arg: a, max: 901}}", "changed"),
    ]);
}

#[test]
fn a_denial_is_not_excused_by_an_edit_that_only_might_refuse() {
    let cut = "{name: t, truncate: {arg: a, max: 3}}";
    assert_verdicts(&[(&format!("{cut}, {{name: r, forbid: {{arg: a, equals: x}}}}"), cut, "changed")]);
}

#[test]
fn more_redaction_is_stricter_unless_a_later_edit_depends_on_it() {
    let (one, two) =
        ("{name: r, redact: {classes: [email]}}", "{name: r, redact: {classes: [us_ssn, email]}}");
    let exempt = one.replace("r,", "r, unless: {groups: [g]},");
    let cut = "{name: t, truncate: {result: a, max: 30}}";
    assert_verdicts(&[
        (one, two, "stricter"),
        (two, one, "changed"),
        (&exempt, one, "stricter"),
        (one, &exempt, "changed"),
        (two, &format!("{one}, {{name: s, redact: {{classes: [us_ssn]}}}}"), "same"),
        (&format!("{one}, {cut}"), &format!("{two}, {cut}"), "changed"),
    ]);
}

#[test]
fn another_spelling_of_an_edit_is_the_same() {
    assert_verdicts(&[
        (
            "{name: r, wrap: {arg: q, with: '({value})'}}",
            "{name: r, wrap: {arg: [q, q], with: '({value})'}}",
            "same",
        ),
        (
            "{name: r, redact: {classes: [email], except: {keys: [from]}}}",
            "{name: r, redact: {classes: [email], except: {keys: [From, from]}}}",
            "same",
        ),
    ]);
    let labelled = |label: &str| {
        policy(&format!(
            "rules: [{{name: r, redact: {{classes: [c]}}}}]\nclasses: {{c: {{pattern: '\\d{{6}}', label: [{label}]}}}}"
        ))
    };
    assert_eq!(verdict(&diff::compare(Some(&labelled("badge")), Some(&labelled("baDge")))), "same");
}

#[test]
fn a_class_that_matches_the_other_sides_token_has_not_masked_more() {
    let with = |classes: &str| {
        policy(&format!(
            "rules: [{{name: r, redact: {{classes: [{classes}]}}}}]\nclasses: {{c: {{pattern: 'x ?\\[', token: '#'}}}}"
        ))
    };
    let (old, new) = (with("c"), with("c, email"));
    let call = json!({"mode": "output", "payload": {"text": ["x[ and x ann@example.com"]}}).to_string();
    let found = compare::differences_on(Side::Spec(&old), Side::Spec(&new), &[(call, None)]).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|one| one.change)), [Change::NewlyRedacted]);
}

#[test]
fn a_change_in_one_of_a_thousand_tiers_is_found_and_a_split_is_proved() {
    let tiers = |middle: &str| {
        let tier = |n: usize| {
            format!("- {{name: t{n}, tools: {{suffix: [tool_{n}]}}, allow: {{groups: [g{n}]}}}}\n")
        };
        policy(&format!(
            "tiers:\n{}{middle}\n{}",
            String::from_iter((0..500).map(tier)),
            String::from_iter((500..999).map(tier))
        ))
    };
    let both = tiers("- {name: m, tools: {suffix: [drop, erase]}, allow: nobody}");
    let split = tiers(
        "- {name: m, tools: {suffix: [erase]}, allow: nobody}\n- {name: n, tools: {suffix: [drop]}, allow: nobody}",
    );
    let fewer = tiers("- {name: m, tools: {suffix: [erase]}, allow: nobody}");
    assert_eq!(verdict(&diff::compare(Some(&both), Some(&split))), "same");
    assert_eq!(verdict(&diff::compare(Some(&fewer), Some(&both))), "stricter");
}

#[test]
fn the_order_of_tiers_matters_only_where_their_tools_overlap() {
    let tiers = |names: &[String], is_reversed: bool| {
        let tier = |name: &String| {
            format!("- {{name: {name}, tools: {{suffix: [{name}]}}, allow: {{groups: [{name}]}}}}\n")
        };
        let mut tiers: Vec<_> = names.iter().map(tier).collect();
        if is_reversed {
            tiers.reverse();
        }
        policy(&format!("tiers:\n{}otherwise: deny", tiers.concat()))
    };
    let apart = Vec::from_iter((0..60).map(|n| format!("tool_{n}")));
    let overlapping = [&apart[..], &["old_tool_41".to_owned()]].concat();
    for (names, expected) in [(apart, "same"), (overlapping, "changed")] {
        assert_eq!(
            verdict(&diff::compare(Some(&tiers(&names, false)), Some(&tiers(&names, true)))),
            expected
        );
    }
}

#[test]
fn past_the_budget_the_answer_is_unknown_and_names_the_rule() {
    let [old, new] = ["a[ab]{24}$", "a[ab]{23}[ba]$"]
        .map(|pattern| policy(&format!("rules: [{{name: r, forbid: {{arg: a, matches: '{pattern}'}}}}]")));
    let comparison = diff::compare_in(Model::with_budget(100_000), Some(&old), Some(&new));
    assert_eq!((verdict(&comparison), comparison.is_never_looser), ("unknown", false));
    assert_eq!((comparison.open[0].why, &*comparison.open[0].rules[0].name), (Why::OverBudget, "r"));
}

#[test]
fn a_long_list_is_not_judged_by_its_first_members() {
    let starts = json!(Vec::from_iter((0..300).map(|n| format!("a{n:03}")).chain(["b".to_owned()])));
    let [old, new] = ["", ", matches: '^(?:a|b$)'"].map(|more| {
        policy(&format!("rules: [{{name: r, require: {{arg: a, starts_with: {starts}{more}}}}}]"))
    });
    assert!(!diff::compare(Some(&old), Some(&new)).is_same());
}

#[test]
fn approvals_limits_and_marks_are_part_of_an_outcome() {
    let rule = |effect: &str| format!("{{name: r, tools: {{exact: a}}, {effect}}}");
    let other = "forbid: {arg: never, present: true}}, {name: s, tools: {exact: a}, ";
    let (calls, sum) = (
        |n, per| format!("limit: {{calls: {n}, per: {per}}}"),
        |max| format!("limit: {{sum: {{arg: n}}, max: {max}, per: 1d}}"),
    );
    let (mark, ask) =
        (|name, length| format!("mark: {{name: {name}, for: {length}}}"), "approve: {by: caller}".to_owned());
    let pairs = [
        (calls(20, "1h"), calls(20, "60m") + ", reason: Later.", "same"),
        (calls(20, "1h"), calls(10, "1h"), "stricter"),
        (calls(20, "1h"), calls(21, "1h"), "changed"),
        (calls(20, "1h"), calls(20, "2h"), "stricter"),
        (calls(20, "1h"), calls(20, "59m"), "changed"),
        (calls(20, "1h"), calls(20, "1h") + ", mode: monitor", "changed"),
        (calls(20, "1h") + ", mode: monitor", calls(5, "1h") + ", mode: monitor", "same"),
        (sum(100), sum(99), "stricter"),
        (sum(100), sum(101), "changed"),
        (sum(100), sum(100).replace("arg: n", "arg: m"), "changed"),
        (mark("a", "1h"), mark("a", "59m"), "changed"),
        (mark("a", "1h"), mark("b", "1h"), "changed"),
        ("forbid: {marked: a}".to_owned(), "require: {not: {marked: a}}".to_owned(), "same"),
        ("forbid: {marked: a}".to_owned(), "forbid: {marked: [a, b]}".to_owned(), "stricter"),
        ("forbid: {marked: a}".to_owned(), "forbid: {marked: b}".to_owned(), "changed"),
        (ask.clone(), ask.clone() + ", reason: Ask.", "same"),
        (ask.clone(), ask.replace("caller", "{groups: hr}"), "changed"),
        (ask.clone(), ask.replace("caller", "caller, expires: 1d"), "changed"),
        (ask.clone(), ask.clone() + ", unless: {groups: hr}", "changed"),
        (ask.clone() + ", unless: {groups: hr}", ask.clone(), "stricter"),
        (other.to_owned() + &ask, other.to_owned() + "forbid: {arg: never, present: true}", "changed"),
    ];
    pairs.iter().for_each(|(old, new, verdict)| assert_verdicts(&[(&rule(old), &rule(new), verdict)]));
}
