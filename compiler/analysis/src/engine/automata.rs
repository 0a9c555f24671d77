//! Finds a shortest text that matches some patterns and no others, by walking the product of their automata.

use std::collections::HashMap;
use std::sync::Arc;

use gatewright_eval::Pattern;
use gatewright_policy::re2::Node;
use indexmap::IndexMap;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::{start, syntax};

use super::budget::{Budget, Exhausted};

/// The most memory that one automaton's states may take.
const CACHE_BYTES: usize = 16 << 20;
/// The most states of one product.
const MAX_STATES: usize = 200_000;
const STEPS_A_PATTERN_BYTE: usize = 20;
/// The bytes that make a readable witness, best first.
const READABLE: &[u8] = b"xabcdefghijklmnopqrstuvwyz1023456789_-. /:XABCDEFGHIJKLMNOPQRSTUVWYZ";
/// Keeps the search to valid UTF-8.
const ANY_TEXT: &str = "^(?s:.)*$";

#[derive(Clone)]
pub struct Constraint {
    /// In RE2's syntax.
    pub pattern: Arc<str>,
    pub must_match: bool,
    /// Whether it sees a `_` before each capital that starts a word. Then no pattern sees the capitals themselves.
    pub is_for_words: bool,
}

impl Constraint {
    pub fn new(pattern: &str, must_match: bool) -> Self {
        Self { pattern: pattern.into(), must_match, is_for_words: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    At(LazyStateID),
    Matched,
    Dead,
}

struct Automaton {
    dfa: DFA,
    cache: Cache,
}

impl Automaton {
    /// Reads the pattern as the runtime does.
    fn new(pattern: &str) -> Option<Self> {
        // Clearing the cache would change what the states that a search holds mean.
        let config = DFA::config().cache_capacity(CACHE_BYTES).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder()
            .configure(config)
            .syntax(syntax::Config::new().unicode(false).utf8(false).nest_limit(1000))
            .thompson(thompson::Config::new().utf8(false).which_captures(WhichCaptures::None))
            .build(Pattern::from(Node::known(pattern)).source())
            .ok()?;
        Some(Self { cache: dfa.create_cache(), dfa })
    }

    fn start(&mut self) -> Result<State, Exhausted> {
        self.dfa.start_state(&mut self.cache, &start::Config::new()).map(State::At).map_err(|_| Exhausted)
    }

    fn next(&mut self, state: State, byte: u8) -> Result<State, Exhausted> {
        let State::At(id) = state else { return Ok(state) };
        Ok(match self.dfa.next_state(&mut self.cache, id, byte).map_err(|_| Exhausted)? {
            next if next.is_match() => State::Matched,
            next if next.is_dead() => State::Dead,
            next => State::At(next),
        })
    }

    fn accepts(&mut self, state: State) -> Result<bool, Exhausted> {
        let State::At(id) = state else { return Ok(state == State::Matched) };
        Ok(self.dfa.next_eoi_state(&mut self.cache, id).map_err(|_| Exhausted)?.is_match())
    }
}

/// Compiles each pattern once.
#[derive(Default)]
pub struct Automata {
    compiled: IndexMap<Arc<str>, Automaton>,
    patterns: HashMap<Arc<str>, Pattern>,
}

/// A state of the product. The flag says whether a capital would start a word.
type Place = (Vec<State>, bool);

impl Automata {
    /// As the runtime matches it.
    pub fn pattern(&mut self, source: &Arc<str>) -> &Pattern {
        self.patterns.entry(source.clone()).or_insert_with(|| Node::known(source).into())
    }

    fn index(&mut self, pattern: &Arc<str>, budget: &Budget) -> Result<usize, Exhausted> {
        if let Some(index) = self.compiled.get_index_of(pattern) {
            return Ok(index);
        }
        budget.spend(pattern.len() * STEPS_A_PATTERN_BYTE)?;
        Ok(self.compiled.insert_full(pattern.clone(), Automaton::new(pattern).ok_or(Exhausted)?).0)
    }

    /// None is a proof that there is no such text.
    pub fn shortest(
        &mut self,
        constraints: &[Constraint],
        budget: &Budget,
    ) -> Result<Option<String>, Exhausted> {
        let constraints = [constraints, &[Constraint::new(ANY_TEXT, true)]].concat();
        let indices =
            constraints.iter().map(|one| self.index(&one.pattern, budget)).collect::<Result<Vec<_>, _>>()?;
        let has_words = constraints.iter().any(|one| one.is_for_words);
        let symbols = self.symbols(&indices, has_words);
        let start = indices.iter().map(|&index| self.compiled[index].start()).collect::<Result<_, _>>()?;
        // Each place, with the one before it and the byte that led from there.
        let mut places = IndexMap::<Place, (usize, u8)>::from([((start, false), (0, 0))]);
        let mut at = 0;
        while let Some((states, is_in_word)) = places.get_index(at).map(|(place, _)| place.clone()) {
            let mut is_solution = true;
            for ((one, &index), &state) in constraints.iter().zip(&indices).zip(&states) {
                is_solution = is_solution && self.compiled[index].accepts(state)? == one.must_match;
            }
            if is_solution {
                let steps =
                    std::iter::successors(Some(at), |&at| Some(places[at].0)).take_while(|&at| at > 0);
                let mut bytes: Vec<_> = steps.map(|at| places[at].1).collect();
                bytes.reverse();
                return Ok(Some(String::from_utf8_lossy(&bytes).into_owned()));
            }
            budget.spend(if places.len() > MAX_STATES {
                usize::MAX
            } else {
                symbols.len() * states.len()
            })?;
            'symbols: for &symbol in &symbols {
                let starts_word = has_words && symbol.is_ascii_uppercase();
                if starts_word && !is_in_word {
                    continue;
                }
                let byte = if starts_word { symbol.to_ascii_lowercase() } else { symbol };
                let mut next = Vec::new();
                for ((one, &index), &state) in constraints.iter().zip(&indices).zip(&states) {
                    let automaton = &mut self.compiled[index];
                    let state =
                        if starts_word && one.is_for_words { automaton.next(state, b'_')? } else { state };
                    match (automaton.next(state, byte)?, one.must_match) {
                        (State::Dead, true) | (State::Matched, false) => continue 'symbols,
                        (state, _) => next.push(state),
                    }
                }
                places.entry((next, has_words && byte.is_ascii_alphanumeric())).or_insert((at, symbol));
            }
            at += 1;
        }
        Ok(None)
    }

    /// One byte for each set of bytes that the automata cannot tell apart.
    fn symbols(&self, indices: &[usize], has_words: bool) -> Vec<u8> {
        let mut kinds = IndexMap::new();
        for symbol in READABLE.iter().copied().chain(b' '..=u8::MAX).chain(0..b' ') {
            let byte = if has_words { symbol.to_ascii_lowercase() } else { symbol };
            let classes: Vec<_> =
                indices.iter().map(|&index| self.compiled[index].dfa.byte_classes().get(byte)).collect();
            kinds
                .entry((classes, byte == symbol, has_words && byte.is_ascii_alphanumeric()))
                .or_insert(symbol);
        }
        kinds.into_values().collect()
    }
}
