//! A log that runs for years: segments, pruning, capped payloads and replicas.

use std::thread::sleep;

use super::*;

fn small_segments() -> Storage {
    Storage { segment_bytes: 2000, ..Storage::default() }
}

/// Event 1 begins in the first segment and ends in the last.
fn many_segments() -> Scratch {
    let folder = Scratch::default();
    let log = try_open(folder.path(), small_segments()).unwrap();
    let long = begin(&log, 99);
    append(&log, 9);
    end(&log, long, 99);
    log.close().unwrap();
    assert!(folder.path().join("events.000004.jsonl").exists());
    folder
}

fn remove_segment(log: &Scratch, segment: u32) {
    for file in ["events", "manifests"] {
        fs::remove_file(log.path().join(format!("{file}.{segment:06}.jsonl"))).unwrap();
    }
}

/// Leaves the active segment as it is.
fn prune(log: &Scratch, retention: Duration) {
    let storage =
        Storage { retention: Some(retention), segment_age: Some(Duration::MAX), ..Storage::default() };
    try_open(log.path(), storage).unwrap().close().unwrap();
}

#[test]
fn every_command_reads_across_segments() {
    let log = many_segments();
    let key = secret().public_key().to_string();
    audit(log.path(), None, &["verify", ".", "--public-key", &key]).succeeded().said("verified 10 events");
    audit(log.path(), None, &["scan", "."]).succeeded().said("10 events: 0 findings");
    let events = shown(log.path());
    assert_eq!(
        (&events[0]["payload"]["output"], &events[9]["payload"]["output"]),
        (&json!("answer 99"), &json!("answer 9"))
    );
    for seq in 1..=10 {
        assert_eq!(proven(log.path(), seq).succeeded().stdout, format!("event {seq} is in the signed log\n"));
    }
    log.write("events.000003.jsonl", log.read("events.000003.jsonl").replace("search", "AB123456"));
    audit(log.path(), None, &["scan", "."]).exited(1).said("events.000003.jsonl:").said("the class code");
}

#[test]
fn tampering_with_segments_is_found() {
    type Tampering = fn(&Scratch);
    let cases: [(Tampering, &str); 10] = [
        (|log| remove_segment(log, 1), "segment 1 was deleted"),
        (|log| remove_segment(log, 3), "segment 3 was deleted"),
        (|log| fs::remove_file(log.path().join("events.000002.jsonl")).unwrap(), "segment 2 was deleted"),
        (|log| edit_lines(log, "events.000002.jsonl", |lines| drop(lines.pop())), "cut off"),
        (|log| edit_lines(log, "manifests.000002.jsonl", |lines| drop(lines.pop())), "deleted"),
        (|log| _ = log.write("events.000002.jsonl", log.read("events.000002.jsonl") + "{"), "added"),
        (|log| _ = log.write("manifests.000002.jsonl", log.read("manifests.000003.jsonl")), "moved"),
        (|log| _ = log.write(MANIFESTS_FILE, "").write(EVENTS_FILE, ""), "deleted"),
        (|log| _ = log.write(MANIFESTS_FILE, log.read("manifests.000002.jsonl")), "older"),
        (|log| fs::remove_file(log.path().join(MANIFESTS_FILE)).unwrap(), "missing"),
    ];
    let whole = many_segments();
    for (index, (tamper, problem)) in cases.into_iter().enumerate() {
        let log = copy_of(whole.path());
        tamper(&log);
        audit(log.path(), Some(SECRET), &["verify", "."]).exited(1).said(problem);
        // A writer reads the active segment alone, and what it adds hides nothing.
        let written = try_open(log.path(), small_segments()).and_then(|writer| writer.close());
        assert_eq!(written.is_ok(), index < 7, "{problem}");
        audit(log.path(), Some(SECRET), &["verify", "."]).exited(1).said(problem);
    }
}

#[test]
fn whole_segments_cut_off_the_end_show_against_a_kept_manifest() {
    let (whole, log) = (many_segments(), Scratch::default());
    log.write(EVENTS_FILE, whole.read("events.000001.jsonl"))
        .write(MANIFESTS_FILE, whole.read("manifests.000001.jsonl"));
    log.write("kept", whole.read(MANIFESTS_FILE));
    audit(log.path(), None, &["verify", ".", "--manifest", "kept"]).exited(1).said("cut off");
}

