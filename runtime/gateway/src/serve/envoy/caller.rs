//! The caller, as Envoy has verified them.

use std::sync::Arc;

use gatewright_eval::json::{Json, Kind};
use gatewright_mcp::json::text_at;
use gatewright_mcp::message::reread;
use hyper::HeaderMap;
use serde_json::{Map, Value};

use super::wire::Metadata;
use crate::enforce::Caller;
use crate::http::Refusal;
use crate::serve::gate::Gate;
use crate::serve::identity::Identity;

pub const JWT_FILTER: &str = "envoy.filters.http.jwt_authn";

/// The claims in the metadata of [`JWT_FILTER`], which only Envoy writes, after it has verified a token. Envoy
/// Gateway files them under the provider's name, and two tokens leave doubt about the caller.
pub fn verified_claims(verified: Json) -> Option<Json> {
    let filed = verified.members().into_iter().map(|(_, token)| token).chain(verified.items());
    let mut tokens = filed.filter(|token| text_at(Some(*token), &["iss"]).is_some());
    let named = verified.get("jwt_payload").filter(|claims| claims.kind() == Kind::Object);
    named.or_else(|| tokens.next().filter(|_| tokens.next().is_none()))
}

fn claims(mut metadata: Metadata) -> Option<Map<String, Value>> {
    let verified = Value::from(metadata.filter_metadata.remove(JWT_FILTER)?.into_json()).to_string();
    serde_json::from_str(verified_claims(reread(&verified).ok()?.root())?.raw()).ok()
}

pub async fn of(
    gate: &Gate,
    metadata: Option<Metadata>,
    headers: &HeaderMap,
) -> Result<Arc<Caller>, Refusal> {
    match metadata.and_then(claims) {
        Some(claims) => Ok(gate.caller(Identity::of_claims(claims))),
        None => gate.caller_of(headers).await,
    }
}
