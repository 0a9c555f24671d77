//! Judges what belongs to no request's own answer: a server's notifications and requests, and a client's replies.

use std::borrow::Cow;

use gatewright_eval::json::{Json, quote};
use gatewright_mcp::call::Topic;
use gatewright_mcp::json::{Object, replaced};
use gatewright_mcp::listing;
use gatewright_mcp::message::{self, Denial, Part, reread};
use gatewright_mcp::release::Release;
use gatewright_mcp::shape::Shape;

use super::caller::Caller;
use super::conversation::Conversation;
use super::judge::Judge;
use super::listing::Listing;
use super::policy::Policy;
use super::recall::{Recall, with_marks};
use crate::note;

/// A message without its parameters, and those.
type Parts<'m> = (Object<'m>, Option<Cow<'m, str>>);

pub struct Relay<'r> {
    pub policy: &'r Policy,
    pub conversation: &'r Conversation,
    pub caller: &'r Caller,
    pub topic: &'r Topic,
    /// Where the topic is an unknown tool, the one tool that is running.
    pub running: Option<&'r Topic>,
}

impl Relay<'_> {
    fn judge(&self) -> Judge<'_> {
        Judge { running: self.running, ..Judge::new(&self.policy.rules, self.caller, self.topic) }
    }

    /// A server's notification, or its request if there is an `id`, as the client gets it. None if it is none of the
    /// client's business. `relabel` may change the released parameters.
    pub async fn to_client(
        &self,
        (id, method, params): (Option<Json<'_>>, &str, Option<Json<'_>>),
        shape: Shape,
        relabel: impl FnOnce(&str) -> Result<Option<String>, Denial>,
    ) -> Result<Option<String>, Denial> {
        let caller = self.caller.name().filter(|_| self.policy.rules.release_needs_state(self.topic));
        let released = with_marks(&self.policy.memory, caller, |recall| {
            self.released((id, method, params), shape, recall)
        });
        let Some((message, released)) = released.await? else { return Ok(None) };
        let Some(released) = released else { return Ok(Some(message.text())) };
        let relabelled = relabel(&released)?;
        Ok(Some(message.with("params", relabelled.map_or(released, Into::into)).text()))
    }

    fn released<'m>(
        &self,
        (id, method, params): (Option<Json<'m>>, &str, Option<Json<'m>>),
        shape: Shape,
        recall: Option<&Recall>,
    ) -> Result<Option<Parts<'m>>, Denial> {
        let judge = Judge { history: Some(self.conversation), recall, ..self.judge() };
        let stand_ins = Some(self.policy.stand_ins(self.caller));
        let mut message: Object = message::envelope().with("method", quote(method));
        if let Some(id) = id {
            message.push("id", Release::new(&judge, stand_ins).id(id)?);
        }
        let Some(params) = params else { return Ok(Some((message, None))) };
        if listing::is_denied_update(
            shape,
            params,
            &Listing { judge, refusals: &self.policy.refusals, is_catalogue: true },
        ) {
            return Ok(None);
        }
        let released = (self.conversation.echoes)
            .after(&judge, |policies| Release::new(policies, stand_ins).parameters(shape, params))?;
        Ok(Some((message, Some(released))))
    }

    /// The client's answer to a request of the server's, or the error that the server gets in its place.
    pub fn to_server(&self, root: Json) -> Option<String> {
        let stand_ins = self.policy.stand_ins(self.caller);
        let restore = |value: Json| {
            Ok(stand_ins.restore(value)?.map_or_else(|| value.raw().to_owned(), |own| own.text))
        };
        let admitted = restore(root).and_then(|text| {
            let message = reread(&text)?;
            let result = message.root().get(Part::Result.key());
            let edited = result.map(|result| self.judge().admit_answer(result)).transpose()?.flatten();
            Ok(edited.map_or_else(
                || text.clone(),
                |edited| replaced(message.root(), &[Part::Result.key()], &edited),
            ))
        });
        admitted.map_or_else(
            |Denial(reason)| {
                note(format_args!(
                    "withheld an answer of the client's: {}",
                    self.policy.scrubber.text(&reason)
                ));
                let denial = message::denial_response(root.get("id")?.raw(), &reason);
                restore(reread(&denial).ok()?.root()).ok()
            },
            Some,
        )
    }
}
