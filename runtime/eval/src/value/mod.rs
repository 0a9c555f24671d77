//! Conditions on values: selecting them by path, converting them and testing them.

pub mod address;
pub(crate) mod convert;
pub mod file_path;
pub mod number;
pub(crate) mod operands;
mod path;
mod probe;
pub(crate) mod sql;
mod texts;

use bumpalo::Bump;

use crate::json::{Json, Kind, kept};
pub(crate) use convert::pieces;
pub use gatewright_policy::{Comparison, Moment, Reading, Schedule, Side, Split, Step, TimeForm};
pub use operands::Operands;
pub(crate) use path::Takes;
pub use probe::{Probe, TestFn, Tester, tester};
pub use texts::Texts;

/// The most values that one rule repeats in its reasons.
pub const MAX_SHOWN_VALUES: usize = 10;

/// What a path led to.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Datum<'a> {
    /// A null or an empty list: nothing to test.
    Nothing,
    /// A list member that lacks the rest of the path.
    Lacking,
    Unreadable,
    Text(&'a str),
    /// The canonical spelling. A number too long to have one is there, but no test can read it.
    Number(Option<&'a str>),
    Bool(&'a str),
    Container(Json<'a>),
}

impl<'a> Datum<'a> {
    pub(crate) fn new(json: Json<'a>, arena: &'a Bump) -> Self {
        match json.kind() {
            Kind::Null => Self::Nothing,
            Kind::Bool => Self::Bool(json.raw()),
            Kind::Number => Self::Number(number::canonical(json.raw()).map(|text| kept(text, arena))),
            Kind::String => Self::Text(json.text_in(arena)),
            Kind::Array | Kind::Object => Self::Container(json),
        }
    }

    /// A string's text, or a number's or boolean's JSON text.
    pub(crate) fn text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) | Self::Bool(text) => Some(text),
            Self::Number(text) => text,
            _ => None,
        }
    }

    fn is_scalar(self) -> bool {
        matches!(self, Self::Text(_) | Self::Number(_) | Self::Bool(_))
    }

    fn is_value(self) -> bool {
        !matches!(self, Self::Nothing | Self::Lacking | Self::Unreadable)
    }
}

/// One selected value, and how the path reached it.
#[derive(Debug, Clone, Copy)]
pub struct Item<'a> {
    datum: Datum<'a>,
    /// The nearest key above the value, which may be its label.
    key: &'a str,
    /// Whether each key on the way was spelt as in the spec.
    is_exact: bool,
    /// Whether a wildcard was on the way.
    is_member: bool,
    arena: &'a Bump,
}

impl<'a> Item<'a> {
    pub(crate) fn root(datum: Datum<'a>, arena: &'a Bump) -> Self {
        Self { datum, key: "", is_exact: true, is_member: false, arena }
    }

    fn with(self, datum: Datum<'a>) -> Self {
        Self { datum, ..self }
    }

    fn with_json(self, json: Json<'a>) -> Self {
        self.with(Datum::new(json, self.arena))
    }
}

/// The values that some paths select.
#[derive(Debug, Clone)]
#[must_use]
pub struct Selection<'a> {
    items: Vec<Item<'a>>,
    arena: &'a Bump,
}

impl<'a> Selection<'a> {
    pub(crate) fn of(items: impl IntoIterator<Item = Item<'a>>, arena: &'a Bump) -> Self {
        Self { items: items.into_iter().collect(), arena }
    }

    #[cfg(feature = "interpreter")]
    pub(crate) fn data(self) -> impl Iterator<Item = Datum<'a>> {
        self.items.into_iter().map(|item| item.datum)
    }

    /// Whether the values pass `test`, under `reading`.
    pub fn holds(&self, reading: Reading, test: impl Fn(Probe<'a>) -> bool) -> bool {
        self.judge(reading, Datum::is_value, |item| test(Probe { item, reading }))
    }

    /// Whether the members pass `condition`, under `reading`. A null member counts, and has no fields.
    pub fn each(&self, reading: Reading, condition: impl Fn(Item<'a>) -> bool) -> bool {
        let is_member = |datum| !matches!(datum, Datum::Lacking | Datum::Unreadable);
        self.judge(reading, is_member, |item| condition(Item { is_exact: true, is_member: false, ..item }))
    }

    fn judge(
        &self,
        reading: Reading,
        counts: impl Fn(Datum<'a>) -> bool,
        test: impl Fn(Item<'a>) -> bool,
    ) -> bool {
        let offends = self.items.iter().any(|&item| Self::offends(item, reading, &counts, &test));
        match reading {
            Reading::Any => offends,
            Reading::Every => !offends && self.items.iter().any(|item| item.is_exact && counts(item.datum)),
            Reading::EveryPresent => !offends,
        }
    }

    /// Whether an item makes a `forbid` hold, or a `require` fail.
    fn offends(
        item: Item<'a>,
        reading: Reading,
        counts: impl Fn(Datum<'a>) -> bool,
        test: impl Fn(Item<'a>) -> bool,
    ) -> bool {
        match item.datum {
            Datum::Unreadable => true,
            Datum::Lacking => reading == Reading::Every,
            datum => counts(datum) && test(item) == (reading == Reading::Any),
        }
    }

    /// What `{value}` stands for: the values that make a `forbid` hold, or a `require` fail.
    pub fn offenders(&self, reading: Reading, test: impl Fn(Probe<'a>) -> bool) -> Vec<String> {
        let offends = |item: &&Item<'a>| {
            Self::offends(**item, reading, Datum::is_value, |item| test(Probe { item, reading }))
        };
        let show = |item: &Item| match (item.datum, item.datum.text()) {
            (_, Some(text)) => crate::text::shown(text),
            (Datum::Lacking, _) => "(missing)".to_owned(),
            _ => "(unreadable)".to_owned(),
        };
        let mut shown: Vec<_> = self.items.iter().filter(offends).map(show).collect();
        if shown.is_empty() && reading == Reading::Every && !self.holds(reading, &test) {
            shown.push("(missing)".to_owned());
        }
        shown.sort_unstable();
        shown.dedup();
        shown.truncate(MAX_SHOWN_VALUES);
        shown
    }
}
