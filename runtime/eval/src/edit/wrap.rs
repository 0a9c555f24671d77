//! Confines a query inside a template. The three patterns mean the same in Rego, which uses them too.

use crate::Pattern;

/// A quoted string, for a dialect in which a backslash escapes a quote.
pub const QUERY_QUOTED: &str = r#"(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\x60(?:[^\x60\\]|\\.)*\x60"#;
/// A quoted string, for a dialect in which it does not.
pub const QUERY_QUOTED_RAW: &str = r#"'[^']*'|"[^"]*"|\x60[^\x60]*\x60"#;
/// What must not stand outside quotes: a lone quote, an escape, a comment, or the end of a statement.
pub const QUERY_DOUBT: &str = r#"['"\x60\\;#]|--|/\*|//|\$\$"#;

/// The most brackets in a query.
const MAX_BRACKETS: usize = 2000;

static QUOTED: [Pattern; 2] = [Pattern::new(QUERY_QUOTED), Pattern::new(QUERY_QUOTED_RAW)];
static DOUBT: Pattern = Pattern::new(QUERY_DOUBT);

/// The text that goes round a query.
pub struct Wrap<'w> {
    pub before: &'w str,
    pub after: &'w str,
    /// The whole text for a blank query.
    pub empty: Option<&'w str>,
    /// Matches the query, with its group `mask` from where the part that stays outside begins.
    pub tail: Option<&'w Pattern>,
}

impl Wrap<'_> {
    /// The wrapped query, or nothing if it could break out.
    pub(super) fn apply(&self, query: &str) -> Option<String> {
        let tail = self.tail.and_then(|pattern| pattern.masks(query).next()).unwrap_or_default();
        let (head, tail) = (query[..query.len() - tail.len()].trim(), tail.trim());
        if !is_balanced(head) || !is_balanced(tail) {
            return None;
        }
        let wrapped = match self.empty {
            Some(empty) if head.is_empty() => empty.to_owned(),
            _ => [self.before, head, self.after].concat(),
        };
        Some(if tail.is_empty() { wrapped } else { format!("{wrapped} {tail}") })
    }
}

fn is_balanced(query: &str) -> bool {
    QUOTED.iter().all(|quoted| {
        let outside: Vec<_> = quoted.regex().split(query).map(|span| &query[span.range()]).collect();
        let outside = outside.join(" ");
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
        nests && closers.is_empty() && brackets.len() <= MAX_BRACKETS && !DOUBT.is_match(&outside)
    })
}
