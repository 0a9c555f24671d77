//! JSON strings: finding their end, decoding and encoding them.

use std::fmt::Write;

use wide::u8x16;

use super::Escapes;

/// Finds the quote that ends the string whose text begins at `start`, or the first invalid byte.
#[inline(always)]
pub(super) fn closing_quote(bytes: &[u8], start: usize) -> Result<(usize, Escapes), usize> {
    // Most strings are short and plain.
    for at in [start, start + 16] {
        let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) else { break };
        let chunk = u8x16::from_array(*chunk);
        let special = (equal(chunk, b'"') | equal(chunk, b'\\') | control(chunk)).to_bitmask();
        if special != 0 {
            let at = at + special.trailing_zeros() as usize;
            if bytes[at] == b'"' {
                return Ok((at, Escapes::None));
            }
            break;
        }
    }
    closing_quote_by_blocks(bytes, start)
}

fn closing_quote_by_blocks(bytes: &[u8], start: usize) -> Result<(usize, Escapes), usize> {
    let mut escapes = Escapes::None;
    let mut carry = false;
    let mut checked_until = 0;
    let mut padded = [0; 64];
    for at in (start..).step_by(64) {
        let block = block_at(bytes, at, &mut padded);
        let quotes = bits(block, |chunk| equal(chunk, b'"'));
        let backslashes = bits(block, |chunk| equal(chunk, b'\\'));
        let escaped = escaped_bytes(backslashes, &mut carry);
        // The padding is NUL, so the end of the text stops the search too.
        let stops = (quotes & !escaped) | bits(block, control);
        let inside = stops.wrapping_sub(1) & !stops;
        if backslashes & inside != 0 {
            escapes = escapes.max(Escapes::Some);
        }
        for offset in ones(escaped & inside & !quotes & !backslashes) {
            let backslash = at + offset - 1;
            if backslash >= checked_until {
                let (decoded, length) = escape(&bytes[backslash..]).ok_or(backslash)?;
                checked_until = backslash + length;
                if decoded.is_none() {
                    escapes = Escapes::LoneSurrogate;
                }
            }
        }
        if stops != 0 {
            let stop = at + stops.trailing_zeros() as usize;
            return if bytes.get(stop) == Some(&b'"') { Ok((stop, escapes)) } else { Err(stop) };
        }
    }
    Err(bytes.len())
}

/// The bytes that follow a backslash which is not itself escaped.
#[inline(always)]
fn escaped_bytes(backslashes: u64, carry: &mut bool) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let first = u64::from(*carry);
    let backslashes = backslashes & !first;
    let run_starts = backslashes & !(backslashes << 1);
    // Adding a run's first bit clears the whole run, which tells the two parities apart.
    let even_runs = backslashes & !backslashes.wrapping_add(run_starts & EVEN);
    let escaping = (even_runs & EVEN) | (backslashes & !even_runs & !EVEN);
    *carry = escaping >> 63 != 0;
    escaping << 1 | first
}

/// The 64 bytes from `at`, filled up with NUL past the end.
#[inline(always)]
pub(crate) fn block_at<'a>(bytes: &'a [u8], at: usize, padded: &'a mut [u8; 64]) -> &'a [u8; 64] {
    let rest = bytes.get(at..).unwrap_or_default();
    rest.first_chunk().unwrap_or_else(|| {
        padded[..rest.len()].copy_from_slice(rest);
        padded[rest.len()..].fill(0);
        padded
    })
}

/// One bit for each byte of `block` that `select` picks.
#[inline(always)]
pub(crate) fn bits(block: &[u8; 64], select: impl Fn(u8x16) -> u8x16) -> u64 {
    let (chunks, _) = block.as_chunks::<16>();
    (0..4).fold(0, |all, index| {
        all | u64::from(select(u8x16::from_array(chunks[index])).to_bitmask()) << (16 * index)
    })
}

#[inline(always)]
pub(crate) fn equal(chunk: u8x16, byte: u8) -> u8x16 {
    chunk.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn control(chunk: u8x16) -> u8x16 {
    chunk.min(u8x16::splat(0x1f)).simd_eq(chunk)
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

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
