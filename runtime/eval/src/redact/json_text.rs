//! JSON inside a text: where a key's value ends, and what keeps the JSON valid when spans are replaced.
//!
//! The text may be cut short or have prose around its JSON, so it is not parsed. It is read in layers, one for
//! each depth of JSON inside JSON.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::decoded::{BLANK, DecodedText, Source};
use super::judge::Judge;
use super::names::Names;
use super::patterns;
use super::prefix::Prefix;
use super::spans::{Found, Replacement, Replacements, Span};
use crate::json;

/// Quotes double their backslashes at each depth, so none is added to a value that lies deeper than this.
const MAX_QUOTED_DEPTH: u8 = 5;
/// A longer value of a key is never excepted, and gets no pseudonym. Values nest, so reading all would be quadratic.
const MAX_JUDGED: usize = 4096;

/// JSON between two strings, after a closing quote and from an opening bracket.
static BETWEEN_STRINGS: LazyLock<[Prefix; 2]> = LazyLock::new(|| {
    let rest = r"(?:\s*(?:(?:-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null)\s*)?[,:\[\]{}])*\s*";
    [r"[,:\]}]", r"[\[{]"].map(|first| Prefix::known(&format!(r"\s*{first}{rest}")))
});

/// The decoded text, with the depth of each of its quotes.
pub(super) struct Layers {
    bytes: Vec<u8>,
    quotes: Vec<(u32, u8)>,
    deepest: u8,
}

impl Layers {
    pub(super) fn new(source: Source, decoded: &DecodedText) -> Self {
        let offsets: Vec<_> = memchr::memchr_iter(b'"', decoded.bytes()).map(|at| at as u32).collect();
        let quotes: Vec<_> =
            offsets.iter().copied().zip(decoded.depths_of(source, offsets.clone())).collect();
        let deepest = quotes.iter().map(|&(_, depth)| depth).max().unwrap_or(0);
        // Tokens are not blanked here.
        let bytes = match memchr::memchr(BLANK, decoded.bytes()) {
            None => decoded.bytes().to_vec(),
            Some(_) => DecodedText::of(source).into_bytes(),
        };
        Self { bytes, quotes, deepest }
    }

    /// Visits each layer, shallowest first. Only the quotes of its depth are `"` there. Deeper ones are `'` and
    /// shallower ones blank, so a layer reads as plain JSON with no escapes.
    fn each(&mut self, mut visit: impl FnMut(u8, &[u8], &[(u32, u8)])) {
        for depth in 0..=self.deepest {
            for &(at, own_depth) in &self.quotes {
                self.bytes[at as usize] = [BLANK, b'"', b'\''][(own_depth.cmp(&depth) as isize + 1) as usize];
            }
            visit(depth, &self.bytes, &self.quotes);
        }
    }
}

/// The strings of a layer, with their quotes. One that is cut short ends at a blank.
fn strings(layer: &[u8]) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', &layer[at..])?;
        let stop = memchr::memchr2(b'"', BLANK, &layer[start + 1..])
            .map_or(layer.len(), |skipped| start + 1 + skipped);
        let is_closed = layer.get(stop) == Some(&b'"');
        at = stop + usize::from(is_closed);
        Some((start..at, is_closed))
    })
}

/// Finds the values of a class's keys in JSON.
pub(super) struct KeyValues {
    /// One of the keys, up to its value.
    member: Prefix,
}

impl KeyValues {
    pub(super) fn new(keys: &[String]) -> Self {
        let keys = keys.to_vec();
        Self { member: Prefix::lazy(move || patterns::member(&keys)) }
    }
}

/// Where a string begins in the layer of this depth that has a colon after it.
fn key_starts(depth: u8, layer: &[u8], quotes: &[(u32, u8)]) -> Vec<usize> {
    let (mut starts, mut previous) = (Vec::new(), None);
    for &(at, own_depth) in quotes.iter().filter(|(_, own_depth)| *own_depth <= depth) {
        let quote = (own_depth == depth).then_some(at as usize);
        let is_key = quote.is_some_and(|at| layer[at + 1..].trim_ascii_start().starts_with(b":"));
        starts.extend(previous.filter(|_| is_key));
        previous = quote;
    }
    starts
}

