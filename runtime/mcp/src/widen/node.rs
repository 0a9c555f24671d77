//! Reads and relaxes the keywords of one schema, apart from those that hold other schemas.

use gatewright_policy::re2::{self, CharSet, Look, Node, Purpose};
use serde_json::{Map, Value, json};

pub(super) type Schema = Map<String, Value>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    fn name(self) -> Value {
        format!("{self:?}").to_lowercase().into()
    }

    /// The keywords that only values of this type must meet.
    fn keywords(self) -> &'static str {
        match self {
            Self::Null | Self::Boolean => "",
            Self::Integer | Self::Number => {
                "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf format"
            }
            Self::String => {
                "format pattern minLength maxLength contentEncoding contentMediaType contentSchema"
            }
            Self::Array => "items prefixItems additionalItems minItems maxItems",
            Self::Object => {
                "properties patternProperties additionalProperties propertyNames required minProperties maxProperties"
            }
        }
    }
}

/// Removes the keywords, which spaces separate.
pub(super) fn forget(schema: &mut Schema, keywords: &str) {
    keywords.split(' ').for_each(|keyword| drop(schema.shift_remove(keyword)));
}

/// The members of a keyword's list, or its one value.
pub(super) fn listed<'s>(schema: &'s Schema, keyword: &str) -> &'s [Value] {
    match schema.get(keyword) {
        Some(Value::Array(list)) => list,
        Some(one) => std::slice::from_ref(one),
        None => &[],
    }
}

pub(super) fn may_be(schema: &Schema, wanted: Type) -> bool {
    let types = listed(schema, "type");
    types.is_empty()
        || types.contains(&wanted.name())
        || (wanted == Type::Integer && may_be(schema, Type::Number))
}

/// Every value that the schema admits, if it lists them.
pub(super) fn choices(schema: &Schema) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema.get("enum")?.as_array()?))
}

pub(super) fn add_type(schema: &mut Schema, added: Type) {
    if !may_be(schema, added) {
        let types = listed(schema, "type").iter().cloned().chain([added.name()]).collect();
        schema.insert("type".into(), types);
    }
}

/// Makes the schema's own keywords admit every value of this type.
pub(super) fn admit(schema: &mut Schema, added: Type) {
    add_type(schema, added);
    forget(schema, "enum const");
    forget(schema, added.keywords());
}

/// As [`admit`], also through `anyOf`, `oneOf` and `$ref`, whose schemas stay as they are.
pub(super) fn admit_beside(schema: &mut Schema, added: Type) {
    admit(schema, added);
    let branch = json!({"type": added.name()});
    if !schema.contains_key("anyOf") && !schema.contains_key("oneOf") {
        let reference = schema.shift_remove("$ref");
        schema.extend(reference.map(|target| ("anyOf".into(), json!([{"$ref": target}]))));
    }
    forget(schema, "$ref");
    for keyword in ["anyOf", "oneOf"] {
        let branches = schema.get_mut(keyword).and_then(Value::as_array_mut);
        branches
            .filter(|branches| !branches.contains(&branch))
            .into_iter()
            .for_each(|all| all.push(branch.clone()));
    }
}

/// What the text of a string or a number can be made of.
pub(super) struct Text {
    /// None stands for any character.
    pub alphabet: Option<CharSet>,
    pub longest: usize,
    /// Whether it is a date, a time or both.
    pub is_time: bool,
}

impl Text {
    pub(super) fn of_number(schema: &Schema) -> Self {
        let width = |bound: &str| Some(schema.get(bound)?.as_i64()?.to_string().len());
        let is_whole = !may_be(schema, Type::Number);
        let longest = width("minimum").zip(width("maximum")).filter(|_| is_whole);
        Self {
            alphabet: Some(re2::chars(if is_whole { "0123456789-" } else { "0123456789-+.eE" }.chars())),
            longest: longest.map_or(usize::MAX, |(low, high)| low.max(high)),
            is_time: false,
        }
    }

    pub(super) fn of_string(schema: &Schema) -> Self {
        let text = |keyword| schema.get(keyword)?.as_str();
        let by_format = text("format").and_then(|format| match format {
            "date" => Some("-"),
            "time" | "date-time" => Some("-+:.TtZz "),
            "duration" => Some(".PYMWDTHS"),
            "uuid" => Some("-abcdefABCDEF"),
            "ipv4" => Some("."),
            "ipv6" => Some(".:abcdefABCDEF"),
            _ => None,
        });
        let by_pattern = || {
            let pattern = re2::parse(text("pattern")?, Purpose::Internal).ok()?;
            let is_whole = matches!(pattern.parts(), [Node::Look(Look::Start), .., Node::Look(Look::End)]);
            is_whole.then(|| pattern.alphabet())
        };
        let longest =
            schema.get("maxLength").and_then(Value::as_u64).and_then(|length| length.try_into().ok());
        Self {
            alphabet: by_format.map(|more| re2::chars(more.chars().chain('0'..='9'))).or_else(by_pattern),
            longest: longest.unwrap_or(usize::MAX),
            is_time: matches!(text("format"), Some("date" | "time" | "date-time")),
        }
    }

    pub(super) fn may_hold(&self, c: char) -> bool {
        self.alphabet.as_ref().is_none_or(|alphabet| re2::has(alphabet, c))
    }
}
