//! Puts the IR into English, for pages, comments and explanations.

use gatewright_eval::time;
use gatewright_policy::{
    Action, Bounded, Check, Class, Comparison, Condition, Conversion, Edit, MINUTES_A_DAY, Mask, Moment,
    NameKind, Operand, Operation, Path, Reading, Regex, Root, Rule, Schedule, Scope, Select, Side, Site,
    Source, Split, Sql, Step, Test, TimeForm, ToolList, Values,
};

use crate::compiled::Allow;

/// A longer list is named by its first members.
const MAX_LISTED: usize = 100;
const FIRST_LISTED: usize = 10;

/// Prose in which the user's own words are marked, so that each output can escape them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Phrase(pub Vec<Span>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Span {
    Text(String),
    Code(String),
    /// The members of a list, and what to call them where the list stands nearby.
    List(Phrase, &'static str),
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Self {
        Self(vec![Span::Text(text.to_owned())])
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Self(vec![Span::Text(text)])
    }
}

macro_rules! phrase {
    ($($part:expr),* $(,)?) => { Phrase([$(Phrase::from($part).0),*].concat()) };
}

impl Phrase {
    /// The phrase on one line, with code in backticks and no invisible character.
    pub fn plain(&self) -> String {
        one_line(&self.text(false))
    }

    /// As [`plain`](Self::plain), without the members of lists.
    pub fn brief(&self) -> String {
        one_line(&self.text(true))
    }

    fn text(&self, is_brief: bool) -> String {
        let spans = self.0.iter().map(|span| match span {
            Span::Text(text) => text.clone(),
            Span::Code(code) => format!("`{code}`"),
            Span::List(_, noun) if is_brief => format!("a listed {noun}"),
            Span::List(members, _) => members.text(is_brief),
        });
        spans.collect()
    }
}

/// `text` as it can stand in a comment.
pub fn one_line(text: &str) -> String {
    gatewright_eval::text::visible(&text.split_whitespace().collect::<Vec<_>>().join(" "))
        .replace(['\u{fffe}', '\u{ffff}'], "")
}

pub fn code(text: impl Into<String>) -> Phrase {
    Phrase(vec![Span::Code(text.into())])
}

/// `a`, `a or b`, `a, b or c`.
fn joined(parts: impl IntoIterator<Item = Phrase>, last: &str) -> Phrase {
    let parts: Vec<_> = parts.into_iter().collect();
    let count = parts.len();
    let separated = parts.into_iter().enumerate().flat_map(|(index, part)| match index {
        0 => part.0,
        _ if index + 1 == count => phrase![last, part].0,
        _ => phrase![", ", part].0,
    });
    Phrase(separated.collect())
}

fn either<'w>(words: impl IntoIterator<Item = &'w String>) -> Phrase {
    joined(words.into_iter().map(code), " or ")
}

/// As [`either`], for a list that generated code shows itself.
fn listed(words: &[String], noun: &'static str) -> Phrase {
    Phrase(vec![Span::List(some_of(words), noun)])
}

/// As [`either`], with only the first members of a long list.
fn some_of(words: &[String]) -> Phrase {
    if words.len() <= MAX_LISTED {
        return either(words);
    }
    let first = joined(words[..FIRST_LISTED].iter().map(code), ", ");
    phrase![first, format!(" or one of {} more", words.len() - FIRST_LISTED)]
}

/// A minute of the day, as `09:30`.
pub fn hour(minute: u16) -> String {
    format!("{:02}:{:02}", minute / 60, minute % 60)
}

fn schedule(schedule: &Schedule) -> Phrase {
    let days = schedule
        .days
        .contains(&false)
        .then(|| phrase![" on a ", joined(schedule.day_names().map(Phrase::from), " or ")]);
    let (from, to) = schedule.minutes;
    let hours =
        ((from, to) != (0, MINUTES_A_DAY)).then(|| format!(" from {} until {}", hour(from), hour(to)));
    phrase![days.unwrap_or_default(), hours.unwrap_or_default(), " by the clocks of ", code(&schedule.zone)]
}

fn source(Source { select, conversions }: &Source) -> Phrase {
    phrase![selected(select), converted(conversions)]
}

