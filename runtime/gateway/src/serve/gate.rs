//! What every host asks through, so that each is only a translation.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use gatewright_audit::Outcome;
use gatewright_eval::json::{Json, quote};
use gatewright_mcp::json::folded;
use gatewright_mcp::message::{self, Denial, Message, Part, reread};
use gatewright_mcp::spelling::tool_lists;
use gatewright_policy::{SEPARATORS, ToolList};
use hyper::HeaderMap;

use super::host::Host;
use super::identity::{Identity, Source};
use super::request_ids::RequestIds;
use crate::enforce::{Asking, Caller, Compiled, Conversation, Enforcer, Exchange, Policy, Recent};
use crate::http::{Refusal, bearer_token};
use crate::observe::Telemetry;
use crate::proxy::Verifier;
use crate::state::Memory;
use crate::{locked, note};

/// For all callers together. The caller who came first is forgotten first.
const CONVERSATION_BYTES: usize = 64 << 20;
/// For the calls between their two hooks. One that was forgotten is judged by what the second hook says.
const PARKED_BYTES: usize = 16 << 20;

/// What a host cannot enforce of the policy.
pub struct Fit {
    /// A host that has one is denied everything.
    pub obstacle: Option<String>,
    /// They are printed when the host first asks, since a server cannot know which hosts will.
    pub warnings: Vec<String>,
}

pub type Fits = BTreeMap<Host, Fit>;

/// A call, as a host with one hook before it and one after it tells of it.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub caller: &'a Arc<Caller>,
    pub method: &'a str,
    pub params: Option<Json<'a>>,
    /// What ties the two hooks together, if anything does.
    pub call_id: Option<&'a str>,
}

#[derive(Clone)]
pub struct Gate {
    host: Host,
    /// Which of the host's servers the calls are for. An approval holds only for that one.
    server: Option<String>,
    shared: Arc<Shared>,
}

struct Shared {
    enforcer: Enforcer,
    fits: Mutex<Fits>,
    identities: Source<Verifier>,
    conversations: Mutex<Recent<Arc<Conversation>>>,
    parked: Mutex<Recent<Mutex<Option<Box<Exchange>>>>>,
    request_ids: RequestIds,
    telemetry: Option<Arc<Telemetry>>,
}

impl Shared {
    fn new(compiled: Compiled, memory: Memory) -> Result<Self> {
        Ok(Self {
            enforcer: Enforcer::new(compiled, memory)?,
            fits: Mutex::default(),
            identities: Source::Nowhere,
            conversations: Mutex::new(Recent::new(CONVERSATION_BYTES)),
            parked: Mutex::new(Recent::new(PARKED_BYTES)),
            request_ids: RequestIds::default(),
            telemetry: None,
        })
    }

    fn mask_lines(&self) {
        if let Some(telemetry) = &self.telemetry {
            let policy = self.enforcer.policy();
            telemetry.mask_with(move |name| policy.scrubber.text(name));
        }
    }
}

/// Callers with no `sub` are told apart by their claims.
fn key_of(caller: &Caller) -> String {
    caller.sub.as_deref().map_or_else(|| caller.subject.clone(), quote)
}

impl Gate {
    /// For one host, whose fit is known. It reports nothing.
    pub fn new(host: Host, compiled: Compiled, memory: Memory) -> Result<Self> {
        Ok(Self { host, server: None, shared: Arc::new(Shared::new(compiled, memory)?) })
    }

    pub(super) fn shared(
        compiled: Compiled,
        fits: Fits,
        memory: Memory,
        identities: Source<Verifier>,
        telemetry: Arc<Telemetry>,
    ) -> Result<Self> {
        let (fits, telemetry) = (Mutex::new(fits), Some(telemetry));
        let shared = Shared { fits, identities, telemetry, ..Shared::new(compiled, memory)? };
        shared.mask_lines();
        Ok(Self { host: Host::Envoy, server: None, shared: Arc::new(shared) })
    }

