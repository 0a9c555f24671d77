//! Conditions on the caller and on a call's values.

use crate::{
    Conversion, Limit, Millis, Path, Regex, Root, Schedule, Select, Source, StateTest, Test, ToolList,
};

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
    State(StateTest),
    /// The call is to a tool, and each of its names is certainly among those of this tier.
    InTier {
        name: String,
        tools: ToolList,
    },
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
    pub const STATE_IS_KNOWN: Self = Self::State(StateTest::Known);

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
            | Self::HoldsMask(_)
            | Self::State(_)
            | Self::InTier { .. } => &[],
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
            | Self::HoldsMask(_)
            | Self::State(_)
            | Self::InTier { .. } => None,
        }
    }

    /// What the condition itself selects, and what it compares that with.
    pub fn selects(&self) -> impl Iterator<Item = &Select> {
        let sources = self.values().into_iter().flat_map(|values| &values.tests).filter_map(Test::source);
        let amounts = self.limit().and_then(|limit| limit.amounts.as_ref());
        self.select().into_iter().chain(sources.chain(amounts).map(|source| &source.select))
    }

    /// The limit that the condition itself tests.
    pub fn limit(&self) -> Option<&Limit> {
        if let Self::State(StateTest::Exceeds(limit)) = self { Some(limit) } else { None }
    }

    /// Whether the condition, or one inside it, tests what the host remembers.
    pub fn reads_state(&self) -> bool {
        matches!(self, Self::State(_)) || self.children().iter().any(Self::reads_state)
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

/// Selected values, converted and tested. With no test, any value passes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Values {
    pub select: Select,
    pub conversions: Vec<Conversion>,
    pub tests: Vec<Test>,
    pub reading: Reading,
}

impl Limit {
    /// There are amounts, none is negative or unreadable, and an empty window has room for their sum.
    pub fn takes_amount(&self) -> Condition {
        let every = |Source { select, conversions }, test| {
            Condition::Values(Values { select, conversions, tests: vec![test], reading: Reading::Every })
        };
        // A count is its own total, and never negative.
        let each = self
            .amounts
            .clone()
            .filter(|_| self.amounts != self.total())
            .map(|amounts| every(amounts, Test::AtLeast("0".to_owned())));
        Condition::all(
            each.into_iter().chain(self.total().map(|total| every(total, Test::AtMost(self.max())))),
        )
    }
}
