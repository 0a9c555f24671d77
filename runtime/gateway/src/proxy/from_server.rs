//! What the server sends: filtered, and then released or withheld.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gatewright_audit::Outcome;
use gatewright_eval::json::{Document, Json};
use hyper::{HeaderMap, StatusCode};

use super::CURSOR_KEYS;
use super::call::{Answer, Call, Outgoing, Sink};
use super::egress::{Egress, Shape};
use super::judge::{Caller, Denial, Judge, Topic};
use super::message::{self, DENIED, Message, UNKNOWN_METHOD};
use super::method::{
    CANCELLED, PROGRESS, Purpose, SERVER_NOTIFICATIONS, SERVER_REQUESTS, may_come_from_a_tool,
};
use super::mirror;
use super::session::{Session, is_alias};
use super::upstream::Outbound;
use crate::note;
use crate::object::{Object, at, text_at};

const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
/// How long calls wait after a line that is no JSON: it may be their answer, or only a stray print.
const TIME_AFTER_NOISE: Duration = Duration::from_secs(2);

/// The HTTP exchange that carried a message.
#[derive(Clone, Copy)]
pub struct Origin<'o> {
    pub key: Option<&'o str>,
    pub status: StatusCode,
}

/// Where a notification or request of the server's goes, and whose it is.
struct Route {
    caller: Arc<Caller>,
    topic: Topic,
    sink: Option<Sink>,
    is_in_call: bool,
    /// The client's id and progress token for the call that the message names.
    id: Option<String>,
    progress_token: Option<String>,
}

impl Session {
    pub async fn receive(self: &Arc<Self>, bytes: &[u8], origin: Option<Origin<'_>>) {
        let document = match Document::parse(bytes) {
            Ok(document) => document,
            Err(_) if origin.is_none() && !bytes.trim_ascii_start().starts_with(b"{") => return self.noise(),
            Err(error) => return self.withhold(error.cause, origin),
        };
        let root = document.root();
        match Message::read(root) {
            Ok(Message::Response { id, part, body }) => self.answer(id, part, body, origin),
            Ok(Message::Notification { method, params }) if SERVER_NOTIFICATIONS.contains(&&*method) => {
                _ = self.relay(None, &method, params, origin).await;
            }
            Ok(Message::Notification { .. }) => {
                note("withheld a notification of the server's: its method is unknown")
            }
            Ok(Message::Request { id, method, params }) => {
                let relayed = match SERVER_REQUESTS.contains(&&*method) && !self.is_shared {
                    true => self
                        .relay(Some(id), &method, params, origin)
                        .await
                        .map_err(|Denial(reason)| (DENIED, reason)),
                    false => Err((UNKNOWN_METHOD, "Method not found".to_owned())),
                };
                if let Err((code, reason)) = relayed {
                    self.turn_down(message::response(id.raw(), "error", &message::error(code, &reason)));
                }
            }
            Err(cause) => match message::id_of(root).filter(|_| root.get("method").is_none()) {
                Some(id) if origin.is_none() => {
                    self.withhold(cause, Some(Origin { key: Some(&id.canonical()), status: StatusCode::OK }));
                }
                None if origin.is_none() => self.noise(),
                _ => self.withhold(cause, origin),
            },
        }
    }

    /// Answers a request of the server's in the client's place.
    fn turn_down(self: &Arc<Self>, text: String) {
        let session = self.clone();
        tokio::spawn(async move {
            session.link.notify(&session, Outbound { text, headers: HeaderMap::new(), call: None }).await;
        });
    }

    /// Drops a message that cannot be read, and fails each call that it may have answered.
    pub fn withhold(&self, cause: &str, origin: Option<Origin>) {
        note(format_args!("withheld a message of the server's: {cause}"));
        let keys = match origin {
            Some(origin) => origin.key.map(str::to_owned).into_iter().collect(),
            None => self.keys_where(|call| call.deadline.is_some()),
        };
        keys.iter()
            .for_each(|key| _ = self.fail(key, &format!("the server's answer is withheld, because {cause}")));
    }

    fn noise(&self) {
        note("withheld a line of the server's: it is no JSON-RPC message");
        let soon = Instant::now() + TIME_AFTER_NOISE;
        // Some servers print a banner as they start.
        for call in self.state().calls.values_mut().filter(|call| call.purpose != Some(Purpose::Handshake)) {
            call.deadline = call.deadline.map(|deadline| deadline.min(soon));
        }
    }

