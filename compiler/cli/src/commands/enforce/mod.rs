//! The commands that enforce policies on live traffic, and that read the audit log.

mod audit;
mod policies;
mod proxy;
mod scan;
mod serve;

use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use gatewright_gateway::Limits;

use super::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer a gateway's requests as OPA's Data API would
    Serve(serve::Arguments),
    /// Stand before an MCP server and enforce policies on all that passes
    Proxy(Box<proxy::Arguments>),
    /// Verify and read the proxy's audit log
    #[command(subcommand)]
    Audit(audit::Command),
}

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Proxy(arguments) => proxy::run(*arguments),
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
    /// The largest body or message
    #[arg(long, value_name = "BYTES", default_value_t = 16 << 20, value_parser = value_parser!(u32).range(1..=gatewright_eval::json::MAX_BYTES as i64))]
    max_bytes: u32,
    /// The most HTTP connections at once; others wait
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// How long an HTTP client may take over its headers, over its body, or to read on
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = seconds())]
    client_timeout: u64,
}

impl From<LimitArguments> for Limits {
    fn from(limits: LimitArguments) -> Self {
        Self {
            bytes: limits.max_bytes as usize,
            connections: limits.max_connections as usize,
            patience: Duration::from_secs(limits.client_timeout),
        }
    }
}
