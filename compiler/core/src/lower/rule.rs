//! Lowers rules and their reasons.

use gatewright_policy::{
    Action, Condition, Conversion, Mode, Part, Path, Reading, Reason, Root, Rule, Scope, Select, Site, Values,
};
use indexmap::IndexMap;

use super::Lowering;
use super::comparison::Comparison;
use super::operand::{Listed, Source};
use super::stance::Stance;
use crate::compiled::Exemption;
use crate::diagnostic::{nearest, quoted};
use crate::spec;
use crate::written::Note;
use crate::yaml::Node;

const EFFECTS: [&str; 15] = [
    "forbid", "require", "fence", "approve", "limit", "mark", "redact", "set", "default", "remove", "clamp",
    "filter", "truncate", "wrap", "drop",
];
const RESTRICTS: Stance = Stance { restricts: true, has_member: false };
pub(super) const GRANTS: Stance = Stance { restricts: false, has_member: false };

pub(super) fn plain(text: &str) -> Reason {
    Reason(vec![Part::Text(text.to_owned())])
}

/// The tool's name, then `text`.
pub(super) fn with_tool(text: &str) -> Reason {
    Reason(vec![Part::Tool, Part::Text(text.to_owned())])
}

/// What a reason may name.
struct Placeholders<'p> {
    /// Why `{tool}` cannot be used, if it cannot.
    tool: Option<&'static str>,
    /// Why `{value}` cannot be used, if it cannot.
    value: Option<&'static str>,
    group: Option<&'p str>,
    has_retry: bool,
}

impl Placeholders<'_> {
    const ALL: Self = Self { tool: None, value: None, group: None, has_retry: false };
}

