//! The options for watching `serve` and the proxy.

use std::path::PathBuf;

use gatewright_gateway::observe::{Destination, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Metrics and logs")]
pub struct ObserveArguments {
    /// Also answer /metrics, /health and /ready here, without a token
    #[arg(long, visible_alias = "metrics-addr", value_name = "HOST:PORT")]
    admin_addr: Option<String>,
    /// Append the JSON line for each decision to this file, or write none [default: standard error]
    #[arg(long, value_name = "FILE|off")]
    decision_log: Option<PathBuf>,
}

impl ObserveArguments {
    pub fn settings(self) -> Settings {
        let decisions = match self.decision_log {
            None => Destination::StandardError,
            Some(path) if path.as_os_str() == "off" => Destination::Nowhere,
            Some(path) => Destination::File(path),
        };
        Settings { decisions, admin_address: self.admin_addr }
    }
}
