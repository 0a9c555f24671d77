//! Answers one event of an agent's hook, or prints the settings that install the hook.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gatewright_analysis::fit::Demands;
use gatewright_eval::json::{Document, MAX_BYTES};
use gatewright_gateway::serve::claude_code::{Event, settings, unchecked};
use gatewright_gateway::serve::{Gate, Host, Identity, TOKEN_VARIABLE};
use serde_json::{Map, Value};

use super::hosts::{Told, abilities};
use super::policies::{self, Chosen};
use super::state::StateArguments;
use crate::report::{self, Status};

const PRINT_SETTINGS: &str = "--print-settings";
/// Claude Code shows the model a result whose hook it has had to end, so the hook gives up first.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Judge the PreToolUse or PostToolUse event on standard input
    ClaudeCode(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Spec files, folders of them, or the `app/name` of policies in `specs`, in the order they apply [default: specs]
    #[arg(value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Use this pipeline of gatewright.yaml, in `specs` or in the one folder named
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// Print the settings that make Claude Code run this command. On a terminal, this is the default
    #[arg(long, alias = "settings")]
    print_settings: bool,
    /// Print settings that ask `gatewright serve` at this address instead
    #[arg(long, value_name = "URL", requires = "print_settings", conflicts_with_all = ["specs", "pipeline", "subject", "groups", "claims"])]
    url: Option<String>,
    /// The user's name [default: the login name]
    #[arg(long, visible_alias = "sub", value_name = "NAME")]
    subject: Option<String>,
    /// The user's groups
    #[arg(long, visible_alias = "group", value_name = "A,B", value_delimiter = ',')]
    groups: Option<Vec<String>>,
    /// The user's other claims, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Map<String, Value>>(text))]
    claims: Option<Map<String, Value>>,
    #[command(flatten)]
    state: StateArguments,
}

pub fn run(Command::ClaudeCode(arguments): Command) -> Result<Status> {
    let wants_settings = arguments.print_settings || std::io::stdin().is_terminal();
    let text = if wants_settings { arguments.settings()? } else { arguments.answer_event()? };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(Status::Fine)
}

impl Arguments {
    /// A mistake in a spec is an error here, since only status 2 blocks a call.
    fn choose(&self) -> Result<Chosen> {
        policies::choose(&self.specs, self.pipeline.as_deref())?.or_else(|diagnostics| {
            report::diagnostics(&diagnostics)?;
            bail!("the specs have {}", report::tally(&diagnostics))
        })
    }

    fn settings(self) -> Result<String> {
        if let Some(url) = &self.url {
            ensure!(
                ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme)),
                "--url must start with http:// or https://"
            );
            return Ok(format!("{:#}", settings::for_server(url, TOKEN_VARIABLE)));
        }
        let Chosen { policy, projects, .. } = self.choose()?;
        let specs: Vec<_> = policy
            .spec_ids()
            .filter_map(|id| projects.iter().find_map(|project| project.policy(id)))
            .collect();
        report::diagnostics(&abilities(Host::ClaudeCode, Told::Claims).fit(&Demands::of(&specs), false))?;
        let own = std::env::args_os().skip(1).filter(|word| word != PRINT_SETTINGS && word != "--settings");
        let words = [std::env::current_dir()?.into(), std::env::current_exe()?.into()].into_iter().chain(own);
        let words: Option<Vec<_>> = words.map(|word| Some(settings::quoted(word.to_str()?))).collect();
        let words = words.context("the settings cannot hold a path or an argument that is not UTF-8")?;
        Ok(format!("{:#}", settings::for_command(&format!("cd {} && {}", words[0], words[1..].join(" ")))))
    }

    fn answer_event(self) -> Result<String> {
        let mut input = Vec::new();
        std::io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut input)?;
        let document = Document::parse(&input).context("cannot read the event on standard input")?;
        let event = Event::read(document.root())?;
        std::thread::spawn(|| {
            std::thread::sleep(PATIENCE);
            anstream::eprintln!("error: there was no decision within {PATIENCE:?}");
            std::process::exit(2);
        });
        match self.answer(&event) {
            Err(error) if matches!(event, Event::After(..)) => {
                report::failure(&error);
                Ok(unchecked())
            }
            answer => answer,
        }
    }

    fn answer(self, event: &Event) -> Result<String> {
        let chosen = self.choose()?;
        let memory = self.state.memory()?;
        let gate = Gate::new(Host::ClaudeCode, chosen.stated()?.policy, memory.clone())?;
        let claims = self.claims.unwrap_or_default();
        let login = || std::env::var("USER").ok().filter(|_| !claims.contains_key("sub"));
        let groups = self.groups.map(|groups| groups.iter().map(|group| group.trim().to_owned()).collect());
        let caller = gate.caller(Identity { sub: self.subject.or_else(login), groups, claims });
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let answer = event.answer(&gate, &caller).await;
            memory.flush().await;
            Ok(answer)
        })
    }
}
