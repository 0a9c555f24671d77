//! What formulas are made of.
//!
//! A formula is about a call, or about one item of a [`Collection`]. [`Atom::Some`] leads from the one to the other.

use std::sync::Arc;

use gatewright_policy::{
    Approver, Class, Conversion, Edit, Identity, Limit, Millis, Path, Regex, Schedule, Select, Test,
};
use indexmap::IndexMap;

use super::formula::{Formula, Formulas, Node};

/// A call names its tool in up to three fields.
pub const NAMES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Atom {
    Call(Fact),
    /// About the name in one of the [`NAMES`] places, which is not empty.
    Name(usize, NameTest),
    /// About the claim at this path, which lists the caller's groups.
    Groups(Vec<String>, GroupTest),
    Clock(ClockTest),
    Host(HostTest),
    /// An item of the collection satisfies the formula.
    Some(CollectionId, Formula),
    /// Beside its values, the collection has this.
    Has(CollectionId, Gap),
    Value(ValueTest),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The input says that it is a response, and not that it is a request.
    Response,
    /// Unless it is a response, the input names both directions or none.
    Undirected,
    Tool,
    Unnamed,
    /// Unless the tool is unnamed, it has a further name in this place.
    HasName(usize),
    /// The call is to a tool with just this name.
    ToolIs(String),
    UnreadableArguments,
    UnreadableResults(Vec<Path>),
    /// A string or key in the arguments has a match.
    Holds(Regex),
    /// The last of these edits cannot be applied to what the others have left.
    Refuses(Arc<[Rewrite]>),
    /// These edits change both the arguments and the payload.
    ChangesBoth(Arc<[Rewrite]>),
}

/// All that decides what one step of a policy's edits does to a call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rewrite {
    /// When it runs.
    pub guard: Formula,
    /// A redaction's classes are not in here.
    pub edit: Arc<Edit>,
    /// For a redaction, each class with when it is searched for.
    pub classes: Vec<(Arc<Class>, Formula)>,
    /// For a filter, when it drops a member.
    pub drops: Formula,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum NameTest {
    Plain,
    Matches {
        pattern: Arc<str>,
        /// Whether it is for the name with `_` between its camelCase words.
        is_for_words: bool,
        /// A text that every match holds.
        needle: Arc<str>,
        /// What every match ends with, if `_` stands for any separator. It may be empty.
        ending: Arc<str>,
    },
}

