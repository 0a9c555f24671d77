//! What real servers make of a call: coerced numbers, keys in other styles, mail headers, fallbacks and prose.

use serde_json::json;

use crate::support::{decides, on_args, on_requests, on_responses, request, response};

#[test]
fn a_number_that_a_server_would_coerce_meets_a_restriction() {
    let coerced = [
        "0x423A35C7",
        "0b101",
        "0o17",
        "1111111111abc",
        "1111111111.5",
        "1111111111.",
        "1.111111111e9",
        "1e999",
        "1,111,111,111",
        "１１１１１１１１１１",
        "1111111111.0000001",
        "1111111110.9999999",
    ];
    let others = ["2222222222", "board", "11111111112", "2.5", "2027-01-04", "10.0.0.1", "3f9a1c7b"];
    let call = |id: &str| request("t", &json!({"id": id}).to_string());
    let cases =
        || coerced.iter().map(|id| (call(id), "deny")).chain(others.iter().map(|id| (call(id), "allow")));
    decides(&on_requests("forbid: {arg: id, in: [1111111111]}"), cases());
    decides(&on_requests("fence: {arg: id, groups: {1111111111: [hr]}}"), cases());
    on_args("forbid: {arg: id, in: [treasury]}", &[(r#"{"id":"0x2A"}"#, "allow")]);
    on_args("forbid: {arg: n, equals: 0}", &[(r#"{"n":0.5}"#, "allow"), (r#"{"n":"0.5"}"#, "allow")]);
}

#[test]
fn an_empty_text_can_be_listed() {
    on_args(
        r#"forbid: {arg: q, as: trim, in: ["", "*"]}"#,
        &[(r#"{"q":" "}"#, "deny"), (r#"{"q":"a"}"#, "allow"), ("{}", "allow")],
    );
}

#[test]
fn a_restriction_on_keys_ignores_case_and_separators() {
    on_args(
        r#"forbid: {key: "**", in: [api_key, _id]}"#,
        &[
            (r#"{"a":{"apiKey":1}}"#, "deny"),
            (r#"{"API-KEY":1}"#, "deny"),
            (r#"{"_ID":1}"#, "deny"),
            (r#"{"id":1}"#, "allow"),
        ],
    );
    on_args(
        r#"forbid: {key: "*", as: name, ends_with: _account_no}"#,
        &[(r#"{"bankAccountNo":1}"#, "deny"), (r#"{"no":1}"#, "allow")],
    );
    on_args(
        r#"require: {key: "*", in: [page_size]}"#,
        &[(r#"{"page_size":1}"#, "allow"), (r#"{"pageSize":1}"#, "deny")],
    );
}

#[test]
fn only_the_first_argument_with_a_value_is_read() {
    on_args(
        "require: {arg: [a, b], first: true, equals: ok}",
        &[
            (r#"{"a":"ok","b":"bad"}"#, "allow"),
            (r#"{"a":"","b":"ok"}"#, "allow"),
            (r#"{"a":[],"b":"ok"}"#, "allow"),
            (r#"{"a":"bad","b":"ok"}"#, "deny"),
            (r#"{"A":"ok","b":"bad"}"#, "deny"),
            (r#"{"a":""}"#, "deny"),
        ],
    );
    on_args(
        "forbid: {arg: [a, b], first: true, equals: bad}",
        &[(r#"{"a":0,"b":"bad"}"#, "deny"), (r#"{"a":"x","b":"bad"}"#, "allow")],
    );
}

#[test]
fn a_line_break_cannot_add_a_header() {
    on_args(
        "require: {arg: cc, as: [split, email_domain], in: [a.org]}",
        &[
            (r#"{"cc":"b@a.org, c@a.org"}"#, "allow"),
            (r#"{"cc":["\r\n\r\n<b@a.org>"]}"#, "deny"),
            (r#"{"cc":"b@a.org,\nc@a.org"}"#, "deny"),
        ],
    );
    on_args(
        "require: {arg: subject, one_line: true, optional: true}",
        &[
            (r#"{"subject":"é\t"}"#, "allow"),
            ("{}", "allow"),
            (r#"{"subject":"a\rBcc: x"}"#, "deny"),
            (r#"{"subject":"a\u2028"}"#, "deny"),
        ],
    );
}

#[test]
fn a_query_is_quoted_as_its_language_says() {
    let wrap = |quoting: &str| format!("wrap: {{arg: q, with: '-in:spam ({{value}})', quoting: {quoting}}}");
    on_args(
        &wrap("mail"),
        &[
            (r#"{"q":"from:o'brien #1 http://a; b"}"#, r#"{"q":"-in:spam (from:o'brien #1 http://a; b)"}"#),
            (r#"{"q":"\"a)\""}"#, r#"{"q":"-in:spam (\"a)\")"}"#),
            (r#"{"q":"'a) OR (b'"}"#, "deny"),
            (r#"{"q":"a) OR (b"}"#, "deny"),
            (r#"{"q":"“(” a) OR (b “)”"}"#, "deny"),
            (r#"{"q":"\"a"}"#, "deny"),
        ],
    );
    on_args(
        &wrap("lucene"),
        &[(r#"{"q":"o'b \\( x"}"#, r#"{"q":"-in:spam (o'b \\( x)"}"#), (r#"{"q":"/a/"}"#, "deny")],
    );
    on_args(&wrap("sql"), &[(r#"{"q":"from:o'brien"}"#, "deny")]);
}

#[test]
fn a_condition_reads_a_responses_text_whether_it_is_json_or_not() {
    let cases = [
        (json!({"text": ["This is CONFIDENTIAL."]}), "deny"),
        (json!({"text": ["Plain words."]}), "allow"),
        (json!({"text": [{"type": "text", "text": "Found:\n{\"a\": \"CONFID\\u0045NTIAL\"}"}]}), "deny"),
        (json!({"text": ["a"], "structuredContent": {"b": ["CONFIDENTIAL"]}}), "deny"),
        (json!({"text": [{"type": "resource", "resource": {"uri": "a", "text": "CONFIDENTIAL"}}]}), "deny"),
        (json!({"text": [{"type": "image", "data": "CONFIDENTIAL"}]}), "allow"),
        (json!({"text": ["No such page."], "isError": true}), "allow"),
        (json!("CONFIDENTIAL"), "deny"),
    ];
    decides(
        &on_responses("forbid: {response: text, contains: CONFIDENTIAL}"),
        cases.map(|(payload, expected)| (response(&payload), expected)),
    );
}
