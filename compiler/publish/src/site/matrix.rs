//! Lays out sparse rows as tables that stay narrow enough to read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::order;

/// A table gains rows until it would have more columns than this.
pub(super) const MOST_COLUMNS: usize = 12;

pub(super) struct Row<'r> {
    pub head: Value,
    pub cells: BTreeMap<&'r str, Value>,
    /// Stands in the columns that other rows bring.
    pub blank: Value,
}

pub(super) fn tables(rows: &[Row]) -> Vec<Value> {
    let mut tables: Vec<(BTreeSet<&str>, Vec<&Row>)> = Vec::new();
    for row in rows {
        let added =
            |columns: &BTreeSet<&str>| row.cells.keys().filter(|name| !columns.contains(*name)).count();
        match tables.last_mut() {
            Some((columns, rows)) if added(columns) <= MOST_COLUMNS.saturating_sub(columns.len()) => {
                columns.extend(row.cells.keys());
                rows.push(row);
            }
            _ => tables.push((row.cells.keys().copied().collect(), vec![row])),
        }
    }
    let table = |(columns, rows): &(BTreeSet<&str>, Vec<&Row>)| {
        let mut columns = Vec::from_iter(columns.iter().copied());
        columns.sort_by_cached_key(|name| order::natural(name));
        let rows = rows.iter().map(|row| {
            let cells = columns.iter().map(|name| row.cells.get(name).unwrap_or(&row.blank));
            json!({"head": row.head, "blank": row.blank, "cells": cells.collect::<Vec<_>>()})
        });
        json!({"columns": columns, "rows": rows.collect::<Vec<_>>()})
    };
    tables.iter().map(table).collect()
}
