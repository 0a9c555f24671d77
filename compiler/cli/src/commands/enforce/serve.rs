use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gatewright_core::ir::Policy;
use gatewright_gateway::serve::{self, Settings, Specs, TOKEN_VARIABLE};
use walkdir::WalkDir;

use super::{LimitArguments, Status, policies};
use crate::{report, workspace};

#[derive(clap::Args)]
#[command(after_help = format!("Any address but loopback needs a bearer token, in {TOKEN_VARIABLE} or a file."))]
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
    #[command(flatten)]
    limits: LimitArguments,
}

struct OnDisk(PathBuf);

impl Specs for OnDisk {
    fn fingerprint(&self) -> u64 {
        let entries = WalkDir::new(&self.0).follow_links(true).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
        let files = entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| {
            *path == self.0
                || path.extension().is_some_and(|ending| {
                    ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
                })
        });
        let mut hasher = DefaultHasher::new();
        for path in files.chain(policies::possible_configs(&self.0)) {
            let file = path.metadata().ok().filter(std::fs::Metadata::is_file);
            // Unlike the time of modification, that of the last change cannot be set back.
            (path, file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
                .hash(&mut hasher);
        }
        hasher.finish()
    }

    fn load(&self) -> Result<Vec<Policy>> {
        let project = workspace::load(&self.0)?;
        if project.has_errors() {
            report::diagnostics(&project.diagnostics)?;
        }
        ensure!(!project.has_errors(), "the specs have {}", report::tally(&project.diagnostics));
        Ok(project.policies)
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let token = match &arguments.token_file {
        Some(file) => {
            Some(std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?)
        }
        None => std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into_owned()),
    };
    let specs = OnDisk(arguments.path);
    let (fingerprint, project) = (specs.fingerprint(), workspace::load(&specs.0)?);
    if project.has_errors() {
        return report::errors(&project.diagnostics, report::Format::Text);
    }
    let settings = Settings { address: arguments.addr, token, limits: arguments.limits.into() };
    serve::run(settings, project.policies, specs, fingerprint).map(|()| Status::Fine)
}
