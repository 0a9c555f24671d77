//! Between the eras, a server's own request and a result that asks for input stand for each other.

use gatewright_eval::json::{Json, quote};

use crate::json::{Object, text_at};
use crate::method::Method;
use crate::shape::Shape;

const INPUT_REQUIRED: &str = "input_required";
/// The key of the one input that stands for a server's request.
const QUESTION: &str = "question";

/// A result with what 2026-07-28 requires of it.
pub fn modern_result(shape: Shape, result: Object) -> Object {
    use Shape::{Handshake, PromptList, ResourceList, ResourceResult, TemplateList, ToolList};
    let result = result.with("resultType", r#""complete""#);
    match shape {
        Handshake | ToolList | PromptList | ResourceList | TemplateList | ResourceResult => {
            result.with("ttlMs", "0").with("cacheScope", r#""private""#)
        }
        _ => result,
    }
}

pub fn lacks_type(result: Json) -> bool {
    result.get("resultType").is_none()
}

/// Whether the result of this method may ask for input.
pub fn can_ask(method: &Method) -> bool {
    matches!(method.result, Shape::ToolResult | Shape::PromptResult | Shape::ResourceResult)
}

/// What a result asks for before its request can be made again.
pub struct Inputs {
    /// Each with its key, its method and its parameters as JSON text.
    pub requests: Vec<(String, String, String)>,
    state: Option<String>,
}

impl Inputs {
    pub fn required_by(result: Json) -> Option<Self> {
        text_at(Some(result), &["resultType"]).filter(|kind| kind == INPUT_REQUIRED)?;
        let requests =
            result.get("inputRequests").into_iter().flat_map(Json::entries).map(|(key, request)| {
                let method = text_at(Some(request), &["method"]).unwrap_or_default().into_owned();
                (key.into_owned(), method, request.get("params").map_or("{}", Json::raw).to_owned())
            });
        Some(Self {
            requests: requests.collect(),
            state: result.get("requestState").map(|state| state.raw().to_owned()),
        })
    }

    /// The request's `params` with the client's result for each input.
    pub fn given(&self, params: Json, results: &[String]) -> String {
        let mut responses = Object::default();
        self.requests.iter().zip(results).for_each(|((key, ..), result)| responses.push(key, result));
        let params = Object::of(params).without("requestState").with("inputResponses", responses.text());
        self.state.iter().fold(params, |params, state| params.with("requestState", state)).text()
    }
}

/// The result that puts a server's request to a modern client, which then repeats its own request with `state`.
pub fn asking(request: Json, state: &str) -> String {
    let inputs =
        Object::default().with(QUESTION, Object::of(request).without("jsonrpc").without("id").text());
    let result = Object::default().with("resultType", quote(INPUT_REQUIRED));
    result.with("inputRequests", inputs.text()).with("requestState", quote(state)).text()
}

/// The `state` in the parameters of such a repeated request, and the client's result if it gave one.
pub fn answered(params: Json<'_>) -> Option<(String, Option<Json<'_>>)> {
    let state = text_at(Some(params), &["requestState"])?.into_owned();
    Some((state, params.get("inputResponses").and_then(|responses| responses.get(QUESTION))))
}
