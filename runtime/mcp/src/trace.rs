//! W3C trace context, which travels in HTTP headers or in a request's `_meta`.

use gatewright_eval::json::{Json, quote};
use http::{HeaderMap, HeaderName};

use crate::json::{Object, at, text_at};

pub const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";
/// The standard asks for this much of the state to be passed on.
const MAX_STATE_BYTES: usize = 512;

/// The trace's id, if `parent` is a valid `traceparent`.
fn id_in(parent: &str) -> Option<&str> {
    let is_hex = |part: &str, digits| {
        part.len() == digits && part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|byte| byte != b'0');
    let [version, trace, span, flags] = parent.splitn(5, '-').collect::<Vec<_>>()[..] else { return None };
    (is_hex(version, 2) && version != "ff" && is_id(trace, 32) && is_id(span, 16) && is_hex(flags, 2))
        .then_some(trace)
}

/// The id of the trace that a request with these parameters is a part of.
pub fn id_of(params: Option<Json>) -> Option<String> {
    id_in(&text_at(params, &["_meta", PARENT])?).map(str::to_owned)
}

/// The request with its headers' context in `_meta`, unless it has one there.
pub fn with_context_of(headers: &HeaderMap, request: Json) -> Option<String> {
    let header = |name| headers.get(name)?.to_str().ok();
    let parent = header(PARENT).filter(|parent| id_in(parent).is_some())?;
    let params = request.get("params").and_then(Json::present);
    let meta = at(params, &["_meta"]);
    let is_request = request.get("id").is_some() && request.get("method").is_some();
    let is_object = |value: &Json| value.raw().starts_with('{');
    if !is_request || !params.iter().chain(&meta).all(is_object) || at(meta, &[PARENT]).is_some() {
        return None;
    }
    let mut meta = meta.map(Object::of).unwrap_or_default().with(PARENT, quote(parent));
    if let Some(state) = header(STATE).filter(|state| state.len() <= MAX_STATE_BYTES) {
        meta = meta.with(STATE, quote(state));
    }
    let params = params.map(Object::of).unwrap_or_default().with("_meta", meta.text());
    Some(Object::of(request).with("params", params.text()).text())
}

/// The headers for the context in a request's parameters.
pub fn headers(params: Option<Json>) -> HeaderMap {
    let header = |name| {
        let text = text_at(params, &["_meta", name]).filter(|text| text.len() <= MAX_STATE_BYTES)?;
        Some((HeaderName::from_static(name), text.as_ref().try_into().ok()?))
    };
    id_of(params).iter().flat_map(|_| [PARENT, STATE]).filter_map(header).collect()
}
