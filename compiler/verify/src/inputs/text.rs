//! Text with identifiers in it, as responses carry it.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use gatewright_policy::Regex;
use gatewright_policy::re2::{CharSet, Node};

use super::{Inputs, named};
use crate::dice::Dice;
use crate::value::{Style, Value};

/// Characters that one engine or the other might treat specially.
const ODD: &str = "_-.@ \n\t\r\"\\/<&'é卡😀\u{2011}\u{a0}\u{212a}\u{17f}\u{130}\u{663}\x1c\x1d\x1e\x1f\x7f%\u{2010}\u{2019}\u{ffff}\u{fffd}\u{2028}\x08\x0c\x0b019aZe,:[]{}#*";
const FILLERS: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    "\n",
    "\t",
    ", ",
    " and ",
    "_",
    " | ",
    "-",
    "",
    ": ",
    "<",
    ">",
    "\"",
    "\\",
    "\\n",
    "\\\\",
    "\\u0041",
    "\\u005f",
    "\\\"",
    "\\b",
    "\n- ",
    "\x1b[1;32m",
    "\x1b[K",
    "\x1b[1234m",
    "é",
    "番号",
    ".",
    "%s",
];
const WORDS: &[&str] = &[
    "note",
    "id",
    "7",
    "2026-10-05",
    "1790000000005",
    "v1.22.3",
    "[REDACTED-SSN]",
    "true",
    "550e8400-e29b-41d4-a716-446655440000",
];

/// What a key may have as its value: a literal, code, prose or a placeholder.
const VALUES: &[&str] = &[
    "hunter2",
    "hunter2",
    "9Zr4Kd8Vb2Nq6Ws1Hy5Qx2Lm",
    "Ann Lee",
    "14 Larch Row",
    "1234",
    "a\"b",
    "f(x)",
    "a.b_c",
    "the word",
    "${A}",
    "true",
];

/// A text that `node` matches, if its assertions allow.
pub(super) fn sample(dice: &Dice, node: &Node) -> String {
    match node {
        Node::Set(set) => match set.ranges() {
            [only] if only.len() <= 26 => {
                char::from_u32(dice.between(only.start() as usize..=only.end() as usize) as u32)
                    .into_iter()
                    .collect()
            }
            _ => member_of(dice, set).into_iter().collect(),
        },
        Node::Choice(branches) => {
            dice.choose(branches).map(|branch| sample(dice, branch)).unwrap_or_default()
        }
        Node::Repeat { sub, min, max, .. } => {
            let (min, max) = (*min as usize, max.unwrap_or(min + 4) as usize);
            let count = if dice.percent(30) {
                min
            } else if dice.percent(15) {
                max
            } else {
                dice.between(min..=max.min(min + 8))
            };
            (0..count).map(|_| sample(dice, sub)).collect()
        }
        _ => node.children().iter().map(|part| sample(dice, part)).collect(),
    }
}

/// Mostly a digit or a small letter, sometimes other ASCII, and now and then something odd.
fn member_of(dice: &Dice, set: &CharSet) -> Option<char> {
    let ranges = set.ranges();
    let is_in = |c: &char| {
        ranges.get(ranges.partition_point(|range| range.end() < *c)).is_some_and(|range| range.start() <= *c)
    };
    let usual: &str = match dice.below(100) {
        0..65 => "0123456789abcdefghijklmnopqrstuvwxyz",
        65..93 => " !\"#$%&'()*+,-./019:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`az{|}~",
        _ => ODD,
    };
    let found: Vec<char> = usual.chars().filter(is_in).collect();
    let range = ranges.first().filter(|_| dice.percent(80)).or(dice.choose(ranges))?;
    let any = char::from_u32(dice.between(range.start() as usize..=range.end() as usize) as u32);
    dice.choose(&found).copied().or(any)
}

