//! The conversions of `as`. A value that one cannot read becomes unreadable.

use std::borrow::Cow;

use super::{Datum, Item, Selection, Step, number, sql};
use crate::json::kept;
use crate::{Pattern, text};

/// The most segments in a path that has `..` among them.
const MAX_DOTTED_SEGMENTS: usize = 64;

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

    /// The trimmed pieces between any of `separators`, without the blank ones.
    pub fn split(self, separators: &str) -> Self {
        self.expand(|text| crate::edit::pieces(text, separators))
    }

    /// Every match of `pattern`.
    pub fn extract(self, pattern: &Pattern) -> Self {
        self.expand(|text| pattern.masks(text))
    }

    /// The first match of `pattern`, which there must be.
    pub fn capture(self, pattern: &Pattern) -> Self {
        self.map_text(|text| pattern.masks(text).next().map(Cow::Borrowed))
    }

    /// A file path without `.`, `..` or repeated slashes.
    pub fn path(self) -> Self {
        self.map_text(|text| resolve_path(text).map(Cow::Owned))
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

    fn expand<Pieces: Iterator<Item = &'a str>>(self, pieces: impl Fn(&'a str) -> Pieces) -> Self {
        let mut items = Vec::new();
        for item in self.items {
            let before = items.len();
            match item.datum.text() {
                Some(text) => items.extend(pieces(text).map(|piece| item.with(Datum::Text(piece)))),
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

fn resolve_path(path: &str) -> Option<String> {
    // Servers differ on whether these are separators or dots.
    let lowered = path.to_ascii_lowercase();
    if ["\\", "\0", "%2e", "%2f", "%5c"].iter().any(|doubtful| lowered.contains(doubtful)) {
        return None;
    }
    let segments: Vec<_> = path.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    if segments.len() > MAX_DOTTED_SEGMENTS && segments.contains(&"..") {
        return None;
    }
    let mut kept = Vec::new();
    for segment in segments {
        if segment == ".." {
            kept.pop()?;
        } else {
            kept.push(segment);
        }
    }
    Some(format!("{}{}", if path.starts_with('/') { "/" } else { "" }, kept.join("/")))
}
