//! Checks and lowers lists of tools.

use gatewright_policy::{NameKind, SEPARATORS, ToolList};

use super::Lowering;
use crate::compiled::Listing;
use crate::diagnostic::{Diagnostic, quoted};
use crate::spec;
use crate::yaml::Node;

pub(super) fn name_error(node: &Node, is_glob: bool) -> Option<Diagnostic> {
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || SEPARATORS.contains(&c) || (is_glob && "*?".contains(c));
    let (at, c) = node.text().char_indices().find(|(_, c)| !is_allowed(*c))?;
    let hint = match c {
        '*' | '?' => "list a name with wildcards under `glob`",
        ',' => "write a list: [a, b]",
        _ => {
            "a tool's name is ASCII letters, digits and `-_./:`; in a `glob`, `?` stands for any other character"
        }
    };
    Some(
        node.within(at..at + c.len_utf8())
            .error(format!("{} cannot be part of a tool's name", quoted(&c.to_string())), hint),
    )
}

impl Lowering<'_> {
    /// `restricts` is false for a list that only grants.
    pub(super) fn tools(&mut self, tools: &spec::Tools, node: &Node, restricts: bool) -> ToolList {
        let lists = [&tools.exact, &tools.suffix, &tools.prefix, &tools.word, &tools.glob];
        let (mut names, mut places) = (Vec::new(), Vec::new());
        for (kind, list) in NameKind::ALL.into_iter().zip(lists) {
            for (index, name) in list.iter().enumerate() {
                let node = node.at(kind.key()).item(index);
                self.diagnostics.extend(name_error(node, kind == NameKind::Glob));
                names.push((kind, name.clone()));
                places.push(node.place.clone());
            }
        }
        self.diagnostics.extend(
            (0..tools.server.len()).filter_map(|index| name_error(node.at("server").item(index), false)),
        );
        if names.is_empty() {
            names.push((NameKind::Glob, "*".to_owned()));
            places.push(node.place.clone());
        }
        let list =
            ToolList { names, servers: tools.server.to_vec(), prefixes: self.servers.clone(), except: None };
        self.outline.listings.push(Listing { tools: list.clone(), places, restricts });
        match &tools.except {
            Some(except) => list.except(self.tools(except, node.at("except"), !restricts)),
            None => list,
        }
    }
}
