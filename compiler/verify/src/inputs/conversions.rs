//! Values as they are before a conversion.

use gatewright_policy::{Conversion, Millis};

use super::text::sample;
use super::value_tests::near_number;
use crate::dice::Dice;
use crate::value::Value;

const SQL: &[&str] = &[
    " ",
    " ",
    " /* x */ ",
    "/**/",
    " -- it's\n",
    "--x\n",
    " '--' ",
    " \"/*\" ",
    " 'a\\' ",
    " # ",
    " -- a\r",
    " // ",
    " '''a''' ",
    " `--` ",
    " /* /* */ ",
    "/*!",
    "--1;",
    " /* ",
    " $$ ",
    " é ",
];

pub(super) fn joiner(dice: &Dice, separators: &str) -> String {
    let separator = dice.pick(&separators.chars().collect::<Vec<_>>());
    dice.pick(&[separator.to_string(), format!("{separator} "), format!(" {separator}{separator}")])
}

/// A URL or path with one part in another spelling, which may or may not name the same thing.
fn respelt_address(dice: &Dice, address: &str) -> String {
    let (old, new) = dice.pick(&[
        ("://", "://u@"),
        ("://", ":"),
        (":///", "://localhost/"),
        (".com", ".com.:443"),
        ("/", "\\"),
        ("/", "/\t"),
        ("r", "%72"),
        ("r", "R"),
    ]);
    let tail = dice.pick(&["", "", "/..", "/a/%2E./b", "/../../..", "?q=/..", "#a", "/./", "%2f", "%é"]);
    address.replacen(old, new, dice.between(0..=2)) + tail
}

/// A value that `conversion` is likely to turn into `value`.
pub(super) fn unconverted(dice: &Dice, conversion: &Conversion, value: Value, now: Millis) -> Value {
    let text = value.text().unwrap_or_else(|| value.to_json());
    let number = text.parse::<f64>().unwrap_or(1.0);
    let is_odd = dice.percent(15);
    let form = |usual: &[&str], odd: &[&str]| {
        Value::Text(dice.pick(if is_odd { odd } else { usual }).replace("{}", &text))
    };
    match conversion {
        _ if matches!(value, Value::List(_) | Value::Object(_)) => value,
        Conversion::Trim | Conversion::Number if dice.percent(50) => value,
        Conversion::Trim | Conversion::Number => {
            form(&["{}", " {} ", "{}\n"], &["\u{a0}{}\u{3000}", "0{}", "+{}", "{},0", "\u{feff}{}"])
        }
        Conversion::Lower | Conversion::LowerStrictly => dice
            .pick(&[text.clone(), text.to_uppercase(), text.clone(), text.replace('k', "\u{212a}")])
            .into(),
        Conversion::Name => {
            let (start, rest) = text.split_at(text.floor_char_boundary(dice.below(text.len())));
            format!(
                "{start}{}{}",
                dice.pick(&["", "_", "-", ". "]),
                dice.pick(&[rest.to_owned(), rest.to_uppercase()])
            )
            .into()
        }
        Conversion::OneLine if !is_odd => value,
        Conversion::OneLine => form(&[], &["{}\n", "\r\n\r\n{}", "{}\u{2028}"]),
        Conversion::Time(_) => text.parse().map_or(value, |time| super::times::written(dice, time, now)),
        Conversion::Split(split) => dice
            .several(1..=2, || if dice.percent(8) { "other" } else { text.as_str() })
            .join(&joiner(dice, split.separators()))
            .into(),
        Conversion::Extract(regex) => dice
            .pick(&[
                text.clone(),
                format!("a {text} b"),
                sample(dice, &regex.node()),
                format!("{0} {0}", sample(dice, &regex.node())),
            ])
            .into(),
        Conversion::EmailDomain => form(
            &["a@{}", "Ann Lee <a@{}>", "\"Lee, Ann\" <a@{}>"],
            &["a@x.example@{}", "a@{} <b@x.example>", "a%x.example@{}", "a@sub.{}", "{}", "a@{}."],
        ),
        Conversion::UrlHost => form(
            &["https://{}/a?b", "http://u:p@{}:8080"],
            &[
                "https://{}@x.example",
                "https://x.example\\@{}",
                "https://{}.x.example",
                "{}",
                "https://0x7f.1/{}",
                "https://{}./",
                "http://[fd00:0::1]/",
                "http://[::ffff:7f00:1]",
                "http://[fd00::1]",
            ],
        ),
        Conversion::WithWords => form(&["{}", "a {}", "{};b"], &["a{}", "[a, {}]", "\"{}\""]),
        Conversion::WithNormalForms | Conversion::WithoutDetours if !is_odd && dice.percent(50) => value,
        Conversion::WithNormalForms | Conversion::WithoutDetours => respelt_address(dice, &text).into(),
        Conversion::FoldPath => dice
            .pick(&[
                text.clone(),
                text.to_uppercase(),
                text.replace('/', ". /"),
                format!("C:{text}"),
                text.replace('s', "ſ"),
            ])
            .into(),
        Conversion::AbsolutePath => form(&["{}"], &["a{}", "~{}", "file://{}"]),
        Conversion::Replace(pairs) => {
            let (old, new) = dice.pick(pairs);
            text.replace(&new, &old).into()
        }
        Conversion::Path => form(
            &["{}", "{}/a", "{}//./a", "/x/..{}"],
            &[
                "{}/../x",
                "{}/a/b/../../..",
                "{}-old",
                "{}/%2e%2E/x",
                "{}\\..",
                "/../..{}",
                "a/..",
                "~/..{}",
                "./~{}",
                "{}/a/../b/../c",
            ],
        ),
        Conversion::SqlComments => {
            format!("{}{}{}", dice.pick(SQL), text.replace(' ', dice.pick(SQL)), dice.pick(SQL)).into()
        }
        Conversion::Product([a, b]) => {
            let factor = dice.pick(&[1.0, 2.0, 0.5, -1.0, 3.0, 1e9]);
            Value::object([
                (a, Value::raw(factor)),
                (if is_odd { a } else { b }, near_number(dice, &(number / factor).to_string(), 0)),
            ])
        }
        Conversion::Count => Value::List(vec![Value::Text("a".to_owned()); (number as usize).min(200)]),
        Conversion::Sum if dice.percent(40) => value,
        Conversion::Sum => {
            let part = dice.pick(&[1.0, 0.1, -2.5, 0.000_000_4, 999_999_999_999.0]);
            Value::List(vec![Value::raw(part), near_number(dice, &(number - part).to_string(), 0)])
        }
    }
}
