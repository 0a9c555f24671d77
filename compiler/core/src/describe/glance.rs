//! The overview that opens a page: what is denied, masked, changed and allowed, and for whom.

use gatewright_eval::time::duration_text;
use gatewright_policy::{Action, Condition, Direction, Member, Mode, Record, Root, Rule, Scope, StateTest};
use indexmap::IndexSet;

use super::condition::unknown_groups;
use super::edit::{masked, sites};
use super::memory;
use super::phrase::{List, Phrase, Span, Term, code, joined, phrase};
use super::rule::{WholeRule, whole_rules};
use super::subject::paths;
use super::tools::{allowed, groups, tools};
use crate::compiled::{Allow, Tier};
use crate::written::Written;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Denied,
    SometimesDenied,
    Limited,
    Held,
    Masked,
    Changed,
    Marked,
    Allowed,
}

/// One line of the overview.
#[derive(Debug, Clone)]
pub struct Glance {
    pub outcome: Outcome,
    pub what: Phrase,
    pub whom: Phrase,
    /// The name of the tier or rule.
    pub by: String,
    pub mode: Mode,
}

/// A line for each of the member's `tiers` and rules. It must have its monitored ones in force.
pub fn glances(member: &Member, tiers: &[&Tier], written: &Written) -> Vec<Glance> {
    let mut lines = Vec::new();
    let lead = if member.direction == Direction::Ingress { "Calls to " } else { "Responses of " };
    let mut some_are_admitted = false;
    for tier in tiers {
        let mut line = |outcome, what, whom| {
            lines.push(Glance { outcome, what, whom, by: tier.name.clone(), mode: tier.mode });
        };
        let what = phrase![lead, tools(&tier.tools)].shortened();
        let earlier = some_are_admitted
            .then(|| phrase![", unless an earlier ", Span::Term("tier", Term::Tier), " allows them"]);
        match &tier.allow {
            Allow::Everyone => {}
            Allow::Nobody => line(Outcome::Denied, phrase![what.clone(), earlier], "everyone".into()),
            Allow::Groups(_) => line(
                Outcome::Denied,
                phrase![what.clone(), earlier],
                phrase!["everyone but ", allowed(&tier.allow)],
            ),
        }
        if tier.allow != Allow::Nobody {
            line(
                Outcome::Allowed,
                phrase![
                    what,
                    ", unless denied",
                    if is_held(member, tier) { " or held" } else { "" },
                    " above"
                ],
                allowed(&tier.allow),
            );
            some_are_admitted = true;
        }
    }
    lines.extend(member.otherwise().map(|rule| Glance {
        outcome: Outcome::Denied,
        what: phrase![lead, "any tool that no ", Span::Term("tier", Term::Tier), " allows"],
        whom: "everyone".into(),
        by: rule.id.name.clone(),
        mode: rule.mode,
    }));
    lines.extend(whole_rules(member, written).map(|rule| of_rule(&rule)));
    lines
}

fn is_held(member: &Member, tier: &Tier) -> bool {
    member.rules.iter().take_while(|rule| rule.hold().is_some()).any(|rule| rule.id.name == tier.name)
}

fn of_rule(rule: &WholeRule) -> Glance {
    let (main, edits) = (rule.main(), rule.edits());
    let (calls, place) = match (rule.direction, &main.scope) {
        (Direction::Ingress, Scope::Everything) => ("Any call".into(), ", in any call".into()),
        (Direction::Egress, Scope::Everything) => {
            ("Any response".into(), ", from any tool, prompt or resource".into())
        }
        (Direction::Ingress, _) => {
            (phrase!["Calls to ", rule.covered()], phrase![", in calls to ", rule.covered()])
        }
        (Direction::Egress, _) => {
            (phrase!["Responses of ", rule.covered()], phrase![", from ", rule.covered()])
        }
    };
    let grounds = grounds(main);
    let (outcome, what) = match &main.action {
        Action::Edit { .. } if !main.redacted_classes().is_empty() => {
            (Outcome::Masked, phrase![masked(main.redacted_classes()), " in ", sites(&edits), place])
        }
        Action::Edit { .. } => (Outcome::Changed, phrase![sites(&edits), place]),
        Action::Hold(hold) => (
            Outcome::Held,
            phrase![calls, unless_earlier(main), ", until ", memory::approver(&hold.by), " approves"],
        ),
        Action::Record(Record::Count(limit)) => {
            (Outcome::Limited, phrase![calls, ", to ", memory::allowance(limit)])
        }
        Action::Record(Record::Mark { mark, length }) => {
            let length = code(duration_text(*length));
            (
                Outcome::Marked,
                phrase![
                    calls,
                    ", after which the caller has the ",
                    Span::Term("mark", Term::Mark),
                    " ",
                    code(&mark.name),
                    " for ",
                    length
                ],
            )
        }
        Action::Admit | Action::Deny { .. } if grounds.is_some() => (Outcome::SometimesDenied, calls),
        Action::Admit | Action::Deny { .. } => (Outcome::Denied, calls),
    };
    let refusal = (!edits.is_empty() && !rule.refusals().is_empty())
        .then(|| phrase!["; where that cannot be done, the ", rule.noun(), " is denied"]);
    let what = phrase![what, grounds, refusal].shortened();
    Glance { outcome, what, whom: callers(rule).shortened(), by: main.id.name.clone(), mode: main.mode }
}

