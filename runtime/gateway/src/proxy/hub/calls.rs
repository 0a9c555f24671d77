//! Carries a request to its one server, and the questions between that server and the client.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use gatewright_mcp::joint::bridge::{self, Inputs};
use gatewright_mcp::joint::{self, Era};
use gatewright_mcp::json::{Object, at};
use gatewright_mcp::message::{self, INVALID_PARAMS, Part, reread};
use gatewright_mcp::routing::{self, ASKED_PROGRESS, REPORTED_PROGRESS};
use gatewright_mcp::shape::Shape;
use hyper::HeaderMap;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::timeout;

use super::client::Reply;
use super::greeting::Greeted;
use super::line::{Asked, Heard};
use super::member::Member;
use super::order::Order;
use crate::budget::Lease;
use crate::{locked, random};

/// Starts the `requestState` that stands for a parked call.
const STATE: &str = "gatewright-question-";
/// How often a modern server may ask a client with a session for more input.
const MAX_ROUNDS: usize = 32;

/// The calls in which a server with sessions waits for a modern client's answer, each with its question's id.
#[derive(Default)]
pub struct Parked(Mutex<HashMap<String, (Asked, String)>>);

pub struct Call {
    pub order: Order,
    pub member: Arc<Member>,
    /// With the server's own names.
    pub params: String,
    pub headers: Option<HeaderMap>,
    pub parked: Arc<Parked>,
    /// What it takes up until the server's session has it.
    pub waiting: Option<(OwnedSemaphorePermit, Lease)>,
}

impl Call {
    /// The error is why the server is not available.
    pub async fn run(mut self) -> Result<Reply, String> {
        let member = self.member.clone();
        let turn = member.turn.lock().await;
        let greeted = member.started(&self.order.caller).await?;
        let (caller, method) = (self.order.caller.clone(), self.order.method);
        let params = greeted.params(self.order.era, std::mem::take(&mut self.params));
        let is_bridged = greeted.era != self.order.era;
        let token = is_bridged
            .then(|| Some(at(Some(reread(&params).ok()?.root()), &ASKED_PROGRESS)?.raw().to_owned()))
            .flatten();
        let asked = match self.resumed(&params).await {
            Ok(Some(asked)) => asked,
            // A session's headers say nothing that its body does not, and lack what a modern request needs.
            Ok(None) => {
                greeted
                    .line
                    .ask(
                        &caller,
                        method.name,
                        &params,
                        self.headers.take().filter(|_| self.order.era == Era::Modern),
                    )
                    .await
            }
            Err(reply) => return Ok(reply),
        };
        let may_repeat = is_bridged && greeted.era == Era::Modern;
        let (params, waiting) = (may_repeat.then_some(params), self.waiting.take());
        let _kept = waiting.filter(|_| may_repeat).map(|(_, lease)| lease);
        drop(turn);

        let reply = self.follow(asked, token.as_deref(), &greeted).await;
        greeted.check_session(&reply, &caller).await;
        Ok(match params {
            Some(params) => self.with_inputs(reply, &params, &greeted).await,
            None => reply,
        })
    }

    /// Passes on what comes before the reply. `token` is the progress token of a bridged request.
    async fn follow(&self, mut asked: Asked, token: Option<&str>, greeted: &Greeted) -> Reply {
        let is_modern = self.order.era == Era::Modern;
        loop {
            match asked.next().await {
                Heard::Reply(mut reply) => {
                    let is_older = is_modern && greeted.era == Era::Sessions && reply.part == Part::Result;
                    let completed = is_older.then(|| reread(&reply.body).ok()).flatten().and_then(|result| {
                        bridge::lacks_type(result.root()).then(|| {
                            bridge::modern_result(self.order.method.result, Object::of(result.root())).text()
                        })
                    });
                    reply.body = completed.unwrap_or(reply.body);
                    return reply;
                }
                Heard::Question { message, own_id }
                    if is_modern && !joint::is_ping(&message) && bridge::can_ask(self.order.method) =>
                {
                    return self
                        .park(asked, &message, own_id)
                        .unwrap_or_else(|| Reply::failed("the server's question cannot be put"));
                }
                Heard::Question { message, own_id } => {
                    if is_modern || !self.order.tell(message.clone()).await {
                        asked.line.turn_down(&message, &own_id).await;
                    }
                }
                Heard::Notification(Shape::Cancellation, _) if is_modern => {}
                Heard::Notification(shape, message) => {
                    // A parked call goes on under the token of the request that resumed it.
                    let own = token.filter(|_| shape == Shape::Progress).and_then(|token| {
                        routing::relabelled(
                            reread(&message).ok()?.root(),
                            &["params", REPORTED_PROGRESS[0]],
                            token,
                        )
                    });
                    self.order.tell(own.unwrap_or(message)).await;
                }
                Heard::Acknowledgement(_) => {}
            }
        }
    }

