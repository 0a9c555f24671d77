//! Words for the values that a condition selects and converts.

use gatewright_policy::{Conversion, Path, Root, Select, Source, Split, Step, TimeForm};
use indexmap::IndexSet;

use super::phrase::{List, Phrase, Span, Term, code, either, joined, phrase};

/// What a path from [`Root::Member`] starts at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    /// An item that the sentence has just named.
    Item,
    Response,
    Texts,
    /// The test is worded alone, without what encloses it.
    Unknown,
}

/// The values of one test.
pub(super) struct Subject<'s> {
    pub select: &'s Select,
    pub conversions: &'s [Conversion],
    pub within: Within,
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

/// The paths of `select`. The readings of one claim's dotted name count once.
pub(super) fn paths(select: &Select) -> Vec<String> {
    let written = |steps: &Path| {
        let undotted = steps.iter().flat_map(|step| match step {
            Step::Key(key) if select.root == Root::Claims => {
                key.split('.').map(|part| Step::Key(part.to_owned())).collect()
            }
            _ => vec![step.clone()],
        });
        path(&undotted.collect())
    };
    select.paths.iter().map(written).collect::<IndexSet<_>>().into_iter().collect()
}

pub(super) fn split_at(split: &Split<String>) -> Phrase {
    match split {
        Split::At(separators) => {
            phrase!["split at ", either(&Vec::from_iter(separators.chars().map(String::from)))]
        }
        Split::Recipients => "split into addresses".into(),
    }
}

pub(super) fn source(Source { select, conversions }: &Source, within: Within) -> Phrase {
    Subject { select, conversions, within }.words("any")
}

/// Whether the conversion makes several values of one.
fn multiplies(conversion: &Conversion) -> bool {
    matches!(conversion, Conversion::Split(_) | Conversion::Extract(_))
}

fn totals(conversion: &Conversion) -> bool {
    matches!(conversion, Conversion::Count | Conversion::Sum)
}

