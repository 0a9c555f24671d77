//! `prove`, `who-can`, the proved lints, and the other users of the analysis.

mod access;
mod assertions;
mod lints;
mod random;

use gatewright_tests::Scratch;

use crate::support::spec;

/// A project with the one spec `app/sample`.
fn project(direction: &str, body: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("specs/sample.yaml", spec(direction, body));
    scratch
}
