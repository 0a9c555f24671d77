//! Statements with their right answers in each dialect, on both engines.

use gatewright_core::CompiledPolicy;
use serde_json::json;

use super::statements;
use crate::support::{answers, assert_clean_rego, built, compiled, on_requests, request, spec};

/// Each with its letter in the tables below.
const DIALECTS: [(char, &str); 5] =
    [('p', "postgres"), ('m', "mysql"), ('l', "sqlite"), ('s', "snowflake"), ('b', "bigquery")];
const ALL: &str = "pmlsb";

fn policy(keys: &str) -> CompiledPolicy {
    on_requests(&format!("require: {{arg: q, sql: {{{keys}}}}}"))
}

fn admitted<'s>(keys: &str, statements: impl Iterator<Item = &'s str>) -> Vec<bool> {
    let inputs = Vec::from_iter(statements.map(|sql| request("tool", &json!({"q": sql}).to_string())));
    answers(&policy(keys), &inputs).iter().map(|answer| answer.is_allowed()).collect()
}

/// Each case is the dialects that admit a statement, and the statement. With no dialect named, all must admit it.
#[track_caller]
fn check(keys: &str, cases: &[(&str, &str)]) {
    let statements = || cases.iter().map(|(_, sql)| *sql);
    let by_dialect =
        DIALECTS.map(|(letter, name)| (letter, admitted(&format!("dialect: {name}, {keys}"), statements())));
    let by_all = admitted(keys, statements());
    let wrong = cases.iter().enumerate().filter_map(|(index, (expected, sql))| {
        let found: String =
            by_dialect.iter().filter(|(_, own)| own[index]).map(|(letter, _)| letter).collect();
        (found != *expected || by_all[index] != (found == ALL)).then(|| format!("{found:?} admit {sql:?}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn a_read_is_one_statement_with_no_write_in_it() {
    check(
        "allow: [select]",
        &[
            (ALL, "SELECT id FROM events WHERE action = 'delete';"),
            (ALL, "/* drop; */ select \"update\", t.delete from t -- ; insert"),
            (ALL, "WITH c (n) AS (SELECT 1) (SELECT * FROM c) UNION (VALUES (2))"),
            ("", ""),
            ("", "-- SELECT 1"),
            ("", "SELECT 1; SELECT 2"),
            ("", "UNDROP TABLE t"),
            ("", "EXPLAIN SELECT 1"),
            ("", "WITH c AS (DELETE FROM t RETURNING a) SELECT * FROM c"),
            ("", "WITH c AS (SELECT 1) REPLACE INTO t SELECT * FROM c"),
            ("", "WITH c (;) AS (SELECT 1) SELECT 1"),
            ("", "SELECT a INTO copied FROM t"),
            ("", "SELECT a FROM t FOR UPDATE"),
            ("", "SELECT a FROM t FOR KEY SHARE"),
            ("plsb", "SELECT a FROM t LOCK IN SHARE MODE"),
            ("pmlb", "SELECT a ->> 'b' FROM t"),
            ("pmsb", "SELECT * FROM pragma_optimize"),
        ],
    );
}

#[test]
fn strings_and_comments_end_where_the_dialect_says() {
    check(
        "allow: [select]",
        &[
            (ALL, r"SELECT 'it''s', '\d+\\'"),
            ("l", r"SELECT 'a\'"),
            ("sb", r"SELECT 'a\'; DROP TABLE t; --'"),
            ("ps", "SELECT $$;drop$$"),
            ("", "SELECT $a$;$a$"),
            ("mlb", "SELECT `drop`"),
            ("l", "SELECT [drop]"),
            ("mb", "SELECT 1 # ; drop"),
            ("s", "SELECT 1 // ; drop"),
            ("plsb", "SELECT 1 --; drop"),
            ("", "SELECT 1 -- \r; drop"),
            ("", "SELECT 1 /* /* */ */"),
            ("", "SELECT 1 /*! , 2 */"),
            ("", "SELECT 1 /*"),
            ("", "SELECT 'a"),
            ("", "SELECT 1into t"),
            ("", "SELECT\u{a0}1"),
            ("pmls", "SELECT '''a'''"),
            (
                "",
                "WITH c (/* /* */) AS (SELECT ' */ a) AS (DELETE FROM t RETURNING a) SELECT 1 --') SELECT 1",
            ),
            // Snowflake reads a string there.
            ("s", "SELECT 1, $a(') ; DELETE FROM t; --') AS (SELECT 1)"),
        ],
    );
}

#[test]
fn only_harmless_or_listed_functions_are_called() {
    check(
        "allow: [select], functions: [Score, app.rate]",
        &[
            (ALL, "SELECT COUNT (*), score(a), app.rate(b), CAST(a AS decimal(5, 2)) FROM (SELECT 1) t (a)"),
            ("pm", "SELECT now()"),
            ("l", "SELECT strftime('%Y', d)"),
            ("sb", "SELECT st_area(g)"),
            ("p", "SELECT pg_catalog.abs(1)"),
            ("b", "SELECT SAFE.abs(1)"),
            ("", "SELECT wipe/**/()"),
            ("", "SELECT other.score(1)"),
            ("", "SELECT \"abs\"(1)"),
            ("", "SELECT DISTINCT ON (a) wipe(a) FROM t"),
            ("", "SELECT TOP (1) wipe(a) FROM t"),
            ("", "SELECT s.nextval"),
            ("", "SELECT * FROM (SELECT 1) MATCH_RECOGNIZE (ORDER BY (a) PATTERN (x) DEFINE x AS wipe())"),
            ("", "SELECT system$abort_session(1)"),
            // Each is a call in one dialect, and a column or a syntax error in the others.
            ("mlsb", "SELECT g.pg_sleep FROM abs(1) g"),
            ("mlsb", "SELECT (1) OPERATOR(+) wipe()"),
            ("pmlb", "SELECT model!count(1)"),
        ],
    );
}

#[test]
fn only_listed_tables_are_read() {
    check(
        "allow: [select], tables: [orders, my-app.sales.items, '`logs.day_*`']",
        &[
            (ALL, "SELECT substring(a FROM b), a IS DISTINCT FROM b FROM orders x, orders y ORDER BY a, b"),
            (ALL, "SELECT * FROM ((orders a JOIN orders b USING (id)), orders c)"),
            (ALL, "SELECT * FROM ((SELECT 1) UNION (SELECT a FROM orders)) x, unnest(a)"),
            (ALL, "WITH c AS (SELECT 1), d AS ((SELECT * FROM c)) SELECT * FROM c, d"),
            (ALL, "SELECT * FROM (WITH c AS (SELECT 1) SELECT * FROM c) x"),
            ("pmlb", "WITH RECURSIVE c AS (SELECT 1 UNION SELECT a FROM c) SELECT * FROM c"),
            ("pls", "SELECT * FROM ORDERS"),
            ("pl", "SELECT * FROM \"orders\""),
            ("b", "SELECT * FROM my-app.sales.items"),
            ("b", "SELECT * FROM `my-app.sales.items`, `my-app`.sales.items"),
            ("mlb", "SELECT * FROM `logs.day_*`"),
            ("", "SELECT * FROM `logs.*`"),
            ("", "SELECT * FROM other.orders"),
            ("", "SELECT * FROM orders.2024"),
            ("", "SELECT * FROM only orders"),
            ("", "SELECT * FROM set"),
            ("", "SELECT * FROM 1é"),
            ("", "SELECT * FROM orders a JOIN orders b ON (a.id = b.id), secret"),
            ("", "SELECT * FROM orders a (set) JOIN orders b ON set ISNULL = true, secret"),
            ("", "SELECT * FROM ((orders), secret)"),
            ("", "SELECT * FROM orders, (orders, secret)"),
            ("", "SELECT (TABLE secret)"),
            ("", "SELECT * FROM TABLE('secret')"),
            ("", "SELECT * FROM TABLE(SELECT 'secret')"),
            (ALL, "SELECT * FROM orders, TABLE(flatten(a))"),
            ("", "SELECT 1) x, secret, (SELECT 1"),
            ("pmsb", "SELECT 1 IN secret = 1"),
            ("", "WITH secret AS (SELECT * FROM secret) SELECT 1"),
            ("", "SELECT * FROM (WITH secret AS (SELECT 1) SELECT 1) x, secret"),
            ("", "WITH 'c' AS (SELECT 1) SELECT * FROM 'secret'"),
            ("", "WITH é AS (SELECT 1) SELECT * FROM É"),
            ("", "WITH `s.secret` AS (SELECT 1) SELECT * FROM s.secret"),
            ("", "WITH c AS (SELECT 1) SELECT 1 WINDOW values AS (), secret AS (values) UNION TABLE secret"),
        ],
    );
}

#[test]
fn each_other_kind_passes_only_if_it_is_allowed() {
    check(
        "allow: [select, explain, show, describe, insert, update], tables: [orders]",
        &[
            (ALL, "EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM orders"),
            (ALL, "SHOW CREATE TABLE orders"),
            (ALL, "DESC TABLE orders"),
            (ALL, "INSERT INTO orders (a, b) VALUES (1, 2), (3, 4)"),
            (ALL, "INSERT INTO orders VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 1, b = 2"),
            (ALL, "UPDATE orders SET a = 1, b = 2 WHERE c = 3"),
            ("", "EXPLAIN ANALYZE DELETE FROM orders"),
            ("", "EXPLAIN (; DROP TABLE orders;) SELECT 1"),
            ("", "DESC ANALYZE SELECT 1"),
            ("", "DESC secret"),
            ("", "INSERT INTO secret VALUES (1)"),
            ("", "SELECT 1 AS insert INTO orders"),
            ("", "UPDATE orders, secret SET a = 1"),
            ("", "UPDATE orders SET a = 1 FROM secret"),
            ("", "WITH secret AS (SELECT 1) UPDATE secret SET a = 1"),
            ("", "MERGE INTO orders USING orders ON a = b WHEN MATCHED THEN UPDATE SET a = 1"),
        ],
    );
}

#[test]
fn a_merge_needs_each_of_its_actions_allowed() {
    let merge = |source| {
        format!(
            "MERGE INTO orders o USING {source} s ON o.a = s.a WHEN MATCHED THEN DELETE \
             WHEN NOT MATCHED THEN INSERT (a, b) VALUES (s.a, 1)"
        )
    };
    let (own, other) = (merge("orders"), merge("secret"));
    check("allow: [merge, insert, delete], tables: [orders]", &[(ALL, &own), ("", &other)]);
    check("allow: [merge, insert]", &[("", &own)]);
}

#[test]
fn the_engines_agree_on_the_statements_that_the_databases_judge() {
    let statements = statements::generated();
    for ((_, dialect), own) in DIALECTS.iter().zip(statements.chunks(300)) {
        let keys = format!("dialect: {dialect}, allow: [select, explain], tables: [orders]");
        let passed = admitted(&keys, own.iter().map(String::as_str));
        assert!((30..270).contains(&passed.iter().filter(|passed| **passed).count()));
    }
}

#[test]
#[ignore = "needs Regal and older OPAs"]
fn the_rego_is_clean() {
    let text = spec(
        "ingress",
        "rules: [{name: rule, require: {arg: q, sql: {allow: [select], tables: [orders]}}}]\n\
         examples: [{name: a read, tool: t, args: {q: SELECT 1 FROM (orders)}, expect: allow}]",
    );
    assert_clean_rego(&built(&[compiled(&text)]).path().join("rego"));
}
