//! Finds names in specs that match no tool, and tools that no tier covers.

use gatewright_eval::Tool;

use super::{Inventory, ListedTool};
use crate::diagnostic::{Diagnostic, nearest, quoted};
use crate::ir::{Allow, Condition, NameKind, Policy, ToolList, Tools};
use crate::walk::name_holds;
use crate::yaml::Node;
use crate::{locate, lower};

impl ListedTool {
    /// The list may come from the server itself, without the prefix that a gateway adds.
    fn meets(&self, condition: &Condition, list: &ToolList) -> bool {
        let prefixes = list.prefixes.iter().chain(&list.servers);
        let prefixed = prefixes
            .map(|prefix| format!("{}-{}", prefix.trim_end_matches(['-', '_', '.', '/', ':']), self.name));
        std::iter::once(self.name.clone())
            .chain(prefixed)
            .any(|name| name_holds(condition, &Tool::new(name.into())))
    }
}

impl Inventory {
    /// Whether a tier or rule of the policy names one of these tools.
    pub fn concerns(&self, policy: &Policy) -> bool {
        let of_tiers = policy.members.iter().flat_map(|member| &member.tiers).map(|tier| &tier.tools);
        let mut lists = of_tiers.chain(policy.rules().filter_map(|(_, rule)| rule.tools.as_ref()));
        lists.any(|tools| self.tools.iter().any(|tool| tool.meets(&tools.wide, &tools.listed)))
    }

    /// Warnings about the specs of this server. None of `policies` may be a pipeline.
    pub fn check(&self, policies: &[&Policy]) -> Vec<Diagnostic> {
        let mut warnings: Vec<_> = policies.iter().flat_map(|policy| self.unmatched_names(policy)).collect();
        let members = || policies.iter().flat_map(|policy| &policy.members);
        let hint = match members().find(|member| member.otherwise.is_some()) {
            Some(member) => format!("{} denies it: add it to a tier if it is wanted", member.id),
            None => {
                "anyone may call it: add it to a tier, or deny unlisted tools with `otherwise`".to_owned()
            }
        };
        for tool in &self.tools {
            let is_covered = members().flat_map(|member| &member.tiers).any(|tier| {
                let Tools { wide, narrow, listed } = &tier.tools;
                tool.meets(if tier.allow == Allow::Everyone { narrow } else { wide }, listed)
            });
            if !is_covered {
                warnings.push(
                    tool.place.warning(format!("no tier covers the tool {}", quoted(&tool.name)), &hint),
                );
            }
        }
        warnings.extend(self.unfinished.clone());
        warnings.dedup();
        warnings
    }

    fn unmatched_names(&self, policy: &Policy) -> Vec<Diagnostic> {
        let (Some(root), [member]) = (policy.document(), &policy.members[..]) else { return Vec::new() };
        let node = |name: &str| locate::named(&root, name).map_or(&*root, |node| node.at("tools"));
        let tiers =
            member.tiers.iter().map(|tier| (&tier.tools, node(&tier.name), tier.allow != Allow::Everyone));
        let rules = member.rules.chunk_by(|a, b| a.name == b.name);
        let rules = rules.filter_map(|parts| Some((parts[0].tools.as_ref()?, node(&parts[0].name), true)));
        let levels = member.sensitivity.iter().map(|(level, tools)| {
            (tools, root.at("sensitivity").at(&format!("{level:?}").to_lowercase()), true)
        });
        let lists = tiers.chain(rules).chain(levels);
        lists.flat_map(|(tools, node, is_wide)| self.unmatched_in(&tools.listed, node, is_wide)).collect()
    }

    fn unmatched_in(&self, list: &ToolList, node: &Node, is_wide: bool) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for of_kind in list.names.chunk_by(|a, b| a.0 == b.0) {
            for (index, (kind, name)) in of_kind.iter().enumerate() {
                let (servers, prefixes) = (list.servers.clone(), list.prefixes.clone());
                let alone = ToolList { names: vec![(*kind, name.clone())], servers, prefixes, except: None };
                let condition = lower::tools_condition(&alone, is_wide);
                if !self.tools.iter().any(|tool| tool.meets(&condition, list)) {
                    let hint = match nearest(name, self.tools.iter().map(|tool| &*tool.name)) {
                        Some(tool) => format!("did you mean {}?", quoted(tool)),
                        None => "correct it, or remove it if the server has dropped the tool".to_owned(),
                    };
                    let file = &self.tools[0].place.source.path;
                    let place = &node.at(key(*kind)).item(index).place;
                    warnings.push(place.warning(format!("{} matches no tool in {file}", quoted(name)), hint));
                }
            }
        }
        if let Some(except) = &list.except {
            warnings.extend(self.unmatched_in(except, node.at("except"), !is_wide));
        }
        warnings
    }
}

fn key(kind: NameKind) -> &'static str {
    match kind {
        NameKind::Exact => "exact",
        NameKind::Suffix => "suffix",
        NameKind::Prefix => "prefix",
        NameKind::Word => "word",
        NameKind::Glob => "glob",
    }
}
