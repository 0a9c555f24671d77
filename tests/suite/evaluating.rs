//! `eval`, as a command.

use gatewright_tests::{Ran, Scratch};
use serde_json::json;

const DELETE: &str = r#"{"resource":{"name":"delete"}}"#;

fn eval(options: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    let scratch = Scratch::default();
    scratch.gatewright(&["init"]).succeeded();
    scratch.gatewright_with(&[&["eval", "specs/crm/protect-records.yaml"], options].concat(), stdin)
}

#[test]
fn documents_may_be_wrapped_spread_over_lines_or_side_by_side() {
    let stdin = format!(
        "\u{feff}{DELETE}\r\n\r\n{{\"input\": {DELETE}}}{DELETE} {:#}",
        json!({"resource": {"name": "} \" delete"}})
    );
    let ran = eval(&[], stdin);
    let first =
        r#"{"allow":false,"reason":"delete is for CRM admins.","reasons":["delete is for CRM admins."]}"#;
    assert_eq!(ran.succeeded().stdout.lines().take(3).collect::<Vec<_>>(), [first; 3]);
    assert_eq!(ran.stdout.lines().count(), 4);
}

#[test]
fn malformed_json_is_an_error_with_its_place() {
    for (bad, place) in [
        ("{\"a\": 1,\n \"b\" 2}", "line 3, column 6: expected a colon"),
        ("{\"a\":", "ends too early"),
        ("nope", "line 2, column 1"),
        ("{\"a\":\"\\x\"}", "bad escape"),
    ] {
        let ran = eval(&[], format!("{DELETE}\n{bad}"));
        assert_eq!(ran.exited(2).said(place).stdout.lines().count(), 1);
    }
    eval(&[], b"{\"a\":\"\xff\"}").exited(2).said("invalid UTF-8");
}

#[test]
fn what_is_no_object_is_denied() {
    assert_eq!(eval(&[], "[]\nnull\n\"x\"\n7").succeeded().stdout.matches("is not a JSON object").count(), 8);
}

#[test]
fn the_limits_are_exact() {
    let nested = |depth: usize| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    eval(&[], nested(128)).succeeded();
    eval(&[], nested(129)).exited(2).said("deeper than 128");
    eval(&[], "[".repeat(5_000_000)).exited(2).said("deeper than 128");
    let sized = |size: usize| format!("{{\"a\":\"{}\"}}\n", "x".repeat(size - 8));
    eval(&[], sized(64 << 20)).succeeded();
    eval(&[], sized((64 << 20) + 1)).exited(2).said("larger than 64 MiB");
}

#[test]
fn explain_says_what_decided_and_why() {
    let findings = eval(&["--explain"], DELETE).json()["explain"].clone();
    assert_eq!((&findings[0]["name"], &findings[0]["result"]), (&json!("deletes"), &json!("denied")));
    assert_eq!(findings[0]["why"], "delete is in the tier, which is for members of `crm-admins`");
    eval(&["--explain"], r#"{"resource":{"name":"list"}}"#)
        .said(r#""name":"small-pages","result":"changed""#);

    let scratch = Scratch::default();
    scratch.gatewright(&["init", "--from", "monday"]).succeeded();
    let call = |groups| json!({"mode": "output", "resource": {"name": "search"}, "subject": {"claims": {"groups": groups}}, "payload": {"text": "a@example.org"}});
    let explain = |groups| {
        scratch.gatewright_with(&["eval", "--pipeline", "monday", "--explain"], call(groups).to_string())
    };
    explain("x").said("found email").said("the call is not ingress");
    explain("pii-full").said("; the caller is in `pii-full`");
}
