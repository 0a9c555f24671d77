//! Decodes and encodes JSON strings.

use std::fmt::Write;

/// The character that a backslash and `letter` stand for.
#[inline]
pub(crate) fn short_escape(letter: u8) -> Option<char> {
    Some(match letter {
        b'"' | b'\\' | b'/' => char::from(letter),
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return None,
    })
}

/// Reads the escape that `bytes` begin with: its character (none for a lone surrogate) and length.
#[inline]
pub(crate) fn escape(bytes: &[u8]) -> Option<(Option<char>, usize)> {
    if let Some(decoded) = short_escape(*bytes.get(1)?) {
        return Some((Some(decoded), 2));
    }
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let first = unit(0)?;
    if let (0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) = (first, unit(6)) {
        return Some((char::from_u32(0x10000 + ((first - 0xd800) << 10) + (low - 0xdc00)), 12));
    }
    Some((char::from_u32(first), 6))
}

/// Decodes the text between a valid string's quotes.
pub(crate) fn unescape(mut body: &str) -> String {
    let mut text = String::with_capacity(body.len());
    while let Some(at) = body.find('\\') {
        let (decoded, length) = escape(&body.as_bytes()[at..]).unwrap_or((None, 1));
        text.push_str(&body[..at]);
        text.push(decoded.unwrap_or(char::REPLACEMENT_CHARACTER));
        body = &body[at + length..];
    }
    text.push_str(body);
    text
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    write_quoted(text, &mut out);
    out
}

pub(crate) fn write_quoted(text: &str, out: &mut String) {
    out.push('"');
    write_escaped(text, out);
    out.push('"');
}

/// Appends `text` as it stands between a JSON string's quotes.
pub fn write_escaped(mut text: &str, out: &mut String) {
    let needs_escape = |byte: u8| byte < b' ' || byte == b'"' || byte == b'\\';
    if text.bytes().fold(false, |any, byte| any | needs_escape(byte)) {
        while let Some(at) = text.bytes().position(needs_escape) {
            out.push_str(&text[..at]);
            match text.as_bytes()[at] {
                b'"' => out.push_str("\\\""),
                b'\\' => out.push_str("\\\\"),
                b'\x08' => out.push_str("\\b"),
                b'\x0c' => out.push_str("\\f"),
                b'\n' => out.push_str("\\n"),
                b'\r' => out.push_str("\\r"),
                b'\t' => out.push_str("\\t"),
                byte => _ = write!(out, "\\u{byte:04x}"),
            }
            text = &text[at + 1..];
        }
    }
    out.push_str(text);
}
