//! Conditions: select values, convert them, test them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Member, Number, OneOrMany, Scalar};

/// A condition. Whatever stands in one map must hold together.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// Selects arguments by path, such as `items[*].boardId`. Listed paths pool their values.
    pub arg: Option<OneOrMany<String>>,
    /// Selects the caller's claims by path.
    pub claim: Option<OneOrMany<String>>,
    /// Selects values in each copy of the response's JSON by path.
    pub result: Option<OneOrMany<String>>,
    /// Inside `each` or `filter`, selects values of the member by path. `.` is the member itself.
    pub field: Option<OneOrMany<String>>,
    /// Selects key names: `*` at the top, `data.*` in `data`, `**` at any depth.
    pub key: Option<OneOrMany<String>>,
    /// `text` selects every text in the response, whether it is JSON or not.
    pub response: Option<ResponseView>,
    /// Of the listed paths, only the first that has a value is read.
    #[serde(default)]
    pub first: bool,
    /// Holds for a caller in any of these groups.
    pub groups: Option<OneOrMany<Scalar>>,
    /// Holds for a caller who has any of these marks.
    pub marked: Option<OneOrMany<String>>,
    /// The call is made in these hours, such as `09:00-17:00`. It needs `zone`.
    pub hours: Option<String>,
    /// The call is made on one of these days. It needs `zone`.
    pub days: Option<OneOrMany<Day>>,
    /// The IANA zone, such as `Europe/Berlin`, for `hours`, `days`, `before` and `after`.
    pub zone: Option<String>,

    /// Conversions to apply first, in order.
    #[serde(default, rename = "as")]
    pub conversions: OneOrMany<Conversion>,
    /// Under `require` and `unless`, excuses a value that is absent.
    #[serde(default)]
    pub optional: bool,

    /// The value is this one. `42`, `42.0` and `"42"` are one id.
    pub equals: Option<Compared<Member>>,
    /// The value is one of these.
    #[serde(rename = "in")]
    pub one_of: Option<Compared<OneOrMany<Member>>>,
    /// The value starts with one of these.
    pub starts_with: Option<Compared<OneOrMany<Scalar>>>,
    /// The value ends with one of these.
    pub ends_with: Option<Compared<OneOrMany<Scalar>>>,
    /// The value contains one of these.
    pub contains: Option<Compared<OneOrMany<Scalar>>>,
    /// One of these RE2 patterns matches somewhere in the value.
    pub matches: Option<OneOrMany<String>>,
    /// The value is a file path in one of these folders, once `..` is resolved.
    pub under: Option<Compared<OneOrMany<String>>>,
    /// The value is a number, and no less than this.
    pub min: Option<Compared<Number>>,
    /// The value is a number, and no more than this.
    pub max: Option<Compared<Number>>,
    /// There is a value (true), or none (false).
    pub present: Option<bool>,
    /// The value holds something of one of these redaction classes.
    pub class: Option<OneOrMany<String>>,
    /// The value has no line break (true), which could add a header to a mail, or has one (false).
    pub one_line: Option<bool>,
    /// The call is made before this date or time. With `as: time`, the value is before it.
    pub before: Option<Compared<Scalar>>,
    /// The call is made at this date or time, or later. With `as: time`, the value is.
    pub after: Option<Compared<Scalar>>,
    /// The value is a time no further from now than this, such as `7d`.
    pub within: Option<String>,
    /// The value is one SQL statement of an allowed kind.
    pub sql: Option<Sql>,

    /// Every one of these holds.
    pub all: Option<Vec<Condition>>,
    /// At least one of these holds.
    pub any: Option<Vec<Condition>>,
    /// This does not hold.
    pub not: Option<Box<Condition>>,
    /// Judges the rest of this map on each member of a list.
    pub each: Option<Each>,
}

impl Condition {
    /// The keys that take a list of any texts. `verify` writes them into its random specs.
    pub const TESTS_ON_TEXTS: &[&str] = &["starts_with", "ends_with", "contains"];

