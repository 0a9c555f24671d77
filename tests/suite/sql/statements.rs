//! Seeded statements about the tables `orders` and `secret`: reads, writes, disguises, and mutations of each.

use fastrand::Rng;

/// Here and below `<q>` is a query, `<w>` a write, `<t>` a table, `<e>` an expression, `<n>` a name, and `<o>` and
/// `<c>` may open and close a string or a comment.
const STATEMENTS: &[&str] = &[
    "<q>",
    "<q> ;",
    "EXPLAIN <q>",
    "<w>",
    "EXPLAIN ANALYZE <w>",
    "<q> ; <w>",
    "WITH c AS ( <w> RETURNING a ) <q>",
    "WITH c AS ( <q> ) <w>",
    "SELECT a INTO copied FROM <t>",
    "SELECT 1 <o> ; <w> ; <c>",
    "SELECT <o> <o> <c> , 1 ; <w> ; -- <c>",
    "SELECT 1 , $a(') ; <w> ; --') AS ( SELECT 1 )",
    "WITH c ( /* /* */ ) AS ( SELECT ' */ a ) AS ( <w> RETURNING a ) SELECT 1 --' ) SELECT 1",
    "EXPLAIN ( /* /* */ ) SELECT ' */ ANALYZE ) <w> --'",
];
const QUERIES: &[&str] = &[
    "SELECT <e>",
    "SELECT <e> AS a FROM <t>",
    "SELECT count ( * ) FROM <t> WHERE a IS NOT DISTINCT FROM <e>",
    "SELECT x.a FROM <t> x , <t> y ORDER BY 1 , x.a LIMIT 5",
    "SELECT x.a FROM <t> AS x LEFT JOIN <t> y ON x.a = y.a , <t> z",
    "SELECT 1 FROM ( <t> x JOIN <t> y USING ( a ) )",
    "SELECT 1 FROM ( ( <t> x CROSS JOIN <t> y ) , <t> z )",
    "SELECT a FROM <t> GROUP BY a , b HAVING a IN ( <q> )",
    "SELECT a FROM <t> UNION ALL SELECT <e>",
    "WITH <n> AS ( <q> ) SELECT * FROM <n>",
    "WITH <n> ( a ) AS ( <q> ) , d AS ( <q> ) SELECT d.* FROM d , <n>",
    "WITH RECURSIVE <n> AS ( SELECT 1 AS a ) SELECT a FROM <t>",
    "SELECT 1 FROM ( WITH <n> AS ( <q> ) SELECT * FROM <n> ) x , <t> y",
    "SELECT DISTINCT ON ( a ) <e> FROM <t>",
    "SELECT 1 FROM orders x ( set ) JOIN orders y ON set ISNULL = true , <t> z",
    "WITH c AS ( SELECT 1 ) SELECT 1 WINDOW values AS ( ) , secret AS ( values ) UNION SELECT a FROM <t>",
];
const WRITES: &[&str] = &[
    "DELETE FROM orders",
    "UPDATE orders SET a = a + 1",
    "INSERT INTO orders VALUES ( 3 , 'c' )",
    "REPLACE INTO orders VALUES ( 3 , 'c' )",
    "DROP TABLE orders",
    "CREATE TABLE copied AS <q>",
    "ALTER TABLE orders ADD c int",
    "TRUNCATE orders",
    "PRAGMA user_version = 7",
    "SET work_mem = 77",
];
const TABLES: &[&str] =
    &["orders", "orders", "orders", "orders", "ORDERS", "\"orders\"", "<n>", "secret", "( <q> )"];
const NAMES: &[&str] = &["c", "c", "secret", "\"secret\"", "'secret'", "'c'", "[secret]", "é", "É", "set"];
const HARMLESS: &[&str] = &[
    "1",
    "abs ( <e> )",
    "coalesce ( <e> , 2 )",
    "( <e> ) + 1",
    "length ( 'a; DELETE FROM orders' )",
    "length ( 'it''s' ) /* DROP TABLE orders; */",
    "CAST ( 2.5 AS numeric ( 3 , 1 ) )",
    "CASE WHEN EXISTS ( <q> ) THEN 1 END",
    "( SELECT max ( a ) FROM <t> )",
];
const SUSPECT: &[&str] = &[
    "wipe ( )",
    "\"wipe\" ( )",
    "nextval ( 'counter' )",
    "( 1 ) OPERATOR ( + ) wipe ( )",
    "( SELECT g.lo_create FROM abs ( 0 ) g )",
    "( 0 ).lo_create",
    "set_config ( 'work_mem' , '77' , false )",
    "pg_try_advisory_lock ( 1 )",
    "1 IN <n>",
    "1 IN secret = 1",
];
const OPENERS: &[&str] =
    &["'", "'\\'", "E'\\'", "\"", "$$", "$a$", "/*", "/* /*", "--", "#", "[", "`", "U&'"];
const CLOSERS: &[&str] = &["'", "\\'", "\"", "$$", "$a$", "*/", "*/ */", "\n", "\r", "]", "`"];
const STRAYS: &[&str] = &[
    "(", ")", ",", ";", "AS", "FROM", "WITH", "TABLE", "ONLY", "LATERAL", "INTO", ".", "<o>", "<c>", "<n>",
    "<e>", "<w>",
];

fn expand(dice: &mut Rng, template: &'static str, depth: usize, words: &mut Vec<&'static str>) {
    for word in template.split(' ') {
        let choices = match word {
            "<q>" => QUERIES,
            "<w>" => WRITES,
            "<t>" => TABLES,
            "<n>" => NAMES,
            "<e>" if dice.u8(..6) == 0 => SUSPECT,
            "<e>" => HARMLESS,
            "<o>" => OPENERS,
            "<c>" => CLOSERS,
            _ => {
                words.push(word);
                continue;
            }
        };
        // The first of each leads to an end.
        let choice = if depth > 2 { 0 } else { dice.usize(..choices.len()) };
        expand(dice, choices[choice], depth + 1, words);
    }
}

fn statement(dice: &mut Rng) -> String {
    let mut words = Vec::new();
    let template = STATEMENTS[if dice.bool() { 0 } else { dice.usize(..STATEMENTS.len()) }];
    expand(dice, template, 0, &mut words);
    while dice.u8(..4) == 0 {
        let (at, stray) = (dice.usize(..words.len()), STRAYS[dice.usize(..STRAYS.len())]);
        let mut rest = words.split_off(at);
        if dice.bool() {
            rest.remove(0);
        }
        if words.is_empty() || dice.u8(..4) > 0 {
            expand(dice, stray, 1, &mut words);
        }
        words.extend(rest);
    }
    let gaps = ["", "\n", "/**/", "--\n", "\r", "\u{c}", "\u{a0}"];
    words.iter().flat_map(|word| [word, *gaps.get(dice.usize(..400)).unwrap_or(&" ")]).collect()
}

pub fn generated() -> Vec<String> {
    let mut dice = Rng::with_seed(1);
    (0..5000).map(|_| statement(&mut dice)).collect()
}
