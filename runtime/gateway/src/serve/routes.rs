//! Who may ask, and which protocol answers.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use gatewright_audit::merkle::{Hash, sha256};
use http_body_util::{Either, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{HeaderValue, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Request, Response, StatusCode};
use tokio::sync::watch;

use super::agentgateway::{self, Hook};
use super::api::{self, DataApi, Reply, TEXT, below, reply};
use super::data::Data;
use super::gate::Gate;
use super::grpc::{self, Messages, Steps};
use super::host::Host;
use super::package::Question;
use super::{by_status, envoy, hooks};
use crate::http;
use crate::observe::{LIVENESS, READINESS, Telemetry};
use crate::state::Memory;
use crate::{Limits, approvals, locked};

/// For a host that passes on the caller's own `Authorization`.
const TOKEN_HEADER: &str = "gatewright-token";

pub struct Server {
    pub data: Mutex<Arc<Data>>,
    pub gate: Gate,
    /// Hashes are compared, so that timing says nothing of the token.
    pub token: Option<Hash>,
    pub limits: Limits,
    pub stopping: watch::Sender<bool>,
    pub memory: Memory,
    pub telemetry: Arc<Telemetry>,
}

impl Server {
    fn admits(&self, headers: &HeaderMap) -> bool {
        let Some(own) = self.token else { return true };
        let offered = http::header(headers, TOKEN_HEADER).or_else(|| http::bearer_token(headers));
        offered.is_some_and(|offered| sha256(&[offered.as_bytes()]) == own)
    }

    pub async fn answer(
        &self,
        request: Request<Incoming>,
        arrived: Instant,
    ) -> Response<Either<Full<Bytes>, Steps>> {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        // Load balancers probe without credentials, a redirected client has none, and approvers have their own.
        let is_open =
            [LIVENESS, READINESS, by_status::DENIAL_PATH].contains(&path) || approvals::is_endpoint(path);
        let answer = if !is_open && !self.admits(&head.headers) {
            self.telemetry.refused_sign_in(StatusCode::UNAUTHORIZED, "it lacks the server's token");
            let mut refusal =
                api::error(StatusCode::UNAUTHORIZED, "unauthorized", "a valid bearer token is needed");
            refusal.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            refusal
        } else if below(by_status::PATH, path).is_some() {
            Box::pin(by_status::answer(self.gate.to(Host::ByStatus), &self.limits, &head, body)).await
        } else if path == by_status::DENIAL_PATH {
            Box::pin(by_status::denial(&self.limits, &head, body)).await.unwrap_or_else(api::refused)
        } else if by_status::is_misdirected(&head) {
            api::refused(by_status::misdirected())
        } else if grpc::is_grpc(&head) && !body.is_end_stream() {
            return Box::pin(self.call(path, Messages::new(body, &self.limits))).await;
        } else if api::is_own(path) {
            let data = locked(&self.data).clone();
            let question = Question { telemetry: &self.telemetry, revision: &data.revision, arrived };
            DataApi { data: &data, question, limits: &self.limits }.answer(&head, body).await
        } else {
            Box::pin(self.answer_rest(head, body)).await
        };
        answer.map(Either::Left)
    }

    async fn call(&self, method: &str, messages: Messages) -> Response<Either<Full<Bytes>, Steps>> {
        let (gate, limits) = (|host| self.gate.to(host), &self.limits);
        let response = match method {
            "/envoy.service.ext_proc.v3.ExternalProcessor/Process" => {
                grpc::streaming(envoy::Processor::new(gate(Host::Envoy), messages, self.stopping.subscribe()))
            }
            "/envoy.service.auth.v3.Authorization/Check" => {
                grpc::unary(envoy::check(gate(Host::EnvoyAuthz), messages).await, limits)
            }
            "/agentgateway.dev.ext_mcp.ExtMcp/CheckRequest" => grpc::unary(
                agentgateway::check(gate(Host::Agentgateway), Hook::Request, messages).await,
                limits,
            ),
            "/agentgateway.dev.ext_mcp.ExtMcp/CheckResponse" => grpc::unary(
                agentgateway::check(gate(Host::Agentgateway), Hook::Response, messages).await,
                limits,
            ),
            _ => return not_found().map(Either::Left),
        };
        response.map(Either::Right)
    }

    async fn answer_rest(&self, head: Parts, body: Incoming) -> Reply {
        let path = head.uri.path();
        if approvals::is_endpoint(path) {
            let claims = self.gate.signed_claims(&head.headers).await;
            return self.memory.approvals().answer(head, body, claims.as_deref()).await;
        }
        if let Some(host) = hooks::host_at(path) {
            return hooks::answer(self.gate.to(host), &self.limits, &head, body)
                .await
                .unwrap_or_else(api::refused);
        }
        self.telemetry.answer(&head.method, path).await.unwrap_or_else(not_found)
    }
}

fn not_found() -> Reply {
    reply(StatusCode::NOT_FOUND, TEXT, "404 page not found\n")
}
