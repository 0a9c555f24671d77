//! The policy, and the parts of it that answer the proxy's other questions.

use anyhow::{Context, Result};
use gatewright_core::ir::{Condition, Direction, Edit, Effect, Member, Operation, Policy, Root, Site};
use gatewright_core::walk::name_holds;
use gatewright_eval::Tool;
use gatewright_eval::json::{Document, Json, Kind, quote};

use super::judge::{Caller, Denial, Judge, Topic};
use crate::object::{Object, array, text_at};

pub struct Guard {
    pub whole: Policy,
    /// Tiers and redactions, for what is no result: a rule that needs a result's JSON would deny all of it.
    pub masks: Policy,
    /// What denies a tool whatever its arguments and its result are.
    refusals: Policy,
}

/// A copy of `policy` with each member changed.
pub fn derived(policy: &Policy, change: impl Fn(&mut Member)) -> Result<Policy> {
    let mut copy = Policy::chain(&policy.name, &[policy]).context("there is no policy")?;
    copy.members.iter_mut().for_each(change);
    Ok(copy)
}

fn reads_only_the_caller(condition: &Condition) -> bool {
    match condition {
        Condition::Values(values) => values.select.root == Root::Claims,
        Condition::Each { select, .. } if select.root != Root::Claims => false,
        Condition::Each { body, .. } => body.values().is_some_and(|values| values.select.root != Root::Args),
        Condition::UnreadableResults => false,
        _ => condition.children().iter().all(reads_only_the_caller),
    }
}

impl Guard {
    pub fn new(whole: Policy) -> Result<Self> {
        let masks = derived(&whole, |member| {
            member.rules.retain(|rule| {
                matches!(
                    rule.effect,
                    Effect::Edit(Edit { site: Site::Payload, operation: Operation::Redact(_), .. })
                )
            });
        })?;
        let refusals = derived(&whole, |member| {
            member.direction = Direction::Ingress;
            member.rules.retain(|rule| {
                matches!(&rule.effect, Effect::Deny(denies) if [denies, &rule.guard].into_iter().all(reads_only_the_caller))
            });
        })?;
        Ok(Self { whole, masks, refusals })
    }

    /// Judges a request, and gives its parameters if the policy rewrites them.
    pub fn admit(&self, judge: Judge, params: Json) -> Result<Option<String>, Denial> {
        if let Topic::Resource = judge.topic {
            // A resource's only argument is its address.
            let uri = params.get("uri").map_or("null", Json::raw);
            let arguments = Object::default().with("uri", uri).text();
            let payload = Object::default().with("uri", uri).with("args", arguments);
            let Some(edited) = judge.ask(&self.whole, Direction::Ingress, payload)? else { return Ok(None) };
            let edited = Document::parse(edited.as_bytes()).ok();
            let uri = edited.as_ref().and_then(|edited| edited.root().get("uri"));
            let uri = uri.filter(|uri| uri.kind() == Kind::String);
            let uri = uri.ok_or_else(|| Denial("The policy leaves this request no address.".into()))?;
            return Ok(Some(Object::of(params).with("uri", uri.raw()).text()));
        }
        let payload = Object::default().with("args", params.get("arguments").map_or("{}", Json::raw));
        let edited = judge.ask(&self.whole, Direction::Ingress, payload)?;
        Ok(edited.map(|arguments| Object::of(params).with("arguments", arguments).text()))
    }

    /// `text`, if the policy masks anything in it.
    pub fn masked_text(&self, judge: Judge, text: &str) -> Option<String> {
        let payload = Object::default().with("text", quote(text));
        let edited = judge.ask(&self.masks, Direction::Egress, payload).ok()??;
        Some(text_at(Some(Document::parse(edited.as_bytes()).ok()?.root()), &["text"])?.into_owned())
    }

    /// The entries of `tools/list` that this caller can use.
    pub fn usable_tools(&self, caller: &Caller, tools: Json) -> String {
        array(tools.items().filter_map(|tool| {
            let name = text_at(Some(tool), &["name"])?;
            let judge = Judge { caller, topic: &Topic::Tool(Some(name.to_string())), deciders: None };
            judge.ask(&self.refusals, Direction::Ingress, Object::default()).ok()?;
            // Clients reject a result that strays from its schema, and an edit can change any type or key.
            let entry = Object::of(tool);
            Some(if self.may_edit_results_of(&name) { entry.without("outputSchema") } else { entry }.text())
        }))
    }

    fn may_edit_results_of(&self, name: &str) -> bool {
        let tool = Tool::new(name.into());
        self.whole.rules().any(|(member, rule)| {
            member.direction == Direction::Egress
                && matches!(&rule.effect, Effect::Edit(edit) if !matches!(edit.operation, Operation::DropNonText))
                && rule.tools.as_ref().is_none_or(|tools| name_holds(&tools.wide, &tool))
        })
    }
}
