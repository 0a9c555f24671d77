//! Collects the paragraphs of a policy's own part.

use std::collections::{HashMap, HashSet};

use gatewright_core::CompiledPolicy;
use gatewright_eval::edit::order::RuleIndex;
use gatewright_policy::{Direction, Identity, Member, Site};

use super::syntax::rule;
use super::{library, scan};
use crate::namer::Namer;
use crate::summary::Summaries;

/// Regal asks for a function to read no more constants than this.
const REGAL_MAX_CONSTANTS: usize = 2;

#[derive(Default)]
pub(super) struct Writer {
    names: Namer,
    pub is_pipeline: bool,
    pub summaries: Summaries,
    pub rules: Vec<String>,
    /// The constant for each way of reading groups.
    pub identities: Vec<(Identity<Vec<String>>, String)>,
    /// Whether an edit can deny the call, or a rule hold it. The denials are then functions, to be asked first.
    pub has_refusals: bool,
    /// The rules that add to `reasons`, or if the denials are functions, a call of each.
    pub denials: Vec<String>,
    /// For ingress and egress, the function that gives the value after the last edit so far.
    pub last_edits: [Option<String>; 2],
    /// Whether several rules redact, so that each must say whether its classes take part.
    pub pools_redactions: bool,
    /// If so, the function for each.
    pub redactions: HashMap<RuleIndex, String>,
    /// For each monitored rule and list of tiers, a call of the function that says what it would do.
    pub reports: Vec<String>,
    /// For each rule that marks or counts, a call of the function for its writes.
    pub writes: Vec<String>,
    /// The same for the approvals of each rule that holds a call.
    pub approvals: Vec<String>,
    pub takes_no_state_as_empty: bool,
    /// What is already written, by its text under the name that was wanted.
    written: HashMap<String, String>,
    constants: HashSet<String>,
    /// For each name that a function wanted, the words of the texts and constants in those that wanted it.
    subjects: HashMap<String, HashSet<String>>,
}

/// What the statements of one body may refer to.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    pub member: &'s Member,
    /// The start of the names of its helpers.
    pub stem: &'s str,
    /// The direction: a constant, or inside a function its parameter.
    pub call: &'s str,
}

impl Scope<'_> {
    pub fn in_function(self) -> Self {
        Self { call: "call", ..self }
    }
}

/// The constant that stands for a direction.
pub(super) fn call_of(direction: Direction) -> &'static str {
    match direction {
        Direction::Ingress => "request",
        Direction::Egress => "response",
    }
}

/// The library's function for the arguments or the payload as they arrived.
pub(super) fn original(direction: Direction) -> &'static str {
    match direction {
        Direction::Ingress => "args_of",
        Direction::Egress => "payload_of",
    }
}

/// One definition of a function.
pub(super) struct Clause {
    /// None for a function that only holds or does not.
    pub value: Option<String>,
    pub body: Vec<String>,
}

impl Clause {
    pub fn when(body: Vec<String>) -> Self {
        Self { value: None, body }
    }

    fn mentions(&self, name: &str) -> bool {
        self.value.iter().chain(&self.body).any(|code| scan::identifiers(code).any(|own| own == name))
    }
}

impl Writer {
    pub fn new(policy: &CompiledPolicy) -> Self {
        let edits = |direction| {
            policy.rules().any(|(member, rule)| member.direction == direction && rule.edit().is_some())
        };
        Self {
            is_pipeline: policy.is_pipeline(),
            summaries: Summaries::new(policy),
            has_refusals: policy.edits().any(|edit| edit.site != Site::Payload)
                || policy.rule_needing_approval().is_some()
                || (edits(Direction::Ingress) && edits(Direction::Egress)),
            pools_redactions: policy.edits().filter(|edit| !edit.operation.classes().is_empty()).count() > 1,
            ..Self::default()
        }
    }

    /// A name that neither the policy nor the library has yet.
    pub fn name(&mut self, wanted: &str) -> String {
        let name = self.names.name(wanted);
        if library::defines(&name) { self.name(wanted) } else { name }
    }

