//! Checks a spec and lowers it to the IR. Every mistake is reported, and lowering goes on.

mod address;
mod assertion;
mod class;
mod companion;
mod comparison;
mod condition;
mod edit;
mod example;
mod example_state;
mod folder;
mod lint;
mod memory;
mod name;
mod operand;
mod path;
mod redaction;
mod references;
mod rule;
mod settings;
mod source;
mod sql;
mod stance;
mod test;
mod tier;
mod time;
mod tools;
mod wrap;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, OnceLock};

use gatewright_eval::interpreter::Redactors;
use gatewright_policy::{
    Action, Condition, Direction, Identity, Member, Mode, Policy, Position, Restore, Rule, RuleId, Scope,
    Sensitivity,
};
use indexmap::IndexMap;

use crate::class::{ClassDefinition, Library};
use crate::compiled::{self, CompiledPolicy, NamedList, OTHERWISE, Outline};
use crate::diagnostic::{Diagnostic, quoted};
use crate::shape;
use crate::spec::{self, Answer, Otherwise, Scalar, Spec};
use crate::yaml::Node;
pub(crate) use assertion::{assertions, holds_assertions};
use class::define_classes;
pub(crate) use name::name_error;
use references::Filler;
pub(crate) use settings::Settings;
pub use settings::{Choices, Contents, ListFiles};

fn version_error(version: u32, root: &Node) -> Option<Diagnostic> {
    let hint = "this Gatewright reads version 1: write `version: 1`, or upgrade Gatewright";
    (version != 1).then(|| root.at("version").place.error(format!("unknown version {version}"), hint))
}

/// How a file reads the caller's groups: as it says itself, or else as `gatewright.yaml` does.
fn identity(own: &spec::Identity, settings: &Settings) -> Identity<Vec<String>> {
    let shared = &settings.config.identity;
    let claim = own.claim.as_ref().or(shared.claim.as_ref());
    Identity {
        claim: claim.map_or_else(|| vec!["groups".to_owned()], |path| path.to_vec()),
        ignore_case: own.ignore_case.or(shared.ignore_case).unwrap_or(false),
        single_string: own.single_string.or(shared.single_string).unwrap_or(true),
    }
}

/// What a gateway may put before the names of an app's tools.
fn prefixes(app: &str, settings: &Settings) -> Vec<String> {
    settings.config.servers.get(app).map_or_else(|| vec![app.to_owned()], |prefixes| prefixes.to_vec())
}

/// What lowering one spec needs.
struct Lowering<'l> {
    settings: &'l Settings,
    library: &'l LazyLock<Library>,
    diagnostics: &'l mut Vec<Diagnostic>,
    direction: Direction,
    /// That of the spec, and that of the tier or rule at hand.
    spec_mode: Option<spec::Mode>,
    mode: Mode,
    identity: Identity<Vec<String>>,
    /// The prefixes that an exact tool name may have.
    servers: Vec<String>,
    classes: IndexMap<String, Arc<ClassDefinition>>,
    outline: Outline,
    restores: Vec<Restore>,
}

