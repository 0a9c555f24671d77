//! Finds a tool's name that satisfies some literals.

use gatewright_eval::Tool;

use super::atom::{Atom, Fact, NameTest, Store};
use super::automata::{Automata, Constraint};
use super::budget::{Budget, Exhausted};
use super::formula::Formula;
use super::world::Conflict;

/// After this many conflicts, it pays to compare patterns in bulk.
pub const FREQUENT: usize = 6;
/// What patterns see of a name: it is in lower case, without control characters or spaces round it.
const FOLDED: &str = r"^[^\x00-\x20\x7fA-Z](?:[^\x00-\x1f\x7fA-Z]*[^\x00-\x20\x7fA-Z])?$";
const PLAIN: &str = "^[-_./:0-9a-z]+$";

fn passes(name: &str, test: &NameTest, automata: &mut Automata) -> bool {
    let tool = Tool::new(name.into());
    let NameTest::Matches { pattern, is_for_words, needle, .. } = test else { return tool.is_plain() };
    // This spares compiling the patterns of a thousand other tools.
    if tool.is_plain() && !name.to_ascii_lowercase().contains(&**needle) {
        return false;
    }
    if *is_for_words {
        tool.words_match(automata.pattern(pattern))
    } else {
        tool.matches(automata.pattern(pattern))
    }
}

/// The truth of `atom` in a call to the tool `name`, if that settles it.
pub fn given(name: &str, atom: &Atom, automata: &mut Automata) -> Option<bool> {
    match atom {
        Atom::Call(Fact::Tool) => Some(true),
        Atom::Call(Fact::Unnamed | Fact::HasName(_)) => Some(false),
        Atom::Call(Fact::ToolIs(other)) => Some(other == name),
        Atom::Name(0, test) => Some(passes(name, test, automata)),
        _ => None,
    }
}

/// A name that is not plain may still look plain once it is folded, so that says nothing to an automaton.
fn constraint(literal: Formula, test: &NameTest) -> Option<Constraint> {
    match test {
        NameTest::Plain => literal.is_positive().then(|| Constraint::new(PLAIN, true)),
        NameTest::Matches { pattern, is_for_words, .. } => Some(Constraint {
            pattern: pattern.clone(),
            must_match: literal.is_positive(),
            is_for_words: *is_for_words,
        }),
    }
}

/// The name for one place, if the literals say anything about it.
pub fn find(
    store: &Store,
    literals: &[Formula],
    place: usize,
    automata: &mut Automata,
    budget: &Budget,
) -> Result<Result<Option<String>, Conflict>, Exhausted> {
    let mut tests = Vec::new();
    for (literal, atom) in store.atoms(literals) {
        match atom {
            Atom::Call(Fact::ToolIs(name)) if literal.is_positive() && place == 0 => {
                return Ok(Ok(Some(name.clone())));
            }
            Atom::Name(own, test) if *own == place => tests.push((literal, test)),
            _ => {}
        }
    }
    if tests.is_empty() {
        return Ok(Ok(None));
    }
    // Most of what a name must not match is far from it, and joins the product only if it turns out to matter.
    let (mut used, mut waiting): (Vec<_>, Vec<_>) =
        tests.into_iter().partition(|(literal, _)| literal.is_positive());
    let is_odd = waiting.iter().any(|(_, test)| **test == NameTest::Plain);
    waiting.retain(|(_, test)| **test != NameTest::Plain);
    loop {
        let Some(name) = shortest(&used, automata, budget)? else {
            return Ok(Err(smallest_conflict(used, automata, budget)?));
        };
        budget.spend(waiting.len())?;
        match waiting.iter().position(|(_, test)| passes(&name, test, automata)) {
            Some(index) => used.push(waiting.swap_remove(index)),
            None => {
                return Ok(Ok(Some(if is_odd && Tool::new((&name).into()).is_plain() {
                    name + " "
                } else {
                    name
                })));
            }
        }
    }
}

fn shortest(
    tests: &[(Formula, &NameTest)],
    automata: &mut Automata,
    budget: &Budget,
) -> Result<Option<String>, Exhausted> {
    let constraints = tests.iter().filter_map(|(literal, test)| constraint(*literal, test));
    automata.shortest(&Vec::from_iter(constraints.chain([Constraint::new(FOLDED, true)])), budget)
}

/// The fewer literals a conflict has, the more it rules out.
fn smallest_conflict(
    mut tests: Vec<(Formula, &NameTest)>,
    automata: &mut Automata,
    budget: &Budget,
) -> Result<Conflict, Exhausted> {
    for index in (0..tests.len()).rev() {
        let left_out = tests.remove(index);
        if shortest(&tests, automata, budget)?.is_some() {
            tests.insert(index, left_out);
        }
    }
    Ok(tests.into_iter().map(|(literal, _)| literal).collect())
}

/// A conflict for each of `atoms` that no name satisfies together with `literal`. The solver compares endings itself.
pub fn clashes(
    store: &Store,
    literal: Formula,
    atoms: &[Formula],
    automata: &mut Automata,
    budget: &Budget,
) -> Result<Vec<Conflict>, Exhausted> {
    let Some((_, Atom::Name(place, test @ NameTest::Matches { .. }))) = store.atoms(&[literal]).next() else {
        return Ok(Vec::new());
    };
    let mut conflicts = Vec::new();
    for (other, atom) in store.atoms(atoms) {
        if let Atom::Name(own, other_test) = atom
            && own == place
            && (test.ending().is_empty() || other_test.ending().is_empty())
            && shortest(&[(literal, test), (other, other_test)], automata, budget)?.is_none()
        {
            conflicts.push(vec![literal, other]);
        }
    }
    Ok(conflicts)
}
