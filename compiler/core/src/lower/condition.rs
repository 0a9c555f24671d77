//! Lowers conditions. Each is read for a restriction or for a grant, and `not` swaps the two.

use gatewright_policy::re2::Purpose;
use gatewright_policy::{Condition, Conversion, Direction, Root, Select, Split, Step, Values};

use super::Lowering;
use super::class::pattern;
use super::path::{self, Use};
use super::stance::Stance;
use crate::diagnostic::quoted;
use crate::spec::{self, DetailedConversion, OneOrMany, PlainConversion};
use crate::yaml::Node;

/// What a plain `split` means.
pub(super) fn default_split(is_of_addresses: bool) -> Split<String> {
    if is_of_addresses { Split::Recipients } else { Split::At(",;".to_owned()) }
}

pub(super) type Selector<'s> = (&'static str, &'s Option<OneOrMany<String>>);

impl Lowering<'_> {
    pub(super) fn condition(&mut self, spec: &spec::Condition, node: &Node, stance: Stance) -> Condition {
        let Some(each) = &spec.each else { return self.parts(spec, node, stance) };
        let selectors =
            [("arg", &each.arg), ("claim", &each.claim), ("result", &each.result), ("field", &each.field)];
        if node.entries().len() == 1 {
            self.error(
                node.key("each"),
                "`each` has nothing to judge",
                "put a test, or `all`, `any` or `not`, beside it",
            );
        }
        let body = Box::new(self.parts(spec, node, Stance { has_member: true, ..stance }));
        let reading = stance.reading(each.optional);
        self.selecting(&selectors, node.at("each"), stance, |select| Condition::Each {
            select,
            reading,
            body,
        })
    }

    fn parts(&mut self, spec: &spec::Condition, node: &Node, stance: Stance) -> Condition {
        let mut parts = Vec::new();
        if let Some(groups) = &spec.groups {
            parts.push(Condition::Groups { groups: self.groups(groups), is_certain: !stance.restricts });
        }
        parts.extend(spec.marked.as_ref().map(|names| self.marked(names, node.at("marked"), stance)));
        parts.extend(self.clock(spec, node, stance));
        let is_about_values = |key: &str| match key {
            "before" | "after" => spec.is_about_times(),
            _ => !matches!(
                key,
                "groups" | "marked" | "hours" | "days" | "zone" | "all" | "any" | "not" | "each"
            ),
        };
        if node.entries().iter().any(|(key, _)| is_about_values(key.text())) {
            parts.push(self.value_test(spec, node, stance));
        }
        let mut lower_each = |key: &str, list: &[spec::Condition]| -> Vec<_> {
            list.iter()
                .enumerate()
                .map(|(index, part)| self.condition(part, node.at(key).item(index), stance))
                .collect()
        };
        parts.extend(spec.all.as_ref().map(|all| Condition::all(lower_each("all", all))));
        parts.extend(spec.any.as_ref().map(|any| Condition::any(lower_each("any", any))));
        parts.extend(
            spec.not.as_ref().map(|not| self.condition(not, node.at("not"), stance.opposite()).negated()),
        );
        Condition::all(parts)
    }

    /// Builds a condition on what the one selector in `node` selects.
    pub(super) fn selecting(
        &mut self,
        selectors: &[Selector],
        node: &Node,
        stance: Stance,
        build: impl FnOnce(Select) -> Condition,
    ) -> Condition {
        let mut given = selectors.iter().filter_map(|(key, paths)| Some((*key, paths.as_deref()?)));
        let Some((key, paths)) = given.next() else {
            if !stance.has_member {
                let keys: Vec<_> = selectors.iter().map(|(key, _)| quoted(key)).collect();
                self.error(node, "nothing is selected", format!("add one of {}", keys.join(", ")));
            }
            return build(Select::new(Root::Member, vec![Vec::new()]));
        };
        if let Some((second, _)) = given.next() {
            self.error(
                node.key(second),
                format!("both `{key}` and `{second}` select values"),
                "use one of them, and combine conditions with `all`",
            );
        }
        let paths =
            self.paths_under(key, paths, node, if key == "key" { Use::KeyNames } else { Use::Values });
        let paths = if key == "claim" { path::claim_readings(paths, stance.restricts) } else { paths };
        let is_egress = self.direction == Direction::Egress;
        let root = match key {
            "claim" => Root::Claims,
            "field" | "key" if stance.has_member => Root::Member,
            "result" | "key" if is_egress && !stance.has_member => {
                let body = Box::new(build(Select::new(Root::Member, paths.clone())));
                return Condition::Each {
                    select: Select::new(Root::Results, paths),
                    reading: stance.reading(false),
                    body,
                };
            }
            "arg" | "key" if !is_egress => Root::Args,
            _ => {
                let (message, hint) = match key {
                    "field" => (
                        "`field` has no member to read here",
                        "use it inside `each` or `filter`; elsewhere use `arg` or `result`",
                    ),
                    "arg" => ("a response has no arguments", "use `result`, or make this an ingress policy"),
                    _ if is_egress => (
                        "`result` cannot be used inside `each` or `filter`",
                        "use `field` to read the member",
                    ),
                    _ => ("a request has no result", "use `arg`, or make this an egress policy"),
                };
                self.error(node.key(key), message, hint);
                Root::Args
            }
        };
        build(Select::new(root, paths))
    }

    fn value_test(&mut self, spec: &spec::Condition, node: &Node, stance: Stance) -> Condition {
        let asks_absence = spec.present == Some(false);
        let stance = if asks_absence { stance.opposite() } else { stance };
        let mut conversions = self.conversions(&spec.conversions, node.at("as"), stance);
        let mistakes = self.diagnostics.len();
        let tests = self.tests(spec, node, stance, &mut conversions);
        if tests.is_empty() && spec.present.is_none() && self.diagnostics.len() == mistakes {
            let hint = match spec.before.is_some() || spec.after.is_some() {
                true => "`before` and `after` test the clock; to have them test the value, add `as: time`",
                false => "add a test such as `equals`, `in`, `matches`, `max` or `present`",
            };
            self.error(node, "the values are not tested", hint);
        } else if asks_absence && !tests.is_empty() {
            self.error(
                node.key("present"),
                "an absent value cannot be tested",
                "for \"absent or else ...\", write `optional: true`",
            );
        }
        let selectors = [
            ("arg", &spec.arg),
            ("claim", &spec.claim),
            ("result", &spec.result),
            ("field", &spec.field),
            ("key", &spec.key),
        ];
        let reading = stance.reading(spec.optional && spec.present.is_none());
        let build = |select| {
            Condition::Values(Values {
                select: Select { stops_at_first: spec.first, ..select },
                conversions,
                tests,
                reading,
            })
        };
        if spec.first && selectors.iter().all(|(_, paths)| paths.as_ref().is_none_or(|paths| paths.len() < 2))
        {
            self.error(
                node.key("first"),
                "`first` has no paths to choose from",
                "list several, as in `arg: [to, recipient]`",
            );
        }
        let condition = match spec.response {
            None => self.selecting(&selectors, node, stance, build),
            Some(spec::ResponseView::Text) => {
                self.check_response(&selectors, node);
                let body = Box::new(build(Select::new(Root::Member, vec![vec![Step::Leaves]])));
                Condition::Each { select: Select::new(Root::Texts, Vec::new()), reading, body }
            }
        };
        if asks_absence { condition.negated() } else { condition }
    }

    fn check_response(&mut self, selectors: &[Selector], node: &Node) {
        if self.direction == Direction::Ingress {
            self.error(
                node.key("response"),
                "a request has no response",
                r#"for every text in the arguments, write `arg: "**"`"#,
            );
        } else if let Some((other, _)) = selectors.iter().find(|(_, paths)| paths.is_some()) {
            let message = format!("both `response` and `{other}` select values");
            self.error(node.key(other), message, "use one of them, and combine conditions with `all`");
        }
    }

    pub(super) fn conversions(
        &mut self,
        specs: &[spec::Conversion],
        node: &Node,
        stance: Stance,
    ) -> Vec<Conversion> {
        // Splitting trims the pieces, so a line break must be found before that.
        let mut conversions = Vec::from_iter(
            specs.iter().any(spec::Conversion::is_email_domain).then_some(Conversion::OneLine),
        );
        for (index, spec) in specs.iter().enumerate() {
            let node = node.item(index);
            conversions.extend(match spec {
                spec::Conversion::Plain(PlainConversion::Trim) => vec![Conversion::Trim],
                spec::Conversion::Plain(PlainConversion::Lower) if stance.restricts => {
                    vec![Conversion::Lower]
                }
                spec::Conversion::Plain(PlainConversion::Lower) => vec![Conversion::LowerStrictly],
                spec::Conversion::Plain(PlainConversion::Name) if stance.restricts => vec![Conversion::Name],
                spec::Conversion::Plain(PlainConversion::Name) => {
                    vec![Conversion::LowerStrictly, Conversion::Name]
                }
                spec::Conversion::Plain(PlainConversion::Time)
                | spec::Conversion::Detailed(DetailedConversion::Time(_)) => {
                    Vec::from_iter(super::time::forms(spec).map(Conversion::Time))
                }
                spec::Conversion::Plain(PlainConversion::Number) => vec![Conversion::Number],
                spec::Conversion::Plain(PlainConversion::Split) => {
                    let is_of_addresses = specs[index..].iter().any(spec::Conversion::is_email_domain);
                    vec![Conversion::Split(default_split(is_of_addresses))]
                }
                spec::Conversion::Plain(PlainConversion::EmailDomain) => {
                    vec![Conversion::EmailDomain]
                }
                spec::Conversion::Plain(PlainConversion::UrlHost) => vec![Conversion::UrlHost],
                spec::Conversion::Plain(PlainConversion::Path) => vec![Conversion::Path],
                spec::Conversion::Plain(PlainConversion::SqlComments) => vec![Conversion::SqlComments],
                spec::Conversion::Plain(PlainConversion::Count) => vec![Conversion::Count],
                spec::Conversion::Plain(PlainConversion::Sum) => vec![Conversion::Sum],
                spec::Conversion::Detailed(DetailedConversion::Split(separators)) => {
                    vec![Conversion::Split(Split::At(separators.clone()))]
                }
                spec::Conversion::Detailed(DetailedConversion::Extract(_)) => Vec::from_iter(
                    pattern(node.at("extract"), Purpose::Extract, self.diagnostics).map(Conversion::Extract),
                ),
                spec::Conversion::Detailed(DetailedConversion::Product(fields)) if fields.len() == 2 => {
                    vec![Conversion::Product([fields[0].clone(), fields[1].clone()])]
                }
                spec::Conversion::Plain(PlainConversion::Product)
                | spec::Conversion::Detailed(DetailedConversion::Product(_)) => {
                    self.error(
                        node,
                        "`product` multiplies two fields of each selected object",
                        "name them: `as: [{product: [qty, price]}, sum]`",
                    );
                    Vec::new()
                }
            });
        }
        conversions
    }
}
