//! What a client says of itself, passed on to each server, and what they say, joined.

use gatewright_eval::json::{Json, Kind, quote};

use super::Era;
use super::bridge::modern_result;
use crate::changes::List;
use crate::json::{Object, at, text_at};
use crate::message::{reread, stated_version};
use crate::method::{BATCHING_VERSION, INITIALIZE};
use crate::routing::version_of;
use crate::shape::Shape;

pub const PING: &str = "ping";
pub const SET_LEVEL: &str = "logging/setLevel";
pub const PROGRESS: &str = "notifications/progress";
pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
const DISCOVER: &str = "server/discover";
const MODERN_VERSION: &str = "2026-07-28";
/// The newest comes first.
const SESSION_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", BATCHING_VERSION, "2024-11-05"];
const OWN_INFO: &str = concat!(r#"{"name":"gatewright","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// What a client has said of itself.
#[derive(Debug, Clone)]
pub struct Introduction {
    pub era: Era,
    /// The revision for a session.
    pub version: &'static str,
    /// JSON text, as are the next two.
    info: String,
    capabilities: String,
    pub log_level: Option<String>,
}

impl Default for Introduction {
    fn default() -> Self {
        Self::of(None)
    }
}

impl Introduction {
    /// From the parameters of a client's first request.
    pub fn of(params: Option<Json>) -> Self {
        let said = |key, modern_key| at(params, &["_meta", modern_key]).or(at(params, &[key]));
        let capabilities = said("capabilities", CAPABILITIES_KEY).map(Object::of).unwrap_or_default();
        let asked = SESSION_VERSIONS.into_iter().find(|known| version_of(params).as_deref() == Some(known));
        Self {
            era: Era::of_request(params),
            version: asked.unwrap_or(SESSION_VERSIONS[0]),
            info: said("clientInfo", INFO_KEY).map_or(OWN_INFO, Json::raw).to_owned(),
            // Nothing in a client's report on a task of its own says which server it is for.
            capabilities: capabilities.without("tasks").text(),
            log_level: None,
        }
    }

    /// The method and parameters that open a conversation with a server of this era.
    pub fn greeting(&self, era: Era) -> (&'static str, String) {
        if era == Era::Modern {
            return (DISCOVER, self.as_modern(None));
        }
        let all = reread(&self.capabilities).ok();
        let all = all.as_ref().map(|all| Object::of(all.root())).unwrap_or_default();
        // A server asks for roots outside any call, where a modern client cannot be asked.
        let capabilities = if self.era == Era::Modern { all.without("roots") } else { all };
        let params = Object::default().with("protocolVersion", quote(self.version));
        (INITIALIZE, params.with("capabilities", capabilities.text()).with("clientInfo", &self.info).text())
    }

    /// `params` with what each request states since 2026-07-28.
    pub fn as_modern(&self, params: Option<Json>) -> String {
        let meta = at(params, &["_meta"]).map(Object::of).unwrap_or_default();
        let meta = meta.with(VERSION_KEY, quote(MODERN_VERSION)).with(INFO_KEY, &self.info);
        let meta = self
            .log_level
            .iter()
            .fold(meta, |meta, level| meta.with("io.modelcontextprotocol/logLevel", level));
        let meta = meta.with(CAPABILITIES_KEY, &self.capabilities).text();
        params.map(Object::of).unwrap_or_default().with("_meta", meta).text()
    }

    /// The result of the client's handshake, from each server's name, era and own result.
    pub fn welcome(&self, asked_in: Era, servers: &[(&str, Era, Json)]) -> String {
        // A server that is still starting may bring any of the lists.
        let lists = List::ALL
            .iter()
            .fold(Object::default(), |all, list| all.with(list.name(), r#"{"listChanged":true}"#));
        let (mut capabilities, mut instructions) = (lists.text(), Vec::new());
        for (name, era, result) in servers {
            let own = result.get("capabilities").into_iter().flat_map(Json::entries);
            let usable =
                own.filter(|(key, _)| *era == asked_in || matches!(&**key, "logging" | "completions"));
            if let Ok(all) = reread(&capabilities) {
                capabilities = united(all.root(), usable);
            }
            instructions.extend(text_at(Some(*result), &["instructions"]).map(|own| {
                format!("# {name}\n\nThe names of this server's tools start with `{name}__`.\n\n{own}")
            }));
        }
        let mut result = Object::default().with("capabilities", capabilities);
        if !instructions.is_empty() {
            result.push("instructions", quote(&instructions.join("\n\n")));
        }
        let result = match asked_in {
            Era::Sessions => result.with("protocolVersion", quote(self.version)).with("serverInfo", OWN_INFO),
            Era::Modern => modern_result(Shape::Handshake, result)
                .with("supportedVersions", format!(r#"["{MODERN_VERSION}"]"#))
                .with("_meta", Object::default().with("io.modelcontextprotocol/serverInfo", OWN_INFO).text()),
        };
        result.text()
    }
}

/// All that either offers. Capabilities are objects and flags, and clients reject anything else.
fn united<'a>(first: Json, second: impl Iterator<Item = (std::borrow::Cow<'a, str>, Json<'a>)>) -> String {
    let second: Vec<_> = second.collect();
    let mut all = Object::of(first);
    for (key, value) in &second {
        match (first.get(key), value.kind()) {
            (Some(known), Kind::Object) => all = all.with(key, united(known, value.entries())),
            (Some(known), Kind::Bool) if known.raw() == "false" => all = all.with(key, value.raw()),
            (None, Kind::Object | Kind::Bool) => all = all.with(key, value.raw()),
            _ => {}
        }
    }
    all.text()
}

/// Whether the result of a handshake offers log messages.
pub fn offers_logging(handshake: Json) -> bool {
    at(Some(handshake), &["capabilities", "logging"]).is_some()
}

/// The level in the parameters of `logging/setLevel`, as JSON text.
pub fn level_in(params: Option<Json>) -> Option<String> {
    text_at(params, &["level"]).map(|level| quote(&level))
}

/// The parameters that set this level.
pub fn setting_level(level: &str) -> String {
    Object::default().with("level", level).text()
}

/// The error for a request that states an unknown revision.
pub fn unsupported_version(params: Option<Json>) -> Option<String> {
    let requested = quote(&stated_version(params).filter(|version| version != MODERN_VERSION)?);
    let data = format!(r#"{{"supported":["{MODERN_VERSION}"],"requested":{requested}}}"#);
    Some(format!(r#"{{"code":-32022,"message":"Unsupported protocol version","data":{data}}}"#))
}
