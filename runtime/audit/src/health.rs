//! Whether the writer can record calls, for those who must not wait for its disk to find out.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The longest that the writer may take over one group of records.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Health(Mutex<Status>);

#[derive(Default)]
struct Status {
    failure: Option<String>,
    busy_since: Option<Instant>,
}

impl Health {
    fn status(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_failure(&self, failure: Option<String>) {
        self.status().failure = failure;
    }

    pub fn set_busy_since(&self, start: Option<Instant>) {
        self.status().busy_since = start;
    }

    pub fn failure(&self, now: Instant) -> Option<String> {
        let status = self.status();
        let busy = status.busy_since.map(|start| now.duration_since(start)).filter(|busy| *busy > PATIENCE);
        status.failure.clone().or(busy.map(|busy| format!("a write has hung for {} seconds", busy.as_secs())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_hangs_is_a_failure_until_it_returns() {
        let (health, start) = (Health::default(), Instant::now());
        health.set_busy_since(Some(start));
        assert_eq!(health.failure(start + PATIENCE), None);
        assert_eq!(health.failure(start + 2 * PATIENCE).unwrap(), "a write has hung for 60 seconds");
        health.set_busy_since(None);
        assert_eq!(health.failure(start + 2 * PATIENCE), None);
    }
}
