//! Answers the plugins in runtime/plugins, for ContextForge and LiteLLM.
//!
//! A request has the `caller`, the `server`, MCP's `method` and `params`, and an `id` that is the same before and
//! after the call. With a `result` or an `error`, it asks about that. The answer has `allow`, and then the `reason` or
//! the member that has changed.

use std::collections::HashMap;

use anyhow::{Context, Result};
use gatewright_eval::json::{Json, Kind, quote};
use gatewright_mcp::json::{Object, array, replaced, text_at};
use gatewright_mcp::message::{Denial, Part, reread};
use gatewright_mcp::spelling::{Spellings, hyphenated};
use serde_json::Value;

use super::names;
use crate::serve::gate::{Asked, Gate};
use crate::serve::host::Host;
use crate::serve::identity::Identity;

/// A gate, and the server that a request is about.
#[derive(Clone, Copy)]
struct Server<'s> {
    gate: &'s Gate,
    name: Option<&'s str>,
}

pub(super) async fn answer(gate: &Gate, request: Json<'_>) -> Result<String> {
    let object = |key| request.get(key).filter(|value| value.kind() == Kind::Object);
    let needed = |key| format!("this is no request of Gatewright's plugin, since it has no valid `{key}`");
    let text = |key| text_at(Some(request), &[key]);
    let method = text("method").with_context(|| needed("method"))?;
    let params = object("params").with_context(|| needed("params"))?;
    let caller = gate.caller(object("caller").and_then(identity).with_context(|| needed("caller"))?);
    let (name, id) = (text("server"), text("id"));
    let gate = &gate.at(name.as_deref());
    let server = Server { gate, name: name.as_deref() };
    let asked = Asked { caller: &caller, method: &method, params: None, call_id: id.as_deref() };
    let parts = [("result", Part::Result), ("error", Part::Error)];
    let reply = parts.into_iter().find_map(|(key, part)| Some((key, (part, request.get(key)?))));

    let answer = match server.judge(asked, params, reply.map(|(_, reply)| reply)).await {
        Ok(None) => Object::default().with("allow", "true"),
        Ok(Some(edited)) => {
            Object::default().with("allow", "true").with(reply.map_or("params", |(key, _)| key), edited)
        }
        Err(Denial(reason)) => Object::default().with("allow", "false").with("reason", quote(&reason)),
    };
    Ok(answer.text())
}

fn identity(caller: Json) -> Option<Identity> {
    let mut caller: Value = serde_json::from_str(caller.raw()).ok()?;
    Some(Identity {
        sub: serde_json::from_value(caller["sub"].take()).ok()?,
        groups: serde_json::from_value(caller["groups"].take()).ok()?,
        claims: serde_json::from_value(caller["claims"].take()).ok()?,
    })
}

fn named(object: Json, name: &str) -> String {
    replaced(object, &["name"], &quote(name))
}

impl Server<'_> {
    /// The reply, or without one the parameters, if the policy changes it.
    async fn judge(
        self,
        asked: Asked<'_>,
        params: Json<'_>,
        reply: Option<(Part, Json<'_>)>,
    ) -> Result<Option<String>, Denial> {
        let tool = text_at(Some(params), &["name"]).filter(|_| asked.method == "tools/call");
        let judged = tool.as_deref().map(|tool| self.tool_name(tool)).transpose()?;
        let renamed =
            judged.filter(|judged| Some(&**judged) != tool.as_deref()).map(|judged| named(params, &judged));
        let renamed = renamed.as_deref().map(reread).transpose()?;
        let asked = Asked { params: Some(renamed.as_ref().map_or(params, |params| params.root())), ..asked };
        match reply {
            None => self.gate.admit(asked).await,
            Some((Part::Result, list)) if asked.method == "tools/list" => {
                self.list(asked, list).await.map(Some)
            }
            Some((part, body)) => {
                Ok(Some(self.gate.release(asked, part, body).await?)
                    .filter(|released| released != body.raw()))
            }
        }
    }

    fn tool_name(self, tool: &str) -> Result<String, Denial> {
        let own = self.gate.tool_name(self.name, tool);
        let (Some(server), policy) = (self.name, self.gate.policy()?) else { return Ok(own) };
        let (policy, mut prefixed) = (policy.rules.all.policy(), format!("{server}-{tool}"));
        if self.gate.host() == Host::ContextForge {
            prefixed = Spellings::new([policy], hyphenated).restore(&hyphenated(&prefixed));
        }
        names::choose(policy, server, own, prefixed)
    }

    /// Judges each tool under the name that its calls have, and gives it its own again.
    async fn list(self, asked: Asked<'_>, list: Json<'_>) -> Result<String, Denial> {
        let renamed = |list: Json, rename: &mut dyn FnMut(&str) -> Option<String>| {
            let tools = list.get("tools").into_iter().flat_map(Json::items);
            let tools =
                tools.filter_map(|tool| Some(named(tool, &rename(&text_at(Some(tool), &["name"])?)?)));
            replaced(list, &["tools"], &array(tools))
        };
        let mut own_names = HashMap::new();
        let judged = renamed(list, &mut |own| {
            let judged = self.tool_name(own).ok()?;
            own_names.insert(judged.clone(), own.to_owned());
            Some(judged)
        });
        let released = self.gate.release(asked, Part::Result, reread(&judged)?.root()).await?;
        Ok(renamed(reread(&released)?.root(), &mut |judged| own_names.get(judged).cloned()))
    }
}
