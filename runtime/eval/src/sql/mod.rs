//! Tells from its tokens whether a text is one SQL statement of an allowed kind, and nothing more.
//!
//! It does not parse, since the Rego could not. So it denies whatever the tokens leave in doubt.

pub mod functions;
pub mod grammar;
mod reader;
mod tables;

use foldhash::HashSet;
use gatewright_policy::Sql;
pub use gatewright_policy::{Dialect, Statement};

use crate::text;
use grammar::MARKS;
use reader::Reader;

/// What a statement may be.
#[derive(Debug)]
pub struct Guard {
    kinds: Vec<Statement>,
    functions: HashSet<String>,
    /// Each with the allowed tables as it spells them, if only some are allowed.
    dialects: Vec<(Dialect, Option<HashSet<String>>)>,
}

impl Guard {
    pub fn new<S: AsRef<str>>(
        dialects: &[Dialect],
        kinds: &[Statement],
        functions: &[S],
        tables: Option<&[S]>,
    ) -> Self {
        let spelt = |dialect| {
            Some(tables?.iter().map(|table| Reader::of(dialect).table_name(table.as_ref())).collect())
        };
        Self {
            kinds: kinds.to_vec(),
            functions: functions.iter().map(|name| name.as_ref().to_owned()).collect(),
            dialects: dialects.iter().map(|dialect| (*dialect, spelt(*dialect))).collect(),
        }
    }

    pub fn admits(&self, sql: &str) -> bool {
        self.dialects.iter().all(|(dialect, tables)| {
            let reader = Reader::of(*dialect);
            let Some(spaced) = reader.spaced_tokens(sql) else { return false };
            let lowered = text::lower(&spaced);
            let words = Words(lowered.trim_matches(' ').split(' ').collect());
            self.is_of_allowed_kind(&words)
                && self.calls_only_known(reader, &words)
                && tables
                    .as_ref()
                    .is_none_or(|tables| tables::are_listed(reader, &words, &spaced, tables, &self.functions))
        })
    }

    fn is_of_allowed_kind(&self, words: &Words) -> bool {
        let is_allowed = |word: &str| self.kinds.iter().any(|kind| kind.keyword() == word);
        let is_explained = words.at(0) == "explain";
        let leader = words.0.iter().skip(usize::from(is_explained)).find(|word| **word != "(");
        let leader =
            leader.map(|word| if ["with", "values", "table"].contains(word) { "select" } else { word });
        let is_write = |word: &&&str| Statement::WRITES.iter().any(|kind| kind.keyword() == **word);
        leader.is_some_and(|leader| leader != "explain" && is_allowed(leader))
            && (!is_explained || is_allowed("explain"))
            && words.0.iter().filter(is_write).all(|word| is_allowed(word))
    }

    fn calls_only_known(&self, reader: &Reader, words: &Words) -> bool {
        // After `DISTINCT ON (a)` and `TOP (1)` comes an expression. After any other bracket a name is an alias.
        let has_lead = words.0.windows(2).any(|pair| pair == ["distinct", "on"] || pair == ["top", "("]);
        (1..words.0.len()).filter(|index| words.at(*index) == "(").all(|bracket| {
            let (name, before) = (words.at(bracket - 1), words.before(bracket - 1));
            let names_columns = || {
                (["as", "insert"].contains(&before) || (before == ")" && !has_lead))
                    && !name.starts_with(['.', ':', '@', '$', '\''])
            };
            is_mark(name) || reader.is_harmless(name) || self.functions.contains(name) || names_columns()
        })
    }
}

impl From<&Sql> for Guard {
    fn from(sql: &Sql) -> Self {
        Self::new(&sql.dialects, &sql.kinds, &sql.functions, sql.tables.as_deref())
    }
}

/// A statement's tokens, in lower case.
struct Words<'w>(Vec<&'w str>);

impl Words<'_> {
    /// Empty past the end.
    fn at(&self, index: usize) -> &str {
        self.0.get(index).copied().unwrap_or_default()
    }

    fn before(&self, index: usize) -> &str {
        self.at(index.wrapping_sub(1))
    }
}

fn is_mark(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| MARKS.contains(c))
}
