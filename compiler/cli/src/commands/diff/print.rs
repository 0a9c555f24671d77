//! Words a review for people, and as JSON.

use gatewright_core::describe::one_line;
use gatewright_emit::markdown::syntax::{code, fenced, text};
use serde_json::{Value, json};

use super::review::{Doubt, Review, Verdict};
use crate::commands::differences::{as_json, circumstances, evidence, names};
use crate::report::count;

/// A doubt about a thousand tiers names only the first.
const MAX_NAMED_RULES: usize = 10;

pub fn details(review: &Review, seed: u64) -> Value {
    let differences = review.differences.iter().map(|(id, one)| {
        let mut object = as_json(one, ["old", "new"]);
        object["policy"] = json!(id);
        object
    });
    let changes = review
        .changes
        .iter()
        .map(|(id, one)| json!({"policy": id, "subject": one.subject, "change": one.change}));
    let doubts =
        review.doubts.iter().map(|one| json!({"policy": one.policy, "rules": one.rules, "why": one.why}));
    let verdict = match review.verdict() {
        Verdict::Same => "same",
        Verdict::Changed => "changed",
        Verdict::Unknown => "unknown",
    };
    json!({
        "verdict": verdict,
        "only_stricter": review.verdict() != Verdict::Same && review.is_never_looser,
        "seed": seed,
        "cases": review.searched,
        "note": closing(review),
        "changes": Value::from_iter(changes),
        "differences": Value::from_iter(differences),
        "unknown": Value::from_iter(doubts),
    })
}

pub fn summary(review: &Review, is_markdown: bool) -> String {
    let heading = |title: &str| format!("\n{}{title}\n", if is_markdown { "### " } else { "" });
    let list = |title: &str, lines: Vec<(&str, String)>| {
        let line = |(id, line): &(&str, String)| match is_markdown {
            true => format!("- {}: {}\n", code(id), text(&one_line(line).replace('`', ""))),
            false => format!("  {id}: {}\n", one_line(line)),
        };
        if lines.is_empty() {
            String::new()
        } else {
            format!("{}\n{}", heading(title), String::from_iter(lines.iter().map(line)))
        }
    };
    let mut out = String::new();
    for group in review.differences.chunk_by(|a, b| a.1.change == b.1.change) {
        let change = group[0].1.change;
        let (first, rest) = names(change)[0].split_at(1);
        out += &heading(&format!(
            "{}{rest}{}",
            first.to_uppercase(),
            if change.is_looser() { " (looser)" } else { "" }
        ));
        for (id, one) in group {
            let lines = evidence(one, ["old", "new"]);
            out += &match is_markdown {
                true => format!(
                    "\n{}{}\n\n{}\n",
                    code(id),
                    text(&circumstances(one).replace('`', "")),
                    fenced("text", &lines.join("\n"))
                ),
                false => format!("\n  {id}{}\n    {}\n", circumstances(one), lines.join("\n    ")),
            };
        }
    }
    out += &list("Not decided", review.doubts.iter().map(|one| (&*one.policy, doubt(one))).collect());
    out += &list(
        "Changes to the specs",
        review.changes.iter().map(|(id, one)| (&**id, format!("{} {}", one.subject, one.change))).collect(),
    );
    format!("{out}\n{}", closing(review)).trim_start().to_owned()
}

fn doubt(Doubt { rules, why, .. }: &Doubt) -> String {
    let (named, others) = rules.split_at(rules.len().min(MAX_NAMED_RULES));
    match (named, others) {
        ([], _) => why.clone(),
        (_, []) => format!("{why} ({})", named.join(", ")),
        _ => format!("{why} ({} and {} more)", named.join(", "), others.len()),
    }
}

pub fn closing(review: &Review) -> String {
    let kinds = count(review.differences.len(), "kind");
    let search = match review.searched {
        0 => String::new(),
        cases => format!(" A search of {cases} generated calls found none."),
    };
    let verdict = match review.verdict() {
        Verdict::Same => return "No difference. Proved: every call has the same outcome.".to_owned(),
        Verdict::Changed if review.doubts.is_empty() => format!("Changed: {kinds} of difference."),
        Verdict::Changed => format!("Changed: {kinds} of difference, and there may be others."),
        Verdict::Unknown => format!("Unknown: a difference is neither shown nor ruled out.{search}"),
    };
    let stricter = " Proved only stricter: nothing is newly allowed or less redacted.";
    verdict + if review.is_never_looser { stricter } else { "" }
}
