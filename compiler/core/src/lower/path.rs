//! Parses paths such as `items[*].boardId`, `data.**` and `["a.b"].c`.

use std::ops::Range;

use gatewright_policy::{Path, Scope, Step};

use super::Lowering;
use crate::compiled::Argument;
use crate::diagnostic::Diagnostic;
use crate::yaml::Node;

const MAX_STEPS: usize = 16;

/// What a path is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Values,
    KeyNames,
    Edit,
}

type Fault = (Range<usize>, &'static str, &'static str);

impl Lowering<'_> {
    pub(super) fn paths(&mut self, texts: &[String], node: &Node, usage: Use) -> Vec<Path> {
        let mut path = |(index, text): (usize, &String)| {
            parse(text, usage).unwrap_or_else(|(span, message, hint)| {
                self.diagnostics.push(node.item(index).within(span).error(message, hint));
                Path::new()
            })
        };
        texts.iter().enumerate().map(&mut path).collect()
    }

    /// The paths under `key` in `node`.
    pub(super) fn paths_under(&mut self, key: &str, texts: &[String], node: &Node, usage: Use) -> Vec<Path> {
        self.diagnostics
            .extend(node.at(key).items().into_iter().filter_map(|path| needless_start(key, path)));
        let paths = self.paths(texts, node.at(key), usage);
        let written = paths.iter().zip(node.at(key).items()).filter(|_| key == "arg");
        let argument = |(path, node): (&Path, &Node)| Argument {
            path: path.clone(),
            place: node.place.clone(),
            scope: Scope::Everything,
            is_fenced: false,
        };
        self.outline.arguments.extend(written.map(argument));
        paths
    }
}

/// A warning for a path that starts where the gateway's input does, and not where `key` does.
fn needless_start(key: &str, node: &Node) -> Option<Diagnostic> {
    let starts: &[&str] = match key {
        "arg" | "key" => {
            &["input.payload.args.", "payload.args.", "params.arguments.", "arguments.", "args."]
        }
        "claim" => &["input.subject.claims.", "subject.claims.", "claims."],
        _ => &[],
    };
    let (start, rest) = starts.iter().find_map(|start| Some((*start, node.text().strip_prefix(start)?)))?;
    let (first, others) = start.split_once('.')?;
    let noun = if key == "claim" { "a claim" } else { "an argument" };
    Some(node.place.warning(
        format!("this path reads {noun} named `{first}`, and matches nothing without one"),
        format!(
            r#"write `{key}: {rest}`; if there is {noun} of that name, write `'["{first}"].{others}{rest}'`"#
        ),
    ))
}

/// A claim's name may hold dots. In a URL they never separate keys before its last slash, and elsewhere a
/// restriction reads them both ways.
pub(super) fn claim_readings(paths: Vec<Path>, restricts: bool) -> Vec<Path> {
    let readings = |path: Path| {
        let keys: Vec<_> = path
            .iter()
            .map_while(|step| if let Step::Key(key) = step { Some(&**key) } else { None })
            .collect();
        let url_end = keys.iter().rposition(|key| key.contains('/')).filter(|_| keys[0].contains(':'));
        let first = url_end.map_or(1, |index| index + 1);
        let last = if restricts || url_end.is_some() { keys.len() } else { 1 };
        let joined = |length: usize| [&[Step::Key(keys[..length].join("."))], &path[length..]].concat();
        if keys.is_empty() { vec![path.clone()] } else { (first..=last).map(joined).collect() }
    };
    paths.into_iter().flat_map(readings).collect()
}

fn parse(text: &str, usage: Use) -> Result<Path, Fault> {
    let whole = 0..text.len();
    let mut steps = if text == "." { Path::new() } else { segments(text)? };
    if steps.len() > MAX_STEPS {
        return Err((whole, "the path has more than 16 segments", "shorten it with `**`"));
    }
    if usage == Use::Edit && steps.contains(&Step::Objects) {
        return Err((
            whole,
            "an edit cannot use `**`",
            "name each level with `*`, or mask keys at any depth with `redact: {keys: [...]}`",
        ));
    }
    match (usage, steps.last_mut()) {
        (Use::KeyNames, Some(last @ Step::Children)) if !text.ends_with(']') => *last = Step::Names,
        (Use::KeyNames, _) => steps.push(Step::Names),
        (_, Some(last @ Step::Objects)) => *last = Step::Leaves,
        _ => {}
    }
    Ok(steps)
}

fn segments(text: &str) -> Result<Path, Fault> {
    let (mut steps, mut at) = (Path::new(), 0);
    while at < text.len() {
        let rest = &text[at..];
        if rest.starts_with("[*]") {
            steps.push(Step::Children);
            at += 3;
        } else if let Some((key, _)) = rest.strip_prefix("[\"").and_then(|rest| rest.split_once("\"]")) {
            steps.push(Step::Key(key.to_owned()));
            at += key.len() + 4;
        } else if rest.starts_with(['[', ']']) {
            let end = rest.find(']').map_or(text.len(), |end| at + end + 1);
            return Err((
                at..end,
                "brackets hold `*` or a quoted key",
                r#"write `[*]` for every member, or `["a.b"]` for a key with a dot"#,
            ));
        } else {
            let start = at + usize::from(at > 0 && rest.starts_with('.'));
            let name = text[start..].split(['.', '[', ']']).next().unwrap_or_default();
            if name.trim() != name || name.is_empty() || name == "$" {
                let hint = r#"join keys with dots, as in `items[*].id`; write an unusual key as `["a b "]`"#;
                return Err((at..(start + name.len()).max(at + 1), "this is not a key", hint));
            }
            steps.push(match name {
                "*" => Step::Children,
                "**" => Step::Objects,
                _ if name.contains('*') => Step::Glob(name.to_owned()),
                _ => Step::Key(name.to_owned()),
            });
            at = start + name.len();
        }
    }
    // A second `**` would select each value once for each of its ancestors.
    match steps.iter().filter(|step| **step == Step::Objects).count() {
        0 | 1 => Ok(steps),
        _ => Err((0..text.len(), "a path may use `**` once", "one `**` already reaches every depth")),
    }
}
