//! A regular expression that is compiled on first use.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use gatewright_policy::re2::{Node, print};
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// A pattern as the Gatewright compiler prints it: explicit classes, over bytes.
#[derive(Debug, Clone)]
pub struct Pattern {
    source: Cow<'static, str>,
    regex: OnceLock<Regex>,
}

impl Pattern {
    /// Wraps compiler output. Any other text may panic when it is first used.
    pub const fn new(source: &'static str) -> Self {
        Self { source: Cow::Borrowed(source), regex: OnceLock::new() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    #[inline]
    pub fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        self.regex().is_match(text.as_ref())
    }

    pub fn first_match<'t>(&self, text: &'t str) -> Option<&'t str> {
        text.get(self.regex().find(text)?.range())
    }

    /// Each match in `text`, narrowed to the group `mask` where the pattern has one.
    pub(crate) fn masks<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let group = self.mask_group().unwrap_or(0);
        self.regex().captures_iter(text).filter_map(move |found| text.get(found.get_group(group)?.range()))
    }

    /// Reports where each match from `start` on lies, narrowed to the group `mask` where the pattern has one.
    pub(crate) fn each_mask(&self, text: &[u8], start: usize, mut found: impl FnMut(Range<usize>)) {
        let (regex, input) = (self.regex(), Input::new(text).range(start..));
        match self.mask_group() {
            None => regex.find_iter(input).for_each(|whole| found(whole.range())),
            Some(mask) => regex
                .captures_iter(input)
                .filter_map(|groups| groups.get_group(mask))
                .for_each(|mask| found(mask.range())),
        }
    }

    /// `text` with `replacement` for each match. That may name groups, as `${1}`.
    pub(crate) fn replaced(&self, text: String, replacement: &str) -> String {
        if !self.is_match(&text) {
            return text;
        }
        let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
        for (found, whole) in self
            .regex()
            .captures_iter(&text)
            .filter_map(|found| found.get_match().map(|whole| (found, whole)))
        {
            result.push_str(&text[std::mem::replace(&mut copied, whole.end())..whole.start()]);
            found.interpolate_string_into(&text, replacement, &mut result);
        }
        result + &text[copied..]
    }

    fn mask_group(&self) -> Option<usize> {
        self.regex().group_info().to_index(Default::default(), "mask")
    }

    #[expect(clippy::expect_used, reason = "the compiler prints only valid patterns of bounded size")]
    pub(crate) fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            Regex::builder()
                .configure(Regex::config().nfa_size_limit(None).utf8_empty(false))
                .build_from_hir(&self.hir())
                .expect("a pattern printed by the Gatewright compiler")
        })
    }

    #[expect(clippy::expect_used, reason = "the compiler prints only valid patterns of bounded size")]
    pub(crate) fn hir(&self) -> regex_syntax::hir::Hir {
        let syntax = syntax::Config::new().unicode(false).utf8(false).nest_limit(1000);
        syntax::parse_with(&self.source, &syntax).expect("a pattern printed by the Gatewright compiler")
    }
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source: Cow::Owned(source), regex: OnceLock::new() }
    }
}

impl From<Node> for Pattern {
    fn from(node: Node) -> Self {
        Self::from(&node)
    }
}

impl From<&Node> for Pattern {
    fn from(node: &Node) -> Self {
        print::for_rust(node).into()
    }
}
