//! Writes parsed JSON back as text.

use super::string::write_quoted;
use super::{Json, Kind};

/// An object or array that is being written.
pub(crate) struct Sequence<'o> {
    out: &'o mut String,
    closer: char,
    is_empty: bool,
}

impl<'o> Sequence<'o> {
    pub(crate) fn open(kind: Kind, out: &'o mut String) -> Self {
        let (opener, closer) = if kind == Kind::Object { ('{', '}') } else { ('[', ']') };
        out.push(opener);
        Self { out, closer, is_empty: true }
    }

    /// Where to write an array's next member.
    pub(crate) fn item(&mut self) -> &mut String {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(',');
        }
        self.out
    }

    /// Where to write the value of an object's next key.
    pub(crate) fn member(&mut self, key: &str) -> &mut String {
        write_quoted(key, self.item());
        self.out.push(':');
        self.out
    }

    pub(crate) fn next(&mut self, key: Option<&str>) -> &mut String {
        match key {
            Some(key) => self.member(key),
            None => self.item(),
        }
    }

    pub(crate) fn close(self) {
        self.out.push(self.closer);
    }
}

impl Json<'_> {
    /// Appends the value on one line, with no repeated keys.
    pub fn write(self, out: &mut String) {
        self.write_as(false, out);
    }

    /// The value as OPA's `json.marshal` writes it. Equal text means equal values.
    pub fn canonical(self) -> String {
        let mut text = String::with_capacity(self.raw().len());
        self.write_as(true, &mut text);
        // These characters can only stand inside strings, where Go escapes them.
        ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(text, |text, c| {
            if text.contains(c) { text.replace(c, &format!("\\u{:04x}", u32::from(c))) } else { text }
        })
    }

    fn write_as(self, canonical: bool, out: &mut String) {
        match self.kind() {
            Kind::String if canonical => write_quoted(&self.decoded(), out),
            Kind::String => out.extend(["\"", &self.body(), "\""]),
            Kind::Array => {
                let mut array = Sequence::open(Kind::Array, out);
                self.items().for_each(|item| item.write_as(canonical, array.item()));
                array.close();
            }
            Kind::Object => {
                let mut members = self.members();
                if canonical {
                    members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                }
                let mut object = Sequence::open(Kind::Object, out);
                members.iter().for_each(|(key, value)| value.write_as(canonical, object.member(key)));
                object.close();
            }
            Kind::Null | Kind::Bool | Kind::Number => out.push_str(self.raw()),
        }
    }
}
