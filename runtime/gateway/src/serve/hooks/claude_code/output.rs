//! A tool's output as Claude Code shows it to a hook, to an MCP result and back.

use gatewright_eval::json::{Json, Kind};
use gatewright_mcp::json::{Object, array, at};

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// One text. Structured content comes as its JSON, in place of the blocks.
    Text,
    /// Blocks, with images as the model's API has them.
    Blocks,
    /// The result itself.
    Result,
    /// The output of one of Claude Code's own tools.
    Data,
}

/// Whether Claude Code has saved the result in a file for the agent to read, and shows only where. An image is saved
/// too, but is also shown.
pub(super) fn is_in_file(output: Json) -> bool {
    let count = |text| output.raw().matches(text).count();
    count("tool-results/mcp-") + count(r"tool-results\\mcp-") > count("[Image: source: ")
}

fn to_mcp_block(block: Json) -> String {
    let source = |key| at(Some(block), &["source", key]).map(Json::raw);
    match source("data").zip(source("media_type")) {
        Some((data, kind)) => {
            Object::of(block).without("source").with("data", data).with("mimeType", kind).text()
        }
        None => block.raw().to_owned(),
    }
}

fn to_api_block(block: Json) -> String {
    let Some((data, kind)) = block.get("data").zip(block.get("mimeType")) else {
        return block.raw().to_owned();
    };
    let source =
        Object::default().with("type", r#""base64""#).with("media_type", kind.raw()).with("data", data.raw());
    Object::of(block).without("data").without("mimeType").with("source", source.text()).text()
}

impl Form {
    pub(super) fn of(output: Json, is_resource: bool) -> Self {
        let has_list = |key| output.get(key).is_some_and(|list| list.kind() == Kind::Array);
        match output.kind() {
            Kind::String => Self::Text,
            Kind::Array => Self::Blocks,
            _ if is_resource || has_list("content") => Self::Result,
            _ => Self::Data,
        }
    }

    pub(super) fn to_result(self, output: Json) -> String {
        let content = |blocks| Object::default().with("content", blocks);
        match self {
            Self::Text => content(array([Object::default()
                .with("type", r#""text""#)
                .with("text", output.raw())
                .text()])),
            Self::Blocks => content(array(output.items().map(to_mcp_block))),
            Self::Result => return output.raw().to_owned(),
            Self::Data => content("[]".to_owned()).with("structuredContent", output.raw()),
        }
        .text()
    }

    pub(super) fn to_output(self, result: Json) -> String {
        let blocks: Vec<_> = result.get("content").into_iter().flat_map(Json::items).collect();
        match (self, &blocks[..]) {
            (Self::Text, [only]) if let Some(text) = only.get("text") => text.raw().to_owned(),
            (Self::Text | Self::Blocks, _) => array(blocks.into_iter().map(to_api_block)),
            (Self::Result, _) => result.raw().to_owned(),
            (Self::Data, _) => result.get("structuredContent").map_or("{}", Json::raw).to_owned(),
        }
    }
}
