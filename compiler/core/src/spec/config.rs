//! What a `gatewright.yaml` may say.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Class, Data, Identity, Member, Mode, OneOrMany, Scalar};

/// What differs from one company to the next: `gatewright.yaml`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The version of the spec language: 1.
    pub version: Option<u32>,
    /// How the caller's groups are read, unless a spec says otherwise.
    #[serde(default)]
    pub identity: Identity,
    /// For each placeholder group in the specs, your identity provider's groups.
    #[serde(default)]
    pub groups: IndexMap<String, OneOrMany<Scalar>>,
    /// For each app, the prefixes that your gateway puts before its tools. The default is the app's name.
    #[serde(default)]
    pub servers: IndexMap<String, OneOrMany<String>>,
    /// Redaction classes that every spec can use.
    #[serde(default)]
    pub classes: IndexMap<String, Class>,
    /// Named lists of policies, each `app/name`, that are compiled into one.
    #[serde(default)]
    pub pipelines: IndexMap<String, Vec<String>>,
    /// Lists that a spec can name as `{list: NAME}`: their members, or `{file: PATH}`.
    #[serde(default)]
    pub lists: IndexMap<String, List>,
    /// Values that a spec can name as `{var: NAME}`.
    #[serde(default)]
    pub vars: IndexMap<String, Data>,
    /// For each name that `--env` may choose, what differs there.
    #[serde(default)]
    pub environments: IndexMap<String, Environment>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    /// Other members for some of the lists.
    #[serde(default)]
    pub lists: IndexMap<String, List>,
    /// Other values for some of the variables.
    #[serde(default)]
    pub vars: IndexMap<String, Data>,
    /// Other groups for some of the placeholders.
    #[serde(default)]
    pub groups: IndexMap<String, OneOrMany<Scalar>>,
    /// Other prefixes for some of the apps.
    #[serde(default)]
    pub servers: IndexMap<String, OneOrMany<String>>,
    /// With `monitor`, nothing is enforced there.
    pub mode: Option<Mode>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum List {
    Members(OneOrMany<Member>),
    File(ListFile),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFile {
    /// A text, CSV, JSON or YAML file, from the folder of `gatewright.yaml`.
    pub file: String,
    /// The heading or number of a table's column, or the key that holds the members in JSON or YAML.
    pub column: Option<Scalar>,
}