    /// Keeps the call open, and gives the result that asks the client the server's question.
    fn park(&self, asked: Asked, question: &str, own_id: String) -> Option<Reply> {
        let state = format!("{STATE}{}", hex::encode(random::<16>().ok()?));
        let result = bridge::asking(reread(question).ok()?.root(), &state);
        let mut parked = locked(&self.parked.0);
        parked.retain(|_, (asked, _)| !asked.is_over());
        parked.insert(state, (asked, own_id));
        Some(Reply::result(result))
    }

    /// The parked call that these parameters answer, once its server has the answer.
    async fn resumed(&self, params: &str) -> Result<Option<Asked>, Reply> {
        let params = params.contains(STATE).then(|| reread(params).ok()).flatten();
        let answered = params.as_ref().and_then(|params| bridge::answered(params.root()));
        let Some((state, result)) = answered.filter(|(state, _)| state.starts_with(STATE)) else {
            return Ok(None);
        };
        let parked = locked(&self.parked.0).remove(&state);
        let (asked, own_id) = parked.ok_or_else(|| {
            Reply::error(INVALID_PARAMS, "The request is refused: its requestState has expired.")
        })?;
        let response = match result.filter(|result| result.raw().starts_with('{')) {
            Some(result) => message::response(&own_id, Part::Result, result.raw()),
            None => message::response(&own_id, Part::Error, &Reply::failed("the client gave no answer").body),
        };
        asked.line.send(&response, &self.order.caller).await;
        Ok(Some(asked))
    }

    /// Asks a client with a session for what a modern server requires, and repeats the request with it.
    async fn with_inputs(&self, mut reply: Reply, params: &str, greeted: &Greeted) -> Reply {
        for _ in 0..MAX_ROUNDS {
            let result = reread(&reply.body).ok().filter(|_| reply.part == Part::Result);
            let Some(inputs) = result.and_then(|result| Inputs::required_by(result.root())) else {
                return reply;
            };
            let mut results = Vec::new();
            for (_, method, params) in &inputs.requests {
                match self.question(method, params).await {
                    Some(Reply { part: Part::Result, body, .. }) => results.push(body),
                    _ => return Reply::failed("the client did not answer the server's question"),
                }
            }
            let Ok(again) = reread(params).map(|params| inputs.given(params.root(), &results)) else { break };
            let asked = greeted.line.ask(&self.order.caller, self.order.method.name, &again, None).await;
            reply = self.follow(asked, None, greeted).await;
        }
        Reply::failed("the server keeps asking for input")
    }

    async fn question(&self, method: &str, params: &str) -> Option<Reply> {
        gatewright_mcp::method::server_request(method)?;
        let (client, (waiting, answer)) = (&self.order.client, oneshot::channel());
        let id = client.new_id();
        {
            let mut questions = locked(&client.questions);
            questions.retain(|_, waiting| !waiting.is_closed());
            questions.insert(id.clone(), waiting);
        }
        self.order.tell(joint::message(Some(&id), method, params)).await.then_some(())?;
        timeout(client.proxy.call_time, answer).await.ok()?.ok()
    }
}
