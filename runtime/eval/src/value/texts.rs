//! A list of texts that a value is looked up in. A lookup takes as long with 100,000 members as with ten.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::number;

#[derive(Debug)]
pub struct Texts {
    members: HashSet<Box<str>>,
    /// The lengths that members have, shortest first.
    lengths: Vec<usize>,
    numbers: OnceLock<HashSet<String>>,
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl Texts {
    pub fn new(members: &[impl AsRef<str>]) -> Self {
        let mut lengths: Vec<_> = members.iter().map(|member| member.as_ref().len()).collect();
        lengths.sort_unstable();
        lengths.dedup();
        let members = members.iter().map(|member| member.as_ref().into()).collect();
        Self { members, lengths, numbers: OnceLock::new(), searcher: OnceLock::new() }
    }

    #[inline]
    pub(super) fn has(&self, text: &str) -> bool {
        self.members.contains(text)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| &**member)
    }

    /// The [canonical](number::canonical) spelling of each member that is a number.
    pub(super) fn numbers(&self) -> &HashSet<String> {
        self.numbers.get_or_init(|| self.iter().filter_map(number::canonical).map(String::from).collect())
    }

    /// `text` cut after each member that it starts with.
    pub(super) fn starts_of<'t>(&self, text: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
        let lengths = self.lengths.iter().take_while(|length| **length <= text.len());
        lengths.filter_map(|length| text.split_at_checked(*length)).filter(|(start, _)| self.has(start))
    }

    /// `text` cut before each member that it ends with.
    pub(super) fn endings_of<'t>(&self, text: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
        let cuts = self.lengths.iter().map_while(|length| text.len().checked_sub(*length));
        cuts.filter_map(|cut| text.split_at_checked(cut)).filter(|(_, ending)| self.has(ending))
    }

    /// Whether a member is somewhere in `text`. None if there are too many to search for.
    pub(super) fn is_found_in(&self, text: &str) -> Option<bool> {
        Some(self.searcher.get_or_init(|| AhoCorasick::new(self.iter()).ok()).as_ref()?.is_match(text))
    }
}
