//! Builds arguments, claims and results that come close to a rule's conditions and edits.

use gatewright_policy::{
    Condition, Direction, Edit, Millis, Moment, Operation, Root, Select, Site, Source, StateTest, Step, Test,
    Values,
};

use super::Inputs;
use super::conversions::{joiner, unconverted};
use super::text::{mutated, sample, style};
use super::times;
use super::value_tests::{near_number, near_operand};
use crate::dice::Dice;
use crate::value::Value;

/// What is being built.
pub(super) struct Roots {
    args: Value,
    claims: Value,
    /// The response's JSON block, if a rule reads one.
    result: Option<Value>,
    /// The response's prose, if a rule reads that.
    prose: Option<Value>,
    now: Millis,
}

impl Roots {
    pub fn at(now: Millis) -> Self {
        Self { args: Value::object([]), claims: Value::object([]), result: None, prose: None, now }
    }
}

const QUERY: &[&str] = &[
    "a = 1",
    "a = 1",
    " OR ",
    " ",
    "(b)",
    "[c]",
    "{d}",
    "(",
    ")",
    "]",
    "'x)'",
    "\"(\"",
    "'a\\''",
    "'",
    " ORDER BY x",
    " order\nby (y)",
    "'order by'",
    "$a$",
    "[']",
    "`)`",
    "E'\\''",
    "@a(",
    "--",
    ";",
    "é",
    "from:o'brien ",
    "/x/",
    "“",
];

