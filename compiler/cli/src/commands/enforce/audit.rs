//! The commands that read an audit log.

mod monitored;
mod options;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gatewright_audit::{Chain, Finding, Manifest, Proof, PublicKey, SECRET_VARIABLE, Secret, Trust};
use serde_json::json;

use self::monitored::{Period, Summary};
use super::log::{Log, print};
use super::{Status, scan};
use crate::report::{Format, count};

pub use options::Options;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find an edit, insertion, deletion or reordering, with the secret or the public key
    Verify {
        #[command(flatten)]
        log: Log,
        /// Check with this key, or the key in this file, in place of the secret
        #[arg(long, value_name = "HEX|FILE")]
        public_key: Option<String>,
        /// Manifests that were kept elsewhere, which show a cut-off tail
        #[arg(long, value_name = "FILE")]
        manifest: Vec<PathBuf>,
    },
    /// Print events, decrypted. It needs the secret
    Show {
        #[command(flatten)]
        log: Log,
        #[command(flatten)]
        event: Number,
    },
    /// Sum up what monitored rules would have done. With the secret or the public key, it verifies first
    Report {
        #[command(flatten)]
        log: Log,
        #[command(flatten)]
        period: Period,
        /// Verify with this key, or the key in this file, in place of the secret
        #[arg(long, value_name = "HEX|FILE")]
        public_key: Option<String>,
    },
    /// Print the proof that one event is in the log
    Prove {
        #[command(flatten)]
        log: Log,
        #[command(flatten)]
        event: Number,
    },
    /// Check a proof that `prove` printed, without the log
    CheckProof {
        file: PathBuf,
        /// The key that must have signed it, or a file with that key
        #[arg(long, value_name = "HEX|FILE")]
        public_key: String,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Find identifiers in plaintext, and high events that are not encrypted. It needs no key
    Scan {
        #[command(flatten)]
        log: Log,
        /// Look also for the classes of these specs
        #[arg(long, value_name = "SPEC")]
        spec: Vec<PathBuf>,
    },
    /// Print the public key of the secret, for an auditor
    Key {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct Number {
    /// The event's number, from 1
    #[arg(value_name = "EVENT")]
    seq: Option<u64>,
    /// The same, as an option
    #[arg(long, alias = "seq", value_name = "EVENT", conflicts_with = "seq")]
    event: Option<u64>,
}

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::Verify { log, public_key, manifest } => verify(&log, public_key.as_deref(), &manifest),
        Command::Show { log, event } => show(&log, event.seq.or(event.event)),
        Command::Report { log, period, public_key } => report(&log, &period, public_key.as_deref()),
        Command::Prove { log, event } => {
            prove(&log, event.seq.or(event.event).context("name the event to prove, by its number")?)
        }
        Command::CheckProof { file, public_key, format } => {
            let proof: Proof = serde_json::from_str(&read(&file)?)
                .with_context(|| format!("{} is not a proof", file.display()))?;
            let holds = proof.signer() == Some(read_key(&public_key)?);
            let summary = match (holds, proof.has_end()) {
                (true, true) => format!("event {} is in the signed log", proof.seq),
                (true, false) => {
                    format!("event {} is in the signed log\nthe proof does not show its end", proof.seq)
                }
                (false, _) => "the proof does not hold for this key".to_owned(),
            };
            print(format, holds, summary, json!({"seq": proof.seq, "has_end": holds && proof.has_end()}))
        }
        Command::Scan { log, spec } => scan::run(&log, &spec),
        Command::Key { format } => {
            let key = Secret::from_environment()?.public_key();
            print(format, true, key.to_string(), json!({"public_key": key}))
        }
    }
}

