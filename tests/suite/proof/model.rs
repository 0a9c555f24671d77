//! Questions about one policy, as `prove` and the lints ask them.

use gatewright_analysis::engine::{Answer, Formula, Model};
use gatewright_core::CompiledPolicy;
use gatewright_policy::Direction;

use crate::policy;

const SPEC: &str = "
tiers:
  - {name: pay, tools: {word: pay}, allow: {groups: [finance]}}
  - {name: late, tools: {exact: pay_now}, allow: {groups: [finance]}}
  - {name: read, tools: {prefix: read}, allow: everyone}
otherwise: deny
rules:
  - {name: cap, clamp: {arg: limit, max: 5}}
";

fn is_allowed(model: &mut Model, policy: &CompiledPolicy, parts: &[Formula]) -> Answer {
    let own = [model.allows(policy), model.only_direction(Direction::Ingress)];
    let formula = model.all(parts.iter().copied().chain(own));
    model.solve(formula, |witness| witness.replay(policy).unwrap().is_allowed())
}

#[test]
fn a_given_tool_and_caller_settle_the_tiers() {
    let (policy, mut model) = (policy(SPEC), Model::new());
    let identity = &policy.members[0].identity;
    let finance = model.caller_in_exactly(identity, &["finance".to_owned()]);
    let outsiders =
        [model.caller_in_exactly(identity, &["Finance".to_owned()]), model.caller_without_claim(identity)];
    let pay = model.tool_is("sendPayNow");
    let Answer::Witness(witness) = is_allowed(&mut model, &policy, &[pay, finance]) else {
        panic!("no witness")
    };
    assert!(witness.input.contains("sendPayNow") && witness.input.contains(r#"["finance"]"#));
    for outsider in outsiders {
        assert_eq!(is_allowed(&mut model, &policy, &[pay, outsider]), Answer::Impossible);
    }
    let unlisted = model.tool_is("write");
    assert_eq!(is_allowed(&mut model, &policy, &[unlisted]), Answer::Impossible);
}

#[test]
fn a_clamp_refuses_only_unreadable_arguments() {
    let (policy, mut model) = (policy("rules: [{name: cap, clamp: {arg: limit, max: 5}}]"), Model::new());
    let (denies, readable) = (model.denies(&policy), model.readable_arguments());
    assert!(matches!(
        model.solve(denies, |witness| !witness.replay(&policy).unwrap().is_allowed()),
        Answer::Witness(_)
    ));
    let both = model.all([denies, readable]);
    assert_eq!(model.solve(both, |_| true), Answer::Impossible);
}

#[test]
fn a_tier_behind_a_wider_one_never_decides() {
    let (policy, mut model) = (policy(SPEC), Model::new());
    let member = &policy.members[0];
    let is_reached = |(index, _)| {
        let decides = model.decides(member, index);
        model.solve(decides, |_| true) != Answer::Impossible
    };
    let denials = member.first_match.iter().enumerate().filter(|(_, rule)| rule.denial().is_some());
    assert_eq!(Vec::from_iter(denials.map(is_reached)), [true, false, true]);
}

#[test]
fn a_solution_that_is_not_accepted_is_no_proof() {
    let (policy, mut model) = (policy(SPEC), Model::new());
    for formula in [model.allows(&policy), model.is_tool_call()] {
        assert!(matches!(model.solve(formula, |_| false), Answer::Unknown(_)));
    }
}
