//! Brings the client's responses and notifications to the server that each is for.

use std::sync::Arc;

use gatewright_eval::json::Json;
use gatewright_mcp::joint::handshake::{PROGRESS, ROOTS_CHANGED};
use gatewright_mcp::joint::{self, Era};
use gatewright_mcp::json::{at, replaced};
use gatewright_mcp::message::{self, Part};
use gatewright_mcp::method::CANCELLED;
use gatewright_mcp::routing::{CANCELLED_REQUEST, REPORTED_PROGRESS};
use hyper::StatusCode;

use super::Hub;
use super::client::Reply;
use super::line::Line;
use crate::enforce::Caller;
use crate::locked;

impl Hub {
    /// The line on which a server gave this id or progress token, and what it was there.
    fn origin_of(&self, id: Json) -> Option<(Arc<Line>, String)> {
        self.lines().find_map(|(line, _)| line.tag.strip(id).map(|own| (line, own)))
    }

    /// Sends without waiting, since the server may have stopped reading.
    fn pass(&self, line: Arc<Line>, text: String, caller: &Arc<Caller>) {
        let (lease, caller) = (self.client.proxy.limits.budget.requests.charge(text.len()), caller.clone());
        let member = self.members.iter().find(|member| member.name() == line.prefix.name());
        let Some(room) = member.and_then(|member| member.replies.clone().try_acquire_owned().ok()) else {
            return;
        };
        tokio::spawn(async move {
            line.send(&text, &caller).await;
            drop((room, lease));
        });
    }

    pub(super) fn notification(&self, method: &str, params: Option<Json>, caller: &Arc<Caller>) {
        self.client.has_begun.send_replace(true);
        match method {
            // Among several clients an id is ambiguous.
            CANCELLED if self.client.stream.is_some() => {
                let id = at(params, &CANCELLED_REQUEST).map(Json::raw);
                self.open.send_modify(|all| all.retain(|_, open| Some(&*open.id) != id));
            }
            PROGRESS => {
                if let Some((params, (line, own))) =
                    params.zip(at(params, &REPORTED_PROGRESS).and_then(|token| self.origin_of(token)))
                {
                    self.pass(
                        line,
                        joint::message(None, method, &replaced(params, &REPORTED_PROGRESS, &own)),
                        caller,
                    );
                }
            }
            ROOTS_CHANGED => {
                for (line, _) in self.lines().filter(|(_, era)| *era == Era::Sessions) {
                    self.pass(line, joint::message(None, method, "{}"), caller);
                }
            }
            _ => {}
        }
    }

    pub(super) fn response(&self, id: Json, part: Part, body: Json, caller: &Arc<Caller>) {
        if let Some(waiting) = locked(&self.client.questions).remove(&id.canonical()) {
            _ = waiting.send(Reply { status: StatusCode::OK, part, body: body.raw().to_owned() });
        } else if let Some((line, own)) = self.origin_of(id) {
            let response = message::response(&own, part, &line.prefix.answer_for_server(body));
            self.pass(line, response, caller);
        }
    }
}
