//! Mistakes in specs, and lints.

use gatewright_tests::Scratch;

use crate::support::{compiled, diagnostics, spec};

/// Asserts the first diagnostic: what it underlines, and words of its message and hint.
#[track_caller]
pub fn reports(text: &str, underlined: &str, words: &str) {
    let found = diagnostics(text);
    let first = found.first().unwrap_or_else(|| panic!("accepted: {text}"));
    assert_eq!(&text[first.place.span.clone()], underlined, "{first}");
    assert!(first.to_string().contains(words) && !first.hint.is_empty(), "{first}");
}

#[test]
fn text_that_could_never_match_is_refused_with_the_right_spelling() {
    let cases = [
        ("equals: '${claim.email}'", "'${claim.email}'", "template"),
        ("in: [a, '{{ user.email }}']", "'{{ user.email }}'", "template"),
        ("starts_with: '{claims.tenant}/'", "'{claims.tenant}/'", "template"),
        ("under: $HOME/.ssh", "$HOME/.ssh", "template"),
        ("in: ['*.example.net']", "'*.example.net'", "no wildcard"),
        ("ends_with: '*.exe'", "'*.exe'", "no wildcard"),
        ("as: url_host, in: ['*.test']", "'*.test'", "`ends_with: .test`"),
        ("as: url_host, in: ['https://a.test/x']", "'https://a.test/x'", "write `a.test`"),
        ("as: url_host, in: ['a.test:8080']", "'a.test:8080'", "write `a.test`"),
        ("as: url_host, in: [.a.test]", ".a.test", "`ends_with: .a.test`"),
        ("as: url_host, in: [10.0.0.0/8]", "10.0.0.0/8", "for a range"),
        ("as: url_host, ends_with: bücher.test", "bücher.test", "`xn--`"),
        ("as: email_domain, in: ['@a.test']", "'@a.test'", "write `a.test`"),
        ("as: split, in: ['a,b']", "'a,b'", "each piece"),
        ("as: count, equals: many", "many", "a number by now"),
        ("under: 'file:///hr'", "'file:///hr'", "`starts_with`"),
        ("under: '~'", "'~'", "home folder"),
        ("present: true, groups: '*'", "'*'", "list each group"),
        ("present: true, groups: true", "true", "boolean"),
    ];
    for (test, underlined, words) in cases {
        reports(
            &spec("ingress", &format!("rules: [{{name: r, forbid: {{arg: a, {test}}}}}]")),
            underlined,
            words,
        );
    }
    let body = |body: &str| spec("ingress", body);
    reports(&body("rules:\n- name: r\n  forbid:\n    arg: a\n    in: x, y"), "x, y", "write [x, y]");
    reports(&body("rules: {name: r, set: {arg: a, to: no}}"), "no", "write `false`");
    reports(
        &body("rules: {name: r, wrap: {arg: a, with: 't = ${tenant} AND ({value})'}}"),
        "'t = ${tenant} AND ({value})'",
        "template",
    );
    reports(&body("tiers: {name: t, tools: {server: yes}, allow: nobody}"), "yes", "boolean");
    assert_eq!(
        diagnostics(&body("rules: {name: r, forbid: {arg: a, contains: [!!str '${jndi}', '${']}}")),
        []
    );
}

