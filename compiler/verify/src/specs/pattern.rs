//! Generates random RE2 patterns.

use crate::dice::Dice;

const ATOMS: &str = r#"a b k s Z 0 1 7 - - _ @ \. : , / é 卡 \d \d \d \d \w \w \s \S \D \W . [a-z] [A-Z] [0-9a-f] [\w-.] [^a\d] [^\s,] [+--] [[:alpha:]] [[:^punct:]] [a&&b] []x] \n \\ \[ \x41 \101 \x{2011} \Qa.\E { \< \p{Greek} [é-ë] " ` ~ EMP true"#;
const REPEATS: &[&str] =
    &["?", "*", "+", "+", "{2}", "{3}", "{4}", "{1,3}", "{2,}", "??", "+?", "*?", "{0,2}?"];

/// Pattern number `index` of `seed`. It may be one that is refused.
pub fn random_pattern(seed: u64, index: usize) -> String {
    pattern(&Dice::new(seed, index))
}

pub(super) fn pattern(dice: &Dice) -> String {
    let flags = if dice.percent(20) { dice.pick(&["(?i)", "(?i)", "(?s)", "(?m)", "(?U)"]) } else { "" };
    let edge = |anchor| {
        if dice.percent(35) { dice.pick(&[r"\b", r"\b", r"\b", r"\b", r"\b", r"\B", anchor]) } else { "" }
    };
    format!("{flags}{}{}{}", edge("^"), sequence(dice, 2), edge("$"))
}

/// A pattern that may have context around a group `mask`.
pub(super) fn masking(dice: &Dice) -> String {
    let context = |chance| if dice.percent(chance) { sequence(dice, 1) } else { String::new() };
    if dice.percent(25) {
        format!("{}(?P<mask>{}){}", context(85), sequence(dice, 1), context(35))
    } else {
        pattern(dice)
    }
}

/// Words in groups, as identifiers with check digits have them.
pub(super) fn grouped(dice: &Dice) -> String {
    let word = || dice.pick(&[r"\d", r"\d{2}", r"\d{1,3}", r"\d+", r"\w{2}", "(?i:[a-s0-9]){3}"]);
    let separator = dice.pick(&[" ", "[ -]", "[ .]?", r"\s", "_", ",", r"\W{1,2}"]);
    let count = dice.pick(&["{1}", "{2}", "{1,3}", "{0,2}"]);
    let [before, after] = [(); 2].map(|()| dice.pick(&["", "", "", " ?"]));
    let first = if dice.percent(20) {
        format!("(?:{})", dice.several(9..=10, word).join("|"))
    } else {
        word().to_owned()
    };
    format!(r"\b{before}{first}(?:{separator}{}){count}{after}\b", word())
}

fn sequence(dice: &Dice, depth: usize) -> String {
    let part = || {
        let atom = match dice.below(if depth == 0 { 8 } else { 10 }) {
            0..8 => dice.pick(&ATOMS.split(' ').chain([" "]).collect::<Vec<_>>()).to_owned(),
            _ => format!(
                "({}{})",
                dice.pick(&["?:", "", "?i:"]),
                dice.several(1..=3, || sequence(dice, depth - 1)).join("|")
            ),
        };
        atom + if dice.percent(45) { dice.pick(REPEATS) } else { "" }
    };
    dice.several(1..=2 + depth, part).concat()
}
