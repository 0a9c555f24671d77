//! Selecting values by path, and converting them.

use crate::{Regex, TimeForm};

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
