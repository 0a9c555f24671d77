//! Gives one spelling to what a spec can write in several, so that those are the same atom.

use gatewright_policy::{Class, Conversion, Edit, Operation, Path, Regex, Select, Site, Sql, Step};
use indexmap::IndexSet;

/// All that the copies of a response's data depend on: the first step of each path, in any order and case.
pub fn result_paths(paths: &[Path]) -> Vec<Path> {
    let starts: IndexSet<Path> =
        paths.iter().map(|path| path.iter().take(1).map(without_case).collect()).collect();
    let mut starts = Vec::from_iter(starts);
    starts.sort_by_cached_key(|start| format!("{start:?}"));
    starts
}

/// A path finds the same values in any case. Only whether they are spelt as in the spec differs.
pub fn select(select: &Select) -> Select {
    Select {
        paths: select.paths.iter().map(|path| path.iter().map(without_case).collect()).collect(),
        ..*select
    }
}

/// For a count or a sum, to which the order of pooled values means nothing.
pub fn unordered(select: &Select) -> Select {
    let mut select = select.clone();
    if !select.stops_at_first {
        select.paths.sort_by_cached_key(|path| format!("{path:?}"));
    }
    select
}

/// Without those that only repeat the one before.
pub fn conversions(conversions: &[Conversion]) -> Vec<Conversion> {
    let mut conversions = conversions.to_vec();
    conversions.dedup_by(|a, b| {
        a == b && [Conversion::Trim, Conversion::Lower, Conversion::LowerStrictly].contains(a)
    });
    conversions
}

pub fn sql(sql: &Sql) -> Sql {
    let mut sql = sql.clone();
    sql.kinds.sort_unstable();
    sql.kinds.dedup();
    sql.functions.sort_unstable();
    sql.functions.dedup();
    sql.tables.iter_mut().for_each(|tables| tables.sort_unstable());
    sql
}

fn without_case(step: &Step<String>) -> Step<String> {
    match step {
        Step::Key(key) => Step::Key(key.to_ascii_lowercase()),
        Step::Glob(glob) => Step::Glob(glob.to_ascii_lowercase()),
        Step::Children | Step::Leaves | Step::Objects | Step::Names => step.clone(),
    }
}

/// An edit finds its keys in any case, so their spelling matters only if it may add one.
pub fn site(edit: &Edit) -> Site {
    let adds_key = match edit.operation {
        Operation::Set(_)
        | Operation::Default(_)
        | Operation::Copy { .. }
        | Operation::ClampTime(_)
        | Operation::Wrap { .. } => true,
        Operation::Remove
        | Operation::Clamp { .. }
        | Operation::Truncate(_)
        | Operation::Filter { .. }
        | Operation::Redact(_)
        | Operation::DropNonText
        | Operation::DropStructured => false,
    };
    match &edit.site {
        Site::Args(path) if !adds_key => Site::Args(path.iter().map(without_case).collect()),
        Site::Results(path) if !adds_key => Site::Results(path.iter().map(without_case).collect()),
        site => site.clone(),
    }
}

/// Each pattern and exception works alone, and keys and labels are found in any case.
pub fn class(class: &Class) -> Class {
    let patterns = |patterns: &[Regex]| {
        let mut patterns = patterns.to_vec();
        patterns.sort_by(|a, b| a.source().cmp(b.source()));
        patterns.dedup();
        patterns
    };
    let keys = |keys: &[String]| words(keys.iter().map(|key| key.to_ascii_lowercase()));
    Class {
        patterns: patterns(&class.patterns),
        except: patterns(&class.except),
        except_unquoted: patterns(&class.except_unquoted),
        labels: keys(&class.labels),
        keys: keys(&class.keys),
        not_keys: keys(&class.not_keys),
        except_keys: keys(&class.except_keys),
        ..class.clone()
    }
}

/// Of two words that a text could have in one place, the earlier wins. So they are sorted only if there are none.
fn words(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut words = Vec::from_iter(words.collect::<IndexSet<_>>());
    let start = |word: &String| {
        let mut pieces = word.split('*').map(|piece| piece.replace([' ', '-', '_'], "").to_ascii_lowercase());
        pieces.find(|piece| !piece.is_empty()).unwrap_or_default()
    };
    let mut starts: Vec<_> = words.iter().map(start).collect();
    starts.sort();
    if starts.iter().all(|start| start.is_ascii())
        && starts.windows(2).all(|pair| !pair[1].starts_with(&pair[0]))
    {
        words.sort();
    }
    words
}
