//! What each host of `serve` can enforce.

use gatewright_analysis::fit::Abilities;
use gatewright_gateway::serve::Host;

const NO_IDENTITY: &str = "say who is calling, with --jwks or with --user-header and --groups-header";

/// How `serve` learns who is calling, where the host does not say.
#[derive(Clone, Copy)]
pub enum Told {
    Nothing,
    User,
    UserAndGroups,
    Claims,
}

pub fn abilities(host: Host, told: Told) -> Abilities {
    let all = |name| Abilities {
        name,
        responses: true,
        unseen: None,
        rewrites: true,
        prompts_and_resources: true,
        no_groups: None,
        claims: None,
    };
    let deciding = |name| Abilities { responses: false, rewrites: false, ..all(name) };
    let from_headers = |own: Abilities| match told {
        Told::Nothing => Abilities { no_groups: Some(NO_IDENTITY), claims: Some(&[]), ..own },
        Told::User => Abilities { no_groups: Some(NO_IDENTITY), claims: Some(&["sub"]), ..own },
        Told::UserAndGroups => Abilities { claims: Some(&["sub"]), ..own },
        Told::Claims => own,
    };
    match host {
        Host::Envoy => all("Envoy"),
        Host::EnvoyAuthz => deciding("Envoy's ext_authz"),
        Host::Agentgateway => Abilities { unseen: Some("errors and notifications"), ..all("agentgateway") },
        Host::ByStatus => from_headers(deciding("a host that goes by status")),
        Host::ContextForge => Abilities {
            unseen: Some("progress messages, elicitations, and the errors of prompts and resources"),
            claims: Some(&["sub", "email", "is_admin"]),
            ..all("ContextForge")
        },
        Host::LiteLlm => Abilities {
            unseen: Some("elicitations and sampling requests"),
            claims: Some(&["sub", "email", "team_id", "org_id", "role"]),
            ..all("LiteLLM")
        },
        Host::ClaudeCode => {
            from_headers(Abilities { unseen: Some("the messages of tools that fail"), ..all("Claude Code") })
        }
    }
}
