//! Gives a request's answer as its caller may see it.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};
use gatewright_audit::Outcome;
use gatewright_eval::json::{Document, Json};
use gatewright_mcp::call::Request;
use gatewright_mcp::json::edit_strings;
use gatewright_mcp::message::{self, Denial, Part, reread};
use gatewright_mcp::method::Purpose;
use gatewright_mcp::release::Release;
use gatewright_mcp::shape::Shape;
use gatewright_mcp::{approval, listing, routing};
use hyper::StatusCode;

use super::answer::Answer;
use super::claim::give_pass;
use super::conversation::Conversation;
use super::exchange::Exchange;
use super::files::Access;
use super::judge::Judge;
use super::listing::Listing;
use super::recall::{Recall, with_marks};

impl Exchange {
    /// Judges the server's result or error. Every answer goes through [`hide_known_values`](Self::hide_known_values)
    /// before it is sent.
    pub async fn release(&mut self, conversation: &Conversation, part: Part, body: Json<'_>) -> Answer {
        let (this, policy) = (&*self, &self.policy);
        let caller = self.caller.name().filter(|_| policy.rules.release_needs_state(&self.topic));
        let released = with_marks(&policy.memory, caller, |recall| {
            this.with_request(|request| this.released(conversation, request, (part, body), recall))
                .transpose()
        });
        let released = released.await;
        if let Ok(Some(text)) = &released
            && part == Part::Result
            && approval::state_to_return(body).is_some()
        {
            self.let_resume(text).await;
        }
        match released.transpose() {
            Some(Ok(text)) => Answer {
                outcome: if message::is_failure(part, body) { Outcome::Error } else { Outcome::Allowed },
                status: StatusCode::OK,
                reply: Some((part, text)),
                is_from_server: true,
            },
            Some(Err(denial)) => self.denied(denial),
            None => Answer::failed("The call failed: its answer cannot be checked."),
        }
    }

    /// The server has interrupted the call with `result`, so the client's retry is the same call.
    async fn let_resume(&self, result: &str) {
        let state =
            reread(result).ok().and_then(|result| approval::state_to_return(result.root()).map(String::from));
        if let (Some(state), Some(paid), Some(caller)) = (state, &self.paid, self.caller.name()) {
            self.policy.memory.update(caller, |record, now| give_pass(record, now, paid, &state)).await;
        }
    }

    fn released(
        &self,
        conversation: &Conversation,
        request: Request,
        (part, body): (Part, Json),
        recall: Option<&Recall>,
    ) -> Result<String, Denial> {
        let mut usable = None;
        if part == Part::Result {
            self.learn(conversation, request, body);
            let judge = Judge { findings: None, ..self.judge(recall) };
            let is_catalogue = matches!(request.method.result, Shape::ResourceList | Shape::TemplateList);
            usable = listing::usable(
                request,
                body,
                &Listing { judge, refusals: &self.policy.refusals, is_catalogue },
            );
        }
        let usable = usable.as_deref().map(reread).transpose()?;
        let judge = Judge { history: Some(conversation), ..self.judge(recall) };
        // Other calls may have pushed this one's values out since it was sent.
        conversation.echoes.remember(&self.restored)?;
        let released = conversation.echoes.after(&judge, |policies| {
            let release = Release::new(policies, Some(self.policy.stand_ins(&self.caller)));
            release.response(request, part, usable.as_ref().map_or(body, Document::root)).map(Cow::into_owned)
        })?;
        let Some(usage) = self.files.as_ref().filter(|_| part == Part::Result) else { return Ok(released) };
        let (caller, has_failed) = (self.caller.sub.as_deref(), message::is_failure(part, body));
        self.policy.files.release(&Access { caller, usage, original: body, has_failed }, released)
    }

    /// Notes what later messages depend on.
    fn learn(&self, conversation: &Conversation, request: Request, result: Json) {
        if request.method.result == Shape::ToolList {
            conversation.note_tools(result);
        } else if request.method.purpose == Purpose::Tool
            && let Some(task) = routing::task_of(Some(result))
        {
            conversation.note_task(&task, self.topic.name());
        }
    }

    /// Takes out of an answer the real values that this request's pseudonyms and stand-ins stood for.
    pub fn hide_known_values(&self, conversation: &Conversation, answer: &mut Answer) {
        let Some((_, body)) = &mut answer.reply else { return };
        // A reason can repeat a restored value. The server's own words have lost theirs on release.
        if !answer.is_from_server {
            let hide = |key: &str, text: &str| {
                conversation.echoes.hide(text).filter(|_| matches!(key, "text" | "message"))
            };
            if let Some(hidden) = reread(body).ok().and_then(|body| edit_strings(body.root(), hide)) {
                *body = hidden;
            }
        }
        hide_addresses(&self.addresses, body);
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
