//! Fills in `{list: NAME}` and `{var: NAME}`, before anything else reads a spec.

use std::rc::Rc;

use indexmap::IndexSet;

use super::settings::Settings;
use crate::diagnostic::{Diagnostic, quoted, suggestion};
use crate::yaml::{Content, Node};

/// In one spec, with each list counted as often as it is named.
const MAX_MEMBERS: usize = 2_000_000;
/// The keys whose values are data, in which such a map may also mean itself.
const DATA: [&str; 3] = ["to", "notice", "examples"];

pub(super) struct Filler<'f> {
    settings: &'f Settings,
    diagnostics: &'f mut Vec<Diagnostic>,
    members: usize,
    /// The names of the lists that were filled in.
    pub lists: IndexSet<String>,
}

/// `list` or `var`, and the name.
fn reference(node: &Node) -> Option<(&str, &Node)> {
    let [(kind, name)] = node.entries() else { return None };
    (matches!(kind.text(), "list" | "var") && name.is_scalar()).then_some((kind.text(), name))
}

impl<'f> Filler<'f> {
    pub fn new(settings: &'f Settings, diagnostics: &'f mut Vec<Diagnostic>) -> Self {
        Self { settings, diagnostics, members: 0, lists: IndexSet::new() }
    }

    /// None if a name is unknown.
    pub fn filled(&mut self, root: &Rc<Node>) -> Option<Rc<Node>> {
        let before = self.diagnostics.len();
        Some(self.fill(root, "", false)).filter(|_| self.diagnostics.len() == before)
    }

    /// `key` is the nearest one above `node`.
    fn fill(&mut self, node: &Rc<Node>, key: &str, is_data: bool) -> Rc<Node> {
        if let Some((kind, name)) = reference(node) {
            return self.named(kind, name, is_data).unwrap_or_else(|| node.clone());
        }
        let content = match &node.content {
            Content::Scalar { .. } => return node.clone(),
            Content::List(items) => {
                let mut members = Vec::new();
                for item in items {
                    let filled = self.fill(item, key, is_data);
                    match &filled.content {
                        Content::List(own) if reference(item).is_some() && !is_data => {
                            members.extend_from_slice(own)
                        }
                        _ => members.push(filled),
                    }
                }
                Content::List(members)
            }
            Content::Map(entries) => {
                let entry = |(name, value): &(Rc<Node>, Rc<Node>)| match (key, name.text()) {
                    // A fence's ids and a framework's controls are the author's own words.
                    ("fence", "groups") if reference(value).is_some() => (name.clone(), value.clone()),
                    ("docs", "compliance") => (name.clone(), value.clone()),
                    ("set" | "default", "from") if reference(value).is_some() && !is_data => {
                        let to = Node::new(
                            Content::Scalar { text: "to".to_owned(), is_plain: true },
                            name.place.clone(),
                        );
                        (to, self.fill(value, "to", false))
                    }
                    (_, own) => (name.clone(), self.fill(value, own, is_data || DATA.contains(&own))),
                };
                Content::Map(entries.iter().map(entry).collect())
            }
        };
        Node::new(content, node.place.clone())
    }

    fn named(&mut self, kind: &str, name: &Node, is_data: bool) -> Option<Rc<Node>> {
        let Settings { lists, vars, .. } = self.settings;
        let (own, others, other_kind) =
            if kind == "list" { (lists, vars, "var") } else { (vars, lists, "list") };
        let Some(value) = own.get(name.text()) else {
            let hint = match own.is_empty() {
                _ if others.contains_key(name.text()) => format!("write `{{{other_kind}: {}}}`", name.text()),
                true if is_data => return None,
                true => format!("define it under `{kind}s` in gatewright.yaml"),
                false => suggestion(name.text(), own.keys().map(String::as_str)),
            };
            let noun = if kind == "list" { kind } else { "variable" };
            self.diagnostics.push(name.place.error(format!("unknown {noun} {}", quoted(name.text())), hint));
            return None;
        };
        self.lists.extend((kind == "list").then(|| name.text().to_owned()));
        self.members += if let Content::List(members) = &value.content { members.len() } else { 1 };
        if self.members > MAX_MEMBERS {
            self.diagnostics.push(
                name.place.error(
                    "the spec's lists have over 2,000,000 members",
                    "name a long list in fewer places",
                ),
            );
            return None;
        }
        Some(value.clone())
    }
}
