//! Takes a request through the rules that remember, and has it wait for the people whom they name.

use std::pin::Pin;
use std::sync::{Once, OnceLock};
use std::time::Duration;

use gatewright_audit::Outcome;
use gatewright_eval::time::system_clock;
use gatewright_eval::{Approver, Direction};
use gatewright_mcp::approval::{self, Reply};
use gatewright_mcp::call::{Call, Request};
use gatewright_mcp::message::{Denial, Part, reread};
use gatewright_mcp::method::Purpose;
use tokio::time::{Instant, sleep, timeout_at};

use super::answer::Answer;
use super::claim::{Admitted, Claim, Held, Step, logged};
use super::conversation::Conversation;
use super::exchange::Exchange;
use super::showing::Showing;
use crate::approvals::{approvers, timestamp};
use crate::note;
use crate::state::{Memory, Record, Ticket};

/// How often a waiting call looks for its answer, which any process may have taken.
const POLL: Duration = Duration::from_millis(200);

const NO_CALLER: &str =
    "It cannot be asked for, because the caller has no name: no `sub` claim, and no --subject.";
const NO_STORE: &str = "It cannot be asked for, because the store of approvals is not available.";
const UNSHOWABLE: &str = "It cannot be asked for, because its arguments cannot be shown safely.";

/// What becomes of a request that needs approval.
#[derive(Clone, Copy)]
pub enum Asking<'a> {
    /// It is queued and refused, and can be made again once it is approved.
    Queue,
    /// The same, but the host asks the caller itself: see [`Exchange::question`].
    Host,
    /// It is queued and waits, while the client asks its user if it can.
    Client(&'a dyn Client),
}

/// Ends with whether the user accepted, or with none if the client could not ask. Dropping it takes the question back.
pub type Question<'a> = Pin<Box<dyn Future<Output = Option<bool>> + Send + 'a>>;

/// The way back to the client whose request is judged.
pub trait Client: Sync {
    /// Says that the request is about to wait for a person. False if there is no room for that.
    fn hold(&self) -> bool;
    /// None unless the client takes requests for elicitation. Nothing is sent until the question is awaited.
    fn ask(&self, message: &str) -> Option<Question<'_>>;
}

/// A request as it came, and as the policy judges it.
pub(super) struct Petition<'p> {
    pub written: Request<'p>,
    pub request: Request<'p>,
    pub calls: &'p [Call],
}

impl Exchange {
    /// Gives the request's parameters if they have changed.
    pub(super) async fn admit_with_memory(
        &mut self,
        conversation: &Conversation,
        petition: &Petition<'_>,
        asking: Asking<'_>,
    ) -> Result<Option<String>, Answer> {
        let (policy, caller) = (self.policy.clone(), self.caller.clone());
        let mut claim = Claim {
            caller: caller.name().unwrap_or_default(),
            server: &policy.memory.server,
            method: petition.request.method.name,
            calls: petition.calls,
            is_preview: petition.request.method.purpose == Purpose::Completion,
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
            WARNED.call_once(|| note("warning: limits, marks and approvals deny a caller with no `sub` claim or --subject"));
        }
        let cause = if claim.caller.is_empty() { NO_CALLER } else { NO_STORE };
        match settle(&mut Record::default(), system_clock(), false) {
            Step::Held(Held { denial, .. }) => {
                Step::Denied(Denial(format!("{} {cause}", denial.0)), Vec::new())
            }
            step => step,
        }
    }

