//! What a policy means, with the spec's sugar gone. Every back end reads only this.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

pub use gatewright_eval::Direction;
use gatewright_eval::redact::{Check, Mask, Mend, Redactor};
pub use gatewright_eval::value::Reading;

use crate::example::Example;
use crate::regex::view::ViewRegex;
use crate::regex::{Node, Regex};
use crate::spec::Docs;
use crate::{Place, Source};

pub type Identity = gatewright_eval::Identity<Vec<String>>;
pub type Step = gatewright_eval::value::Step<String>;
pub type Path = Vec<Step>;

/// One Rego package and one evaluator: a spec, or a pipeline of several.
#[derive(Debug, Clone)]
pub struct Policy {
    /// `pipelines` for a pipeline.
    pub app: String,
    pub name: String,
    pub title: String,
    pub summary: Option<String>,
    pub docs: Docs,
    pub members: Vec<Member>,
    pub examples: Vec<Example>,
    /// The classes that the spec defines, and those that it uses from `gatewright.yaml`.
    pub own_classes: Vec<Arc<Class>>,
    /// Where the policy is named.
    pub place: Place,
    pub(crate) shortcut: OnceLock<Option<Shortcut>>,
}

/// The app under which pipelines are filed.
pub const PIPELINES: &str = "pipelines";

impl Policy {
    /// `app/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.app, self.name)
    }

    pub fn is_pipeline(&self) -> bool {
        self.app == PIPELINES
    }

    /// The parts of the Rego package's name.
    pub fn package(&self) -> Vec<String> {
        let direction = self
            .members
            .first()
            .filter(|_| !self.is_pipeline())
            .map(|member| direction_name(member.direction));
        [Some(&*self.app), direction, Some(&*self.name)]
            .into_iter()
            .flatten()
            .map(|part| part.replace('-', "_"))
            .collect()
    }

    pub fn source(&self) -> &Source {
        &self.place.source
    }

    pub fn rules(&self) -> impl Iterator<Item = (&Member, &Rule)> {
        self.members.iter().flat_map(|member| member.rules.iter().map(move |rule| (member, rule)))
    }

    /// Every class that a rule redacts or tests for, with repeats.
    pub fn classes(&self) -> Vec<&Arc<Class>> {
        let mut classes = Vec::new();
        for (_, rule) in self.rules() {
            if let Effect::Edit(Edit { operation: Operation::Redact(redaction), .. }) = &rule.effect {
                classes.extend(&redaction.classes);
            }
            for values in rule.conditions().into_iter().filter_map(Condition::values) {
                for test in &values.tests {
                    if let Test::Class(redaction) = test {
                        classes.extend(&redaction.classes);
                    }
                }
            }
        }
        classes
    }
}

pub fn direction_name(direction: Direction) -> &'static str {
    match direction {
        Direction::Ingress => "ingress",
        Direction::Egress => "egress",
    }
}

/// Lets a large pipeline skip, in one test, the members that cover other tools.
#[derive(Debug, Clone)]
pub struct Shortcut {
    /// Matches every name, or its words, that a tool-bound member covers.
    pub covered: Regex,
    /// The indices of the members that can act on any call.
    pub unbound: Vec<usize>,
}

/// What one spec contributes.
#[derive(Debug, Clone)]
pub struct Member {
    /// `app/name`.
    pub id: String,
    pub direction: Direction,
    pub identity: Identity,
    pub tiers: Vec<Tier>,
    /// The reason for denying a tool that no tier decides.
    pub otherwise: Option<Reason>,
    pub rules: Vec<Rule>,
    /// The lists of `sensitivity`, strictest first.
    pub sensitivity: Vec<(Sensitivity, Tools)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sensitivity {
    Low,
    Medium,
    High,
}

#[derive(Debug, Clone)]
pub struct Tier {
    pub name: String,
    pub tools: Tools,
    pub allow: Allow,
    pub reason: Reason,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Allow {
    Nobody,
    Everyone,
    Groups(Vec<String>),
}

/// A set of tools, as conditions on one name.
#[derive(Debug, Clone)]
pub struct Tools {
    /// For a restriction.
    pub wide: Condition,
    /// For a grant.
    pub narrow: Condition,
    /// As the spec lists them, for pages and for generating inputs.
    pub listed: ToolList,
}

#[derive(Debug, Clone, Default)]
pub struct ToolList {
    pub names: Vec<(NameKind, String)>,
    /// A name must start with one of these.
    pub servers: Vec<String>,
    /// An exact name may start with one of these.
    pub prefixes: Vec<String>,
    pub except: Option<Box<ToolList>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    Exact,
    Suffix,
    Prefix,
    Word,
    Glob,
}

#[derive(Debug, Clone)]
pub struct Rule {
    /// A spec's rule may become several with one name.
    pub name: String,
    pub tools: Option<Tools>,
    /// `when` and not `unless`.
    pub guard: Condition,
    pub effect: Effect,
    /// For a denial, or an edit that cannot be applied.
    pub reason: Reason,
}

impl Rule {
    /// Every condition in the rule, outer ones first, apart from those on the tool's name.
    pub fn conditions(&self) -> Vec<&Condition> {
        let mut all = vec![&self.guard];
        match &self.effect {
            Effect::Deny(condition)
            | Effect::Edit(Edit { operation: Operation::Filter { drops: condition, .. }, .. }) => {
                all.push(condition)
            }
            Effect::Edit(_) => {}
        }
        let mut next = 0;
        while let Some(condition) = all.get(next) {
            all.extend(condition.children());
            next += 1;
        }
        all
    }