/// `text` with one character added, dropped, doubled or changed.
pub(super) fn mutated(dice: &Dice, text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let (at, odd) = (
        dice.pick(&[0, dice.below(chars.len()), chars.len().saturating_sub(1), chars.len()]),
        dice.pick(&ODD.chars().collect::<Vec<_>>()),
    );
    match (dice.below(5), chars.get(at).copied()) {
        (0, Some(_)) => _ = chars.remove(at),
        (1, Some(same)) => chars.insert(at, same),
        (2, Some(_)) => chars[at] = odd,
        (3, _) => return text.replace('-', "\u{2011}"),
        _ => chars.insert(at, odd),
    }
    chars.into_iter().collect()
}

pub(super) fn style(dice: &Dice) -> Style {
    let escapes: [fn(char) -> bool; 5] = [
        |c| !c.is_ascii(),
        |c| "<>&".contains(c),
        |c| "@-\"".contains(c),
        |c| c != '\\' && u32::from(c) % 3 == 0,
        |c| c == '\n' || c == '_',
    ];
    Style {
        space: dice.pick(&["", "", " ", "\n    "]),
        escapes: Some(dice.pick(&escapes)).filter(|_| dice.percent(30)),
    }
}

/// `value` inside many lists and objects, beside strings that look like their brackets.
fn nested(dice: &Dice, value: Value) -> Value {
    (0..dice.between(1..=12)).fold(value, |inner, _| match dice.percent(50) {
        true => Value::List(vec![dice.pick(&["]", "{", "\"}"]).into(), inner]),
        false => Value::object([("a", inner)]),
    })
}

/// `text` as a server sends a file: in some encoding, as base64 that may be wrapped or lack its padding.
fn in_base64(dice: &Dice, text: &str) -> String {
    let text = format!("{}{text}", dice.pick(&["", "\u{feff}", "name "]));
    let mut bytes: Vec<u8> = match dice.below(8) {
        0..3 => text.into_bytes(),
        3 | 4 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        5 => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.chars().chain(['é']).filter_map(|c| u8::try_from(c).ok()).collect(),
    };
    if dice.percent(20) {
        bytes.extend(dice.pick(&[&b"\0"[..], b"\0\0", b"\xff\x01", b"\xd8\xd8"]));
    }
    let base64 = dice.pick(&[&STANDARD, &STANDARD, &STANDARD, &URL_SAFE_NO_PAD]).encode(bytes);
    let lines =
        base64.as_bytes().chunks(dice.pick(&[usize::MAX, usize::MAX, 16, 60])).map(String::from_utf8_lossy);
    lines.collect::<Vec<_>>().join(dice.pick(&["\n", "\r\n"]))
}

