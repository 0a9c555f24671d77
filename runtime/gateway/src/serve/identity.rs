//! Who the host says is calling.

use anyhow::Result;
use gatewright_policy::Policy;
use hyper::header::HeaderName;
use hyper::{HeaderMap, StatusCode};
use serde_json::{Map, Value, json};

use crate::http::{self, Refusal};
use crate::proxy::{Issuer, Verifier};

#[derive(Default)]
pub struct Identity {
    pub sub: Option<String>,
    /// None if they are unknown, which is stricter than an empty list.
    pub groups: Option<Vec<String>>,
    pub claims: Map<String, Value>,
}

impl Identity {
    pub fn of_claims(claims: Map<String, Value>) -> Self {
        Self { claims, ..Self::default() }
    }

    /// The claims, with the groups wherever the policy looks for them.
    pub(super) fn into_claims(self, policy: &Policy) -> Map<String, Value> {
        let Self { sub, groups, mut claims } = self;
        claims.extend(sub.map(|sub| ("sub".to_owned(), sub.into())));
        let Some(groups) = groups.map(Value::from) else { return claims };
        for (last, above) in policy.members.iter().filter_map(|member| member.identity.claim.split_last()) {
            let parent = above
                .iter()
                .try_fold(&mut claims, |parent, key| parent.entry(key).or_insert(json!({})).as_object_mut());
            if let Some(parent) = parent {
                parent.entry(last).or_insert_with(|| groups.clone());
            }
        }
        claims
    }
}

/// Where the caller is read from, if a host passes on a request's headers and no verified claims.
#[derive(Default)]
pub enum Source<Tokens = Issuer> {
    #[default]
    Nowhere,
    /// The caller's own bearer token.
    Token(Tokens),
    /// Headers that the host sets once it has signed the caller in.
    Headers { user: HeaderName, groups: Option<HeaderName> },
}

impl Source {
    pub(super) async fn open(self) -> Result<Source<Verifier>> {
        Ok(match self {
            Self::Nowhere => Source::Nowhere,
            Self::Token(issuer) => Source::Token(Verifier::new(issuer).await?),
            Self::Headers { user, groups } => Source::Headers { user, groups },
        })
    }
}

impl Source<Verifier> {
    pub(super) async fn read(&self, headers: &HeaderMap) -> Result<Identity, Refusal> {
        let refused = |cause: &str| (StatusCode::UNAUTHORIZED, cause.to_owned());
        match self {
            Self::Nowhere => Ok(Identity::default()),
            Self::Token(verifier) => {
                let token = http::bearer_token(headers).ok_or_else(|| refused("it has no bearer token"))?;
                verifier.verify(token).await.map(Identity::of_claims).map_err(refused)
            }
            Self::Headers { user, groups } => {
                // A second value may be the caller's own, which the host has only added to.
                let only = |name: &HeaderName| {
                    let mut values = headers.get_all(name).iter();
                    let value = values.next().map(|value| str::from_utf8(value.as_bytes())).transpose();
                    let value = value.ok().filter(|_| values.next().is_none());
                    value
                        .ok_or_else(|| refused(&format!("the header {name} is there twice, or is not UTF-8")))
                };
                let sub = only(user)?.filter(|sub| !sub.is_empty());
                let sub = sub.ok_or_else(|| refused(&format!("it lacks the header {user}")))?;
                let groups = groups.as_ref().map(only).transpose()?.flatten().map(|list| {
                    list.split(',')
                        .map(str::trim)
                        .filter(|group| !group.is_empty())
                        .map(str::to_owned)
                        .collect()
                });
                Ok(Identity { sub: Some(sub.to_owned()), groups, claims: Map::new() })
            }
        }
    }
}
