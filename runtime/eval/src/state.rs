//! A caller's state as the host stores it, and the arithmetic of marks and sliding windows.
//!
//! A mark is `{"until": TIME}`. A limit is `{"used": [[TIME, AMOUNT], ...]}`, with a pair for each slot of its window
//! that has calls. A pair has the time of its last call, so an amount leaves the window late, and never early.

use std::collections::{BTreeMap, BTreeSet};

use gatewright_policy::{Millis, Window};

use crate::json::{Json, Kind, quote};
use crate::time::{MINUTE, SECOND};

/// A window is cut into this many slots, which bounds what is stored however many calls it counts.
pub const SLOTS: Millis = 60;
const TIME_DIGITS: usize = 15;
const AMOUNT_DIGITS: usize = 18;

/// What the host must store before the call goes on. It replaces the value at its key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Write {
    pub key: String,
    /// JSON text.
    pub value: String,
    /// From this time on the value has no effect, and may be deleted.
    pub expires: Millis,
}

/// One caller's state, for a host that keeps it in its own memory.
#[derive(Debug, Clone, Default)]
pub struct Memory(BTreeMap<String, Write>);

impl Memory {
    pub fn store(&mut self, writes: impl IntoIterator<Item = Write>) {
        self.0.extend(writes.into_iter().map(|write| (write.key.clone(), write)));
    }

    pub fn forget_expired(&mut self, now: Millis) {
        self.0.retain(|_, write| now < write.expires);
    }

    /// What [`Context::with_state`](crate::Context::with_state) takes.
    pub fn to_json(&self) -> String {
        format!("{{{}}}", Vec::from_iter(self.0.values().map(Write::to_member)).join(","))
    }
}

impl Write {
    pub(crate) fn to_member(&self) -> String {
        format!("{}:{}", quote(&self.key), self.value)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Stored {
    Until(Millis),
    Used(Vec<(Millis, i128)>),
    Unreadable,
}

fn whole<T: std::str::FromStr>(number: Json, most_digits: usize) -> Option<T> {
    let digits = number.raw();
    (digits.len() <= most_digits && digits.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| digits.parse().ok())?
}

impl Stored {
    fn read(value: Json) -> Option<Self> {
        let pair = |pair: Json| {
            let mut items = pair.items();
            let pair = (whole(items.next()?, TIME_DIGITS)?, whole(items.next()?, AMOUNT_DIGITS)?);
            items.next().is_none().then_some(pair)
        };
        match &value.members()[..] {
            [(key, until)] if key == "until" => whole(*until, TIME_DIGITS).map(Self::Until),
            [(key, used)] if key == "used" && used.kind() == Kind::Array => {
                used.items().map(pair).collect::<Option<_>>().map(Self::Used)
            }
            _ => None,
        }
    }
}

/// What is stored for one caller. A gateway may keep a value for each policy that wrote a key.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct State(BTreeMap<String, Vec<Stored>>);

impl State {
    /// None unless each is an object.
    pub fn of<'j>(writers: impl IntoIterator<Item = Json<'j>>) -> Option<Self> {
        let mut state = Self::default();
        for writer in writers {
            for (key, value) in (writer.kind() == Kind::Object).then(|| writer.members())? {
                state
                    .0
                    .entry(key.into_owned())
                    .or_default()
                    .push(Stored::read(value).unwrap_or(Stored::Unreadable));
            }
        }
        Some(state)
    }

    /// When each value at `key` ends, if it is a mark.
    pub fn ends(&self, key: &str) -> impl Iterator<Item = Option<Millis>> {
        let end = |stored: &Stored| if let Stored::Until(until) = stored { Some(*until) } else { None };
        self.0.get(key).into_iter().flatten().map(end)
    }

    /// A mark is never cut short.
    pub fn mark(&self, key: &str, until: Millis) -> Write {
        let until = self.ends(key).flatten().fold(until, Millis::max);
        Write { key: key.to_owned(), value: format!(r#"{{"until":{until}}}"#), expires: until }
    }

    /// The pairs that are still in the window, oldest first. What cannot be read fills it.
    fn used(&self, window: &Window<impl AsRef<str>>, now: Millis) -> BTreeSet<(Millis, i128)> {
        let pairs = self.0.get(window.key.as_ref()).into_iter().flatten().flat_map(|stored| match stored {
            Stored::Used(pairs) => pairs.clone(),
            Stored::Until(_) | Stored::Unreadable => vec![(now, window.max.into())],
        });
        pairs.filter(|(time, _)| time + window.length > now).collect()
    }

    /// How long until `amount` fits in the window, unless it does now. It must be no more than the window's `max`.
    pub fn wait(&self, window: &Window<impl AsRef<str>>, amount: i64, now: Millis) -> Option<Millis> {
        let mut total = i128::from(amount);
        let last_to_leave = self.used(window, now).into_iter().rfind(|(_, own)| {
            total += own;
            total > window.max.into()
        });
        last_to_leave.map(|(time, _)| time + window.length - now)
    }

    /// The window with `amount` added.
    pub fn count(&self, window: &Window<impl AsRef<str>>, amount: i64, now: Millis) -> Write {
        let slot = |time: Millis| time * SLOTS / window.length;
        let (same, others): (BTreeSet<_>, BTreeSet<_>) =
            self.used(window, now).into_iter().partition(|(time, _)| slot(*time) == slot(now));
        let merged = same
            .iter()
            .fold((now, amount.into()), |(time, total), (own, more)| (time.max(*own), total + more));
        let pairs: BTreeSet<_> = others.into_iter().chain([merged]).collect();
        let texts = Vec::from_iter(pairs.iter().map(|(time, amount)| format!("[{time},{amount}]")));
        Write {
            key: window.key.as_ref().to_owned(),
            value: format!(r#"{{"used":[{}]}}"#, texts.join(",")),
            expires: pairs.last().map_or(now, |(time, _)| *time) + window.length,
        }
    }
}

/// A wait as a reason says it. It is rounded up, so a retry after that long is not early.
pub(crate) fn wait_text(wait: Millis) -> String {
    let (unit, name) = match wait {
        ..=SECOND => return "1 second".to_owned(),
        _ if wait < 2 * MINUTE => (SECOND, "seconds"),
        _ if wait < 120 * MINUTE => (MINUTE, "minutes"),
        _ => (60 * MINUTE, "hours"),
    };
    format!("{} {name}", (wait + unit - 1) / unit)
}
