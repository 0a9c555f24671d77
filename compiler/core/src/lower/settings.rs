//! A `gatewright.yaml`, as it is in one environment.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::class::define_classes;
use super::{tools, version_error};
use crate::class::ClassDefinition;
use crate::diagnostic::{Diagnostic, Source, quoted, suggestion};
use crate::spec::{Config, Mode};
use crate::yaml::{self, Content, MAX_LIST_BYTES, Node};
use crate::{lists, shape};

/// What a whole run chooses.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choices {
    pub environment: Option<String>,
    /// Whether every tier and rule is only monitored.
    pub monitors: bool,
}

/// Each file that a configuration's lists name, by that name: its text, or why it cannot be read.
pub type ListFiles = BTreeMap<String, Result<Arc<Source>, String>>;

#[derive(Default)]
pub(crate) struct Settings {
    pub config: Config,
    pub node: Option<Rc<Node>>,
    pub classes: IndexMap<String, Arc<ClassDefinition>>,
    pub lists: IndexMap<String, Rc<Node>>,
    pub vars: IndexMap<String, Rc<Node>>,
    pub environment: Option<String>,
    pub monitors: bool,
    /// Whether a list could not be read, so that no spec can be checked.
    pub is_broken: bool,
}

fn parse(source: &Arc<Source>, diagnostics: &mut Vec<Diagnostic>) -> Option<Rc<Node>> {
    let is_blank = source.text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
    if is_blank { None } else { yaml::parse(source, MAX_LIST_BYTES, diagnostics) }
}

fn entries<'n>(node: &'n Node, key: &str) -> &'n [(Rc<Node>, Rc<Node>)] {
    node.get(key).map_or(&[], Node::entries)
}

/// What a configuration names, which its reader needs before it can be compiled.
#[derive(Debug, Default)]
pub struct Contents {
    /// Those of every environment.
    pub list_files: Vec<String>,
    pub environments: Vec<String>,
}

impl Contents {
    pub fn of(config: &Arc<Source>) -> Self {
        let may_name_some = ["file", "environments"].iter().any(|key| config.text.contains(key));
        let Some(root) = may_name_some.then(|| parse(config, &mut Vec::new())).flatten() else {
            return Self::default();
        };
        let environments = entries(&root, "environments");
        let lists = std::iter::once(&root)
            .chain(environments.iter().map(|(_, own)| own))
            .flat_map(|own| entries(own, "lists"));
        Self {
            list_files: lists.filter_map(|(_, list)| Some(list.get("file")?.text().to_owned())).collect(),
            environments: environments.iter().map(|(name, _)| name.text().to_owned()).collect(),
        }
    }
}

impl Settings {
    pub fn read(
        source: Option<&Arc<Source>>,
        files: &ListFiles,
        choices: &Choices,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut settings = Self { monitors: choices.monitors, ..Self::default() };
        let Some(node) = source.and_then(|source| parse(source, diagnostics)) else { return settings };
        let Some(config) = shape::read::<Config>(&node, &shape::CONFIG_SCHEMA, diagnostics) else {
            return Self { is_broken: node.get("lists").or(node.get("vars")).is_some(), ..settings };
        };
        diagnostics.extend(config.version.and_then(|version| version_error(version, &node)));
        settings.classes = define_classes(&config.classes, node.at("classes"), diagnostics);
        settings.config = config;
        let environments = entries(&node, "environments");
        for own in std::iter::once(&node).chain(environments.iter().map(|(_, own)| own)) {
            let prefixes = entries(own, "servers").iter().flat_map(|(_, list)| list.items());
            diagnostics.extend(prefixes.filter_map(|prefix| tools::name_error(prefix, false)));
        }
        diagnostics.extend(environments.iter().flat_map(|(_, own)| unknown_overrides(own, &node)));
        let chosen = choices.environment.as_ref().and_then(|name| settings.choose(name, &node));
        let merged = |key| -> IndexMap<_, _> {
            let all = entries(&node, key).iter().chain(chosen.into_iter().flat_map(|own| entries(own, key)));
            all.map(|(name, value)| (name.text().to_owned(), value.clone())).collect()
        };
        settings.vars = merged("vars");
        for (name, list) in merged("lists") {
            match members(&name, &list, files) {
                Ok(members) => _ = settings.lists.insert(name, members),
                Err(error) => {
                    settings.is_broken = true;
                    diagnostics.push(error);
                }
            }
        }
        Self { node: Some(node), ..settings }
    }

    /// Applies an environment's groups, prefixes and mode, if there is one of this name.
    fn choose<'n>(&mut self, name: &str, root: &'n Node) -> Option<&'n Node> {
        let own = self.config.environments.shift_remove(name)?;
        self.config.groups.extend(own.groups);
        self.config.servers.extend(own.servers);
        self.monitors |= own.mode == Some(Mode::Monitor);
        self.environment = Some(name.to_owned());
        root.get("environments")?.get(name)
    }
}

/// A misspelt name would leave the usual value in force.
fn unknown_overrides(environment: &Node, root: &Node) -> Vec<Diagnostic> {
    let of_kind = |key: &'static str| {
        let usual = move || entries(root, key).iter().map(|(name, _)| name.text());
        let unknown = entries(environment, key)
            .iter()
            .filter(move |(name, _)| usual().all(|known| known != name.text()));
        unknown.map(move |(name, _)| {
            let hint = match suggestion(name.text(), usual()) {
                hint if hint.ends_with('?') => hint,
                _ => format!("give its usual value under `{key}` at the top of the file"),
            };
            name.place.error(format!("{} overrides nothing", quoted(name.text())), hint)
        })
    };
    of_kind("lists").chain(of_kind("vars")).collect()
}

fn members(name: &str, list: &Rc<Node>, files: &ListFiles) -> Result<Rc<Node>, Diagnostic> {
    let Some(file) = list.get("file") else {
        return Ok(if list.is_scalar() {
            Node::new(Content::List(vec![list.clone()]), list.place.clone())
        } else {
            list.clone()
        });
    };
    let source = files
        .get(file.text())
        .map_or(Err("it was not supplied"), |read| read.as_ref().map_err(String::as_str));
    let source = source.map_err(|cause| {
        file.place.error(
            format!("cannot read {}: {cause}", quoted(file.text())),
            "name a UTF-8 file, from the folder of this one",
        )
    })?;
    let members = lists::members(source, name, list.get("column").map(Node::text))?;
    Ok(Node::new(Content::List(members), file.place.clone()))
}
