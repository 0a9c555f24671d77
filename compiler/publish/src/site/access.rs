//! The matrix of who may call which tool, under each pipeline and under all of each app's policies.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use gatewright_analysis::access::{Access, Judge, Say};
use gatewright_core::CompiledPolicy;
use gatewright_policy::{Member, NameKind, ToolList};
use serde_json::{Value, json};

use super::link;
use super::matrix::{self, Row};

/// Stands for a tool that no spec names.
const UNLISTED: &str = "zqunlistedzq";
/// A row links to this many of its policies.
const MOST_LINKS: usize = 6;

fn label(access: Access) -> Value {
    json!(format!("{access:?}"))
}

fn tool_lists(member: &Member) -> impl Iterator<Item = &ToolList> {
    let lists = member.all_rules().filter_map(|rule| rule.scope.tools());
    lists.flat_map(|list| std::iter::successors(Some(list), |list| list.except.as_deref()))
}

fn row<'p>(judges: &[Judge<'p>], name: &str, mut head: Value) -> Row<'p> {
    let says = judges.iter().filter_map(|judge| judge.say(name));
    let mut says: Vec<_> = says.map(|say| (say.access(&[]), say)).collect();
    says.sort_by_key(|(usual, _)| Reverse(*usual));
    // A group changes only the answers of the policies that name it, so only those are asked again.
    let mut naming = HashMap::<_, BTreeSet<_>>::new();
    for (index, (_, say)) in says.iter().enumerate() {
        for group in &say.groups {
            naming.entry(group.to_ascii_lowercase()).or_default().insert(index);
        }
    }
    let access = |group: &str| {
        let asked = &naming[&group.to_ascii_lowercase()];
        let strictest_other = (0..says.len()).find(|index| !asked.contains(index)).map(|index| says[index].0);
        asked
            .iter()
            .map(|index| says[*index].1.access(&[group]))
            .chain(strictest_other)
            .max()
            .unwrap_or_default()
    };
    let groups = says.iter().flat_map(|(_, say)| &say.groups).collect::<BTreeSet<_>>();
    let mut cells: BTreeMap<_, _> = groups.into_iter().map(|group| (*group, access(group))).collect();
    let blank = says.first().map(|(usual, _)| *usual).unwrap_or_default();
    let is_closed = cells.values().chain([&blank]).all(|access| *access == Access::No);
    let admits_some = |say: &Say| say.access(&Vec::from_iter(say.groups.iter().copied())) != Access::No;
    head["needs_several"] = json!(is_closed && says.iter().all(|(_, say)| admits_some(say)));
    if cells.len() > matrix::MOST_COLUMNS {
        cells.retain(|_, access| *access != blank);
    }
    head["policies"] = says.iter().take(MOST_LINKS).map(|(_, say)| link(say.policy)).collect();
    head["more"] = json!(says.len().saturating_sub(MOST_LINKS));
    Row {
        head,
        cells: cells.into_iter().map(|(group, access)| (group, label(access))).collect(),
        blank: label(blank),
    }
}

/// For each name in the specs, the shortest tool name that it matches, and how to show it.
fn listed_tools(policies: &[&CompiledPolicy]) -> BTreeMap<String, Value> {
    let mut tools = BTreeMap::new();
    for list in policies.iter().flat_map(|policy| &policy.members).flat_map(tool_lists) {
        let servers = list
            .servers
            .iter()
            .map(|server| format!("{}-", server.trim_end_matches(['-', '_', '.', '/', ':'])));
        for server in servers.chain(list.servers.is_empty().then(String::new)) {
            for (kind, name) in &list.names {
                let shortest = name.replace('*', "").replace('?', "z");
                let sample = format!("{server}{}", if shortest.is_empty() { UNLISTED } else { &shortest });
                let head = json!({"name": format!("{server}{name}"), "kind": format!("{kind:?}")});
                if *kind == NameKind::Exact || !tools.contains_key(&sample) {
                    tools.insert(sample, head);
                }
            }
        }
    }
    tools.remove(UNLISTED);
    tools
}

fn section(name: &str, policies: &[&CompiledPolicy]) -> Value {
    let tools = listed_tools(policies).into_iter().chain([(UNLISTED.to_owned(), json!({"name": null}))]);
    let judges: Vec<_> = policies.iter().copied().map(Judge::new).collect();
    let rows: Vec<_> = tools.map(|(name, head)| row(&judges, &name, head)).collect();
    json!({"name": name, "tables": matrix::tables(&rows)})
}

pub(super) fn context(all: &[CompiledPolicy]) -> Value {
    let (pipelines, specs): (Vec<_>, Vec<_>) = all.iter().partition(|policy| policy.is_pipeline());
    let pipelines = pipelines.iter().map(|pipeline| section(&pipeline.title, &super::members(pipeline, all)));
    let apps = specs.chunk_by(|a, b| a.app == b.app).map(|of_app| section(&of_app[0].app, of_app));
    json!({"sections": pipelines.chain(apps).collect::<Vec<_>>()})
}
