//! Validates JSON text and lists its values.

use std::fmt;

use super::{Escapes, Kind, Node};
use crate::kernels;

/// The largest input that an evaluator reads.
pub const MAX_BYTES: usize = 64 << 20;
/// The deepest nesting of objects and arrays that an evaluator reads.
pub const MAX_DEPTH: usize = 128;

/// Why an input could not be read. A caller must treat it as a denial.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError {
    /// Bytes from the start of the input.
    pub offset: usize,
    pub cause: &'static str,
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at byte {}", self.cause, self.offset)
    }
}

impl std::error::Error for InputError {}

pub(super) fn input_text(bytes: &[u8]) -> Result<&str, InputError> {
    if bytes.len() > MAX_BYTES {
        return Err(InputError { offset: MAX_BYTES, cause: "the input is larger than 64 MiB" });
    }
    let text = simdutf8::compat::from_utf8(bytes)
        .map_err(|error| InputError { offset: error.valid_up_to(), cause: "invalid UTF-8" })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

pub(super) fn nodes(text: &str, max_depth: usize) -> Result<Vec<Node>, InputError> {
    let bytes = text.as_bytes();
    if u32::try_from(bytes.len()).is_err() {
        return Err(InputError { offset: 0, cause: "the text is larger than 4 GiB" });
    }
    let mut parser = Parser { bytes, nodes: Vec::with_capacity(48), cause: "" };
    let parsed = parser.value(0, max_depth).and_then(|end| match parser.peek(end) {
        (None, _) => Ok(()),
        (_, at) => Err(parser.fail(at, "unexpected text after the JSON value")),
    });
    match parsed {
        Ok(()) => Ok(parser.nodes),
        Err(Failed(offset)) if offset >= bytes.len() => {
            Err(InputError { offset: bytes.len(), cause: "the JSON ends too early" })
        }
        Err(Failed(offset)) => Err(InputError { offset, cause: parser.cause }),
    }
}

/// Where parsing stopped. The cause stays in the parser, so that results fit in registers.
struct Failed(usize);

/// Each method takes the offset to read from and returns the offset after what it read.
struct Parser<'a> {
    bytes: &'a [u8],
    nodes: Vec<Node>,
    cause: &'static str,
}

impl Parser<'_> {
    #[cold]
    fn fail(&mut self, at: usize, cause: &'static str) -> Failed {
        self.cause = cause;
        Failed(at)
    }

    /// The next byte that is not white space, and its offset.
    #[inline(always)]
    fn peek(&self, mut at: usize) -> (Option<u8>, usize) {
        loop {
            match self.bytes.get(at) {
                Some(&byte) if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') => {
                    return (Some(byte), at);
                }
                Some(_) => at += 1,
                None => return (None, at),
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, end: usize, escapes: Escapes) -> usize {
        self.nodes.push(Node { start: start as u32, end: end as u32, descendants: 0, kind, escapes });
        end
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth_left: usize) -> Result<usize, Failed> {
        match self.peek(at) {
            (Some(b'"'), at) => self.string(at),
            (Some(b'{'), at) => self.container(at, Kind::Object, depth_left),
            (Some(b'['), at) => self.container(at, Kind::Array, depth_left),
            (Some(b'-' | b'0'..=b'9'), at) => self.number(at),
            (_, at) => self.word(at),
        }
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Result<usize, Failed> {
        if let Some(quote) = kernels::short_plain_string(self.bytes, start + 1) {
            return Ok(self.push(Kind::String, start, quote + 1, Escapes::None));
        }
        match kernels::closing_quote(self.bytes, start + 1) {
            Ok((quote, escapes)) => Ok(self.push(Kind::String, start, quote + 1, escapes)),
            Err(at) => Err(self.fail(at, "a bad escape or a control character in a string")),
        }
    }

    fn container(&mut self, start: usize, kind: Kind, depth_left: usize) -> Result<usize, Failed> {
        if depth_left == 0 {
            return Err(self.fail(start, "the input is nested deeper than 128 levels"));
        }
        let index = self.nodes.len();
        self.push(kind, start, start, Escapes::None);
        let closer = if kind == Kind::Object { b'}' } else { b']' };
        let (first, mut at) = self.peek(start + 1);
        if first != Some(closer) {
            loop {
                if kind == Kind::Object {
                    at = self.key(at)?;
                }
                at = self.value(at, depth_left - 1)?;
                match self.peek(at) {
                    (Some(b','), comma) => at = comma + 1,
                    (byte, end) if byte == Some(closer) => break at = end,
                    (_, at) => return Err(self.fail(at, "expected a comma or a closing bracket")),
                }
            }
        }
        self.nodes[index].end = at as u32 + 1;
        self.nodes[index].descendants = (self.nodes.len() - index - 1) as u32;
        Ok(at + 1)
    }

    #[inline(always)]
    fn key(&mut self, at: usize) -> Result<usize, Failed> {
        let end = match self.peek(at) {
            (Some(b'"'), at) => self.string(at)?,
            (_, at) => return Err(self.fail(at, "expected a key in double quotes")),
        };
        match self.peek(end) {
            (Some(b':'), at) => Ok(at + 1),
            (_, at) => Err(self.fail(at, "expected a colon")),
        }
    }

    fn number(&mut self, start: usize) -> Result<usize, Failed> {
        let mut at = start + usize::from(self.bytes[start] == b'-');
        at = if self.bytes.get(at) == Some(&b'0') { at + 1 } else { self.digits(at)? };
        if self.bytes.get(at) == Some(&b'.') {
            at = self.digits(at + 1)?;
        }
        if matches!(self.bytes.get(at), Some(b'e' | b'E')) {
            at = self.digits(at + 1 + usize::from(matches!(self.bytes.get(at + 1), Some(b'+' | b'-'))))?;
        }
        Ok(self.push(Kind::Number, start, at, Escapes::None))
    }

    fn digits(&mut self, at: usize) -> Result<usize, Failed> {
        match self.bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => Err(self.fail(at, "expected a digit")),
            count => Ok(at + count),
        }
    }

    fn word(&mut self, start: usize) -> Result<usize, Failed> {
        let (kind, length) = match self.bytes[start..] {
            [b'n', b'u', b'l', b'l', ..] => (Kind::Null, 4),
            [b't', b'r', b'u', b'e', ..] => (Kind::Bool, 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Kind::Bool, 5),
            _ => return Err(self.fail(start, "expected a JSON value")),
        };
        Ok(self.push(kind, start, start + length, Escapes::None))
    }
}
