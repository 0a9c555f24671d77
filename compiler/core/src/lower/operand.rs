//! Lowers the tests that compare a value with listed texts.
//!
//! A restriction is widened to the other spellings of each text, and a grant is narrowed to whole hosts, addresses
//! and folders. A text that no value could match is refused. Each text only ever adds to what a restriction denies.

use gatewright_eval::text;
use gatewright_eval::value::number;
use gatewright_policy::{Conversion, Split, Test};

use super::comparison::{Comparison, Refusal};
use super::stance::Stance;
use super::{Lowering, address, folder};
use crate::diagnostic::quoted;
use crate::written::Spelt;
use crate::yaml::Node;

/// What servers such as Pydantic's take for a boolean, in lower case.
const BOOLEANS: [[&str; 6]; 2] =
    [["true", "yes", "on", "t", "y", "1"], ["false", "no", "off", "f", "n", "0"]];

/// One test, with its texts as the spec wrote them.
pub(super) struct Listed<'n> {
    pub comparison: Comparison,
    pub operands: Vec<&'n Node>,
}

/// What the selector says about the values, before any conversion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Claim,
    /// The argument `uri`, or what a pattern of URLs tests.
    Address,
    /// What a `class` tests too, which needs its case.
    Classed,
    Other,
}

/// What the conversions leave for the tests.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Text,
    Number,
    /// A URL's host or an email's domain.
    Host,
    Path,
}

fn subject(conversions: &[Conversion]) -> Subject {
    let kind = |conversion: &Conversion| match conversion {
        Conversion::Trim | Conversion::Lower | Conversion::LowerStrictly | Conversion::OneLine => None,
        Conversion::Number
        | Conversion::Time(_)
        | Conversion::Count
        | Conversion::Sum
        | Conversion::Product(_) => Some(Subject::Number),
        Conversion::EmailDomain | Conversion::UrlHost => Some(Subject::Host),
        Conversion::Path | Conversion::FoldPath | Conversion::AbsolutePath => Some(Subject::Path),
        Conversion::Split(_)
        | Conversion::Name
        | Conversion::Extract(_)
        | Conversion::SqlComments
        | Conversion::Replace(_)
        | Conversion::WithWords
        | Conversion::WithNormalForms
        | Conversion::WithoutDetours => Some(Subject::Text),
    };
    conversions.iter().rev().find_map(kind).unwrap_or(Subject::Text)
}

pub(super) fn is_lowered(conversions: &[Conversion]) -> bool {
    use Conversion::{EmailDomain, FoldPath, Lower, LowerStrictly, Name, UrlHost};
    conversions
        .iter()
        .any(|conversion| [Lower, LowerStrictly, Name, EmailDomain, UrlHost, FoldPath].contains(conversion))
}

impl Lowering<'_> {
    /// The tests for `lists`. It adds the conversions that they need.
    pub(super) fn listed_tests(
        &mut self,
        lists: &[Listed],
        conversions: &mut Vec<Conversion>,
        stance: Stance,
        source: Source,
    ) -> Vec<Test> {
        if lists.iter().any(|list| list.comparison == Comparison::Under)
            && subject(conversions) != Subject::Path
        {
            conversions.push(Conversion::Path);
        }
        let (subject, written) = (subject(conversions), lists);
        let mut checked = |comparison, node: &Node| {
            let result = operand(comparison, node, conversions, stance);
            result.map_err(|(message, hint)| self.error(node, message, hint)).unwrap_or_default()
        };
        let mut lists: Vec<(_, Vec<_>)> = (lists.iter())
            .map(|list| {
                (
                    list.comparison,
                    list.operands.iter().flat_map(|node| checked(list.comparison, node)).collect(),
                )
            })
            .collect();
        match (subject, stance.restricts) {
            (Subject::Path, true) if !lists.is_empty() => folder::widen(&mut lists, conversions),
            (Subject::Text, true) => widen(&mut lists, conversions, source),
            (Subject::Text, false) if address::may_be_left(&lists) || source == Source::Address => {
                conversions.push(Conversion::WithoutDetours)
            }
            _ => {}
        }
        let test = |(comparison, texts): (Comparison, Vec<String>)| {
            let narrowed = match subject {
                _ if stance.restricts => None,
                Subject::Host => address::whole_hosts(comparison, &texts),
                Subject::Text | Subject::Path => {
                    address::whole_addresses(comparison, &texts, subject == Subject::Path)
                }
                Subject::Number => None,
            };
            narrowed.unwrap_or_else(|| match comparison {
                Comparison::Is => ids(texts, stance),
                Comparison::StartsWith => Test::StartsWith(distinct(texts)),
                Comparison::EndsWith => Test::EndsWith(distinct(texts)),
                Comparison::Contains => Test::Contains(distinct(texts)),
                Comparison::Under => Test::Under(distinct(
                    texts.iter().map(|text| format!("{}/", text.trim_end_matches('/'))).collect(),
                )),
            })
        };
        let tests: Vec<_> = lists.into_iter().map(test).collect();
        for (test, list) in tests.iter().zip(written) {
            let texts = distinct(list.operands.iter().map(|node| node.text().to_owned()).collect());
            let is_widened = stance.restricts && matches!(test, Test::In(ids) if ids.len() > texts.len());
            self.outline.written.spell(conversions, test, Spelt::Texts { texts, is_widened });
        }
        tests
    }
}

