use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gatewright_audit::{Event, Manifest, Proof, PublicKey, SECRET_VARIABLE, Secret, Trust};
use serde_json::{Value, json};

use super::{Status, scan};
use crate::report::{Format, Report, count};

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
pub struct Log {
    /// The folder that `proxy --audit` wrote
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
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
        Command::Prove { log, event } => {
            prove(&log, event.seq.or(event.event).context("name the event to prove, by its number")?)
        }
        Command::CheckProof { file, public_key, format } => {
            let proof: Proof = serde_json::from_str(&read(&file)?)
                .with_context(|| format!("{} is not a proof", file.display()))?;
            let holds = proof.signer() == Some(read_key(&public_key)?);
            let summary = if holds {
                format!("event {} is in the signed log", proof.seq)
            } else {
                "the proof does not hold for this key".to_owned()
            };
            print(format, holds, summary, json!({"seq": proof.seq}))
        }
        Command::Scan { log, spec } => scan::run(&log, &spec),
        Command::Key { format } => {
            let key = Secret::from_environment()?.public_key();
            print(format, true, key.to_string(), json!({"public_key": key}))
        }
    }
}

pub fn print(format: Format, is_fine: bool, summary: String, details: Value) -> Result<Status> {
    Report { diagnostics: &[], summary, details }.print(format, is_fine)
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

fn verify(log: &Log, public_key: Option<&str>, kept: &[PathBuf]) -> Result<Status> {
    let kept = kept.iter().map(|file| read_manifests(file)).collect::<Result<Vec<_>>>()?.concat();
    let has_secret = std::env::var_os(SECRET_VARIABLE).is_some();
    // Whoever can rewrite the log can replace the key in it, so that one is never trusted.
    let key = public_key.map(read_key).transpose()?;
    let key = key.or(kept.first().filter(|_| !has_secret).map(|manifest| manifest.public_key.clone()));
    ensure!(
        key.is_some() || has_secret,
        "there is nothing to verify with: set {SECRET_VARIABLE}, or give --public-key"
    );
    let report = match &key {
        Some(key) => gatewright_audit::verify(&log.folder, Trust::PublicKey(key), &kept)?,
        None => gatewright_audit::verify(&log.folder, Trust::Secret(&Secret::from_environment()?), &kept)?,
    };
    if let Some(finding) = report.finding {
        return tampered(log, &finding);
    }
    let (complete, unsigned) =
        (kept.iter().map(|manifest| manifest.size).max(), report.events - report.signed);
    let mut notes = vec![match complete {
        None => "completeness was not checked: a cut-off tail shows only against a kept manifest (--manifest FILE)".to_owned(),
        Some(size) => format!("complete up to event {size}, where the kept manifest ends"),
    }];
    if !report.is_closed {
        notes.push("the log is not closed: its writer is running, or was killed".to_owned());
    }
    if key.is_some() && unsigned > 0 {
        notes.push(format!(
            "not checked, since no manifest covers them yet: the last {}",
            count(unsigned as usize, "event")
        ));
    }
    let totals = [(report.events, "event"), (report.manifests, "manifest")]
        .map(|(number, noun)| count(number as usize, noun));
    let mut details = json!(report);
    (details["complete_up_to"], details["notes"]) = (json!(complete), json!(notes));
    print(log.format, true, format!("verified {}\n{}", totals.join(" and "), notes.join("\n")), details)
}

fn tampered(log: &Log, finding: &gatewright_audit::Finding) -> Result<Status> {
    print(
        log.format,
        false,
        format!("{}", log.folder.join(finding.to_string()).display()),
        json!({"finding": finding}),
    )
}

fn show(log: &Log, wanted: Option<u64>) -> Result<Status> {
    let secret = Secret::from_environment()?;
    let report = gatewright_audit::verify(&log.folder, Trust::Secret(&secret), &[])?;
    if let Some(finding) = &report.finding {
        return tampered(log, finding);
    }
    let last = report.events;
    ensure!(wanted.is_none_or(|seq| (1..=last).contains(&seq)), "there is no such event: the log has {last}");
    let (first, _) =
        gatewright_audit::manifests(&log.folder)?.into_iter().next().context("the log has no manifest")?;
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let (opening, closing) =
        if log.format == Format::Json { (r#"{"ok":true,"events":["#, "]}\n") } else { ("", "") };
    write!(out, "{opening}")?;
    let lines = gatewright_audit::events(&log.folder)?
        .zip(1..=last)
        .filter(|(_, seq)| wanted.is_none_or(|wanted| wanted == *seq));
    for (index, (line, _)) in lines.enumerate() {
        let mut event: Event = serde_json::from_slice(&line?)?;
        event.decrypt(&secret, &first.log)?;
        let text = serde_json::to_string(&event)?;
        match log.format {
            Format::Json => write!(out, "{}{text}", if index == 0 { "" } else { "," })?,
            Format::Text => writeln!(out, "{text}")?,
        }
    }
    write!(out, "{closing}")?;
    out.flush()?;
    Ok(Status::Fine)
}

fn prove(log: &Log, seq: u64) -> Result<Status> {
    let proof = Proof::new(&log.folder, seq)?;
    if proof.signer().is_none() {
        let summary = "the events are not those that were signed: run `gatewright audit verify`";
        return print(log.format, false, summary.to_owned(), json!({"problem": summary}));
    }
    print(log.format, true, format!("{:#}", json!(proof)), json!(proof))
}
