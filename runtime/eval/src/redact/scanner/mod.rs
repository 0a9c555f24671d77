//! Runs all the searches of some classes over one reading of a text.

mod named;

use std::cell::Cell;
use std::ops::Range;

use gatewright_policy::Class;
use gatewright_policy::re2::{Look, Node};

use super::base64_runs;
use super::judge::Judge;
use super::names::Names;
use super::prefilter::{self, Candidates, Dictionary, Lead, Plan};
use super::search::{self, Finds, Place, Search, shifted};
use super::spans::{Found, Span};
use crate::kernels::{self, Hits, PADDING, Tables, UNDERSCORE};

/// An excepted match of up to this many characters is searched again beside the spans that overlap it.
const MAX_SEARCHED_AGAIN: usize = 64;

/// One vector scan, and the searches that take their candidates from it.
struct Scan {
    tables: Tables,
    searches: Vec<(usize, Candidates)>,
    shortest: usize,
}

pub(super) struct Scanner {
    searches: Vec<Search>,
    dictionary: Dictionary,
    /// For each search that has literals, its lead.
    leads: Vec<Option<Lead>>,
    scans: Vec<Scan>,
    /// The searches with no rare fingerprint, or with an anchor.
    unfiltered: Vec<usize>,
    /// For each class, its searches for a value whose name is a label.
    under_label: Vec<Vec<usize>>,
    pub judges: Vec<Judge>,
    pub names: Vec<Names>,
    /// The fewest bytes in a text in which anything can be found.
    pub shortest: usize,
}

/// What the searches met besides spans.
#[derive(Default)]
pub(super) struct Signs {
    /// One bit for each further reading that the text calls for.
    pub readings: u8,
    pub base64_runs: Vec<Range<usize>>,
    /// The classes of which a key may have a value in JSON that no form of field has taken whole.
    pub in_json: Vec<usize>,
    /// The other values in JSON: each with its class and its two quotes, which must be equally deep.
    pub quoted: Vec<(usize, [u32; 2])>,
    /// The keys and labels, each with its search.
    words: Vec<(usize, Range<usize>)>,
    tables: Vec<(usize, usize)>,
    /// The excepted matches, each with its search.
    excepted: Vec<(usize, Range<usize>)>,
}

/// What one thread keeps between texts.
#[derive(Default)]
pub(super) struct Scratch {
    states: Vec<search::States>,
    hits: Vec<Hits>,
    offsets: Vec<u32>,
    /// For each search, where its literals are, and the searches that have any.
    literals: Vec<Vec<u32>>,
    with_literals: Vec<usize>,
    pub signs: Signs,
}

impl Scanner {
    pub(super) fn new(classes: &[Class]) -> Self {
        let own = classes.iter().enumerate().flat_map(|(index, class)| Search::all_of(index, class));
        let mut searches: Vec<_> = own.collect();
        let shortest = searches.iter().map(|search| search.shortest).min().unwrap_or(usize::MAX);
        let has_names = classes.iter().any(|class| !class.keys.is_empty() || !class.labels.is_empty());
        searches.extend(Search::signs(has_names));
        let (mut under_label, mut unfiltered) = (vec![Vec::new(); classes.len()], Vec::new());
        let is_anchored = |node: &Node| node.parts().first() == Some(&Node::Look(Look::Start));
        let nodes = searches.iter().map(|search| Some(&search.finder.node).filter(|node| !is_anchored(node)));
        let Plan { dictionary, leads, scans: tables, candidates } = prefilter::plan(nodes);
        let new_scan = |tables| Scan { tables, searches: Vec::new(), shortest: usize::MAX };
        let mut scans: Vec<_> = tables.into_iter().map(new_scan).collect();
        for (index, (search, candidates)) in searches.iter().zip(candidates).enumerate() {
            match (candidates, search.class.zip(search.values())) {
                (_, Some((class, values))) if values.place == Place::UnderLabel => {
                    under_label[class].push(index)
                }
                (None, _) => unfiltered.extend(leads[index].is_none().then_some(index)),
                (Some(candidates), _) => {
                    let scan = &mut scans[candidates.scan];
                    scan.shortest = scan.shortest.min(search.shortest);
                    scan.searches.push((index, candidates));
                }
            }
        }
        let judges = classes.iter().enumerate().map(|(index, class)| Judge::new(index, class)).collect();
        Self {
            searches,
            dictionary,
            leads,
            scans,
            unfiltered,
            under_label,
            judges,
            names: classes.iter().map(Names::new).collect(),
            shortest,
        }
    }

