//! The sets of tools that some policies tell apart, each with one name that stands for it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use gatewright_policy::{NameKind, SEPARATORS, ToolList};

/// Words that no spec is likely to list, to complete a name with.
const FILLERS: [&str; 4] = ["xyz", "qqq", "0", "zq9"];
/// So many lists are tried in pairs, for the names that are in two.
const MOST_PAIRED: usize = 24;

pub(super) struct ToolSet {
    /// The entries of the lists that it is in. There is none for the tools that no list has.
    pub entries: Vec<(NameKind, String)>,
    /// Whether it is only the names that have a server's prefix before such a name.
    pub is_prefixed: bool,
    pub sample: String,
}

struct Entry<'l> {
    list: &'l ToolList,
    kind: NameKind,
    name: &'l str,
}

impl Entry<'_> {
    fn label(&self, server: &str) -> (NameKind, String) {
        let is_anchored = !matches!(self.kind, NameKind::Suffix | NameKind::Word);
        (self.kind, format!("{}{}", if is_anchored { server } else { "" }, self.name))
    }

    /// The usual name that it matches, and then the others that another list may treat differently.
    fn samples(&self, filler: &str) -> Vec<String> {
        let bare = self.name.trim_matches(SEPARATORS);
        let mut names = match self.kind {
            NameKind::Exact => vec![self.name.to_owned()],
            NameKind::Suffix => vec![bare.to_owned(), format!("{filler}_{bare}")],
            NameKind::Prefix => vec![format!("{bare}_{filler}"), bare.to_owned()],
            NameKind::Word => vec![format!("{bare}_{filler}"), format!("{filler}_{bare}"), bare.to_owned()],
            NameKind::Glob => {
                Vec::from([filler, ""].map(|text| self.name.replace('*', text).replace('?', "x")))
            }
        };
        names.retain(|name| !name.is_empty());
        names
    }

    /// What each of its names must start with.
    fn servers(&self) -> Vec<String> {
        match self.list.servers.is_empty() {
            true => vec![String::new()],
            false => self.list.server_names().map(|server| format!("{server}-")).collect(),
        }
    }
}

/// A set for each listed name, and one for each other name that meets a combination of rules that none of those does.
/// `rules_of` tells which rules cover a name.
pub(super) fn tool_sets(lists: &[&ToolList], rules_of: impl Fn(&str) -> Vec<usize>) -> Vec<ToolSet> {
    let entries =
        lists.iter().flat_map(|list| list.names.iter().map(|(kind, name)| Entry { list, kind: *kind, name }));
    let mut entries: Vec<_> = entries.collect();
    // A name that is listed exactly gets its own row first.
    entries.sort_by_key(|entry| entry.kind != NameKind::Exact);
    let filler = FILLERS.into_iter().min_by_key(|name| rules_of(name).len()).unwrap_or_default();
    let other = ToolSet { entries: Vec::new(), is_prefixed: false, sample: filler.to_owned() };
    let (mut sets, mut seen, mut labels) =
        (BTreeMap::new(), HashSet::from([rules_of(filler)]), HashSet::new());
    let mut add = |entries, is_prefixed, sample: String, is_listed: bool| {
        let is_wanted =
            sample != filler && !sets.contains_key(&sample) && (seen.insert(rules_of(&sample)) || is_listed);
        if is_wanted {
            sets.insert(sample.clone(), ToolSet { entries, is_prefixed, sample });
        }
    };
    for is_usual in [true, false] {
        for entry in &entries {
            for server in entry.servers() {
                let (samples, label) = (entry.samples(filler), entry.label(&server));
                let is_listed = is_usual && labels.insert((server.clone(), label.clone()));
                for sample in samples.iter().take(if is_usual { 1 } else { samples.len() }) {
                    add(vec![label.clone()], false, format!("{server}{sample}"), is_listed);
                }
            }
        }
    }
    // Each kind of name in each list, in pairs.
    let mut kinds = HashSet::new();
    let open = entries.iter().filter(|entry| entry.kind != NameKind::Exact && entry.name != "*");
    let open: Vec<_> =
        open.filter(|entry| kinds.insert((entry.list, entry.kind))).take(MOST_PAIRED).collect();
    let mut pairs = Vec::new();
    for first in open.iter().filter(|entry| entry.kind != NameKind::Suffix) {
        for last in
            open.iter().filter(|entry| entry.kind != NameKind::Prefix && !std::ptr::eq(**entry, *first))
        {
            let is_open = |entry: &Entry, end: Option<char>| entry.kind != NameKind::Glob || end == Some('*');
            if is_open(first, first.name.chars().next_back()) && is_open(last, last.name.chars().next()) {
                let [start, end] = [first, last]
                    .map(|entry| entry.name.trim_matches(SEPARATORS).replace('*', "").replace('?', "x"));
                let server = first.servers().into_iter().chain(last.servers()).max().unwrap_or_default();
                pairs.push((vec![first.label(&server), last.label("")], format!("{server}{start}_{end}")));
            }
        }
    }
    pairs.iter().for_each(|(labels, sample)| add(labels.clone(), false, sample.clone(), false));
    let prefixes: BTreeSet<_> = lists.iter().flat_map(|list| list.server_names()).collect();
    let bare = entries.iter().filter(|entry| entry.list.servers.is_empty());
    let bare = bare
        .flat_map(|entry| entry.samples(filler).into_iter().map(|sample| (vec![entry.label("")], sample)));
    for (labels, sample) in [(Vec::new(), filler.to_owned())].into_iter().chain(bare).chain(pairs) {
        prefixes.iter().for_each(|prefix| add(labels.clone(), true, format!("{prefix}-{sample}"), false));
    }
    sets.into_values().chain([other]).collect()
}
