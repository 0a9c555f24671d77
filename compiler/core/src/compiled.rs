//! A compiled policy: its IR, and beside that what pages and messages need to speak of it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use gatewright_eval::interpreter::{Interpreter, Redactors};
use gatewright_eval::{Decision, InputError, Judgement};
use gatewright_policy::{
    Action, Class, Condition, Direction, Mark, Member, Millis, Mode, Path, Policy, Reason, Scope, ToolList,
};

use crate::class::ClassDefinition;
use crate::diagnostic::{Diagnostic, Place, Source};
use crate::example::Example;
use crate::spec::Docs;
use crate::written::Written;

/// The app under which pipelines are filed.
pub const PIPELINES: &str = "pipelines";
/// What a companion's name ends in, after that of its policy and a slash.
pub const COMPANION: &str = "companion";
/// The name of the rule that denies the tools which no tier decides.
pub const OTHERWISE: &str = "otherwise";

/// A spec or a pipeline. It dereferences to its IR.
#[derive(Debug, Clone)]
pub struct CompiledPolicy {
    pub ir: Arc<Policy>,
    pub title: String,
    pub summary: Option<String>,
    pub docs: Docs,
    pub examples: Vec<Example>,
    /// One for each spec.
    pub outlines: Vec<Arc<Outline>>,
    /// The classes that the spec defines, and those that it uses from `gatewright.yaml`.
    pub own_classes: Vec<Arc<ClassDefinition>>,
    /// Where the policy is named.
    pub place: Place,
    /// If a spec redacts responses, the ingress policy that denies requests which hold its tokens. A pipeline
    /// has its specs' companions among its members.
    pub companion: Option<Box<CompiledPolicy>>,
    pub(crate) redactors: Redactors,
    pub(crate) interpreter: OnceLock<Interpreter>,
}

/// How a spec wrote what its rules mean.
#[derive(Debug, Default)]
pub struct Outline {
    /// The spec's `app/name`.
    pub id: String,
    pub tiers: Vec<Tier>,
    /// Each class that a rule names.
    pub classes: Vec<Arc<ClassDefinition>>,
    pub listings: Vec<Listing>,
    pub written: Written,
    /// Each `unless`, by the name of its rule.
    pub exemptions: HashMap<String, Exemption>,
    pub arguments: Vec<Argument>,
    /// Each name under `marked`.
    pub tested_marks: Vec<(Mark, Place)>,
    /// The lists of `gatewright.yaml` that it uses.
    pub lists: Vec<NamedList>,
    /// The environment that it was compiled for.
    pub environment: Option<String>,
    /// Each `before` on the clock, with the warning for when that has passed.
    pub(crate) deadlines: Vec<(Millis, Diagnostic)>,
    /// Where each tier and rule is named.
    pub(crate) places: HashMap<String, Place>,
}

/// The two conditions that the IR joins in a rule's `when`.
#[derive(Debug, Clone)]
pub struct Exemption {
    pub when: Condition,
    pub unless: Condition,
    /// Where the key `unless` stands.
    pub place: Place,
}

/// A path into the arguments, where a rule writes it.
#[derive(Debug, Clone)]
pub struct Argument {
    pub path: Path,
    pub place: Place,
    /// The tools that its rule covers.
    pub scope: Scope,
    pub is_fenced: bool,
}

#[derive(Debug, Clone)]
pub struct NamedList {
    pub name: String,
    /// The file that holds its members.
    pub source: Arc<Source>,
    pub members: usize,
}

#[derive(Debug, Clone)]
pub struct Tier {
    pub name: String,
    pub mode: Mode,
    pub tools: ToolList,
    pub allow: Allow,
    pub reason: Reason,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Allow {
    Nobody,
    Everyone,
    Groups(Vec<String>),
}

/// The names of one list of tools. Its `except` is a listing of its own.
#[derive(Debug, Clone)]
pub struct Listing {
    pub tools: ToolList,
    /// Where each name stands.
    pub places: Vec<Place>,
    /// Whether the list restricts its tools, and does not only grant them.
    pub restricts: bool,
}

impl std::ops::Deref for CompiledPolicy {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        &self.ir
    }
}

/// The parts of a Rego package's name. A pipeline has no one direction.
pub(crate) fn package(app: &str, direction: Option<Direction>, name: &str) -> Vec<String> {
    let parts = [Some(app), direction.map(Direction::name), Some(name)];
    parts.into_iter().flatten().map(|part| part.replace('-', "_")).collect()
}

fn effects(member: &Member) -> impl Iterator<Item = (&Scope, &Action)> {
    member.rules.iter().map(|rule| (&rule.scope, &rule.action))
}

