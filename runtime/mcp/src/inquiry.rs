//! The client's side of asking a server for its tools.

use gatewright_eval::json::{Json, quote};

use crate::json::{Object, text_at};
use crate::message::{self, Part, UNKNOWN_METHOD, envelope};

const CLIENT: &str = concat!(r#"{"name":"gatewright","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
/// A server that has not finished by then is repeating itself.
const MAX_PAGES: usize = 1000;

/// Requests are numbered from 0, which is the handshake.
#[derive(Default)]
pub struct Inquiry {
    id: usize,
    /// Whether the server refused the handshake, as one of revision 2026-07-28 may.
    is_modern: bool,
    /// Each result of `tools/list`, as JSON text.
    pub pages: Vec<String>,
}

pub enum Next {
    Send(Vec<String>),
    Done,
    /// With the server's own words.
    Failed(String),
}

impl Inquiry {
    pub fn opening(&self) -> String {
        self.request(
            "initialize",
            Object::default()
                .with("protocolVersion", quote("2025-06-18"))
                .with("capabilities", "{}")
                .with("clientInfo", CLIENT),
        )
    }

    fn request(&self, method: &str, params: Object) -> String {
        envelope()
            .with("id", self.id.to_string())
            .with("method", quote(method))
            .with("params", params.text())
            .text()
    }

    fn page(&mut self, cursor: Option<&str>) -> String {
        let meta = Object::default()
            .with("io.modelcontextprotocol/protocolVersion", quote("2026-07-28"))
            .with("io.modelcontextprotocol/clientInfo", CLIENT)
            .with("io.modelcontextprotocol/clientCapabilities", "{}");
        let members =
            [self.is_modern.then(|| ("_meta", meta.text())), cursor.map(|cursor| ("cursor", quote(cursor)))];
        self.id += 1;
        self.request(
            "tools/list",
            members
                .into_iter()
                .flatten()
                .fold(Object::default(), |params, (key, value)| params.with(key, value)),
        )
    }

    /// What to do about one of the server's messages.
    pub fn hear(&mut self, message: Json) -> Next {
        let (id, result) = (message.get("id").map(Json::raw), message.get("result"));
        if let Some(method) = text_at(Some(message), &["method"]) {
            let answer = |id| match &*method {
                "ping" => message::response(id, Part::Result, "{}"),
                _ => message::response(
                    id,
                    Part::Error,
                    &message::error(UNKNOWN_METHOD, "This client only lists tools."),
                ),
            };
            return Next::Send(Vec::from_iter(id.map(answer)));
        }
        match result {
            _ if id != Some(&self.id.to_string()) => Next::Send(Vec::new()),
            _ if self.id == 0 => {
                self.is_modern = result.is_none();
                let ready =
                    result.map(|_| envelope().with("method", quote("notifications/initialized")).text());
                Next::Send(ready.into_iter().chain([self.page(None)]).collect())
            }
            None => {
                Next::Failed(text_at(Some(message), &["error", "message"]).unwrap_or_default().into_owned())
            }
            Some(page) => {
                self.pages.push(page.raw().to_owned());
                match text_at(result, &["nextCursor"])
                    .filter(|cursor| !cursor.is_empty() && self.pages.len() < MAX_PAGES)
                {
                    Some(cursor) => Next::Send(vec![self.page(Some(&cursor))]),
                    None => Next::Done,
                }
            }
        }
    }
}