fn converted(conversions: &[Conversion]) -> Phrase {
    if conversions.is_empty() {
        Phrase::default()
    } else {
        phrase![" (", joined(conversions.iter().map(conversion), ", "), ")"]
    }
}

fn sql(Sql { dialects, kinds, functions, tables }: &Sql) -> Phrase {
    let kinds = joined(kinds.iter().map(|kind| code(kind.keyword().to_uppercase())), " or ");
    let dialects = joined(dialects.iter().map(|dialect| dialect.title().into()), " and ");
    let functions = if functions.is_empty() {
        Phrase::default()
    } else {
        phrase![" and ", listed(functions, "function")]
    };
    let tables = tables.as_ref().map(|tables| phrase![", and names no table but ", listed(tables, "one")]);
    phrase![
        "is one ",
        kinds,
        " statement in ",
        dialects,
        " that calls only harmless functions",
        functions,
        tables.unwrap_or_default()
    ]
}

pub fn allowed(allow: &Allow) -> Phrase {
    match allow {
        Allow::Nobody => "nobody".into(),
        Allow::Everyone => "everyone".into(),
        Allow::Groups(groups) => phrase!["members of ", listed(groups, "group")],
    }
}

pub fn scope(scope: &Scope) -> Phrase {
    match scope {
        Scope::Everything => "every tool, prompt and resource".into(),
        Scope::Tools(list) => tools(list),
        Scope::PromptsAndResources => "prompts and resources".into(),
    }
}

pub fn tools(list: &ToolList) -> Phrase {
    let kinds = [
        (NameKind::Exact, "named "),
        (NameKind::Suffix, "ending in "),
        (NameKind::Prefix, "starting with "),
        (NameKind::Word, "with the word "),
        (NameKind::Glob, "matching "),
    ];
    let forms = kinds.into_iter().filter_map(|(wanted, lead)| {
        let names: Vec<_> =
            list.names.iter().filter(|(kind, _)| *kind == wanted).map(|(_, name)| name).collect();
        (!names.is_empty()).then(|| phrase![lead, either(names)])
    });
    let server = if list.servers.is_empty() {
        Phrase::default()
    } else {
        phrase!["of the server ", either(&list.servers), " "]
    };
    let except = list.except.as_ref().map_or(Phrase::default(), |except| phrase![", except ", tools(except)]);
    phrase!["tools ", server, joined(forms, ", or "), except]
}

/// A path as a spec writes it.
pub fn path(path: &Path) -> String {
    let mut text = String::new();
    for step in path {
        let dot = if text.is_empty() { "" } else { "." };
        text += &match step {
            Step::Key(key) if key.contains(['.', '[', ']', '*']) => format!("[\"{key}\"]"),
            Step::Key(key) | Step::Glob(key) => format!("{dot}{key}"),
            Step::Children if text.is_empty() => "*".to_owned(),
            Step::Children => "[*]".to_owned(),
            Step::Leaves | Step::Objects => format!("{dot}**"),
            Step::Names => String::new(),
        };
    }
    if text.is_empty() { ".".to_owned() } else { text }
}

fn selected(select: &Select) -> Phrase {
    let paths = joined(select.paths.iter().map(|steps| code(path(steps))), " or ");
    let place = match select.root {
        Root::Results => return "the response's JSON".into(),
        Root::Texts => return "the response's texts".into(),
        Root::Failure => return "the cause of the tool's failure".into(),
        Root::Member if select.paths == [Path::new()] => return "the member".into(),
        Root::Args => "argument ",
        Root::Claims => "claim ",
        Root::Member => "field ",
    };
    let is_names = select.paths.iter().any(|path| path.last() == Some(&Step::Names));
    let first = if select.stops_at_first { ", whichever first has a value" } else { "" };
    phrase![if is_names { "the key names in " } else { "" }, place, paths, first]
}

fn split_at(split: &Split<String>) -> Phrase {
    match split {
        Split::At(separators) => phrase!["split at ", code(separators)],
        Split::Recipients => "split into addresses".into(),
    }
}

