//! Values on which two edits may give different results.

use gatewright_eval::interpreter::Scalar;
use gatewright_eval::time;
use gatewright_policy::re2::print;
use gatewright_policy::{Class, Moment, Operation, Regex, Site};

use crate::engine::{Clash, Model, Step, Tree, Witness, class_samples, near};

/// The longest text that is made for a `truncate`.
const MAX_LENGTH: usize = 1 << 20;
/// How many other changed steps lend their values.
const MAX_LENDERS: usize = 8;
const QUERIES: [&str; 8] =
    ["a = 1", "", "a = 1 order by b", "a = 1 limit 1", "a = 1 group by b", "a = 1;", "a = 'b\\'", "a:\"b"];

/// A value to put at an edit's site.
pub struct Probe {
    site: Site,
    /// None for the member that the witness gives a filter.
    value: Option<Tree>,
}

impl Probe {
    /// The witness with the value in place of its own, and beside it.
    pub fn added_to(&self, witness: &Witness) -> Vec<Witness> {
        let member = witness.draft.member.clone();
        let values = self.value.clone().map_or_else(
            || member.into_iter().flat_map(|one| [Tree::List(vec![one.clone()]), one]).collect(),
            |one| vec![one],
        );
        let mut witnesses = Vec::new();
        for (value, clash) in
            values.iter().flat_map(|value| [(value.clone(), Clash::Replace), (value.clone(), Clash::Pool)])
        {
            let mut draft = witness.draft.clone();
            match &self.site {
                Site::Args(path) if path.is_empty() => {
                    draft.arguments.merge(Tree::object([("text", value)]), clash)
                }
                Site::Args(path) => draft.arguments.merge(value.at(path), clash),
                Site::Results(path) => match draft.results.first_mut() {
                    Some(result) => result.merge(value.at(path), clash),
                    None => draft.results.push(value.at(path)),
                },
                Site::Payload if clash == Clash::Replace => draft.prose.push(value),
                // A rule on results denies a response without JSON.
                Site::Payload => {
                    draft.structured = Some(Tree::object([("text", value.clone()), ("x", Tree::empty())]));
                    draft.prose.push(value);
                }
            }
            witnesses.push(Witness::new(draft, witness.now));
        }
        witnesses.dedup();
        witnesses
    }
}

/// For one `class` of a redaction, or for the whole step. The `changed` steps at its site lend their values too.
pub fn for_step(model: &mut Model, step: &Step, class: Option<&Class>, changed: &[&Step]) -> Vec<Probe> {
    let site = &step.rewrite.edit.site;
    let beside =
        || changed.iter().copied().filter(|other| other.rewrite.edit.site == *site).take(MAX_LENDERS);
    let mut values = Vec::new();
    match class {
        Some(class) => {
            let versions = beside()
                .flat_map(|other| &other.rewrite.classes)
                .filter(|(own, _)| own.name == class.name && **own != *class);
            for (version, _) in versions {
                let found = [
                    only_in(model, &class.patterns, &version.patterns),
                    only_in(model, &version.except, &class.except),
                ]
                .concat();
                let label = class.labels.first().map(|label| format!("{label} ")).unwrap_or_default();
                values.extend(found.iter().map(|text| Tree::text(&format!("{label}{text}"))));
                values.extend(class_samples(version).iter().map(|text| Tree::text(text)));
            }
            values.extend(class_samples(class).iter().map(|text| Tree::text(text)));
        }
        None => values.extend(std::iter::once(step).chain(beside()).flat_map(for_operation)),
    }
    let values = values.into_iter().map(Some);
    std::iter::once(None).chain(values).map(|value| Probe { site: site.clone(), value }).collect()
}

/// For each of `patterns` that `others` lack, a text that it matches whole and they do not.
fn only_in(model: &mut Model, patterns: &[Regex], others: &[Regex]) -> Vec<String> {
    let whole = |regex: &Regex| format!("^(?:{})$", print::for_go(&regex.node().without_mask()));
    let barred: Vec<_> = others.iter().map(whole).collect();
    patterns
        .iter()
        .filter(|own| !others.contains(own))
        .filter_map(|own| model.text_matching(&whole(own), &barred))
        .collect()
}

fn for_operation(step: &Step) -> Vec<Tree> {
    let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(|text| Tree::text(text)));
    let mut values = match &step.rewrite.edit.operation {
        Operation::Clamp { min, max, .. } => {
            let bounds = min.iter().map(|(min, _)| min).chain(max);
            bounds
                .flat_map(|bound| near(bound))
                .chain([Scalar::Number("-1".to_owned())])
                .map(|number| Tree::from(&number))
                .collect()
        }
        Operation::ClampTime(_) => {
            let moments = [Moment::At(time::DAY * 400), Moment::At(time::DAY * 60_000), Moment::FromNow(0)]
                .map(time::text);
            texts(&[
                &moments[0],
                &moments[1],
                &moments[2],
                "1971-01-01",
                "2150-01-01",
                "100000000",
                "9000000000",
                "100000000000",
            ])
        }
        Operation::Truncate(max) => vec![Tree::text(&"x".repeat((*max).min(MAX_LENGTH) + 1))],
        Operation::Wrap { tail, .. } => {
            let tails = tail.iter().flat_map(|tail| {
                class_samples(&Class { patterns: vec![tail.clone()], ..Class::for_keys(Vec::new()) })
            });
            texts(&QUERIES)
                .into_iter()
                .chain(tails.map(|tail| Tree::text(&format!("a = 1 {tail} b"))))
                .collect()
        }
        Operation::Redact(_) => step
            .rewrite
            .classes
            .iter()
            .filter_map(|(class, _)| Some(Tree::text(class_samples(class).first()?)))
            .collect(),
        Operation::DropNonText => {
            vec![Tree::object([("type", Tree::text("image")), ("data", Tree::text("AA=="))])]
        }
        Operation::Filter { .. } => {
            vec![Tree::text("x,y;z"), Tree::List(vec![Tree::empty()]), Tree::List(texts(&["x"]))]
        }
        Operation::Set(_)
        | Operation::Default(_)
        | Operation::Copy { .. }
        | Operation::Remove
        | Operation::DropStructured => Vec::new(),
    };
    values.extend([Tree::text("x"), Tree::Raw("null".to_owned()), Tree::Raw("true".to_owned())]);
    values
}
