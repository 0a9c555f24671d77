//! Which of a tool's two names a policy judges: its server's own, or the host's, which has a prefix.

use gatewright_eval::{Tool, ToolMatcher};
use gatewright_mcp::message::Denial;
use gatewright_mcp::spelling::{hyphenated, tool_lists};
use gatewright_policy::{Policy, ToolList};

/// `own`, unless a rule knows the tool only as `prefixed`. If another knows it only as `own`, either choice would
/// skip a rule, so the call is denied.
pub(super) fn choose(policy: &Policy, server: &str, own: String, prefixed: String) -> Result<String, Denial> {
    let knows_only = |list: &ToolList, name: &str, other: &str| {
        let list = ToolMatcher::new(ToolList { except: None, ..list.clone() });
        list.may_cover(&Tool::new(name.into())) && !list.may_cover(&Tool::new(other.into()))
    };
    // Compiling a list is slow, and few name a prefix.
    let server = hyphenated(server);
    let may_have_prefix = |list: &ToolList| {
        list.names
            .iter()
            .map(|(_, name)| hyphenated(name))
            .any(|name| name.contains(&server) || name.starts_with("mcp"))
    };
    let mut lists = tool_lists(policy).filter(|(_, list)| may_have_prefix(list));
    let Some((first, _)) = lists.find(|(_, list)| knows_only(list, &prefixed, &own)) else { return Ok(own) };
    match tool_lists(policy).find(|(_, list)| knows_only(list, &own, &prefixed)) {
        None => Ok(prefixed),
        Some((second, _)) => Err(Denial(format!(
            "The rule {first} knows this tool as {prefixed}, and {second} as {own}. They must name it alike."
        ))),
    }
}
