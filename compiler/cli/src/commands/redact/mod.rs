mod layout;
mod lines;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gatewright_eval::interpreter::{Event, Interpreter, Observer, Use};
use gatewright_eval::redact::pseudonym;
use gatewright_policy::{Direction, Edit, Member, Site};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Status;
use crate::report::{self, Format, count};
use crate::workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec file, or the `app/name` of a policy in `specs`
    spec: PathBuf,
    /// Text files, which are never changed [default: standard input]
    files: Vec<PathBuf>,
    /// Use this pipeline of the folder's gatewright.yaml
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// Print only the lines that hold a new mask, each after its file and its number there
    #[arg(long, conflicts_with = "format")]
    changed: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// How many masks each class has named.
#[derive(Default)]
struct Counts(RefCell<BTreeMap<String, usize>>);

impl Observer for Counts {
    fn observe(&self, _: &Member, event: Event) {
        if let Event::Masks { class, count } = event {
            *self.0.borrow_mut().entry(class.to_owned()).or_default() += count;
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let policy = match workspace::load_policy(&arguments.spec, arguments.pipeline.as_deref())? {
        Ok(policy) => policy.all_enforced(),
        Err(project) => return report::errors(&project.diagnostics, arguments.format),
    };
    let redacts = |edit: &Edit| !edit.operation.classes().is_empty();
    let directions = policy
        .rules()
        .filter(|(_, rule)| rule.edit().is_some_and(redacts))
        .map(|(member, _)| member.direction);
    let direction = directions.max().with_context(|| format!("{} has no `redact` rule", policy.id()))?;
    // A file has no tool and no caller, so each rule applies. One with `at` needs JSON.
    let rules = |has_json: bool| {
        policy.interpreter().select(|_, rule| {
            let applies = rule.edit().is_some_and(|edit| redacts(edit) && (has_json || is_everywhere(edit)));
            if applies { Use::Everywhere } else { Use::Never }
        })
    };
    let (rules, standard_input) = ([false, true].map(rules), [PathBuf::from("-")]);
    let files = if arguments.files.is_empty() { &standard_input } else { &arguments.files[..] };
    let (mut out, mut results, mut totals) =
        (BufWriter::new(std::io::stdout().lock()), Vec::new(), BTreeMap::new());
    let needs_json = policy.rules().filter(|(member, rule)| {
        member.direction == direction && rule.edit().is_some_and(|edit| redacts(edit) && !is_everywhere(edit))
    });
    let needs_json: BTreeSet<_> = needs_json.map(|(_, rule)| rule.id.name.to_string()).collect();
    let (marks, mut summary) = (lines::marks(policy.classes()), anstream::stderr());
    let (mut changed_files, mut failed_files) = (0, 0);
    for file in files {
        let (name, counts) = (file.display().to_string(), Counts::default());
        let both = read(file).and_then(|text| Ok((redacted(&rules, direction, &text, &counts)?, text)));
        let (masked, text) = match both {
            Ok(both) => both,
            Err(error) => {
                failed_files += 1;
                results.push(json!({"file": name, "error": format!("{error:#}")}));
                out.flush()?;
                report::failure(&error.context(name));
                continue;
            }
        };
        let is_skipped = !needs_json.is_empty() && json_in(&text, direction).is_none();
        let skipped = Vec::from_iter(needs_json.iter().filter(|_| is_skipped));
        for rule in &skipped {
            let needed =
                if direction == Direction::Ingress { "a JSON object" } else { "a JSON object or list" };
            out.flush()?;
            writeln!(summary, "warning: {name}: the rule `{rule}` is skipped: its `at` needs {needed}")?;
        }
        changed_files += usize::from(masked != text);
        let counts = counts.0.into_inner();
        counts.iter().for_each(|(class, count)| *totals.entry(class.clone()).or_insert(0) += count);
        if arguments.format == Format::Json {
            results.push(json!({"file": name, "text": masked, "counts": counts, "skipped_rules": skipped}));
        } else if arguments.changed {
            let mask = |part: &str| redacted(&rules, direction, part, &Counts::default()).ok();
            for (number, line) in lines::changed(&text, &masked, &marks, mask) {
                writeln!(out, "{name}:{number}:{line}")?;
            }
        } else if files.len() > 1 {
            writeln!(out, "==> {} <==\n{}", file.display(), masked.strip_suffix('\n').unwrap_or(&masked))?;
        } else {
            out.write_all(masked.as_bytes())?;
        }
    }
    let ending = || {
        ensure!(failed_files == 0, "{failed_files} of {} could not be masked", count(files.len(), "file"));
        Ok(Status::Fine)
    };
    if arguments.format == Format::Json {
        writeln!(out, "{}", json!({"ok": failed_files == 0, "files": results, "counts": totals}))?;
        out.flush()?;
        return ending();
    }
    out.flush()?;
    totals.iter().try_for_each(|(class, count)| writeln!(summary, "{count:7} {class}"))?;
    writeln!(
        summary,
        "{} in {changed_files} of {}",
        count(totals.values().sum(), "mask"),
        count(files.len() - failed_files, "file")
    )?;
    if policy.classes().iter().any(|class| class.pseudonym.is_some()) && !pseudonym::has_key() {
        writeln!(
            summary,
            "{} is not set, so plain tokens stand in place of pseudonyms",
            pseudonym::KEY_VARIABLE
        )?;
    }
    ending()
}

fn is_everywhere(edit: &Edit) -> bool {
    edit.site == Site::Payload || edit.site == Site::Args(Vec::new())
}

fn read(file: &Path) -> Result<String> {
    ensure!(!file.is_dir(), "it is a folder: name its files, as in `{}`", file.join("*").display());
    let text = if file == Path::new("-") {
        std::io::read_to_string(std::io::stdin())
    } else {
        std::fs::read_to_string(file)
    };
    let text = text.context("cannot read it as UTF-8 text")?;
    // UTF-16 can be valid UTF-8 too, in which nothing would be found.
    ensure!(!text.contains('\0'), "cannot read it as UTF-8 text: it holds a zero byte");
    Ok(text)
}

/// The text without what surrounds it, if it is JSON in which an `at` can find its path.
fn json_in(text: &str, direction: Direction) -> Option<&str> {
    let json = serde_json::from_str::<&RawValue>(text.trim_start_matches('\u{feff}')).ok()?.get();
    (json.starts_with('{') || (direction == Direction::Egress && json.starts_with('['))).then_some(json)
}

/// `text` as an agent would get it from a tool, or as a tool would get it among its arguments.
fn redacted(rules: &[Interpreter; 2], direction: Direction, text: &str, counts: &Counts) -> Result<String> {
    let json = json_in(text, direction);
    let reads_paths =
        rules[1].policy().edits().any(|edit| matches!(&edit.site, Site::Args(path) if !path.is_empty()));
    let arguments = json.filter(|_| direction == Direction::Ingress && reads_paths);
    let input = match (direction, arguments) {
        (Direction::Egress, _) => json!({"mode": "output", "payload": {"text": [text]}}).to_string(),
        // As text, so that numbers keep their spelling.
        (_, Some(arguments)) => format!(r#"{{"mode":"input","payload":{{"args":{arguments}}}}}"#),
        (_, None) => json!({"mode": "input", "payload": {"args": {"text": [text]}}}).to_string(),
    };
    let decision = rules[usize::from(json.is_some())].observe(input.as_bytes(), counts)?.decision;
    if !decision.is_allowed() {
        bail!("the policy would withhold it: {}", decision.reasons().join("; "));
    }
    let Some(payload) = decision.payload() else { return Ok(text.to_owned()) };
    let masked = match arguments {
        Some(arguments) => text.replacen(arguments, payload, 1),
        None => {
            let edited: Value = serde_json::from_str(payload)?;
            edited["text"][0].as_str().map_or_else(|| format!("{payload}\n"), str::to_owned)
        }
    };
    let laid_out = json
        .filter(|_| rules[1].policy().edits().any(|edit| !is_everywhere(edit)))
        .and_then(|json| Some(text.replacen(json, &layout::kept(json, json_in(&masked, direction)?)?, 1)));
    Ok(laid_out.unwrap_or(masked))
}
