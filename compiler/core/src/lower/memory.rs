//! Lowers approvals, limits and marks.

use gatewright_eval::time::{MINUTE, duration_text};
use gatewright_eval::value::number;
use gatewright_policy::{
    Action, Approver, Condition, Conversion, Direction, Hold, Limit, Mark, Millis, Mode, Part, Reason,
    Record, Root, Rule, Scope, Select, Source, StateTest, Window,
};

use super::Lowering;
use super::name::spelling_error;
use super::path::Use;
use super::rule::{GRANTS, plain, with_tool};
use super::stance::Stance;
use crate::compiled::Allow;
use crate::describe;
use crate::diagnostic::quoted;
use crate::spec;
use crate::yaml::Node;

const USUAL_EXPIRY: Millis = 10 * MINUTE;
/// Each such tier lists those before it, so the policy would grow with the square of their number.
const MAX_TIERS_WITH_APPROVAL: usize = 32;

impl Lowering<'_> {
    pub(super) fn marked(&mut self, names: &[String], node: &Node, stance: Stance) -> Condition {
        let test = |index| {
            let (node, is_certain) = (node.item(index), !stance.restricts);
            let mark = self.named_mark(node);
            self.outline.tested_marks.push((mark.clone(), node.place.clone()));
            Condition::State(StateTest::Marked { mark, is_certain })
        };
        Condition::any(Vec::from_iter((0..names.len()).map(test)))
    }

    fn named_mark(&mut self, name: &Node) -> Mark {
        self.diagnostics.extend(spelling_error(name));
        Mark { name: name.text().to_owned(), is_monitored: self.mode == Mode::Monitor }
    }

    pub(super) fn mark(&mut self, node: &Node) -> Action {
        Action::Record(Record::Mark {
            mark: self.named_mark(node.at("name")),
            length: self.period(node.at("for")),
        })
    }

    /// A length of time that is not zero.
    fn period(&mut self, node: &Node) -> Millis {
        let length = self.length(node);
        if length == Some(0) {
            self.error(
                node,
                "this would be over as soon as it began",
                "write a length above zero, such as `1h`",
            );
        }
        length.filter(|length| *length > 0).unwrap_or(MINUTE)
    }

    fn only_for_requests(&mut self, key: &Node) {
        if self.direction == Direction::Egress {
            let message = format!("`{}` comes too late for a response: the tool has run by then", key.text());
            self.error(key, message, "move it to a spec with `direction: ingress`");
        }
    }

    /// `owner` is the tier or rule.
    pub(super) fn hold(&mut self, approve: &spec::Approve, owner: &Node, reason: Option<Reason>) -> Action {
        self.only_for_requests(owner.key("approve"));
        let (by, usual) = match &approve.by {
            spec::Approver::Caller => (Approver::Caller, "your approval".to_owned()),
            spec::Approver::Groups(groups) => {
                let groups = self.groups(groups);
                let usual = format!("approval by a member of {}", groups.join(" or "));
                (Approver::Groups { groups, identity: self.identity.clone() }, usual)
            }
        };
        let expires_in =
            owner.at("approve").get("expires").map_or(USUAL_EXPIRY, |expires| self.period(expires));
        Action::Hold(Hold {
            by,
            expires_in,
            reason: reason.unwrap_or_else(|| with_tool(&format!(" needs {usual}."))),
        })
    }

    /// A tier's approval is a rule for every tool that may be in the tier, unless an earlier tier certainly admits it.
    pub(super) fn holds_of_tiers(&mut self, tiers: &[spec::Tier], node: &Node) -> Vec<Rule> {
        let mut rules = Vec::new();
        for (index, spec) in tiers.iter().enumerate() {
            let (Some(approve), node) = (&spec.approve, node.item(index)) else { continue };
            if rules.len() == MAX_TIERS_WITH_APPROVAL {
                let message = format!("more than {MAX_TIERS_WITH_APPROVAL} tiers ask for approval");
                self.error(node.key("approve"), message, "merge some of them, or put `approve` on rules");
                break;
            }
            self.enter_mode(spec.mode);
            let tier = self.outline.tiers[index].clone();
            if tier.allow == Allow::Nobody {
                let hint = "write `allow: everyone`, or name the groups that may ask";
                self.error(
                    node.key("approve"),
                    "the tier allows nobody, so there is no call to approve",
                    hint,
                );
            }
            let earlier = self.outline.tiers[..index].iter();
            let earlier = earlier.filter(|own| {
                own.allow != Allow::Nobody && (own.mode == Mode::Enforce || tier.mode == Mode::Monitor)
            });
            let when =
                Condition::all(earlier.map(|own| {
                    Condition::InTier { name: own.name.clone(), tools: own.tools.clone() }.negated()
                }));
            // The reason of a tier for some groups is what the others are told.
            let reason = Some(tier.reason).filter(|_| spec.reason.is_some() && tier.allow == Allow::Everyone);
            let hold = self.hold(approve, node, reason);
            rules.push(self.new_rule(&spec.name, node.at("name"), Scope::Tools(tier.tools), when, hold));
        }
        rules
    }

    /// The denials of a limit, and then its record. `rule` is the rule's node.
    pub(super) fn limit(&mut self, spec: &spec::Limit, rule: &Node, reason: Option<Reason>) -> Vec<Action> {
        let (node, name) = (rule.at("limit"), rule.at("name").text());
        self.only_for_requests(rule.key("limit"));
        // The name is part of the key.
        self.diagnostics.extend(spelling_error(rule.at("name")));
        let length = self.period(node.at("per"));
        let Some((max, amounts)) = self.measure(spec, node) else { return Vec::new() };
        let kind = if amounts.is_some() { "sum" } else { "calls" };
        let key = format!("gatewright-{kind}--{}--{name}", self.outline.id.replace('/', "--"));
        let limit = Limit { window: Window { key, max, length }, amounts };
        let (max, per) = (limit.max(), duration_text(length));
        let paths = limit.amounts.iter().flat_map(|amounts| &amounts.select.paths).map(describe::path);
        let paths = Vec::from_iter(paths).join(" and ");
        let (odd_amount, most) = match &limit.amounts {
            None => (None, format!("{max} call{}", if max == "1" { "" } else { "s" })),
            Some(_) => {
                let reason =
                    plain(&format!("The rule {name} needs {paths} to come to a number from 0 to {max}."));
                let denial = Action::Deny { condition: limit.takes_amount().negated(), reason };
                (Some(denial), format!("a total of {max} for {paths}"))
            }
        };
        let mut reason = reason.unwrap_or_else(|| plain(&format!("The rule {name} allows {most} in {per}.")));
        if !reason.0.contains(&Part::Retry) {
            let last = reason.0.pop_if(|part| matches!(part, Part::Text(_)));
            let lead = Reason(Vec::from_iter(last)).template() + " Try again in ";
            reason.0.extend([Part::Text(lead), Part::Retry, Part::Text(".".to_owned())]);
        }
        let excess = Action::Deny { condition: Condition::State(StateTest::Exceeds(limit.clone())), reason };
        odd_amount.into_iter().chain([excess, Action::Record(Record::Count(limit))]).collect()
    }

    /// The most that a window holds, and what is summed unless calls are counted.
    fn measure(&mut self, spec: &spec::Limit, node: &Node) -> Option<(i64, Option<Source>)> {
        let (place, message, hint) = match (spec.calls, &spec.sum, &spec.max) {
            (Some(0), None, None) => (
                node.at("calls"),
                "this limit admits no call",
                "refuse the tools with a tier that allows `nobody`",
            ),
            (Some(calls), None, None) => return Some((calls.into(), None)),
            (None, Some(sum), Some(max)) => match exact_millionths(&max.0).filter(|max| *max > 0) {
                Some(max) => return Some((max, Some(self.amounts(sum, node.at("sum"))))),
                None => (
                    node.at("max"),
                    "a sum cannot be held to this",
                    "write a number above 0 and below 1000000000000, with at most 6 decimals",
                ),
            },
            (Some(_), Some(_), _) => {
                (node.key("sum"), "the limit counts both `calls` and a `sum`", "give each a rule of its own")
            }
            (Some(_), None, Some(_)) => {
                (node.key("max"), "`max` is for a `sum`", "remove it: `calls` is the most calls")
            }
            (None, Some(_), None) => {
                (node.key("sum"), "the sum has no `max`", "add the greatest total, such as `max: 5000`")
            }
            (None, None, _) => {
                (node, "the limit counts nothing", "add `calls: 20`, or `sum: {arg: amount}` with `max`")
            }
        };
        self.error(place, message, hint);
        None
    }

    fn amounts(&mut self, spec: &spec::Amount, node: &Node) -> Source {
        let select = Select::new(Root::Args, self.paths_under("arg", &spec.arg, node, Use::Values));
        let mut conversions = self.conversions(&spec.conversions, node.at("as"), GRANTS);
        // Each amount is checked before they are summed, so that a negative one cannot offset another.
        conversions.pop_if(|last| *last == Conversion::Sum);
        if conversions.contains(&Conversion::Sum) {
            let hint = "remove it: the limit sums what the conversions leave";
            self.error(node.at("as"), format!("{} could hide a negative amount here", quoted("sum")), hint);
        }
        if !matches!(
            conversions.last(),
            Some(Conversion::Number | Conversion::Count | Conversion::Product(_))
        ) {
            conversions.push(Conversion::Number);
        }
        Source { select, conversions }
    }
}

