//! Short ways to write a spec and ask both engines.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use gatewright_core::CompiledPolicy;
use gatewright_core::{Diagnostic, Project, Source};
use gatewright_emit as emit;
use gatewright_tests::{Scratch, root, run};
use gatewright_verify::Answer;
use gatewright_verify::opa::Rego;
use serde_json::{Value, json};

/// The catalogue in `specs`.
pub static CATALOGUE: LazyLock<Project> = LazyLock::new(|| {
    let read = |path: &Path| Source::new(path.display().to_string(), &fs::read_to_string(path).unwrap());
    let specs: Vec<_> = files(&root().join("specs"))
        .iter()
        .filter(|path| !path.ends_with("gatewright.yaml"))
        .map(|path| read(path))
        .collect();
    let project = Project::compile(Some(&read(&root().join("specs/gatewright.yaml"))), &specs);
    assert_eq!(project.diagnostics, []);
    project
});

/// Every file below `folder`, sorted.
pub fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// A spec with these keys after its four-line header.
pub fn spec(direction: &str, body: &str) -> String {
    format!("version: 1\napp: app\nname: sample\ndirection: {direction}\n{body}\n")
}

pub fn diagnostics(text: &str) -> Vec<Diagnostic> {
    Project::compile(None, &[Source::new("sample.yaml", text)]).diagnostics
}

#[track_caller]
pub fn compiled(text: &str) -> CompiledPolicy {
    let mut project = Project::compile(None, &[Source::new("sample.yaml", text)]);
    assert!(!project.has_errors(), "{}", project.diagnostics[0]);
    project.policies.remove(0)
}

/// An ingress policy with one rule, given as the inside of a flow map.
#[track_caller]
pub fn on_requests(rule: &str) -> CompiledPolicy {
    compiled(&spec("ingress", &format!("rules: [{{name: rule, {rule}}}]")))
}

#[track_caller]
pub fn on_responses(rule: &str) -> CompiledPolicy {
    compiled(&spec("egress", &format!("rules: [{{name: rule, {rule}}}]")))
}

/// A policy that redacts one class, given as the inside of its YAML map.
pub fn custom(class: &str) -> CompiledPolicy {
    compiled(&spec(
        "egress",
        &format!("rules: [{{name: r, redact: {{classes: c}}}}]\nclasses: {{c: {{{class}}}}}"),
    ))
}

/// A call of `tool` with these arguments, which are JSON text so that numbers keep their spelling.
pub fn request(tool: &str, args: &str) -> String {
    format!(
        r#"{{"action":"tool_pre_invoke","resource":{{"name":{}}},"payload":{{"args":{args}}}}}"#,
        json!(tool)
    )
}

pub fn response(payload: &Value) -> String {
    json!({"action": "tool_post_invoke", "resource": {"name": "read"}, "payload": payload}).to_string()
}

/// The answers on which the interpreter and OPA, with strict builtin errors on and off, agree.
#[track_caller]
pub fn answers(policy: &CompiledPolicy, inputs: &[String]) -> Vec<Answer> {
    gatewright_verify::opa::pseudonym_key();
    let native: Vec<Answer> = inputs.iter().map(|input| Answer::native(policy, input)).collect();
    for is_strict in [true, false] {
        let by_opa = Rego::new(&emit::rego::policy(policy), is_strict).unwrap().answers(inputs).unwrap();
        for ((input, native), by_opa) in inputs.iter().zip(&native).zip(by_opa) {
            assert_eq!(*native, by_opa, "native and OPA on {input}");
        }
    }
    native
}

/// Asserts what becomes of each input: `allow`, `deny`, or the transformed payload as canonical JSON.
#[track_caller]
pub fn decides(policy: &CompiledPolicy, cases: impl IntoIterator<Item = (String, &'static str)>) {
    let (inputs, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for ((input, expected), answer) in inputs.iter().zip(expected).zip(answers(policy, &inputs)) {
        assert_eq!(
            answer.payload().unwrap_or(if answer.is_allowed() { "allow" } else { "deny" }),
            expected,
            "for {input}"
        );
    }
}

/// As [`decides`], for one rule and each of these arguments.
#[track_caller]
pub fn on_args(rule: &str, cases: &[(&str, &'static str)]) {
    decides(&on_requests(rule), cases.iter().map(|(args, expected)| (request("tool", args), *expected)));
}

/// As [`decides`], for each of these claims.
#[track_caller]
pub fn on_claims(policy: &CompiledPolicy, cases: &[(&str, &'static str)]) {
    decides(
        policy,
        cases.iter().map(|(claims, expected)| {
            (format!(r#"{{"resource":{{"name":"tool"}},"subject":{{"claims":{claims}}}}}"#), *expected)
        }),
    );
}

/// Asserts what each text becomes as a response.
#[track_caller]
pub fn masks(policy: &CompiledPolicy, cases: &[(&str, &str)]) {
    let inputs: Vec<_> = cases.iter().map(|(text, _)| response(&json!({"text": [text]}))).collect();
    for ((text, expected), answer) in cases.iter().zip(answers(policy, &inputs)) {
        assert!(answer.is_allowed());
        let result = answer.payload().map_or(json!(text), |payload| {
            serde_json::from_str::<Value>(payload).unwrap()["text"][0].clone()
        });
        assert_eq!(result, *expected, "for {text:?}");
    }
}

#[track_caller]
pub fn leaves(policy: &CompiledPolicy, texts: &[&str]) {
    masks(policy, &texts.iter().map(|text| (*text, *text)).collect::<Vec<_>>());
}

/// Asserts that the Rego below `folder` passes the checks of Regal and of old and new OPAs, and its own tests.
pub fn assert_clean_rego(folder: &Path) {
    let tool = |program: &str, arguments: &[&str]| run(Command::new(program).args(arguments).arg(folder), "");
    tool("opa", &["check", "--strict"]).succeeded();
    tool("opa", &["fmt", "--fail", "--list"]).succeeded();
    tool("opa", &["test", "--timeout=60s"]).succeeded().said("PASS");
    for old in ["opa-0.68", "opa-1.9"] {
        tool(old, &["check", "--strict", "--v1-compatible"]).succeeded();
        tool(old, &["test", "--timeout=60s", "--v1-compatible"]).succeeded().said("PASS");
    }
    let config = root().join(".regal/config.yaml");
    tool("regal", &["lint", "--fail-level=warning", "--config-file", config.to_str().unwrap()])
        .succeeded()
        .said("No violations");
}

/// A folder with all that `build` would write.
pub fn built(policies: &[CompiledPolicy]) -> Scratch {
    let scratch = Scratch::default();
    for (path, text) in emit::all(policies, emit::rust::Runtime::Copied) {
        scratch.write(&path, text);
    }
    scratch
}

/// The value of a Rego query on `input`.
pub fn opa_eval(query: &str, input: &Value) -> Value {
    run(Command::new("opa").args(["eval", "--format=raw", "--stdin-input", query]), input.to_string())
        .succeeded()
        .json()
}

/// `text` with one class masked.
pub fn redacted(class: &gatewright_policy::Class, text: &str) -> String {
    let redactor = gatewright_eval::interpreter::Redactors::default().get(std::slice::from_ref(class));
    redactor.redact_text(text, "").unwrap_or_else(|| text.to_owned())
}
