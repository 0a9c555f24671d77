//! Tells whether a condition holds of a given call, by the interpreter.

use std::sync::Arc;

use gatewright_eval::Context;
use gatewright_eval::interpreter::{Interpreter, Redactors};
use gatewright_policy::{
    Action, Condition, Direction, Identity, Member, Mode, Policy, Position, Reason, Rule, RuleId, Scope,
};

/// A policy that denies the requests and responses of which the condition holds.
pub struct Tester(Interpreter);

impl Tester {
    pub fn new(identity: &Identity<Vec<String>>, condition: &Condition) -> Self {
        let rule = Rule {
            id: RuleId { policy: String::new(), name: String::new() },
            position: Position { file: String::new(), line: 1, column: 1 },
            scope: Scope::Everything,
            when: Condition::ALWAYS,
            action: Action::Deny { condition: condition.clone(), reason: Reason(Vec::new()) },
            mode: Mode::Enforce,
        };
        let member = |direction| Member {
            id: String::new(),
            direction,
            identity: identity.clone(),
            first_match: Vec::new(),
            rules: vec![rule.clone()],
            sensitivity: Vec::new(),
            restores: Vec::new(),
            if_enforced: None,
        };
        let members = vec![member(Direction::Ingress), member(Direction::Egress)];
        let policy = Policy { app: String::new(), name: String::new(), package: Vec::new(), members };
        Self(Interpreter::new(Arc::new(policy), &Redactors::default()))
    }

    /// None if `input` cannot be read.
    pub fn holds(&self, input: &str, context: Context) -> Option<bool> {
        Some(!self.0.in_context(context).evaluate(input.as_bytes()).ok()?.is_allowed())
    }
}
