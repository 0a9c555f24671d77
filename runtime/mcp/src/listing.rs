//! Leaves out of a server's lists what the caller would be denied.

use gatewright_eval::json::{Json, Kind};

use crate::call::{Call, Request, Topic};
use crate::json::{Object, array, at, replaced, text_at};
use crate::shape::Shape;

const OUTPUT_SCHEMA: &str = "outputSchema";

/// What the policies say of one caller.
pub trait Access {
    fn allows(&self, call: &Call) -> bool;
    /// Whether some arguments might be allowed.
    fn may_allow(&self, topic: &Topic) -> bool;
    /// A schema that the tool's results still meet once they are edited, if there is one.
    fn output_schema(&self, tool: &str, schema: Json) -> Option<String>;
}

/// The result without the entries that are denied, if it is a list.
pub fn usable(request: Request, result: Json, access: &dyn Access) -> Option<String> {
    let name = |entry: Json| Some(text_at(Some(entry), &["name"])?.into_owned());
    let allows = |entry: Json, key| access.allows(&Call::resource(entry.get(key).map_or("null", Json::raw)));
    let retain = |path: &[&str], is_usable: &dyn Fn(Json) -> bool| {
        let list = at(Some(result), path)?;
        let kept: Vec<_> = list.items().filter(|entry| is_usable(*entry)).map(Json::raw).collect();
        let is_whole = list.kind() == Kind::Array && kept.len() == list.items().count();
        (!is_whole).then(|| array(kept))
    };
    let within =
        |key, is_usable: &dyn Fn(Json) -> bool| Some(replaced(result, &[key], &retain(&[key], is_usable)?));
    match request.method.result {
        Shape::ToolList => {
            let tools = result.get("tools")?.items().filter_map(|tool| {
                let name = name(tool).filter(|name| access.may_allow(&Topic::Tool(Some(name.clone()))))?;
                let entry =
                    match tool.get(OUTPUT_SCHEMA).and_then(|schema| access.output_schema(&name, schema)) {
                        Some(schema) => Object::of(tool).with(OUTPUT_SCHEMA, schema),
                        None => Object::of(tool).without(OUTPUT_SCHEMA),
                    };
                Some(entry.text())
            });
            Some(replaced(result, &["tools"], &array(tools)))
        }
        Shape::PromptList => {
            within("prompts", &|prompt| access.may_allow(&Topic::Prompt(name(prompt).unwrap_or_default())))
        }
        Shape::ResourceList => within("resources", &|resource| allows(resource, "uri")),
        Shape::TemplateList => within("resourceTemplates", &|template| allows(template, "uriTemplate")),
        // Reading a folder can return the files in it.
        Shape::ResourceResult if result.get("contents")?.kind() == Kind::Array => {
            let asked = request.name();
            within("contents", &|part| {
                text_at(Some(part), &["uri"])
                    .is_none_or(|uri| Some(&*uri) == asked.as_deref() || allows(part, "uri"))
            })
        }
        Shape::CompletionResult => {
            let is_usable =
                |value: Json| request.completion(Some(value)).is_some_and(|call| access.allows(&call));
            let values = retain(&["completion", "values"], &is_usable)?;
            let completion = Object::of(result.get("completion")?).without("total").with("values", values);
            Some(replaced(result, &["completion"], &completion.text()))
        }
        _ => None,
    }
}

/// Whether a notification tells of a resource that the caller may not read.
pub fn is_denied_update(shape: Shape, params: Json, access: &dyn Access) -> bool {
    shape == Shape::ResourceUpdate
        && !access.allows(&Call::resource(params.get("uri").map_or("null", Json::raw)))
}
