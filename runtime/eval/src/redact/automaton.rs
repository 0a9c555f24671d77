//! An anchored automaton whose states are built as they are needed.
//!
//! `regex-automata` builds the states. Matches here are a few bytes long, so its cost for each
//! search would dominate; the transitions that have been taken are copied to a flat table.

use std::collections::HashMap;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::Hir;

/// With more states than this, the automaton gives up and starts afresh.
const MAX_STATES: usize = 4096;
/// A state is the offset of its row in the table, with these flags in the lowest bits.
const DEAD: u32 = 0;
const UNKNOWN: u32 = 1;
const ENDS_MATCH: u32 = 2;
const FLAGS: u32 = 3;

#[derive(Debug)]
pub(super) struct Automaton {
    dfa: DFA,
    /// The column of each byte, and at 256 that of the text's edge.
    columns: [u16; 257],
    row_length: usize,
}

/// The part of an [`Automaton`] that one thread has built.
#[derive(Debug)]
pub(super) struct States {
    cache: Cache,
    /// Row 1 holds the start state after each byte.
    table: Vec<u32>,
    ids: Vec<LazyStateID>,
    rows: HashMap<LazyStateID, u32>,
}

impl Automaton {
    #[expect(
        clippy::expect_used,
        reason = "no size limit is set, and the compiler prints only ASCII word boundaries"
    )]
    pub(super) fn new(hir: &Hir, kind: MatchKind) -> Self {
        let config = thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
        let nfa = thompson::Compiler::new()
            .configure(config)
            .build_from_hir(hir)
            .expect("an automaton without limits");
        let config =
            DFA::config().match_kind(kind).skip_cache_capacity_check(true).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).expect("an automaton without limits");
        let classes = dfa.byte_classes();
        let columns = std::array::from_fn(|byte| {
            u8::try_from(byte).map_or(classes.eoi().as_usize(), |byte| usize::from(classes.get(byte))) as u16
        });
        Self { row_length: (classes.alphabet_len() + FLAGS as usize).next_multiple_of(4), columns, dfa }
    }

    pub(super) fn states(&self) -> States {
        States {
            cache: self.dfa.create_cache(),
            table: vec![UNKNOWN; 2 * self.row_length],
            ids: Vec::new(),
            rows: HashMap::new(),
        }
    }

    /// Reports each place where a match from `start` ends, or only the first, and returns where it stopped reading.
    /// None if the pattern needs too many states.
    #[inline(always)]
    pub(super) fn run<const ONLY_FIRST: bool>(
        &self,
        states: &mut States,
        text: &[u8],
        start: usize,
        mut ends_at: impl FnMut(usize, bool),
    ) -> Option<usize> {
        let before = start.checked_sub(1).map_or(256, |at| usize::from(text[at]));
        let (mut state, mut at) = (self.step(states, self.row_length as u32, before)?, start);
        while state != DEAD {
            let table = &states.table[..];
            while let Some(&byte) = text.get(at) {
                match table[usize::from(self.columns[usize::from(byte)])..][state as usize] {
                    DEAD => return Some(at + 1),
                    UNKNOWN => break,
                    next => state = next,
                }
                // A match shows one byte late, once the automaton has seen what follows it.
                ends_at(at, state & ENDS_MATCH != 0);
                if ONLY_FIRST && state & ENDS_MATCH != 0 {
                    return Some(at);
                }
                at += 1;
            }
            state = self.step(states, state, text.get(at).map_or(256, |&byte| usize::from(byte)))?;
            ends_at(at, state & ENDS_MATCH != 0);
            if at == text.len() || (ONLY_FIRST && state & ENDS_MATCH != 0) {
                break;
            }
            at += 1;
        }
        Some(at)
    }

    /// A flagged state's row is shifted by its flag, so that no step has to clear it.
    #[inline(always)]
    fn step(&self, states: &mut States, state: u32, byte: usize) -> Option<u32> {
        match states.table[state as usize + usize::from(self.columns[byte])] {
            UNKNOWN => self.learn(states, state, byte),
            next => Some(next),
        }
    }

    #[cold]
    fn learn(&self, states: &mut States, state: u32, byte: usize) -> Option<u32> {
        let (cache, own_byte) = (&mut states.cache, u8::try_from(byte).ok());
        let id = match ((state as usize / self.row_length).checked_sub(2), own_byte) {
            (None, _) => self
                .dfa
                .start_state(cache, &start::Config::new().anchored(Anchored::Yes).look_behind(own_byte))
                .ok(),
            (Some(row), Some(byte)) => self.dfa.next_state(cache, states.ids[row], byte).ok(),
            (Some(row), None) => self.dfa.next_eoi_state(cache, states.ids[row]).ok(),
        };
        let Some(id) = id.filter(|_| states.ids.len() < MAX_STATES) else {
            *states = self.states();
            return None;
        };
        let next = match id.is_dead() {
            true => DEAD,
            false => *states.rows.entry(id).or_insert_with(|| {
                let row = states.table.len();
                states.table.resize(row + self.row_length, UNKNOWN);
                states.ids.push(id);
                row as u32 | if id.is_match() { ENDS_MATCH } else { 0 }
            }),
        };
        states.table[state as usize + usize::from(self.columns[byte])] = next;
        Some(next)
    }
}
