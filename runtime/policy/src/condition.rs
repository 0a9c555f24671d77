//! Conditions on the caller and on a call's values.

use crate::{Millis, Regex, Schedule, Test, TimeForm};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Condition {
    Not(Box<Condition>),
    /// True when empty.
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// The caller is in one of the groups. Unless `is_certain`, an unreadable claim counts too.
    Groups {
        groups: Vec<String>,
        is_certain: bool,
    },
    /// The host's clock has not reached this time.
    Before(Millis),
    /// The host's clock is in the schedule. Unless `is_certain`, a zone that the host does not know counts too.
    During {
        schedule: Schedule,
        is_certain: bool,
    },
    Values(Values),
    Each {
        select: Select,
        reading: Reading,
        body: Box<Condition>,
    },
    /// The response has content, but no JSON for these paths to read.
    UnreadableResults(Vec<Path>),
    /// A string or key in the arguments holds what a redaction writes.
    HoldsMask(Masks),
}

/// What some redactions put in place of the values that they hide.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Masks {
    /// Each token, followed by its encoded spellings.
    pub tokens: Vec<Vec<String>>,
    /// For the masks that are no fixed text.
    pub patterns: Vec<Regex>,
}

impl Condition {
    pub const ALWAYS: Self = Self::All(Vec::new());

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts
            .into_iter()
            .flat_map(|part| if let Self::All(parts) = part { parts } else { vec![part] })
            .collect();
        if parts.len() == 1 { parts.swap_remove(0) } else { Self::All(parts) }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts
            .into_iter()
            .flat_map(|part| if let Self::Any(parts) = part { parts } else { vec![part] })
            .collect();
        if parts.len() == 1 { parts.swap_remove(0) } else { Self::Any(parts) }
    }

    pub fn negated(self) -> Self {
        if let Self::Not(inner) = self { *inner } else { Self::Not(Box::new(self)) }
    }

    /// The condition that this one negates.
    pub fn negation_of(&self) -> Option<&Self> {
        if let Self::Not(inner) = self { Some(inner) } else { None }
    }

    pub fn is_always(&self) -> bool {
        *self == Self::ALWAYS
    }

    /// Whether it tests the call itself, and does not only combine other conditions.
    pub fn is_leaf(&self) -> bool {
        self.children().is_empty() && !self.is_always()
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Not(inner) | Self::Each { body: inner, .. } => std::slice::from_ref(inner),
            Self::All(parts) | Self::Any(parts) => parts,
            Self::Groups { .. }
            | Self::Before(_)
            | Self::During { .. }
            | Self::Values(_)
            | Self::UnreadableResults(_)
            | Self::HoldsMask(_) => &[],
        }
    }

    /// The condition, then all that is inside it, depth first.
    pub fn and_descendants(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children().iter().flat_map(Self::and_descendants)).collect()
    }

    /// The parts that must all hold.
    pub fn conjuncts(&self) -> &[Self] {
        if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    pub fn values(&self) -> Option<&Values> {
        if let Self::Values(values) = self { Some(values) } else { None }
    }

    /// The groups that the condition itself asks for.
    pub fn groups(&self) -> &[String] {
        if let Self::Groups { groups, .. } = self { groups } else { &[] }
    }

    /// What the condition itself selects.
    pub fn select(&self) -> Option<&Select> {
        match self {
            Self::Values(Values { select, .. }) | Self::Each { select, .. } => Some(select),
            Self::Not(_)
            | Self::All(_)
            | Self::Any(_)
            | Self::Groups { .. }
            | Self::Before(_)
            | Self::During { .. }
            | Self::UnreadableResults(_)
            | Self::HoldsMask(_) => None,
        }
    }

    /// What the condition itself selects, and what it compares that with.
    pub fn selects(&self) -> impl Iterator<Item = &Select> {
        let sources = self.values().into_iter().flat_map(|values| &values.tests).filter_map(Test::source);
        self.select().into_iter().chain(sources.map(|source| &source.select))
    }

    /// Whether the condition itself depends on the time of the call.
    pub fn reads_clock(&self) -> bool {
        let is_of_times =
            |values: &Values| values.conversions.iter().any(|one| matches!(one, Conversion::Time(_)));
        matches!(self, Self::Before(_) | Self::During { .. }) || self.values().is_some_and(is_of_times)
    }

    /// Whether the condition reads the member of an enclosing `each` or `filter`.
    pub fn reads_member(&self) -> bool {
        match self.select() {
            Some(_) => self.selects().any(|select| select.root == Root::Member),
            None => self.children().iter().any(Self::reads_member),
        }
    }
}

