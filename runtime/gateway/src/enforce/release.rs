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
use gatewright_mcp::{listing, routing};
use hyper::StatusCode;

use super::answer::Answer;
use super::conversation::Conversation;
use super::exchange::Exchange;
use super::files::Access;
use super::judge::Judge;
use super::listing::Listing;

impl Exchange {
    /// Judges the server's result or error. Every answer goes through [`hide_known_values`](Self::hide_known_values)
    /// before it is sent.
    pub async fn release(&mut self, conversation: &Conversation, part: Part, body: Json<'_>) -> Answer {
        match self.with_request(|request| self.released(conversation, request, part, body)) {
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

    fn released(
        &self,
        conversation: &Conversation,
        request: Request,
        part: Part,
        body: Json,
    ) -> Result<String, Denial> {
        let mut usable = None;
        if part == Part::Result {
            self.learn(conversation, request, body);
            let judge = Judge::new(&self.policy.rules, &self.caller, &self.topic);
            usable = listing::usable(request, body, &Listing { judge, refusals: &self.policy.refusals });
        }
        let usable = usable.as_deref().map(reread).transpose()?;
        let judge = Judge { history: Some(conversation), ..self.judge() };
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
