//! The tests on one value.

use std::cmp::Ordering;
use std::sync::Arc;

use gatewright_policy::{Bounded, Class, Comparison, Millis, Moment, Side, Source, Test};

use super::{Datum, Item, Reading, Texts, number};
use crate::Pattern;
use crate::redact::Redactor;
use crate::sql::Guard;

/// A value under test. A test that cannot read it holds under [`Reading::Any`], and only then.
#[derive(Debug, Clone, Copy)]
pub struct Probe<'a> {
    pub(super) item: Item<'a>,
    pub(super) reading: Reading,
}

/// Its second argument tells the time of the call.
pub type TestFn = dyn Fn(Probe, &dyn Fn() -> Millis) -> bool + Send + Sync;

/// A test that is ready for the interpreter. Generated code calls the methods itself.
pub enum Tester<'t> {
    Fixed(Box<TestFn>),
    /// Its operands must be selected for each call.
    Against(Comparison, &'t Source),
}

pub fn tester(test: &Test, redactor: impl Fn(&[Class]) -> Arc<Redactor>) -> Tester<'_> {
    fn with<T: Send + Sync + 'static>(
        operand: T,
        test: impl Fn(Probe, &T) -> bool + Send + Sync + 'static,
    ) -> Box<TestFn> {
        Box::new(move |value, _| test(value, &operand))
    }
    Tester::Fixed(match test {
        Test::In(ids) => with(Texts::new(ids), |value, ids| value.equals(ids)),
        Test::StartsWith(starts) => with(Texts::new(starts), |value, starts| value.starts_with(starts)),
        Test::EndsWith(endings) => with(Texts::new(endings), |value, endings| value.ends_with(endings)),
        Test::Contains(parts) => with(Texts::new(parts), |value, parts| value.contains(parts)),
        Test::InDomain(domains) => with(Texts::new(domains), |value, domains| value.is_in(domains)),
        Test::Under(folders) => with(Texts::new(folders), |value, folders| value.is_under(folders)),
        Test::Bounded(groups) => {
            let group = |own: &Bounded| {
                (own.side, Texts::new(&own.texts), own.rest.as_ref().map(|rest| Pattern::from(rest.node())))
            };
            with(Vec::from_iter(groups.iter().map(group)), |value, groups| {
                value.has_whole(groups.iter().map(|(side, texts, rest)| (*side, texts, rest.as_ref())))
            })
        }
        Test::Matches(regexes) => {
            with(Vec::from_iter(regexes.iter().map(|regex| Pattern::from(regex.node()))), |value, all| {
                value.matches(all)
            })
        }
        Test::AtLeast(bound) => with(bound.clone(), |value, bound| value.is_at_least(bound)),
        Test::AtMost(bound) => with(bound.clone(), |value, bound| value.is_at_most(bound)),
        Test::Class(classes) => with(redactor(classes), |value, redactor| value.holds(redactor)),
        &Test::Before(moment) => Box::new(move |value, now| value.is_before(moment, now())),
        &Test::After(moment) => Box::new(move |value, now| value.is_at_or_after(moment, now())),
        &Test::Within(length) => Box::new(move |value, now| value.is_within(length, now())),
        Test::Sql(sql) => with(Guard::from(sql), |value, guard| value.is_statement(guard)),
        Test::Against(comparison, source) => return Tester::Against(*comparison, source),
    })
}

