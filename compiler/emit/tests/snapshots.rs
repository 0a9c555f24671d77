//! What each back end makes of the specs in `specs`. Each snapshot shows its spec above the output.
//!
//! After a change, review them with `cargo insta review`, or with `INSTA_UPDATE=always cargo test` and `git diff`.

use gatewright_core::{CompiledPolicy, Project, Source};
use gatewright_emit::{markdown, rego, rust};

fn snapshot(back_end: &str, output: impl Fn(&CompiledPolicy) -> String) {
    insta::glob!("specs/*.yaml", |path| {
        let spec = std::fs::read_to_string(path).unwrap_or_default();
        let project = Project::compile(None, &[Source::new("spec.yaml", &spec)]);
        assert!(!project.has_errors(), "{}", project.diagnostics[0]);
        let shown = format!("----- SPEC\n{spec}\n----- OUTPUT\n{}", output(&project.policies[0]));
        insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(back_end, shown);
        });
    });
}

/// The library is the same in every policy, so only the policy's own part is shown.
#[test]
fn rego() {
    let own_part =
        |policy: &CompiledPolicy| rego::policy(policy).split(rego::DIVIDER).take(1).collect::<String>();
    snapshot("rego", |policy| policy.with_companion().map(own_part).collect());
}

#[test]
fn rust() {
    snapshot("rust", |policy| {
        let files = rust::package(std::slice::from_ref(policy), rust::Runtime::Beside);
        files
            .into_iter()
            .filter(|(path, _)| path.starts_with("rust/src/crm/"))
            .map(|(_, code)| code)
            .collect()
    });
}

#[test]
fn markdown() {
    snapshot("markdown", |policy| markdown::body(policy, &[], markdown::Home::Docs));
}
