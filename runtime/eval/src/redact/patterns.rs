//! What a class's patterns, labels and keys mean in the decoded text. The Rego library builds the same patterns.

use std::collections::BTreeSet;

use gatewright_policy::re2::{self, CharSet, Look, Node, chars, has, only_char};
use gatewright_policy::{Class, Mask, Regex};

use super::decoded::{HYPHENS, TWINS};
use super::groups::Groups;
use crate::kernels::UNDERSCORE;

/// Between a label and its value: a short number in a key, and twelve other characters, of which a run of spaces
/// counts as one.
const GAP: &str = r#"(?:\x1F?\d{1,2}[":])?(?:[^\d\s\x1E]|\s+){0,12}?"#;
/// Or the label is a name, and its value follows in a member, an attribute or an element of its own, or under a rule.
pub const TO_VALUE: &str = r#"[A-Za-z\x1F ]{0,9}(?:"?[\s,]+(?:"\w+": ?"\w*",\s*)?"?[Vv]alue"? ?[:=]\s*["']?|:?</\w+>\s*<\w+>| *\n-{3,}\s+)"#;
/// A list in brackets, nested or cut short, up to its end or its first object.
const LIST: &str = r#"\[(?:[^"\]{:]|"[^"]*(?:"|$)|\]\s*,\s*\[)*"#;
/// A value may follow such a list closely, as in `account [id: 12345678]`.
const AFTER_LIST: &str = r#"[\]:][^\d\n"\[\]{},]{0,9}?|\{\D{0,9}?"#;
/// Between the values of a list in prose.
const SEPARATOR: &str = r"\s*,\s*|,? (?:and|or) |[ \t\r]*\n\s*(?:[-*•]\s*)?";

/// One of a class's patterns, as it applies to the decoded text.
#[derive(Debug, Clone)]
pub struct ClassPattern {
    pub node: Node,
    pub groups: Option<Groups>,
}

impl ClassPattern {
    pub fn new(pattern: &Regex, class: &Class) -> Self {
        let node = masking(&pattern.node());
        Self { groups: class.check.and_then(|_| Groups::of(&node)), node }
    }
}

/// What a set of characters means in the decoded text, where `_` has a stand-in and there is one hyphen.
pub fn decoded_set(set: &CharSet, is_masked: bool) -> CharSet {
    let (mut decoded, underscore) = (set.clone(), char::from(UNDERSCORE));
    // A backslash may have been decoded with the letter after it, as in `CORP\tom`.
    if only_char(set) == Some('\\') {
        decoded.union(&chars("\x08\t\n\x0c\r".chars()));
    }
    if !has(set, char::MAX) && HYPHENS.iter().any(|&hyphen| has(set, hyphen)) {
        decoded.union(&chars(['-']));
    }
    decoded.union(&chars(
        TWINS.iter().filter(|(twin, _)| only_char(set) == Some(*twin)).map(|(_, letter)| *letter),
    ));
    decoded.difference(&chars(['_', underscore]));
    decoded.union(&chars(has(set, '_').then_some(underscore)));
    // Masking a quote could break the JSON around it.
    decoded.difference(&chars(is_masked.then_some('"')));
    decoded
}

fn decoded(pattern: &Node, is_masked: bool) -> Node {
    let is_backslash = |node: &Node| matches!(node, Node::Set(set) if only_char(set) == Some('\\'));
    // A run of backslashes reads as one.
    let pattern = pattern.map(&|node| match node {
        Node::Sequence(mut parts) => {
            parts.dedup_by(|a, b| is_backslash(a) && is_backslash(b));
            Node::sequence(parts)
        }
        _ => node,
    });
    pattern.map_sets(&|set| *set = decoded_set(set, is_masked))
}

/// What a pattern whose matches are masked means in the decoded text.
pub fn masking(pattern: &Node) -> Node {
    decoded(pattern, !pattern.has_mask()).map(&|node| match node {
        Node::Mask(masked) => masked.map_sets(&|set| set.difference(&chars(['"']))).masked(),
        _ => node,
    })
}

/// What the `region` of a class's `within` means in the decoded text.
pub fn region(pattern: &Node) -> Node {
    decoded(pattern, false)
}

/// What one of a class's `except` patterns means in the decoded text.
pub fn excepting(pattern: &Node) -> Node {
    decoded(&pattern.without_mask(), false)
}

/// The token for the value of one of the class's keys.
pub fn key_token(class: &Class) -> &str {
    match &class.mask {
        Mask::Token(token) => token,
        Mask::Keep { .. } => "[REDACTED]",
    }
}

pub(super) fn whole(pattern: Node) -> Node {
    Node::sequence([Node::Look(Look::Start), pattern, Node::Look(Look::End)])
}

