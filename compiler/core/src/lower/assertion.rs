//! Checks a file of assertions, and lowers each against the policies that it is about.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use gatewright_policy::{Condition, Direction, Mode};
use indexmap::IndexSet;

use super::references::Filler;
use super::settings::Settings;
use super::stance::Stance;
use super::{Lowering, identity, prefixes, version_error};
use crate::assertion::{Assertion, Promise, Subject};
use crate::class::Library;
use crate::compiled::{CompiledPolicy, Outline};
use crate::diagnostic::{Diagnostic, quoted};
use crate::shape;
use crate::spec::{self, Fate};
use crate::yaml::Node;

const PROMISES: [&str; 4] = ["expect", "require", "forbid", "masks"];
const RESTRICTS: Stance = Stance { restricts: true, has_member: false };

/// Whether the file holds assertions, and is no spec.
pub(crate) fn holds_assertions(root: &Node) -> bool {
    root.get("assertions").is_some() && root.get("direction").is_none()
}

/// The assertions of one file. Without `policies`, only the file's shape is checked. `missing` gets an error for each
/// policy, app or pipeline that is not among them.
pub(crate) fn assertions(
    root: &Rc<Node>,
    policies: Option<&[CompiledPolicy]>,
    settings: &Settings,
    library: &LazyLock<Library>,
    missing: &mut Vec<Diagnostic>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<Assertion>> {
    let root = Filler::new(settings, diagnostics).filled(root)?;
    let file: spec::Assertions = shape::read(&root, &shape::ASSERTIONS_SCHEMA, diagnostics)?;
    diagnostics.extend(version_error(file.version, &root));
    let usual = subject(&root, diagnostics);
    let (policies, mut chains, mut names) = (policies?, HashMap::new(), HashSet::new());
    let mut assertions = Vec::new();
    for (index, spec) in file.assertions.iter().enumerate() {
        let node = root.at("assertions").item(index);
        let place = &node.at("name").place;
        let Some((subject, named)) = subject(node, diagnostics).or(usual.clone()) else {
            let hint = "add `policy`, `app` or `pipeline`, here or at the top of the file";
            diagnostics.push(place.error("the assertion does not say what it is about", hint));
            continue;
        };
        if !names.insert((subject.clone(), &spec.name)) {
            let message = format!("the name {} is taken", quoted(&spec.name));
            diagnostics.push(place.error(message, "give each assertion a name of its own"));
        }
        let chain = chains.entry(subject.clone()).or_insert_with(|| {
            let found = subject.find(policies);
            let found = found.map_err(|[message, hint]| missing.push(named.place.error(message, hint)));
            CompiledPolicy::chain("assertions", &found.ok()?).map(Arc::new)
        });
        let Some(policy) = chain else { continue };
        // A spec cannot weaken an assertion by defining a class of a known name anew.
        let own_classes = policy.outlines.iter().flat_map(|outline| &outline.classes).filter(|own| {
            !settings.classes.contains_key(&own.class.name) && !library.classes.contains_key(&own.class.name)
        });
        let mut lowering = Lowering {
            settings,
            library,
            diagnostics,
            direction: direction(spec, policy),
            spec_mode: None,
            mode: Mode::Enforce,
            identity: identity(&file.identity, settings),
            servers: servers(policy, settings),
            classes: own_classes.map(|own| (own.class.name.clone(), own.clone())).collect(),
            outline: Outline::default(),
            restores: Vec::new(),
        };
        assertions.extend(lowering.assertion(spec, node, subject, policy));
    }
    Some(assertions)
}

/// What a file or an assertion is about, and where it says so.
fn subject<'n>(node: &'n Node, diagnostics: &mut Vec<Diagnostic>) -> Option<(Subject, &'n Node)> {
    let mut named = node.entries().iter().filter_map(|(key, value)| {
        let kind = match key.text() {
            "policy" => Subject::Policy,
            "app" => Subject::App,
            "pipeline" => Subject::Pipeline,
            _ => return None,
        };
        Some((kind(value.text().to_owned()), &**value))
    });
    let first = named.next()?;
    if let Some((second, _)) = named.next() {
        let [first, second] = [first.0.parts().0, second.parts().0];
        let message = format!("both `{first}` and `{second}` say what this is about");
        diagnostics.push(node.key(second).place.error(message, "keep one of them"));
    }
    Some(first)
}

