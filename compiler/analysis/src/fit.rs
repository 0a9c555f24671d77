//! Finds the tiers and rules that a gateway cannot enforce, or can enforce only in part.

mod host;

use gatewright_core::CompiledPolicy;
use gatewright_core::Diagnostic;
use gatewright_core::describe::{code, path};
use gatewright_policy::{Condition, Direction, Member, Path, Root, Rule, Scope, Step};

use crate::prover::{Prover, effect};
pub use host::Abilities;

const KONG_CLAIMS: [&str; 3] = ["sub", "username", "custom_id"];
const CONTEXTFORGE_CLAIMS: [&str; 6] =
    ["sub", "email", "roles", "team_id", "mfa_verified", "clearance_level"];
const ELSEWHERE: &str =
    "choose the other policies with --policy, and enforce this one with `gatewright proxy`";

const DENY_REWRITES: &str = "--on-transform deny refuses each call that the rule would rewrite";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gateway {
    Envoy,
    /// With `consumer_tags`, a consumer's tags are its groups.
    Kong {
        consumer_tags: bool,
    },
    /// Both of ContextForge's plugins, side by side.
    ContextForge,
    /// ContextForge's `unified_pdp` alone.
    ContextForgePdp,
    /// ContextForge's `OPAPluginFilter` alone.
    ContextForgeFilter,
}

pub struct Target {
    pub gateway: Gateway,
    /// Whether a call that a policy would rewrite is denied. None of these gateways can rewrite.
    pub denies_rewrites: bool,
}

impl Gateway {
    /// The paths below `data` that the gateway must ask.
    pub fn entry_points(self) -> &'static [&'static str] {
        match self {
            Self::Envoy => &["envoy/authz/allow"],
            Self::Kong { .. } => &["kong/authz/allow"],
            Self::ContextForge => &["mcpgateway", "contextforge/filter/allow"],
            Self::ContextForgePdp => &["mcpgateway"],
            Self::ContextForgeFilter => &["contextforge/filter/allow"],
        }
    }
}

/// What a tier, a rule or `otherwise` asks of a gateway.
struct Needs<'p> {
    kind: &'static str,
    name: &'p str,
    tool_name: bool,
    prompts: bool,
    /// It is about prompts and resources alone.
    only_prompts: bool,
    groups: bool,
    claims: Vec<&'p Path>,
    rewriting: bool,
}

impl Needs<'_> {
    fn identity(&self) -> bool {
        self.groups || !self.claims.is_empty()
    }

    /// A claim that it needs, which is none of these.
    fn claim_outside(&self, known: &[&str]) -> Option<String> {
        let is_known =
            |claim: &Path| matches!(claim.first(), Some(Step::Key(key)) if known.contains(&&**key));
        Some(code(path(self.claims.iter().find(|claim| !is_known(claim))?)).plain().to_string())
    }

    /// Why a gateway that knows only these claims falls short.
    fn unknown_claim(&self, gateway: &str, known: &[&str]) -> Option<String> {
        Some(format!(
            "{gateway} gives OPA no verified identity with the claim {}",
            self.claim_outside(known)?
        ))
    }
}

/// What some policies ask of any gateway. Finding that out takes proofs, so it is done once for all gateways.
pub struct Demands<'p>(Vec<(&'p CompiledPolicy, &'p Member, Needs<'p>)>);

