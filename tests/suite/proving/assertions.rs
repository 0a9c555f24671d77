use gatewright_tests::{Scratch, root};
use serde_json::Value;

use super::project;
use crate::support::spec;

const PAYMENTS: &str = "tiers: [{name: pay, tools: {word: payment}, allow: {groups: finance}}]";

/// Each assertion is the inside of a flow map.
fn asserting<'s>(scratch: &'s Scratch, subject: &str, assertions: &[&str]) -> &'s Scratch {
    let lines =
        assertions.iter().enumerate().map(|(index, body)| format!("  - {{name: a{index}, {body}}}\n"));
    scratch.write(
        "specs/assertions.yaml",
        format!("version: 1\n{subject}\nassertions:\n{}", String::from_iter(lines)),
    )
}

/// Asserts each verdict, and that `eval` decides each refuting call as `prove` says.
#[track_caller]
fn verdicts(direction: &str, body: &str, cases: &[(&str, &str)]) {
    let scratch = project(direction, body);
    let (assertions, expected): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    let ran = asserting(&scratch, "app: app", &assertions).gatewright(&["prove", "--format", "json"]);
    let report = ran.exited(i32::from(expected.iter().any(|verdict| *verdict != "proved"))).json();
    let results = report["assertions"].as_array().unwrap();
    assert_eq!(results.len(), cases.len(), "{report}");
    for (result, (assertion, verdict)) in results.iter().zip(cases) {
        assert_eq!(result["verdict"], *verdict, "{assertion}: {result}");
        assert_eq!(result["warning"], Value::Null, "{assertion}");
        if let Some(input) = result["counterexample"]["input"].as_str() {
            let now = result["counterexample"]["now"].as_str().unwrap_or("now");
            let decision = scratch.gatewright_with(&["eval", "app/sample", "--now", now], input).json();
            assert_eq!(decision["allow"], result["counterexample"]["allow"], "{input}");
        }
    }
}

#[test]
fn a_denial_covers_doubtful_calls_and_a_grant_only_certain_ones() {
    verdicts(
        "ingress",
        PAYMENTS,
        &[
            ("tools: {suffix: create_payment}, unless: {groups: finance}, expect: deny", "proved"),
            ("tools: {word: [payment, refund]}, unless: {groups: finance}, expect: deny", "refuted"),
            ("tools: {word: payment}, expect: deny", "refuted"),
            ("tools: {word: payment}, when: {groups: finance}, expect: allow", "proved"),
            ("tools: {exact: get_ticket}, when: {groups: support}, expect: allow", "proved"),
            ("tools: {prefix: get}, when: {groups: support}, expect: allow", "refuted"),
        ],
    );
}

#[test]
fn a_back_door_refutes() {
    let rule = "{name: r, unless: {arg: sql, contains: '/*ok*/'}, forbid: {arg: sql, contains: drop}}";
    verdicts(
        "ingress",
        &format!("rules: [{rule}]"),
        &[
            ("forbid: {arg: sql, contains: drop}", "refuted"),
            ("unless: {arg: sql, contains: '/*ok*/'}, forbid: {arg: sql, contains: drop table}", "proved"),
        ],
    );
}

#[test]
fn a_condition_is_about_the_call_after_its_edits() {
    let inside = "require: {arg: [to, bcc], as: email_domain, in: [example.com]}";
    for (edit, verdict) in [
        ("set: {arg: subject, to: hello}", "proved"),
        ("set: {arg: bcc, to: archive@example.com}", "proved"),
        ("set: {arg: bcc, to: archive@example.net}", "refuted"),
        ("set: {arg: BCC, to: archive@example.net}", "refuted"),
        ("default: {arg: bcc, to: archive@example.net}", "refuted"),
        ("remove: {arg: to}", "refuted"),
    ] {
        verdicts(
            "ingress",
            &format!("rules: [{{name: r, {inside}}}, {{name: e, {edit}}}]"),
            &[(inside, verdict)],
        );
    }
    verdicts(
        "ingress",
        "rules: [{name: a, clamp: {arg: n, max: 50}}, {name: b, clamp: {arg: m, max: 50, default: 9}}]",
        &[
            ("require: {arg: n, max: 50, optional: true}", "proved"),
            ("require: {arg: n, max: 50}", "refuted"),
            ("require: {arg: m, max: 50}", "proved"),
            ("require: {arg: m, max: 49}", "refuted"),
            ("forbid: {arg: m, min: 51}", "proved"),
            ("forbid: {arg: m, min: 50}", "refuted"),
        ],
    );
}

