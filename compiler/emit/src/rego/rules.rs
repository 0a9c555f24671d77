//! Writes a policy's members, their denials, and the rules that a gateway asks for.

use gatewright_core::CompiledPolicy;
use gatewright_eval::edit::order::{self, RuleIndex};
use gatewright_eval::{NO_DIRECTION, NOT_AN_OBJECT};
use gatewright_policy::{Action, Condition, Direction, Member, Reason, Rule, Scope as Covers};

use super::names::{kind_of_denial, stem};
use super::syntax::{block, comment, comprehension, reason_text, rule, string, tall};
use super::tools::Readings;
use super::writer::{Scope, Writer, call_of, original};

/// Regal asks for a longer rule to be split.
const REGAL_MAX_RULE_LINES: usize = 30;

impl Writer {
    pub(super) fn members(&mut self, policy: &CompiledPolicy) {
        for (member_index, member) in policy.members.iter().enumerate() {
            if self.is_pipeline {
                let role = if member.is_companion() { "The companion of " } else { "" };
                self.rules.push(format!("# == {role}{} ==", member.id));
            }
            let enforced = self.tiers(member, &policy.tiers(member));
            for (index, rule) in member.rules.iter().enumerate() {
                match &rule.action {
                    Action::Admit => {}
                    Action::Deny { condition, reason } => self.denial(member, rule, condition, reason),
                    Action::Hold(hold) => self.hold(member, rule, hold),
                    Action::Record(record) => self.record(member, rule, record),
                    Action::Edit { .. } => {
                        self.pooled_classes(RuleIndex { member: member_index, rule: index }, member, rule)
                    }
                }
            }
            self.monitored(member, &policy.tiers(member.all_enforced()), enforced.as_deref());
        }
        let steps = order::steps(policy);
        if self.is_pipeline && !steps.is_empty() {
            self.rules.push("# == The edits of all members, in order ==".to_owned());
        }
        for step in &steps {
            let (member, rule) = step.rules[0].of(policy);
            self.edit(member, rule, step);
        }
    }

    /// The scope of a denial's body.
    pub(super) fn denial_scope<'s>(&self, member: &'s Member, stem: &'s str) -> Scope<'s> {
        Scope { member, stem, call: if self.has_refusals { "call" } else { call_of(member.direction) } }
    }

    /// Writes that `reason` denies the call if `body` holds. As a function, that stands before all that was written
    /// since `place`.
    pub(super) fn deny(&mut self, place: usize, summary: &str, reason: &str, body: &[String], scope: Scope) {
        if self.has_refusals {
            let name = self.name(&format!("{} denials", scope.stem));
            self.denials.push(format!("{name}({})", call_of(scope.member.direction)));
            self.rules.insert(
                place,
                format!("{}{name}(call) := {}", comment(summary), comprehension(reason, body)),
            );
        } else if let code = rule(&format!("reasons contains {reason}"), body)
            && self.is_new(&code)
        {
            let origin = if self.is_pipeline { format!("From {}. ", scope.member.id) } else { String::new() };
            self.denials.push(comment(&(origin + summary)) + &code);
        }
    }

    /// The statements that hold when `rule` applies.
    pub(super) fn applies(&mut self, rule: &Rule, scope: Scope) -> Vec<String> {
        let is_judged = format!("is_judged({})", scope.call);
        let mut body = match &rule.scope {
            Covers::Everything => vec![is_judged],
            Covers::PromptsAndResources => vec![is_judged, format!("count(tools({})) == 0", scope.call)],
            Covers::Tools(tools) => {
                let stem = format!("rule {}", rule.id.name);
                let listed = self.tool_list(&stem, tools, Readings { restricts: true, grants: false });
                vec![self.may_call(&listed, scope.call)]
            }
        };
        body.extend(rule.when.conjuncts().iter().map(|part| self.expression(part, scope)));
        body
    }

