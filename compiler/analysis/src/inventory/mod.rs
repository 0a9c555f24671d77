//! A server's saved `tools/list` reply: tiers drafted from it, and specs checked against it.

mod arguments;
mod coverage;
mod draft;
mod schema;

use std::sync::Arc;

use serde_json::Value;

use gatewright_core::{Diagnostic, Place, Source};

/// What a server says of a tool, from harmless to harmful.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hint {
    ReadOnly,
    Additive,
    /// MCP takes a tool that does not say for a destructive one.
    Unsaid,
    Destructive,
}

#[derive(Debug)]
struct ListedTool {
    name: String,
    hint: Hint,
    /// Its `inputSchema`, or null.
    schema: Value,
    place: Place,
}

#[derive(Debug)]
pub struct Inventory {
    tools: Vec<ListedTool>,
    /// Says that the file lacks the list's later pages.
    unfinished: Option<Diagnostic>,
}

const HOW_TO_SAVE: &str =
    r#"save the server's reply to `tools/list`: {"result": {"tools": [{"name": ...}]}}"#;

impl Inventory {
    /// Reads a JSON-RPC reply, its `result` or its list; or several, as lines or as an event stream.
    pub fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let at = |span| Place { source: source.clone(), span };
        let find = |text: &str, from: usize| {
            let start = from + source.text.get(from..)?.find(text)?;
            Some(at(start..start + text.len()))
        };
        let (mut tools, mut unfinished, mut searched) = (Vec::new(), None, 0);
        let json = without_event_fields(&source.text);
        for reply in serde_json::Deserializer::from_str(&json).into_iter::<Value>() {
            let reply = reply.map_err(|error| {
                let lines = json.split_inclusive('\n').take(error.line().saturating_sub(1));
                let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
                let offset = source.text.floor_char_boundary(offset);
                at(offset..offset).error(format!("invalid JSON: {error}"), HOW_TO_SAVE)
            })?;
            let result = reply.get("result").unwrap_or(&reply);
            let Some(list) = result.get("tools").unwrap_or(result).as_array() else { continue };
            for (index, tool) in list.iter().enumerate() {
                let Some(name) = tool["name"].as_str().filter(|name| !name.is_empty()) else {
                    let message = format!("tool {} of the list has no name", index + 1);
                    return Err(at(searched..searched).error(message, HOW_TO_SAVE));
                };
                let place = find(&tool["name"].to_string(), searched).unwrap_or(at(searched..searched));
                searched = place.span.end;
                let (hint, schema) = (hint(&tool["annotations"]), tool["inputSchema"].clone());
                tools.push(ListedTool { name: name.to_owned(), hint, schema, place });
            }
            unfinished = result["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(|_| {
                let place = find("\"nextCursor\"", 0).unwrap_or(at(0..0));
                place.warning("the server has more tools than these", "add the later pages to this file")
            });
        }
        if tools.is_empty() {
            return Err(at(0..0).error("the file lists no tools", HOW_TO_SAVE));
        }
        Ok(Self { tools, unfinished })
    }
}

/// Blanks what server-sent events put around JSON, so that every byte keeps its place.
fn without_event_fields(text: &str) -> String {
    let line = |line: &str| {
        let is_field = ["event:", "id:", "retry:", ":"].iter().any(|field| line.starts_with(field));
        let blank = match line.starts_with("data:") {
            true => "data:".len(),
            false if is_field => line.trim_end_matches('\n').len(),
            false => 0,
        };
        " ".repeat(blank) + &line[blank..]
    };
    text.split_inclusive('\n').map(line).collect()
}

fn hint(annotations: &Value) -> Hint {
    match (annotations["readOnlyHint"].as_bool(), annotations["destructiveHint"].as_bool()) {
        (_, Some(true)) => Hint::Destructive,
        (Some(true), _) => Hint::ReadOnly,
        (_, Some(false)) => Hint::Additive,
        (_, None) => Hint::Unsaid,
    }
}
