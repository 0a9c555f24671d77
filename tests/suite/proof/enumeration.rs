//! Small families of specs, with enough calls to tell any two of a family apart. The verdict on each pair must be the
//! one that trying every call gives.

use gatewright_analysis::diff;
use gatewright_core::CompiledPolicy;
use gatewright_eval::Context;
use gatewright_policy::Millis;
use serde_json::{Value, json};

use crate::policy;

/// Each text that joins one choice from every list.
fn product(lists: &[&[&str]]) -> Vec<String> {
    let extend = |texts: Vec<String>, list: &&[&str]| {
        texts.iter().flat_map(|text| list.iter().map(move |next| format!("{text}{next}"))).collect()
    };
    lists.iter().fold(vec![String::new()], extend)
}

/// Every text of up to `length` of these pieces.
fn texts(pieces: &[&str], length: usize) -> Vec<Value> {
    (0..=length).flat_map(|length| product(&vec![pieces; length])).map(Value::from).collect()
}

/// Calls whose argument `a` is each value, each pair of `paired`, and each odd shape.
fn calls_with(values: &[Value], paired: &[Value]) -> Vec<Value> {
    let pairs = paired
        .iter()
        .flat_map(|a| paired.iter().flat_map(move |b| [json!({"a": [a, b]}), json!({"a": a, "A": b})]));
    let odd = [json!({}), json!("x"), json!({"a": {}}), json!({"a": []}), json!({"a": "[NaN]"})];
    let alone = values.iter().flat_map(|value| [json!({"a": value}), json!({"A": value})]);
    alone
        .chain(pairs)
        .chain(odd)
        .map(|args| json!({"action": "tool_pre_invoke", "payload": {"name": "t", "args": args}}))
        .collect()
}

fn rules(conditions: &[&str]) -> Vec<String> {
    product(&[&["rules: [{name: r, "], &["forbid: {", "require: {"], conditions, &["}}]"]])
}

/// A text in angle brackets stands for a number that a float cannot hold.
fn as_json(call: &Value) -> String {
    call.to_string().replace("\"<", "").replace(">\"", "")
}

#[track_caller]
fn assert_exact(bodies: &[String], calls: &[Value]) {
    assert_exact_at(bodies, calls, &[0]);
}

#[track_caller]
fn assert_exact_at(bodies: &[String], calls: &[Value], times: &[Millis]) {
    let policies: Vec<_> = bodies.iter().map(|body| policy(body)).collect();
    let calls: Vec<_> =
        times.iter().flat_map(|time| calls.iter().map(|call| (*time, as_json(call)))).collect();
    let allowed = |policy: &CompiledPolicy| -> Vec<_> {
        let decide = |(time, call): &(Millis, String)| {
            policy.interpreter().in_context(Context::at(*time)).evaluate(call.as_bytes())
        };
        calls.iter().map(|call| decide(call).unwrap().is_allowed()).collect()
    };
    let tables: Vec<_> = policies.iter().map(allowed).collect();
    let mut wrong = Vec::new();
    for (old, new) in (0..bodies.len()).flat_map(|old| (0..bodies.len()).map(move |new| (old, new))) {
        let loosened =
            (0..calls.len()).find(|&call| !tables[old][call] && tables[new][call]).map(|call| &calls[call]);
        let found = diff::compare(Some(&policies[old]), Some(&policies[new]));
        let is_same = tables[old] == tables[new];
        if (found.is_same(), found.witnesses.is_empty(), found.is_never_looser)
            != (is_same, is_same, loosened.is_none())
        {
            let inputs = Vec::from_iter(found.witnesses.iter().map(|witness| &witness.input));
            wrong.push(format!(
                "{}\n{}\n  same: {is_same}, loosened: {loosened:?}\n  {inputs:?} {:?}",
                bodies[old], bodies[new], found.open
            ));
        }
    }
    println!("{} pairs on {} calls", bodies.len().pow(2), calls.len());
    assert!(wrong.is_empty(), "{} wrong verdicts:\n{}", wrong.len(), wrong[..wrong.len().min(6)].join("\n"));
}

#[test]
fn texts_are_compared_exactly() {
    let tests = [
        "equals: a",
        "in: [a, ab]",
        "matches: '^ab?$'",
        "starts_with: a",
        "matches: '^a'",
        "ends_with: b",
        "contains: ab",
        "contains: [a, b]",
        "matches: '[ab]'",
        r"matches: '\ba\b'",
        "starts_with: a, ends_with: b",
        "present: true",
        "equals: a, optional: true",
    ];
    let conditions = product(&[&["arg: a, "], &tests]);
    let mut bodies = rules(&Vec::from_iter(conditions.iter().map(String::as_str)));
    bodies.retain(|body| !(body.contains("forbid") && body.contains("optional")));
    bodies.extend(rules(&[
        "not: {arg: a, equals: a}",
        "all: [{arg: a, starts_with: a}, {arg: a, ends_with: b}]",
    ]));
    assert_exact(&bodies, &calls_with(&texts(&["a", "b", "x", " "], 4), &texts(&["a", "b", "x"], 2)));
}

