//! Checks a spec and lowers it to the IR. Every mistake is reported, and lowering goes on.

mod class;
mod condition;
mod edit;
mod example;
mod label;
mod lint;
mod name;
mod pass;
mod path;
mod rule;
mod run;
mod tools;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Place, Source, quoted};
use crate::ir::{self, Allow, Class, Direction, Member, Policy, Sensitivity, Tier};
use crate::shape;
use crate::spec::{self, Answer, Config, Otherwise, Scalar, Spec};
use crate::yaml::{self, Node};
pub(crate) use class::define_classes;
pub(crate) use name::name_error;
pub(crate) use pass::Cache;
pub(crate) use tools::condition as tools_condition;

/// A `gatewright.yaml`, read.
#[derive(Default)]
pub(crate) struct Settings {
    pub config: Config,
    pub node: Option<Rc<Node>>,
    classes: IndexMap<String, Arc<Class>>,
}

impl Settings {
    pub fn read(source: Option<&Arc<Source>>, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let is_blank = |source: &&Arc<Source>| {
            source.text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'))
        };
        let node =
            source.filter(|source| !is_blank(source)).and_then(|source| yaml::parse(source, diagnostics));
        let Some(node) = node else { return Self::default() };
        let config: Config = shape::read(&node, &shape::CONFIG_SCHEMA, diagnostics).unwrap_or_default();
        diagnostics.extend(config.version.and_then(|version| version_error(version, &node)));
        for (app, prefixes) in &config.servers {
            let list = node.at("servers").at(app);
            diagnostics
                .extend((0..prefixes.len()).filter_map(|index| tools::name_error(list.item(index), false)));
        }
        let classes = define_classes(&config.classes, node.at("classes"), diagnostics);
        Self { config, classes, node: Some(node) }
    }
}

fn version_error(version: u32, root: &Node) -> Option<Diagnostic> {
    let hint = "this Gatewright reads version 1: write `version: 1`, or upgrade Gatewright";
    (version != 1).then(|| root.at("version").place.error(format!("unknown version {version}"), hint))
}

/// What lowering one spec needs.
struct Lowering<'l> {
    settings: &'l Settings,
    cache: &'l mut Cache,
    diagnostics: &'l mut Vec<Diagnostic>,
    direction: Direction,
    identity: ir::Identity,
    /// The prefixes that an exact tool name may have.
    servers: Vec<String>,
    classes: IndexMap<String, Arc<Class>>,
}

/// The policy in `source`, unless it is too broken to lower at all.
pub(crate) fn policy(
    source: &Arc<Source>,
    settings: &Settings,
    cache: &mut Cache,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Policy> {
    let root = yaml::parse(source, diagnostics)?;
    let spec: Spec = shape::read(&root, &shape::SPEC_SCHEMA, diagnostics)?;
    diagnostics.extend(version_error(spec.version, &root));
    diagnostics.extend(name::app_error(root.at("app")));
    diagnostics.extend(name_error(root.at("name")));
    let (own, shared) = (&spec.identity, &settings.config.identity);
    let mut lowering = Lowering {
        direction: match spec.direction {
            spec::Direction::Ingress => Direction::Ingress,
            spec::Direction::Egress => Direction::Egress,
        },
        identity: ir::Identity {
            claim: own
                .claim
                .as_ref()
                .or(shared.claim.as_ref())
                .map_or_else(|| vec!["groups".to_owned()], |path| path.to_vec()),
            ignore_case: own.ignore_case.or(shared.ignore_case).unwrap_or(false),
            single_string: own.single_string.or(shared.single_string).unwrap_or(true),
        },
        servers: settings
            .config
            .servers
            .get(&spec.app)
            .map_or_else(|| vec![spec.app.clone()], |prefixes| prefixes.to_vec()),
        classes: define_classes(&spec.classes, root.at("classes"), diagnostics),
        settings,
        cache,
        diagnostics,
    };
    let mut members = vec![lowering.member(&spec, &root)];
    let examples = lowering.examples(&spec.examples, root.at("examples"), &members[0]);
    let own_classes = lowering.classes.into_values().collect();
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(lint::warnings(&spec, &root, &members[0]));
        cache.guard_tokens(&mut members);
    }
    Some(Policy {
        title: spec.title.unwrap_or_else(|| format!("{}/{}", spec.app, spec.name)),
        summary: spec.summary,
        app: spec.app,
        name: spec.name,
        docs: spec.docs,
        members,
        examples,
        own_classes,
        place: root.at("name").place.clone(),
        shortcut: OnceLock::new(),
    })
}

/// One policy that judges a call as `policies` would, one after another.
pub(crate) fn pipeline(name: &str, place: &Place, policies: &[&Policy], cache: &mut Cache) -> Policy {
    let mut members: Vec<_> = policies.iter().flat_map(|policy| policy.members.clone()).collect();
    cache.guard_tokens(&mut members);
    Policy {
        app: ir::PIPELINES.to_owned(),
        name: name.to_owned(),
        title: format!("The {name} pipeline"),
        summary: Some(format!(
            "{} policies in one. Any denial wins, and each edit sees the result of the one before.",
            policies.len()
        )),
        docs: spec::Docs::default(),
        members,
        examples: policies
            .iter()
            .flat_map(|policy| policy.examples.iter().map(|example| example.in_pipeline(policy)))
            .collect(),
        own_classes: Vec::new(),
        place: place.clone(),
        shortcut: OnceLock::new(),
    }
}