impl Inputs<'_> {
    /// The payload and the claims.
    pub(super) fn finish(&self, dice: &Dice, roots: Roots, direction: Direction) -> (Value, Value) {
        let Roots { mut args, claims, result, prose, .. } = roots;
        let mut payload = Value::object([]);
        let has_content = !self.classes.is_empty()
            && dice.percent(if args == Value::object([]) && result.is_none() { 95 } else { 40 });
        if direction == Direction::Ingress {
            if has_content {
                *args.entry("note") = self.content(dice, 3);
            }
            *payload.entry("args") = args;
            return (payload, claims);
        }
        if let Some(data) = result.as_ref().filter(|_| dice.percent(35)) {
            return (dice.pick(&crate::copies::payloads(data)), claims);
        }
        let contents =
            result.into_iter().chain(dice.several(usize::from(has_content)..=1, || self.content(dice, 3)));
        let mut blocks: Vec<_> = contents.map(|content| self.block(dice, content)).collect();
        blocks.extend(prose);
        if let Some(block) = blocks.pop_if(|_| dice.percent(14)) {
            *payload.entry(dice.pick(&["structuredContent", "structuredContent", "text", "error"])) = block;
        }
        if payload.get("text").is_none() {
            *payload.entry("text") = Value::List(blocks);
        }
        (payload, claims)
    }

    /// Adds values under which `condition` is likely to be `wanted`.
    pub(super) fn generate_for_condition(
        &self,
        dice: &Dice,
        roots: &mut Roots,
        mut member: Option<&mut Value>,
        condition: &Condition,
        wanted: bool,
    ) {
        match condition {
            Condition::Not(inner) => self.generate_for_condition(dice, roots, member, inner, !wanted),
            Condition::All(parts) | Condition::Any(parts) => {
                // One part is enough to make `all` fail or `any` hold.
                let usual = matches!(condition, Condition::All(_));
                let deciding = dice.below(parts.len());
                for (index, part) in parts.iter().enumerate() {
                    self.generate_for_condition(
                        dice,
                        roots,
                        member.as_deref_mut(),
                        part,
                        if index == deciding { wanted } else { usual },
                    );
                }
            }
            Condition::Values(values) if values.select.root == Root::Failure => {}
            Condition::Values(values) if values.tests.is_empty() && !wanted && dice.percent(70) => {}
            Condition::Values(values) => {
                for _ in 0..dice.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 1, 2]) {
                    let (operand, now) = (near_operand(dice, values), roots.now);
                    for source in values.tests.iter().filter_map(Test::source) {
                        self.put_source(dice, roots, member.as_deref_mut(), source, &operand);
                    }
                    self.put_selected(dice, roots, member.as_deref_mut(), &values.select, &|| {
                        self.tested_value(dice, values, wanted, &operand, now)
                    });
                }
            }
            Condition::Each { select, body, .. } if select.root == Root::Results => {
                let mut block = roots.result.take().unwrap_or(Value::object([]));
                self.generate_for_condition(dice, roots, Some(&mut block), body, wanted);
                roots.result = Some(block);
            }
            Condition::Each { select, body, .. } if select.root == Root::Texts => {
                let mut holder = Value::object([]);
                self.generate_for_condition(dice, roots, Some(&mut holder), body, wanted);
                let text = holder
                    .children()
                    .into_iter()
                    .find(|text| text.text().is_some() && dice.percent(70))
                    .cloned();
                roots.prose = Some(text.unwrap_or_else(|| {
                    format!("{}{}", dice.pick(&["", "Found:\n"]), holder.to_json_in(style(dice))).into()
                }));
            }
            Condition::Each { select, body, .. } => {
                let members = self.members_for(dice, roots, body, || wanted != dice.percent(8));
                self.put_selected(dice, roots, member, select, &|| members.clone());
            }
            Condition::HoldsMask(masks) => {
                let spellings = masks.tokens.iter().flatten().cloned();
                let all: Vec<_> =
                    spellings.chain(masks.patterns.iter().map(|regex| sample(dice, &regex.node()))).collect();
                let mask = if wanted { dice.pick(&all) } else { mutated(dice, &dice.pick(&all)) };
                let path =
                    [Step::Objects, dice.pick(&[Step::Key("text".to_owned()), Step::Children, Step::Names])];
                let text = format!("{}{mask}{}", dice.pick(&["", "a=", "x"]), dice.pick(&["", "\n", "y"]));
                put(dice, roots.args.entry("saved"), &path, &|| text.clone().into());
            }
            Condition::State(StateTest::Exceeds(limit)) => {
                self.generate_for_condition(dice, roots, member, &limit.takes_amount(), true)
            }
            Condition::State(StateTest::Known | StateTest::Marked { .. })
            | Condition::InTier { .. }
            | Condition::Groups { .. }
            | Condition::Before(_)
            | Condition::During { .. }
            | Condition::UnreadableResults(_) => {}
        }
    }

    fn members_for(
        &self,
        dice: &Dice,
        roots: &mut Roots,
        body: &Condition,
        wanted: impl Fn() -> bool,
    ) -> Value {
        let member = |_| {
            let mut member = Value::object([]);
            self.generate_for_condition(dice, roots, Some(&mut member), body, wanted());
            member
        };
        Value::List((0..dice.pick(&[0, 1, 1, 1, 1, 2, 2, 3])).map(member).collect())
    }

    /// Gives a source a value that is mostly `operand`, once it is converted.
    fn put_source(
        &self,
        dice: &Dice,
        roots: &mut Roots,
        member: Option<&mut Value>,
        source: &Source,
        operand: &Value,
    ) {
        let now = roots.now;
        let one = || {
            source
                .conversions
                .iter()
                .rev()
                .fold(operand.clone(), |value, conversion| unconverted(dice, conversion, value, now))
        };
        let value = match dice.below(100) {
            0..6 => return,
            6..14 => self.junk(dice),
            14..24 => {
                Value::List(dice.pick(&[vec![one()], vec!["other".into(), one()], vec![one(), " ".into()]]))
            }
            _ => one(),
        };
        self.put_selected(dice, roots, member, &source.select, &|| value.clone());
    }

    fn put_selected(
        &self,
        dice: &Dice,
        roots: &mut Roots,
        member: Option<&mut Value>,
        select: &Select,
        leaf: &dyn Fn() -> Value,
    ) {
        let root = match (select.root, member) {
            (Root::Claims, _) => &mut roots.claims,
            (Root::Member, Some(member)) => member,
            _ => &mut roots.args,
        };
        if let Some(path) = dice.choose(&select.paths) {
            put(dice, root, path, leaf);
        }
    }

    pub(super) fn generate_for_edit(&self, dice: &Dice, roots: &mut Roots, edit: &Edit) {
        for source in edit.operation.sources() {
            self.put_source(
                dice,
                roots,
                None,
                source,
                &dice.pick(&["acme", "acme", "42", "o'b", "a\\", "{claim.kind}", "é <b>"]).into(),
            );
        }
        let value = match &edit.operation {
            _ if dice.percent(6) => self.junk(dice),
            Operation::Set(json) | Operation::Default(json) => {
                Value::parse(json).filter(|_| dice.percent(40)).unwrap_or_else(|| self.junk(dice))
            }
            Operation::Copy { .. } => dice.pick(&["acme".into(), Value::raw(42), Value::null()]),
            Operation::ClampTime(bounds) => {
                let bound = dice.pick(&[bounds.earliest, bounds.latest]).unwrap_or(Moment::FromNow(0));
                times::written(
                    dice,
                    times::near(dice, bound.given(|| roots.now), dice.pick(&[-1, 0, 1])),
                    roots.now,
                )
            }
            Operation::Remove | Operation::DropNonText | Operation::DropStructured => self.junk(dice),
            Operation::Clamp { min, max, invalid } => {
                let bounds: Vec<_> =
                    min.iter().map(|(min, _)| min).chain(max).chain([invalid]).map(String::as_str).collect();
                near_number(dice, dice.pick(&bounds), dice.pick(&[-1, 0, 1]))
            }
            Operation::Truncate(max) => {
                let length = (max + dice.below(3)).saturating_sub(1).min(300);
                dice.pick(&[
                    Value::List(vec![Value::raw(1); length]),
                    "aé😀".chars().cycle().take(length).collect::<String>().into(),
                ])
            }
            Operation::Filter { split, drops } => {
                let members = self.members_for(dice, roots, drops, || dice.percent(50));
                let texts: Vec<_> = members.children().into_iter().filter_map(Value::text).collect();
                let joined =
                    split.as_ref().map(|split| Value::Text(texts.join(&joiner(dice, split.separators()))));
                joined
                    .filter(|_| dice.percent(70))
                    .map_or(members, |text| if dice.percent(30) { Value::List(vec![text]) } else { text })
            }
            Operation::Wrap { .. } => dice.several(0..=4, || dice.pick(QUERY)).concat().into(),
            Operation::Redact(_) => self.content(dice, 2),
        };
        let value =
            if matches!(value, Value::List(_)) && dice.percent(10) { value.to_json().into() } else { value };
        match &edit.site {
            Site::Args(path) if !path.is_empty() && dice.percent(85) => {
                put(dice, &mut roots.args, path, &|| value.clone())
            }
            Site::Results(path) => {
                put(dice, roots.result.get_or_insert(Value::object([])), path, &|| value.clone())
            }
            Site::Args(_) | Site::Payload => {}
        }
    }

    /// A value that is likely to pass the tests, or just not to, once it is converted.
    fn tested_value(
        &self,
        dice: &Dice,
        values: &Values,
        wanted: bool,
        operand: &Value,
        now: Millis,
    ) -> Value {
        let one = |wanted: bool| {
            let converted = dice
                .choose(&values.tests)
                .map_or_else(|| "x".into(), |test| self.near_test(dice, test, wanted, operand, now));
            values
                .conversions
                .iter()
                .rev()
                .fold(converted, |value, conversion| unconverted(dice, conversion, value, now))
        };
        match dice.below(100) {
            0..4 => self.junk(dice),
            4 => dice
                .pick(&[
                    format!("[{}, NaN]", one(wanted).to_json()),
                    format!("[[{}]]", one(wanted).to_json()),
                ])
                .into(),
            5 => format!(
                "[{},{}{}]",
                one(wanted).to_json(),
                "[".repeat(128),
                "]".repeat(dice.between(127..=128))
            )
            .into(),
            6 => Value::raw(dice.pick(&["[0,0e100]", "[0e100,0]", "[[1,10.0],[10.0,1]]", "[1e0,1e000]"])),
            7..16 => Value::List(vec![one(wanted), one(wanted != dice.percent(30))]),
            19..25 if values.select.stops_at_first => {
                dice.pick(&["".into(), " ".into(), Value::raw(0), Value::List(Vec::new())])
            }
            16..19 => Value::List(vec![one(wanted)]).to_json().into(),
            _ => one(wanted),
        }
    }
}

