//! What is left of a condition once the caller is known.

use std::sync::OnceLock;

use gatewright_eval::Context;
use gatewright_policy::{Condition, Identity, Root};

use crate::tester::Tester;

pub const NEVER: Condition = Condition::Any(Vec::new());

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller<'c> {
    /// In exactly these groups, which may be none, and with any other claims.
    InGroups(&'c [&'c str]),
    /// With no claim at all.
    Anonymous,
    /// With this `subject` of the gateway's input, as JSON.
    Subject(&'c str),
    /// Whoever it may be.
    Anyone,
}

/// A test that reads nothing but the caller. It is compiled on first use.
#[derive(Default)]
pub struct CallerTest(OnceLock<Tester>);

impl CallerTest {
    /// None unless `caller` settles it. `test` must be the same each time.
    pub fn holds(&self, identity: &Identity<Vec<String>>, test: &Condition, caller: Caller) -> Option<bool> {
        let is_same = |a: &str, b: &str| a == b || (identity.ignore_case && a.eq_ignore_ascii_case(b));
        let subject = match (caller, test) {
            (Caller::InGroups(own), Condition::Groups { groups, .. }) => {
                return Some(groups.iter().any(|group| own.iter().any(|own| is_same(group, own))));
            }
            (Caller::InGroups(_) | Caller::Anyone, _) => return None,
            (Caller::Anonymous, _) => "{}",
            (Caller::Subject(subject), _) => subject,
        };
        let input = format!(r#"{{"mode":"input","subject":{subject}}}"#);
        self.0.get_or_init(|| Tester::new(identity, test)).holds(&input, Context::default())
    }
}

fn is_about_caller(test: &Condition) -> bool {
    let reads_no_more = |part: &Condition| {
        !part.reads_clock()
            && !matches!(
                part,
                Condition::UnreadableResults(_)
                    | Condition::HoldsMask(_)
                    | Condition::State(_)
                    | Condition::InTier { .. }
            )
            && part.selects().all(|select| matches!(select.root, Root::Claims | Root::Member))
    };
    test.and_descendants().into_iter().all(reads_no_more)
}

/// The tests in `condition` that read nothing but the caller, in the order in which [`settled`] meets them.
pub fn caller_tests(condition: &Condition) -> Vec<&Condition> {
    match condition {
        Condition::Not(_) | Condition::All(_) | Condition::Any(_) => {
            condition.children().iter().flat_map(caller_tests).collect()
        }
        test => Vec::from_iter(is_about_caller(test).then_some(test)),
    }
}

/// `condition` without those of its [`caller_tests`] whose truth is given, for a tool that is in no tier which it names.
pub fn settled(condition: &Condition, truths: &mut dyn Iterator<Item = Option<bool>>) -> Condition {
    match condition {
        Condition::Not(inner) => negation(settled(inner, truths)),
        Condition::All(parts) => conjunction(parts.iter().map(|part| settled(part, truths)).collect()),
        Condition::Any(parts) => {
            let parts: Vec<_> = parts.iter().map(|part| settled(part, truths)).collect();
            if parts.contains(&Condition::ALWAYS) { Condition::ALWAYS } else { Condition::any(parts) }
        }
        Condition::InTier { .. } => NEVER,
        test => match is_about_caller(test).then(|| truths.next()).flatten().flatten() {
            Some(true) => Condition::ALWAYS,
            Some(false) => NEVER,
            None => test.clone(),
        },
    }
}

pub fn conjunction(parts: Vec<Condition>) -> Condition {
    if parts.contains(&NEVER) { NEVER } else { Condition::all(parts) }
}

pub fn negation(condition: Condition) -> Condition {
    match condition {
        _ if condition.is_always() => NEVER,
        _ if condition == NEVER => Condition::ALWAYS,
        _ => condition.negated(),
    }
}
