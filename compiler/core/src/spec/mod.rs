//! What a spec and a `gatewright.yaml` may say. The doc comments are the editor's help.

mod assertion;
mod condition;
mod config;
mod memory;
mod rule;

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

pub use assertion::*;
pub use condition::*;
pub use config::*;
pub use memory::*;
pub use rule::*;

/// A Gatewright policy.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The version of the spec language: 1.
    pub version: u32,
    /// The application that the policy protects, such as `monday`.
    pub app: String,
    /// The policy's name: lower-case words joined by hyphens.
    pub name: String,
    /// `ingress` judges requests, and `egress` responses.
    pub direction: Direction,
    /// With `monitor`, the tiers and rules change nothing, and report what they would have done.
    pub mode: Option<Mode>,
    /// The heading of the policy's page.
    pub title: Option<String>,
    /// What the policy is for, in a sentence or two.
    pub summary: Option<String>,
    /// How the caller's groups are read. It overrides `gatewright.yaml`.
    #[serde(default)]
    pub identity: Identity,
    /// Who may call which tools. The first tier that matches a name decides for it.
    #[serde(default)]
    pub tiers: Vec<Tier>,
    /// What happens to a tool that no tier decides. The default is `allow`.
    pub otherwise: Option<Otherwise>,
    /// Denials, edits and redactions. Any denial wins, and edits apply in order.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// Your own redaction classes, by name.
    #[serde(default)]
    pub classes: IndexMap<String, Class>,
    /// Tools whose arguments may hold this policy's tokens, such as a search. Any other call that holds one is
    /// denied, since it would write the token over the real value.
    pub allow_tokens_in: Option<Tools>,
    /// How the audit log stores each tool's payloads. Unlisted tools are `high`.
    #[serde(default)]
    pub sensitivity: Sensitivity,
    /// What the policy's page cannot work out from the rules.
    #[serde(default)]
    pub docs: Docs,
    /// Calls with their expected results. `test` and `build` run them.
    #[serde(default)]
    pub examples: Vec<Example>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Enforce,
    /// Changes nothing, and reports what would have happened.
    Monitor,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Requests, before the server sees them.
    Ingress,
    /// Responses, before the agent sees them.
    Egress,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    /// The claim that lists the groups (default `groups`). A list is a path of nested keys.
    pub claim: Option<OneOrMany<String>>,
    /// Whether ASCII letters in group names match in either case. The default is false.
    pub ignore_case: Option<bool>,
    /// Whether a claim that is one string counts as one group. The default is true.
    pub single_string: Option<bool>,
}

