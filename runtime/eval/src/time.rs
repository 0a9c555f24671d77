//! Reads and writes times, and tells the hour in a zone.

use gatewright_policy::{Millis, Moment, Schedule, TimeForm};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

use crate::Pattern;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const DAY: Millis = 24 * 60 * MINUTE;
/// Longest first.
const UNITS: [(char, Millis); 5] =
    [('w', 7 * DAY), ('d', DAY), ('h', 60 * MINUTE), ('m', MINUTE), ('s', SECOND)];

/// In the order of [`TimeForm::ALL`]. A number with fewer digits is a year or `20270104` sooner than a time in 1970.
pub(crate) const FORMS: [&str; 5] = [
    r"^(?:19|2[01])\d\d-(?:0[1-9]|1[0-2])-[0-3]\d[Tt ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?(?:[Zz]|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?$",
    r"^(?:19|2[01])\d\d-(?:0[1-9]|1[0-2])-[0-3]\d$",
    r"^(?:0|[1-9]\d{8,9}(?:\.\d{1,9})?)$",
    r"^(?:0|[1-9]\d{11,12})$",
    r"^now(?:[+-]\d{1,6}[smhdw])?$",
];
static PATTERNS: [Pattern; 5] = [
    Pattern::new(FORMS[0]),
    Pattern::new(FORMS[1]),
    Pattern::new(FORMS[2]),
    Pattern::new(FORMS[3]),
    Pattern::new(FORMS[4]),
];

pub fn system_clock() -> Millis {
    Timestamp::now().as_millisecond()
}

/// The moment that `text` writes in one of `forms`, and that form. A time with no offset is in UTC.
pub fn read(text: &str, forms: &[TimeForm]) -> Option<(Moment, TimeForm)> {
    let form = *forms.iter().find(|form| PATTERNS[**form as usize].is_match(text))?;
    let moment = match form {
        TimeForm::Rfc3339 | TimeForm::Date => Moment::At(on_calendar(text)?),
        TimeForm::Seconds => Moment::At(seconds(text)?),
        TimeForm::Milliseconds => Moment::At(text.parse().ok()?),
        TimeForm::Relative if text == "now" => Moment::FromNow(0),
        TimeForm::Relative => Moment::FromNow(duration(&text[3..])?),
    };
    Some((moment, form))
}

/// A length such as `7d` or `-90m`.
pub fn duration(text: &str) -> Option<Millis> {
    let (count, unit) = UNITS.iter().find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, unit)))?;
    Some(Millis::from(count.parse::<i32>().ok()?) * unit)
}

/// What is below a millisecond is dropped.
fn seconds(text: &str) -> Option<Millis> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let thousandths =
        fraction.bytes().zip([100, 10, 1]).map(|(digit, worth)| Millis::from(digit - b'0') * worth);
    Some(whole.parse::<Millis>().ok()? * SECOND + thousandths.sum::<Millis>())
}

fn on_calendar(text: &str) -> Option<Millis> {
    let date =
        Date::new(text[..4].parse().ok()?, text[5..7].parse().ok()?, text[8..10].parse().ok()?).ok()?;
    let midnight = Offset::UTC.to_timestamp(date.at(0, 0, 0, 0)).ok()?.as_millisecond();
    let Some(rest) = text.get(11..) else { return Some(midnight) };
    let (clock, offset) = rest.split_at(rest.find(['Z', 'z', '+', '-']).unwrap_or(rest.len()));
    let minutes = |text: &str| {
        Some(text[..2].parse::<Millis>().ok()? * 60 + text[text.len() - 2..].parse::<Millis>().ok()?)
    };
    let offset = match offset.split_at_checked(1) {
        Some(("+", offset)) => minutes(offset)?,
        Some(("-", offset)) => -minutes(offset)?,
        _ => 0,
    };
    Some(midnight + (minutes(&clock[..5])? - offset) * MINUTE + clock.get(6..).map_or(Some(0), seconds)?)
}

/// In the largest unit that divides it.
pub fn duration_text(length: Millis) -> String {
    let (letter, unit) = UNITS[1..].iter().find(|(_, unit)| length % unit == 0).unwrap_or(&UNITS[4]);
    format!("{}{letter}", length / unit)
}

/// As RFC 3339, or as `now-2d`.
pub fn text(moment: Moment) -> String {
    match moment {
        Moment::At(time) => Timestamp::from_millisecond(time).unwrap_or_default().to_string(),
        Moment::FromNow(0) => "now".to_owned(),
        Moment::FromNow(offset) => {
            format!("now{}{}", if offset > 0 { "+" } else { "" }, duration_text(offset))
        }
    }
}

/// `moment` in `form`. What the form cannot show is rounded up or down, so that it stays inside a bound.
pub(crate) fn written(moment: Moment, now: Millis, form: TimeForm, rounds_up: bool) -> String {
    let time = moment.given(|| now);
    let count = |unit: Millis| (time + if rounds_up { unit - 1 } else { 0 }).div_euclid(unit);
    match (form, moment) {
        (TimeForm::Relative, Moment::FromNow(_)) => text(moment),
        (TimeForm::Rfc3339 | TimeForm::Relative, _) => text(Moment::At(count(SECOND) * SECOND)),
        (TimeForm::Date, _) => text(Moment::At(count(DAY) * DAY))[..10].to_owned(),
        (TimeForm::Seconds, _) => count(SECOND).to_string(),
        (TimeForm::Milliseconds, _) => time.to_string(),
    }
}

/// The zone's name as the database spells it, if there is such a zone.
pub fn zone_name(name: &str) -> Option<String> {
    TimeZone::get(name).ok()?.iana_name().map(str::to_owned)
}

pub fn zone_names() -> Vec<String> {
    jiff::tz::db().available().map(|name| name.to_string()).collect()
}

/// When the clocks of `zone` show what those of UTC show at `time`.
pub fn in_zone(time: Millis, zone: &str) -> Option<Millis> {
    let shown = Offset::UTC.to_datetime(Timestamp::from_millisecond(time).ok()?);
    Some(TimeZone::get(zone).ok()?.to_timestamp(shown).ok()?.as_millisecond())
}

/// None if the zone is unknown.
pub fn is_in(schedule: &Schedule<impl AsRef<str>>, now: Millis) -> Option<bool> {
    let local =
        TimeZone::get(schedule.zone.as_ref()).ok()?.to_datetime(Timestamp::from_millisecond(now).ok()?);
    let minute = u16::from(local.hour().unsigned_abs()) * 60 + u16::from(local.minute().unsigned_abs());
    Some(schedule.has(local.weekday().to_monday_zero_offset().unsigned_abs().into(), minute))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_the_same_moment() {
        for text in
            ["2027-01-04", "2027-01-04T00:00:00Z", "2027-01-03 19:00-0500", "1799020800", "1799020800000"]
        {
            assert_eq!(read(text, &TimeForm::ALL).unwrap().0, Moment::At(1_799_020_800_000), "{text}");
        }
        assert_eq!(read("now-2d", &TimeForm::ALL).unwrap().0, Moment::FromNow(-2 * DAY));
    }

    #[test]
    fn what_is_no_time_is_not_guessed_at() {
        for text in ["2027-02-29", "2027-01-00", "20270104", "2027", "01/04/2027", "now-1M", "now/d", " now"]
        {
            assert_eq!(read(text, &TimeForm::ALL), None, "{text}");
        }
    }
}