impl Probe<'_> {
    pub(super) fn or_doubt(self, answer: Option<bool>) -> bool {
        answer.unwrap_or(self.reading == Reading::Any)
    }

    fn on_text(self, test: impl FnOnce(&str) -> bool) -> bool {
        self.or_doubt(self.item.datum.text().map(test))
    }

    /// Whether the value is one of `ids`. A restriction also holds for what a server could turn into one, such as
    /// `" 042"`, `"42abc"` and `"0x2A"`.
    pub fn equals(self, ids: &Texts) -> bool {
        let is_number = matches!(self.item.datum, Datum::Number(_));
        let may_become_id = |text: &str| {
            number::loosely(text).is_some_and(|id| ids.has(&id))
                || (!is_number && number::leading(text).is_some_and(|id| ids.has(id)))
                || (number::is_coercible(text) && !ids.numbers().is_empty())
        };
        // The spec may have spelt the number `1.5` as `1.50`.
        let is_respelt = |text: &str| is_number && text.contains('.') && ids.numbers().contains(text);
        self.on_text(|text| {
            ids.has(text) || is_respelt(text) || (self.reading == Reading::Any && may_become_id(text))
        })
    }

    pub fn starts_with(self, starts: &Texts) -> bool {
        self.on_text(|text| starts.starts_of(text).next().is_some())
    }

    pub fn ends_with(self, endings: &Texts) -> bool {
        self.on_text(|text| endings.endings_of(text).next().is_some())
    }

    pub fn contains(self, parts: &Texts) -> bool {
        self.or_doubt(self.item.datum.text().and_then(|text| parts.is_found_in(text)))
    }

    /// Whether the value is one of `domains`, or a name below one. A leading dot admits only the names below.
    pub fn is_in(self, domains: &Texts) -> bool {
        let is_whole = |(above, domain): (&str, &str)| {
            above.is_empty() || above.ends_with('.') || domain.starts_with('.')
        };
        self.on_text(|text| domains.endings_of(text).any(is_whole))
    }

    /// Whether the value is one of `folders`, each of which ends with `/`, or a path below one. A restriction
    /// finds a relative folder at any depth.
    pub fn is_under(self, folders: &Texts) -> bool {
        self.on_text(|text| {
            let path = format!("{text}/");
            let is_listed = |path: &str| folders.starts_of(path).next().is_some();
            let mut inner =
                path.match_indices('/').map(|(at, _)| &path[at + 1..]).filter(|rest| !rest.starts_with('/'));
            (!text.is_empty() && is_listed(&path)) || (self.reading == Reading::Any && inner.any(is_listed))
        })
    }

    /// Whether the value has one of a group's texts at that group's side, with a rest that fits its pattern.
    pub fn has_whole<'g>(
        self,
        groups: impl IntoIterator<Item = (Side, &'g Texts, Option<&'g Pattern>)>,
    ) -> bool {
        let has = |text: &str, (side, texts, pattern): (Side, &Texts, Option<&Pattern>)| {
            let fits = |rest: &str| pattern.is_none_or(|pattern| pattern.is_match(rest));
            match side {
                Side::Start => texts.starts_of(text).any(|(_, rest)| fits(rest)),
                Side::End => texts.endings_of(text).any(|(rest, _)| fits(rest)),
                Side::Anywhere => self.contains(texts),
            }
        };
        self.on_text(|text| groups.into_iter().any(|group| has(text, group)))
    }

    pub fn matches<'p>(self, patterns: impl IntoIterator<Item = &'p Pattern>) -> bool {
        self.on_text(|text| patterns.into_iter().any(|pattern| pattern.is_match(text)))
    }

    pub fn is_statement(self, guard: &Guard) -> bool {
        self.on_text(|text| guard.admits(text))
    }

    pub fn is_before(self, moment: Moment, now: Millis) -> bool {
        self.on_time(|time| time < moment.given(|| now))
    }

    pub fn is_at_or_after(self, moment: Moment, now: Millis) -> bool {
        self.on_time(|time| time >= moment.given(|| now))
    }

    pub fn is_within(self, length: Millis, now: Millis) -> bool {
        self.on_time(|time| (time - now).abs() <= length)
    }

    fn on_time(self, test: impl FnOnce(Millis) -> bool) -> bool {
        self.or_doubt(self.item.datum.text().and_then(|text| text.parse().ok()).map(test))
    }

    /// `bound` is a [canonical](number::canonical) number.
    pub fn is_at_least(self, bound: &str) -> bool {
        self.or_doubt(self.compare(bound).map(Ordering::is_ge))
    }

    /// `bound` is a [canonical](number::canonical) number.
    pub fn is_at_most(self, bound: &str) -> bool {
        self.or_doubt(self.compare(bound).map(Ordering::is_le))
    }

    /// Whether `redactor` would mask something in the value.
    pub fn holds(self, redactor: &Redactor) -> bool {
        self.or_doubt(self.item.datum.text().map(|text| redactor.finds(text, self.item.key)))
    }

    pub(super) fn compare(self, bound: &str) -> Option<Ordering> {
        let Datum::Number(text) = self.item.datum else { return None };
        Some(number::compare(text?, bound))
    }
}
