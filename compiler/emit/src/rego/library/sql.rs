//! The dialects of SQL, as the library's template takes them.

use gatewright_eval::sql::functions::{COMMON, KEYWORDS, MAKING_ROWS};
use gatewright_eval::sql::grammar::{self, BREAKS, FORBIDDEN, MARKS, NAME_PART, SIMPLIFICATIONS};
use gatewright_policy::Dialect;
use gatewright_policy::re2::escape;
use serde_json::{Value, json};

use crate::rego::syntax::{literal, string};

/// The name of the library's constant for a dialect.
pub(in crate::rego) fn constant(dialect: Dialect) -> String {
    format!("sql_{dialect:?}").to_lowercase()
}

/// A set with several words on each line, since there are hundreds.
fn word_set(words: &str, indent: &str) -> String {
    let members: Vec<_> = words.split(' ').map(|word| string(word) + ",").collect();
    let lines: String = members.chunks(6).map(|line| format!("{indent}\t{}\n", line.join(" "))).collect();
    format!("{{\n{lines}{indent}}}")
}

pub(super) fn context() -> Value {
    let dialects = Dialect::ALL.map(|dialect| {
        let own = grammar::of(dialect);
        json!({
            "name": constant(dialect),
            "title": dialect.title(),
            "patterns": [
                ["doubtful", literal(&own.doubtful)],
                ["comment", literal(&own.comment)],
                ["string", literal(&own.string)],
                ["word", literal(&own.word)],
                ["forbidden", literal(own.forbidden)],
                ["needless_quotes", literal(own.needless_quotes)],
                ["ignores_case", own.ignores_case.to_string()],
                ["recurses", own.recurses.to_string()],
                ["reads_after_in", own.reads_after_in.to_string()],
                ["builtin_prefix", string(own.builtin_prefix)],
            ],
            "functions": format!("sql_{dialect:?}_functions").to_lowercase(),
            "function_set": word_set(own.functions, ""),
        })
    });
    json!({
        "dialects": dialects,
        "keywords": word_set(KEYWORDS, ""),
        "common": word_set(COMMON, ""),
        "making_rows": word_set(MAKING_ROWS, ""),
        "simplifications": SIMPLIFICATIONS.map(|(pattern, replacement)| [literal(&format!("(?i){pattern}")), string(replacement)]),
        "breaks": literal(&format!("(?i){BREAKS}|")),
        "forbidden": literal(&format!("(?i){FORBIDDEN}")),
        "mark": literal(&format!("^[{}]+$", escape(MARKS).replace('-', r"\-"))),
        "name_part": literal(NAME_PART),
    })
}
