//! Clocks and times that lie at a policy's bounds, in each way that a call may write them.

use gatewright_eval::time::{self, DAY, MINUTE, SECOND};
use gatewright_policy::{Condition, Millis, Moment, Rule};

use super::Inputs;
use crate::clock::USUAL;
use crate::dice::Dice;
use crate::value::Value;

impl Inputs<'_> {
    /// A time for the call, if a rule reads the clock.
    pub(super) fn clock(&self, dice: &Dice) -> Option<Millis> {
        let rules = || self.rules();
        let bounds = rules().flat_map(Rule::conditions).filter_map(|condition| match condition {
            Condition::Before(time) => Some(*time),
            Condition::During { schedule, .. } => {
                let minute = Millis::from(dice.pick(&[schedule.minutes.0, schedule.minutes.1]));
                time::in_zone(
                    (USUAL / DAY + dice.below(400) as Millis) * DAY + minute * MINUTE,
                    &schedule.zone,
                )
            }
            _ => None,
        });
        let bound = dice.choose(&Vec::from_iter(bounds)).copied().unwrap_or(USUAL);
        rules()
            .any(|rule| rule.reads_clock() || rule.needs_state())
            .then(|| near(dice, bound, dice.pick(&[-1, 0, 1])))
    }
}

/// `time`, or one a little to this side of it.
pub(super) fn near(dice: &Dice, time: Millis, side: i8) -> Millis {
    time + Millis::from(side) * dice.pick(&[1, SECOND, MINUTE, DAY / 4, DAY, 3 * DAY])
}

/// `time` in one of the forms, or in what only looks like one.
pub(super) fn written(dice: &Dice, time: Millis, now: Millis) -> Value {
    let utc = |time| time::text(Moment::At(time));
    let text = match dice.below(20) {
        0..5 => utc(time),
        5 => utc(time + 330 * MINUTE).replace('Z', dice.pick(&["+05:30", "+0530"])),
        6 => utc(time - 480 * MINUTE).replace('Z', "-08:00").replace('T', " "),
        7 => utc(time).chars().take(dice.pick(&[16, 19])).collect(),
        8..11 => utc(time).chars().take(10).collect(),
        11 | 12 => return dice.pick(&[Value::raw(time), time.to_string().into()]),
        13 | 14 => {
            return dice.pick(&[
                Value::raw(time / SECOND),
                format!("{}.{:03}9", time / SECOND, time % SECOND).into(),
            ]);
        }
        15..18 => time::text(Moment::FromNow(time - now)),
        _ => dice
            .pick(&[
                "2027-02-29",
                "2028-02-29T23:59:60Z",
                "2027-01-00",
                "20270104",
                "0",
                "now-1M",
                "now-007d",
                "today",
                "1969-12-31T23:59:59.5z",
            ])
            .to_owned(),
    };
    text.into()
}
