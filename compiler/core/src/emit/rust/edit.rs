//! Writes edits, and the redactors that they use.

use gatewright_eval::redact::Mask;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::condition::steps;
use super::module::{Scope, Writer, direction};
use super::syntax::{doc, ident, number, pattern};
use crate::ir::{Edit, Operation, Pass, Path, Redaction, Site, Stage};

fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

impl Writer {
    pub(super) fn edit(&mut self, edit: &Edit, refusal: &str, scope: &Scope) -> TokenStream {
        let closure = match (&edit.site, &edit.operation) {
            (Site::Payload, Operation::Redact(redaction)) => {
                let redactor = self.redactor(redaction, scope);
                quote!(|payload| payload.redact_payload(&#redactor))
            }
            (Site::Results(path), _) => {
                let in_block = self.at(&ident("block"), path, edit, scope);
                quote!(|payload| payload.each_result(&|block| #in_block))
            }
            (Site::Args(path), _) => {
                let edited = self.at(&ident("args"), path, edit, scope);
                quote!(|args| #edited)
            }
            (Site::Payload, operation) => {
                let operation = self.operation(operation, scope);
                quote!(|payload| payload.#operation)
            }
        };
        let own_direction = direction(scope.member.direction);
        quote!(verdict.edit(#own_direction, #refusal, #closure);)
    }

    fn at(&mut self, root: &Ident, path: &Path, edit: &Edit, scope: &Scope) -> TokenStream {
        let operation = self.operation(&edit.operation, scope);
        let notices = edit.notice.iter().map(|(key, value)| quote!(.with_notice(#key, #value)));
        if path.is_empty() {
            return quote!(#root.#operation #(#notices)*);
        }
        let (name, steps) = (self.constant(&format!("{} path", scope.stem)), steps(path));
        self.statics.push(quote!(const #name: &[Step] = #steps;));
        let closure = if matches!(edit.operation, Operation::Remove) {
            quote!(Target::remove)
        } else {
            quote!(|value| value.#operation)
        };
        quote!(#root.at(#name, &#closure) #(#notices)*)
    }

    fn operation(&mut self, operation: &Operation, scope: &Scope) -> TokenStream {
        let text = |text: &Option<String>| optional(text.as_ref().map(|text| quote!(#text)));
        match operation {
            Operation::Set(json) => quote!(set(#json)),
            Operation::Default(json) => quote!(default(#json)),
            Operation::Remove => quote!(remove()),
            Operation::DropNonText => quote!(drop_non_text()),
            Operation::DropStructured => quote!(drop_structured()),
            Operation::Clamp { min, max, invalid } => {
                let (min, max) =
                    (optional(min.as_ref().map(|(min, below)| quote!((#min, #below)))), text(max));
                quote!(clamp(#min, #max, #invalid))
            }
            Operation::Truncate(max) => {
                let max = number(*max);
                quote!(truncate(#max))
            }
            Operation::Filter { separators, drops } => {
                let (separators, drops) = (text(separators), self.member_closure(drops, scope));
                quote!(filter(#separators, #drops))
            }
            Operation::Wrap { before, after, empty, tail } => {
                let tail =
                    tail.as_ref().map(|tail| self.pattern(&format!("{} tail", scope.stem), &tail.pattern));
                let (empty, tail) = (text(empty), optional(tail.map(|tail| quote!(&#tail))));
                quote!(wrap(&Wrap { before: #before, after: #after, empty: #empty, tail: #tail }))
            }
            Operation::Redact(redaction) => {
                let redactor = self.redactor(redaction, scope);
                quote!(redact(&#redactor))
            }
        }
    }

    pub(super) fn redactor(&mut self, redaction: &Redaction, scope: &Scope) -> Ident {
        if let Some(name) = self.redactors.get(&std::ptr::from_ref(redaction)) {
            return name.clone();
        }
        let name = self.constant(&format!("{} redactor", scope.stem));
        self.redactors.insert(redaction, name.clone());
        let first_static = self.statics.len();
        let stages: Vec<_> = redaction.stages.iter().map(|stage| self.stage(stage)).collect();
        let redactor = quote!(Redactor::new(Vec::from([#(#stages),*])));
        self.statics
            .insert(first_static, quote!(static #name: LazyLock<Redactor> = LazyLock::new(|| #redactor);));
        name
    }

    fn stage(&mut self, stage: &Stage) -> TokenStream {
        let passes: Vec<_> = stage.passes.iter().map(|pass| self.pass(pass)).collect();
        let mend = ident(&format!("{:?}", stage.mend));
        let hiding = stage
            .hidden
            .as_ref()
            .map(|(keys, token)| (pattern(&keys.pattern), token))
            .map(|(keys, token)| quote!(.hiding(#keys, #token)));
        quote!(Stage::new(Vec::from([#(#passes()),*]), Mend::#mend) #hiding)
    }

    /// Writes a function that makes the pass, and returns its name.
    fn pass(&mut self, pass: &Pass) -> Ident {
        let mask = match &pass.mask {
            Mask::Token(token) => quote!(Mask::Token(#token.into())),
            Mask::Keep { first, last } => {
                let (first, last) = (number(*first), number(*last));
                quote!(Mask::Keep { first: #first, last: #last })
            }
        };
        let options = [
            ("within", pass.scope.as_ref().map(|scope| pattern(&scope.whole.pattern))),
            ("under_key", pass.key.as_ref().map(|key| pattern(&key.pattern))),
            ("except", pass.except.as_ref().map(|except| pattern(&except.pattern))),
            (
                "in_pieces",
                pass.pieces
                    .as_ref()
                    .map(|pieces| (pattern(&pieces.start.pattern), number(pieces.most_words)))
                    .map(|(start, words)| quote!(#start, #words)),
            ),
            (
                "checked",
                pass.check.map(|check| ident(&format!("{check:?}"))).map(|check| quote!(Check::#check)),
            ),
        ];
        let (methods, arguments): (Vec<_>, Vec<_>) =
            options.into_iter().filter_map(|(method, argument)| Some((ident(method), argument?))).unzip();
        let name = ident(&self.names.name(&format!("pass {}", pass.name)));
        let (about, own) = (doc(&pass.about), pattern(&pass.pattern.pattern));
        self.statics
            .push(quote!(#about fn #name() -> Pass { Pass::new(#own, #mask) #(.#methods(#arguments))* }));
        name
    }
}
