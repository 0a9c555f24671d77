//! The commands that enforce policies on live traffic, and that read the audit log.

mod approvals;
mod audit;
mod hook;
mod hosts;
mod log;
mod observe;
mod policies;
mod proxy;
mod scan;
mod serve;
mod state;
mod tls;

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;
use gatewright_gateway::{Budget, Limits, SHARE_PER_BYTE};

use super::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer a gateway's requests as OPA's Data API would
    Serve(Box<serve::Arguments>),
    /// Stand before an MCP server and enforce policies on all that passes
    Proxy(Box<proxy::Arguments>),
    /// Enforce policies as a hook of a coding agent
    #[command(subcommand)]
    Hook(Box<hook::Command>),
    /// List, approve and deny the calls that wait for approval
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Show or clear a caller's limits and marks
    #[command(subcommand)]
    State(state::Command),
    /// Verify and read the proxy's audit log
    #[command(subcommand)]
    Audit(audit::Command),
}

pub fn run(command: Command) -> Result<Status> {
    if matches!(command, Command::Serve(_) | Command::Proxy(_))
        && let Err(error) = gatewright_gateway::restart_with_bounded_heap()
    {
        anstream::eprintln!("warning: freed memory may be kept, past --max-memory: {error}");
    }
    match command {
        Command::Serve(arguments) => serve::run(*arguments),
        Command::Proxy(arguments) => proxy::run(*arguments),
        Command::Hook(command) => hook::run(*command),
        Command::Approvals(command) => approvals::run(command),
        Command::State(command) => state::run(command),
        Command::Audit(command) => audit::run(command),
    }
}

/// Keeps every deadline within what a clock can hold.
fn seconds() -> clap::builder::RangedU64ValueParser {
    value_parser!(u64).range(1..=30 * 24 * 60 * 60)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArguments {
    /// The largest body or message [default: 16 MiB, or less if --max-memory is too small for that]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(1..=gatewright_eval::json::MAX_BYTES as i64))]
    max_bytes: Option<u32>,
    /// The most memory for messages in flight [default: 64 times --max-bytes in serve, 128 times in the proxy]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u64).range(32 << 20..=1 << 46))]
    max_memory: Option<u64>,
    /// The most HTTP connections at once; others wait
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// How long an HTTP client may take over its headers, over its body, or to read on, and may wait for memory
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = seconds())]
    client_timeout: u64,
}

impl LimitArguments {
    fn for_serve(&self) -> Result<Limits> {
        self.limits(1, Budget::one_way)
    }

    fn for_proxy(&self) -> Result<Limits> {
        self.limits(2, Budget::two_way)
    }

    fn limits(&self, shares: usize, budget: fn(usize) -> Budget) -> Result<Limits> {
        const USUAL_BYTES: usize = 16 << 20;
        const LEAST_DEFAULT_SHARE: usize = 64 << 20;
        let share = self.max_memory.map(|memory| usize::try_from(memory).unwrap_or(usize::MAX) / shares);
        let fitting = share.map_or(usize::MAX, |share| share / SHARE_PER_BYTE);
        let bytes = self.max_bytes.map_or(USUAL_BYTES.min(fitting), |bytes| bytes as usize);
        ensure!(
            bytes <= fitting,
            "--max-bytes {bytes} needs a --max-memory of at least {}",
            bytes * SHARE_PER_BYTE * shares
        );
        Ok(Limits {
            bytes,
            connections: self.max_connections as usize,
            patience: Duration::from_secs(self.client_timeout),
            budget: budget(share.unwrap_or(LEAST_DEFAULT_SHARE.max(bytes * SHARE_PER_BYTE))),
        })
    }
}
