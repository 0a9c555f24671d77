//! agentgateway's `ExtMcp`: it asks once about a request's parameters, and once about its result.

use std::sync::Arc;

use bytes::Bytes;
use gatewright_eval::json::{Json, quote};
use gatewright_mcp::call::Request;
use gatewright_mcp::json::{Object, array, replaced, text_at};
use gatewright_mcp::message::{Denial, Part, reread};
use gatewright_mcp::method::{Method, Purpose};
use gatewright_mcp::shape::Shape;
use prost::{Message, Oneof};
use serde_json::{Map, Value};

use super::gate::{Asked, Gate};
use super::grpc::Messages;
use super::grpc::json::Struct;
use super::identity::Identity;
use crate::budget::{Cost, yielding_thread};
use crate::enforce::Caller;
use crate::http::{self, Refusal};
use crate::random;

/// The keys of `metadata` in the gateway's configuration.
const CLAIMS: &str = "claims";
/// What the first hook leaves for the second, which is told nothing else of the request.
const CALL: &str = "gatewright";
const PERMISSION_DENIED: i32 = 1;

/// `McpRequest` and `McpResponse`.
#[derive(Message)]
struct Question {
    #[prost(string, repeated, tag = 1)]
    service_names: Vec<String>,
    #[prost(string, tag = 2)]
    method: String,
    #[prost(message, tag = 3)]
    metadata_context: Option<Struct>,
    /// The parameters or the result.
    #[prost(bytes = "bytes", tag = 4)]
    json: Bytes,
}

/// `McpRequestResult` and `McpResponseResult`.
#[derive(Message)]
pub struct Verdict {
    #[prost(oneof = "Outcome", tags = "1, 2, 3")]
    outcome: Option<Outcome>,
    #[prost(message, tag = 5)]
    metadata: Option<Struct>,
}

#[derive(Oneof)]
enum Outcome {
    #[prost(message, tag = 1)]
    Pass(()),
    #[prost(string, tag = 2)]
    Mutated(String),
    #[prost(message, tag = 3)]
    Error(AuthorizationError),
}

#[derive(Message)]
struct AuthorizationError {
    #[prost(int32, tag = 1)]
    code: i32,
    #[prost(string, tag = 2)]
    reason: String,
}

#[derive(Clone, Copy)]
pub enum Hook {
    Request,
    Response,
}

struct Call<'c> {
    gate: &'c Gate,
    caller: Arc<Caller>,
    method: &'c str,
    servers: &'c [String],
}

pub async fn check(gate: Gate, hook: Hook, mut messages: Messages) -> Result<Verdict, Refusal> {
    let (Question { service_names, method, metadata_context, json }, _room) = messages.only().await?;
    if json.len() > messages.limits.bytes {
        return Err(http::too_large(messages.limits.bytes));
    }
    let _work = messages.limits.work(Cost::of(&json)).await?;
    let gate = gate.at(service_names.first().map(|name| &**name));
    let mut metadata = metadata_context.unwrap_or_default().into_json();
    let mut claims =
        metadata.get_mut(CLAIMS).and_then(Value::as_object_mut).map_or_else(Map::new, std::mem::take);
    claims.remove("rawToken");
    let call = Call {
        gate: &gate,
        caller: gate.caller(Identity::of_claims(claims)),
        method: &method,
        servers: &service_names,
    };
    let judged = async {
        let json = str::from_utf8(&json).map_err(|_| Denial("The message is not UTF-8.".to_owned()))?;
        match hook {
            Hook::Request => call.admit(json).await,
            Hook::Response => call.release(metadata.get(CALL).and_then(Value::as_str), json).await,
        }
    };
    Ok(yielding_thread(json.len(), judged).await.unwrap_or_else(|Denial(reason)| Verdict {
        outcome: Some(Outcome::Error(AuthorizationError { code: PERMISSION_DENIED, reason })),
        metadata: None,
    }))
}

