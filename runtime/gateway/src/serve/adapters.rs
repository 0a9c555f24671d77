//! The entry points of `bundle --for`: each reads a gateway's own input, and answers in its own form.
//!
//! This is the Rust twin of the adapters' Rego, and a test holds the two together under OPA.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Once};

use gatewright_eval::json::{Document, Json, Kind, quote};
use gatewright_eval::{Decision, InputError};
use gatewright_mcp::call::Call;
use gatewright_mcp::json::{Object, at, text_at};
use gatewright_mcp::message::denial_response;
use gatewright_mcp::spelling::{Spellings, hyphenated};
use serde_json::{Value, json};

use super::envoy::{JWT_FILTER, verified_claims};
use super::mcp::{HttpRequest, Verdict, is_truthy};
use super::package::{Package, Question};
use crate::note;
use crate::observe::Effects;

/// Claims that are no object earn no grant, and meet every restriction.
const STRANGER: &str = r#"{"claims":"unverified"}"#;
const FILTER_HOOKS: [&str; 6] = [
    "tool_pre_invoke",
    "tool_post_invoke",
    "prompt_pre_fetch",
    "prompt_post_fetch",
    "resource_pre_fetch",
    "resource_post_fetch",
];

#[derive(Clone, Copy)]
enum Gateway {
    Envoy,
    Kong { consumer_tags: bool },
    ContextForgePdp,
    ContextForgeFilter,
}

pub struct Adapter {
    gateway: Gateway,
    entry_point: &'static str,
    /// ContextForge changes the separators in a tool's name.
    spellings: Spellings,
    /// Any denial wins.
    asked: Vec<Arc<Package>>,
    gaps: Vec<String>,
    first_use: Once,
}

impl Adapter {
    /// Each adapter, with the path of its package.
    pub fn all(
        asked: &[Arc<Package>],
        consumer_tags: bool,
        gaps: &BTreeMap<String, Vec<String>>,
    ) -> impl Iterator<Item = (Vec<String>, Self)> {
        let gateways = [
            ("envoy/authz/allow", Gateway::Envoy),
            ("kong/authz/allow", Gateway::Kong { consumer_tags }),
            ("mcpgateway", Gateway::ContextForgePdp),
            ("contextforge/filter/allow", Gateway::ContextForgeFilter),
        ];
        gateways.into_iter().map(|(entry_point, gateway)| {
            let path = entry_point.trim_end_matches("/allow").split('/').map(str::to_owned);
            let gaps =
                gaps.get(entry_point).into_iter().flatten().map(|gap| format!("at {entry_point}, {gap}"));
            (
                path.collect(),
                Self {
                    gateway,
                    entry_point,
                    spellings: Spellings::new(asked.iter().map(|own| own.interpreter.policy()), hyphenated),
                    asked: asked.to_vec(),
                    gaps: gaps.collect(),
                    first_use: Once::new(),
                },
            )
        })
    }

    /// The adapter's package, as JSON text.
    pub fn answer(&self, input: Option<Json>, question: Question) -> Result<String, InputError> {
        self.first_use.call_once(|| self.warn_of_gaps());
        let input = input.filter(|input| input.kind() == Kind::Object);
        let verdict = match self.gateway {
            Gateway::Envoy => input.map(envoy),
            Gateway::Kong { consumer_tags } => input.map(|input| self.kong(input, consumer_tags)),
            Gateway::ContextForgeFilter => Some(self.filter(input)),
            _ => Some(self.pdp(input)),
        };
        let (effects, mut first) = (Effects::default(), None);
        let reasons = match verdict {
            Some(Verdict::Ask { calls, answer }) => {
                let mut reasons = match answer {
                    Some([own, empty]) => {
                        let unreported = Effects::default();
                        &self.reasons(&own, &unreported)? - &self.reasons(&empty, &unreported)?
                    }
                    None => BTreeSet::new(),
                };
                for call in calls {
                    reasons.append(&mut self.reasons(&call, &effects)?);
                    first.get_or_insert(call);
                }
                Some(Vec::from_iter(reasons))
            }
            Some(Verdict::Refuse(reason)) => Some(vec![reason.to_owned()]),
            None => None,
        };
        let is_allowed = reasons.as_ref().is_some_and(Vec::is_empty);
        if first.is_some() || !is_allowed {
            let call = first.as_deref().and_then(|call| Document::parse(call.as_bytes()).ok());
            question.report(self.entry_point, call.as_ref().map(Document::root), is_allowed, &effects);
        }
        let allow = match (self.gateway, reasons.as_ref().map(|reasons| reasons.join("; "))) {
            (Gateway::ContextForgePdp, _) => {
                return Ok(json!({"allow": is_allowed, "deny": reasons}).to_string());
            }
            (Gateway::Envoy, _) if is_allowed => json!({"allowed": true}),
            _ if is_allowed => json!({"allow": true}),
            (Gateway::Envoy, None) => json!({"allowed": false, "http_status": 403}),
            (Gateway::Envoy, Some(message)) => {
                let id = at(input, &["parsed_body", "id"]).map_or("null", Json::raw);
                let error = denial_response(id, &message);
                let body = Document::parse(error.as_bytes())?.root().canonical();
                json!({"allowed": false, "http_status": 403, "headers": {"content-type": "application/json"}, "body": body})
            }
            (Gateway::Kong { .. }, None) => json!({"allow": false, "status": 403}),
            (Gateway::Kong { .. }, Some(message)) => {
                json!({"allow": false, "status": 403, "message": message})
            }
            (Gateway::ContextForgeFilter, reason) => json!({"allow": false, "reason": reason}),
        };
        Ok(json!({"allow": allow}).to_string())
    }

