//! Statements that a guard admits, and ones that differ from those by a token or two.

use gatewright_policy::Sql;

use crate::dice::Dice;

/// `T` stands for a table, and `F` for a function.
const STATEMENTS: &[&str] = &[
    "SELECT a , b FROM T WHERE c = 'delete' ORDER BY a , b LIMIT 5",
    "select F ( * ) from T x , T y group by x.a ;",
    "SELECT a FROM T JOIN T USING ( id ) WHERE a IN ( SELECT b FROM T , T )",
    "WITH c ( n ) AS ( SELECT F ( a ) FROM T ) , d AS ( SELECT * FROM c ) SELECT * FROM d , c",
    "WITH RECURSIVE c AS ( SELECT 1 UNION ALL SELECT n + 1 FROM c ) SELECT * FROM c",
    "SELECT extract ( year FROM d ) , a IS DISTINCT FROM b FROM ( SELECT * FROM T ) AS t ( d ) , T",
    "( SELECT DISTINCT ON ( a ) F ( a ) FROM LATERAL unnest ( x ) u ( a ) )",
    "SELECT 1 FROM TABLE ( flatten ( v ) ) WHERE a IN T",
    "SELECT * FROM ( WITH c AS ( SELECT * FROM T ) SELECT * FROM c ) x , ( ( SELECT 1 ) UNION ( TABLE T ) ) y",
    "SELECT * FROM ( ( T JOIN T ON a = b ) , T ) WHERE a IN ( WITH c AS ( VALUES ( 1 ) ) SELECT * FROM c )",
    "EXPLAIN ANALYZE SELECT * FROM T",
    "SHOW CREATE TABLE T",
    "DESC T",
    "INSERT INTO T ( a , b ) VALUES ( 1 , F ( 2 ) ) , ( 3 , 4 )",
    "UPDATE T SET a = 1 , b = 2",
    "DELETE FROM T USING T WHERE a = 1",
    "MERGE INTO T USING T ON a = b WHEN MATCHED THEN UPDATE SET a = 1 , b = 2",
    "MERGE INTO T USING T ON a WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT ( a ) VALUES ( 1 )",
];
const ODD_TOKENS: &[&str] = &[
    ";",
    "(",
    ")",
    ",",
    "INTO",
    "delete",
    "FROM",
    "AS",
    "with",
    "secret",
    "wipe (",
    "c",
    "'",
    "'a\\'",
    "'a''b'",
    "\"a b\"",
    "\"x\"\"y\"",
    "`delete`",
    "[drop]",
    "$$;$$",
    "$a$",
    "'x'",
    "/* ; */",
    "/*! x */",
    "/* /* */",
    "-- ;\n",
    "--x\n",
    "-- a\r",
    "# ;\n",
    "// ;\n",
    "->>",
    "|>",
    "1e5",
    "1into",
    ".5",
    ".a",
    "a.b",
    "t.*",
    "s.nextval",
    "g.pg_sleep",
    "@a",
    ":a",
    "::",
    "$1",
    "é",
    "ſ",
    "\u{a0}",
    "\0",
    "FOR SHARE",
    "-",
    "'pragma_optimize'",
    "0x1F",
    "1é",
    "É",
    "set",
    "=",
    "p-q.d.t",
    "OPERATOR ( + )",
    "WINDOW c AS ( values )",
    "\"\"\"",
];

pub(super) fn statement(dice: &Dice, guard: &Sql, wanted: bool) -> String {
    let table = || {
        let listed =
            guard.tables.as_deref().and_then(|tables| dice.choose(tables)).map_or("orders", String::as_str);
        match dice.below(20) {
            0 => listed.to_uppercase(),
            1 => dice.pick(&["\"{}\"", "`{}`", "[{}]", "s.{}"]).replace("{}", listed),
            _ => listed.to_owned(),
        }
    };
    let token = |token: &str| match token {
        "T" => table(),
        "F" => dice
            .choose(&guard.functions)
            .filter(|_| dice.percent(50))
            .map_or(dice.pick(&["count", "MAX", "now"]), String::as_str)
            .to_owned(),
        _ => token.to_owned(),
    };
    let usual = if wanted && dice.percent(70) { &STATEMENTS[..10] } else { STATEMENTS };
    let mut tokens: Vec<_> = dice.pick(usual).split(' ').map(token).collect();
    while dice.percent(if wanted { 25 } else { 60 }) {
        let (at, odd) = (dice.below(tokens.len()), dice.pick(ODD_TOKENS).to_owned());
        match dice.below(4) {
            0 if tokens.len() > 1 => _ = tokens.remove(at),
            1 => tokens[at] = odd,
            _ => tokens.insert(at + 1, odd),
        }
    }
    let gap = || if dice.percent(97) { " " } else { dice.pick(&["", "\n", "/**/", "\t"]) };
    tokens.iter().flat_map(|token| [token, gap()]).collect()
}
