//! Asks the engine many small questions, where only a proof matters and no call is needed.

use std::collections::HashMap;

use gatewright_policy::{Member, Rule, ToolList};

use crate::engine::{Answer, Formula, Model};

/// Such a question is one of thousands, or a client is waiting for it.
const STEPS: u64 = 1_000_000;

pub struct Prover {
    pub model: Model,
    answers: HashMap<Formula, bool>,
}

impl Prover {
    pub fn new() -> Self {
        Self { model: Model::with_budget(STEPS), answers: HashMap::from([(Formula::TRUE, false)]) }
    }

    /// Whether it is proved that no call satisfies all of `parts`.
    pub fn rules_out(&mut self, parts: impl IntoIterator<Item = Formula>) -> bool {
        let formula = self.model.all(parts);
        *self
            .answers
            .entry(formula)
            .or_insert_with(|| self.model.solve(formula, |_| true) == Answer::Impossible)
    }
}

/// Each entry of a list of tools, as a list of its own.
pub fn entries(tools: &ToolList) -> Vec<ToolList> {
    let rest = ToolList { names: Vec::new(), ..tools.clone() };
    tools.names.iter().map(|name| ToolList { names: vec![name.clone()], ..rest.clone() }).collect()
}

/// The rule has its effect on a call in its scope.
pub fn effect(model: &mut Model, member: &Member, rule: &Rule) -> Formula {
    let conditions = std::iter::once(&rule.when).chain(rule.denial().map(|(condition, _)| condition));
    let parts: Vec<_> = conditions.map(|condition| model.condition(&member.identity, condition)).collect();
    model.all(parts)
}