/// How a condition treats doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Reading {
    /// `forbid`, `when`: some value matches or is unreadable.
    Any,
    /// `require`, `unless`: there is a value, and every one matches.
    Every,
    /// As `Every`, but absence is excused.
    EveryPresent,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Select {
    pub root: Root,
    pub paths: Vec<Path>,
    /// Whether the paths after the first that has a value are left out.
    pub stops_at_first: bool,
}

impl Select {
    pub fn new(root: Root, paths: Vec<Path>) -> Self {
        Self { root, paths, stops_at_first: false }
    }
}

/// A claim or another part of the call, for a test to compare with or an edit to copy. It is unreadable if it is
/// missing, empty, in another case, or anything but texts, numbers and booleans.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Source {
    pub select: Select,
    pub conversions: Vec<Conversion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Root {
    Args,
    Claims,
    /// The member of the nearest `each` or `filter`.
    Member,
    /// Each copy of the response's data. Only `Each` selects them, and its paths are those that its body follows.
    Results,
    /// Each part of the response that has text, JSON or not. Only `Each` selects them, with no path.
    Texts,
    /// If the tool failed, a few fixed words that say why.
    Failure,
}

pub type Path = Vec<Step<String>>;

/// One segment of a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Step<S = &'static str> {
    /// This key, in any case.
    Key(S),
    /// The keys that match this glob, in any case.
    Glob(S),
    /// `*`: every member of a list or object.
    Children,
    /// A final `**`: every string, number and boolean at any depth.
    Leaves,
    /// `**` before a key: every object at any depth.
    Objects,
    /// The names of an object's keys.
    Names,
}

/// Selected values, converted and tested. With no test, any value passes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Values {
    pub select: Select,
    pub conversions: Vec<Conversion>,
    pub tests: Vec<Test>,
    pub reading: Reading,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Conversion {
    Trim,
    Lower,
    /// As `Lower`, but what would fold into ASCII is unreadable.
    LowerStrictly,
    /// In lower case, and without the separators between words.
    Name,
    /// A text with a line break is unreadable.
    OneLine,
    Number,
    /// A time in one of these forms, as a number of milliseconds.
    Time(Vec<TimeForm>),
    Split(Split<String>),
    /// Each text, and each of its words.
    WithWords,
    /// Every match.
    Extract(Regex),
    EmailDomain,
    UrlHost,
    /// Each URL or absolute path as it is written, and as a server may read it.
    WithNormalForms,
    /// A URL or path with `..` in it is unreadable.
    WithoutDetours,
    Path,
    /// A resolved path without case, and without what some systems ignore.
    FoldPath,
    /// A relative path is unreadable.
    AbsolutePath,
    /// The second text of each pair in place of the first.
    Replace(Vec<(String, String)>),
    SqlComments,
    Product([String; 2]),
    Count,
    Sum,
}

/// How a text is cut into a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Split<S> {
    /// At any of these characters.
    At(S),
    /// At commas and semicolons, but not inside `"Last, First" <a@b>`.
    Recipients,
}

impl<S: AsRef<str>> Split<S> {
    pub fn as_deref(&self) -> Split<&str> {
        if let Self::At(separators) = self { Split::At(separators.as_ref()) } else { Split::Recipients }
    }

    pub fn separators(&self) -> &str {
        if let Self::At(separators) = self { separators.as_ref() } else { ",;" }
    }

    /// What joins the pieces again.
    pub fn joiner(&self) -> &str {
        let separators = self.separators();
        &separators[..separators.chars().next().map_or(0, char::len_utf8)]
    }
}