fn conversion(conversion: &Conversion) -> Phrase {
    match conversion {
        Conversion::Trim => "trimmed".into(),
        Conversion::Lower | Conversion::LowerStrictly => "in lower case".into(),
        Conversion::Name => "without case or separators".into(),
        Conversion::OneLine => "with no line break".into(),
        Conversion::Time(forms) if *forms == TimeForm::ALL => "as a time".into(),
        Conversion::Time(forms) => {
            phrase!["as a time in the form ", joined(forms.iter().map(|form| code(form.name())), " or ")]
        }
        Conversion::Number => "as a number".into(),
        Conversion::Split(split) => split_at(split),
        Conversion::WithWords => "whole and word by word".into(),
        Conversion::Extract(regex) => phrase!["each match of ", code(regex.source())],
        Conversion::EmailDomain => "as its email domain".into(),
        Conversion::UrlHost => "as its URL host".into(),
        Conversion::WithNormalForms => "in any spelling of its address".into(),
        Conversion::WithoutDetours => phrase!["with no ", code("..")],
        Conversion::FoldPath => "without case".into(),
        Conversion::AbsolutePath => "as an absolute path".into(),
        Conversion::Replace(_) => "in any Unicode form".into(),
        Conversion::Path => "resolved".into(),
        Conversion::SqlComments => "without SQL comments".into(),
        Conversion::Product([a, b]) => phrase![code(a), " times ", code(b)],
        Conversion::Count => "counted".into(),
        Conversion::Sum => "summed".into(),
    }
}

fn test(test: &Test) -> Phrase {
    let (name, operand) = test.parts();
    let operand = match operand {
        Operand::Values(ids) => listed(ids, "value"),
        Operand::Texts(texts) => listed(texts, "text"),
        Operand::Domains(domains) => {
            Phrase(vec![Span::List(phrase!["the domain ", some_of(domains)], "domain")])
        }
        Operand::Folders(folders) => listed(folders, "folder"),
        Operand::Patterns(regexes) => {
            listed(&Vec::from_iter(regexes.iter().map(|regex| regex.source().to_owned())), "pattern")
        }
        Operand::Number(bound) => bound.into(),
        Operand::Moment(moment) => code(time::text(moment)),
        Operand::Duration(length) => phrase![code(time::duration_text(length)), " of now"],
        Operand::Sql(own) => return sql(own),
        Operand::Bounded(groups) => {
            let group = |Bounded { side, texts, rest }: &Bounded| {
                let verb = match side {
                    Side::Start => "starts with ",
                    Side::End => "ends with ",
                    Side::Anywhere => "contains ",
                };
                phrase![
                    verb,
                    listed(texts, "text"),
                    if rest.is_some() { " as a whole host, address or folder" } else { "" }
                ]
            };
            return joined(groups.iter().map(group), " or ");
        }
        Operand::Source(comparison, other) => {
            let is_time =
                other.conversions.iter().any(|conversion| matches!(conversion, Conversion::Time(_)));
            let verb = match comparison {
                Comparison::Equals => "equals ",
                Comparison::In => "is among the values of ",
                Comparison::StartsWith => "starts with ",
                Comparison::EndsWith => "ends with ",
                Comparison::Contains => "contains ",
                Comparison::Under => "is under ",
                Comparison::AtLeast if is_time => "is at or after ",
                Comparison::AtLeast => "is at least ",
                Comparison::AtMost => "is at most ",
                Comparison::Below => "is before ",
            };
            return phrase![verb, source(other)];
        }
        Operand::Classes(classes) => {
            phrase!["something of the class ", either(classes.iter().map(|class| &class.name))]
        }
    };
    phrase![name.replace('_', " "), " ", operand]
}

fn values(values: &Values) -> Phrase {
    let subject = phrase![selected(&values.select), converted(&values.conversions)];
    let tests = joined(values.tests.iter().map(test), " and ");
    match values.reading {
        _ if values.select.root == Root::Failure => "the tool failed".into(),
        Reading::Any if values.tests.is_empty() => phrase![subject, " is present or unreadable"],
        _ if values.tests.is_empty() => phrase![subject, " is present"],
        Reading::Any => phrase!["some value of ", subject, " is unreadable or ", tests],
        Reading::Every => phrase![subject, " is present and every value ", tests],
        Reading::EveryPresent => phrase![subject, " is absent or every value ", tests],
    }
}

