//! Generates a page for each policy, an index, and the list of built-in classes.
//!
//! All that follows from the rules is derived from the IR, and each example is shown with the
//! result that it really has, so a page cannot contradict its policy.

pub mod syntax;

use std::sync::LazyLock;

use gatewright_eval::json::{Document, Json, Kind, quote};
use gatewright_eval::{Call, Decision, Judgement, Monitored, time};
use indexmap::{IndexMap, IndexSet};
use minijinja::Environment;
use serde_json::{Value, json};

use crate::files::BANNER;
use gatewright_core::describe;
use gatewright_core::example::Example;
use gatewright_core::library::LIBRARY;
use gatewright_core::{Allow, ClassDefinition, CompiledPolicy, Tier};
use gatewright_policy::{Class, Condition, Direction, Member, Mode, Moment, Operation, Rule, Site};
use syntax::{code, fenced, line, phrase, prose, text};

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    crate::template::templates(&[
        ("page", include_str!("templates/page.md.j2")),
        ("index", include_str!("templates/index.md.j2")),
        ("classes", include_str!("templates/classes.md.j2")),
    ])
});

/// The page at `docs/<app>/<name>.md`. `all` are the policies that it can link to, sorted.
pub fn page(policy: &CompiledPolicy, all: &[CompiledPolicy], rego: &str) -> String {
    let body = body(policy, all, |id| format!("../{id}.md"));
    format!("<!-- {BANNER} -->\n\n{body}\n## Rego\n\n{}\n", fenced("rego", rego))
}

