//! The session's side of a call that may wait for a person: the room that it takes, and its question to the client.

use std::sync::{Mutex, PoisonError};

use gatewright_mcp::{approval, routing};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::enforce::{Client, Question};
use crate::locked;
use crate::proxy::call::{Outgoing, Sink};
use crate::proxy::session::Session;

pub struct Waiter<'w> {
    session: &'w Session,
    sink: &'w Sink,
    bytes: usize,
    /// With whether it is room for a call that waits for a person.
    room: Mutex<(OwnedSemaphorePermit, bool)>,
}

impl<'w> Waiter<'w> {
    pub fn new(session: &'w Session, sink: &'w Sink, bytes: usize, room: OwnedSemaphorePermit) -> Self {
        Self { session, sink, bytes, room: Mutex::new((room, false)) }
    }

    pub fn into_room(self) -> OwnedSemaphorePermit {
        self.room.into_inner().unwrap_or_else(PoisonError::into_inner).0
    }

    fn outgoing(&self, text: String) -> Outgoing {
        Outgoing::new(text, None, &self.session.proxy.limits.budget.replies)
    }
}

/// Takes its question back when it is dropped, unless that has been answered.
struct Asked<'a> {
    waiter: &'a Waiter<'a>,
    id: String,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.waiter.session.state().questions.remove(&self.id).is_some() {
            _ = self.waiter.sink.try_send(self.waiter.outgoing(routing::cancellation(&self.id)));
        }
    }
}

impl Client for Waiter<'_> {
    fn hold(&self) -> bool {
        let mut room = locked(&self.room);
        if !room.1
            && let Some(held) = self.session.backlog.room_to_hold(self.bytes)
        {
            *room = (held, true);
        }
        room.1
    }

    fn ask(&self, message: &str) -> Option<Question<'_>> {
        let mut state = Some(self.session.state()).filter(|state| state.takes_questions)?;
        state.questions_asked += 1;
        let id = approval::request_id(&self.session.question_tag, state.questions_asked);
        let request = self.outgoing(approval::request(&id, message));
        Some(Box::pin(async move {
            let (answering, answer) = oneshot::channel();
            self.session.state().questions.insert(id.clone(), answering);
            let _asked = Asked { waiter: self, id };
            self.sink.send(request).await.ok()?;
            answer.await.ok()?
        }))
    }
}