pub fn condition(whole: &Condition) -> Phrase {
    let nested = |part: &Condition| match part {
        Condition::Groups { .. } | Condition::Not(_) => condition(part),
        _ => phrase!["(", condition(part), ")"],
    };
    match whole {
        Condition::Not(inner) => match &**inner {
            Condition::Groups { groups, is_certain: true } => {
                phrase!["the caller is not known to be in ", listed(groups, "group")]
            }
            Condition::Groups { groups, is_certain: false } => {
                phrase!["the caller is known not to be in ", listed(groups, "group")]
            }
            Condition::Before(own) => {
                phrase!["the call is made at or after ", code(time::text(Moment::At(*own)))]
            }
            _ => phrase!["it is not so that ", nested(inner)],
        },
        Condition::All(parts) => joined(parts.iter().map(nested), " and "),
        Condition::Any(parts) => joined(parts.iter().map(nested), " or "),
        Condition::Groups { groups, is_certain: true } => {
            phrase!["the caller is in ", listed(groups, "group")]
        }
        Condition::Groups { groups, is_certain: false } => {
            phrase!["the caller is or may be in ", listed(groups, "group")]
        }
        Condition::Before(own) => phrase!["the call is made before ", code(time::text(Moment::At(*own)))],
        Condition::During { schedule: own, .. } => phrase!["the call is made", schedule(own)],
        Condition::Values(tested) => values(tested),
        Condition::Each { select, reading, body } => {
            let (lead, tail) = match reading {
                Reading::Any => ("some member of ", " is unreadable or has "),
                Reading::Every => ("there is a member of ", " and every one has "),
                Reading::EveryPresent => ("every member of ", " has "),
            };
            phrase![lead, selected(select), tail, nested(body)]
        }
        Condition::HoldsMask(masks) => {
            let tokens = masks.tokens.iter().filter_map(|spellings| spellings.first()).map(code);
            let patterns =
                masks.patterns.iter().map(|pattern| phrase!["a match of ", code(pattern.source())]);
            phrase![
                "an argument holds ",
                Phrase(vec![Span::List(joined(tokens.chain(patterns), " or "), "token or mask")])
            ]
        }
        Condition::UnreadableResults(_) => "the response has content but no JSON".into(),
    }
}

/// "if C", or "unless C" for a negation.
fn if_clause(lead: &str, whole: &Condition) -> Phrase {
    match whole {
        Condition::Not(inner) => phrase!["unless ", condition(inner)],
        _ => phrase![lead, condition(whole)],
    }
}

/// When a rule applies, apart from its tools: one clause for each part of its guard.
pub fn guard(rule: &Rule) -> Vec<Phrase> {
    let parts = rule.when.conjuncts();
    parts.iter().map(|part| if_clause("only when ", part)).collect()
}

