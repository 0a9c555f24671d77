//! Takes a request through the rules that remember, until it is admitted or denied.

use std::sync::{Once, OnceLock};

use gatewright_eval::Direction;
use gatewright_eval::time::system_clock;
use gatewright_mcp::approval::{self, Reply};
use gatewright_mcp::message::{Denial, reread};
use tokio::time::Instant;

use super::answer::Answer;
use super::claim::{Admitted, Claim, Held, Step, logged};
use super::conversation::Conversation;
use super::exchange::Exchange;
use super::waiting::{Asking, NO_STORE, Petition, Waiting};
use crate::note;
use crate::state::{Record, Ticket};

const NO_CALLER: &str =
    "It cannot be asked for, because the caller has no name: no `sub` claim, and no --subject.";

impl Exchange {
    /// Gives the request's parameters if they have changed.
    pub(super) async fn admit_with_memory(
        &mut self,
        conversation: &Conversation,
        petition: &Petition<'_>,
        asking: Asking<'_>,
    ) -> Result<Option<String>, Answer> {
        let (policy, caller) = (self.policy.clone(), self.caller.clone());
        let server = self.server.clone().unwrap_or_default();
        let mut claim = Claim {
            caller: caller.name().unwrap_or_default(),
            server: [&policy.memory.server, &server],
            method: petition.request.method,
            calls: petition.calls,
            has_host: matches!(asking, Asking::Host),
            reply: Reply::of(petition.written),
            returned_state: approval::returned_state(petition.written.params).map(String::from),
            awaited: Vec::new(),
            digest: OnceLock::new(),
        };
        let (deadline, mut is_retry) = (Instant::now() + policy.memory.approvals().wait, None);
        loop {
            let step = self.look(&claim, petition).await;
            // Only the reply that came in the request itself is there to be taken out.
            let mut holds_own_reply = |has_own_reply| *is_retry.get_or_insert(has_own_reply);
            match step {
                Step::Admitted(Admitted { edited, used, question, paid, has_own_reply }) => {
                    let strips = holds_own_reply(has_own_reply);
                    self.close(&used).await;
                    self.question = question.map(|reason| policy.scrubber.text(&reason));
                    self.paid =
                        paid.filter(|_| self.is_modern).map(|rules| (claim.digest().to_owned(), rules));
                    if !strips {
                        return Ok(edited);
                    }
                    let edited =
                        edited.as_deref().map(reread).transpose().map_err(|denial| self.denied(denial))?;
                    let params = edited.as_ref().map(|edited| edited.root()).or(petition.request.params);
                    return Ok(params.map(approval::without_reply));
                }
                Step::Denied(denial, ended) => {
                    self.close(&ended).await;
                    return Err(self.denied(denial));
                }
                Step::Held(held) => {
                    holds_own_reply(held.has_own_reply);
                    let is_asked = !claim.awaited.is_empty();
                    claim.awaited = held.open.iter().map(|(ticket, _)| ticket.clone()).collect();
                    self.awaited = claim.awaited.iter().map(|ticket| ticket.id.clone()).collect();
                    let waiting = Waiting { conversation, petition, held, asking, deadline, is_asked };
                    claim.reply = self.wait(waiting).await?;
                }
            }
        }
    }

    async fn look(&mut self, claim: &Claim<'_>, petition: &Petition<'_>) -> Step {
        let policy = self.policy.clone();
        let is_fresh = claim.awaited.is_empty() && claim.reply.is_none();
        let needs_store = !is_fresh || policy.rules.needs_state(Direction::Ingress, &self.topic);
        let mut settle = |record: &mut Record, now, has_state| {
            claim.settle(record, now, has_state, &mut |recall| {
                self.findings.clear();
                self.judge_request(petition.request, petition.calls, Some(recall))
            })
        };
        // A call that no approval turns out to concern leaves the store alone.
        if !needs_store
            && let step @ (Step::Admitted(_) | Step::Denied(..)) =
                settle(&mut Record::default(), system_clock(), false)
        {
            return step;
        }
        if !claim.caller.is_empty()
            && let Some(step) =
                policy.memory.update(claim.caller, |record, now| settle(record, now, true)).await
        {
            return step;
        }
        if claim.caller.is_empty() {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                note("warning: limits, marks and approvals deny a caller with no `sub` claim or --subject")
            });
        }
        let cause = if claim.caller.is_empty() { NO_CALLER } else { NO_STORE };
        match settle(&mut Record::default(), system_clock(), false) {
            Step::Held(Held { denial, .. }) => {
                Step::Denied(Denial(format!("{} {cause}", denial.0)), Vec::new())
            }
            step => step,
        }
    }

    /// Keeps the answers for the audit log, and takes their requests off the queue.
    async fn close(&mut self, tickets: &[Ticket]) {
        let policy = self.policy.clone();
        self.awaited.clear();
        self.rulings.extend(tickets.iter().map(|ticket| logged(ticket, |text| policy.scrubber.text(text))));
        for ticket in tickets {
            policy.memory.approvals().forget(&ticket.id).await;
        }
    }
}