    /// No host sees the new policy with the old one's fit.
    pub(super) fn swap(&self, compiled: Compiled, fits: Fits) -> Result<()> {
        let policy = self.shared.enforcer.prepare(compiled)?;
        let mut in_force = locked(&self.shared.fits);
        self.shared.enforcer.swap(policy);
        *in_force = fits;
        self.shared.mask_lines();
        Ok(())
    }

    /// The same gate, as another host sees it.
    pub(super) fn to(&self, host: Host) -> Self {
        Self { host, ..self.clone() }
    }

    /// The same gate, for the calls to one of the host's servers.
    pub(super) fn at(&self, server: Option<&str>) -> Self {
        Self { server: server.map(str::to_owned), ..self.clone() }
    }

    pub fn host(&self) -> Host {
        self.host
    }

    pub(super) fn request_ids(&self) -> &RequestIds {
        &self.shared.request_ids
    }

    /// The policy in force, unless this host cannot enforce it.
    pub(super) fn policy(&self) -> Result<Arc<Policy>, Denial> {
        let mut fits = locked(&self.shared.fits);
        if let Some(Fit { obstacle, warnings }) = fits.get_mut(&self.host) {
            warnings.drain(..).for_each(|warning| note(format_args!("warning: {warning}")));
            if let Some(cause) = obstacle {
                return Err(Denial(format!("Gatewright denies every call through this host: {cause}.")));
            }
        }
        Ok(self.shared.enforcer.policy())
    }

    pub fn caller(&self, identity: Identity) -> Arc<Caller> {
        Arc::new(Caller::new(identity.into_claims(self.shared.enforcer.policy().rules.all.policy())))
    }

