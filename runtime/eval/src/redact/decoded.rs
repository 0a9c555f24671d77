//! The decoded text, which patterns read, and the way from its offsets back to the source's.
//!
//! Responses hold JSON inside text, to any depth, so a run of backslashes and the escape after it read as the
//! one character that they stand for.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use crate::escapes::{escape, hex_unit, short_escape};
use crate::kernels::{self, DecodedParts, PADDING, UNDERSCORE, ones};

/// The characters to which redaction gives a meaning of its own. Where a text has one, it reads as DEL.
pub const RESERVED: RangeInclusive<char> = '\x1c'..='\x1f';
/// Covers what no class may read.
pub(super) const BLANK: u8 = 0x1e;
/// These read as `-`.
pub(super) const HYPHENS: [char; 2] = ['\u{2010}', '\u{2011}'];
/// The long s and the Kelvin sign read as the letters that they match without case.
pub(super) const TWINS: [(char, char); 2] = [('\u{17f}', 's'), ('\u{212a}', 'K')];
/// Begins a terminal's colour code, and stands for all of it.
const TERMINAL_ESCAPE: char = '\x1b';

/// A text, or if `is_escaped` what stands between a valid JSON string's quotes.
#[derive(Clone, Copy)]
pub(super) struct Source<'s> {
    pub text: &'s str,
    pub is_escaped: bool,
}

#[derive(Default)]
pub(super) struct DecodedText {
    /// The decoded bytes, then at least [`PADDING`] more. It is kept between texts.
    buffer: Vec<u8>,
    len: usize,
    /// One bit for each byte of the source: set for as many of a character's last bytes as its decoded form has.
    kept: Vec<u64>,
    /// For each block of the source, where more is to be done than to drop the backslash before a quote.
    escapes: Vec<(usize, u64)>,
}

impl DecodedText {
    pub(super) fn of(source: Source) -> Self {
        let mut decoded = Self::default();
        decoded.read(source);
        decoded
    }

    pub(super) fn read(&mut self, source: Source) {
        let (bytes, blocks) = (source.text.as_bytes(), source.text.len().div_ceil(64));
        if self.buffer.len() < blocks * 64 + PADDING {
            self.buffer.resize(blocks * 64 + PADDING, 0);
        }
        self.kept.resize(blocks, 0);
        self.escapes.clear();
        self.len = bytes.len();
        let parts =
            DecodedParts { bytes: &mut self.buffer, kept: &mut self.kept, escapes: &mut self.escapes };
        if kernels::copy_to_decode(bytes, source.is_escaped, parts) {
            self.decode_escapes(source);
            self.len = kernels::compact(&mut self.buffer, &self.kept) - (blocks * 64 - bytes.len());
        }
    }

    fn decode_escapes(&mut self, source: Source) {
        let mut decoded_until = 0;
        for start in self.escapes.iter().flat_map(|&(at, starts)| ones(starts).map(move |offset| at + offset))
        {
            if start < decoded_until {
                continue;
            }
            // A line break is by far the commonest, in JSON or in JSON inside text.
            if let [b'\\', b'n', rest @ ..] | [b'\\', b'\\', b'n', rest @ ..] =
                &source.text.as_bytes()[start..]
            {
                decoded_until = source.text.len() - rest.len();
                self.buffer[decoded_until - 1] = b'\n';
                continue;
            }
            let mut utf8 = [0; 4];
            let (c, end) = decoded_char(source, start);
            let bytes = c.encode_utf8(&mut utf8).as_bytes();
            let first_kept = end - bytes.len();
            set_bits(&mut self.kept, start..first_kept, false);
            set_bits(&mut self.kept, first_kept..end, true);
            self.buffer[first_kept..end].iter_mut().zip(bytes).for_each(|(new, &byte)| *new = byte);
            decoded_until = end;
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    pub(super) fn padded_bytes(&self) -> &[u8] {
        &self.buffer[..self.len + PADDING]
    }

    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        self.buffer.truncate(self.len);
        self.buffer
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.len]
    }

    /// For the double quote at each offset, how many strings of JSON inside JSON it stands in.
    pub(super) fn depths_of(&self, source: Source, mut offsets: Vec<u32>) -> Vec<u8> {
        offsets.chunk_by_mut(|a, b| a <= b).for_each(|ascending| self.to_source_offsets(ascending));
        let depth = |start: u32| {
            // A quote has 1, 3, 7 and so on backslashes, or 1, 2, 4 before `u0022`. Any others belong to the text.
            let (backslashes, end) = backslashes_at(source, start as usize);
            match text_char(source, end) {
                Some(('u', _)) => (backslashes | backslashes.wrapping_sub(1)).trailing_ones() as u8,
                _ => backslashes.trailing_ones() as u8,
            }
        };
        offsets.into_iter().map(depth).collect()
    }