/// A label or a key. A space, `-` or `_` in it stands for any of them, or for none.
fn word(word: &str) -> String {
    word.split([' ', '-', '_']).map(re2::escape).collect::<Vec<_>>().join(r"[-\x1F ]?")
}

/// Any of `labels` at the start of a word. A word also starts at a capital, as in `myBank` and `wireABA`.
pub(super) fn label(labels: &[String]) -> Node {
    let form = |opening: &str, spell: &dyn Fn(&str) -> Option<String>| {
        let words: Vec<_> = labels.iter().filter_map(|label| spell(label)).collect();
        (!words.is_empty()).then(|| format!("{opening}{})", words.join("|")))
    };
    let starts_word = |label: &str| label.starts_with(|c: char| c.is_ascii_alphanumeric());
    let in_capitals = |label: &str| {
        // Go leaves a letter whose capital is two.
        let capital = |c: char| c.to_uppercase().next().filter(|_| c.to_uppercase().len() == 1).unwrap_or(c);
        label
            .starts_with(|c: char| c.is_ascii_alphabetic())
            .then(|| word(&String::from_iter(label.chars().map(capital))))
    };
    let forms = [
        form(r"\b(?i:", &|label| starts_word(label).then(|| word(label))),
        form("[0-9a-z](?:", &in_capitals),
        form("(?:", &capitalised),
        form("(?i:", &|label| (!starts_word(label)).then(|| word(label))),
    ];
    Node::known(&forms.into_iter().flatten().collect::<Vec<_>>().join("|"))
}

/// A label as `Bank` spells it, or as `C:\bank` does once `\b` has been decoded.
fn capitalised(label: &str) -> Option<String> {
    let [first, second] =
        label.as_bytes().first_chunk().filter(|two| two.iter().all(u8::is_ascii_alphabetic))?;
    let (capital, second) = (char::from(first.to_ascii_uppercase()), char::from(second.to_ascii_lowercase()));
    let control = "BFNRT".find(capital).map_or("", |index| [r"\x08", r"\f", r"\n", r"\r", r"\t"][index]);
    Some(format!("[{capital}{control}]{second}(?i:{})", word(&label[2..])))
}

/// A key that ends in `label`, or nearly. The gap has room for nine more characters beside JSON's `":"`.
pub(super) fn labelled_key(label: &Node) -> Node {
    Node::sequence([Node::known("(?s:.*?)"), label.clone(), Node::known("(?s:.{0,9})$")])
}

/// `label`, and as its mask what it covers: a list in brackets, or a value and those listed after it.
pub(super) fn covering(label: Node, value: &Node) -> Node {
    let after = |lead: &str| Node::sequence([Node::known(lead), value.without_mask()]);
    let list = Node::sequence([Node::known(LIST), after(AFTER_LIST).repeated(0, Some(1))]);
    let values = Node::sequence([value.without_mask(), after(SEPARATOR).repeated(0, None)]);
    Node::sequence([label, Node::known(&format!("{GAP}|{TO_VALUE}")), Node::choice([list, values]).masked()])
}

/// Any of `keys`, in which `*` is any run of `any`.
fn globs(keys: &[String], any: &str) -> Node {
    let spelt = keys.iter().map(|key| key.split('*').map(word).collect::<Vec<_>>().join(any));
    Node::known(&format!("(?i:{})", spelt.collect::<Vec<_>>().join("|")))
}

/// Any of `keys`.
pub(super) fn key(keys: &[String]) -> Node {
    globs(keys, "(?s:.*)")
}

/// One of `keys` in JSON text, up to its value.
pub(super) fn member(keys: &[String]) -> Node {
    Node::sequence([Node::known("\""), globs(keys, r#"[^"\x1E]*"#), Node::known(r#""\s*:\s*"#)])
}

/// The first part of a key that has no `*`, by which the key is found in a text.
pub fn core(key: &str) -> &str {
    key.split('*').map(|part| part.trim_matches([' ', '-', '_'])).find(|part| !part.is_empty()).unwrap_or(key)
}

/// The [`core`]s that have several words and begin with another, as `street address` does with `street`, longest first.
/// They need a search of their own, since that for all keys may stop at the shorter one.
pub fn key_phrases(keys: &[String]) -> Vec<String> {
    let cores =
        BTreeSet::from_iter(keys.iter().map(|key| core(key).to_ascii_lowercase().replace(['-', '_'], " ")));
    let extends_another = |own: &str| own.char_indices().any(|(end, _)| cores.contains(&own[..end]));
    cores.iter().rev().filter(|own| own.contains(' ') && extends_another(own)).cloned().collect()
}

/// The [`core`] of one of `keys`, and the rest of its word.
pub(super) fn key_word(keys: &[String]) -> Node {
    let cores = Vec::from_iter(keys.iter().map(|key| word(core(key))));
    Node::known(&format!(r"(?i:{})[0-9A-Za-z\x1F-]*", cores.join("|")))
}
