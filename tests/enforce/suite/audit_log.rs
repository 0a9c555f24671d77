//! The audit log, and the commands that read it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use gatewright_audit::{
    EVENTS_FILE, Entry, Log, MANIFESTS_FILE, Occasion, Outcome, SECRET_VARIABLE, Secret, Sensitivity, Trust,
    verify,
};
use gatewright_tests::{Ran, Scratch, binary, run};
use serde_json::json;

const SECRET: &str = "9f2c41d07be835a6c1e04d97f3b2685a0cd7e419b6f3a852";
const OTHER_SECRET: &str = "5d1b8e27c94f60a3d2b7e58c1f09a46b3e7d2c85";

fn secret() -> Secret {
    Secret::new(SECRET.as_bytes()).unwrap()
}

fn open(folder: &Path) -> Log {
    let classes = json!({"own": {"code": {"pattern": "[A-Z]{2}\\d{6}"}}, "built_in": ["email"]});
    let opening = Occasion::Open { revision: "r1".into(), classes };
    Log::open(folder, secret(), opening, Duration::from_secs(3600)).unwrap()
}

/// Odd calls are low, and even ones high.
fn append(log: &Log, calls: usize) {
    for call in 1..=calls {
        let entry = Entry {
            identity: Some("zoë\n\"".into()),
            session: "s".into(),
            method: "tools/call".into(),
            tool: Some("search".into()),
            outcome: Outcome::Allowed,
            rules: Vec::new(),
            revision: "r1".into(),
            sensitivity: if call % 2 == 1 { Sensitivity::Low } else { Sensitivity::High },
            input: format!("{{\n\"query\":\"call {call}\"}}"),
            output: "null".into(),
        };
        let (sender, receipt) = mpsc::channel();
        log.append(entry, move |written| sender.send(written).unwrap());
        receipt.recv().unwrap().unwrap();
    }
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

fn audit(folder: &Path, secret: Option<&str>, arguments: &[&str]) -> Ran {
    let mut command = Command::new(binary());
    command.arg("audit").args(arguments).current_dir(folder).env_remove(SECRET_VARIABLE);
    run(command.envs(secret.map(|secret| (SECRET_VARIABLE, secret))), "")
}

fn edit_lines(log: &Scratch, file: &str, edit: impl FnOnce(&mut Vec<String>)) {
    let mut lines = log.read(file).lines().map(str::to_owned).collect();
    edit(&mut lines);
    log.write(file, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn any_changed_byte_is_detected_with_the_secret_and_with_the_public_key() {
    let (log, secret, mut dice) = (six_events(), secret(), fastrand::Rng::with_seed(1));
    write_closed(log.path(), 3);
    let key = secret.public_key();
    let findings = || {
        [Trust::Secret(&secret), Trust::PublicKey(&key)]
            .map(|trust| verify(log.path(), trust, &[]).unwrap().finding.is_some())
    };
    assert_eq!(findings(), [false; 2]);
    for file in [EVENTS_FILE, MANIFESTS_FILE] {
        let sound = log.read(file).into_bytes();
        let last = sound.len() - 1;
        let random = (0..1000).map(|_| (dice.usize(..=last), dice.u8(1..)));
        // The last line break is the likeliest to pass for a crash, and a hex digit in the other case for itself.
        let other_case = (last - 60..last).map(|place| (place, 0x20));
        for (place, change) in random.chain((1..=255).map(|change| (last, change))).chain(other_case) {
            let mut bytes = sound.clone();
            bytes[place] ^= change;
            log.write(file, bytes);
            assert_eq!(findings(), [true; 2], "{file}, byte {place} ^ {change}");
        }
        log.write(file, sound);
    }
}

#[test]
fn verify_says_what_was_done_and_where() {
    type Tampering = fn(&mut Vec<String>);
    let cases: [(&str, Tampering, &str, &str); 8] = [
        (EVENTS_FILE, |lines| lines[2] = lines[2].replace("call 3", "call 9"), "events.jsonl:3", "edited"),
        (EVENTS_FILE, |lines| drop(lines.remove(3)), "events.jsonl:4", "event 4 was deleted"),
        (EVENTS_FILE, |lines| lines.swap(1, 4), "events.jsonl:2", "reordered"),
        (EVENTS_FILE, |lines| lines.insert(4, lines[0].clone()), "events.jsonl:5", "inserted"),
        (EVENTS_FILE, |lines| lines.push("{}".into()), "events.jsonl:7", "inserted"),
        (EVENTS_FILE, |lines| lines.truncate(4), "events.jsonl:5", "cut off"),
        (MANIFESTS_FILE, |lines| drop(lines.remove(0)), "manifests.jsonl:1", "deleted"),
        (MANIFESTS_FILE, Vec::clear, "manifests.jsonl:1", "deleted"),
    ];
    let key = secret().public_key().to_string();
    for (file, tamper, place, problem) in cases {
        let log = six_events();
        edit_lines(&log, file, tamper);
        audit(log.path(), Some(SECRET), &["verify", "."]).exited(1).said(place).said(problem);
        audit(log.path(), None, &["verify", ".", "--public-key", &key]).exited(1).said(place).said(problem);
        audit(log.path(), Some(SECRET), &["show", "."]).exited(1).said(place);
        let opening = Occasion::Interval;
        assert!(Log::open(log.path(), secret(), opening, Duration::from_secs(1)).is_err(), "{problem}");
    }
}

#[test]
fn a_cut_off_tail_shows_only_against_a_kept_manifest() {
    let log = six_events();
    log.write("kept", log.read(MANIFESTS_FILE).lines().last().unwrap());
    let with_kept = |secret| audit(log.path(), secret, &["verify", ".", "--manifest", "kept"]);
    with_kept(Some(SECRET)).succeeded().said("complete up to event 6");
    edit_lines(&log, MANIFESTS_FILE, |lines| lines.truncate(1));
    for left in [4, 0] {
        edit_lines(&log, EVENTS_FILE, |lines| lines.truncate(left));
        audit(log.path(), Some(SECRET), &["verify", "."]).succeeded().said("completeness was not checked");
        with_kept(Some(SECRET)).exited(1).said("cut off");
        with_kept(None).exited(1).said("cut off");
    }
    write_closed(log.path(), 6);
    with_kept(None).exited(1).said("not those signed");
    [EVENTS_FILE, MANIFESTS_FILE].iter().for_each(|file| fs::remove_file(log.path().join(file)).unwrap());
    with_kept(None).exited(1).said("missing");
    audit(log.path(), Some(SECRET), &["verify", "."]).exited(2).said("no audit log");
}

#[test]
fn the_key_in_a_log_is_never_trusted() {
    let log = six_events();
    audit(log.path(), None, &["verify", "."]).exited(2).said("--public-key");
    audit(log.path(), Some(OTHER_SECRET), &["verify", "."]).exited(1).said("another key");
}

#[test]
fn a_torn_write_is_dropped_and_the_chain_goes_on() {
    let whole = six_events();
    let events = whole.read(EVENTS_FILE).into_bytes();
    let manifests = whole.read(MANIFESTS_FILE);
    let last_line = events[..events.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap();
    for cut in (last_line + 1..events.len()).rev().step_by(23) {
        let log = Scratch::default();
        log.write(EVENTS_FILE, &events[..cut])
            .write(MANIFESTS_FILE, &manifests[..manifests.len() - 1 - cut % 200]);
        write_closed(log.path(), 2);
        let report = verify(log.path(), Trust::Secret(&secret()), &[]).unwrap();
        assert!(report.finding.is_none() && report.is_closed && report.events == 7, "{report:?}");
    }
}

#[test]
fn concurrent_calls_make_one_chain() {
    let folder = Scratch::default();
    let log = open(folder.path());
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| append(&log, 25)))));
    log.close().unwrap();
    write_closed(folder.path(), 1);
    let report = audit(folder.path(), Some(SECRET), &["verify", ".", "--format", "json"]).succeeded().json();
    assert_eq!((&report["events"], &report["signed"]), (&json!(201), &json!(201)));
}

