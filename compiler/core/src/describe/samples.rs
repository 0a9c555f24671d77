//! Texts that a pattern does and does not match. Each is guessed from the pattern's tree, and then put to the matcher.

use gatewright_eval::Pattern;
use gatewright_policy::re2::{self, CharSet, Node, Purpose};
use indexmap::IndexSet;

use super::phrase::{List, Phrase, code, either, phrase};

const MOST_HITS: usize = 3;
const MOST_MISSES: usize = 2;
const MOST_BYTES: usize = 80;
/// What reads best, for a set that leaves a choice.
const FAVOURITES: [&str; 4] =
    ["abcdefghijklmnopqrstuvwxyz", "1234567890", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", " -_."];

/// A sentence with samples for `pattern`, unless no guess was right.
pub fn pattern_samples(pattern: &str) -> Option<Phrase> {
    let (hits, misses) = samples(pattern)?;
    let misses = (!misses.is_empty()).then(|| phrase![", but not ", either(&misses)]);
    (!hits.is_empty()).then(|| phrase![code(pattern), " matches ", List::of(&hits, "and"), misses, "."])
}

fn samples(pattern: &str) -> Option<(Vec<String>, Vec<String>)> {
    let node = re2::parse(pattern, Purpose::Internal).ok()?;
    let matcher = Pattern::from(&node);
    let is_legible =
        |text: &String| !text.is_empty() && text.trim() == text && !text.contains(char::is_control);
    let guesses = (0..2 * MOST_HITS).filter_map(|variant| {
        let mut text = String::new();
        write(&node, variant, 0, &mut text).map(|()| text)
    });
    let hits: IndexSet<_> = guesses.filter(|text| is_legible(text) && matcher.is_match(text)).collect();
    // A near miss shows where the pattern ends.
    let near = hits.iter().flat_map(|hit| {
        let (first, last) = (hit.ceil_char_boundary(1), hit.floor_char_boundary(hit.len() - 1));
        [
            format!("{hit}s"),
            format!("{hit}/x"),
            format!("x{hit}"),
            hit[..last].to_owned(),
            hit[first..].to_owned(),
        ]
    });
    let guesses = near.chain(["example", "42", "two words"].map(str::to_owned));
    let misses: IndexSet<_> = guesses.filter(|text| is_legible(text) && !matcher.is_match(text)).collect();
    Some((hits.into_iter().take(MOST_HITS).collect(), misses.into_iter().take(MOST_MISSES).collect()))
}

/// Adds a text that `node` may match. Each `variant` takes other branches and lengths, and each `turn` of a
/// repeat another character.
fn write(node: &Node, variant: usize, turn: usize, text: &mut String) -> Option<()> {
    match node {
        Node::Look(_) => {}
        Node::Set(set) => text.push(member(set, turn)?),
        Node::Mask(sub) => write(sub, variant, turn, text)?,
        Node::Sequence(parts) => parts.iter().try_for_each(|part| write(part, variant, turn, text))?,
        Node::Choice(branches) => {
            write(branches.get(variant.checked_rem(branches.len())?)?, variant, turn, text)?
        }
        Node::Repeat { sub, min, max, .. } => {
            let is_space = matches!(&**sub, Node::Set(set) if member(set, 0) == Some(' '));
            let wanted = match variant % 2 {
                0 => 0,
                _ if is_space || !matches!(**sub, Node::Set(_)) => 1,
                _ => 3,
            };
            (0..wanted.min(max.unwrap_or(wanted)).max(*min) as usize)
                .try_for_each(|turn| write(sub, variant, turn, text))?;
        }
    }
    (text.len() <= MOST_BYTES).then_some(())
}

fn member(set: &CharSet, turn: usize) -> Option<char> {
    let favourite = FAVOURITES.iter().find_map(|chars| {
        let members: Vec<_> = chars.chars().filter(|c| re2::has(set, *c)).collect();
        members.get(turn.checked_rem(members.len())?).copied()
    });
    favourite.or_else(|| set.iter().flat_map(|range| range.start()..=range.end()).find(|c| !c.is_control()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_samples_show_each_branch_and_where_a_word_ends() {
        let sentence = pattern_samples(r"(?i)\b(?:drop|delete)\b").map(|phrase| phrase.plain());
        let expected = r"`(?i)\b(?:drop|delete)\b` matches `drop` and `delete`, but not `drops` or `xdrop`.";
        assert_eq!(sentence.as_deref(), Some(expected));
    }

    #[test]
    fn a_wrong_guess_is_never_shown() {
        assert_eq!(pattern_samples(r"a\bb"), None);
        assert_eq!(pattern_samples("a{500}"), None);
        assert_eq!(samples(".").map(|(_, misses)| misses), Some(Vec::new()));
    }
}
