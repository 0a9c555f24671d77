//! Joins the servers' lists. A page holds the next page of each, and its cursor holds all of theirs.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use gatewright_eval::json::{Json, Kind, quote};

use super::Era;
use super::bridge::modern_result;
use crate::call::Request;
use crate::changes::List;
use crate::json::{Object, array, at, text_at};
use crate::message::reread;
use crate::method::Method;
use crate::shape::Shape;

#[derive(Clone, Copy)]
pub struct Listing {
    pub method: &'static Method,
    /// Which notification tells of its changes.
    pub list: Option<List>,
    key: &'static str,
    /// The keys that lead to its capability.
    capability: &'static [&'static str],
    /// Clients reject a whole list if one entry lacks one of these texts.
    needed: &'static [&'static [&'static str]],
}

impl Listing {
    pub fn of(method: &'static Method) -> Option<Self> {
        let own = |list, key, capability, needed| Some(Self { method, list, key, capability, needed });
        match method.result {
            Shape::ToolList => {
                own(Some(List::Tools), "tools", &["tools"], &[&["name"], &["inputSchema", "type"]])
            }
            Shape::PromptList => own(Some(List::Prompts), "prompts", &["prompts"], &[&["name"]]),
            Shape::ResourceList => {
                own(Some(List::Resources), "resources", &["resources"], &[&["name"], &["uri"]])
            }
            Shape::TemplateList => own(
                Some(List::Resources),
                "resourceTemplates",
                &["resources"],
                &[&["name"], &["uriTemplate"]],
            ),
            Shape::TaskList => own(None, "tasks", &["tasks", "list"], &[&["taskId"]]),
            _ => None,
        }
    }

    /// Whether the result of a handshake offers it.
    pub fn is_offered_in(self, handshake: Json) -> bool {
        at(handshake.get("capabilities"), self.capability).is_some()
    }

    /// One result from each server's name and page, and how many entries were left out as malformed.
    pub fn joined(self, pages: &[(&str, Json)], era: Era) -> (String, usize) {
        let entries = pages.iter().filter_map(|(_, page)| page.get(self.key)).flat_map(Json::items);
        let (whole, malformed): (Vec<_>, Vec<_>) =
            entries.partition(|entry| self.needed.iter().all(|path| text_at(Some(*entry), path).is_some()));
        let mut result = Object::default().with(self.key, array(whole.into_iter().map(Json::raw)));
        let mut cursors = Object::default();
        for (server, page) in pages {
            if let Some(cursor) = text_at(Some(*page), &["nextCursor"]).filter(|cursor| !cursor.is_empty()) {
                cursors.push(*server, quote(&cursor));
            }
        }
        if !cursors.is_empty() {
            result.push("nextCursor", quote(&BASE64_URL_SAFE_NO_PAD.encode(cursors.text())));
        }
        let result = if era == Era::Modern { modern_result(self.method.result, result) } else { result };
        (result.text(), malformed.len())
    }
}

/// The request's parameters for each of `servers`, unless that one has no more pages. None if the cursor is no
/// joined one.
pub fn for_servers<'s>(
    request: Request,
    servers: impl Iterator<Item = &'s str>,
) -> Option<Vec<Option<String>>> {
    let params = request.params.map(Object::of).unwrap_or_default().without("cursor");
    let cursor =
        at(request.params, &["cursor"]).and_then(Json::present).filter(|cursor| cursor.raw() != r#""""#);
    let Some(cursor) = cursor else { return Some(servers.map(|_| Some(params.text())).collect()) };
    let cursors = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(&*cursor.as_str()?).ok()?).ok()?;
    let cursors = reread(&cursors).ok().filter(|cursors| cursors.root().kind() == Kind::Object)?;
    let own = |server| Some(params.clone().with("cursor", cursors.root().get(server)?.raw()).text());
    Some(servers.map(own).collect())
}
