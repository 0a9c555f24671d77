//! One request, from its arrival until its answer is in the log and released.

use std::sync::Arc;
use std::time::Instant;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use gatewright_audit::{Begun, Ending, Log, Outcome, Sensitivity};
use gatewright_eval::json::Json;
use gatewright_mcp::call::{Request, Topic};
use gatewright_mcp::json::edit_strings;
use gatewright_mcp::message::{self, DENIED, Denial, FAILED, Part, reread};
use gatewright_mcp::method::{Method, Purpose};
use gatewright_mcp::shape::Shape;
use hyper::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::caller::Caller;
use super::common::Proxy;
use super::files::Usage;
use super::judge::{Findings, Judge};
use crate::budget::{Lease, Share};
use crate::note;

pub const NO_AUDIT: &str = "The call was not made, because the audit log cannot be written.";
const MAX_NAME_CHARS: usize = 256;

/// A message on its way to the client. It is empty if a call ends without an answer.
pub struct Outgoing {
    pub text: String,
    /// The HTTP status, if the message ends its call.
    pub ending: Option<StatusCode>,
    pub lease: Lease,
}

impl Outgoing {
    pub fn new(text: String, ending: Option<StatusCode>, replies: &Share) -> Self {
        Self { lease: replies.charge(text.len()), text, ending }
    }
}

pub type Sink = mpsc::Sender<Outgoing>;

/// Tells whether a record has been written.
pub type Receipt = oneshot::Receiver<Result<()>>;

/// How far the audit log has come with a call.
pub enum Record {
    /// There is no log, or the request is none that it keeps.
    Unwanted,
    /// The parameters, as they may be kept.
    Due(String),
    Begun(Begun),
}

pub struct Call {
    /// The client's own id and progress token, as JSON text.
    pub id: String,
    pub progress_token: Option<String>,
    pub method_name: String,
    /// None if the request is not understood.
    pub method: Option<&'static Method>,
    /// The parameters, if the answer is judged by them.
    pub params: Option<String>,
    pub topic: Topic,
    pub caller: Arc<Caller>,
    pub is_modern: bool,
    /// Each address that the client gave as a stand-in, and that stand-in.
    pub addresses: Vec<(String, String)>,
    /// Each value that was put back, and its pseudonym.
    pub restored: Vec<(String, String)>,
    pub files: Option<Usage>,
    pub record: Record,
    pub findings: Findings,
    pub sink: Sink,
    pub started: Instant,
    pub deadline: Option<Instant>,
    /// Ends the HTTP exchange with the server.
    pub hang_up: Option<oneshot::Sender<()>>,
    /// Its place among the open calls, or else the room that it takes until it is refused.
    pub permit: Option<OwnedSemaphorePermit>,
    /// For what it keeps of the request.
    pub lease: Option<Lease>,
}

/// How a call ends.
pub struct Answer {
    pub outcome: Outcome,
    pub status: StatusCode,
    /// With its JSON text.
    pub reply: Option<(Part, String)>,
    pub is_from_server: bool,
}

impl Answer {
    pub const CANCELLED: Self =
        Self { outcome: Outcome::Cancelled, status: StatusCode::OK, reply: None, is_from_server: false };

    fn own(outcome: Outcome, part: Part, body: String) -> Self {
        Self { outcome, reply: Some((part, body)), ..Self::CANCELLED }
    }

    pub fn refused(status: StatusCode, code: i32, cause: &str) -> Self {
        let error = message::error(code, &format!("The request is refused: {cause}."));
        Self { status, ..Self::own(Outcome::Refused, Part::Error, error) }
    }

    pub fn failed(text: &str) -> Self {
        Self::own(Outcome::Error, Part::Error, message::error(FAILED, text))
    }
}

/// Puts each stand-in in place of its address. The rule that masked an address need not cover the answer that
/// repeats it.
fn hide_addresses(values: &[(String, String)], body: &mut String) {
    if values.is_empty() {
        return;
    }
    let (values, masks): (Vec<_>, Vec<_>) = values.iter().map(|(value, mask)| (value, mask)).unzip();
    let mut builder = AhoCorasick::builder();
    // A mask matches itself, so that no value is found inside one.
    let Ok(matcher) = builder
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .build(values.iter().chain(&masks))
    else {
        return *body = "{}".to_owned();
    };
    let masks = masks.repeat(2);
    let hide = |_: &str, text: &str| matcher.is_match(text).then(|| matcher.replace_all(text, &masks));
    if let Some(hidden) = reread(body).ok().and_then(|body| edit_strings(body.root(), hide)) {
        *body = hidden;
    }
}

fn receipt() -> (impl FnOnce(Result<()>) + Send + 'static, Receipt) {
    let (sender, receipt) = oneshot::channel();
    (|written| _ = sender.send(written), receipt)
}

/// Waits for a record, and tells the operator if it could not be written.
pub async fn is_written(receipt: Receipt) -> bool {
    let written = receipt.await.unwrap_or_else(|lost| Err(lost.into()));
    written.inspect_err(|error| note(format_args!("cannot write the audit log: {error:#}"))).is_ok()
}

impl Call {
    pub fn purpose(&self) -> Option<Purpose> {
        self.method.map(|method| method.purpose)
    }

