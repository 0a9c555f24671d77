use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gatewright_analysis::fit::{Gateway, Target};
use gatewright_core::Project;
use gatewright_gateway::serve::{self, Loaded, Settings, Specs, TOKEN_VARIABLE};
use walkdir::WalkDir;

use super::tls::TlsArguments;
use super::{LimitArguments, Status, policies};
use crate::{report, workspace};

#[derive(clap::Args)]
#[command(after_help = format!("Any address but loopback needs a bearer token, in {TOKEN_VARIABLE} or a file, or else --tls-client-ca."))]
pub struct Arguments {
    /// A spec, or a folder of them. Changes are picked up
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Where to listen
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8181")]
    addr: String,
    /// A file with the bearer token that requests must carry
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Have the gateways' entry points ask only the policies of this pipeline
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// For Kong: take the authenticated consumer's tags for its groups
    #[arg(long)]
    consumer_tags: bool,
    #[command(flatten)]
    tls: TlsArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

struct OnDisk {
    path: PathBuf,
    pipeline: Option<String>,
    consumer_tags: bool,
}

impl OnDisk {
    fn prepare(&self, project: Project) -> Result<Loaded> {
        let wanted = self.pipeline.as_deref().map(policies::pipeline_id);
        let chosen = policies::select(&project, wanted.as_deref())?;
        let asked: Vec<_> =
            chosen.iter().flat_map(|policy| policy.spec_ids()).filter_map(|id| project.policy(id)).collect();
        let consumer_tags = self.consumer_tags;
        let gateways = [
            Gateway::Envoy,
            Gateway::Kong { consumer_tags },
            Gateway::ContextForgePdp,
            Gateway::ContextForgeFilter,
        ];
        let gaps = gateways.map(|gateway| {
            let gaps = Target { gateway, denies_rewrites: true }.fit(&asked);
            (gateway.entry_points()[0].to_owned(), gaps.into_iter().map(|gap| gap.message).collect())
        });
        Ok(Loaded {
            policies: project
                .policies
                .iter()
                .flat_map(|policy| policy.with_companion())
                .map(|policy| policy.interpreter().clone())
                .collect(),
            for_adapters: asked
                .iter()
                .flat_map(|policy| policy.with_companion())
                .map(|policy| policy.id())
                .collect(),
            consumer_tags,
            gaps: gaps.into(),
        })
    }
}

impl Specs for OnDisk {
    fn fingerprint(&self) -> u64 {
        let entries = WalkDir::new(&self.path).follow_links(true).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
        let files = entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| {
            *path == self.path
                || path.extension().is_some_and(|ending| {
                    ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
                })
        });
        let mut hasher = DefaultHasher::new();
        for path in files.chain(workspace::inputs(&self.path).unwrap_or_default()) {
            let file = path.metadata().ok().filter(std::fs::Metadata::is_file);
            // Unlike the time of modification, that of the last change cannot be set back.
            (path, file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
                .hash(&mut hasher);
        }
        hasher.finish()
    }

    fn load(&self) -> Result<Loaded> {
        let project = workspace::load(&self.path)?;
        if project.has_errors() {
            report::diagnostics(&project.diagnostics)?;
        }
        ensure!(!project.has_errors(), "the specs have {}", report::tally(&project.diagnostics));
        self.prepare(project)
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let token = match &arguments.token_file {
        Some(file) => {
            Some(std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?)
        }
        None => std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into_owned()),
    };
    let specs =
        OnDisk { path: arguments.path, pipeline: arguments.pipeline, consumer_tags: arguments.consumer_tags };
    let (fingerprint, project) = (specs.fingerprint(), workspace::load(&specs.path)?);
    if project.has_errors() {
        return report::errors(&project.diagnostics, report::Format::Text);
    }
    let settings = Settings {
        address: arguments.addr,
        token,
        tls: arguments.tls.load()?,
        limits: arguments.limits.for_serve()?,
    };
    serve::run(settings, specs.prepare(project)?, specs, fingerprint).map(|()| Status::Fine)
}