#[test]
fn an_edit_that_cannot_be_followed_is_unknown() {
    let filter = "rules: [{name: r, filter: {arg: tags, drop: {equals: secret}}}]";
    verdicts("ingress", filter, &[("forbid: {arg: tags, equals: secret}", "unknown")]);
    // What is left of a number that is cut short is not found.
    let cuts = "rules: [{name: a, truncate: {result: note, max: 10}}, {name: b, redact: {classes: us_ssn}}]";
    let scratch = project("egress", cuts);
    asserting(&scratch, "app: app", &["masks: us_ssn"]).gatewright(&["prove"]).exited(1).said("0 proved");
}

#[test]
fn a_class_must_be_masked_everywhere_and_for_everyone() {
    let asserted = "unless: {groups: privacy}, masks: [us_ssn]";
    for (rule, verdict) in [
        ("unless: {groups: privacy}, redact: {classes: [email, us_ssn], token: X}", "proved"),
        ("unless: {groups: [privacy, interns]}, redact: {classes: us_ssn}", "refuted"),
        ("tools: {word: get}, redact: {classes: us_ssn}", "refuted"),
        ("redact: {classes: email}", "refuted"),
        ("redact: {classes: us_ssn, at: customer}", "refuted"),
        ("redact: {classes: us_ssn, keep: {last: 4}}", "refuted"),
        ("redact: {classes: us_ssn, except: {values: [123-45-6789]}}", "refuted"),
        ("mode: monitor, redact: {classes: us_ssn}", "refuted"),
    ] {
        verdicts("egress", &format!("rules: [{{name: r, {rule}}}]"), &[(asserted, verdict)]);
    }
    let keeps = "rules: [{name: r, redact: {classes: us_ssn, keep: {last: 4}}}]";
    verdicts(
        "egress",
        keeps,
        &[("masks: us_ssn, keep: {last: 4}", "proved"), ("masks: us_ssn, keep: {last: 3}", "refuted")],
    );
}

#[test]
fn a_grant_is_refuted_by_a_withheld_response() {
    let scratch = project("ingress", PAYMENTS);
    let withholds = spec("egress", "tiers: [{name: t, tools: {word: ticket}, allow: {groups: admins}}]");
    scratch.write("specs/other.yaml", withholds.replace("sample", "other"));
    scratch.write("specs/gatewright.yaml", "pipelines: {both: [app/sample, app/other]}");
    let reads = ["tools: {exact: get_ticket}, when: {groups: support}, expect: allow"];
    asserting(&scratch, "policy: app/sample", &reads).gatewright(&["prove"]).succeeded();
    asserting(&scratch, "pipeline: both", &reads)
        .gatewright(&["prove"])
        .exited(1)
        .said("denied by app/other:t");
    for part in ["specs/assertions.yaml", "specs/other.yaml"] {
        scratch.gatewright(&["prove", part]).exited(1).said("1 refuted");
    }
}

