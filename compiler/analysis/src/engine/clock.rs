//! Finds a time of the call that satisfies some literals.

use gatewright_eval::time::{self, DAY, MINUTE};
use gatewright_policy::{MINUTES_A_DAY, Millis, WEEKDAYS};

use super::atom::{Atom, ClockTest, Store};
use super::budget::{Budget, Exhausted};
use super::formula::Formula;
use super::world::{Conflict, USUAL_TIME};

const WEEK: Millis = 7 * DAY;

/// Only schedules of one zone are known to conflict, so the time is a guess if there are several.
pub fn find(
    store: &Store,
    literals: &[Formula],
    budget: &Budget,
) -> Result<Result<Millis, Conflict>, Exhausted> {
    let (mut starts, mut ends, mut schedules) = (Vec::new(), Vec::new(), Vec::new());
    for (literal, atom) in store.atoms(literals) {
        match atom {
            Atom::Clock(ClockTest::Before(time)) if literal.is_positive() => ends.push((*time, literal)),
            Atom::Clock(ClockTest::Before(time)) => starts.push((*time, literal)),
            Atom::Clock(ClockTest::During(schedule)) => schedules.push((schedule, literal)),
            _ => {}
        }
    }
    let (start, end) = (starts.into_iter().max(), ends.into_iter().min());
    if let (Some((start, from)), Some((end, to))) = (start, end)
        && start >= end
    {
        return Ok(Err(vec![from, to]));
    }
    for (first, _) in &schedules {
        let in_zone = || schedules.iter().filter(|(schedule, _)| schedule.zone == first.zone);
        let mut minutes =
            (0..WEEKDAYS.len()).flat_map(|day| (0..MINUTES_A_DAY).map(move |minute| (day, minute)));
        budget.spend(WEEKDAYS.len() * usize::from(MINUTES_A_DAY))?;
        if !minutes.any(|(day, minute)| {
            in_zone().all(|(schedule, literal)| schedule.has(day, minute) == literal.is_positive())
        }) {
            return Ok(Err(in_zone().map(|(_, literal)| *literal).collect()));
        }
    }
    let (start, end) =
        (start.map_or(Millis::MIN, |(time, _)| time), end.map_or(Millis::MAX, |(time, _)| time));
    let first = USUAL_TIME.min(end.saturating_sub(WEEK)).max(start);
    let fits = |now: &Millis| {
        schedules.iter().all(|(schedule, literal)| time::is_in(schedule, *now) == Some(literal.is_positive()))
    };
    let times = (0..WEEK / MINUTE).map(|minutes| first + minutes * MINUTE).take_while(|now| *now < end);
    Ok(Ok(times.into_iter().find(fits).unwrap_or(first)))
}
