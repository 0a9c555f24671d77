//! Words for a redaction class.

use gatewright_policy::{Check, Class, Mask};

use super::phrase::{Phrase, code, either, phrase};

/// How a class finds what it masks, one sentence for each part of its definition.
pub fn detection(class: &Class) -> Vec<Phrase> {
    let patterns =
        class.patterns.iter().map(|own| phrase!["It finds each match of ", code(own.source()), "."]);
    let within = class.within.iter().map(|own| {
        phrase![
            "It finds ",
            code(own.pattern.source()),
            " inside a match of ",
            code(own.region.source()),
            "."
        ]
    });
    let listing =
        |lead: &str, words: &[String]| (!words.is_empty()).then(|| phrase![lead, either(words), "."]);
    let check = class.check.map(|check| {
        let digits = match check {
            Check::Luhn => "Luhn check digit is",
            Check::Iban => "IBAN check digits are",
            Check::Verhoeff => "Verhoeff check digit is",
        };
        phrase!["A match counts only if its ", digits, " right."]
    });
    let others = [
        listing("A match counts only shortly after, or under a key with, the label ", &class.labels),
        check,
        listing("It masks the whole value of a key named ", &class.keys),
        listing("That does not go for a key named ", &class.not_keys),
    ];
    let except = class
        .except
        .iter()
        .map(|own| phrase!["It leaves a value that ", code(own.source()), " matches from end to end."]);
    let unquoted = (class.except_unquoted.iter()).map(|own| {
        phrase![
            "It leaves a key's value that may be code or prose, if ",
            code(own.source()),
            " matches from its start."
        ]
    });
    patterns.chain(within).chain(others.into_iter().flatten()).chain(except).chain(unquoted).collect()
}

pub fn mask(mask: &Mask) -> Phrase {
    match *mask {
        Mask::Token(ref token) => code(&**token),
        Mask::Keep { first: 0, last: 0 } => "stars".into(),
        Mask::Keep { first: 0, last } => format!("stars, with its last {last} letters or digits kept").into(),
        Mask::Keep { first, last: 0 } => {
            format!("stars, with its first {first} letters or digits kept").into()
        }
        Mask::Keep { first, last } => {
            format!("stars, with its first {first} and last {last} letters or digits kept").into()
        }
    }
}
