//! The proxy as an OAuth protected resource: what a token needs, and how a client learns to get one.

use anyhow::{Result, ensure};
use hyper::header::HOST;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode, Uri};
use serde_json::{Map, Value, json};

use super::jwt::{Issuer, Verifier};
use crate::enforce::Caller;
use crate::http::{self, Refusal};

/// Where RFC 9728 puts a resource's metadata: before the resource's own path.
pub const METADATA: &str = "/.well-known/oauth-protected-resource";

pub struct SignIn {
    pub issuer: Issuer,
    /// The endpoint's URL as clients know it. They refuse metadata that names another.
    pub resource: Option<String>,
    /// A token must have them all.
    pub required_scopes: Vec<String>,
    /// What clients are told to ask for, if it is not those.
    pub requested_scopes: Vec<String>,
}

pub struct Guard {
    verifier: Verifier,
    /// Whether the proxy itself listens with TLS.
    is_secure: bool,
    resource: Option<String>,
    required_scopes: Vec<String>,
    requested_scopes: Vec<String>,
}

pub struct Rejection {
    pub refusal: Refusal,
    /// The value of `WWW-Authenticate`.
    pub challenge: String,
}

/// Whether text can stand in a quoted header parameter as it is. RFC 6749 asks just this of a scope.
fn is_quotable(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\'))
}

fn is_resource(text: &str) -> bool {
    let is_web = |url: Uri| matches!(url.scheme_str(), Some("http" | "https"));
    is_quotable(text) && !text.contains('#') && text.parse().is_ok_and(is_web)
}

impl Guard {
    pub async fn new(
        SignIn { issuer, resource, required_scopes, requested_scopes }: SignIn,
        is_secure: bool,
    ) -> Result<Self> {
        ensure!(
            resource.as_deref().is_none_or(is_resource),
            "--resource must be an http or https URL, with no #"
        );
        for scope in required_scopes.iter().chain(&requested_scopes) {
            ensure!(
                is_quotable(scope),
                "{scope:?} is no scope: a scope is printable ASCII, without \" or \\"
            );
        }
        Ok(Self {
            resource: resource
                .or_else(|| issuer.audiences.iter().find(|audience| is_resource(audience)).cloned()),
            requested_scopes: if requested_scopes.is_empty() {
                required_scopes.clone()
            } else {
                requested_scopes
            },
            required_scopes,
            is_secure,
            verifier: Verifier::new(issuer).await?,
        })
    }

    /// Who sent a request to the endpoint at `path`.
    pub async fn caller(&self, headers: &HeaderMap, path: &str) -> Result<Caller, Rejection> {
        let reject = |status, error, cause| Rejection {
            refusal: (status, cause),
            challenge: self.challenge(headers, path, error),
        };
        let unauthorized = |error, cause: &str| reject(StatusCode::UNAUTHORIZED, error, cause.to_owned());
        let token =
            http::bearer_token(headers).ok_or_else(|| unauthorized(None, "it has no bearer token"))?;
        let claims =
            self.verifier.verify(token).await.map_err(|cause| unauthorized(Some("invalid_token"), cause))?;
        match self.required_scopes.iter().find(|required| !scopes(&claims).any(|scope| scope == *required)) {
            Some(lacking) => {
                let cause = format!("the token lacks the scope {lacking}");
                Err(reject(StatusCode::FORBIDDEN, Some("insufficient_scope"), cause))
            }
            None => Ok(Caller::new(claims)),
        }
    }

    /// The claims of the request's token as JSON, if it would admit a caller.
    pub async fn claims(&self, headers: &HeaderMap) -> Option<String> {
        let caller = self.caller(headers, "").await.ok()?;
        Some(gatewright_mcp::message::reread(&caller.subject).ok()?.root().get("claims")?.raw().to_owned())
    }

    /// The metadata of the endpoint at `path`.
    pub fn metadata(&self, headers: &HeaderMap, path: &str) -> String {
        let mut metadata = json!({
            "resource": self.resource(headers, path),
            "authorization_servers": [self.verifier.issuer.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.requested_scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.requested_scopes);
        }
        metadata.to_string()
    }

    /// The request's host only ever tells a client its own address. No token is judged by it.
    fn resource(&self, headers: &HeaderMap, path: &str) -> Option<String> {
        self.resource.clone().or_else(|| {
            let host: Authority =
                http::header(headers, HOST).filter(|host| is_quotable(host))?.parse().ok()?;
            // MCP requires TLS between machines, so there it is either ours or a reverse proxy's.
            let is_plain = !self.is_secure
                && http::names_loopback(&host.as_str().parse().ok()?)
                && http::header(headers, "x-forwarded-proto") != Some("https");
            Some(format!("{}://{host}{path}", if is_plain { "http" } else { "https" }))
        })
    }

    fn challenge(&self, headers: &HeaderMap, path: &str, error: Option<&str>) -> String {
        let metadata = self.resource(headers, path).and_then(|resource| {
            let url: Uri = resource.parse().ok()?;
            Some(format!(
                "{}://{}{METADATA}{}",
                url.scheme()?,
                url.authority()?,
                url.path().trim_end_matches('/')
            ))
        });
        let scope = Some(self.requested_scopes.join(" ")).filter(|scope| !scope.is_empty());
        let parameters =
            [("error", error), ("scope", scope.as_deref()), ("resource_metadata", metadata.as_deref())];
        let parameters =
            parameters.into_iter().filter_map(|(name, value)| Some(format!(r#", {name}="{}""#, value?)));
        format!(r#"Bearer realm="mcp"{}"#, parameters.collect::<String>())
    }
}

/// RFC 9068 and Cognito put them in `scope`, and Entra in `scp`, with spaces between. Okta's `scp` is a list.
fn scopes(claims: &Map<String, Value>) -> impl Iterator<Item = &str> {
    ["scope", "scp"].into_iter().filter_map(|name| claims.get(name)).flat_map(|claim| {
        let listed = claim.as_array().into_iter().flatten().filter_map(Value::as_str);
        listed.chain(claim.as_str().into_iter().flat_map(|text| text.split(' ')))
    })
}
