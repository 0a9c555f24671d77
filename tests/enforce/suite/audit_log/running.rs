//! What a log is told and asked while it is open: approvals, new revisions, and whether it is failing.

use std::io::Write;
use std::thread::sleep;

use gatewright_audit::{Approval, Verdict};

use super::*;

pub fn approval() -> Approval {
    Approval {
        rules: vec!["a/b:refunds".into()],
        verdict: Verdict::Approved,
        by: Some("bo".into()),
        via: "command".into(),
        id: Some("q1".into()),
        comment: Some("looks right".into()),
    }
}

#[test]
fn an_approval_is_shown_and_proven_with_its_call() {
    let folder = Scratch::default();
    let log = open(folder.path());
    let begun = log.begin(request(2), drop);
    wait(|receipt| log.approval(&begun, approval(), receipt));
    end(&log, begun, 2);
    log.close().unwrap();
    let shown = &shown(folder.path())[0]["approvals"][0];
    assert_eq!(
        json!(["verdict", "by", "via", "id", "rules", "payload"].map(|key| &shown[key])),
        json!(["approved", "bo", "command", "q1", ["a/b:refunds"], {"comment": "looks right"}])
    );
    assert!(!folder.read(EVENTS_FILE).contains("looks right"));
    audit(folder.path(), None, &["prove", ".", "1"]).succeeded().said("approved");
    proven(folder.path(), 1).succeeded();
    audit(folder.path(), None, &["scan", "."]).succeeded().said("1 event");
}

#[test]
fn each_record_is_scanned_for_the_classes_of_its_own_revision() {
    // With the smaller segments, the old call ends in a segment that began under the new revision.
    for segment_bytes in [1, 1 << 20] {
        let folder = Scratch::default();
        let log = try_open(folder.path(), Storage { segment_bytes, ..Storage::default() }).unwrap();
        let old = begin(&log, 1);
        wait(|receipt| log.revise("r2".into(), json!({"own": {"badge": {"pattern": "B-\\d{4}"}}}), receipt));
        let new = wait(|receipt| log.begin(Request { revision: "r2".into(), ..request(1) }, receipt));
        for begun in [new, old] {
            let output = json!("AB123456 B-1234").to_string();
            wait(|receipt| log.end(begun, Ending { output, ..ending(1) }, receipt));
        }
        log.close().unwrap();
        assert_eq!(verified(folder.path()).events, 2);
        let problems = || {
            let scanned = audit(folder.path(), None, &["scan", ".", "--format", "json"]).exited(1).json();
            scanned["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|found| found["problem"].clone())
                .collect::<Value>()
        };
        let expected = json!(["the class badge matches plaintext", "the class code matches plaintext"]);
        assert_eq!(problems(), expected);
        if segment_bytes == 1 {
            fs::remove_file(folder.path().join("manifests.000001.jsonl")).unwrap();
            assert_eq!(problems(), expected);
        }
    }
}

fn failure_once(log: &Log, is_failing: bool) -> Option<String> {
    let mut seen = (0..6000).map(|_| log.failure()).inspect(|_| sleep(Duration::from_millis(10)));
    seen.find(|failure| failure.is_some() == is_failing).unwrap()
}

#[test]
fn a_failing_log_says_so_and_recovers_without_a_call() {
    let folder = Scratch::default();
    let log = open(folder.path());
    append(&log, 1);
    assert_eq!(log.failure(), None);
    let mut events = fs::File::options().append(true).open(folder.path().join(EVENTS_FILE)).unwrap();
    let length = events.metadata().unwrap().len();
    events.write_all(b"x").unwrap();
    let (sender, receipt) = mpsc::channel();
    let begun = log.begin(request(2), drop);
    log.approval(&begun, approval(), move |written| sender.send(written).unwrap());
    receipt.recv().unwrap().unwrap_err();
    assert!(log.failure().unwrap().contains("changed while it was open"));

    events.set_len(length).unwrap();
    failure_once(&log, false);
    append(&log, 1);
    log.close().unwrap();
    assert_eq!(log.failure().unwrap(), "the audit log is closed");
    assert_eq!(verified(folder.path()).events, 2);
}

#[test]
fn a_deleted_file_is_noticed_without_a_call() {
    for file in [EVENTS_FILE, MANIFESTS_FILE] {
        let (folder, interval) = (Scratch::default(), Duration::from_millis(200));
        let settings = Settings {
            folder: folder.path().into(),
            secret: secret(),
            interval,
            storage: Storage::default(),
        };
        let log = settings.open("r1".into(), json!({})).unwrap();
        fs::remove_file(folder.path().join(file)).unwrap();
        assert!(failure_once(&log, true).unwrap().contains("deleted"));
    }
}