/// Puts a value at `path`, keeping what is there already if it can.
fn put(dice: &Dice, root: &mut Value, path: &[Step<String>], leaf: &dyn Fn() -> Value) {
    let Some((step, rest)) = path.split_first() else { return *root = leaf() };
    let key = match (step, &mut *root) {
        (Step::Key(key), _) => key.clone(),
        (Step::Glob(glob), _) => glob.replace('*', dice.pick(&["", "x", "Ab"])),
        (Step::Names, _) => return *root.entry(&leaf().text().unwrap_or_default()) = Value::raw(1),
        (Step::Children, Value::Object(members)) if !members.is_empty() || dice.percent(30) => {
            dice.pick(&["a", "b"]).to_owned()
        }
        (Step::Children, _) => {
            let member = || {
                let mut member = Value::object([]);
                put(dice, &mut member, rest, leaf);
                if dice.percent(6) { Value::object([]) } else { member }
            };
            return *root = Value::List(dice.several(1..=2, member));
        }
        (Step::Leaves | Step::Objects, _) if dice.percent(45) => {
            return put(dice, root, &[[Step::Key("deep".to_owned())].as_slice(), path].concat(), leaf);
        }
        (Step::Leaves, _) => "leaf".to_owned(),
        (Step::Objects, _) => return put(dice, root, rest, leaf),
    };
    let child = root.entry(&if dice.percent(6) { key.to_uppercase() } else { key });
    put(dice, child, rest, leaf);
    if !rest.is_empty() && dice.percent(15) {
        *child = child.to_json_in(style(dice)).into();
    }
}
