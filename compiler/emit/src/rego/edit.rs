//! Writes edits. Each is a function that gives the arguments or the payload as it leaves them.
//!
//! Rego has no recursion, so each step of a path is a function too. That gives the new value, null for no change,
//! or one of the library's markers.

use gatewright_eval::edit::order::{EditStep, RuleIndex};
use gatewright_eval::time;
use gatewright_policy::{Action, Direction, Edit, Member, Operation, Rule, Site, Source, Step};

use super::names::{self, stem};
use super::syntax::{block, capturing, comment, list, object, piece_pattern, string, tall_object, value};
use super::values::{starts, step};
use super::writer::{Clause, Scope, Writer, original};

/// An object of `edit` for each `member` of `members`. The library's `afresh` says why it needs `with`.
fn each_apart(member: &str, members: &str, edit: &str) -> String {
    format!(
        "{{key: edit |\n\tsome key, {member} in {members}\n\tedit := {edit} with afresh as key # regal ignore:with-outside-test-context\n}}"
    )
}

/// What one edit works with.
struct Editing<'e> {
    edit: &'e Edit,
    /// For a redaction, an expression for its classes.
    classes: String,
    scope: Scope<'e>,
}

impl Writer {
    /// If `rule` is one of several redactions, writes the function that gives its classes when it applies.
    pub(super) fn pooled_classes(&mut self, index: RuleIndex, member: &Member, rule: &Rule) {
        if !self.pools_redactions || rule.redacted_classes().is_empty() {
            return;
        }
        let (place, stem) = (self.rules.len(), stem(member, rule));
        let (name, body) = (
            self.name(&format!("{stem} masks")),
            self.applies(rule, Scope { member, stem: &stem, call: "call" }),
        );
        let classes = self.class_list(&format!("{stem} classes"), rule.redacted_classes());
        let about = comment(&self.summaries.brief(member, rule));
        self.rules.insert(place, format!("{about}{name}(call) := {classes} if {} else := []", block(&body)));
        self.redactions.insert(index, format!("{name}(call)"));
    }

    /// `rule` is the step's first.
    pub(super) fn edit(&mut self, member: &Member, rule: &Rule, step: &EditStep) {
        let Action::Edit { edit, refusal } = &rule.action else { return };
        let stem = if step.rules.len() > 1 { "redactions".to_owned() } else { stem(member, rule) };
        let (place, scope) = (self.rules.len(), Scope { member, stem: &stem, call: "call" });
        let pooled: Vec<_> =
            step.all_rules().filter_map(|index| self.redactions.get(&index).cloned()).collect();
        let (about, mut body, classes) = match &pooled[..] {
            [] => {
                let (body, classes) = (self.applies(rule, scope), rule.redacted_classes());
                let classes =
                    (!classes.is_empty()).then(|| self.class_list(&format!("{stem} classes"), classes));
                (self.summaries.brief(member, rule), body, classes.unwrap_or_default())
            }
            [own, ..] => {
                let classes = format!("classes_of({})", list(pooled.clone()));
                let due = if step.rules.len() > 1 { &classes } else { own };
                let about = "The classes of all the rules that apply here are sought in the same text.";
                (about.to_owned(), vec![format!("count({due}) > 0")], classes)
            }
        };
        let edited = self.at_site(&Editing { edit, classes, scope });
        let side = usize::from(member.direction == Direction::Egress);
        let before = self.last_edits[side].take().unwrap_or_else(|| original(member.direction).to_owned());
        let name =
            self.name(&format!("{} after {stem}{}", ["args", "payload"][side], distinction(member, rule)));
        body.extend([format!("before := {before}(call)"), format!("edit := {edited}")]);
        let after = match edit.site {
            Site::Payload => "applied(before, edit)".to_owned(),
            Site::Args(_) | Site::Results(_) => {
                format!("applied_or_refused(before, edit, {})", string(step.refusal(refusal)))
            }
        };
        self.rules.insert(
            place,
            format!("{}{name}(call) := {after} if {} else := {before}(call)", comment(&about), block(&body)),
        );
        self.last_edits[side] = Some(name);
    }

    /// An expression that edits `before`.
    fn at_site(&mut self, editing: &Editing) -> String {
        match &editing.edit.site {
            Site::Payload => self.operation(editing, "before", "null"),
            Site::Args(path) => self.at(editing, path, "before"),
            Site::Results(path) => {
                let (place, starts) = (self.rules.len(), starts(std::slice::from_ref(path)));
                let edits = each_apart("record", "found", &self.at(editing, path, "record"));
                let name =
                    format!("{} {} in records", editing.scope.stem, path.first().map_or("", names::of_step));
                let edits = self.function(
                    &name,
                    &[("call", "call"), ("found", "found")],
                    &[Clause { value: Some(edits), body: Vec::new() }],
                    place,
                );
                format!(
                    "with_results(before, {starts}, {{place: {edits} | some place, found in result_records(before, {starts})}})"
                )
            }
        }
    }

