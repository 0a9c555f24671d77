//! What `init` sets up for a policy repository, and `build --watch`.

use std::process::Command;

use gatewright_tests::binary;
use serde_json::Value;

use crate::{Running, after, eventually, shell};

const WORKFLOW: &str = ".github/workflows/policies.yml";

#[test]
fn the_schema_lines_lead_to_schemas_at_once() {
    let scratch = after(
        r#"gatewright init; gatewright init --from slack; gatewright init --from-tools "$ROOT/tests/publish/data/crm-tools.json""#,
    );
    for (folder, file) in [
        ("specs", "gatewright"),
        ("specs/crm", "protect-records"),
        ("specs/crm", "tool-access"),
        ("specs/slack", "mask-pan-egress"),
    ] {
        let text = scratch.read(&format!("{folder}/{file}.yaml"));
        let path = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
        let schema: Value = serde_json::from_str(&scratch.read(&format!("{folder}/{path}"))).unwrap();
        assert!(schema["properties"][if file == "gatewright" { "pipelines" } else { "tiers" }].is_object());
    }
}

#[test]
#[ignore = "needs Git"]
fn the_workflow_passes_a_built_change_and_fails_on_drift() {
    let commit = "git add -A; git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm change";
    let scratch = after(&format!("git init -q; gatewright init; gatewright build; {commit}"));
    let workflow: Value = serde_yaml::from_str(&scratch.read(WORKFLOW)).unwrap();
    let steps = workflow["jobs"]["policies"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| step["run"].as_str());
    let script: String = steps.filter(|run| !run.contains("cargo")).map(|run| format!("{run}\n")).collect();
    for command in ["check", "test", "prove", "build --check", "verify", "diff"] {
        assert!(script.contains(&format!("gatewright {command}")), "{command}");
    }
    let job = format!("BASE=HEAD RUNNER_TEMP=$PWD/temp GITHUB_STEP_SUMMARY=summary.md\n{script}");
    shell(&scratch, "sed -i 's/delete, purge/delete/' specs/crm/*.yaml").succeeded();
    shell(&scratch, &job).exited(1).said("drifted");
    shell(&scratch, &format!("gatewright build\n{job}")).succeeded();
    assert!(scratch.read("summary.md").contains("purge"));
}

#[test]
fn init_keeps_a_workflow_that_is_there() {
    let scratch = after(&format!("mkdir -p .github/workflows; echo mine > {WORKFLOW}; gatewright init"));
    assert_eq!(scratch.read(WORKFLOW), "mine\n");
}

#[test]
fn watch_follows_edits_mistakes_new_specs_and_the_configuration() {
    let scratch = after("gatewright init");
    let _watch = Running::start(&scratch, Command::new(binary()).args(["build", "--watch"]));
    let page = || {
        std::fs::read_to_string(scratch.path().join("generated/docs/crm/protect-records.md"))
            .unwrap_or_default()
    };
    let change = |line: &str| _ = shell(&scratch, line).succeeded();
    eventually("it built", || page().contains("Protect CRM"));
    change("sed -i 's/^title:/titel:/' specs/crm/*.yaml");
    eventually("it reported the mistake", || scratch.read("log").contains("titel"));
    assert!(page().contains("Protect CRM"));
    change("sed -i 's/^titel:.*/title: Repaired/' specs/crm/*.yaml");
    eventually("it built the repaired spec", || page().contains("Repaired"));
    change("echo 'groups: {crm-admins: [crm-admins, owners]}' >> specs/gatewright.yaml");
    eventually("it read the configuration", || page().contains("owners"));
    change("mv specs away");
    eventually("it missed the specs", || scratch.read("log").contains("no `specs` folder"));
    change("gatewright init --from slack");
    eventually("it swapped the pages", || {
        page().is_empty() && scratch.path().join("generated/docs/slack").exists()
    });
}

#[test]
#[ignore = "needs shasum and PostgreSQL"]
fn a_downloaded_tool_is_kept_only_if_its_checksum_is_right() {
    // A stand-in for curl serves each program as its own name, and the checksum of `$SUMMED` followed by that.
    let curl = r#"#!/bin/bash
file=${2##*/}
case $file in
  *.sha256 | checksums.txt)
    for name in "${file%.sha256}" "regal_$(uname -s)_x86_64" "regal_$(uname -s)_arm64"; do
      sum=$(echo "$SUMMED$name" | shasum -a 256) && echo "${sum%% *}  $name"
    done ;;
  *) echo "$file" ;;
esac"#;
    let scratch = gatewright_tests::Scratch::default();
    scratch.write("bin/curl", curl);
    let others = "bash dirname head uname tr awk shasum rm mkdir chmod mv ls postgres initdb";
    shell(&scratch, &format!("chmod +x bin/curl; ln -s $(type -P {others}) bin")).succeeded();
    let install =
        |rest: &str| shell(&scratch, &format!("export PATH=$PWD/bin GATEWRIGHT_TOOLS=$PWD/tools; {rest}"));
    install("$ROOT/tests/tools --plan; ! ls tools").succeeded().said("opa 1.17.0").said("regal 0.39.0");
    install("SUMMED=other $ROOT/tests/tools").exited(2).said("does not have the checksum");
    assert_eq!(install("ls tools/bin").succeeded().stdout, "");
    install("$ROOT/tests/tools; ls tools/bin").succeeded().said("opa\nopa-0.68\nopa-1.9\nregal\n");
}
