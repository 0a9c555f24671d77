//! Writes `monitored`: what each monitored tier and rule would do to the call as it arrived.

use gatewright_core::Tier;
use gatewright_eval::edit::order::EditStep;
use gatewright_policy::{Action, Direction, Member, Mode, Reason, Record, Rule, StateTest};

use super::memory::is_unapproved;
use super::names::kind_of_denial;
use super::syntax::{block, comment, object, reason_text, string, tall};
use super::tiers::SHOWN;
use super::tools::Readings;
use super::writer::{Scope, Writer, call_of, original};
use crate::summary::brief_tier_summary;

fn report(effect: &str, reason: Option<String>, rule: &Rule) -> String {
    let reason = reason.map(|reason| ("reason", reason));
    object(
        [("effect", string(effect))]
            .into_iter()
            .chain(reason)
            .chain([("rule", string(&rule.id.to_string()))]),
    )
}

impl Writer {
    /// `enforced` asks the tiers that are in force about `tool`, if they can deny.
    pub(super) fn monitored(&mut self, member: &Member, tiers: &[&Tier], enforced: Option<&str>) {
        let Some(whole) = &member.if_enforced else { return };
        if whole.first_match.len() > member.first_match.len() {
            self.monitored_tiers(whole, tiers, enforced);
        }
        for rule in whole.rules.iter().filter(|rule| rule.mode == Mode::Monitor) {
            let call = call_of(member.direction);
            let kind = rule.denial().map_or("", |(condition, _)| kind_of_denial(condition));
            let mut reports =
                |effect, reason: Option<&Reason>, more: &dyn Fn(&mut Self, Scope) -> Vec<String>| {
                    let report =
                        report(effect, reason.map(|reason| reason_text(reason, "tool_name(call)")), rule);
                    let reports = self.set_of(&format!("{kind} reports"), (whole, rule), &report, more);
                    self.reports.push(reports);
                };
            match &rule.action {
                Action::Admit => {}
                Action::Deny { condition, reason } => {
                    reports("deny", Some(reason), &|writer, scope| writer.denying(rule, condition, scope));
                }
                Action::Hold(hold) => reports("hold", Some(&hold.reason), &|_, _| vec![is_unapproved(rule)]),
                Action::Record(record) => {
                    if let Record::Mark { .. } = record {
                        reports("mark", None, &|writer, scope| {
                            vec![writer.state_test(&StateTest::Known, scope)]
                        });
                    }
                    self.record(whole, rule, record);
                }
                Action::Edit { .. } => {
                    let in_force = std::mem::take(&mut self.last_edits);
                    self.edit(whole, rule, &EditStep { rules: Vec::new(), also: Vec::new() });
                    let alone = std::mem::replace(&mut self.last_edits, in_force);
                    let (id, before) = (string(&rule.id.to_string()), original(member.direction));
                    let after = alone[usize::from(member.direction == Direction::Egress)].iter();
                    self.reports.extend(
                        after.map(|after| format!("edit_reports({id}, {before}({call}), {after}({call}))")),
                    );
                }
            }
        }
    }

    /// A function for each tier up to the last monitored one. It gives null if a tier in force decides.
    fn monitored_tiers(&mut self, whole: &Member, tiers: &[&Tier], enforced: Option<&str>) {
        let last = whole.first_match.iter().rposition(|rule| rule.mode == Mode::Monitor).unwrap_or_default();
        let parts: Vec<_> = whole.first_match[..=last].chunk_by(|a, b| a.id == b.id).collect();
        let names: Vec<_> =
            parts.iter().map(|rules| self.name(&format!("report from tier {}", rules[0].id.name))).collect();
        let reports = format!(
            "{{found | some tool in tools({0}); found := {1}({0}, tool); found != null}}",
            call_of(whole.direction),
            names[0]
        );
        self.reports.push(reports);
        for (index, (rules, name)) in parts.iter().zip(&names).enumerate() {
            let (place, stem) = (self.rules.len(), format!("tier {}", rules[0].id.name));
            let scope = Scope { member: whole, stem: &stem, call: "call" };
            let readings = Readings {
                restricts: rules.iter().any(|rule| rule.denial().is_some()),
                grants: rules.iter().any(|rule| rule.action == Action::Admit),
            };
            let listed = rules[0].scope.tools().map(|tools| self.tool_list(&stem, tools, readings));
            let mut branches = Vec::new();
            for rule in *rules {
                let covers = match &listed {
                    Some(listed) => self.lists_tool(listed, rule.action == Action::Admit),
                    None => "tool in tools(call)".to_owned(),
                };
                let body = [vec![covers], self.statements(&rule.when, scope)].concat();
                match (rule.mode, rule.denial(), enforced) {
                    (Mode::Monitor, Some((_, reason)), _) => {
                        branches.push((report("deny", Some(reason_text(reason, SHOWN)), rule), body));
                    }
                    (Mode::Monitor, None, Some(enforced)) => {
                        branches.push((
                            report("allow", None, rule),
                            [&body[..], &[format!("is_string({enforced})")]].concat(),
                        ));
                        branches.push(("null".to_owned(), body));
                    }
                    _ => branches.push(("null".to_owned(), body)),
                }
            }
            branches[0].1.insert(0, "is_judged(call)".to_owned());
            let branches = branches.iter().map(|(value, body)| format!("{value} if {}", block(body)));
            let branches: Vec<_> =
                branches.chain(names.get(index + 1).map(|next| format!("{next}(call, tool)"))).collect();
            let about = tiers
                .get(index)
                .map_or("`otherwise` would deny any other tool.".to_owned(), |tier| brief_tier_summary(tier));
            let function = self.with_waivers(format!("{name}(call, tool) := {}", branches.join(" else := ")));
            self.rules.insert(place, comment(&about) + &function);
        }
    }

    /// The rule of the contract, if the policy monitors something.
    pub(super) fn monitored_rule(&self) -> Option<String> {
        let about = "# What the monitored tiers and rules would do. It changes none of the rules above.";
        (!self.reports.is_empty())
            .then(|| format!("{about}\nmonitored := sort(union({}))", tall(self.reports.clone())))
    }
}
