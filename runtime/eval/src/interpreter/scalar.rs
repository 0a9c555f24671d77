//! Runs one test or conversion on one value, for the analysis.

use gatewright_policy::{Conversion, Millis, Reading, Test};

use super::condition::{Converter, converter};
use super::redaction::Redactors;
use crate::json::Json;
use crate::value::{Datum, Item, Selection, TestFn, Tester, tester};
use crate::{Call, Context};

/// A value as a test sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scalar {
    Text(String),
    /// In its [canonical](crate::value::number::canonical) spelling.
    Number(String),
    Bool(bool),
    /// One without a text, such as an object.
    Other,
}

impl Scalar {
    pub fn text(&self) -> Option<&str> {
        self.datum().text()
    }

    fn datum(&self) -> Datum<'_> {
        match self {
            Self::Text(text) => Datum::Text(text),
            Self::Number(number) => Datum::Number(Some(number)),
            Self::Bool(truth) => Datum::Bool(if *truth { "true" } else { "false" }),
            Self::Other => Datum::Container(Json::EMPTY_OBJECT),
        }
    }

    fn selected<'c>(&'c self, call: &'c Call) -> Selection<'c> {
        Selection::of([Item::root(self.datum(), call.arena())], call.arena())
    }
}

pub struct ScalarTest(Box<TestFn>, Reading);

impl ScalarTest {
    /// None for a test that compares the value with another part of a call.
    pub fn new(test: &Test, restricts: bool, redactors: &Redactors) -> Option<Self> {
        match tester(test, |classes| redactors.get(classes)) {
            Tester::Fixed(test) => Some(Self(test, if restricts { Reading::Any } else { Reading::Every })),
            Tester::Against(..) => None,
        }
    }

    pub fn passes(&self, value: &Scalar, now: Millis) -> bool {
        let call = Call::in_context(Json::EMPTY_OBJECT, Context::at(now));
        value.selected(&call).holds(self.1, |probe| self.0(probe, &|| now))
    }
}

pub struct ScalarConversion(Converter);

impl ScalarConversion {
    pub fn new(conversion: &Conversion) -> Self {
        Self(converter(conversion.clone()))
    }

    /// None if the value is unreadable to the conversion.
    pub fn apply(&self, value: &Scalar, now: Millis) -> Option<Vec<Scalar>> {
        let call = Call::in_context(Json::EMPTY_OBJECT, Context::at(now));
        let mut results = Vec::new();
        for datum in self.0(value.selected(&call), &call).data() {
            results.push(match datum {
                Datum::Unreadable => return None,
                Datum::Nothing | Datum::Lacking => continue,
                Datum::Text(text) => Scalar::Text(text.to_owned()),
                Datum::Number(Some(number)) => Scalar::Number(number.to_owned()),
                Datum::Bool(truth) => Scalar::Bool(truth == "true"),
                Datum::Number(None) | Datum::Container(_) => Scalar::Other,
            });
        }
        Some(results)
    }
}
