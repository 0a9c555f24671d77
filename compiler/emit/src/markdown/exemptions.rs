//! Who is exempt from which of a member's tiers and rules.

use gatewright_analysis::exemptions::{Callers, Exemption, Exemptions};
use gatewright_core::CompiledPolicy;
use gatewright_core::describe::{self, List, WholeRule};
use gatewright_policy::{Member, Rule};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::links::Links;
use super::syntax::code;

/// None if the member treats all callers and calls alike. `link` leads to its spec.
pub(super) fn context(policy: &CompiledPolicy, member: &Member, link: &str, links: Links) -> Option<Value> {
    let rules: Vec<_> = describe::whole_rules(member, policy.written(member)).collect();
    let conditions: Vec<_> = rules.iter().flat_map(WholeRule::guard_beyond_groups).collect();
    let Exemptions { rows, has_more } = Exemptions::of(member);
    (!rows.is_empty() || !conditions.is_empty()).then(|| {
        json!({
            "link": link,
            "rows": rows.iter().map(|exemption| row(exemption, &rules, links)).collect::<Vec<_>>(),
            "more": has_more,
            "conditions": links.list(&conditions),
            "claim": member.identity.claim.iter().map(|key| code(key)).collect::<Vec<_>>(),
            "ignore_case": member.identity.ignore_case,
            "single_string": member.identity.single_string,
        })
    })
}

fn row<'p>(
    Exemption { callers, spared, bound }: &Exemption<'p>,
    rules: &[WholeRule<'p>],
    links: Links,
) -> [String; 3] {
    let listed = |groups: &[&str], conjunction| links.phrase(&List::of(groups, conjunction).phrase());
    let callers = match callers {
        Callers::InOne(groups) => format!("In {} alone", listed(groups, "or")),
        Callers::InAll(groups) => format!("In all of {}", listed(groups, "and")),
        Callers::InNone => "In none of these groups".to_owned(),
        Callers::NoClaim => format!("With {}", links.term("no groups claim", "unknown-groups")),
    };
    let names = |parts: &[&'p Rule]| parts.iter().map(|part| &*part.id.name).collect::<IndexSet<_>>();
    let (spared_names, bound_names) = (names(spared), names(bound));
    // A fence spares a group only its own ids.
    let ids = |name: &str| {
        let rule = rules.iter().find(|rule| rule.main().id.name == name)?;
        let own = spared.iter().filter(|part| part.id.name == name).filter_map(|part| rule.reservation(part));
        let ids: Vec<_> = own.map(|(ids, _)| links.phrase(&ids)).collect();
        (!ids.is_empty()).then(|| ids.join(", "))
    };
    let exempt = spared_names.iter().filter_map(|name| match bound_names.contains(name) {
        true => ids(name).map(|ids| format!("{} for {ids}", code(name))),
        false => Some(code(name)),
    });
    let subject = bound_names
        .iter()
        .map(|name| code(name) + if ids(name).is_some() { " for any other id" } else { "" });
    let cell = |parts: Vec<String>| if parts.is_empty() { "nothing".to_owned() } else { parts.join("; ") };
    [callers, cell(exempt.collect()), cell(subject.collect())]
}