#[test]
fn keys_in_another_case_are_compared_exactly() {
    let conditions =
        ["arg: a, equals: x", "arg: A, equals: x", "arg: [a, A], equals: x", "arg: A, present: true"];
    let values = ["x", "y"].map(Value::from);
    assert_exact(&rules(&conditions), &calls_with(&values, &values));
}

#[test]
fn numbers_are_compared_exactly() {
    let conditions = [
        "arg: a, min: 1",
        "arg: a, min: 2",
        "arg: a, max: 1",
        "arg: a, min: 1, max: 2",
        "arg: a, min: 2, max: 2",
        "all: [{arg: a, min: 1}, {arg: a, max: 2}]",
        "not: {arg: a, max: 1}",
        "arg: a, equals: 2",
        "arg: a, in: [1, 2]",
    ];
    let numbers = [json!(0), json!(1), json!(1.5), json!(2), json!(3)];
    let values = [
        &numbers[..],
        &["1", "2", "01", "02", "x", "<0.9999999999999999>", "<1.9999999999999999>", "<2.9999999999999999>"]
            .map(Value::from),
    ]
    .concat();
    assert_exact(&rules(&conditions), &calls_with(&values, &values));
}

#[test]
fn counts_are_compared_exactly() {
    let tests = [
        "max: 0",
        "max: 1",
        "max: 2",
        "max: 2.5",
        "min: 0",
        "min: 1",
        "min: 2",
        "min: 1.5",
        "in: [1, 2]",
        "min: 1, max: 2",
    ];
    let conditions = product(&[&["arg: a, as: count, "], &tests]);
    let lists: Vec<_> = (0..5).map(|length| json!(vec![1; length])).collect();
    assert_exact(
        &rules(&Vec::from_iter(conditions.iter().map(String::as_str))),
        &calls_with(&lists, &lists[..2]),
    );
}

#[test]
fn folders_are_compared_exactly() {
    let conditions =
        product(&[&["arg: a, under: "], &["/a", "/a/b", "[/a, /a/b]", "/ab", "a", "a/b", "[a, b]", "/"]]);
    let calls = calls_with(&texts(&["a", "b", "x", "/"], 6), &[]);
    for effect in ["forbid", "require"] {
        let bodies =
            conditions.iter().map(|condition| format!("rules: [{{name: r, {effect}: {{{condition}}}}}]"));
        assert_exact(&Vec::from_iter(bodies), &calls);
    }
}

#[test]
fn domains_are_compared_exactly() {
    let tests = [
        "in: [a.b]",
        "in: [a.b, a.a.b]",
        "ends_with: a.b",
        "ends_with: .a.b",
        "ends_with: [a.b, a.a.b]",
        "matches: 'a\\.b$'",
    ];
    let conditions = product(&[&["arg: a, as: email_domain, "], &tests]);
    let addresses = ["x", "u@a.b", "u@a.a.b", "u@x.a.b", "u@xa.b", "u@xa.a.b", "u@x.b"].map(Value::from);
    assert_exact(
        &rules(&Vec::from_iter(conditions.iter().map(String::as_str))),
        &calls_with(&addresses, &addresses),
    );
}

#[test]
fn members_are_compared_exactly() {
    let conditions = [
        "each: {arg: a}, field: k, equals: x",
        "each: {arg: a}, field: k, in: [x, y]",
        "each: {arg: a}, all: [{field: k, equals: x}, {field: m, equals: x}]",
        "each: {arg: a}, any: [{field: k, equals: x}, {field: k, equals: y}]",
        "each: {arg: a}, any: [{field: k, equals: x}, {groups: [g]}]",
        "all: [{each: {arg: a}, field: k, equals: x}, {each: {arg: a}, field: m, equals: x}]",
    ];
    let fields = [json!(null), json!("x"), json!("y"), json!("z"), json!(["x", "y"])];
    let members: Vec<_> =
        fields.iter().flat_map(|k| fields.iter().map(move |m| json!({"k": k, "m": m}))).collect();
    let as_caller = |call: &Value| {
        [json!(null), json!([]), json!(["g"])]
            .map(|groups| json!({"payload": call["payload"], "subject": {"claims": {"groups": groups}}}))
    };
    assert_exact(
        &rules(&conditions),
        &Vec::from_iter(calls_with(&members, &members).iter().flat_map(as_caller)),
    );
}

#[test]
fn wildcards_are_compared_exactly() {
    let tests = ["equals: x", "equals: x, optional: true", "in: [x, y]", "present: true"];
    let mut bodies = product(&[&["rules: [{name: r, require: {arg: a.*.k, "], &tests, &["}}]"]]);
    bodies.extend(product(&[
        &["rules: [{name: r, forbid: {arg: a.*.k, "],
        &["equals: y", "matches: '^(?:[^x]|x(?s:.)|$)'"],
        &["}}]"],
    ]));
    bodies.push("rules: [{name: r, require: {all: [{arg: a.*.k, equals: x, optional: true}, {arg: a.*.k, present: true}]}}]".to_owned());
    let members = [
        json!({}),
        json!({"k": "x"}),
        json!({"k": "y"}),
        json!({"k": "z"}),
        json!({"k": {}}),
        json!({"K": "x"}),
    ];
    assert_exact(&bodies, &calls_with(&[], &members));
}

