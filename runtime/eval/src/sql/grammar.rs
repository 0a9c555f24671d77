//! How each dialect is cut into tokens, and the runs of tokens that matter. The Rego library is written from these.

use gatewright_policy::Dialect;

use super::functions;

/// The letters outside ASCII that no dialect takes for a space or folds into ASCII.
const LETTERS: &str = r"\x{C0}-\x{12F}\x{132}-\x{17E}\x{180}-\x{167F}\x{1E00}-\x{1FFF}\x{3041}-\x{D7FF}";
/// To the end of the line, unless that holds what ends a line only in some dialects.
const REST_OF_LINE: &str = r"[^\x00\n-\r\x{85}\x{2028}\x{2029}]*(?:\r?\n|$)";
/// One that holds no other, since only some dialects nest them.
const BLOCK_COMMENT: &str = r"/\*(?:[^*/\x00]|/+[^*/\x00]|\*+[^*/\x00])*\*+/";
/// It ends at the same quote whether or not a backslash escapes, which a server's settings can decide.
const STRING: &str = r"'(?:[^'\\\x00]|\\[^'\x00]|'')*'";
const DOLLAR_STRING: &str = r"\$\$(?:[^$\x00]|\$[^$\x00])*\$\$";
const DOUBLE_QUOTED: &str = r#""(?:[^"\x00]|"")*""#;
const BACKTICKED: &str = r"\x60(?:[^\x60\x00]|\x60\x60)*\x60";
/// With no letter after it: `1into` is two tokens to some and one to others.
const NUMBER: &str = r"0[Xx][0-9A-Fa-f]+\b|(?:\d+\.\d+|\.?\d+)(?:[Ee][+-]?\d+)?\b";

/// `x.f` calls `f(x)`, so these are the built-in functions of one argument that may do more than compute. After
/// `OPERATOR(+)` a call would look like an alias.
const POSTGRES_FORBIDDEN: &str = concat!(
    r#"\."?(?:pg_(?:advisory|backup|blocking|cancel|collation_actual|copy|create|current_logfile|database_collation|"#,
    "drop|file|get_multixact|get_sequence|get_wal|import|log|ls|partition_|prewarm|promote|read|",
    "replication_origin_[cdoprsx]|restore|safe|sequence_last|sleep|start|stat_file|stat_get|",
    "stat_(?:statements_)?reset|stop|tablespace_size|terminate|truncate|try_advisory|wal_|xact_)[^ ]*|",
    "(?:binary_upgrade|brin_|crosstab|dblink|plpgsql_|postgres_fdw_)[^ ]*|",
    "lo_(?:close|create?|get|import|tell|tell64|unlink)|",
    r#"amvalidate|current_setting|currval|gin_clean_pending_list|setseed|ts_stat|txid_status)"? | operator \( "#,
);

/// What may follow any token.
pub const SPACE: &str = r"[\t\n\r ]*";
/// The characters that stand alone in some dialect.
pub const MARKS: &str = "(),;=<>!+-*/%|&^~?#@:[]{}";
/// What a string becomes.
pub const STRING_TOKEN: &str = "'";
/// Stands for a space in a quoted name, since spaces separate the tokens.
pub const QUOTED_SPACE: &str = "\u{1}";

pub struct Grammar {
    /// The kinds of token, in the order in which they are tried. What is none of them is doubtful too.
    pub doubtful: String,
    pub comment: String,
    pub string: String,
    /// A name with its dots, a number or a mark.
    pub word: String,
    /// A run of tokens that is denied in this dialect, beside [`BREAKS`].
    pub forbidden: &'static str,
    /// A quoted part of a name, in the group `mask`, that means the same without its quotes.
    pub needless_quotes: &'static str,
    /// Whether a table's name means the same in any case.
    pub ignores_case: bool,
    /// Whether a name in the body of its own `WITH RECURSIVE` certainly means that, and no table.
    pub recurses: bool,
    /// Whether `x IN name` reads a table.
    pub reads_after_in: bool,
    /// What may stand before a built-in function's name.
    pub builtin_prefix: &'static str,
    /// The harmless functions that it has beside [`functions::COMMON`].
    pub functions: &'static str,
}