fn unless_earlier(rule: &Rule) -> Option<Phrase> {
    let is_of_tier = |condition: &&Condition| matches!(condition, Condition::InTier { .. });
    let has_earlier = rule.conditions().iter().any(is_of_tier);
    has_earlier.then(|| phrase![" that no earlier ", Span::Term("tier", Term::Tier), " allows"])
}

/// What the rule's conditions look at, apart from the caller's groups.
fn grounds(rule: &Rule) -> Option<Phrase> {
    let conditions = rule.conditions();
    let selects: Vec<_> = conditions.iter().flat_map(|condition| condition.selects()).collect();
    let of = |root| -> Vec<_> {
        let own = selects.iter().filter(|select| select.root == root).flat_map(|select| paths(select));
        own.collect::<IndexSet<_>>().into_iter().collect()
    };
    let (arguments, claims) = (of(Root::Args), of(Root::Claims));
    if conditions.iter().any(|condition| matches!(condition, Condition::HoldsMask(_))) {
        return Some(phrase![
            ", if an argument holds a ",
            Span::Term("token", Term::Token),
            " that stands for a masked value"
        ]);
    }
    let reads_all = arguments.iter().any(|path| path.starts_with(['*', '.']));
    let reads_response = selects.iter().any(|select| matches!(select.root, Root::Results | Root::Texts));
    let claim = || Span::Term("claim", Term::Claim);
    let marks = conditions.iter().filter_map(|condition| match condition {
        Condition::State(StateTest::Marked { mark, .. }) => Some(&mark.name),
        _ => None,
    });
    let marks = Vec::from_iter(marks.collect::<IndexSet<_>>());
    let grounds = [
        (!marks.is_empty())
            .then(|| phrase!["the ", Span::Term("mark", Term::Mark), " ", List::of(&marks, "and")]),
        reads_all.then(|| "the arguments".into()),
        (!reads_all && !arguments.is_empty()).then(|| List::of(&arguments, "and").into()),
        reads_response.then(|| "what the response holds".into()),
        (!claims.is_empty()).then(|| phrase!["the ", claim(), " ", joined(claims.iter().map(code), " and ")]),
        conditions.iter().any(|condition| condition.reads_clock()).then(|| "the time".into()),
    ];
    let grounds: Vec<Phrase> = grounds.into_iter().flatten().collect();
    (!grounds.is_empty()).then(|| phrase![", depending on ", joined(grounds, " and ")])
}

/// Whom the rule binds, where groups settle that simply.
fn callers(rule: &WholeRule) -> Phrase {
    let main = rule.main();
    let denial = main.denial().map_or(&[][..], |(condition, _)| condition.conjuncts());
    let (mut insiders, mut outsiders) = (Vec::new(), Vec::new());
    for part in rule.guards().iter().chain(denial) {
        match (part, part.negation_of()) {
            (Condition::Groups { groups, .. }, _) => insiders.push(groups),
            (_, Some(Condition::Groups { groups, .. })) => outsiders.extend(groups),
            _ => {}
        }
    }
    let all = main.conditions().into_iter().map(|condition| condition.groups().len()).sum::<usize>();
    let simple = outsiders.len() + insiders.iter().map(|groups| groups.len()).sum::<usize>();
    let but = (!outsiders.is_empty()).then(|| phrase![" but members of ", groups(&outsiders)]);
    match insiders[..] {
        [] if rule.is_fence && rule.guards().iter().all(names_no_group) => {
            let owners =
                rule.own_parts().filter_map(|part| rule.reservation(part)).flat_map(|(_, owners)| owners);
            let owners = Vec::from_iter(owners.collect::<IndexSet<_>>());
            phrase!["everyone, but members of ", groups(&owners), " may use their own ids"]
        }
        [] if all == simple => phrase!["everyone", but],
        [own] if all == simple && outsiders.is_empty() => {
            phrase!["members of ", groups(own), ", and callers whose ", unknown_groups()]
        }
        _ => {
            let named: IndexSet<_> = main.conditions().into_iter().flat_map(Condition::groups).collect();
            phrase![
                "some callers, depending on whether they are in ",
                List::of(&Vec::from_iter(named), "and")
            ]
        }
    }
}

fn names_no_group(condition: &Condition) -> bool {
    condition.and_descendants().iter().all(|part| part.groups().is_empty())
}
