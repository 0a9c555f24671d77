//! Prints a server's standard error, masked as if it had come in one piece.

use std::sync::{Arc, LazyLock, Mutex};

use regex_automata::meta::Regex;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::task::spawn_blocking;

use super::multiline::{DECORATED_KEY, Patterns, Tracker, byte_syntax};
use crate::budget::{Cost, Share};
use crate::{locked, note};

/// More than this is withheld if it cannot be cut.
const MAX_HELD: usize = 256 << 10;
/// How far back a label or a key can stand from its value.
const CONTEXT: usize = 1 << 10;
const WITHHELD: &str = "(withheld: it cannot be checked)";

pub async fn print(
    errors: impl AsyncRead + Unpin,
    label: String,
    patterns: Arc<Mutex<Patterns>>,
    share: Share,
    mask: impl Fn(&str) -> String + Send + 'static,
) {
    let tracker = Tracker::new(locked(&patterns).clone());
    let mut printer =
        Printer { label, tracker, mask, held: Vec::new(), is_withholding: false, context: String::new() };
    let mut errors = BufReader::with_capacity(32 << 10, errors);
    loop {
        let chunk = errors.fill_buf().await.unwrap_or_default().to_vec();
        errors.consume(chunk.len());
        let is_last = chunk.is_empty();
        let _work = share.work(Cost::at_most(CONTEXT + printer.held.len() + chunk.len())).await;
        // Off the thread that carries the calls, since masking and printing can both take long.
        let newest = locked(&patterns).clone();
        let printed = spawn_blocking(move || {
            printer.tracker.switch_to(newest, &printer.held);
            if is_last {
                printer.release()
            } else {
                printer.read(&chunk)
            }
            printer
        });
        match printed.await {
            Ok(going_on) if !is_last => printer = going_on,
            _ => return,
        }
    }
}

struct Printer<M> {
    label: String,
    tracker: Tracker,
    mask: M,
    /// What has come since the last cut. If that was too much, only its end.
    held: Vec<u8>,
    is_withholding: bool,
    /// The end of what came before that.
    context: String,
}

impl<M: Fn(&str) -> String> Printer<M> {
    fn read(&mut self, chunk: &[u8]) {
        let (cuts, mut start) = (self.tracker.cuts(chunk), 0);
        // The first cut ends what is being withheld, and the last is as far as can be printed.
        for &cut in cuts.first().filter(|_| self.is_withholding).into_iter().chain(cuts.last()) {
            self.held.extend_from_slice(&chunk[start..cut]);
            self.release();
            start = cut;
        }
        self.held.extend_from_slice(&chunk[start..]);
        if self.held.len() > MAX_HELD {
            self.held.drain(..self.held.len() - CONTEXT);
            if !std::mem::replace(&mut self.is_withholding, true) {
                note(format_args!("{}: {WITHHELD}", self.label));
            }
        }
    }

    fn release(&mut self) {
        if self.held.is_empty() {
            return;
        }
        let mut text = String::from_utf8_lossy(&std::mem::take(&mut self.held)).into_owned();
        text.extend((!text.ends_with('\n')).then_some('\n'));
        let text = without_decorated_keys(&text);
        let whole = format!("{}{text}", self.context);
        if !std::mem::take(&mut self.is_withholding) {
            let masked = self.masked_after_context(&whole, &text).unwrap_or_else(|| WITHHELD.to_owned());
            // A line can be JSON on its own, with keys that label its values.
            for line in masked.lines().filter(|line| !line.trim().is_empty()) {
                note(format_args!("{}: {}", self.label, (self.mask)(line)));
            }
        }
        self.context = whole[whole.floor_char_boundary(whole.len().saturating_sub(CONTEXT))..].to_owned();
    }

    /// What masking makes of `text` at the end of `whole`, if that can be told from what it makes of the rest.
    fn masked_after_context(&self, whole: &str, text: &str) -> Option<String> {
        let (before, masked) = ((self.mask)(&self.context), (self.mask)(whole));
        if let Some(rest) = masked.strip_prefix(&before) {
            return Some(rest.to_owned());
        }
        let (lines, skipped) = (masked.lines().collect::<Vec<_>>(), before.lines().count());
        (lines.len() == skipped + text.lines().count()).then(|| lines[skipped..].join("\n"))
    }
}

/// Puts a token between the first and the last line of each.
fn without_decorated_keys(text: &str) -> String {
    #[expect(clippy::expect_used, reason = "the pattern is fixed")]
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::builder().syntax(byte_syntax()).build(DECORATED_KEY).expect("a valid pattern")
    });
    let (mut kept, mut position) = (String::new(), 0);
    for key in KEY.captures_iter(text) {
        if let Some((start, last)) = key.get_group(1).zip(key.get_group(2)) {
            kept += &text[position..start.end];
            kept += "[REDACTED-PRIVATE-KEY]\n";
            position = if text[last].contains("-----END") { last.start } else { last.end };
        }
    }
    kept + &text[position..]
}
