//! Writes the selection, conversion and testing of values.

use gatewright_eval::time;
use gatewright_policy::re2::escape;
use gatewright_policy::{
    Bounded, Conversion, Operand, Path, Reading, Root, Select, Side, Sql, Step, Test, Values,
};

use super::syntax::{
    block, capturing, list, literal, object, piece_pattern, set, string, tall_list, tall_object, tall_set,
};
use super::writer::{Clause, Scope, Writer};
use super::{library, names};

/// A step of a path, as the library reads it.
pub(super) fn step(step: &Step<String>) -> String {
    let glob = |glob: &str| {
        literal(&format!("(?s)^{}$", glob.split('*').map(escape).collect::<Vec<_>>().join(".*")))
    };
    match step {
        Step::Key(key) => string(key),
        Step::Glob(key) => {
            object([("any_case", glob(&gatewright_eval::text::lower(key))), ("exact", glob(key))])
        }
        Step::Children => r#"["*"]"#.to_owned(),
        Step::Leaves => r#"["leaves"]"#.to_owned(),
        Step::Objects => r#"["objects"]"#.to_owned(),
        Step::Names => r#"["names"]"#.to_owned(),
    }
}

/// The first step of each path, which tells the library how to read a response.
pub(super) fn starts(paths: &[Path]) -> String {
    let start = |path: &Path| path.first().map_or_else(|| r#"["whole"]"#.to_owned(), step);
    list(paths.iter().map(start).collect::<indexmap::IndexSet<_>>())
}

fn bounded(Bounded { side, texts, rest }: &Bounded) -> String {
    let key = match side {
        Side::Start => "starts",
        Side::End => "endings",
        Side::Anywhere => "parts",
    };
    tall_object([(key, tall_set(texts)), ("rest", literal(rest.as_ref().map_or("^", |rest| rest.source())))])
}

fn guard(Sql { dialects, kinds, functions, tables }: &Sql) -> String {
    let kinds: Vec<_> = kinds.iter().map(|kind| kind.keyword().to_owned()).collect();
    let members = [
        Some(("dialects", list(dialects.iter().copied().map(library::sql_dialect)))),
        Some(("allow", set(&kinds))),
        (!functions.is_empty()).then(|| ("functions", tall_set(functions))),
        tables.as_ref().map(|tables| ("tables", tall_set(tables))),
    ];
    tall_object(members.into_iter().flatten())
}

impl Writer {
    /// The arguments of `values_at` and `members_at`.
    pub(super) fn selection(&mut self, select: &Select, scope: Scope) -> String {
        let root = match select.root {
            Root::Member => "member".to_owned(),
            Root::Claims => format!("claims_root({})", scope.call),
            Root::Failure => format!("root(failure_of({}))", scope.call),
            Root::Args | Root::Results | Root::Texts => format!("args_root({})", scope.call),
        };
        let paths: Vec<_> = select.paths.iter().map(|path| list(path.iter().map(step))).collect();
        format!(
            "{root}, {}",
            if paths.len() == 1 {
                list(paths)
            } else {
                self.constant(&format!("{} {} paths", scope.stem, names::of_select(select)), tall_list(paths))
            }
        )
    }

    /// An expression for the selected items, converted.
    pub(super) fn converted(&mut self, select: &Select, conversions: &[Conversion], scope: Scope) -> String {
        let function = if select.stops_at_first { "first_values_at" } else { "values_at" };
        let selected = format!("{function}({})", self.selection(select, scope));
        conversions.iter().fold(selected, |items, conversion| {
            let (function, argument) = match conversion {
                Conversion::Trim => ("trimmed", None),
                Conversion::Lower => ("lowered", None),
                Conversion::LowerStrictly => ("lowered_strictly", None),
                Conversion::Name => ("as_names", None),
                Conversion::OneLine => ("on_one_line", None),
                Conversion::Time(forms) => {
                    ("as_times", Some(list(forms.iter().map(|form| string(form.name())))))
                }
                Conversion::Number => ("as_numbers", None),
                Conversion::Split(split) => ("in_pieces", Some(piece_pattern(split))),
                Conversion::WithWords => ("with_words", None),
                Conversion::Extract(regex) => ("extracted", Some(capturing(regex))),
                Conversion::EmailDomain => ("email_domains", None),
                Conversion::UrlHost => ("url_hosts", None),
                Conversion::WithNormalForms => ("with_normal_forms", None),
                Conversion::WithoutDetours => ("without_detours", None),
                Conversion::Path => ("resolved_paths", None),
                Conversion::FoldPath => ("folded_paths", None),
                Conversion::AbsolutePath => ("absolute_paths", None),
                Conversion::Replace(pairs) => {
                    ("with_replacements", Some(object(pairs.iter().map(|(old, new)| (&**old, string(new))))))
                }
                Conversion::SqlComments => ("without_sql_comments", None),
                Conversion::Product(fields) => {
                    ("multiplied", Some(list(fields.iter().map(|field| string(field)))))
                }
                Conversion::Count => ("counted", None),
                Conversion::Sum => ("summed", None),
            };
            format!(
                "{function}({items}{})",
                argument.map_or(String::new(), |argument| format!(", {argument}"))
            )
        })
    }

    /// The tests on `item`. Each answers "yes", "no" or "unreadable".
    fn tests(&mut self, values: &Values, scope: Scope) -> Vec<String> {
        let restricts = values.reading == Reading::Any;
        let mut test = |test: &Test| {
            let wording = library::wording(test, restricts);
            let name = format!("{} {} {}", scope.stem, names::of_select(&values.select), wording.operand);
            let operand = match test.parts().1 {
                Operand::Values(texts)
                | Operand::Texts(texts)
                | Operand::Domains(texts)
                | Operand::Folders(texts) => self.constant(&name, tall_set(texts)),
                Operand::Patterns(regexes) => self.constant(
                    &name,
                    tall_list(regexes.iter().map(|regex| literal(regex.source())).collect()),
                ),
                Operand::Number(bound) => bound.to_owned(),
                Operand::Classes(classes) => self.class_list(&name, classes),
                Operand::Bounded(groups) => {
                    self.constant(&name, tall_list(groups.iter().map(bounded).collect()))
                }
                Operand::Moment(moment) => string(&time::text(moment)),
                Operand::Duration(length) => string(&time::duration_text(length)),
                Operand::Sql(sql) => self.constant(&name, guard(sql)),
                Operand::Source(_, source) => self.converted(&source.select, &source.conversions, scope),
            };
            let subject = if test.classes().is_empty() { "item.value" } else { "item" };
            format!(
                "{}({subject}, {operand}) {}",
                wording.function,
                if restricts { r#"!= "no""# } else { r#"== "yes""# }
            )
        };
        let tests: Vec<_> = values.tests.iter().map(&mut test).collect();
        if tests.is_empty() && !restricts { vec!["is_value(item.value)".to_owned()] } else { tests }
    }

    pub(super) fn value_statements(&mut self, values: &Values, scope: Scope) -> Vec<String> {
        let (items, tests) =
            (self.converted(&values.select, &values.conversions, scope), self.tests(values, scope));
        match values.reading {
            Reading::Any if tests.is_empty() => vec![format!("present({items}) != []")],
            Reading::Any => [vec![format!("some item in present({items})")], tests].concat(),
            Reading::Every => vec![
                format!("items := {items}"),
                "has_value(items)".to_owned(),
                format!("every item in demanded(items) {}", block(&tests)),
            ],
            Reading::EveryPresent => vec![format!("every item in present({items}) {}", block(&tests))],
        }
    }

    /// Statements that bind `value` to each text that a reason's `{value}` stands for.
    pub(super) fn offenders(&mut self, values: &Values, scope: Scope) -> Vec<String> {
        let (place, tests) = (self.rules.len(), self.tests(values, scope.in_function()));
        let name =
            format!("{} {} {}", scope.stem, names::of_select(&values.select), names::of_tests(&values.tests));
        let passes = (!tests.is_empty()).then(|| {
            self.function(&name, &[("call", scope.call), ("item", "item")], &[Clause::when(tests)], place)
        });
        let shown = match (passes, values.reading) {
            (None, _) => "shown_values(present(items))".to_owned(),
            (Some(passes), Reading::Any) => {
                format!("shown_values([item | some item in present(items); {passes}])")
            }
            (Some(passes), Reading::Every) => {
                format!("shown_failures(items, [item | some item in demanded(items); not {passes}])")
            }
            (Some(passes), Reading::EveryPresent) => {
                format!("shown_values([item | some item in present(items); not {passes}])")
            }
        };
        vec![
            format!("items := {}", self.converted(&values.select, &values.conversions, scope)),
            format!("some value in {shown}"),
        ]
    }
}
