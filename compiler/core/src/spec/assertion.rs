//! What a file of assertions may say.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Condition, Direction, Identity, Keep, OneOrMany, Tools};

/// What must be true of some policies for every call. `gatewright prove` checks it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assertions {
    /// The version of the spec language: 1.
    pub version: u32,
    /// The assertions are about this policy, `app/name`, unless they name something else.
    pub policy: Option<String>,
    /// The assertions are about all of this app's policies together, unless they name something else.
    pub app: Option<String>,
    /// The assertions are about this pipeline, unless they name something else.
    pub pipeline: Option<String>,
    /// How the assertions read the caller's groups. It overrides `gatewright.yaml`.
    #[serde(default)]
    pub identity: Identity,
    /// Each picks some calls, and makes one promise about them.
    pub assertions: Vec<Assertion>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assertion {
    /// What it says, in your own words.
    pub name: String,
    /// The policy that it is about, `app/name`.
    pub policy: Option<String>,
    /// The app whose policies it is about.
    pub app: Option<String>,
    /// The pipeline that it is about.
    pub pipeline: Option<String>,
    /// The default is `ingress`, or `egress` for `masks` and for policies that judge only responses.
    pub direction: Option<Direction>,
    /// The tools that it covers. Without it, it covers every tool, prompt and resource.
    pub tools: Option<Tools>,
    /// It covers only the calls that meet this condition as they arrive.
    pub when: Option<Condition>,
    /// It does not cover the calls that meet this condition as they arrive.
    pub unless: Option<Condition>,
    /// Every call that it covers is denied, is allowed, or cannot pass without an approval.
    pub expect: Option<Fate>,
    /// Every call that is allowed meets this condition, after its edits.
    pub require: Option<Condition>,
    /// No call that is allowed meets this condition, after its edits.
    pub forbid: Option<Condition>,
    /// Whatever these classes find is masked, anywhere in the call.
    pub masks: Option<OneOrMany<String>>,
    /// With `masks`, how many letters and digits a mask may leave.
    pub keep: Option<Keep>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It needs no approval, and no limit or mark can stop it.
    Allow,
    /// Not even an approval lets it pass.
    Deny,
    /// It does not pass without an approval. It may be denied.
    Approval,
}