impl NameTest {
    pub fn ending(&self) -> &str {
        if let Self::Matches { ending, .. } = self { ending } else { "" }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum GroupTest {
    Lists(String),
    /// The name is in lower case.
    ListsInAnyCase(String),
    /// It is missing, or leaves doubt about every group that it does not list.
    Unreadable,
    OneString,
    /// It is one string with the group among its words.
    Mentions(String),
    MentionsInAnyCase(String),
    /// It is the list of just these, or is missing.
    Is(Option<Vec<String>>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ClockTest {
    Before(Millis),
    During(Schedule),
    UnknownZone(String),
}

/// What the host supplies. Marks are named by their keys.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum HostTest {
    HasState,
    Marked(String),
    UnreadableMark(String),
    Overflows(Limit),
    Approved { rule: String, by: Approver, expires_in: Millis },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Gap {
    Unreadable,
    /// A list member without the rest of these paths, as they are spelt.
    Lacking(Vec<Path>),
    /// A null or an empty list, which gives a total something to count.
    Nothing,
    /// The same, at keys that are spelt as in the spec.
    ExactNothing,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ValueTest {
    /// Each key on the way to it was spelt as in these paths.
    Exact(Vec<Path>),
    HasText,
    Number,
    Integer,
    Converts(Conversion),
    /// It has a text, which passes. A restriction reads a few tests more widely.
    Passes {
        test: Test,
        restricts: bool,
    },
    /// As a time, it is at least this far after now.
    Since(Millis),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CollectionId(usize);

/// Items that a condition goes through. The model knows of no relation between two collections.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Collection {
    Values(Select),
    /// What `each` goes through.
    Members(Select),
    /// What a conversion makes of a value.
    Converted(Conversion),
    /// The count or sum that the last conversion gives, either if there are values or if there are none.
    Total {
        select: Select,
        conversions: Vec<Conversion>,
        has_values: bool,
    },
}

impl Collection {
    /// Whether it has exactly one item wherever a formula looks at it.
    pub fn is_single(&self) -> bool {
        match self {
            Self::Values(_) | Self::Members(_) => false,
            Self::Converted(conversion) => !expands(conversion),
            Self::Total { .. } => true,
        }
    }
}

/// Whether the conversion may make several values of one.
fn expands(conversion: &Conversion) -> bool {
    match conversion {
        Conversion::Split(_)
        | Conversion::WithWords
        | Conversion::Extract(_)
        | Conversion::WithNormalForms => true,
        Conversion::Trim
        | Conversion::Lower
        | Conversion::LowerStrictly
        | Conversion::Name
        | Conversion::OneLine
        | Conversion::Number
        | Conversion::Time(_)
        | Conversion::EmailDomain
        | Conversion::UrlHost
        | Conversion::WithoutDetours
        | Conversion::Path
        | Conversion::FoldPath
        | Conversion::AbsolutePath
        | Conversion::Replace(_)
        | Conversion::SqlComments
        | Conversion::Product(_)
        | Conversion::Count
        | Conversion::Sum => false,
    }
}

impl Atom {
    pub fn groups(identity: &Identity<Vec<String>>, test: GroupTest) -> Self {
        Self::Groups(identity.claim.clone(), test)
    }

    /// Its truth in an ordinary call, if that is always the same.
    pub fn ordinarily(&self) -> Option<bool> {
        match self {
            Self::Name(_, NameTest::Plain)
            | Self::Host(HostTest::HasState)
            | Self::Value(ValueTest::Exact(_) | ValueTest::HasText) => Some(true),
            Self::Call(Fact::Undirected | Fact::Unnamed | Fact::HasName(_) | Fact::UnreadableArguments)
            | Self::Call(Fact::UnreadableResults(_) | Fact::Refuses(_) | Fact::ChangesBoth(_))
            | Self::Groups(_, GroupTest::Unreadable | GroupTest::OneString)
            | Self::Groups(_, GroupTest::Mentions(_) | GroupTest::MentionsInAnyCase(_))
            | Self::Host(HostTest::UnreadableMark(_))
            | Self::Clock(ClockTest::UnknownZone(_))
            | Self::Has(_, Gap::Unreadable | Gap::Lacking(_)) => Some(false),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Store {
    pub formulas: Formulas<Atom>,
    /// By its standard spelling, each as it was first written, with what is true of all its items.
    collections: IndexMap<Collection, (Collection, Formula)>,
}

impl Store {
    pub fn add(&mut self, collection: Collection, domain: Formula) -> CollectionId {
        self.add_as(collection.clone(), collection, domain)
    }

    /// For a collection that has the same items as `standard`.
    pub fn add_as(&mut self, standard: Collection, written: Collection, domain: Formula) -> CollectionId {
        let entry = self.collections.entry(standard);
        let id = CollectionId(entry.index());
        entry.or_insert((written, domain));
        id
    }

    pub fn collection(&self, id: CollectionId) -> &Collection {
        &self.collections[id.0].0
    }

    pub fn domain(&self, id: CollectionId) -> Formula {
        self.collections[id.0].1
    }

    /// Those of `literals` that are atoms or their negations, each with its atom.
    pub fn atoms<'s>(&'s self, literals: &[Formula]) -> impl Iterator<Item = (Formula, &'s Atom)> {
        literals.iter().filter_map(|&literal| match self.formulas.node(literal) {
            Node::Atom(atom) => Some((literal, atom)),
            Node::All(_) => None,
        })
    }
}
