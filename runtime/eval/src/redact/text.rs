//! Redacts one text: read, find, merge, replace.

use std::cell::{LazyCell, RefCell};

use gatewright_policy::Class;
use regex_automata::util::pool::Pool;

use super::decoded::{self, DecodedText, Source};
use super::json_text::{self, KeyValues, Layers};
use super::reading::{READINGS, Read};
use super::scanner::{Scanner, Scratch};
use super::spans::{self, Found, Replacement, Span};
use super::tally::Tally;
use super::tokens::Tokens;
use super::{base64_runs, patterns};

/// Buffers that grew for a text larger than this are freed early, and are not kept for the next one.
const MAX_KEPT_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Buffers {
    decoded: DecodedText,
    spans: Vec<Span>,
}

thread_local! {
    /// One for a text, and one for the Base64 in it.
    static BUFFERS: [RefCell<Buffers>; 2] = Default::default();
}

/// Where a text stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing<'s> {
    /// Under a name that is a label of these classes.
    Under(&'s [usize]),
    /// It is a key, which no `except` for keys reaches.
    Key,
    /// In Base64 inside another text.
    InBase64,
}

/// Classes that have the same excepted keys.
struct Group {
    classes: Vec<bool>,
    /// A class of the scanner's that masks just those keys, and so tells what to leave.
    exception: Option<usize>,
}

/// Classes, compiled.
pub(super) struct Compiled {
    pub scanner: Scanner,
    /// Each class's token.
    pub tokens: Vec<Replacement>,
    pub blanked: Tokens,
    key_values: Vec<KeyValues>,
    groups: Vec<Group>,
    scratch: Pool<Scratch>,
}

impl Compiled {
    pub(super) fn new(own: &[Class]) -> Self {
        let (mut classes, mut groups, mut seen) = (own.to_vec(), Vec::new(), Vec::new());
        for keys in own.iter().map(|class| &class.except_keys) {
            if !seen.contains(&keys) {
                seen.push(keys);
                let exception = (!keys.is_empty()).then_some(classes.len());
                classes.extend(exception.map(|_| Class::for_keys(keys.clone())));
                groups.push(Group {
                    classes: own.iter().map(|class| class.except_keys == *keys).collect(),
                    exception,
                });
            }
        }
        Self {
            scanner: Scanner::new(&classes),
            tokens: classes
                .iter()
                .map(|class| Replacement::new(patterns::key_token(class).to_owned(), None))
                .collect(),
            blanked: Tokens::new(own),
            key_values: classes.iter().map(|class| KeyValues::new(&class.keys)).collect(),
            groups,
            scratch: Pool::new(Scratch::default),
        }
    }

    /// The classes that leave the value of this decoded name alone.
    pub(super) fn excepted_under(&self, name: &[u8]) -> Vec<usize> {
        let groups = self
            .groups
            .iter()
            .filter(|group| group.exception.is_some_and(|own| self.scanner.names[own].is_key(name)));
        groups.flat_map(|group| (0..group.classes.len()).filter(|&class| group.classes[class])).collect()
    }

    /// Appends the redacted text to `out` and returns true, if there is a change.
    #[inline]
    pub(super) fn redact(&self, tally: &Tally, source: Source, standing: Standing, out: &mut String) -> bool {
        source.text.len() >= self.scanner.shortest
            && BUFFERS.with(|all| {
                let buffers = &mut *all[usize::from(standing == Standing::InBase64)].borrow_mut();
                let is_changed = self.redact_with(buffers, tally, source, standing, out);
                if source.text.len() > MAX_KEPT_BYTES {
                    *buffers = Buffers::default();
                    *self.scratch.get() = Scratch::default();
                }
                is_changed
            })
    }

    /// `text` with its identifiers masked, if it has any.
    pub(super) fn redacted(&self, tally: &Tally, text: &str, standing: Standing) -> Option<String> {
        let mut out = String::new();
        self.redact(tally, Source { text, is_escaped: false }, standing, &mut out).then_some(out)
    }

