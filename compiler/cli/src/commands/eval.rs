use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use gatewright_eval::Context;
use gatewright_policy::Millis;

use super::Status;
use crate::documents::Documents;
use crate::{report, workspace};

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec file, or the `app/name` of a policy in `specs`
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    spec: PathBuf,
    /// Use this pipeline of the folder's gatewright.yaml
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// Add `explain`: what each tier and rule made of the call
    #[arg(long)]
    explain: bool,
    /// Decide as at this date or time [default: the system's clock]
    #[arg(long, value_name = "TIME", value_parser = super::instant)]
    now: Option<Millis>,
    /// Decisions are always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let policy = match workspace::load_policy(&arguments.spec, arguments.pipeline.as_deref())? {
        Ok(policy) => policy,
        Err(project) => return report::diagnostics(&project.diagnostics).map(|()| Status::Findings),
    };
    let context = arguments.now.map(Context::at).unwrap_or_default();
    let remembers =
        policy.rule_needing_state().is_some() || policy.all_enforced().rule_needing_approval().is_some();
    let decide = |input: &[u8]| {
        let context = if remembers { context.clone().as_stated_in(input) } else { context.clone() };
        if !arguments.explain {
            return Ok(policy.interpreter().in_context(context).judge(input)?.into_json());
        }
        let explanation = policy.explain(input, context)?;
        let decision = explanation.judgement.into_json();
        Ok(format!(
            "{},\"explain\":{}}}",
            &decision[..decision.len() - 1],
            serde_json::json!(explanation.remarks)
        ))
    };
    let mut documents = Documents::new(std::io::stdin().lock());
    let mut out = BufWriter::new(std::io::stdout().lock());
    while let Some(decision) = documents.next(decide)? {
        writeln!(out, "{decision}")?;
        // A caller may be waiting for this answer before it sends the next input.
        if documents.is_drained() {
            out.flush()?;
        }
    }
    out.flush()?;
    Ok(Status::Fine)
}
