//! Edits to a call's arguments or response.

use crate::{Class, Condition, Moment, Path, Regex, Source, Split, TimeForm};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Edit {
    pub site: Site,
    pub operation: Operation,
    /// Keys, with JSON values, that the arguments or block gain if the edit changes them.
    pub notice: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Site {
    Args(Path),
    /// In each copy of the response's data.
    Results(Path),
    /// The whole response. Only redactions and drops have this site, and they cannot fail.
    Payload,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Operation {
    /// Values are canonical JSON.
    Set(String),
    Default(String),
    /// Sets the value, or with `is_default` an absent one, to the source's only value.
    Copy {
        source: Source,
        is_default: bool,
    },
    Remove,
    /// `min` comes with what replaces a value below it.
    Clamp {
        min: Option<(String, String)>,
        max: Option<String>,
        invalid: String,
    },
    ClampTime(TimeBounds),
    Truncate(usize),
    Filter {
        split: Option<Split<String>>,
        drops: Condition,
    },
    Wrap {
        before: String,
        after: String,
        empty: Option<String>,
        tail: Option<Regex>,
        quoting: Quoting,
        /// The placeholders that stand in quotes in the three texts, each with what fills it.
        claims: Vec<(String, Source)>,
    },
    Redact(Vec<Class>),
    DropNonText,
    DropStructured,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TimeBounds<Forms = Vec<TimeForm>> {
    /// A time that is moved keeps its form. One that is supplied has the first.
    pub forms: Forms,
    pub earliest: Option<Moment>,
    pub latest: Option<Moment>,
    /// Supplies an absent time, and replaces an unreadable one. Without it, an unreadable one denies the call.
    pub default: Option<Moment>,
}

/// The language of a wrapped query, which decides what is quoted in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Quoting {
    /// SQL, JQL or Lucene.
    Unknown,
    Sql,
    Jql,
    Lucene,
    Mail,
}

impl Quoting {
    pub const ALL: [Self; 5] = [Self::Unknown, Self::Sql, Self::Jql, Self::Lucene, Self::Mail];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Sql => "sql",
            Self::Jql => "jql",
            Self::Lucene => "lucene",
            Self::Mail => "mail",
        }
    }
}

impl Operation {
    /// The condition and the classes that the operation holds.
    fn parts(&self) -> (Option<&Condition>, &[Class]) {
        match self {
            Self::Filter { drops, .. } => (Some(drops), &[]),
            Self::Redact(classes) => (None, classes),
            Self::Set(_)
            | Self::Default(_)
            | Self::Copy { .. }
            | Self::ClampTime(_)
            | Self::Remove
            | Self::Clamp { .. }
            | Self::Truncate(_)
            | Self::Wrap { .. }
            | Self::DropNonText
            | Self::DropStructured => (None, &[]),
        }
    }

    pub fn condition(&self) -> Option<&Condition> {
        self.parts().0
    }

    /// What it copies into the call.
    pub fn sources(&self) -> Vec<&Source> {
        match self {
            Self::Copy { source, .. } => vec![source],
            Self::Wrap { claims, .. } => claims.iter().map(|(_, source)| source).collect(),
            Self::Set(_)
            | Self::Default(_)
            | Self::Remove
            | Self::Clamp { .. }
            | Self::ClampTime(_)
            | Self::Truncate(_)
            | Self::Filter { .. }
            | Self::Redact(_)
            | Self::DropNonText
            | Self::DropStructured => Vec::new(),
        }
    }

    pub fn classes(&self) -> &[Class] {
        self.parts().1
    }
}
