//! The conversions of `as`. A value that one cannot read becomes unreadable.

use std::borrow::Cow;

use gatewright_policy::{Millis, TimeForm};

use super::{Datum, Item, Selection, Split, Step, address, file_path, number, sql};
use crate::json::kept;
use crate::{Pattern, text, time};

/// What may stand between the words of a claim that is a list in one string.
pub const WORD_SEPARATORS: &str = " \t\n\r,;|\"'[]";

/// What some mail library or server takes for the end of a header.
pub const LINE_BREAKS: &str = "\0\n\x0b\x0c\r\u{85}\u{2028}\u{2029}";

/// The trimmed pieces of `text`, without the blank ones.
pub(crate) fn pieces<'t>(text: &'t str, split: Split<&str>) -> Vec<&'t str> {
    match split {
        Split::At(separators) => {
            text.split(|c| separators.contains(c)).map(str::trim).filter(|piece| !piece.is_empty()).collect()
        }
        Split::Recipients => address::recipients(text).collect(),
    }
}

impl<'a> Selection<'a> {
    pub fn trim(self) -> Self {
        self.map_text(|text| Some(text.trim().into()))
    }

    pub fn lower(self) -> Self {
        self.map_text(|text| Some(text::lower(text)))
    }

    /// As [`lower`](Self::lower), for a grant: `İ` and the Kelvin sign must not pass for ASCII.
    pub fn lower_strictly(self) -> Self {
        self.map_text(|text| (!text.contains(['\u{130}', '\u{212a}'])).then(|| text::lower(text)))
    }

    pub fn number(self) -> Self {
        self.map(|item| {
            Some(Datum::Number(Some(kept(number::canonical(item.datum.text()?.trim())?, item.arena))))
        })
    }

    /// In lower case, and without the separators between words.
    pub fn name(self) -> Self {
        self.map_text(|text| Some(text::name(text).into()))
    }

    /// A text with a line break is unreadable, since it could add a header to a mail.
    pub fn one_line(self) -> Self {
        let is_break = |c: char| !(' '..='~').contains(&c) && LINE_BREAKS.contains(c);
        self.map(|item| {
            Some(item.datum).filter(|datum| !datum.text().is_some_and(|text| text.contains(is_break)))
        })
    }

    /// Each time in one of `forms`, as a number of milliseconds.
    pub fn time(self, forms: &[TimeForm], now: Millis) -> Self {
        self.map(|item| {
            let (moment, _) = time::read(item.datum.text()?, forms)?;
            Some(Datum::Number(Some(item.arena.alloc_str(&moment.given(|| now).to_string()))))
        })
    }

    pub fn split(self, split: Split<&str>) -> Self {
        self.expand(|text| Some(pieces(text, split)))
    }

    /// Each text and its words, since a claim such as `scope` is a list in one string.
    pub fn with_words(self) -> Self {
        self.expand(|text| Some([vec![text], pieces(text, Split::At(WORD_SEPARATORS))].concat()))
    }

    /// Every match of `pattern`.
    pub fn extract(self, pattern: &Pattern) -> Self {
        self.expand(|text| Some(pattern.masks(text).collect()))
    }

    pub fn email_domain(self) -> Self {
        self.map_text(|text| address::email_domain(text).map(Cow::Owned))
    }

    pub fn url_host(self) -> Self {
        self.map_text(|text| address::url_host(text).map(Cow::Owned))
    }

    /// For a restriction: each URL or path as it is written, and as a server may read it.
    pub fn with_normal_forms(self) -> Self {
        let arena = self.arena;
        self.expand(|text| {
            let [base, whole] = address::normal_forms(text)?;
            Some(vec![text, arena.alloc_str(&base), arena.alloc_str(&whole)])
        })
    }

    /// For a grant: a URL or path with `..` in it is unreadable.
    pub fn without_detours(self) -> Self {
        self.map_text(|text| (!address::has_detour(text)).then_some(text.into()))
    }

    /// A file path without `.`, `..` or repeated slashes.
    pub fn path(self) -> Self {
        self.map_text(|text| file_path::resolve(text).map(Cow::Owned))
    }

