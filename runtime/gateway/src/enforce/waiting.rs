//! Puts a held request before its approvers, and waits for their answer.

use std::pin::Pin;
use std::time::Duration;

use gatewright_audit::Outcome;
use gatewright_eval::Approver;
use gatewright_mcp::approval::{self, Reply};
use gatewright_mcp::call::{Call, Request};
use gatewright_mcp::message::{Denial, Part, reread};
use tokio::time::{Instant, sleep, timeout_at};

use super::answer::Answer;
use super::claim::{Held, logged};
use super::conversation::Conversation;
use super::exchange::Exchange;
use super::showing::Showing;
use crate::approvals::{approvers, timestamp};
use crate::state::{Memory, Record, Ticket};

/// How often a waiting call looks for its answer, which any process may have taken.
const POLL: Duration = Duration::from_millis(200);

pub const NO_STORE: &str = "It cannot be asked for, because the store of approvals is not available.";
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
pub struct Petition<'p> {
    pub written: Request<'p>,
    pub request: Request<'p>,
    pub calls: &'p [Call],
}

impl Exchange {
    /// Ends once there may be news, with the client's answer if that is the news.
    pub(super) async fn wait(&mut self, waiting: Waiting<'_>) -> Result<Option<Reply>, Answer> {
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

pub struct Waiting<'w> {
    pub conversation: &'w Conversation,
    pub petition: &'w Petition<'w>,
    pub held: Held,
    pub asking: Asking<'w>,
    pub deadline: Instant,
    /// Whether the client has had its chance.
    pub is_asked: bool,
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
