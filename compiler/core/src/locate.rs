//! Finds where a spec wrote a tier or rule, for checks that come after lowering.

use std::rc::Rc;

use crate::Place;
use crate::ir::Policy;
use crate::yaml::{self, Content, Node};

impl Policy {
    pub(crate) fn document(&self) -> Option<Rc<Node>> {
        yaml::parse(&self.place.source, &mut Vec::new())
    }

    /// Where the tier or rule of this name is, or the key `otherwise`.
    pub fn place_of(&self, name: &str) -> Place {
        let Some(root) = self.document() else { return self.place.clone() };
        named(&root, name).map_or(root.key(name), |node| node.at("name")).place.clone()
    }
}

/// The tier or rule of this name.
pub(crate) fn named<'n>(root: &'n Node, name: &str) -> Option<&'n Node> {
    let items = |key| if let Content::List(items) = &root.at(key).content { &items[..] } else { &[] };
    items("tiers")
        .iter()
        .chain(items("rules"))
        .map(|node| &**node)
        .find(|node| node.at("name").text() == name)
}
