//! Redacts every string, number and key of a JSON value.

use std::borrow::Cow;

use super::Sweep;
use super::scan::Subject;
use crate::json::string::write_quoted;
use crate::json::{Json, Kind, Sequence};

/// Keys that the gateway needs, and that carry no data. No pattern masks them.
pub const PROTOCOL_KEYS: [&str; 4] = ["name", "structuredContent", "text", "type"];

#[derive(Debug, Clone, Copy)]
pub(crate) enum Scope<'k> {
    /// A whole response. The tool's name is not content.
    Payload,
    /// A value, and the nearest key above it.
    Value { key: &'k str },
}

impl Sweep<'_> {
    /// The value as JSON text, if anything in it is masked.
    pub(super) fn json(self, value: Json, scope: Scope) -> Option<String> {
        if self.live.is_empty() && self.stage.hidden.is_none() {
            return None;
        }
        let mut out = String::with_capacity(value.raw().len() + value.raw().len() / 4 + 64);
        let changed = match scope {
            Scope::Payload if value.kind() == Kind::Object => self.object(value, "", true, &mut out),
            Scope::Payload => self.value(value, "", &mut out),
            Scope::Value { key } => self.value(value, key, &mut out),
        };
        changed.then_some(out)
    }

    /// Appends the redacted value, and returns whether it differs.
    fn value(self, value: Json, key: &str, out: &mut String) -> bool {
        match value.kind() {
            Kind::Object => self.object(value, key, false, out),
            Kind::Array => {
                let mut array = Sequence::open(Kind::Array, out);
                let changed =
                    value.items().fold(false, |changed, item| self.value(item, key, array.item()) | changed);
                array.close();
                changed
            }
            Kind::String | Kind::Number => {
                let start = out.len();
                out.push('"');
                let body = if value.kind() == Kind::String { value.body() } else { value.raw().into() };
                let changed = self.redact_to(Subject { source: &body, is_escaped: true, key }, out);
                if changed {
                    out.push('"');
                } else {
                    out.truncate(start);
                    value.write(out);
                }
                changed
            }
            Kind::Null | Kind::Bool => {
                value.write(out);
                false
            }
        }
    }

    fn object(self, object: Json, own_key: &str, is_payload: bool, out: &mut String) -> bool {
        let members = object.members();
        let names = self.masked_keys(&members);
        let mut changed = names.is_some();
        let mut written = Sequence::open(Kind::Object, out);
        for (index, (key, value)) in members.iter().enumerate() {
            let out = written.member(names.as_ref().map_or(key, |names| &names[index]));
            if is_payload && key == "name" && value.kind() == Kind::String {
                value.write(out);
            } else if let Some(token) = self.stage.token_for_key(key).filter(|_| value.kind() != Kind::Null) {
                write_quoted(token, out);
                changed |= value.as_str().is_none_or(|text| text != token);
            } else if is_media(object, own_key, key) && value.as_str().is_some_and(|text| is_base64(&text)) {
                value.write(out);
            } else {
                changed |= self.value(*value, key, out);
            }
        }
        written.close();
        changed
    }

    /// The new name of each key, if any is masked. Keys that mask alike are numbered.
    fn masked_keys<'k>(self, members: &'k [(Cow<str>, Json)]) -> Option<Vec<Cow<'k, str>>> {
        let mut names = None;
        for (index, (key, _)) in
            members.iter().enumerate().filter(|(_, (key, _))| !PROTOCOL_KEYS.contains(&&**key))
        {
            if let Some(name) = self.text(key, "") {
                let keys = || members.iter().map(|(key, _)| Cow::Borrowed(&**key)).collect::<Vec<_>>();
                names.get_or_insert_with(keys)[index] = Cow::Owned(name);
            }
        }
        names.map(|names| number_alike(names, members))
    }
}

fn number_alike<'k>(mut names: Vec<Cow<'k, str>>, members: &[(Cow<str>, Json)]) -> Vec<Cow<'k, str>> {
    // More hashes than any name has before its last digits, so that no number collides.
    let hashes = |name: &Cow<str>| {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if stem.len() == name.len() { 0 } else { stem.len() - stem.trim_end_matches('#').len() }
    };
    let mark = "#".repeat(names.iter().map(hashes).max().unwrap_or(0) + 1);
    let mut order: Vec<_> = (0..names.len()).collect();
    order.sort_by_key(|&index| (&names[index], names[index] != members[index].0, &members[index].0));
    let alike = order.chunk_by(|&a, &b| names[a] == names[b]);
    let numbered: Vec<_> = alike.flat_map(|group| group.iter().zip(1..).skip(1)).collect();
    for (&index, number) in numbered {
        names[index] = format!("{}{mark}{number}", names[index]).into();
    }
    names
}

/// Whether `key` is where MCP puts the bytes of an image, a sound or a resource.
fn is_media(object: Json, own_key: &str, key: &str) -> bool {
    match key {
        "data" => matches!(object.get("type").and_then(Json::as_str).as_deref(), Some("image" | "audio")),
        "blob" => own_key == "resource" || object.get("uri").is_some(),
        _ => false,
    }
}

/// Short runs of letters and digits do not count: an identifier on its own looks like that too.
fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
        && (text.len() >= 64 || text.contains(['+', '/', '=']))
}
