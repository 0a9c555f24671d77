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
                Self::Object(names.into_iter().map(|one| (name(one), Self::text("x"))).collect())
            }
        })
    }

    /// Adds what `other` has. Where both have a value, a list holds the two, unless `replaces`.
    pub fn merge(&mut self, other: Self, replaces: bool) {
        match (&mut *self, other) {
            (own, other) if *own == other => {}
            (Self::Object(own), Self::Object(other)) => {
                for (key, value) in other {
                    match own.get_mut(&key) {
                        Some(old) => old.merge(value, replaces),
                        None => _ = own.insert(key, value),
                    }
                }
            }
            // A path into each member must find its key in all of them.
            (Self::List(own), Self::List(other))
                if matches!((own.first(), &other[..]), (Some(Self::Object(_)), [Self::Object(_)])) =>
            {
                own.iter_mut().for_each(|member| member.merge(other[0].clone(), replaces));
            }
            (own, other) if replaces || *own == Self::empty() => *own = other,
            (Self::List(own), Self::List(other)) => own.extend(other),
            (Self::List(own), other) if own.contains(&other) => {}
            (Self::List(own), other) => own.push(other),
            (Self::Object(_), _) => {}
            (own, other @ Self::Object(_)) => *own = other,
            (own, other) => {
                let old = std::mem::replace(own, Self::List(Vec::new()));
                [old, other].into_iter().for_each(|value| own.merge(value, false));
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
