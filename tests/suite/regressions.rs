//! Each disagreement that `verify` has found.

use serde_json::json;

use crate::support::{
    answers, compiled, custom, masks, on_args, on_requests, on_responses, request, response, spec,
};

#[test]
fn an_iban_too_long_for_opas_arithmetic() {
    masks(&on_responses("redact: {classes: iban}"), &[("sd740luYezty9lDu99", "[REDACTED-IBAN]")]);
}

#[test]
fn one_number_spelt_two_ways_gives_one_reason() {
    let policy = on_requests("fence: {arg: 'items[*].id', groups: {11: [hr]}}, reason: '{value}'");
    assert_eq!(
        answers(&policy, &[request("tool", r#"{"items":[{"id":11.0},{"id":11}]}"#)])[0].to_string(),
        r#"denies: "11""#
    );
}

#[test]
fn a_converted_number_is_shown_by_its_value() {
    let policy = on_requests("require: {arg: a, as: number, max: 5}, reason: '{value}'");
    assert_eq!(answers(&policy, &[request("tool", r#"{"a":5000e1}"#)])[0].to_string(), r#"denies: "50000""#);
}

#[test]
fn a_filter_drops_both_spellings_of_a_number() {
    on_args("filter: {arg: a, drop: {equals: 1}}", &[(r#"{"a":[1,1.0,2]}"#, r#"{"a":[2]}"#)]);
}

#[test]
fn a_glob_step_beside_a_list_raises_no_error() {
    on_args("forbid: {arg: ['a[*].b', '*Id'], equals: 1}", &[(r#"{"a":[{}]}"#, "allow")]);
}

#[test]
fn a_guard_and_a_condition_do_not_share_a_variable() {
    on_args(
        "when: {arg: a, equals: 1}, forbid: {arg: b, equals: 2}",
        &[(r#"{"a":1,"b":2}"#, "deny"), (r#"{"a":2,"b":2}"#, "allow")],
    );
}

#[test]
fn an_exponent_cannot_make_a_number_longer_than_the_limit() {
    let policy = on_requests("require: {arg: a, as: number, min: 1, max: 5}, reason: '{value}'");
    for number in ["50e99", "0.05e-99"] {
        let answers = answers(&policy, &[request("tool", &format!(r#"{{"a":"{number}"}}"#))]);
        assert_eq!(answers[0].to_string(), r#"denies: "(unreadable)""#);
    }
}

#[test]
fn an_escaped_surrogate_pair_is_one_character() {
    let cases = [(r"id\ud83d\uDE007", "X"), (r"id\\ud83d\\ude007", "X"), (r"id\ud83d7", r"id\ud83d7")];
    masks(&custom(r"pattern: 'id😀\d', token: X"), &cases);
}

#[test]
fn an_escaped_kelvin_sign_does_not_close_a_gate() {
    masks(&custom("pattern: '(?i)key:k', token: X"), &[(r"key:\u212a", "X")]);
}

#[test]
fn a_quote_escaped_both_ways_keeps_its_depth() {
    let text = r#"{"a":"[\u00225\\\u00226\u0022, \u0022SECRET\u0022]"}"#;
    masks(&custom(r#"pattern: SECRET, token: "a\nb""#), &[(text, &text.replace("SECRET", r"a\\nb"))]);
}

#[test]
fn dropping_nothing_is_no_transform() {
    let inputs = [json!({"text": []}), json!({"text": ["a"]})].map(|payload| response(&payload));
    for part in ["non_text_blocks", "structured_content"] {
        let answers = answers(&on_responses(&format!("drop: {part}")), &inputs);
        assert!(answers.iter().all(|answer| answer.is_allowed() && answer.payload().is_none()));
    }
}

#[test]
fn names_that_are_huge_numbers_are_not_compared() {
    let policy = on_requests("tools: {suffix: [purge]}, forbid: {arg: a, present: true}");
    let [huge, plain] = ["1e9999999", "1"].map(|name| {
        answers(&policy, &[format!(r#"{{"resource":{{"name":{name}}},"payload":{{"name":0}}}}"#)])[0]
            .to_string()
    });
    assert_eq!(huge, plain);
}

#[test]
fn a_label_that_begins_with_a_line_break_heads_its_column() {
    let policy = custom(r"pattern: '\d{4}', label: [text, nr], token: X");
    masks(&policy, &[("\\nrTEXT | a\\n---+---\\n6165|", "\\nrTEXT | a\\n---+---\\nX|")]);
}

#[test]
fn one_word_in_base64_keeps_nothing_though_two_readings_find_it() {
    let policy = on_responses("redact: {classes: payment_card, keep: {first: 6, last: 4}}");
    masks(&policy, &[("ZTozMjQzLTk1Mjk4N8KgMTY4NzI", "KioqKioqKioqKioqKioq")]);
}

#[test]
fn a_condition_that_reads_prose_does_not_let_it_past_an_edit() {
    let policy = on_responses("when: {result: '**', contains: pay}, remove: {result: salary}");
    let input = json!({"payload": {"text": ["pay 52000"], "structuredContent": {"result": "pay 52000"}}});
    assert_eq!(
        answers(&policy, &[input.to_string()])[0].to_string(),
        r#"denies: "The rule rule needs JSON, and the response has none.""#
    );
}

#[test]
fn a_monitored_rule_that_respells_a_number_does_not_make_another_report() {
    let policy = compiled(&spec(
        "ingress",
        "rules: [{name: a, mode: monitor, clamp: {arg: n, min: 1}}, {name: b, mode: monitor, redact: {classes: email}}]",
    ));
    let answer = answers(&policy, &[r#"{"payload":{"args":{"n":1e000}}}"#.to_owned()])[0].to_string();
    assert_eq!(answer.matches("rewrite").count(), 1, "{answer}");
}