/// None if the number has a smaller part, or is too large.
pub(super) fn exact_millionths(text: &str) -> Option<i64> {
    let is_exact = text.split_once('.').is_none_or(|(_, fraction)| fraction.len() <= 6);
    number::millionths(text).filter(|_| is_exact)?.try_into().ok()
}

/// If some of a rule's parts need state, puts before them the denial of a call that has none. Its other denials then
/// keep quiet, since their reasons might not be true.
pub(super) fn require_state(parts: &mut Vec<Rule>, guard: &Condition) {
    let Some(first) = parts.iter().find(|part| part.needs_state()).cloned() else { return };
    for part in parts
        .iter_mut()
        .filter(|part| part.denial().is_some_and(|(own, _)| own.limit().is_none()) && part.needs_state())
    {
        part.when = Condition::all([Condition::STATE_IS_KNOWN, part.when.clone()]);
    }
    let reason = plain(&format!(
        "The rule {} must know the caller's earlier calls, and the gateway has no identity or no state for them.",
        first.id.name
    ));
    let is_plain = |part: &&Condition| !part.reads_state();
    let when = Condition::all(guard.conjuncts().iter().filter(is_plain).cloned());
    parts.insert(
        0,
        Rule {
            when,
            action: Action::Deny { condition: Condition::STATE_IS_KNOWN.negated(), reason },
            ..first
        },
    );
}
