//! Which lists have changed since a client was last told.

use gatewright_mcp::changes::List;
use tokio::sync::watch;

/// How often each of [`List::ALL`] has changed. A slow client is told once of many changes.
type Counts = [u64; List::ALL.len()];

/// For one client.
#[derive(Clone)]
pub struct Changes {
    own: watch::Sender<Counts>,
    reloads: watch::Sender<()>,
}

pub struct Follower {
    own: watch::Receiver<Counts>,
    seen: Counts,
    reloads: watch::Receiver<()>,
}

impl Changes {
    /// New policies may change every list.
    pub fn new(reloads: &watch::Sender<()>) -> Self {
        Self { own: watch::Sender::default(), reloads: reloads.clone() }
    }

    pub fn tell(&self, lists: &[List]) {
        self.own.send_modify(|counts| lists.iter().for_each(|list| counts[*list as usize] += 1));
    }

    pub fn follow(&self) -> Follower {
        let own = self.own.subscribe();
        let seen = *own.borrow();
        Follower { own, seen, reloads: self.reloads.subscribe() }
    }
}

impl Follower {
    pub async fn next(&mut self) -> Vec<List> {
        tokio::select! {
            Ok(()) = self.reloads.changed() => List::ALL.into(),
            Ok(()) = self.own.changed() => {
                let before = std::mem::replace(&mut self.seen, *self.own.borrow_and_update());
                List::ALL.into_iter().filter(|list| before[*list as usize] != self.seen[*list as usize]).collect()
            }
            else => std::future::pending().await,
        }
    }
}
