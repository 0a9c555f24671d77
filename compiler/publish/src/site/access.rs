//! The tables of who may call which tool, under each pipeline and under all of each app's policies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gatewright_analysis::access::{Access, Caller, Judge, Ruling, Say};
use gatewright_core::CompiledPolicy;
use gatewright_policy::{Action, NameKind, RuleId};
use serde_json::{Value, json};

use super::link;
use super::matrix::{self, Row};
use super::tool_sets::{Spelling, ToolSet, tool_sets};

/// So many policies are analysed together. Beyond that, the strictest answer of each batch stands, which keeps the
/// work in step with the number of policies.
const BATCH: usize = 16;
/// A cell names this many tiers and rules.
const MOST_CAUSES: usize = 2;
/// A row links to this many policies.
const MOST_LINKS: usize = 6;

/// What one caller meets at one tool, and the first of the tiers and rules that decide it.
#[derive(Clone, Default, PartialEq)]
struct Cell<'j> {
    access: Access,
    causes: Vec<&'j RuleId>,
}

impl<'j> Cell<'j> {
    fn of(Ruling { access, causes }: Ruling<'j>) -> Self {
        let decides = |action: &Action| match action {
            Action::Admit => access == Access::Yes,
            Action::Edit { .. } => access == Access::Edited,
            Action::Deny { .. } => matches!(access, Access::Depends | Access::No),
            Action::Hold(_) => matches!(access, Access::Depends | Access::Held),
            Action::Record(_) => false,
        };
        let mut causes: Vec<_> =
            causes.iter().filter(|own| decides(&own.rule.action)).map(|own| &own.rule.id).collect();
        causes.dedup();
        Self { access, causes }
    }

    /// It keeps one cause more than is shown, to tell that there are more.
    fn strictest<'c>(cells: impl Iterator<Item = &'c Self> + Clone) -> Self
    where
        'j: 'c,
    {
        let access = cells.clone().map(|cell| cell.access).max().unwrap_or_default();
        let causes = cells.filter(|cell| cell.access == access).flat_map(|cell| &cell.causes);
        Self { access, causes: causes.take(MOST_CAUSES + 1).copied().collect() }
    }

    fn context(&self) -> Value {
        let causes = self.causes.iter().take(MOST_CAUSES).map(|id| json!({"id": id.policy, "name": id.name}));
        json!({"access": format!("{:?}", self.access), "causes": Value::from_iter(causes), "has_more": self.causes.len() > MOST_CAUSES})
    }
}

fn row<'j>(judges: &'j [Judge], set: &ToolSet, all: &[CompiledPolicy]) -> Row<'j> {
    let says: Vec<_> = judges.iter().map(|judge| judge.tool(&set.sample)).collect();
    let ask = |say: &Say<'j>, caller: Caller| Cell::of(say.ruling(caller));
    let ask_all = |caller| Vec::from_iter(says.iter().map(|say| ask(say, caller)));
    let usual = ask_all(Caller::InGroups(&[]));
    // A group changes only the answers of the batches that name it, so only those are asked again.
    let (mut groups, mut naming) = (BTreeSet::new(), HashMap::<_, BTreeSet<_>>::new());
    for (index, say) in says.iter().enumerate() {
        for group in say.groups() {
            groups.insert(group);
            naming.entry(group.to_ascii_lowercase()).or_default().insert(index);
        }
    }
    let cell = |group: &str| {
        let asked = naming[&group.to_ascii_lowercase()].iter();
        let own: BTreeMap<_, _> =
            asked.map(|&index| (index, ask(&says[index], Caller::InGroups(&[group])))).collect();
        Cell::strictest(usual.iter().enumerate().map(|(index, usual)| own.get(&index).unwrap_or(usual)))
    };
    let mut cells: BTreeMap<_, _> = groups.iter().map(|group| (*group, cell(group))).collect();
    let (blank, anonymous) =
        (Cell::strictest(usual.iter()), Cell::strictest(ask_all(Caller::Anonymous).iter()));
    let is_closed = cells.values().chain([&blank]).all(|cell| cell.access == Access::No);
    let in_all = Vec::from_iter(groups);
    let needs_several = is_closed && !says.iter().any(|say| say.is_refused(Caller::InGroups(&in_all)));
    if cells.len() > matrix::MOST_COLUMNS {
        cells.retain(|_, cell| *cell != blank);
    }
    let causes =
        cells.values().chain([&blank, &anonymous]).flat_map(|cell| cell.causes.iter().take(MOST_CAUSES));
    let policies: BTreeSet<_> = causes.map(|id| &*id.policy).collect();
    let links =
        policies.iter().take(MOST_LINKS).filter_map(|id| gatewright_emit::markdown::find(all, id)).map(link);
    let entries = set.entries.iter().map(|(kind, name)| json!({"kind": kind.key(), "name": name}));
    let head = json!({
        "entries": Value::from_iter(entries),
        "spelling": format!("{:?}", set.spelling),
        "is_exact": set.spelling == Spelling::AsListed && matches!(set.entries[..], [(NameKind::Exact, _)]),
        "sample": set.sample,
        "needs_several": needs_several,
        "anonymous": anonymous.context(),
        "policies": Value::from_iter(links),
        "more": policies.len().saturating_sub(MOST_LINKS),
    });
    Row {
        head,
        cells: cells.into_iter().map(|(group, cell)| (group, cell.context())).collect(),
        blank: blank.context(),
    }
}

fn section(name: &str, policies: &[&CompiledPolicy], all: &[CompiledPolicy]) -> Value {
    let judges: Vec<_> = policies.chunks(BATCH).map(Judge::new).collect();
    let lists = policies.iter().flat_map(|policy| policy.rules()).filter_map(|(_, rule)| rule.scope.tools());
    let mut lists: Vec<_> =
        lists.flat_map(|list| std::iter::successors(Some(list), |list| list.except.as_deref())).collect();
    lists.dedup();
    // A rule's address tells it from every other.
    let rules_of = |name: &str| {
        let says: Vec<_> = judges.iter().map(|judge| judge.tool(name)).collect();
        says.iter().flat_map(Say::rules).map(|(_, rule)| std::ptr::from_ref(rule).addr()).collect()
    };
    let (sets, is_complete) = tool_sets(&lists, rules_of);
    let rows: Vec<_> = sets.iter().map(|set| row(&judges, set, all)).collect();
    let links = Value::from_iter(policies.iter().map(|policy| link(policy)));
    json!({"name": name, "policies": links, "tables": matrix::tables(&rows), "is_complete": is_complete})
}

pub(super) fn context(all: &[CompiledPolicy]) -> Value {
    let (pipelines, specs): (Vec<_>, Vec<_>) = all.iter().partition(|policy| policy.is_pipeline());
    let pipelines =
        pipelines.iter().map(|pipeline| section(&pipeline.title, &super::members(pipeline, all), all));
    let apps = specs.chunk_by(|a, b| a.app == b.app).map(|of_app| section(&of_app[0].app, of_app, all));
    json!({"sections": pipelines.chain(apps).collect::<Vec<_>>()})
}
