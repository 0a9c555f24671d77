//! Lowers the tests on a value.

use gatewright_eval::shared::LINE_BREAKS;
use gatewright_eval::value::number;
use gatewright_policy::re2::{Purpose, escape};
use gatewright_policy::{Comparison as Against, Conversion, Regex, Test, TimeForm};

use super::Lowering;
use super::class::pattern;
use super::comparison::Comparison;
use super::operand::{self, Listed, Source};
use super::stance::Stance;
use crate::spec::{self, Compared};
use crate::written::Spelt;
use crate::yaml::Node;

/// Whether a pattern spells a capital letter, which no value in lower case has.
fn needs_capital(regex: &Regex) -> bool {
    let source = regex.source().replace("(?P<", "");
    let letters = source.chars().zip(" ".chars().chain(source.chars()));
    !source.starts_with("(?i)") && letters.into_iter().any(|(c, before)| c.is_uppercase() && before != '\\')
}

fn source<T>(operand: &Option<Compared<T>>) -> Option<&spec::Source> {
    operand.as_ref()?.source()
}

fn given<T>(operand: &Option<Compared<T>>) -> Option<&T> {
    operand.as_ref()?.given()
}

impl Lowering<'_> {
    /// It adds the conversions that the tests need.
    pub(super) fn tests(
        &mut self,
        spec: &spec::Condition,
        node: &Node,
        stance: Stance,
        conversions: &mut Vec<Conversion>,
    ) -> Vec<Test> {
        // Every key is named, so that a new one cannot be left out.
        #[rustfmt::skip]
        let spec::Condition {
            equals, one_of, starts_with, ends_with, contains, under, matches, min, max, class, arg, claim,
            one_line, before, after, within, sql, key,
            result: _, field: _, response: _, first: _, hours: _, days: _, zone: _, groups: _, marked: _, conversions: _, optional: _, present: _,
            all: _, any: _, not: _, each: _,
        } = spec;
        let comparisons = [
            ("equals", given(equals).is_some(), Comparison::Is),
            ("in", given(one_of).is_some(), Comparison::Is),
            ("starts_with", given(starts_with).is_some(), Comparison::StartsWith),
            ("ends_with", given(ends_with).is_some(), Comparison::EndsWith),
            ("contains", given(contains).is_some(), Comparison::Contains),
            ("under", given(under).is_some(), Comparison::Under),
        ];
        let sources = [
            ("equals", source(equals), Against::Equals),
            ("in", source(one_of), Against::In),
            ("starts_with", source(starts_with), Against::StartsWith),
            ("ends_with", source(ends_with), Against::EndsWith),
            ("contains", source(contains), Against::Contains),
            ("under", source(under), Against::Under),
            ("min", source(min), Against::AtLeast),
            ("max", source(max), Against::AtMost),
            ("before", source(before), Against::Below),
            ("after", source(after), Against::AtLeast),
        ];
        let sources: Vec<_> =
            sources.into_iter().filter_map(|(key, source, how)| Some((node.at(key), source?, how))).collect();
        if spec.is_about_times()
            && !conversions.iter().any(|conversion| matches!(conversion, Conversion::Time(_)))
        {
            conversions.push(Conversion::Time(TimeForm::ALL.to_vec()));
        }
        self.check_alone(spec, node);
        let listed = comparisons.into_iter().filter(|(_, is_given, _)| *is_given);
        let lists: Vec<_> = listed
            .map(|(key, _, comparison)| Listed { comparison, operands: node.at(key).items() })
            .collect();
        let patterns = node.get("matches").map(Node::items).unwrap_or_default();
        let mut regexes: Vec<_> =
            patterns.iter().filter_map(|node| pattern(node, Purpose::Test, self.diagnostics)).collect();
        let is_of_urls =
            regexes.iter().any(|regex| regex.source().starts_with('^') && regex.source().contains("://"));
        let names_uri = arg.iter().flat_map(|paths| paths.iter()).any(|path| path == "uri");
        let source = match claim {
            _ if class.is_some() => Source::Classed,
            Some(_) => Source::Claim,
            None if is_of_urls || (names_uri && !(lists.is_empty() && regexes.is_empty())) => Source::Address,
            None => Source::Other,
        };
        // A server may take `apiKey` for `api_key`.
        let lists_keys =
            key.is_some() && matches.is_none() && sources.is_empty() && class.is_none() && !lists.is_empty();
        let is_plain = conversions.iter().all(|conversion| *conversion == Conversion::Lower);
        if stance.restricts
            && lists_keys
            && is_plain
            && lists.iter().all(|list| list.comparison == Comparison::Is)
        {
            *conversions = vec![Conversion::Name];
        }
        let compared = self.compared_tests(&sources, conversions, stance);
        let mut tests = self.listed_tests(&lists, conversions, stance, source);
        tests.extend(compared);
        let texts = regexes.iter().map(|regex| regex.source().to_owned()).collect();
        if stance.restricts
            && (operand::is_lowered(conversions) || conversions.contains(&Conversion::WithNormalForms))
        {
            let without_case = |regex: &Regex| Regex::known(format!("(?i){}", regex.source()));
            regexes.extend(
                regexes.iter().filter(|regex| needs_capital(regex)).map(without_case).collect::<Vec<_>>(),
            );
        }
        let mut add = |regexes, spelt| {
            let test = Test::Matches(regexes);
            self.outline.written.spell(conversions, &test, spelt);
            tests.push(test);
        };
        if matches.is_some() {
            add(regexes, Spelt::Texts { texts, is_widened: false });
        }
        let breaks = escape(LINE_BREAKS);
        let line = |is_one: bool| {
            Regex::known(if is_one { format!("^[^{breaks}]*$") } else { format!("[{breaks}]") })
        };
        if let Some(is_one) = *one_line {
            add(vec![line(is_one)], Spelt::OneLine(is_one));
        }
        if spec.is_about_times() {
            tests.extend(
                self.time_tests([given(before).is_some(), given(after).is_some(), within.is_some()], node),
            );
        }
        tests.extend(sql.as_ref().map(|sql| self.sql(sql, node, stance)));
        let (min, max) = (given(min), given(max));
        if let (Some(min), Some(max)) = (min, max) {
            self.check_bounds(&min.0, &max.0, node);
        }
        tests.extend(min.map(|min| Test::AtLeast(min.0.clone())));
        tests.extend(max.map(|max| Test::AtMost(max.0.clone())));
        if let Some(names) = class {
            tests.push(Test::Class(self.named_classes(names, node.at("class"))));
        }
        tests
    }

    /// A time has tests of its own, and SQL must be read as the server gets it.
    fn check_alone(&mut self, spec: &spec::Condition, node: &Node) {
        let on_text =
            [spec::Condition::TESTS_ON_TEXTS, &["under", "matches", "class", "one_line", "equals", "in"]]
                .concat();
        let first_of =
            |keys: &[&str]| node.entries().iter().map(|(key, _)| key).find(|key| keys.contains(&key.text()));
        if spec.is_about_times()
            && let Some(key) = first_of(&on_text).or(first_of(&["min", "max", "sql"]))
        {
            self.error(
                key,
                format!("`{}` cannot test a time", key.text()),
                "use `before`, `after` or `within`",
            );
        } else if spec.sql.is_some()
            && let Some(key) = first_of(&["as"])
        {
            self.error(
                key,
                "`sql` must read the text that the server gets",
                "remove `as`: `sql` skips comments and ignores case itself",
            );
        } else if spec.sql.is_some()
            && let Some(key) = first_of(&["under"])
        {
            self.error(key, "`under` and `sql` cannot test one value", "remove one");
        }
    }

    pub(super) fn check_bounds(&mut self, min: &str, max: &str, node: &Node) {
        if number::compare(min, max).is_gt() {
            self.error(
                node.at("min"),
                "`min` is above `max`",
                "swap them; to forbid what lies outside a range, `require` the range",
            );
        }
    }
}
