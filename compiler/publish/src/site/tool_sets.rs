//! The sets of tools that some policies tell apart, each with one name that stands for it.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::iter::once;

use gatewright_policy::{NameKind, SEPARATORS, ToolList};

/// Words that no spec is likely to list, to complete a name with.
const FILLERS: [&str; 4] = ["xyz", "qqq", "0", "zq9"];
/// Each list of words can double the number of sets, so only this many names are tried that are in several lists.
const MOST_COMBINED: usize = 2000;

pub(super) struct ToolSet {
    /// The entries of the lists that it is in. There is none for the tools that no list has.
    pub entries: Vec<(NameKind, String)>,
    pub spelling: Spelling,
    pub sample: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spelling {
    AsListed,
    /// Only the names that have a server's prefix in front.
    Prefixed,
    /// Only the names with other separators, which meet a list's restrictions and miss its grants.
    OtherSeparators,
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
                let set = ToolSet {
                    entries: entries.clone(),
                    spelling: Spelling::Prefixed,
                    sample: sample.clone(),
                };
                self.by_sample.entry(sample).or_insert(set);
            }
        }
        self.seen.extend(own);
        self.by_sample.insert(sample.clone(), ToolSet { entries, spelling: Spelling::AsListed, sample });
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

    /// Adds the names that are in several lists, fewest first, where no other set meets the same rules. It tells
    /// whether it tried them all.
    fn add_combinations(&mut self, open: &[&Entry]) -> bool {
        let mut starts =
            VecDeque::from_iter(open.iter().filter(|first| first.can_start()).map(|first| vec![*first]));
        let (mut extended, mut tried) = (HashSet::new(), 0);
        while let Some(start) = starts.pop_front() {
            let is_unused = |last: &Entry| !start.iter().any(|own| std::ptr::eq(*own, last));
            for last in open.iter().filter(|last| last.can_end() && is_unused(last)) {
                tried += 1;
                if tried > MOST_COMBINED {
                    return false;
                }
                let parts = [&start[..], &[last]].concat();
                let server = parts.iter().flat_map(|part| part.servers()).max().unwrap_or_default();
                let sample =
                    server.clone() + &Vec::from_iter(parts.iter().map(|part| part.sample(""))).join("_");
                let rules = (self.rules_of)(&sample);
                if !self.seen.contains(&rules) {
                    let labels = parts[1..].iter().map(|part| part.label(""));
                    self.add(
                        once(parts[0].label(&server)).chain(labels).collect(),
                        sample,
                        server.is_empty(),
                    );
                }
                if last.can_start() && extended.insert(rules) {
                    starts.push_back(parts);
                }
            }
        }
        true
    }

    /// Adds each name with other separators, where no other set meets the same rules.
    fn add_respellings(&mut self) {
        let mut added = Vec::new();
        for set in self.by_sample.values() {
            for separator in ["-", "_", "."] {
                let sample = set.sample.replace(SEPARATORS, separator);
                if !self.by_sample.contains_key(&sample) && self.seen.insert((self.rules_of)(&sample)) {
                    added.push(ToolSet {
                        entries: set.entries.clone(),
                        spelling: Spelling::OtherSeparators,
                        sample,
                    });
                }
            }
        }
        self.by_sample.extend(added.into_iter().map(|set| (set.sample.clone(), set)));
    }
}

/// A set for each listed name, for the names that lists share, and for all other tools; and whether those are all.
/// `rules_of` tells which rules cover a name.
pub(super) fn tool_sets(lists: &[&ToolList], rules_of: impl Fn(&str) -> Vec<usize>) -> (Vec<ToolSet>, bool) {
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
    let is_complete = sets.add_combinations(&Vec::from_iter(open));
    sets.add_respellings();
    let mut sets = Vec::from_iter(sets.by_sample.into_values());
    sets.sort_by_cached_key(|set| {
        (
            set.entries.is_empty(),
            set.entries.len(),
            set.entries.first().map(|(_, name)| name.trim_start_matches('*').to_owned()),
            set.spelling,
        )
    });
    (sets, is_complete)
}
