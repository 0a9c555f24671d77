//! Warns of specs that are valid but probably do not mean what their author thinks.

use gatewright_eval::{Tool, ToolMatcher};
use gatewright_policy::{
    Condition, Edit, Member, Operation, Path, Reading, Root, Rule, Site, Step, ToolList,
};

use crate::compiled::{Allow, Tier};
use crate::describe;
use crate::diagnostic::{Diagnostic, quoted};
use crate::sample_names::sample_names;
use crate::spec::{Answer, Otherwise, Spec, Tools};
use crate::yaml::Node;

/// Comparing every pair of more rules than this would take too long.
const MAX_COMPARED: usize = 200;

pub(super) fn warnings(spec: &Spec, root: &Node, member: &Member, tiers: &[Tier]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (index, tier) in tiers.iter().enumerate() {
        let node = root.at("tiers").item(index);
        let decides_something = member.otherwise().is_some() || index + 1 < tiers.len();
        if tier.allow != Allow::Nobody && decides_something {
            warnings.extend(grant_by_suffix(&spec.tiers[index].tools, node.at("tools")));
        }
    }
    warnings.extend(
        spec.allow_tokens_in.iter().filter_map(|tools| grant_by_suffix(tools, root.at("allow_tokens_in"))),
    );
    let leaves_open = matches!(
        spec.otherwise,
        Some(Otherwise::Always(Answer::Deny) | Otherwise::Deny { prompts_and_resources: None, .. })
    );
    if leaves_open {
        let hint = "say what is meant: `otherwise: {deny: REASON, prompts_and_resources: deny}`, or `allow`";
        warnings.push(
            root.key("otherwise")
                .place
                .warning("this allowlist covers tools only: prompts and resources pass", hint),
        );
    }
    let rules = &member.rules[..member.rules.len().min(MAX_COMPARED)];
    for (index, rule_spec) in spec.rules.iter().enumerate().take(MAX_COMPARED) {
        let node = root.at("rules").item(index);
        for (index, restore) in rule_spec.redact.iter().flat_map(|redact| redact.restore.iter()).enumerate() {
            warnings.extend(grant_by_suffix(
                &restore.tools,
                node.at("redact").at("restore").item(index).at("tools"),
            ));
        }
        let own: Vec<_> = rules.iter().filter(|rule| rule.id.name == rule_spec.name).collect();
        if let Some(path) =
            own.first().filter(|_| rule_spec.when.is_some()).and_then(|rule| optional_trigger(rule, rules))
        {
            let message =
                format!("a caller can skip this rule by leaving out {}", quoted(&describe::path(path)));
            warnings.push(node.key("when").place.warning(
                message,
                "`require` that argument in another rule, or turn the condition round with `unless`",
            ));
        }
        if let Some((path, other)) = own.iter().find_map(|rule| edited_guard(rule, rules)) {
            let message = format!(
                "this rule edits {}, which the rule {} judges",
                quoted(&describe::path(path)),
                quoted(&other.id.name)
            );
            warnings.push(node.at("name").place.warning(
                message,
                "conditions see the call as it arrived, so the edited value is never checked",
            ));
        }
    }
    warnings
}

fn grant_by_suffix(tools: &Tools, node: &Node) -> Option<Diagnostic> {
    let admitted = quoted(&format!("delete_and_{}", tools.suffix.first()?));
    Some(node.key("suffix").place.warning(
        format!("a suffix grants more than it lists: it also admits {admitted}"),
        "use `exact`, with the gateway's prefixes under `servers` in gatewright.yaml",
    ))
}

fn share_tools(a: &Rule, b: &Rule) -> bool {
    let overlap = |a: &ToolList, b: &ToolList| {
        let matcher = ToolMatcher::new(b.clone());
        sample_names(a).iter().any(|name| matcher.may_cover(&Tool::new(name.into())))
    };
    a.scope.tools().zip(b.scope.tools()).is_none_or(|(a, b)| overlap(a, b) || overlap(b, a))
}

fn tested_paths<'r>(
    conditions: impl IntoIterator<Item = &'r Condition>,
) -> impl Iterator<Item = (&'r Path, Reading)> {
    let values = conditions
        .into_iter()
        .filter_map(Condition::values)
        .filter(|values| values.select.root == Root::Args);
    values.flat_map(|values| values.select.paths.iter().map(|path| (path, values.reading)))
}

/// An argument that a denial's `when` tests, and that no rule requires.
fn optional_trigger<'r>(rule: &'r Rule, rules: &[Rule]) -> Option<&'r Path> {
    let is_required = |path: &Path| {
        let denials = rules.iter().filter_map(|other| Some((other, other.denial()?.0.negation_of()?)));
        denials.filter(|(other, _)| other.id != rule.id).any(|(other, required)| {
            tested_paths(required.children().iter().chain([required]))
                .any(|tested| tested == (path, Reading::Every))
                && share_tools(rule, other)
        })
    };
    let parts = rule.when.conjuncts();
    let triggers = parts.iter().filter(|part| part.values().is_some_and(|values| !values.tests.is_empty()));
    tested_paths(triggers)
        .map(|(path, _)| path)
        .find(|path| path.iter().all(|step| matches!(step, Step::Key(_))) && !is_required(path))
}

/// A path that `rule` gives a new value, and another rule that denies by it.
fn edited_guard<'r>(rule: &'r Rule, rules: &'r [Rule]) -> Option<(&'r Path, &'r Rule)> {
    let Edit { site: Site::Args(edited), operation, .. } = rule.edit()? else { return None };
    let is_judged = |other: &&Rule| {
        other.denial().is_some()
            && tested_paths(other.conditions()).any(|(path, _)| path.starts_with(edited))
            && share_tools(rule, other)
    };
    // These two keep the caller's value, which has been judged, and only narrow it.
    let narrows = matches!(operation, Operation::Redact(_) | Operation::Wrap { .. })
        || matches!(operation, Operation::Default(value) if value.trim_matches(['"', ' ']).is_empty());
    rules.iter().find(is_judged).filter(|_| !narrows).map(|other| (edited, other))
}
