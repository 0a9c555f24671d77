mod servers_file;
mod variables;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;
use gatewright_audit::SECRET_VARIABLE;
use gatewright_core::CompiledPolicy;
use gatewright_gateway::enforce::Caller;
use gatewright_gateway::proxy::{
    self, Access, Command, Endpoint, Front, Issuer, Listen, Server, Settings, SignIn, Stated,
    UPSTREAM_TOKEN_VARIABLE, Upstream,
};
use serde_json::{Map, Value, json};

use super::observe::ObserveArguments;
use super::policies::{self, Chosen, Loaded, Selection};
use super::state::StateArguments;
use super::tls::TlsArguments;
use super::{LimitArguments, Status, seconds};
use crate::report;
use servers_file::Listed;

#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("policy").args(["specs", "pipeline", "servers"]).multiple(true).required(true)),
    group(ArgGroup::new("server").args(["command", "upstream", "servers"]).required(true)),
    after_help = format!("--audit needs a secret in {SECRET_VARIABLE}. A token in {UPSTREAM_TOKEN_VARIABLE} is sent to --upstream.")
)]
pub struct Arguments {
    /// Spec files, folders of them, or the `app/name` of policies in `specs`, in the order they apply
    #[arg(value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Use this pipeline of gatewright.yaml, in `specs` or in the one folder named
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// The server to start, which speaks MCP over stdio
    #[arg(last = true)]
    command: Vec<OsString>,
    /// The server's Streamable HTTP endpoint
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// Stand before all the servers in this `mcpServers` file. Each gets the policies above, and its own
    #[arg(long, value_name = "FILE")]
    servers: Option<PathBuf>,
    /// Leave a server out of a list or a handshake after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = seconds(), requires = "servers")]
    list_timeout: u64,
    /// Fail a call about which the server says nothing for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = seconds())]
    call_timeout: u64,
    #[command(flatten)]
    audit: super::audit::Options,
    #[command(flatten)]
    state: StateArguments,
    #[command(flatten)]
    observe: ObserveArguments,
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    http: Http,
    #[command(flatten)]
    tls: TlsArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The caller, where there is no token")]
#[group(conflicts_with = "jwks")]
struct Identity {
    /// The caller's name
    #[arg(long, visible_alias = "sub", value_name = "NAME")]
    pub(super) subject: Option<String>,
    /// The caller's groups
    #[arg(long, visible_alias = "group", value_name = "A,B", value_delimiter = ',')]
    groups: Vec<String>,
    /// The caller's other claims, as a JSON object
    #[arg(long, value_name = "JSON")]
    claims: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Serving by HTTP, in place of stdio")]
struct Http {
    /// Where to listen. The endpoint is /mcp
    #[arg(long, visible_alias = "addr", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// The public keys that sign callers' tokens
    #[arg(long, value_name = "FILE|URL", requires_all = ["listen", "issuer", "audience"])]
    jwks: Option<String>,
    /// The `iss` that a token must have
    #[arg(long, requires = "jwks")]
    issuer: Option<String>,
    /// The `aud` that a token must have, or its `client_id` if it has no `aud`. Repeat it to accept several
    #[arg(long, requires = "jwks", value_parser = NonEmptyStringValueParser::new())]
    audience: Vec<String>,
    /// The endpoint's URL as clients know it [default: an audience that is a URL, or else the request's host]
    #[arg(long, value_name = "URL", requires = "jwks")]
    resource: Option<String>,
    /// A scope that a token must have, and that clients are told to ask for
    #[arg(long, requires = "jwks", value_delimiter = ' ')]
    scope: Vec<String>,
    /// Tell clients to ask for this in place of --scope, where tokens spell a scope another way
    #[arg(long, value_name = "SCOPE", requires = "jwks", value_delimiter = ' ')]
    request_scope: Vec<String>,
    /// Ask for no token. Only on loopback
    #[arg(long, requires = "listen", conflicts_with = "jwks")]
    no_auth: bool,
    /// Accept requests that carry this Origin
    #[arg(long, value_name = "ORIGIN", requires = "listen")]
    allow_origin: Vec<String>,
    /// The most sessions at once. With a COMMAND, each is a process
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    max_sessions: u32,
}

fn group_claims(policy: &CompiledPolicy) -> impl Iterator<Item = Vec<String>> {
    policy.members.iter().map(|member| member.identity.claim.clone())
}

impl Identity {
    /// Puts the groups wherever a policy looks for them.
    fn with_groups_at(self, places: &BTreeSet<Vec<String>>) -> Result<Caller> {
        let claims = self.claims.as_deref().map(serde_json::from_str::<Map<_, _>>).transpose();
        let mut claims = claims.context("--claims is not a JSON object")?.unwrap_or_default();
        claims.extend(self.subject.map(|subject| ("sub".to_owned(), subject.into())));
        // Without the flag the groups are unknown, which is stricter than none.
        let places = places.iter().filter(|_| !self.groups.is_empty());
        let groups: Value =
            self.groups.iter().map(|group| group.trim()).filter(|group| !group.is_empty()).collect();
        for (last, above) in places.filter_map(|claim| claim.split_last()) {
            let parent = above
                .iter()
                .try_fold(&mut claims, |parent, key| parent.entry(key).or_insert(json!({})).as_object_mut());
            let placed = parent.map(|parent| parent.entry(last).or_insert_with(|| groups.clone()));
            ensure!(
                placed.is_some_and(|placed| *placed == groups),
                "--groups and --claims both give the groups: use one"
            );
        }
        Ok(Caller::new(claims))
    }
}

impl Http {
    fn front(self, caller: Caller, tls: &TlsArguments) -> Result<Front> {
        let tls = tls.load()?;
        let Some(address) = self.listen else {
            ensure!(tls.is_none(), "--tls-cert needs --listen");
            return Ok(Front::Stdio(caller));
        };
        let access = match self.jwks.zip(self.issuer) {
            Some((jwks, issuer)) => Access::Jwt(SignIn {
                issuer: Issuer { jwks, issuer, audiences: self.audience },
                resource: self.resource,
                required_scopes: self.scope,
                requested_scopes: self.request_scope,
            }),
            _ if self.no_auth => Access::Anyone(caller),
            _ => bail!("--listen needs --jwks, --issuer and --audience, or on loopback --no-auth"),
        };
        Ok(Front::Http(Box::new(Listen {
            address,
            tls,
            access,
            origins: self.allow_origin,
            max_sessions: self.max_sessions as usize,
        })))
    }
}

/// What is loaded at the start, and again after each change.
struct Plan {
    /// For each server, its name if there are several, and what names its policies.
    servers: Vec<(Option<String>, Vec<Selection>)>,
    has_groups: bool,
    /// The claims at which `--groups` was put.
    group_claims: OnceLock<BTreeSet<Vec<String>>>,
}

impl Plan {
    fn load(&self) -> Loaded<Vec<Stated>> {
        let (mut loaded, mut policies) = (Vec::<(&[Selection], Chosen)>::new(), Vec::new());
        for (name, selections) in &self.servers {
            if loaded.iter().all(|(known, _)| known != selections) {
                match policies::chain(selections)? {
                    Ok(chosen) => loaded.push((selections, chosen)),
                    Err(diagnostics) => return Ok(Err(diagnostics)),
                }
            }
            for (_, chosen) in loaded.iter().filter(|(known, _)| known == selections) {
                name.iter().try_for_each(|name| check_own_names(&chosen.policy, name))?;
                policies.push(chosen.stated()?);
            }
        }
        let claims: BTreeSet<_> =
            loaded.iter().flat_map(|(_, chosen)| group_claims(&chosen.policy)).collect();
        ensure!(
            claims.is_subset(self.group_claims.get_or_init(|| claims.clone())) || !self.has_groups,
            "a spec now reads the groups from another claim, so --groups needs a restart"
        );
        Ok(Ok(policies))
    }
}

/// Policies see a tool's own name, so a restriction to names with a server's prefix would never apply.
fn check_own_names(policy: &CompiledPolicy, server: &str) -> Result<()> {
    for (_, rule) in policy.all_enforced().rules() {
        let mut lists = std::iter::successors(rule.scope.tools(), |list| list.except.as_deref());
        ensure!(
            lists.all(|list| list.servers.is_empty()),
            "{} picks tools by `server`, but policies see the tools of {server} under their own names. \
             Remove `server`, and name the spec in that server's `specs`",
            rule.id
        );
    }
    Ok(())
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let listed = match (&arguments.servers, arguments.upstream) {
        (Some(file), _) => servers_file::read(file)?,
        (None, url) => {
            let token = std::env::var(UPSTREAM_TOKEN_VARIABLE).ok();
            let upstream = match url {
                Some(url) => Upstream::Http(Arc::new(Endpoint::new(&url, token.as_deref())?)),
                None => Upstream::Command(Arc::new(Command::new(arguments.command))),
            };
            vec![Listed {
                server: Server { prefix: None, upstream, identity: Default::default() },
                selection: None,
            }]
        }
    };
    let common = Selection { specs: arguments.specs, pipeline: arguments.pipeline };
    let common = Some(common).filter(|own| !own.specs.is_empty() || own.pipeline.is_some());
    let (mut servers, mut selections) = (Vec::new(), Vec::new());
    for Listed { server, selection } in listed {
        let name = server.prefix.as_ref().map(|prefix| prefix.name().to_owned());
        let own: Vec<_> = common.iter().cloned().chain(selection).collect();
        ensure!(
            !own.is_empty(),
            "{} has no policy: name a SPEC for all servers, or give it `specs`",
            name.unwrap_or_default()
        );
        selections.push((name, own));
        servers.push(server);
    }
    let paths: Vec<_> = selections.iter().flat_map(|(_, own)| own).flat_map(Selection::paths).collect();
    let has_groups = !arguments.identity.groups.is_empty();
    let plan = Arc::new(Plan { servers: selections, has_groups, group_claims: OnceLock::new() });
    let reloading = plan.clone();
    let (policies, specs) = match policies::watched(&paths, move || reloading.load())? {
        Ok(loaded) => loaded,
        Err(diagnostics) => return report::diagnostics(&diagnostics).map(|()| Status::Findings),
    };
    let caller = arguments.identity.with_groups_at(plan.group_claims.get_or_init(BTreeSet::new))?;
    proxy::run(Settings {
        front: arguments.http.front(caller, &arguments.tls)?,
        servers,
        policies,
        specs,
        audit: arguments.audit.settings()?,
        memory: arguments.state.memory()?,
        observe: arguments.observe.settings(),
        limits: arguments.limits.for_proxy()?,
        call_time: Duration::from_secs(arguments.call_timeout),
        list_time: Duration::from_secs(arguments.list_timeout),
    })?;
    Ok(Status::Fine)
}