/// A page without its code, for the site and the catalog too. `address` is where another policy is.
pub fn body(policy: &CompiledPolicy, all: &[CompiledPolicy], address: fn(&str) -> String) -> String {
    let link = |id: &str| {
        find(all, id).map_or(code(id), |other| format!("[{}]({})", text(&other.title), address(id)))
    };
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
    let classes: IndexMap<_, _> = whole
        .classes()
        .into_iter()
        .map(|class| {
            (
                format!("{:?}", (&class.name, &class.mask, &class.keys)),
                class_row(class, policy.definition(class)),
            )
        })
        .collect();
    let controls = policy.docs.compliance.iter().flat_map(|(framework, controls)| {
        controls.iter().map(move |(control, how)| [text(framework), text(control), prose(how)])
    });
    let context = json!({
        "title": text(&policy.title),
        "paragraphs": policy.summary.iter().chain(&policy.docs.description).flat_map(|text| text.split("\n\n")).map(prose).collect::<Vec<_>>(),
        "directions": policy.members.iter().map(|member| member.direction.name()).collect::<IndexSet<_>>(),
        "package": policy.package.join("."),
        "module": policy.id().replace('-', "_").replace('/', "::"),
        "is_pipeline": policy.is_pipeline(),
        "members": policy.members.iter().map(|member| member_context(member.all_enforced(), &policy.tiers(member.all_enforced()), &link(&member.id))).collect::<Vec<_>>(),
        "exemptions": policy.members.iter().flat_map(|member| exemptions(member, &policy.tiers(member))).collect::<IndexSet<_>>(),
        "monitors": policy.monitors(),
        "environment": policy.outlines.iter().find_map(|outline| outline.environment.as_deref().map(code)),
        "lists": lists,
        "servers": policy.docs.servers.iter().map(|server| format!("{} {}", code(&server.name), text(&server.version.0))).collect::<Vec<_>>(),
        "classes": classes.into_values().collect::<Vec<_>>(),
        "controls": controls.collect::<Vec<_>>(),
        "examples": policy.examples.iter().filter_map(|example| example_context(policy, example)).collect::<Vec<_>>(),
        "related": policy.docs.related.iter().map(|id| link(id)).collect::<Vec<_>>(),
        "pipelines": pipelines.map(|pipeline| link(&pipeline.id())).collect::<Vec<_>>(),
        "limitations": policy.docs.limitations.iter().map(|limitation| prose(limitation)).collect::<Vec<_>>(),
        "companion": policy.companion.as_ref().map(|companion| json!({
            "package": companion.package.join("."),
            "scope": phrase(&describe::scope(&companion.members[0].rules[0].scope)),
        })),
        "has_edits": policy.edits().next().is_some(),
        "redacts": policy.edits().any(|edit| matches!(edit.operation, Operation::Redact(_))),
        "names_tools": policy.members.iter().any(|member| member.otherwise().is_none() && member.all_rules().any(|rule| rule.scope.tools().is_some())),
        "denies_responses": policy.members.iter().any(|member| member.direction == Direction::Egress && can_deny(member)),
    });
    crate::template::render(&TEMPLATES, "page", &context)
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

/// `docs/classes.md`.
pub fn classes() -> String {
    let class = |class: &ClassDefinition| {
        let samples = |is_hit| {
            class
                .samples
                .iter()
                .filter(move |sample| sample.is_hit == is_hit)
                .map(|sample| code(&sample.text))
                .collect::<Vec<_>>()
        };
        json!({"row": class_row(&class.class, Some(class)), "hits": samples(true), "misses": samples(false)})
    };
    let classes: Vec<_> = LIBRARY.classes.values().map(|built_in| class(built_in)).collect();
    crate::template::render(
        &TEMPLATES,
        "classes",
        &json!({"banner": BANNER, "classes": classes, "sets": Vec::from_iter(&LIBRARY.sets)}),
    )
}

fn can_deny(member: &Member) -> bool {
    member
        .all_rules()
        .any(|rule| rule.denial().is_some() || rule.edit().is_some_and(|edit| edit.site != Site::Payload))
}

fn class_row(class: &Class, definition: Option<&ClassDefinition>) -> Value {
    let detection = phrase(&describe::detection(class));
    json!({"name": code(&class.name), "about": definition.and_then(|definition| definition.description.as_deref()).map_or(detection.clone(), prose), "detection": detection, "token": phrase(&describe::mask(&class.mask))})
}

fn member_context(member: &Member, tiers: &[&Tier], link: &str) -> Value {
    let tiers = tiers.iter().map(|tier| {
        let reason =
            if tier.allow == Allow::Everyone { String::new() } else { text(&tier.reason.template()) };
        [
            code(&tier.name) + if tier.mode == Mode::Monitor { " (monitored)" } else { "" },
            phrase(&describe::tools(&tier.tools)),
            phrase(&describe::allowed(&tier.allow)),
            reason,
        ]
    });
    let rules = member.rules.iter().map(|rule| {
        json!({
            "name": code(&rule.id.name),
            "is_monitored": rule.mode == Mode::Monitor,
            "effect": phrase(&describe::action(&rule.action)),
            "tools": phrase(&describe::scope(&rule.scope)),
            "guard": describe::guard(rule).iter().map(phrase).collect::<Vec<_>>(),
            "reason": rule.denial().map(|(_, reason)| text(&reason.template())),
        })
    });
    let sensitivity = member
        .sensitivity
        .iter()
        .map(|(level, tools)| [format!("{level:?}").to_lowercase(), phrase(&describe::tools(tools))]);
    let reads_groups =
        member.all_rules().flat_map(Rule::conditions).any(|condition| !condition.groups().is_empty());
    json!({
        "link": link,
        "direction": member.direction.name(),
        "tiers": tiers.collect::<Vec<_>>(),
        "otherwise": member.otherwise().and_then(Rule::denial).map(|(_, reason)| text(&reason.template())),
        "is_otherwise_monitored": member.otherwise().is_some_and(|rule| rule.mode == Mode::Monitor),
        "rules": rules.collect::<Vec<_>>(),
        "sensitivity": sensitivity.collect::<Vec<_>>(),
        "identity": reads_groups.then(|| json!({
            "claim": member.identity.claim.iter().map(|key| code(key)).collect::<Vec<_>>(),
            "ignore_case": member.identity.ignore_case,
            "single_string": member.identity.single_string,
        })),
    })
}

/// Who is spared which restriction.
fn exemptions(member: &Member, tiers: &[&Tier]) -> Vec<String> {
    let of_tiers = tiers.iter().filter(|tier| matches!(tier.allow, Allow::Groups(_)));
    let of_tiers = of_tiers.map(|tier| {
        format!("The tier {} admits {}.", code(&tier.name), phrase(&describe::allowed(&tier.allow)))
    });
    let of_rules = member.rules.iter().flat_map(|rule| {
        let parts = rule.when.conjuncts().iter();
        let excuses = parts.filter_map(Condition::negation_of);
        excuses.map(|excuse| {
            format!(
                "The rule {} is lifted when {}.",
                code(&rule.id.name),
                phrase(&describe::condition(excuse))
            )
        })
    });
    of_tiers.chain(of_rules).collect()
}

fn example_context(policy: &CompiledPolicy, example: &Example) -> Option<Value> {
    let json_block =
        |json: &str| Some(fenced("json", &indented(Document::parse(json.as_bytes()).ok()?.root(), 0)));
    let Judgement { decision, monitored, .. } = policy.judge_example(example)?;
    let report = |own: &Monitored| {
        format!("{} would {} it", code(own.rule.split_once(':').unwrap_or_default().1), own.would.name())
    };
    Some(json!({
        "now": example.now.map(|now| time::text(Moment::At(now))),
        "monitored": monitored.iter().flatten().map(report).collect::<IndexSet<_>>(),
        "name": line(&example.name),
        "input": json_block(&example.input),
        "denied": matches!(decision, Decision::Deny(_)),
        "reasons": decision.reasons().iter().map(|reason| line(reason)).collect::<Vec<_>>(),
        "payload": decision.payload().and_then(json_block),
    }))
}

/// The arguments or the response of an example that is rewritten, before and after.
pub fn rewrite(policy: &CompiledPolicy, example: &Example) -> Option<[String; 2]> {
    let decision = policy.judge_example(example)?.decision;
    let after = Document::parse(decision.payload()?.as_bytes()).ok()?;
    let input = Document::parse(example.input.as_bytes()).ok()?;
    let call = Call::new(input.root());
    let is_request =
        policy.members.iter().find(|member| call.is(member.direction))?.direction == Direction::Ingress;
    let before = input
        .root()
        .get("payload")
        .and_then(|payload| if is_request { payload.get("args") } else { Some(payload) });
    Some([before.map_or("{}".to_owned(), |before| indented(before, 0)), indented(after.root(), 0)])
}

/// JSON with short values on one line. Numbers keep their spelling.
fn indented(json: Json, depth: usize) -> String {
    let members = json
        .members()
        .into_iter()
        .map(|(key, value)| format!("{}: {}", quote(&key), indented(value, depth + 1)));
    let parts: Vec<_> = members.chain(json.items().map(|item| indented(item, depth + 1))).collect();
    let (opener, closer) = match json.kind() {
        Kind::Object => ('{', '}'),
        Kind::Array => ('[', ']'),
        _ => return json.as_str().map_or(json.raw().to_owned(), |text| quote(&text)),
    };
    if depth > 0 && parts.iter().map(|part| part.len() + 2).sum::<usize>() < 80 || parts.is_empty() {
        return format!("{opener}{}{closer}", parts.join(", "));
    }
    let indent = "  ".repeat(depth);
    format!("{opener}\n{indent}  {}\n{indent}{closer}", parts.join(&format!(",\n{indent}  ")))
}
