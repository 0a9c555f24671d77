//! What a policy may ask and say about the caller's state.

use std::sync::Arc;

use gatewright_policy::{Millis, Window};

use crate::json::{Document, Json};
use crate::state::{State, Write, wait_text};
use crate::{Call, Context, Verdict};

impl Context {
    /// With the state and the approvals that the Rego would read from the `context` of `input`. It is for trying a
    /// policy, and never for an input that a caller can write.
    #[must_use]
    pub fn as_stated_in(self, input: &[u8]) -> Self {
        let Ok(document) = Document::parse(input) else { return self };
        let stated = Call::new(document.root()).input.get("context");
        let writers = stated
            .and_then(|stated| stated.get("session")?.get("policies"))
            .filter(|all| all.raw().starts_with('{'));
        let state = writers.and_then(|all| State::of(all.members().into_iter().map(|(_, writer)| writer)));
        let approved = stated.and_then(|stated| stated.get("approved")).into_iter().flat_map(Json::items);
        Self {
            state: state.map(Arc::new),
            ..self.with_approved(approved.filter_map(Json::as_str).map(String::from))
        }
    }
}

impl<'a> Call<'a> {
    /// Whom the state belongs to: `subject.sub`, or else the claim of that name.
    pub fn caller(&self) -> Option<std::borrow::Cow<'a, str>> {
        let sub = |holder: Option<Json<'a>>| holder?.get("sub")?.as_str().filter(|sub| !sub.is_empty());
        sub(self.subject).or_else(|| sub(self.subject?.get("claims")))
    }

    fn state(&self) -> Option<&State> {
        self.context.state.as_deref().filter(|_| self.caller().is_some())
    }

    /// Whether the caller has a `sub`, and the host has supplied their state.
    pub fn has_state(&self) -> bool {
        self.state().is_some()
    }

    /// Whether one of `keys` certainly holds a mark that has not ended: the reading for a grant.
    pub fn is_marked(&self, keys: &[impl AsRef<str>]) -> bool {
        self.has_mark(keys, false)
    }

    /// Whether one of `keys` holds such a mark, or may: the reading for a restriction.
    pub fn may_be_marked(&self, keys: &[impl AsRef<str>]) -> bool {
        self.has_mark(keys, true)
    }

    fn has_mark(&self, keys: &[impl AsRef<str>], in_doubt: bool) -> bool {
        let is_live = |end: Option<Millis>| end.map_or(in_doubt, |end| self.now() < end);
        self.state()
            .map_or(in_doubt, |state| keys.iter().flat_map(|key| state.ends(key.as_ref())).any(is_live))
    }

    /// What `{retry}` stands for, if the window has no room for `amount` now.
    pub fn retry(&self, window: &Window<impl AsRef<str>>, amount: Option<i64>) -> Option<String> {
        self.state()?.wait(window, amount.filter(|amount| takes(window, *amount))?, self.now()).map(wait_text)
    }
}

fn takes<S>(window: &Window<S>, amount: i64) -> bool {
    (0..=window.max).contains(&amount)
}

impl Verdict<'_, '_> {
    /// Marks the caller for `length`, if the call is allowed.
    pub fn mark(&mut self, key: &str, length: Millis) {
        self.write(self.call.state().map(|state| state.mark(key, self.call.now() + length)));
    }

    /// Adds `amount` to the window, if it fits and the call is allowed.
    pub fn count(&mut self, window: &Window<impl AsRef<str>>, amount: Option<i64>) {
        let now = self.call.now();
        let fits = |(state, amount): &(&State, i64)| {
            takes(window, *amount) && state.wait(window, *amount, now).is_none()
        };
        self.write(
            self.call
                .state()
                .zip(amount)
                .filter(fits)
                .map(|(state, amount)| state.count(window, amount, now)),
        );
    }

    /// Of two writes to a key, the one that lasts longer stands.
    fn write(&mut self, write: Option<Write>) {
        self.writes.extend(write);
        self.writes.sort_by(|a, b| a.key.cmp(&b.key).then(b.expires.cmp(&a.expires)));
        self.writes.dedup_by(|a, b| a.key == b.key);
    }
}
