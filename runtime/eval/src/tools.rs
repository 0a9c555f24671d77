//! Tells whether a tool's name is in a list.

use std::sync::OnceLock;

use gatewright_policy::re2::{Node, escape};
use gatewright_policy::{NameKind, SEPARATORS, ToolList};

use crate::{Call, Pattern, Tool};

const SEPARATOR: &str = "[-_./:]";

/// A [`ToolList`] under both of its readings. Each is compiled on first use.
#[derive(Debug)]
pub struct ToolMatcher {
    list: ToolList,
    wide: OnceLock<Patterns>,
    narrow: OnceLock<Patterns>,
    except: Option<Box<ToolMatcher>>,
}

#[derive(Debug)]
struct Patterns {
    name: Option<Pattern>,
    /// For the name with `_` between its camelCase words.
    words: Option<Pattern>,
}

impl Call<'_> {
    /// Whether the call is to a tool, and each of its names is certainly in the list.
    pub fn is_to(&self, list: &ToolMatcher) -> bool {
        let tools = self.tools();
        !tools.is_empty() && tools.iter().all(|tool| list.covers(tool))
    }
}

impl ToolMatcher {
    pub fn new(mut list: ToolList) -> Self {
        let except = list.except.take().map(|except| Box::new(Self::new(*except)));
        Self { list, wide: OnceLock::new(), narrow: OnceLock::new(), except }
    }

    /// Whether the tool may be in the list: the reading for a restriction.
    #[inline]
    pub fn may_cover(&self, tool: &Tool) -> bool {
        self.wide.get_or_init(|| Patterns::new(&self.list, true)).matches(tool)
            && !self.except.as_ref().is_some_and(|except| except.covers(tool))
    }

    /// Whether the tool is certainly in the list: the reading for a grant.
    #[inline]
    pub fn covers(&self, tool: &Tool) -> bool {
        self.narrow.get_or_init(|| Patterns::new(&self.list, false)).matches(tool)
            && tool.is_plain()
            && !self.except.as_ref().is_some_and(|except| except.may_cover(tool))
    }

    /// The RE2 patterns for a [name](Tool::matches) and for its [words](Tool::words_match), apart from `except`.
    pub fn sources(list: &ToolList, restricts: bool) -> (Option<String>, Option<String>) {
        sources(list, restricts)
    }

    /// One pattern that [may match](Tool::may_match) each tool that one of `lists` may cover.
    pub fn union<'l>(lists: impl Iterator<Item = &'l ToolList>) -> Pattern {
        let names = lists.filter_map(|list| sources(list, true).0);
        Pattern::from(&Node::choice(names.map(|source| Node::known(&source))))
    }
}

impl Patterns {
    fn new(list: &ToolList, is_wide: bool) -> Self {
        let compiled = |source: String| Pattern::from(&Node::known(&source));
        let (name, words) = sources(list, is_wide);
        Self { name: name.map(compiled), words: words.map(compiled) }
    }

    #[inline]
    fn matches(&self, tool: &Tool) -> bool {
        self.name.as_ref().is_some_and(|pattern| tool.matches(pattern))
            || self.words.as_ref().is_some_and(|pattern| tool.words_match(pattern))
    }
}

/// A pattern for any of `names`. In a restriction, each separator stands for all of them.
fn either<'n>(names: impl Iterator<Item = &'n str>, is_wide: bool) -> Option<String> {
    let spell = |c: char| match c {
        '*' => ".*".to_owned(),
        '?' => ".".to_owned(),
        _ if is_wide && SEPARATORS.contains(&c) => SEPARATOR.to_owned(),
        _ => escape(&c.to_ascii_lowercase().to_string()),
    };
    let names: Vec<String> = names.map(|name| name.chars().map(spell).collect()).collect();
    (!names.is_empty()).then(|| format!("(?:{})", names.join("|")))
}

/// The RE2 patterns of [`Patterns`].
fn sources(list: &ToolList, is_wide: bool) -> (Option<String>, Option<String>) {
    let names = |kind| either(list.of_kind(kind), is_wide);
    let server = either(list.server_names(), is_wide).map(|names| format!("{names}{SEPARATOR}{{1,8}}"));
    let is_of_server = !list.servers.is_empty();
    let (start, any_start) = match server {
        Some(server) if is_of_server => (format!("^{server}"), format!("^{server}")),
        Some(prefix) => ("^".to_owned(), format!("^(?:{prefix})?")),
        None => ("^".to_owned(), "^".to_owned()),
    };
    // A restriction on `purge_*` must hold behind the gateway's prefix too. A grant is as it is written.
    let open_start = if is_wide { &any_start } else { &start };
    let word_start = |gap: &str| match is_of_server {
        true => format!("{start}(?:.*{gap})?"),
        false => format!("(?:^|{gap})"),
    };
    let words = names(NameKind::Word).map(|words| format!("{}{words}(?:[-_./: ]|$)", word_start("[-_./: ]")));
    // A pattern with no start is matched from the name's end, where most names fail at once.
    let (endings, globs): (Vec<_>, Vec<_>) =
        list.of_kind(NameKind::Glob).partition(|glob| !is_of_server && glob.starts_with('*'));
    let forms = [
        names(NameKind::Exact).map(|names| format!("{any_start}{names}$")),
        names(NameKind::Suffix).map(|names| format!("{}{names}$", word_start(SEPARATOR))),
        names(NameKind::Prefix).map(|names| format!("{open_start}{names}(?:{SEPARATOR}|$)")),
        either(globs.into_iter(), is_wide).map(|names| format!("{open_start}{names}$")),
        either(endings.iter().map(|glob| &glob[1..]), is_wide).map(|names| format!("{names}$")),
        // `DeLeTe` is one word to a server that ignores case.
        words.clone().filter(|_| is_wide),
        // A call with no name meets every restriction.
        is_wide.then(|| "^$".to_owned()),
    ];
    let forms: Vec<_> = forms.into_iter().flatten().collect();
    ((!forms.is_empty()).then(|| forms.join("|")), words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(kind: NameKind, listed: &str, name: &str) -> (bool, bool) {
        let matcher = ToolMatcher::new(ToolList::new(&[(kind, listed)]).prefixes(&["shop"]));
        let tool = Tool::new(name.into());
        (matcher.may_cover(&tool), matcher.covers(&tool))
    }

    #[test]
    fn a_restriction_holds_behind_the_servers_prefix() {
        assert_eq!(readings(NameKind::Prefix, "erase", "shop-erase_cart"), (true, false));
        assert_eq!(readings(NameKind::Prefix, "erase", "Shop__erase"), (true, false));
        assert_eq!(readings(NameKind::Glob, "erase_*", "shop.erase_cart"), (true, false));
        assert_eq!(readings(NameKind::Exact, "erase", "shop-erase"), (true, true));
        assert_eq!(readings(NameKind::Prefix, "erase", "shop-list_erase"), (false, false));
    }

    #[test]
    fn only_a_restriction_takes_another_separator_or_no_name() {
        assert_eq!(readings(NameKind::Suffix, "erase_cart", "x-erase.cart"), (true, false));
        assert_eq!(readings(NameKind::Word, "erase", ""), (true, false));
    }
}