#[test]
fn a_proof_holds_for_its_event_and_its_key_only() {
    let log = six_events();
    let key = |secret| audit(log.path(), Some(secret), &["key"]).succeeded().stdout.clone();
    log.write("key", key(SECRET)).write("other-key", key(OTHER_SECRET));
    let check = |key| audit(log.path(), None, &["check-proof", "proof", "--public-key", key]);
    let proof = audit(log.path(), None, &["prove", ".", "3"]).succeeded().stdout.clone();
    log.write("proof", &proof);
    check("key").succeeded().said("event 3");
    check("other-key").exited(1);
    log.write("proof", proof.replace("call 3", "call 4"));
    check("key").exited(1);
    audit(log.path(), None, &["prove", ".", "7"]).exited(2).said("covers 6");
    edit_lines(&log, EVENTS_FILE, |lines| lines.truncate(2));
    audit(log.path(), None, &["prove", ".", "6"]).exited(1);
}

#[test]
fn scan_finds_plaintext_without_a_key_and_does_not_repeat_it() {
    for (old, new, problem) in [
        ("call 1", "kim@example.org", "events.jsonl:1: the class email"),
        ("call 5", "AB123456", "events.jsonl:5: the class code"),
        (r#""low""#, r#""high""#, "events.jsonl:1: the event is high, but is not encrypted"),
    ] {
        let log = six_events();
        audit(log.path(), None, &["scan", "."]).succeeded().said("6 events: 0 findings");
        log.write(EVENTS_FILE, log.read(EVENTS_FILE).replace(old, new));
        assert!(!audit(log.path(), None, &["scan", "."]).exited(1).said(problem).stdout.contains(new));
    }
}

/// The sample was written by the first release. It is never regenerated.
#[test]
fn a_log_of_format_1_opens_and_continues() {
    let (sample, log) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("data/log-format-1"), Scratch::default());
    [EVENTS_FILE, MANIFESTS_FILE]
        .iter()
        .for_each(|file| _ = log.write(file, fs::read(sample.join(file)).unwrap()));
    audit(log.path(), None, &["scan", "."]).succeeded();
    let shown = audit(log.path(), Some(SECRET), &["show", ".", "--format", "json"]).succeeded().json();
    let events = shown["events"].as_array().unwrap();
    let tiers: Vec<_> = events.iter().map(|event| json!([event["tool"], event["sensitivity"]])).collect();
    let expected =
        json!([["get_balance", "low"], ["search", "medium"], ["transfer", "high"], ["unlisted", "high"]]);
    assert_eq!(json!(tiers), expected);
    assert_eq!(events[2]["payload"]["input"]["arguments"], json!({"to": "[REDACTED]", "cents": 2500}));
    assert!(!log.read(EVENTS_FILE).contains("cents"));
    write_closed(log.path(), 1);
    audit(log.path(), Some(SECRET), &["verify", "."]).succeeded().said("5 events");
}
