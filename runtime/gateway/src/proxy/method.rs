//! The methods of MCP 2025-06-18, 2025-11-25 and 2026-07-28. The proxy passes no others.

/// What a client's request asks for, which decides how it and its result are judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Tool,
    Prompt,
    Resource,
    Subscribe,
    /// A task's state, which may hold its result.
    Task,
    TaskResult,
    TaskList,
    ToolList,
    /// What the server says of itself and of what it offers.
    Description,
    Handshake,
    /// It is answered only when the subscription ends.
    Listen,
    Other,
}

impl Purpose {
    pub fn of(method: &str) -> Option<Self> {
        Some(match method {
            "tools/call" => Self::Tool,
            "prompts/get" => Self::Prompt,
            "resources/read" => Self::Resource,
            "resources/subscribe" => Self::Subscribe,
            "tasks/get" | "tasks/cancel" | "tasks/update" => Self::Task,
            "tasks/result" => Self::TaskResult,
            "tasks/list" => Self::TaskList,
            "tools/list" => Self::ToolList,
            "prompts/list" | "resources/list" | "resources/templates/list" => Self::Description,
            "initialize" | "server/discover" => Self::Handshake,
            "subscriptions/listen" => Self::Listen,
            "ping" | "logging/setLevel" | "completion/complete" | "resources/unsubscribe" => Self::Other,
            _ => return None,
        })
    }

    /// The parameter that says which one is meant, and that `Mcp-Name` mirrors.
    pub fn naming_key(self) -> Option<&'static str> {
        match self {
            Self::Tool | Self::Prompt => Some("name"),
            Self::Resource | Self::Subscribe => Some("uri"),
            Self::Task | Self::TaskResult => Some("taskId"),
            _ => None,
        }
    }

    /// Whether the audit log gets an event for it.
    pub fn is_call(self) -> bool {
        self.naming_key().is_some()
    }
}

pub const CANCELLED: &str = "notifications/cancelled";
pub const INITIALIZED: &str = "notifications/initialized";
pub const PROGRESS: &str = "notifications/progress";

pub const CLIENT_NOTIFICATIONS: [&str; 5] =
    [CANCELLED, INITIALIZED, PROGRESS, "notifications/roots/list_changed", "notifications/tasks/status"];

pub const SERVER_NOTIFICATIONS: [&str; 11] = [
    CANCELLED,
    PROGRESS,
    "notifications/message",
    "notifications/elicitation/complete",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
    "notifications/subscriptions/acknowledged",
    "notifications/tasks",
    "notifications/tasks/status",
    "notifications/tools/list_changed",
];

pub const SERVER_REQUESTS: [&str; 8] = [
    "ping",
    "elicitation/create",
    "roots/list",
    "sampling/createMessage",
    "tasks/cancel",
    "tasks/get",
    "tasks/list",
    "tasks/result",
];

/// Whether a message of the server's can hold what a tool produced.
pub fn may_come_from_a_tool(method: &str) -> bool {
    !(matches!(method, "ping" | "roots/list")
        || ["/list_changed", "/acknowledged", "/updated"].iter().any(|ending| method.ends_with(ending)))
}