/// Adds a span for each value but null of the classes' keys. One that is cut short runs to the end of its document.
pub(super) fn find_members<'c>(
    layers: &mut Layers,
    decoded: &[u8],
    classes: impl Iterator<Item = (usize, &'c KeyValues, &'c Names, &'c Judge)> + Clone,
    found: &mut Found,
) {
    static VALUE: LazyLock<Prefix> =
        LazyLock::new(|| Prefix::known(r#""[^"\x1E]*"?|-?\d[-+.\deE]*|true|false|[\[{]"#));
    layers.each(|depth, layer, quotes| {
        let key_starts = key_starts(depth, layer, quotes);
        for (class, KeyValues { member }, names, judge) in classes.clone() {
            // A document runs from the first such key to the next blank.
            let (mut document, mut read) = (Containers::default(), 0);
            for &key in &key_starts {
                let Some(length) = (key >= read).then(|| member.length(&layer[key..])).flatten() else {
                    continue;
                };
                if key >= document.unread.end {
                    let end = memchr::memchr(BLANK, &layer[key..]).map_or(layer.len(), |length| key + length);
                    document = Containers { unread: key..end, ..Containers::default() };
                }
                let start = key + length;
                let Some(length) = VALUE.length(&layer[start..]) else { continue };
                read = start + length;
                let value = match layer[start] {
                    b'"' => start + 1..read - usize::from(layer[start + 1..read].ends_with(b"\"")),
                    b'[' | b'{' => start..document.end(layer, start),
                    _ => start..read,
                };
                let key = layer[key + 1..].split(|&byte| byte == b'"').next().unwrap_or_default();
                let judged = Some(&decoded[value.clone()]).filter(|text| {
                    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).nth(MAX_JUDGED).is_none()
                });
                if names.is_key(key) && !value.is_empty() && judged.is_none_or(|text| judge.masks_value(text))
                {
                    let token = judged.map_or(class as u32, |text| judge.token(text, found));
                    let token = &found.replacements.get(token).text;
                    let text = if layer[start] == b'"' {
                        escaped(token, depth + 1)
                    } else {
                        json_string(token, depth)
                    };
                    let replacement = found.replacements.add(Replacement::new(text, None));
                    found.members.push(Span::new(value, replacement, class as u32));
                }
            }
        }
    });
}

/// A document's lists and objects, read as far as they have been asked for.
#[derive(Default)]
struct Containers {
    unread: Range<usize>,
    is_in_string: bool,
    /// By their starts.
    ends: HashMap<usize, usize>,
}

impl Containers {
    /// The end of the one at `start`, or the document's if it has none. Starts must be asked for in order.
    fn end(&mut self, layer: &[u8], start: usize) -> usize {
        let mut open = Vec::new();
        if start >= self.unread.start {
            self.is_in_string ^= memchr::memchr_iter(b'"', &layer[self.unread.start..start]).count() % 2 == 1;
            self.unread.start = start;
            for at in self.unread.by_ref() {
                match layer[at] {
                    b'"' => self.is_in_string = !self.is_in_string,
                    b'[' | b'{' if !self.is_in_string => open.push(at),
                    b']' | b'}' if !self.is_in_string => {
                        self.ends.extend(open.pop().map(|start| (start, at + 1)))
                    }
                    _ => {}
                }
                if open.is_empty() {
                    break;
                }
            }
        }
        self.ends.get(&start).copied().unwrap_or(self.unread.end)
    }
}

fn is_space(byte: &u8) -> bool {
    byte.is_ascii_whitespace()
}

/// A quick test that holds whenever [`fit`] would change a span. `spans` are sorted by their starts.
pub(super) fn may_break(decoded: &[u8], spans: &[Span], replacements: &Replacements) -> bool {
    const IS_BARE: [bool; 256] = {
        let (mut table, mut bytes) = ([false; 256], b"0123456789+-.Eaeflnrstu \t\n\x0c\r".as_slice());
        while let [byte, rest @ ..] = bytes {
            (table[*byte as usize], bytes) = (true, rest);
        }
        table
    };
    let mut read = 0;
    spans.iter().any(|span| {
        read = read.max(span.start as usize);
        read += decoded[read..].iter().take_while(|&&byte| IS_BARE[usize::from(byte)]).count();
        matches!(decoded.get(read), Some(b',' | b':' | b'[' | b']' | b'{' | b'}'))
            || is_space(&decoded[span.start as usize])
            || replacements.get(span.replacement).needs_escaping
    })
}

/// Changes the spans from `first` on so that JSON in the text still parses. No span covers a quote, so one between JSON's strings
/// gives way to each number or word that it touches, and its token gets quotes.
pub(super) fn fit(layers: &mut Layers, spans: &mut Vec<Span>, first: usize, replacements: &mut Replacements) {
    let parts = parts_between_strings(layers, &spans[first..]);
    let (mut inside, mut others) = (Vec::new(), Vec::new());
    for span in spans.drain(first..) {
        let part = parts.partition_point(|(part, _)| part.start <= span.start).checked_sub(1);
        match part.filter(|&part| span.end <= parts[part].0.end) {
            Some(part) => inside.push((part as u32, span)),
            None => others.push(span),
        }
    }
    let mut quoted = HashMap::default();
    for in_part in inside.chunk_by(|a, b| a.0 == b.0) {
        let (part, depth) = &parts[in_part[0].0 as usize];
        let scalars = scalars(&layers.bytes, part.start as usize..part.end as usize);
        for (_, span) in in_part {
            let from = scalars.partition_point(|scalar| scalar.end <= span.range().start);
            for scalar in scalars[from..].iter().take_while(|scalar| scalar.start < span.range().end) {
                let is_whole = *scalar == span.range();
                let replacement = *quoted.entry((span.replacement, *depth, is_whole)).or_insert_with(|| {
                    replacements.add(over_scalar(replacements.get(span.replacement), *depth, is_whole))
                });
                spans.push(Span::new(scalar.clone(), replacement, span.class));
            }
        }
    }
    escape_tokens(layers, &mut others, replacements);
    spans.append(&mut others);
}

/// The JSON between strings in which `spans` may start, in order and with its depth: after a closing quote, or else
/// from an opening bracket.
fn parts_between_strings(Layers { bytes, quotes, .. }: &Layers, spans: &[Span]) -> Vec<(Range<u32>, u8)> {
    let [after_string, from_bracket] = &*BETWEEN_STRINGS;
    let (mut parts, mut span_starts) = (Vec::new(), spans.iter().map(|span| span.start).peekable());
    // One bit for each depth at which a string is open. A quote cuts short the deeper ones.
    let (mut open, mut start, mut closed_depth, mut inner_depth) = (0_u128, 0, None, 0);
    for (end, depth) in quotes.iter().copied().chain([(u32::MAX, 0)]) {
        if std::iter::from_fn(|| span_starts.next_if(|&own| own <= end)).count() > 0 {
            let part = |pattern: &Prefix, depth| {
                Some((start..start + pattern.length(&bytes[start as usize..])? as u32, depth))
            };
            parts.extend(
                closed_depth
                    .and_then(|depth| part(after_string, depth))
                    .or_else(|| part(from_bracket, inner_depth)),
            );
        }
        (start, closed_depth, inner_depth) =
            (end.wrapping_add(1), (open >> depth & 1 != 0).then_some(depth), depth + 1);
        open = (open ^ 1 << depth) & ((2 << depth) - 1);
    }
    parts
}

/// The numbers and words in a part between strings.
fn scalars(text: &[u8], part: Range<usize>) -> Vec<Range<usize>> {
    let mut start = part.start;
    let words = text[part].split(|byte| is_space(byte) || b",:[]{}".contains(byte)).map(|word| {
        start += word.len() + 1;
        start - 1 - word.len()..start - 1
    });
    words.filter(|word| !word.is_empty()).collect()
}

/// What replaces a bare number or word. Only a span that is the whole of it keeps its ends.
fn over_scalar(replacement: &Replacement, depth: u8, is_whole: bool) -> Replacement {
    if depth > MAX_QUOTED_DEPTH {
        return Replacement::new("null".to_owned(), None);
    }
    replacement.map(|text| json_string(if is_whole { text } else { replacement.hidden() }, depth))
}

/// If the whole text is JSON, each token is escaped once for each string that it stands in.
fn escape_tokens(layers: &mut Layers, spans: &mut [Span], replacements: &mut Replacements) {
    let is_json = matches!(layers.bytes.iter().find(|byte| !is_space(byte)), Some(b'[' | b'{'));
    if !is_json || !spans.iter().any(|span| replacements.get(span.replacement).needs_escaping) {
        return;
    }
    let mut depths = vec![0; spans.len()];
    layers.each(|depth, layer, _| {
        for (string, _) in strings(layer).filter(|_| depth < MAX_QUOTED_DEPTH) {
            let [first, end] =
                [string.start, string.end].map(|at| spans.partition_point(|span| span.range().start < at));
            depths[first..end].fill(depth + 1);
        }
    });
    let mut known = HashMap::default();
    for (span, depth) in spans.iter_mut().zip(depths) {
        span.replacement = *known.entry((span.replacement, depth)).or_insert_with(|| {
            replacements.add(replacements.get(span.replacement).map(|text| escaped(text, depth)))
        });
    }
}

/// `text` as a JSON string that stands inside `depth` others.
fn json_string(text: &str, depth: u8) -> String {
    escaped(&json::quote(text), depth)
}

fn escaped(text: &str, times: u8) -> String {
    (0..times).fold(text.to_owned(), |text, _| {
        let mut out = String::new();
        json::write_escaped(&text, &mut out);
        out
    })
}
