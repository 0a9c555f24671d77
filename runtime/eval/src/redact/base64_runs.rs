//! Base64 that stands inside a text.

use std::ops::Range;

use super::blob;
use crate::kernels::UNDERSCORE;

/// Every run of Base64 that is read has this.
pub const SIGN: &str = "[A-Z][0-9A-Za-z]{10}";
/// A line of wrapped Base64 is at least this long.
const LINE: usize = 60;
/// A run of this length is data, and not words.
const DATA: usize = 100;

fn is_digit(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(*byte, b'+' | b'/' | b'-' | UNDERSCORE)
}

fn digits<'t>(bytes: impl Iterator<Item = &'t u8>) -> usize {
    bytes.take_while(|byte| is_digit(byte)).count()
}

fn padding(rest: &[u8]) -> usize {
    rest.iter().take(2).take_while(|&&byte| byte == b'=').count()
}

/// The run, with all its lines, that holds the offset `inside` and does not begin before `earliest`.
pub(super) fn run_around(text: &[u8], earliest: usize, inside: usize) -> Range<usize> {
    let line_start = |end: usize| end - digits(text[earliest..end].iter().rev());
    let (mut start, mut end) = (line_start(inside), inside + digits(text[inside..].iter()));
    let mut last_line = end - start;
    while let Some(above) = text[earliest..start].strip_suffix(b"\n") {
        let above = earliest + above.strip_suffix(b"\r").unwrap_or(above).len();
        if above - line_start(above) < LINE {
            break;
        }
        start = line_start(above);
    }
    while last_line >= LINE
        && let Some(below) = text[end..].strip_prefix(b"\n").or(text[end..].strip_prefix(b"\r\n"))
        && below.first().is_some_and(is_digit)
    {
        last_line = digits(below.iter());
        end = text.len() - below.len() + last_line;
    }
    start..end + padding(&text[end..])
}

/// Whether what patterns find inside the run is there by chance. A URL's path follows a dot, and is no such run.
pub(super) fn is_data(text: &[u8], run: &Range<usize>) -> bool {
    run.len() >= DATA
        && !text[..run.start].ends_with(b".")
        && memchr::memchr2(b'-', UNDERSCORE, &text[run.clone()]).is_none()
}

/// The parts of a run that hold a text which `redact` changes, each with its new Base64. That is the whole run, or
/// else the run without a last line that may be other text, or else the words in it.
pub(super) fn redacted(
    text: &[u8],
    run: Range<usize>,
    redact: &impl Fn(&str) -> Option<String>,
) -> Vec<(Range<usize>, String)> {
    let changed = |part: Range<usize>| Some((part.clone(), redacted_part(&text[part], redact)?));
    let last_break = memchr::memrchr(b'\n', &text[run.clone()]);
    let above = || run.start + text[run.start..][..last_break.unwrap_or(0)].trim_ascii_end().len();
    if let Some(whole) = changed(run.clone()).or_else(|| last_break.and_then(|_| changed(run.start..above())))
    {
        return vec![whole];
    }
    let (mut words, mut start) = (Vec::new(), run.start);
    for word in text[run.clone()].split(|byte| !byte.is_ascii_alphanumeric()).filter(|_| !is_data(text, &run))
    {
        let end = start + word.len();
        let has_sign = word.len() > 10 && word[..word.len() - 10].iter().any(u8::is_ascii_uppercase);
        let word = start..end + padding(&text[end..]);
        words.extend((has_sign && word != run).then(|| changed(word)).flatten());
        start = end + 1;
    }
    words
}

/// The new Base64, in the alphabet and with the padding that the old had.
fn redacted_part(part: &[u8], redact: &impl Fn(&str) -> Option<String>) -> Option<String> {
    if part.len() < LINE && !holds_plain_text(part) {
        return None;
    }
    let old = str::from_utf8(part).ok()?.replace(char::from(UNDERSCORE), "_");
    let new = blob::redacted(&old, redact)?;
    let new = if old.contains(['-', '_']) { new.replace('+', "-").replace('/', "_") } else { new };
    let is_padded = old.bytes().filter(|byte| !byte.is_ascii_whitespace()).count() % 4 == 0;
    Some(if is_padded { new } else { new.trim_end_matches('=').to_owned() })
}

/// Whether a short run decodes to printable UTF-8. By chance, most long words decode to Latin-1.
fn holds_plain_text(part: &[u8]) -> bool {
    let (mut bytes, mut length, mut bits, mut count) = ([0; LINE], 0, 0_u32, 0);
    for &digit in part.iter().filter(|digit| is_digit(digit)) {
        let value = match digit {
            b'A'..=b'Z' => digit - b'A',
            b'a'..=b'z' => digit - b'a' + 26,
            b'0'..=b'9' => digit - b'0' + 52,
            b'+' | b'-' => 62,
            _ => 63,
        };
        (bits, count) = (bits << 6 | u32::from(value), count + 6);
        if count >= 8 {
            count -= 8;
            bytes[length] = (bits >> count) as u8;
            // Most words fail in their first few bytes: with a control character, or one that continues nothing.
            let (byte, follows_ascii) = (bytes[length], bytes[..length].last().is_none_or(u8::is_ascii));
            if !blob::is_printable(byte.into()) || (follows_ascii && byte & 0xc0 == 0x80) {
                return false;
            }
            length += 1;
        }
    }
    str::from_utf8(&bytes[..length]).is_ok()
}