impl Call<'_> {
    fn asked<'a>(&'a self, params: Option<Json<'a>>, call_id: Option<&'a str>) -> Asked<'a> {
        Asked { caller: &self.caller, method: self.method, params, call_id }
    }

    /// The gateway has taken its own prefix off a tool's name.
    async fn admit(&self, params: &str) -> Result<Verdict, Denial> {
        let method = Method::of(self.method);
        // The gateway leaves the parameters out of a request that it sends to several servers.
        let Some(method) = method.filter(|_| !params.is_empty()) else {
            self.gate.admit(self.asked(None, None)).await?;
            return Ok(Verdict { outcome: Some(Outcome::Pass(())), metadata: None });
        };
        let sent = reread(params)?;
        let own =
            Request { method, params: Some(sent.root()) }.name().filter(|_| method.purpose == Purpose::Tool);
        let judged =
            own.as_ref().map(|own| self.gate.tool_name(self.servers.first().map(|name| &**name), own));
        let renamed = judged.filter(|judged| Some(judged) != own.as_ref());
        let renamed = renamed.map(|name| replaced(sent.root(), &["name"], &quote(&name)));
        let renamed = renamed.as_deref().map(reread).transpose()?;
        let params = renamed.as_ref().unwrap_or(&sent).root();

        let id = hex::encode(random::<16>().map_err(|error| Denial(error.to_string()))?);
        let outcome = match (self.gate.admit(self.asked(Some(params), Some(&id))).await?, own) {
            (None, _) => Outcome::Pass(()),
            (Some(edited), Some(own)) => {
                Outcome::Mutated(replaced(reread(&edited)?.root(), &["name"], &quote(&own)))
            }
            (Some(edited), None) => Outcome::Mutated(edited),
        };
        let mut left = Object::default().with("id", quote(&id));
        left = method
            .naming_key()
            .iter()
            .fold(left, |left, key| left.with(key, params.get(key).map_or("null", Json::raw)));
        Ok(Verdict { outcome: Some(outcome), metadata: Some(Struct::with_text(CALL, left.text())) })
    }

    /// If the configuration does not hand back what the first hook `left`, a result meets the rules for every tool.
    async fn release(&self, left: Option<&str>, result: &str) -> Result<Verdict, Denial> {
        let (left, sent) = (left.map(reread).transpose()?, reread(result)?);
        let params = left.as_ref().map(|left| left.root());
        let id = text_at(params, &["id"]);
        let asked = self.asked(params, id.as_deref());
        let released = match Method::of(self.method).and_then(|method| List::of(method.result)) {
            Some(list) => self.release_list(asked, list, sent.root()).await?,
            None => self.gate.release(asked, Part::Result, sent.root()).await?,
        };
        let outcome = if released == result { Outcome::Pass(()) } else { Outcome::Mutated(released) };
        Ok(Verdict { outcome: Some(outcome), metadata: None })
    }

    /// Each server's entries are judged under the names that their calls will have.
    async fn release_list(&self, asked: Asked<'_>, list: List, result: Json<'_>) -> Result<String, Denial> {
        let entries: Vec<_> = result.get(list.key).into_iter().flat_map(Json::items).collect();
        let (mut kept, mut rest) = (Vec::new(), None);
        let runs: Vec<_> = entries.chunk_by(|a, b| self.origin(list, *a) == self.origin(list, *b)).collect();
        for run in runs {
            let (server, shown) = self.origin(list, run[0]);
            let judged = if list.key == "tools" { self.gate.tool_name(server, "") } else { String::new() };
            let own =
                replaced(result, &[list.key], &array(list.with_prefix(run.iter().copied(), &shown, &judged)));
            let released = self.gate.release(asked, Part::Result, reread(&own)?.root()).await?;
            let document = reread(&released)?;
            kept.extend(list.with_prefix(
                document.root().get(list.key).into_iter().flat_map(Json::items),
                &judged,
                &shown,
            ));
            drop(document);
            rest = Some(released);
        }
        match rest {
            Some(rest) => Ok(replaced(reread(&rest)?.root(), &[list.key], &array(kept))),
            None => self.gate.release(asked, Part::Result, result).await,
        }
    }

    /// The server that an entry is from, and the prefix that the gateway has given its name.
    fn origin(&self, list: List, entry: Json) -> (Option<&str>, String) {
        let name = text_at(Some(entry), &[list.naming_key]).unwrap_or_default();
        // A lone server's tools keep their names, which often start with the server's.
        let may_have_prefix = self.servers.len() > 1 || list.separator == '+';
        let is_prefix = |server: &&String| {
            name.strip_prefix(*server).is_some_and(|rest| rest.starts_with(list.separator))
        };
        match (self.servers.iter().filter(is_prefix).max_by_key(|server| server.len()), self.servers) {
            (Some(server), _) if may_have_prefix => (Some(server), format!("{server}{}", list.separator)),
            (_, [only]) => (Some(only), String::new()),
            _ => (None, String::new()),
        }
    }
}

/// A list in whose entries the gateway puts the server's name and `separator` before a name or an address.
#[derive(Clone, Copy)]
struct List {
    key: &'static str,
    naming_key: &'static str,
    separator: char,
}

impl List {
    fn of(shape: Shape) -> Option<Self> {
        let (key, naming_key, separator) = match shape {
            Shape::ToolList => ("tools", "name", '_'),
            Shape::PromptList => ("prompts", "name", '_'),
            Shape::ResourceList => ("resources", "uri", '+'),
            Shape::TemplateList => ("resourceTemplates", "uriTemplate", '+'),
            Shape::ResourceResult => ("contents", "uri", '+'),
            _ => return None,
        };
        Some(Self { key, naming_key, separator })
    }

    fn with_prefix<'j>(self, entries: impl Iterator<Item = Json<'j>>, old: &str, new: &str) -> Vec<String> {
        let renamed = |entry: Json| match text_at(Some(entry), &[self.naming_key]).filter(|_| old != new) {
            Some(name) => {
                let name = format!("{new}{}", name.strip_prefix(old).unwrap_or(&name));
                replaced(entry, &[self.naming_key], &quote(&name))
            }
            None => entry.raw().to_owned(),
        };
        entries.map(renamed).collect()
    }
}
