//! Lowers conditions on the clock, tests on times, and the clamp of a time.

use gatewright_eval::Pattern;
use gatewright_eval::time::{self, DAY};
use gatewright_policy::{
    Condition, MINUTES_A_DAY, Millis, Moment, Operation, Schedule, Test, TimeBounds, TimeForm,
};

use super::Lowering;
use super::stance::Stance;
use crate::diagnostic::{nearest, quoted};
use crate::spec::{self, DetailedConversion, PlainConversion};
use crate::yaml::Node;

/// Rego's times end in 2262, so a bound may lie no further from now than this.
const MAX_LENGTH: Millis = 36_500 * DAY;
static LENGTH: Pattern = Pattern::new(r"^\d{1,6}[smhdw]$");
static HAS_OFFSET: Pattern = Pattern::new(r"^.{16}.*(?:[Zz]|[+-]\d\d:?\d\d)$");

/// The forms that a conversion reads, if it reads times.
pub(super) fn forms(conversion: &spec::Conversion) -> Option<Vec<TimeForm>> {
    let form = |form: &spec::TimeForm| match form {
        spec::TimeForm::Rfc3339 => TimeForm::Rfc3339,
        spec::TimeForm::Date => TimeForm::Date,
        spec::TimeForm::Seconds => TimeForm::Seconds,
        spec::TimeForm::Milliseconds => TimeForm::Milliseconds,
        spec::TimeForm::Relative => TimeForm::Relative,
    };
    match conversion {
        spec::Conversion::Plain(PlainConversion::Time) => Some(TimeForm::ALL.to_vec()),
        spec::Conversion::Detailed(DetailedConversion::Time(forms)) => Some(forms.iter().map(form).collect()),
        spec::Conversion::Plain(_) | spec::Conversion::Detailed(_) => None,
    }
}

/// The minute of the day in `9`, `09:30` or `24:00`.
fn minute(text: &str) -> Option<u16> {
    let (hour, minute) = text.trim().split_once(':').unwrap_or((text.trim(), "00"));
    let (hour, minute) =
        (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok().filter(|own| *own < 60 && minute.len() == 2)?);
    Some(u16::from(hour) * 60 + u16::from(minute)).filter(|minute| *minute <= MINUTES_A_DAY)
}

