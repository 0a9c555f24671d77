//! `init` and `build`, as commands.

use std::fs;
use std::process::{Command, Stdio};

use gatewright_tests::{Scratch, binary, run};

use crate::support::{files, spec};

const REGO: &str = "generated/rego/crm/ingress/protect_records/policy.rego";
const SPEC: &str = "specs/crm/protect-records.yaml";
const DENIAL: &str = "tiers: [{name: all, tools: {word: delete}, allow: nobody}]";

fn project() -> Scratch {
    let scratch = Scratch::default();
    scratch.gatewright(&["init"]).succeeded();
    scratch.gatewright(&["build"]).succeeded();
    scratch
}

fn output(scratch: &Scratch) -> Vec<(String, Vec<u8>)> {
    let folder = scratch.path().join("generated");
    files(&folder)
        .iter()
        .map(|path| (path.strip_prefix(&folder).unwrap().display().to_string(), fs::read(path).unwrap()))
        .collect()
}

#[test]
fn init_gives_a_working_project_and_overwrites_nothing() {
    let scratch = project();
    scratch.gatewright(&["check", "--strict"]).succeeded();
    scratch.gatewright(&["test"]).succeeded().said("3 passed, 0 failed");
    scratch.write(SPEC, "mine").gatewright(&["init"]).exited(2).said("already exists");
    assert_eq!(scratch.read(SPEC), "mine");
}

#[test]
fn init_copies_from_the_catalogue() {
    let scratch = Scratch::default();
    scratch.gatewright(&["init", "--from", "monday"]).succeeded();
    scratch.gatewright(&["init", "--from", "common/redact-pii"]).succeeded();
    scratch.gatewright(&["test"]).succeeded().said("pipelines/monday").said("common/redact-pii");
    scratch.gatewright(&["init", "--from", "tuesday"]).exited(2).said("gusto");
}

#[test]
fn output_is_the_same_however_the_spec_was_saved() {
    let (clean, saved) = (project(), Scratch::default());
    saved.gatewright(&["init"]).succeeded();
    fs::remove_file(saved.path().join(SPEC)).unwrap();
    saved.write(
        "specs/other name.yml",
        format!("\u{feff}---\r\n# a comment\r\n{}...\r\n", clean.read(SPEC).replace('\n', "\r\n")),
    );
    saved.gatewright(&["build"]).succeeded();
    assert!(output(&clean) == output(&saved));
}

#[test]
fn check_reports_drift_and_writes_nothing() {
    let scratch = project();
    scratch.gatewright(&["build", "--check"]).succeeded();
    scratch
        .write(REGO, scratch.read(REGO).replace('\n', "\r\n"))
        .gatewright(&["build", "--check"])
        .succeeded();
    fs::remove_file(scratch.path().join("generated/docs/index.md")).unwrap();
    scratch
        .write(REGO, "edited")
        .gatewright(&["build", "--check"])
        .exited(1)
        .said("outdated generated/rego/crm")
        .said("missing  generated/docs/index.md");
    assert_eq!(scratch.read(REGO), "edited");
    scratch.gatewright(&["build"]).succeeded();
    scratch.gatewright(&["build", "--check"]).succeeded();
}

#[test]
fn stale_files_go_and_the_users_stay() {
    let scratch = project();
    scratch.write("generated/docs/notes.md", "mine").write("generated/rego/copy.rego", scratch.read(REGO));
    scratch.write(SPEC, spec("ingress", DENIAL)).gatewright(&["build", "--check"]).exited(1).said("stale");
    scratch.gatewright(&["build"]).succeeded().said("4 removed");
    assert!(
        !scratch.path().join("generated/rego/crm").exists()
            && scratch.path().join("generated/rego/copy.rego").exists()
    );
    assert_eq!(scratch.read("generated/docs/notes.md"), "mine");
}

