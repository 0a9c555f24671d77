//! Rewrites a few members of a JSON object, while the others keep their bytes.

use std::borrow::Cow;

use gatewright_eval::json::{self, Json};

/// Keys, and their values as JSON text.
#[derive(Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// Empty for anything but an object.
    pub fn of(value: Json<'a>) -> Self {
        Self(value.entries().map(|(key, value)| (key, value.raw().into())).collect())
    }

    /// Adds a key that the object does not have.
    pub fn push(&mut self, key: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) {
        self.0.push((key.into(), value.into()));
    }

    pub fn with(mut self, key: &'a str, value: impl Into<Cow<'a, str>>) -> Self {
        match self.0.iter_mut().find(|(own, _)| own == key) {
            Some((_, old)) => *old = value.into(),
            None => self.push(key, value),
        }
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        self.0.retain(|(own, _)| own != key);
        self
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub fn text(&self) -> String {
        let length: usize = self.0.iter().map(|(key, value)| key.len() + value.len() + 4).sum();
        let mut text = String::with_capacity(length + 3);
        text.push('{');
        for (index, (key, value)) in self.0.iter().enumerate() {
            text.push_str(if index == 0 { "\"" } else { ",\"" });
            json::write_escaped(key, &mut text);
            text.extend(["\":", value]);
        }
        text + "}"
    }
}

pub fn array<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut text = String::from("[");
    for item in items {
        let separator = if text.len() == 1 { "" } else { "," };
        text.extend([separator, item.as_ref()]);
    }
    text + "]"
}

/// The value that `keys` lead to.
pub fn at<'a>(value: Option<Json<'a>>, keys: &[impl AsRef<str>]) -> Option<Json<'a>> {
    keys.iter().try_fold(value?, |value, key| value.get(key.as_ref()))
}

/// The string that `keys` lead to.
pub fn text_at<'a>(value: Option<Json<'a>>, keys: &[&str]) -> Option<Cow<'a, str>> {
    at(value, keys)?.as_str()
}

/// `text` as a reader that ignores case sees it.
pub fn folded(text: &str) -> String {
    gatewright_eval::text::lower(&text.to_uppercase()).into_owned()
}

/// Go's decoder would take `Name`, or `paramſ`, for one of `keys`, although no policy saw it as one.
pub fn has_lookalike(object: Json, keys: &[&str]) -> bool {
    let mut others = object.entries().filter(|(key, _)| !keys.contains(&&**key)).map(|(key, _)| folded(&key));
    others.any(|other| keys.iter().any(|key| key.eq_ignore_ascii_case(&other)))
}