#[test]
fn tiers_are_compared_exactly() {
    let tools = ["exact: a_b", "suffix: b", "prefix: a", "word: b", "glob: 'a*', except: {suffix: b}"];
    let tier = |name: &str, tools: &str, allow: &str| {
        format!("{{name: {name}, tools: {{{tools}}}, allow: {allow}}}")
    };
    let mut bodies = Vec::new();
    for tools in tools {
        let [open, closed] = ["everyone", "nobody"].map(|allow| tier(allow, tools, allow));
        bodies.push(format!("tiers: [{closed}]"));
        bodies.push(format!("tiers: [{open}]\notherwise: deny"));
        bodies.push(format!("tiers: [{open}, {}]", tier("b", "suffix: b", "nobody")));
        bodies.push(format!("rules: [{{name: r, tools: {{{tools}}}, forbid: {{not: {{groups: [g]}}}}}}]"));
        bodies.push(format!("tiers: [{}]", tier("g", tools, "{groups: [g]}")));
    }
    let names = texts(&["a", "b", "B", "x", "_", ".", " ", "app-"], 4);
    let fields =
        names.iter().map(|name| [name, &Value::Null]).chain(names[..73].iter().map(|name| [name, &names[2]]));
    let call = |[first, second]: [&Value; 2]| {
        [json!([]), json!(["g"])].map(|groups| json!({"resource": {"name": first}, "payload": {"name": second}, "subject": {"claims": {"groups": groups}}}))
    };
    assert_exact(
        &bodies,
        &Vec::from_iter(fields.flat_map(call).chain([json!({"action": "prompt_pre_fetch"})])),
    );
}

#[test]
fn scopes_are_compared_exactly() {
    let closed = "forbid: {any: [{groups: [g]}, {not: {groups: [g]}}]}";
    let bodies = [
        format!("rules: [{{name: r, {closed}}}]"),
        format!("rules: [{{name: r, tools: {{glob: '*'}}, {closed}}}]"),
        format!("rules: [{{name: r, tools: {{glob: '?*'}}, {closed}}}]"),
        format!("rules: [{{name: r, tools: {{exact: a}}, {closed}}}]"),
        format!("rules: [{{name: r, tools: {{exact: a, except: {{exact: a}}}}, {closed}}}]"),
        "otherwise: deny".to_owned(),
        "otherwise: {deny: No., prompts_and_resources: deny}".to_owned(),
    ];
    let calls = ["", "a", "a ", "x"].map(|name| json!({"resource": {"name": name}}));
    assert_exact(&bodies, &[&calls[..], &[json!({"action": "prompt_pre_fetch"})]].concat());
}

#[test]
fn groups_are_compared_exactly() {
    let identities = ["", "identity: {ignore_case: true}\n", "identity: {single_string: false}\n"];
    let conditions = [
        "groups: [g]",
        "groups: [g, h]",
        "not: {groups: [g]}",
        "any: [{groups: [h]}, {groups: [g]}]",
        "groups: [G]",
    ];
    let bodies = product(&[&identities, &Vec::from_iter(rules(&conditions).iter().map(String::as_str))]);
    let words = [json!("g"), json!("G"), json!("h"), json!("H"), json!("x"), json!(0)];
    let lists = words.iter().flat_map(|a| words.iter().map(move |b| json!([a, b])));
    let claims = lists.chain(texts(&["g", "G", "h", "H", "x", " ", ","], 3)).chain([json!(null)]);
    assert_exact(
        &bodies,
        &Vec::from_iter(claims.map(|groups| json!({"subject": {"claims": {"groups": groups}}}))),
    );
}

#[test]
fn clocks_are_compared_exactly() {
    let exemptions = [
        "before: 2027-03-01",
        "before: 2027-04-01",
        "not: {before: 2027-03-01}",
        "all: [{before: 2027-04-01}, {not: {before: 2027-03-01}}]",
        "all: [{before: 2027-03-01}, {not: {before: 2027-04-01}}]",
        "any: [{before: 2027-03-01}, {before: 2027-04-01}]",
    ];
    let bodies =
        product(&[&["rules: [{name: r, forbid: {arg: a, equals: x}, unless: {"], &exemptions, &["}}]"]]);
    let (march, april) = (1_803_859_200_000, 1_806_537_600_000);
    assert_exact_at(&bodies, &calls_with(&[json!("x")], &[]), &[march - 1, march, april - 1, april]);
}

#[test]
fn words_are_compared_exactly() {
    let tools = ["exact: ab", "exact: ab, except: {word: b}", "word: ab", "word: a", "word: [a, ab]"];
    let bodies =
        product(&[&["tiers: [{name: t, tools: {"], &tools, &["}, allow: everyone}]\notherwise: deny"]]);
    let calls =
        texts(&["a", "b", "B", "x", "_"], 4).into_iter().map(|name| json!({"resource": {"name": name}}));
    assert_exact(&bodies, &Vec::from_iter(calls));
}