    /// Whether this very code has not been seen before.
    pub fn is_new(&mut self, code: &str) -> bool {
        self.written.insert(code.to_owned(), String::new()).is_none()
    }

    /// The name of a constant with this value, which is written on its first use under that name.
    pub fn constant(&mut self, wanted: &str, value: String) -> String {
        let key = format!("{wanted} := {value}");
        if let Some(name) = self.written.get(&key) {
            return name.clone();
        }
        // A second list of one kind is told apart by its first member.
        let first_member =
            value.split(['"', '`']).nth(1).filter(|_| self.names.has_given(wanted)).unwrap_or_default();
        let name = self.name(&format!("{wanted} {first_member}"));
        self.rules.push(format!("{name} := {value}"));
        self.constants.insert(name.clone());
        self.written.insert(key, name.clone());
        name
    }

    pub fn with_waivers(&self, function: String) -> String {
        let is_constant = |name: &&str| self.constants.contains(*name) || *name == call_of(Direction::Egress);
        let constants = |code: &str| scan::identifiers(code).filter(is_constant).count();
        if constants(&function) <= REGAL_MAX_CONSTANTS {
            return function;
        }
        let waived = |line: &str| {
            if constants(line) > 0 {
                format!("{line} # regal ignore:external-reference")
            } else {
                line.to_owned()
            }
        };
        function.lines().map(waived).collect::<Vec<_>>().join("\n")
    }

    /// A second function of one kind is told apart by the first words of its texts and constants that are its own.
    fn function_name(&mut self, wanted: &str, code: &str) -> String {
        let constants = scan::identifiers(code).filter(|name| self.constants.contains(*name));
        let subjects = constants.chain(code.split('"').skip(1).step_by(2));
        let words = subjects.flat_map(|text| text.split(|c: char| !c.is_ascii_alphabetic()));
        let seen = self.subjects.entry(wanted.to_owned()).or_default();
        let own = Vec::from_iter(words.filter(|word| word.len() > 1 && seen.insert((*word).to_owned())));
        let count = if self.names.has_given(wanted) { own.len().min(2) } else { 0 };
        self.name(&format!("{wanted} {}", own[..count].join(" ")))
    }

    /// Writes a function that takes those of `parameters` that it uses, and returns a call to it. Each parameter
    /// comes with its argument. The function stands before all that was written since `place`.
    pub fn function(
        &mut self,
        wanted: &str,
        parameters: &[(&str, &str)],
        clauses: &[Clause],
        place: usize,
    ) -> String {
        let mut used: Vec<_> = parameters
            .iter()
            .filter(|(name, _)| clauses.iter().any(|clause| clause.mentions(name)))
            .collect();
        // With no parameter it would be a rule, and stand in the package's document.
        let is_unused = used.is_empty();
        used.extend(parameters.first().filter(|_| is_unused));
        let definitions = |name: &str| -> indexmap::IndexSet<_> {
            let definition = |clause: &Clause| {
                let parameters = used.iter().map(|(name, _)| if clause.mentions(name) { *name } else { "_" });
                let value = clause.value.as_ref().map_or(String::new(), |value| format!(" := {value}"));
                let parameters: Vec<_> = if is_unused { vec![used[0].0] } else { parameters.collect() };
                let judged = is_unused.then(|| format!("is_judged({})", used[0].0));
                let body: Vec<_> = judged.into_iter().chain(clause.body.clone()).collect();
                rule(&format!("{name}({}){value}", parameters.join(", ")), &body)
            };
            clauses.iter().map(definition).collect()
        };
        let key = Vec::from_iter(definitions(wanted)).concat();
        let name = self.written.get(&key).cloned().unwrap_or_else(|| {
            let name = self.function_name(wanted, &key);
            let definitions: Vec<_> =
                definitions(&name).into_iter().map(|code| self.with_waivers(code)).collect();
            self.rules.splice(place..place, definitions);
            self.written.insert(key, name.clone());
            name
        });
        format!("{name}({})", used.iter().map(|(_, argument)| *argument).collect::<Vec<_>>().join(", "))
    }
}
