//! The Rego that turns a gateway's own input into the policies' input, and their decision into its result.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use gatewright_analysis::fit::{Gateway, Target};
use gatewright_core::CompiledPolicy;
use gatewright_emit::rego::string;
use gatewright_emit::{self as emit, BANNER, Files};
use gatewright_mcp::call;
use gatewright_mcp::message::PROTOCOL_KEYS;
use gatewright_mcp::method::METHODS;
use gatewright_mcp::spelling::{Spellings, hyphenated};
use minijinja::Environment;
use serde_json::{Value, json};

/// Each template is named after its package.
static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    emit::template::templates(&[
        ("gatewright/policies", include_str!("adapters/policies.rego.j2")),
        ("gatewright/mcp", include_str!("adapters/mcp.rego.j2")),
        ("gatewright/pdp", include_str!("adapters/pdp.rego.j2")),
        ("envoy/authz", include_str!("adapters/envoy.rego.j2")),
        ("kong/authz", include_str!("adapters/kong.rego.j2")),
        ("contextforge/filter", include_str!("adapters/filter.rego.j2")),
        ("mcpgateway", include_str!("adapters/mcpgateway.rego.j2")),
    ])
});

fn packages(gateway: Gateway) -> &'static [&'static str] {
    match gateway {
        Gateway::Envoy => &["gatewright/mcp", "envoy/authz"],
        Gateway::Kong { .. } => &["gatewright/mcp", "kong/authz"],
        Gateway::ContextForge => &["gatewright/pdp", "mcpgateway", "contextforge/filter"],
        Gateway::ContextForgePdp => &["gatewright/pdp", "mcpgateway"],
        Gateway::ContextForgeFilter => &["contextforge/filter"],
    }
}

/// The adapter's code, by package path.
pub(super) fn modules(target: &Target, policies: &[&CompiledPolicy]) -> Files {
    let asked = policies.iter().map(|policy| {
        let rewrites = policy.rules().any(|(_, rule)| rule.edit().is_some());
        json!({"id": policy.id(), "package": policy.package.join("."), "rewrites": rewrites})
    });
    let nested = |path: &Vec<String>| {
        path.iter().rev().fold("groups".to_owned(), |inner, key| format!("{{{}: {inner}}}", string(key)))
    };
    let members = policies.iter().flat_map(|policy| &policy.members);
    let renames = !matches!(target.gateway, Gateway::Envoy | Gateway::Kong { .. });
    let spellings = renames.then(|| {
        let Spellings(pairs) = Spellings::new(policies.iter().map(|policy| &***policy), hyphenated);
        pairs.iter().map(|(theirs, own)| [string(theirs), string(own)]).collect::<Vec<_>>()
    });
    let context = json!({
        "banner": BANNER,
        "policies": asked.collect::<Vec<_>>(),
        "group_claims": members.map(|member| nested(&member.identity.claim)).collect::<BTreeSet<_>>(),
        "mcp": mcp(),
        "spellings": spellings,
        "consumer_tags": target.gateway == Gateway::Kong { consumer_tags: true },
    });
    let packages = packages(target.gateway).iter().chain(&["gatewright/policies"]);
    packages
        .map(|package| ((*package).to_owned(), emit::template::render(&TEMPLATES, package, &context)))
        .collect()
}

/// What the adapters know of MCP, with each text as a Rego string.
fn mcp() -> Value {
    let strings = |texts: &[&str]| texts.iter().map(|text| string(text)).collect::<Vec<_>>();
    let methods = METHODS.iter().filter(|method| method.is_judged()).map(|method| {
        let purpose = format!("{:?}", method.purpose).to_lowercase();
        json!({"name": string(method.name), "purpose": string(&purpose), "mirrored": method.naming_key().map(string)})
    });
    let protocol_keys =
        PROTOCOL_KEYS.map(|(path, keys)| json!({"path": strings(path), "names": strings(keys)}));
    json!({
        "methods": methods.collect::<Vec<_>>(),
        "protocol_keys": protocol_keys,
        "variable_forms": call::VARIABLE_FORMS.map(|(opening, closing, prefix)| strings(&[opening, closing, prefix])),
        "max_template_variables": call::MAX_TEMPLATE_VARIABLES,
        "max_variable_chars": call::MAX_VARIABLE_CHARS,
        "ambiguous_address": call::AMBIGUOUS_ADDRESS,
        "answer": string(call::ANSWER),
    })
}
