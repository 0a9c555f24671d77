//! Values that are worth trying as witnesses. No proof depends on them.

use gatewright_eval::interpreter::Scalar;
use gatewright_eval::json::quote;
use gatewright_eval::time::{self, DAY, SECOND};
use gatewright_eval::value::number;
use gatewright_policy::re2::{self, Node};
use gatewright_policy::{Class, Conversion, Moment, Operand, Sql, Statement, Test};

use super::world::USUAL_TIME;

/// How many members of a list are tried.
const MEMBERS: usize = 8;
/// How many matches of a pattern are tried, which is enough for a check digit to come out right.
const MATCHES: usize = 300;
/// For a key whose whole value is masked.
const ANY_VALUE: &str = "q7Zk2Lp9";
/// Between them, these pass and fail every conversion.
const STOCK: [&str; 12] =
    ["x", "y", "a@x.test", "https://x.test/", "/x", "2027-01-04", "", "/../x", "a\nb", "#", "\u{130}", "1"];

pub fn stock() -> Vec<Scalar> {
    let numbers = ["1", "0", "2", "-1", "0.5"].map(|number| Scalar::Number(number.to_owned()));
    STOCK.into_iter().map(text).chain(numbers).chain([Scalar::Other]).collect()
}

fn text(text: impl Into<String>) -> Scalar {
    Scalar::Text(text.into())
}

/// Every value that equals a listed `member`.
pub fn spelt(member: &str) -> Vec<Scalar> {
    let number = number::canonical(member).map(|number| Scalar::Number(number.into_owned()));
    let boolean = member.parse().ok().map(Scalar::Bool);
    number.into_iter().chain(boolean).chain([text(member)]).collect()
}

pub fn whole_part(number: &str) -> Option<i128> {
    number.split('.').next()?.parse().ok()
}

/// A bound, and numbers just beside it.
pub fn near(bound: &str) -> Vec<Scalar> {
    let mut numbers = vec![bound.to_owned()];
    if let Some(whole) = whole_part(bound) {
        let beside =
            [1, -1, 0, SECOND, -SECOND, DAY, -DAY].map(|step| whole.saturating_add(step.into()).to_string());
        numbers.extend(beside.iter().cloned().chain(beside[..3].iter().map(|whole| format!("{whole}.5"))));
    }
    numbers.push(if bound.contains('.') { format!("{bound}1") } else { format!("{bound}.001") });
    // To a restriction on numbers, a fraction that a double cannot tell from a whole number may be any of them.
    let wholes = whole_part(bound).into_iter().flat_map(|whole| [whole, whole.saturating_sub(1)]);
    numbers.extend(wholes.map(|whole| format!("{whole}.9999999999999999")));
    numbers.into_iter().map(Scalar::Number).collect()
}

/// Values that may pass `test`, or without `must_pass` that may just fail it.
pub fn for_test(test: &Test, members: &[&str], must_pass: bool) -> Vec<Scalar> {
    let members = members.iter().take(if must_pass { MEMBERS } else { 0 });
    match test.parts().1 {
        Operand::Values(_) => members
            .flat_map(|id| {
                let nearly = number::canonical(&format!("{id}.0000000000000001"))
                    .map(|number| Scalar::Number(number.into_owned()));
                spelt(id)
                    .into_iter()
                    .chain([text(format!("0{id}")), text(format!(" {id}")), text(format!("{id}x"))])
                    .chain(nearly)
            })
            .collect(),
        Operand::Texts(_) | Operand::Domains(_) | Operand::Folders(_) | Operand::Bounded(_) => members
            .flat_map(|member| [member.to_string(), format!("{member}x"), format!("x{member}")].map(text))
            .collect(),
        Operand::Number(bound) => near(bound),
        Operand::Classes(classes) if must_pass => classes.iter().flat_map(class_samples).map(text).collect(),
        Operand::Sql(sql) => statements(sql).into_iter().map(text).collect(),
        Operand::Patterns(_)
        | Operand::Classes(_)
        | Operand::Moment(_)
        | Operand::Duration(_)
        | Operand::Source(..) => Vec::new(),
    }
}