impl Subject<'_> {
    /// Whether the values are the parts, matches or key names of something, and so have a noun of their own.
    pub fn has_noun(&self) -> bool {
        let last = self.conversions.iter().rfind(|own| multiplies(own) || totals(own));
        last.map_or_else(|| self.noun().is_some(), multiplies)
    }

    /// Whether the words speak of several values.
    pub fn is_many(&self) -> bool {
        self.has_noun() || (self.lists_paths() && !self.conversions.iter().any(totals))
    }

    /// A count has a value even if nothing is there.
    pub fn is_count(&self) -> bool {
        self.conversions.contains(&Conversion::Count)
    }

    fn lists_paths(&self) -> bool {
        paths(self.select).len() > 1 && !self.select.stops_at_first
    }

    fn noun(&self) -> Option<&'static str> {
        let mut steps = self.select.paths.iter().flatten();
        if self.within == Within::Texts && self.select.root == Root::Member {
            Some("text")
        } else if steps.clone().any(|step| *step == Step::Names) {
            Some("key name")
        } else {
            steps.any(|step| !matches!(step, Step::Key(_))).then_some("value")
        }
    }

    /// Where the values are, with `conjunction` between the paths.
    pub fn place(&self, conjunction: &'static str) -> Phrase {
        let (whole, owner) = match (self.select.root, self.within) {
            (Root::Failure, _) => return "the cause of the tool's failure".into(),
            (Root::Texts, _) | (Root::Member, Within::Texts) => return "the response".into(),
            (Root::Args, _) => ("the arguments", Phrase::default()),
            (Root::Claims, _) => {
                ("the caller's claims", phrase!["the caller's ", Span::Term("claim", Term::Claim), " "])
            }
            (Root::Results, _) | (Root::Member, Within::Response) => {
                ("the response", "the response's ".into())
            }
            (Root::Member, Within::Item) => ("it", "its ".into()),
            (Root::Member, Within::Unknown) => ("the item", "the field ".into()),
        };
        let paths = paths(self.select);
        match Vec::from_iter(paths.iter().map(String::as_str))[..] {
            ["." | "**"] => whole.into(),
            ["*"] => phrase!["the top level of ", whole],
            _ if self.select.stops_at_first => {
                phrase!["the first of ", owner, List::of(&paths, "and"), " that is given"]
            }
            _ => phrase![owner, List::of(&paths, conjunction)],
        }
    }

    /// The values. If they are many, `determiner` (`any`, `every`, `a` or `no`) says how many are meant.
    pub fn words(&self, determiner: &'static str) -> Phrase {
        let total = self.conversions.iter().rposition(totals);
        let outermost = self.conversions.iter().rposition(multiplies);
        // What is counted or summed stands in the plural.
        let some = |noun: &str, index: Option<usize>| match total {
            Some(at) if total > index => {
                let article = if self.conversions[at] == Conversion::Sum { "the " } else { "" };
                format!("{article}{noun}{}", if noun.ends_with(['s', 'h']) { "es" } else { "s" })
            }
            _ => format!("{} {noun}", if index == outermost { determiner } else { "any" }),
        };
        let mut words = match (self.noun(), determiner) {
            _ if outermost.is_some() && self.noun() != Some("key name") => self.place("or"),
            (Some(noun), _) if outermost.is_some() => phrase!["a ", noun, " in ", self.place("or")],
            (Some(noun), _) => phrase![some(noun, None), " in ", self.place("or")],
            (None, _) if total.is_some() => self.place("and"),
            (None, "every") if self.lists_paths() => phrase!["each of ", self.place("and")],
            (None, _) if self.lists_paths() => phrase!["any of ", self.place("or")],
            (None, _) => self.place("or"),
        };
        for (index, conversion) in self.conversions.iter().enumerate() {
            words = match conversion {
                Conversion::Split(Split::Recipients) => phrase![some("address", Some(index)), " in ", words],
                Conversion::Split(split) => {
                    phrase![some("part", Some(index)), " of ", words, " (", split_at(split), ")"]
                }
                Conversion::Extract(regex) => {
                    phrase![some("match", Some(index)), " of ", code(regex.source()), " in ", words]
                }
                Conversion::EmailDomain => phrase!["the domain of ", words],
                Conversion::UrlHost => phrase!["the host of ", words],
                Conversion::SqlComments => phrase![words, " without its SQL comments"],
                Conversion::Product([a, b]) => {
                    phrase![code(a), " times ", code(b), " for each item of ", words]
                }
                Conversion::Count if self.has_noun_before(index) => phrase!["the number of ", words],
                Conversion::Count => phrase!["the number of values in ", words],
                Conversion::Sum => phrase!["the sum of ", words],
                Conversion::Trim
                | Conversion::Lower
                | Conversion::LowerStrictly
                | Conversion::Name
                | Conversion::OneLine
                | Conversion::Number
                | Conversion::Time(_)
                | Conversion::WithWords
                | Conversion::WithNormalForms
                | Conversion::WithoutDetours
                | Conversion::Path
                | Conversion::FoldPath
                | Conversion::AbsolutePath
                | Conversion::Replace(_) => words,
            };
        }
        words
    }

    fn has_noun_before(&self, index: usize) -> bool {
        Subject { conversions: &self.conversions[..index], ..*self }.has_noun()
    }

    /// How the values are read, in brackets, as far as [`words`](Self::words) does not say.
    pub fn manner(&self, is_tested: bool, has_other_spellings: bool) -> Option<Phrase> {
        let spelling = || Phrase::from(Span::Term("however it is spelt", Term::Spelling));
        let manners = self.conversions.iter().filter_map(|conversion| match conversion {
            Conversion::Lower | Conversion::LowerStrictly if is_tested => Some("ignoring case".into()),
            Conversion::Name if is_tested => Some("ignoring case and separators".into()),
            Conversion::Number if !is_tested => Some("as a number".into()),
            Conversion::Time(forms) if *forms != TimeForm::ALL => {
                Some(phrase!["written as ", either(&Vec::from_iter(forms.iter().map(|form| form.name())))])
            }
            Conversion::Time(_) if !is_tested => Some("as a time".into()),
            Conversion::WithWords => Some("whole or in any of its words".into()),
            Conversion::WithNormalForms | Conversion::FoldPath => Some(spelling()),
            Conversion::WithoutDetours => Some(phrase!["with no ", code(".."), " in its path"]),
            Conversion::Path => Some(phrase!["once ", code(".."), " is resolved"]),
            Conversion::Lower
            | Conversion::LowerStrictly
            | Conversion::Name
            | Conversion::Number
            | Conversion::Time(_)
            | Conversion::Trim
            | Conversion::OneLine
            | Conversion::AbsolutePath
            | Conversion::Replace(_)
            | Conversion::Split(_)
            | Conversion::Extract(_)
            | Conversion::EmailDomain
            | Conversion::UrlHost
            | Conversion::SqlComments
            | Conversion::Product(_)
            | Conversion::Count
            | Conversion::Sum => None,
        });
        let mut manners: Vec<_> = manners.chain(has_other_spellings.then(spelling)).collect();
        manners.dedup();
        // Case is part of a spelling.
        if manners.contains(&spelling()) || self.conversions.contains(&Conversion::Name) {
            manners.retain(|manner| *manner != "ignoring case".into());
        }
        (!manners.is_empty()).then(|| phrase![" (", joined(manners, ", "), ")"])
    }
}
