//! One request, from its admission until its answer is released.

use std::sync::Arc;

use gatewright_audit::Outcome;
use gatewright_eval::json::Json;
use gatewright_mcp::call::{Request, Topic};
use gatewright_mcp::headers::Binding;
use gatewright_mcp::message::{self, DENIED, Denial, Part, reread};
use gatewright_mcp::method::{Method, Purpose};
use gatewright_mcp::shape::Shape;

use super::answer::Answer;
use super::caller::Caller;
use super::conversation::Conversation;
use super::files::Usage;
use super::judge::Judge;
use super::policy::Policy;
use super::recall::Recall;
use crate::observe::Effects;

pub struct Exchange {
    pub policy: Arc<Policy>,
    pub caller: Arc<Caller>,
    pub method_name: String,
    /// None if the request is not understood.
    pub method: Option<&'static Method>,
    pub is_modern: bool,
    pub topic: Topic,
    /// The server's name, where there are several. An approval holds only for it.
    pub server: Option<String>,
    pub findings: Effects,
    pub trace_id: Option<String>,
    /// False for a gateway that can only allow or deny. A request that would be rewritten is then denied.
    pub can_rewrite: bool,
    /// Who decided its approvals, for the audit log.
    pub rulings: Vec<gatewright_audit::Approval>,
    /// After [`Asking::Host`](super::Asking::Host), why the host must ask the caller before the call goes on.
    pub question: Option<String>,
    /// The ids of the requests for approval that it waits for.
    pub(super) awaited: Vec<String>,
    /// If it was counted or approved and its server may yet interrupt it: its digest, and the approved rules.
    pub(super) paid: Option<(String, Vec<String>)>,
    /// Whether an audit log keeps it.
    pub is_recorded: bool,
    /// The parameters as the log may keep them, until it has them.
    pub input: Option<String>,
    /// The parameters, if the answer is judged by them.
    pub(super) params: Option<String>,
    /// Each address that the client gave as a stand-in, and that stand-in.
    pub(super) addresses: Vec<(String, String)>,
    /// Each value that was put back, and its pseudonym.
    pub(super) restored: Vec<(String, String)>,
    pub(super) files: Option<Usage>,
}

impl Exchange {
    /// `has_log` says whether there is an audit log.
    pub fn new(policy: Arc<Policy>, caller: Arc<Caller>, method: &str, has_log: bool) -> Self {
        Self {
            policy,
            caller,
            method_name: method.to_owned(),
            method: None,
            is_modern: false,
            topic: Topic::Resource,
            server: None,
            findings: Effects::default(),
            trace_id: None,
            can_rewrite: true,
            rulings: Vec::new(),
            question: None,
            awaited: Vec::new(),
            paid: None,
            is_recorded: has_log,
            input: None,
            params: None,
            addresses: Vec::new(),
            restored: Vec::new(),
            files: None,
        }
    }

    pub fn purpose(&self) -> Option<Purpose> {
        self.method.map(|method| method.purpose)
    }

    /// Whether it runs a tool, fetches a prompt or a resource, or asks for a task.
    pub fn brings_output(&self) -> bool {
        self.method.is_some_and(|method| method.is_judged() && method.result.holds_output())
    }

    pub(super) fn judge<'j>(&'j self, recall: Option<&'j Recall>) -> Judge<'j> {
        let findings = self.method.is_some_and(Method::is_judged).then_some(&self.findings);
        Judge { findings, recall, ..Judge::new(&self.policy.rules, &self.caller, &self.topic) }
    }

    /// Whether its admission may have to wait, for the store or for a person.
    pub fn may_wait(&self) -> bool {
        self.policy.rules.remembers && Method::of(&self.method_name).is_some_and(Method::is_judged)
    }

    /// Gives `read` the request, as far as it is kept.
    pub fn with_request<T>(&self, read: impl FnOnce(Request) -> T) -> Option<T> {
        let params = self.params.as_deref().map(reread).transpose().ok()?;
        Some(read(Request { method: self.method?, params: params.as_ref().map(|params| params.root()) }))
    }

    pub fn denied(&self, Denial(reason): Denial) -> Answer {
        match self.method.is_some_and(|method| method.result == Shape::ToolResult) {
            true => Answer::own(Outcome::Denied, Part::Result, message::tool_error(&reason, self.is_modern)),
            false => Answer::own(Outcome::Denied, Part::Error, message::error(DENIED, &reason)),
        }
    }

    /// Notes what the log is to keep of the request.
    pub fn describe(&mut self, params: Option<Json>) {
        self.is_recorded &= self.method.is_none_or(Method::is_judged);
        self.input = self.is_recorded.then(|| match self.method {
            Some(method) => self.policy.scrubber.request(&self.topic, Request { method, params }),
            None => self.policy.scrubber.json(params.map_or("null", Json::raw)),
        });
    }

    /// The arguments that HTTP headers repeat.
    pub fn bindings(&self, conversation: &Conversation) -> Arc<[Binding]> {
        let tool = self.topic.name().filter(|_| self.purpose() == Some(Purpose::Tool));
        tool.and_then(|tool| conversation.bindings(tool)).unwrap_or_default()
    }

    /// What it keeps of a request of this size, which is not all unless it is about files.
    pub fn kept_bytes(&self, request_bytes: usize) -> usize {
        let texts = [self.params.as_deref(), self.topic.name(), self.input.as_deref()];
        let has_copy = self.files.is_some() || !self.addresses.is_empty() || !self.restored.is_empty();
        texts.iter().flatten().map(|text| text.len()).sum::<usize>()
            + self.method_name.len()
            + if has_copy { request_bytes } else { 0 }
    }
}
