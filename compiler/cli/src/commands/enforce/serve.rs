use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use gatewright_analysis::fit::{Abilities, Demands, Gateway, Target};
use gatewright_analysis::stateless;
use gatewright_core::{CompiledPolicy, Diagnostic};
use gatewright_gateway::proxy::Issuer;
use gatewright_gateway::serve::{
    self, Fit, HeaderName, Host, Loaded, Packages, Settings, Source, TOKEN_VARIABLE,
};

use super::hosts::{self, Told};
use super::observe::ObserveArguments;
use super::state::StateArguments;
use super::tls::TlsArguments;
use super::{LimitArguments, Status, policies};
use crate::{report, workspace};

#[derive(clap::Args)]
#[command(after_help = format!(
    "Any address but loopback needs a bearer token, in {TOKEN_VARIABLE} or a file, or else --tls-client-ca."
))]
pub struct Arguments {
    #[command(flatten)]
    served: Served,
    /// Where to listen, for HTTP and gRPC alike
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8181")]
    addr: String,
    /// A file with the bearer token that requests must carry
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    #[command(flatten)]
    callers: Callers,
    #[command(flatten)]
    tls: TlsArguments,
    #[command(flatten)]
    state: StateArguments,
    #[command(flatten)]
    observe: ObserveArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

#[derive(clap::Args)]
struct Served {
    /// A spec, or a folder of them. Changes are picked up
    #[arg(default_value = workspace::DEFAULT_SPECS)]
    path: PathBuf,
    /// Do not start unless this host can enforce every rule. Repeat it for more
    #[arg(long = "for", value_enum, value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<For>,
    /// What to do about a rule that rewrites, where such a host cannot [default: fail]
    #[arg(long, value_enum, value_name = "WHAT", requires = "hosts")]
    on_transform: Option<OnTransform>,
    /// Give hosts only the policies of this pipeline
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// For Kong: take the authenticated consumer's tags for its groups
    #[arg(long)]
    consumer_tags: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OnTransform {
    /// Do not start
    Fail,
    /// Deny each call that the rule would rewrite
    Deny,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum For {
    /// Envoy's ext_proc
    Envoy,
    /// Envoy's ext_authz over gRPC
    EnvoyAuthz,
    /// Envoy's ext_authz over HTTP
    EnvoyHttpAuthz,
    Agentgateway,
    Nginx,
    Traefik,
    /// Kong's `opa` plugin
    Kong,
    Contextforge,
    Litellm,
    ClaudeCode,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The caller, where the host verifies no token")]
struct Callers {
    /// The public keys that sign callers' tokens
    #[arg(long, value_name = "FILE|URL", requires_all = ["issuer", "audience"])]
    jwks: Option<String>,
    /// The `iss` that a token must have
    #[arg(long, requires = "jwks")]
    issuer: Option<String>,
    /// The `aud` that a token must have. Repeat it to accept several
    #[arg(long, requires = "jwks", value_parser = NonEmptyStringValueParser::new())]
    audience: Vec<String>,
    /// The header in which the host names the caller. The host must overwrite a caller's own
    #[arg(long, value_name = "NAME", conflicts_with = "jwks")]
    user_header: Option<HeaderName>,
    /// The header in which it lists the caller's groups, with commas
    #[arg(long, value_name = "NAME", requires = "user_header")]
    groups_header: Option<HeaderName>,
}

impl Callers {
    fn source(self) -> (Source, Told) {
        match (self.jwks.zip(self.issuer), self.user_header) {
            (Some((jwks, issuer)), _) => {
                (Source::Token(Issuer { jwks, issuer, audiences: self.audience }), Told::Claims)
            }
            (None, Some(user)) => {
                let told = if self.groups_header.is_some() { Told::UserAndGroups } else { Told::User };
                (Source::Headers { user, groups: self.groups_header }, told)
            }
            (None, None) => (Source::Nowhere, Told::Nothing),
        }
    }
}

impl Served {
    /// What the hosts of `--for` cannot enforce, or can only in part.
    fn check(&self, policies: &[&CompiledPolicy], demands: &Demands, told: Told) -> Vec<Diagnostic> {
        let denies_rewrites = self.on_transform == Some(OnTransform::Deny);
        let own = |host| hosts::abilities(host, told);
        let by_status = |name| Abilities { name, ..own(Host::ByStatus) };
        let fit = |host: &For| {
            let abilities = match host {
                For::Envoy => own(Host::Envoy),
                For::EnvoyAuthz => own(Host::EnvoyAuthz),
                For::EnvoyHttpAuthz => by_status("Envoy's ext_authz over HTTP"),
                For::Agentgateway => own(Host::Agentgateway),
                For::Nginx => by_status("nginx"),
                For::Traefik => by_status("Traefik"),
                For::Contextforge => own(Host::ContextForge),
                For::Litellm => own(Host::LiteLlm),
                For::ClaudeCode => own(Host::ClaudeCode),
                For::Kong => {
                    let gateway = Gateway::Kong { consumer_tags: self.consumer_tags };
                    return [Target { gateway, denies_rewrites }.fit_to(demands), stateless::unfit(policies)]
                        .concat();
                }
            };
            abilities.fit(demands, denies_rewrites)
        };
        self.hosts.iter().flat_map(fit).collect()
    }

    /// The policies, and the warnings about the hosts of `--for`.
    fn load(&self, told: Told) -> policies::Loaded<(Loaded, Vec<Diagnostic>)> {
        let chosen = match policies::choose(std::slice::from_ref(&self.path), self.pipeline.as_deref())? {
            Ok(chosen) => chosen,
            Err(diagnostics) => return Ok(Err(diagnostics)),
        };
        let project = &chosen.projects[0];
        let asked: Vec<_> = chosen.policy.spec_ids().filter_map(|id| project.policy(id)).collect();
        let demands = Demands::of(&asked);
        let diagnostics = self.check(&asked, &demands, told);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(Err(diagnostics));
        }
        let consumer_tags = self.consumer_tags;
        let gateways = [
            Gateway::Envoy,
            Gateway::Kong { consumer_tags },
            Gateway::ContextForgePdp,
            Gateway::ContextForgeFilter,
        ];
        let gaps = gateways.map(|gateway| {
            let gaps = Target { gateway, denies_rewrites: true }.fit_to(&demands);
            (gateway.entry_points()[0].to_owned(), gaps.into_iter().map(|gap| gap.message).collect())
        });
        let fits = Host::ALL.map(|host| {
            let gaps = hosts::abilities(host, told).fit(&demands, true);
            let obstacle = gaps.iter().find(|gap| gap.is_error()).map(|gap| gap.message.clone());
            let untold =
                gaps.into_iter().filter(|gap| diagnostics.iter().all(|told| told.message != gap.message));
            (host, Fit { obstacle, warnings: untold.map(|gap| gap.message).collect() })
        });
        let all = project.policies.iter().flat_map(|policy| policy.with_companion());
        let packages = Packages {
            policies: all.map(|policy| policy.interpreter().clone()).collect(),
            for_adapters: asked
                .iter()
                .flat_map(|policy| policy.with_companion())
                .map(|own| own.id())
                .collect(),
            consumer_tags,
            gaps: gaps.into(),
        };
        let loaded = Loaded { packages, for_hosts: chosen.stated()?.policy, fits: fits.into() };
        Ok(Ok((loaded, diagnostics)))
    }
}

pub fn run(
    Arguments { served, addr, token_file, callers, tls, state, observe, limits }: Arguments,
) -> Result<Status> {
    let token = match &token_file {
        Some(file) => {
            Some(std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?)
        }
        None => std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into_owned()),
    };
    let ((identities, told), paths) = (callers.source(), [served.path.clone()]);
    let load = move || {
        let loaded = served.load(told)?;
        loaded.map_or_else(
            |errors| Ok(Err(errors)),
            |(loaded, warnings)| report::diagnostics(&warnings).map(|()| Ok(loaded)),
        )
    };
    let (loaded, specs) = match policies::watched(&paths, load)? {
        Ok(watched) => watched,
        Err(diagnostics) => return report::errors(&diagnostics, report::Format::Text),
    };
    let (tls, limits) = (tls.load()?, limits.for_serve()?);
    let settings = Settings {
        address: addr,
        token,
        identities,
        tls,
        memory: state.memory()?,
        observe: observe.settings(),
        limits,
    };
    serve::run(settings, loaded, specs).map(|()| Status::Fine)
}
