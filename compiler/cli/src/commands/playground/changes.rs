//! The playground's way to `diff`.

use anyhow::Result;
use gatewright_core::CompiledPolicy;
use gatewright_emit::rego;
use gatewright_publish::site::playground::{Change, Changes};
use gatewright_verify::compare::{self, Difference, Side};

use crate::commands::differences::{circumstances, closing, evidence, names};

/// A tenth of what `diff` tries, since someone is waiting.
const CASES: usize = 2000;
const SEED: u64 = 1;

pub fn between(saved: &CompiledPolicy, draft: &CompiledPolicy) -> Result<Changes> {
    if rego::policy(saved) == rego::policy(draft) {
        return Ok(Changes {
            found: Vec::new(),
            note: "No difference: both compile to the same Rego.".to_owned(),
        });
    }
    let mut found = compare::differences(Side::Spec(saved), Side::Spec(draft), CASES, SEED, &|_| ())?;
    found.sort_by_key(|one| one.change);
    let change = |one: &Difference| Change {
        title: format!("{}{}", names(one.change)[0], circumstances(one).replace('`', "")),
        is_looser: one.change.is_looser(),
        evidence: evidence(one, ["saved", "draft"]).join("\n"),
    };
    Ok(Changes { note: closing(found.len(), CASES), found: found.iter().map(change).collect() })
}
