//! Policies and their rules.

use std::fmt;

use crate::{Class, Condition, Edit, Millis, Operation, Path, Record, Select, Test, ToolList, Values};

/// One Rego package and one evaluator: a spec, or a pipeline of several.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Policy {
    pub app: String,
    pub name: String,
    /// The parts of the Rego package's name.
    pub package: Vec<String>,
    /// Any member's denial wins, and their edits apply in this order.
    pub members: Vec<Member>,
}

impl Policy {
    /// `app/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.app, self.name)
    }

    /// Whether a tier or rule is only monitored.
    pub fn monitors(&self) -> bool {
        self.members.iter().any(|member| member.if_enforced.is_some())
    }

    /// The policy with its monitored tiers and rules in force.
    pub fn all_enforced(&self) -> Self {
        let members = self.members.iter().map(|member| member.all_enforced().clone()).collect();
        Self { app: self.app.clone(), name: self.name.clone(), package: self.package.clone(), members }
    }

    /// Every rule that is in force, those of the tiers included.
    pub fn rules(&self) -> impl Iterator<Item = (&Member, &Rule)> {
        self.members.iter().flat_map(|member| member.all_rules().map(move |rule| (member, rule)))
    }

    /// The first rule, monitored or not, that reads or writes the caller's state.
    pub fn rule_needing_state(&self) -> Option<&Rule> {
        self.members.iter().flat_map(|member| &member.all_enforced().rules).find(|rule| rule.needs_state())
    }

    /// The first rule in force that can hold a call for approval.
    pub fn rule_needing_approval(&self) -> Option<&Rule> {
        self.rules().map(|(_, rule)| rule).find(|rule| rule.hold().is_some())
    }

    /// What its rules may write, monitored or not.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.members.iter().flat_map(|member| &member.all_enforced().rules).filter_map(Rule::record)
    }

    /// Whether a rule that is only monitored writes this key, which no rule in force reads.
    pub fn monitors_key(&self, key: &str) -> bool {
        let rules = self
            .members
            .iter()
            .filter_map(|member| member.if_enforced.as_ref())
            .flat_map(|whole| &whole.rules);
        rules
            .filter(|rule| rule.mode == Mode::Monitor)
            .filter_map(Rule::record)
            .any(|record| record.key() == key)
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.rules().filter_map(|(_, rule)| rule.edit())
    }

    /// Every class that a rule redacts or tests for, with repeats.
    pub fn classes(&self) -> Vec<&Class> {
        self.members.iter().flat_map(Member::classes).collect()
    }
}

/// What one spec says about one direction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Member {
    /// The spec's `app/name`.
    pub id: String,
    pub direction: Direction,
    pub identity: Identity<Vec<String>>,
    /// The tiers and `otherwise`. For each of the tool's names, the first of these that applies decides.
    pub first_match: Vec<Rule>,
    /// Each of these that applies has its effect.
    pub rules: Vec<Rule>,
    /// The lists of `sensitivity`, strictest first.
    pub sensitivity: Vec<(Sensitivity, ToolList)>,
    pub restores: Vec<Restore>,
    /// If some tiers or rules are only monitored, the member as it would be with them. They stand only here, so
    /// nothing that reads the lists above can enforce one.
    pub if_enforced: Option<Box<Member>>,
}

/// Where the proxy puts a real value back in place of its pseudonym.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Restore {
    pub tools: ToolList,
    /// In the arguments.
    pub paths: Vec<Path>,
    /// The names in the pseudonyms that it covers.
    pub names: Vec<String>,
}

impl Member {
    pub fn all_rules(&self) -> impl Iterator<Item = &Rule> + Clone {
        self.first_match.iter().chain(&self.rules)
    }

    /// Every class that a rule redacts or tests for, with repeats.
    pub fn classes(&self) -> Vec<&Class> {
        let mut classes = Vec::new();
        for rule in &self.rules {
            classes.extend(rule.redacted_classes());
            let values = rule.conditions().into_iter().filter_map(Condition::values);
            classes.extend(values.flat_map(|values| &values.tests).flat_map(Test::classes));
        }
        classes
    }

    /// The member with its monitored tiers and rules in force.
    pub fn all_enforced(&self) -> &Self {
        self.if_enforced.as_deref().unwrap_or(self)
    }

    /// Whether it is the companion of a member that redacts responses, and denies requests that hold its tokens.
    pub fn is_companion(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule.denial(), Some((Condition::HoldsMask(_), _))))
    }

    /// The rules of `first_match` up to the last denial. A later grant changes nothing.
    pub fn deciding_rules(&self) -> &[Rule] {
        let last = self.first_match.iter().rposition(|rule| rule.action != Action::Admit);
        &self.first_match[..last.map_or(0, |index| index + 1)]
    }

    /// Whether one of [`rules`](Self::rules) is the approval of a tier.
    pub fn is_of_tier(&self, rule: &Rule) -> bool {
        rule.hold().is_some() && self.first_match.iter().any(|tier| tier.id == rule.id)
    }

    /// The rule that denies the tools which no tier decides.
    pub fn otherwise(&self) -> Option<&Rule> {
        self.first_match.last().filter(|rule| rule.scope == Scope::Everything)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Direction {
    /// A request on its way to the server.
    Ingress,
    /// A response on its way to the agent.
    Egress,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ingress => "ingress",
            Self::Egress => "egress",
        }
    }
}

/// Where a caller's groups are, and how they are compared.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Identity<Path> {
    /// The keys that lead from `subject.claims` to the groups.
    pub claim: Path,
    /// Whether ASCII letters match in either case.
    pub ignore_case: bool,
    /// Whether one string counts as a list of one.
    pub single_string: bool,
}

