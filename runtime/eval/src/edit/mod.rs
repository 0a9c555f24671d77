//! Edits to arguments and to the JSON in responses.

pub mod order;
mod parts;
pub(crate) mod wrap;

use bumpalo::Bump;
use gatewright_policy::{Millis, Moment, TimeForm};

use crate::json::{self, Document, Json, Kind, Sequence};
use crate::redact::{Redaction, Scope};
use crate::time;
use crate::value::{Datum, Item, Split, Step, Takes, number, pieces};
pub use gatewright_policy::{Quoting, TimeBounds};
pub use wrap::Wrap;

/// What an edit did to a value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Unchanged,
    /// The new value, as JSON text.
    Replaced(String),
    Removed,
    /// The value has a shape that the edit cannot handle, so the call is denied.
    Refused,
}

/// The value that an edit is looking at, which may be absent.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub(crate) value: Option<Json<'a>>,
    /// The nearest key above the value, which may be its label.
    key: &'a str,
    pub(crate) arena: &'a Bump,
    /// The arguments or payload before any edit.
    pub(crate) original: Option<Json<'a>>,
}

impl<'a> Target<'a> {
    pub(crate) fn root(value: Json<'a>, arena: &'a Bump) -> Self {
        Self { value: Some(value), key: "", arena, original: None }
    }

    pub(crate) fn edited_from(self, original: Option<Json<'a>>) -> Self {
        Self { original, ..self }
    }

    fn child(self, key: Option<&str>, value: Option<Json<'a>>) -> Self {
        let key = key.map_or(self.key, |key| self.arena.alloc_str(key));
        Self { value: value.and_then(Json::present), key, ..self }
    }

    /// Edits each value at `path`, and the absent one where the path ends in keys.
    pub fn at<S: AsRef<str>>(self, path: &[Step<S>], edit: &dyn Fn(Target<'a>) -> Outcome) -> Outcome {
        let Some((step, rest)) = path.split_first() else { return edit(self) };
        let start = Self { value: self.value.or(Some(Json::EMPTY_OBJECT)), ..self };
        start.opened(|container| {
            let edit = |key: Option<&str>, value| self.child(key, value).at(rest, edit);
            match (container.kind(), step) {
                (Kind::Array, Step::Children) => rewrite_items(container, |member| edit(None, Some(member))),
                (Kind::Array, _) => Outcome::Refused,
                _ => {
                    let required = if let Step::Key(key) = step { Some(key.as_ref()) } else { None };
                    rewrite_members(container, required, |key, value| match step.takes(key) {
                        Some(_) => edit(Some(key), value),
                        None => Outcome::Unchanged,
                    })
                }
            }
        })
    }

    /// Edits the object or array that the value is, or that it holds as text.
    fn opened(self, edit: impl FnOnce(Json<'a>) -> Outcome) -> Outcome {
        let Some(value) = self.value else { return Outcome::Unchanged };
        match self.container() {
            None => Outcome::Refused,
            Some(_) if value.is_container() => edit(value),
            Some(embedded) => match edit(embedded) {
                Outcome::Replaced(text) => Document::edited(&text).map_or(Outcome::Refused, |edited| {
                    Outcome::Replaced(json::quote(&edited.root().canonical()))
                }),
                outcome => outcome,
            },
        }
    }

    fn container(self) -> Option<Json<'a>> {
        match self.value?.kind() {
            Kind::String => Json::embedded(self.value?.text_in(self.arena), self.arena),
            _ => self.value.filter(|value| value.is_container()),
        }
    }

    /// The text of a string that does not hold a list.
    fn plain_text(self) -> Option<&'a str> {
        let is_list = self.container().is_some_and(|container| container.kind() == Kind::Array);
        self.value
            .filter(|value| value.kind() == Kind::String && !is_list)
            .map(|value| value.text_in(self.arena))
            .filter(|text| !Json::is_beyond_reading(text, self.arena))
    }

