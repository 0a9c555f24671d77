//! The Rego that turns a gateway's own input into the policies' input, and their decision into its result.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use gatewright_core::emit::rego::string;
use gatewright_core::emit::{self, BANNER, Files};
use gatewright_core::ir::{Effect, Policy};
use minijinja::Environment;
use serde_json::json;

/// Each template is named after its package.
static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    emit::templates(&[
        ("gatewright/policies", include_str!("adapters/policies.rego.j2")),
        ("gatewright/mcp", include_str!("adapters/mcp.rego.j2")),
        ("gatewright/pdp", include_str!("adapters/pdp.rego.j2")),
        ("envoy/authz", include_str!("adapters/envoy.rego.j2")),
        ("kong/authz", include_str!("adapters/kong.rego.j2")),
        ("contextforge/filter", include_str!("adapters/filter.rego.j2")),
        ("mcpgateway", include_str!("adapters/mcpgateway.rego.j2")),
    ])
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gateway {
    Envoy,
    /// With `consumer_tags`, a consumer's tags are its groups.
    Kong {
        consumer_tags: bool,
    },
    /// Both of ContextForge's plugins, side by side.
    ContextForge,
    /// ContextForge's `unified_pdp` alone.
    ContextForgePdp,
    /// ContextForge's `OPAPluginFilter` alone.
    ContextForgeFilter,
}

pub struct Target {
    pub gateway: Gateway,
    /// Whether a call that a policy would rewrite is denied. None of these gateways can rewrite.
    pub denies_rewrites: bool,
}

impl Gateway {
    /// The paths below `data` that the gateway must ask.
    pub fn entry_points(self) -> &'static [&'static str] {
        match self {
            Self::Envoy => &["envoy/authz/allow"],
            Self::Kong { .. } => &["kong/authz/allow"],
            Self::ContextForge => &["mcpgateway", "contextforge/filter/allow"],
            Self::ContextForgePdp => &["mcpgateway"],
            Self::ContextForgeFilter => &["contextforge/filter/allow"],
        }
    }

    fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Envoy => &["gatewright/mcp", "envoy/authz"],
            Self::Kong { .. } => &["gatewright/mcp", "kong/authz"],
            Self::ContextForge => &["gatewright/pdp", "mcpgateway", "contextforge/filter"],
            Self::ContextForgePdp => &["gatewright/pdp", "mcpgateway"],
            Self::ContextForgeFilter => &["contextforge/filter"],
        }
    }
}

impl Target {
    /// The adapter's code, by package path.
    pub(super) fn modules(&self, policies: &[&Policy]) -> Files {
        let asked = policies.iter().map(|policy| {
            let rewrites = policy.rules().any(|(_, rule)| matches!(rule.effect, Effect::Edit(_)));
            json!({"id": policy.id(), "package": policy.package().join("."), "rewrites": rewrites})
        });
        let nested = |path: &Vec<String>| {
            path.iter().rev().fold("groups".to_owned(), |inner, key| format!("{{{}: {inner}}}", string(key)))
        };
        let members = policies.iter().flat_map(|policy| &policy.members);
        let context = json!({
            "banner": BANNER,
            "policies": asked.collect::<Vec<_>>(),
            "group_claims": members.map(|member| nested(&member.identity.claim)).collect::<BTreeSet<_>>(),
            "consumer_tags": self.gateway == Gateway::Kong { consumer_tags: true },
        });
        let packages = self.gateway.packages().iter().chain(&["gatewright/policies"]);
        packages.map(|package| ((*package).to_owned(), emit::render(&TEMPLATES, package, &context))).collect()
    }
}