impl Lowering<'_> {
    pub(super) fn rule(&mut self, spec: &spec::Rule, node: &Node) -> Vec<Rule> {
        let effects: Vec<_> =
            node.entries().iter().map(|(key, _)| key).filter(|key| EFFECTS.contains(&key.text())).collect();
        match effects[..] {
            [] => self.error(
                node,
                "the rule has no effect",
                format!("add one of {}", EFFECTS.map(quoted).join(", ")),
            ),
            [_] => {}
            [first, second, ..] => {
                self.error(
                    second,
                    format!("the rule has two effects, `{}` and `{}`", first.text(), second.text()),
                    "give each a rule of its own",
                );
            }
        }
        self.enter_mode(spec.mode);
        self.outline.written.notes.insert(spec.name.clone(), note(spec));
        let (restores, arguments) = (self.restores.len(), self.outline.arguments.len());
        let when = spec.when.as_ref().map(|when| self.condition(when, node.at("when"), RESTRICTS));
        let unless =
            spec.unless.as_ref().map(|unless| self.condition(unless, node.at("unless"), GRANTS).negated());
        if let Some(unless) = unless.clone().map(Condition::negated) {
            let (when, place) = (Condition::all(when.clone()), node.key("unless").place.clone());
            self.outline.exemptions.insert(spec.name.clone(), Exemption { when, unless, place });
        }
        let guard = Condition::all(when.into_iter().chain(unless));
        let scope = spec
            .tools
            .as_ref()
            .map_or(Scope::Everything, |tools| Scope::Tools(self.tools(tools, node.at("tools"), true)));
        let blank = self.new_rule(&spec.name, node.at("name"), scope, Condition::ALWAYS, Action::Admit);
        let rule = |when, action| Rule { when, action, ..blank.clone() };

        let mut rules = Vec::new();
        let forbid = spec.forbid.as_ref().map(|forbid| self.condition(forbid, node.at("forbid"), RESTRICTS));
        let require = spec
            .require
            .as_ref()
            .map(|require| self.condition(require, node.at("require"), GRANTS).negated());
        for condition in forbid.into_iter().chain(require) {
            let placeholders = Placeholders { value: why_no_value(&condition, &guard), ..Placeholders::ALL };
            let about_sql = condition.negation_of().and_then(Condition::values).and_then(super::sql::advice);
            let usual = format!("The rule {} denies this call.{}", spec.name, about_sql.unwrap_or_default());
            let reason = self.reason_or(spec, node, &placeholders, usual);
            rules.push(rule(guard.clone(), Action::Deny { condition, reason }));
        }
        for (groups, condition) in
            spec.fence.as_ref().map(|fence| self.fence(fence, node.at("fence"))).unwrap_or_default()
        {
            let names = groups.join(" or ");
            let placeholders = Placeholders {
                value: why_no_value(&condition, &guard),
                group: Some(&names),
                ..Placeholders::ALL
            };
            let reason = self.reason_or(
                spec,
                node,
                &placeholders,
                format!("This is reserved for members of {names}."),
            );
            let outsider = Condition::Groups { groups, is_certain: true }.negated();
            rules.push(rule(Condition::all([guard.clone(), outsider]), Action::Deny { condition, reason }));
        }
        for edit in self.edits(spec, node) {
            let fixed = Some("an edit's reason is fixed text");
            let placeholders = Placeholders { tool: fixed, value: fixed, ..Placeholders::ALL };
            let reason = self.reason_or(
                spec,
                node,
                &placeholders,
                format!("The rule {} cannot be applied to this call.", spec.name),
            );
            rules.push(rule(guard.clone(), Action::Edit { edit, refusal: reason.template() }));
        }
        rules.extend(self.remembering(spec, node).into_iter().map(|action| rule(guard.clone(), action)));
        super::memory::require_state(&mut rules, &guard);
        self.outline.arguments[arguments..]
            .iter_mut()
            .for_each(|argument| argument.scope = blank.scope.clone());
        if self.mode == Mode::Monitor {
            self.restores.truncate(restores);
        }
        let paths: Vec<_> = rules.iter().flat_map(result_paths).collect();
        if !paths.is_empty() {
            // A guard on the results cannot be judged either, so it does not excuse them.
            let guard =
                Condition::all(guard.conjuncts().iter().filter(|part| !mentions_results(part)).cloned());
            let denials = without_json(&spec.name, &paths)
                .map(|(when, action)| rule(Condition::all([guard.clone(), when]), action));
            rules.splice(0..0, denials);
        }
        rules
    }

    /// What the rule's `approve`, `limit` or `mark` does.
    fn remembering(&mut self, spec: &spec::Rule, node: &Node) -> Vec<Action> {
        let own_reason = |lowering: &mut Self, why_no_value, has_retry| {
            let placeholders = Placeholders { value: Some(why_no_value), has_retry, ..Placeholders::ALL };
            node.get("reason").map(|reason| lowering.reason(reason, &placeholders))
        };
        if let Some(approve) = &spec.approve {
            let reason = own_reason(self, "whoever approves is shown all of the arguments", false);
            vec![self.hold(approve, node, reason)]
        } else if let Some(limit) = &spec.limit {
            let reason = own_reason(self, "a limit's reason may name `{tool}` and `{retry}`", true);
            self.limit(limit, node, reason)
        } else if spec.mark.is_some() {
            if spec.reason.is_some() {
                let hint = "move it to the rule that tests `marked`";
                self.error(
                    node.key("reason"),
                    "a mark denies nothing, so nobody would read this reason",
                    hint,
                );
            }
            vec![self.mark(node.at("mark"))]
        } else {
            Vec::new()
        }
    }

    /// For each set of groups, the condition that one of its ids is named.
    fn fence(&mut self, fence: &spec::Fence, node: &Node) -> Vec<(Vec<String>, Condition)> {
        let mut conversions = self.conversions(&fence.conversions, node.at("as"), RESTRICTS);
        if conversions.is_empty() {
            conversions.push(Conversion::Trim);
        }
        let mut by_groups = IndexMap::<_, Vec<_>>::new();
        for ((id, _), groups) in node.at("groups").entries().iter().zip(fence.groups.values()) {
            by_groups.entry(self.groups(groups)).or_default().push(&**id);
        }
        let arguments = self.outline.arguments.len();
        let mut fenced = |operands| {
            let (mut conversions, ids) =
                (conversions.clone(), [Listed { comparison: Comparison::Is, operands }]);
            let tests = self.listed_tests(&ids, &mut conversions, RESTRICTS, Source::Other);
            let build =
                |select| Condition::Values(Values { select, conversions, tests, reading: Reading::Any });
            self.selecting(&[("arg", &fence.arg), ("result", &fence.result)], node, RESTRICTS, build)
        };
        let conditions = by_groups.into_iter().map(|(groups, ids)| (groups, fenced(ids))).collect();
        // Each set of groups has selected the same paths.
        self.outline.arguments.truncate(arguments + fence.arg.as_ref().map_or(0, |paths| paths.len()));
        self.outline.arguments[arguments..].iter_mut().for_each(|argument| argument.is_fenced = true);
        conditions
    }

    pub(super) fn tool_reason(&mut self, node: &Node) -> Reason {
        self.reason(node, &Placeholders { value: Some("a tier judges no value"), ..Placeholders::ALL })
    }

    fn reason_or(
        &mut self,
        spec: &spec::Rule,
        node: &Node,
        placeholders: &Placeholders,
        default: String,
    ) -> Reason {
        if spec.reason.is_some() { self.reason(node.at("reason"), placeholders) } else { plain(&default) }
    }

    /// Only the placeholders are special. Any other braces, `{{tool}}` included, are text.
    fn reason(&mut self, node: &Node, placeholders: &Placeholders) -> Reason {
        let text = node.text();
        let (mut parts, mut copied) = (Vec::new(), 0);
        let mut pending = String::new();
        for (start, _) in text.match_indices('{').filter(|(start, _)| !text[..*start].ends_with('{')) {
            let name = text[start + 1..].split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
            let span = start..start + name.len() + 2;
            // Outside a limit, what only looks like `{retry}` is text.
            let retry = (placeholders.has_retry || name == "retry").then_some("retry");
            let meant = nearest(name, ["tool", "value", "group"].into_iter().chain(retry));
            let Some(meant) = meant.filter(|_| text[start + 1 + name.len()..].starts_with('}')) else {
                continue;
            };
            let part = match meant {
                _ if meant != name => Err(format!("did you mean `{{{meant}}}`?")),
                "tool" => placeholders.tool.map_or(Ok(Part::Tool), |why| Err(why.to_owned())),
                "retry" if placeholders.has_retry => Ok(Part::Retry),
                "retry" => Err("only a `limit` knows when to retry".to_owned()),
                "value" => placeholders.value.map_or(Ok(Part::Value), |why| Err(why.to_owned())),
                _ => placeholders
                    .group
                    .map(|group| Part::Text(group.to_owned()))
                    .ok_or_else(|| "only a `fence` has a group to name".to_owned()),
            };
            pending.push_str(&text[std::mem::replace(&mut copied, span.end)..start]);
            match part {
                Ok(Part::Text(group)) => pending.push_str(&group),
                Ok(part) => parts.extend([Part::Text(std::mem::take(&mut pending)), part]),
                Err(hint) => self
                    .diagnostics
                    .push(node.within(span).error(format!("this reason cannot use `{{{name}}}`"), hint)),
            }
        }
        parts.push(Part::Text(pending + &text[copied..]));
        parts.retain(|part| *part != Part::Text(String::new()));
        Reason(parts)
    }
}

