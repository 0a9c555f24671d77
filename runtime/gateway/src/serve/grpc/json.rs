//! JSON as protobuf carries it, in `google.protobuf.Struct`.

use std::collections::BTreeMap;

use prost::{Message, Oneof};
use serde_json::{Map, Value};

/// Every whole number below this is exact as a double.
const EXACT: f64 = (1_u64 << 53) as f64;

#[derive(Clone, PartialEq, Message)]
pub struct Struct {
    #[prost(btree_map = "string, message", tag = 1)]
    fields: BTreeMap<String, Field>,
}

/// With no kind it is null.
#[derive(Clone, PartialEq, Message)]
struct Field {
    #[prost(oneof = "Kind", tags = "2, 3, 4, 5, 6")]
    kind: Option<Kind>,
}

#[derive(Clone, PartialEq, Oneof)]
enum Kind {
    #[prost(double, tag = 2)]
    Number(f64),
    #[prost(string, tag = 3)]
    Text(String),
    #[prost(bool, tag = 4)]
    Bool(bool),
    #[prost(message, tag = 5)]
    Object(Struct),
    #[prost(message, tag = 6)]
    List(List),
}

#[derive(Clone, PartialEq, Message)]
struct List {
    #[prost(message, repeated, tag = 1)]
    values: Vec<Field>,
}

impl Struct {
    pub fn with_text(key: &str, text: String) -> Self {
        Self { fields: [(key.to_owned(), Field { kind: Some(Kind::Text(text)) })].into() }
    }

    pub fn into_json(self) -> Map<String, Value> {
        self.fields.into_iter().map(|(key, field)| (key, field.into_json())).collect()
    }
}

impl Field {
    fn into_json(self) -> Value {
        match self.kind {
            None => Value::Null,
            Some(Kind::Number(number)) if number.fract() == 0.0 && number.abs() < EXACT => {
                (number as i64).into()
            }
            // The double may have lost digits of an id, and would then equal another one.
            Some(Kind::Number(number)) if number.fract() == 0.0 => Value::Null,
            Some(Kind::Number(number)) => number.into(),
            Some(Kind::Text(text)) => text.into(),
            Some(Kind::Bool(flag)) => flag.into(),
            Some(Kind::Object(object)) => object.into_json().into(),
            Some(Kind::List(list)) => list.values.into_iter().map(Self::into_json).collect(),
        }
    }
}
