//! Turns what an example says of its caller's past into the `context` of its input.

use gatewright_eval::json::quote;
use gatewright_eval::time::DAY;
use gatewright_policy::{Limit, Mark, Member, Millis, Record, Rule};

use super::Lowering;
use super::example::object;
use super::memory::exact_millionths;
use super::name::spelling_error;
use crate::diagnostic::{quoted, suggestion};
use crate::spec;
use crate::yaml::Node;

/// The time of an example that names none, if only the state needs the clock: the start of 2027.
const USUAL_TIME: Millis = 1_798_761_600_000;
/// What is stored with this time still counts whenever an example is run: the start of 2199.
const FAR_FUTURE: Millis = 7_226_582_400_000;

/// The time at which an example is judged if it names none, so that its result is the same on every day.
pub(super) fn usual_time(member: &Member) -> Option<Millis> {
    let rules = || member.rules.iter();
    (rules().any(Rule::needs_state) && !rules().any(Rule::reads_clock)).then_some(USUAL_TIME)
}

fn limit(rule: &Rule) -> Option<&Limit> {
    if let Record::Count(limit) = rule.record()? { Some(limit) } else { None }
}

impl Lowering<'_> {
    /// None if the policy needs no state, and the example has no approval.
    pub(super) fn stated_context(
        &mut self,
        spec: &spec::Example,
        node: &Node,
        member: &Member,
        now: Option<Millis>,
    ) -> Option<String> {
        let (now, mut state) = (now.unwrap_or(FAR_FUTURE), Vec::new());
        for index in 0..spec.marked.as_ref().map_or(0, |names| names.len()) {
            let name = node.at("marked").item(index);
            self.diagnostics.extend(spelling_error(name));
            let mark = Mark { name: name.text().to_owned(), is_monitored: false };
            state.push((mark.key(), format!(r#"{{"until":{}}}"#, now + DAY)));
        }
        for ((name, value), used) in
            node.at("used").entries().iter().filter(|_| !spec.used.is_empty()).zip(spec.used.values())
        {
            let Some(limit) =
                self.named_rule(name, member, "has a limit", |rule| limit(rule).is_some()).and_then(limit)
            else {
                continue;
            };
            let amount =
                if limit.amounts.is_some() { exact_millionths(&used.0) } else { used.0.parse().ok() };
            match amount.filter(|amount| (0..=limit.window.max).contains(amount)) {
                Some(amount) => {
                    state.push((limit.window.key.clone(), format!(r#"{{"used":[[{now},{amount}]]}}"#)))
                }
                None => self.error(
                    value,
                    "no caller can have used this much",
                    format!("write what the limit counts, from 0 to {}", limit.max()),
                ),
            }
        }
        let approved = (0..spec.approved.as_ref().map_or(0, |names| names.len())).filter_map(|index| {
            Some(quote(&self.holding_rule(node.at("approved").item(index), member)?.id.to_string()))
        });
        let approved = Vec::from_iter(approved);
        let own = object(state.iter().map(|(key, value)| (&**key, value.clone())));
        let session = object([("policies", object([("gatewright", own)]))]);
        let session =
            (!state.is_empty() || member.rules.iter().any(Rule::needs_state)).then_some(("session", session));
        let approved = (!approved.is_empty()).then(|| ("approved", format!("[{}]", approved.join(","))));
        Some(object(session.into_iter().chain(approved))).filter(|context| context != "{}")
    }

    pub(super) fn holding_rule<'m>(&mut self, name: &Node, member: &'m Member) -> Option<&'m Rule> {
        self.named_rule(name, member, "asks for approval", |rule| rule.hold().is_some())
    }

    fn named_rule<'m>(
        &mut self,
        name: &Node,
        member: &'m Member,
        what: &str,
        fits: impl Fn(&Rule) -> bool,
    ) -> Option<&'m Rule> {
        let rules = || member.rules.iter().filter(|rule| fits(rule));
        let found = rules().find(|rule| rule.id.name == name.text());
        if found.is_none() {
            let hint = match rules().next() {
                Some(_) => suggestion(name.text(), rules().map(|rule| &*rule.id.name).collect::<Vec<_>>()),
                None => "remove this, or add such a rule".to_owned(),
            };
            self.error(name, format!("nothing named {} {what}", quoted(name.text())), hint);
        }
        found
    }
}