    /// Whether `before` and `after` test a value, and not the clock.
    pub fn is_about_times(&self) -> bool {
        let is_time = |conversion: &Conversion| {
            matches!(
                conversion,
                Conversion::Plain(PlainConversion::Time) | Conversion::Detailed(DetailedConversion::Time(_))
            )
        };
        self.within.is_some()
            || self.conversions.iter().any(is_time)
            || self.before.iter().chain(&self.after).any(|moment| moment.source().is_some())
    }
}

/// What a value is compared with: the spec's own text, or something else in the call.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Compared<T> {
    Given(T),
    Source(Source),
}

impl<T> Compared<T> {
    pub fn given(&self) -> Option<&T> {
        if let Self::Given(given) = self { Some(given) } else { None }
    }

    pub fn source(&self) -> Option<&Source> {
        if let Self::Source(source) = self { Some(source) } else { None }
    }
}

/// A claim, or another value of the call. One that is missing or odd is unreadable.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// The path of one of the caller's claims.
    pub claim: Option<OneOrMany<String>>,
    /// The path of another argument.
    pub arg: Option<OneOrMany<String>>,
    /// Inside `each` or `filter`, the path of another value of the member.
    pub field: Option<OneOrMany<String>>,
    /// Conversions to apply to it first, in order.
    #[serde(default, rename = "as")]
    pub conversions: OneOrMany<Conversion>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResponseView {
    Text,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    /// The kinds of statement that pass. The default is `select`.
    #[serde(default)]
    pub allow: OneOrMany<Statement>,
    /// The database's dialect. Without it, a statement must pass in all five.
    #[serde(default)]
    pub dialect: OneOrMany<Dialect>,
    /// The functions that may be called, beside the built-in ones that only compute.
    #[serde(default)]
    pub functions: OneOrMany<String>,
    /// The only tables that may be named, each as a query writes it.
    pub tables: Option<OneOrMany<String>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Statement {
    Select,
    Explain,
    Show,
    Describe,
    Insert,
    Update,
    Delete,
    Merge,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
    Snowflake,
    Bigquery,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TimeForm {
    Rfc3339,
    Date,
    Seconds,
    Milliseconds,
    Relative,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Each {
    /// A list in the arguments.
    pub arg: Option<OneOrMany<String>>,
    /// A list in the caller's claims.
    pub claim: Option<OneOrMany<String>>,
    /// A list in each copy of the response's JSON.
    pub result: Option<OneOrMany<String>>,
    /// A list in the member of an outer `each`.
    pub field: Option<OneOrMany<String>>,
    /// Under `require` and `unless`, excuses a list that is absent or empty.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Conversion {
    Plain(PlainConversion),
    Detailed(DetailedConversion),
}

impl Conversion {
    pub fn is_email_domain(&self) -> bool {
        matches!(self, Self::Plain(PlainConversion::EmailDomain))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlainConversion {
    /// Drops the space around the text.
    Trim,
    /// Lower case.
    Lower,
    /// Lower case, and without the `-`, `_`, `.` and spaces between words.
    Name,
    /// Reads text as a number.
    Number,
    /// Reads a date, RFC 3339, epoch seconds or milliseconds, or the like of `now-2d`.
    Time,
    /// Splits at commas and semicolons, and trims the pieces.
    Split,
    /// The lower-case domain of `a@b` or `Name <a@b>`.
    EmailDomain,
    /// The lower-case host of a URL.
    UrlHost,
    /// A file path with `.` and `..` resolved.
    Path,
    /// SQL with a space for each comment.
    SqlComments,
    /// The number of values.
    Count,
    /// The sum of the values.
    Sum,
    /// Needs its two fields: `{product: [qty, price]}`.
    Product,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum DetailedConversion {
    /// Every match of this RE2 pattern, or of its group `mask`.
    Extract(String),
    /// Splits at any of these characters, and trims the pieces.
    Split(String),
    /// Multiplies these two fields of each object.
    Product(Vec<String>),
    /// Reads a time in one of these forms only.
    Time(Vec<TimeForm>),
}
