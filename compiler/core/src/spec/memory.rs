//! Approvals, limits and marks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Conversion, Number, OneOrMany, Scalar};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// Who approves: `caller`, or `{groups: [...]}`.
    pub by: Approver,
    /// How long a request for approval, and the approval, last. The default is `10m`.
    pub expires: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Approver {
    /// The person for whom the agent acts.
    Caller,
    /// A member of any of these groups, other than the caller.
    Groups(OneOrMany<Scalar>),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// The most calls that one caller may make in the window.
    pub calls: Option<u32>,
    /// What each call adds to a total, such as `{arg: amount}`. It needs `max`.
    pub sum: Option<Amount>,
    /// The greatest total of one caller in the window.
    pub max: Option<Number>,
    /// The length of the sliding window, such as `1h`.
    pub per: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Amount {
    /// Where the amounts are in the arguments. Listed paths pool their values.
    pub arg: OneOrMany<String>,
    /// Conversions to apply first, such as `count` or `{product: [qty, price]}`.
    #[serde(default, rename = "as")]
    pub conversions: OneOrMany<Conversion>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    /// What `marked` calls it, in any policy.
    pub name: String,
    /// How long the mark lasts, such as `1h`.
    #[serde(rename = "for")]
    pub length: String,
}
