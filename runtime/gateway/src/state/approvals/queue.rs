//! The requests that wait, and who may decide them.
//!
//! Whether one is open or approved is in its caller's record. What its approver is shown has a key of its own, since
//! it is large and that record is read for each call.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use gatewright_audit::merkle::sha256;
use gatewright_eval::json::Document;
use gatewright_eval::{Approver, is_approver};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::request::{Request, approvers, name};
use super::webhook::Webhook;
use crate::note;
use crate::state::record::{Record, Ruling};
use crate::state::store::{Change, Store};

const PREFIX: &str = "request:";
const MAX_COMMENT_CHARS: usize = 1000;
const MIN_TOKEN_CHARS: usize = 16;

#[derive(Default)]
pub struct Settings {
    /// How long a call waits for its approval.
    pub wait: Duration,
    pub webhook: Option<String>,
    /// Lets a service decide in an approver's name, and signs the webhook.
    pub token: Option<String>,
}

pub struct Approvals {
    store: Arc<Store>,
    webhook: Option<Webhook>,
    pub(super) token_digest: Option<[u8; 32]>,
    pub(crate) wait: Duration,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    request: Request,
    is_announced: bool,
}

/// Someone who decides.
pub struct Person {
    pub claims: Map<String, Value>,
    /// Groups to put wherever a rule looks for them, where no token gives the claims.
    pub groups: Vec<String>,
}

/// Why a person's answer does not count.
#[derive(Debug)]
pub enum Rejection {
    Unknown,
    Forbidden(String),
    Decided(String),
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unknown => {
                f.write_str("no such request waits: it may have expired, or been used or withdrawn")
            }
            Self::Forbidden(cause) | Self::Decided(cause) => f.write_str(cause),
        }
    }
}

impl Person {
    pub fn name(&self) -> Option<&str> {
        self.claims.get("sub")?.as_str().filter(|sub| !sub.trim().is_empty())
    }

    fn is_among(&self, by: &Approver) -> bool {
        let mut claims = self.claims.clone();
        if let (Approver::Groups { identity, .. }, false) = (by, self.groups.is_empty())
            && let Some((first, deeper)) = identity.claim.split_first()
        {
            let nest = |inner, key: &String| Value::Object(Map::from_iter([(key.clone(), inner)]));
            claims.insert(first.clone(), deeper.iter().rev().fold(self.groups.clone().into(), nest));
        }
        let claims = Value::Object(claims).to_string();
        Document::parse(claims.as_bytes()).is_ok_and(|claims| is_approver(by, claims.root()))
    }

    /// Why this person may not approve the request, if so.
    pub fn objection(&self, request: &Request) -> Option<String> {
        let Some(own) = self.name() else { return Some("the approver has no name".into()) };
        match &request.by {
            Approver::Caller => (own != request.caller).then(|| {
                format!("only the caller, {}, can decide it, and not {}", name(&request.caller), name(own))
            }),
            // Providers differ in the case that they give an address.
            Approver::Groups { .. } if own.trim().to_lowercase() == request.caller.trim().to_lowercase() => {
                Some("nobody decides their own call for a group".into())
            }
            by => (!self.is_among(by)).then(|| format!("{} is not in {}", name(own), approvers(by))),
        }
    }
}

impl Approvals {
    pub(in crate::state) fn new(
        store: Arc<Store>,
        Settings { wait, webhook, token }: Settings,
    ) -> Result<Self> {
        let token = token.as_deref().map(str::trim);
        ensure!(
            token.is_none_or(|token| token.len() >= MIN_TOKEN_CHARS),
            "the approvals token must have at least {MIN_TOKEN_CHARS} characters"
        );
        let webhook = webhook.map(|url| Webhook::new(&url, token)).transpose()?;
        Ok(Self { store, webhook, token_digest: token.map(|token| sha256(&[token.as_bytes()])), wait })
    }

    /// Shows a request in the queue. The first time that there is an `announcement`, others are told of it in that form.
    pub(crate) async fn publish(&self, request: &Request, announcement: Option<&Request>) -> Result<()> {
        let listed = Listed { request: request.clone(), is_announced: announcement.is_some() };
        let value = serde_json::to_string(&listed)?;
        let publish = |old: Option<&str>| {
            let old = old.map(serde_json::from_str::<Listed>).transpose()?;
            Ok(match old.is_none_or(|old| listed.is_announced && !old.is_announced) {
                true => (Change::Put { value: value.clone(), expires: request.expires }, true),
                false => (Change::Keep, false),
            })
        };
        let is_news = self.store.update(&format!("{PREFIX}{}", request.id), publish).await?;
        if let Some(request) = announcement.filter(|_| is_news) {
            note(format_args!("approval {} waits for {}", request.id, approvers(&request.by)));
            self.webhook.iter().for_each(|webhook| webhook.announce(request));
        }
        Ok(())
    }

    /// Drops the arguments of a request that waits no more. If that fails, they expire.
    pub(crate) async fn forget(&self, id: &str) {
        _ = self.store.update(&format!("{PREFIX}{id}"), |_| Ok((Change::Remove, ()))).await;
    }

    pub(in crate::state) async fn flush(&self) {
        if let Some(webhook) = &self.webhook {
            webhook.flush().await;
        }
    }

    async fn read(&self, id: &str) -> Result<Option<Request>> {
        let listed = self.store.get(&format!("{PREFIX}{id}")).await?;
        Ok(listed.as_deref().map(serde_json::from_str::<Listed>).transpose()?.map(|listed| listed.request))
    }

    /// The request, if it waits for an answer.
    pub async fn find(&self, id: &str) -> Result<Option<Request>> {
        let Some(request) = self.read(id).await? else { return Ok(None) };
        let is_open =
            |record: &mut Record, _| record.ticket(id).is_some_and(|ticket| ticket.ruling.is_none());
        Ok(Record::update(&self.store, &request.caller, is_open).await?.then_some(request))
    }

    /// The wanted ones of those that wait for an answer, oldest first.
    pub async fn list(&self, is_wanted: impl Fn(&Request) -> bool) -> Result<Vec<Request>> {
        let mut requests = Vec::new();
        for key in self.store.keys(PREFIX).await? {
            requests.extend(self.find(key.trim_start_matches(PREFIX)).await?.filter(&is_wanted));
        }
        requests.sort_by_key(|request| request.created);
        Ok(requests)
    }

    /// Takes a person's answer, and gives the request that it decides. `via` says how it came.
    pub async fn decide(
        &self,
        id: &str,
        is_approved: bool,
        person: &Person,
        (via, comment): (&str, Option<&str>),
    ) -> Result<Result<Request, Rejection>> {
        let Some(request) = self.read(id).await? else { return Ok(Err(Rejection::Unknown)) };
        let is_withdrawal = !is_approved && person.name() == Some(&request.caller);
        if let Some(objection) = person.objection(&request).filter(|_| !is_withdrawal) {
            return Ok(Err(Rejection::Forbidden(objection)));
        }
        let ruling = Ruling {
            is_approved,
            by: person.name().unwrap_or_default().to_owned(),
            via: via.to_owned(),
            comment: comment.map(|comment| comment.chars().take(MAX_COMMENT_CHARS).collect()),
        };
        let rule = |record: &mut Record, _| {
            record.ticket(id).ok_or(Rejection::Unknown)?.take(ruling.clone()).map_err(|earlier| {
                let verb = if earlier.is_approved { "approved" } else { "denied" };
                Rejection::Decided(format!("{} has already {verb} it", name(&earlier.by)))
            })
        };
        Ok(Record::update(&self.store, &request.caller, rule).await?.map(|()| request))
    }
}
