//! A dialect's [grammar], compiled.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashSet;
use gatewright_policy::Dialect;
use gatewright_policy::re2::Node;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use super::functions::{COMMON, KEYWORDS, MAKING_ROWS};
use super::grammar::{
    self, BREAKS, FORBIDDEN, Grammar, NAME_PART, QUOTED_SPACE, SIMPLIFICATIONS, SPACE, STRING_TOKEN,
};
use crate::{Pattern, text};

pub(super) struct Reader {
    pub grammar: Grammar,
    /// Its patterns are the kinds of token, in the grammar's order.
    token: Regex,
    breaks: Pattern,
    forbidden: Pattern,
    needless_quotes: Pattern,
    harmless: HashSet<&'static str>,
}

/// Each of [`SIMPLIFICATIONS`], and then any of them. They need numbered groups, and are ASCII but for `[^ ]`.
static SIMPLIFIERS: LazyLock<(Vec<Pattern>, Pattern)> = LazyLock::new(|| {
    let sources = SIMPLIFICATIONS.map(|(source, _)| source);
    let compiled = |source: &str| Pattern::from(format!("(?i){source}"));
    (sources.into_iter().map(compiled).collect(), compiled(&sources.join("|")))
});

impl Reader {
    pub fn of(dialect: Dialect) -> &'static Self {
        static READERS: [OnceLock<Reader>; Dialect::ALL.len()] =
            [const { OnceLock::new() }; Dialect::ALL.len()];
        READERS[dialect as usize].get_or_init(|| Self::new(grammar::of(dialect)))
    }

    #[expect(clippy::expect_used, reason = "the patterns are the grammar's own")]
    fn new(grammar: Grammar) -> Self {
        let kinds = [&grammar.doubtful, &grammar.comment, &grammar.string, &grammar.word];
        let kinds = kinds.map(|kind| Pattern::from(Node::known(&format!("(?:{kind}){SPACE}"))).hir());
        let harmless =
            [KEYWORDS, COMMON, MAKING_ROWS, grammar.functions].into_iter().flat_map(|words| words.split(' '));
        Self {
            token: Regex::builder().build_many_from_hir(&kinds).expect("valid patterns"),
            breaks: Node::known(&format!("(?i){BREAKS}|{}", grammar.forbidden)).into(),
            forbidden: Node::known(&format!("(?i){FORBIDDEN}")).into(),
            needless_quotes: Pattern::new(grammar.needless_quotes),
            harmless: harmless.collect(),
            grammar,
        }
    }

    /// The statement's tokens, simplified, each with a space on either side. None if one is doubtful or forbidden.
    pub fn spaced_tokens(&self, sql: &str) -> Option<String> {
        let is_space = |c| matches!(c, '\t' | '\n' | '\r' | ' ');
        let (mut spaced, mut at) =
            (String::with_capacity(2 * sql.len()), sql.len() - sql.trim_start_matches(is_space).len());
        spaced.push(' ');
        while at < sql.len() {
            let found = self.token.search_half(&Input::new(sql).range(at..).anchored(Anchored::Yes))?;
            let token = sql[std::mem::replace(&mut at, found.offset())..at].trim_end_matches(is_space);
            match found.pattern().as_usize() {
                0 => return None,
                1 => continue,
                2 => spaced.push_str(STRING_TOKEN),
                _ if token.bytes().any(|byte| byte == b' ') => {
                    spaced.push_str(&token.replace(' ', QUOTED_SPACE))
                }
                _ => spaced.push_str(token),
            }
            spaced.push(' ');
        }
        if self.breaks.is_match(&spaced) {
            return None;
        }
        let (simplifiers, any) = &*SIMPLIFIERS;
        if any.is_match(&spaced) {
            for (pattern, (_, replacement)) in simplifiers.iter().zip(SIMPLIFICATIONS) {
                spaced = pattern.replaced(spaced, replacement);
            }
        }
        (!self.forbidden.is_match(&spaced)).then_some(spaced)
    }

    pub fn is_harmless(&self, name: &str) -> bool {
        self.harmless.contains(name.strip_prefix(self.grammar.builtin_prefix).unwrap_or(name))
    }

    /// The one spelling of a table's name.
    pub fn table_name(&self, name: &str) -> String {
        static PART: Pattern = Pattern::new(NAME_PART);
        let part = |span: regex_automata::Match| {
            let written = &name[span.range()];
            let is_quoted = |part: &str| part.starts_with(['"', '`', '[']);
            let part = Some(written)
                .filter(|part| is_quoted(part))
                .and_then(|part| self.needless_quotes.masks(part).next());
            let part = part.unwrap_or(written);
            // Servers differ on the case of other letters.
            let folds = self.grammar.ignores_case && !is_quoted(part) && part.is_ascii();
            if folds { text::lower(part) } else { part.into() }
        };
        Vec::from_iter(PART.regex().find_iter(name).map(part)).join(".").replace(' ', QUOTED_SPACE)
    }
}
