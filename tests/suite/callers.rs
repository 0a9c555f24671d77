//! Calls by a chosen caller, for the tests of what pages say about callers.

use gatewright_core::CompiledPolicy;
use gatewright_verify::inputs::Inputs;
use serde_json::{Value, json};

/// The claims of a caller in exactly these groups, wherever one of `policies` looks for them.
pub fn claims(policies: &[&CompiledPolicy], groups: Option<&[String]>) -> Value {
    let mut claims = json!({});
    for member in policies.iter().flat_map(|policy| &policy.members).filter(|_| groups.is_some()) {
        *member.identity.claim.iter().fold(&mut claims, |parent, key| &mut parent[key]) = json!(groups);
    }
    claims
}

/// The policies' examples, and generated inputs.
pub struct Calls(Vec<Value>);

impl Calls {
    pub fn new(policies: &[&CompiledPolicy]) -> Self {
        let inputs = Inputs::new(policies);
        let examples =
            policies.iter().flat_map(|policy| &policy.examples).map(|example| example.input.clone());
        let all = examples.chain((0..60).map(|case| inputs.input(17, case)));
        let parsed = all.filter_map(|input| serde_json::from_str::<Value>(&input).ok());
        Self(parsed.filter(|input| input["payload"].is_object()).collect())
    }

    /// `count` requests, each with a response. Each `turn` gives others. Without `tool`, each keeps its own.
    pub fn some(&self, turn: usize, count: usize, tool: Option<&str>, claims: &Value) -> Vec<[String; 2]> {
        let pair = |own: &Value| {
            let mut payload = own["payload"].clone();
            payload["name"] = tool.map_or(own["resource"]["name"].clone(), Value::from);
            ["tool_pre_invoke", "tool_post_invoke"].map(|action| {
                json!({"action": action, "subject": {"sub": own["subject"]["sub"].as_str(), "claims": claims}, "payload": payload, "context": own["context"]}).to_string()
            })
        };
        self.0.iter().cycle().skip(turn * count % self.0.len()).take(count).map(pair).collect()
    }
}