impl<'p> Demands<'p> {
    /// None of `policies` may be a pipeline.
    pub fn of(policies: &[&'p CompiledPolicy]) -> Self {
        let (mut all, mut prover) = (Vec::new(), Prover::new());
        for &policy in policies {
            for member in &policy.members {
                all.extend(needs(member, &mut prover).into_iter().map(|needs| (policy, member, needs)));
            }
        }
        Self(all)
    }

    /// Each function is told whether the rule is about responses, and gives a cause and a hint.
    fn unmet<Gap: std::fmt::Display>(
        &self,
        obstacle: impl Fn(&Needs, bool) -> Option<(String, &'static str)>,
        gap: impl Fn(&Needs, bool) -> Option<(Gap, &'static str)>,
    ) -> Vec<Diagnostic> {
        let unmet = |(policy, member, needs): &(&CompiledPolicy, &Member, Needs)| {
            let (place, is_response) = (policy.place_of(needs.name), member.direction == Direction::Egress);
            let subject = format!("{} {} of {}", needs.kind, code(needs.name).plain(), member.id);
            match obstacle(needs, is_response) {
                Some((cause, hint)) => {
                    Some(place.error(format!("{subject} cannot be enforced: {cause}"), hint))
                }
                None => {
                    gap(needs, is_response).map(|(gap, hint)| place.warning(format!("{subject} {gap}"), hint))
                }
            }
        };
        self.0.iter().filter_map(unmet).collect()
    }
}

/// Those of the member's tiers and rules that can act on some call.
fn needs<'p>(member: &'p Member, prover: &mut Prover) -> Vec<Needs<'p>> {
    let mut all = Vec::new();
    // A grant after the last denial changes nothing.
    for parts in member.deciding_rules().chunk_by(|a, b| a.id == b.id) {
        let kind = if parts[0].scope == Scope::Everything { "the allowlist's" } else { "the tier" };
        let needs = needs_of(member, parts, prover);
        all.extend(needs.map(|needs| Needs { kind, tool_name: true, prompts: false, ..needs }));
    }
    all.extend(
        member.rules.chunk_by(|a, b| a.id == b.id).filter_map(|parts| needs_of(member, parts, prover)),
    );
    all
}

/// `parts` are what one of a spec's rules became. A need is dropped only where the engine proves that it is none.
fn needs_of<'p>(member: &Member, parts: &'p [Rule], prover: &mut Prover) -> Option<Needs<'p>> {
    let can_act = |part: &&Rule| {
        let acts = effect(&mut prover.model, member, part);
        !prover.rules_out([acts])
    };
    let parts: Vec<_> = parts.iter().filter(can_act).collect();
    let claims = parts.iter().flat_map(|rule| rule.selects()).filter(|select| select.root == Root::Claims);
    Some(Needs {
        kind: "the rule",
        name: &parts.first()?.id.name,
        tool_name: parts.iter().any(|rule| rule.scope.tools().is_some()),
        prompts: parts.iter().any(|rule| rule.scope.tools().is_none()),
        only_prompts: parts.iter().all(|rule| rule.scope == Scope::PromptsAndResources),
        groups: parts.iter().any(|rule| needs_groups(member, rule, prover)),
        claims: claims.flat_map(|select| &select.paths).collect(),
        rewriting: parts.iter().any(|rule| rule.edit().is_some()),
    })
}

/// Whether the rule may treat some call differently if the gateway leaves out the caller's groups.
fn needs_groups(member: &Member, rule: &Rule, prover: &mut Prover) -> bool {
    let names_groups = |condition: &Condition| !condition.groups().is_empty();
    let mut depends = |condition: &Condition| {
        let (model, blind) = (&mut prover.model, without_groups(condition));
        let [seeing, blind] = [condition, &blind].map(|own| model.condition(&member.identity, own));
        let differs = model.differ(seeing, blind);
        !prover.rules_out([differs])
    };
    let in_filter = rule.edit().and_then(|edit| edit.operation.condition());
    in_filter.is_some_and(|drops| drops.and_descendants().into_iter().any(names_groups))
        || (rule.conditions().into_iter().any(names_groups)
            && depends(&Condition::all(
                [&rule.when].into_iter().chain(rule.denial().map(|(own, _)| own)).cloned(),
            )))
}

/// The condition for a caller with no claim that lists groups, who meets every restriction and earns no grant.
fn without_groups(condition: &Condition) -> Condition {
    match condition {
        Condition::Groups { is_certain: true, .. } => Condition::ALWAYS.negated(),
        Condition::Groups { is_certain: false, .. } => Condition::ALWAYS,
        Condition::Not(inner) => without_groups(inner).negated(),
        Condition::All(parts) => Condition::all(parts.iter().map(without_groups)),
        Condition::Any(parts) => Condition::any(parts.iter().map(without_groups)),
        Condition::Each { select, reading, body } => Condition::Each {
            select: select.clone(),
            reading: *reading,
            body: Box::new(without_groups(body)),
        },
        Condition::Before(_)
        | Condition::During { .. }
        | Condition::Values(_)
        | Condition::UnreadableResults(_)
        | Condition::State(_)
        | Condition::InTier { .. }
        | Condition::HoldsMask(_) => condition.clone(),
    }
}

