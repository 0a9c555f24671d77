//! An app's and a policy's name become a folder, a Rego package and a Rust module.

use crate::diagnostic::{Diagnostic, quoted};
use crate::yaml::Node;

const MAX_LENGTH: usize = 64;
/// Names of files that the generated folders already have, or that Windows does not allow.
const TAKEN: &str = "aux con index nul prn";
/// Apps that would hide a crate from the generated Rust, another folder of the output, or OPA's own documents.
const TAKEN_APPS: &str = "bin classes gatewright_eval pipelines system";

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|other| other == word.replace('-', "_"))
}

/// The error for a name that is not lower-case words, such as can stand in a path or a key.
pub(super) fn spelling_error(node: &Node) -> Option<Diagnostic> {
    let name = node.text();
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let is_valid = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.split(['-', '_']).all(is_word)
        && name.len() <= MAX_LENGTH;
    let hint = "use up to 64 lower-case letters, digits and hyphens, starting with a letter";
    (!is_valid).then(|| node.place.error(format!("{} is not a valid name", quoted(name)), hint))
}

pub(crate) fn name_error(node: &Node) -> Option<Diagnostic> {
    let name = node.text();
    let fault = match is_among(name, TAKEN) {
        true => Some("is a reserved name"),
        false => name.replace('-', "_").ends_with("_test").then_some("would name a Rego test package"),
    };
    let error = |fault| {
        node.place.error(format!("{} {fault}", quoted(name)), format!("add a word, as in `{name}-policy`"))
    };
    spelling_error(node).or(fault.map(error))
}

pub(super) fn app_error(node: &Node) -> Option<Diagnostic> {
    let taken = || {
        node.place.error(
            format!("{} is a reserved name", quoted(node.text())),
            format!("add a word, as in `{}-app`", node.text()),
        )
    };
    name_error(node).or_else(|| is_among(node.text(), TAKEN_APPS).then(taken))
}
