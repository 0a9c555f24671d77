//! Words for sets of tools and of callers.

use gatewright_policy::{NameKind, Scope, ToolList};

use super::phrase::{List, Phrase, Span, either, joined, phrase};
use crate::compiled::Allow;

pub fn groups(groups: &[impl AsRef<str>]) -> Phrase {
    either(groups).or_briefly("a listed group").into()
}

pub fn allowed(allow: &Allow) -> Phrase {
    match allow {
        Allow::Nobody => "nobody".into(),
        Allow::Everyone => "everyone".into(),
        Allow::Groups(own) => phrase!["members of ", groups(own)],
    }
}

pub fn scope(scope: &Scope) -> Phrase {
    match scope {
        Scope::Everything => "every tool, prompt and resource".into(),
        Scope::Tools(list) => tools(list),
        Scope::PromptsAndResources => "prompts and resources".into(),
    }
}

/// A reader looks for one tool, so the names are never shortened.
pub fn tools(list: &ToolList) -> Phrase {
    let forms = NameKind::ALL.into_iter().filter_map(|wanted| {
        let lead = match wanted {
            NameKind::Exact => "named ",
            NameKind::Suffix => "ending in ",
            NameKind::Prefix => "starting with ",
            NameKind::Word => "with the word ",
            NameKind::Glob => "matching ",
        };
        let names = list.names.iter().filter(|(kind, _)| *kind == wanted);
        let mut names = names.map(|(_, name)| Span::Code(name.clone())).peekable();
        names.peek().is_some().then(|| phrase![lead, List::whole(names, "or")])
    });
    let server = (!list.servers.is_empty()).then(|| phrase![" of the server ", either(&list.servers)]);
    let except = list.except.as_ref().map(|except| phrase![", except ", tools(except)]);
    match list.names.iter().any(|(kind, name)| *kind == NameKind::Glob && name == "*") {
        true => phrase!["every tool", server, except],
        false => phrase!["tools", server, " ", joined(forms, ", or "), except],
    }
}