    fn rewrite_list(self, edit: impl FnMut(Json<'a>) -> Outcome) -> Outcome {
        self.opened(
            |list| if list.kind() == Kind::Array { rewrite_items(list, edit) } else { Outcome::Refused },
        )
    }

    /// `value` is [canonical](Json::canonical) JSON.
    pub fn set(self, value: &str) -> Outcome {
        let is_same_number = |current: Json| {
            number::canonical(current.raw()).is_some_and(|own| Some(own) == number::canonical(value))
        };
        match self.value {
            Some(current) if is_same_number(current) || current.canonical() == value => Outcome::Unchanged,
            _ => Outcome::Replaced(value.to_owned()),
        }
    }

    pub fn default(self, value: &str) -> Outcome {
        self.value.map_or_else(|| self.set(value), |_| Outcome::Unchanged)
    }

    /// As [`set`](Self::set), to what a source gave. With nothing, the call is denied.
    pub fn set_from(self, value: Option<&str>) -> Outcome {
        match value.and_then(Document::canonical_edit) {
            Some(value) => self.set(&value),
            None => Outcome::Refused,
        }
    }

    pub fn default_from(self, value: Option<&str>) -> Outcome {
        self.value.map_or_else(|| self.set_from(value), |_| Outcome::Unchanged)
    }

    pub fn remove(self) -> Outcome {
        self.value.map_or(Outcome::Unchanged, |_| Outcome::Removed)
    }

    /// Each bound comes with what replaces a value beyond it. All are [canonical](number::canonical).
    pub fn clamp(self, min: Option<(&str, &str)>, max: Option<&str>, invalid: &str) -> Outcome {
        let Some(value) = self.value else { return Outcome::Unchanged };
        let number = (value.kind() == Kind::Number).then(|| number::canonical(value.raw())).flatten();
        let replacement = match (number, min, max) {
            (None, ..) => invalid,
            (Some(number), Some((min, below)), _) if number::compare(&number, min).is_lt() => below,
            (Some(number), _, Some(max)) if number::compare(&number, max).is_gt() => max,
            _ => return Outcome::Unchanged,
        };
        self.set(replacement)
    }

    /// Moves a time that is out of bounds to the nearer one.
    pub fn clamp_time(self, bounds: &TimeBounds<impl AsRef<[TimeForm]>>, now: Millis) -> Outcome {
        let forms = bounds.forms.as_ref();
        let put = |moment: Moment, form: TimeForm, rounds_up: bool, is_text: bool| {
            let text = time::written(moment, now, form, rounds_up);
            let is_number = !is_text && matches!(form, TimeForm::Seconds | TimeForm::Milliseconds);
            self.set(&if is_number { text } else { json::quote(&text) })
        };
        let given = self.value.and_then(|value| time::read(Datum::new(value, self.arena).text()?, forms));
        let Some((moment, form)) = given else {
            return match (bounds.default, self.value) {
                (Some(default), _) => put(default, forms[0], Some(default) != bounds.latest, false),
                (None, Some(_)) => Outcome::Refused,
                (None, None) => Outcome::Unchanged,
            };
        };
        let (time, is_text) =
            (moment.given(|| now), self.value.is_some_and(|value| value.kind() == Kind::String));
        match (bounds.earliest, bounds.latest) {
            (Some(earliest), _) if time < earliest.given(|| now) => put(earliest, form, true, is_text),
            (_, Some(latest)) if time > latest.given(|| now) => put(latest, form, false, is_text),
            _ => Outcome::Unchanged,
        }
    }

    /// Cuts a list to `max` members, or a string to `max` characters.
    pub fn truncate(self, max: usize) -> Outcome {
        if let Some(text) = self.plain_text() {
            let cut = text.char_indices().nth(max);
            return cut.map_or(Outcome::Unchanged, |(end, _)| Outcome::Replaced(json::quote(&text[..end])));
        }
        let mut kept = 0..max;
        self.rewrite_list(|_| kept.next().map_or(Outcome::Removed, |_| Outcome::Unchanged))
    }

    /// Removes the members of a list that `drops` picks. With `split`, a string is a list too.
    pub fn filter(self, split: Option<Split<&str>>, drops: impl Fn(Item<'a>) -> bool) -> Outcome {
        let drops = |datum| drops(Item::root(datum, self.arena));
        let filter_text = |text: &'a str, split: Split<&str>| {
            let pieces = pieces(text, split);
            let kept: Vec<_> = pieces.iter().copied().filter(|piece| !drops(Datum::Text(piece))).collect();
            (kept.len() < pieces.len()).then(|| kept.join(split.joiner()))
        };
        if let (Some(text), Some(split)) = (self.plain_text(), split) {
            return filter_text(text, split)
                .map_or(Outcome::Unchanged, |kept| Outcome::Replaced(json::quote(&kept)));
        }
        self.rewrite_list(|member| match (Datum::new(member, self.arena), split) {
            (Datum::Text(text), Some(split)) => match filter_text(text, split) {
                None => Outcome::Unchanged,
                Some(kept) if kept.is_empty() => Outcome::Removed,
                Some(kept) => Outcome::Replaced(json::quote(&kept)),
            },
            (datum, _) if drops(datum) => Outcome::Removed,
            _ => Outcome::Unchanged,
        })
    }

    pub fn wrap(self, wrap: &Wrap) -> Outcome {
        let Some(value) = self.value else { return Outcome::Unchanged };
        let wrapped = value.as_str().and_then(|query| wrap.apply(&query));
        wrapped.map_or(Outcome::Refused, |query| self.set_text(&query))
    }

    fn set_text(self, text: &str) -> Outcome {
        let is_same = self.value.and_then(Json::as_str).is_some_and(|current| current == text);
        if is_same { Outcome::Unchanged } else { Outcome::Replaced(json::quote(text)) }
    }

    pub fn redact(self, redaction: &Redaction) -> Outcome {
        self.redact_in(redaction, Scope::Value { key: self.key })
    }

    /// Redacts a whole response, apart from the tool's name.
    pub fn redact_payload(self, redaction: &Redaction) -> Outcome {
        self.redact_in(redaction, Scope::Payload)
    }

    fn redact_in(self, redaction: &Redaction, scope: Scope) -> Outcome {
        self.value
            .and_then(|value| redaction.json_in(value, scope))
            .map_or(Outcome::Unchanged, Outcome::Replaced)
    }
}

impl Outcome {
    /// Gives an object that was changed one more key, whose `value` is JSON text.
    pub fn with_notice(self, key: &str, value: &str) -> Self {
        let Self::Replaced(text) = &self else { return self };
        let Some(edited) = Document::edited(text).filter(|edited| edited.root().kind() == Kind::Object)
        else {
            return self;
        };
        rewrite_members(edited.root(), Some(key), |name, _| {
            if name == key { Self::Replaced(value.to_owned()) } else { Self::Unchanged }
        })
    }
}

pub(crate) fn rewrite_items<'a>(list: Json<'a>, mut edit: impl FnMut(Json<'a>) -> Outcome) -> Outcome {
    rebuild(Kind::Array, list.items().map(|member| (None, Some(member), edit(member))).collect())
}

/// Edits each member of `object`, and `required` even if it is absent.
pub(crate) fn rewrite_members<'a>(
    object: Json<'a>,
    required: Option<&str>,
    mut edit: impl FnMut(&str, Option<Json<'a>>) -> Outcome,
) -> Outcome {
    let members = object.members();
    let absent = required.filter(|required| members.iter().all(|(key, _)| key != required));
    let all = members.iter().map(|(key, value)| (&**key, Some(*value))).chain(absent.map(|key| (key, None)));
    rebuild(Kind::Object, all.map(|(key, value)| (Some(key), value, edit(key, value))).collect())
}

fn rebuild(kind: Kind, children: Vec<(Option<&str>, Option<Json>, Outcome)>) -> Outcome {
    if children.iter().all(|(.., outcome)| *outcome == Outcome::Unchanged) {
        return Outcome::Unchanged;
    }
    let mut text = String::new();
    let mut sequence = Sequence::open(kind, &mut text);
    for (key, value, outcome) in children {
        match (outcome, value) {
            (Outcome::Refused, _) => return Outcome::Refused,
            (Outcome::Replaced(new), _) => sequence.next(key).push_str(&new),
            (Outcome::Unchanged, Some(value)) => value.write(sequence.next(key)),
            (Outcome::Unchanged, None) | (Outcome::Removed, _) => {}
        }
    }
    sequence.close();
    Outcome::Replaced(text)
}

/// `value` with each string in it that `new` changes.
pub(crate) fn with_strings(value: Json, new: &dyn Fn(&str) -> Option<String>) -> Outcome {
    match value.kind() {
        Kind::Array => rewrite_items(value, |member| with_strings(member, new)),
        Kind::Object => rewrite_members(value, None, |_, child| {
            child.map_or(Outcome::Unchanged, |child| with_strings(child, new))
        }),
        _ => value
            .as_str()
            .and_then(|text| new(&text))
            .map_or(Outcome::Unchanged, |text| Outcome::Replaced(json::quote(&text))),
    }
}