#[test]
fn a_failed_build_leaves_the_old_output_whole() {
    let scratch = project();
    scratch.write("generated/docs/app/sample.md", "mine");
    let (before, good) = (output(&scratch), scratch.read(SPEC).replace("max: 50,", "max: 60,"));
    scratch.write(SPEC, good.replace("tiers", "teirs")).gatewright(&["build"]).exited(1);
    scratch
        .write(SPEC, &good)
        .gatewright(&["build"])
        .exited(1)
        .said("a large page is cut down")
        .said(r#"it becomes {"limit":60}"#);
    scratch
        .write(SPEC, spec("ingress", DENIAL))
        .gatewright(&["build"])
        .exited(2)
        .said("sample.md is in the way");
    assert!(output(&scratch) == before);
}

#[cfg(unix)]
#[test]
fn a_step_that_fails_half_way_is_undone() {
    let scratch = project();
    let before = output(&scratch);
    let link = scratch.path().join("generated/rust/src/app");
    std::os::unix::fs::symlink("nowhere/at/all", &link).unwrap();
    scratch
        .write("specs/new.yaml", spec("ingress", DENIAL))
        .gatewright(&["build"])
        .exited(2)
        .said("cannot move");
    fs::remove_file(link).unwrap();
    assert!(output(&scratch) == before);
}

#[test]
fn building_one_spec_keeps_the_rest_of_the_project() {
    let scratch = project();
    scratch
        .write("specs/new.yaml", spec("ingress", DENIAL))
        .gatewright(&["build", "specs/new.yaml"])
        .succeeded()
        .said("0 removed");
    scratch.gatewright(&["build", "--check"]).succeeded();
}

#[test]
fn the_configuration_renames_groups_and_prefixes() {
    let scratch = project();
    scratch.write(
        "specs/gatewright.yaml",
        "identity: {claim: [realm, roles]}\ngroups: {crm-admins: [Ops, Root]}\nservers: {app: [gw-7]}",
    );
    scratch.gatewright(&["test"]).succeeded();
    let call = |role: &str| {
        format!(
            r#"{{"resource":{{"name":"delete"}},"subject":{{"claims":{{"realm":{{"roles":["{role}"]}}}}}}}}"#
        )
    };
    scratch.gatewright_with(&["eval", SPEC], call("Root")).said(r#""allow":true"#);
    scratch.gatewright_with(&["eval", SPEC], call("crm-admins")).said(r#""allow":false"#);
    scratch.write(
        "specs/a.yaml",
        spec("ingress", "tiers: [{name: a, tools: {exact: get}, allow: everyone}]\notherwise: deny"),
    );
    scratch
        .gatewright_with(&["eval", "app/sample"], r#"{"resource":{"name":"gw-7-get"}}"#)
        .said(r#""allow":true"#);
    scratch
        .gatewright_with(&["eval", "app/sample"], r#"{"resource":{"name":"app-get"}}"#)
        .said(r#""allow":false"#);
}

#[test]
fn a_page_shows_what_follows_from_the_rules() {
    let page = project().read("generated/docs/crm/protect-records.md");
    for part in [
        "`crm.ingress.protect_records`",
        "members of `crm-admins`",
        "a number above 50 becomes 50",
        "> crm-delete_contact is for CRM admins.",
        "```rego",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn what_cannot_run_exits_2() {
    let scratch = Scratch::default();
    scratch.gatewright(&["check"]).exited(2).said("gatewright init");
    scratch.write("specs/readme.txt", "").gatewright(&["build"]).exited(2).said("no .yaml");
    scratch.gatewright(&["test", "missing.yaml"]).exited(2).said("missing.yaml");
}

/// Changes 150 specs, and sends a signal to `build` once it has begun to write.
fn interrupted_build(signal: &str) -> Scratch {
    let scratch = Scratch::default();
    let write_specs = |word: &str| {
        for index in 0..150 {
            let text =
                spec("ingress", &DENIAL.replace("delete", word)).replace("sample", &format!("p{index}"));
            scratch.write(&format!("specs/p{index}.yaml"), text);
        }
    };
    write_specs("oldword");
    scratch.gatewright(&["build"]).succeeded();
    write_specs("newword");
    let mut command = Command::new(binary());
    let mut build = command.arg("build").current_dir(scratch.path()).stdout(Stdio::null()).spawn().unwrap();
    // The shell is already waiting, so that the signal is not late.
    let mut shell = Command::new("sh");
    let script = format!(
        "until set -- generated/.gatewright-stage*; [ -e \"$1\" ]; do :; done; kill -{signal} {}",
        build.id()
    );
    let mut sender = shell.args(["-c", &script]).current_dir(scratch.path()).spawn().unwrap();
    let status = build.wait().unwrap();
    _ = sender.kill();
    sender.wait().unwrap();
    if status.success() { interrupted_build(signal) } else { scratch }
}

fn stages(scratch: &Scratch) -> usize {
    let entries = fs::read_dir(scratch.path().join("generated")).unwrap();
    entries.filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().contains("stage")).count()
}

#[test]
fn a_signal_during_a_build_leaves_all_of_it() {
    for signal in ["TERM", "HUP"] {
        let scratch = interrupted_build(signal);
        scratch.gatewright(&["build", "--check"]).succeeded();
        assert_eq!(stages(&scratch), 0);
    }
}

#[test]
fn after_a_kill_no_policy_is_missing_and_the_next_build_clears_up() {
    let scratch = interrupted_build("KILL");
    assert_eq!(files(&scratch.path().join("generated/rego")).len(), 300);
    scratch.write("specs/new.yaml", spec("ingress", DENIAL)).gatewright(&["build"]).succeeded();
    scratch.gatewright(&["build", "--check"]).succeeded();
    assert_eq!(stages(&scratch), 0);
}

#[test]
fn the_settings_above_a_linked_folder_apply() {
    let scratch = Scratch::default();
    scratch.write("shared/common/p.yaml", spec("ingress", "rules: [{name: r, require: {groups: [admins]}}]"));
    scratch.write("shared/gatewright.yaml", "groups: {admins: [shared]}");
    scratch.write("prod/gatewright.yaml", "groups: {admins: [sre]}\npipelines: {all: [app/sample]}");
    for link in ["prod/common", "loose"] {
        std::os::unix::fs::symlink(scratch.path().join("shared/common"), scratch.path().join(link)).unwrap();
    }
    let granted = |folder: &str, arguments: &str| {
        let call = |group: &str| format!(r#"{{"subject":{{"claims":{{"groups":["{group}"]}}}}}}"#);
        let script = format!("cd {folder} && exec \"$0\" eval {arguments}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(binary()).current_dir(scratch.path());
        let groups = ["admins", "shared", "sre"].into_iter();
        groups
            .filter(|group| run(&mut shell, call(group)).succeeded().json()["allow"] == true)
            .collect::<Vec<_>>()
    };
    assert_eq!(granted(".", "prod/common/p.yaml"), ["sre"]);
    assert_eq!(granted(".", "prod --pipeline all"), ["sre"]);
    assert_eq!(granted("prod/common", "p.yaml"), ["sre"]);
    assert_eq!(granted("prod", "../shared/common/p.yaml"), ["shared"]);
    assert_eq!(granted(".", "loose/p.yaml"), ["shared"]);
}