    /// The statements that hold when a rule that applies denies the call, for each `value` if its reason has one.
    pub(super) fn denying(&mut self, rule: &Rule, condition: &Condition, scope: Scope) -> Vec<String> {
        match (rule.shown_values(), condition.limit()) {
            (Some(values), _) => self.offenders(values, scope),
            (None, Some(limit)) => vec![format!("retry := {}", self.retry(limit, scope))],
            (None, None) if scope.call == scope.in_function().call => {
                condition.conjuncts().iter().map(|part| self.expression(part, scope)).collect()
            }
            (None, None) => self.statements(condition, scope),
        }
    }

    fn denial(&mut self, member: &Member, rule: &Rule, condition: &Condition, reason: &Reason) {
        let (place, stem) = (self.rules.len(), stem(member, rule));
        let scope = self.denial_scope(member, &stem);
        let body = [self.applies(rule, scope), self.denying(rule, condition, scope)].concat();
        let reason = reason_text(reason, &format!("tool_name({})", scope.call));
        let stem = format!("{stem} {}", kind_of_denial(condition));
        self.deny(place, &self.summaries.brief(member, rule), &reason, &body, Scope { stem: &stem, ..scope });
    }

    /// `transform`, `reasons`, `approval`, `session_writes` and `monitored`.
    pub(super) fn contract(&mut self) -> Vec<String> {
        let sides = [Direction::Ingress, Direction::Egress].into_iter().zip(&self.last_edits);
        let sides = sides.filter_map(|(direction, last)| {
            let call = call_of(direction);
            Some((format!("{}({call})", last.as_ref()?), format!("{}({call})", original(direction))))
        });
        let sides: Vec<_> = sides.collect();
        let has_refusals = self.has_refusals;
        let transform = |(edited, original): &(String, String)| {
            // To `!=`, 1 and 1.0 are the same. Only an edit at a path could put one in place of the other.
            let differs = if has_refusals {
                format!("differs(edited, {original})")
            } else {
                format!("edited != {original}")
            };
            rule(
                r#"transform := {"transformed_payload": edited}"#,
                &["allow".to_owned(), format!("edited := {edited}"), differs],
            )
        };
        let not_an_object =
            format!(r#"reasons contains {} if not input_is("object")"#, string(NOT_AN_OBJECT));
        let reasons = match self.has_refusals {
            true => [vec!["default reasons := set()".to_owned()], self.reasons(&sides)].concat(),
            false => [&self.denials[..], &[not_an_object]].concat(),
        };
        sides
            .iter()
            .map(transform)
            .chain(reasons)
            .chain(self.session_writes())
            .chain(self.monitored_rule())
            .collect()
    }

    fn reasons(&mut self, sides: &[(String, String)]) -> Vec<String> {
        let not_an_object = format!(r#"{{{} | not input_is("object")}}"#, string(NOT_AN_OBJECT));
        let denials: Vec<_> = self.denials.iter().chain([&not_an_object]).cloned().collect();
        let body = [format!("denials := union({})", tall(denials)), "count(denials) > 0".to_owned()];
        let mut branches = vec![format!("denials if {}", block(&body))];
        branches.extend(sides.iter().map(|(edited, _)| {
            format!("{{refusal}} if {}", block(&[format!("refusal := refusal_in({edited})")]))
        }));
        if sides.len() > 1 {
            let differs: Vec<_> =
                sides.iter().map(|(edited, original)| format!("differs({edited}, {original})")).collect();
            branches.push(format!("{{{}}} if {}", string(NO_DIRECTION), block(&differs)));
        }
        let code = format!("reasons := {}", branches.join(" else := "));
        let waiver =
            if code.lines().count() >= REGAL_MAX_RULE_LINES { "# regal ignore:rule-length\n" } else { "" };
        let about = match sides.is_empty() && !self.approvals.is_empty() {
            true => "# It is undefined if nothing denies the call.",
            false => {
                "# Edits are tried only if nothing denies the call, and the first that fails gives the reason."
            }
        };
        let code = format!("{about}\n{waiver}{code}");
        if self.approvals.is_empty() { vec![code] } else { self.with_approvals(&code) }
    }
}