    /// Adds the spans of each class that `is_active`. `labelled` are the classes of which the text's name is a label.
    pub(super) fn find(
        &self,
        is_active: &impl Fn(usize) -> bool,
        padded: &[u8],
        labelled: &[usize],
        scratch: &mut Scratch,
        found: &mut Found,
    ) {
        let (text, first_span) = (&padded[..padded.len() - PADDING], found.spans.len());
        scratch.states.resize_with(self.searches.len(), Default::default);
        scratch.literals.resize_with(self.searches.len(), Vec::new);
        scratch.signs.clear();
        let mut has_lines = None;
        let is_wanted = |search: &Search| match (&search.finds, search.class) {
            (_, Some(class)) if !is_active(class) => false,
            (Finds::Label, _) => *has_lines.get_or_insert_with(|| memchr::memchr(b'\n', text).is_some()),
            _ => true,
        };
        self.scan(is_wanted, padded, scratch, found);
        let mut cells = Vec::new();
        if !scratch.signs.words.is_empty() || !scratch.signs.tables.is_empty() {
            cells = self.cells(is_active, padded, first_span, scratch, found);
        }
        for &class in labelled.iter().filter(|&&class| is_active(class)) {
            self.under_label(class, text, 0..text.len(), scratch, found);
        }
        if !scratch.signs.excepted.is_empty() && found.spans.len() > first_span {
            self.search_beside_spans(text, first_span, &scratch.signs.excepted, found);
        }
        for (class, cell, (is_key, is_label)) in cells {
            if is_key {
                self.judges[class].add_value(text, cell.clone(), found);
            }
            if is_label {
                self.under_label(class, text, cell, scratch, found);
            }
        }
        let words = std::mem::take(&mut scratch.signs.words);
        for keys in words.chunk_by(|a, b| a.0 == b.0) {
            if let Search { finds: Finds::Key, class: Some(class), .. } = self.searches[keys[0].0] {
                self.fields(class, text, keys, &mut scratch.signs, found);
            }
        }
        scratch.signs.words = words;
    }

    fn scan(
        &self,
        mut is_wanted: impl FnMut(&Search) -> bool,
        padded: &[u8],
        scratch: &mut Scratch,
        found: &mut Found,
    ) {
        let (text, Scratch { states, hits, offsets, literals, with_literals, signs }) =
            (&padded[..padded.len() - PADDING], scratch);
        let mut is_due =
            |index: usize| text.len() >= self.searches[index].shortest && is_wanted(&self.searches[index]);
        for &index in self.unfiltered.iter().filter(|&&index| is_due(index)) {
            let on_match = |range| self.on_match(index, text, range, &mut states[index][1], signs, found);
            self.searches[index].finder.get().pattern().each_mask(text, 0, on_match);
        }
        self.dictionary.find(padded, offsets, |index, position| {
            with_literals.extend(literals[index].is_empty().then_some(index));
            literals[index].push(position);
        });
        for index in with_literals.drain(..) {
            if let Some(lead) = self.leads[index].as_ref().filter(|_| is_due(index)) {
                literals[index].sort();
                let mut positions = literals[index].iter();
                let starts =
                    |untried| positions.find_map(|&position| lead.starts(text, untried, position as usize));
                self.run(index, text, starts, &mut states[index], signs, found);
            }
            literals[index].clear();
        }
        for scan in self.scans.iter().filter(|scan| text.len() >= scan.shortest) {
            hits.clear();
            kernels::find_fingerprints(&scan.tables, padded, hits);
            let hit = hits.iter().fold(0, |all, block| all | block.any);
            for (index, candidates) in scan.searches.iter().filter(|(_, own)| own.buckets & hit != 0) {
                if is_due(*index) {
                    self.run(*index, text, candidates.starts(hits, text), &mut states[*index], signs, found);
                }
            }
        }
    }

