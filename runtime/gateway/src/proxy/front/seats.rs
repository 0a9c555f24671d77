//! The sessions of HTTP clients: whose they are, how many there may be, and when they expire.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gatewright_mcp::headers::SESSION;
use hyper::{HeaderMap, StatusCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::STOPPING;
use crate::enforce::Caller;
use crate::http::Refusal;
use crate::proxy::call::{Outgoing, QUEUE};
use crate::proxy::connection::{Connection, Entrance};
use crate::{locked, note};

const IDLE_TIME: Duration = Duration::from_secs(30 * 60);
const SWEEP: Duration = Duration::from_secs(1);
/// How many of a session's messages are judged at once. More would let a server that has stopped reading
/// tie up the memory of all sessions.
const TURNS: usize = 16;

#[derive(Clone)]
pub struct Seat {
    pub session: Arc<Connection>,
    /// The server's messages that belong to no call.
    pub stream: Arc<tokio::sync::Mutex<mpsc::Receiver<Outgoing>>>,
    turns: Arc<Semaphore>,
}

impl Seat {
    pub async fn turn(&self, patience: Duration) -> Result<OwnedSemaphorePermit, Refusal> {
        let turn = timeout(patience, self.turns.clone().acquire_owned()).await;
        turn.ok()
            .and_then(Result::ok)
            .ok_or_else(|| unavailable("too many messages are waiting for the server"))
    }

    /// How long nobody has used it.
    fn idle_time(&self) -> Option<Duration> {
        self.session.idle_time().filter(|_| self.stream.try_lock().is_ok())
    }
}

/// By identity and session id, so that nobody finds another's.
type Table = HashMap<(Option<String>, Option<String>), Seat>;

pub struct Seats {
    entrance: Entrance,
    /// None once the proxy is stopping.
    table: Mutex<Option<Table>>,
    max: usize,
    /// A session keeps its place until its server has gone, which is some time after it has ended.
    places: Arc<Semaphore>,
}

fn unavailable(cause: &str) -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, cause.into())
}

impl Seats {
    pub fn new(entrance: Entrance, max: usize) -> Self {
        Self { entrance, table: Mutex::new(Some(Table::new())), max, places: Arc::new(Semaphore::new(max)) }
    }

    /// The caller's session that the request names, or the one for requests that name none.
    pub fn find(&self, caller: &Caller, headers: &HeaderMap) -> Result<Seat, Refusal> {
        let id = headers.get(SESSION).map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
        self.live(caller, id)?.ok_or((StatusCode::NOT_FOUND, "there is no such session".into()))
    }

    fn live(&self, caller: &Caller, id: Option<String>) -> Result<Option<Seat>, Refusal> {
        let table = locked(&self.table);
        let seat = table.as_ref().ok_or_else(|| unavailable(STOPPING))?.get(&(caller.sub.clone(), id));
        Ok(seat.filter(|seat| seat.session.ending().is_none()).cloned())
    }

    /// A new session, or if `is_shared` the one for all of the caller's requests that name none.
    pub async fn open(&self, caller: &Arc<Caller>, is_shared: bool) -> Result<Arc<Connection>, Refusal> {
        let opening = async {
            loop {
                if let Some(session) = self.try_open(caller, is_shared)? {
                    return Ok(session);
                }
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(self.entrance.proxy.limits.patience, opening).await.unwrap_or_else(|_| Err(too_many()))
    }

    /// None if a place will be free once a server has gone.
    fn try_open(&self, caller: &Arc<Caller>, is_shared: bool) -> Result<Option<Arc<Connection>>, Refusal> {
        let mut table = locked(&self.table);
        let table = table.as_mut().ok_or_else(|| unavailable(STOPPING))?;
        let shared = table
            .get(&(caller.sub.clone(), None))
            .filter(|seat| is_shared && seat.session.ending().is_none());
        if let Some(seat) = shared {
            return Ok(Some(seat.session.clone()));
        }
        table.retain(|_, seat| seat.session.ending().is_none());
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            if table.len() >= self.max {
                // Many clients never end a session, so a caller's stalest one makes room.
                let own = table.iter().filter(|((sub, _), _)| *sub == caller.sub);
                let stalest =
                    own.filter_map(|(_, seat)| Some((seat.idle_time()?, seat))).max_by_key(|(idle, _)| *idle);
                stalest.ok_or_else(too_many)?.1.session.end("the session was idle");
            }
            return Ok(None);
        };
        let (sink, messages) = mpsc::channel(QUEUE);
        let session = Connection::open(&self.entrance, caller.clone(), (!is_shared).then_some(sink));
        let session = session.map_err(|error| {
            note(format_args!("{error:#}"));
            (StatusCode::BAD_GATEWAY, "the server cannot be started".to_owned())
        })?;
        let held = session.clone();
        tokio::spawn(async move {
            held.released().await;
            drop(place);
        });
        let seat = Seat {
            session: session.clone(),
            stream: Arc::new(messages.into()),
            turns: Arc::new(Semaphore::new(TURNS)),
        };
        table.insert((caller.sub.clone(), (!is_shared).then(|| session.id.clone())), seat);
        Ok(Some(session))
    }

    /// Ends idle sessions, for ever.
    pub async fn expire(&self) {
        loop {
            sleep(SWEEP).await;
            let mut seats = Vec::new();
            if let Some(table) = &mut *locked(&self.table) {
                table.retain(|_, seat| seat.session.ending().is_none());
                seats.extend(table.values().cloned());
            }
            for seat in seats {
                if seat.idle_time().is_some_and(|idle| idle > IDLE_TIME) {
                    seat.session.end("the session was idle");
                }
                // Messages for a stream that the client may never open give way to answers.
                if self.entrance.proxy.limits.budget.replies.is_short()
                    && let Ok(mut unread) = seat.stream.try_lock()
                {
                    while unread.try_recv().is_ok() {}
                }
            }
        }
    }

    /// Refuses sessions from here on, and gives those that there are.
    pub fn close(&self) -> Vec<Arc<Connection>> {
        locked(&self.table).take().unwrap_or_default().into_values().map(|seat| seat.session).collect()
    }
}

fn too_many() -> Refusal {
    unavailable("there are too many sessions")
}
