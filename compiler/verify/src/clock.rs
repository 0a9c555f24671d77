//! The time at which a generated input is judged.
//!
//! It travels in the input, under a key that no policy reads, so that it stays with the input as that shrinks.

use gatewright_core::CompiledPolicy;
use gatewright_eval::Context;
use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::json::Document;
use gatewright_policy::Millis;

use crate::value::Value;

pub(crate) const KEY: &str = "verify_clock";
/// For an input that names none: a Monday, at noon in UTC.
pub(crate) const USUAL: Millis = 1_799_064_000_000;
/// From 1970 to 2100.
const RANGE: std::ops::Range<Millis> = 0..4_102_444_800_000;

pub fn of(input: &str) -> Millis {
    let document = Document::parse(input.as_bytes()).ok();
    let named = document.and_then(|document| document.root().get(KEY)?.raw().parse().ok());
    named.filter(|now| RANGE.contains(now)).unwrap_or(USUAL)
}

/// `input`, to be judged at `now`.
pub(crate) fn set(input: &str, now: Millis) -> String {
    let Some(mut call @ Value::Object(_)) = Value::parse(input) else { return input.to_owned() };
    *call.entry(KEY) = Value::raw(now);
    call.to_json()
}

/// `input` as a gateway would send it.
pub(crate) fn removed(input: &str) -> String {
    let Some(Value::Object(mut members)) = Value::parse(input).filter(|call| call.get(KEY).is_some()) else {
        return input.to_owned();
    };
    members.retain(|(key, _)| key != KEY);
    Value::Object(members).to_json()
}

/// The policy's interpreter, with its clock set for `input`, and the state and approvals that `input` states.
pub fn interpreter(policy: &CompiledPolicy, input: &str) -> Interpreter {
    policy.interpreter().in_context(Context::at(of(input)).as_stated_in(input.as_bytes()))
}