    /// For a restriction: a resolved path without case, and without what some systems ignore.
    pub fn fold_path(self) -> Self {
        self.map_text(|text| Some(file_path::fold(text).into()))
    }

    /// A relative path is unreadable, since it could lie anywhere.
    pub fn absolute_path(self) -> Self {
        self.map_text(|text| text.starts_with('/').then_some(text.into()))
    }

    /// Replaces the first text of each pair by the second, in one pass. No first text may begin another.
    pub fn replace<S: AsRef<str>>(self, pairs: &[(S, S)]) -> Self {
        self.map_text(|text| {
            Some(text::replaced(text, pairs.iter().map(|(old, new)| (old.as_ref(), new.as_ref()))).into())
        })
    }

    pub fn sql_comments(self) -> Self {
        self.map_text(|text| sql::without_comments(text).map(Cow::Owned))
    }

    /// Each object's two fields, multiplied.
    pub fn product(self, fields: [&str; 2]) -> Self {
        self.map(|item| {
            let factor = |field| match item.select(&[[Step::Key(field)]]).items[..] {
                [only] if only.is_exact == item.is_exact => number::millionths(only.datum.text()?.trim()),
                _ => None,
            };
            let product = number::product(factor(fields[0])?, factor(fields[1])?)?;
            Some(Datum::Number(Some(item.arena.alloc_str(&product))))
        })
    }

    /// The number of values. What was not there at all has no count.
    pub fn count(self) -> Self {
        self.total(|values| Some(values.len().to_string()))
    }

    pub fn sum(self) -> Self {
        self.total(|values| {
            let amounts = values.iter().map(|value| number::millionths(value.text()?.trim()));
            number::sum(&amounts.collect::<Option<Vec<_>>>()?)
        })
    }

    /// The only value in millionths, if it is a number and nothing stands beside it.
    pub fn millionths(&self) -> Option<i64> {
        let [only] = self.items[..] else { return None };
        number::millionths(only.datum.text()?)?.try_into().ok()
    }

    /// Replaces the values by one number. Lacking and unreadable members stay beside it.
    fn total(mut self, total: impl Fn(&[Datum<'a>]) -> Option<String>) -> Self {
        let is_counted = |item: &mut Item| !matches!(item.datum, Datum::Lacking | Datum::Unreadable);
        let counted: Vec<_> = self.items.extract_if(.., is_counted).collect();
        if !counted.is_empty() {
            let values: Vec<_> =
                counted.iter().map(|item| item.datum).filter(|datum| datum.is_value()).collect();
            let datum = total(&values)
                .map_or(Datum::Unreadable, |text| Datum::Number(Some(self.arena.alloc_str(&text))));
            let is_exact = counted.iter().any(|item| item.is_exact);
            self.items.push(Item { is_exact, ..Item::root(datum, self.arena) });
        }
        self
    }

    fn map(mut self, convert: impl Fn(Item<'a>) -> Option<Datum<'a>>) -> Self {
        for item in self.items.iter_mut().filter(|item| item.datum.is_value()) {
            item.datum = convert(*item).unwrap_or(Datum::Unreadable);
        }
        self
    }

    fn map_text(self, convert: impl Fn(&'a str) -> Option<Cow<'a, str>>) -> Self {
        self.map(|item| Some(Datum::Text(kept(convert(item.datum.text()?)?, item.arena))))
    }

    fn expand(self, pieces: impl Fn(&'a str) -> Option<Vec<&'a str>>) -> Self {
        let mut items = Vec::new();
        for item in self.items {
            let before = items.len();
            match item.datum.text().and_then(&pieces) {
                Some(pieces) => items.extend(pieces.into_iter().map(|piece| item.with(Datum::Text(piece)))),
                None if item.datum.is_value() => items.push(item.with(Datum::Unreadable)),
                None => items.push(item),
            }
            if items.len() == before {
                items.push(item.with(Datum::Nothing));
            }
        }
        Self { items, arena: self.arena }
    }
}