/// `quoted` are the quoted parts of a name, and `sigils` what may stand before its first part.
fn word(quoted: &[&str], sigils: &str, marks: &str) -> String {
    let part = format!(r"(?:[A-Za-z_{LETTERS}][\w${LETTERS}]*|{})", quoted.join("|"));
    // What starts no plain comment takes the rest of the text, or each one after it would be read to the end again.
    format!(r"{sigils}{part}(?:\.{part})*|{NUMBER}|(?:--|/\*|//)(?s:.*)|\.\*|{marks}|[(),;=<>!+*/%|&^~?-]")
}

pub fn of(dialect: Dialect) -> Grammar {
    let line_comments = |starts: &str| format!("(?:{starts}){REST_OF_LINE}|{BLOCK_COMMENT}");
    // MySQL runs some comments, and reads hints in others. Its names can start with digits.
    let doubtful = |own: &str| format!(r"/\*(?:[MT]?!|\+)|\d+[{LETTERS}]{own}");
    match dialect {
        Dialect::Postgres => Grammar {
            doubtful: doubtful("|[Uu]&"),
            comment: line_comments("--"),
            string: format!("{STRING}|{DOLLAR_STRING}"),
            word: word(&[DOUBLE_QUOTED], "", r"\$\d+\b|::|[#@:\[\]]"),
            forbidden: POSTGRES_FORBIDDEN,
            needless_quotes: r#"^"(?P<mask>[0-9_a-z]+)"$"#,
            ignores_case: true,
            recurses: true,
            reads_after_in: false,
            builtin_prefix: "pg_catalog.",
            functions: functions::POSTGRES,
        },
        Dialect::Mysql => Grammar {
            doubtful: doubtful(""),
            comment: format!(r"--(?:\r?\n|$)|{}", line_comments(r"--[\t ]|#")),
            string: format!(r#"{STRING}|"(?:[^"\\\x00]|\\[^"\x00]|"")*""#),
            word: word(&[BACKTICKED], "@{0,2}", "<=>"),
            forbidden: " in share mode | next value for | for (?:group|join|order) ",
            needless_quotes: r"^\x60(?P<mask>\w+)\x60$",
            ignores_case: false,
            recurses: true,
            reads_after_in: false,
            builtin_prefix: "",
            functions: functions::MYSQL,
        },
        Dialect::Sqlite => Grammar {
            // Reading this table analyses the database. A string can name a table too, and so can `lateral`.
            doubtful: doubtful(r"|(?i:'pragma_optimize'|lateral\b)"),
            comment: line_comments("--"),
            string: r"'(?:[^'\x00]|'')*'".to_owned(),
            word: word(&[DOUBLE_QUOTED, BACKTICKED, r"\[[^\]\x00]*\]"], "[:@$]?", "=="),
            // A parameter's name takes in the brackets after it, and any quote between them.
            forbidden: r#"[ ."\x60\[]pragma_optimize| or replace [^(]| [:@$][^ ]* \("#,
            needless_quotes: r#"^["\x60\[](?P<mask>\w+)["\x60\]]$"#,
            ignores_case: true,
            recurses: true,
            reads_after_in: true,
            builtin_prefix: "",
            functions: functions::SQLITE,
        },
        Dialect::Snowflake => Grammar {
            // This operator chains statements.
            doubtful: doubtful("|->>"),
            comment: line_comments("--|//"),
            string: format!(r"'(?:[^'\\\x00]|\\[^\x00]|'')*'|{DOLLAR_STRING}"),
            word: word(&[DOUBLE_QUOTED], "[.:$]?", r"\$\d+\b|::|[:\[\]{}]"),
            // `a!f()` calls a method.
            forbidden: r" as (?:function|procedure) | [:!] [a-z_]|[^)\]] \.[^*\d]",
            needless_quotes: r#"^"(?P<mask>[0-9A-Z_]+)"$"#,
            ignores_case: true,
            recurses: false,
            reads_after_in: false,
            builtin_prefix: "",
            functions: functions::SNOWFLAKE,
        },
        Dialect::Bigquery => Grammar {
            // Triple quotes, pipe syntax, and the comment that chooses another language.
            doubtful: doubtful(r#"|'''|"""|\|>|#[\t ]*(?i:legacysql)"#),
            comment: line_comments("--|#"),
            string: r#"'(?:[^'\\\x00]|\\[^\x00])*'|"(?:[^"\\\x00]|\\[^\x00])*""#.to_owned(),
            // A project's name may have dashes. Their number is bounded, or `a-a-a` would be read again and again.
            word: word(
                &[r"\x60[^\x60\\\x00]*\x60"],
                r"(?:[a-z]\w*(?:-\w+){1,5}\.\w+\.|\.|@{0,2})",
                r"[\[\]]",
            ),
            forbidden: r"[^)\]] \.[^*\d]",
            needless_quotes: r"^\x60(?P<mask>[\w.*-]+)\x60$",
            ignores_case: false,
            recurses: true,
            reads_after_in: false,
            builtin_prefix: "safe.",
            functions: functions::BIGQUERY,
        },
    }
}

/// The patterns from here on read the tokens, each with a space on either side, in any case.
///
/// A second statement or a doubtful comment. It is looked for first, since a simplification could take it out.
pub const BREAKS: &str = r" ; [^;]| (?:--|/\*|//)";

/// These are applied in order. Each takes out words that would otherwise be read as a write, a call or a table.
pub const SIMPLIFICATIONS: [(&str, &str); 13] = [
    (r"(?: ;)+ $", " "),
    (
        r"^ explain(?: \([\w ,]* \))?(?: analy[sz]e| verbose| extended| query plan| format = \w+| using \w+)* ",
        " explain ",
    ),
    (
        r"^ desc(?:ribe)?(?: database| schema| table|(?: materialized| semantic)? view| warehouse)? ([^ ]+) $",
        " describe ${1} ",
    ),
    (r"^ show create ", " show "),
    // What follows the table tells these from `SELECT 1 AS insert INTO t`.
    (
        r" insert(?: ignore| or ignore)? into ([^ ]+ (?:(?:values? )?\(|as|default|select|set [^ ]+ =|table|with)) ",
        " insert ${1} ",
    ),
    (r" merge into ([^ ]+(?: as)?(?: [^ ]+)? using) ", " merge ${1} "),
    // A merge's actions name no table, so a number fills its place.
    (r" then insert(?: \( [^ ()]+(?: , [^ ()]+)* \))? values \(", " then insert 0 values ("),
    (r" then delete when ", " then delete 0 when "),
    (r" as (?:not )?materialized \(", " as ("),
    (
        r" (with|recursive|,) ([^ ()]+) \( [^ ().]+(?: , [^ ().]+)* \) as \( (select |with |values \()",
        " ${1} ${2} as ( ${3}",
    ),
    (r" is (?:not )?distinct from ", " = "),
    (r" ((?:extract|substr|substring|trim) \((?: both| leading| trailing)?(?: [^ ()]+)?) from ", " ${1} , "),
    (r" (from|join|,) lateral ", " ${1} "),
];

/// A target for the rows, a lock, a sequence's next value, and words where they would mislead the other checks.
pub const FORBIDDEN: &str = r#" (?:into|create|alter|drop) | for (?:key )?share |\."?nextval"? | as as | define [^ ]+ as |^ desc(?:ribe)? [^ ]+ [^ ]| (?:all|distinct|except|intersect|minus|union) with "#;

/// One part of a name with dots.
pub const NAME_PART: &str = r#""(?:[^"]|"")*"|\x60(?:[^\x60]|\x60\x60)*\x60|\[[^\]]*\]|[^.]+"#;
