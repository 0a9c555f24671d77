//! A held call as each of its readers may see it.

use gatewright_eval::json::Json;
use gatewright_mcp::call::Request;
use gatewright_mcp::echo;
use gatewright_mcp::json::{Object, array};
use gatewright_mcp::message::reread;

use super::conversation::Conversation;
use super::exchange::Exchange;
use super::scrub::Scrubber;
use crate::approvals;
use crate::state::Ticket;

pub struct Showing {
    /// The arguments that the server will get, with pseudonyms in place of restored values.
    arguments: String,
    /// As the caller wrote them.
    written: String,
    request: approvals::Request,
}

fn arguments_of(request: Request) -> Option<String> {
    let mut calls = request.calls().ok()?;
    Some(match calls.len() {
        1 => calls.remove(0).arguments,
        _ => Object::default().with("resources", array(calls.iter().map(|call| &call.arguments))).text(),
    })
}

impl Showing {
    /// `written` is the request as it came, and `sent` as it will go on.
    pub fn new(
        exchange: &Exchange,
        conversation: &Conversation,
        [written, sent]: [Request; 2],
        (ticket, reasons): &(Ticket, Vec<String>),
    ) -> Option<Self> {
        let hide = |text: &str| conversation.echoes.hide(text);
        let hidden = sent.params.and_then(|params| echo::in_parameters(params, &hide));
        let hidden = hidden.as_deref().map(reread).transpose().ok()?;
        let sent = Request { params: hidden.as_ref().map(|hidden| hidden.root()).or(sent.params), ..sent };
        let request = approvals::Request {
            id: ticket.id.clone(),
            caller: exchange.caller.sub.clone()?,
            server: exchange.server.clone(),
            method: exchange.method_name.clone(),
            tool: exchange.topic.name().map(str::to_owned),
            arguments: String::new(),
            is_masked: false,
            by: ticket.by.clone(),
            rules: ticket.rules.clone(),
            reasons: reasons.iter().map(|reason| hide(reason).unwrap_or_else(|| reason.clone())).collect(),
            created: ticket.created,
            expires: ticket.expires,
        };
        let request = approvals::Request { is_masked: hidden.is_some(), ..request };
        Some(Self { arguments: arguments_of(sent)?, written: arguments_of(written)?, request })
    }

    /// None if the arguments cannot be made safe, since nobody should approve what they cannot see.
    pub fn masked_by(&self, scrubber: &Scrubber) -> Option<approvals::Request> {
        let arguments = Some(scrubber.json(&self.arguments)).filter(|masked| masked != "null")?;
        Some(approvals::Request {
            is_masked: self.request.is_masked || arguments != self.arguments,
            reasons: self.request.reasons.iter().map(|reason| scrubber.text(reason)).collect(),
            arguments,
            ..self.request.clone()
        })
    }

    /// What the caller is asked. An argument that goes on as they wrote it is no secret from them.
    pub fn question(&self, masked: &approvals::Request) -> Option<String> {
        let [sent, written, safe] =
            [&self.arguments, &self.written, &masked.arguments].map(|text| reread(text).ok());
        let (sent, written, safe) = (sent?, written?, safe?);
        let own = std::collections::HashMap::<_, _>::from_iter(written.root().entries());
        let (mut arguments, mut is_masked) = (Object::default(), self.request.is_masked);
        // Masking keeps the members and their order.
        for ((key, value), (safe_key, safe_value)) in sent.root().entries().zip(safe.root().entries()) {
            let is_own = own.get(&key).copied().map(Json::canonical) == Some(value.canonical());
            is_masked |= !is_own && safe_value.raw() != value.raw();
            let (key, value) = if is_own { (key, value) } else { (safe_key, safe_value) };
            arguments.push(key, value.raw());
        }
        let request = approvals::Request { arguments: arguments.text(), is_masked, ..masked.clone() };
        let opening = format!("Accept to run this call once: {}", request.headline());
        Some([opening].into_iter().chain(request.details()).collect::<Vec<_>>().join("\n"))
    }
}
