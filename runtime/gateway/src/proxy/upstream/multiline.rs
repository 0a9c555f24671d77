//! Tells where a stream of text can be cut without cutting a match of a class.

use std::sync::{Arc, OnceLock};

use gatewright_policy::re2;
use gatewright_policy::{Class, Regex};
use regex_automata::nfa::thompson::{self, NFA, State, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;

/// A private key as loggers print it, with a prefix, quotes or colours on each line, where its class stops.
/// The groups are its start and the line after the last full one.
pub const DECORATED_KEY: &str = concat!(
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----[^\n-]*\n(?:[^\n]*\n){0,5}?)",
    r"(?:[^\n]*[A-Za-z0-9+/]{40}[^\n]*\n)+([^\n]*\n)",
);

/// For patterns over bytes.
pub fn byte_syntax() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false).nest_limit(1000)
}

/// The patterns that can match a line break. They are compiled on first use, and clones share that.
#[derive(Clone, Default)]
pub struct Patterns {
    all: Arc<[Regex]>,
    /// None if one cannot be compiled, and then no cut is safe.
    compiled: Arc<OnceLock<Option<Vec<NFA>>>>,
}

impl Patterns {
    pub fn new(classes: &[Class]) -> Self {
        // A private key's regions have no end. `DECORATED_KEY` follows such a key.
        let regions =
            classes.iter().filter(|class| class.name != "private_key").flat_map(|class| &class.within);
        let patterns = classes.iter().flat_map(|class| &class.patterns);
        Self {
            all: regions.map(|within| &within.region).chain(patterns).cloned().collect(),
            compiled: Arc::default(),
        }
    }

    fn compiled(&self) -> Option<&[NFA]> {
        let compile = || {
            let nodes = self.all.iter().map(Regex::node).filter(|node| re2::has(&node.alphabet(), '\n'));
            let sources = nodes
                .map(|node| re2::print::for_rust(&node.without_mask()))
                .chain([DECORATED_KEY.to_owned()]);
            let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
            sources
                .map(|source| {
                    NFA::compiler().syntax(byte_syntax()).configure(config.clone()).build(&source).ok()
                })
                .collect()
        };
        self.compiled.get_or_init(compile).as_deref()
    }
}

/// Follows the matches that have begun in a stream, without keeping its text.
pub struct Tracker {
    patterns: Patterns,
    searches: Vec<Search>,
    last_byte: u8,
}

impl Tracker {
    pub fn new(patterns: Patterns) -> Self {
        Self { patterns, searches: Vec::new(), last_byte: b'\n' }
    }

    /// Goes on with `patterns` if they are other ones. `held` is what has come since the last cut.
    pub fn switch_to(&mut self, patterns: Patterns, held: &[u8]) {
        if self.patterns.all != patterns.all {
            *self = Self::new(patterns);
            self.cuts(held);
        }
    }

    /// Reads on, and gives the offset after each line break in `chunk` that no match can span.
    pub fn cuts(&mut self, chunk: &[u8]) -> Vec<usize> {
        let Some(automata) = self.patterns.compiled() else { return Vec::new() };
        self.searches.resize_with(automata.len(), Search::default);
        let mut cuts = Vec::new();
        for (index, &byte) in chunk.iter().enumerate() {
            let mut is_cut = byte == b'\n';
            for (search, nfa) in self.searches.iter_mut().zip(automata) {
                search.step(nfa, [self.last_byte, byte]);
                is_cut = is_cut && !search.is_open(nfa);
            }
            cuts.extend(is_cut.then_some(index + 1));
            self.last_byte = byte;
        }
        cuts
    }
}

/// A Pike VM that keeps no positions.
#[derive(Default)]
struct Search {
    /// The preferred one first.
    threads: Vec<StateID>,
    /// How many of them began before the last byte.
    older: usize,
    stack: Vec<StateID>,
    /// For each state, the last step that reached it.
    reached: Vec<u64>,
    steps: u64,
}

impl Search {
    fn step(&mut self, nfa: &NFA, around: [u8; 2]) {
        let Self { threads, older, stack, reached, steps } = self;
        reached.resize(nfa.states().len(), 0);
        *steps += 1;
        stack.push(nfa.start_anchored());
        stack.extend(threads.drain(..).rev());
        while let Some(id) = stack.pop() {
            if id == nfa.start_anchored() && stack.is_empty() {
                *older = threads.len();
            }
            if std::mem::replace(&mut reached[id.as_usize()], *steps) == *steps {
                continue;
            }
            match nfa.state(id) {
                State::ByteRange { trans } => {
                    threads.extend(trans.matches_byte(around[1]).then_some(trans.next))
                }
                State::Sparse(sparse) => threads.extend(sparse.matches_byte(around[1])),
                State::Dense(dense) => threads.extend(dense.matches_byte(around[1])),
                State::Look { look, next } => {
                    stack.extend(nfa.look_matcher().matches(*look, &around, 1).then_some(*next))
                }
                State::Union { alternates } => stack.extend(alternates.iter().rev()),
                State::BinaryUnion { alt1, alt2 } => stack.extend([alt2, alt1]),
                State::Capture { next, .. } => stack.push(*next),
                State::Fail => {}
                // It beats all that are less preferred, but the next match may start here.
                State::Match { .. } => stack.truncate(1),
            }
        }
    }

    /// A match that begins with the line break leaves nothing before it to mask.
    fn is_open(&self, nfa: &NFA) -> bool {
        self.threads[..self.older].first().is_some_and(|id| !matches!(nfa.state(*id), State::Match { .. }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_offered_only_where_no_match_is_under_way() {
        for (pattern, text, expected) in [
            (r"ab", "a\nab\n", &[2, 5][..]),
            (r"(?s)<.*?>", "a\n<\nb\n>\nc\n", &[2, 8, 10]),
            (r"(?s)<.*?>", "<><\n>\n", &[6]),
            (r"\bA\n\b\d+", "A\n1\nxA\n", &[4, 7]),
            (r"\D\d{3}", "a\n123\n", &[2, 6]),
            (r"A\s*B", "A\n\nC\n", &[5]),
        ] {
            let patterns = Patterns { all: [Regex::known(pattern)].into(), compiled: Arc::default() };
            assert_eq!(Tracker::new(patterns).cuts(text.as_bytes()), expected, "{pattern} in {text:?}");
        }
    }
}
