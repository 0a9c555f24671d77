//! The tests on one value.

use std::cmp::Ordering;

use super::{Datum, Item, Reading, number};
use crate::Pattern;
use crate::redact::Redactor;

/// A value under test. A test that cannot read it holds under [`Reading::Any`], and only then.
#[derive(Debug, Clone, Copy)]
pub struct Probe<'a> {
    pub(super) item: Item<'a>,
    pub(super) reading: Reading,
}

impl Probe<'_> {
    fn or_doubt(self, answer: Option<bool>) -> bool {
        answer.unwrap_or(self.reading == Reading::Any)
    }

    /// Whether the value is one of the sorted `ids`. A restriction also sees through `" 042"`.
    pub fn is_in(self, ids: &[impl AsRef<str>]) -> bool {
        let is_id = |text: &str| ids.binary_search_by(|id| id.as_ref().cmp(text)).is_ok();
        let is_like_id = |text: &str| {
            self.reading == Reading::Any && number::canonical(text.trim()).is_some_and(|id| is_id(&id))
        };
        // The spec may have spelt the number `1.5` as `1.50`.
        let is_fraction = |text: &str| matches!(self.item.datum, Datum::Number(_)) && text.contains('.');
        let is_respelt = |text: &str| {
            is_fraction(text)
                && ids.iter().any(|id| number::canonical(id.as_ref()).is_some_and(|id| id == text))
        };
        self.or_doubt(self.item.datum.text().map(|text| is_id(text) || is_like_id(text) || is_respelt(text)))
    }

    pub fn matches(self, pattern: &Pattern) -> bool {
        self.or_doubt(self.item.datum.text().map(|text| pattern.is_match(text)))
    }

    /// `bound` is a [canonical](number::canonical) number.
    pub fn at_least(self, bound: &str) -> bool {
        self.or_doubt(self.compare(bound).map(Ordering::is_ge))
    }

    /// `bound` is a [canonical](number::canonical) number.
    pub fn at_most(self, bound: &str) -> bool {
        self.or_doubt(self.compare(bound).map(Ordering::is_le))
    }

    /// Whether `redactor` would mask something in the value.
    pub fn has_class(self, redactor: &Redactor) -> bool {
        self.or_doubt(self.item.datum.text().map(|text| redactor.finds(text, self.item.key)))
    }

    fn compare(self, bound: &str) -> Option<Ordering> {
        let Datum::Number(text) = self.item.datum else { return None };
        Some(number::compare(text?, bound))
    }
}
