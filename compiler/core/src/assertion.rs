//! What a team says must be true of its policies, for every call.

use std::fmt;
use std::sync::Arc;

use gatewright_policy::{Class, Condition, Direction, Identity, ToolList};

use crate::compiled::{CompiledPolicy, PIPELINES};
use crate::diagnostic::{Place, quoted, suggestion};

#[derive(Debug, Clone)]
pub struct Assertion {
    pub name: String,
    /// Where it is named.
    pub place: Place,
    pub subject: Subject,
    /// The subject's policies as one, with their companions.
    pub policy: Arc<CompiledPolicy>,
    pub direction: Direction,
    /// How its conditions read the caller's groups.
    pub identity: Identity<Vec<String>>,
    /// None for every tool, prompt and resource. Only [`Promise::Allowed`] reads the list as a grant.
    pub tools: Option<ToolList>,
    /// Its `when`, and not its `unless`.
    pub when: Condition,
    pub promise: Promise,
}

/// What is true of each call that an assertion covers.
#[derive(Debug, Clone)]
pub enum Promise {
    Denied,
    /// None passes without an approval.
    Held,
    Allowed,
    /// If the call is allowed, this does not hold of it after its edits.
    Never(Condition),
    /// If the call is allowed, these classes are masked in all of it. No mask shows more than the class's own.
    Masks(Vec<Class>),
}

/// Some policies that are enforced together.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// Its `app/name`.
    Policy(String),
    App(String),
    Pipeline(String),
}

impl Subject {
    /// The key under which a file names it, and its name.
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Policy(name) => ("policy", name),
            Self::App(name) => ("app", name),
            Self::Pipeline(name) => ("pipeline", name),
        }
    }

    fn name_of(&self, policy: &CompiledPolicy) -> Option<String> {
        match self {
            Self::Policy(_) => (!policy.is_pipeline()).then(|| policy.id()),
            Self::App(_) => (policy.app != PIPELINES).then(|| policy.app.clone()),
            Self::Pipeline(_) => policy.is_pipeline().then(|| policy.name.clone()),
        }
    }

    /// Its specs or its pipeline among `policies`. If there is none, what is wrong and what to do about it.
    pub fn find<'p>(&self, policies: &'p [CompiledPolicy]) -> Result<Vec<&'p CompiledPolicy>, [String; 2]> {
        let (kind, name) = self.parts();
        let found: Vec<_> =
            policies.iter().filter(|policy| self.name_of(policy).is_some_and(|own| own == name)).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let mut known: Vec<_> = policies.iter().filter_map(|policy| self.name_of(policy)).collect();
        known.dedup();
        Err([format!("unknown {kind} {}", quoted(name)), suggestion(name, known.iter().map(String::as_str))])
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = self.parts();
        write!(f, "{kind} {name}")
    }
}
