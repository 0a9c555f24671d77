//! One client's way to what stands behind the proxy: a session with its one server, or a hub before several.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gatewright_eval::json::Json;
use gatewright_mcp::changes::{self, List};
use gatewright_mcp::json::text_at;
use gatewright_mcp::message::{self, reread};
use gatewright_mcp::method::LISTEN;
use tokio::sync::mpsc;

use super::call::{Outgoing, Sink};
use super::changes::{Changes, Follower};
use super::common::Proxy;
use super::from_client::{Accepted, Arrival};
use super::hub::{Hub, Servers};
use super::session::Session;
use crate::budget::Share;
use crate::enforce::{Answer, Caller};

/// What all clients are connected to.
#[derive(Clone)]
pub struct Entrance {
    /// The one server's, or else one for the requests that reach no server.
    pub proxy: Arc<Proxy>,
    pub servers: Option<Arc<Servers>>,
}

pub struct Connection {
    pub id: String,
    /// Whether it serves the requests without a session of all of one identity's clients.
    pub is_shared: bool,
    behind: Behind,
    changes: Changes,
    replies: Share,
}

enum Behind {
    One(Arc<Session>),
    Several(Arc<Hub>),
}

impl Connection {
    /// `stream` takes the messages that belong to no call. Without it the connection is shared.
    pub fn open(entrance: &Entrance, caller: Arc<Caller>, stream: Option<Sink>) -> Result<Arc<Self>> {
        let (proxy, changes) = (entrance.proxy.clone(), Changes::new(&entrance.proxy.reloads));
        let replies = proxy.limits.budget.replies.clone();
        let (id, behind) = match &entrance.servers {
            None => {
                Session::open(proxy, caller, stream.clone()).map(|own| (own.id.clone(), Behind::One(own)))?
            }
            Some(servers) => {
                let hub = Hub::open(proxy, servers, stream.as_ref(), changes.clone())?;
                (hub.id().to_owned(), Behind::Several(hub))
            }
        };
        let connection = Arc::new(Self { id, is_shared: stream.is_none(), behind, changes, replies });
        if let Some(stream) = stream {
            tokio::spawn(connection.clone().announce(connection.changes.follow(), stream));
        }
        Ok(connection)
    }

    /// Tells a client with a session of the changes to the lists that its handshake offered.
    async fn announce(self: Arc<Self>, mut changes: Follower, stream: Sink) {
        let announcing = async {
            loop {
                let changed = changes.next().await;
                let offered = match &self.behind {
                    Behind::One(session) => session.link.offered_lists(),
                    Behind::Several(hub) => hub.offered_lists(),
                };
                for list in changed.into_iter().filter(|list| offered.contains(list)) {
                    _ = stream.send(Outgoing::new(list.notification(None), None, &self.replies)).await;
                }
            }
        };
        tokio::select! {
            () = announcing => {}
            () = self.ended() => {}
        }
    }

    pub async fn accept(&self, root: Json<'_>, arrival: &Arrival) -> Accepted {
        let listening = self.with_changes(root, arrival);
        let arrival = listening.as_ref().unwrap_or(arrival);
        let session = match &self.behind {
            Behind::One(session) => session,
            Behind::Several(hub) => return hub.accept(root, arrival).await,
        };
        let accepted = session.accept(root, arrival).await;
        if let (Accepted::Forwarded(key), true) = (&accepted, self.is_shared) {
            // Without a session, closing a call's stream cancels it.
            let (key, session, sink) = (key.clone(), session.clone(), arrival.sink.clone());
            tokio::spawn(async move {
                sink.closed().await;
                if session.abandon(&key, Answer::CANCELLED) {
                    session.withdraw(&key).await;
                }
            });
        }
        accepted
    }

    /// If the request listens for changes to lists, an arrival whose sink adds the proxy's own.
    fn with_changes(&self, root: Json, arrival: &Arrival) -> Option<Arrival> {
        text_at(Some(root), &["method"]).filter(|method| method == LISTEN)?;
        let (id, wanted) = (message::id_of(root)?.raw().to_owned(), List::listened_to(root.get("params")));
        let (client, replies, mut follower) =
            (arrival.sink.clone(), self.replies.clone(), self.changes.follow());
        let (sink, mut messages) = mpsc::channel::<Outgoing>(1);
        tokio::spawn(async move {
            let mut is_acknowledged = false;
            loop {
                tokio::select! {
                    message = messages.recv() => {
                        let Some(mut message) = message else { return };
                        let acknowledged = reread(&message.text).ok().and_then(|own| changes::acknowledged(own.root(), &wanted));
                        is_acknowledged |= acknowledged.is_some();
                        message.text = acknowledged.unwrap_or(message.text);
                        let is_last = message.ending.is_some();
                        if client.send(message).await.is_err() || is_last {
                            return;
                        }
                    }
                    changed = follower.next(), if is_acknowledged => {
                        for list in changed.into_iter().filter(|list| wanted.contains(list)) {
                            _ = client.send(Outgoing::new(list.notification(Some(&id)), None, &replies)).await;
                        }
                    }
                    () = client.closed() => return,
                }
            }
        });
        Some(Arrival { caller: arrival.caller.clone(), headers: arrival.headers.clone(), sink })
    }

    /// How long it has had no call, unless it has one.
    pub fn idle_time(&self) -> Option<Duration> {
        match &self.behind {
            Behind::One(session) => {
                let state = session.state();
                (state.calls.is_empty() && state.held.is_empty()).then(|| state.last_heard.elapsed())
            }
            Behind::Several(hub) => hub.idle_time(),
        }
    }

    /// Waits until the servers have all that was sent to them.
    pub async fn delivered(&self) {
        match &self.behind {
            Behind::One(session) => session.backlog.emptied().await,
            Behind::Several(hub) => hub.delivered().await,
        }
    }

    /// Waits until no call is open, apart from subscriptions.
    pub async fn drained(&self) {
        match &self.behind {
            Behind::One(session) => session.drained().await,
            Behind::Several(hub) => hub.drained().await,
        }
    }

    /// Fails the open calls and lets go of the servers.
    pub fn end(&self, cause: &str) {
        match &self.behind {
            Behind::One(session) => session.end(cause),
            Behind::Several(hub) => hub.end(cause),
        }
    }

    /// Why it is over, once it is.
    pub fn ending(&self) -> Option<String> {
        match &self.behind {
            Behind::One(session) => session.ending(),
            Behind::Several(hub) => hub.ending(),
        }
    }

    pub async fn ended(&self) {
        match &self.behind {
            Behind::One(session) => session.ended().await,
            Behind::Several(hub) => hub.ended().await,
        }
    }

    /// Ends once the servers' processes have exited, and their HTTP sessions were closed.
    pub async fn released(&self) {
        match &self.behind {
            Behind::One(session) => session.link.released().await,
            Behind::Several(hub) => hub.released().await,
        }
    }
}
