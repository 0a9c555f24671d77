//! A text that a caller was shown, and where in it the values are that were masked.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use memchr::memmem;

/// The longest stretch before a value that counts as its label.
const MAX_LABEL_BYTES: usize = 128;
/// An edit whose old text stands in more places than this is not checked, and so not allowed.
const MAX_OCCURRENCES: usize = 1024;

/// A masked value's place in the original, and what the caller saw there, which may be nothing.
pub type Mask<'t> = (Range<usize>, &'t str);

/// Finds what redaction replaced, from the text before and after it.
pub fn masks<'t>(original: &str, released: &'t str, tokens: &AhoCorasick) -> Vec<Mask<'t>> {
    if original == released || released.is_empty() {
        return Vec::new();
    }
    let plain = || tokens.find_iter(released).map(|token| token.range());
    // A token gets quotes where it takes the place of a number, a list or an object in JSON.
    let quoted = plain().map(|token| {
        match released[..token.start].ends_with('"') && released[token.end..].starts_with('"') {
            true => token.start - 1..token.end + 1,
            false => token,
        }
    });
    let masks = by_tokens(original, released, plain())
        .or_else(|| by_tokens(original, released, quoted))
        .or_else(|| by_lines(original, released))
        .unwrap_or_else(|| {
            // Which values are missing is not known, but the text is not the file's own.
            let (before, after) = common_ends(original, released);
            vec![(before..original.len() - after, "")]
        });
    let unquoted = |(place, token): Mask<'t>| {
        let inner = token.strip_prefix('"').and_then(|token| token.strip_suffix('"'));
        let value = &original[place.clone()];
        match inner.filter(|_| value.len() > 1 && value.starts_with('"') && value.ends_with('"')) {
            Some(inner) => (place.start + 1..place.end - 1, inner),
            None => (place, token),
        }
    };
    let masks = masks.into_iter().map(unquoted);
    masks.filter(|(place, token)| !place.is_empty() && original[place.clone()] != **token).collect()
}

/// The text between the tokens is unchanged, so each token stands for what lies between two such pieces.
fn by_tokens<'t>(
    original: &str,
    released: &'t str,
    tokens: impl Iterator<Item = Range<usize>>,
) -> Option<Vec<Mask<'t>>> {
    let mut tokens = tokens.peekable();
    let mut start = tokens.peek()?.start;
    original.starts_with(&released[..start]).then_some(())?;
    let mut masks = Vec::new();
    while let Some(token) = tokens.next() {
        let piece = released.get(token.end..tokens.peek().map_or(released.len(), |next| next.start))?;
        let least = start + original[start..].chars().next()?.len_utf8();
        let end = match tokens.peek() {
            Some(_) => least + original[least..].find(piece)?,
            None => least + original[least..].strip_suffix(piece)?.len(),
        };
        masks.push((start..end, &released[token]));
        start = end + piece.len();
    }
    Some(masks)
}

/// For a mask that is no token: what differs in each line.
fn by_lines<'t>(original: &str, released: &'t str) -> Option<Vec<Mask<'t>>> {
    let (mut masks, mut start, mut lines) = (Vec::new(), 0, released.split('\n'));
    for old in original.split('\n') {
        let new = lines.next()?;
        let (before, after) = common_ends(old, new);
        if before + after < old.len() {
            masks.push((start + before..start + old.len() - after, &new[before..new.len() - after]));
        }
        start += old.len() + 1;
    }
    lines.next().is_none().then_some(masks)
}

/// How many bytes two texts share at their start, and then at their end.
fn common_ends(a: &str, b: &str) -> (usize, usize) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(own, _)| own.len_utf8()).sum()
    }
    let before = shared(a.chars().zip(b.chars()));
    (before, shared(a[before..].chars().rev().zip(b[before..].chars().rev())))
}

/// Whether a label cannot reach back over this character.
fn ends_label(c: char) -> bool {
    c.is_whitespace() || ",;{&".contains(c)
}

#[derive(Debug, Clone)]
pub struct Shown {
    /// With the real values, and with line feeds alone, as editing tools read it.
    text: String,
    /// In order.
    values: Vec<Range<usize>>,
}

/// What a replacement of text would do.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    NotFound,
    Harmless,
    Harmful,
}

