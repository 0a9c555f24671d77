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

    /// A name that it matches with `filler` wherever more may stand. With an empty one, the shortest.
    fn sample(&self, filler: &str) -> String {
        let (bare, gap) = (self.name.trim_matches(SEPARATORS), if filler.is_empty() { "" } else { "_" });
        match self.kind {
            NameKind::Exact => self.name.to_owned(),
            NameKind::Suffix => format!("{filler}{gap}{bare}"),
            NameKind::Prefix => format!("{bare}{gap}{filler}"),
            NameKind::Word => format!("{filler}{gap}{bare}{gap}{filler}"),
            NameKind::Glob => self.name.replace('*', filler).replace('?', "x"),
        }
    }

    /// What each of its names must start with.
    fn servers(&self) -> Vec<String> {
        match self.list.servers.is_empty() {
            true => vec![String::new()],
            false => self.list.server_names().map(|server| format!("{server}-")).collect(),
        }
    }

    /// Whether more may stand after its name.
    fn can_start(&self) -> bool {
        matches!(self.kind, NameKind::Prefix | NameKind::Word) || self.name.ends_with('*')
    }

    fn can_end(&self) -> bool {
        matches!(self.kind, NameKind::Suffix | NameKind::Word) || self.name.starts_with('*')
    }
}

struct Sets<'s, F> {
    by_sample: BTreeMap<String, ToolSet>,
    /// Each combination of rules that has a set.
    seen: HashSet<Vec<usize>>,
    rules_of: F,
    filler: &'static str,
    /// What a gateway may put before a name.
    prefixes: BTreeSet<&'s str>,
}

impl<F: Fn(&str) -> Vec<usize>> Sets<'_, F> {
    /// Adds the set of `sample`, and one for each of the server's prefixes behind which other rules cover it.
    fn add(&mut self, entries: Vec<(NameKind, String)>, sample: String, takes_prefix: bool) {
        if self.by_sample.contains_key(&sample) {
            return;
        }
        let mut own = HashSet::from([(self.rules_of)(&sample)]);
        for prefix in self.prefixes.iter().filter(|_| takes_prefix) {
            let sample = format!("{prefix}-{sample}");
            if own.insert((self.rules_of)(&sample)) {
                let set = ToolSet { entries: entries.clone(), is_prefixed: true, sample: sample.clone() };
                self.by_sample.entry(sample).or_insert(set);
            }
        }
        self.seen.extend(own);
        self.by_sample.insert(sample.clone(), ToolSet { entries, is_prefixed: false, sample });
    }

    fn add_entry(&mut self, entry: &Entry, server: &str) {
        let [shortest, longer] = ["", self.filler].map(|filler| format!("{server}{}", entry.sample(filler)));
        let is_name = shortest != server;
        let is_alike = is_name && (self.rules_of)(&shortest) == (self.rules_of)(&longer);
        let is_free = !self.by_sample.contains_key(&shortest);
        // Another list may single out the shortest name, which then cannot stand for the others.
        if is_name && !is_alike {
            self.add(vec![(NameKind::Exact, shortest.clone())], shortest.clone(), server.is_empty());
        }
        self.add(
            vec![entry.label(server)],
            if is_alike && is_free { shortest } else { longer },
            server.is_empty(),
        );
    }

    /// Adds the names that start as `first` and end as `last` does, if no other set meets the same rules.
    fn add_pair(&mut self, first: &Entry, last: &Entry) {
        let server = first.servers().into_iter().chain(last.servers()).max().unwrap_or_default();
        let sample = format!("{server}{}_{}", first.sample(""), last.sample(""));
        if !self.seen.contains(&(self.rules_of)(&sample)) {
            self.add(vec![first.label(&server), last.label("")], sample, server.is_empty());
        }
    }
}

/// A set for each listed name, for the names that two lists share, and for all other tools. `rules_of` tells which
/// rules cover a name.
pub(super) fn tool_sets(lists: &[&ToolList], rules_of: impl Fn(&str) -> Vec<usize>) -> Vec<ToolSet> {
    let entries =
        lists.iter().flat_map(|list| list.names.iter().map(|(kind, name)| Entry { list, kind: *kind, name }));
    let mut entries: Vec<_> = entries.collect();
    // A name that is listed exactly keeps its own row.
    entries.sort_by_key(|entry| entry.kind != NameKind::Exact);
    let filler = FILLERS.into_iter().min_by_key(|name| rules_of(name).len()).unwrap_or_default();
    let prefixes = lists.iter().flat_map(|list| list.server_names()).collect();
    let mut sets = Sets { by_sample: BTreeMap::new(), seen: HashSet::new(), rules_of, filler, prefixes };
    sets.add(Vec::new(), filler.to_owned(), true);
    let mut labels = HashSet::new();
    for entry in &entries {
        for server in
            entry.servers().iter().filter(|server| labels.insert(((*server).clone(), entry.label(""))))
        {
            sets.add_entry(entry, server);
        }
    }
    let mut kinds = HashSet::new();
    let open = entries.iter().filter(|entry| (entry.can_start() || entry.can_end()) && entry.name != "*");
    let open =
        open.filter(|entry| kinds.insert((entry.list, entry.kind, entry.can_start(), entry.can_end())));
    let open: Vec<_> = open.take(MOST_PAIRED).collect();
    for first in open.iter().filter(|entry| entry.can_start()) {
        for last in open.iter().filter(|entry| entry.can_end() && !std::ptr::eq(**entry, *first)) {
            sets.add_pair(first, last);
        }
    }
    let mut sets = Vec::from_iter(sets.by_sample.into_values());
    sets.sort_by_cached_key(|set| {
        (
            set.entries.is_empty(),
            set.entries.len(),
            set.entries.first().map(|(_, name)| name.trim_start_matches('*').to_owned()),
            set.is_prefixed,
        )
    });
    sets
}
