//! Further readings of a text: the decoded text, with one more kind of escape decoded.
//!
//! They are searched as well as the first, since `card=41…` only looks like an escape.

use std::sync::LazyLock;

use super::decoded::read_as;
use super::prefix::Prefix;
use crate::kernels::PADDING;

pub struct Reading {
    pub about: &'static str,
    /// The reading is made only if one of these matches.
    pub signs: &'static [&'static str],
    /// Each sign holds one of these, and each escape begins with one.
    pub hints: &'static [&'static [u8]],
    /// Each stands for one character, or for none.
    pub escapes: &'static [&'static str],
}

/// One character's bytes, each after `%` or `\x`.
const IN_HEX: &str = r"(?i:(?:%(?:25)*|\\x)(?:[cd][\da-f](?:%(?:25)*|\\x)[89ab][\da-f]|e[\da-f](?:(?:%(?:25)*|\\x)[89ab][\da-f]){2}|[\da-f]{2}))";

pub const READINGS: [Reading; 3] = [
    Reading {
        about: "Percent-encoding, HTML entities, `\\xNN`, and look-alike characters.",
        signs: &[
            r"%[02-7C-Fc-f][[:xdigit:]]|\\x[[:xdigit:]]{2}|&(?:#[\dXx]|[A-Za-z]{2,7};)",
            r"[\x{FF10}-\x{FF19}\x{FF20}-\x{FF3A}\x{FF41}-\x{FF5A}]",
            r"\d[\x{2002}-\x{200D}\x{2012}-\x{2015}\x{202F}\x{2212}\x{3000}\x{FF0D}]\d|\d\x{A0}\d",
        ],
        hints: &[
            b"%",
            b"&",
            b"\\x",
            b"\xc2\xa0",
            b"\xe2\x80",
            b"\xe2\x88",
            b"\xe3\x80\x80",
            b"\xef\xbc",
            b"\xef\xbd",
        ],
        escapes: &[
            IN_HEX,
            r"&(?:amp;)*(?:#\d{1,5}|#[Xx][[:xdigit:]]{1,4}|[A-Za-z]{2,7});",
            r"[\x{A0}\x{2002}-\x{200D}\x{2012}-\x{2015}\x{202F}\x{2212}\x{3000}\x{FF01}-\x{FF5E}]",
        ],
    },
    Reading {
        about: "Quoted-printable, as mail is sent. Its signs are what an encoder writes and other text seldom has.",
        signs: &[
            r"=(?:3D|[C-E][\dA-F]=[89AB]|40[A-Za-z]|20[\nA-Za-z]|2[0DE]\d+=)",
            // Base64 ends a line in `=` too, so the line must be full, or the next one no setting.
            r#"[^\s=]=\r?\n(?:[\w.@+/%]|-\w)[^\n=:"]*(?:=?\r?\n|"|$)| =\r\n"#,
            r"\n[^\n=]{68,75}=\r?\n\S",
        ],
        hints: &[b"="],
        escapes: &[r"=(?:\r?\n|[CD][\dA-F]=[89AB][\dA-F]|E[\dA-F](?:=[89AB][\dA-F]){2}|[\dA-F]{2})"],
    },
    Reading {
        about: "A form or a query, in which `+` is a space. Elsewhere it may begin a phone number.",
        signs: &[r#"=[\w%.-]+\+\w[\w%.+-]*(?:[\s&"']|$)"#],
        hints: &[b"+", b"%", b"\\x"],
        escapes: &[IN_HEX, r"\+\b"],
    },
];

/// The entities that can hide an identifier. Any other stands for its first letter, as `&eacute;` may.
pub const ENTITIES: [(&str, char); 22] = [
    ("amp", '&'),
    ("apos", '\''),
    ("colon", ':'),
    ("commat", '@'),
    ("dash", '-'),
    ("emsp", ' '),
    ("ensp", ' '),
    ("equals", '='),
    ("gt", '>'),
    ("hyphen", '-'),
    ("lowbar", '_'),
    ("lpar", '('),
    ("lt", '<'),
    ("mdash", '-'),
    ("nbsp", ' '),
    ("ndash", '-'),
    ("period", '.'),
    ("plus", '+'),
    ("quot", '"'),
    ("rpar", ')'),
    ("sol", '/'),
    ("thinsp", ' '),
];

static ESCAPES: LazyLock<[Prefix; READINGS.len()]> =
    LazyLock::new(|| READINGS.map(|reading| Prefix::known(&reading.escapes.join("|"))));

/// One reading of a text.
pub(super) struct Read {
    /// With [`PADDING`] after them.
    pub bytes: Vec<u8>,
    /// For each escape, where it ends here and where in the first reading.
    ends: Vec<(u32, u32)>,
}

impl Read {
    /// Reads `text` in the way with this index in [`READINGS`].
    pub(super) fn new(reading: usize, text: &[u8]) -> Self {
        let (mut bytes, mut ends, mut copied) = (Vec::with_capacity(text.len() + PADDING), Vec::new(), 0);
        let (mut starts, is_ascii) = (Vec::new(), text.is_ascii());
        for hint in READINGS[reading].hints.iter().filter(|hint| hint.is_ascii() || !is_ascii) {
            // An escape may spell its letter in either case. Beyond ASCII, a whole script shares one first byte.
            let opening = if hint.is_ascii() { &hint[..1] } else { hint };
            starts.extend(memchr::memmem::find_iter(text, opening));
        }
        starts.sort();
        for start in starts {
            let Some(length) = (start >= copied).then(|| ESCAPES[reading].length(&text[start..])).flatten()
            else {
                continue;
            };
            bytes.extend_from_slice(&text[copied..start]);
            copied = start + length;
            let meaning =
                str::from_utf8(&text[start..copied]).ok().and_then(meaning).and_then(plain).map(read_as);
            meaning.inspect(|c| bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()));
            ends.push((bytes.len() as u32, copied as u32));
        }
        bytes.extend_from_slice(&text[copied..]);
        bytes.resize(bytes.len() + PADDING, 0);
        Self { bytes, ends }
    }

    /// The offset in the first reading. An escape that stands for nothing belongs to the character before it.
    pub(super) fn origin(&self, offset: u32) -> u32 {
        let before = self.ends[..self.ends.partition_point(|&(end, _)| end <= offset)].last();
        before.map_or(offset, |&(end, origin)| origin + (offset - end))
    }
}

