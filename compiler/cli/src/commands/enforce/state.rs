//! Where the state is, and the commands that show and clear it.

use std::time::Duration;

use anyhow::Result;
use gatewright_gateway::approvals::{Settings, name, timestamp, visible};
use gatewright_gateway::state::{ADDRESS_VARIABLE, Address, Memory, TOKEN_VARIABLE, WEBHOOK_VARIABLE};
use serde_json::{Value, json};

use crate::report::{Format, Report, Status, count};

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

#[derive(clap::Args)]
pub struct Place {
    /// Where limits, marks and approvals are kept: an SQLite file, or Valkey or Redis at redis://HOST [default: GATEWRIGHT_STATE, or else a file in the user's data folder]
    #[arg(long, value_name = "FILE|URL")]
    state: Option<String>,
}

impl Place {
    fn memory(&self, settings: Settings) -> Result<Memory> {
        let address = self.state.clone().or_else(|| variable(ADDRESS_VARIABLE));
        Memory::new(address.as_deref().map_or(Ok(Address::DataFolder), Address::parse)?, settings)
    }

    /// Works on the state that a proxy or a server keeps.
    pub fn visit<T>(&self, work: impl AsyncFnOnce(&Memory) -> Result<T>) -> Result<T> {
        let memory = self.memory(Settings::default())?;
        memory.expect_existing()?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work(&memory))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "State and approvals")]
pub struct StateArguments {
    #[command(flatten)]
    place: Place,
    /// How long a call waits for approval before it is denied. Many clients give up after 60
    #[arg(long, value_name = "SECONDS", default_value_t = 50, value_parser = clap::value_parser!(u64).range(..=86_400))]
    approval_timeout: u64,
    /// Post each request for approval here [default: GATEWRIGHT_APPROVAL_WEBHOOK]
    #[arg(long, value_name = "URL")]
    approval_webhook: Option<String>,
}

impl StateArguments {
    pub fn memory(&self) -> Result<Memory> {
        self.place.memory(Settings {
            wait: Duration::from_secs(self.approval_timeout),
            webhook: self.approval_webhook.clone().or_else(|| variable(WEBHOOK_VARIABLE)),
            token: variable(TOKEN_VARIABLE),
        })
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a caller's counters and marks
    Show(Whose),
    /// Forget a caller's counters and marks
    Clear {
        #[command(flatten)]
        whose: Whose,
        /// Forget only this one, named as `show` prints it
        key: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Whose {
    /// The caller's `sub`, or the proxy's --subject
    subject: String,
    #[command(flatten)]
    place: Place,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(command: Command) -> Result<Status> {
    let (summary, details, format) = match command {
        Command::Show(Whose { subject, place, format }) => {
            let values = place.visit(async |memory| memory.values(&subject).await)?;
            let mut lines = Vec::from_iter(
                values
                    .iter()
                    .map(|(key, _, expires)| format!("{}  until {}", visible(key), timestamp(*expires))),
            );
            lines.push(format!("{} for {}", count(values.len(), "entry"), name(&subject)));
            let entry = |(key, value, expires): &(String, String, _)| {
                Ok(json!({"key": key, "value": value.parse::<Value>()?, "expires": timestamp(*expires)}))
            };
            (
                lines.join("\n"),
                json!({"state": values.iter().map(entry).collect::<Result<Vec<_>>>()?}),
                format,
            )
        }
        Command::Clear { whose: Whose { subject, place, format }, key } => {
            let cleared = place.visit(async |memory| memory.clear(&subject, key.as_deref()).await)?;
            (
                format!("Cleared {} for {}", count(cleared, "entry"), name(&subject)),
                json!({"cleared": cleared}),
                format,
            )
        }
    };
    Report { diagnostics: &[], summary, details }.print(format, true)
}
