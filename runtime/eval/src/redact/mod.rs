//! Redaction: finds identifiers in every string, number and key, and replaces them by tokens.
//!
//! Patterns read a string's [view], in which escapes are decoded and earlier matches are blanked,
//! and only the matched bytes of the original are replaced.

mod automaton;
mod banks;
mod check;
mod finder;
mod fingerprint;
mod mend;
mod pieces;
mod scan;
mod tree;
pub mod view;

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::Pattern;
pub use check::Check;
pub use mend::escaped;
use pieces::Pieces;
use scan::Subject;
pub use tree::PROTOCOL_KEYS;
pub(crate) use tree::Scope;

/// What stands in for a match.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mask {
    Token(Cow<'static, str>),
    /// The first and last few letters and digits, with a `*` for each of the others.
    Keep {
        first: usize,
        last: usize,
    },
}

/// One search of a text. A class is one or more passes.
#[derive(Debug, Clone)]
pub struct Pass {
    pattern: Pattern,
    mask: Mask,
    scope: Option<Pattern>,
    key: Option<Pattern>,
    check: Option<Check>,
    except: Option<Pattern>,
    pieces: Option<Pieces>,
}

impl Pass {
    /// Masks each match of `pattern`, or its group `mask` if it has one.
    pub fn new(pattern: Pattern, mask: Mask) -> Self {
        Self { pattern, mask, scope: None, key: None, check: None, except: None, pieces: None }
    }

    /// Searches only in what `scope` matches, such as the text after a label.
    pub fn within(self, scope: Pattern) -> Self {
        Self { scope: Some(scope), ..self }
    }

    /// Searches only the values of keys that match `key`.
    pub fn under_key(self, key: Pattern) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Leaves the matches whose check digits are wrong.
    pub fn checked(self, check: Check) -> Self {
        Self { check: Some(check), ..self }
    }

    /// Leaves the matches that `except` matches.
    pub fn except(self, except: Pattern) -> Self {
        Self { except: Some(except), ..self }
    }

    /// Takes each match for a run of words, and masks its pieces of up to `most_words` that `start` matches whole.
    pub fn in_pieces(self, start: Pattern, most_words: usize) -> Self {
        Self { pieces: Some(Pieces::new(start, most_words)), ..self }
    }

    #[inline]
    fn accepts(&self, found: &[u8]) -> bool {
        self.check.is_none_or(|check| check.accepts(found))
            && self.except.as_ref().is_none_or(|except| !except.is_match(found))
    }
}

/// When masking could break JSON that a text holds, so that the result has to be mended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mend {
    Never,
    /// A match can lie in a bare number or word.
    Scalars,
    /// A match can cover punctuation, or a token has to be escaped.
    Always,
}

/// Passes that are applied in order. No pass matches what an earlier one masked.
#[derive(Debug)]
pub struct Redactor {
    passes: Vec<Pass>,
    mend: Mend,
    hidden: Option<(Pattern, Cow<'static, str>)>,
    scanner: OnceLock<scan::Scanner>,
}

impl Redactor {
    pub fn new(passes: Vec<Pass>, mend: Mend) -> Self {
        Self { passes, mend, hidden: None, scanner: OnceLock::new() }
    }

    /// Also replaces by `token` the whole value of each key that matches `keys` in lower case.
    pub fn hiding(self, keys: Pattern, token: impl Into<Cow<'static, str>>) -> Self {
        Self { hidden: Some((keys, token.into())), ..self }
    }

    /// `text`, the value of `key`, with its identifiers masked. None if it has none.
    pub fn redact_text(&self, text: &str, key: &str) -> Option<String> {
        let mut masked = String::new();
        self.scanner()
            .redact(self, Subject { source: text, is_escaped: false, key }, &mut masked)
            .then_some(masked)
    }

    /// The same for what stands between a valid JSON string's quotes. Appends the result to `out`
    /// and returns true, if there is a change.
    fn redact_body(&self, body: &str, key: &str, out: &mut String) -> bool {
        self.scanner().redact(self, Subject { source: body, is_escaped: true, key }, out)
    }

    /// Whether anything would be masked in `text`, as the value of `key`.
    pub(crate) fn finds(&self, text: &str, key: &str) -> bool {
        self.token_for_key(key).is_some_and(|token| token != text) || self.redact_text(text, key).is_some()
    }

    fn token_for_key(&self, key: &str) -> Option<&str> {
        let (keys, token) = self.hidden.as_ref()?;
        keys.is_match(&*crate::text::lower(key)).then_some(token)
    }

    fn scanner(&self) -> &scan::Scanner {
        self.scanner.get_or_init(|| scan::Scanner::new(&self.passes))
    }
}
