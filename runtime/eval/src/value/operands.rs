//! Compares a value with a claim, or with another part of the call.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use gatewright_policy::Comparison;

use super::{Datum, Probe, Reading, Selection, Texts, number};
use crate::Pattern;
use crate::json::quote;

/// More are unreadable, which keeps the work linear when a caller chooses both sides.
pub const MAX_OPERANDS: usize = 1000;

/// A grant by a start must end where a word does, or where a host or a folder does if the start looks like one. Each
/// pair is a pattern for the start, and one for what may then follow it.
pub(crate) const WHOLE_STARTS: [[&str; 2]; 3] = [
    [r"[\x00-/:-@\[-\x60{-\x7f]$", r"^"],
    [r"^[^./@]*$", r"^[\x00-/:-@\[-\x60{-\x7f]"],
    [r"^", r"^(?:[/?#]|$)"],
];
/// The same for an ending, and what may precede it.
pub(crate) const WHOLE_ENDINGS: [[&str; 2]; 5] = [
    [r"^[\x00-/:-@\[-\x60{-\x7f][^./@]*$", r"^"],
    [r"^[^./@]*$", r"[\x00-/:-@\[-\x60{-\x7f]$"],
    [r"^[.@]", r"^(?:[a-z]+://|[\w.+-]+@)?[\w.+-]*$"],
    [r"^[^@]*$", r"^(?:[a-z]+://|[\w.+-]+@)?(?:[\w-]+\.)*$"],
    [r"^", r"^$"],
];

static STARTS: LazyLock<[[Pattern; 2]; 3]> =
    LazyLock::new(|| WHOLE_STARTS.map(|pair| pair.map(Pattern::new)));
static ENDINGS: LazyLock<[[Pattern; 2]; 5]> =
    LazyLock::new(|| WHOLE_ENDINGS.map(|pair| pair.map(Pattern::new)));

/// The values of a source. There are none if it is unreadable.
#[derive(Debug)]
pub struct Operands(Option<(Texts, usize)>);

impl<'a> Selection<'a> {
    /// The values, unless one is odd or there is not even an empty list.
    fn readable(&self) -> Option<Vec<(Datum<'a>, &'a str)>> {
        let values = self.items.iter().filter(|item| !matches!(item.datum, Datum::Nothing));
        let read =
            values.map(|item| Some((item.datum, item.datum.text().filter(|text| !text.trim().is_empty())?)));
        let is_sound =
            (1..=MAX_OPERANDS).contains(&self.items.len()) && self.items.iter().all(|item| item.is_exact);
        is_sound.then(|| read.collect())?
    }

    pub fn operands(&self) -> Operands {
        let texts = self.readable().map(|values| Vec::from_iter(values.into_iter().map(|(_, text)| text)));
        Operands(texts.map(|texts| (Texts::new(&texts), texts.len())))
    }

    /// The text of the only value.
    pub fn only_text(&self) -> Option<&'a str> {
        if let [(_, text)] = self.readable()?[..] { Some(text) } else { None }
    }

    /// The only value, as JSON.
    pub fn only_json(&self) -> Option<Cow<'a, str>> {
        match self.readable()?[..] {
            [(Datum::Text(text), _)] => Some(quote(text).into()),
            [(_, text)] => Some(text.into()),
            _ => None,
        }
    }
}

fn is_whole(table: &[[Pattern; 2]], operand: &str, rest: &str) -> bool {
    rest.is_empty() || table.iter().any(|[kind, beside]| kind.is_match(operand) && beside.is_match(rest))
}

impl Probe<'_> {
    pub fn compares(self, comparison: Comparison, operands: &Operands) -> bool {
        let operands = operands.0.as_ref().filter(|(_, count)| *count == 1 || !comparison.needs_one());
        let (Some((others, _)), Some(text)) = (operands, self.item.datum.text()) else {
            return self.or_doubt(None);
        };
        let restricts = self.reading == Reading::Any;
        let order = || self.compare(others.iter().next()?);
        match comparison {
            Comparison::Equals | Comparison::In => {
                // `042` and `42` are one id to a restriction, whichever side has which.
                let is_like =
                    |other| number::loosely(other).is_some_and(|id| number::loosely(text) == Some(id));
                self.equals(others)
                    || (restricts && number::loosely(text).is_some() && others.iter().any(is_like))
            }
            Comparison::StartsWith => {
                others.starts_of(text).any(|(start, rest)| restricts || is_whole(&*STARTS, start, rest))
            }
            Comparison::EndsWith => {
                others.endings_of(text).any(|(rest, ending)| restricts || is_whole(&*ENDINGS, ending, rest))
            }
            Comparison::Contains => others.iter().any(|other| text.contains(other)),
            Comparison::Under => others.iter().any(|folder| {
                let below = text
                    .strip_prefix(folder)
                    .filter(|below| below.is_empty() || below.starts_with('/') || folder.ends_with('/'));
                // The two may be one name in different Unicode forms.
                below.is_some() || (restricts && !folder.is_ascii() && !text.is_ascii())
            }),
            Comparison::AtLeast => self.or_doubt(order().map(Ordering::is_ge)),
            Comparison::AtMost => self.or_doubt(order().map(Ordering::is_le)),
            Comparison::Below => self.or_doubt(order().map(Ordering::is_lt)),
        }
    }
}
