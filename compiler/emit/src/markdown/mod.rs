//! Generates a page for each policy, an index, and the list of built-in classes.
//!
//! All that follows from the rules is derived from the IR, and each example is shown with the
//! result that it really has, so a page cannot contradict its policy.

mod classes;
mod examples;
mod exemptions;
mod links;
mod rules;
pub mod syntax;

use std::sync::LazyLock;

use gatewright_core::library::LIBRARY;
use gatewright_core::{CompiledPolicy, describe};
use gatewright_policy::{Direction, Member, Operation, Record, Site};
use indexmap::IndexSet;
use minijinja::Environment;
use serde_json::json;

use crate::files::BANNER;
pub use examples::rewrite;
pub use links::Home;
use links::Links;
pub use rules::in_order;
use syntax::{code, fenced, paragraphs, prose, text};

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    crate::template::templates(&[
        ("page", include_str!("templates/page.md.j2")),
        ("index", include_str!("templates/index.md.j2")),
        ("class", include_str!("templates/class.md.j2")),
        ("classes", include_str!("templates/classes.md.j2")),
        ("glossary", include_str!("templates/glossary.md.j2")),
    ])
});

/// The page at `docs/<app>/<name>.md`. `all` are the policies that it can link to, sorted.
pub fn page(policy: &CompiledPolicy, all: &[CompiledPolicy], rego: &str) -> String {
    format!("<!-- {BANNER} -->\n\n{}\n## Rego\n\n{}\n", body(policy, all, Home::Docs), fenced("rego", rego))
}

/// A page without its code, for the site and the catalog too.
pub fn body(policy: &CompiledPolicy, all: &[CompiledPolicy], home: Home) -> String {
    let own_classes = classes::own(policy);
    let links = Links { home, own_classes: &own_classes };
    let link = |id: &str| find(all, id).map_or(code(id), |other| links.policy(other));
    let pipelines = &all[all.partition_point(|other| *other.app < *gatewright_core::PIPELINES)..];
    let pipelines = pipelines
        .iter()
        .take_while(|other| other.is_pipeline())
        .filter(|other| other.spec_ids().any(|id| id == policy.id()));
    let whole = policy.all_enforced();
    let lists = policy.outlines.iter().flat_map(|outline| &outline.lists);
    let lists: IndexSet<_> = lists
        .map(|list| {
            [
                code(&list.name),
                list.members.to_string(),
                code(list.source.path.rsplit('/').next().unwrap_or_default()),
            ]
        })
        .collect();
    // A pipeline has its members' claims and limitations, each with the name of its spec.
    let members = in_order(policy);
    let specs: Vec<_> = match policy.is_pipeline() {
        true => members
            .iter()
            .filter(|member| !member.is_companion())
            .filter_map(|member| find(all, &member.id))
            .collect(),
        false => vec![policy],
    };
    let origin = |spec: &CompiledPolicy| policy.is_pipeline().then(|| links.policy(spec));
    let mut controls = Vec::<Vec<_>>::new();
    for spec in &specs {
        for (framework, own) in &spec.docs.compliance {
            let row = |(control, how): (&String, &String)| {
                [text(framework), text(control), prose(how)].into_iter().chain(origin(spec)).collect()
            };
            controls.extend(own.iter().map(row));
        }
    }
    let limitations = specs.iter().flat_map(|spec| {
        let lead = origin(spec).map(|link| link + ": ").unwrap_or_default();
        spec.docs.limitations.iter().map(move |limitation| format!("{lead}{}", prose(limitation)))
    });
    let servers = specs.iter().flat_map(|spec| spec.docs.servers.iter());
    let context = json!({
        "title": text(&policy.title),
        "paragraphs": paragraphs(policy.summary.iter().chain(&policy.docs.description).map(String::as_str)),
        "terms": links.terms(),
        "directions": members.iter().map(|member| member.direction.name()).collect::<IndexSet<_>>(),
        "package": policy.package.join("."),
        "module": policy.id().replace('-', "_").replace('/', "::"),
        "is_pipeline": policy.is_pipeline(),
        "glance": rules::glance(policy, links),
        "members": members.iter().map(|member| rules::member(policy, member, &link(&member.id), links)).collect::<Vec<_>>(),
        "exemptions": members.iter().filter_map(|member| exemptions::context(policy, member, &link(&member.id), links)).collect::<Vec<_>>(),
        "tests_values": whole.rules().any(|(_, rule)| rule.conditions().iter().any(|own| own.values().is_some_and(|values| !values.tests.is_empty()))),
        "needs_state": policy.rule_needing_state().is_some(),
        "needs_approval": policy.rule_needing_approval().is_some(),
        "state_keys": policy.records().map(|record| code(&record.key())).collect::<IndexSet<_>>(),
        "has_limits": policy.records().any(|record| matches!(record, Record::Count(_))),
        "monitors": policy.monitors(),
        "environment": policy.outlines.iter().find_map(|outline| outline.environment.as_deref().map(code)),
        "lists": lists,
        "servers": servers.map(|server| format!("{} {}", code(&server.name), text(&server.version.0))).collect::<IndexSet<_>>(),
        "classes": classes::rows(&whole, links),
        "own_classes": own_classes.iter().map(|class| classes::context(class, links)).collect::<Vec<_>>(),
        "controls": controls,
        "examples": policy.examples.iter().filter_map(|example| examples::context(policy, example)).collect::<Vec<_>>(),
        "related": policy.docs.related.iter().map(|id| link(id)).collect::<Vec<_>>(),
        "pipelines": pipelines.map(|pipeline| link(&pipeline.id())).collect::<Vec<_>>(),
        "limitations": limitations.collect::<IndexSet<_>>(),
        "companion": policy.companion.as_ref().map(|companion| json!({
            "package": companion.package.join("."),
            "scope": links.phrase(&describe::scope(&companion.members[0].rules[0].scope)),
        })),
        "has_edits": policy.edits().next().is_some(),
        "redacts": policy.edits().any(|edit| matches!(edit.operation, Operation::Redact(_))),
        "names_tools": policy.members.iter().any(|member| member.otherwise().is_none() && member.all_rules().any(|rule| rule.scope.tools().is_some())),
        "denies_responses": policy.members.iter().any(|member| member.direction == Direction::Egress && can_deny(member)),
    });
    crate::template::render(&TEMPLATES, "page", &context)
}