    /// An expression that edits `root` at `path`, and adds the notice.
    fn at(&mut self, editing: &Editing, path: &[Step<String>], root: &str) -> String {
        let edited = self.below(editing, path, root, r#""""#);
        let notices = editing.edit.notice.iter();
        notices.fold(edited, |edited, (key, json)| {
            format!("with_notice({edited}, {}, {})", string(key), value(json))
        })
    }

    /// `label` is the key above `target`, which only a redaction asks for.
    fn below(&mut self, editing: &Editing, path: &[Step<String>], target: &str, label: &str) -> String {
        let Some((first, rest)) = path.split_first() else { return self.operation(editing, target, label) };
        let (place, inner) =
            (self.rules.len(), self.below(editing, rest, "child", "nearest_key([key], label)"));
        let targets = format!("targets(value, {})", step(first));
        let edits = match first {
            Step::Key(_) => format!("{{key: {inner} | some key, child in {targets}}}"),
            Step::Glob(_) | Step::Children | Step::Leaves | Step::Objects | Step::Names => {
                each_apart("child", &targets, &inner)
            }
        };
        let clause =
            Clause { value: Some(format!("put_back(value, {}, {edits})", step(first))), body: Vec::new() };
        let name =
            format!("{} {} at {}", editing.scope.stem, verb(&editing.edit.operation), names::of_step(first));
        self.function(&name, &[("call", "call"), ("value", target), ("label", label)], &[clause], place)
    }

    fn operation(&mut self, Editing { edit, classes, scope }: &Editing, target: &str, label: &str) -> String {
        match &edit.operation {
            Operation::Set(json) => format!("forced({target}, {})", value(json)),
            Operation::Default(json) => format!("defaulted({target}, {})", value(json)),
            Operation::Copy { source, is_default } => {
                let source = self.converted(&source.select, &source.conversions, *scope);
                format!("{}({target}, {source})", if *is_default { "copied_if_absent" } else { "copied" })
            }
            Operation::ClampTime(bounds) => {
                let moments =
                    [("earliest", bounds.earliest), ("latest", bounds.latest), ("default", bounds.default)];
                let moments =
                    moments.into_iter().filter_map(|(key, moment)| Some((key, string(&time::text(moment?)))));
                let forms = ("forms", list(bounds.forms.iter().map(|form| string(form.name()))));
                let bounds =
                    self.constant(&format!("{} bounds", scope.stem), tall_object(moments.chain([forms])));
                format!("clamped_time({target}, {bounds})")
            }
            Operation::Remove => format!("removal({target})"),
            Operation::DropNonText => format!("text_only({target})"),
            Operation::DropStructured => format!("unstructured({target})"),
            Operation::Truncate(max) => format!("truncated({target}, {max})"),
            Operation::Clamp { min, max, invalid } => {
                let min =
                    min.iter().flat_map(|(min, below)| [("min", min.clone()), ("below", below.clone())]);
                let bounds =
                    min.chain(max.clone().map(|max| ("max", max))).chain([("invalid", invalid.clone())]);
                format!("clamped({target}, {})", object(bounds))
            }
            Operation::Wrap { before, after, empty, tail, quoting, claims } => {
                let optional = [
                    empty.as_ref().map(|empty| ("empty", string(empty))),
                    tail.as_ref().map(|tail| ("tail", capturing(tail))),
                ];
                let template = [
                    ("before", string(before)),
                    ("after", string(after)),
                    ("quoting", string(quoting.name())),
                ]
                .into_iter()
                .chain(optional.into_iter().flatten());
                let template = self.constant(&format!("{} template", scope.stem), tall_object(template));
                let mut source =
                    |Source { select, conversions }: &Source| self.converted(select, conversions, *scope);
                match Vec::from_iter(
                    claims.iter().map(|(placeholder, claim)| (&**placeholder, source(claim))),
                ) {
                    claims if claims.is_empty() => format!("wrapped({target}, {template})"),
                    claims => format!("wrapped_with_claims({target}, {template}, {})", object(claims)),
                }
            }
            Operation::Filter { split, drops } => {
                let split = split.as_ref().map_or("{}".to_owned(), |split| {
                    object([("at", piece_pattern(split)), ("joiner", string(split.joiner()))])
                });
                let (place, test) = (self.rules.len(), self.expression(drops, *scope));
                let member = if drops.reads_member() { "member" } else { "_" };
                let dropped = format!(
                    "dropped := {{spelling | some spelling, {member} in candidates(value, {split}); {test}}}"
                );
                let clause =
                    Clause { value: Some(format!("filtered(value, {split}, dropped)")), body: vec![dropped] };
                self.function(
                    &format!("{} filtered", scope.stem),
                    &[("call", "call"), ("value", target)],
                    &[clause],
                    place,
                )
            }
            Operation::Redact(_) => format!("redacted({target}, {label}, {classes})"),
        }
    }
}

fn verb(operation: &Operation) -> &'static str {
    match operation {
        Operation::Set(_) | Operation::Copy { is_default: false, .. } => "set",
        Operation::Default(_) | Operation::Copy { is_default: true, .. } => "default",
        Operation::Remove => "remove",
        Operation::Clamp { .. } | Operation::ClampTime(_) => "clamp",
        Operation::Truncate(_) => "truncate",
        Operation::Filter { .. } => "filter",
        Operation::Wrap { .. } => "wrap",
        Operation::Redact(_) => "redact",
        Operation::DropNonText => "drop blocks",
        Operation::DropStructured => "drop structure",
    }
}

/// What tells this edit from the others that the same rule of the spec became.
fn distinction(member: &Member, rule: &Rule) -> String {
    fn path(edit: &Edit) -> &[Step<String>] {
        match &edit.site {
            Site::Args(path) | Site::Results(path) => path,
            Site::Payload => &[],
        }
    }
    let edits = || member.rules.iter().filter(|other| other.id == rule.id).filter_map(Rule::edit);
    rule.edit().filter(|_| edits().count() > 1).map_or(String::new(), |edit| {
        let own = path(edit);
        let ends_alike = edits().any(|other| path(other) != own && path(other).last() == own.last());
        let named = if ends_alike { own } else { &own[own.len().saturating_sub(1)..] };
        format!(" {} {}", verb(&edit.operation), Vec::from_iter(named.iter().map(names::of_step)).join(" "))
    })
}