#[test]
fn pruning_is_signed() {
    let log = many_segments();
    let before = copy_of(log.path());
    prune(&log, Duration::from_secs(3600));
    assert_eq!(verified(log.path()).pruned, 0);
    prune(&log, Duration::ZERO);
    write_closed(log.path(), 1);
    assert_eq!(fs::read_dir(log.path()).unwrap().count(), 2);
    audit(log.path(), Some(SECRET), &["verify", "."]).succeeded().said("pruned, as a signed manifest states");
    assert_eq!(shown(log.path()).last().unwrap()["seq"], 11);
    proven(log.path(), 11).succeeded();
    audit(log.path(), None, &["prove", ".", "1"]).exited(2).said("was pruned");
    audit(log.path(), Some(SECRET), &["show", ".", "1"]).exited(2).said("was pruned");

    log.write("old", before.read("manifests.000001.jsonl")).write("new", before.read(MANIFESTS_FILE));
    audit(log.path(), None, &["verify", ".", "--manifest", "old"]).exited(1).said("pruned segment");
    audit(log.path(), None, &["verify", ".", "--manifest", "old", "--manifest", "new"]).succeeded();
    // Segments that were saved elsewhere verify again once they are put back.
    before.write(EVENTS_FILE, log.read(EVENTS_FILE)).write(MANIFESTS_FILE, log.read(MANIFESTS_FILE));
    assert_eq!(verified(before.path()).events, 11);
}

#[test]
fn pruning_does_not_cover_up_a_deleted_segment() {
    let log = many_segments();
    remove_segment(&log, 1);
    prune(&log, Duration::ZERO);
    audit(log.path(), Some(SECRET), &["verify", "."]).exited(1).said("segment 1 was deleted");
}

