//! Generates random specs over the whole language.

mod context;
mod lists;
mod memory;
mod pattern;

use gatewright_core::{Project, Source};
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::inputs::value_tests::{self, IDS};
pub use lists::loosened_by_a_longer_list;
pub use pattern::random_pattern;

const TOOLS: &[&str] =
    &["delete_item", "search", "get-user", "sendEmail", "purge", "list.all", "link", "create"];
const GROUPS: &[&str] = &["admins", "Finance", "pii-full", "Data Team", "équipe", "kiosk", "007"];
const KEYS: &[&str] = &["to", "limit", "boardId", "items", "data", "query", "kind", "link", "uri"];
const BUILT_IN: &[&str] = &[
    "us_ssn",
    "email",
    "us_phone",
    "uk_nino",
    "bank_account",
    "routing_number",
    "payment_card",
    "ipv4",
    "jwt",
    "url_password",
];
const AWKWARD: &[&str] = &[
    "plain",
    "say \"no\"",
    "`tick` $1 ${a}",
    "{{ x }} {% y %}",
    "two\nlines",
    "back\\slash <b>&",
    "é 😀 \u{202e}",
    "# regal",
];
const TOKENS: &[&str] =
    &["[HIDDEN]", "[REDACTED-X]", "XXXXXX", "#", "$1", "a\"b\\c", "two\nlines", "000", "<gone_1>"];

/// Spec number `index` of `seed`, as JSON, which is YAML too. It has no error.
pub fn random_spec(seed: u64, index: usize) -> String {
    let dice = Dice::new(seed ^ 0x5bec, index);
    let spec = first_valid(|| Author { dice: &dice, is_egress: dice.percent(45) }.spec(index));
    let author = Author { dice: &dice, is_egress: spec["direction"] == "egress" };
    let spec = if dice.percent(25) { first_valid(|| author.with_memory(spec.clone())) } else { spec };
    format!("{spec:#}\n")
}

/// Some random patterns are rightly refused.
fn first_valid(make: impl Fn() -> Value) -> Value {
    loop {
        let spec = make();
        if !Project::compile(None, &[Source::new("random.yaml", &format!("{spec:#}\n"))]).has_errors() {
            return spec;
        }
    }
}

/// The random specs with these indices, and a pipeline for each full ten of them.
pub fn random_project(seed: u64, indices: std::ops::Range<usize>) -> Project {
    let specs: Vec<_> = indices
        .clone()
        .map(|index| Source::new(format!("random/p{index}.yaml"), &random_spec(seed, index)))
        .collect();
    let pipeline = |first: usize| {
        (
            format!("line{first}"),
            (first..first + 2 + first / 10 % 7).map(|index| format!("random/p{index}")).collect::<Value>(),
        )
    };
    let pipelines: serde_json::Map<_, _> =
        indices.clone().filter(|first| first % 10 == 0 && first + 10 <= indices.end).map(pipeline).collect();
    let config = (!pipelines.is_empty())
        .then(|| Source::new("gatewright.yaml", &json!({"pipelines": pipelines}).to_string()));
    Project::compile(config.as_ref(), &specs)
}

struct Author<'d> {
    dice: &'d Dice,
    is_egress: bool,
}

/// `base` with the keys of `more`.
fn with(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}

