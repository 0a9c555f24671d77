//! The growing wait before a server is tried again.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Pause {
    failures: u32,
}

impl Pause {
    /// What has worked for long starts with a clean record.
    pub fn note_run(&mut self, since: Instant) {
        if since.elapsed() > LONGEST {
            self.failures = 0;
        }
    }

    pub fn is_first(&self) -> bool {
        self.failures == 0
    }

    pub async fn wait(&mut self) {
        sleep(FIRST.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST)).await;
        self.failures = self.failures.saturating_add(1);
    }
}