impl Shown {
    pub fn new(original: &str, values: impl Iterator<Item = Range<usize>>) -> Self {
        let dropped: Vec<_> = memmem::find_iter(original.as_bytes(), b"\r\n").collect();
        let shifted = |offset: usize| offset - dropped.partition_point(|&position| position < offset);
        let values = values.map(|value| shifted(value.start)..shifted(value.end)).collect();
        Self { text: original.replace("\r\n", "\n"), values }
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|value| &self.text[value.clone()])
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.values[..])
    }

    /// Where the label starts by which a pattern may know the value at `start`: at the word before it.
    fn label_start(&self, start: usize) -> usize {
        let before = &self.text[self.text.ceil_char_boundary(start.saturating_sub(MAX_LABEL_BYTES))..start];
        let line = &before[before.trim_end().rfind('\n').map_or(0, |end| end + 1)..];
        // A value alone on its line is labelled by the line above only if that ends in a separator.
        if line.contains('\n') && !line.trim_end().ends_with([':', '=']) {
            return start;
        }
        let word = line.trim_end_matches(|c: char| !c.is_alphanumeric());
        let rest = word.trim_end_matches(|c| !ends_label(c));
        start - (line.len() - rest.len())
    }

    /// Whether finding `found` would read a value, or putting `inserted` at `changed` would alter it or its label.
    fn is_harmful(&self, found: Range<usize>, changed: Range<usize>, inserted: &str) -> bool {
        let last = inserted.chars().next_back().or(self.text[..changed.start].chars().next_back());
        let reach = changed.end + usize::from(!last.is_none_or(ends_label));
        let near = &self.values[self.values.partition_point(|value| value.end < found.start)..];
        near.iter().take_while(|value| value.start <= found.end + MAX_LABEL_BYTES).any(|value| {
            let is_whole = found.start <= value.start && value.end <= found.end;
            let is_read = found.start < value.end && value.start < found.end;
            let is_touched = changed.start <= value.end && self.label_start(value.start) < reach;
            // A caller who can spell the whole value knows it, and may change it.
            !is_whole && (is_read || is_touched)
        })
    }

    /// Replaces the first `old` by `new`, unless that would be harmful at any place where `old` stands.
    pub fn replace(&mut self, old: &str, new: &str) -> Effect {
        let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
        let (before, after) = common_ends(&old, &new);
        let inserted = &new[before..new.len() - after];
        let changed = |start: usize| start + before..start + old.len() - after;
        let is_harmful = |(count, (start, _)): (usize, (usize, &str))| {
            count == MAX_OCCURRENCES || self.is_harmful(start..start + old.len(), changed(start), inserted)
        };
        // An empty text is found at the start alone.
        let occurrences = self.text.match_indices(&old).take(if old.is_empty() { 1 } else { usize::MAX });
        if occurrences.enumerate().any(is_harmful) {
            return Effect::Harmful;
        }
        let Some(changed) = self.text.find(&old).map(changed) else { return Effect::NotFound };
        self.values.retain(|value| value.end <= changed.start || changed.end <= value.start);
        for value in self.values.iter_mut().filter(|value| changed.end <= value.start) {
            *value = value.start + inserted.len() - changed.len()..value.end + inserted.len() - changed.len();
        }
        self.text.replace_range(changed, inserted);
        Effect::Harmless
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORIGINAL: &str =
        "PORT=1\r\nDB_PASSWORD=hunter2\r\n{\"a\":1,\"url\":\"db://u:pw@h\"}\r\ncard 4111 1111\r\n";

    fn values(released: &str) -> Vec<&'static str> {
        let tokens = AhoCorasick::new(["[X]"]).unwrap();
        masks(ORIGINAL, released, &tokens).into_iter().map(|(place, _)| &ORIGINAL[place]).collect()
    }

    #[test]
    fn masked_values_are_found_from_tokens_or_else_from_lines() {
        assert_eq!(values(&ORIGINAL.replace("hunter2", "[X]").replace("pw", "[X]")), ["hunter2", "pw"]);
        assert_eq!(values(&ORIGINAL.replace("4111", "****")), ["4111"]);
        let quoted = ORIGINAL.replace(":1,", r#":"[X]","#).replace("db://u:pw@h", "[X]");
        assert_eq!(values(&quoted), ["1", "db://u:pw@h"]);
    }

    #[test]
    fn an_edit_may_not_touch_a_value_or_its_label() {
        let place = |value: &str| ORIGINAL.find(value).map(|start| start..start + value.len()).unwrap();
        let mut shown = Shown::new(ORIGINAL, ["hunter2", "pw"].map(place).into_iter());
        for (old, new, effect) in [
            ("PORT=1", "PORT=8080", Effect::Harmless),
            ("8080\nDB_PASSWORD=", "2\nA=b\nDB_PASSWORD=", Effect::Harmless),
            ("\"a\":1", "\"a\":22", Effect::Harmless),
            ("PORT=1", "PORT=3", Effect::NotFound),
            ("A=b\n", "A=b", Effect::Harmful),
            ("PASSWORD", "NAME", Effect::Harmful),
            ("DB_PASSWORD=", "DB_PASSWORD=x", Effect::Harmful),
            ("DB_PASSWORD=h", "DB_PASSWORD=h", Effect::Harmful),
            ("\n{", "{", Effect::Harmful),
            ("://", " ", Effect::Harmful),
            ("@h", " h", Effect::Harmful),
            ("@h", "@host", Effect::Harmless),
            ("DB_PASSWORD=hunter2", "DB_PASSWORD=other", Effect::Harmless),
        ] {
            assert_eq!(shown.replace(old, new), effect, "{old:?}");
        }
        assert_eq!(shown.values().collect::<Vec<_>>(), ["pw"]);
    }
}
