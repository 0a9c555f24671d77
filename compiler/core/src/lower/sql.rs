//! Lowers the test `sql`.

use gatewright_eval::{Pattern, text};
use gatewright_policy::{Dialect, Sql, Statement, Test, Values};
use indexmap::IndexSet;

use super::Lowering;
use super::stance::Stance;
use crate::diagnostic::quoted;
use crate::spec;
use crate::yaml::Node;

/// A name with dots, each part of which may be in quotes.
static NAME: Pattern = Pattern::new(r#"^(?:(?:^|\.)(?:[^\x00- "'(),.;*\x60%]+|"[^"]+"|\x60[^\x60]+\x60))+$"#);

/// What a denied caller should send instead, if the values are tested as SQL.
pub(super) fn advice(values: &Values) -> Option<String> {
    let sql =
        values.tests.iter().find_map(|test| if let Test::Sql(sql) = test { Some(sql) } else { None })?;
    let kinds = Vec::from_iter(sql.kinds.iter().map(|kind| kind.keyword().to_uppercase())).join(" or ");
    let tables = if sql.tables.is_some() { ", and reads only the allowed tables" } else { "" };
    Some(format!(" Send one {kinds} statement that calls only common built-in functions{tables}."))
}

impl Lowering<'_> {
    pub(super) fn sql(&mut self, spec: &spec::Sql, node: &Node, stance: Stance) -> Test {
        if stance.restricts {
            let hint = "write `require` in place of `forbid`, or put the test under `not`";
            self.error(node.key("sql"), "`sql` says what a statement may be, so it cannot restrict", hint);
        }
        let node = node.at("sql");
        for name in ["functions", "tables"].into_iter().filter_map(|key| node.get(key)).flat_map(Node::items)
        {
            if !NAME.is_match(name.text()) {
                let hint =
                    "write each name as a query does, such as `sales.orders`, with no brackets or wildcard";
                self.error(name, format!("{} is not a name in SQL", quoted(name.text())), hint);
            }
        }
        let kind = |kind: &spec::Statement| match kind {
            spec::Statement::Select => Statement::Select,
            spec::Statement::Explain => Statement::Explain,
            spec::Statement::Show => Statement::Show,
            spec::Statement::Describe => Statement::Describe,
            spec::Statement::Insert => Statement::Insert,
            spec::Statement::Update => Statement::Update,
            spec::Statement::Delete => Statement::Delete,
            spec::Statement::Merge => Statement::Merge,
        };
        let dialect = |dialect: &spec::Dialect| match dialect {
            spec::Dialect::Postgres => Dialect::Postgres,
            spec::Dialect::Mysql => Dialect::Mysql,
            spec::Dialect::Sqlite => Dialect::Sqlite,
            spec::Dialect::Snowflake => Dialect::Snowflake,
            spec::Dialect::Bigquery => Dialect::Bigquery,
        };
        let kinds = distinct(spec.allow.iter().map(kind), &[Statement::Select]);
        if kinds == [Statement::Explain] {
            self.error(
                node.at("allow"),
                "`explain` passes only before a kind that is allowed too",
                "write `allow: [select, explain]`",
            );
        }
        Test::Sql(Sql {
            dialects: distinct(spec.dialect.iter().map(dialect), &Dialect::ALL),
            kinds,
            functions: distinct(spec.functions.iter().map(|name| text::lower(name).into_owned()), &[]),
            tables: spec.tables.as_ref().map(|tables| distinct(tables.iter().cloned(), &[])),
        })
    }
}

fn distinct<T: Clone + Eq + std::hash::Hash>(given: impl Iterator<Item = T>, default: &[T]) -> Vec<T> {
    let given: IndexSet<_> = given.collect();
    if given.is_empty() { default.to_vec() } else { given.into_iter().collect() }
}
