//! Compiles edits to closures.

use std::sync::Arc;

use gatewright_policy::{Edit, Operation, Policy, Site, Split};

use super::condition::{Compiler, Context, Selector};
use super::redaction::Redactors;
use crate::Pattern;
use crate::edit::order::{self, EditStep};
use crate::edit::{Outcome, Target, Wrap};
use crate::redact::{Redaction, Redactor};

type Editor = Box<dyn for<'c> Fn(&Context<'c>, Target<'c>) -> Outcome + Send + Sync>;

/// An [`EditStep`], with the redactor for all its rules if it is a redaction.
#[derive(Clone)]
pub(super) struct CompiledStep {
    pub step: EditStep,
    pub redactor: Option<Arc<Redactor>>,
}

impl CompiledStep {
    pub fn all_of(policy: &Policy, redactors: &Redactors) -> Vec<Self> {
        let compiled = |step: EditStep| {
            let rules: Vec<_> = step.all_rules().map(|index| index.of(policy).1.redacted_classes()).collect();
            Self { redactor: (!rules[0].is_empty()).then(|| redactors.for_rules(&rules)), step }
        };
        order::steps(policy).into_iter().map(compiled).collect()
    }
}

pub(super) enum CompiledEdit {
    /// Its classes are those of its [step](CompiledStep).
    Redact,
    Other(Editor),
}

impl CompiledEdit {
    pub fn new(edit: &Edit, compiler: &mut Compiler) -> Self {
        Self::Other(match edit.operation.clone() {
            Operation::Redact(_) => return Self::Redact,
            Operation::Set(json) => Box::new(move |_, value| value.set(&json)),
            Operation::Default(json) => Box::new(move |_, value| value.default(&json)),
            Operation::Copy { source, is_default } => {
                let source = Selector::new(&source.select, &source.conversions);
                Box::new(move |context, value| {
                    let json = source.selected(context, None).only_json();
                    if is_default {
                        value.default_from(json.as_deref())
                    } else {
                        value.set_from(json.as_deref())
                    }
                })
            }
            Operation::ClampTime(bounds) => {
                Box::new(move |context, value| value.clamp_time(&bounds, context.call.now()))
            }
            Operation::Remove => Box::new(|_, value| value.remove()),
            Operation::Clamp { min, max, invalid } => Box::new(move |_, value| {
                value.clamp(min.as_ref().map(|(min, below)| (&**min, &**below)), max.as_deref(), &invalid)
            }),
            Operation::Truncate(max) => Box::new(move |_, value| value.truncate(max)),
            Operation::Filter { split, drops } => {
                let drops = compiler.member_predicate(&drops);
                Box::new(move |context, value| {
                    value.filter(split.as_ref().map(Split::as_deref), |member| drops(context, Some(member)))
                })
            }
            Operation::Wrap { before, after, empty, tail, quoting, claims } => {
                let tail = tail.map(|tail| Pattern::from(&tail.node()));
                let claims: Vec<_> = claims
                    .into_iter()
                    .map(|(name, own)| (name, Selector::new(&own.select, &own.conversions)))
                    .collect();
                Box::new(move |context, value| {
                    let claims = claims
                        .iter()
                        .map(|(name, source)| (&**name, source.selected(context, None).only_text()));
                    value.wrap(&Wrap {
                        before: &before,
                        after: &after,
                        empty: empty.as_deref(),
                        tail: tail.as_ref(),
                        quoting,
                        claims: &Vec::from_iter(claims),
                    })
                })
            }
            Operation::DropNonText => Box::new(|_, value| value.drop_non_text()),
            Operation::DropStructured => Box::new(|_, value| value.drop_structured()),
        })
    }

    /// Edits the arguments or the payload.
    pub fn apply<'c>(
        &self,
        edit: &Edit,
        redaction: Option<&Redaction>,
        context: &Context<'c>,
        target: Target<'c>,
    ) -> Outcome {
        match (self, redaction) {
            (Self::Other(editor), _) => at_site(edit, target, &|value| editor(context, value)),
            (Self::Redact, Some(redaction)) if edit.site == Site::Payload => target.redact_payload(redaction),
            (Self::Redact, Some(redaction)) => at_site(edit, target, &|value| value.redact(redaction)),
            (Self::Redact, None) => Outcome::Refused,
        }
    }
}

fn at_site<'t>(edit: &Edit, target: Target<'t>, operate: &dyn Fn(Target<'t>) -> Outcome) -> Outcome {
    let at = |path, target: Target<'t>| {
        let outcome = target.at(path, operate);
        edit.notice.iter().fold(outcome, |outcome, (key, value)| outcome.with_notice(key, value))
    };
    match &edit.site {
        Site::Args(path) => at(path, target),
        Site::Results(path) => target.each_result(path, &|block| at(path, block)),
        Site::Payload => operate(target),
    }
}