    fn egress<'e>(&'e self, judge: Judge<'e>) -> Egress<'e> {
        Egress { judge, whole: &self.gate.guard.whole, masks: &self.gate.guard.masks }
    }

    fn answer(&self, id: Option<Json>, part: &'static str, body: Json, origin: Option<Origin>) {
        let (own, carried) = (id.map(Json::canonical), origin.and_then(|origin| origin.key));
        // An exchange answers only its own call. An error from the HTTP layer may not know the id.
        let key = match carried {
            Some(carried) => (part == "error" || own.as_deref() == Some(carried)).then_some(carried),
            None => own.as_deref(),
        };
        let Some(call) = key.and_then(|key| self.state().calls.remove(key)) else {
            return note("withheld an answer of the server's: no call waits for it");
        };
        let deciders = self.gate.log.as_ref().map(|_| &call.deciders);
        let egress = self.egress(Judge { caller: &call.caller, topic: &call.topic, deciders });
        let filtered = match part {
            "result" => self.result(&call, &egress, body),
            _ => egress.filter(Shape::Notice, body).map(Cow::into_owned),
        };
        let has_failed = part == "error" || body.get("isError").is_some_and(|flag| flag.raw() == "true");
        let answer = match filtered {
            Ok(text) => Answer {
                outcome: if has_failed { Outcome::Error } else { Outcome::Allowed },
                status: origin.map_or(StatusCode::OK, |origin| origin.status),
                reply: Some((part, text)),
            },
            Err(denial) => call.denied(&self.masked(&call, denial)),
        };
        self.finish(call, answer);
    }