    /// The values that the reason's `{value}` repeats.
    pub fn shown_values(&self) -> Option<&Values> {
        let Effect::Deny(condition) = &self.effect else { return None };
        let test = if let Condition::Not(inner) = condition { inner } else { condition };
        test.values().filter(|_| self.reason.0.contains(&Part::Value))
    }
}

#[derive(Debug, Clone)]
pub enum Effect {
    Deny(Condition),
    Edit(Edit),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reason(pub Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    Text(String),
    Tool,
    Value,
}

impl Reason {
    pub fn render(&self, tool: &str, value: &str) -> String {
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Tool => tool,
            Part::Value => value,
        });
        let mut text = String::with_capacity(parts.clone().map(str::len).sum());
        text.extend(parts);
        text
    }

    /// The reason with its placeholders, as a spec writes it.
    pub fn template(&self) -> String {
        self.render("{tool}", "{value}")
    }
}

#[derive(Debug, Clone)]
pub enum Condition {
    Not(Box<Condition>),
    /// True when empty.
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// The caller is in one of the groups. Unless `is_certain`, an unreadable claim counts too.
    Groups {
        groups: Vec<String>,
        is_certain: bool,
    },
    Values(Values),
    Each {
        select: Select,
        reading: Reading,
        body: Box<Condition>,
    },
    /// The call is for a prompt or a resource.
    NoTool,
    /// The response has content, but no JSON.
    UnreadableResults,
    /// The tool's name matches, in lower case and without invisible characters.
    /// Where `endings` are given, it does so exactly if `_` and the name, with `_` for each
    /// separator, end in one of them, or the name is empty.
    Name {
        regex: Regex,
        endings: Option<Vec<String>>,
    },
    /// As `Name`, with `_` between camelCase words.
    Words(Regex),
    /// The tool's name is only ASCII letters, digits and separators.
    PlainName,
}

impl Condition {
    pub const ALWAYS: Self = Self::All(Vec::new());

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts
            .into_iter()
            .flat_map(|part| if let Self::All(parts) = part { parts } else { vec![part] })
            .collect();
        if parts.len() == 1 { parts.swap_remove(0) } else { Self::All(parts) }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts
            .into_iter()
            .flat_map(|part| if let Self::Any(parts) = part { parts } else { vec![part] })
            .collect();
        if parts.len() == 1 { parts.swap_remove(0) } else { Self::Any(parts) }
    }

    pub fn negated(self) -> Self {
        if let Self::Not(inner) = self { *inner } else { Self::Not(Box::new(self)) }
    }

