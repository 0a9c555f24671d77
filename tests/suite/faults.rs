//! `verify` must be able to fail: each of these faults in the Rego is found at the default case count.

use gatewright_emit as emit;
use gatewright_verify::agree::{Options, check};
use gatewright_verify::{Answer, DEFAULT_CASES};

use crate::support::{CATALOGUE, on_requests};

const FREEZE: &str = "monday/freeze-destructive-ops";
const COMPANION: &str = "gusto/redact-financial-ids/companion";

/// What goes wrong, in which policy, and the text that is replaced to make it so.
const FAULTS: &[(&str, &str, &str, &str)] = &[
    (
        "groups taken from an object",
        FREEZE,
        "\tis_array(value)\n} else := [value]",
        "\tis_array([value])\n} else := [value]",
    ),
    ("a missing name field", FREEZE, r#", "tool_metadata"]"#, "]"),
    ("the legacy hook field ignored", FREEZE, r#"["action", "kind", "mode"]"#, r#"["action", "mode"]"#),
    ("mode ignored", FREEZE, r#""output": "egress""#, r#""x": "egress""#),
    ("names in exact case", FREEZE, "lower(visible(name))", "visible(name)"),
    ("invisible characters kept", FREEZE, r"\x{200B}-\x{200F}", ""),
    ("a dot is no separator", FREEZE, r#"".": "_", "#, ""),
    ("a suffix needs no separator", "gusto/fence-comp-payroll-reads", "`(?:^|[-./:_])$`", "`$`"),
    (
        "an exact name may go on",
        "gusto/default-deny-unknown-tools",
        "if name in names",
        "if strings.any_prefix_match(name, names)",
    ),
    ("a prefix takes one separator only", "gusto/default-deny-unknown-tools", "{1,8}", "{1}"),
    ("an unnamed tool passes", FREEZE, r#"if tool.folded == """#, r#"if tool.folded == " ""#),
    ("groups in any case", FREEZE, "in_case_of(identity, group) in", "lower(in_case_of(identity, group)) in"),
    ("a reason cut too late", FREEZE, "0, 64)", "0, 65)"),
    ("resources treated as tools", FREEZE, r#", "resource_pre_fetch", "resource_post_fetch"}"#, "}"),
    ("a grant to a disguised name", "monday/default-deny-unknown-tools", "[-./0-9:A-Z_a-z]+", ".+"),
    ("camelCase not split", "gusto/freeze-payroll-writes", "`([0-9a-z])([A-Z])`", "`^(x)(x)$`"),
    (
        "Unicode folding of groups",
        "monday/redact-board-pii",
        "strings.replace_n(small_letters, name)",
        "lower(name)",
    ),
    ("a token in a key passes", COMPANION, "count(path) - 1, count(path)", "0, 0"),
    (
        "an encoded token passes",
        COMPANION,
        "some spelling in spellings",
        "some spelling in array.slice(spellings, 0, 1)",
    ),
    (
        "a bound off by one",
        "quickbooks/gate-money-movement",
        "number_of(value) <= bound",
        "number_of(value) < bound",
    ),
    ("a clamp off by one", "airtable/cap-bulk-record-reads", r#""max": 50"#, r#""max": 51"#),
    (
        "keys in exact case only",
        "servicenow/force-internal-comments",
        "lower(step) == lower(key)",
        "step == key",
    ),
    (
        "a failed edit is skipped",
        "servicenow/force-internal-comments",
        r#"{["refused", reason]}"#,
        "[value, reason][0]",
    ),
    ("an absent value passes a require", "hubspot/read-only-except-call-notes", "\thas_value(items)\n", ""),
    ("unreadable passes a forbid", "monday/fence-sensitive-boards", r#"!= "no""#, r#"== "yes""#),
    (
        "brackets not checked",
        "jira/deny-view-search-sensitive-projects",
        "\tis_balanced(head, template.quoting)\n",
        "",
    ),
];

/// As [`FAULTS`], for a policy of one rule.
const FAULTS_IN_RULES: &[(&str, &str, &str, &str)] = &[
    (
        "a blank claim is readable",
        "require: {arg: a, starts_with: {claim: a}}",
        r#"trim_space(text_of(value)) != """#,
        "value != {}",
    ),
    (
        "a list equals its member",
        "require: {arg: a, equals: {claim: a}}",
        "[value] := operands(items)",
        "value := operands(items)[0]",
    ),
    (
        "a claim leaves its quotes",
        r#"wrap: {arg: q, with: "'{claim.a}' ({value})"}"#,
        r#"`['"\x60\\"#,
        r#"`["\x60\\"#,
    ),
    (
        "a deadline includes its moment",
        "require: {before: 2027-03-01}",
        "clock(0) < instant",
        "clock(0) <= instant",
    ),
    ("hours in UTC", "require: {hours: 9-17, zone: Europe/Berlin}", "schedule.zone]", r#""UTC"]"#),
    ("an offset's sign ignored", "require: {arg: a, within: 1h}", r#"startswith(zone, "-")"#, "false"),
    ("a date rounded out of its range", "clamp: {arg: a, within: 7d}", "(unit - 1)", "0"),
    ("a coerced number passes", "forbid: {arg: a, in: [1234]}", "0[BbOoXx]", "0[Bb]"),
    (
        "a monitored edit is not reported",
        "mode: monitor, clamp: {arg: a, max: 5}",
        "json.marshal(after) != json.marshal(before)",
        "json.marshal(after) != json.marshal(after)",
    ),
];

#[test]
fn each_seeded_fault_is_caught() {
    let of_catalogue = |id: &str| {
        CATALOGUE
            .policies
            .iter()
            .flat_map(|policy| policy.with_companion())
            .find(|policy| policy.id() == id)
            .unwrap()
    };
    let of_rules: Vec<_> = FAULTS_IN_RULES.iter().map(|(_, rule, ..)| on_requests(rule)).collect();
    let (faults, policies) = (
        [FAULTS, FAULTS_IN_RULES].concat(),
        FAULTS.iter().map(|(_, id, ..)| of_catalogue(id)).chain(&of_rules),
    );
    let faulty = faults.iter().zip(policies).map(|((fault, _, right, wrong), policy)| {
        let code = emit::rego::policy(policy);
        assert!(code.contains(right), "{fault}: the Rego has no {right:?}");
        (policy, code.replace(right, wrong))
    });
    let subjects: Vec<_> = faulty.collect();
    let subjects: Vec<_> = subjects.iter().map(|(policy, code)| (*policy, code.as_str())).collect();
    let outcomes =
        check(&subjects, &Options { cases: DEFAULT_CASES, seed: 1, compiled: None, progress: &|_| () })
            .unwrap();
    let missed: Vec<_> = faults
        .iter()
        .zip(&outcomes)
        .filter(|(_, outcome)| outcome.failure.is_none())
        .map(|(fault, _)| fault.0)
        .collect();
    assert!(missed.is_empty(), "{missed:?}");
    for (failure, (policy, _)) in outcomes.iter().filter_map(|outcome| outcome.failure.as_ref()).zip(subjects)
    {
        assert!(failure.input.len() < 260, "not shrunk: {}", failure.input);
        assert_eq!(failure.answers[0].1, Answer::native(policy, &failure.input));
        assert_ne!(failure.answers[0].1, failure.answers[1].1);
    }
}