/// The character that an escape names. Bytes that are not UTF-8 give the first one's character in Latin-1.
fn meaning(escape: &str) -> Option<char> {
    if let Some(entity) = escape.strip_suffix(';') {
        let name = entity.rsplit(['&', ';']).next()?;
        let code = match name.strip_prefix('#') {
            Some(hex) if hex.starts_with(['x', 'X']) => u32::from_str_radix(&hex[1..], 16).ok()?,
            Some(decimal) => decimal.parse().ok()?,
            None => {
                ENTITIES.iter().find(|(own, _)| *own == name).map_or(name.chars().next()?, |(_, c)| *c).into()
            }
        };
        return Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    if escape == "+" {
        return Some(' ');
    }
    if !escape.is_ascii() {
        return escape.chars().next();
    }
    let (mut bytes, mut length) = ([0; 3], 0);
    for part in escape.split(['%', '=', '\\']).skip(1) {
        bytes[length] = u8::from_str_radix(part.get(part.len().checked_sub(2)?..)?, 16).ok()?;
        length += 1;
    }
    str::from_utf8(&bytes[..length]).map_or(Some(bytes[0].into()), |text| text.chars().next())
}

/// The plain twin of a look-alike character. One of no width has none.
fn plain(c: char) -> Option<char> {
    match c {
        '\u{200b}'..='\u{200d}' => None,
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => Some(' '),
        '\u{2012}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0),
        _ => Some(c),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_reading(text: &str) -> String {
        let read = Read::new(0, text.as_bytes());
        String::from_utf8_lossy(&read.bytes[..read.bytes.len() - PADDING]).into_owned()
    }

    #[test]
    fn every_escaped_character_begins_with_a_hint() {
        for c in ('\u{80}'..='\u{ffff}').map(String::from) {
            assert_eq!(first_reading(&c) != c, ESCAPES[0].begins(c.as_bytes()), "{c:?}");
        }
    }

    #[test]
    fn escapes_of_every_kind_are_read_in_one_text() {
        assert_eq!(first_reading(r"あ%40い&#64;う\x40え\X40お＠"), "あ@い@う@え@お@");
    }
}
