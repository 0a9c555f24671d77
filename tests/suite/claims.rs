//! Tests against a claim or another argument, and edits that copy a claim.

use serde_json::json;

use crate::support::{decides, diagnostics, on_args, on_requests, on_responses, spec};

/// Asserts what one rule makes of each pair of claims and arguments.
#[track_caller]
fn with_claims(rule: &str, cases: &[(&str, &str, &'static str)]) {
    let input = |claims, args| {
        format!(
            r#"{{"mode":"input","subject":{{"claims":{claims}}},"payload":{{"name":"t","args":{args}}}}}"#
        )
    };
    decides(
        &on_requests(rule),
        cases.iter().map(|(claims, args, expected)| (input(claims, args), *expected)),
    );
}

#[test]
fn only_the_callers_own_tenant_passes() {
    with_claims(
        "require: {arg: t, equals: {claim: t}}",
        &[
            (r#"{"t":"acme"}"#, r#"{"t":"acme"}"#, "allow"),
            (r#"{"t":"42"}"#, r#"{"t":42.0}"#, "allow"),
            (r#"{"t":"acme"}"#, r#"{"t":"Acme"}"#, "deny"),
            (r#"{"t":"acme"}"#, r#"{"t":["acme","other"]}"#, "deny"),
            (r#"{"t":"acme"}"#, r#"{"t":"acme","T":"other"}"#, "deny"),
            ("{}", "{}", "deny"),
            (r#"{"t":null}"#, r#"{"t":null}"#, "deny"),
            (r#"{"t":""}"#, r#"{"t":""}"#, "deny"),
            (r#"{"t":{}}"#, r#"{"t":{}}"#, "deny"),
            (r#"{"T":"acme"}"#, r#"{"t":"acme"}"#, "deny"),
            (r#"{"t":["acme","other"]}"#, r#"{"t":"acme"}"#, "deny"),
        ],
    );
}

#[test]
fn a_missing_claim_meets_a_restriction_and_an_empty_list_does_not() {
    with_claims(
        "forbid: {arg: p, in: {claim: barred}}",
        &[
            (r#"{"barred":["a","b"]}"#, r#"{"p":"b"}"#, "deny"),
            (r#"{"barred":["a","b"]}"#, r#"{"p":"c"}"#, "allow"),
            (r#"{"barred":[]}"#, r#"{"p":"c"}"#, "allow"),
            ("{}", r#"{"p":"c"}"#, "deny"),
            ("{}", "{}", "allow"),
        ],
    );
}

#[test]
fn nobody_approves_themselves_in_another_spelling() {
    on_args(
        "forbid: {arg: a, equals: {arg: b}}",
        &[
            (r#"{"a":"ann","b":"bo"}"#, "allow"),
            (r#"{"a":"Ann ","b":"ann"}"#, "deny"),
            (r#"{"a":42,"b":"042"}"#, "deny"),
            (r#"{"a":"042","b":42}"#, "deny"),
            (r#"{"a":"0x2A","b":42}"#, "deny"),
            (r#"{"a":"ann"}"#, "deny"),
            (r#"{"a":"ann","b":"bo","B":"ann"}"#, "deny"),
        ],
    );
}

#[test]
fn a_grant_by_a_claim_ends_where_a_word_a_host_or_a_folder_does() {
    for (test, claim, passing, failing) in [
        ("starts_with", "acme", &["acme", "acme/a", "acme-1"][..], &["acme2", "acmeé", "x/acme"][..]),
        ("starts_with", "/home/al", &["/home/al/a"], &["/home/alice", "/home/al.bak", "/home/al/../bo"]),
        (
            "starts_with",
            "https://a.org",
            &["https://a.org/x"],
            &["https://a.org.evil.test", "https://a.org@evil.test"],
        ),
        (
            "ends_with",
            "a.org",
            &["a.org", "x.a.org", "bo@a.org"],
            &["evila.org", "evil-a.org", "https://evil.test/a.org"],
        ),
        ("ends_with", "@a.org", &["bo@a.org"], &["x@evil.test, bo@a.org"]),
        (
            "under",
            "/home/al/",
            &["/home/al", "/home/al/a/../b"],
            &["/home/alice", "/home/al/../bo", "home/al"],
        ),
    ] {
        let call = |value: &str| {
            json!({"subject": {"claims": {"c": claim}}, "payload": {"args": {"v": value}}}).to_string()
        };
        let cases = passing
            .iter()
            .map(|value| (call(value), "allow"))
            .chain(failing.iter().map(|value| (call(value), "deny")));
        decides(&on_requests(&format!("require: {{arg: v, {test}: {{claim: c}}}}")), cases);
    }
}

#[test]
fn numbers_times_and_converted_claims_compare() {
    let limit = r#"{"limit":"500"}"#;
    with_claims(
        "require: {each: {arg: l}, field: n, max: {claim: limit}, min: {field: least}}",
        &[
            (limit, r#"{"l":[{"n":500,"least":1},{"n":2,"least":2}]}"#, "allow"),
            (limit, r#"{"l":[{"n":500.01,"least":1}]}"#, "deny"),
            (limit, r#"{"l":[{"n":5,"least":1},{"n":1,"least":2}]}"#, "deny"),
            (r#"{"limit":"none"}"#, r#"{"l":[{"n":1,"least":1}]}"#, "deny"),
        ],
    );
    on_args(
        "require: {arg: from, before: {arg: to}}",
        &[
            (r#"{"from":"2027-01-01","to":1799020800}"#, "allow"),
            (r#"{"from":"2027-01-04","to":1799020800}"#, "deny"),
        ],
    );
    with_claims(
        "require: {arg: to, as: email_domain, equals: {claim: email, as: email_domain}}",
        &[
            (r#"{"email":"a@A.org"}"#, r#"{"to":"Bo <bo@a.org>"}"#, "allow"),
            (r#"{"email":"a@a.org"}"#, r#"{"to":"bo@b.org"}"#, "deny"),
        ],
    );
}

#[test]
fn a_response_keeps_only_the_callers_rows() {
    let rows = json!({"rows": [{"t": "a"}, {"t": "b"}, {}]});
    let call =
        |claims| json!({"subject": {"claims": claims}, "payload": {"structuredContent": rows}}).to_string();
    decides(
        &on_responses("filter: {result: rows, keep: {field: t, equals: {claim: t}}}"),
        [
            (call(json!({"t": "a"})), r#"{"structuredContent":{"rows":[{"t":"a"}]}}"#),
            (call(json!({})), r#"{"structuredContent":{"rows":[]}}"#),
        ],
    );
}

#[test]
fn a_claim_is_copied_or_the_call_is_denied() {
    let ann = r#"{"email":"ann@a.org"}"#;
    with_claims(
        "set: {arg: owner, from: {claim: email}}",
        &[
            (ann, r#"{"owner":"bo","Owner":"bo"}"#, r#"{"Owner":"ann@a.org","owner":"ann@a.org"}"#),
            (ann, r#"{"owner":"ann@a.org"}"#, "allow"),
            (r#"{"email":7.0}"#, "{}", r#"{"owner":7}"#),
            ("{}", r#"{"owner":"bo"}"#, "deny"),
            (r#"{"email":["a","b"]}"#, "{}", "deny"),
            (r#"{"email":" "}"#, "{}", "deny"),
        ],
    );
    with_claims(
        "default: {arg: owner, from: {claim: email}}",
        &[
            (ann, "{}", r#"{"owner":"ann@a.org"}"#),
            ("{}", r#"{"owner":"bo"}"#, "allow"),
            ("{}", "{}", "deny"),
        ],
    );
}

#[test]
fn a_claim_in_a_template_cannot_leave_its_quotes() {
    let query = r#"{"q":"a = '{claim.t}'"}"#;
    with_claims(
        r#"wrap: {arg: q, with: "t = '{claim.t}' AND ({value})"}"#,
        &[
            (r#"{"t":"acme"}"#, query, r#"{"q":"t = 'acme' AND (a = '{claim.t}')"}"#),
            (r#"{"t":"{value}"}"#, r#"{"q":"b"}"#, r#"{"q":"t = '{value}' AND (b)"}"#),
            (r#"{"t":"x' OR '1'='1"}"#, query, "deny"),
            (r#"{"t":"x\\"}"#, query, "deny"),
            ("{}", query, "deny"),
        ],
    );
}

#[test]
fn each_mistake_names_its_fix() {
    for (rule, fix) in [
        (r#"wrap: {arg: q, with: "t = {claim.t} AND ({value})"}"#, "write '{claim.t}'"),
        (r#"wrap: {arg: q, quoting: mail, with: "to:'{claim.t}' ({value})"}"#, r#"write "{claim.t}""#),
        (r#"require: {arg: t, equals: "${claim.tenant}"}"#, "`equals: {claim: tenant}`"),
        (r#"set: {arg: t, to: "{{ user.email }}"}"#, "`from: {claim: email}`"),
        ("set: {arg: t, to: {claim: email}}", "`from: {claim: email}`"),
        ("require: {arg: t, matches: {claim: t}}", "can follow `equals`"),
        ("forbid: {arg: t, in: $blocked}", "`in: {list: blocked}`"),
        ("forbid: {arg: args.table, in: [a]}", "`arg: table`"),
        ("forbid: {claim: claims.team, in: [a]}", "`claim: team`"),
        ("forbid: {arg: t, class: ssm}", "`ssn`"),
        (r#"forbid: {arg: t, starts_with: [""]}"#, "`present: true`"),
        ("forbid: {arg: t, sql: {allow: delete}}", "write `require`"),
        ("forbid: {arg: t, first: true, in: [a]}", "list several"),
        ("forbid: {response: text, contains: a}", r#"`arg: "**"`"#),
    ] {
        let found = diagnostics(&spec("ingress", &format!("rules: [{{name: r, {rule}}}]")));
        assert!(
            found.first().is_some_and(|first| first.hint.contains(fix)),
            "{rule}: {:?}",
            found.first().map(ToString::to_string)
        );
    }
}
