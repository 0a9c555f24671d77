//! Generates gateway inputs from a policy's own IR.

mod arguments;
mod conversions;
mod memory;
mod named;
mod names;
mod sql;
mod text;
mod times;
pub(crate) mod value_tests;

use gatewright_core::CompiledPolicy;
use gatewright_policy::{Action, Class, Condition, Direction, Member, Millis, Rule, ToolList};

use crate::clock;
use crate::dice::Dice;
use crate::value::{Style, Value};

/// What the policies mention, to build inputs from.
pub struct Inputs<'p> {
    members: Vec<&'p Member>,
    tool_lists: Vec<&'p ToolList>,
    groups: Vec<&'p str>,
    classes: Vec<&'p Class>,
    policies: Vec<&'p CompiledPolicy>,
    examples: Vec<Value>,
}

const HOOKS: [[&str; 4]; 2] = [
    ["tool_pre_invoke", "input", "prompt_pre_fetch", "resource_pre_fetch"],
    ["tool_post_invoke", "output", "prompt_post_fetch", "resource_post_fetch"],
];

impl<'p> Inputs<'p> {
    pub fn new(policies: &[&'p CompiledPolicy]) -> Self {
        let members: Vec<_> =
            policies.iter().flat_map(|policy| &policy.members).map(Member::all_enforced).collect();
        let rules = || members.iter().flat_map(|member| member.all_rules());
        Self {
            tool_lists: rules().filter_map(|rule| rule.scope.tools()).collect(),
            groups: rules()
                .flat_map(Rule::conditions)
                .flat_map(Condition::groups)
                .map(String::as_str)
                .collect(),
            policies: policies.to_vec(),
            classes: members.iter().flat_map(|member| member.classes()).collect(),
            examples: policies
                .iter()
                .flat_map(|policy| &policy.examples)
                .filter_map(|example| Value::parse(&example.input))
                .collect(),
            members,
        }
    }

    /// Input number `case` of `seed`, as JSON on one line. Most are well formed but for a few things.
    pub fn input(&self, seed: u64, case: usize) -> String {
        let dice = &Dice::new(seed, case);
        let now = self.clock(&Dice::new(!seed, case));
        let mut input = dice
            .choose(&self.examples)
            .filter(|_| dice.percent(6))
            .cloned()
            .unwrap_or_else(|| self.call(dice, now.unwrap_or(clock::USUAL)));
        if let Value::Object(_) = input {
            self.add_context(
                &Dice::new(seed.rotate_left(16) ^ 2, case),
                &mut input,
                now.unwrap_or(clock::USUAL),
            );
        }
        while dice.percent(22) {
            self.corrupt(dice, &mut input, 0);
        }
        // With dice of its own, so that it only adds to the call.
        self.add_rare_block(&Dice::new(seed.rotate_left(32) ^ 1, case), &mut input);
        if let (Some(now), Value::Object(_)) = (now, &input) {
            *input.entry(clock::KEY) = Value::raw(now);
        }
        let escapes: [fn(char) -> bool; 4] =
            [|c| !c.is_ascii(), |c| !c.is_ascii_alphanumeric(), |c| u32::from(c) % 3 == 0, |_| false];
        input.to_json_in(if dice.percent(15) {
            Style { space: " ", escapes: Some(dice.pick(&escapes)) }
        } else {
            Style::default()
        })
    }

    /// A well-formed call with no content, and the key of the payload under which content goes.
    pub(crate) fn plain_call(&self, dice: &Dice) -> (Value, &'static str) {
        let is_ingress = dice.pick(&self.members).direction == Direction::Ingress;
        let name = dice.choose(&self.tool_lists).map_or("read".to_owned(), |list| names::listed(dice, list));
        let call = Value::object([
            ("action", HOOKS[usize::from(!is_ingress)][0].into()),
            ("resource", Value::object([("name", name.into())])),
        ]);
        (call, if is_ingress { "args" } else { "text" })
    }

    fn call(&self, dice: &Dice, now: Millis) -> Value {
        let member = dice.pick(&self.members);
        let focus = member.rules.get(dice.below(member.rules.len() + member.first_match.len()));
        let mut input = hooks(dice, member.direction);
        let list = focus.map_or_else(
            || dice.choose(&member.first_match).and_then(|tier| tier.scope.tools()),
            |rule| rule.scope.tools(),
        );
        let name = self.tool_name(dice, list);
        let mut roots = arguments::Roots::at(now);
        for rule in &member.rules {
            let is_focus = focus.is_some_and(|focus| std::ptr::eq(focus, rule));
            if is_focus || dice.percent(70) {
                // The other rules should mostly pass, or their denials would hide the one in focus.
                let fires = dice.percent(if is_focus { 55 } else { 12 });
                self.generate_for_condition(dice, &mut roots, None, &rule.when, dice.percent(85));
                match &rule.action {
                    Action::Admit | Action::Hold(_) | Action::Record(_) => {}
                    Action::Deny { condition, .. } => {
                        self.generate_for_condition(dice, &mut roots, None, condition, fires)
                    }
                    Action::Edit { edit, .. } => self.generate_for_edit(dice, &mut roots, edit),
                }
            }
        }
        let (mut payload, claims) = self.finish(dice, roots, member.direction);
        if let Some(claims) = self.with_groups(dice, claims, member) {
            *input.entry("subject") = Value::object([("sub", "u1".into()), ("claims", claims)]);
        }
        let fields = dice.pick(&[
            [1, 1, 0],
            [1, 1, 0],
            [1, 1, 0],
            [1, 1, 0],
            [1, 1, 1],
            [1, 0, 0],
            [1, 0, 0],
            [0, 1, 0],
            [0, 0, 1],
            [1, 2, 0],
            [2, 1, 0],
            [1, 1, 2],
        ]);
        for (field, choice) in
            ["resource", "payload", "tool_metadata"].into_iter().zip(fields).filter(|(_, choice)| *choice > 0)
        {
            let holder = if field == "payload" { &mut payload } else { input.entry(field) };
            *holder.entry("name") = if choice == 1 { name.clone() } else { self.tool_name(dice, None) };
        }
        if let Some(uri) =
            payload.get("args").and_then(|args| args.get("uri")).cloned().filter(|_| dice.percent(40))
        {
            *input.entry("action") = "resource_pre_fetch".into();
            *payload.entry("args").entry("uri") = dice.pick(&[Value::null(), "file:///other".into()]);
            *if dice.percent(50) { &mut payload } else { input.entry("resource") }.entry("uri") = uri;
        }
        *input.entry("payload") = payload;
        input
    }

    fn tool_name(&self, dice: &Dice, list: Option<&ToolList>) -> Value {
        let list = list
            .filter(|_| dice.percent(88))
            .or(dice.choose(&self.tool_lists).copied().filter(|_| dice.percent(60)));
        let name = list.map_or_else(
            || dice.pick(&["read_file", "app-get_info", "listItems"]).to_owned(),
            |list| names::listed(dice, list),
        );
        match dice.below(100) {
            0..2 => dice.pick(&["", " ", "\u{200b}"]).into(),
            2..4 => self.identifier(dice).unwrap_or(name).into(),
            4..30 => names::near_miss(dice, &name).into(),
            _ => name.into(),
        }
    }

    fn with_groups(&self, dice: &Dice, mut claims: Value, member: &Member) -> Option<Value> {
        let group = || match dice.choose(&self.groups).filter(|_| dice.percent(70)) {
            Some(group) if dice.percent(25) => Value::from(names::near_miss(dice, group)),
            Some(group) => (*group).into(),
            None => "staff".into(),
        };
        let groups = match dice.below(100) {
            0..25 => return Some(claims).filter(|claims| *claims != Value::object([])),
            25..40 => Value::List(vec!["staff".into()]),
            40..70 => Value::List(dice.several(0..=2, group)),
            70..72 => Value::List(self.groups.iter().map(|group| (*group).into()).collect()),
            72..74 => {
                let missing = dice.choose(&self.groups);
                Value::List(
                    self.groups
                        .iter()
                        .filter(|group| Some(*group) != missing)
                        .map(|group| (*group).into())
                        .collect(),
                )
            }
            74..85 => group(),
            85..89 => Value::object([("role", group())]),
            89..93 => Value::List(vec![self.junk(dice), group()]),
            93..96 => Value::List(vec![Value::List(vec![group()])]),
            96..99 => dice
                .pick(&["[{}, staff]", "staff {}", "{};staff"])
                .replace("{}", &group().text().unwrap_or_default())
                .into(),
            _ => self.junk(dice),
        };
        if let Some(keys) = member.identity.nested_claim::<String>().filter(|_| dice.percent(50)) {
            *keys.fold(&mut claims, Value::entry) = Value::List(vec![group()]);
            if dice.percent(50) {
                return Some(claims);
            }
        }
        *member.identity.claim.iter().fold(&mut claims, |value, key| value.entry(key)) = groups;
        Some(claims)
    }

    /// A value of any type.
    fn junk(&self, dice: &Dice) -> Value {
        const RAW: &str = r#"null true false 0 -0 7 -1 1.0 1.50 5e1 1E+2 1e400 1e999999999 0.1e-7 9007199254740993 123456789012345678901234567890 [] {} [null] [[]] "" "\ud800" "a\udc00\ud83d" "\u0000" "[1,2]" "{\"a\":1}" "{\"a\":" "null" {"a":{"b":[1]}}"#;
        if dice.percent(25) {
            return self.text(dice).into();
        }
        Value::parse(dice.pick(&RAW.split(' ').collect::<Vec<_>>())).unwrap_or_else(Value::null)
    }

    /// Removes, repeats, renames or replaces one thing somewhere in `value`.
    fn corrupt(&self, dice: &Dice, value: &mut Value, depth: usize) {
        let mut children = value.children_mut();
        if !children.is_empty() && dice.percent(if depth == 0 { 80 } else { 65 }) {
            let index = if dice.percent(40) { children.len() - 1 } else { dice.below(children.len()) };
            return self.corrupt(dice, children.swap_remove(index), depth + 1);
        }
        match (dice.below(if depth == 0 { 41 } else { 80 }), &mut *value) {
            (0..20, Value::Object(members)) if !members.is_empty() => {
                _ = members.remove(dice.below(members.len()))
            }
            (20..40, Value::Object(members)) if !members.is_empty() => {
                let (key, old) = dice.pick(members);
                let key =
                    dice.pick(&[key.to_uppercase(), key.replace("args", "arguments"), key.clone(), key]);
                let new = if dice.percent(50) { self.junk(dice) } else { self.content(dice, 1) };
                members
                    .insert(dice.below(members.len() + 1), (key, if dice.percent(25) { old } else { new }));
            }
            (40..48, _) => *value = Value::List(vec![value.clone()]),
            (48..54, _) => *value = value.to_json().into(),
            _ => *value = self.junk(dice),
        }
    }
}

fn hooks(dice: &Dice, direction: Direction) -> Value {
    let side = usize::from(direction == Direction::Egress);
    let ([own, mode, prompt, resource], [other, other_mode, other_prompt, _]) =
        (HOOKS[side], HOOKS[1 - side]);
    let fields = match dice.below(100) {
        0..45 => [own, "", mode],
        45..68 => [own, "", ""],
        68..72 => [own, own, mode],
        72..76 => ["", own, ""],
        76..79 => ["", "", mode],
        79..82 => ["", "", ""],
        82..86 => [dice.pick(&[prompt, resource]), "", dice.pick(&[mode, ""])],
        86..90 => [other, "", other_mode],
        _ => {
            let hook = || dice.pick(&[own, other, prompt, other_prompt, "", "list"]);
            [hook(), hook(), dice.pick(&[mode, other_mode, other_mode, "", "", "OUTPUT"])]
        }
    };
    let present = ["action", "kind", "mode"].into_iter().zip(fields).filter(|(_, value)| !value.is_empty());
    Value::Object(present.map(|(field, value)| (field.to_owned(), value.into())).collect())
}