/// The policy in a file, unless it is too broken to lower at all.
pub(crate) fn policy(
    root: &Rc<Node>,
    settings: &Settings,
    library: &LazyLock<Library>,
    redactors: &Redactors,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<CompiledPolicy> {
    let mut filler = Filler::new(settings, diagnostics);
    let root = filler.filled(root)?;
    let named_list = |name: String| {
        let members = settings.lists[&name].items();
        NamedList { source: members[0].place.source.clone(), members: members.len(), name }
    };
    let lists = filler.lists.into_iter().map(named_list).collect();
    let spec: Spec = shape::read(&root, &shape::SPEC_SCHEMA, diagnostics)?;
    diagnostics.extend(version_error(spec.version, &root));
    diagnostics.extend(name::app_error(root.at("app")));
    diagnostics.extend(name_error(root.at("name")));
    let mut lowering = Lowering {
        direction: match spec.direction {
            spec::Direction::Ingress => Direction::Ingress,
            spec::Direction::Egress => Direction::Egress,
        },
        spec_mode: spec.mode,
        mode: Mode::Enforce,
        identity: identity(&spec.identity, settings),
        servers: prefixes(&spec.app, settings),
        classes: define_classes(&spec.classes, root.at("classes"), diagnostics),
        settings,
        library,
        outline: Outline {
            id: format!("{}/{}", spec.app, spec.name),
            lists,
            environment: settings.environment.clone(),
            ..Outline::default()
        },
        restores: Vec::new(),
        diagnostics,
    };
    let member = lowering.member(&spec, &root);
    let examples = lowering.examples(&spec.examples, root.at("examples"), member.all_enforced());
    let companion = lowering.companion(&spec, &root, &member);
    let Lowering { classes, outline, direction, .. } = lowering;
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(lint::warnings(&spec, &root, member.all_enforced(), &outline.tiers));
    }
    let package = compiled::package(&spec.app, Some(direction), &spec.name);
    let mut policy = CompiledPolicy {
        ir: Arc::new(Policy { app: spec.app, name: spec.name, package, members: vec![member] }),
        title: spec.title.unwrap_or_else(|| outline.id.clone()),
        summary: spec.summary,
        docs: spec.docs,
        examples,
        outlines: vec![Arc::new(outline)],
        own_classes: classes.into_values().collect(),
        place: root.at("name").place.clone(),
        redactors: redactors.clone(),
        companion: None,
        interpreter: OnceLock::new(),
    };
    policy.companion = companion.map(|member| Box::new(companion::policy(&policy, member)));
    Some(policy)
}

/// `whole` with its monitored tiers and rules set aside.
fn without_monitored(whole: Member) -> Member {
    if whole.all_rules().all(|rule| rule.mode == Mode::Enforce) {
        return whole;
    }
    let mut member = whole.clone();
    member.first_match.retain(|rule| rule.mode == Mode::Enforce);
    member.rules.retain(|rule| rule.mode == Mode::Enforce);
    Member { if_enforced: Some(Box::new(whole)), ..member }
}

impl Lowering<'_> {
    fn error(&mut self, node: &Node, message: impl Into<String>, hint: impl Into<String>) {
        self.diagnostics.push(node.place.error(message, hint));
    }

    /// A part of the tier or rule that the spec names at `node`.
    fn new_rule(&mut self, name: &str, node: &Node, scope: Scope, when: Condition, action: Action) -> Rule {
        self.outline.places.entry(name.to_owned()).or_insert_with(|| node.place.clone());
        let (line, column) = node.place.position();
        Rule {
            id: RuleId { policy: self.outline.id.clone(), name: name.to_owned() },
            position: Position { file: node.place.source.path.clone(), line, column },
            scope,
            when,
            action,
            mode: self.mode,
        }
    }

    /// Sets the mode of the rules that follow, given what their tier or rule says.
    fn enter_mode(&mut self, own: Option<spec::Mode>) {
        let is_monitored = self.settings.monitors || own.or(self.spec_mode) == Some(spec::Mode::Monitor);
        self.mode = if is_monitored { Mode::Monitor } else { Mode::Enforce };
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
        let tiers = spec.tiers.iter().enumerate();
        let mut first_match: Vec<_> =
            tiers.flat_map(|(index, tier)| self.tier(tier, root.at("tiers").item(index))).collect();
        let mut rules = self.holds_of_tiers(&spec.tiers, root.at("tiers"));
        for (index, rule) in spec.rules.iter().enumerate() {
            rules.extend(self.rule(rule, root.at("rules").item(index)));
        }
        let (other_tools, prompts_and_resources) = self.otherwise(spec, root);
        first_match.extend(other_tools);
        rules.extend(prompts_and_resources);
        self.mode = Mode::Enforce;
        let spec::Sensitivity { low, medium, high } = &spec.sensitivity;
        let levels = [
            (Sensitivity::High, "high", high),
            (Sensitivity::Medium, "medium", medium),
            (Sensitivity::Low, "low", low),
        ];
        let sensitivity = levels.into_iter().filter_map(|(level, key, tools)| {
            Some((level, self.tools(tools.as_ref()?, root.at("sensitivity").at(key), true)))
        });
        without_monitored(Member {
            sensitivity: sensitivity.collect(),
            restores: std::mem::take(&mut self.restores),
            id: self.outline.id.clone(),
            direction: self.direction,
            identity: self.identity.clone(),
            first_match,
            rules,
            if_enforced: None,
        })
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
