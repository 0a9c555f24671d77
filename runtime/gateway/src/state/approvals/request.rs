//! A request for approval as its approver sees it: all that will be sent, and nothing that can pass for something else.

use std::sync::LazyLock;

use gatewright_eval::json::{Document, quote};
use gatewright_eval::{Approver, time};
use gatewright_mcp::json::Object;
use gatewright_policy::{Millis, Moment};
use regex_automata::meta::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    /// The caller's `sub`.
    pub caller: String,
    /// The server's name, where there are several.
    pub server: Option<String>,
    pub method: String,
    /// The tool or the prompt.
    pub tool: Option<String>,
    /// JSON text.
    pub arguments: String,
    /// Whether the arguments hold tokens in place of some of the values that will be sent.
    pub is_masked: bool,
    pub by: Approver,
    pub rules: Vec<String>,
    pub reasons: Vec<String>,
    pub created: Millis,
    pub expires: Millis,
}

/// What a screen does not show as it is: controls, odd spaces and invisible characters. Or else a word, apart from an
/// escape before it.
static SUSPECT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}--\x20]|\\[nrt]|[A-Za-z\p{Greek}\p{Cyrillic}]+")
        .ok()
});

/// `text` with JSON's escapes for what a screen would hide, and for Greek or Cyrillic letters in a Latin word. So
/// compact JSON keeps its value.
pub fn visible(text: &str) -> String {
    let escaped = |part: &str| -> String {
        let escape = |unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_graphic() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        part.encode_utf16().map(escape).collect()
    };
    let Some(suspect) = &*SUSPECT else { return escaped(text) };
    let (mut shown, mut copied) = (String::new(), 0);
    for found in suspect.find_iter(text) {
        let part = &text[found.range()];
        let is_foreign_word = part.chars().all(|letter| {
            matches!(letter, '\u{370}'..='\u{52f}' | '\u{1f00}'..='\u{1fff}') && letter.is_alphabetic()
        });
        if !is_foreign_word {
            shown.extend([&text[copied..found.start()], &escaped(part)]);
            copied = found.end();
        }
    }
    shown + &text[copied..]
}

/// `text` as it is if it is a plain name, and otherwise in quotes.
pub fn name(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.@/|".contains(&byte));
    if is_plain { text.to_owned() } else { visible(&quote(text)) }
}

/// `finance or legal`, or `the caller`.
pub fn approvers(by: &Approver) -> String {
    match by {
        Approver::Caller => "the caller".to_owned(),
        Approver::Groups { groups, .. } => {
            Vec::from_iter(groups.iter().map(|group| name(group))).join(" or ")
        }
    }
}

pub fn timestamp(time: Millis) -> String {
    time::text(Moment::At(time - time % 1000))
}

impl Request {
    /// `ana calls refund on shop`.
    pub fn headline(&self) -> String {
        let verb =
            if self.method == "tools/call" { "calls".to_owned() } else { format!("sends {}", self.method) };
        let [tool, server] = [&self.tool, &self.server].map(|own| own.as_deref().map(name));
        let words =
            [name(&self.caller), verb].into_iter().chain(tool).chain(server.map(|own| format!("on {own}")));
        Vec::from_iter(words).join(" ")
    }

    /// The reasons, and then an argument a line. Nothing is cut, and the short ones come first, so that a long one
    /// cannot push them out of view.
    pub fn details(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if let Ok(document) = Document::parse(self.arguments.as_bytes()) {
            for (key, value) in document.root().entries() {
                let mut compact = String::new();
                value.write(&mut compact);
                arguments.push(format!("  {}: {}", name(&key), visible(&compact)));
            }
        }
        arguments.sort_by_key(|line| line.len().max(100));
        let heading = match (arguments.is_empty(), self.is_masked) {
            (true, _) => "It has no arguments.",
            (false, false) => "Arguments:",
            (false, true) => "Arguments (some values are masked here, and are sent in full):",
        };
        self.reasons
            .iter()
            .map(|reason| visible(reason))
            .chain([heading.to_owned()])
            .chain(arguments)
            .collect()
    }

    /// On one line. Numbers keep their digits.
    pub fn to_json(&self) -> String {
        let by = match &self.by {
            Approver::Caller => json!("caller"),
            Approver::Groups { groups, .. } => json!({"groups": groups}),
        };
        let mut arguments = String::new();
        Document::parse(self.arguments.as_bytes()).iter().for_each(|own| own.root().write(&mut arguments));
        let members = [
            ("id", quote(&self.id)),
            ("caller", quote(&self.caller)),
            ("server", json!(self.server).to_string()),
            ("method", quote(&self.method)),
            ("tool", json!(self.tool).to_string()),
            ("arguments", arguments),
            ("masked", self.is_masked.to_string()),
            ("by", by.to_string()),
            ("rules", json!(self.rules).to_string()),
            ("reasons", json!(self.reasons).to_string()),
            ("created", quote(&timestamp(self.created))),
            ("expires", quote(&timestamp(self.expires))),
        ];
        visible(
            &members
                .into_iter()
                .fold(Object::default(), |object, (key, value)| object.with(key, value))
                .text(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(tool: &str, arguments: &str) -> Request {
        Request {
            id: "1".into(),
            caller: "ana".into(),
            server: Some("shop".into()),
            method: "tools/call".into(),
            tool: Some(tool.into()),
            arguments: arguments.into(),
            is_masked: false,
            by: Approver::Caller,
            rules: Vec::new(),
            reasons: vec!["Why.\n\u{1b}[2J".into()],
            created: 0,
            expires: 0,
        }
    }

    #[test]
    fn text_cannot_draw_lines_hide_or_pass_for_other_text() {
        let long = "x".repeat(200);
        let arguments = format!(
            "{{\"memo\": \"{long}\",\n \"a\\n  amount\": 1, \"to\": \"p\u{430}y\u{440}\u{430}.com\u{202e}\u{200b}\u{e0041}\u{9b}\", \"note\": \"Привет, José\", \"n\": 9007199254740993}}"
        );
        let request = request("ls\nApproved", &arguments);
        assert_eq!(request.headline(), r#"ana calls "ls\nApproved" on shop"#);
        assert_eq!(
            request.details(),
            [
                r"Why.\u000a\u001b[2J",
                "Arguments:",
                r#"  "a\n  amount": 1"#,
                r#"  to: "p\u0430y\u0440\u0430.com\u202e\u200b\udb40\udc41\u009b""#,
                r#"  note: "Привет, José""#,
                "  n: 9007199254740993",
                &format!("  memo: \"{long}\""),
            ]
        );
        let json: serde_json::Value = serde_json::from_str(&request.to_json()).unwrap();
        assert_eq!(json["arguments"], serde_json::from_str::<serde_json::Value>(&arguments).unwrap());
    }
}
