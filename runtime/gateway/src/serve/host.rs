//! The ways in which a host can ask.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    /// Envoy's `ext_proc`.
    Envoy,
    /// Envoy's `ext_authz` over gRPC.
    EnvoyAuthz,
    Agentgateway,
    /// nginx, Traefik, and Envoy's `ext_authz` over HTTP.
    ByStatus,
    ContextForge,
    LiteLlm,
    ClaudeCode,
}

impl Host {
    pub const ALL: [Self; 7] = [
        Self::Envoy,
        Self::EnvoyAuthz,
        Self::Agentgateway,
        Self::ByStatus,
        Self::ContextForge,
        Self::LiteLlm,
        Self::ClaudeCode,
    ];

    /// Its label in metrics and decision lines.
    pub fn name(self) -> &'static str {
        match self {
            Self::Envoy => "envoy",
            Self::EnvoyAuthz => "envoy-authz",
            Self::Agentgateway => "agentgateway",
            Self::ByStatus => "authz",
            Self::ContextForge => "contextforge",
            Self::LiteLlm => "litellm",
            Self::ClaudeCode => "claude-code",
        }
    }

    /// Such a host can only pass a request or stop it, and never shows the response.
    pub fn only_decides(self) -> bool {
        matches!(self, Self::EnvoyAuthz | Self::ByStatus)
    }
}
