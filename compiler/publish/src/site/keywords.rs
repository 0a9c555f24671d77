//! What a search finds beyond a policy's visible text. It comes from the IR, so no page's wording matters.

use std::collections::BTreeSet;

use gatewright_core::CompiledPolicy;
use gatewright_core::library::LIBRARY;
use gatewright_policy::{Condition, NameKind, Operand, Operation, Rule, ToolList};

/// What people call a class, where its name does not say it.
const OTHER_NAMES: [(&str, &str); 6] = [
    ("payment_card", "credit card number, debit card, PAN"),
    ("card_security_code", "credit card, CVV, CVC"),
    ("us_ssn", "social security number"),
    ("labelled_ssn", "social security number"),
    ("uk_nino", "national insurance number"),
    ("email", "e-mail address"),
];

/// The words and phrases of a policy. `specs` are itself, or a pipeline's members.
pub(super) fn phrases(policy: &CompiledPolicy, specs: &[&CompiledPolicy]) -> BTreeSet<String> {
    let mut phrases = BTreeSet::from_iter(policy.with_companion().map(|own| own.package.join(".")));
    for spec in specs {
        phrases.extend([spec.id(), spec.package.join(".")]);
        phrases.extend(spec.docs.description.clone());
        phrases.extend(spec.docs.servers.iter().map(|server| server.name.clone()));
        for (framework, controls) in &spec.docs.compliance {
            phrases.insert(framework.replace(|c: char| !c.is_alphanumeric(), ""));
            phrases.extend(controls.keys().map(|control| format!("{framework} {control}")));
        }
    }
    let mut borrowed = Vec::from_iter(rules(policy).flat_map(of_rule));
    borrowed.extend(policy.outlines.iter().flat_map(|outline| &outline.lists).map(|list| &*list.name));
    borrowed.extend(tool_lists(policy).flat_map(|list| &list.names).map(|(_, name)| &**name));
    for class in policy.classes() {
        borrowed.extend(OTHER_NAMES.iter().filter(|(name, _)| *name == class.name).map(|(_, other)| *other));
        let sets = LIBRARY.sets.iter().filter(|(_, members)| members.contains(&class.name));
        borrowed.extend(sets.map(|(set, _)| &**set));
    }
    phrases.extend(borrowed.into_iter().map(str::to_owned));
    phrases
}

/// What may stand before a tool's name, as `monday` does in `monday-delete_item`.
pub(super) fn servers(policy: &CompiledPolicy) -> BTreeSet<&str> {
    let apps = policy.spec_ids().filter_map(|id| id.split('/').next());
    apps.chain(tool_lists(policy).flat_map(ToolList::server_names)).collect()
}

/// The names that stand for many tools, as globs.
pub(super) fn tool_globs(policy: &CompiledPolicy) -> BTreeSet<String> {
    let glob = |(kind, name): &(NameKind, String)| match kind {
        NameKind::Exact => None,
        NameKind::Suffix => Some(format!("*{name}")),
        NameKind::Prefix => Some(format!("{name}*")),
        NameKind::Word => Some(format!("*{name}*")),
        NameKind::Glob => Some(name.clone()),
    };
    tool_lists(policy).flat_map(|list| &list.names).filter_map(glob).collect()
}

/// The monitored ones too.
fn rules(policy: &CompiledPolicy) -> impl Iterator<Item = &Rule> {
    policy.members.iter().flat_map(|member| member.all_enforced().all_rules())
}

fn tool_lists(policy: &CompiledPolicy) -> impl Iterator<Item = &ToolList> {
    let lists = rules(policy).filter_map(|rule| rule.scope.tools());
    lists.flat_map(|list| std::iter::successors(Some(list), |list| list.except.as_deref()))
}

fn listed(operand: Operand<'_>) -> Vec<&String> {
    match operand {
        Operand::Values(texts)
        | Operand::Texts(texts)
        | Operand::Domains(texts)
        | Operand::Folders(texts) => texts.iter().collect(),
        Operand::Bounded(all) => all.iter().flat_map(|one| &one.texts).collect(),
        Operand::Sql(sql) => sql.tables.iter().flatten().chain(&sql.functions).collect(),
        Operand::Patterns(_)
        | Operand::Number(_)
        | Operand::Classes(_)
        | Operand::Moment(_)
        | Operand::Duration(_)
        | Operand::Source(..) => Vec::new(),
    }
}

/// A rule's name, its groups, the values that it lists or writes, and what it does.
fn of_rule(rule: &Rule) -> Vec<&str> {
    let mut words = vec![&*rule.id.name];
    for condition in rule.conditions().into_iter().flat_map(Condition::and_descendants) {
        words.extend(condition.groups().iter().map(String::as_str));
        for test in condition.values().iter().flat_map(|values| &values.tests) {
            words.extend(listed(test.parts().1).into_iter().map(String::as_str));
        }
    }
    match rule.edit().map(|edit| &edit.operation) {
        Some(Operation::Redact(_)) => words.push("redaction, redacted, redacting, masked, masking"),
        Some(Operation::Set(value) | Operation::Default(value)) => words.push(value),
        Some(Operation::Wrap { before, after, empty, .. }) => {
            words.extend([before, after].into_iter().chain(empty).map(String::as_str));
        }
        _ => {}
    }
    words
}
