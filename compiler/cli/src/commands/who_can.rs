use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use gatewright_analysis::access::{Access, Cause, Judge, Ruling};
use gatewright_analysis::who_can::{self, Survey};
use gatewright_core::assertion::Subject;
use gatewright_core::describe::{self, code, one_line};
use gatewright_core::{CompiledPolicy, Project};
use gatewright_policy::{Action, Condition, Direction};
use serde_json::{Value, json};

use super::Status;
use crate::report::{self, Format, Report};
use crate::workspace;

/// Stands for a tool that no spec names.
const UNLISTED: &str = "zq";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("subject").args(["policy", "app", "pipeline"])))]
pub struct Arguments {
    /// The tool's name, as the gateway sends it
    tool: String,
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Answer for this policy alone
    #[arg(long, value_name = "APP/NAME")]
    policy: Option<String>,
    /// Answer for this app's policies together [default: each app that lists the tool, or else all]
    #[arg(long)]
    app: Option<String>,
    /// Answer for this pipeline
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let project = workspace::load(&arguments.path)?;
    if project.has_errors() {
        return report::errors(&project.diagnostics, arguments.format);
    }
    let (mut texts, mut answers) = (Vec::new(), Vec::new());
    for (subject, judge) in subjects(arguments, &project)? {
        let survey = who_can::survey(&judge.tool(&arguments.tool));
        texts.push(as_text(&arguments.tool, &subject, &survey));
        answers.push(as_json(&subject, &survey));
    }
    let details = json!({"tool": arguments.tool, "answers": answers});
    Report { diagnostics: &[], summary: texts.join("\n\n"), details }.print(arguments.format, true)
}

fn subjects(arguments: &Arguments, project: &Project) -> Result<Vec<(Subject, Judge)>> {
    let Arguments { policy, app, pipeline, tool, .. } = arguments;
    let chosen = policy.clone().map(Subject::Policy).or(app.clone().map(Subject::App));
    if let Some(subject) = chosen.or(pipeline.clone().map(Subject::Pipeline)) {
        let policies =
            subject.find(&project.policies).map_err(|[message, hint]| anyhow!("{message}: {hint}"))?;
        return Ok(vec![(subject, Judge::new(&policies))]);
    }
    let of_app = |specs: &[CompiledPolicy]| {
        let is_one_spec = arguments.path.is_file();
        let subject =
            if is_one_spec { Subject::Policy(specs[0].id()) } else { Subject::App(specs[0].app.clone()) };
        (subject, Judge::new(&Vec::from_iter(specs)))
    };
    let apps = project.policies.chunk_by(|a, b| a.app == b.app).filter(|specs| !specs[0].is_pipeline());
    // A rule that covers a made-up name too says nothing of which app the tool belongs to.
    let lists_tool = |(_, judge): &(Subject, Judge)| {
        let general: HashSet<_> = judge.tool(UNLISTED).rules().map(|(_, rule)| &rule.id).collect();
        judge.tool(tool).rules().any(|(_, rule)| !general.contains(&rule.id))
    };
    let (listing, others): (Vec<_>, Vec<_>) = apps.map(of_app).partition(lists_tool);
    Ok(if listing.is_empty() { others } else { listing })
}

/// Its name in JSON, and its words.
fn names(access: Access) -> (&'static str, &'static str) {
    match access {
        Access::Yes => ("always", "always allowed"),
        Access::Edited => ("edited", "allowed, and may be edited"),
        Access::Depends => ("depends", "depends on the call"),
        Access::Held => ("approval", "allowed only with an approval"),
        Access::No => ("never", "never allowed"),
    }
}

fn condition(cause: &Cause) -> Option<String> {
    // Where the state is unknown, another part of the rule denies.
    let parts = cause.condition.conjuncts().iter().filter(|part| **part != Condition::STATE_IS_KNOWN);
    let condition = Condition::all(parts.cloned());
    (!condition.is_always()).then(|| describe::condition(&condition).plain())
}

fn sentence(cause: &Cause) -> String {
    let noun = if cause.member.direction == Direction::Ingress { "call" } else { "response" };
    let effect = match &cause.rule.action {
        Action::Admit => format!("admits the {noun}"),
        Action::Deny { .. } => format!("denies the {noun}"),
        action @ (Action::Edit { .. } | Action::Hold(_) | Action::Record(_)) => {
            describe::action(action).plain()
        }
    };
    let condition = condition(cause).map(|condition| format!(" if {condition}")).unwrap_or_default();
    format!("{} {effect}{condition}", one_line(&cause.rule.id.to_string()))
}

fn as_text(tool: &str, subject: &Subject, survey: &Survey) -> String {
    let mut rows = Vec::<(Vec<String>, &Ruling)>::new();
    let has_groups = survey.callers.len() > 1;
    let callers = survey.callers.iter().map(|(groups, ruling)| match &groups[..] {
        [] if has_groups => ("in none of these groups".to_owned(), ruling),
        [] => ("in any group or none".to_owned(), ruling),
        _ => (
            format!("in {}", Vec::from_iter(groups.iter().map(|group| code(*group).plain())).join(" and ")),
            ruling,
        ),
    });
    let callers: Vec<_> = callers.chain([("without claims".to_owned(), &survey.anonymous)]).collect();
    for (caller, ruling) in callers {
        match rows.iter_mut().find(|(_, known)| *known == ruling) {
            Some((callers, _)) => callers.push(caller),
            None => rows.push((vec![caller], ruling)),
        }
    }
    rows.sort_by_key(|(_, ruling)| ruling.access);
    let mut lines = vec![format!("{}, under the {subject}", code(tool).plain())];
    for (callers, ruling) in rows {
        lines.push(format!("  A caller {}: {}", callers.join(", or "), names(ruling.access).1));
        lines.extend(ruling.causes.iter().map(|cause| format!("    {}", sentence(cause))));
        lines.extend(ruling.causes.is_empty().then(|| "    no tier or rule applies".to_owned()));
    }
    lines.extend(
        (survey.anyone.access == Access::No)
            .then(|| "  Nobody can call it, whatever their groups.".to_owned()),
    );
    lines.extend(
        survey
            .tried_up_to
            .map(|size| format!("  Callers in more than {size} of these groups were not tried.")),
    );
    lines.join("\n")
}

fn ruling_json(ruling: &Ruling) -> Value {
    let cause = |cause: &Cause| {
        let effect = match cause.rule.action {
            Action::Admit => "admit",
            Action::Deny { .. } => "deny",
            Action::Edit { .. } => "edit",
            Action::Hold(_) => "hold",
            Action::Record(_) => "record",
        };
        json!({
            "rule": cause.rule.id.to_string(),
            "direction": cause.member.direction.name(),
            "effect": effect,
            "condition": condition(cause),
            "file": cause.rule.position.file,
            "line": cause.rule.position.line,
        })
    };
    json!({"access": names(ruling.access).0, "rules": ruling.causes.iter().map(cause).collect::<Vec<_>>()})
}

fn as_json(subject: &Subject, survey: &Survey) -> Value {
    let caller = |(groups, ruling): &(Vec<&str>, Ruling)| {
        let mut object = ruling_json(ruling);
        object["groups"] = json!(groups);
        object
    };
    let (kind, name) = subject.parts();
    json!({
        kind: name,
        "anyone": names(survey.anyone.access).0,
        "callers": survey.callers.iter().map(caller).collect::<Vec<_>>(),
        "without_claims": ruling_json(&survey.anonymous),
        "tried_up_to": survey.tried_up_to,
    })
}