fn statements(sql: &Sql) -> Vec<String> {
    let tables = sql.tables.iter().flatten().take(MEMBERS).map(String::as_str).chain(["x"]);
    let of_kind = |kind: &Statement, table: &str| match kind {
        Statement::Select => format!("select * from {table}"),
        Statement::Explain => format!("explain select * from {table}"),
        Statement::Show => "show tables".to_owned(),
        Statement::Describe => format!("describe {table}"),
        Statement::Insert => format!("insert into {table} values (1)"),
        Statement::Update => format!("update {table} set a = 1"),
        Statement::Delete => format!("delete from {table}"),
        Statement::Merge => format!("merge into {table} using {table} b on true when matched then delete"),
    };
    let calls = sql.functions.iter().take(MEMBERS).map(|function| format!("select {function}(1)"));
    tables.flat_map(|table| sql.kinds.iter().map(move |kind| of_kind(kind, table))).chain(calls).collect()
}

/// Texts that the class may find, or may just leave alone.
pub fn class_samples(class: &Class) -> Vec<String> {
    let mut found = Vec::new();
    let patterns =
        class.patterns.iter().chain(&class.except).chain(class.within.iter().map(|within| &within.region));
    for node in patterns.map(|pattern| pattern.node()) {
        let matches = (0..MATCHES).map(|seed| matching(&node, &mut fastrand::Rng::with_seed(seed as u64)));
        found.extend(
            matches.filter(|one| class.check.is_none_or(|check| check.accepts(one.as_bytes()))).take(4),
        );
    }
    let excepted =
        class.except.iter().map(|pattern| matching(&pattern.node(), &mut fastrand::Rng::with_seed(0)));
    let values: Vec<_> =
        found.iter().take(2).cloned().chain(excepted.take(MEMBERS)).chain([ANY_VALUE.to_owned()]).collect();
    let key = |key: &String| key.replace('*', "");
    let names = class.labels.iter().cloned().chain(class.keys.iter().chain(&class.not_keys).map(key));
    let named: Vec<_> =
        names.flat_map(|name| values.iter().map(move |value| format!("{name}: {value}"))).collect();
    let spared = class.except_keys.iter().map(key).flat_map(|key| {
        found
            .iter()
            .take(1)
            .chain(named.iter().take(values.len()))
            .map(move |text| format!("{{{}:{}}}", quote(&key), quote(text)))
    });
    let spared: Vec<_> = spared.collect();
    [found, spared, named].concat()
}

/// A text that is likely to match.
pub fn matching(node: &Node, random: &mut fastrand::Rng) -> String {
    match node {
        Node::Set(set) => {
            let readable: Vec<_> = ('!'..='~').filter(|c| re2::has(set, *c)).collect();
            let plain: Vec<_> = readable.iter().copied().filter(char::is_ascii_alphanumeric).collect();
            let spare =
                || Some(' ').filter(|c| re2::has(set, *c)).or(set.iter().next().map(|range| range.start()));
            random
                .choice(if plain.is_empty() { readable } else { plain })
                .or_else(spare)
                .map(String::from)
                .unwrap_or_default()
        }
        Node::Look(_) => String::new(),
        Node::Sequence(parts) => parts.iter().map(|part| matching(part, random)).collect(),
        Node::Choice(branches) => {
            random.choice(branches).map(|branch| matching(branch, random)).unwrap_or_default()
        }
        Node::Repeat { sub, min, max, .. } => {
            let count = random.u32(*min..=max.unwrap_or(u32::MAX).min(min + 5));
            (0..count).map(|_| matching(sub, random)).collect()
        }
        Node::Mask(sub) => matching(sub, random),
    }
}

