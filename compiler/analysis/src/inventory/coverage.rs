//! Finds names in specs that match no tool, and tools that no tier covers.

use gatewright_core::diagnostic::{Diagnostic, nearest, quoted};
use gatewright_core::{CompiledPolicy, Listing};
use gatewright_eval::{Tool, ToolMatcher};
use gatewright_policy::{Member, SEPARATORS, ToolList};

use super::{Inventory, ListedTool};

fn with_prefix(prefix: &str, name: &str) -> String {
    format!("{}-{name}", prefix.trim_end_matches(SEPARATORS))
}

/// Whether a tool is in `list`, as a restriction or a grant reads it. The inventory may come from
/// the server itself, without the prefix that a gateway adds.
fn membership(list: &ToolList, restricts: bool) -> impl Fn(&ListedTool) -> bool {
    let matcher = ToolMatcher::new(list.clone());
    move |tool| {
        let prefixes = list.prefixes.iter().chain(&list.servers);
        let prefixed = prefixes.map(|prefix| with_prefix(prefix, &tool.name));
        let mut names = std::iter::once(tool.name.clone()).chain(prefixed).map(|name| Tool::new(name.into()));
        names.any(|name| if restricts { matcher.may_cover(&name) } else { matcher.covers(&name) })
    }
}

impl Inventory {
    /// Whether a tier or rule of the policy names one of these tools.
    pub fn concerns(&self, policy: &CompiledPolicy) -> bool {
        let rules = policy.members.iter().flat_map(|member| member.all_enforced().all_rules());
        let mut lists = rules.filter_map(|rule| rule.scope.tools());
        lists.any(|list| {
            // A list such as `word: slack` holds every name once the gateway's prefix is put before it.
            let matcher = ToolMatcher::new(list.clone());
            let holds = |name: &str| matcher.may_cover(&Tool::new(name.to_owned().into()));
            if list.prefixes.iter().chain(&list.servers).any(|prefix| holds(&with_prefix(prefix, "_"))) {
                self.tools.iter().any(|tool| holds(&tool.name))
            } else {
                self.tools.iter().any(membership(list, true))
            }
        })
    }

    /// Warnings about the specs of this server. None of `policies` may be a pipeline.
    pub fn check(&self, policies: &[&CompiledPolicy]) -> Vec<Diagnostic> {
        let listings =
            policies.iter().flat_map(|policy| &policy.outlines).flat_map(|outline| &outline.listings);
        let mut warnings: Vec<_> = listings.flat_map(|listing| self.unmatched_names(listing)).collect();
        let members = || policies.iter().flat_map(|policy| &policy.members).map(Member::all_enforced);
        let hint = match members().find(|member| member.otherwise().is_some()) {
            Some(member) => format!("{} denies it: add it to a tier if it is wanted", member.id),
            None => {
                "anyone may call it: add it to a tier, or deny unlisted tools with `otherwise`".to_owned()
            }
        };
        let tiers = members().flat_map(|member| &member.first_match);
        let tiers: Vec<_> =
            tiers.filter_map(|rule| Some(membership(rule.scope.tools()?, rule.denial().is_some()))).collect();
        for tool in &self.tools {
            if !tiers.iter().any(|covers| covers(tool)) {
                warnings.push(
                    tool.place.warning(format!("no tier covers the tool {}", quoted(&tool.name)), &hint),
                );
            }
        }
        warnings.extend(super::arguments::warnings(&self.tools, policies, |list| {
            self.tools.iter().map(membership(list, true)).collect()
        }));
        warnings.extend(self.unfinished.clone());
        warnings.dedup();
        warnings
    }

    fn unmatched_names(&self, Listing { tools, places, restricts }: &Listing) -> Vec<Diagnostic> {
        let unmatched = tools.names.iter().zip(places).filter(|(name, _)| {
            let (servers, prefixes) = (tools.servers.clone(), tools.prefixes.clone());
            let alone = ToolList { names: vec![(*name).clone()], servers, prefixes, except: None };
            !self.tools.iter().any(membership(&alone, *restricts))
        });
        let warnings = unmatched.map(|((_, name), place)| {
            let hint = match nearest(name, self.tools.iter().map(|tool| &*tool.name)) {
                Some(tool) => format!("did you mean {}?", quoted(tool)),
                None => "correct it, or remove it if the server has dropped the tool".to_owned(),
            };
            let file = &self.tools[0].place.source.path;
            place.warning(format!("{} matches no tool in {file}", quoted(name)), hint)
        });
        warnings.collect()
    }
}
