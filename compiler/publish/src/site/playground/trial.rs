//! What a draft makes of one call: the decision, the rules behind it, and each mask.

use std::cell::RefCell;
use std::collections::BTreeMap;

use gatewright_core::CompiledPolicy;
use gatewright_eval::interpreter::{Event, Observer};
use gatewright_eval::{Context, Decision};
use gatewright_policy::{Direction, Member};
use serde_json::{Value, json};

use super::call::{Call, Checked};
use super::example;
use crate::site::{highlight, prose};

/// Finding what differs takes time in the square of the masks, so a longer text is shown without marks.
const MOST_MARKED_BYTES: usize = 64 << 10;

/// How many masks each class wrote.
#[derive(Default)]
struct Masks(RefCell<BTreeMap<String, usize>>);

impl Observer for Masks {
    fn observe(&self, _: &Member, event: Event) {
        if let Event::Masks { class, count: count @ 1.. } = event {
            *self.0.borrow_mut().entry(class.to_owned()).or_default() += count;
        }
    }
}

/// The error says what is wrong with the call.
pub(super) fn context(policy: &CompiledPolicy, call: &Call) -> Result<Value, String> {
    let call = call.check(policy)?;
    let (input, masks) = (call.input(policy), Masks::default());
    let context = Context::at(call.now).as_stated_in(input.as_bytes());
    let refused = |error| format!("The input is refused: {error}.");
    let explanation = policy.explain(input.as_bytes(), context.clone()).map_err(refused)?;
    let (tone, verdict) = match explanation.judgement.decision {
        Decision::Allow => ("Yes", "Allowed"),
        Decision::Deny(_) if !explanation.judgement.approvals.is_empty() => ("Held", "Held for approval"),
        Decision::Deny(_) => ("No", "Denied"),
        Decision::Transform(_) => {
            _ = policy
                .interpreter()
                .in_context(context)
                .observe(input.as_bytes(), &masks)
                .map_err(refused)?;
            ("Edited", "Rewritten")
        }
    };
    let masks =
        masks.0.into_inner().into_iter().map(|(class, count)| json!({"class": class, "count": count}));
    Ok(json!({
        "mistake": null,
        "tone": tone,
        "verdict": verdict,
        "reasons": explanation.judgement.decision.reasons(),
        "comparison": explanation.judgement.decision.payload().map(|payload| comparison(&call, payload)),
        "masks": Value::from_iter(masks),
        "remarks": explanation.remarks,
        "example": highlight::block("yaml", &example::entry(&call, &explanation)),
    }))
}

/// A response is compared as the text that was pasted, without JSON's escapes.
fn comparison(call: &Checked, payload: &str) -> String {
    let (before, after) = match call.direction {
        Direction::Ingress => (call.content.clone(), None),
        Direction::Egress => {
            (serde_json::from_str(&call.content).unwrap_or_default(), example::only_text(payload))
        }
    };
    let after = after.as_deref().unwrap_or(payload);
    if before.len() > MOST_MARKED_BYTES {
        return highlight::block_with_appendix("json", "", after);
    }
    prose::comparison(&before, after)
}