fn note(spec: &spec::Rule) -> Note {
    let kept = || spec.redact.iter().map(|redact| &redact.except);
    Note {
        description: spec.description.clone(),
        is_fence: spec.fence.is_some(),
        kept_values: kept().flat_map(|except| except.values.iter().map(|value| value.0.clone())).collect(),
        kept_domains: kept().flat_map(|except| except.domains.to_vec()).collect(),
        tail: spec.wrap.iter().flat_map(|wrap| wrap.tail.to_vec()).collect(),
    }
}

fn why_no_value(condition: &Condition, guard: &Condition) -> Option<&'static str> {
    let test = if let Condition::Not(inner) = condition { inner } else { condition };
    // `not` and `present: false` turn a test round, which leaves no value to blame.
    let is_direct =
        |values: &Values| (values.reading == Reading::Any) != matches!(condition, Condition::Not(_));
    if seeks_class(condition) || seeks_class(guard) {
        Some("the rule looks for secrets or identifiers, and the reason would repeat them")
    } else if mentions_results(condition) || selects_from(condition, Root::Texts) {
        Some("the reason would repeat part of a response that is withheld")
    } else if !test.values().is_some_and(is_direct) {
        Some("it needs a condition that is one test on one selector: split the rule")
    } else {
        None
    }
}

fn seeks_class(condition: &Condition) -> bool {
    condition.values().is_some_and(|values| values.tests.iter().any(|test| !test.classes().is_empty()))
        || condition.children().iter().any(seeks_class)
}

fn mentions_results(condition: &Condition) -> bool {
    selects_from(condition, Root::Results)
}

fn selects_from(condition: &Condition, root: Root) -> bool {
    condition.and_descendants().into_iter().filter_map(Condition::select).any(|select| select.root == root)
}

/// The paths for which a rule needs JSON. An edit needs it for its own, even if the rule's condition can read prose.
fn result_paths(rule: &Rule) -> Vec<Path> {
    let edited =
        rule.edit().and_then(|edit| if let Site::Results(path) = &edit.site { Some(path) } else { None });
    let selects = rule.conditions().into_iter().filter_map(Condition::select);
    let tested = selects.filter(|select| select.root == Root::Results).flat_map(|select| &select.paths);
    edited.map_or_else(|| tested.cloned().collect(), |path| vec![path.clone()])
}

/// The denials of a response that has no JSON, each with when it applies. A failed tool's message may hold what the
/// rule withholds, so the caller gets only its cause.
fn without_json(name: &str, paths: &[Path]) -> [(Condition, Action); 2] {
    let unreadable = Condition::UnreadableResults(paths.to_vec());
    let failure = Condition::Values(Values {
        select: Select::new(Root::Failure, vec![Path::new()]),
        conversions: Vec::new(),
        tests: Vec::new(),
        reading: Reading::Any,
    });
    let needs_json = plain(&format!("The rule {name} needs JSON, and the response has none."));
    let failed = Reason(vec![
        Part::Text("The tool failed (".to_owned()),
        Part::Value,
        Part::Text(format!("). The rule {name} withholds its error message, because it can only read JSON.")),
    ]);
    [
        (failure.clone().negated(), Action::Deny { condition: unreadable.clone(), reason: needs_json }),
        (unreadable, Action::Deny { condition: failure, reason: failed }),
    ]
}
