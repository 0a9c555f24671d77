//! Shows on standard error how far a long search has come.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Progress {
    total: usize,
    started: Instant,
    /// The cases that are done, and when that was last shown.
    state: Mutex<(usize, Instant)>,
    is_terminal: bool,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        let started = Instant::now();
        Self { total, started, state: Mutex::new((0, started)), is_terminal: std::io::stderr().is_terminal() }
    }

    /// A terminal has one line that is redrawn. A log gets a line every few seconds.
    pub fn advance(&self, cases: usize) {
        let Ok(mut state) = self.state.lock() else { return };
        state.0 += cases;
        if state.1.elapsed() >= Duration::from_millis(if self.is_terminal { 100 } else { 5000 }) {
            state.1 = Instant::now();
            let (start, end) = if self.is_terminal { ("\r", "") } else { ("", "\n") };
            _ = write!(std::io::stderr(), "{start}{} of {} cases{end}", state.0, self.total);
        }
    }

    pub fn clear(&self) {
        if self.is_terminal {
            _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }

    /// Clears the line, and returns the time taken.
    pub fn finish(&self) -> Duration {
        self.clear();
        self.started.elapsed()
    }
}
