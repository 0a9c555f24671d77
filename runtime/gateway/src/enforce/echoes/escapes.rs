//! Reads one escape of JSON, a programming language, a URL or HTML.

use gatewright_eval::redact::reading::ENTITIES;
use unicode_normalization::char::compose;

pub const STARTS: [char; 3] = ['\\', '%', '&'];

const MAX_ENTITY_BYTES: usize = 10;
/// An entity such as `&eacute;` is a letter and one of these.
const ACCENTS: [(&str, char); 10] = [
    ("grave", '\u{300}'),
    ("acute", '\u{301}'),
    ("circ", '\u{302}'),
    ("tilde", '\u{303}'),
    ("macr", '\u{304}'),
    ("uml", '\u{308}'),
    ("ring", '\u{30a}'),
    ("caron", '\u{30c}'),
    ("cedil", '\u{327}'),
    ("ogon", '\u{328}'),
];
/// Their case does not matter, as the search ignores it.
const OTHER_ENTITIES: [(&str, char); 8] = [
    ("aelig", 'æ'),
    ("eth", 'ð'),
    ("lstrok", 'ł'),
    ("oelig", 'œ'),
    ("oslash", 'ø'),
    ("rsquo", '’'),
    ("szlig", 'ß'),
    ("thorn", 'þ'),
];

/// The character that the escape at the start of `text` stands for, and the escape's length.
pub fn read(text: &str) -> Option<(char, usize)> {
    match text.as_bytes() {
        [b'%', ..] => bytes(text, "%"),
        [b'&', ..] => entity(text),
        [b'\\', b'x', ..] => bytes(text, r"\x"),
        [b'\\', b'u', ..] => utf16(text),
        [b'\\', b'U', ..] => Some((char::from_u32(hex(text.get(2..10)?)?)?, 10)),
        [b'\\', b'n' | b'r' | b't' | b'f' | b'b', ..] => Some((' ', 2)),
        [b'\\', mark, ..] if mark.is_ascii_punctuation() => Some((char::from(*mark), 2)),
        _ => None,
    }
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// One character in UTF-8, or else in Latin-1, with `prefix` before each byte.
fn bytes(text: &str, prefix: &str) -> Option<(char, usize)> {
    let width = prefix.len() + 2;
    let byte = |index: usize| {
        u8::try_from(hex(text.get(index * width..(index + 1) * width)?.strip_prefix(prefix)?)?).ok()
    };
    let all: Vec<_> = (0..4).map_while(byte).collect();
    Some(match all.utf8_chunks().next()?.valid().chars().next() {
        Some(meaning) => (meaning, meaning.len_utf8() * width),
        None => (char::from(*all.first()?), width),
    })
}

fn utf16(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| u16::try_from(hex(text.get(at..at + 6)?.strip_prefix(r"\u")?)?).ok();
    let meaning = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
    Some((meaning, meaning.len_utf16() * 6))
}

fn entity(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(MAX_ENTITY_BYTES + 1).position(|byte| byte == b';')?;
    let name = text.get(1..end)?.to_ascii_lowercase();
    let find = |table: &[(&str, char)], name: &str| Some(table.iter().find(|(own, _)| *own == name)?.1);
    let meaning = match (name.strip_prefix("#x"), name.strip_prefix('#')) {
        (Some(digits), _) => char::from_u32(hex(digits)?),
        (None, Some(digits)) => char::from_u32(digits.parse().ok()?),
        (None, None) => find(&ENTITIES, &name)
            .or_else(|| find(&OTHER_ENTITIES, &name))
            .or_else(|| compose(name.chars().next()?, find(&ACCENTS, name.get(1..)?)?)),
    };
    Some((meaning?, end + 1))
}
