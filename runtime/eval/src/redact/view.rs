//! A string as patterns read it.
//!
//! Responses hold JSON inside text, to any depth, so a run of backslashes and the escape after it
//! read as the one character they stand for. A few bytes that UTF-8 never uses mark the rest.

use crate::json::string::{escape, short_escape};
use crate::kernels::{self, PADDING, ViewParts, ones};

/// Stands for `_`, which must not count as part of a word.
pub const UNDERSCORE: u8 = 0xfe;
/// Begins a terminal's colour code, and stands for all of it.
pub const TERMINAL_ESCAPE: u8 = 0x1b;
/// Covers each byte that an earlier pass masked.
pub const MASKED: u8 = 0xff;
/// The double quote of JSON at each depth of nesting. The last stands for deeper ones too.
pub const QUOTES: [u8; 4] = [b'"', 0xf9, 0xfa, 0xfb];

#[derive(Default)]
pub(super) struct View {
    /// The view's bytes, then at least [`PADDING`] more. It is kept between texts.
    buffer: Vec<u8>,
    len: usize,
    /// One bit for each byte of the source: set for as many of a character's last bytes as its view has.
    kept: Vec<u64>,
    /// For each block of the source, the backslashes that do more than escape a quote.
    escapes: Vec<(usize, u64)>,
}

impl View {
    /// Reads a text, or if `is_escaped` what stands between a valid JSON string's quotes.
    pub(super) fn read(&mut self, source: &[u8], is_escaped: bool) {
        let blocks = source.len().div_ceil(64);
        if self.buffer.len() < blocks * 64 + PADDING {
            self.buffer.resize(blocks * 64 + PADDING, 0);
        }
        self.kept.resize(blocks, 0);
        self.escapes.clear();
        self.len = source.len();
        let parts = ViewParts { bytes: &mut self.buffer, kept: &mut self.kept, escapes: &mut self.escapes };
        if kernels::copy_view(source, is_escaped, parts) {
            self.decode_escapes(Source { bytes: source, is_escaped });
            self.len = kernels::compact(&mut self.buffer, &self.kept) - (blocks * 64 - source.len());
        }
    }

    fn decode_escapes(&mut self, source: Source) {
        let mut decoded_until = 0;
        for start in self
            .escapes
            .iter()
            .flat_map(|&(at, backslashes)| ones(backslashes).map(move |offset| at + offset))
        {
            if start < decoded_until {
                continue;
            }
            // A line break in JSON inside text is by far the commonest.
            if let ([b'\\', b'\\', b'n', ..], true) | ([b'\\', b'n', ..], false) =
                (&source.bytes[start..], source.is_escaped)
            {
                decoded_until = start + 2 + usize::from(source.is_escaped);
                self.buffer[decoded_until - 1] = b'\n';
                continue;
            }
            let mut utf8 = [0; 4];
            let (bytes, end) = unit(source, start, &mut utf8);
            let first_kept = end - bytes.len();
            for at in start..first_kept {
                self.kept[at / 64] &= !(1 << (at % 64));
            }
            for (at, &byte) in (first_kept..).zip(bytes) {
                self.kept[at / 64] |= 1 << (at % 64);
                self.buffer[at] = byte;
            }
            decoded_until = end;
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    pub(super) fn padded_bytes(&self) -> &[u8] {
        &self.buffer[..self.len + PADDING]
    }

    /// Frees all but what [`to_source_offsets`](Self::to_source_offsets) needs.
    pub(super) fn drop_bytes(&mut self) {
        (self.buffer, self.len, self.escapes) = Default::default();
    }

    pub(super) fn mask(&mut self, range: std::ops::Range<usize>) {
        self.buffer[range].fill(MASKED);
    }

    /// Turns ascending offsets in the view into offsets in the source.
    pub(super) fn to_source_offsets(&self, offsets: &mut [u32]) {
        kernels::expand_offsets(&self.kept, offsets);
    }
}

/// A text, or if `is_escaped` valid JSON, in which a bare quote ends a string.
#[derive(Clone, Copy)]
pub(super) struct Source<'s> {
    pub bytes: &'s [u8],
    pub is_escaped: bool,
}

impl Source<'_> {
    /// The view of the byte or escape at `start`, and where that ends. None at the end of a string.
    #[inline]
    pub(super) fn view_at(self, start: usize, utf8: &mut [u8; 4]) -> Option<(&[u8], usize)> {
        utf8[0] = match *self.bytes.get(start)? {
            b'\\' | TERMINAL_ESCAPE => return Some(unit(self, start, utf8)),
            b'"' if self.is_escaped => return None,
            b'_' => UNDERSCORE,
            byte => byte,
        };
        Some((&utf8[..1], start + 1))
    }
}

