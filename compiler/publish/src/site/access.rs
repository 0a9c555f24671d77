//! The matrix of who may call which tool, under each pipeline and under all of each app's policies.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use gatewright_core::ir::{Allow, Condition, Effect, Member, NameKind, Policy, Rule, ToolList, Tools};
use gatewright_core::walk::name_holds;
use gatewright_eval::Tool;
use serde_json::{Value, json};

use super::link;
use super::matrix::{self, Row};

/// Stands for a tool that no spec names.
const UNLISTED: &str = "zqunlistedzq";
/// A row links to this many of its policies.
const MOST_LINKS: usize = 6;

/// From open to closed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    #[default]
    Yes,
    Edited,
    Depends,
    No,
}

impl Access {
    fn label(self) -> Value {
        json!(format!("{self:?}"))
    }
}

pub(super) fn tool_lists(member: &Member) -> impl Iterator<Item = &ToolList> {
    let tools =
        member.tiers.iter().map(|tier| &tier.tools).chain(member.rules.iter().flat_map(|rule| &rule.tools));
    tools.flat_map(|tools| std::iter::successors(Some(&tools.listed), |list| list.except.as_deref()))
}

/// Every group that a member names.
pub(super) fn groups(member: &Member) -> impl Iterator<Item = &str> {
    member
        .tiers
        .iter()
        .flat_map(|tier| tier_groups(&tier.allow))
        .chain(member.rules.iter().flat_map(rule_groups))
}

fn tier_groups(allow: &Allow) -> impl Iterator<Item = &str> {
    if let Allow::Groups(groups) = allow { &groups[..] } else { &[] }.iter().map(String::as_str)
}

fn rule_groups(rule: &Rule) -> impl Iterator<Item = &str> {
    let lists = rule.conditions().into_iter().filter_map(|condition| match condition {
        Condition::Groups { groups, .. } => Some(groups),
        _ => None,
    });
    lists.flatten().map(String::as_str)
}

/// Whether a condition holds for a tool call by a caller in these groups, if that alone settles it.
fn settled(condition: &Condition, member: &Member, caller: &[&str]) -> Option<bool> {
    let unanimous = |parts: &[Condition], usual: bool| {
        let answers: Vec<_> = parts.iter().map(|part| settled(part, member, caller)).collect();
        if answers.contains(&Some(!usual)) {
            Some(!usual)
        } else {
            (!answers.contains(&None)).then_some(usual)
        }
    };
    let is_same = |a: &str, b: &str| a == b || (member.identity.ignore_case && a.eq_ignore_ascii_case(b));
    match condition {
        Condition::Not(inner) => settled(inner, member, caller).map(|holds| !holds),
        Condition::All(parts) => unanimous(parts, true),
        Condition::Any(parts) => unanimous(parts, false),
        Condition::Groups { groups, .. } => {
            Some(groups.iter().any(|group| caller.iter().any(|own| is_same(group, own))))
        }
        Condition::NoTool => Some(false),
        _ => None,
    }
}

/// The parts of one policy that have a say about one tool.
struct Say<'p> {
    policy: &'p Policy,
    member: &'p Member,
    has_tier: bool,
    rules: Vec<&'p Rule>,
    groups: BTreeSet<&'p str>,
}

impl<'p> Say<'p> {
    fn of(policy: &'p Policy, tool: &Tool) -> Option<Self> {
        let member = policy.members.first()?;
        let covers = |tools: &Tools| name_holds(&tools.wide, tool);
        let tiers: Vec<_> = member.tiers.iter().filter(|tier| covers(&tier.tools)).collect();
        let rules: Vec<_> =
            member.rules.iter().filter(|rule| rule.tools.as_ref().is_none_or(covers)).collect();
        let of_tiers = tiers.iter().flat_map(|tier| tier_groups(&tier.allow));
        let groups = of_tiers.chain(rules.iter().flat_map(|rule| rule_groups(rule))).collect();
        let has_tier = !tiers.is_empty();
        (has_tier || !rules.is_empty() || member.otherwise.is_some()).then_some(Self {
            policy,
            member,
            has_tier,
            rules,
            groups,
        })
    }

