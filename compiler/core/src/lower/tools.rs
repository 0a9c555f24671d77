//! Tool lists become conditions on a name: a wide one to restrict, a narrow one to grant.

use super::Lowering;
use crate::diagnostic::{Diagnostic, quoted};
use crate::ir::{Condition, NameKind, ToolList, Tools};
use crate::regex::{Regex, escape};
use crate::spec;
use crate::yaml::Node;

const SEPARATORS: &str = "-_./:";
const SEPARATOR: &str = "[-_./:]";

pub(super) fn name_error(node: &Node, is_glob: bool) -> Option<Diagnostic> {
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || SEPARATORS.contains(c) || (is_glob && "*?".contains(c));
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
    pub(super) fn tools(&mut self, tools: &spec::Tools, node: &Node) -> Tools {
        let listed = self.tool_list(tools, node);
        Tools { wide: condition(&listed, true), narrow: condition(&listed, false), listed }
    }

    fn tool_list(&mut self, tools: &spec::Tools, node: &Node) -> ToolList {
        let lists = [
            (NameKind::Exact, "exact", &tools.exact),
            (NameKind::Suffix, "suffix", &tools.suffix),
            (NameKind::Prefix, "prefix", &tools.prefix),
            (NameKind::Word, "word", &tools.word),
            (NameKind::Glob, "glob", &tools.glob),
        ];
        let mut names = Vec::new();
        for (kind, key, list) in lists {
            for (index, name) in list.iter().enumerate() {
                self.diagnostics.extend(name_error(node.at(key).item(index), kind == NameKind::Glob));
                names.push((kind, name.clone()));
            }
        }
        self.diagnostics.extend(
            (0..tools.server.len()).filter_map(|index| name_error(node.at("server").item(index), false)),
        );
        if names.is_empty() {
            names.push((NameKind::Glob, "*".to_owned()));
        }
        let except = tools.except.as_ref().map(|except| Box::new(self.tool_list(except, node.at("except"))));
        ToolList { names, servers: tools.server.to_vec(), prefixes: self.servers.clone(), except }
    }
}

pub(crate) fn condition(list: &ToolList, is_wide: bool) -> Condition {
    let spell = |name: &str| -> String {
        let spell = |c: char| match c {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            _ if is_wide && SEPARATORS.contains(c) => SEPARATOR.to_owned(),
            _ => escape(&c.to_ascii_lowercase().to_string()),
        };
        name.chars().map(spell).collect()
    };
    let either = |names: Vec<&str>| {
        (!names.is_empty())
            .then(|| format!("(?:{})", names.into_iter().map(spell).collect::<Vec<_>>().join("|")))
    };
    let of_kind = |wanted: NameKind| {
        list.names.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, name)| name.as_str())
    };
    let is_separator = |c: char| SEPARATORS.contains(c);
    let server = |servers: &[String]| {
        either(servers.iter().map(|server| server.trim_end_matches(is_separator)).collect())
            .map(|names| format!("{names}{SEPARATOR}+"))
    };
    let own_server = server(&list.servers);
    let start = format!("^{}", own_server.as_deref().unwrap_or_default());
    let any_start = if own_server.is_some() { format!("{start}.*") } else { String::new() };
    let any_prefix = server(&list.prefixes)
        .filter(|_| own_server.is_none())
        .map_or(String::new(), |prefix| format!("(?:{prefix})?"));
    let word_start = if own_server.is_some() {
        format!("{start}(?:.*{SEPARATOR})?")
    } else {
        format!("(?:^|{SEPARATOR})")
    };
    let (open_globs, globs): (Vec<_>, Vec<_>) =
        of_kind(NameKind::Glob).partition(|glob| glob.starts_with('*'));
    let forms = [
        either(of_kind(NameKind::Exact).collect()).map(|names| format!("{start}{any_prefix}{names}$")),
        either(of_kind(NameKind::Suffix).map(|name| name.trim_start_matches(is_separator)).collect())
            .map(|names| format!("{word_start}{names}$")),
        either(of_kind(NameKind::Prefix).map(|name| name.trim_end_matches(is_separator)).collect())
            .map(|names| format!("{start}{names}(?:{SEPARATOR}|$)")),
        either(open_globs.iter().map(|glob| glob.trim_start_matches('*')).collect())
            .map(|names| format!("{any_start}{names}$")),
        // A restriction on `purge_*` must hold behind the gateway's prefix too.
        either(globs).map(|names| format!("{start}{}{names}$", if is_wide { &any_prefix } else { "" })),
    ];
    let mut forms: Vec<_> = forms.into_iter().flatten().collect();
    let words = either(of_kind(NameKind::Word).collect()).map(|words| match own_server {
        Some(_) => format!("{start}(?:.*[-_./: ])?{words}(?:[-_./: ]|$)"),
        None => format!("(?:^|[-_./: ]){words}(?:[-_./: ]|$)"),
    });
    if is_wide {
        // `DeLeTe` is one word to a server that ignores case, and a call with no name meets every restriction.
        forms.extend(words.clone().into_iter().chain(["^$".to_owned()]));
    }
    let name = (!forms.is_empty()).then(|| Condition::Name {
        regex: Regex::known(&forms.join("|")),
        endings: endings(list).filter(|_| is_wide),
    });
    let listed =
        Condition::any(name.into_iter().chain(words.map(|words| Condition::Words(Regex::known(&words)))));
    let except = list.except.as_ref().map(|except| condition(except, !is_wide).negated());
    Condition::all([Some(listed), (!is_wide).then_some(Condition::PlainName), except].into_iter().flatten())
}

/// The list as plain endings, if it has only suffixes and globs such as `*name`.
fn endings(list: &ToolList) -> Option<Vec<String>> {
    let is_separator = |c: char| SEPARATORS.contains(c);
    let ending = |(kind, name): &(NameKind, String)| match kind {
        NameKind::Suffix => Some(format!("_{}", name.trim_start_matches(is_separator))),
        NameKind::Glob => name
            .strip_prefix('*')
            .filter(|rest| rest.starts_with(char::is_alphanumeric) && !rest.contains(['*', '?']))
            .map(str::to_owned),
        _ => None,
    };
    let endings =
        list.names.iter().map(|name| Some(ending(name)?.to_ascii_lowercase().replace(is_separator, "_")));
    endings.collect::<Option<_>>().filter(|_| list.servers.is_empty())
}
