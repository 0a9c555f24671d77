//! Writes edits.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::condition::{self, steps};
use super::module::{Scope, Writer, direction};
use super::syntax::{ident, moment, number, variant};
use gatewright_policy::{Edit, Operation, Path, Site, TimeBounds};

pub(super) fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

impl Writer {
    /// A statement that makes the edit. A redaction takes its classes from the variable `redaction`.
    pub(super) fn edit(&mut self, edit: &Edit, refusal: &str, scope: &Scope) -> TokenStream {
        let closure = match (&edit.site, &edit.operation) {
            (Site::Payload, Operation::Redact(_)) => quote!(|payload| payload.redact_payload(&redaction)),
            (Site::Results(path), _) => {
                let in_block = self.at(&ident("block"), path, edit, scope);
                let start = steps(&path.iter().take(1).cloned().collect());
                quote!(|payload| payload.each_result::<&str>(#start, &|block| #in_block))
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
            Operation::Copy { source, is_default } => {
                let (method, source) = (
                    ident(if *is_default { "default_from" } else { "set_from" }),
                    self.converted(&source.select, &source.conversions, scope),
                );
                quote!(#method(#source.only_json().as_deref()))
            }
            Operation::ClampTime(TimeBounds { forms, earliest, latest, default }) => {
                let [earliest, latest, default] =
                    [earliest, latest, default].map(|bound| optional(bound.map(moment)));
                let (name, forms) =
                    (self.constant(&format!("{} bounds", scope.stem)), forms.iter().map(variant));
                let bounds = quote!(TimeBounds { forms: &[#(#forms),*], earliest: #earliest, latest: #latest, default: #default });
                self.statics.push(quote!(const #name: TimeBounds<&[TimeForm]> = #bounds;));
                quote!(clamp_time(&#name, call.now()))
            }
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
            Operation::Filter { split, drops } => {
                let (split, drops) =
                    (optional(split.as_ref().map(condition::split)), self.member_closure(drops, scope));
                quote!(filter(#split, #drops))
            }
            Operation::Wrap { before, after, empty, tail, quoting, claims } => {
                let tail = tail
                    .as_ref()
                    .map(|tail| self.pattern(&format!("{} tail", scope.stem), &(&tail.node()).into()));
                let (empty, tail) = (text(empty), optional(tail.map(|tail| quote!(&#tail))));
                let claims = claims.iter().map(|(placeholder, source)| {
                    let claim = self.converted(&source.select, &source.conversions, scope);
                    quote!((#placeholder, #claim.only_text()))
                });
                let quoting = variant(quoting);
                quote!(wrap(&Wrap { before: #before, after: #after, empty: #empty, tail: #tail, quoting: #quoting, claims: &[#(#claims),*] }))
            }
            Operation::Redact(_) => quote!(redact(&redaction)),
        }
    }
}
