use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use gatewright_analysis::fit::{Gateway, Target};
use gatewright_analysis::stateless;
use gatewright_core::Project;
use gatewright_core::{CompiledPolicy, PIPELINES};
use gatewright_publish::bundle::{Bundle, Signer};
use serde_json::json;

use super::Status;
use crate::report::{self, Format, Report, count};
use crate::{stage, workspace};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum For {
    /// ext_authz with opa-envoy-plugin, also for agentgateway and Envoy AI Gateway
    #[value(alias = "agentgateway", alias = "envoy-ai-gateway")]
    Envoy,
    /// Kong's `opa` plugin
    Kong,
    /// Both of ContextForge's OPA plugins, side by side
    Contextforge,
    /// ContextForge's unified_pdp alone
    ContextforgePdp,
    /// ContextForge's OPAPluginFilter alone
    ContextforgeFilter,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OnTransform {
    /// Do not build the bundle
    Fail,
    /// Deny each call that the rule would rewrite
    Deny,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or a folder of specs
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// The file to write
    #[arg(long, value_name = "FILE.tar.gz")]
    out: PathBuf,
    /// Pack only this `app/name`, or this app's policies. Repeat it for more
    #[arg(long, value_name = "ID")]
    policy: Vec<String>,
    /// Pack only this pipeline. Repeat it for more
    #[arg(long, value_name = "NAME")]
    pipeline: Vec<String>,
    /// Add an adapter that asks every packed policy for this gateway
    #[arg(long = "for", value_enum, value_name = "GATEWAY")]
    gateway: Option<For>,
    /// What to do about a rule that rewrites, which these gateways cannot do [default: fail]
    #[arg(long, value_enum, value_name = "WHAT", requires = "gateway")]
    on_transform: Option<OnTransform>,
    /// For Kong: take the authenticated consumer's tags for its groups
    #[arg(long)]
    consumer_tags: bool,
    /// The manifest's revision [default: a hash of the content]
    #[arg(long, value_name = "TEXT")]
    revision: Option<String>,
    /// Sign with this private key in PEM form: RSA for RS256, P-256 for ES256
    #[arg(long, value_name = "FILE", group = "signing")]
    signing_key: Option<PathBuf>,
    /// Sign with the shared secret in this file, as HS256
    #[arg(long, value_name = "FILE", group = "signing")]
    signing_secret: Option<PathBuf>,
    /// The name under which OPA knows the key
    #[arg(long, value_name = "ID", default_value = "default", requires = "signing")]
    key_id: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (target, signer) = (arguments.target()?, arguments.signer()?);
    let mut project = workspace::load(&arguments.path)?;
    project.add_failed_examples();
    if project.has_errors() {
        return report::errors(&project.diagnostics, arguments.format);
    }
    let policies = arguments.chosen(&project)?;
    let unfit = target
        .as_ref()
        .map(|target| [stateless::unfit(&policies), target.fit(&policies)].concat())
        .unwrap_or_default();
    let diagnostics = [&project.diagnostics[..], &unfit].concat();
    if unfit.iter().any(|diagnostic| diagnostic.is_error()) {
        return report::errors(&diagnostics, arguments.format);
    }
    let bundle = Bundle::new(&policies, target.as_ref(), arguments.revision.as_deref())?;
    arguments.ensure_out_is_replaceable()?;
    stage::write_whole(&arguments.out, &bundle.archive(signer.as_ref())?)?;
    let (out, algorithm) = (arguments.out.display().to_string(), signer.as_ref().map(Signer::algorithm));
    let entry_points = target.map_or(&[][..], |target| target.gateway.entry_points());
    let summary = format!(
        "packed {} in {out}: revision {}, {}{}",
        count(policies.len(), "policy"),
        bundle.revision,
        algorithm.map_or("unsigned".to_owned(), |algorithm| format!("signed with {algorithm}")),
        entry_points.iter().map(|path| format!("\nthe gateway asks {path}")).collect::<String>(),
    );
    let details = json!({
        "policies": policies.iter().map(|policy| policy.id()).collect::<Vec<_>>(),
        "file": out,
        "revision": bundle.revision,
        "roots": bundle.roots,
        "signature": algorithm,
        "entry_points": entry_points,
    });
    Report { diagnostics: &diagnostics, summary, details }.print(arguments.format, true)
}

impl Arguments {
    fn target(&self) -> Result<Option<Target>> {
        ensure!(!self.consumer_tags || self.gateway == Some(For::Kong), "--consumer-tags needs --for kong");
        let gateway = self.gateway.map(|name| match name {
            For::Envoy => Gateway::Envoy,
            For::Kong => Gateway::Kong { consumer_tags: self.consumer_tags },
            For::Contextforge => Gateway::ContextForge,
            For::ContextforgePdp => Gateway::ContextForgePdp,
            For::ContextforgeFilter => Gateway::ContextForgeFilter,
        });
        Ok(gateway
            .map(|gateway| Target { gateway, denies_rewrites: self.on_transform == Some(OnTransform::Deny) }))
    }

    fn signer(&self) -> Result<Option<Signer>> {
        let Some(file) = self.signing_key.as_ref().or(self.signing_secret.as_ref()) else { return Ok(None) };
        let read = if self.signing_key.is_some() { Signer::from_pem } else { Signer::from_secret };
        let signer = fs::read(file).map_err(Into::into).and_then(|bytes| read(&bytes, &self.key_id));
        signer.map(Some).with_context(|| format!("cannot sign with {}", file.display()))
    }

    /// An adapter asks a pipeline's members themselves: with no rewriting, there is nothing to chain.
    fn chosen<'p>(&self, project: &'p Project) -> Result<Vec<&'p CompiledPolicy>> {
        let pipelines = self.pipeline.iter().map(|name| format!("{PIPELINES}/{name}"));
        let wanted: Vec<_> = self.policy.iter().cloned().chain(pipelines).collect();
        let is_named = |policy: &CompiledPolicy, name: &str| policy.app == name || policy.id() == name;
        if let Some(name) =
            wanted.iter().find(|name| !project.policies.iter().any(|policy| is_named(policy, name)))
        {
            let ids: Vec<_> = project.policies.iter().take(50).map(|policy| policy.id()).collect();
            bail!("{} has no {name}; it has {}", self.path.display(), ids.join(", "));
        }
        let chosen = project
            .policies
            .iter()
            .filter(|policy| wanted.is_empty() || wanted.iter().any(|name| is_named(policy, name)));
        if self.gateway.is_none() {
            return Ok(chosen.collect());
        }
        let members: BTreeSet<_> =
            chosen.flat_map(|policy| &policy.members).map(|member| &member.id).collect();
        Ok(project.policies.iter().filter(|policy| members.contains(&policy.id())).collect())
    }

    /// A slip of the shell must not put a bundle in place of a spec or a key.
    fn ensure_out_is_replaceable(&self) -> Result<()> {
        const GZIP: [u8; 2] = [0x1f, 0x8b];
        let is_file = self.out.metadata().map(|metadata| metadata.is_file());
        let is_bundle = || fs::read(&self.out).is_ok_and(|old| old.is_empty() || old.starts_with(&GZIP));
        ensure!(
            is_file.map_or(true, |is_file| is_file && is_bundle()),
            "{} is in the way, and is not a bundle: move it, or choose another --out",
            self.out.display()
        );
        Ok(())
    }
}
