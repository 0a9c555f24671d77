//! Prose that each output renders in its own way.

/// A longer list is named by its first members.
const MOST_LISTED: usize = 25;
const FIRST_LISTED: usize = 10;
/// The same, in an overview.
const MOST_GLANCED: usize = 4;
const FIRST_GLANCED: usize = 3;

/// Prose in which the user's own words are marked, so that each output can escape them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Phrase(pub Vec<Span>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Span {
    Text(String),
    Code(String),
    /// The name of a redaction class.
    Class(String),
    /// Words that the glossary explains.
    Term(&'static str, Term),
    List(List),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Term {
    Approval,
    Claim,
    Limit,
    Mark,
    Pseudonym,
    Spelling,
    State,
    Tier,
    Token,
    UnknownGroups,
    Unreadable,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct List {
    shown: Vec<Span>,
    count: usize,
    /// `and` or `or`.
    conjunction: &'static str,
    /// What to call the members where generated code lists them nearby.
    stand_in: Option<&'static str>,
}

/// A line, and the list that it introduces.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clause {
    pub line: Phrase,
    pub items: Vec<Clause>,
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Span::Text(text).into()
    }
}

impl From<Span> for Phrase {
    fn from(span: Span) -> Self {
        Self(vec![span])
    }
}

impl From<List> for Phrase {
    fn from(list: List) -> Self {
        Span::List(list).into()
    }
}

impl From<Option<Phrase>> for Phrase {
    fn from(phrase: Option<Self>) -> Self {
        phrase.unwrap_or_default()
    }
}

impl From<Phrase> for Clause {
    fn from(line: Phrase) -> Self {
        Self { line, items: Vec::new() }
    }
}

macro_rules! phrase {
    ($($part:expr),* $(,)?) => { Phrase([$(Phrase::from($part).0),*].into_iter().flatten().collect()) };
}
pub(super) use phrase;

impl Phrase {
    /// The phrase on one line, with code in backticks and no invisible character.
    pub fn plain(&self) -> String {
        one_line(&self.text(false))
    }

    /// As [`plain`](Self::plain), without the members of the lists that generated code shows itself.
    pub fn brief(&self) -> String {
        one_line(&self.text(true))
    }

    /// With only the first few members of each list.
    pub fn shortened(mut self) -> Self {
        for span in &mut self.0 {
            if let Span::List(list) = span
                && list.count > MOST_GLANCED
            {
                list.shown.truncate(FIRST_GLANCED);
            }
        }
        self
    }

    fn text(&self, is_brief: bool) -> String {
        let spans = self.0.iter().map(|span| match span {
            Span::Text(text) => text.clone(),
            Span::Term(text, _) => (*text).to_owned(),
            Span::Code(code) | Span::Class(code) => format!("`{code}`"),
            Span::List(List { stand_in: Some(words), .. }) if is_brief => (*words).to_owned(),
            Span::List(list) => list.phrase().text(is_brief),
        });
        spans.collect()
    }
}

impl List {
    /// Every one of `members`, however many they are.
    pub(super) fn whole(members: impl Iterator<Item = Span>, conjunction: &'static str) -> Self {
        let shown: Vec<_> = members.collect();
        Self { count: shown.len(), shown, conjunction, stand_in: None }
    }

    /// `words` as code, with only the first of many.
    pub fn of(words: &[impl AsRef<str>], conjunction: &'static str) -> Self {
        let shown = words.iter().take(if words.len() > MOST_LISTED { FIRST_LISTED } else { MOST_LISTED });
        let shown = shown.map(|word| Span::Code(word.as_ref().to_owned())).collect();
        Self { shown, count: words.len(), conjunction, stand_in: None }
    }

    pub(super) fn or_briefly(self, stand_in: &'static str) -> Self {
        Self { stand_in: Some(stand_in), ..self }
    }

    pub fn phrase(&self) -> Phrase {
        let more = (self.count > self.shown.len()).then(|| format!("{} more", self.count - self.shown.len()));
        let members = self.shown.iter().cloned().chain(more.map(Span::Text));
        joined(members.map(Phrase::from), &format!(" {} ", self.conjunction))
    }
}

impl Clause {
    /// The clause with `lead` before its line.
    pub(super) fn after(self, lead: impl Into<Phrase>) -> Self {
        Self { line: phrase![lead.into(), self.line], ..self }
    }

    /// With a full stop, unless a list follows.
    pub(super) fn ended(self) -> Self {
        if self.items.is_empty() { phrase![self.line, "."].into() } else { self }
    }

    /// The clause on one line, for where there is no room for a list.
    pub fn inline(&self) -> Phrase {
        let items = self
            .items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| phrase![if index == 0 { " (" } else { "; " }, item.inline()].0);
        phrase![self.line.clone(), Phrase(items.collect()), if self.items.is_empty() { "" } else { ")" }]
    }
}

/// `text` as it can stand in a comment.
pub fn one_line(text: &str) -> String {
    gatewright_eval::text::visible(&text.split_whitespace().collect::<Vec<_>>().join(" "))
        .replace(['\u{fffe}', '\u{ffff}'], "")
}

pub fn code(text: impl Into<String>) -> Phrase {
    Span::Code(text.into()).into()
}

/// `a`, `a or b`, `a, b or c`.
pub(super) fn joined(parts: impl IntoIterator<Item = Phrase>, last: &str) -> Phrase {
    let parts: Vec<_> = parts.into_iter().collect();
    let count = parts.len();
    let separated = parts.into_iter().enumerate().flat_map(|(index, part)| match index {
        0 => part.0,
        _ if index + 1 == count => phrase![last, part].0,
        _ => phrase![", ", part].0,
    });
    Phrase(separated.collect())
}

pub(super) fn either(words: &[impl AsRef<str>]) -> List {
    List::of(words, "or")
}

pub(super) fn unreadable() -> Span {
    Span::Term("unreadable", Term::Unreadable)
}
