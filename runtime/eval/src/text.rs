//! Text functions that give exactly the results of their Rego twins.

use std::borrow::Cow;

/// The most characters of a tool's name or a value that a reason repeats.
pub const SHOWN_CHARS: usize = 64;

/// Control and default-ignorable characters.
pub const INVISIBLE: [(char, char); 18] = [
    ('\0', '\x1f'),
    ('\x7f', '\u{9f}'),
    ('\u{ad}', '\u{ad}'),
    ('\u{34f}', '\u{34f}'),
    ('\u{61c}', '\u{61c}'),
    ('\u{115f}', '\u{1160}'),
    ('\u{17b4}', '\u{17b5}'),
    ('\u{180b}', '\u{180f}'),
    ('\u{200b}', '\u{200f}'),
    ('\u{2028}', '\u{202e}'),
    ('\u{2060}', '\u{206f}'),
    ('\u{3164}', '\u{3164}'),
    ('\u{fe00}', '\u{fe0f}'),
    ('\u{feff}', '\u{feff}'),
    ('\u{ffa0}', '\u{ffa0}'),
    ('\u{fff0}', '\u{fffb}'),
    ('\u{1d173}', '\u{1d17a}'),
    ('\u{e0000}', '\u{e0fff}'),
];

/// `text` without invisible characters or surrounding space.
pub fn visible(text: &str) -> Cow<'_, str> {
    if text.bytes().fold(true, |all, byte| all & byte.is_ascii_graphic()) {
        return Cow::Borrowed(text);
    }
    let is_visible = |c: &char| !INVISIBLE.iter().any(|(low, high)| (low..=high).contains(&c));
    Cow::Owned(text.chars().filter(is_visible).collect::<String>().trim().to_owned())
}

/// `text` as a reason may repeat it.
pub fn shown(text: &str) -> String {
    let text = visible(text);
    if text.len() <= SHOWN_CHARS { text.into_owned() } else { text.chars().take(SHOWN_CHARS).collect() }
}

/// Lower case as OPA 1.17 has it: one character for one, by Unicode 15.
pub fn lower(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        Cow::Owned(text.chars().map(lower_char).collect())
    } else if text.bytes().fold(false, |any, byte| any | byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// `apiKey`, `API-KEY` and `api_key` as one text. Separators at the start stay, since `_id` is not `id`.
pub fn name(text: &str) -> String {
    let (text, separators) = (lower(text), ['-', '_', '.', ' ']);
    let (start, words) = text.split_at(text.len() - text.trim_start_matches(separators).len());
    start.to_owned() + &words.replace(separators, "")
}

/// `text` with the second of each pair in place of the first, in one pass. No first text may begin another.
pub(crate) fn replaced<'p>(
    mut text: &str,
    pairs: impl Iterator<Item = (&'p str, &'p str)> + Clone,
) -> String {
    let mut replaced = String::with_capacity(text.len());
    while let Some(next) = text.chars().next() {
        let kept = &text[..next.len_utf8()];
        let (old, new) = pairs.clone().find(|(old, _)| text.starts_with(old)).unwrap_or((kept, kept));
        replaced.push_str(new);
        text = &text[old.len()..];
    }
    replaced
}

fn lower_char(c: char) -> char {
    match c {
        // Capitals that are newer than Unicode 15.
        '\u{1c89}' | '\u{a7cb}'..='\u{a7ce}' | '\u{a7d2}' | '\u{a7d4}' | '\u{a7da}' | '\u{a7dc}' => c,
        '\u{10d50}'..='\u{10d65}' | '\u{16ea0}'..='\u{16eb8}' => c,
        _ => c.to_lowercase().next().unwrap_or(c),
    }
}

pub(crate) fn same_without_case(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { lower(a) == lower(b) }
}

/// Whether `text` matches `glob`, in which `*` stands for any text.
pub fn matches_glob(glob: &str, text: &str) -> bool {
    let mut parts = glob.split('*');
    let Some(rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts
        .try_fold(rest, |rest, part| rest.split_once(part).map(|(_, after)| after))
        .is_some_and(|rest| rest.ends_with(last))
}