fn distinct(texts: Vec<String>) -> Vec<String> {
    texts.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The texts that one operand stands for.
fn operand(
    comparison: Comparison,
    node: &Node,
    conversions: &[Conversion],
    stance: Stance,
) -> Result<Vec<String>, Refusal> {
    // A capital could never match a value in lower case.
    let written = match conversions.last() {
        // An ending or a part may start at any word.
        Some(Conversion::Name) if matches!(comparison, Comparison::Is | Comparison::StartsWith) => {
            text::name(node.text())
        }
        Some(Conversion::Name) => text::name(&format!("a{}", node.text())).split_off(1),
        _ if is_lowered(conversions) => text::lower(node.text()).into_owned(),
        _ => node.text().to_owned(),
    };
    let never = |why: &str, hint: &str| {
        Err((format!("{} can never match: {why}", quoted(&written)), hint.to_owned()))
    };
    if written.is_empty() && comparison != Comparison::Is {
        return Err((
            format!("{} would match every value", quoted(node.text())),
            "list a text with a letter or a digit".to_owned(),
        ));
    }
    let meant = node.meant_as().filter(|_| comparison == Comparison::Is);
    match subject(conversions) {
        Subject::Host => return address::host(comparison, &written).map(|host| vec![host]),
        Subject::Path => return folder::plain(comparison, &written, stance).map(|path| vec![path]),
        Subject::Number if comparison == Comparison::Is => {
            return match number::canonical(meant.as_deref().unwrap_or(&written)) {
                Some(number) => Ok(vec![number.into_owned()]),
                None => never("the value is a number by now", "list numbers, or use `min` and `max`"),
            };
        }
        Subject::Number | Subject::Text => {}
    }
    match conversions
        .iter()
        .rfind(|conversion| !matches!(conversion, Conversion::Lower | Conversion::LowerStrictly))
    {
        Some(Conversion::Split(Split::At(separators))) if written.contains(|c| separators.contains(c)) => {
            return never("the value is split at one of its characters", "list each piece by itself");
        }
        Some(Conversion::Trim | Conversion::Split(_))
            if comparison == Comparison::Is && written.trim() != written =>
        {
            return never("the value is trimmed", "leave out the spaces round it");
        }
        _ => {}
    }
    // A grant admits only what was typed, but `True` is YAML's own spelling of a boolean.
    let meant = meant.filter(|meant| stance.restricts || meant.eq_ignore_ascii_case(&written));
    Ok([written].into_iter().chain(meant).collect())
}

/// Adds the other spellings of the texts, and the conversions that find them.
fn widen(lists: &mut [(Comparison, Vec<String>)], conversions: &mut Vec<Conversion>, source: Source) {
    let is_whole =
        conversions.iter().all(|conversion| [Conversion::Trim, Conversion::Lower].contains(conversion));
    if source == Source::Claim
        && is_whole
        && lists.iter().any(|(comparison, _)| *comparison != Comparison::Contains)
    {
        conversions.push(Conversion::WithWords);
    }
    address::widen(lists, conversions, source == Source::Address);
    let lists_boolean = |(comparison, texts): &(Comparison, Vec<String>)| {
        *comparison == Comparison::Is
            && BOOLEANS.iter().any(|words| texts.iter().any(|text| text == words[0]))
    };
    let lists_name = lists.iter().flat_map(|(_, texts)| texts).any(|text| address::ignores_case(text));
    if source == Source::Classed || !(lists_name || lists.iter().any(lists_boolean)) {
        return;
    }
    if !is_lowered(conversions) {
        conversions.push(Conversion::Lower);
    }
    for (comparison, texts) in lists {
        texts.iter_mut().for_each(|text| *text = text::lower(text).into_owned());
        for words in BOOLEANS {
            if *comparison == Comparison::Is && texts.iter().any(|text| text == words[0]) {
                texts.extend(words.map(str::to_owned));
            }
        }
    }
}

/// `42.0` is the id `42` too. A restriction also takes `1.10` for `1.1`, and `007` for `7`.
fn ids(mut texts: Vec<String>, stance: Stance) -> Test {
    let is_whole = |text: &str| {
        text.split_once('.').is_some_and(|(_, fraction)| fraction.bytes().all(|byte| byte == b'0'))
    };
    let others: Vec<_> = texts
        .iter()
        .filter(|text| stance.restricts || is_whole(text))
        .filter_map(|text| number::canonical(text).map(String::from))
        .collect();
    texts.extend(others);
    texts.sort_unstable();
    texts.dedup();
    Test::In(texts)
}
