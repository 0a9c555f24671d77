//! Claude Code's `PreToolUse` and `PostToolUse` hooks, over HTTP or standard input.

mod output;
pub mod settings;

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result};
use gatewright_eval::json::{Json, quote};
use gatewright_eval::{Tool, ToolMatcher};
use gatewright_mcp::json::{Object, replaced, text_at};
use gatewright_mcp::message::{Denial, Part, reread};
use gatewright_mcp::spelling::Spellings;
use gatewright_policy::{Direction, Policy};

use super::names;
use crate::enforce::{Asking, Caller};
use crate::serve::gate::{Asked, Gate};

const BEFORE: &str = "PreToolUse";
const AFTER: &str = "PostToolUse";
const MCP_PREFIX: &str = "mcp__";
/// Claude Code's own tools that read an MCP resource, and list a folder of them.
const RESOURCE_TOOLS: [&str; 2] = ["ReadMcpResourceTool", "ReadMcpResourceDirTool"];

/// What Claude Code sends a hook.
pub enum Event<'e> {
    Before(Use<'e>),
    After(Use<'e>, Json<'e>),
    /// One that can neither stop a call nor replace its result.
    Other,
}

/// The use of a tool.
pub struct Use<'e> {
    tool: Cow<'e, str>,
    server: Option<Cow<'e, str>>,
    input: Json<'e>,
    id: Option<Cow<'e, str>>,
}

/// How Claude Code writes the name of a server or a tool.
fn underscored(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn reply(event: &str, fields: Object) -> String {
    Object::default().with("hookSpecificOutput", fields.with("hookEventName", quote(event)).text()).text()
}

fn decision(decision: &str, reason: &str) -> Object<'static> {
    Object::default()
        .with("permissionDecision", quote(decision))
        .with("permissionDecisionReason", quote(reason))
}

/// Puts the reason in place of any tool's output. A hook that only blocks would leave the output for the model to read.
fn withheld(reason: &str) -> String {
    let as_resource = Object::default().with("contents", "[]").with("error", quote(reason));
    reply(
        AFTER,
        Object::default()
            .with("updatedToolOutput", as_resource.text())
            .with("updatedMCPToolOutput", quote(reason)),
    )
}

/// The answer after a call, if there is no policy to ask.
pub fn unchecked() -> String {
    withheld("Gatewright could not check this result, so it is withheld.")
}

impl<'e> Event<'e> {
    pub fn read(event: Json<'e>) -> Result<Self> {
        let needed = |key| format!("this is no event of a Claude Code hook, since it has no valid `{key}`");
        let text = |key| text_at(Some(event), &[key]).with_context(|| needed(key));
        let member = |key| event.get(key).with_context(|| needed(key));
        let used = || -> Result<_> {
            Ok(Use {
                tool: text("tool_name")?,
                server: text_at(Some(event), &["mcp_server", "name"]),
                input: member("tool_input")?,
                id: text("tool_use_id").ok(),
            })
        };
        Ok(match &*text("hook_event_name")? {
            BEFORE => Self::Before(used()?),
            AFTER => Self::After(used()?, member("tool_response")?),
            _ => Self::Other,
        })
    }

    /// It never says `allow`, which would skip the user's own permission rules.
    pub async fn answer(&self, gate: &Gate, caller: &Arc<Caller>) -> String {
        let answer = match self {
            Self::Before(used) => used
                .admit(gate, caller)
                .await
                .unwrap_or_else(|Denial(reason)| Some(reply(BEFORE, decision("deny", &reason)))),
            Self::After(used, output) => used
                .release(gate, caller, *output)
                .await
                .unwrap_or_else(|Denial(reason)| Some(withheld(&reason))),
            Self::Other => None,
        };
        answer.unwrap_or_else(|| "{}".to_owned())
    }
}

