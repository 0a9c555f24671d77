//! The tests on one value.

use crate::re2::escape;
use crate::{Class, Millis, Moment, Regex, Source, Sql};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Test {
    /// Sorted.
    In(Vec<String>),
    StartsWith(Vec<String>),
    EndsWith(Vec<String>),
    Contains(Vec<String>),
    /// One of these domains, or a name below one. A leading dot admits only the names below.
    InDomain(Vec<String>),
    /// One of these folders, which end with `/`, or a path below one. A restriction finds a relative folder at any
    /// depth.
    Under(Vec<String>),
    Bounded(Vec<Bounded>),
    Matches(Vec<Regex>),
    AtLeast(String),
    AtMost(String),
    /// The value holds something of one of these classes.
    Class(Vec<Class>),
    Before(Moment),
    /// At the moment, or later.
    After(Moment),
    /// No further than this from now, either way.
    Within(Millis),
    Sql(Sql),
    Against(Comparison, Source),
}

/// What a test compares a value with. The back ends, the proof and `verify` go by this, so they serve a new test
/// unchanged. A test on a list holds if it holds for one member.
#[derive(Debug, Clone, Copy)]
pub enum Operand<'t> {
    Values(&'t [String]),
    /// A restriction and a grant read these alike, as they do `Domains` and `Classes`.
    Texts(&'t [String]),
    Domains(&'t [String]),
    Folders(&'t [String]),
    Patterns(&'t [Regex]),
    Number(&'t str),
    Classes(&'t [Class]),
    Bounded(&'t [Bounded]),
    Moment(Moment),
    Duration(Millis),
    Sql(&'t Sql),
    Source(Comparison, &'t Source),
}

impl<'t> Operand<'t> {
    /// The members, if this is a plain list of texts.
    pub fn listed(self) -> Option<&'t [String]> {
        match self {
            Self::Values(texts) | Self::Texts(texts) | Self::Domains(texts) | Self::Folders(texts) => {
                Some(texts)
            }
            Self::Patterns(_)
            | Self::Number(_)
            | Self::Classes(_)
            | Self::Bounded(_)
            | Self::Moment(_)
            | Self::Duration(_)
            | Self::Sql(_)
            | Self::Source(..) => None,
        }
    }
}

impl Test {
    /// The test's name and its operand. The runtime's method has that name, and pages use its words.
    pub fn parts(&self) -> (&'static str, Operand<'_>) {
        match self {
            Self::In(ids) => ("equals", Operand::Values(ids)),
            Self::StartsWith(starts) => ("starts_with", Operand::Texts(starts)),
            Self::EndsWith(endings) => ("ends_with", Operand::Texts(endings)),
            Self::Contains(parts) => ("contains", Operand::Texts(parts)),
            Self::InDomain(domains) => ("is_in", Operand::Domains(domains)),
            Self::Under(folders) => ("is_under", Operand::Folders(folders)),
            Self::Matches(regexes) => ("matches", Operand::Patterns(regexes)),
            Self::AtLeast(bound) => ("is_at_least", Operand::Number(bound)),
            Self::AtMost(bound) => ("is_at_most", Operand::Number(bound)),
            Self::Class(classes) => ("holds", Operand::Classes(classes)),
            Self::Bounded(groups) => ("has_whole", Operand::Bounded(groups)),
            Self::Before(moment) => ("is_before", Operand::Moment(*moment)),
            Self::After(moment) => ("is_at_or_after", Operand::Moment(*moment)),
            Self::Within(length) => ("is_within", Operand::Duration(*length)),
            Self::Sql(sql) => ("is_statement", Operand::Sql(sql)),
            Self::Against(comparison, source) => ("compares", Operand::Source(*comparison, source)),
        }
    }

    /// A pattern for exactly the texts that pass because of one [listed](Operand::listed) member, if there is such a
    /// pattern. For `In`, it leaves out the other spellings of a number.
    pub fn pattern_for(&self, member: &str, restricts: bool) -> Option<String> {
        let text = escape(member);
        Some(match self {
            Self::In(_) => format!("^{text}$"),
            Self::StartsWith(_) => format!("^{text}"),
            Self::EndsWith(_) => format!("{text}$"),
            Self::Contains(_) => text,
            Self::InDomain(_) if member.starts_with('.') => format!("{text}$"),
            Self::InDomain(_) => format!(r"(?:^|\.){text}$"),
            Self::Under(_) => match member.strip_suffix('/')? {
                "" => "^/".to_owned(),
                name if restricts && !name.starts_with('/') => format!("(?:^|/){}(?:/|$)", escape(name)),
                name => format!("^{}(?:/|$)", escape(name)),
            },
            Self::Bounded(_)
            | Self::Matches(_)
            | Self::AtLeast(_)
            | Self::AtMost(_)
            | Self::Class(_)
            | Self::Before(_)
            | Self::After(_)
            | Self::Within(_)
            | Self::Sql(_)
            | Self::Against(..) => return None,
        })
    }

    pub fn source(&self) -> Option<&Source> {
        if let Self::Against(_, source) = self { Some(source) } else { None }
    }

    pub fn classes(&self) -> &[Class] {
        if let Self::Class(classes) = self { classes } else { &[] }
    }
}

/// Texts that count only if what stands beside them in the value shows that they are a whole host, address or folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Bounded {
    pub side: Side,
    pub texts: Vec<String>,
    /// Must match what follows a start, or what precedes an ending. None for any text.
    pub rest: Option<Regex>,
}

/// Where in a value a text must stand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Side {
    Start,
    End,
    Anywhere,
}

/// How a value relates to a [`Source`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Comparison {
    Equals,
    In,
    StartsWith,
    EndsWith,
    Contains,
    Under,
    AtLeast,
    AtMost,
    Below,
}

impl Comparison {
    /// Whether a source with several values is unreadable.
    pub fn needs_one(self) -> bool {
        matches!(self, Self::Equals | Self::AtLeast | Self::AtMost | Self::Below)
    }
}