/// Values from which the conversions may make these results.
pub fn sources(results: &[(&Conversion, &Scalar)]) -> Vec<Scalar> {
    let mut all = Vec::new();
    for group in results.chunk_by(|a, b| a.0 == b.0) {
        let each: Vec<_> = group.iter().map(|(conversion, result)| sources_of(conversion, result)).collect();
        if each.len() > 1 {
            let joiner = if let Conversion::Split(split) = group[0].0 { split.joiner() } else { " " };
            all.push(text(
                Vec::from_iter(each.iter().filter_map(|sources| sources.first()?.text())).join(joiner),
            ));
        }
        all.extend(each.concat());
    }
    all
}

/// The most direct source comes first. The others differ from the result, in case the value itself must.
pub fn sources_of(conversion: &Conversion, result: &Scalar) -> Vec<Scalar> {
    let Some(own) = result.text() else { return Vec::new() };
    let texts = match conversion {
        Conversion::Trim => vec![own.to_owned(), format!(" {own}")],
        Conversion::Lower | Conversion::LowerStrictly | Conversion::Name | Conversion::FoldPath => {
            vec![own.to_owned(), own.to_ascii_uppercase()]
        }
        Conversion::Number => return vec![result.clone(), text(own), text(format!(" {own}"))],
        Conversion::Time(_) => {
            let time = own.parse::<i64>().unwrap_or_default();
            let written = time::text(Moment::At(time));
            let relative = time::text(Moment::FromNow(time.saturating_sub(USUAL_TIME)));
            vec![
                written.clone(),
                written.chars().take(10).collect(),
                own.to_owned(),
                (time / SECOND).to_string(),
                relative,
            ]
        }
        Conversion::Split(split) => {
            vec![own.to_owned(), format!("{own}{}", split.joiner()), format!("{own}{}x", split.joiner())]
        }
        Conversion::WithWords => vec![own.to_owned(), format!("{own} x")],
        Conversion::Extract(regex) => {
            let (node, mut random) = (regex.node(), fastrand::Rng::with_seed(0));
            let part = |part: &Node| {
                if matches!(part, Node::Mask(_)) { own.to_owned() } else { matching(part, &mut random) }
            };
            let whole =
                if node.has_mask() { node.parts().iter().map(part).collect() } else { own.to_owned() };
            vec![whole.clone(), format!("{whole} !"), matching(&node, &mut random) + own]
        }
        Conversion::EmailDomain => vec![format!("a@{own}"), format!("A <b@{own}>")],
        Conversion::UrlHost => vec![format!("https://{own}/"), format!("http://{own}")],
        Conversion::WithNormalForms => vec![own.to_owned(), own.to_ascii_uppercase(), format!("{own}?x")],
        Conversion::Path => vec![own.to_owned(), format!("{own}/."), format!("{own}/x/..")],
        Conversion::SqlComments => vec![own.to_owned(), own.replace(' ', "/**/")],
        Conversion::OneLine
        | Conversion::WithoutDetours
        | Conversion::AbsolutePath
        | Conversion::Replace(_) => vec![own.to_owned()],
        Conversion::Product(_) | Conversion::Count | Conversion::Sum => return vec![Scalar::Other],
    };
    texts
        .into_iter()
        .map(text)
        .chain(spelt(own).into_iter().filter(|one| !matches!(one, Scalar::Text(_))))
        .collect()
}

/// Variations and pairs of values that each satisfy a part of what is asked.
pub fn mixed(values: &[Scalar]) -> Vec<Scalar> {
    let texts: Vec<_> = values.iter().filter_map(Scalar::text).collect();
    let alone = texts.iter().flat_map(|one| {
        [
            one.to_ascii_uppercase(),
            format!("{one}x"),
            format!("x{one}"),
            format!(" {one}"),
            format!("{one}/../.."),
            format!("{one}\n"),
            format!("a@{one}"),
            format!("/{one}"),
        ]
    });
    let pairs = texts
        .iter()
        .flat_map(|a| texts.iter().flat_map(move |b| ["", " ", ","].map(|joiner| format!("{a}{joiner}{b}"))));
    alone.chain(pairs).map(text).collect()
}
