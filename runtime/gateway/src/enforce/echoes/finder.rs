//! Finds known values in a text, as whole words, in any case and under layers of escapes.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use gatewright_eval::redact::pseudonym;
use unicode_normalization::UnicodeNormalization;

use super::escapes;
use super::reading::Reading;

/// As in a URL in HTML in JSON in JSON.
const MAX_LAYERS: usize = 4;
/// A shorter value stands by chance between the digits of a hash or an id.
const LONG_BYTES: usize = 8;
const MAX_TOKEN_BYTES: usize = 256;

pub struct Finder {
    matcher: AhoCorasick,
    /// For each pattern.
    pseudonyms: Vec<String>,
}

impl Finder {
    /// Takes each value with its pseudonym.
    pub fn new<'v>(values: impl Iterator<Item = &'v (String, String)>) -> Option<Self> {
        let (patterns, pseudonyms): (Vec<_>, Vec<_>) = values
            .flat_map(|(value, pseudonym)| spellings(value).map(move |text| (text, pseudonym.clone())))
            .unzip();
        let matcher = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(patterns);
        Some(Self { matcher: matcher.ok()?, pseudonyms })
    }

    pub fn hide(&self, text: &str) -> Option<String> {
        let mut found = self.find(text, MAX_LAYERS);
        found.retain(|(span, _)| !is_in_token(text, span));
        found.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let (mut hidden, mut copied) = (String::new(), 0);
        for (span, pseudonym) in found {
            if span.end > copied {
                // Of two values that overlap, nothing is left between their pseudonyms.
                hidden.extend([text.get(copied..span.start).unwrap_or_default(), pseudonym]);
                copied = span.end;
            }
        }
        (copied > 0).then(|| hidden + text.get(copied..).unwrap_or_default())
    }

    /// Every layer is searched, since `CORP\nancy` only looks like an escape.
    fn find(&self, text: &str, layers: usize) -> Vec<(Range<usize>, &str)> {
        let back =
            |reading: &Reading, span: Range<usize>| reading.origin(span.start)..reading.origin(span.end);
        let folded = Reading::folded(text);
        let words =
            self.matcher.find_overlapping_iter(&folded.text).filter(|hit| is_word(&folded.text, hit.range()));
        let mut found: Vec<_> = words
            .map(|hit| (back(&folded, hit.range()), &*self.pseudonyms[hit.pattern().as_usize()]))
            .collect();
        drop(folded);
        if layers > 0 && text.contains(escapes::STARTS) {
            let decoded = Reading::new(text, escapes::read);
            if decoded.text.len() < text.len() {
                let deeper = self.find(&decoded.text, layers - 1);
                found.extend(deeper.into_iter().map(|(span, pseudonym)| (back(&decoded, span), pseudonym)));
            }
        }
        found
    }
}

/// The value with its accents in both forms, and as a web form and SQL write it.
fn spellings(value: &str) -> impl Iterator<Item = String> {
    let value = value.trim();
    let forms = [value.to_owned(), value.nfc().collect(), value.nfd().collect()];
    let folded = forms.into_iter().map(|form| Reading::folded(&form).text);
    let all = folded.flat_map(|text| [text.replace(' ', "+"), text.replace('\'', "''"), text]);
    BTreeSet::from_iter(all).into_iter().filter(|text| !text.is_empty())
}

fn is_word(text: &str, span: Range<usize>) -> bool {
    let (before, value, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let joins = |own: Option<char>, next: Option<char>| {
        own.zip(next).is_some_and(|(own, next)| {
            let is_same_kind = own.is_numeric() == next.is_numeric();
            is_in_words(own) && is_in_words(next) && (is_same_kind || value.len() < LONG_BYTES)
        })
    };
    !joins(value.chars().next(), before.chars().next_back())
        && !joins(value.chars().next_back(), after.chars().next())
}

/// Digits, and Latin, Greek, Cyrillic and Armenian letters. Other scripts join a name to the words around it.
fn is_in_words(c: char) -> bool {
    c.is_alphanumeric() && matches!(c, ..'\u{590}' | '\u{1e00}'..='\u{1fff}')
}

/// Whether the span is part of a pseudonym or of a token such as `[REDACTED-NAME]`.
fn is_in_token(text: &str, span: &Range<usize>) -> bool {
    let token = || {
        let open = span.start
            - text.get(..span.start)?.bytes().rev().take(MAX_TOKEN_BYTES).position(|b| b == b'[')?
            - 1;
        let rest = text.get(open..)?;
        let close = rest.bytes().take(MAX_TOKEN_BYTES).position(|byte| byte == b']')?;
        let (name, last) = rest.get(1..close)?.rsplit_once('-')?;
        let is_shouted = |text: &str| text.bytes().all(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'-'));
        let is_plain = name.starts_with("REDACTED") && is_shouted(last);
        let is_token = is_shouted(name) && (is_plain || pseudonym::length(name, rest.as_bytes()).is_some());
        Some(is_token && span.end <= open + close)
    };
    token().unwrap_or(false)
}