#[test]
fn each_mistake_has_its_place_and_a_hint() {
    let rule = |rule: &str| spec("ingress", &format!("rules: [{{name: r, {rule}}}]"));
    let cases = [
        (rule("redact: {classes: [emial]}"), "emial", "did you mean `email`?"),
        (rule("redact: {classes: [itin]}"), "itin", "did you mean `us_itin`?"),
        (rule("tools: {sufix: [a]}, remove: {arg: a}"), "sufix", "did you mean `suffix`?"),
        (rule("tools: {suffix: ['a*']}, remove: {arg: a}"), "*", "under `glob`"),
        (rule("tools: {}, remove: {arg: a}"), "{}", "empty map"),
        (rule("tools: [a], remove: {arg: a}"), "[a]", "must be a map"),
        (rule("reason: x"), "{name: r, reason: x}", "no effect"),
        (rule("remove: {arg: a}, set: {arg: b, to: 1}"), "set", "two effects"),
        (rule("forbid: {arg: a}"), "{arg: a}", "not tested"),
        (rule("forbid: {arg: a, not_in: [b]}"), "not_in", "`require`"),
        (rule("forbid: {arg: 'a[0]', equals: 1}"), "[0]", "`[*]`"),
        (rule("forbid: {field: a, equals: 1}"), "field", "inside `each`"),
        (rule("forbid: {result: a, equals: 1}"), "result", "egress policy"),
        (rule("forbid: {arg: a, max: ten}"), "ten", "must be a number"),
        (rule("require: {arg: a, min: 5, max: 1}"), "5", "above `max`"),
        (rule("require: {arg: a, as: lowr, equals: a}"), "lowr", "did you mean `lower`?"),
        (rule("clamp: {arg: a, max: 5, default: 9}"), "9", "outside the range"),
        (rule("wrap: {arg: a, with: 'x AND {value}'}"), "'x AND {value}'", "in brackets"),
        (rule("remove: {arg: '**.a'}"), "**.a", "redact: {keys"),
        (rule("forbid: {arg: a, equals: 1}, reason: 'no {vaule}'"), "{vaule}", "did you mean `{value}`?"),
        (rule("forbid: {arg: a, class: secrets}, reason: '{value}'"), "{value}", "secrets or identifiers"),
        (rule("remove: {arg: a}").replace("app: app", "app: system"), "system", "reserved name"),
        (rule("remove: {arg: a}").replace("sample", "../up"), "../up", "not a valid name"),
        (rule("remove: {arg: a}").replace("version: 1", "version: 2"), "2", "unknown version"),
        (rule("remove: {arg: a}").replace("ingress", "ingres"), "ingres", "did you mean `ingress`?"),
        (rule("remove: {arg: a}").replace("app: app\n", ""), "version: 1", "lacks `app`"),
        (rule("remove: {arg: a}}, {name: r, remove: {arg: b}"), "r", "is taken"),
        (
            rule("remove: {arg: a}") + "examples: [{name: e, tool: t, expect: {deny: q}}]",
            "q",
            "no tier or rule",
        ),
        (rule("remove: {arg: a}") + "---\nversion: 1", "version: 1", "second YAML document"),
        (spec("ingress", "title: nothing"), "sample", "does nothing"),
        (spec("ingress", "tiers: [{name: t, tools: {glob: *delete}, allow: nobody}]"), "", "in quotes"),
        (String::new(), "", "empty"),
    ];
    cases.iter().for_each(|(text, underlined, words)| reports(text, underlined, words));
}

#[test]
fn lints_warn_of_what_is_probably_not_meant() {
    let closed = "otherwise: {deny: no, prompts_and_resources: deny}";
    let cases = [
        (
            format!("tiers: [{{name: t, tools: {{suffix: [search]}}, allow: everyone}}]\n{closed}"),
            "suffix",
            "delete_and_search",
        ),
        (
            "rules: [{name: r, when: {arg: kind, equals: x}, forbid: {arg: n, min: 1}}]".to_owned(),
            "when",
            "leaving out `kind`",
        ),
        (
            "rules: [{name: a, forbid: {arg: n, min: 1}}, {name: b, set: {arg: n, to: 5}}]".to_owned(),
            "b",
            "the rule `a` judges",
        ),
        (
            "tiers: [{name: t, tools: {exact: a}, allow: everyone}]\notherwise: {deny: no}".to_owned(),
            "otherwise",
            "prompts and resources pass",
        ),
    ];
    for (body, underlined, words) in cases {
        reports(&spec("ingress", &body), underlined, words);
        compiled(&spec("ingress", &body));
    }
}