    fn redact_with(
        &self,
        Buffers { decoded, spans }: &mut Buffers,
        tally: &Tally,
        source: Source,
        standing: Standing,
        out: &mut String,
    ) -> bool {
        let is_on = |class: usize| tally.classes[class].is_on;
        let is_active = |class| if standing == Standing::Key { is_on(class) } else { tally.is_active(class) };
        let labelled = if let Standing::Under(labelled) = standing { labelled } else { &[] };
        decoded.read(source);
        self.blanked.blank(decoded.bytes_mut(), is_active);
        let (mut found, mut runs) = (Found::new(spans, &self.tokens), Vec::new());
        for Group { classes, exception } in &self.groups {
            let (firsts, is_own) =
                (found.lengths(), |class| classes.get(class) == Some(&true) && is_active(class));
            runs = self.find(&is_own, source, decoded, labelled, &mut found);
            if let Some(exception) = exception.filter(|_| found.lengths() != firsts) {
                let mut spans = Vec::new();
                let mut values = Found::new(&mut spans, &self.tokens);
                self.find(&|class| class == exception, source, decoded, &[], &mut values);
                values.spans.append(&mut values.members);
                values.spans.sort_by_key(|span| span.start);
                spans::merge(values.spans, decoded.bytes(), &mut values.replacements);
                let values = Vec::from_iter(spans.iter().map(|span| span.range()));
                spans::drop_inside(found.spans, firsts[0], &values);
                spans::drop_inside(&mut found.members, firsts[1], &values);
            }
        }
        if !runs.is_empty() && standing != Standing::InBase64 {
            self.read_base64(tally, decoded.bytes(), runs, &mut found);
        }
        if found.lengths() == [0, 0] {
            return false;
        }
        let Found { spans, mut members, mut replacements, mut pseudonyms } = found;
        spans.append(&mut members);
        spans.sort_by_key(|span| span.start);
        let mut finders = Vec::from_iter(spans.iter().map(|span| span.class));
        finders.dedup();
        spans::merge(spans, decoded.bytes(), &mut replacements);
        if standing == Standing::InBase64 && is_one_value(source.text) {
            spans.truncate(1);
            let token = Replacement::new(replacements.get(spans[0].replacement).hidden().to_owned(), None);
            spans[0] = Span::new(0..decoded.bytes().len(), replacements.add(token), spans[0].class);
        }
        if source.text.len() > MAX_KEPT_BYTES {
            decoded.drop_bytes();
        }
        let is_changed = spans::replace(source, decoded, spans, &replacements, out);
        if is_changed {
            let own = |class: u32| tally.classes.get(class as usize);
            finders.into_iter().filter_map(own).for_each(|class| class.has_found.set(true));
            spans
                .iter()
                .filter_map(|span| own(span.class))
                .for_each(|class| class.masks.update(|masks| masks + 1));
            tally.pseudonyms.borrow_mut().append(&mut pseudonyms);
        }
        is_changed
    }

    /// Finds the spans of the active classes in every reading. Returns the runs of Base64.
    fn find(
        &self,
        is_active: &impl Fn(usize) -> bool,
        source: Source,
        decoded: &DecodedText,
        labelled: &[usize],
        found: &mut Found,
    ) -> Vec<std::ops::Range<usize>> {
        let (scratch, first_span) = (&mut *self.scratch.get(), found.spans.len());
        self.scanner.find(is_active, decoded.padded_bytes(), labelled, scratch, found);
        let signs = &mut scratch.signs;
        if !signs.quoted.is_empty() {
            let is_plain = |class: usize| !self.tokens[class].needs_escaping;
            let depths =
                decoded.depths_of(source, signs.quoted.iter().flat_map(|(_, quotes)| *quotes).collect());
            let others = signs
                .quoted
                .iter()
                .zip(depths.chunks(2))
                .filter(|((class, _), own)| own[0] != own[1] || !is_plain(*class));
            signs.in_json.extend(others.map(|((class, _), _)| *class));
        }
        let mut layers = LazyCell::new(|| Layers::new(source, decoded));
        if !signs.in_json.is_empty() {
            signs.in_json.sort_unstable();
            signs.in_json.dedup();
            let classes = signs.in_json.iter().map(|&class| {
                (class, &self.key_values[class], &self.scanner.names[class], &self.scanner.judges[class])
            });
            json_text::find_members(&mut layers, decoded.bytes(), classes, found);
        }
        let (readings, runs) = (signs.readings, std::mem::take(&mut signs.base64_runs));
        for reading in (0..READINGS.len()).filter(|reading| readings >> reading & 1 != 0) {
            let (read, first) = (Read::new(reading, decoded.bytes()), found.spans.len());
            self.scanner.find(is_active, &read.bytes, labelled, scratch, found);
            for span in &mut found.spans[first..] {
                (span.start, span.end) = (read.origin(span.start), read.origin(span.end));
            }
        }
        found.spans[first_span..].sort_by_key(|span| span.start);
        if json_text::may_break(decoded.bytes(), &found.spans[first_span..], &found.replacements) {
            json_text::fit(&mut layers, found.spans, first_span, &mut found.replacements);
        }
        runs
    }

    /// Drops the spans that lie inside Base64 by chance, and adds one for each run whose text has an identifier.
    fn read_base64(&self, tally: &Tally, text: &[u8], runs: Vec<std::ops::Range<usize>>, found: &mut Found) {
        let data = runs.iter().filter(|run| base64_runs::is_data(text, run));
        spans::drop_inside(found.spans, 0, &Vec::from_iter(data.map(|run| run.start + 1..run.end - 1)));
        let redact = |text: &str| self.redacted(tally, text, Standing::InBase64);
        for (part, new) in runs.into_iter().flat_map(|run| base64_runs::redacted(text, run, &redact)) {
            let replacement = found.replacements.add(Replacement::new(new, Some("[REDACTED]".to_owned())));
            found.add(part, replacement, u32::MAX);
        }
    }

    /// The decoded form of the whole value of a key.
    pub(super) fn decoded_value(&self, tally: &Tally, value: &str) -> Vec<u8> {
        let mut bytes = decoded::folded(value).into_owned().into_bytes();
        self.blanked.blank(&mut bytes, |class| tally.is_active(class));
        bytes
    }
}

/// Whether a text from Base64 is one word, such as `name:password`. All of that is masked if any of it is.
fn is_one_value(text: &str) -> bool {
    !text.trim_ascii().contains(|c: char| c.is_ascii_whitespace() || "\"<".contains(c))
}