    /// `bundle` refuses such rules. A server cannot know which gateway will ask, until one does.
    fn warn_of_gaps(&self) {
        self.gaps.iter().for_each(|gap| note(format_args!("warning: {gap}")));
    }

    fn reasons(&self, call: &str, effects: &Effects) -> Result<BTreeSet<String>, InputError> {
        let (mut reasons, call) = (BTreeSet::new(), Document::parse(call.as_bytes())?);
        for package in &self.asked {
            match package.judge(call.root(), effects).decision {
                Decision::Allow => {}
                Decision::Deny(own) => reasons.extend(own.into_iter().map(String::from)),
                Decision::Transform(_) => {
                    reasons.insert(format!(
                        "The policy {} would rewrite this, and the gateway cannot.",
                        package.id
                    ));
                }
            }
        }
        Ok(reasons)
    }

    /// A subject with `groups` wherever a policy looks for them, and then `claims`.
    fn subject(&self, sub: Json, groups: Option<&str>, claims: Object) -> String {
        let read = |text: &str| serde_json::from_str::<Value>(text).ok();
        let (groups, mut all) = (groups.and_then(read), json!({}));
        for member in self.asked.iter().flat_map(|package| &package.interpreter.policy().members) {
            let nested =
                |groups| member.identity.claim.iter().rfold(groups, |inner, key| json!({key: inner}));
            groups.clone().map(nested).into_iter().for_each(|claim| merge(&mut all, claim));
        }
        let Some(claims) = read(&claims.with("sub", sub.raw()).text()) else { return STRANGER.to_owned() };
        merge(&mut all, claims);
        Object::default().with("sub", sub.raw()).with("claims", all.to_string()).text()
    }