    /// Makes one search, from the places that `starts` gives.
    #[inline]
    fn run(
        &self,
        index: usize,
        text: &[u8],
        mut starts: impl FnMut(usize) -> Option<Range<usize>>,
        [outer, inner]: &mut search::States,
        signs: &mut Signs,
        found: &mut Found,
    ) {
        let finder = self.searches[index].finder.get();
        let outer = outer.get_or_insert_with(|| finder.states());
        // One sign of a reading is enough.
        let (needs_one, has_one) =
            (matches!(self.searches[index].finds, Finds::Reading(_)), Cell::new(false));
        finder.find(
            outer,
            text,
            |untried| if has_one.get() { None } else { starts(untried) },
            |range| {
                has_one.set(needs_one);
                self.on_match(index, text, range, inner, signs, found);
            },
        );
    }

    #[inline(always)]
    fn on_match(
        &self,
        index: usize,
        text: &[u8],
        range: Range<usize>,
        states: &mut Option<super::finder::States>,
        signs: &mut Signs,
        found: &mut Found,
    ) {
        let (search, class) = (&self.searches[index], self.searches[index].class.unwrap_or(0));
        match &search.finds {
            Finds::Values(values) => Search::each_value(values, states, text, range, |value| {
                if self.judges[class].add_match(text, value.clone(), found) && values.groups.is_none() {
                    signs.excepted.push((index, value));
                }
            }),
            Finds::Key => {
                let previous = signs.words.last().filter(|word| word.0 == index);
                let start = key_start(text, previous.map_or(0, |word| word.1.end), range.start);
                signs.words.push((index, start..range.end));
            }
            Finds::Label => signs.words.push((index, range)),
            Finds::Reading(reading) => signs.readings |= 1 << reading,
            Finds::Table(layout) => signs.tables.push((*layout, range.start)),
            Finds::Base64 => {
                let earliest = signs.base64_runs.last().map_or(0, |run| run.end);
                signs.base64_runs.extend(
                    (range.start >= earliest).then(|| base64_runs::run_around(text, earliest, range.start)),
                );
            }
        }
    }

    /// A match may be excepted for a neighbour that is itself an identifier, as is a phone number right after the
    /// digits of an SSN. So where spans start or end inside a short excepted match, each part that they cut off is
    /// searched again.
    fn search_beside_spans(
        &self,
        text: &[u8],
        first_span: usize,
        excepted: &[(usize, Range<usize>)],
        found: &mut Found,
    ) {
        let sorted = |edge: fn(&Span) -> u32| {
            let mut edges: Vec<_> = found.spans[first_span..].iter().map(edge).collect();
            edges.sort();
            edges.dedup();
            edges
        };
        let (starts, ends) = (sorted(|span| span.start), sorted(|span| span.end));
        for (search, excepted) in excepted {
            let inside = |edges: &[u32]| {
                let first = edges.partition_point(|&edge| edge as usize <= excepted.start);
                Vec::from_iter(
                    edges[first..].iter().map(|&edge| edge as usize).take_while(|&edge| edge < excepted.end),
                )
            };
            let is_short = text[excepted.clone()].iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
                <= MAX_SEARCHED_AGAIN;
            let (search, [inner_ends, inner_starts]) =
                (&self.searches[*search], [&ends, &starts].map(|edges| inside(edges)));
            let Some((class, values)) = search.class.zip(search.values()).filter(|_| is_short) else {
                continue;
            };
            for from in [excepted.start].iter().chain(&inner_ends) {
                let parts = [&excepted.end].into_iter().chain(&inner_starts).map(|to| *from..*to);
                for rest in parts.filter(|part| !part.is_empty() && part != excepted) {
                    values.inner.as_ref().unwrap_or(&search.finder).get().pattern().each_mask(
                        &text[rest.clone()],
                        0,
                        |value| {
                            self.judges[class].add_match(text, shifted(value, rest.start), found);
                        },
                    );
                }
            }
        }
    }
}

impl Signs {
    fn clear(&mut self) {
        self.readings = 0;
        self.base64_runs.clear();
        self.in_json.clear();
        self.quoted.clear();
        self.words.clear();
        self.tables.clear();
        self.excepted.clear();
    }
}

/// Where the key begins that has one of a class's words at `word`: at its first letter or digit.
fn key_start(text: &[u8], earliest: usize, word: usize) -> usize {
    let is_in_key = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(**byte, b'-' | UNDERSCORE);
    let start = word - text[earliest..word].iter().rev().take_while(is_in_key).count();
    text[start..word].iter().position(u8::is_ascii_alphanumeric).map_or(word, |skipped| start + skipped)
}