    fn result(&self, call: &Call, egress: &Egress, body: Json) -> Result<String, Denial> {
        self.learn(call, body);
        let tools = body.get("tools").filter(|_| call.purpose == Some(Purpose::ToolList));
        let listed = tools.map(|tools| {
            Object::of(body).with("tools", self.gate.guard.usable_tools(&call.caller, tools)).text()
        });
        let listed = listed.as_deref().map(reread).transpose()?;
        let filtered = egress.filter(call.shape(), listed.as_ref().map_or(body, Document::root))?;
        let has_cursor = CURSOR_KEYS.iter().any(|(given, _)| body.get(given).is_some());
        if !has_cursor && body.get("cacheScope").is_none() && call.purpose != Some(Purpose::Listen) {
            return Ok(filtered.into_owned());
        }
        let filtered = reread(&filtered)?;
        let mut result = with_subscription(filtered.root(), &call.id);
        if body.get("cacheScope").is_some() {
            // What the policy lets through depends on who asks.
            result = result.with("cacheScope", r#""private""#);
        }
        for (key, cursor) in CURSOR_KEYS.iter().filter_map(|(key, _)| Some((key, body.get(key)?))) {
            if filtered.root().get(key).map(Json::canonical) != Some(cursor.canonical()) {
                let mut state = self.state();
                let alias = state.alias();
                state.cursors.insert(alias.clone(), cursor.raw().to_owned());
                result = result.with(key, alias);
            }
        }
        Ok(result.text())
    }

    /// Notes what later messages depend on.
    fn learn(&self, call: &Call, result: Json) {
        let result = Some(result);
        match call.purpose {
            Some(Purpose::Tool) => {
                if let Some(task) = text_at(result, &["task", "taskId"]).or(text_at(result, &["taskId"])) {
                    self.state().tasks.insert(task.into_owned(), call.topic.name().map(str::to_owned));
                }
            }
            Some(Purpose::ToolList) => {
                for tool in at(result, &["tools"]).into_iter().flat_map(Json::items) {
                    if let Some((name, schema)) = text_at(Some(tool), &["name"]).zip(tool.get("inputSchema"))
                    {
                        self.state().bindings.insert(name.into_owned(), mirror::bindings(schema).into());
                    }
                }
            }
            Some(Purpose::Handshake) => self.link.agree_on(text_at(result, &["protocolVersion"]).as_deref()),
            _ => {}
        }
    }

    fn route(&self, method: &str, params: Option<Json>, origin: Option<Origin>) -> Route {
        let mut state = self.state();
        let token = at(params, &["progressToken"]).map(Json::canonical);
        let by_token = token.and_then(|token| match is_alias(&token) {
            true => Some(token),
            false => {
                let mut own = state
                    .calls
                    .iter()
                    .filter(|(key, call)| !is_alias(key) && call.progress_token.as_ref() == Some(&token));
                // A token that two calls share says nothing of the tool.
                own.next().filter(|_| own.next().is_none()).map(|(key, _)| key.clone())
            }
        });
        let named = at(params, &["_meta", SUBSCRIPTION])
            .or(at(params, &["requestId"]).filter(|id| method == CANCELLED && is_alias(id.raw())));
        let key = origin
            .and_then(|origin| origin.key.map(str::to_owned))
            .or(by_token)
            .or(named.map(Json::canonical));
        let tool = text_at(params, &["taskId"]).and_then(|task| state.tasks.get(&task).cloned()).flatten();
        let topic = if may_come_from_a_tool(method) { Topic::Tool(tool) } else { Topic::Resource };
        if let Some(call) = key.and_then(|key| state.calls.get_mut(&key)) {
            call.deadline = call.deadline.map(|_| Instant::now() + self.gate.call_time);
            return Route {
                caller: call.caller.clone(),
                topic: if call.purpose.is_some_and(Purpose::is_call) { call.topic.clone() } else { topic },
                sink: Some(call.sink.clone()),
                is_in_call: true,
                id: Some(call.id.clone()),
                progress_token: call.progress_token.clone(),
            };
        }
        // Over stdio nothing says which call a message belongs to, and the newest is the likeliest.
        let open = state
            .calls
            .values()
            .filter(|call| origin.is_none() && call.purpose.is_some_and(Purpose::is_call));
        let newest = open.filter(|call| !call.sink.is_closed()).max_by_key(|call| call.started);
        Route {
            caller: newest.map_or(&state.caller, |call| &call.caller).clone(),
            topic,
            sink: newest.map(|call| call.sink.clone()).or(state.stream.clone()),
            is_in_call: newest.is_some(),
            id: None,
            progress_token: None,
        }
    }

    /// Passes on a notification, or a request if there is an `id`.
    async fn relay(
        &self,
        id: Option<Json<'_>>,
        method: &str,
        params: Option<Json<'_>>,
        origin: Option<Origin<'_>>,
    ) -> Result<(), Denial> {
        let route = self.route(method, params, origin);
        let mut message = message::envelope().with("method", gatewright_eval::json::quote(method));
        id.into_iter().for_each(|id| message.push("id", id.raw()));
        if let Some(params) = params {
            let egress = self.egress(Judge { caller: &route.caller, topic: &route.topic, deciders: None });
            let filtered =
                egress.filter(if id.is_some() { Shape::Description } else { Shape::Task }, params)?;
            let filtered = reread(&filtered)?;
            let params = match (method, &route.id, &route.progress_token) {
                (PROGRESS, _, Some(token)) => Object::of(filtered.root()).with("progressToken", token),
                (PROGRESS, ..) if params.get("progressToken").is_some_and(|token| is_alias(token.raw())) => {
                    return Ok(());
                }
                (CANCELLED, Some(id), _) if params.get("requestId").is_some_and(|id| is_alias(id.raw())) => {
                    Object::of(filtered.root()).with("requestId", id)
                }
                (_, Some(id), _) => with_subscription(filtered.root(), id),
                _ => Object::of(filtered.root()),
            };
            message.push("params", params.text());
        }
        let outgoing = Outgoing { text: message::one_line(message.text()), ending: None };
        let is_sent = match route.sink {
            Some(sink) if route.is_in_call || !self.gate.is_http => sink.send(outgoing).await.is_ok(),
            // An HTTP client need not ever open the stream for these.
            sink => sink.is_some_and(|sink| sink.try_send(outgoing).is_ok()),
        };
        is_sent.then_some(()).ok_or_else(|| Denial("The client is not listening.".into()))
    }
}

fn reread(text: &str) -> Result<Document<'_>, Denial> {
    Document::parse(text.as_bytes())
        .map_err(|error| Denial(format!("The message cannot be checked: {}.", error.cause)))
}

/// `body`, naming its subscription, if it has one, by the client's own id.
fn with_subscription<'a>(body: Json<'a>, id: &str) -> Object<'a> {
    match body.get("_meta").filter(|meta| meta.get(SUBSCRIPTION).is_some()) {
        Some(meta) => Object::of(body).with("_meta", Object::of(meta).with(SUBSCRIPTION, id).text()),
        None => Object::of(body),
    }
}
