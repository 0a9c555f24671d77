//! Asks whether one side remembers something of an allowed call that the other does not.

use gatewright_policy::{Policy, Record};

use super::question::Question;
use crate::engine::{Formula, Model};

/// Whether `a` writes all that `b` does, for as long.
fn covers(a: &Record, b: &Record) -> bool {
    match (a, b) {
        (Record::Mark { mark, length }, Record::Mark { mark: other, length: shorter }) => {
            mark == other && length >= shorter
        }
        (Record::Count(a), Record::Count(b)) => {
            (&a.window.key, &a.amounts) == (&b.window.key, &b.amounts) && a.window.length >= b.window.length
        }
        (Record::Mark { .. }, Record::Count(_)) | (Record::Count(_), Record::Mark { .. }) => false,
    }
}

pub fn questions(model: &mut Model, policies: [&Policy; 2]) -> Vec<Question> {
    let [old, new] = policies.map(|policy| {
        let records = policy
            .rules()
            .filter_map(|(member, rule)| Some((rule, rule.record()?, model.applies(member, rule))));
        Vec::from_iter(records)
    });
    let sides = [
        (&old, &new, "a call may no longer be remembered as it was", true),
        (&new, &old, "a call may be remembered in a new way", false),
    ];
    let mut questions = Vec::new();
    for (own, others, doubt, is_lost) in sides {
        for &(rule, record, applies) in own {
            let there = model.any(
                others.iter().filter(|(_, other, _)| covers(other, record)).map(|(.., applies)| *applies),
            );
            let differs = model.all([applies, !there]);
            if applies == there || differs == Formula::FALSE {
                continue;
            }
            let [by_old, by_new] = policies.map(|policy| model.allows(policy));
            questions.push(Question {
                formula: model.all([differs, by_old, by_new]),
                rules: vec![rule.id.clone()],
                doubt,
                // Any policy may grant something to a caller who has a mark.
                may_loosen: is_lost || matches!(record, Record::Mark { .. }),
                focuses: Vec::new(),
                probes: Vec::new(),
            });
        }
    }
    questions
}
