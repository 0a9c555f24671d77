//! Lists and decides the calls that wait for approval.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use gatewright_gateway::approvals::{Person, Rejection, Request, approvers, name, timestamp};
use gatewright_mcp::json::array;
use serde_json::Map;

use super::state::Place;
use crate::report::{Format, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the calls that wait for approval
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Let a call run, once
    Approve(Answer),
    /// Refuse a call, or take back an approval that it has not used
    Deny(Answer),
}

#[derive(clap::Args)]
#[command(
    after_help = "Whoever can write to the state can decide, so the name and the groups are taken on trust."
)]
pub struct Answer {
    /// The request's id, as `list` prints it
    id: String,
    /// Your name, as the callers' tokens would give it in `sub` [default: your login name]
    #[arg(long, visible_aliases = ["sub", "as"], value_name = "NAME")]
    subject: Option<String>,
    /// Your groups, for a request that needs a member of one
    #[arg(long, visible_alias = "group", value_name = "A,B", value_delimiter = ',')]
    groups: Vec<String>,
    /// A note for the audit log. If you deny the call, its caller sees it too
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    place: Place,
}

fn described(request: &Request) -> String {
    let terms = format!(
        "Waits for {} until {} ({})",
        approvers(&request.by),
        timestamp(request.expires),
        request.rules.join(", ")
    );
    let lines = [terms].into_iter().chain(request.details()).map(|line| format!("  {line}\n"));
    format!("{}  {}\n{}", request.id, request.headline(), lines.collect::<String>())
}

fn list(place: &Place, format: Format) -> Result<Status> {
    let requests = place.visit(async |memory| memory.approvals().list(|_| true).await)?;
    let text = match format {
        Format::Json => format!("{{\"approvals\":{}}}\n", array(requests.iter().map(Request::to_json))),
        Format::Text if requests.is_empty() => "No call waits for approval.\n".to_owned(),
        Format::Text => Vec::from_iter(requests.iter().map(described)).join("\n"),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(Status::Fine)
}

fn decide(Answer { id, subject, groups, comment, place }: Answer, is_approved: bool) -> Result<Status> {
    let subject =
        subject.or_else(|| std::env::var("USER").ok()).context("say who you are, with --subject")?;
    ensure!(!subject.trim().is_empty(), "--subject is empty");
    let groups = groups.iter().map(|group| group.trim().to_owned()).collect();
    let person = Person { claims: Map::from_iter([("sub".into(), subject.clone().into())]), groups };
    let how = ("command", comment.as_deref());
    match place.visit(async |memory| memory.approvals().decide(&id, is_approved, &person, how).await)? {
        Ok(request) => {
            let verb = if is_approved { "Approved" } else { "Denied" };
            writeln!(std::io::stdout(), "{verb} {}: {}", request.id, request.headline())?;
            Ok(Status::Fine)
        }
        Err(rejection) => {
            anstream::eprintln!("error: cannot decide {}: {rejection}", name(&id));
            if matches!(rejection, Rejection::Forbidden(_)) {
                anstream::eprintln!("help: --subject and --groups say who you are");
            }
            Ok(Status::Findings)
        }
    }
}

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::List { place, format } => list(&place, format),
        Command::Approve(answer) => decide(answer, true),
        Command::Deny(answer) => decide(answer, false),
    }
}
