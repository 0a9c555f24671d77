//! Moments, weekly hours, and the ways in which a call may write a time.

/// Milliseconds since 1970 in UTC, or a length of time in them.
pub type Millis = i64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Moment {
    At(Millis),
    /// Below zero, in the past.
    FromNow(Millis),
}

impl Moment {
    pub fn given(self, now: impl FnOnce() -> Millis) -> Millis {
        match self {
            Self::At(time) => time,
            Self::FromNow(offset) => now() + offset,
        }
    }
}

/// Some hours of some days, on the clocks of one zone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Schedule<S = String> {
    /// Its IANA name.
    pub zone: S,
    /// From Monday on.
    pub days: [bool; 7],
    /// The first minute of the day that is in it, and the first that is not. They may span midnight.
    pub minutes: (u16, u16),
}

pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const MINUTES_A_DAY: u16 = 24 * 60;

impl<S> Schedule<S> {
    pub fn has(&self, day: usize, minute: u16) -> bool {
        let (from, to) = self.minutes;
        self.days[day] && if from < to { (from..to).contains(&minute) } else { !(to..from).contains(&minute) }
    }

    pub fn day_names(&self) -> impl Iterator<Item = &'static str> {
        WEEKDAYS.into_iter().zip(self.days).filter_map(|(name, is_in)| is_in.then_some(name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum TimeForm {
    Rfc3339,
    Date,
    Seconds,
    Milliseconds,
    /// Such as `now-2d`.
    Relative,
}

impl TimeForm {
    pub const ALL: [Self; 5] = [Self::Rfc3339, Self::Date, Self::Seconds, Self::Milliseconds, Self::Relative];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rfc3339 => "rfc3339",
            Self::Date => "date",
            Self::Seconds => "seconds",
            Self::Milliseconds => "milliseconds",
            Self::Relative => "relative",
        }
    }
}
