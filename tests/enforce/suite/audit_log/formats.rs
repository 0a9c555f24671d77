//! What users have stored still opens. Each sample was written by the first release of its format, and is
//! never written again.

use std::path::PathBuf;

use super::crashes::{assert_recovered, crash_states};
use super::*;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(name)
}

#[test]
fn a_log_of_format_1_opens_and_continues() {
    let log = copy_of(&sample("log-format-1"));
    let stored = [EVENTS_FILE, MANIFESTS_FILE].map(|file| (file, log.read(file)));
    log.write("kept", &stored[1].1);
    let events = shown(log.path());
    let tiers: Vec<_> = events.iter().map(|event| json!([event["tool"], event["sensitivity"]])).collect();
    let expected =
        json!([["get_balance", "low"], ["search", "medium"], ["transfer", "high"], ["unlisted", "high"]]);
    assert_eq!(json!(tiers), expected);
    assert_eq!(events[2]["payload"]["input"]["arguments"], json!({"to": "[REDACTED]", "cents": 2500}));
    let check = |total: u64| {
        audit(log.path(), None, &["verify", ".", "--manifest", "kept"])
            .succeeded()
            .said(&format!("{total} events"));
        audit(log.path(), None, &["scan", "."]).succeeded();
        assert_eq!(shown(log.path())[..4], events);
        [3, total].into_iter().for_each(|seq| _ = proven(log.path(), seq).succeeded());
    };
    check(4);
    write_closed(log.path(), 2);
    check(6);
    assert!(stored.iter().all(|(file, text)| log.read(file).starts_with(text)));
    let writer = try_open(log.path(), Storage { segment_bytes: 1, ..Storage::default() }).unwrap();
    append(&writer, 1);
    writer.close().unwrap();
    check(7);
}

#[test]
fn a_log_of_format_1_that_is_torn_at_any_byte_is_recovered() {
    assert_recovered(crash_states(&copy_of(&sample("log-format-1"))));
}

#[test]
fn a_running_writer_of_format_1_keeps_its_folder() {
    let log = copy_of(&sample("log-format-1"));
    let held = fs::File::open(log.path().join(EVENTS_FILE)).unwrap();
    held.lock().unwrap();
    assert!(
        format!("{:#}", try_open(log.path(), Storage::default()).err().unwrap()).contains("another process")
    );
}

#[test]
fn old_proofs_hold() {
    let key = secret().public_key().to_string();
    for proof in ["proof-format-1.json", "proof-format-2.json"] {
        audit(&sample(""), None, &["check-proof", proof, "--public-key", &key])
            .succeeded()
            .said("event 3 is in");
    }
}

#[test]
fn a_log_of_format_2_opens_and_continues() {
    let log = copy_of(&sample("log-format-2"));
    audit(log.path(), None, &["scan", "."]).succeeded();
    let events = shown(log.path());
    let summary = |event: &Value| json!([event["seq"], event["outcome"], event["payload"]["output"]]);
    let expected = json!([
        [2, "allowed", "answer 2"],
        [3, "allowed", "answer 3"],
        [4, "denied", "answer 4"],
        [5, "allowed", null],
        [6, "unfinished", null]
    ]);
    assert_eq!(events.iter().map(summary).collect::<Value>(), expected);
    assert_eq!(events[1]["approvals"][0]["by"], "bo");
    write_closed(log.path(), 1);
    let report = verified(log.path());
    assert_eq!((report.pruned, report.events), (1, 6));
}
