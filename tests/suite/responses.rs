//! Rules on results reach every copy of a response's data. On both engines.
//!
//! The shapes with `result` are those of the Python SDK's `MCPServer`, and the one with `content` is the
//! filesystem server's.

use gatewright_eval::shared::WITHHELD;
use serde_json::{Value, json};

use crate::support::{answers, compiled, decides, on_responses, response, spec};

fn block(text: impl ToString) -> Value {
    json!({"type": "text", "text": text.to_string()})
}

/// Asserts the payload that the rule makes of each.
#[track_caller]
fn edits(rule: &str, cases: &[(Value, Value)]) {
    let inputs: Vec<_> = cases.iter().map(|(payload, _)| response(payload)).collect();
    for ((payload, expected), answer) in cases.iter().zip(answers(&on_responses(rule), &inputs)) {
        assert!(answer.is_allowed(), "{payload}: {answer}");
        assert_eq!(
            answer.payload().map_or(payload.clone(), |json| json.parse().unwrap()),
            *expected,
            "for {payload}"
        );
    }
}

#[test]
fn each_copy_is_edited() {
    let (before, after) = (json!({"name": "Ann", "salary": 120000}), json!({"name": "Ann"}));
    let shapes: [fn(&Value) -> Value; 7] = [
        |data| json!({"text": [block(data)], "structuredContent": {"result": data.to_string()}}),
        |data| json!({"text": [block(data)], "structuredContent": {"result": data}}),
        |data| json!({"text": [block(data), block(data)], "structuredContent": {"result": [data, data]}}),
        |data| json!({"text": [block(data)], "structuredContent": {"content": data.to_string()}}),
        |data| json!({"text": [block(json!([data]))], "structuredContent": {"items": [data]}}),
        |data| json!({"text": [{"type": "resource", "resource": {"uri": "x:1", "text": data.to_string()}}]}),
        |data| json!({"structuredContent": {"ok": true, "pages": [{"raw": data.to_string()}]}}),
    ];
    edits("remove: {result: salary}", &shapes.map(|shape| (shape(&before), shape(&after))));
}

