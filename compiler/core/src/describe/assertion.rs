//! Words for what an assertion promises.

use gatewright_policy::Direction;

use super::condition::{clause, guard};
use super::edit::masked;
use super::phrase::{Clause, Phrase, phrase};
use super::subject::Within;
use super::tools::tools;
use crate::assertion::{Assertion, Promise};
use crate::written::Written;

/// What the assertion covers, and then what it says of that.
pub fn assertion(assertion: &Assertion) -> Vec<Clause> {
    let written = &Written::default();
    let (noun, lead) = match assertion.direction {
        Direction::Ingress => ("call", "calls to "),
        Direction::Egress => ("response", "responses of "),
    };
    let covered = assertion.tools.as_ref().map_or("every tool, prompt and resource".into(), tools);
    let promise = match &assertion.promise {
        Promise::Denied => phrase!["Each such ", noun, " is denied"].into(),
        Promise::Held => phrase!["No such ", noun, " passes without an approval"].into(),
        Promise::Allowed => {
            phrase!["Each such ", noun, " is allowed, unless a companion finds a token in it"].into()
        }
        Promise::Masks(classes) => phrase![
            "Each such ",
            noun,
            " is denied, or else all of it is searched for ",
            masked(classes),
            ", and what is found is masked"
        ]
        .into(),
        Promise::Never(condition) => clause(condition, false, written, Within::Unknown).after(phrase![
            "If such a ",
            noun,
            " is allowed, then after any edits "
        ]),
    };
    let guards = assertion.when.conjuncts().iter().map(|part| guard(part, "It".into(), written));
    [phrase!["It covers ", lead, covered, "."].into()]
        .into_iter()
        .chain(guards)
        .chain([Clause::ended(promise)])
        .collect()
}
