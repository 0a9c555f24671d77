//! Loads the specs again when they change, or on SIGHUP.
//!
//! It polls, which also works where file events do not: in containers and on network folders.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use crate::note;
use crate::observe::Telemetry;

const POLL: Duration = Duration::from_millis(250);

/// Where policies come from.
pub struct Specs<T> {
    /// Gives a value that changes whenever `load` might give something else.
    pub fingerprint: Box<dyn Fn() -> u64 + Send>,
    /// The fingerprint from just before the specs in force were read.
    pub in_force: u64,
    pub load: Box<dyn Fn() -> Result<T> + Send>,
}

impl<T: 'static> Specs<T> {
    /// Hands `apply` each new set, for as long as the runtime runs. `apply` may block. It gives a few words about
    /// the set, or an error if it has changed nothing.
    pub fn watch(
        self,
        telemetry: Arc<Telemetry>,
        mut apply: impl FnMut(T) -> Result<String> + Send + 'static,
    ) -> Result<()> {
        let (mut hang_ups, (order, orders)) = (signal(SignalKind::hangup())?, mpsc::sync_channel(1));
        tokio::spawn(async move {
            while hang_ups.recv().await.is_some() {
                _ = order.try_send(());
            }
        });
        let watching = move || {
            let (mut tried, mut seen) = (self.in_force, self.in_force);
            loop {
                let is_ordered = match orders.recv_timeout(POLL) {
                    Err(mpsc::RecvTimeoutError::Disconnected) => return,
                    order => order.is_ok(),
                };
                let before = std::mem::replace(&mut seen, (self.fingerprint)());
                // Editors save in several steps, so a change must hold still first.
                if !is_ordered && (seen == tried || seen != before) {
                    continue;
                }
                let loaded = (self.load)();
                if (self.fingerprint)() != seen {
                    continue;
                }
                tried = seen;
                let applied = loaded.and_then(&mut apply);
                telemetry.metrics.count_reload(applied.is_err());
                match applied {
                    Ok(summary) => note(format_args!("reloaded ({summary})")),
                    Err(error) => note(format_args!("keeping the last good policies: {error:#}")),
                }
            }
        };
        Ok(std::thread::Builder::new().name("reload".into()).spawn(watching).map(drop)?)
    }
}
