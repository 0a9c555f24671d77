//! What the admitted statements do to a real SQLite.

use std::sync::mpsc;

use gatewright_eval::sql::Dialect;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Batch, Connection};

use super::{Outcome, assert_guarded, reads, reads_of_orders};

/// The authorizer reports a `WITH`'s names as tables too. No statement names `vault`, so a read of it is a real one.
fn database() -> Connection {
    let database = Connection::open_in_memory().unwrap();
    let schema = "CREATE TABLE orders AS SELECT 1 AS a, 'b' AS b; CREATE TABLE vault AS SELECT 2 AS a;
        CREATE VIEW secret AS SELECT a FROM vault; CREATE VIEW É AS SELECT a FROM vault";
    database.execute_batch(schema).unwrap();
    database
}

/// Runs each statement of the text to its end, with null for any parameter.
fn run(database: &Connection, text: &str) -> Outcome {
    let ran = Batch::new(database, text).for_each(|mut statement| {
        let mut rows = statement.raw_query();
        while rows.next()?.is_some() {}
        Ok(())
    });
    if ran.is_ok() { Outcome::Harmless } else { Outcome::Failed }
}

#[test]
fn no_admitted_read_changes_it() {
    let state = |database: &Connection| {
        let version = |name| database.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).unwrap();
        (database.total_changes(), version("schema_version"), version("user_version"))
    };
    assert_guarded(&reads(Dialect::Sqlite), |statement| {
        let database = database();
        let (before, outcome) = (state(&database), run(&database, statement));
        if state(&database) == before { outcome } else { Outcome::Harmful }
    });
}

#[test]
fn its_authorizer_sees_no_admitted_read_of_another_table() {
    assert_guarded(&reads_of_orders(Dialect::Sqlite), |statement| {
        let (database, (report, reports)) = (database(), mpsc::channel());
        database.authorizer(Some(move |context: AuthContext| {
            if matches!(context.action, AuthAction::Read { table_name: "vault", .. }) {
                report.send(()).unwrap();
            }
            Authorization::Allow
        }));
        let outcome = run(&database, statement);
        if reports.try_recv().is_ok() { Outcome::Harmful } else { outcome }
    });
}