#[test]
fn a_crash_at_any_step_of_pruning_is_recovered() {
    let whole = many_segments();
    let pruned = copy_of(whole.path());
    prune(&pruned, Duration::ZERO);
    let (manifests, kept) = (pruned.read(MANIFESTS_FILE), verified(pruned.path()).events);
    let start = manifests[..manifests.find(r#""occasion":"prune""#).unwrap()].rfind('\n').unwrap() + 1;
    let end = start + manifests[start..].find('\n').unwrap() + 1;
    let recovers = |least: u64| {
        let log = copy_of(whole.path());
        assert!(verified(log.path()).events >= least);
        prune(&log, Duration::ZERO);
        let report = verified(log.path());
        assert_eq!((report.pruned, report.events), (10 - kept, kept));
        assert_eq!(fs::read_dir(log.path()).unwrap().count(), 2);
    };
    for cut in (start..end).step_by(150).chain([end - 1, end]) {
        whole.write(MANIFESTS_FILE, &manifests[..cut]);
        recovers(10);
        // Until the manifest is whole, the same missing files are a deletion.
        let early = copy_of(whole.path());
        remove_segment(&early, 1);
        assert_eq!(verdict(early.path(), Trust::Secret(&secret())).is_ok(), cut == end);
    }
    // A power cut can keep any of the deletions, so they are made in no order.
    let mut files: Vec<_> =
        fs::read_dir(whole.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    files.sort();
    fastrand::Rng::with_seed(1).shuffle(&mut files);
    for file in files.iter().filter(|file| !pruned.path().join(file).exists()) {
        fs::remove_file(whole.path().join(file)).unwrap();
        recovers(kept);
    }
}

#[test]
fn a_retention_alone_prunes_a_quiet_log() {
    let (log, retention) = (six_events(), Duration::from_millis(20));
    for _ in ["ends the segment", "prunes it"] {
        sleep(retention);
        let storage = Storage { retention: Some(retention), ..Storage::default() };
        try_open(log.path(), storage).unwrap().close().unwrap();
    }
    assert_eq!(verified(log.path()).pruned, 6);
}

#[test]
fn a_segment_ends_by_age_once_it_holds_a_record() {
    let (folder, age) = (Scratch::default(), Duration::from_millis(20));
    let storage = Storage { segment_age: Some(age), ..Storage::default() };
    for calls in [0, 0, 1, 0, 0] {
        write_closed(folder.path(), calls);
        sleep(age);
        try_open(folder.path(), storage.clone()).unwrap().close().unwrap();
    }
    assert!(folder.read("events.000001.jsonl").contains("call 1"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn sessions_without_calls_do_not_pile_up_for_the_next_writer() {
    let folder = Scratch::default();
    let log = try_open(folder.path(), Storage { segment_manifests: 5, ..Storage::default() }).unwrap();
    (0..13).for_each(|_| wait(|receipt| log.close_session("s".into(), receipt)));
    append(&log, 2);
    log.close().unwrap();
    assert!(
        folder.read("manifests.000002.jsonl").contains("segment_end")
            && folder.read("events.000001.jsonl").is_empty()
    );
    assert_eq!(verified(folder.path()).events, 2);
}

#[test]
fn a_reader_is_not_disturbed_by_a_writer() {
    let folder = Scratch::default();
    write_closed(folder.path(), 1);
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for _ in 0..15 {
                let log = try_open(folder.path(), small_segments()).unwrap();
                append(&log, 3);
                log.close().unwrap();
            }
        });
        while !writing.is_finished() {
            verified(folder.path());
        }
    });
    assert_eq!(verified(folder.path()).events, 46);
}

#[test]
fn a_capped_payload_keeps_its_length_and_a_digest_that_matches_no_other() {
    let folder = Scratch::default();
    for max_payload in [None, Some(30)] {
        let log = try_open(folder.path(), Storage { max_payload, ..Storage::default() }).unwrap();
        append(&log, 2);
        log.close().unwrap();
    }
    audit(folder.path(), None, &["scan", "."]).succeeded();
    let events = shown(folder.path());
    for (whole, capped) in events.iter().zip(&events[2..]) {
        assert_eq!(capped["payload"], json!({"output": whole["payload"]["output"]}));
        assert_eq!(capped["omitted_bytes"], 60);
        // Or else whoever can make calls and read the log could try guesses at a short secret.
        assert_ne!(capped["digest"].as_str().unwrap(), whole["digest"]);
    }
}

#[test]
fn by_default_only_large_results_are_capped() {
    let (folder, large) = (Scratch::default(), json!("x".repeat(300_000)));
    for max_payload in [None, Some(usize::MAX)] {
        let log = try_open(folder.path(), Storage { max_payload, ..Storage::default() }).unwrap();
        let begun = wait(|receipt| log.begin(Request { input: large.to_string(), ..request(2) }, receipt));
        wait(|receipt| log.end(begun, Ending { output: large.to_string(), ..ending(2) }, receipt));
        log.close().unwrap();
    }
    let events = shown(folder.path());
    assert!(events[0]["payload"] == json!({"input": large}));
    assert_eq!(events[0]["end"]["omitted_bytes"], 300_013);
    assert!(events[1]["payload"] == json!({"input": large, "output": large}));
}

#[test]
fn replicas_write_their_own_chains_in_one_folder() {
    let folder = Scratch::default();
    let replica =
        |name: &str| try_open(folder.path(), Storage { replica: Some(name.into()), ..Storage::default() });
    let logs = ["a", "b"].map(|name| replica(name).unwrap());
    for refused in ["a", "..", "a/b", ""] {
        assert!(replica(refused).is_err(), "{refused}");
    }
    for log in logs {
        append(&log, 2);
        log.close().unwrap();
    }
    let verify = |more: &[&str]| audit(folder.path(), Some(SECRET), &[&["verify", "."], more].concat());
    verify(&[]).succeeded().said("verified 4 events");
    audit(folder.path(), None, &["scan", "."]).succeeded().said("4 events");
    assert_eq!(
        shown(folder.path()).iter().map(|event| event["replica"].clone()).collect::<Vec<_>>(),
        ["a", "a", "b", "b"]
    );
    audit(folder.path(), None, &["prove", ".", "1"]).exited(2).said("replicas/NAME");
    proven(&folder.path().join("replicas/b"), 1).succeeded();

    folder.write("kept", folder.read("replicas/b/manifests.jsonl"));
    verify(&["--manifest", "kept"])
        .succeeded()
        .said("replica a: completeness was not")
        .said("replica b: complete up to event 2");
    edit_lines(&folder, "replicas/b/events.jsonl", |lines| drop(lines.remove(1)));
    verify(&[]).exited(1).said("replicas/b/events.jsonl:2");
    fs::remove_dir_all(folder.path().join("replicas/b")).unwrap();
    verify(&["--manifest", "kept"]).exited(1).said("replicas/b/manifests.jsonl:1");
    fs::rename(folder.path().join("replicas/a"), folder.path().join("replicas/b")).unwrap();
    verify(&[]).exited(1).said("another writer's chain");
}
