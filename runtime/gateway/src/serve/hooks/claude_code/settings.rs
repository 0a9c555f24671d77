//! The settings that make Claude Code ask Gatewright, and stop when it cannot.

use serde_json::{Value, json};

use super::{AFTER, BEFORE, MCP_PREFIX, RESOURCE_TOOLS, unchecked};

/// The user's own token, for a server that verifies it.
const USER_TOKEN_VARIABLE: &str = "GATEWRIGHT_USER_TOKEN";
const HTTP_SECONDS: u32 = 10;

/// One word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// For a shell command that answers on standard input.
pub fn for_command(command: &str) -> Value {
    // Versions that do not know `onFailure` block only on this status.
    settings(
        json!({"type": "command", "command": format!("{command} || exit 2"), "onFailure": "block"}),
        command,
    )
}

/// For the decision server at this address, whose token is in that variable.
pub fn for_server(address: &str, token_variable: &str) -> Value {
    let url = format!("{}/v1/claude-code", address.trim_end_matches('/'));
    let (server, user) = (format!("${token_variable}"), format!("Bearer ${USER_TOKEN_VARIABLE}"));
    let before = json!({
        "type": "http",
        "url": url,
        "headers": {"Gatewright-Token": server, "Authorization": user},
        "allowedEnvVars": [token_variable, USER_TOKEN_VARIABLE],
        "timeout": HTTP_SECONDS,
        "onFailure": "block",
    });
    let after = format!(
        r#"curl -fsS -m {HTTP_SECONDS} -H "Gatewright-Token: {server}" -H "Authorization: {user}" --json @- {}"#,
        quoted(&url)
    );
    settings(before, &after)
}

/// When a hook fails after a call, Claude Code shows the model the result all the same. So that hook is always a
/// command, and the shell answers if it fails.
fn settings(before: Value, after: &str) -> Value {
    let after = json!({"type": "command", "command": format!("{after} || echo {}", quoted(&unchecked()))});
    let matcher = format!("{MCP_PREFIX}.*|{}", RESOURCE_TOOLS.join("|"));
    let entry = |hook| json!([{"matcher": matcher, "hooks": [hook]}]);
    json!({"hooks": {BEFORE: entry(before), AFTER: entry(after)}})
}
