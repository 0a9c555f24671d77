//! The client's messages that wait for the server: for their record in the log, or for a free place.
//!
//! They wait here and not in the reader, so that the client's answers to the server can always pass them.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};

use super::call::Receipt;
use super::upstream::Outbound;
use crate::budget::Lease;

/// In KiB. Each message takes one more than its size, and a larger one takes all.
const ROOM: u32 = 16 << 10;
/// What a call that waits for a person takes beyond its text. It also bounds how many of them poll the store.
const HELD_BYTES: usize = 31 << 10;
/// How many refusals wait for the log or for a slow client before the reader has to.
const REFUSALS: usize = 64;

pub struct Waiting {
    pub outbound: Outbound,
    pub receipt: Option<Receipt>,
    pub _room: OwnedSemaphorePermit,
    pub _lease: Lease,
}

pub struct Backlog {
    queue: mpsc::UnboundedSender<Waiting>,
    room: Arc<Semaphore>,
    /// As much again, for the calls that wait for a person.
    held: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
    /// How many of the server's requests the client has yet to answer.
    questions: watch::Sender<usize>,
}

fn size(bytes: usize) -> u32 {
    u32::try_from(bytes >> 10).map_or(ROOM, |size| (size + 1).min(ROOM))
}

impl Backlog {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Waiting>) {
        let (queue, waiting) = mpsc::unbounded_channel();
        let [room, held, refusals] =
            [ROOM as usize, ROOM as usize, REFUSALS].map(|permits| Arc::new(Semaphore::new(permits)));
        (Self { queue, room, held, refusals, questions: watch::Sender::new(0) }, waiting)
    }

    /// Waits for room. It gives up if the server needs an answer, which may be behind this message.
    pub async fn room_for(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let mut questions = self.questions.subscribe();
        tokio::select! {
            biased;
            room = self.room.clone().acquire_many_owned(size(bytes)) => room.ok(),
            _ = questions.wait_for(|open| *open > 0) => None,
        }
    }

    /// Room that keeps no other message waiting, if there is any.
    pub fn room_to_hold(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.held.clone().try_acquire_many_owned(size(bytes + HELD_BYTES)).ok()
    }

    pub async fn room_for_refusal(&self) -> Option<OwnedSemaphorePermit> {
        self.refusals.clone().acquire_owned().await.ok()
    }

    pub fn push(&self, waiting: Waiting) {
        _ = self.queue.send(waiting);
    }

    /// Waits until the server has all that is waiting.
    pub async fn emptied(&self) {
        drop(self.room.acquire_many(ROOM).await);
    }

    pub fn note_question(&self) {
        self.questions.send_modify(|open| *open += 1);
    }

    pub fn note_answer(&self) {
        self.questions.send_modify(|open| *open = open.saturating_sub(1));
    }
}
