//! Finds each place where a statement names a table.

use foldhash::{HashMap, HashSet};
use gatewright_policy::Statement;

use super::functions::MAKING_ROWS;
use super::reader::Reader;
use super::{Words, is_mark};

/// Whether each table in a statement is among `tables`, or is a query that its first `WITH` has defined by then.
pub(super) fn are_listed(
    reader: &Reader,
    words: &Words,
    spaced: &str,
    tables: &HashSet<String>,
    functions: &HashSet<String>,
) -> bool {
    let tokens: Vec<_> = spaced.trim_matches(' ').split(' ').collect();
    let has = |word: &str| words.0.contains(&word);
    let (reads_after_using, writes) =
        (has("delete") || has("merge"), Statement::WRITES.iter().any(|kind| has(kind.keyword())));
    let first = usize::from(words.at(0) == "explain");
    let (has_definitions, recurses) =
        (words.at(first) == "with" && !writes, reader.grammar.recurses && words.at(first + 1) == "recursive");
    let makes_rows = |index| {
        words.at(index + 1) == "("
            && (MAKING_ROWS.split(' ').any(|name| name == words.at(index))
                || functions.contains(words.at(index)))
    };
    let is_query = |index| ["select", "with", "values"].contains(&words.at(index));

    // For each open bracket, whether a comma there is followed by a table.
    let mut lists_tables = vec![false];
    // Each defined name, and whether it can be used yet.
    let (mut defined, mut unfinished) = (HashMap::default(), None);
    let mut is_table = false;
    for (index, &word) in words.0.iter().enumerate() {
        let (before, next) = (words.before(index), words.at(index + 1));
        let is_allowed = || match word {
            "from" | "set" | "table" => true,
            "(" => is_query(index + 1) || (before == "table" && makes_rows(index + 1)),
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => true,
            _ if next == "(" && before != "insert" => makes_rows(index),
            _ if is_mark(next) && !["(", ")", ","].contains(&next) => false,
            _ => {
                let name = reader.table_name(tokens[index]);
                tables.contains(&name) || defined.get(&name) == Some(&true)
            }
        };
        if is_table && !is_allowed() {
            return false;
        }
        if has_definitions
            && lists_tables.len() == 1
            && next == "as"
            && words.at(index + 2) == "("
            && is_query(index + 3)
        {
            let name = reader.table_name(tokens[index]);
            *defined.entry(name.clone()).or_default() |= recurses;
            unfinished = Some(name);
        }
        let starts_list = ["from", "join", "straight_join", "update"].contains(&word)
            || (word == "using" && reads_after_using);
        let ends_list = ["select", "where", "having"].contains(&word)
            || (["group", "order"].contains(&word) && next == "by")
            || (word == "set" && words.at(index + 2) == "=");
        match word {
            "(" => lists_tables.push(false),
            ")" => _ = lists_tables.pop(),
            _ => {}
        }
        if word == ")" && lists_tables.len() == 1 {
            defined.extend(unfinished.take().map(|name| (name, true)));
        }
        // A bracket that was never opened could close one of the server's.
        let Some(is_in_list) = lists_tables.last_mut() else { return false };
        *is_in_list = starts_list || (*is_in_list && !ends_list);
        is_table = starts_list
            || (word == "," && *is_in_list)
            || ["table", "describe", "insert", "merge", "delete"].contains(&word)
            || (word == "in" && next != "(" && reader.grammar.reads_after_in);
    }
    true
}