    /// The caller, for a host that passes on the request's headers.
    pub async fn caller_of(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Refusal> {
        let identity = self.shared.identities.read(headers).await.inspect_err(|(status, cause)| {
            self.shared.telemetry.iter().for_each(|telemetry| telemetry.refused_sign_in(*status, cause));
        });
        Ok(self.caller(identity?))
    }

    /// The claims of the request's token as JSON text, if this server has verified it.
    pub(super) async fn signed_claims(&self, headers: &HeaderMap) -> Option<String> {
        let Source::Token(verifier) = &self.shared.identities else { return None };
        serde_json::to_string(&verifier.verify(bearer_token(headers)?).await.ok()?).ok()
    }

    /// The name under which the policy judges a server's tool. It is the server's own name for it, whatever the host
    /// calls it. Only if a rule is narrowed to that server does it get the prefix that the rule looks for.
    pub fn tool_name(&self, server: Option<&str>, tool: &str) -> String {
        let Some(server) = server else { return tool.to_owned() };
        let words = |name: &str| format!("-{}", folded(name).replace(SEPARATORS, "-"));
        let (policy, wanted) = (self.shared.enforcer.policy(), words(server));
        let lists = tool_lists(policy.rules.all.policy()).map(|(_, list)| list);
        let prefixes = lists.filter(|list| !list.servers.is_empty()).flat_map(ToolList::server_names);
        // A prefix may hold the host's own start, as `mcp__shop` does.
        let is_own = |prefix: &&str| {
            words(prefix).strip_suffix(&wanted).is_some_and(|rest| ["", "-mcp-"].contains(&rest))
        };
        let prefix = prefixes.into_iter().find(is_own);
        prefix.map_or_else(|| tool.to_owned(), |prefix| format!("{prefix}-{tool}"))
    }

    pub(super) fn conversation(&self, caller: &Caller) -> Arc<Conversation> {
        let (key, mut all) = (key_of(caller), locked(&self.shared.conversations));
        all.get(&key).cloned().unwrap_or_else(|| {
            let conversation = Arc::new(Conversation::new(false));
            all.insert(&key, conversation.clone(), conversation.bytes());
            conversation
        })
    }

    /// Counts what the caller's conversation has come to hold.
    pub(super) fn account_for(&self, caller: &Caller, conversation: &Arc<Conversation>) {
        let bytes = conversation.bytes();
        locked(&self.shared.conversations).insert(&key_of(caller), conversation.clone(), bytes);
    }

    pub(super) fn exchange(&self, caller: &Arc<Caller>, method: &str) -> Result<Exchange, Denial> {
        let mut exchange = Exchange::new(self.policy()?, caller.clone(), method, false);
        exchange.server.clone_from(&self.server);
        exchange.can_rewrite = !self.host.only_decides();
        Ok(exchange)
    }

    pub(super) fn report(&self, exchange: &Exchange, outcome: Outcome, arrived: Instant) {
        self.report_as(self.host.name(), exchange, outcome, arrived);
    }

    fn report_as(&self, source: &str, exchange: &Exchange, outcome: Outcome, arrived: Instant) {
        if let Some(telemetry) = &self.shared.telemetry {
            exchange.report(telemetry, source, None, outcome, arrived.elapsed());
        }
    }

    /// Judges a call, and gives its parameters if they have changed.
    pub async fn admit(&self, asked: Asked<'_>) -> Result<Option<String>, Denial> {
        Ok(self.admit_asking(asked, Asking::Queue).await?.0)
    }

    /// As [`admit`](Self::admit), with the question that the host must put to the caller, if there is one.
    pub(super) async fn admit_asking(
        &self,
        asked: Asked<'_>,
        asking: Asking<'_>,
    ) -> Result<(Option<String>, Option<String>), Denial> {
        let (arrived, conversation) = (Instant::now(), self.conversation(asked.caller));
        let mut exchange = self.exchange(asked.caller, asked.method)?;
        let mut request = message::envelope().with("id", "0").with("method", quote(asked.method));
        asked.params.into_iter().for_each(|params| request.push("params", params.raw()));
        let request = request.text();
        let document = reread(&request)?;
        Message::read(document.root())
            .map_err(|cause| Denial(format!("The request is refused: {cause}.")))?;
        let admitted = exchange.admit_asking(&conversation, document.root(), None, asking).await;
        // The second hook may never come, or go to another replica, so each has a line of its own.
        self.report(
            &exchange,
            admitted.as_ref().map_or_else(|answer| answer.outcome, |_| Outcome::Allowed),
            arrived,
        );
        exchange.findings.clear();
        self.account_for(asked.caller, &conversation);
        let edited = admitted.map_err(|mut answer| {
            exchange.hide_known_values(&conversation, &mut answer);
            Denial(answer.reason().unwrap_or_default())
        })?;
        let question = exchange.question.take();
        if let Some(key) = asked.key() {
            let bytes = size_of::<Exchange>() + exchange.kept_bytes(request.len());
            locked(&self.shared.parked).insert(&key, Mutex::new(Some(Box::new(exchange))), bytes);
        }
        Ok((edited, question))
    }

    /// The call's result or error, as its caller may see it.
    pub async fn release(&self, asked: Asked<'_>, part: Part, body: Json<'_>) -> Result<String, Denial> {
        let (arrived, conversation) = (Instant::now(), self.conversation(asked.caller));
        let mut told = self.exchange(asked.caller, asked.method)?;
        told.resume(&conversation, asked.params);
        let exchange =
            self.unpark(asked).filter(|own| (own.method, &own.topic) == (told.method, &told.topic));
        let mut exchange = exchange.unwrap_or(told);
        let mut answer = exchange.release(&conversation, part, body).await;
        if !answer.is_from_server
            || !exchange.findings.ids().is_empty()
            || !exchange.findings.monitored().is_empty()
        {
            self.report_as(&format!("{}/response", self.host.name()), &exchange, answer.outcome, arrived);
        }
        exchange.hide_known_values(&conversation, &mut answer);
        self.account_for(asked.caller, &conversation);
        match answer.reply {
            Some((_, released)) if answer.is_from_server => Ok(released),
            _ => Err(Denial(answer.reason().unwrap_or_default())),
        }
    }

    fn unpark(&self, asked: Asked) -> Option<Exchange> {
        let (key, mut parked) = (asked.key()?, locked(&self.shared.parked));
        let exchange = locked(parked.get(&key)?).take();
        parked.insert(&key, Mutex::default(), 0);
        exchange.map(|exchange| *exchange)
    }
}

impl Asked<'_> {
    fn key(self) -> Option<String> {
        Some(key_of(self.caller) + self.call_id?)
    }
}
