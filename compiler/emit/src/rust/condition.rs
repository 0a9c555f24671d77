//! Writes conditions as Rust expressions.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::module::{Scope, Writer};
use super::syntax::{ident, millis, moment, number, tall_constant, variant};
use gatewright_policy::{
    Condition, Conversion, Operand, Path, Root, Schedule, Select, Source, Split, Sql, Step, Test, Values,
};

/// Longer lists stand at the end of their module.
const MAX_INLINE_TEXTS: usize = 8;

pub(super) fn steps(path: &Path) -> TokenStream {
    let steps = path.iter().map(|step| match step {
        Step::Key(key) => quote!(Step::Key(#key)),
        Step::Glob(glob) => quote!(Step::Glob(#glob)),
        Step::Children => quote!(Step::Children),
        Step::Leaves => quote!(Step::Leaves),
        Step::Objects => quote!(Step::Objects),
        Step::Names => quote!(Step::Names),
    });
    quote!(&[#(#steps),*])
}

pub(super) fn split(split: &Split<String>) -> TokenStream {
    match split {
        Split::At(separators) => quote!(Split::At(#separators)),
        Split::Recipients => quote!(Split::Recipients),
    }
}

impl Writer {
    pub(super) fn condition(&mut self, condition: &Condition, scope: &Scope) -> TokenStream {
        if self.is_per_member && !condition.reads_member() {
            let key = number(self.shared_tests);
            (self.is_per_member, self.shared_tests) = (false, self.shared_tests + 1);
            let test = self.condition(condition, scope);
            self.is_per_member = true;
            return quote!(call.once(#key, || #test));
        }
        let mut operands =
            |parts: &[Condition]| parts.iter().map(|part| self.operand(part, scope)).collect::<Vec<_>>();
        match condition {
            Condition::All(parts) => {
                let parts = operands(parts);
                quote!(#(#parts)&&*)
            }
            Condition::Any(parts) => {
                let parts = operands(parts);
                quote!(#(#parts)||*)
            }
            Condition::Not(inner) => {
                let inner = self.operand(inner, scope);
                quote!(!#inner)
            }
            Condition::Groups { groups, is_certain } => {
                let (identity, method) =
                    (self.identity(scope), ident(if *is_certain { "in_group" } else { "may_be_in_group" }));
                quote!(call.#method(&#identity, &[#(#groups),*]))
            }
            Condition::Before(time) => {
                let time = millis(*time);
                quote!(call.is_before(#time))
            }
            Condition::During { schedule: Schedule { zone, days, minutes: (from, to) }, is_certain } => {
                let (name, from, to) = (
                    self.constant(&format!("{} schedule", scope.stem)),
                    millis((*from).into()),
                    millis((*to).into()),
                );
                self.statics.push(quote!(const #name: Schedule<&str> = Schedule { zone: #zone, days: [#(#days),*], minutes: (#from, #to) };));
                let method = ident(if *is_certain { "is_during" } else { "may_be_during" });
                quote!(call.#method(&#name))
            }
            Condition::Values(values) => self.values(values, &ident("holds"), scope),
            Condition::Each { select, reading: own, body } => {
                let members = match select.root {
                    Root::Results => {
                        let paths = self.paths(&select.paths, scope);
                        quote!(call.results(#paths))
                    }
                    Root::Texts => quote!(call.texts()),
                    Root::Args | Root::Claims | Root::Member | Root::Failure => {
                        self.selection(select, "members", scope)
                    }
                };
                let (own, closure) = (variant(own), self.member_closure(body, scope));
                quote!(#members.each(#own, #closure))
            }
            Condition::HoldsMask(masks) => {
                let masks = self.pattern(&format!("{} masks", scope.stem), &masks.into());
                quote!(call.holds_mask(&#masks))
            }
            Condition::State(test) => self.state_test(test, scope),
            Condition::InTier { name, tools } => {
                let tools = self.matcher(tools, &Scope { stem: &format!("tier {name}"), ..*scope });
                quote!(call.is_to(&#tools))
            }
            Condition::UnreadableResults(paths) => {
                let paths = self.paths(paths, scope);
                quote!(call.results_are_unreadable(#paths))
            }
        }
    }

    /// A condition that can stand beside an operator.
    pub(super) fn operand(&mut self, condition: &Condition, scope: &Scope) -> TokenStream {
        let expression = self.condition(condition, scope);
        let is_call = self.is_per_member && !condition.reads_member();
        if !is_call && matches!(condition, Condition::All(_) | Condition::Any(_)) {
            quote!((#expression))
        } else {
            expression
        }
    }

    pub(super) fn member_closure(&mut self, body: &Condition, scope: &Scope) -> TokenStream {
        let was_per_member = std::mem::replace(&mut self.is_per_member, true);
        let (member, body) =
            (if body.reads_member() { quote!(member) } else { quote!(_) }, self.condition(body, scope));
        self.is_per_member = was_per_member;
        quote!(|#member| #body)
    }

    fn identity(&mut self, scope: &Scope) -> Ident {
        let identity = &scope.member.identity;
        if let Some((_, name)) = self.identities.iter().find(|(known, _)| known == identity) {
            return name.clone();
        }
        let (name, gatewright_eval::Identity { claim, ignore_case, single_string }) =
            (self.constant("identity"), identity);
        self.statics.push(quote!(const #name: Identity<&[&str]> = Identity { claim: &[#(#claim),*], ignore_case: #ignore_case, single_string: #single_string };));
        self.identities.push((identity.clone(), name.clone()));
        name
    }

    fn paths(&mut self, paths: &[Path], scope: &Scope) -> Ident {
        let (name, paths) = (self.constant(&format!("{} paths", scope.stem)), paths.iter().map(steps));
        self.statics.push(quote!(const #name: &[&[Step]] = &[#(#paths),*];));
        name
    }

    fn selection(&mut self, select: &Select, method: &str, scope: &Scope) -> TokenStream {
        let (name, method) = (self.paths(&select.paths, scope), ident(method));
        match select.root {
            Root::Claims => quote!(call.claims().#method(#name)),
            Root::Failure => quote!(call.failure().#method(#name)),
            Root::Member => quote!(member.#method(#name)),
            Root::Args | Root::Results | Root::Texts => quote!(call.args().#method(#name)),
        }
    }

    pub(super) fn converted(
        &mut self,
        select: &Select,
        conversions: &[Conversion],
        scope: &Scope,
    ) -> TokenStream {
        let selection = self.selection(select, if select.stops_at_first { "first" } else { "select" }, scope);
        let conversions: Vec<_> =
            conversions.iter().map(|conversion| self.conversion(conversion, scope)).collect();
        quote!(#selection #(.#conversions)*)
    }

    /// A call of `method`, which is `holds` or `offenders`, on the converted values.
    pub(super) fn values(&mut self, values: &Values, method: &Ident, scope: &Scope) -> TokenStream {
        let selection = self.converted(&values.select, &values.conversions, scope);
        let mut operands = Vec::new();
        let tests: Vec<_> = values.tests.iter().map(|test| self.test(test, &mut operands, scope)).collect();
        let test = match (tests.is_empty(), operands.is_empty()) {
            (true, _) => quote!(|_| true),
            (false, true) => quote!(|value| #(#tests)&&*),
            (false, false) => quote!({ #(#operands)* move |value| #(#tests)&&* }),
        };
        let own = variant(&values.reading);
        quote!(#selection.#method(#own, #test))
    }

    /// An expression for the values of `source`. Those that are the same for every member are selected once.
    fn operands(&mut self, source: &Source, scope: &Scope) -> TokenStream {
        let selection = self.converted(&source.select, &source.conversions, scope);
        if !self.is_per_member || source.select.root == Root::Member {
            return quote!(#selection.operands());
        }
        self.shared_tests += 1;
        let key = number(self.shared_tests - 1);
        quote!(call.operands(#key, || #selection))
    }

    /// An expression for a slice of these texts.
    fn slice(&mut self, texts: &[String], scope: &Scope) -> TokenStream {
        if texts.len() <= MAX_INLINE_TEXTS {
            return quote!(&[#(#texts),*]);
        }
        let name = self.constant(&format!("{} members", scope.stem));
        self.long_lists += &tall_constant(&name, texts);
        quote!(#name)
    }

    fn texts(&mut self, texts: &[String], scope: &Scope) -> Ident {
        let (name, texts) = (self.constant(&format!("{} list", scope.stem)), self.slice(texts, scope));
        self.statics.push(quote!(static #name: LazyLock<Texts> = LazyLock::new(|| Texts::new(#texts));));
        name
    }

    fn guard(&mut self, Sql { dialects, kinds, functions, tables }: &Sql, scope: &Scope) -> Ident {
        let (dialects, kinds, functions) =
            (dialects.iter().map(variant), kinds.iter().map(variant), self.slice(functions, scope));
        let tables = super::edit::optional(tables.as_ref().map(|tables| self.slice(tables, scope)));
        let name = self.constant(&format!("{} guard", scope.stem));
        let guard = quote!(Guard::new::<&str>(&[#(#dialects),*], &[#(#kinds),*], #functions, #tables));
        self.statics.push(quote!(static #name: LazyLock<Guard> = LazyLock::new(|| #guard);));
        name
    }

    fn conversion(&mut self, conversion: &Conversion, scope: &Scope) -> TokenStream {
        match conversion {
            Conversion::Trim => quote!(trim()),
            Conversion::Lower => quote!(lower()),
            Conversion::LowerStrictly => quote!(lower_strictly()),
            Conversion::Name => quote!(name()),
            Conversion::OneLine => quote!(one_line()),
            Conversion::Time(forms) => {
                let forms = forms.iter().map(variant);
                quote!(time(&[#(#forms),*], call.now()))
            }
            Conversion::Number => quote!(number()),
            Conversion::Split(how) => {
                let how = split(how);
                quote!(split(#how))
            }
            Conversion::WithWords => quote!(with_words()),
            Conversion::Extract(regex) => {
                let pattern = self.pattern(&format!("{} extract", scope.stem), &(&regex.node()).into());
                quote!(extract(&#pattern))
            }
            Conversion::Replace(pairs) => {
                let pairs = pairs.iter().map(|(old, new)| quote!((#old, #new)));
                quote!(replace(&[#(#pairs),*]))
            }
            Conversion::EmailDomain => quote!(email_domain()),
            Conversion::UrlHost => quote!(url_host()),
            Conversion::WithNormalForms => quote!(with_normal_forms()),
            Conversion::WithoutDetours => quote!(without_detours()),
            Conversion::FoldPath => quote!(fold_path()),
            Conversion::AbsolutePath => quote!(absolute_path()),
            Conversion::Path => quote!(path()),
            Conversion::SqlComments => quote!(sql_comments()),
            Conversion::Product([a, b]) => quote!(product([#a, #b])),
            Conversion::Count => quote!(count()),
            Conversion::Sum => quote!(sum()),
        }
    }

    /// Adds to `statements` what must be worked out before the values are tested.
    fn test(&mut self, test: &Test, statements: &mut Vec<TokenStream>, scope: &Scope) -> TokenStream {
        let (name, operand) = test.parts();
        let operand = match operand {
            Operand::Values(texts)
            | Operand::Texts(texts)
            | Operand::Domains(texts)
            | Operand::Folders(texts) => {
                let texts = self.texts(texts, scope);
                quote!(&#texts)
            }
            Operand::Bounded(groups) => {
                let groups = groups.iter().map(|group| {
                    let (side, texts) = (variant(&group.side), self.texts(&group.texts, scope));
                    let rest = group
                        .rest
                        .as_ref()
                        .map(|rest| self.pattern(&format!("{} rest", scope.stem), &rest.node().into()));
                    let rest = super::edit::optional(rest.map(|rest| quote!(&#rest)));
                    quote!((#side, &*#texts, #rest))
                });
                quote!([#(#groups),*])
            }
            Operand::Moment(own) => {
                let own = moment(own);
                quote!(#own, call.now())
            }
            Operand::Duration(length) => {
                let length = millis(length);
                quote!(#length, call.now())
            }
            Operand::Sql(sql) => {
                let guard = self.guard(sql, scope);
                quote!(&#guard)
            }
            Operand::Source(comparison, source) => {
                let (name, operands) =
                    (ident(&format!("{comparison:?}_operands").to_lowercase()), self.operands(source, scope));
                statements.push(quote!(let #name = #operands;));
                let comparison = variant(&comparison);
                quote!(#comparison, &#name)
            }
            Operand::Patterns(regexes) => {
                let name = format!("{} pattern", scope.stem);
                let patterns = regexes.iter().map(|regex| self.pattern(&name, &(&regex.node()).into()));
                quote!([#(&#patterns),*])
            }
            Operand::Number(bound) => quote!(#bound),
            Operand::Classes(classes) => {
                let redactor = self.redactor(&[classes], scope);
                quote!(&#redactor)
            }
        };
        let method = ident(name);
        quote!(value.#method(#operand))
    }
}
