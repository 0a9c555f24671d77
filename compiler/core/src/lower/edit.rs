//! Lowers edits and redactions: one edit for each path and operation.

use gatewright_eval::json::Document;
use gatewright_eval::value::number;
use gatewright_policy::{Condition, Direction, Edit, Operation, Path, Site, Split};

use super::Lowering;
use super::condition::default_split;
use super::path::Use;
use super::stance::Stance;
use crate::spec::{self, Conversion, Data, DetailedConversion, OneOrMany, PlainConversion};
use crate::yaml::Node;

type Paths = Option<OneOrMany<String>>;

/// Data as OPA would write it.
pub(super) fn canonical(data: &Data) -> String {
    Document::parse(data.0.as_bytes()).map_or_else(|_| data.0.clone(), |document| document.root().canonical())
}

impl Lowering<'_> {
    pub(super) fn edits(&mut self, rule: &spec::Rule, node: &Node) -> Vec<Edit> {
        let mut planned: Vec<(&str, &Paths, &Paths, Vec<Operation>)> = Vec::new();
        planned.extend(
            rule.set
                .as_ref()
                .map(|set| ("set", &set.arg, &set.result, self.assignment(set, node.at("set"), false))),
        );
        planned.extend(
            rule.default.as_ref().map(|set| {
                ("default", &set.arg, &set.result, self.assignment(set, node.at("default"), true))
            }),
        );
        planned.extend(
            rule.remove
                .as_ref()
                .map(|remove| ("remove", &remove.arg, &remove.result, vec![Operation::Remove])),
        );
        planned.extend(
            rule.truncate
                .as_ref()
                .map(|cut| ("truncate", &cut.arg, &cut.result, vec![Operation::Truncate(cut.max as usize)])),
        );
        planned.extend(
            rule.clamp
                .as_ref()
                .map(|clamp| ("clamp", &clamp.arg, &clamp.result, self.clamp(clamp, node.at("clamp")))),
        );
        planned.extend(
            rule.filter.as_ref().map(|filter| {
                ("filter", &filter.arg, &filter.result, self.filter(filter, node.at("filter")))
            }),
        );
        planned.extend(
            rule.wrap
                .as_ref()
                .map(|wrap| ("wrap", &wrap.arg, &wrap.result, self.wrap(wrap, node.at("wrap")))),
        );
        let notice: Vec<_> = rule
            .filter
            .iter()
            .flat_map(|filter| &filter.notice)
            .map(|(key, value)| (key.clone(), canonical(value)))
            .collect();
        let mut edits =
            rule.redact.as_ref().map(|redact| self.redact(redact, node.at("redact"))).unwrap_or_default();
        if rule.drop.is_some() && self.direction == Direction::Ingress {
            self.error(node.at("drop"), "only a response has parts to drop", "use `remove` for an argument");
        }
        edits.extend(rule.drop.iter().flat_map(|parts| parts.iter()).map(|part| {
            let operation = match part {
                spec::ResponsePart::NonTextBlocks => Operation::DropNonText,
                spec::ResponsePart::StructuredContent => Operation::DropStructured,
            };
            Edit { site: Site::Payload, operation, notice: Vec::new() }
        }));
        for (key, arg, result, operations) in planned {
            for site in self.sites(arg, result, node.at(key)) {
                edits.extend(operations.iter().map(|operation| Edit {
                    site: site.clone(),
                    operation: operation.clone(),
                    notice: notice.clone(),
                }));
            }
        }
        edits
    }

    pub(super) fn site(&self, path: Path) -> Site {
        if self.direction == Direction::Ingress { Site::Args(path) } else { Site::Results(path) }
    }

    fn sites(&mut self, arg: &Paths, result: &Paths, node: &Node) -> Vec<Site> {
        let (key, paths, other) =
            if self.direction == Direction::Ingress { ("arg", arg, result) } else { ("result", result, arg) };
        let Some(paths) = paths.as_ref().filter(|_| other.is_none()) else {
            let direction = self.direction.name();
            self.error(
                node,
                format!("an edit in an {direction} policy needs `{key}`, and only that"),
                format!("name the path to edit: `{key}: limit`"),
            );
            return Vec::new();
        };
        let is_list_edit =
            node.entries().iter().any(|(key, _)| matches!(key.text(), "drop" | "keep" | "max"))
                && node.entries().iter().all(|(key, _)| key.text() != "min");
        if let Some(index) =
            paths.iter().position(|path| path == ".").filter(|_| key == "arg" || !is_list_edit)
        {
            self.error(node.at(key).item(index), "this edit needs a key", "name the key to edit");
        }
        // A path that is listed twice must not be wrapped twice.
        let (mut paths, mut seen) =
            (self.paths_under(key, paths, node, Use::Edit), std::collections::HashSet::new());
        paths.retain(|path| seen.insert(path.clone()));
        paths.into_iter().map(|path| self.site(path)).collect()
    }

    fn assignment(&mut self, assign: &spec::Assign, node: &Node, is_default: bool) -> Vec<Operation> {
        match (&assign.to, &assign.from) {
            (Some(value), None) if is_default => vec![Operation::Default(canonical(value))],
            (Some(value), None) => {
                if let [(key, claim)] = node.at("to").entries()
                    && key.text() == "claim"
                    && claim.is_scalar()
                {
                    let hint = format!("to copy the claim, write `from: {{claim: {}}}`", claim.text());
                    self.diagnostics
                        .push(key.place.warning("this sets the value to a map with the key `claim`", hint));
                }
                vec![Operation::Set(canonical(value))]
            }
            (None, Some(from)) => {
                let source =
                    self.source(from, node.at("from"), Stance { restricts: false, has_member: false });
                vec![Operation::Copy { source, is_default }]
            }
            _ => {
                self.error(
                    node,
                    "the edit needs either `to` or `from`",
                    "write `to: VALUE`, or `from: {claim: NAME}`",
                );
                Vec::new()
            }
        }
    }

    fn clamp(&mut self, clamp: &spec::Clamp, node: &Node) -> Vec<Operation> {
        if ["as", "within", "earliest", "latest"].iter().any(|key| node.get(key).is_some()) {
            return self.clamp_time(clamp, node);
        }
        let [min, max, invalid] =
            [&clamp.min, &clamp.max, &clamp.invalid].map(|bound| bound.as_ref().map(|bound| bound.0.clone()));
        let default =
            clamp.default.as_ref().and_then(|default| number::canonical(&default.0).map(String::from));
        if default.is_none() && clamp.default.is_some() {
            self.error(node.at("default"), "`default` must be a number", "to clamp a time, add `as: time`");
        }
        if let (Some(min), Some(max)) = (&min, &max) {
            self.check_bounds(min, max, node);
        }
        for (key, value) in [("default", &default), ("invalid", &invalid)] {
            let beyond = |bound: &Option<String>, side| {
                value
                    .as_ref()
                    .zip(bound.as_ref())
                    .is_some_and(|(value, bound)| number::compare(value, bound) == side)
            };
            if beyond(&min, std::cmp::Ordering::Less) || beyond(&max, std::cmp::Ordering::Greater) {
                self.error(
                    node.at(key),
                    format!("`{key}` is outside the range"),
                    "choose a value from `min` to `max`",
                );
            }
        }
        let chosen = invalid.or(default.clone());
        let Some(bound) = max.clone().or(min.clone()) else {
            self.error(node, "the range has no bound", "add `min`, `max` or both");
            return Vec::new();
        };
        let invalid = chosen.clone().unwrap_or(bound);
        // Many servers read a negative limit as "no limit".
        let implied = max
            .as_ref()
            .filter(|max| number::compare(max, "0").is_gt() && !invalid.starts_with('-'))
            .map(|_| ("0".to_owned(), invalid.clone()));
        let min = min.map(|min| (min.clone(), chosen.unwrap_or(min))).or(implied);
        default.map(Operation::Default).into_iter().chain([Operation::Clamp { min, max, invalid }]).collect()
    }

    fn filter(&mut self, filter: &spec::Filter, node: &Node) -> Vec<Operation> {
        let drops = match (&filter.drop, &filter.keep) {
            (Some(drop), None) => {
                self.condition(drop, node.at("drop"), Stance { restricts: true, has_member: true })
            }
            (None, Some(keep)) => {
                self.condition(keep, node.at("keep"), Stance { restricts: false, has_member: true }).negated()
            }
            _ => {
                self.error(
                    node,
                    "a filter needs either `drop` or `keep`",
                    "for example `drop: {field: status, equals: private}`",
                );
                return Vec::new();
            }
        };
        let reads_addresses = drops
            .and_descendants()
            .into_iter()
            .filter_map(Condition::values)
            .any(|values| values.conversions.contains(&gatewright_policy::Conversion::EmailDomain));
        let split = match &filter.split {
            None => None,
            Some(Conversion::Plain(PlainConversion::Split)) => Some(default_split(reads_addresses)),
            Some(Conversion::Detailed(DetailedConversion::Split(separators))) => {
                Some(Split::At(separators.clone()))
            }
            Some(_) => {
                self.error(
                    node.at("as"),
                    "a filter can only `split`",
                    "put other conversions in its condition",
                );
                None
            }
        };
        vec![Operation::Filter { split, drops }]
    }
}
