//! What `sqlparser`, which builds a syntax tree, finds in the admitted statements.

use std::ops::ControlFlow;

use gatewright_eval::sql::Dialect;
use sqlparser::ast::{Query, Select, SetExpr, Statement, TableFactor, Visit, Visitor};
use sqlparser::dialect::dialect_from_str;
use sqlparser::parser::Parser;

use super::{Outcome, assert_guarded, reads, reads_of_orders};

/// Stops at a write or a lock, and at a table other than `orders` if `checks_tables`.
struct Search {
    checks_tables: bool,
    /// What each query around this place defines.
    defined: Vec<Vec<String>>,
}

fn stop_if(found: bool) -> ControlFlow<()> {
    if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

impl Search {
    fn table(&self, name: &str) -> ControlFlow<()> {
        let is_same = |known: &str| known.eq_ignore_ascii_case(name);
        let is_known = is_same("orders") || self.defined.iter().flatten().any(|known| is_same(known));
        stop_if(self.checks_tables && !is_known)
    }
}

impl Visitor for Search {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        stop_if(!matches!(statement, Statement::Query(_) | Statement::Explain { .. }))
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        stop_if(select.into.is_some())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let definitions = query.with.iter().flat_map(|with| &with.cte_tables);
        self.defined.push(definitions.map(|definition| definition.alias.name.value.clone()).collect());
        if let SetExpr::Table(table) = &*query.body {
            table.table_name.iter().try_for_each(|name| self.table(&name.value))?;
        }
        stop_if(!query.locks.is_empty())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.defined.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        let TableFactor::Table { name, args: None, .. } = factor else { return ControlFlow::Continue(()) };
        let parts = name.0.iter().filter_map(|part| part.as_ident()).map(|part| part.value.as_str());
        self.table(&Vec::from_iter(parts).join("."))
    }
}

#[test]
fn it_finds_one_statement_no_write_and_only_listed_tables() {
    for dialect in Dialect::ALL {
        let syntax = dialect_from_str(format!("{dialect:?}")).unwrap();
        for (guard, checks_tables) in [(reads(dialect), false), (reads_of_orders(dialect), true)] {
            assert_guarded(&guard, |statement| {
                let Ok(found) = Parser::parse_sql(&*syntax, statement) else { return Outcome::Failed };
                let mut search = Search { checks_tables, defined: Vec::new() };
                if found.len() == 1 && found.visit(&mut search).is_continue() {
                    Outcome::Harmless
                } else {
                    Outcome::Harmful
                }
            });
        }
    }
}
