//! Whether a redaction may change a value of which only the schema is known. In doubt, it may.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use gatewright_eval::json::Document;
use gatewright_eval::redact::Redactor;
use gatewright_policy::re2::{self, Node};
use gatewright_policy::{Class, Mask, Regex};
use serde_json::{Value, json};

use super::node::Text;

/// The name of a value. None if the data gives it one, as a table's header does.
pub(super) type Name<'n> = Option<&'n str>;

pub(super) struct Masks {
    classes: Vec<Finder>,
    all: Redactor,
    /// Masks any value under a key that one of the classes names.
    by_key: Redactor,
}

struct Finder {
    class: Class,
    patterns: OnceLock<Vec<Node>>,
    matches_times: OnceLock<bool>,
    /// Masks `0` under a key that is one of the class's labels.
    by_label: Redactor,
}

fn masks_member(redactor: &Redactor, key: &str, value: &Value) -> bool {
    let object = json!({key: value}).to_string();
    Document::parse(object.as_bytes()).ok().is_none_or(|object| redactor.redact_json(object.root()).is_some())
}

/// The fewest characters in a match within such a text, if there can be one.
fn shortest(pattern: &Node, text: &Text) -> Option<usize> {
    match pattern {
        Node::Set(set) => {
            let mut common = set.clone();
            text.alphabet.iter().for_each(|alphabet| common.intersect(alphabet));
            common.iter().next().map(|_| 1)
        }
        Node::Look(_) | Node::Repeat { min: 0, .. } => Some(0),
        Node::Repeat { sub, min, .. } => Some(shortest(sub, text)?.saturating_mul(*min as usize)),
        Node::Choice(branches) => branches.iter().filter_map(|branch| shortest(branch, text)).min(),
        Node::Sequence(_) | Node::Mask(_) => pattern.children().iter().map(|part| shortest(part, text)).sum(),
    }
}

/// The places in `form` where a match can end that starts at one of `starts`, each as a bit. `0` is any digit.
fn ends(pattern: &Node, form: &str, starts: u64) -> u64 {
    match pattern {
        _ if starts == 0 => 0,
        Node::Set(set) => {
            let fits =
                |c| if c == '0' { ('0'..='9').any(|digit| re2::has(set, digit)) } else { re2::has(set, c) };
            form.char_indices()
                .filter(|&(at, c)| starts >> at & 1 == 1 && fits(c))
                .map(|(at, _)| 2 << at)
                .sum()
        }
        Node::Look(_) => starts,
        Node::Repeat { sub, min, max, .. } => {
            let least = (0..*min).fold(starts, |at, _| ends(sub, form, at));
            let more = max.map_or(form.len(), |max| (max - min) as usize).min(form.len());
            (0..more)
                .fold((least, least), |(all, last), _| {
                    let new = ends(sub, form, last) & !all;
                    (all | new, new)
                })
                .0
        }
        Node::Choice(branches) => branches.iter().fold(0, |all, branch| all | ends(branch, form, starts)),
        Node::Sequence(_) | Node::Mask(_) => {
            pattern.children().iter().fold(starts, |at, part| ends(part, form, at))
        }
    }
}

/// By its alphabet alone, a time could hold most identifiers that are made of digits.
fn may_mask_a_time(class: &Class, patterns: &[Node]) -> bool {
    let times = |time: &'static str, fractions: RangeInclusive<usize>, digits: &'static str| {
        fractions.flat_map(move |count| {
            let point = if count == 0 { "" } else { "." };
            ["Z", "+00:00", "-00:00"].map(|zone| format!("{time}{point}{}{zone}", &digits[..count]))
        })
    };
    let may_match = |fractions| {
        times("0000-00-00T00:00:00", fractions, "000000000")
            .any(|form| patterns.iter().any(|pattern| ends(pattern, &form, u64::MAX) != 0))
    };
    // Seconds with over four decimals look like a phone number, which a class tells apart by its exceptions.
    let excepts_them = || {
        let redactor = Redactor::new(std::slice::from_ref(class));
        let mut samples = times("2027-01-04T09:30:05", 5..=9, "123456789");
        !class.except.is_empty()
            && (class.check.is_none() && class.labels.is_empty())
            && samples.all(|time| redactor.redact_text(&time, "").is_none())
    };
    may_match(0..=4) || (may_match(5..=9) && !excepts_them())
}

