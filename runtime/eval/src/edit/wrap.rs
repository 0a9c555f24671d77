//! Confines a query inside a template.

use std::sync::LazyLock;

use gatewright_policy::Quoting;
use gatewright_policy::re2::Node;

use crate::{Pattern, text};

/// How one family of dialects reads a query.
pub struct QueryDialect {
    pub name: &'static str,
    /// A quoted string or name.
    pub quoted: &'static str,
    /// What must not stand outside those. None for [`QUERY_DOUBT`].
    pub doubt: Option<&'static str>,
    /// A query in one of these languages must balance in this reading.
    pub of: &'static [Quoting],
}

const fn sql(name: &'static str, quoted: &'static str) -> QueryDialect {
    QueryDialect { name, quoted, doubt: None, of: &[Quoting::Unknown, Quoting::Sql] }
}

pub const QUERY_DIALECTS: [QueryDialect; 9] = [
    sql("standard SQL", r#"'[^']*'|"[^"]*"|\x60[^\x60]*\x60"#),
    sql("SQLite and SQL Server", r#"'[^']*'|"[^"]*"|\x60[^\x60]*\x60|\[[^\]]*\]+"#),
    sql("PostgreSQL", r#"(?s)\b[Ee]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\x60"#),
    sql("MySQL", r#"(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60"#),
    sql(
        "BigQuery",
        r#"(?s)'{3}(?:[^\\]|\\.)*?'{3}|"{3}(?:[^\\]|\\.)*?"{3}|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\x60(?:[^\x60\\]|\\.)*\x60"#,
    ),
    QueryDialect {
        name: "JQL and other search languages",
        quoted: r#"(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\x60"#,
        doubt: None,
        of: &[Quoting::Unknown, Quoting::Jql],
    },
    // Only double quotes quote here. A query with no `(` after a `)` cannot leave and reopen the brackets.
    QueryDialect {
        name: "Lucene and KQL, beside the others",
        quoted: r#"(?s)^[^)]*[^(]*$|'(?:[^'")\\]|\\[^"]|\([^'"()]*\))*'|"(?:[^"\\]|\\.)*"|\x60"#,
        doubt: None,
        of: &[Quoting::Unknown],
    },
    // A slash starts a regular expression, in which brackets mean something else.
    QueryDialect {
        name: "Lucene and KQL",
        quoted: r#"(?s)"(?:[^"\\]|\\.)*"|\\."#,
        doubt: Some(r#"["\\/\x00]"#),
        of: &[Quoting::Lucene],
    },
    // Mail servers differ on escapes, and on typographic and full-width quotes and brackets.
    QueryDialect {
        name: "mail search",
        quoted: r#""[^"\\\x{201C}-\x{201F}\x{FF02}]*""#,
        doubt: Some(r#"["\\\x00\x{201C}-\x{201F}\x{FF02}\x{FF08}\x{FF09}\x{FF5B}\x{FF5D}]"#),
        of: &[Quoting::Mail],
    },
];
/// What a claim must not hold, since it could end its quotes in some dialect.
pub(crate) const UNQUOTABLE: &str = r#"['"\x60\\\x00-\x1f\x{2018}-\x{201F}\x{FF02}\x{FF07}]"#;
/// What must not stand outside quotes, each of which has become U+0001: a lone quote, an escape, a comment, the
/// end of a statement, a dollar quote, Oracle's `q'[...]'`, or a variable of SQLite that swallows a bracket or quote.
pub(crate) const QUERY_DOUBT: &str = r#"['"\x60\\;#\x00]|--|/\*|//|\$[^\x00-/:-@\[-^{-\x7f]*\$|\b[Nn]?[Qq]\x01|[$:@][^\x00-#%-/;-@\[-^{-\x7f]+\([^\t-\r )]*[\x01(\[{]"#;

/// The most brackets in a query.
const MAX_BRACKETS: usize = 2000;

static READERS: LazyLock<[[Pattern; 2]; 9]> = LazyLock::new(|| {
    QUERY_DIALECTS.map(|dialect| {
        [dialect.quoted, dialect.doubt.unwrap_or(QUERY_DOUBT)].map(|source| Node::known(source).into())
    })
});
static BREAKS_QUOTES: LazyLock<Pattern> = LazyLock::new(|| Node::known(UNQUOTABLE).into());

/// The text that goes round a query.
pub struct Wrap<'w> {
    pub before: &'w str,
    pub after: &'w str,
    /// The whole text for a blank query.
    pub empty: Option<&'w str>,
    /// Matches the query, with its group `mask` from where the part that stays outside begins.
    pub tail: Option<&'w Pattern>,
    pub quoting: Quoting,
    /// Each placeholder in the three texts, with its claim if that is readable.
    pub claims: &'w [(&'w str, Option<&'w str>)],
}

impl Wrap<'_> {
    /// The wrapped query, or nothing if it could break out.
    pub(super) fn apply(&self, query: &str) -> Option<String> {
        let tail = self.tail.and_then(|pattern| pattern.masks(query).next()).unwrap_or_default();
        let (head, tail) = (query[..query.len() - tail.len()].trim(), tail.trim());
        let is_quotable =
            |(_, claim): &(_, Option<&str>)| claim.is_some_and(|claim| !BREAKS_QUOTES.is_match(claim));
        if !is_balanced(head, self.quoting)
            || !is_balanced(tail, self.quoting)
            || !self.claims.iter().all(is_quotable)
        {
            return None;
        }
        let wrapped = match self.empty {
            Some(empty) if head.is_empty() => self.filled(empty),
            _ => self.filled(self.before) + head + &self.filled(self.after),
        };
        Some(if tail.is_empty() { wrapped } else { format!("{wrapped} {tail}") })
    }

    fn filled(&self, template: &str) -> String {
        text::replaced(
            template,
            self.claims.iter().map(|(placeholder, claim)| (*placeholder, claim.unwrap_or_default())),
        )
    }
}

fn is_balanced(query: &str, quoting: Quoting) -> bool {
    let mut readers =
        QUERY_DIALECTS.iter().zip(&*READERS).filter(|(dialect, _)| dialect.of.contains(&quoting));
    query.is_empty()
        || readers.all(|(_, [quoted, doubt])| {
            let outside: Vec<_> = quoted.regex().split(query).map(|span| &query[span.range()]).collect();
            let outside = outside.join("\u{1}");
            let brackets: Vec<_> = outside.bytes().filter(|byte| b"()[]{}".contains(byte)).collect();
            let mut closers = Vec::new();
            let nests =
                brackets.iter().all(|&bracket| match b"([{".iter().position(|&opener| opener == bracket) {
                    Some(kind) => {
                        closers.push(b")]}"[kind]);
                        true
                    }
                    None => closers.pop() == Some(bracket),
                });
            nests && closers.is_empty() && brackets.len() <= MAX_BRACKETS && !doubt.is_match(&outside)
        })
}
