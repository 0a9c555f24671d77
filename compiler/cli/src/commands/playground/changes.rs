//! The playground's way to `diff`.

use anyhow::Result;
use gatewright_core::CompiledPolicy;
use gatewright_publish::site::playground::{Change, Changes};
use gatewright_verify::compare::Difference;

use crate::commands::diff::{print, review::Review};
use crate::commands::differences::{circumstances, evidence, names};

/// Where a proof leaves a question open: a tenth of what `diff` tries, since someone is waiting.
const CASES: usize = 2000;
const SEED: u64 = 1;

pub fn between(saved: &CompiledPolicy, draft: &CompiledPolicy) -> Result<Changes> {
    let review = Review::of(&[(draft.id(), [Some(saved), Some(draft)])], CASES, SEED)?;
    let change = |(_, one): &(String, Difference)| Change {
        title: format!("{}{}", names(one.change)[0], circumstances(one).replace('`', "")),
        is_looser: one.change.is_looser(),
        evidence: evidence(one, ["saved", "draft"]).join("\n"),
    };
    Ok(Changes { note: print::closing(&review), found: review.differences.iter().map(change).collect() })
}
