//! Masks what the proxy itself keeps or prints, with no exemption for any caller or tool.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use anyhow::Result;
use gatewright_eval::interpreter::Interpreter;
use gatewright_eval::json::{Document, Json, quote};
use gatewright_eval::redact::Redactor;
use gatewright_mcp::call::{Request, Topic};
use gatewright_mcp::message::{Part, reread};
use gatewright_mcp::release::Release;
use gatewright_policy::{Class, Policy};
use serde_json::Map;

use super::caller::Caller;
use super::judge::Judge;
use super::rules::RuleSets;

/// Stands for what cannot be made safe.
const NOTHING: &str = "null";
const MAX_ROUNDS: usize = 5;
/// The classes that say to whom or where a call goes. Without them an approver would decide blind.
const RECIPIENTS: [&str; 15] = [
    "email",
    "international_phone",
    "us_phone",
    "labelled_phone",
    "local_phone",
    "ipv4",
    "ipv6",
    "person_name",
    "street_address",
    "address_value",
    "labelled_address",
    "iban",
    "bank_account",
    "grouped_bank_account",
    "routing_number",
];

pub struct Scrubber {
    redactor: Redactor,
    removals: Option<RuleSets>,
    classes: Vec<Class>,
    for_approvers: OnceLock<Box<Self>>,
}

impl Scrubber {
    pub fn new(classes: Vec<Class>) -> Self {
        Self { redactor: Redactor::new(&classes), removals: None, classes, for_approvers: OnceLock::new() }
    }

    /// The same, but it leaves a call's recipients readable unless `policy` redacts their class.
    pub(super) fn for_approvers(&self, policy: &Policy) -> &Self {
        self.for_approvers.get_or_init(|| {
            let rules = policy.members.iter().flat_map(|member| &member.all_enforced().rules);
            let redacted =
                BTreeSet::from_iter(rules.flat_map(|rule| rule.redacted_classes()).map(|class| &class.name));
            let is_masked =
                |class: &&Class| !RECIPIENTS.contains(&&*class.name) || redacted.contains(&class.name);
            Box::new(Self::new(self.classes.iter().filter(is_masked).cloned().collect()))
        })
    }

    /// Also leaves out whatever `policy` keeps from any caller or server.
    pub(super) fn with_removals(self, policy: &Interpreter) -> Self {
        Self { removals: RuleSets::removals(policy), ..self }
    }

    /// `json` as it may be kept, once `remove` has applied the removals to it.
    fn kept(&self, topic: &Topic, json: &str, remove: impl FnOnce(Judge) -> Option<String>) -> String {
        let Some(removals) = &self.removals else { return self.json(json) };
        let left = remove(Judge::new(removals, &Caller::new(Map::new()), topic));
        left.map_or_else(|| NOTHING.to_owned(), |left| self.json(&left))
    }

    /// A request's parameters as they may be kept.
    pub(super) fn request(&self, topic: &Topic, request: Request) -> String {
        let params = request.params.map_or(NOTHING, Json::raw);
        self.kept(topic, params, |judge| {
            let edited = judge.admit(request, &request.calls().unwrap_or_default());
            Some(edited.ok()?.unwrap_or_else(|| params.to_owned()))
        })
    }

    /// The server's result or error as it may be kept.
    pub(crate) fn response(&self, topic: &Topic, request: Request, part: Part, json: &str) -> String {
        self.kept(topic, json, |judge| {
            let body = reread(json).ok()?;
            Release::new(&judge, None).response(request, part, body.root()).ok().map(String::from)
        })
    }

    /// JSON text as it may be kept: no class matches anything in it.
    pub fn json(&self, json: &str) -> String {
        let mut kept = json.to_owned();
        // A token can give its neighbour the boundary that a pattern was missing.
        for _ in 0..MAX_ROUNDS {
            let Ok(document) = Document::parse(kept.as_bytes()) else { break };
            match self.redactor.redact_json(document.root()) {
                None => return kept,
                Some(masked) => kept = masked,
            }
        }
        NOTHING.to_owned()
    }

    pub(crate) fn text(&self, text: &str) -> String {
        serde_json::from_str(&self.json(&quote(text))).unwrap_or_default()
    }

    /// The classes that match something in JSON text.
    pub fn classes_in(&self, json: &str) -> Result<BTreeSet<String>> {
        let redaction = self.redactor.all();
        redaction.json(Document::parse(json.as_bytes())?.root());
        Ok(redaction.found().map(|class| class.name.clone()).collect())
    }
}
