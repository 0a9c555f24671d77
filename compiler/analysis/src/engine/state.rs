//! The formulas of what the host supplies beside the clock: the caller's state, and approvals.

use std::collections::BTreeMap;

use gatewright_eval::time::DAY;
use gatewright_policy::{Hold, Identity, Limit, Millis, Rule, StateTest};

use super::Model;
use super::atom::{Atom, HostTest, Store};
use super::formula::Formula;
use super::tree::Tree;

/// Whether `a` is exceeded whenever `b` is.
fn is_stricter(a: &Limit, b: &Limit) -> bool {
    (&a.window.key, &a.amounts) == (&b.window.key, &b.amounts)
        && a.window.max <= b.window.max
        && a.window.length >= b.window.length
}

impl Model {
    pub(super) fn state_test(&mut self, identity: &Identity<Vec<String>>, test: &StateTest) -> Formula {
        self.reads_clock = true;
        let is_known = self.atom(Atom::Host(HostTest::HasState));
        match test {
            StateTest::Known => is_known,
            StateTest::Marked { mark, is_certain } => {
                let live = mark.keys().into_iter().map(HostTest::Marked);
                let odd = mark.keys().into_iter().filter(|_| !is_certain).map(HostTest::UnreadableMark);
                let ways = Vec::from_iter(live.chain(odd).map(|test| self.atom(Atom::Host(test))));
                let is_marked = self.any(ways);
                if *is_certain { self.all([is_known, is_marked]) } else { self.any([!is_known, is_marked]) }
            }
            StateTest::Exceeds(limit) => {
                let parts =
                    [is_known, self.condition(identity, &limit.takes_amount()), self.overflows(limit)];
                self.all(parts)
            }
        }
    }

    /// Two versions of a limit count the same calls, so the formula of the later is tied to that of the earlier.
    fn overflows(&mut self, limit: &Limit) -> Formula {
        if let Some(known) = self.limits.get(limit) {
            return *known;
        }
        let related = |is_related: &dyn Fn(&Limit) -> bool| {
            Vec::from_iter(
                self.limits.iter().filter(|(other, _)| is_related(other)).map(|(_, formula)| *formula),
            )
        };
        let (stricter, looser) =
            (related(&|other| is_stricter(other, limit)), related(&|other| is_stricter(limit, other)));
        let own = self.atom(Atom::Host(HostTest::Overflows(limit.clone())));
        let own = self.all(stricter.into_iter().chain([own]));
        let formula = self.any(looser.into_iter().chain([own]));
        self.limits.insert(limit.clone(), formula);
        formula
    }

    /// The approval that the rule asks for was given. One by other people, or for another time, is another approval.
    pub fn is_approved(&mut self, rule: &Rule, hold: &Hold) -> Formula {
        self.atom(Atom::Host(HostTest::Approved {
            rule: rule.id.to_string(),
            by: hold.by.clone(),
            expires_in: hold.expires_in,
        }))
    }
}

/// The `context` of an input that satisfies `literals`, and whether it has state.
pub(super) fn context(store: &Store, literals: &[Formula], now: Millis) -> (Tree, bool) {
    let mut has_state = store.formulas.find(Atom::Host(HostTest::HasState)).is_some();
    let (mut values, mut limits, mut approvals) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
    for (literal, atom) in store.atoms(literals) {
        let Atom::Host(test) = atom else { continue };
        match (test, literal.is_positive()) {
            (HostTest::HasState, holds) => has_state = holds,
            (HostTest::Marked(key), true) => {
                _ = values.insert(&**key, format!(r#"{{"until":{}}}"#, now + DAY))
            }
            (HostTest::UnreadableMark(key), true) => _ = values.entry(&**key).or_insert("true".to_owned()),
            (HostTest::Marked(_) | HostTest::UnreadableMark(_), false) => {}
            (HostTest::Overflows(limit), holds) => limits.push((limit, holds)),
            (HostTest::Approved { rule, .. }, holds) => *approvals.entry(rule).or_insert(true) &= holds,
        }
    }
    for (limit, _) in limits.iter().filter(|(_, holds)| *holds) {
        let (key, length) = (&limit.window.key, limit.window.length);
        let others = limits.iter().filter(|(other, holds)| !holds && other.window.key == *key);
        let age =
            others.map(|(other, _)| other.window.length).filter(|other| *other < length).max().unwrap_or(0);
        // One millionth more, so that an amount of zero overflows too.
        let used = limit.window.max + i64::from(limit.amounts.is_some());
        values.insert(key, format!(r#"{{"used":[[{},{used}]]}}"#, now - age));
    }
    let values = Tree::object(values.into_iter().map(|(key, value)| (key, Tree::Raw(value))));
    let session =
        has_state.then(|| ("session", Tree::object([("policies", Tree::object([("gatewright", values)]))])));
    let approved =
        Vec::from_iter(approvals.into_iter().filter(|(_, holds)| *holds).map(|(rule, _)| Tree::text(rule)));
    let approved = (!approved.is_empty()).then_some(("approved", Tree::List(approved)));
    (Tree::object(session.into_iter().chain(approved)), has_state)
}
