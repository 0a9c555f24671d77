use super::project;
use crate::support::spec;

/// The messages of `check`, apart from those on a `when` that a caller can skip.
fn warnings(body: &str) -> Vec<String> {
    let report = project("ingress", body).gatewright(&["check", "--format", "json"]).succeeded().json();
    let messages =
        report["diagnostics"].as_array().unwrap().iter().map(|one| one["message"].as_str().unwrap());
    messages.filter(|message| !message.contains("leaving out")).map(str::to_owned).collect()
}

#[test]
fn each_fault_gets_one_warning() {
    let cases = [
        (
            "tiers: [{name: a, tools: {word: get}, allow: nobody}, {name: b, tools: {exact: get_x}, allow: nobody}]",
            "the tier `b` is never reached",
        ),
        (
            "tiers: [{name: a, tools: {exact: get_x}, allow: everyone}, {name: b, tools: {exact: get_x}, allow: nobody}]",
            "the tier `b` is never reached, except by odd spellings of its tools",
        ),
        (
            "rules: [{name: r, forbid: {all: [{before: 2100-01-01}, {after: 2101-01-01}]}}]",
            "the rule `r` never fires",
        ),
        (
            "rules: [{name: r, unless: {any: [{before: 2101-01-01}, {after: 2100-01-01}]}, remove: {arg: n}}]",
            "this exempts every call that the rule `r` would act on",
        ),
        (
            "rules: [{name: r, when: {arg: n, min: 5}, unless: {not: {arg: n, min: 1}}, require: {groups: a}}]",
            "this exempts no call from the rule `r`",
        ),
        (
            "rules: [{name: r, unless: {arg: n, max: 9}, require: {arg: n, max: 9}}]",
            "this exempts no call from the rule `r`",
        ),
        (
            "rules: [{name: r, require: {all: [{arg: n, equals: 1}, {arg: n, equals: 2}]}}]",
            "the rule `r` always fires",
        ),
        (
            "rules: [{name: a, forbid: {arg: n, min: 5}}, {name: b, tools: {word: pay}, forbid: {arg: n, min: 9}}]",
            "the rule `b` adds nothing: each call that it acts on is denied by `a`",
        ),
        (
            "rules: [{name: a, forbid: {arg: n, min: 5}}, {name: b, forbid: {arg: n, min: 5}}]",
            "the rule `b` adds nothing: each call that it acts on is denied by `a`",
        ),
        (
            "tiers: [{name: t, tools: {word: pay}, allow: {groups: a}}]\n\
             rules: [{name: r, tools: {word: pay}, unless: {groups: a}, clamp: {arg: n, max: 5}}]",
            "the rule `r` adds nothing: each call that it acts on is denied by the tiers",
        ),
    ];
    for (body, warning) in cases {
        assert_eq!(warnings(body), [warning], "{body}");
    }
}

#[test]
fn what_only_looks_like_a_fault_gets_none() {
    for body in [
        // The sample names of `b` are all decided, but `get_y_x` is not.
        "tiers: [{name: a, tools: {exact: [get_x, get_zqx]}, allow: nobody}, {name: b, tools: {glob: get_*x}, allow: nobody}]",
        "tiers: [{name: a, mode: monitor, tools: {word: get}, allow: nobody}, {name: b, tools: {exact: get_x}, allow: nobody}]",
        "rules: [{name: a, mode: monitor, forbid: {arg: n, min: 5}}, {name: b, forbid: {arg: n, min: 9}}]",
        "rules: [{name: a, unless: {groups: x}, forbid: {arg: n, min: 5}}, {name: b, forbid: {arg: n, min: 9}}]",
        // A list may hold a value for each test.
        "rules: [{name: r, forbid: {all: [{arg: n, equals: 1}, {arg: n, equals: 2}]}}]",
    ] {
        assert_eq!(warnings(body), [""; 0], "{body}");
    }
}

#[test]
fn a_pipeline_member_that_cancels_a_grant_is_named() {
    let scratch = project(
        "ingress",
        "tiers: [{name: t, tools: {exact: [delete_item, move_item]}, allow: {groups: admins}}]",
    );
    scratch.write("specs/gatewright.yaml", "pipelines: {both: [app/sample, app/other]}");
    let with_other = |allow: &str| {
        let tiers = format!("tiers: [{{name: u, tools: {{word: delete}}, allow: {allow}}}]");
        scratch
            .write("specs/other.yaml", spec("ingress", &tiers).replace("sample", "other"))
            .gatewright(&["check", "--strict"])
    };
    with_other("nobody")
        .exited(1)
        .said("the tier `t` of app/sample admits nobody to `delete_item`\n")
        .said("`app/other:u`");
    // A caller may be in both groups.
    with_other("{groups: owners}").succeeded();
}
