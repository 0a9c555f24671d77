//! The escapes of JSON strings.

/// What decoding a string involves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Escapes {
    None,
    Some,
    LoneSurrogate,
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

/// The number that four hex digits spell.
#[inline(always)]
pub(crate) fn hex_unit(digits: &[u8; 4]) -> Option<u16> {
    /// What is no digit has all its bits set.
    const VALUES: [u32; 256] = {
        let (mut values, mut byte) = ([u32::MAX; 256], 0);
        while byte < 256 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value;
            }
            byte += 1;
        }
        values
    };
    digits.iter().fold(0, |unit, &digit| unit << 4 | VALUES[usize::from(digit)]).try_into().ok()
}

/// Reads the escape that `bytes` begin with: its character (none for a lone surrogate) and length.
#[inline]
pub(crate) fn escape(bytes: &[u8]) -> Option<(Option<char>, usize)> {
    if let Some(decoded) = short_escape(*bytes.get(1)?) {
        return Some((Some(decoded), 2));
    }
    let unit = |at: usize| hex_unit(bytes.get(at..)?.strip_prefix(b"\\u")?.first_chunk()?).map(u32::from);
    let first = unit(0)?;
    if (0xd800..0xdc00).contains(&first)
        && let Some(low @ 0xdc00..0xe000) = unit(6)
    {
        return Some((char::from_u32(0x10000 + ((first - 0xd800) << 10) + (low - 0xdc00)), 12));
    }
    Some((char::from_u32(first), 6))
}
