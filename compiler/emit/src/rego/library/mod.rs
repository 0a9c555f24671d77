//! The helpers that policies call. Each is the same text in every file that holds it.

mod grammar;
mod sql;
mod value_tests;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use gatewright_eval::{shared, text};
use gatewright_policy::re2::{Node, chars, print, set_of};
use gatewright_policy::{Quoting, Split, TimeForm};
use serde_json::json;

use super::scan;
use super::syntax::{literal, piece_pattern, string};
use crate::template;
pub(super) use sql::constant as sql_dialect;
pub(super) use value_tests::wording;

/// The name under which a bundle's policies import the library.
pub(super) const ALIAS: &str = "library";

const INTRODUCTION: &str =
    "# The helpers that the policy reaches. Each is the same text in every Gatewright policy.";

/// They are templates only so as to share their patterns with the Rust runtime.
const SECTIONS: [&str; 29] = [
    include_str!("call.rego.j2"),
    include_str!("tools.rego.j2"),
    include_str!("write_back.rego.j2"),
    include_str!("json.rego.j2"),
    include_str!("paths.rego.j2"),
    include_str!("conversions.rego.j2"),
    value_tests::SECTION,
    include_str!("operands.rego.j2"),
    include_str!("time.rego.j2"),
    include_str!("sql.rego.j2"),
    include_str!("reasons.rego.j2"),
    include_str!("monitor.rego.j2"),
    include_str!("memory.rego.j2"),
    include_str!("edits.rego.j2"),
    include_str!("results.rego.j2"),
    include_str!("redaction/values.rego"),
    include_str!("redaction/names.rego.j2"),
    include_str!("redaction/text.rego"),
    include_str!("redaction/tokens.rego.j2"),
    include_str!("redaction/decoding.rego"),
    include_str!("redaction/readings.rego.j2"),
    include_str!("redaction/patterns.rego"),
    include_str!("redaction/checks.rego"),
    include_str!("redaction/labels.rego.j2"),
    include_str!("redaction/fields.rego.j2"),
    include_str!("redaction/tables.rego.j2"),
    include_str!("redaction/json.rego"),
    include_str!("redaction/blobs.rego"),
    include_str!("redaction/base64.rego.j2"),
];

static TEXT: LazyLock<String> = LazyLock::new(|| {
    let derived = [
        ("invisible", print::for_go(&Node::Set(set_of(text::INVISIBLE)))),
        ("line_break", print::for_go(&Node::Set(chars(shared::LINE_BREAKS.chars())))),
        ("word", piece_pattern(&Split::At(shared::WORD_SEPARATORS)).trim_matches('`').to_owned()),
    ];
    let patterns: HashMap<_, _> =
        shared::PATTERNS.iter().map(|(name, source)| (*name, (*source).to_owned())).chain(derived).collect();
    let query_dialects = shared::QUERY_DIALECTS.map(|dialect| {
        let of = Quoting::ALL.into_iter().filter(|quoting| dialect.of.contains(quoting)).map(|quoting| string(quoting.name()));
        let doubt = dialect.doubt.map_or("query_doubt".to_owned(), literal);
        json!({"name": dialect.name, "of": Vec::from_iter(of).join(", "), "quoted": dialect.quoted, "doubt": doubt})
    });
    let context = json!({
        "patterns": patterns,
        "query_dialects": query_dialects,
        "withheld": string(shared::WITHHELD),
        "redaction": grammar::context(),
        "sql": sql::context(),
        "time_forms": Vec::from_iter(TimeForm::ALL.map(TimeForm::name).into_iter().zip(shared::TIME_FORMS)),
        "whole_starts": shared::WHOLE_STARTS,
        "whole_endings": shared::WHOLE_ENDINGS,
        "slots": gatewright_eval::SLOTS,
        "max_operands": shared::MAX_OPERANDS,
        "double_digits": shared::DOUBLE_DIGITS,
    });
    let rendered =
        |section| template::render(&template::templates(&[("library", section)]), "library", &context);
    SECTIONS.map(rendered).join("\n")
});

struct Library {
    /// With the name that each defines. One that is only a comment heads a section.
    paragraphs: Vec<(Option<&'static str>, &'static str)>,
    /// The identifiers in each helper's definitions.
    mentions: HashMap<&'static str, HashSet<&'static str>>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let named = |text| (scan::identifiers(text).find(|word| *word != "default"), text);
    let paragraphs: Vec<_> = scan::paragraphs(&TEXT).into_iter().map(named).collect();
    let mut mentions = HashMap::<_, HashSet<_>>::new();
    for (name, text) in paragraphs.iter().filter_map(|(name, text)| Some(((*name)?, *text))) {
        mentions.entry(name).or_default().extend(scan::identifiers(text));
    }
    Library { paragraphs, mentions }
});

pub(super) fn defines(name: &str) -> bool {
    LIBRARY.mentions.contains_key(name)
}

/// The helpers that some code needs, under the headings of their sections.
pub(super) fn reached_by<'c>(code: impl IntoIterator<Item = &'c str>) -> String {
    let (mut used, mut pending) =
        (HashSet::new(), Vec::from_iter(code.into_iter().flat_map(scan::identifiers)));
    while let Some(name) = pending.pop() {
        if let Some(mentioned) = LIBRARY.mentions.get(name).filter(|_| used.insert(name)) {
            pending.extend(mentioned);
        }
    }
    let (mut kept, mut heading) = (vec![INTRODUCTION], None);
    for &(name, text) in &LIBRARY.paragraphs {
        match name {
            None => heading = Some(text),
            Some(name) if used.contains(name) => kept.extend(heading.take().into_iter().chain([text])),
            Some(_) => {}
        }
    }
    kept.join("\n\n") + "\n"
}

/// A policy's own rules, for a library that is imported as [`ALIAS`].
pub(super) fn qualified(code: &str) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (start, _) in scan::identifier_indices(code).filter(|(_, name)| defines(name)) {
        text.extend([&code[copied..start], ALIAS, "."]);
        copied = start;
    }
    text + &code[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_helper_has_a_comment() {
        let mut seen = HashSet::new();
        let firsts = LIBRARY
            .paragraphs
            .iter()
            .filter_map(|(name, text)| Some(((*name)?, *text)))
            .filter(|(name, _)| seen.insert(*name));
        let bare: Vec<_> = firsts
            .filter(|(_, text)| !text.starts_with("# ") || text.starts_with("# regal"))
            .map(|(name, _)| name)
            .collect();
        assert_eq!(bare, [""; 0]);
    }

    /// Helpers are chosen by name, so such a variable would bring a helper that nothing calls into the file.
    #[test]
    fn no_variable_is_named_like_a_helper() {
        for (start, name) in scan::identifier_indices(&TEXT).filter(|(_, name)| defines(name)) {
            let (before, after) = (&TEXT[..start], &TEXT[start + name.len()..]);
            let is_assigned =
                before.ends_with("some ") || (before.ends_with('\t') && after.starts_with(" :="));
            let is_function = TEXT.contains(&format!("\n{name}("));
            let line = after.lines().next().unwrap_or_default();
            assert!(if is_function { after.starts_with('(') } else { !is_assigned }, "{name}{line}");
        }
    }

    #[test]
    fn only_functions_read_the_input() {
        for (name, text) in LIBRARY.paragraphs.iter().filter_map(|(name, text)| Some(((*name)?, *text))) {
            let is_function =
                text.lines().any(|line| line.trim_start_matches("default ").starts_with(&format!("{name}(")));
            let reached = reached_by([name]);
            assert!(is_function || scan::identifiers(&reached).all(|word| word != "input"), "{name}");
        }
    }
}
