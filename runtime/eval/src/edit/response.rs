//! Finds the JSON in a response's blocks.

use bumpalo::Bump;

use super::{Outcome, Target, rewrite_items, rewrite_members};
use crate::json::{Json, Kind};

/// The keys that lead from a block to its content: an MCP block wraps text, anything else is content.
fn content_path(block: Json) -> &'static [&'static str] {
    let is_text = |value: Option<Json>| value.is_some_and(|value| value.kind() == Kind::String);
    let is_contents = |resource: Json| {
        resource.kind() == Kind::Object && !resource.get("text").is_some_and(Json::is_container)
    };
    match block.get("type").and_then(Json::as_str).as_deref() {
        Some("text") if is_text(block.get("text")) => &["text"],
        Some("resource") if block.get("resource").is_some_and(is_contents) => &["resource", "text"],
        Some("image" | "audio") if is_text(block.get("data")) => &["data"],
        _ => &[],
    }
}

/// The object or array that a block carries, if it carries one.
pub(crate) fn block_json<'a>(block: Json<'a>, arena: &'a Bump) -> Option<Json<'a>> {
    let content = content_path(block).iter().try_fold(block, |value, key| value.get(key))?;
    Target::root(content, arena).container()
}

impl<'a> Target<'a> {
    /// Edits each JSON block of the payload. Other blocks keep their bytes.
    pub fn each_result(self, edit: &dyn Fn(Target<'a>) -> Outcome) -> Outcome {
        let block = |block: Json<'a>| self.edit_content(block, content_path(block), edit);
        let Some(payload) = self.value else { return Outcome::Unchanged };
        rewrite_members(payload, None, |key, value| match (key, value) {
            ("text", Some(blocks)) if blocks.kind() == Kind::Array => rewrite_items(blocks, block),
            ("text" | "structuredContent", Some(value)) => block(value),
            _ => Outcome::Unchanged,
        })
    }

    /// Keeps only the payload's blocks that are a string or have the type `text`.
    pub fn drop_non_text(self) -> Outcome {
        let is_text = |block: Json| {
            block.kind() == Kind::String
                || block.get("type").and_then(Json::as_str).as_deref() == Some("text")
        };
        self.edit_part("text", |blocks| match blocks.kind() {
            Kind::Array => {
                rewrite_items(
                    blocks,
                    |block| if is_text(block) { Outcome::Unchanged } else { Outcome::Removed },
                )
            }
            _ if is_text(blocks) => Outcome::Unchanged,
            _ => Outcome::Replaced("[]".to_owned()),
        })
    }

    pub fn drop_structured(self) -> Outcome {
        self.edit_part("structuredContent", |_| Outcome::Removed)
    }

    fn edit_part(self, part: &str, edit: impl Fn(Json<'a>) -> Outcome) -> Outcome {
        let Some(payload) = self.value else { return Outcome::Unchanged };
        rewrite_members(payload, None, |key, value| {
            value.and_then(Json::present).filter(|_| key == part).map_or(Outcome::Unchanged, &edit)
        })
    }

    fn edit_content(self, value: Json<'a>, path: &[&str], edit: &dyn Fn(Target<'a>) -> Outcome) -> Outcome {
        if let Some((wanted, rest)) = path.split_first() {
            return rewrite_members(value, None, |key, child| match child {
                Some(child) if key == *wanted => self.edit_content(child, rest, edit),
                _ => Outcome::Unchanged,
            });
        }
        let content = Self::root(value, self.arena);
        match content.container() {
            Some(_) => content.opened(|json| edit(Self::root(json, self.arena))),
            None => Outcome::Unchanged,
        }
    }
}
