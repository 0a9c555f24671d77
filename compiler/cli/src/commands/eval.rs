use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use gatewright_eval::json::Document;
use gatewright_eval::{Call, Context, Memory};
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
    /// Keep each caller's limits and marks from one input to the next, starting with none
    #[arg(long)]
    remember: bool,
    /// Decisions are always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let policy = match workspace::load_policy(&arguments.spec, arguments.pipeline.as_deref())? {
        Ok(policy) => policy,
        Err(project) => return report::diagnostics(&project.diagnostics).map(|()| Status::Findings),
    };
    let is_stated =
        policy.rule_needing_state().is_some() || policy.all_enforced().rule_needing_approval().is_some();
    let callers = RefCell::new(HashMap::<_, Memory>::new());
    let decide = |input: &[u8]| {
        let mut context = arguments.now.map(Context::at).unwrap_or_default();
        if is_stated {
            context = context.as_stated_in(input);
        }
        let mut callers = callers.borrow_mut();
        let memory =
            arguments.remember.then(|| caller(input)).flatten().map(|sub| callers.entry(sub).or_default());
        if let Some(memory) = &memory {
            context = context.with_state(memory.to_json());
        }
        let (judgement, remarks) = match arguments.explain {
            true => policy.explain(input, context).map(|own| (own.judgement, Some(own.remarks)))?,
            false => (policy.interpreter().in_context(context).judge(input)?, None),
        };
        memory.into_iter().for_each(|memory| memory.store(judgement.writes.clone()));
        let decision = judgement.into_json();
        Ok(match remarks {
            Some(remarks) => {
                format!("{},\"explain\":{}}}", &decision[..decision.len() - 1], serde_json::json!(remarks))
            }
            None => decision,
        })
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

fn caller(input: &[u8]) -> Option<String> {
    Call::new(Document::parse(input).ok()?.root()).caller().map(String::from)
}
