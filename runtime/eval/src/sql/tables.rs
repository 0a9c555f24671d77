//! Finds each place where a statement names a table.

use foldhash::{HashMap, HashSet};
use gatewright_policy::Statement;

use super::functions::MAKING_ROWS;
use super::reader::Reader;
use super::{Words, is_mark};

/// The inside of a bracket, or the whole statement.
#[derive(Default)]
struct Level {
    /// Whether a comma here is followed by a table.
    lists_tables: bool,
    /// Whether it starts with `WITH`, and has not come to its `SELECT`.
    defines: bool,
    recurses: bool,
    /// The name of the query whose body is being read.
    unfinished: Option<String>,
    /// The names that mean a query until this level ends.
    names: Vec<String>,
}

/// Whether each table in a statement is among `tables`, or is a query that a `WITH` around it has defined by then.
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
    let level_from = |first| Level {
        // A write's target is always a table.
        defines: words.at(first) == "with" && !writes,
        recurses: reader.grammar.recurses && words.at(first + 1) == "recursive",
        ..Level::default()
    };

    let mut levels = vec![level_from(usize::from(words.at(0) == "explain"))];
    // How many of the open levels define each name.
    let mut defined: HashMap<String, usize> = HashMap::default();
    let (mut is_table, mut follows_from) = (false, false);
    for (index, &word) in words.0.iter().enumerate() {
        let next = words.at(index + 1);
        let is_known = || {
            let name = reader.table_name(tokens[index]);
            tables.contains(&name) || defined.get(&name).is_some_and(|count| *count > 0)
        };
        let groups_tables = word == "(" && follows_from && !starts_query(words, index + 1);
        if is_table && !groups_tables && !may_stand_for_table(words, index, functions, is_known) {
            return false;
        }
        if word == "(" {
            levels.push(level_from(index + 1));
        } else if word == ")" {
            for name in levels.pop().into_iter().flat_map(|level| level.names) {
                defined.entry(name).and_modify(|count| *count -= 1);
            }
        }
        // A bracket that was never opened could close one of the server's.
        let Some(level) = levels.last_mut() else { return false };
        level.defines &= word != "select";
        // All strings are one token, and a name with a dot could be taken for a table in a schema.
        if level.defines && next == "as" && words.at(index + 2) == "(" && is_plain_name(word) {
            level.unfinished = Some(reader.table_name(tokens[index]));
        }
        if let Some(name) = level.unfinished.take_if(|_| level.recurses || word == ")") {
            *defined.entry(name.clone()).or_default() += 1;
            level.names.push(name);
        }

        let starts_list = ["from", "join", "straight_join", "update"].contains(&word)
            || (word == "using" && reads_after_using)
            || groups_tables;
        let ends_list = ["select", "where", "having"].contains(&word)
            || (["group", "order"].contains(&word) && next == "by");
        level.lists_tables = starts_list || (level.lists_tables && !ends_list);
        is_table = starts_list
            || (word == "," && level.lists_tables)
            || ["table", "describe", "insert", "merge", "delete"].contains(&word)
            || (word == "in" && next != "(" && reader.grammar.reads_after_in);
        follows_from = ["from", "join"].contains(&word) || (word == "(" && follows_from);
    }
    levels.len() == 1
}

fn is_plain_name(word: &str) -> bool {
    !word.contains(['\'', '.']) && !is_mark(word)
}

fn starts_query(words: &Words, index: usize) -> bool {
    matches!((words.at(index), words.at(index + 1)), ("select" | "with", _) | ("values", "(" | "row"))
}

fn may_stand_for_table(
    words: &Words,
    index: usize,
    functions: &HashSet<String>,
    is_known: impl Fn() -> bool,
) -> bool {
    let makes_rows = |index| {
        words.at(index + 1) == "("
            && (MAKING_ROWS.split(' ').any(|name| name == words.at(index))
                || functions.contains(words.at(index)))
    };
    let (before, word, next) = (words.before(index), words.at(index), words.at(index + 1));
    match word {
        "(" if before == "table" => makes_rows(index + 1),
        "(" => starts_query(words, index + 1),
        "from" | "table" => true,
        "set" if before == "update" && words.at(index + 2) == "=" => true,
        // A column that is set.
        _ if next == "=" && [",", "update"].contains(&before) => true,
        // After `LIMIT 1,` or a function's `FROM`.
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => true,
        _ if next == "(" && before != "insert" => makes_rows(index),
        // The name may go on.
        _ if next.starts_with('.') || (is_mark(next) && !["(", ")", ","].contains(&next)) => false,
        _ => is_known(),
    }
}