impl Inputs<'_> {
    /// A match of one of the classes, without its label.
    fn bare_identifier(&self, dice: &Dice) -> Option<(String, Option<String>)> {
        let class = dice.choose(&self.classes)?;
        if let Some(within) = dice.choose(&class.within).filter(|_| dice.percent(30)) {
            return Some((sample(dice, &within.region.node()) + &sample(dice, &within.pattern.node()), None));
        }
        let Some(pattern) = &dice.choose(&class.patterns).map(Regex::node) else {
            let key = dice.choose(&class.not_keys).filter(|_| dice.percent(10)).or(dice.choose(&class.keys));
            return Some((dice.pick(VALUES).to_owned(), key.cloned()));
        };
        let definition = self.policies.iter().find_map(|policy| policy.definition(class));
        if let Some(own) =
            definition.and_then(|definition| dice.choose(&definition.samples)).filter(|_| dice.percent(20))
        {
            return Some((own.text.clone(), None));
        }
        let tries = (0..200).map(|_| sample(dice, pattern));
        let is_valid = |text: &String| class.check.is_none_or(|check| check.accepts(text.as_bytes()));
        let found = tries
            .take(if dice.percent(80) { 200 } else { 0 })
            .find(is_valid)
            .unwrap_or_else(|| sample(dice, pattern));
        let label = dice.choose(&class.labels).or(dice.choose(&class.keys).filter(|_| dice.percent(40)));
        Some((found, label.cloned()))
    }

    /// A label as keys and prose have it.
    fn spelt_label(dice: &Dice, label: &str) -> String {
        let label =
            label.replace('_', dice.pick(&["_", "_", " "])).replace('*', dice.pick(&["", "db_", "x"]));
        let mut letters = label.chars();
        let title: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        match dice.below(17) {
            0 => label.to_uppercase(),
            1 => format!("employee_{label}"),
            2 => format!("my{title}Number"),
            3 => format!("{label}_numbers"),
            4 => format!("sub{label}"),
            5 => format!("C:\\{label}"),
            6 => format!("{label}{}", "x".repeat(dice.between(6..=14))),
            7 => format!("x{}", label.to_uppercase()),
            8 => title,
            11 => format!("sub{label} {label}"),
            9 => label.chars().map(|c| if dice.percent(40) { c.to_ascii_uppercase() } else { c }).collect(),
            10 => {
                label.chars().take(dice.between(1..=4)).collect::<String>() + &Self::spelt_label(dice, &label)
            }
            _ => label,
        }
    }

    /// An identifier as prose has it, after its label if it needs one.
    pub(crate) fn identifier(&self, dice: &Dice) -> Option<String> {
        let (found, label) = self.bare_identifier(dice)?;
        let Some(label) = label else { return Some(found) };
        if dice.percent(35) {
            return Some(named::in_text(dice, &Self::spelt_label(dice, &label), &found));
        }
        let gap = dice.pick(&[
            " ",
            ": ",
            ": ",
            " #",
            "=",
            "",
            ":\n",
            " number: ",
            "\\",
            " is as follows: ",
            " [main] ",
            ": [",
            "2: ",
            "      ",
        ]);
        let more = self
            .bare_identifier(dice)
            .filter(|_| dice.percent(20))
            .map_or(String::new(), |(more, _)| format!("{}{more}", dice.pick(FILLERS)));
        Some(format!("{}{gap}{found}{more}", Self::spelt_label(dice, &label)))
    }

    /// Now and then, a pseudonym that a class gave earlier. Its digits may look like an identifier.
    fn pseudonym(&self, dice: &Dice) -> Option<String> {
        let name = dice.choose(&self.classes)?.pseudonym.as_ref().filter(|_| dice.percent(40))?;
        let digits = dice.pick(&["3f9a1c7b2d4e", "400000111122", "123456789abc"]);
        Some(format!("[{name}-{digits}]"))
    }

    /// One identifier that runs into the rest of another, so that their spans overlap.
    fn overlap(&self, dice: &Dice) -> String {
        let [inner, outer] = [(); 2].map(|()| self.identifier(dice).unwrap_or_default());
        let breaks: Vec<_> = outer.match_indices(|c: char| !c.is_alphanumeric()).map(|(at, _)| at).collect();
        inner + &outer[dice.choose(&breaks).copied().unwrap_or_default()..]
    }

    /// One text for the laws of redaction: identifiers that touch or overlap, or JSON that holds some.
    pub(crate) fn mixed_text(&self, dice: &Dice) -> String {
        let identifier =
            || self.identifier(dice).unwrap_or_default() + dice.pick(&[" ", " ", "-", ".", ", ", "\n", ""]);
        match dice.below(10) {
            0..4 => dice.several(1..=4, identifier).concat().trim_end().to_owned(),
            4..6 => self.overlap(dice),
            6..8 => self.text(dice),
            _ => self.content(dice, 3).to_json_in(style(dice)),
        }
    }

    /// Identifiers, their near misses and ordinary words, side by side.
    pub(super) fn text(&self, dice: &Dice) -> String {
        let piece = || match self.identifier(dice).filter(|_| dice.percent(70)) {
            Some(identifier) if dice.percent(25) => mutated(dice, &identifier),
            Some(identifier) if dice.percent(12) => named::encoded(dice, &identifier),
            Some(identifier) => identifier,
            None => self.pseudonym(dice).unwrap_or_else(|| dice.pick(WORDS).to_owned()),
        };
        let mut text = if dice.percent(30) {
            format!("{}{}", dice.pick(WORDS), dice.pick(FILLERS))
        } else {
            String::new()
        };
        text += &piece();
        while dice.percent(40) {
            text += dice.pick(FILLERS);
            text += &piece();
        }
        // Long enough to cross the blocks that the vector code reads.
        if dice.percent(6) { format!("{} {text}", "pad\" ".repeat(dice.between(5..=40))) } else { text }
    }

    /// Data that holds identifiers: in strings, numbers, keys, lists and JSON inside text.
    pub(super) fn content(&self, dice: &Dice, depth: usize) -> Value {
        let scalar = |text: String| match Value::parse(&text) {
            Some(number @ Value::Raw(_)) if dice.percent(50) && !text.starts_with('"') => number,
            _ => Value::Text(text),
        };
        let member = || match self.bare_identifier(dice).filter(|_| dice.percent(55)) {
            Some((found, Some(label))) => {
                let more = || {
                    self.bare_identifier(dice)
                        .filter(|_| dice.percent(70))
                        .map_or_else(|| self.junk(dice), |(found, _)| scalar(found))
                };
                if dice.percent(15) {
                    return (
                        "data".to_owned(),
                        named::in_json(dice, &Self::spelt_label(dice, &label), scalar(found)),
                    );
                }
                let value = match dice.below(9) {
                    0 | 1 => Value::List(
                        [dice.several(0..=1, more), vec![scalar(found)], dice.several(0..=2, more)].concat(),
                    ),
                    2 => Value::object([
                        ("id", scalar(found)),
                        ("more", self.content(dice, depth.saturating_sub(1))),
                    ]),
                    3 => Value::Text(format!("{found}, {found}")),
                    4 if dice.percent(40) => nested(dice, scalar(found)),
                    _ => scalar(found),
                };
                (Self::spelt_label(dice, &label), value)
            }
            Some((found, None)) if dice.percent(35) => {
                (found + dice.pick(&["", "", "", "#2"]), dice.pick(WORDS).into())
            }
            Some((found, None)) => (dice.pick(WORDS).to_owned(), scalar(found)),
            None => (
                dice.pick(&["note", "body", "data", "name", "[REDACTED-EMAIL]"]).to_owned(),
                self.content(dice, depth.saturating_sub(1)),
            ),
        };
        match dice.below(if depth == 0 { 35 } else { 100 }) {
            0..20 => scalar(self.text(dice)),
            // A UTF-16 file that a server read as UTF-8.
            23 => String::from_iter(self.text(dice).chars().flat_map(|c| [c, '\0'])).into(),
            20..23 => {
                format!("{}{}{}", dice.pick(FILLERS), in_base64(dice, &self.text(dice)), dice.pick(FILLERS))
                    .into()
            }
            24..28 => dice.several(2..=8, || self.overlap(dice)).join(" | ").into(),
            // What most servers send: a record with a note of several lines.
            28..32 => Value::object([(
                "note",
                format!("see\n{}", self.identifier(dice).unwrap_or_default()).into(),
            )])
            .to_json()
            .into(),
            32..35 => self.junk(dice),
            35..42 => Value::List(dice.several(0..=3, || self.content(dice, depth - 1))),
            42..51 => Value::Object(dice.several(1..=4, member)),
            // Keys that may mask alike.
            51..55 => Value::Object(dice.several(2..=6, || {
                (self.bare_identifier(dice).unwrap_or_default().0, dice.pick(WORDS).into())
            })),
            55..63 => Value::List(dice.several(1..=3, || member().1)).to_json_in(style(dice)).into(),
            63..68 => {
                let serialised = |value: Value, _| Value::object([("body", value.to_json().into())]);
                (0..dice.between(1..=6)).fold(Value::Object(dice.several(1..=2, member)), serialised)
            }
            68..92 => Value::Object(dice.several(1..=3, member)).to_json_in(style(dice)).into(),
            92..96 => {
                format!("```json\n{}\n```", Value::Object(vec![member()]).to_json_in(style(dice))).into()
            }
            _ => {
                let whole = Value::Object(dice.several(1..=2, member)).to_json_in(style(dice));
                whole.chars().take(dice.below(whole.chars().count())).collect::<String>().into()
            }
        }
    }

    /// Now and then, gives a response one more block, of a kind that chance alone seldom makes.
    pub(super) fn add_rare_block(&self, dice: &Dice, input: &mut Value) {
        let has_blocks =
            matches!(input.get("payload").and_then(|payload| payload.get("text")), Some(Value::List(_)));
        if has_blocks
            && dice.percent(35)
            && let Some(block) = self.rare_block(dice)
            && let Value::List(blocks) = input.entry("payload").entry("text")
        {
            blocks.push(block);
        }
    }

    fn rare_block(&self, dice: &Dice) -> Option<Value> {
        let first = self.identifier(dice)?;
        let identifier = || self.identifier(dice).unwrap_or_default();
        let lines = |line: &dyn Fn() -> String| Value::from(dice.several(4..=8, line).join("\n\n"));
        let keyed = Vec::from_iter(self.classes.iter().filter(|class| !class.keys.is_empty()));
        let key = || dice.choose(&dice.pick(&keyed).keys).map_or(String::new(), |key| key.replace('*', ""));
        Some(match dice.below(if keyed.is_empty() { 7 } else { 15 }) {
            // The characters that redaction reserves.
            0 => format!("{} {first} {}", dice.pick(&["\x1d", "\x1d", "\x1c", "\x1e"]), identifier()).into(),
            // One identifier wholly inside another.
            1 | 2 => lines(&|| {
                let mut outer: Vec<_> = identifier().chars().map(String::from).collect();
                outer.insert(outer.len().min(1), format!("-{}-", identifier()));
                outer.concat()
            }),
            3 => lines(&|| named::encoded(dice, &identifier())),
            // Credentials, as HTTP sends them.
            4 => lines(&|| STANDARD.encode(format!("name:{}", identifier()))),
            // Binary data that is valid UTF-8.
            5 => Value::object([
                ("type", "image".into()),
                ("data", STANDARD.encode(format!("{first} \0\0")).into()),
            ]),
            // Values that a pair or a header labels.
            6 => Value::List(dice.several(4..=8, || {
                let (found, label) = self.bare_identifier(dice).unwrap_or_default();
                named::in_json(dice, &label.unwrap_or_default().replace('*', ""), found.into())
            })),
            7..9 => {
                let record = Value::Object(vec![(key(), nested(dice, dice.pick(VALUES).into()))]);
                let serialised = |text: String, _| Value::object([("body", text.into())]).to_json();
                (0..dice.below(4)).fold(record.to_json(), serialised).into()
            }
            _ => lines(&|| {
                named::in_text(dice, &key(), dice.pick(&["hunter2", "9Zr4Kd8Vb2Nq6Ws1Hy5Qx2Lm", "null"]))
            }),
        })
    }

    /// One block of a response that carries `content`.
    pub(super) fn block(&self, dice: &Dice, content: Value) -> Value {
        let as_text =
            || content.text().map_or_else(|| Value::Text(content.to_json_in(style(dice))), Value::Text);
        let media = || {
            if dice.percent(60) {
                return in_base64(dice, &self.text(dice)).into();
            }
            let mut tries = (0..20).map(|_| self.bare_identifier(dice).unwrap_or_default().0);
            let hidden =
                tries.find(|text| dice.percent(5) || text.bytes().all(|byte| byte.is_ascii_alphanumeric()));
            let start =
                format!("{}{}/", dice.pick(&["AAAA/", "AAAA/", "", "AAAA "]), hidden.unwrap_or_default());
            let filling = "A".repeat(start.len().next_multiple_of(4) - start.len());
            Value::Text(format!("{start}{filling}{}", dice.pick(&["/w==", "AAAA", "", "="])))
        };
        match dice.below(100) {
            0..46 => as_text(),
            46..64 => Value::object([("type", "text".into()), ("text", as_text())]),
            64..70 => Value::object([
                ("type", "resource".into()),
                ("resource", Value::object([("uri", "file:///a".into()), ("text", as_text())])),
            ]),
            70..82 => Value::object([
                ("type", dice.pick(&["image", "audio", "blob", "other"]).into()),
                ("data", media()),
            ]),
            82..87 => Value::object([(
                dice.pick(&["resource", "file"]),
                Value::object([(dice.pick(&["uri", "url"]), "a".into()), ("blob", media())]),
            )]),
            _ => content,
        }
    }
}