#[test]
fn lists_groups_and_modes_are_those_of_the_environment() {
    let scratch =
        project("ingress", "rules: [{name: r, unless: {groups: ops}, require: {arg: to, in: {list: own}}}]");
    let environments = "{dev: {lists: {own: [a, c]}}, trial: {mode: monitor}}";
    scratch.write(
        "specs/gatewright.yaml",
        format!("groups: {{ops: [IT]}}\nlists: {{own: [a], safe: [a, b]}}\nenvironments: {environments}"),
    );
    asserting(&scratch, "app: app", &["unless: {groups: ops}, require: {arg: to, in: {list: safe}}"]);
    scratch.gatewright(&["prove", "--strict"]).succeeded();
    scratch.gatewright(&["prove", "--env", "dev"]).exited(1).said(r#""to":"c""#);
    scratch.gatewright(&["prove", "--env", "trial"]).exited(1).said("refuted");
}

#[test]
fn an_assertion_that_says_nothing_gets_a_warning() {
    let scratch = project("ingress", PAYMENTS);
    scratch.gatewright(&["prove"]).succeeded().said("there are no assertions");
    scratch.gatewright(&["prove", "--strict"]).exited(1);
    for (assertion, warning) in [
        ("when: {groups: a}, unless: {groups: a}, expect: allow", "covers no call"),
        ("forbid: {all: [{before: 2100-01-01}, {after: 2101-01-01}]}", "holds of any policy"),
        (
            "tools: {word: payment}, unless: {groups: finance}, forbid: {arg: n, min: 5}",
            "every call that it covers is denied",
        ),
    ] {
        asserting(&scratch, "app: app", &[assertion]).gatewright(&["prove"]).succeeded().said(warning);
        scratch.gatewright(&["prove", "--strict"]).exited(1);
    }
}

#[test]
fn mistakes_have_a_position() {
    let scratch = project("ingress", PAYMENTS);
    for (subject, assertion, message, place) in [
        ("app: ap", "expect: deny", "did you mean `app`?", "2:6"),
        ("", "expect: deny", "does not say what it is about", "4:12"),
        ("app: app", "tools: {word: a}", "promises nothing", "4:12"),
        ("app: app", "expect: deny, masks: email", "two promises", "4:30"),
        ("app: app", "expct: deny", "did you mean `expect`?", "4:16"),
        ("app: app", "masks: emial", "did you mean `email`?", "4:23"),
        ("app: app", "forbid: {result: a, equals: 1}", "a request has no result", "4:25"),
    ] {
        asserting(&scratch, subject, &[assertion]);
        for command in [&["prove"][..], &["check", "--strict"]] {
            scratch.gatewright(command).exited(1).said(message).said(&format!("assertions.yaml:{place}"));
        }
    }
}

#[test]
fn each_ci_format_reports_a_refutation_and_keeps_a_name_as_text() {
    let scratch = project("ingress", PAYMENTS);
    let assertion = r#"{name: "<b>\n::error::x", tools: {word: refund}, expect: deny}"#;
    scratch.write("specs/assertions.yaml", format!("version: 1\napp: app\nassertions: [{assertion}]"));
    let prove = |format| scratch.gatewright(&["prove", "--format", format]);
    let github = prove("github");
    github.exited(1).said("::error file=specs/assertions.yaml,line=3,").said("refund");
    assert_eq!(github.stdout.lines().filter(|line| line.starts_with("::")).count(), 1);
    assert_eq!(prove("sarif").exited(1).json()["runs"][0]["results"][0]["ruleId"], "assertion-error");
    prove("junit").exited(1).said(r#"tests="1" failures="1""#).said("&lt;b&gt; ::error::x");
    prove("text").exited(1).said("REFUTED  app app: <b> ::error::x");
}

#[test]
fn the_starter_and_the_catalogue_prove_their_assertions() {
    let scratch = Scratch::default();
    scratch.gatewright(&["init"]).succeeded();
    scratch.gatewright(&["prove", "--strict"]).succeeded().said("3 proved");
    assert!(scratch.read("generated/assertions.schema.json").contains("masks"));
    scratch.write(
        "specs/crm/protect-records.yaml",
        scratch.read("specs/crm/protect-records.yaml").replace("max: 50", "max: 51"),
    );
    scratch.gatewright(&["prove"]).exited(1).said("1 refuted");
    let catalogue = root().join("specs");
    for command in ["prove", "check"] {
        scratch.gatewright(&[command, "--strict", catalogue.to_str().unwrap()]).succeeded();
    }
}

#[test]
fn a_promise_holds_after_any_approval_and_any_earlier_calls() {
    let rules = "rules:
  - {name: ask, tools: {word: refund}, unless: {arg: amount, max: 500}, approve: {by: caller}}
  - {name: budget, tools: {word: pay}, limit: {sum: {arg: amount}, max: 5000, per: 1d}}
  - {name: read, tools: {exact: read}, mark: {name: untrusted, for: 1h}}
  - {name: closed, tools: {exact: post}, forbid: {marked: untrusted}}";
    verdicts(
        "ingress",
        rules,
        &[
            ("tools: {exact: refund}, unless: {arg: amount, max: 500}, expect: approval", "proved"),
            ("tools: {exact: refund}, expect: approval", "refuted"),
            ("tools: {exact: refund}, unless: {arg: amount, max: 500}, expect: deny", "refuted"),
            ("tools: {exact: refund}, require: {arg: amount, max: 500}", "refuted"),
            ("tools: {exact: refund}, expect: allow", "refuted"),
            ("tools: {exact: refund}, when: {arg: amount, max: 500}, expect: allow", "proved"),
            ("tools: {exact: pay}, require: {arg: amount, as: number, min: 0}", "proved"),
            ("tools: {exact: pay}, when: {arg: amount, equals: 1}, expect: allow", "refuted"),
            ("tools: {exact: post}, when: {marked: untrusted}, expect: deny", "proved"),
            ("tools: {exact: post}, expect: deny", "refuted"),
            ("tools: {exact: post}, expect: allow", "refuted"),
        ],
    );
}
