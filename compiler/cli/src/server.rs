//! Starts an MCP server, asks it for its tools, and stops it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use gatewright_analysis::inventory::Inventory;
use gatewright_core::Source;
use gatewright_core::diagnostic::quoted;
use gatewright_eval::json::{Document, MAX_BYTES};
use gatewright_mcp::inquiry::{Inquiry, Next};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// `npx` and `uvx` may have to download the server first.
const PATIENCE: Duration = Duration::from_secs(120);
/// What messages call the list, since it is in no file.
pub const LIST_NAME: &str = "the server's list";

/// Ends with all that it has started.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = i32::try_from(self.0.id()).map(|id| killpg(Pid::from_raw(id), Signal::SIGKILL));
        _ = self.0.wait();
    }
}

/// `command` is the program and its arguments. What it prints on standard error is shown.
pub fn inventory(command: &[String]) -> Result<Inventory> {
    let (program, arguments) = command.split_first().context("name the server's command after `--`")?;
    let started = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn();
    let mut server = Running(started.with_context(|| format!("cannot start {program}"))?);
    let (mut input, output) =
        server.0.stdin.take().zip(server.0.stdout.take()).context("the server has no pipes")?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(output.take(MAX_BYTES as u64))
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    let (mut inquiry, deadline) = (Inquiry::default(), Instant::now() + PATIENCE);
    let mut next = Next::Send(vec![inquiry.opening()]);
    while let Next::Send(messages) = &next {
        // A server that has gone is noticed when its output ends.
        _ = messages.iter().try_for_each(|message| writeln!(input, "{message}"));
        let line =
            lines.recv_timeout(deadline.saturating_duration_since(Instant::now())).map_err(|error| {
                match error {
                    RecvTimeoutError::Timeout => {
                        anyhow!("{program} did not list its tools within {} seconds", PATIENCE.as_secs())
                    }
                    RecvTimeoutError::Disconnected => {
                        anyhow!("{program} ended before it had listed its tools")
                    }
                }
            })?;
        // Some servers print a banner.
        next = Document::parse(&line).map_or(Next::Send(Vec::new()), |message| inquiry.hear(message.root()));
    }
    if let Next::Failed(cause) = next {
        bail!("{program} refused to list its tools: {}", quoted(&cause));
    }
    // Messages quote the list by its lines.
    let spread = |page: &String| {
        serde_json::from_str::<serde_json::Value>(page).map_or(page.clone(), |page| format!("{page:#}\n"))
    };
    Inventory::read(&Source::new(LIST_NAME, &String::from_iter(inquiry.pages.iter().map(spread))))
        .map_err(|error| anyhow!("{program}: {}", error.message))
}