/// Decodes the escape at `start`, and whatever that in turn escapes. Returns its view and its end.
fn unit<'u>(source: Source, start: usize, utf8: &'u mut [u8; 4]) -> (&'u [u8], usize) {
    let (mut backslashes, end) = backslashes_at(source, start);
    let mut decoded = None;
    if let Some((letter, next)) = text_char(source, end) {
        decoded = match letter {
            _ if backslashes == 0 => Some((letter, next)),
            'u' => code_point(source, next),
            _ => u8::try_from(letter).ok().and_then(short_escape).map(|c| (c, next)),
        };
        if letter == 'u' && backslashes > 0 {
            // `\u0022` is as deep as the `\"` that it replaces. Each doubling of its backslashes adds a level.
            backslashes |= backslashes - 1;
        }
    }
    let (c, end) = decoded.unwrap_or(('\\', end));
    let end = if c == char::from(TERMINAL_ESCAPE) { colour_code(source, end).unwrap_or(end) } else { end };
    let length = c.encode_utf8(utf8).len();
    match c {
        '_' => utf8[0] = UNDERSCORE,
        '"' => utf8[0] = QUOTES[(backslashes.trailing_ones() as usize).min(QUOTES.len() - 1)],
        _ => {}
    }
    (&utf8[..length], end)
}

/// The end of a terminal's colour code, such as `[1;32m`. Its last letter would join the next word.
fn colour_code(source: Source, start: usize) -> Option<usize> {
    let char_at = |at| match backslashes_at(source, at) {
        (0, _) => text_char(source, at),
        (_, end) => code_point(source, text_char(source, end).filter(|&(letter, _)| letter == 'u')?.1),
    };
    let (_, mut at) = char_at(start).filter(|&(c, _)| c == '[')?;
    let mut digits = 0;
    loop {
        (digits, at) = match char_at(at)? {
            ('m' | 'K', end) => return Some(end),
            (';', next) => (0, next),
            ('0'..='9', next) if digits < 3 => (digits + 1, next),
            _ => return None,
        };
    }
}

/// The character of the decoded text at `at`, and where the next begins. Only ASCII is exact
/// unless it is escaped.
#[inline]
fn text_char(source: Source, at: usize) -> Option<(char, usize)> {
    match *source.bytes.get(at)? {
        b'\\' if source.is_escaped => escape(&source.bytes[at..])
            .map(|(c, length)| (c.unwrap_or(char::REPLACEMENT_CHARACTER), at + length)),
        b'"' if source.is_escaped => None,
        byte => Some((char::from(byte), at + 1)),
    }
}

/// How many backslashes stand at `start`, and where they end.
fn backslashes_at(source: Source, start: usize) -> (usize, usize) {
    let (mut count, mut end) = (0, start);
    while let Some(('\\', next)) = text_char(source, end) {
        (count, end) = (count + 1, next);
    }
    (count, end)
}

/// The character that four hex digits name, or that they begin as a surrogate pair. Half a pair reads as U+FFFD.
fn code_point(source: Source, start: usize) -> Option<(char, usize)> {
    let (first, end) = code_unit(source, start)?;
    let pair = || {
        let (backslashes, at) = backslashes_at(source, end);
        let (_, at) = text_char(source, at).filter(|&(letter, _)| letter == 'u' && backslashes > 0)?;
        let (second, end) = code_unit(source, at)?;
        Some((char::decode_utf16([first, second]).next()?.ok()?, end))
    };
    let alone = char::from_u32(first.into()).map(|c| (c, end));
    alone.or_else(pair).or(Some((char::REPLACEMENT_CHARACTER, end)))
}

fn code_unit(source: Source, start: usize) -> Option<(u16, usize)> {
    (0..4).try_fold((0, start), |(unit, at), _| {
        let (digit, next) = text_char(source, at)?;
        Some((unit << 4 | digit.to_digit(16)? as u16, next))
    })
}
