//! The hosts that ask about a call in one hook, and about its result in another.

pub mod claude_code;
mod names;
mod plugin;

use anyhow::Result;
use gatewright_eval::json::Document;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::http::request::Parts;

use super::api::{Reply, reply};
use super::gate::Gate;
use super::host::Host;
use crate::Limits;
use crate::budget::{Cost, yielding_thread};
use crate::http::{self, JSON, Refusal};

/// The host that asks at this path.
pub(super) fn host_at(path: &str) -> Option<Host> {
    let name = path.strip_prefix("/v1/")?;
    [Host::ContextForge, Host::LiteLlm, Host::ClaudeCode].into_iter().find(|host| host.name() == name)
}

pub(super) async fn answer(
    gate: Gate,
    limits: &Limits,
    head: &Parts,
    body: Incoming,
) -> Result<Reply, Refusal> {
    // The plugins say who is calling, and Claude Code does not.
    let caller =
        if gate.host() == Host::ClaudeCode { Some(gate.caller_of(&head.headers).await?) } else { None };
    let body = http::read_body(body, limits.bytes, limits.patience, &limits.budget.requests).await?;
    let _work = limits.work(Cost::of(&body)).await?;
    let text: Result<_> = yielding_thread(body.len(), async {
        let document = Document::parse(&body)?;
        match &caller {
            Some(caller) => Ok(claude_code::Event::read(document.root())?.answer(&gate, caller).await),
            None => plugin::answer(&gate, document.root()).await,
        }
    })
    .await;
    let text = text.map_err(|cause| (StatusCode::BAD_REQUEST, cause.to_string()))?;
    Ok(reply(StatusCode::OK, JSON, limits.budget.replies.charge(text.len()).with_text(text)))
}