impl Author<'_> {
    fn some(&self, words: &[&str]) -> Value {
        self.dice.several(1..=2, || self.dice.pick(words)).into()
    }

    fn maybe(&self, chance: usize, keys: impl FnOnce() -> Value) -> Value {
        if self.dice.percent(chance) { keys() } else { json!({}) }
    }

    fn all(parts: impl IntoIterator<Item = Value>) -> Value {
        parts.into_iter().fold(json!({}), with)
    }

    fn spec(&self, index: usize) -> Value {
        let dice = self.dice;
        let has_tiers = dice.percent(35);
        let claim = dice.pick(&[
            json!("groups"),
            json!("realm.roles"),
            json!(["realm_access", "roles"]),
            json!("https://example.com/teams"),
        ]);
        let rules = (0..dice.between(usize::from(!has_tiers)..=dice.pick(&[1, 1, 2, 3])))
            .map(|number| self.rule(number))
            .collect::<Vec<_>>();
        Self::all([
            json!({"version": 1, "app": "random", "name": format!("p{index}"), "direction": if self.is_egress { "egress" } else { "ingress" }}),
            self.maybe(4, || json!({"mode": "monitor"})),
            json!({"title": dice.pick(AWKWARD), "summary": dice.pick(AWKWARD)}),
            self.maybe(50, || json!({"identity": {"claim": claim, "ignore_case": dice.percent(50), "single_string": dice.percent(50)}})),
            if has_tiers { self.tiers() } else { json!({}) },
            if rules.is_empty() { json!({}) } else { json!({"rules": rules}) },
            json!({"classes": {"first": self.class(), "second": self.class()}}),
        ])
    }

    fn tiers(&self) -> Value {
        let tier = |number| {
            let allow =
                self.dice.pick(&[json!("nobody"), json!("everyone"), json!({"groups": self.some(GROUPS)})]);
            with(
                json!({"name": format!("tier {number}"), "tools": self.tools(1), "allow": allow}),
                with(self.reason("{tool}"), self.mode(20)),
            )
        };
        let answer = self.dice.pick(&["allow", "deny"]);
        let otherwise = self.dice.pick(&[
            json!("allow"),
            json!("deny"),
            json!({"deny": self.dice.pick(&["not {tool}", "no"]), "prompts_and_resources": answer}),
        ]);
        with(
            json!({"tiers": (0..self.dice.between(1..=3)).map(tier).collect::<Vec<_>>()}),
            self.maybe(40, || json!({"otherwise": otherwise})),
        )
    }

    fn tools(&self, depth: usize) -> Value {
        let list = || match self.dice.pick(&["exact", "suffix", "prefix", "word", "glob"]) {
            "glob" => json!({"glob": self.some(&["*delete_item", "purge_*", "*end*", "get?user", "a*b*c"])}),
            kind => json!({kind: self.some(TOOLS)}),
        };
        let except = self.maybe(20 * depth, || json!({"except": self.tools(0)}));
        Self::all([
            list(),
            self.maybe(25, list),
            self.maybe(15, || json!({"server": self.some(&["crm", "crm-eu"])})),
            except,
        ])
    }

    fn reason(&self, placeholders: &str) -> Value {
        self.maybe(70, || json!({"reason": format!("{} {placeholders}.", self.dice.pick(AWKWARD))}))
    }

    fn rule(&self, number: usize) -> Value {
        let dice = self.dice;
        let effect = match dice.below(100) {
            0..22 => with(
                json!({dice.pick(&["forbid", "require"]): self.condition(2, false)}),
                self.reason(dice.pick(&["", "{tool}"])),
            ),
            22..34 if !self.is_egress => with(
                json!({dice.pick(&["forbid", "require"]): self.test(false, false)}),
                self.reason("{value}"),
            ),
            22..38 => {
                let groups = json!({dice.pick(IDS): self.some(GROUPS), "1111": self.some(GROUPS)});
                with(
                    json!({"fence": {self.place(): self.paths(true), "groups": groups}}),
                    self.reason(if self.is_egress { "{group}" } else { "{value} {group}" }),
                )
            }
            38..64 => self.edit(),
            64..68 if self.is_egress => {
                json!({"drop": self.some(&["non_text_blocks", "structured_content"])})
            }
            _ => self.redact(),
        };
        Self::all([
            json!({"name": format!("{} {number}", dice.pick(AWKWARD))}),
            self.maybe(50, || json!({"tools": self.tools(1)})),
            self.maybe(12, || json!({"when": self.condition(1, false)})),
            self.maybe(25, || json!({"unless": if dice.percent(60) { json!({"groups": self.some(GROUPS)}) } else { self.condition(1, false) }})),
            self.mode(12),
            effect,
        ])
    }

    fn mode(&self, chance: usize) -> Value {
        self.maybe(chance, || json!({"mode": self.dice.pick(&["monitor", "monitor", "monitor", "enforce"])}))
    }

    fn place(&self) -> &'static str {
        if self.is_egress { "result" } else { "arg" }
    }

    fn paths(&self, allows_descent: bool) -> Value {
        let dice = self.dice;
        let path = || {
            let step = || match dice.below(if allows_descent { 11 } else { 10 }) {
                0..6 => format!(".{}", dice.pick(KEYS)),
                6 | 7 => "[*]".to_owned(),
                8 => dice.pick(&[".*Id", ".a*b"]).to_owned(),
                9 => "[\"a.b\"]".to_owned(),
                _ => ".**".to_owned(),
            };
            let first = if dice.percent(80) {
                dice.pick(KEYS).to_owned()
            } else {
                step().trim_start_matches('.').to_owned()
            };
            first + &dice.several(0..=dice.pick(&[0, 1, 2]), step).concat()
        };
        dice.several(1..=dice.pick(&[1, 1, 2]), path).into()
    }

    fn selector(&self, has_member: bool) -> Value {
        match self.dice.below(10) {
            0 if self.is_egress && !has_member => json!({"result": self.dice.pick(&[".", "**", "[*].to"])}),
            0..2 if has_member => json!({"field": "."}),
            0..8 if has_member => json!({"field": self.paths(true)}),
            _ if self.dice.percent(10) || (has_member && self.is_egress) => {
                json!({"claim": self.paths(true)})
            }
            _ => json!({self.place(): self.paths(true)}),
        }
    }

    fn condition(&self, depth: usize, has_member: bool) -> Value {
        let parts = || self.dice.several(2..=2, || self.condition(depth - 1, has_member));
        match self.dice.below(if depth == 0 { 50 } else { 100 }) {
            0..37 => self.test(has_member, true),
            37..42 => context::clock(self.dice),
            42..50 => json!({"groups": self.some(GROUPS)}),
            50..62 => json!({"all": parts()}),
            62..74 => json!({"any": parts()}),
            74..84 => json!({"not": self.condition(depth - 1, has_member)}),
            _ => {
                json!({"each": with(self.selector(has_member), self.maybe(25, || json!({"optional": true}))), "all": [self.condition(depth - 1, true)]})
            }
        }
    }

    fn test(&self, has_member: bool, allows_all: bool) -> Value {
        let dice = self.dice;
        let bounds = || value_tests::bound(dice);
        let text = || value_tests::on_text(dice, || pattern::pattern(dice));
        let conversion = || {
            dice.pick(&[
                json!("trim"),
                json!("lower"),
                json!("name"),
                json!("split"),
                json!({"split": "| "}),
                json!("sql_comments"),
                json!("path"),
                json!({"extract": pattern::masking(dice)}),
            ])
        };
        let totals = [
            json!("number"),
            json!("count"),
            json!("sum"),
            json!(["split", "count"]),
            json!([{"product": ["qty", "price"]}, "sum"]),
            json!({"product": ["qty", "price"]}),
        ];
        let test = match dice.below(135) {
            100..114 => context::comparison(dice, &self.source(has_member)),
            114..122 => context::time_test(dice),
            122..133 => context::sql(dice),
            133.. => json!({"one_line": dice.percent(50)}),
            0..14 => text(),
            14..28 => lists::test(dice),
            28..45 => with(text(), json!({"as": dice.several(1..=2, conversion)})),
            45..53 => {
                json!({"as": dice.pick(&[json!("email_domain"), json!(["split", "email_domain"]), json!("url_host")]), "in": ["example.com", "kiosk.example"]})
            }
            53..59 => json!({"under": self.some(&["/srv/docs", "/", "docs/a", "/etc/"])}),
            59..67 => with(bounds(), self.maybe(30, bounds)),
            67..83 => with(bounds(), json!({"as": dice.pick(&totals)})),
            83..91 if allows_all => json!({"class": self.class_names()}),
            _ => json!({"present": !allows_all || dice.percent(60)}),
        };
        let selector = if dice.percent(10) {
            json!({"key": self.some(&["*", "**", "data.*", "data.**", "items[*]"])})
        } else if self.is_egress && dice.percent(15) {
            json!({"response": "text"})
        } else {
            self.selector(has_member)
        };
        let has_several = selector.as_object().into_iter().flatten().any(|(_, paths)| paths.get(1).is_some());
        let first = self.maybe(if has_several { 40 } else { 0 }, || json!({"first": true}));
        Self::all([selector, test, first, self.maybe(25, || json!({"optional": true}))])
    }

    /// What a test compares with, or an edit copies.
    fn source(&self, has_member: bool) -> Value {
        let key = match self.dice.below(10) {
            0..3 if has_member => "field",
            3..6 if !self.is_egress => "arg",
            _ => "claim",
        };
        let path = if self.dice.percent(80) {
            self.dice.pick(&["tenant", "org.id"]).into()
        } else {
            self.paths(true)
        };
        with(
            json!({key: path}),
            self.maybe(20, || json!({"as": self.dice.pick(&["lower", "split", "email_domain", "count"])})),
        )
    }

    fn edit(&self) -> Value {
        let dice = self.dice;
        let data = || {
            dice.pick(&[
                json!(true),
                json!(50),
                json!("a <b>"),
                json!({"b": [1.5, null], "a": {}}),
                json!([]),
            ])
        };
        let (effect, settings) = match dice.below(12) {
            9 => (dice.pick(&["set", "default"]), json!({"from": self.source(false)})),
            10 => ("clamp", context::time_bounds(dice)),
            11 => {
                let template = json!({"with": "t = \"{claim.tenant}\" AND ({value}) \"{claim.kind}\"", "empty": "t = \"{claim.tenant}\""});
                ("wrap", with(template, json!({"quoting": dice.pick(&["sql", "jql", "lucene", "mail"])})))
            }
            0 => ("set", json!({"to": data()})),
            1 => ("default", json!({"to": data()})),
            2 => ("remove", json!({})),
            3 | 4 => {
                let bounds =
                    dice.pick(&[json!({"max": 50}), json!({"min": 1}), json!({"min": -2.5, "max": 25})]);
                ("clamp", with(bounds, self.maybe(50, || json!({dice.pick(&["default", "invalid"]): 10}))))
            }
            5 => ("truncate", json!({"max": dice.below(4)})),
            6 => {
                let extras = [
                    self.maybe(50, || json!({"empty": "t = 7"})),
                    self.maybe(60, || json!({"tail": ["order by", "limit"]})),
                ];
                ("wrap", with(json!({"with": "t = \"7\" AND ({value})"}), Self::all(extras)))
            }
            _ => {
                let extras = [
                    self.maybe(35, || json!({"as": dice.pick(&[json!("split"), json!({"split": " |"})])})),
                    self.maybe(30, || json!({"notice": {"data": data()}})),
                ];
                (
                    "filter",
                    with(json!({dice.pick(&["drop", "keep"]): self.condition(1, true)}), Self::all(extras)),
                )
            }
        };
        let is_of_whole_list = self.is_egress && matches!(effect, "filter" | "truncate") && dice.percent(25);
        let paths = if is_of_whole_list { json!(".") } else { self.paths(false) };
        with(json!({effect: with(json!({self.place(): paths}), settings)}), self.reason(""))
    }

    fn class_names(&self) -> Value {
        let names: Vec<_> = gatewright_core::library::LIBRARY.classes.keys().map(String::as_str).collect();
        let name = || match self.dice.below(10) {
            0..5 => self.dice.pick(&["first", "second"]),
            5..9 => self.dice.pick(BUILT_IN),
            _ => self.dice.pick(&names),
        };
        self.dice.several(1..=3, name).into()
    }

    fn mask(&self) -> Value {
        match self.dice.percent(75) {
            true => json!({"token": self.dice.pick(TOKENS)}),
            false => json!({"keep": {"first": self.dice.below(3), "last": self.dice.below(5)}}),
        }
    }

    fn redact(&self) -> Value {
        let keys = || json!({"keys": self.some(&["ssn", "api_key", "*token", "Name", "pin*"])});
        let what = if self.dice.percent(10) {
            keys()
        } else {
            with(json!({"classes": self.class_names()}), self.maybe(8, keys))
        };
        let except = || {
            self.dice.pick(&[
                json!({"keys": self.some(&["note", "body", "*id", "account", "pin"])}),
                json!({"values": ["hunter2", "123-45-6789"], "domains": "example.org"}),
            ])
        };
        let mut what = Self::all([
            what,
            self.maybe(12, || json!({"except": except()})),
            self.maybe(15, || json!({"pseudonym": true})),
        ]);
        // `domains` is refused without a class that finds addresses.
        if what["except"].get("domains").is_some() {
            let others = what["classes"].as_array().into_iter().flatten().cloned();
            what["classes"] = others.chain([json!("email")]).collect();
        }
        json!({"redact": Self::all([what, self.maybe(20, || self.mask()), self.maybe(12, || json!({"at": self.paths(false)}))])})
    }

    fn class(&self) -> Value {
        let dice = self.dice;
        let is_grouped = dice.percent(12);
        let pattern = if is_grouped { pattern::grouped } else { pattern::masking };
        Self::all([
            json!({"pattern": dice.several(1..=dice.pick(&[1, 1, 2]), || pattern(dice))}),
            self.maybe(
                25,
                || json!({"label": self.some(&["account", "tax id", "nr", "口座", "Badge", "2fa", "name", "aba", "a/c", "ab"])}),
            ),
            self.maybe(if is_grouped { 90 } else { 10 }, || json!({"check": dice.pick(&["luhn", "iban", "verhoeff"])})),
            self.maybe(15, || json!({"except": pattern::pattern(dice)})),
            self.maybe(8, || json!({"within": {"region": pattern::masking(dice), "pattern": pattern::masking(dice)}})),
            self.maybe(10, || json!({"keys": self.some(&["*pin", "pin_code", "home address", "口座*"]), "not_keys": "*x_pin", "except_unquoted": pattern::pattern(dice)})),
            self.maybe(50, || self.mask()),
        ])
    }
}
