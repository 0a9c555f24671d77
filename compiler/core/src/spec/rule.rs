//! Rules, their effects, and redaction classes.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Approve, Condition, Conversion, Data, Limit, Mark, Mode, Number, OneOrMany, Scalar, Source, Tools,
};

/// A rule has one effect: `forbid`, `require`, `fence`, `approve`, `limit`, `mark`, `redact` or an edit.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// What examples, pages and explanations call the rule.
    pub name: String,
    /// What the rule is for, in your own words, for the policy's page.
    pub description: Option<String>,
    /// With `monitor`, the rule changes nothing, and reports what it would have done.
    pub mode: Option<Mode>,
    /// The tools that the rule covers. Without it, it covers every tool, prompt and resource.
    pub tools: Option<Tools>,
    /// The rule applies only if this holds, or might.
    pub when: Option<Condition>,
    /// The rule does not apply if this certainly holds.
    pub unless: Option<Condition>,
    /// What a denied caller is told. It may name `{tool}`, `{value}`, in a fence `{group}`, and in a limit `{retry}`.
    pub reason: Option<String>,

    /// Denies if any selected value matches, or is unreadable.
    pub forbid: Option<Condition>,
    /// Denies unless there is a value and every one matches.
    pub require: Option<Condition>,
    /// Reserves ids for groups.
    pub fence: Option<Fence>,
    /// Holds the call until a person approves it.
    pub approve: Option<Approve>,
    /// Caps each caller's calls, or a sum over them, in a sliding window.
    pub limit: Option<Limit>,
    /// Marks the caller for a time, which `marked` tests in later calls.
    pub mark: Option<Mark>,
    /// Replaces identifiers by tokens.
    pub redact: Option<Redact>,
    /// Forces a value.
    pub set: Option<Assign>,
    /// Supplies a value that is absent.
    pub default: Option<Assign>,
    /// Removes a value.
    pub remove: Option<Remove>,
    /// Keeps a number in a range.
    pub clamp: Option<Clamp>,
    /// Drops members of a list.
    pub filter: Option<Filter>,
    /// Shortens a list or a text.
    pub truncate: Option<Truncate>,
    /// Confines a query inside a template.
    pub wrap: Option<Wrap>,
    /// Leaves parts out of a response.
    pub drop: Option<OneOrMany<ResponsePart>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResponsePart {
    NonTextBlocks,
    StructuredContent,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fence {
    /// Where the ids are in the arguments.
    pub arg: Option<OneOrMany<String>>,
    /// Where the ids are in each copy of the response's JSON.
    pub result: Option<OneOrMany<String>>,
    /// Conversions to apply to the ids first. The default is `trim`.
    #[serde(default, rename = "as")]
    pub conversions: OneOrMany<Conversion>,
    /// For each fenced id, the groups of which a caller needs one.
    pub groups: IndexMap<String, OneOrMany<Scalar>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Redact {
    /// Built-in classes, sets of them, or your own.
    #[serde(default)]
    pub classes: OneOrMany<String>,
    /// Keys whose whole value is masked, in any case. `*` is any text.
    #[serde(default)]
    pub keys: OneOrMany<String>,
    /// One token for everything that this rule masks.
    pub token: Option<String>,
    /// Leaves the ends of each match, in place of a token.
    pub keep: Option<Keep>,
    /// Redacts only at these paths, in the arguments or in each copy of the response's JSON.
    pub at: Option<OneOrMany<String>>,
    /// What this rule leaves, though its classes match.
    #[serde(default)]
    pub except: Exceptions,
    /// Gives each value a token of its own, such as `[EMAIL-3f9a1c7b2d4e]`. It needs a key.
    #[serde(default)]
    pub pseudonym: bool,
    /// Where the proxy puts the real value back in place of a pseudonym.
    #[serde(default)]
    pub restore: OneOrMany<Restore>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exceptions {
    /// Nothing in the value of these keys is masked. `*` is any text.
    #[serde(default)]
    pub keys: OneOrMany<String>,
    /// These very values stay, in any case.
    #[serde(default)]
    pub values: OneOrMany<Scalar>,
    /// Email addresses in these domains, or below them, stay.
    #[serde(default)]
    pub domains: OneOrMany<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    /// The tools that may be given the real value.
    pub tools: Tools,
    /// The paths in their arguments at which it is put back.
    pub arg: OneOrMany<String>,
}

/// A kind of identifier.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Class {
    /// What the class finds, for the policy's page.
    pub description: Option<String>,
    /// What the class leaves alone, and why, for the policy's page.
    pub leaves: Option<String>,
    /// RE2 patterns. A group `(?P<mask>...)` narrows what is replaced.
    #[serde(default)]
    pub pattern: OneOrMany<String>,
    /// A match counts only shortly after one of these words, or under a key that has one.
    #[serde(default)]
    pub label: OneOrMany<String>,
    /// Keys whose whole value is masked, in any case. `*` is any text.
    #[serde(default)]
    pub keys: OneOrMany<String>,
    /// Keys that `keys` would cover, and that mean something else.
    #[serde(default)]
    pub not_keys: OneOrMany<String>,
    /// Patterns that are sought only in the matches of another.
    #[serde(default)]
    pub within: OneOrMany<Within>,
    /// A match counts only if its check digits are right.
    pub check: Option<Check>,
    /// What replaces a match. The default is `[REDACTED-NAME]`.
    pub token: Option<String>,
    /// Leaves the ends of each match, in place of a token.
    pub keep: Option<Keep>,
    /// A match or a key's value is left alone if one of these RE2 patterns matches all of it.
    #[serde(default)]
    pub except: OneOrMany<String>,
    /// A key's value that may be code or prose is left alone if one of these RE2 patterns matches from its start.
    #[serde(default)]
    pub except_unquoted: OneOrMany<String>,
    /// Texts in which the class must mask something.
    #[serde(default)]
    pub hits: Vec<Scalar>,
    /// Texts that the class must leave alone.
    #[serde(default)]
    pub misses: Vec<Scalar>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Within {
    /// An RE2 pattern for where to search. A group `(?P<mask>...)` narrows it.
    pub region: String,
    /// What to mask there.
    pub pattern: String,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Luhn,
    Iban,
    Verhoeff,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Keep {
    /// How many letters and digits stay at the start.
    #[serde(default)]
    pub first: u32,
    /// How many letters and digits stay at the end.
    #[serde(default)]
    pub last: u32,
}

/// Declares edits, each of which starts with where it applies.
macro_rules! edits {
    ($(pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The paths to edit in the arguments.
            pub arg: Option<OneOrMany<String>>,
            /// The paths to edit in each copy of the response's JSON.
            pub result: Option<OneOrMany<String>>,
            $($fields)*
        }
    )*};
}

edits! {
    pub struct Assign {
        /// The value.
        pub to: Option<Data>,
        /// Where to take the value from instead, such as `{claim: email}`.
        pub from: Option<Source>,
    }

    pub struct Remove {}

    pub struct Clamp {
        /// The least value. With a positive `max` and no `min`, negative numbers are invalid.
        pub min: Option<Number>,
        /// The greatest value, which replaces any greater one.
        pub max: Option<Number>,
        /// Supplies an absent value, and replaces an invalid or too small one.
        pub default: Option<Scalar>,
        /// Replaces an invalid or too small value, but leaves an absent one alone.
        pub invalid: Option<Number>,
        /// `time` keeps a time in a range, which `within`, `earliest` and `latest` give.
        #[serde(rename = "as")]
        pub conversion: Option<Conversion>,
        /// How far from now a time may be, either way, such as `7d`.
        pub within: Option<String>,
        /// The earliest time, such as `now-7d` or `2027-01-01`.
        pub earliest: Option<Scalar>,
        /// The latest time, such as `now`.
        pub latest: Option<Scalar>,
    }

    pub struct Filter {
        /// `split` treats text such as `a,b` as a list, and joins what is left.
        #[serde(rename = "as")]
        pub split: Option<Conversion>,
        /// Drops the members for which this holds, or might.
        pub drop: Option<Condition>,
        /// Drops all but the members for which this certainly holds.
        pub keep: Option<Condition>,
        /// Keys to add at the top of the arguments or JSON block, if anything was dropped.
        #[serde(default)]
        pub notice: IndexMap<String, Data>,
    }

    pub struct Truncate {
        /// The most members of a list, or characters of a text.
        pub max: u32,
    }

    pub struct Wrap {
        /// The template, with `{value}` in brackets: `tenant = 7 AND ({value})`. A claim may stand in quotes:
        /// `'{claim.tenant}'`.
        pub with: String,
        /// The whole query to use in place of a blank one.
        pub empty: Option<String>,
        /// Keywords, such as `order by`, from which the query stays outside the template.
        #[serde(default)]
        pub tail: OneOrMany<String>,
        /// The query's language. Without it, the query must balance in SQL, JQL and Lucene alike.
        pub quoting: Option<Quoting>,
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Quoting {
    Sql,
    Jql,
    Lucene,
    /// A mail search, in which only double quotes quote.
    Mail,
}