impl Lowering<'_> {
    /// What a condition's map says of the time of the call.
    pub(super) fn clock(&mut self, spec: &spec::Condition, node: &Node, stance: Stance) -> Vec<Condition> {
        let mut parts = Vec::new();
        let zone = self.zone(node);
        let [before, after] = ["before", "after"].map(|key| {
            node.get(key)
                .filter(|_| !spec.is_about_times())
                .and_then(|own| self.instant(own, zone.as_deref()))
        });
        if let Some(time) = before {
            let (what, hint) = match stance.restricts {
                true => ("this restriction has ended", "remove it, or give it a later date"),
                false => ("this exception has expired", "remove it, or renew it with a later date"),
            };
            self.outline.deadlines.push((time, node.at("before").place.warning(what, hint)));
        }
        if before.zip(after).is_some_and(|(before, after)| before <= after) {
            self.error(
                node.at("after"),
                "no time is both `after` this and `before` the other",
                "swap them, or put each under `any`",
            );
        }
        parts.extend(after.map(|time| Condition::Before(time).negated()));
        parts.extend(before.map(Condition::Before));
        if let Some(key) = node.get("hours").or(node.get("days")) {
            if spec.zone.is_none() {
                self.error(
                    key,
                    "hours and days differ from place to place",
                    "add a zone, such as `zone: Europe/Berlin` or `zone: UTC`",
                );
            }
            let mut days = [spec.days.is_none(); 7];
            spec.days.iter().flat_map(|own| own.iter()).for_each(|day| days[*day as usize] = true);
            let minutes = node.get("hours").and_then(|hours| self.hours(hours)).unwrap_or((0, MINUTES_A_DAY));
            let schedule = Schedule { zone: zone.unwrap_or_default(), days, minutes };
            parts.push(Condition::During { schedule, is_certain: !stance.restricts });
        } else if spec.zone.is_some() && spec.before.is_none() && spec.after.is_none() {
            self.error(
                node.key("zone"),
                "`zone` tests nothing by itself",
                "put `hours`, `days`, `before` or `after` beside it",
            );
        }
        parts
    }

    fn zone(&mut self, condition: &Node) -> Option<String> {
        let node = condition.get("zone")?;
        let name = time::zone_name(node.text());
        // `EST` has no summer time, and `Etc/GMT+1` is an hour behind.
        if let Some(name) =
            name.filter(|name| name == "UTC" || (name.contains('/') && !name.starts_with("Etc/GMT")))
        {
            return Some(name);
        }
        let (names, wanted) = (time::zone_names(), node.text().replace(' ', "_").to_lowercase());
        let of_city = names
            .iter()
            .find(|name| name.to_lowercase().ends_with(&format!("/{wanted}")) && !name.starts_with("Etc"));
        let near = || {
            nearest(
                node.text(),
                names.iter().map(String::as_str).filter(|name| name.contains('/') && wanted.contains('/')),
            )
        };
        let hint = of_city.map(String::as_str).or_else(near).map(|name| format!("did you mean `{name}`?"));
        let hint = hint
            .unwrap_or("name a place as IANA does, such as `America/New_York`, or write `UTC`".to_owned());
        self.error(node, format!("unknown zone {}", quoted(node.text())), hint);
        None
    }

    fn hours(&mut self, node: &Node) -> Option<(u16, u16)> {
        let minutes = node.text().split_once(['-', '–']).and_then(|(from, to)| minute(from).zip(minute(to)));
        let minutes = minutes.filter(|(from, to)| from != to && *from < MINUTES_A_DAY);
        if minutes.is_none() {
            self.error(
                node,
                format!("{} is not a range of hours", quoted(node.text())),
                "write it as `09:00-17:00`, or as `22:00-06:00`",
            );
        }
        minutes
    }

    /// A date or time with no offset is read in `zone`, or else in UTC.
    fn moment(&mut self, node: &Node, zone: Option<&str>) -> Option<Moment> {
        let moment = match time::read(node.text(), &[TimeForm::Rfc3339, TimeForm::Date, TimeForm::Relative]) {
            Some((Moment::At(time), _)) => match zone.filter(|_| !HAS_OFFSET.is_match(node.text())) {
                Some(zone) => time::in_zone(time, zone).map(Moment::At),
                None => Some(Moment::At(time)),
            },
            Some((Moment::FromNow(offset), _)) => {
                Some(Moment::FromNow(offset)).filter(|_| offset.abs() <= MAX_LENGTH)
            }
            None => None,
        };
        // A moment is written back as text, which must be read as the same.
        let moment = moment.filter(|moment| time::read(&time::text(*moment), &TimeForm::ALL).is_some());
        if moment.is_none() {
            let hint = "write `2027-03-01`, `2027-03-01T09:00:00+01:00` or `now-7d`, from 1900 to 2199";
            self.error(node, format!("{} is not a date or a time", quoted(node.text())), hint);
        }
        moment
    }

    pub(super) fn instant(&mut self, node: &Node, zone: Option<&str>) -> Option<Millis> {
        let Moment::At(time) = self.moment(node, zone)? else {
            self.error(
                node,
                "this compares the clock with itself",
                "write a date; to test a value of the call, add `as: time`",
            );
            return None;
        };
        Some(time)
    }

    pub(super) fn length(&mut self, node: &Node) -> Option<Millis> {
        let length = time::duration(node.text())
            .filter(|length| LENGTH.is_match(node.text()) && *length <= MAX_LENGTH);
        if length.is_none() {
            let hint = "write a number and one of `s`, `m`, `h`, `d` and `w`, such as `7d`, up to `36500d`";
            self.error(node, format!("{} is not a length of time", quoted(node.text())), hint);
        }
        length
    }

    /// The flags say which of `before`, `after` and `within` the spec gives as text.
    pub(super) fn time_tests(&mut self, [before, after, within]: [bool; 3], node: &Node) -> Vec<Test> {
        let zone = node.get("zone").and_then(|zone| time::zone_name(zone.text()));
        let before =
            before.then(|| self.moment(node.at("before"), zone.as_deref())).flatten().map(Test::Before);
        let after = after.then(|| self.moment(node.at("after"), zone.as_deref())).flatten().map(Test::After);
        let within = within.then(|| self.length(node.at("within"))).flatten().map(Test::Within);
        [after, before, within].into_iter().flatten().collect()
    }

    pub(super) fn clamp_time(&mut self, clamp: &spec::Clamp, node: &Node) -> Vec<Operation> {
        let forms = clamp.conversion.as_ref().map_or(Some(TimeForm::ALL.to_vec()), forms);
        if forms.is_none() {
            self.error(
                node.at("as"),
                "a clamp can only read its value `as: time`",
                "remove `as` to clamp a number",
            );
        }
        if let Some(key) = ["min", "max", "invalid"].into_iter().find(|key| node.get(key).is_some()) {
            self.error(
                node.key(key),
                format!("`{key}` is for numbers"),
                "for a time, use `within`, `earliest`, `latest` and `default`",
            );
        }
        let length = node.get("within").and_then(|within| self.length(within));
        let [earliest, latest, default] =
            ["earliest", "latest", "default"].map(|key| self.moment(node.get(key)?, None));
        let earliest = earliest.or(length.map(|length| Moment::FromNow(-length)));
        let latest = latest.or(length.map(Moment::FromNow));
        let is_later = |a, b| match (a, b) {
            (Some(Moment::At(a)), Some(Moment::At(b)))
            | (Some(Moment::FromNow(a)), Some(Moment::FromNow(b))) => a > b,
            _ => false,
        };
        if ["within", "earliest", "latest"].iter().all(|key| node.get(key).is_none()) {
            self.error(node, "the range has no bound", "add `within`, `earliest` or `latest`");
        } else if is_later(earliest, latest) {
            self.error(node.at("earliest"), "`earliest` is after `latest`", "swap them");
        } else if is_later(earliest, default) || is_later(default, latest) {
            self.error(
                node.at("default"),
                "`default` is outside the range",
                "choose a time from `earliest` to `latest`",
            );
        }
        Vec::from_iter(
            forms.map(|forms| Operation::ClampTime(TimeBounds { forms, earliest, latest, default })),
        )
    }
}
