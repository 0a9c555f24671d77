//! What a draft makes of one call: the decision, the rules behind it, and each mask.

use std::cell::RefCell;
use std::collections::BTreeMap;

use gatewright_core::CompiledPolicy;
use gatewright_eval::Decision;
use gatewright_eval::interpreter::{Event, Observer};
use gatewright_policy::{Direction, Member};
use serde_json::{Value, json};

use super::call::{Call, Checked};
use super::example;
use crate::site::{highlight, prose};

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
    let refused = |error| format!("The input is refused: {error}.");
    let explanation = policy.explain(input.as_bytes()).map_err(refused)?;
    let (tone, verdict) = match explanation.decision {
        Decision::Allow => ("Yes", "Allowed"),
        Decision::Deny(_) => ("No", "Denied"),
        Decision::Transform(_) => {
            _ = policy.interpreter().observe(input.as_bytes(), &masks).map_err(refused)?;
            ("Edited", "Rewritten")
        }
    };
    let masks =
        masks.0.into_inner().into_iter().map(|(class, count)| json!({"class": class, "count": count}));
    Ok(json!({
        "mistake": null,
        "tone": tone,
        "verdict": verdict,
        "reasons": explanation.decision.reasons(),
        "comparison": explanation.decision.payload().map(|payload| comparison(&call, payload)),
        "masks": Value::from_iter(masks),
        "remarks": explanation.remarks,
        "example": highlight::block("yaml", &example::entry(&call, &explanation)),
    }))
}

/// A response is compared as the text that was pasted, without JSON's escapes.
fn comparison(call: &Checked, payload: &str) -> String {
    match call.direction {
        Direction::Ingress => prose::comparison(&call.content, payload),
        Direction::Egress => {
            let before: String = serde_json::from_str(&call.content).unwrap_or_default();
            prose::comparison(&before, example::only_text(payload).as_deref().unwrap_or(payload))
        }
    }
}