impl Policy {
    /// A pipeline of `policies` that no `gatewright.yaml` names. There must be at least one.
    pub fn chain(name: &str, policies: &[&Self]) -> Option<Self> {
        Some(pipeline(name, &policies.first()?.place, policies, &mut Cache::default()))
    }
}

impl Lowering<'_> {
    fn error(&mut self, node: &Node, message: impl Into<String>, hint: impl Into<String>) {
        self.diagnostics.push(node.place.error(message, hint));
    }

    fn member(&mut self, spec: &Spec, root: &Node) -> Member {
        if spec.tiers.is_empty()
            && spec.rules.is_empty()
            && matches!(spec.otherwise, None | Some(Otherwise::Always(Answer::Allow)))
        {
            self.error(root.at("name"), "the policy does nothing", "add `tiers` or `rules`");
        }
        let tier_names =
            spec.tiers.iter().enumerate().map(|(index, tier)| (&tier.name, root.at("tiers").item(index)));
        let rule_names =
            spec.rules.iter().enumerate().map(|(index, rule)| (&rule.name, root.at("rules").item(index)));
        let mut names = HashSet::from([OTHERWISE]);
        for (name, node) in tier_names.chain(rule_names) {
            if !names.insert(name) {
                self.error(
                    node.at("name"),
                    format!("the name {} is taken", quoted(name)),
                    "give each tier and rule a name of its own",
                );
            }
        }
        let tiers = spec
            .tiers
            .iter()
            .enumerate()
            .map(|(index, tier)| self.tier(tier, root.at("tiers").item(index)))
            .collect();
        let mut rules: Vec<_> = spec
            .rules
            .iter()
            .enumerate()
            .flat_map(|(index, rule)| self.rule(rule, root.at("rules").item(index)))
            .collect();
        let otherwise = match &spec.otherwise {
            None | Some(Otherwise::Always(Answer::Allow)) => None,
            Some(Otherwise::Always(Answer::Deny)) => {
                Some(rule::with_tool(" is not on the list of allowed tools."))
            }
            Some(Otherwise::Deny { prompts_and_resources, .. }) => {
                let reason = self.tool_reason(root.at("otherwise").at("deny"));
                if *prompts_and_resources == Some(Answer::Deny) {
                    let (effect, reason) = (
                        ir::Effect::Deny(ir::Condition::NoTool),
                        rule::plain("Prompts and resources are not allowed."),
                    );
                    rules.push(ir::Rule {
                        name: OTHERWISE.to_owned(),
                        tools: None,
                        guard: ir::Condition::ALWAYS,
                        effect,
                        reason,
                    });
                }
                Some(reason)
            }
        };
        let spec::Sensitivity { low, medium, high } = &spec.sensitivity;
        let levels = [
            (Sensitivity::High, "high", high),
            (Sensitivity::Medium, "medium", medium),
            (Sensitivity::Low, "low", low),
        ];
        let sensitivity = levels.into_iter().filter_map(|(level, key, tools)| {
            Some((level, self.tools(tools.as_ref()?, root.at("sensitivity").at(key))))
        });
        Member {
            sensitivity: sensitivity.collect(),
            id: format!("{}/{}", spec.app, spec.name),
            direction: self.direction,
            identity: self.identity.clone(),
            tiers,
            otherwise,
            rules,
        }
    }

    fn tier(&mut self, tier: &spec::Tier, node: &Node) -> Tier {
        let allow = match &tier.allow {
            spec::Allow::Nobody => Allow::Nobody,
            spec::Allow::Everyone => Allow::Everyone,
            spec::Allow::Groups(groups) => Allow::Groups(self.groups(groups)),
        };
        let reason = match (&tier.reason, &allow) {
            (Some(_), _) => self.tool_reason(node.at("reason")),
            (None, Allow::Groups(groups)) => {
                rule::with_tool(&format!(" is for members of {}.", groups.join(" or ")))
            }
            (None, _) => rule::with_tool(" is not allowed."),
        };
        Tier { name: tier.name.clone(), tools: self.tools(&tier.tools, node.at("tools")), allow, reason }
    }

    /// The company's names for a spec's groups.
    fn groups(&self, groups: &[Scalar]) -> Vec<String> {
        let real = groups.iter().flat_map(|group| {
            self.settings.config.groups.get(&group.0).map_or(std::slice::from_ref(group), |real| real)
        });
        let mut seen = HashSet::new();
        real.filter(|group| seen.insert(&group.0)).map(|group| group.0.clone()).collect()
    }
}

/// What examples and explanations call the denial of a tool that no tier decides.
pub(crate) const OTHERWISE: &str = "otherwise";