impl Use<'_> {
    fn reads_resource(&self) -> bool {
        RESOURCE_TOOLS.contains(&&*self.tool)
    }

    /// The MCP server, and its tool. None for one of Claude Code's own tools.
    fn split(&self) -> Option<(&str, &str)> {
        let rest = self.tool.strip_prefix(MCP_PREFIX)?;
        // A server's name can hold the two underscores that end it.
        let by_name = |server| Some((server, rest.strip_prefix(&underscored(server))?.strip_prefix("__")?));
        self.server.as_deref().and_then(by_name).or_else(|| rest.split_once("__"))
    }

    /// The name that the policy judges.
    fn name(&self, gate: &Gate, policy: &Policy) -> Result<String, Denial> {
        let Some((server, tool)) = self.split() else { return Ok(self.tool.to_string()) };
        let own = gate.tool_name(Some(server), &Spellings::new([policy], underscored).restore(tool));
        names::choose(policy, server, own, self.tool.to_string())
    }

    /// MCP's method and parameters, and the tool's name.
    fn request(&self, gate: &Gate) -> Result<(&'static str, String, Option<String>), Denial> {
        if self.reads_resource() {
            let uri = self.input.get("uri").map_or("null", Json::raw);
            return Ok(("resources/read", Object::default().with("uri", uri).text(), None));
        }
        let name = self.name(gate, gate.policy()?.rules.all.policy())?;
        let params = Object::default().with("name", quote(&name)).with("arguments", self.input.raw());
        Ok(("tools/call", params.text(), Some(name)))
    }

    async fn admit(&self, gate: &Gate, caller: &Arc<Caller>) -> Result<Option<String>, Denial> {
        let (method, params, _) = self.request(gate)?;
        let params = reread(&params)?;
        let asked = Asked { caller, method, params: Some(params.root()), call_id: self.id.as_deref() };
        let holder = text_at(Some(self.input), &["server"]).filter(|_| self.reads_resource());
        let gate = gate.at(self.split().map(|(server, _)| server).or(holder.as_deref()));
        let (edited, question) = gate.admit_asking(asked, Asking::Host).await?;
        let mut fields = question.map(|reason| decision("ask", &reason)).unwrap_or_default();
        if let Some(edited) = edited {
            let edited = reread(&edited)?;
            let member = |key| edited.root().get(key).map_or("null", Json::raw);
            let input = match self.reads_resource() {
                true => replaced(self.input, &["uri"], member("uri")),
                false => member("arguments").to_owned(),
            };
            fields.push("updatedInput", input);
        }
        Ok((!fields.is_empty()).then(|| reply(BEFORE, fields)))
    }

    async fn release(
        &self,
        gate: &Gate,
        caller: &Arc<Caller>,
        output: Json<'_>,
    ) -> Result<Option<String>, Denial> {
        let (method, params, name) = self.request(gate)?;
        if output::is_in_file(output) && judges_results_of(gate.policy()?.rules.all.policy(), name) {
            return Err(Denial(
                "The result is too large or not text, so Claude Code kept it from the policy, and it is withheld. Ask for less.".into(),
            ));
        }
        let (params, form) = (reread(&params)?, output::Form::of(output, self.reads_resource()));
        let asked = Asked { caller, method, params: Some(params.root()), call_id: self.id.as_deref() };
        let result = form.to_result(output);
        let released = gate.release(asked, Part::Result, reread(&result)?.root()).await?;
        if released == result {
            return Ok(None);
        }
        let output = form.to_output(reread(&released)?.root());
        Ok(Some(reply(AFTER, Object::default().with("updatedToolOutput", output))))
    }
}

/// Whether an egress rule covers the tool. None stands for a resource.
fn judges_results_of(policy: &Policy, tool: Option<String>) -> bool {
    let tool = tool.map(|tool| Tool::new(tool.into()));
    let mut rules = policy.rules().filter(|(member, _)| member.direction == Direction::Egress);
    rules.any(|(_, rule)| {
        let covers =
            |list: &_| tool.as_ref().is_some_and(|tool| ToolMatcher::new(Clone::clone(list)).may_cover(tool));
        rule.scope.tools().is_none_or(covers)
    })
}
