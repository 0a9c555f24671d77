//! What each request id of a session stands for.
//!
//! A server sends an answer down whichever stream has claimed its id last, and sends it again when a stream is resumed.
//! So a client that uses an id twice could have one tool's result judged by the rules for another.

use std::sync::Mutex;

use gatewright_audit::merkle::sha256;
use gatewright_eval::json::quote;
use gatewright_mcp::json::Object;
use gatewright_mcp::method::{Method, Purpose};

use crate::enforce::{Exchange, Recent};
use crate::locked;

const MAX_BYTES: usize = 16 << 20;

/// As much of a request as its answer is judged by.
#[derive(Clone, PartialEq)]
pub struct Gist {
    pub method: &'static Method,
    pub params: String,
}

#[derive(Clone)]
struct Use {
    /// None once the id has stood for two things.
    gist: Option<Gist>,
    /// The request that the server may still answer.
    open: Option<Gist>,
}

pub struct RequestIds(Mutex<Recent<Use>>);

impl Default for RequestIds {
    fn default() -> Self {
        Self(Mutex::new(Recent::new(MAX_BYTES)))
    }
}

/// It has one length, so that no long id pushes the others out.
pub fn key(session: &[u8], id: &str) -> String {
    hex::encode(&sha256(&[session, b"\n", id.as_bytes()])[..16])
}

impl Gist {
    /// Its answer meets the rules for every tool.
    pub fn unknown_tool() -> Option<Self> {
        Some(Self { method: Method::of("tools/call")?, params: "{}".to_owned() })
    }

    pub fn of(exchange: &Exchange) -> Option<Self> {
        let method = exchange.method?;
        // A task's result is that of its tool.
        let (method, name) = match (method.purpose, exchange.topic.name()) {
            (Purpose::Task, Some(tool)) if method.name == "tasks/result" => {
                (Method::of("tools/call")?, Some(tool))
            }
            (_, name) => (method, name),
        };
        let mut params = Object::default();
        name.into_iter().for_each(|name| params.push("name", quote(name)));
        Some(Self { method, params: params.text() })
    }
}

impl RequestIds {
    /// Whether the id is free for this request.
    pub fn claim(&self, key: &str, gist: Gist) -> bool {
        let mut uses = locked(&self.0);
        let earlier = uses.get(key);
        if earlier.and_then(|earlier| earlier.open.as_ref()).is_some_and(|open| *open != gist) {
            return false;
        }
        let is_plain = earlier.is_none_or(|earlier| earlier.gist.as_ref() == Some(&gist));
        let bytes = size_of::<Use>() + 2 * gist.params.len();
        uses.insert(key, Use { gist: is_plain.then(|| gist.clone()), open: Some(gist) }, bytes);
        true
    }

    /// Notes that the request has ended, and tells what it was if there is no doubt.
    pub fn close(&self, key: &str) -> Option<Gist> {
        let mut uses = locked(&self.0);
        let gist = uses.get(key)?.gist.clone();
        let bytes = size_of::<Use>() + gist.as_ref().map_or(0, |gist| gist.params.len());
        uses.insert(key, Use { gist: gist.clone(), open: None }, bytes);
        gist
    }
}
