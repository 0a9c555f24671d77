//! Grants of one member of a pipeline that others take away.

use std::collections::BTreeSet;

use gatewright_core::diagnostic::quoted;
use gatewright_core::{Allow, CompiledPolicy, Diagnostic, sample_names};
use gatewright_policy::{Member, ToolList};

use crate::access::{Caller, Judge};
use crate::engine::Formula;
use crate::prover::{Prover, entries};

/// How many of a tier's tools a warning names.
const MAX_NAMED: usize = 5;

pub(super) fn cancelled_grants(pipeline: &CompiledPolicy, prover: &mut Prover) -> Vec<Diagnostic> {
    let (judge, mut warnings) = (Judge::new(&[pipeline]), Vec::new());
    for member in &pipeline.members {
        for tier in pipeline.tiers(member) {
            // An allowlist leaves it to the other members to restrict some of its tools, so only the whole counts.
            let (groups, lists) = match &tier.allow {
                Allow::Nobody => continue,
                Allow::Everyone => (&[][..], vec![tier.tools.clone()]),
                Allow::Groups(groups) => (&groups[..], entries(&tier.tools)),
            };
            let (mut names, mut deniers) = (Vec::new(), BTreeSet::new());
            for list in &lists {
                let Some(own) = cancellers(&judge, member, list, groups, prover) else { continue };
                names.extend(list.names.iter().map(|(_, name)| quoted(name)));
                deniers.extend(own);
            }
            if names.is_empty() {
                continue;
            }
            let more = if names.len() > MAX_NAMED { " and more" } else { "" };
            names.truncate(MAX_NAMED);
            let message = format!(
                "in this pipeline, the tier {} of {} admits nobody to {}{more}",
                quoted(&tier.name),
                member.id,
                names.join(", ")
            );
            let deniers = Vec::from_iter(deniers).join(" or ");
            let hint = format!("{deniers} denies each such call: take the tools out of one of them");
            warnings.push(pipeline.place.warning(message, hint));
        }
    }
    warnings
}

/// The rules of other members that deny every call of the listed tools by anyone in `groups`, if some do.
fn cancellers(
    judge: &Judge,
    member: &Member,
    list: &ToolList,
    groups: &[String],
    prover: &mut Prover,
) -> Option<BTreeSet<String>> {
    let own_groups = Vec::from_iter(groups.iter().map(String::as_str));
    let (caller, mut causes) = (Caller::InGroups(&own_groups), Vec::new());
    for name in sample_names(list) {
        let say = Some(judge.tool(&name)).filter(|say| say.is_refused(caller))?;
        causes.extend(say.ruling(caller).causes);
    }
    if causes.iter().any(|cause| cause.member.id == member.id) {
        return None;
    }
    causes.retain(|cause| cause.member.direction == member.direction);
    causes.sort_by_key(|cause| &cause.rule.id);
    causes.dedup_by(|a, b| std::ptr::eq(a.rule, b.rule));
    let model = &mut prover.model;
    let is_insider =
        if groups.is_empty() { Formula::TRUE } else { model.in_groups(&member.identity, groups, true) };
    let mut escapes =
        vec![model.direction(member.direction), model.has_one_name(), model.covers(list), is_insider];
    for cause in &causes {
        let tier = cause.member.first_match.iter().position(|tier| std::ptr::eq(tier, cause.rule));
        escapes.push(!match tier {
            Some(index) => model.decides(cause.member, index),
            None => model.fires(cause.member, cause.rule),
        });
    }
    let ids = causes.iter().map(|cause| quoted(&cause.rule.id.to_string()));
    (!causes.is_empty() && prover.rules_out(escapes)).then(|| ids.collect())
}