    fn kong(&self, input: Json, consumer_tags: bool) -> Verdict {
        let (http, consumer) =
            (|key| at(Some(input), &["request", "http", key]), |key| at(Some(input), &["consumer", key]));
        let subject =
            consumer("id").filter(|id| id.kind() == Kind::String).map_or(STRANGER.to_owned(), |id| {
                let mut claims = Object::default();
                for key in ["username", "custom_id"] {
                    consumer(key).into_iter().for_each(|value| claims.push(key, value.raw()));
                }
                self.subject(id, consumer_tags.then(|| consumer("tags").map_or("null", Json::raw)), claims)
            });
        // The raw body comes first: it is what the server will read.
        let raw = http("body").and_then(Json::as_str).filter(|text| !text.is_empty());
        let parsed = raw.as_ref().map(|text| Document::parse(text.as_bytes()));
        let body = match &parsed {
            Some(Ok(document)) => Some(document.root()),
            Some(Err(_)) => http("body"),
            None => http("parsed_body"),
        };
        let declared = text_at(http("headers"), &["content-length"]);
        let declared =
            declared.filter(|text| !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()));
        let is_truncated = declared
            .and_then(|text| text.parse::<f64>().ok())
            .zip(http("body_size"))
            .is_some_and(|(declared, size)| {
                // Rego orders null and booleans below every number.
                matches!(size.kind(), Kind::Null | Kind::Bool)
                    || size.raw().parse().is_ok_and(|size: f64| size < declared)
            });
        HttpRequest {
            method: http("method"),
            headers: http("headers"),
            body,
            text: http("body"),
            is_truncated,
        }
        .verdict(&subject)
    }

    fn pdp(&self, input: Option<Json>) -> Verdict {
        let (action, id) =
            (text_at(input, &["action"]).unwrap_or_default(), at(input, &["resource", "id"]).map(Json::raw));
        let user = at(input, &["subject"]);
        let email =
            at(user, &["email"]).filter(|email| email.as_str().as_deref() != Some("anonymous@internal"));
        let subject = user.zip(email).map_or(STRANGER.to_owned(), |(user, email)| {
            // The plugin also sends an empty list when it was not told the roles.
            let roles = user.get("roles").map(Json::canonical).filter(|roles| roles != "[]");
            let roles = roles.as_deref().unwrap_or("null");
            self.subject(
                email,
                Some(roles),
                Object::of(user).without("roles").without("sub").with("roles", roles),
            )
        });
        match (action.strip_prefix("tools.invoke."), at(input, &["context", "tool_args"]), id) {
            (Some(tool), Some(arguments), _) => Verdict::ask(
                Object::default()
                    .with("action", r#""tool_pre_invoke""#)
                    .with(
                        "resource",
                        Object::default().with("name", self.respelt(at(input, &["resource", "id"]))).text(),
                    )
                    .with(
                        "payload",
                        Object::default()
                            .with("name", quote(&self.spellings.restore(tool)))
                            .with("args", arguments.raw())
                            .text(),
                    )
                    .with("subject", subject)
                    .text(),
            ),
            (_, _, Some(uri)) if action == "resources.fetch" => {
                Verdict::ask(Call::resource(uri).input(&subject))
            }
            _ => Verdict::Refuse("The gateway's input is not a hook of unified_pdp."),
        }
    }

    /// A tool's name as the specs spell it, as JSON text.
    fn respelt(&self, name: Option<Json>) -> String {
        let text = name.and_then(Json::as_str).map(|name| quote(&self.spellings.restore(&name)));
        text.unwrap_or_else(|| name.map_or("null", Json::raw).to_owned())
    }

    /// The plugin verifies nobody, and `payload.headers` are the caller's own.
    fn filter(&self, input: Option<Json>) -> Verdict {
        let hook = text_at(input, &["kind"]).filter(|hook| FILTER_HOOKS.contains(&&**hook));
        let Some((hook, payload)) =
            hook.zip(at(input, &["payload"]).filter(|payload| payload.kind() == Kind::Object))
        else {
            return Verdict::Refuse("The gateway's input is not a hook of OPAPluginFilter.");
        };
        if hook == "resource_pre_fetch" {
            return Verdict::ask(
                Call::resource(payload.get("uri").map_or("null", Json::raw)).input(STRANGER),
            );
        }
        let call = Object::default().with("action", quote(&hook)).with("subject", STRANGER);
        let mut asked = Object::of(payload).without("headers");
        if let Some(name) = payload.get("name").filter(|_| hook == "tool_pre_invoke") {
            asked = asked.with("name", self.respelt(Some(name)));
        }
        Verdict::ask(call.with("payload", asked.text()).text())
    }
}

fn envoy(input: Json) -> Verdict {
    let http = |key| at(Some(input), &["attributes", "request", "http", key]);
    let is_partial = text_at(http("headers"), &["x-envoy-auth-partial-body"]).as_deref() == Some("true");
    let is_truncated = is_partial || is_truthy(input.get("truncated_body"));
    let verified = at(Some(input), &["attributes", "metadataContext", "filterMetadata", JWT_FILTER]);
    let subject = verified.and_then(verified_claims).map_or(STRANGER.to_owned(), |claims| {
        Object::default()
            .with("sub", claims.get("sub").map_or("null", Json::raw))
            .with("claims", claims.raw())
            .text()
    });
    HttpRequest {
        method: http("method"),
        headers: http("headers"),
        body: input.get("parsed_body"),
        text: http("body"),
        is_truncated,
    }
    .verdict(&subject)
}

/// As Rego's `object.union`: objects merge at every depth, and otherwise the newer value wins.
fn merge(old: &mut Value, new: Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.into_iter().for_each(|(key, value)| merge(old.entry(key).or_insert(Value::Null), value));
        }
        (old, new) => *old = new,
    }
}
