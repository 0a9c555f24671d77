//! The values that a key, a label or a column's header names.

use std::ops::Range;

use super::{Scanner, Scratch, Signs};
use crate::kernels::PADDING;
use crate::redact::decoded::BLANK;
use crate::redact::search::{Search, shifted};
use crate::redact::spans::Found;
use crate::redact::{fields, tables};

impl Scanner {
    /// Searches the start of a value whose name is one of the class's labels.
    pub(super) fn under_label(
        &self,
        class: usize,
        text: &[u8],
        value: Range<usize>,
        scratch: &mut Scratch,
        found: &mut Found,
    ) {
        for &index in
            self.under_label[class].iter().filter(|&&index| value.len() >= self.searches[index].shortest)
        {
            let (finder, [outer, inner]) = (self.searches[index].finder.get(), &mut scratch.states[index]);
            finder.find(
                outer.get_or_insert_with(|| finder.states()),
                &text[value.clone()],
                |at| (at == 0).then_some(0..1),
                |range| {
                    self.on_match(index, text, shifted(range, value.start), inner, &mut scratch.signs, found)
                },
            );
        }
    }

    /// The cells whose header is a key or a label of some class. A label in a header covers nothing else, so what
    /// was found after labels is sought again with those headers blanked.
    pub(super) fn cells(
        &self,
        is_active: &impl Fn(usize) -> bool,
        padded: &[u8],
        first_span: usize,
        scratch: &mut Scratch,
        found: &mut Found,
    ) -> Vec<(usize, Range<usize>, (bool, bool))> {
        let (text, mut cells) = (&padded[..padded.len() - PADDING], Vec::new());
        let has_marked_tables = !scratch.signs.tables.is_empty();
        let mut classes =
            Vec::from_iter(scratch.signs.words.iter().filter_map(|word| self.searches[word.0].class));
        classes.extend((0..self.names.len()).filter(|&class| has_marked_tables && is_active(class)));
        classes.sort_unstable();
        classes.dedup();
        // A label can begin with a line break, as `\nr` may, so its end tells its line.
        let mut words = Vec::from_iter(scratch.signs.words.iter().map(|word| word.1.end - 1));
        words.sort();
        let read = |class: usize, name: &[u8]| {
            let kind = (self.names[class].is_key(name), self.names[class].is_label(name));
            (kind != (false, false)).then_some(kind)
        };
        let by_class = tables::find(text, &words, &scratch.signs.tables, &classes, read);
        for (class, tables) in classes.into_iter().zip(by_class) {
            if !tables.is_empty() && !self.under_label[class].is_empty() {
                let mut blanked = padded.to_vec();
                tables.iter().for_each(|table| blanked[table.header.clone()].fill(BLANK));
                let is_own = |search: &Search| search.class == Some(class) && search.values().is_some();
                let later = found.spans.split_off(first_span);
                found.spans.extend(later.into_iter().filter(|span| span.class as usize != class));
                scratch.signs.excepted.retain(|(search, _)| !is_own(&self.searches[*search]));
                self.scan(is_own, &blanked, scratch, found);
            }
            cells.extend(
                tables.into_iter().flat_map(|table| table.cells).map(|(cell, kind)| (class, cell, kind)),
            );
        }
        cells
    }

    /// Adds a span for the value of each of `words` that is a key of the class.
    pub(super) fn fields(
        &self,
        class: usize,
        text: &[u8],
        words: &[(usize, Range<usize>)],
        signs: &mut Signs,
        found: &mut Found,
    ) {
        for (index, (_, key)) in words.iter().enumerate() {
            let (judge, ends_of) = (&self.judges[class], |back: usize| {
                index.checked_sub(back).map_or(0, |index| words[index].1.end)
            });
            let next = words.get(index + 1).map_or(text.len(), |word| word.1.start);
            let after =
                &text[key.end..words.get(index + fields::REACH).map_or(text.len(), |word| word.1.start)];
            let before = &text[ends_of(1)..key.start];
            let is_key = (after.starts_with(b"\"") || fields::may_have_value(before, after))
                && self.names[class].is_key(&text[key.clone()])
                && !self.names[class].ends_in_other_key(&text[ends_of(1)..key.end], key.len());
            let mut taken = None;
            if is_key && let Some((value, is_doubtful)) = fields::value(before, after) {
                let is_literal = !(is_doubtful && judge.is_no_literal(&after[value.start..]));
                let is_quoted = matches!(after[..value.start].last(), Some(b'"' | b'\''));
                if is_literal && (is_quoted || !fields::is_no_value(&after[value.clone()])) {
                    judge.add_value(text, shifted(value.clone(), key.end), found);
                    taken = Some(shifted(value, key.end));
                }
            }
            let far = ends_of(fields::REACH);
            if is_key && let Some(value) = fields::value_before(&text[far..key.start], after) {
                judge.add_value(text, shifted(value, far), found);
            }
            if let Some(start) = json_value(text, key.end, next) {
                let is_whole = before.ends_with(b"\"") && text[key.end] == b'"';
                match taken.filter(|value| {
                    value.start == start + 1 && text[start] == b'"' && text.get(value.end) == Some(&b'"')
                }) {
                    // What begins with a bracket may be taken for JSON of its own, and be masked only in part.
                    Some(value) if is_whole && !b"[{".contains(&text[value.start]) => {
                        signs.quoted.push((class, [start as u32, value.end as u32]))
                    }
                    None if is_whole && !is_key => {}
                    _ => signs.in_json.push(class),
                }
            }
        }
    }
}

/// Where a JSON value begins, if a quote from `from` to `until` ends its key.
fn json_value(text: &[u8], from: usize, until: usize) -> Option<usize> {
    let quote = from + memchr::memchr(b'"', &text[from..until])?;
    let value = text[quote + 1..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
    let is_json = matches!(value.first()?, b'"' | b'[' | b'{' | b'-' | b'0'..=b'9')
        || value.starts_with(b"true")
        || value.starts_with(b"false");
    is_json.then_some(text.len() - value.len())
}
