//! Finds out whether a command works, by starting it if no session has shown that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};
use gatewright_mcp::inquiry::Inquiry;
use tokio::sync::watch;
use tokio::time::timeout;

use super::listener::{Listener, Origin};
use super::process::{Command, Process};
use crate::Limits;
use crate::enforce::Policy;

/// A launcher such as npx may first download the server.
const PATIENCE: Duration = Duration::from_secs(60);

struct Trial {
    /// None until that is known.
    has_answered: watch::Sender<Option<bool>>,
    /// It masks the server's standard error, which tells the operator why it fails.
    policy: Arc<Policy>,
}

/// A server that `is_personal` may not work without a caller, so it only has to start.
pub async fn probe(
    command: &Arc<Command>,
    limits: &Limits,
    policy: Arc<Policy>,
    is_personal: bool,
) -> Result<()> {
    let record = &command.record;
    if !record.has_failed.load(Relaxed)
        && (record.has_spoken.load(Relaxed) || record.running.load(Relaxed) > 0)
    {
        return Ok(());
    }
    let (input, process) = Process::start(command.clone(), limits.clone(), PATIENCE)?;
    let trial = Arc::new(Trial { has_answered: watch::Sender::new(None), policy });
    let attended = trial.clone();
    tokio::spawn(async move { process.attend(&attended).await });
    input.send(Inquiry::default().opening()).await;
    _ = timeout(PATIENCE, trial.done()).await;
    trial.end(false);
    ensure!(is_personal || *trial.has_answered.borrow() == Some(true), "its command gives no answer");
    Ok(())
}

impl Trial {
    fn end(&self, has_answered: bool) {
        self.has_answered.send_modify(|known| _ = known.get_or_insert(has_answered));
    }
}

impl Listener for Trial {
    async fn receive(self: &Arc<Self>, bytes: &[u8], _: Option<Origin<'_>>) {
        if gatewright_mcp::message::may_be_response(bytes) {
            self.end(true);
        }
    }

    fn lose_answer(&self, _: &str) {}

    fn fail_call(&self, _: &str, _: &str) {}

    fn may_resume(&self, _: &str) -> bool {
        false
    }

    fn lose_server(&self, _: &str) {
        self.end(false);
    }

    async fn done(&self) {
        _ = self.has_answered.subscribe().wait_for(Option::is_some).await;
    }

    fn name(&self) -> Option<&str> {
        Some("on trial")
    }

    fn mask(&self, text: &str) -> String {
        self.policy.scrubber.text(text)
    }
}
