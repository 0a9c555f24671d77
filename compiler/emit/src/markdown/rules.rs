//! The overview of a policy, and each member's tiers and rules.

use gatewright_core::describe::{self, Glance, Outcome, WholeRule};
use gatewright_core::{Allow, CompiledPolicy, OTHERWISE, Tier};
use gatewright_policy::{Direction, Member, Mode, Rule, Scope};
use serde_json::{Value, json};

use super::links::Links;
use super::syntax::{code, paragraphs, prose, text};

/// The members as a call meets them: those for requests, then those for responses.
pub fn in_order(policy: &CompiledPolicy) -> Vec<&Member> {
    let mut members: Vec<_> = policy.members.iter().collect();
    members.sort_by_key(|member| member.direction);
    members
}

/// The rows of the overview. In a pipeline, each names its spec.
pub(super) fn glance(policy: &CompiledPolicy, links: Links) -> Vec<[String; 4]> {
    let mut lines = Vec::new();
    let companion = policy.companion.iter().flat_map(|companion| &companion.members);
    for member in in_order(policy).into_iter().chain(companion).map(Member::all_enforced) {
        let own = describe::glances(member, &policy.tiers(member), policy.written(member));
        lines.extend(own.into_iter().map(|glance| (glance, member)));
    }
    lines.sort_by_key(|(glance, _)| glance.outcome);
    let row = |(Glance { outcome, what, whom, by, mode }, member): &(Glance, &Member)| {
        let outcome = match outcome {
            Outcome::Denied => "**Denied**",
            Outcome::SometimesDenied => "**Denied** in some cases",
            Outcome::Limited => "**Limited**",
            Outcome::Held => "**Held** for approval",
            Outcome::Marked => "**Marked**",
            Outcome::Masked => "**Masked**",
            Outcome::Changed => "**Changed**",
            Outcome::Allowed => "**Allowed**",
        };
        let spec = match (member.is_companion(), policy.is_pipeline()) {
            (true, _) => format!(" in the {}", links.term("companion", "companion")),
            (false, true) => format!(" in {}", code(&member.id)),
            (false, false) => String::new(),
        };
        let mode = if *mode == Mode::Monitor { ", if it were enforced and not only monitored" } else { "" };
        [outcome.to_owned() + mode, links.phrase(what), links.phrase(whom), code(by) + &spec]
    };
    let is_open = policy.members.iter().all(|member| member.otherwise().is_none());
    let rest = if is_open { "Anything else" } else { "Prompts and resources, unless denied above" };
    let closes_all =
        policy.rules().any(|(_, rule)| rule.id.name == OTHERWISE && rule.scope == Scope::PromptsAndResources);
    let rest = (!closes_all).then(|| ["**Allowed**", rest, "everyone", "no rule"].map(str::to_owned));
    lines.iter().map(row).chain(rest).collect()
}

/// `link` leads to the member's spec.
pub(super) fn member(policy: &CompiledPolicy, member: &Member, link: &str, links: Links) -> Value {
    let (member, written) = (member.all_enforced(), policy.written(member));
    let tier = |tier: &Tier| {
        let mode = if tier.mode == Mode::Monitor { " (monitored)" } else { "" };
        let about = written.description(&tier.name).map(|own| format!(": {}", prose(own)));
        [
            code(&tier.name) + mode + &about.unwrap_or_default(),
            links.phrase(&describe::tools(&tier.tools)),
            links.phrase(&describe::allowed(&tier.allow)),
            if tier.allow == Allow::Everyone { String::new() } else { text(&tier.reason.template()) },
        ]
    };
    let sensitivity = (member.sensitivity.iter())
        .map(|(level, tools)| [format!("{level:?}").to_lowercase(), links.phrase(&describe::tools(tools))]);
    json!({
        "link": link,
        "side": if member.direction == Direction::Ingress { "Request" } else { "Response" },
        "is_companion": member.is_companion(),
        "tiers": policy.tiers(member).into_iter().map(tier).collect::<Vec<_>>(),
        "otherwise": member.otherwise().and_then(Rule::denial).map(|(_, reason)| text(&reason.template())),
        "is_otherwise_monitored": member.otherwise().is_some_and(|rule| rule.mode == Mode::Monitor),
        "rules": describe::whole_rules(member, written).map(|whole| rule(&whole, member.is_of_tier(whole.main()), links)).collect::<Vec<_>>(),
        "sensitivity": sensitivity.collect::<Vec<_>>(),
    })
}

fn rule(rule: &WholeRule, is_of_tier: bool, links: Links) -> Value {
    let reasons = rule.reasons();
    let sentences = [
        vec![rule.coverage()],
        rule.guard(),
        rule.effects("It".into()),
        rule.details(),
        rule.other_denials(),
    ];
    json!({
        "name": code(&rule.main().id.name),
        "is_monitored": rule.main().mode == Mode::Monitor,
        "noun": if is_of_tier { "approval in the tier" } else { "rule" },
        "is_held": rule.main().hold().is_some(),
        "paragraphs": paragraphs(rule.description()),
        "sentences": links.list(&sentences.concat()),
        "samples": rule.samples().iter().map(|sample| links.phrase(sample)).collect::<Vec<_>>(),
        "reason": reasons.first().map(|reason| text(reason)),
        "has_other_reasons": reasons.len() > 1,
    })
}
