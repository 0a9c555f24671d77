use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;
use gatewright_analysis::access;
use gatewright_audit::{SECRET_VARIABLE, Secret, Storage};
use gatewright_core::{CompiledPolicy, stated_classes};
use gatewright_gateway::enforce::{Caller, Compiled, Refusals, Topic};
use gatewright_gateway::proxy::{
    self, Access, Command, Endpoint, Front, Issuer, Listen, Settings, SignIn, UPSTREAM_TOKEN_VARIABLE,
    Upstream,
};
use serde_json::{Map, Value, json};

use super::policies::{self, Chosen};
use super::{LimitArguments, Status, seconds};
use crate::report;

#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("policy").args(["specs", "pipeline"]).multiple(true).required(true)),
    group(ArgGroup::new("server").args(["command", "upstream"]).required(true)),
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
    /// Fail a call about which the server says nothing for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = seconds())]
    call_timeout: u64,
    #[command(flatten)]
    audit: Audit,
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    http: Http,
    #[command(flatten)]
    limits: LimitArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The audit log")]
#[group(requires = "audit")]
struct Audit {
    /// Keep an audit log in this folder
    #[arg(long, value_name = "DIR")]
    audit: Option<PathBuf>,
    /// Sign new events at least this often
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = seconds())]
    audit_interval: u64,
    /// Write a chain of this name, in a folder that several proxies share
    #[arg(long, value_name = "NAME")]
    audit_replica: Option<String>,
    /// Start a new segment at this size
    #[arg(long, value_name = "BYTES", default_value_t = Storage::default().segment_bytes)]
    audit_segment_bytes: u64,
    /// Start a new segment at this age, such as 1d
    #[arg(long, value_name = "TIME", value_parser = period)]
    audit_segment_age: Option<Duration>,
    /// Delete a segment this long after it ended, such as 90d
    #[arg(long, value_name = "TIME", value_parser = period)]
    audit_retention: Option<Duration>,
    /// Of larger arguments or results, keep only the digest and the length
    #[arg(long, value_name = "BYTES")]
    audit_max_payload: Option<usize>,
}

fn period(text: &str) -> Result<Duration> {
    let period = humantime::parse_duration(text)?;
    ensure!(
        (1..=100 * 365 * 24 * 60 * 60).contains(&period.as_secs()),
        "it must be from a second to a century"
    );
    Ok(period)
}

#[derive(clap::Args)]
#[command(next_help_heading = "The caller, where there is no token")]
#[group(conflicts_with = "jwks")]
struct Identity {
    /// The caller's name
    #[arg(long, visible_alias = "sub", value_name = "NAME")]
    subject: Option<String>,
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

impl Audit {
    fn settings(self) -> Result<Option<gatewright_audit::Settings>> {
        let Some(folder) = self.audit else { return Ok(None) };
        let storage = Storage {
            replica: self.audit_replica,
            segment_bytes: self.audit_segment_bytes,
            segment_age: self.audit_segment_age,
            retention: self.audit_retention,
            max_payload: self.audit_max_payload,
        };
        let (secret, interval) = (Secret::from_environment()?, Duration::from_secs(self.audit_interval));
        Ok(Some(gatewright_audit::Settings { folder, secret, interval, storage }))
    }
}

impl Identity {
    /// Puts the groups wherever a policy looks for them.
    fn caller(self, policy: &CompiledPolicy) -> Result<Caller> {
        let claims = self.claims.as_deref().map(serde_json::from_str::<Map<_, _>>).transpose();
        let mut claims = claims.context("--claims is not a JSON object")?.unwrap_or_default();
        claims.extend(self.subject.map(|subject| ("sub".to_owned(), subject.into())));
        // Without the flag the groups are unknown, which is stricter than none.
        let places = policy.members.iter().filter(|_| !self.groups.is_empty());
        let groups: Value =
            self.groups.iter().map(|group| group.trim()).filter(|group| !group.is_empty()).collect();
        for (last, above) in places.filter_map(|member| member.identity.claim.split_last()) {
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
    fn front(self, caller: Caller) -> Result<Front> {
        let Some(address) = self.listen else { return Ok(Front::Stdio(caller)) };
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
        Ok(Front::Http(Listen {
            address,
            access,
            origins: self.allow_origin,
            max_sessions: self.max_sessions as usize,
        }))
    }
}

fn refusals(policy: &CompiledPolicy) -> Refusals {
    let judge = access::Judge::new(&[policy]);
    Box::new(move |topic, subject| {
        let say = match topic {
            Topic::Tool(name) => judge.tool(name.as_deref().unwrap_or_default()),
            Topic::Prompt(_) | Topic::Resource => judge.prompts_and_resources(),
        };
        say.is_refused(access::Caller::Subject(subject))
    })
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let Chosen { policy, revision } = match policies::choose(&arguments.specs, arguments.pipeline.as_deref())?
    {
        Ok(chosen) => chosen,
        Err(diagnostics) => return report::diagnostics(&diagnostics).map(|()| Status::Findings),
    };
    let stated_classes = stated_classes::stated(Some(&policy.all_enforced()));
    let classes = stated_classes::read(&stated_classes)?;
    let upstream = match arguments.upstream {
        Some(url) => Upstream::Http(Arc::new(Endpoint::new(
            &url,
            std::env::var(UPSTREAM_TOKEN_VARIABLE).ok().as_deref(),
        )?)),
        None => Upstream::Command(Arc::new(Command::new(arguments.command, &classes))),
    };
    proxy::run(Settings {
        front: arguments.http.front(arguments.identity.caller(&policy)?)?,
        policy: Compiled {
            interpreter: policy.interpreter().clone(),
            refusals: refusals(&policy),
            classes,
            revision,
        },
        stated_classes,
        upstream,
        audit: arguments.audit.settings()?,
        limits: arguments.limits.for_proxy()?,
        call_time: Duration::from_secs(arguments.call_timeout),
    })?;
    Ok(Status::Fine)
}