    /// Whether it runs a tool, fetches a prompt or a resource, or asks for a task.
    pub fn brings_output(&self) -> bool {
        self.method.is_some_and(|method| method.is_judged() && method.result.holds_output())
    }

    pub fn judge<'j>(&'j self, proxy: &'j Proxy) -> Judge<'j> {
        let is_monitored = proxy.rules.monitors && self.method.is_some_and(Method::is_judged);
        let findings = (is_monitored || !matches!(self.record, Record::Unwanted)).then_some(&self.findings);
        Judge { findings, ..Judge::new(&proxy.rules, &self.caller, &self.topic) }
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
    pub fn describe(&mut self, proxy: &Proxy, params: Option<Json>) {
        if proxy.log.is_some() && self.method.is_none_or(Method::is_judged) {
            self.record = Record::Due(match self.method {
                Some(method) => proxy.scrubber.request(&self.topic, Request { method, params }),
                None => proxy.scrubber.json(params.map_or("null", Json::raw)),
            });
        }
    }

    /// Accounts for what it keeps of a request of this size, which is not all unless it is about files.
    pub fn charge(&mut self, proxy: &Proxy, request_bytes: usize) {
        let input = if let Record::Due(input) = &self.record { Some(&**input) } else { None };
        let texts = [self.progress_token.as_deref(), self.params.as_deref(), self.topic.name(), input];
        // The id is also the call's key.
        let bytes = texts.iter().flatten().map(|text| text.len()).sum::<usize>()
            + 3 * self.id.len()
            + self.method_name.len();
        let copied = if self.files.is_some() || !self.addresses.is_empty() || !self.restored.is_empty() {
            request_bytes
        } else {
            0
        };
        self.lease = Some(proxy.limits.budget.requests.charge(size_of::<Self>() + bytes + copied));
    }

    /// Puts the call on record. The server must not get it before the receipt has come.
    pub fn begin(&mut self, proxy: &Proxy, session: &str) -> Option<Receipt> {
        let (log, Record::Due(input)) = (proxy.log.as_ref()?, &mut self.record) else { return None };
        let (input, (written, receipt)) = (std::mem::take(input), receipt());
        self.record = Record::Begun(log.begin(self.request(proxy, session, input), written));
        Some(receipt)
    }

    /// Releases the answer, once the log has it. It does not wait, so it cannot be interrupted.
    pub fn finish(mut self, proxy: &Proxy, session: &str, mut answer: Answer) {
        self.charge(proxy, 0);
        let receipt = proxy.log.as_ref().and_then(|log| self.end(proxy, log, session, &answer));
        answer.reply.iter_mut().for_each(|(_, body)| hide_addresses(&self.addresses, body));
        let Self { id, sink, permit, lease, .. } = self;
        let text = answer.reply.map(|(part, body)| message::one_line(message::response(&id, part, &body)));
        let outgoing =
            Outgoing::new(text.unwrap_or_default(), Some(answer.status), &proxy.limits.budget.replies);
        if receipt.is_none()
            && let Ok(slot) = sink.try_reserve()
        {
            return slot.send(outgoing);
        }
        tokio::spawn(async move {
            // The answer stands even if its end is not recorded: withheld, the call would be made again.
            if let Some(receipt) = receipt {
                is_written(receipt).await;
            }
            _ = sink.send(outgoing).await;
            drop((permit, lease));
        });
    }

    fn end(&mut self, proxy: &Proxy, log: &Log, session: &str, answer: &Answer) -> Option<Receipt> {
        let ending = |call: &Self| {
            let output = answer.reply.as_ref().and_then(|(part, body)| match answer.is_from_server {
                true => {
                    call.with_request(|request| proxy.scrubber.response(&call.topic, request, *part, body))
                }
                false => Some(proxy.scrubber.json(body)),
            });
            Ending {
                outcome: answer.outcome,
                rules: call.findings.ids(),
                monitored: call.findings.monitored(),
                output: output.unwrap_or_else(|| "null".into()),
            }
        };
        let (written, receipt) = receipt();
        match std::mem::replace(&mut self.record, Record::Unwanted) {
            Record::Unwanted => return None,
            Record::Due(input) => log.record(self.request(proxy, session, input), ending(self), written),
            Record::Begun(begun) => log.end(begun, ending(self), written),
        }
        Some(receipt)
    }

    fn request(&self, proxy: &Proxy, session: &str, input: String) -> gatewright_audit::Request {
        let name = |text: &str| proxy.scrubber.text(text).chars().take(MAX_NAME_CHARS).collect();
        let sensitivity = match &self.topic {
            Topic::Tool(Some(tool)) => proxy.rules.all.sensitivity(tool),
            Topic::Tool(None) | Topic::Prompt(_) | Topic::Resource => gatewright_policy::Sensitivity::High,
        };
        gatewright_audit::Request {
            identity: self.caller.sub.clone(),
            session: session.to_owned(),
            method: name(&self.method_name),
            tool: self.topic.name().map(name),
            rules: self.findings.ids(),
            revision: proxy.revision.clone(),
            sensitivity: match sensitivity {
                gatewright_policy::Sensitivity::Low => Sensitivity::Low,
                gatewright_policy::Sensitivity::Medium => Sensitivity::Medium,
                gatewright_policy::Sensitivity::High => Sensitivity::High,
            },
            input,
        }
    }
}
