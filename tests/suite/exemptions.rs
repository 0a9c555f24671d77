//! Each line of a page's Exemptions, against the evaluator.

use std::sync::Arc;

use gatewright_analysis::exemptions::{Callers, Exemptions};
use gatewright_core::CompiledPolicy;
use gatewright_emit::markdown::{self, Home};
use gatewright_eval::Decision;
use gatewright_eval::interpreter::{Interpreter, Redactors};
use gatewright_policy::{Member, Policy, Rule};
use gatewright_verify::specs::random_project;

use crate::callers::{Calls, claims};
use crate::support::{CATALOGUE, compiled, spec};

/// Gives how many times a caller was spared a rule, and how many times one was seen to be bound by one.
fn check(policies: &[CompiledPolicy]) -> [usize; 2] {
    let (mut counts, redactors) = ([0; 2], Redactors::default());
    for policy in policies.iter().filter(|policy| !policy.is_pipeline()) {
        let (member, calls) = (&policy.members[0], Calls::new(&[policy]));
        let alone = |rule: &Rule| {
            let only =
                |rules: &[Rule]| rules.iter().filter(|own| std::ptr::eq(*own, rule)).cloned().collect();
            let own = Member {
                first_match: only(&member.first_match),
                rules: only(&member.rules),
                if_enforced: None,
                ..member.clone()
            };
            Interpreter::new(Arc::new(Policy { members: vec![own], ..(*policy.ir).clone() }), &redactors)
        };
        for row in Exemptions::of(member).rows {
            let owned = |groups: &[&str]| Some(Vec::from_iter(groups.iter().map(|own| (*own).to_owned())));
            let callers = match &row.callers {
                Callers::InOne(groups) => groups.chunks(1).map(owned).collect(),
                Callers::InAll(groups) => vec![owned(groups)],
                Callers::InNone => vec![owned(&[]), owned(&["a group that no spec names"])],
                Callers::NoClaim => vec![None],
            };
            let inputs = callers
                .iter()
                .flat_map(|groups| calls.some(0, 60, None, &claims(&[policy], groups.as_deref())));
            let inputs: Vec<_> = inputs.flatten().collect();
            let touched = |rule: &Rule| {
                let interpreter = alone(rule);
                inputs.iter().find(|input| interpreter.evaluate(input.as_bytes()).unwrap() != Decision::Allow)
            };
            for rule in &row.spared {
                assert_eq!(
                    touched(rule),
                    None,
                    "{:?} and {}\n{}",
                    row.callers,
                    rule.id,
                    policy.source().text
                );
            }
            counts[0] += row.spared.len();
            counts[1] += row.bound.iter().filter(|rule| touched(rule).is_some()).count();
        }
    }
    counts
}

#[test]
fn no_exempt_caller_of_the_catalogue_is_denied_or_edited() {
    let counts = check(&CATALOGUE.policies);
    assert!(counts.iter().all(|count| *count > 30), "{counts:?}");
}

#[test]
fn no_exempt_caller_of_a_random_spec_is_denied_or_edited() {
    let counts = check(&random_project(17, 0..120).policies);
    assert!(counts.iter().all(|count| *count > 30), "{counts:?}");
}

fn lines(policy: &CompiledPolicy) -> String {
    let page = markdown::body(policy, &[], Home::Store);
    page.split_once("## Exemptions").unwrap().1.split_once("\n## ").unwrap().0.to_owned()
}

#[test]
fn a_rule_for_one_group_exempts_the_others_but_not_a_caller_without_the_claim() {
    let rule = "rules: [{name: r, when: {groups: [contractors]}, forbid: {arg: a, equals: 1}}]";
    let expected = "| In `contractors` alone | nothing | `r` |
| In none of these groups | `r` | nothing |
| With no groups claim | nothing | `r` |";
    let lines = lines(&compiled(&spec("ingress", rule)));
    assert!(lines.contains(expected), "{lines}");
}

#[test]
fn a_group_is_exempt_only_from_its_own_part() {
    let fence = lines(CATALOGUE.policy("monday/fence-sensitive-boards").unwrap());
    let hr = fence.lines().find(|line| line.starts_with("| In `hr` alone")).unwrap();
    assert!(
        hr.contains("| `boards` for `1111111111`;") && hr.contains("| `boards` for any other id;"),
        "{hr}"
    );
    assert!(fence.contains("| In all of `hr`, `infosec` and `sales` |"), "{fence}");
    let money = lines(CATALOGUE.policy("quickbooks/gate-money-movement").unwrap());
    assert!(
        money.contains("| In `accounting` or `finance` alone | `finance-only` | `stated-amount`; `total`;"),
        "{money}"
    );
}