    /// Ends once there may be news, with the client's answer if that is the news.
    async fn wait(&mut self, waiting: Waiting<'_>) -> Result<Option<Reply>, Answer> {
        let Waiting {
            conversation,
            petition,
            held: Held { edited, denial, open, .. },
            asking,
            deadline,
            is_asked,
        } = waiting;
        let policy = self.policy.clone();
        let Some(views) = self.views(conversation, petition, edited.as_deref(), &open) else {
            self.withdraw().await;
            return Err(self.denied(Denial(format!("{} {UNSHOWABLE}", denial.0))));
        };
        let client = if let Asking::Client(client) = asking { Some(client) } else { None };
        let own = views.iter().find_map(|view| Some((&view.ticket.secret, view.question.as_ref()?)));
        let interruption = own.filter(|_| client.is_some() && approval::takes_interruption(petition.written));
        let client =
            client.filter(|client| interruption.is_none() && Instant::now() < deadline && client.hold());
        let question =
            client.zip(own).filter(|_| !is_asked).and_then(|(client, (_, message))| client.ask(message));

        if !publish(&policy.memory, &views, question.is_none() && interruption.is_none()).await {
            return Err(self.denied(Denial(format!("{} {NO_STORE}", denial.0))));
        }
        if let Some((secret, message)) = interruption {
            return Err(Answer::own(Outcome::Denied, Part::Result, approval::interruption(secret, message)));
        }
        if client.is_some() {
            let news = async {
                tokio::select! {
                    is_accepted = async { match question {
                        Some(question) => question.await,
                        None => std::future::pending().await,
                    } } => own.map(|(secret, _)| Reply { secret: secret.clone(), is_accepted }),
                    () = answered(&policy.memory, &views) => None,
                }
            };
            if let Ok(reply) = timeout_at(deadline, news).await {
                return Ok(reply);
            }
            self.rulings.extend(views.iter().map(|view| logged(&view.ticket, str::to_owned)));
            publish(&policy.memory, &views, true).await;
        }
        let requests = views.iter().map(|View { ticket, .. }| {
            format!(
                " Request {} waits for {} until {}.",
                ticket.id,
                approvers(&ticket.by),
                timestamp(ticket.expires)
            )
        });
        Err(self.denied(Denial(format!(
            "{} Nobody has approved it, so it was not made.{} Once it is approved, make the same call again.",
            denial.0,
            requests.collect::<String>()
        ))))
    }

    fn views(
        &self,
        conversation: &Conversation,
        petition: &Petition,
        edited: Option<&str>,
        open: &[(Ticket, Vec<String>)],
    ) -> Option<Vec<View>> {
        let (edited, scrubber) = (edited.map(reread).transpose().ok()?, &self.policy.scrubber);
        let params = edited.as_ref().map(|edited| edited.root()).or(petition.request.params);
        let requests = [petition.written, Request { params, ..petition.request }];
        let view = |open: &(Ticket, Vec<String>)| {
            let showing = Showing::new(self, conversation, requests, open)?;
            let listed = showing.masked_by(scrubber.for_approvers(self.policy.rules.all.policy()))?;
            let question =
                if open.0.by == Approver::Caller { Some(showing.question(&listed)?) } else { None };
            Some(View { ticket: open.0.clone(), announced: showing.masked_by(scrubber)?, listed, question })
        };
        open.iter().map(view).collect()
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

    /// Takes back the requests for approval that it has been waiting for.
    pub async fn withdraw(&mut self) {
        let (ids, memory) = (std::mem::take(&mut self.awaited), self.policy.memory.clone());
        let Some(caller) = self.caller.name().filter(|_| !ids.is_empty()).map(str::to_owned) else { return };
        memory.update(&caller, |record, _| record.tickets.retain(|ticket| !ids.contains(&ticket.id))).await;
        for id in &ids {
            memory.approvals().forget(id).await;
        }
    }
}

struct Waiting<'w> {
    conversation: &'w Conversation,
    petition: &'w Petition<'w>,
    held: Held,
    asking: Asking<'w>,
    deadline: Instant,
    /// Whether the client has had its chance.
    is_asked: bool,
}

/// One request for approval, for each of its readers.
struct View {
    ticket: Ticket,
    listed: crate::approvals::Request,
    /// For the webhook, whose readers are not known: masked as the audit log is.
    announced: crate::approvals::Request,
    /// For the caller, if they are the approver.
    question: Option<String>,
}

async fn publish(memory: &Memory, views: &[View], announces: bool) -> bool {
    for View { listed, announced, .. } in views {
        if memory.approvals().publish(listed, announces.then_some(announced)).await.is_err() {
            return false;
        }
    }
    true
}

/// Ends when one of the requests is answered or gone. A store that fails may come back in time.
async fn answered(memory: &Memory, views: &[View]) {
    let Some(caller) = views.first().map(|view| &view.listed.caller) else { return };
    let has_news = |record: &mut Record, _| {
        views.iter().any(|view| record.ticket(&view.ticket.id).is_none_or(|ticket| ticket.ruling.is_some()))
    };
    loop {
        sleep(POLL).await;
        if memory.update(caller, has_news).await == Some(true) {
            return;
        }
    }
}
