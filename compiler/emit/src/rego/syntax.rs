//! Rego's literals and layout, as `opa fmt` leaves them. Users' text enters Rego only through here.

use gatewright_eval::json::{Document, Json, Kind};
use gatewright_eval::text::INVISIBLE;
use gatewright_policy::{Part, Reason, Regex, Split, re2};

/// A string literal. It is a YAML scalar too.
pub fn string(text: &str) -> String {
    let is_unprintable = |c: char| {
        INVISIBLE
            .iter()
            .chain(&[('\u{fdd0}', '\u{fdef}'), ('\u{fffd}', '\u{ffff}')])
            .any(|&(low, high)| (low..=high).contains(&c))
    };
    let quoted = gatewright_eval::json::quote(text);
    quoted
        .chars()
        .map(|c| {
            if is_unprintable(c) && c <= '\u{ffff}' {
                format!("\\u{:04x}", u32::from(c))
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// A pattern as a literal: raw, unless it holds what a raw string cannot show.
pub(super) fn literal(pattern: &str) -> String {
    let is_plain = |c: char| c != '`' && (c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric());
    if pattern.chars().all(is_plain) { format!("`{pattern}`") } else { string(pattern) }
}

/// A pattern as it was written, except that only its group `mask` captures.
pub(super) fn capturing(regex: &Regex) -> String {
    let mut source = regex.source().to_owned();
    let openings = re2::layout(regex.source()).into_iter().flat_map(|layout| layout.other_groups);
    openings.rev().for_each(|opening| source.replace_range(opening, "(?:"));
    literal(&source)
}

/// A pattern that matches each piece of a split text.
pub(super) fn piece_pattern(split: &Split<impl AsRef<str>>) -> String {
    let Split::At(separators) = split else { return literal(gatewright_eval::shared::RECIPIENT) };
    let mut others = re2::chars(separators.as_ref().chars());
    others.negate();
    literal(&format!("{}+", re2::print::class(&others)))
}

/// An expression for `reason`, given that for the tool's name.
pub(super) fn reason_text(reason: &Reason, tool: &str) -> String {
    let parts = reason.0.iter().map(|part| match part {
        Part::Text(text) => string(text),
        Part::Tool => tool.to_owned(),
        Part::Value => "value".to_owned(),
        Part::Retry => "retry".to_owned(),
    });
    match &parts.collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        parts => format!("concat(\"\", {})", list(parts.to_vec())),
    }
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// A set of at least one string.
pub(super) fn set<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    format!("{{{}}}", texts.into_iter().map(|text| string(text)).collect::<Vec<_>>().join(", "))
}

pub(super) fn object<'k>(members: impl IntoIterator<Item = (&'k str, String)>) -> String {
    let members: Vec<_> =
        members.into_iter().map(|(key, value)| format!("{}: {value}", string(key))).collect();
    format!("{{{}}}", members.join(", "))
}

/// An object with one member on each line. `opa fmt` puts a lone member beside its brackets.
pub(super) fn tall_object<'k>(members: impl IntoIterator<Item = (&'k str, String)>) -> String {
    tall(members.into_iter().map(|(key, value)| format!("{}: {value}", string(key))).collect())
}

/// The members of an object or a set.
pub(super) fn tall(members: Vec<String>) -> String {
    match &members[..] {
        [only] => format!("{{{only}}}"),
        _ => block(&members.into_iter().map(|member| member + ",").collect::<Vec<_>>()),
    }
}

/// A list with one member on each line, so that changing one changes one line.
pub(super) fn tall_list(items: Vec<String>) -> String {
    if items.len() == 1 {
        return list(items);
    }
    format!("[\n{}]", indented(&items.into_iter().map(|item| item + ",").collect::<Vec<_>>()))
}

/// As [`tall_list`], for a set of at least one string.
pub(super) fn tall_set<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    tall(texts.into_iter().map(|text| string(text)).collect())
}

/// The set of `value` for each way in which `body` holds.
pub(super) fn comprehension(value: &str, body: &[String]) -> String {
    format!("{{{value} |\n{}}}", indented(body))
}

/// Valid JSON text as a Rego value.
pub(super) fn value(json: &str) -> String {
    fn print(json: Json) -> String {
        match (json.kind(), json.as_str()) {
            (_, Some(text)) => string(&text),
            (Kind::Array, _) => list(json.items().map(print)),
            (Kind::Object, _) => object(json.members().iter().map(|(key, value)| (&**key, print(*value)))),
            _ => json.raw().to_owned(),
        }
    }
    Document::parse(json.as_bytes())
        .map_or_else(|_| format!("json.unmarshal({})", string(json)), |document| print(document.root()))
}

/// Comment lines for a text in which each line is a paragraph or a list's item.
pub(super) fn comment(text: &str) -> String {
    crate::summary::wrapped(text, 100)
        .iter()
        .map(|line| format!("# {line}").trim_end().to_owned() + "\n")
        .collect()
}

/// `head if body`, on one line where that is possible.
pub(super) fn rule(head: &str, body: &[String]) -> String {
    match body {
        [] => head.to_owned(),
        [only] if !head.contains('\n') && !only.contains('\n') && head.len() + only.len() < 116 => {
            format!("{head} if {only}")
        }
        _ => format!("{head} if {}", block(body)),
    }
}

pub(super) fn block(statements: &[String]) -> String {
    format!("{{\n{}}}", indented(statements))
}

fn indented(texts: &[String]) -> String {
    texts.iter().flat_map(|text| text.lines()).map(|line| format!("\t{line}\n")).collect()
}