/// `clauses` as a nested list.
pub fn sentences(clauses: &[describe::Clause], home: Home) -> String {
    Links { home, own_classes: &[] }.list(clauses)
}

/// The policy with this `app/name`, among sorted ones.
pub fn find<'p>(all: &'p [CompiledPolicy], id: &str) -> Option<&'p CompiledPolicy> {
    let id = id.split_once('/')?;
    all.get(all.binary_search_by(|other| (&*other.app, &*other.name).cmp(&id)).ok()?)
}

/// `docs/index.md`.
pub fn index(policies: &[CompiledPolicy]) -> String {
    let apps = policies.chunk_by(|a, b| a.app == b.app).map(|of_app| {
        let row = |policy: &CompiledPolicy| {
            let directions: IndexSet<_> = policy.members.iter().map(|member| member.direction.name()).collect();
            json!({"id": policy.id(), "title": text(&policy.title), "directions": directions, "summary": prose(policy.summary.as_deref().unwrap_or_default())})
        };
        json!({"name": text(&of_app[0].app), "policies": of_app.iter().map(row).collect::<Vec<_>>()})
    });
    crate::template::render(&TEMPLATES, "index", &json!({"banner": BANNER, "apps": apps.collect::<Vec<_>>()}))
}

/// The pages that policies link to: the name of each file without its ending, its title and its text.
pub fn references() -> [(&'static str, &'static str, String); 2] {
    static CLASSES: LazyLock<String> = LazyLock::new(|| {
        let context =
            json!({"banner": BANNER, "classes": classes::built_in(), "sets": Vec::from_iter(&LIBRARY.sets)});
        crate::template::render(&TEMPLATES, "classes", &context)
    });
    let glossary = crate::template::render(&TEMPLATES, "glossary", &json!({"banner": BANNER}));
    [("classes", "Built-in classes", CLASSES.clone()), ("glossary", "Glossary", glossary)]
}

fn can_deny(member: &Member) -> bool {
    member
        .all_rules()
        .any(|rule| rule.denial().is_some() || rule.edit().is_some_and(|edit| edit.site != Site::Payload))
}
