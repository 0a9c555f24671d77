//! Writes redaction classes as constants. The library reads them.

mod pattern;
mod prefilter;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use gatewright_core::describe::one_line;
use gatewright_eval::redact::patterns::{self, ClassPattern};
use gatewright_policy::re2::print;
use gatewright_policy::{Check, Class, Mask, Regex};

use super::syntax::{list, literal, object, string, tall, tall_list};
use super::writer::Writer;

const INTRODUCTION: &str = "\
# A class's patterns read the decoded text, in which \\x1F stands for `_`, and they never mask a double quote.
# The group `mask` narrows what is replaced. A `prefilter` only saves time: see `prefiltered`.
";

impl Writer {
    /// The name of a constant that lists the classes. Each has a constant of its own.
    pub(super) fn class_list(&mut self, wanted: &str, classes: &[Class]) -> String {
        if self.is_new(INTRODUCTION) {
            self.rules.push(INTRODUCTION.trim_end().to_owned());
        }
        let names = classes
            .iter()
            .map(|class| self.constant(&format!("class {}", class.name), remembered_constant(class)));
        let names = tall_list(names.collect());
        self.constant(wanted, names)
    }
}

/// Choosing a class's prefilters is most of the work on a policy that redacts. Policies share classes, and so do the
/// playground's drafts.
fn remembered_constant(class: &Class) -> String {
    const MOST_REMEMBERED: usize = 256;
    static KNOWN: LazyLock<Mutex<HashMap<Class, String>>> = LazyLock::new(Mutex::default);
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(text) = known().get(class) {
        return text.clone();
    }
    let (text, mut known) = (constant(class), known());
    if known.len() >= MOST_REMEMBERED {
        known.clear();
    }
    known.insert(class.clone(), text.clone());
    text
}

fn constant(class: &Class) -> String {
    let words = |words: &[String]| words.iter().map(|word| (String::new(), string(word))).collect();
    let except = |except: &Regex| {
        let printed = pattern::excepting(except);
        (original(except, &printed), literal(&printed))
    };
    let patterns = class.patterns.iter().map(|pattern| class_pattern(None, pattern, class));
    let within =
        class.within.iter().map(|within| class_pattern(Some(&within.region), &within.pattern, class));
    let lists: [(_, Vec<_>); _] = [
        ("labels", words(&class.labels)),
        ("patterns", patterns.chain(within).collect()),
        ("keys", words(&class.keys)),
        ("not_keys", words(&class.not_keys)),
        ("except", class.except.iter().map(except).collect()),
        ("except_unquoted", class.except_unquoted.iter().map(except).collect()),
        ("key_phrases", words(&patterns::key_phrases(&class.keys))),
        ("except_keys", words(&class.except_keys)),
    ];
    let lists = lists.into_iter().filter_map(|(key, all)| match &all[..] {
        [] => None,
        // A list of one is written on one line.
        [(comment, only)] => Some(format!("{comment}{}: [{only}]", string(key))),
        _ => Some(format!(
            "{}: {}",
            string(key),
            tall_list(all.into_iter().map(|(comment, one)| comment + &one).collect())
        )),
    });
    let mut members = Vec::new();
    members.extend(class.check.map(|check| match check {
        Check::Luhn => ("check", string("luhn")),
        Check::Iban => ("check", string("iban")),
        Check::Verhoeff => ("check", string("verhoeff")),
    }));
    if let Mask::Keep { first, last } = class.mask {
        members.push(("keep", object([("first", first.to_string()), ("last", last.to_string())])));
    }
    members.push(("token", string(patterns::key_token(class))));
    members.extend(class.pseudonym.as_ref().map(|name| ("pseudonym", string(name))));
    if !class.keys.is_empty() {
        members
            .push(("key_prefilter", list(prefilter::of_keys(&class.keys).iter().map(|text| string(text)))));
    }
    tall(lists.chain(members.iter().map(|(key, value)| format!("{}: {value}", string(key)))).collect())
}

/// The pattern, after its comment.
fn class_pattern(region: Option<&Regex>, written: &Regex, class: &Class) -> (String, String) {
    let (printed, ClassPattern { node, groups }) =
        (pattern::masking(written), ClassPattern::new(written, class));
    let groups = groups.map(|groups| {
        object([("alphabet", literal(&print::class(&groups.alphabet))), ("most", groups.most.to_string())])
    });
    let (texts, tests) = prefilter::of(&region.map_or(node, |region| patterns::region(&region.node())));
    let members = [
        region.map(|region| ("region", literal(&pattern::region(region)))),
        Some(("regex", literal(&printed))),
        groups.map(|groups| ("groups", groups)),
        (!texts.is_empty()).then(|| ("prefilter", list(texts.iter().map(|text| string(text))))),
        (!tests.is_empty()).then(|| ("prefilter_patterns", list(tests.iter().map(|test| literal(test))))),
    ];
    (original(written, &printed), object(members.into_iter().flatten()))
}

/// A comment with the spec's pattern, if more was changed than the introduction explains.
fn original(written: &Regex, printed: &str) -> String {
    let added = [r"\x1F", "_", "?P<before>", "?P<mask>", "?P<after>", "(", ")", "[", "]"];
    let bare = |text: &str| added.iter().fold(text.to_owned(), |text, part| text.replace(part, ""));
    let is_alike = bare(written.source()) == bare(printed);
    if is_alike { String::new() } else { format!("# Written as {}\n", one_line(written.source())) }
}
