//! What a policy remembers of a caller: marks, and what its limits have counted.

use crate::{Conversion, Millis, Source};

/// Sums are counted in these parts of one.
pub const MILLIONTHS: i64 = 1_000_000;

/// A test of what the host remembers of the caller.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum StateTest {
    /// The caller has a `sub`, and the host has supplied their state.
    Known,
    /// Unless `is_certain`, it also holds if the state is unknown, or the mark is unreadable.
    Marked { mark: Mark, is_certain: bool },
    /// The state is known, the limit [takes](Limit::takes_amount) the call's amount, and that does not fit in its window.
    Exceeds(Limit),
}

/// What an allowed call adds to the caller's state, if that is known.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Record {
    Mark {
        mark: Mark,
        length: Millis,
    },
    /// Only what fits in the window is counted.
    Count(Limit),
}

impl Record {
    pub fn key(&self) -> String {
        match self {
            Self::Mark { mark, .. } => mark.key(),
            Self::Count(limit) => limit.window.key.clone(),
        }
    }
}

/// Every policy that uses a name means the same mark.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Mark {
    pub name: String,
    /// Whether a monitored rule sets or tests it. What those set, no other rule sees.
    pub is_monitored: bool,
}

impl Mark {
    /// Where it is written.
    pub fn key(&self) -> String {
        format!("marker:gatewright{}:{}", if self.is_monitored { "-monitored" } else { "" }, self.name)
    }

    /// Where it is looked for.
    pub fn keys(&self) -> Vec<String> {
        let real = Self { name: self.name.clone(), is_monitored: false }.key();
        std::iter::once(real).chain(self.is_monitored.then(|| self.key())).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Limit {
    pub window: Window,
    /// What a call adds, before the values are summed. None if calls are counted.
    pub amounts: Option<Source>,
}

/// No more than `max` in any `length` of time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Window<S = String> {
    /// Where the count is kept. It belongs to one rule.
    pub key: S,
    /// In calls, or for a sum in [`MILLIONTHS`].
    pub max: i64,
    pub length: Millis,
}

impl Limit {
    /// The limit as the spec has it.
    pub fn max(&self) -> String {
        let max = self.window.max;
        match (&self.amounts, max % MILLIONTHS) {
            (None, _) => max.to_string(),
            (Some(_), 0) => (max / MILLIONTHS).to_string(),
            (Some(_), part) => format!("{}.{part:06}", max / MILLIONTHS).trim_end_matches('0').to_owned(),
        }
    }

    /// The one number that a call adds to a sum.
    pub fn total(&self) -> Option<Source> {
        let mut total = self.amounts.clone()?;
        if total.conversions.last() != Some(&Conversion::Count) {
            total.conversions.push(Conversion::Sum);
        }
        Some(total)
    }
}
