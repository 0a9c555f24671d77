//! Drops the comments from SQL. Both patterns mean the same in Rego, which uses them too.

use crate::Pattern;

/// A quoted name or string, a comment, a run of ordinary text, or one other character.
pub const SQL_TOKEN: &str =
    r#"'[^']*'|"[^"]*"|\x60[^\x60]*\x60|--[^\r\n]*|/\*(?s:.*?)(?:\*/|$)|[^'"\x60/-]+|//|(?s:.)"#;

/// A token that dialects read differently, so that code could pass for a comment: a lone quote, a
/// backslash before a quote, another style of comment or quoting, a nested, executable or unclosed
/// comment, and `--` where MySQL sees two minus signs.
pub const SQL_DOUBT: &str = r#"(?s)^(?:['"\x60]$|['"\x60].*\\['"\x60]$|//|[^'"\x60/-]*[#$\[]|/\*(?:!|M!|.*/\*|.?$|.*(?:[^*].|[^/])$)|--(?:[^ \t\x2dA-Za-z]|[^ \t].*;))"#;

static TOKEN: Pattern = Pattern::new(SQL_TOKEN);
static DOUBT: Pattern = Pattern::new(SQL_DOUBT);

/// `sql` with a space for each comment, or nothing if dialects would disagree on where they are.
pub(super) fn without_comments(sql: &str) -> Option<String> {
    let is_comment = |token: &str| token.starts_with("--") || token.starts_with("/*");
    if !sql.contains("--") && !sql.contains("/*") {
        return Some(sql.to_owned());
    }
    TOKEN
        .masks(sql)
        .map(|token| (!DOUBT.is_match(token)).then_some(if is_comment(token) { " " } else { token }))
        .collect()
}