#[test]
fn an_edited_copy_keeps_its_own_spelling_of_a_number() {
    let before = json!({"text": r#"{"to":50e0}"#, "structuredContent": {"to": 345}});
    let after = json!({"text": r#"{"to":50}"#, "structuredContent": {"to": 50}});
    edits("clamp: {result: to, max: 50}", &[(before, after)]);
}

#[test]
fn a_copy_that_cannot_be_edited_is_withheld() {
    let (data, left) = (json!({"name": "Ann", "salary": 120000}), json!({"name": "Ann"}));
    let image = json!({"type": "image", "data": "AAAA"});
    let blob = json!({"type": "resource", "resource": {"uri": "x:1", "blob": "eyJzYWxhcnkiOjF9"}});
    let cases = [
        (
            json!({"text": [format!("Found 1:\n```json\n{data}\n```\nMore?")]}),
            json!({"text": [left.to_string()]}),
        ),
        (
            json!({"text": [block("Ann is well paid"), image], "structuredContent": data}),
            json!({"text": [block(&left), image], "structuredContent": left}),
        ),
        (
            json!({"text": [data.to_string(), "Ann earns $120,000", "Done"]}),
            json!({"text": [left.to_string(), WITHHELD, "Done"]}),
        ),
        (
            json!({"text": [json!({"salary": r#"["Jos\u00e9"]"#}).to_string(), "Ask José"]}),
            json!({"text": ["{}", WITHHELD]}),
        ),
        (json!({"text": ["{}", "{'salary': 5}", blob]}), json!({"text": ["{}", WITHHELD]})),
        (
            json!({"text": [data.to_string()], "structuredContent": {"total": 1, "first": data}}),
            json!({"text": [left.to_string()]}),
        ),
        (
            json!({"text": [{"type": "text", "text": "{}", "_meta": data}], "_meta": {"a": {"b": data}, "trace": 7}}),
            json!({"text": [block("{}")], "_meta": {"trace": 7}}),
        ),
        (
            json!({"isError": true, "text": ["Failed"], "structuredContent": {"detail": data}}),
            json!({"isError": true, "text": [WITHHELD]}),
        ),
        (
            json!({"isError": true, "text": ["Ann earns 120000"], "structuredContent": {"code": 7}}),
            json!({"isError": true, "text": [WITHHELD], "structuredContent": {"code": 7}}),
        ),
    ];
    edits("remove: {result: salary}", &cases);
}

#[test]
fn a_wrapped_copy_is_withheld_though_the_removed_words_stay_elsewhere() {
    let (data, left) = (json!({"salary": 5000, "budget": 5000}), json!({"budget": 5000}));
    let beside = |data: &Value, page| json!({"text": [data.to_string()], "structuredContent": {"ok": true, "page": page}});
    let alone = |data: &Value| json!({"text": [data.to_string()]});
    let cases = [
        (beside(&data, data.clone()), alone(&left)),
        (beside(&data, json!({"salary": 5000, "rank": 2})), alone(&left)),
        (beside(&data, json!(2)), beside(&left, json!(2))),
    ];
    edits("remove: {result: salary}", &cases);
    let (data, left) = (json!([data]), json!([left]));
    let paged =
        json!({"text": [data.to_string()], "structuredContent": {"meta": {}, "page": {"items": data}}});
    edits("remove: {result: '[*].salary'}", &[(paged, alone(&left))]);
}

#[test]
fn prose_is_withheld_though_each_part_of_the_removed_value_stays_elsewhere() {
    for (value, rest) in [("ann.lee@acme.com", "Ann Lee of acme.com"), ("123-45-6789", "123, 45 and 6789")] {
        let left = json!({"note": rest}).to_string();
        let data = json!({"id": value, "note": rest}).to_string();
        let cases = [
            (json!({"text": [data, format!("Ask {value}.")]}), json!({"text": [left, WITHHELD]})),
            (json!({"text": [data, rest]}), json!({"text": [left, rest]})),
        ];
        edits("remove: {result: id}", &cases);
    }
}

#[test]
fn blocks_that_each_hold_a_member_are_one_list() {
    let (open, secret) = (json!({"label": "public"}), json!({"label": "secret"}));
    let listed =
        json!({"text": [block(&open), block(&secret)], "structuredContent": {"result": [open, secret]}});
    let left = json!({"text": [block(json!([open]))], "structuredContent": {"result": [open]}});
    for rule in [
        "filter: {result: ., keep: {field: label, in: public}}",
        "filter: {result: result, keep: {field: label, in: public}}",
        "truncate: {result: ., max: 1}",
    ] {
        let wrapped =
            json!({"text": [block(json!({"result": [open]}))], "structuredContent": {"result": [open]}});
        edits(
            rule,
            &[(listed.clone(), if rule.contains("result: result") { wrapped } else { left.clone() })],
        );
    }
    edits(
        "remove: {result: '[*].label'}",
        &[(listed, json!({"text": [block("[{},{}]")], "structuredContent": {"result": [{}, {}]}}))],
    );
}

#[test]
fn conditions_read_every_copy() {
    let secret = json!({"label": "secret"});
    let denied = [
        json!({"text": ["Done"], "structuredContent": {"result": secret.to_string()}}),
        json!({"text": ["Done"], "structuredContent": {"result": [secret]}}),
        json!({"text": [format!("See {secret}"), r#"{"label":"public"}"#]}),
        json!({"text": [r#"{"label":"public"}"#, r#"{"label":"secret", "#]}),
        json!({"text": [r#"{"label":"public"}"#], "_meta": {"a": secret}}),
        json!({"text": [r#"label: secret {"page":1}"#]}),
        json!({"text": ["label: secret"], "structuredContent": {"result": "label: secret"}}),
        json!({"text": ["label: secret", {"type": "resource_link", "uri": "x:1"}]}),
    ];
    let allowed =
        json!({"text": [r#"{"label":"public"}"#], "structuredContent": {"result": r#"{"label":"public"}"#}});
    for rule in ["forbid: {result: label, equals: secret}", "require: {result: label, equals: public}"] {
        let cases = denied.iter().map(|payload| (response(payload), "deny"));
        decides(&on_responses(rule), cases.chain([(response(&allowed), "allow")]));
    }
    let prose = |text: &str| response(&json!({"text": [text], "structuredContent": {"result": "fine"}}));
    decides(
        &on_responses("forbid: {result: '**', contains: secret}"),
        [(prose("a secret"), "deny"), (prose("fine"), "allow")],
    );
}

#[test]
fn dropping_the_only_json_does_not_free_its_rendering() {
    let policy = compiled(&spec(
        "egress",
        "rules: [{name: a, drop: structured_content}, {name: b, remove: {result: pin}}]",
    ));
    decides(
        &policy,
        [(response(&json!({"text": ["The pin is 7"], "structuredContent": {"pin": 7}})), "deny")],
    );
}

#[test]
fn a_plain_error_gives_its_cause_and_nothing_else() {
    let error = |text: &str| response(&json!({"isError": true, "text": [block(text)]}));
    for rule in ["remove: {result: salary}", "forbid: {result: salary, min: 1}"] {
        let said =
            answers(&on_responses(rule), &[error("Ann (120000) Not Found"), error("Ann earns 120000")]);
        let reason = |cause| {
            format!(
                r#"denies: "The tool failed ({cause}). The rule rule withholds its error message, because it can only read JSON.""#
            )
        };
        assert_eq!(
            said.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["not found", "no common cause"].map(reason)
        );
    }
}
