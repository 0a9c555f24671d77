//! The audit log, and the commands that read it.

mod crashes;
mod formats;
mod report;
mod running;
mod segments;
mod tampering;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use gatewright_audit::{
    Begun, Chain, EVENTS_FILE, Ending, Finding, Log, MANIFESTS_FILE, Outcome, Report, Request,
    SECRET_VARIABLE, Secret, Sensitivity, Settings, Storage, Trust, verify,
};
use gatewright_tests::{Ran, Scratch, binary, run};
use serde_json::{Value, json};

const SECRET: &str = "9f2c41d07be835a6c1e04d97f3b2685a0cd7e419b6f3a852";
const OTHER_SECRET: &str = "5d1b8e27c94f60a3d2b7e58c1f09a46b3e7d2c85";

fn secret() -> Secret {
    Secret::new(SECRET.as_bytes()).unwrap()
}

fn try_open(folder: &Path, storage: Storage) -> anyhow::Result<Log> {
    let classes = json!({"own": {"code": {"pattern": "[A-Z]{2}\\d{6}"}}, "built_in": ["email"]});
    let settings =
        Settings { folder: folder.into(), secret: secret(), interval: Duration::from_secs(3600), storage };
    settings.open("r1".into(), classes)
}

fn open(folder: &Path) -> Log {
    try_open(folder, Storage::default()).unwrap()
}

type Receipt = Box<dyn FnOnce(anyhow::Result<()>) + Send>;

/// Hands a job to the log, and waits until it has succeeded.
fn wait<T>(submit: impl FnOnce(Receipt) -> T) -> T {
    let (sender, receipt) = mpsc::channel();
    let given = submit(Box::new(move |written| sender.send(written).unwrap()));
    receipt.recv().unwrap().unwrap();
    given
}

/// Odd calls are low, and even ones high.
fn request(call: usize) -> Request {
    Request {
        identity: Some("zoë\n\"".into()),
        session: "s".into(),
        method: "tools/call".into(),
        server: None,
        tool: Some("search".into()),
        rules: vec!["a/b:in".into()],
        revision: "r1".into(),
        sensitivity: if call % 2 == 1 { Sensitivity::Low } else { Sensitivity::High },
        input: format!("{{\n\"query\":\"call {call}\",\"amounts\":[-12.5e+3,true,null]}}"),
    }
}

fn ending(call: usize) -> Ending {
    let rules = vec!["a/b:in".into(), "a/b:out".into()];
    Ending {
        outcome: Outcome::Allowed,
        rules,
        monitored: Default::default(),
        output: format!("\"answer {call}\""),
    }
}

fn begin(log: &Log, call: usize) -> Begun {
    wait(|receipt| log.begin(request(call), receipt))
}

fn end(log: &Log, begun: Begun, call: usize) {
    wait(|receipt| log.end(begun, ending(call), receipt));
}

/// Each call has two records.
fn append(log: &Log, calls: usize) {
    (1..=calls).for_each(|call| end(log, begin(log, call), call));
}

fn write_closed(folder: &Path, calls: usize) {
    let log = open(folder);
    append(&log, calls);
    log.close().unwrap();
}

fn six_events() -> Scratch {
    let log = Scratch::default();
    write_closed(log.path(), 6);
    log
}

fn verdict(folder: &Path, trust: Trust) -> Result<Report, Finding> {
    verify(&Chain::all_in(folder).unwrap(), trust, &[]).unwrap().map(|mut reports| reports.remove(0))
}

fn verified(folder: &Path) -> Report {
    verdict(folder, Trust::Secret(&secret())).unwrap()
}

fn audit(folder: &Path, secret: Option<&str>, arguments: &[&str]) -> Ran {
    let mut command = Command::new(binary());
    command.arg("audit").args(arguments).current_dir(folder).env_remove(SECRET_VARIABLE);
    run(command.envs(secret.map(|secret| (SECRET_VARIABLE, secret))), "")
}

fn shown(folder: &Path) -> Vec<Value> {
    let shown = audit(folder, Some(SECRET), &["show", ".", "--format", "json"]).succeeded().json();
    shown["events"].as_array().unwrap().clone()
}

/// Proves an event, and checks the proof.
fn proven(folder: &Path, seq: u64) -> Ran {
    let (apart, key) = (Scratch::default(), secret().public_key().to_string());
    apart.write("proof", &audit(folder, None, &["prove", ".", &seq.to_string()]).succeeded().stdout);
    audit(apart.path(), None, &["check-proof", "proof", "--public-key", &key])
}

fn edit_lines(log: &Scratch, file: &str, edit: impl FnOnce(&mut Vec<String>)) {
    let mut lines = log.read(file).lines().map(str::to_owned).collect();
    edit(&mut lines);
    log.write(file, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

fn copy_of(folder: &Path) -> Scratch {
    let copy = Scratch::default();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}