impl Target {
    /// An error for each tier or rule that the gateway cannot enforce, and a warning for each that
    /// it enforces with a gap. None of `policies` may be a pipeline.
    pub fn fit(&self, policies: &[&CompiledPolicy]) -> Vec<Diagnostic> {
        self.fit_to(&Demands::of(policies))
    }

    pub fn fit_to(&self, demands: &Demands) -> Vec<Diagnostic> {
        demands.unmet(
            |needs, is_response| self.obstacle(needs, is_response),
            |needs, is_response| self.gap(needs, is_response),
        )
    }

    fn obstacle(&self, needs: &Needs, is_response: bool) -> Option<(String, &'static str)> {
        use Gateway::{ContextForge, ContextForgeFilter, ContextForgePdp, Envoy, Kong};
        let elsewhere = |cause: &str| Some((cause.to_owned(), ELSEWHERE));
        let blind = match self.gateway {
            Envoy | Kong { .. } | ContextForgePdp if is_response => {
                elsewhere("this gateway does not show responses to OPA")
            }
            ContextForge | ContextForgeFilter if is_response && needs.tool_name => {
                elsewhere("OPAPluginFilter shows responses without the tool name")
            }
            ContextForge if is_response && needs.identity() => {
                elsewhere("OPAPluginFilter shows responses with no identity")
            }
            ContextForgeFilter if needs.identity() => Some((
                "OPAPluginFilter gives OPA no identity".to_owned(),
                "unified_pdp has one for requests: use --for contextforge",
            )),
            ContextForgePdp if needs.only_prompts => Some((
                "unified_pdp does not show prompts to OPA".to_owned(),
                "OPAPluginFilter does: use --for contextforge",
            )),
            Kong { consumer_tags: false } if needs.groups => Some((
                "Kong gives OPA no verified identity with groups".to_owned(),
                "tag each consumer with its groups, and add --consumer-tags",
            )),
            Kong { .. } => needs.unknown_claim("Kong", &KONG_CLAIMS).map(|cause| (cause, ELSEWHERE)),
            ContextForge | ContextForgePdp => {
                needs.unknown_claim("ContextForge", &CONTEXTFORGE_CLAIMS).map(|cause| (cause, ELSEWHERE))
            }
            Envoy | ContextForgeFilter => None,
        };
        blind.or_else(|| {
            (needs.rewriting && !self.denies_rewrites)
                .then(|| ("this gateway cannot rewrite a call".to_owned(), DENY_REWRITES))
        })
    }

    fn gap(&self, needs: &Needs, is_response: bool) -> Option<(&'static str, &'static str)> {
        Some(match self.gateway {
            Gateway::Envoy | Gateway::Kong { .. } => return None,
            _ if is_response => (
                "is enforced by OPAPluginFilter only, which shows OPA the text blocks and no `structuredContent`",
                "enable that plugin's post hooks, and use `gatewright proxy` for a server with structured results",
            ),
            Gateway::ContextForgeFilter => (
                "is skipped for a call with no arguments, which OPAPluginFilter lets through unasked",
                "unified_pdp asks about every tool call: use --for contextforge",
            ),
            Gateway::ContextForgePdp if needs.prompts => (
                "is skipped for prompts, which unified_pdp does not show to OPA",
                "OPAPluginFilter does: use --for contextforge",
            ),
            Gateway::ContextForge if needs.prompts => (
                "reaches prompts through OPAPluginFilter only, which has no identity and skips those with no arguments",
                "enable that plugin's `prompt_pre_fetch` hook, or give the rule `tools`",
            ),
            Gateway::ContextForge | Gateway::ContextForgePdp if needs.identity() => (
                "needs the identity that only unified_pdp sends, whose `roles` stand for groups: a caller without them earns no grant",
                "have an authentication plugin set the user's `roles`, and leave OPAPluginFilter's tool and resource request hooks off",
            ),
            Gateway::ContextForge | Gateway::ContextForgePdp => return None,
        })
    }
}