fn read(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

fn read_key(given: &str) -> Result<PublicKey> {
    if Path::new(given).exists() { read(Path::new(given))?.parse() } else { given.parse() }
}

fn read_manifests(file: &Path) -> Result<Vec<Manifest>> {
    let text = read(file)?;
    ensure!(!text.trim().is_empty(), "{} holds no manifest", file.display());
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let manifest = |(line, number): (&str, u64)| {
        let unsigned = || {
            format!(
                "{}:{number} is not a signed manifest: keep lines of manifests.jsonl as they are",
                file.display()
            )
        };
        Manifest::read(line.trim().as_bytes())?.with_context(unsigned)
    };
    lines.map(manifest).collect()
}

fn has_secret() -> bool {
    std::env::var_os(SECRET_VARIABLE).is_some()
}

/// Verifies with the key, or else with the secret.
fn verdict(
    chains: &[Chain],
    key: Option<&PublicKey>,
    kept: &[Manifest],
) -> Result<Result<Vec<gatewright_audit::Report>, Finding>> {
    match key {
        Some(key) => gatewright_audit::verify(chains, Trust::PublicKey(key), kept),
        None => gatewright_audit::verify(chains, Trust::Secret(&Secret::from_environment()?), kept),
    }
}

fn verify(log: &Log, public_key: Option<&str>, kept: &[PathBuf]) -> Result<Status> {
    let kept = kept.iter().map(|file| read_manifests(file)).collect::<Result<Vec<_>>>()?.concat();
    // Whoever can rewrite the log can replace the key in it, so that one is never trusted.
    let key = public_key.map(read_key).transpose()?;
    let key = key.or(kept.first().filter(|_| !has_secret()).map(|manifest| manifest.public_key.clone()));
    ensure!(
        key.is_some() || has_secret(),
        "there is nothing to verify with: set {SECRET_VARIABLE}, or give --public-key"
    );
    // A kept manifest shows that there was a log, even if nothing of it is left.
    let chains = if kept.is_empty() { log.chains()? } else { Chain::all_in(&log.folder)? };
    let reports = match verdict(&chains, key.as_ref(), &kept)? {
        Ok(reports) => reports,
        Err(finding) => return tampered(log, &finding),
    };
    let notes: Vec<_> = reports.iter().flat_map(|report| notes(report, key.is_none())).collect();
    let total =
        |number: fn(&gatewright_audit::Report) -> u64| reports.iter().map(number).sum::<u64>() as usize;
    let (events, manifests) = (total(|report| report.events), total(|report| report.manifests));
    let details = json!({
        "events": events,
        "manifests": manifests,
        "signed": total(|report| report.signed),
        "unfinished": total(|report| report.unfinished.len() as u64),
        "is_closed": reports.iter().all(|report| report.is_closed),
        "finding": null,
        "complete_up_to": reports.first().filter(|_| reports.len() == 1).and_then(|only| only.complete_up_to),
        "notes": notes,
        "chains": reports,
    });
    let summary = format!("verified {} and {}", count(events, "event"), count(manifests, "manifest"));
    print(log.format, true, format!("{summary}\n{}", notes.join("\n")), details)
}

/// What a sound chain leaves open.
fn notes(report: &gatewright_audit::Report, has_secret: bool) -> Vec<String> {
    const MAX_LISTED: usize = 20;
    let mut notes = vec![match report.complete_up_to {
        None => "completeness was not checked: a cut-off tail shows only against a kept manifest (--manifest FILE)".to_owned(),
        Some(seq) => format!("complete up to event {seq}, where the kept manifest ends"),
    }];
    if report.pruned > 0 {
        notes.push(format!(
            "pruned, as a signed manifest states: the first {}",
            count(report.pruned as usize, "event")
        ));
    }
    if !report.is_closed {
        notes.push("the log is not closed: its writer is running, or was killed".to_owned());
    }
    if report.is_torn {
        notes.push("a file ends in an unfinished write, which the next writer drops".to_owned());
    }
    if !report.unfinished.is_empty() {
        let listed: Vec<_> = report.unfinished.iter().take(MAX_LISTED).map(u64::to_string).collect();
        let (calls, listed) = (count(report.unfinished.len(), "unfinished call"), listed.join(", "));
        let more = if report.unfinished.len() > MAX_LISTED { ", ..." } else { "" };
        notes.push(format!("{calls} may have run: the end is missing for event {listed}{more}"));
    }
    if !has_secret && report.unsigned_records > 0 {
        let records = count(report.unsigned_records as usize, "record");
        notes.push(format!("not checked, since no manifest covers them yet: the last {records}"));
    }
    let replica =
        report.replica.as_ref().map(|name| format!("replica {}: ", name.escape_debug())).unwrap_or_default();
    notes.into_iter().map(|note| format!("{replica}{note}")).collect()
}

fn tampered(log: &Log, finding: &Finding) -> Result<Status> {
    let summary = log.folder.join(finding.to_string()).display().to_string();
    print(log.format, false, summary, json!({"finding": finding}))
}

fn show(log: &Log, wanted: Option<u64>) -> Result<Status> {
    let secret = Secret::from_environment()?;
    let chains = if wanted.is_some() { vec![log.only_chain()?] } else { log.chains()? };
    let reports = match gatewright_audit::verify(&chains, Trust::Secret(&secret), &[])? {
        Ok(reports) => reports,
        Err(finding) => return tampered(log, &finding),
    };
    if let Some((seq, report)) = wanted.zip(reports.first()) {
        let last = report.pruned + report.events;
        ensure!((1..=last).contains(&seq), "there is no such event: the log has {last}");
        ensure!(seq > report.pruned, "event {seq} was pruned");
    }
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let (opening, closing) =
        if log.format == Format::Json { (r#"{"ok":true,"events":["#, "]}\n") } else { ("", "") };
    write!(out, "{opening}")?;
    let mut separator = "";
    for chain in &chains {
        for event in gatewright_audit::read_events(chain, &secret, wanted)? {
            let text = serde_json::to_string(&event?)?;
            match log.format {
                Format::Json => write!(out, "{}{text}", std::mem::replace(&mut separator, ","))?,
                Format::Text => writeln!(out, "{text}")?,
            }
        }
    }
    write!(out, "{closing}")?;
    out.flush()?;
    Ok(Status::Fine)
}

fn report(log: &Log, period: &Period, public_key: Option<&str>) -> Result<Status> {
    let (period, chains, key) = (period.range()?, log.chains()?, public_key.map(read_key).transpose()?);
    let is_verified = key.is_some() || has_secret();
    if is_verified && let Err(finding) = verdict(&chains, key.as_ref(), &[])? {
        return tampered(log, &finding);
    }
    let summary = Summary::of(&chains, &period)?;
    let (mut text, mut details) = (summary.text(), summary.json());
    details["is_verified"] = is_verified.into();
    if !is_verified {
        text += &format!("\nthe log was not verified: set {SECRET_VARIABLE}, or give --public-key");
    }
    print(log.format, true, text, details)
}

fn prove(log: &Log, seq: u64) -> Result<Status> {
    let Some(proof) = Proof::new(&log.only_chain()?, seq)?.filter(|proof| proof.signer().is_some()) else {
        let summary = "the events are not those that were signed: run `gatewright audit verify`";
        return print(log.format, false, summary.to_owned(), json!({"problem": summary}));
    };
    print(log.format, true, format!("{:#}", json!(proof)), json!(proof))
}