/// What a rule does, starting with a verb in lower case.
pub fn action(action: &Action) -> Phrase {
    let Edit { site, operation, notice } = match action {
        Action::Admit => return "admits the tool".into(),
        Action::Deny { condition, .. } if condition.is_always() => return "denies the call".into(),
        Action::Deny { condition, .. } => return phrase!["denies the call ", if_clause("if ", condition)],
        Action::Edit { edit, .. } => edit,
    };
    let site = match site {
        Site::Payload => "the whole response".into(),
        Site::Args(steps) if steps.is_empty() => "all arguments".into(),
        Site::Args(steps) => phrase!["argument ", code(path(steps))],
        Site::Results(steps) => phrase![code(path(steps)), " in the response's JSON"],
    };
    let done = match operation {
        Operation::Set(value) => phrase!["sets ", site, " to ", code(value)],
        Operation::Default(value) => phrase!["sets ", site, " to ", code(value), " if it is absent"],
        Operation::Copy { source: own, is_default } => {
            phrase!["sets ", site, " to ", source(own), if *is_default { " if it is absent" } else { "" }]
        }
        Operation::ClampTime(bounds) => {
            let cases = [
                (bounds.earliest, " for an earlier time"),
                (bounds.latest, " for a later time"),
                (bounds.default, " for an absent or unreadable one"),
            ];
            let cases =
                cases.into_iter().filter_map(|(moment, case)| Some(phrase![code(time::text(moment?)), case]));
            phrase!["limits ", site, ": ", joined(cases, ", and ")]
        }
        Operation::Remove => phrase!["removes ", site],
        Operation::DropNonText => "drops each block that is not text".into(),
        Operation::DropStructured => "drops the structured content".into(),
        Operation::Clamp { min, max, invalid } => {
            let above = max.as_ref().map(|max| format!("{max} for a number above {max}"));
            let below = min.as_ref().map(|(min, below)| format!("{below} for a number below {min}"));
            let cases = above.into_iter().chain(below).chain([format!("{invalid} for what is not a number")]);
            phrase!["limits ", site, ": ", joined(cases.map(Phrase::from), ", and ")]
        }
        Operation::Truncate(max) => phrase!["cuts ", site, format!(" to {max} members or characters")],
        Operation::Filter { split, drops } => {
            let split = split.as_ref().map_or(Phrase::default(), |split| phrase![" (", split_at(split), ")"]);
            phrase!["drops each member of ", site, split, " ", if_clause("if ", drops)]
        }
        Operation::Wrap { before, after, .. } => phrase![
            "rewrites ",
            site,
            " as ",
            code(format!("{before}{{value}}{after}")),
            ", if its quotes and brackets balance"
        ],
        Operation::Redact(classes) => {
            let (own, named): (Vec<_>, Vec<_>) =
                classes.iter().partition(|class| class.name == "keys" && class.patterns.is_empty());
            let keys = own.iter().map(|class| {
                phrase!["the values of the keys ", joined(class.keys.iter().map(code), " and ")]
            });
            let names = joined(named.iter().map(|class| code(&class.name)), " and ");
            // A long list has a place of its own on a page, and in generated code.
            let names = if named.len() > 6 { Phrase(vec![Span::List(names, "class")]) } else { names };
            let masked = joined((!named.is_empty()).then_some(names).into_iter().chain(keys), " and ");
            let by = if classes.iter().any(|class| class.pseudonym.is_some()) {
                ", by pseudonyms if there is a key"
            } else {
                ""
            };
            let excepted = classes.first().filter(|class| !class.except_keys.is_empty());
            let excepted =
                excepted.map(|class| phrase![", except under the key ", either(&class.except_keys)]);
            phrase!["masks ", masked, " in ", site, by, excepted.unwrap_or_default()]
        }
    };
    notice
        .iter()
        .fold(done, |done, (key, value)| phrase![done, ", and then sets ", code(key), " to ", code(value)])
}

/// How a class finds what it masks.
pub fn detection(class: &Class) -> Phrase {
    let within = class
        .within
        .iter()
        .map(|own| phrase![code(own.pattern.source()), " within ", code(own.region.source())]);
    let patterns: Vec<_> = class.patterns.iter().map(Regex::source).map(code).chain(within).collect();
    let patterns = (!patterns.is_empty()).then(|| joined(patterns, " or "));
    let labels = (!class.labels.is_empty()).then(|| phrase!["after the label ", either(&class.labels)]);
    let check = class.check.map(|check| match check {
        Check::Luhn => "with a valid Luhn digit".into(),
        Check::Iban => "with valid IBAN check digits".into(),
        Check::Verhoeff => "with a valid Verhoeff digit".into(),
    });
    let except = (!class.except.is_empty()).then(|| "with exceptions".into());
    let keys = (!class.keys.is_empty()).then(|| phrase!["the value of the key ", either(&class.keys)]);
    let not_keys = (!class.not_keys.is_empty()).then(|| phrase!["but not of ", either(&class.not_keys)]);
    joined([patterns, labels, check, keys, not_keys, except].into_iter().flatten(), ", ")
}

pub fn mask(mask: &Mask) -> Phrase {
    match mask {
        Mask::Token(token) => code(&**token),
        Mask::Keep { first, last } => {
            format!("stars, with the first {first} and last {last} characters kept").into()
        }
    }
}