impl Finder {
    fn may_find_in(&self, text: &Text, name: Name) -> bool {
        let class = &self.class;
        let may_spell = |word: &String| {
            let mut letters = word.chars().filter(|c| c.is_alphanumeric());
            letters.all(|c| c.to_lowercase().chain(c.to_uppercase()).any(|c| text.may_hold(c)))
        };
        let patterns = self.patterns.get_or_init(|| {
            let regions = class.within.iter().map(|within| &within.region);
            class.patterns.iter().chain(regions).map(Regex::node).collect()
        });
        let may_match = |pattern| shortest(pattern, text).is_some_and(|length| length <= text.longest);
        let may_be_labelled = || {
            class.labels.is_empty()
                || class.labels.iter().any(may_spell)
                || name.is_none_or(|name| self.by_label.redact_text("0", name).is_some())
        };
        // A text can hold a key and its value.
        let may_hold_field =
            ":=>|,;\t ".chars().any(|c| text.may_hold(c)) && class.keys.iter().any(may_spell);
        let fits_form =
            || !text.is_time || *self.matches_times.get_or_init(|| may_mask_a_time(class, patterns));
        may_hold_field || (patterns.iter().any(may_match) && may_be_labelled() && fits_form())
    }
}

impl Masks {
    pub(super) fn new(classes: &[Class]) -> Self {
        let probe = |class: &Class| Class::new(&class.name, Mask::Token("[]".into()));
        let by_key = |class: &Class| Class {
            keys: class.keys.clone(),
            not_keys: class.not_keys.clone(),
            ..probe(class)
        };
        let finder = |class: &Class| Finder {
            class: class.clone(),
            patterns: OnceLock::new(),
            matches_times: OnceLock::new(),
            by_label: Redactor::new(&[Class {
                patterns: vec![Regex::known("0")],
                labels: class.labels.clone(),
                ..probe(class)
            }]),
        };
        Self {
            classes: classes.iter().map(finder).collect(),
            all: Redactor::new(classes),
            by_key: Redactor::new(
                &classes.iter().filter(|class| !class.keys.is_empty()).map(by_key).collect::<Vec<_>>(),
            ),
        }
    }

    /// Whether a token may replace the whole value, whatever it is.
    pub(super) fn may_replace(&self, name: Name) -> bool {
        self.classes.iter().any(|finder| !finder.class.keys.is_empty())
            && name.is_none_or(|name| masks_member(&self.by_key, name, &"value".into()))
    }

    pub(super) fn renames(&self, key: &str) -> bool {
        masks_member(&self.all, key, &Value::Null)
    }

    pub(super) fn may_change(&self, value: &Value, name: Name) -> bool {
        masks_member(&self.all, name.unwrap_or_default(), value)
            || (name.is_none() && self.classes.iter().any(|finder| !finder.class.labels.is_empty()))
    }

    pub(super) fn may_find_in(&self, text: &Text, name: Name) -> bool {
        // Escapes, look-alikes and Base64 can spell any character.
        let may_be_encoded = r"\%&=".chars().any(|c| text.may_hold(c))
            || "gG".chars().all(|c| text.may_hold(c))
            || text.alphabet.as_ref().is_some_and(|alphabet| !alphabet.is_ascii());
        let decoded = Text { alphabet: None, ..*text };
        self.classes
            .iter()
            .any(|finder| finder.may_find_in(if may_be_encoded { &decoded } else { text }, name))
    }
}
