//! The list of policies, with what its search and filters look at.

use std::collections::BTreeSet;

use gatewright_core::CompiledPolicy;
use serde_json::{Value, json};

use super::{keywords, link};

const FILTERS: [&str; 4] = ["app", "direction", "class", "framework"];

/// The specs that a policy is made of.
fn specs<'p>(policy: &'p CompiledPolicy, all: &'p [CompiledPolicy]) -> Vec<&'p CompiledPolicy> {
    if policy.is_pipeline() { super::members(policy, all) } else { vec![policy] }
}

/// The policy's values for each of [`FILTERS`].
fn facets<'p>(policy: &'p CompiledPolicy, all: &'p [CompiledPolicy]) -> [BTreeSet<&'p str>; 4] {
    let apps = policy.members.iter().filter_map(|member| member.id.split('/').next());
    [
        apps.chain([&*policy.app]).collect(),
        policy.members.iter().map(|member| member.direction.name()).collect(),
        policy.classes().into_iter().map(|class| &*class.name).collect(),
        specs(policy, all)
            .into_iter()
            .flat_map(|spec| spec.docs.compliance.keys())
            .map(String::as_str)
            .collect(),
    ]
}

pub(super) fn context(policies: &[CompiledPolicy]) -> Value {
    let all: Vec<_> = policies.iter().map(|policy| facets(policy, policies)).collect();
    let filters = FILTERS.iter().enumerate().map(|(index, name)| {
        json!({"name": name, "options": all.iter().flat_map(|facets| &facets[index]).collect::<BTreeSet<_>>()})
    });
    let entries = policies.iter().zip(&all).map(|(policy, facets)| {
        let [_, directions, _, frameworks] = facets;
        let pairs = FILTERS
            .iter()
            .zip(facets)
            .flat_map(|(name, values)| values.iter().map(move |value| format!("{name}={value}")));
        let mut phrases = keywords::phrases(policy, &specs(policy, policies));
        phrases.extend(facets.iter().flatten().map(|&value| value.to_owned()));
        let search = json!({
            "facets": Value::from_iter(pairs),
            "phrases": phrases,
            "servers": keywords::servers(policy),
            "globs": keywords::tool_globs(policy),
        });
        json!({
            "link": link(policy),
            "summary": policy.summary,
            "directions": directions,
            "frameworks": frameworks,
            "search": search.to_string(),
        })
    });
    json!({"filters": filters.collect::<Vec<_>>(), "entries": entries.collect::<Vec<_>>()})
}
