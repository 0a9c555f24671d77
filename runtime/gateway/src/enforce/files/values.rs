//! The values that were masked in a file, and the search for them in later results.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, Match, MatchKind};
use gatewright_mcp::message::{Denial, reread};
use gatewright_mcp::text;

/// A shorter value is not sought again, and one below the second length only as a whole word.
const MIN_BYTES: usize = 4;
const MIN_UNMISTAKABLE_BYTES: usize = 8;
/// What a value is taken to cost beyond its text.
const OVERHEAD: usize = 96;

/// Each value and its token. It has none if it is an ordinary word that the file also showed unmasked.
#[derive(Debug, Default, Clone)]
pub struct Values(BTreeMap<String, Option<String>>);

pub fn longest_matcher<P: AsRef<[u8]>>(texts: impl IntoIterator<Item = P>) -> Result<AhoCorasick, Denial> {
    let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts);
    built.map_err(|_| Denial("There are too many masked values to check.".into()))
}

/// Whether a value could be ordinary text, as the `string` in `password: string` is.
fn may_be_a_word(value: &str) -> bool {
    !(value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic))
}

fn occurrences<'t>(values: &'t AhoCorasick, text: &'t str) -> impl Iterator<Item = Match> + 't {
    values.find_iter(text).filter(|found| {
        let is_in_a_word = text[..found.start()].ends_with(char::is_alphanumeric)
            || text[found.end()..].starts_with(char::is_alphanumeric);
        found.len() >= MIN_UNMISTAKABLE_BYTES || !is_in_a_word
    })
}

impl Values {
    /// `masked` gives values and their tokens, and `public` is text that the caller was meant to see.
    pub fn new<'v>(masked: impl Iterator<Item = (&'v str, &'v str)>, public: &str) -> Result<Self, Denial> {
        // A part of the file can begin or end at any line of a value.
        let masked = masked.filter(|(_, token)| !token.is_empty());
        let lines = masked.flat_map(|(value, token)| value.lines().map(move |line| (line.trim(), token)));
        let lines: BTreeMap<_, _> = lines.filter(|(line, _)| line.len() >= MIN_BYTES).collect();
        let words = longest_matcher(lines.keys().filter(|line| may_be_a_word(line)))?;
        let seen: BTreeSet<_> = occurrences(&words, public).map(|found| &public[found.range()]).collect();
        let entry = |(value, token): (&str, &str)| {
            (value.to_owned(), (!seen.contains(value)).then(|| token.to_owned()))
        };
        Ok(Self(lines.into_iter().map(entry).collect()))
    }

    /// What is already known of a value stands.
    pub fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(value, token)| _ = self.0.entry(value).or_insert(token));
    }

    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|(value, token)| value.len() + token.as_ref().map_or(0, String::len) + OVERHEAD)
            .sum()
    }

    /// The result with a token for each of these values, if it holds any.
    pub fn mask<'v>(all: impl Iterator<Item = &'v Self>, result: &str) -> Result<Option<String>, Denial> {
        let known =
            all.flat_map(|values| &values.0).filter_map(|(value, token)| Some((value, token.as_ref()?)));
        // A token matches itself, so that no value is found inside one.
        let known = known.flat_map(|(value, token)| [(value, token), (token, token)]);
        let known: BTreeMap<_, _> = known.collect();
        if known.is_empty() {
            return Ok(None);
        }
        let (values, tokens) = (longest_matcher(known.keys())?, Vec::from_iter(known.values()));
        Ok(text::edit(reread(result)?.root(), |text| {
            let (mut edited, mut copied) = (String::new(), 0);
            for found in occurrences(&values, text) {
                edited.extend([&text[copied..found.start()], tokens[found.pattern()]]);
                copied = found.end();
            }
            Some(edited + &text[copied..]).filter(|edited| edited != text)
        }))
    }
}