impl CompiledPolicy {
    /// One policy that judges a call as `policies` would, one after another.
    pub(crate) fn pipeline(name: &str, place: &Place, policies: &[&Self]) -> Self {
        let mut members: Vec<_> = policies.iter().flat_map(|policy| policy.members.clone()).collect();
        let mut companions = Vec::<&Member>::new();
        for companion in
            policies.iter().flat_map(|policy| &policy.companion).flat_map(|policy| &policy.members)
        {
            if !companions.iter().any(|known| effects(known).eq(effects(companion))) {
                companions.push(companion);
            }
        }
        members.extend(companions.into_iter().cloned());
        let examples = policies
            .iter()
            .flat_map(|policy| policy.examples.iter().map(|example| example.in_pipeline(&policy.id())));
        Self {
            ir: Arc::new(Policy {
                app: PIPELINES.to_owned(),
                name: name.to_owned(),
                package: package(PIPELINES, None, name),
                members,
            }),
            title: format!("The {name} pipeline"),
            summary: Some(format!(
                "{} policies in one. Any denial wins, and each edit sees the result of the one before.",
                policies.len()
            )),
            docs: Docs::default(),
            examples: examples.collect(),
            outlines: policies.iter().flat_map(|policy| policy.outlines.clone()).collect(),
            own_classes: Vec::new(),
            place: place.clone(),
            companion: None,
            redactors: policies.first().map(|policy| policy.redactors.clone()).unwrap_or_default(),
            interpreter: OnceLock::new(),
        }
    }

    /// A pipeline of `policies` that no `gatewright.yaml` names. There must be at least one.
    pub fn chain(name: &str, policies: &[&Self]) -> Option<Self> {
        Some(Self::pipeline(name, &policies.first()?.place, policies))
    }

    /// The policy, then its companion if it has one.
    pub fn with_companion(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.companion.as_deref())
    }

    pub fn is_pipeline(&self) -> bool {
        self.app == PIPELINES
    }

    pub fn source(&self) -> &Source {
        &self.place.source
    }

    pub fn interpreter(&self) -> &Interpreter {
        self.interpreter.get_or_init(|| Interpreter::new(self.ir.clone(), &self.redactors))
    }

    /// Takes over the compiled patterns of an earlier version with the same classes.
    pub fn reuse_classes_of(&mut self, earlier: &Self) {
        let own = |policy: &Self| Vec::from_iter(policy.own_classes.iter().map(|own| own.class.clone()));
        if self.classes() == earlier.classes() && own(self) == own(earlier) {
            self.redactors = earlier.redactors.clone();
        }
    }

    /// Decides one gateway input.
    pub fn evaluate(&self, input: &[u8]) -> Result<Decision, InputError> {
        self.interpreter().evaluate(input)
    }

    /// The `app/name` of each spec, in order.
    pub fn spec_ids(&self) -> impl Iterator<Item = &str> {
        self.outlines.iter().map(|outline| &*outline.id)
    }

    /// The tiers that a member's [`first_match`](Member::first_match) comes from.
    pub fn tiers(&self, member: &Member) -> Vec<&Tier> {
        let outline =
            self.outlines.iter().find(|outline| !member.first_match.is_empty() && outline.id == member.id);
        let tiers = outline.into_iter().flat_map(|outline| &outline.tiers);
        tiers.filter(|tier| tier.mode == Mode::Enforce || member.if_enforced.is_none()).collect()
    }

    /// How the member's spec wrote its rules.
    pub fn written(&self, member: &Member) -> &Written {
        static NOTHING: LazyLock<Written> = LazyLock::new(Written::default);
        let outline = self.outlines.iter().find(|outline| outline.id == member.id);
        outline.map_or(&NOTHING, |outline| &outline.written)
    }

    /// The policy with its monitored tiers and rules in force.
    pub fn all_enforced(&self) -> Self {
        match self.monitors() {
            true => {
                Self { ir: Arc::new(self.ir.all_enforced()), interpreter: OnceLock::new(), ..self.clone() }
            }
            false => self.clone(),
        }
    }

    /// The result of an example, unless that depends on the day on which it is asked.
    pub fn judge_example(&self, example: &Example) -> Option<Judgement> {
        let judgement =
            self.interpreter().in_context(example.context()).judge(example.input.as_bytes()).ok()?;
        (example.now.is_some() || !judgement.has_read_clock).then_some(judgement)
    }

    /// How a spec defined `class`, whatever mask a rule gave it.
    pub fn definition(&self, class: &Class) -> Option<&ClassDefinition> {
        let mut definitions = self.outlines.iter().flat_map(|outline| &outline.classes).map(Arc::as_ref);
        definitions.find(|known| known.class.name == class.name && known.class.patterns == class.patterns)
    }

    /// Where the tier or rule of this name is, or the key `otherwise`.
    pub fn place_of(&self, name: &str) -> &Place {
        self.outlines.iter().find_map(|outline| outline.places.get(name)).unwrap_or(&self.place)
    }
}