#[test]
fn check_shows_every_error_of_every_file_with_its_line() {
    let scratch = Scratch::default();
    let good = spec("ingress", "rules: [{name: r, remove: {arg: a}}]");
    scratch
        .write(
            "specs/a.yaml",
            spec("ingress", "tiers:\n  - name: é\n    tools: {suffix: []}\n    alow: nobody"),
        )
        .write("specs/b.yaml", &good)
        .write("specs/c.yaml", &good);
    scratch.write("specs/d.yaml", b"version: 1\ntitle: caf\xe9");
    let ran = scratch.gatewright(&["check"]);
    ran.exited(1)
        .said("specs/a.yaml:7:21")
        .said("8 |     alow: nobody")
        .said("did you mean `allow`?")
        .said("specs/d.yaml:2:11")
        .said("4 errors");
    ran.said("two specs have the package `app.ingress.sample`").said("specs/b.yaml:3:7");
    let first = scratch.gatewright(&["check", "--format", "json"]).json()["diagnostics"][1].clone();
    assert_eq!(
        serde_json::json!([first["file"], first["line"], first["column"]]),
        serde_json::json!(["specs/a.yaml", 7, 21])
    );
}

#[test]
fn what_is_too_large_is_refused() {
    let bomb: String =
        (1..40).map(|level| format!("k{level}: &k{level} [*k{0}, *k{0}]\n", level - 1)).collect();
    assert!(diagnostics(&format!("k0: &k0 x\n{bomb}"))[0].message.contains("aliases expand"));
    assert!(diagnostics(&format!("a: {}", "[".repeat(100)))[0].message.contains("deeper than 64"));
    let scratch = Scratch::default();
    scratch
        .write("specs/a.yaml", "# x\n".repeat(300_000))
        .gatewright(&["check"])
        .exited(1)
        .said("larger than 1 MiB");
}

#[test]
fn a_failed_hit_or_miss_points_at_it() {
    let scratch = Scratch::default();
    scratch.write("specs/a.yaml", spec("egress", "rules: [{name: r, redact: {classes: c}}]\nclasses:\n  c: {pattern: 'a+', hits: [b], misses: [aa]}"));
    for command in ["check", "test", "build"] {
        scratch
            .gatewright(&[command])
            .exited(1)
            .said("a.yaml:7:29")
            .said("finds nothing")
            .said("becomes `[REDACTED-C]`");
    }
}

#[test]
fn a_pipeline_names_policies_that_exist() {
    let scratch = Scratch::default();
    scratch
        .write("specs/a.yaml", spec("ingress", "rules: [{name: r, remove: {arg: a}}]"))
        .write("specs/gatewright.yaml", "pipelines: {all: [app/smaple]}");
    scratch.gatewright(&["check"]).exited(1).said("gatewright.yaml:1:19").said("did you mean `app/sample`?");
}

/// Whatever is cut from or put into a real spec, the compiler answers without a panic.
#[test]
fn damaged_specs_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let damage = [
        "", "", "'", "\"", "{", "}", "[", "]", ": ", "\n", "*", "&a ", "\\", "é", "~", ".", "- ", "{value}",
        "-",
    ];
    let specs: Vec<_> =
        crate::support::CATALOGUE.policies.iter().filter(|policy| !policy.is_pipeline()).collect();
    let mut accepted = 0;
    for _ in 0..1500 {
        let mut text = specs[random.usize(..specs.len())].source().text.clone();
        let at = text.floor_char_boundary(random.usize(..text.len()));
        text.replace_range(
            at..text.ceil_char_boundary(at + random.usize(..6)),
            damage[random.usize(..damage.len())],
        );
        let project =
            gatewright_core::Project::compile(None, &[gatewright_core::Source::new("a.yaml", &text)]);
        assert!(
            project.diagnostics.iter().all(|found| text.get(found.place.span.clone()).is_some()),
            "{text}"
        );
        if !project.has_errors() {
            accepted += usize::from(
                gatewright_emit::rust::package(&project.policies, gatewright_emit::rust::Runtime::Beside)
                    .len()
                    > 3,
            );
        }
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
