//! `ext_authz` over gRPC: it passes a request or answers it, and can change nothing.

use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};

use super::caller;
use super::wire::{CheckRequest, CheckResponse, Status};
use crate::Limits;
use crate::http::{self, Refusal};
use crate::serve::by_status;
use crate::serve::gate::Gate;
use crate::serve::grpc::Messages;
use crate::serve::transit::{Stop, Transit};

const PERMISSION_DENIED: i32 = 7;

pub async fn check(gate: Gate, mut messages: Messages) -> Result<CheckResponse, Refusal> {
    let (request, _room) = messages.only().await?;
    let stop = decide(gate, &messages.limits, request).await.err();
    let code = if stop.is_some() { PERMISSION_DENIED } else { 0 };
    Ok(CheckResponse { status: Some(Status { code }), denied_response: stop.map(Into::into) })
}

async fn decide(gate: Gate, limits: &Limits, request: CheckRequest) -> Result<(), Stop> {
    let attributes = request.attributes.unwrap_or_default();
    let mut request = attributes.request.and_then(|request| request.http).unwrap_or_default();
    let headers = request.take_headers();
    let caller = caller::of(&gate, attributes.metadata_context, &headers).await?;
    let mut transit = Transit::new(gate, caller, &headers);
    let body = if request.raw_body.is_empty() { &request.body } else { &request.raw_body };
    let announces_body = headers.contains_key(TRANSFER_ENCODING)
        || headers.get(CONTENT_LENGTH).is_some_and(|length| length != "0");
    if body.len() > limits.bytes {
        return Err(http::too_large(limits.bytes).into());
    }
    if body.is_empty() && !announces_body && request.method != "POST" {
        return transit.admit_bodiless(&request.method, &headers);
    }
    by_status::decide(transit, limits, &headers, body).await
}