    /// Frees all but what [`to_source_offsets`](Self::to_source_offsets) needs.
    pub(super) fn drop_bytes(&mut self) {
        (self.buffer, self.len, self.escapes) = Default::default();
    }

    /// Turns ascending offsets in the decoded text into offsets in the source.
    pub(super) fn to_source_offsets(&self, offsets: &mut [u32]) {
        kernels::expand_offsets(&self.kept, offsets);
    }
}

#[inline(always)]
fn set_bits(words: &mut [u64], Range { mut start, end }: Range<usize>, value: bool) {
    while start < end {
        let count = (end - start).min(64 - start % 64);
        let (word, bits) = (&mut words[start / 64], u64::MAX >> (64 - count) << (start % 64));
        *word = if value { *word | bits } else { *word & !bits };
        start += count;
    }
}

/// What a character reads as, whether it is written plainly or escaped.
pub(super) fn read_as(c: char) -> char {
    match c {
        '_' => UNDERSCORE.into(),
        _ if HYPHENS.contains(&c) => '-',
        _ if RESERVED.contains(&c) => '\x7f',
        _ => TWINS.iter().find(|(twin, _)| *twin == c).map_or(c, |(_, letter)| *letter),
    }
}

/// A key or a token as patterns read it. It has no escapes.
pub(super) fn folded(text: &str) -> Cow<'_, str> {
    if text.chars().all(|c| read_as(c) == c) { text.into() } else { text.chars().map(read_as).collect() }
}

/// `text` with each escape decoded.
pub fn decoded_text(text: &str) -> String {
    String::from_utf8_lossy(DecodedText::of(Source { text, is_escaped: false }).bytes()).into_owned()
}

/// A part of the decoded text with its underscores back.
pub(super) fn unfolded(decoded: &[u8]) -> String {
    String::from_utf8_lossy(decoded).replace(char::from(UNDERSCORE), "_")
}

/// Decodes the character or escape at `start`, and whatever that in turn escapes. Returns it and its end.
fn decoded_char(source: Source, start: usize) -> (char, usize) {
    let (backslashes, end) = backslashes_at(source, start);
    let decoded = text_char(source, end).and_then(|(letter, next)| match letter {
        _ if backslashes == 0 => Some((letter, next)),
        'u' => code_point(source, next),
        _ => u8::try_from(letter).ok().and_then(short_escape).map(|c| (c, next)),
    });
    let (c, end) = decoded.unwrap_or(('\\', end));
    (read_as(c), if c == TERMINAL_ESCAPE { colour_code(source, end).unwrap_or(end) } else { end })
}

/// The end of a terminal's colour code, such as `[1;32m`. Its last letter would join the next word.
fn colour_code(source: Source, start: usize) -> Option<usize> {
    let (_, mut at) = text_char(source, start).filter(|&(c, _)| c == '[')?;
    let mut digits = 0;
    loop {
        (digits, at) = match text_char(source, at)? {
            ('m' | 'K', end) => return Some(end),
            (';', next) => (0, next),
            ('0'..='9', next) if digits < 3 => (digits + 1, next),
            _ => return None,
        };
    }
}

/// The character of the text at `at`, and where the next begins.
#[inline(always)]
fn text_char(source: Source, at: usize) -> Option<(char, usize)> {
    let rest = source.text.as_bytes().get(at..)?;
    match *rest.first()? {
        b'\\' if source.is_escaped => {
            escape(rest).map(|(c, length)| (c.unwrap_or(char::REPLACEMENT_CHARACTER), at + length))
        }
        byte @ ..0x80 => Some((byte.into(), at + 1)),
        _ => source.text.get(at..)?.chars().next().map(|c| (c, at + c.len_utf8())),
    }
}

/// How many backslashes stand at `start`, and where they end.
#[inline(always)]
fn backslashes_at(source: Source, start: usize) -> (usize, usize) {
    let (mut count, mut rest) = (0, &source.text.as_bytes()[start..]);
    loop {
        rest = match (rest, source.is_escaped) {
            ([b'\\', rest @ ..], false) | ([b'\\', b'\\', rest @ ..], true) => rest,
            ([b'\\', b'u', b'0', b'0', b'5', b'c' | b'C', rest @ ..], true) => rest,
            _ => return (count, source.text.len() - rest.len()),
        };
        count += 1;
    }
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

#[inline(always)]
fn code_unit(source: Source, start: usize) -> Option<(u16, usize)> {
    let plain = source.text.as_bytes()[start..].first_chunk().and_then(hex_unit);
    plain.map(|unit| (unit, start + 4)).or_else(|| escaped_code_unit(source, start))
}

/// The digits may be escaped themselves.
#[cold]
fn escaped_code_unit(source: Source, start: usize) -> Option<(u16, usize)> {
    (0..4).try_fold((0, start), |(unit, at), _| {
        let (digit, next) = text_char(source, at)?;
        Some((unit << 4 | digit.to_digit(16)? as u16, next))
    })
}
