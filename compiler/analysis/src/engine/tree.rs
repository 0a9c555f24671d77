//! The JSON of a witness. Its numbers stay text, since a bound may have more digits than a float.

use std::fmt;

use gatewright_eval::interpreter::Scalar;
use gatewright_eval::json::quote;
use gatewright_policy::Step;
use indexmap::IndexMap;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tree {
    /// JSON text.
    Raw(String),
    List(Vec<Tree>),
    Object(IndexMap<String, Tree>),
}

/// What to do where two trees have different values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clash {
    /// Makes a list of both.
    Pool,
    Replace,
    Keep,
}

impl Tree {
    pub fn text(text: &str) -> Self {
        Self::Raw(quote(text))
    }

    pub fn object<'k>(members: impl IntoIterator<Item = (&'k str, Self)>) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn empty() -> Self {
        Self::Object(IndexMap::new())
    }

    /// One value as it is, and any other number of them as a list.
    pub fn pooled(mut values: Vec<Self>) -> Self {
        if values.len() == 1 { values.swap_remove(0) } else { Self::List(values) }
    }

    /// Its strings, numbers and booleans, each as a string.
    pub fn leaves(self) -> Vec<Self> {
        match self {
            Self::Raw(json) if json.starts_with('"') => vec![Self::Raw(json)],
            Self::Raw(json) => vec![Self::text(&json)],
            Self::List(members) => members.into_iter().flat_map(Self::leaves).collect(),
            Self::Object(members) => members.into_values().flat_map(Self::leaves).collect(),
        }
    }

    /// A tree that has the value at the end of `path`.
    pub fn at(self, path: &[Step<String>]) -> Self {
        path.iter().enumerate().rev().fold(self, |value, (index, step)| match (step, value) {
            (Step::Key(key), value) => Self::object([(&**key, value)]),
            (Step::Glob(glob), value) => Self::object([(&*glob.replace('*', "x"), value)]),
            // The arguments and the claims are objects.
            (Step::Children | Step::Leaves, value) if index == 0 => Self::object([("x", value)]),
            (Step::Children, value @ Self::List(_)) if index + 1 == path.len() => value,
            (Step::Children | Step::Leaves, value) => Self::List(vec![value]),
            (Step::Objects, value) => value,
            (Step::Names, value) => {
                let names = if let Self::List(names) = value { names } else { vec![value] };
                let name =
                    |name: Self| serde_json::from_str(&name.to_string()).unwrap_or_else(|_| name.to_string());
                Self::Object(names.into_iter().map(|one| (name(one), Self::empty())).collect())
            }
        })
    }

    /// Adds what `other` has.
    pub fn merge(&mut self, other: Self, clash: Clash) {
        let has_objects = |members: &[Self]| matches!(members.first(), Some(Self::Object(_)));
        match (&mut *self, other) {
            (own, other) if *own == other => {}
            (Self::Object(own), Self::Object(other)) => {
                for (key, value) in other {
                    match own.get_mut(&key) {
                        Some(old) => old.merge(value, clash),
                        None => _ = own.insert(key, value),
                    }
                }
            }
            (own, other) if *own == Self::empty() => *own = other,
            // A path into each member must find its key in all of them.
            (Self::List(own), Self::List(other)) if has_objects(own) && has_objects(&other) => {
                let count = own.len().max(other.len());
                *own = own.iter().cycle().take(count).cloned().collect();
                own.iter_mut()
                    .zip(other.iter().cycle())
                    .for_each(|(own, other)| own.merge(other.clone(), clash));
            }
            (Self::List(own), other @ Self::Object(_)) if has_objects(own) => {
                self.merge(Self::List(vec![other]), clash)
            }
            (Self::Object(_), Self::List(other)) if has_objects(&other) => {
                *self = Self::List(vec![self.clone()]);
                self.merge(Self::List(other), clash);
            }
            (own, other) if clash == Clash::Replace => *own = other,
            (_, other) if clash == Clash::Keep || other == Self::empty() => {}
            (Self::List(own), Self::List(other)) => own.extend(other),
            (Self::List(own), other) if own.contains(&other) => {}
            (Self::List(own), other) => own.push(other),
            (Self::Object(_), _) => {}
            (own, other @ Self::Object(_)) => *own = other,
            (own, other) => {
                *own = Self::List(vec![own.clone()]);
                own.merge(other, clash);
            }
        }
    }
}

impl From<&Scalar> for Tree {
    fn from(value: &Scalar) -> Self {
        match value {
            Scalar::Text(text) => Self::text(text),
            Scalar::Number(number) => Self::Raw(number.clone()),
            Scalar::Bool(truth) => Self::Raw(truth.to_string()),
            Scalar::Other => Self::empty(),
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(json) => f.write_str(json),
            Self::List(members) => {
                write!(f, "[{}]", Vec::from_iter(members.iter().map(Self::to_string)).join(","))
            }
            Self::Object(members) => {
                let members = members.iter().map(|(key, value)| format!("{}:{value}", quote(key)));
                write!(f, "{{{}}}", Vec::from_iter(members).join(","))
            }
        }
    }
}