impl<Path> Identity<Path> {
    /// For a claim such as `realm_access.roles`, the keys to follow if no claim has that very name.
    pub fn nested_claim<'i, S: AsRef<str> + 'i>(&'i self) -> Option<std::str::Split<'i, char>>
    where
        Path: AsRef<[S]>,
    {
        let [name] = self.claim.as_ref() else { return None };
        Some(name.as_ref())
            .filter(|name| name.contains('.') && !name.contains([':', '/']))
            .map(|name| name.split('.'))
    }
}

/// How the audit log stores a tool's payloads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Sensitivity {
    Low,
    Medium,
    High,
}

/// The one form of tiers and rules. One of a spec's may become several, which share its id.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rule {
    pub id: RuleId,
    pub position: Position,
    pub scope: Scope,
    /// The spec's `when`, and not its `unless`.
    pub when: Condition,
    pub action: Action,
    pub mode: Mode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Mode {
    Enforce,
    /// It changes nothing, and is reported when it would have.
    Monitor,
}

/// Displays as `app/name:rule`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RuleId {
    /// The spec's `app/name`.
    pub policy: String,
    pub name: String,
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.policy, self.name)
    }
}

/// Where a spec names a rule. Lines and columns count from 1.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// The calls that a rule covers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Scope {
    Everything,
    /// A tool that may be in the list. To be admitted, it must certainly be.
    Tools(ToolList),
    PromptsAndResources,
}

impl Scope {
    pub fn tools(&self) -> Option<&ToolList> {
        match self {
            Self::Tools(list) => Some(list),
            Self::Everything | Self::PromptsAndResources => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Action {
    /// Spares a name the rest of [`Member::first_match`].
    Admit,
    /// Denies the call if `condition` holds.
    Deny {
        condition: Condition,
        reason: Reason,
    },
    /// Rewrites the call, or denies it with `refusal` if the edit cannot be applied.
    Edit {
        edit: Edit,
        refusal: String,
    },
    /// Unless something denies the call, it needs an approval. A tier's stands among [`Member::rules`].
    Hold(Hold),
    Record(Record),
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Hold {
    pub by: Approver,
    /// How long a request for approval, and the approval, last.
    pub expires_in: Millis,
    pub reason: Reason,
}

/// Who may approve a call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Approver {
    /// The person for whom the agent acts.
    Caller,
    /// Anyone else who is in one of the groups.
    Groups { groups: Vec<String>, identity: Identity<Vec<String>> },
}

impl Rule {
    /// What the rule denies, if it is a denial.
    pub fn denial(&self) -> Option<(&Condition, &Reason)> {
        match &self.action {
            Action::Deny { condition, reason } => Some((condition, reason)),
            Action::Admit | Action::Edit { .. } | Action::Hold(_) | Action::Record(_) => None,
        }
    }

    pub fn edit(&self) -> Option<&Edit> {
        match &self.action {
            Action::Edit { edit, .. } => Some(edit),
            Action::Admit | Action::Deny { .. } | Action::Hold(_) | Action::Record(_) => None,
        }
    }

    pub fn hold(&self) -> Option<&Hold> {
        if let Action::Hold(hold) = &self.action { Some(hold) } else { None }
    }

    /// Whether it is a denial or a hold.
    pub fn can_stop(&self) -> bool {
        self.denial().is_some() || self.hold().is_some()
    }

    pub fn record(&self) -> Option<&Record> {
        if let Action::Record(record) = &self.action { Some(record) } else { None }
    }

    pub fn needs_state(&self) -> bool {
        self.record().is_some() || self.conditions().into_iter().any(Condition::reads_state)
    }

    /// Empty unless the rule is a redaction.
    pub fn redacted_classes(&self) -> &[Class] {
        self.edit().map_or(&[], |edit| edit.operation.classes())
    }

    /// Every condition in the rule, each before its parts: those of `when`, then the action's.
    pub fn conditions(&self) -> Vec<&Condition> {
        let of_action = match &self.action {
            Action::Admit | Action::Hold(_) | Action::Record(_) => None,
            Action::Deny { condition, .. } => Some(condition),
            Action::Edit { edit, .. } => Operation::condition(&edit.operation),
        };
        std::iter::once(&self.when).chain(of_action).flat_map(Condition::and_descendants).collect()
    }

    /// All that the rule reads of a call by path, apart from what it edits.
    pub fn selects(&self) -> Vec<&Select> {
        let copied = self.edit().into_iter().flat_map(|edit| edit.operation.sources());
        let tested = self.conditions().into_iter().flat_map(Condition::selects);
        tested.chain(copied.map(|source| &source.select)).collect()
    }

    pub fn reads_clock(&self) -> bool {
        self.conditions().into_iter().any(Condition::reads_clock)
            || self.edit().is_some_and(|edit| matches!(edit.operation, Operation::ClampTime(_)))
    }

    /// The values that the reason's `{value}` repeats.
    pub fn shown_values(&self) -> Option<&Values> {
        let (condition, reason) = self.denial()?;
        condition.negation_of().unwrap_or(condition).values().filter(|_| reason.0.contains(&Part::Value))
    }
}

/// What a denied caller is told.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Reason(pub Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Part {
    Text(String),
    Tool,
    Value,
    /// How long until a limit has room for the call.
    Retry,
}

impl Reason {
    /// No reason has both `{value}` and `{retry}`, so `value` stands for either.
    pub fn render(&self, tool: &str, value: &str) -> String {
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Tool => tool,
            Part::Value | Part::Retry => value,
        });
        let mut text = String::with_capacity(parts.clone().map(str::len).sum());
        text.extend(parts);
        text
    }

    /// The reason with its placeholders, as a spec writes it.
    pub fn template(&self) -> String {
        self.render("{tool}", if self.0.contains(&Part::Retry) { "{retry}" } else { "{value}" })
    }
}
