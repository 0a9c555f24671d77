//! One request, from its arrival until its answer is in the log and released.

use std::time::Instant;

use anyhow::Result;
use gatewright_audit::{Begun, Ending, Log, Sensitivity};
use gatewright_mcp::call::Topic;
use gatewright_mcp::message;
use hyper::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::common::Proxy;
use crate::budget::{Lease, Share};
use crate::enforce::{Answer, Exchange};
use crate::note;

pub const NO_AUDIT: &str = "The call was not made, because the audit log cannot be written.";
/// How many messages wait for a slow reader before their writer has to.
pub const QUEUE: usize = 64;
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

pub struct Call {
    /// The client's own id and progress token, as JSON text.
    pub id: String,
    pub progress_token: Option<String>,
    pub exchange: Exchange,
    /// Its record in the audit log, once the server may get it.
    pub begun: Option<Begun>,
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
    /// Accounts for what it keeps of a request of this size.
    pub fn charge(&mut self, proxy: &Proxy, request_bytes: usize) {
        // The id is also the call's key.
        let own = size_of::<Self>() + 3 * self.id.len() + self.progress_token.as_ref().map_or(0, String::len);
        self.lease = Some(proxy.limits.budget.requests.charge(own + self.exchange.kept_bytes(request_bytes)));
    }

    /// Puts the call on record. The server must not get it before the receipt has come.
    pub fn begin(&mut self, proxy: &Proxy, session: &str) -> Option<Receipt> {
        let (log, input) = (proxy.log.as_ref()?, self.exchange.input.take()?);
        let (written, mut last) = receipt();
        let begun = log.begin(self.request(proxy, session, input), written);
        // A ruling cannot be written unless the call was, so its receipt stands for both.
        for ruling in self.exchange.rulings.drain(..) {
            let (written, receipt) = receipt();
            log.approval(&begun, ruling, written);
            last = receipt;
        }
        self.begun = Some(begun);
        Some(last)
    }

    /// Releases the answer, once the log has it. It does not wait, so it cannot be interrupted.
    pub fn finish(mut self, proxy: &Proxy, session: &str, answer: Answer) {
        self.charge(proxy, 0);
        let (server, took) = (proxy.server.as_deref(), self.started.elapsed());
        self.exchange.report(&proxy.telemetry, "proxy", server, answer.outcome, took);
        if answer.is_from_server && self.exchange.brings_output() {
            proxy.telemetry.metrics.time_call(server, took);
        }
        let receipt = proxy.log.as_ref().and_then(|log| self.end(proxy, log, session, &answer));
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
        if !self.exchange.rulings.is_empty() {
            self.begin(proxy, session);
        }
        let (input, exchange) = (self.exchange.input.take(), &self.exchange);
        let ending = || {
            let scrubber = &exchange.policy.scrubber;
            let output = answer.reply.as_ref().and_then(|(part, body)| match answer.is_from_server {
                true => {
                    exchange.with_request(|request| scrubber.response(&exchange.topic, request, *part, body))
                }
                false => Some(scrubber.json(body)),
            });
            Ending {
                outcome: answer.outcome,
                rules: exchange.findings.ids(),
                monitored: exchange.findings.monitored(),
                output: output.unwrap_or_else(|| "null".into()),
            }
        };
        let (written, receipt) = receipt();
        match self.begun.take() {
            Some(begun) => log.end(begun, ending(), written),
            None => log.record(self.request(proxy, session, input?), ending(), written),
        }
        Some(receipt)
    }

    fn request(&self, proxy: &Proxy, session: &str, input: String) -> gatewright_audit::Request {
        let Exchange { policy, caller, method_name, topic, findings, .. } = &self.exchange;
        let name = |text: &str| policy.scrubber.text(text).chars().take(MAX_NAME_CHARS).collect();
        let sensitivity = match topic {
            Topic::Tool(Some(tool)) => policy.rules.all.sensitivity(tool),
            Topic::Tool(None) | Topic::Prompt(_) | Topic::Resource => gatewright_policy::Sensitivity::High,
        };
        gatewright_audit::Request {
            identity: caller.sub.clone(),
            session: session.to_owned(),
            server: proxy.server.clone(),
            method: name(method_name),
            tool: topic.name().map(name),
            rules: findings.ids(),
            revision: policy.revision.clone(),
            sensitivity: match sensitivity {
                gatewright_policy::Sensitivity::Low => Sensitivity::Low,
                gatewright_policy::Sensitivity::Medium => Sensitivity::Medium,
                gatewright_policy::Sensitivity::High => Sensitivity::High,
            },
            input,
        }
    }
}