    pub fn is_always(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Not(inner) | Self::Each { body: inner, .. } => std::slice::from_ref(inner),
            Self::All(parts) | Self::Any(parts) => parts,
            _ => &[],
        }
    }

    /// The parts that must all hold.
    pub fn conjuncts(&self) -> &[Self] {
        if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    pub fn values(&self) -> Option<&Values> {
        if let Self::Values(values) = self { Some(values) } else { None }
    }

    /// Whether the condition reads the member of an enclosing `each` or `filter`.
    pub fn reads_member(&self) -> bool {
        match self {
            Self::Values(Values { select, .. }) | Self::Each { select, .. } => select.root == Root::Member,
            _ => self.children().iter().any(Self::reads_member),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Select {
    pub root: Root,
    pub paths: Vec<Path>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Args,
    Claims,
    /// The member of the nearest `each` or `filter`.
    Member,
    /// The response's JSON blocks. Only `Each` selects them, and with no path.
    Results,
}

/// Selected values, converted and tested. With no test, any value passes.
#[derive(Debug, Clone)]
pub struct Values {
    pub select: Select,
    pub conversions: Vec<Conversion>,
    pub tests: Vec<Test>,
    pub reading: Reading,
}

#[derive(Debug, Clone)]
pub enum Conversion {
    Trim,
    Lower,
    /// As `Lower`, but what would fold into ASCII is unreadable.
    LowerStrictly,
    Number,
    Split(String),
    /// Every match.
    Extract(Regex),
    /// The one match that there must be. `meaning` is for pages.
    Capture {
        regex: Regex,
        meaning: &'static str,
    },
    Path,
    SqlComments,
    Product([String; 2]),
    Count,
    Sum,
}

#[derive(Debug, Clone)]
pub enum Test {
    /// Sorted.
    In(Vec<String>),
    /// `verb` and `operands` say for pages what the spec wrote.
    Matches {
        regex: Regex,
        verb: &'static str,
        operands: Vec<String>,
    },
    AtLeast(String),
    AtMost(String),
    Class(Arc<Redaction>),
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub site: Site,
    pub operation: Operation,
    /// Keys, with JSON values, that the arguments or block gain if the edit changes them.
    pub notice: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Site {
    Args(Path),
    /// In each JSON block of the response.
    Results(Path),
    /// The whole response. Only redactions and drops have this site, and they cannot fail.
    Payload,
}

#[derive(Debug, Clone)]
pub enum Operation {
    /// Values are canonical JSON.
    Set(String),
    Default(String),
    Remove,
    /// `min` comes with what replaces a value below it.
    Clamp {
        min: Option<(String, String)>,
        max: Option<String>,
        invalid: String,
    },
    Truncate(usize),
    Filter {
        separators: Option<String>,
        drops: Condition,
    },
    Wrap {
        before: String,
        after: String,
        empty: Option<String>,
        tail: Option<Regex>,
    },
    Redact(Arc<Redaction>),
    DropNonText,
    DropStructured,
}

/// A redaction class, as one rule uses it.
#[derive(Debug, Clone)]
pub struct Class {
    pub name: String,
    pub description: Option<String>,
    /// The patterns as they were written, and as they were read.
    pub patterns: Vec<(String, Node)>,
    pub labels: Vec<String>,
    pub keys: Vec<String>,
    pub check: Option<Check>,
    pub except: Option<ViewRegex>,
    /// The patterns of `except`, as they were written.
    pub exceptions: Vec<String>,
    pub mask: Mask,
    pub samples: Vec<Sample>,
    /// The class on its own, for examples and explanations.
    pub(crate) alone: OnceLock<Arc<Redaction>>,
}

/// One of a class's `hits` or `misses`.
#[derive(Debug, Clone)]
pub struct Sample {
    pub text: String,
    pub is_hit: bool,
    pub place: Place,
}

/// What masks a list of classes.
#[derive(Debug)]
pub struct Redaction {
    pub classes: Vec<Arc<Class>>,
    pub stages: Vec<Stage>,
    pub redactor: Redactor,
}

/// One sweep of a value: either for keys or for patterns.
#[derive(Debug)]
pub struct Stage {
    pub passes: Vec<Pass>,
    pub mend: Mend,
    /// Keys, in lower case, whose value is replaced by the token.
    pub hidden: Option<(Regex, String)>,
}

impl Stage {
    /// Whether `key` counts as a label of its value.
    pub fn has_label(&self, key: &str) -> bool {
        self.passes.iter().flat_map(|pass| &pass.key).any(|label| label.pattern.is_match(key))
    }
}

/// The fields are those of the runtime's `Pass`.
#[derive(Debug, Clone)]
pub struct Pass {
    /// A name and a sentence on one line, for generated code.
    pub name: String,
    pub about: String,
    pub pattern: ViewRegex,
    pub mask: Mask,
    pub scope: Option<Scope>,
    pub key: Option<Regex>,
    pub check: Option<Check>,
    pub except: Option<ViewRegex>,
    pub pieces: Option<Pieces>,
}

/// Where a labelled pattern is sought: in the mask of `covered`, after `label`.
#[derive(Debug, Clone)]
pub struct Scope {
    pub label: Node,
    pub covered: Node,
    /// The two as one pattern.
    pub whole: ViewRegex,
    pub hints: Option<Hints>,
}

/// How Rego can find a label without a pattern's slow search of the whole text.
#[derive(Debug, Clone)]
pub struct Hints {
    /// Each label begins with one of these.
    pub stems: BTreeSet<String>,
    /// Or with one of these, where a backslash took its first letter.
    pub after_controls: BTreeSet<String>,
    /// The labels as they start a word wherever they stand.
    pub camel_case: Option<Node>,
    pub any_case: Node,
    pub member: Option<LabelledMember>,
}

/// A JSON member with a label for its key and one number for its value, which Rego can mask in one step.
#[derive(Debug, Clone)]
pub struct LabelledMember {
    /// From the label to the number.
    pub gap: Node,
    /// What shows that no list goes on after the number.
    pub end: Node,
    /// What follows any label that covers something, in a member or not.
    pub reach: Node,
}

/// The identifiers in a run of groups: each is up to `most_words` whole words.
#[derive(Debug, Clone)]
pub struct Pieces {
    /// Matches one at the start of a text.
    pub start: ViewRegex,
    pub most_words: usize,
}
