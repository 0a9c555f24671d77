//! Tells a client that a list has changed: in a session at any time, and from 2026-07-28 where it listens.

use gatewright_eval::json::{Json, Kind, quote};

use crate::json::{Object, at, replaced, text_at};
use crate::message::envelope;
use crate::shape::SUBSCRIPTION;

pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    /// Its name among a server's capabilities.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }

    fn method(self) -> String {
        format!("notifications/{}/list_changed", self.name())
    }

    fn filter_key(self) -> String {
        format!("{}ListChanged", self.name())
    }

    /// The list whose change a notification with this method tells of.
    pub fn changed_in(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.method() == method)
    }

    /// `subscription` is the id of the request that listens, as JSON text.
    pub fn notification(self, subscription: Option<&str>) -> String {
        let mut message = envelope().with("method", quote(&self.method()));
        subscription
            .into_iter()
            .for_each(|id| message.push("params", in_subscription(Object::default(), id)));
        message.text()
    }

    /// Those that the parameters of `subscriptions/listen` ask for.
    pub fn listened_to(params: Option<Json>) -> Vec<Self> {
        let is_asked = |list: &Self| {
            at(params, &["notifications", &list.filter_key()]).is_some_and(|flag| flag.raw() == "true")
        };
        Self::ALL.into_iter().filter(is_asked).collect()
    }
}

/// The parameters of a notification, as a part of the subscription with this id.
fn in_subscription(params: Object, id: &str) -> String {
    params.with("_meta", Object::default().with(SUBSCRIPTION, id).text()).text()
}

/// The lists that the result of a handshake offers, and that result with a promise to tell of their changes.
pub fn promised(result: Json) -> Option<(Vec<List>, String)> {
    let path = ["capabilities"];
    let capabilities = at(Some(result), &path).filter(|own| own.kind() == Kind::Object)?;
    let (mut lists, mut promise) = (Vec::new(), Object::of(capabilities));
    for list in List::ALL {
        if let Some(own) = capabilities.get(list.name()).filter(|own| own.kind() == Kind::Object) {
            promise = promise.with(list.name(), Object::of(own).with("listChanged", "true").text());
            lists.push(list);
        }
    }
    Some((lists, replaced(result, &path, &promise.text())))
}

/// The message with `lists` among what it accepts, if it acknowledges a subscription.
pub fn acknowledged(message: Json, lists: &[List]) -> Option<String> {
    text_at(Some(message), &["method"]).filter(|method| method == ACKNOWLEDGED)?;
    let (path, keys) =
        (["params", "notifications"], Vec::from_iter(lists.iter().map(|list| list.filter_key())));
    let accepted = Object::of(at(Some(message), &path)?);
    Some(replaced(message, &path, &keys.iter().fold(accepted, |all, key| all.with(key, "true")).text()))
}

/// The parameters of `subscriptions/listen` that ask for the changes of every list.
pub fn listening_to_all() -> String {
    let mut filter = Object::default();
    List::ALL.into_iter().for_each(|list| filter.push(list.filter_key(), "true"));
    Object::default().with("notifications", filter.text()).text()
}

/// The notification that acknowledges the subscription with this id.
pub fn acknowledgement(params: Object, id: &str) -> String {
    envelope().with("method", quote(ACKNOWLEDGED)).with("params", in_subscription(params, id)).text()
}