fn direction(spec: &spec::Assertion, policy: &CompiledPolicy) -> Direction {
    let judges_requests =
        policy.members.iter().any(|member| member.direction == Direction::Ingress && !member.is_companion());
    match spec.direction {
        Some(spec::Direction::Ingress) => Direction::Ingress,
        None if judges_requests && spec.masks.is_none() => Direction::Ingress,
        Some(spec::Direction::Egress) | None => Direction::Egress,
    }
}

/// The server prefixes of the apps whose specs list tools. A spec for every server has no prefix of its own.
fn servers(policy: &CompiledPolicy, settings: &Settings) -> Vec<String> {
    let lists_tools = |outline: &&Arc<Outline>| !outline.listings.is_empty();
    let is_general = !policy.outlines.iter().any(|outline| lists_tools(&outline));
    let outlines = policy.outlines.iter().filter(|outline| is_general || lists_tools(outline));
    let apps = outlines.filter_map(|outline| outline.id.split('/').next());
    IndexSet::<_>::from_iter(apps.flat_map(|app| prefixes(app, settings))).into_iter().collect()
}

impl Lowering<'_> {
    fn assertion(
        &mut self,
        spec: &spec::Assertion,
        node: &Node,
        subject: Subject,
        policy: &Arc<CompiledPolicy>,
    ) -> Option<Assertion> {
        // A promise to refuse covers the doubtful calls too. A promise to allow covers only the certain ones.
        let stance = Stance { restricts: spec.expect != Some(Fate::Allow), ..RESTRICTS };
        let tools = spec.tools.as_ref().map(|tools| self.tools(tools, node.at("tools"), stance.restricts));
        let when = spec.when.as_ref().map(|when| self.condition(when, node.at("when"), stance));
        let unless =
            spec.unless.as_ref().map(|unless| self.condition(unless, node.at("unless"), stance.opposite()));
        Some(Assertion {
            promise: self.promise(spec, node)?,
            name: spec.name.clone(),
            place: node.at("name").place.clone(),
            subject,
            policy: policy.clone(),
            direction: self.direction,
            identity: self.identity.clone(),
            tools,
            when: Condition::all(when.into_iter().chain(unless.map(Condition::negated))),
        })
    }

    fn promise(&mut self, spec: &spec::Assertion, node: &Node) -> Option<Promise> {
        let keys: Vec<_> =
            node.entries().iter().map(|(key, _)| key).filter(|key| PROMISES.contains(&key.text())).collect();
        if let [first, second, ..] = keys[..] {
            let message =
                format!("the assertion makes two promises, `{}` and `{}`", first.text(), second.text());
            self.error(second, message, "give each an assertion of its own");
        }
        if spec.keep.is_some() && spec.masks.is_none() {
            self.error(
                node.key("keep"),
                "there is no mask to keep anything",
                "add `masks`, or remove `keep`",
            );
        }
        if let Some(fate) = spec.expect {
            Some(match fate {
                Fate::Allow => Promise::Allowed,
                Fate::Deny => Promise::Denied,
                Fate::Approval => Promise::Held,
            })
        } else if let Some(require) = &spec.require {
            Some(Promise::Never(self.condition(require, node.at("require"), RESTRICTS.opposite()).negated()))
        } else if let Some(forbid) = &spec.forbid {
            Some(Promise::Never(self.condition(forbid, node.at("forbid"), RESTRICTS)))
        } else if let Some(names) = &spec.masks {
            let mut classes = self.named_classes(names, node.at("masks"));
            if let Some(mask) = crate::class::mask(&None, spec.keep) {
                classes.iter_mut().for_each(|class| class.mask = mask.clone());
            }
            Some(Promise::Masks(classes))
        } else {
            let hint = format!("add one of {}", PROMISES.map(quoted).join(", "));
            self.error(node.at("name"), "the assertion promises nothing", hint);
            None
        }
    }
}