    fn access(&self, tool: &str, caller: &[&str]) -> Access {
        let tiers_refuse = || {
            let claims =
                self.member.identity.claim.iter().rev().fold(json!(caller), |inner, key| json!({key: inner}));
            let input = json!({"resource": {"name": tool}, "subject": {"claims": claims}});
            self.policy.tiers_refuse(input.to_string().as_bytes()).unwrap_or(true)
        };
        if if self.has_tier { tiers_refuse() } else { self.member.otherwise.is_some() } {
            return Access::No;
        }
        let holds = |condition| settled(condition, self.member, caller);
        let of_rule = |rule: &&'p Rule| match (holds(&rule.guard), &rule.effect) {
            (Some(false), _) => Access::Yes,
            (_, Effect::Edit(_)) => Access::Edited,
            (applies, Effect::Deny(condition)) => match holds(condition) {
                Some(false) => Access::Yes,
                Some(true) if applies.is_some() => Access::No,
                _ => Access::Depends,
            },
        };
        self.rules.iter().map(of_rule).max().unwrap_or_default()
    }
}

fn row<'p>(policies: &[&'p Policy], name: &str, mut head: Value) -> Row<'p> {
    let tool = Tool::new(name.into());
    let says = policies.iter().filter_map(|policy| Say::of(policy, &tool));
    let mut says: Vec<_> = says.map(|say| (say.access(name, &[]), say)).collect();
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
            .map(|index| says[*index].1.access(name, &[group]))
            .chain(strictest_other)
            .max()
            .unwrap_or_default()
    };
    let groups = says.iter().flat_map(|(_, say)| &say.groups).collect::<BTreeSet<_>>();
    let mut cells: BTreeMap<_, _> = groups.into_iter().map(|group| (*group, access(group))).collect();
    let blank = says.first().map(|(usual, _)| *usual).unwrap_or_default();
    let is_closed = cells.values().chain([&blank]).all(|access| *access == Access::No);
    let admits_some = |say: &Say| say.access(name, &Vec::from_iter(say.groups.iter().copied())) != Access::No;
    head["needs_several"] = json!(is_closed && says.iter().all(|(_, say)| admits_some(say)));
    if cells.len() > matrix::MOST_COLUMNS {
        cells.retain(|_, access| *access != blank);
    }
    head["policies"] = says.iter().take(MOST_LINKS).map(|(_, say)| link(say.policy)).collect();
    head["more"] = json!(says.len().saturating_sub(MOST_LINKS));
    Row {
        head,
        cells: cells.into_iter().map(|(group, access)| (group, access.label())).collect(),
        blank: blank.label(),
    }
}

/// For each name in the specs, the shortest tool name that it matches, and how to show it.
fn listed_tools(policies: &[&Policy]) -> BTreeMap<String, Value> {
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

fn section(name: &str, policies: &[&Policy]) -> Value {
    let tools = listed_tools(policies).into_iter().chain([(UNLISTED.to_owned(), json!({"name": null}))]);
    let rows: Vec<_> = tools.map(|(name, head)| row(policies, &name, head)).collect();
    json!({"name": name, "tables": matrix::tables(&rows)})
}

pub(super) fn context(all: &[Policy]) -> Value {
    let (pipelines, specs): (Vec<_>, Vec<_>) = all.iter().partition(|policy| policy.is_pipeline());
    let pipelines = pipelines.iter().map(|pipeline| section(&pipeline.title, &super::members(pipeline, all)));
    let apps = specs.chunk_by(|a, b| a.app == b.app).map(|of_app| section(&of_app[0].app, of_app));
    json!({"sections": pipelines.chain(apps).collect::<Vec<_>>()})
}