/// Tools, by name. A name may match any of the five lists.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    /// The whole name, with or without one of the app's server prefixes.
    #[serde(default)]
    pub exact: OneOrMany<String>,
    /// The whole name, or its end after a separator.
    #[serde(default)]
    pub suffix: OneOrMany<String>,
    /// The whole name, or its start before a separator.
    #[serde(default)]
    pub prefix: OneOrMany<String>,
    /// A word of the name, which is split at separators and camelCase.
    #[serde(default)]
    pub word: OneOrMany<String>,
    /// The whole name, where `*` is any text and `?` any character.
    #[serde(default)]
    pub glob: OneOrMany<String>,
    /// Only names that start with one of these server prefixes.
    #[serde(default)]
    pub server: OneOrMany<String>,
    /// Not these tools.
    pub except: Option<Box<Tools>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// What examples, pages and explanations call the tier.
    pub name: String,
    /// What the tier is for, in your own words, for the policy's page.
    pub description: Option<String>,
    /// With `monitor`, the tier is skipped, and reports what it would have done.
    pub mode: Option<Mode>,
    /// The tools in the tier, such as `{suffix: [delete_item]}`.
    pub tools: Tools,
    /// Who may call them: `nobody`, `everyone` or `{groups: [...]}`.
    pub allow: Allow,
    /// Their calls also need an approval.
    pub approve: Option<Approve>,
    /// What a refused caller is told. `{tool}` is the tool's name.
    pub reason: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Allow {
    Nobody,
    Everyone,
    /// Members of any of these groups.
    Groups(OneOrMany<Scalar>),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Otherwise {
    Always(Answer),
    Deny {
        /// What the caller of an unlisted tool is told.
        deny: String,
        /// Whether prompts and resources, which tiers do not cover, pass.
        prompts_and_resources: Option<Answer>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    Deny,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sensitivity {
    /// Stored as redacted plain text.
    pub low: Option<Tools>,
    /// Stored as redacted plain text.
    pub medium: Option<Tools>,
    /// Stored encrypted, even if another list names them too.
    pub high: Option<Tools>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Docs {
    /// Background, in paragraphs. Text in backticks is shown as code.
    pub description: Option<String>,
    /// For each framework, its controls and how the policy supports each.
    #[serde(default)]
    pub compliance: IndexMap<String, IndexMap<String, String>>,
    /// What the policy does not stop.
    #[serde(default)]
    pub limitations: Vec<String>,
    /// Policies to deploy beside this one, each `app/name`.
    #[serde(default)]
    pub related: Vec<String>,
    /// The servers whose tools and arguments the spec was checked against.
    #[serde(default)]
    pub servers: Vec<Server>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// Its package or repository.
    pub name: String,
    /// Its version or commit.
    pub version: Scalar,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// What the example shows.
    pub name: String,
    /// The tool that is called.
    pub tool: Option<String>,
    /// The caller's groups.
    #[schemars(length(min = 0))]
    pub groups: Option<Vec<Scalar>>,
    /// The caller's other claims.
    pub claims: Option<Data>,
    /// The call's arguments.
    pub args: Option<Data>,
    /// The response: one text, or a list of blocks.
    pub text: Option<Data>,
    /// The response, as the JSON that its one text block holds.
    pub result: Option<Data>,
    /// The date or time of the call.
    pub now: Option<Scalar>,
    /// The marks that the caller has.
    pub marked: Option<OneOrMany<String>>,
    /// For each rule with a limit, what the caller has just used of it.
    #[serde(default)]
    pub used: IndexMap<String, Number>,
    /// The tiers and rules whose approval was given.
    pub approved: Option<OneOrMany<String>>,
    /// The gateway's whole input, in place of the keys above.
    pub input: Option<Data>,
    /// `allow` (unchanged), `deny`, `{deny: NAME}`, `{approval: NAME}`, `{marks: NAME}`, or the rewritten `args`, `text`, `result` or `payload`.
    pub expect: Expect,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Expect {
    Answer(Answer),
    Detail(ExpectDetail),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectDetail {
    /// The tier or rule that denies the call, or `otherwise`.
    pub deny: Option<String>,
    /// The tier or rule that holds the call for approval.
    pub approval: Option<String>,
    /// The mark that the call gives its caller.
    pub marks: Option<String>,
    /// The monitored tier or rule that reports the call.
    pub monitored: Option<String>,
    /// All the arguments, after the edits.
    pub args: Option<Data>,
    /// The response after the edits: one text, or a list of blocks.
    pub text: Option<Data>,
    /// The JSON in the response's one text block, after the edits.
    pub result: Option<Data>,
    /// The whole transformed payload.
    pub payload: Option<Data>,
}

/// A list, or its only member.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> std::ops::Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Many(many) => many,
            Self::One(one) => std::slice::from_ref(one),
        }
    }
}

macro_rules! text_types {
    ($($(#[$doc:meta])* $name:ident: $schema:tt;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Deserialize)]
        pub struct $name(pub String);

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

text_types! {
    /// Text exactly as it was typed, though an editor may take it for a number.
    Scalar: {"type": ["string", "number", "boolean"]};
    /// As [`Scalar`], but it may be empty.
    Member: {"type": ["string", "number", "boolean"], "minLength": 0};
    /// A number in its canonical spelling.
    Number: {"type": "number"};
    /// Any value, as JSON text.
    Data: {};
}
