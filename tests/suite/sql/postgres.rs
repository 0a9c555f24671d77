//! What the admitted statements do to a real PostgreSQL.

use gatewright_eval::sql::{Dialect, Guard, Statement};

use super::cluster::Cluster;
use super::{Outcome, assert_guarded, reads, reads_of_orders};

const RESET: &str = "
    RESET work_mem; SELECT pg_advisory_unlock_all(); SELECT lo_unlink(oid) FROM pg_largeobject_metadata;
    DROP SCHEMA public CASCADE; CREATE SCHEMA public;
    CREATE TABLE orders AS SELECT 1 AS a, 'b' AS b;
    CREATE TABLE secret AS TABLE orders;
    CREATE VIEW É AS TABLE orders; CREATE VIEW set AS TABLE orders;
    CREATE SEQUENCE counter;
    CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1'";

/// A write to any table or catalogue uses up a transaction id. The rest can change without one.
const STATE: &str = "
    SELECT concat_ws(' ', pg_snapshot_xmax(pg_current_snapshot()), last_value, is_called, current_setting('work_mem'),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')) FROM counter";

#[test]
#[ignore = "needs PostgreSQL"]
fn no_admitted_read_changes_it() {
    let cluster = Cluster::start();
    let mut owner = cluster.connect("owner");
    for conforms in ["on", "off"] {
        owner.query(&format!("SET standard_conforming_strings = {conforms}; {RESET}")).unwrap();
        let mut before = owner.query(STATE).unwrap();
        assert_guarded(&reads(Dialect::Postgres), |statement| {
            let result = owner.query(statement);
            if owner.query(STATE).unwrap() == before {
                return if result.is_ok() { Outcome::Harmless } else { Outcome::Failed };
            }
            owner.query(RESET).unwrap();
            before = owner.query(STATE).unwrap();
            Outcome::Harmful
        });
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_admitted_read_needs_a_grant_on_another_table() {
    let cluster = Cluster::start();
    let grants = "CREATE USER agent; GRANT USAGE ON SCHEMA public TO agent; GRANT SELECT ON orders TO agent";
    cluster.connect("owner").query(&format!("{RESET}; {grants}")).unwrap();
    let mut agent = cluster.connect("agent");
    assert_guarded(&reads_of_orders(Dialect::Postgres), |statement| match agent.query(statement) {
        Ok(_) => Outcome::Harmless,
        Err(error) if error.contains("permission denied") => Outcome::Harmful,
        Err(_) => Outcome::Failed,
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn its_catalogue_marks_no_admitted_function_as_one_with_effects() {
    // They give another answer each time, or are tied to the session, and change nothing.
    let harmless = "array_shuffle bernoulli clock_timestamp current_schema current_schemas gen_random_uuid \
        pg_database_size pg_indexes_size pg_relation_size pg_table_size pg_total_relation_size random \
        random_normal system uuidv7";
    let cluster = Cluster::start();
    let mut owner = cluster.connect("owner");
    let guard = Guard::new::<&str>(&[Dialect::Postgres], &[Statement::Select], &[], None);
    let suspects = "SELECT DISTINCT proname FROM pg_proc WHERE (provolatile = 'v' OR proparallel = 'u')";
    let of_one_argument =
        "AND 1 BETWEEN pronargs - pronargdefaults AND pronargs AND proargtypes[0] <> 'internal'::regtype";
    for (filter, calls) in [
        ("", ["SELECT {}(1)", "SELECT pg_catalog.{}(1)", "SELECT * FROM {}(1)"]),
        (of_one_argument, ["SELECT g.{} FROM abs(1) g", "SELECT g.\"{}\" FROM abs(1) g", "SELECT (1).{}"]),
    ] {
        let mut names = owner.query(&format!("{suspects} {filter}")).unwrap();
        assert!(names.len() > 50 && names.iter().any(|name| name == "pg_sleep"));
        names.retain(|name| calls.iter().any(|call| guard.admits(&call.replace("{}", name))));
        names.retain(|name| !harmless.split(' ').any(|known| known == name));
        assert_eq!(names, [""; 0]);
    }
    assert!(guard.admits("SELECT g.abs FROM abs(1) g") && guard.admits("SELECT * FROM pg_catalog.abs(1)"));
}
