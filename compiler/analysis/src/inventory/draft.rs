//! Drafts an allowlist from what a server says of its tools.

use std::collections::{BTreeMap, BTreeSet};

use gatewright_eval::Tool;
use serde_json::{Value, json};

use super::{Hint, Inventory};
use gatewright_core::diagnostic::{Diagnostic, quoted};
use gatewright_core::yaml_output as yaml;

const HEADER: &str = "# yaml-language-server: $schema=../../generated/schema.json
#
# A draft from the server's own hints, which nothing has verified: review every tier.
";

/// The tier for the tools with one hint.
struct Kind {
    hint: Hint,
    name: &'static str,
    /// Who may call them, least trusted first. With none, everyone may.
    roles: &'static [&'static str],
    about: &'static str,
}

const KINDS: [Kind; 4] = [
    Kind {
        hint: Hint::Destructive,
        name: "destructive",
        roles: &["admins"],
        about: "The server says that these can destroy data.",
    },
    Kind {
        hint: Hint::Unsaid,
        name: "unlabelled",
        roles: &["admins"],
        about: "The server does not say what these do, so they count as destructive.",
    },
    Kind {
        hint: Hint::Additive,
        name: "writes",
        roles: &["writers", "admins"],
        about: "The server says that these only add data.",
    },
    Kind {
        hint: Hint::ReadOnly,
        name: "read-only",
        roles: &[],
        about: "The server says that these change nothing.",
    },
];

fn spec(app: &str, tiers: &[(&Kind, BTreeSet<&str>)]) -> String {
    let group = |role: &&str| format!("{app}-{role}");
    let mut text = HEADER.to_owned()
        + &yaml::document(&json!({
            "version": 1,
            "app": app,
            "name": "tool-access",
            "direction": "ingress",
            "title": format!("Who may call the {app} tools"),
            "summary": "Everyone may read, changes need a group, and a tool that is not listed is denied.",
        }));
    text += if tiers.is_empty() { "" } else { "\ntiers:\n" };
    let mut examples = Vec::new();
    for (Kind { name, roles, about, .. }, tools) in tiers {
        let (allow, state, expect) = match roles {
            [] => (json!("everyone"), "open", json!("allow")),
            _ => (
                json!({"groups": roles.iter().map(group).collect::<Value>()}),
                "closed",
                json!({"deny": name}),
            ),
        };
        text += &format!(
            "# {about}\n{}",
            yaml::document(&json!([{"name": name, "tools": {"exact": tools}, "allow": allow}]))
        );
        let tool = tools.first();
        examples.push(json!({"name": format!("{name} tools are {state} to a caller in no group"), "tool": tool, "groups": [], "expect": expect}));
        examples.extend(roles.first().map(|role| {
            json!({"name": format!("{name} tools are open to {role}"), "tool": tool, "groups": [group(role)], "expect": "allow"})
        }));
    }
    examples.push(json!({
        "name": "a new tool is denied until it is reviewed",
        "tool": "a_tool_added_after_this_draft",
        "groups": [group(&"admins")],
        "expect": {"deny": "otherwise"},
    }));
    let otherwise =
        json!({"otherwise": {"deny": "{tool} has not been reviewed.", "prompts_and_resources": "allow"}});
    [text, yaml::document(&otherwise), yaml::document(&json!({"examples": examples}))].join("\n")
}

impl Inventory {
    /// The spec `<app>/tool-access`, and warnings about what it leaves out.
    pub fn draft(&self, app: &str) -> (String, Vec<Diagnostic>) {
        let (plain, odd): (Vec<_>, Vec<_>) =
            self.tools.iter().partition(|tool| Tool::new((&tool.name).into()).is_plain());
        // A restriction cannot tell `get-x` from `Get_X` or `app-get_x`, so they share the strictest hint.
        let fold = |name: &str| name.to_ascii_lowercase().replace(['-', '.', '/', ':'], "_");
        let prefix = fold(app) + "_";
        let likeness = |name: &str| fold(name).trim_start_matches(&prefix).trim_start_matches('_').to_owned();
        let mut strictest = BTreeMap::new();
        for tool in &plain {
            let hint = strictest.entry(likeness(&tool.name)).or_insert(tool.hint);
            *hint = tool.hint.max(*hint);
        }
        let tiers = KINDS.iter().filter_map(|kind| {
            let of_kind = plain.iter().filter(|tool| strictest[&likeness(&tool.name)] == kind.hint);
            let names: BTreeSet<_> = of_kind.map(|tool| &*tool.name).collect();
            (!names.is_empty()).then_some((kind, names))
        });
        let spec = spec(app, &tiers.collect::<Vec<_>>());
        let left_out = odd.iter().map(|tool| {
            let hint = "only names of ASCII letters, digits and `-_./:` can be granted";
            tool.place.warning(format!("the draft denies the tool {}", quoted(&tool.name)), hint)
        });
        (spec, left_out.chain(self.unfinished.clone()).collect())
    }
}
