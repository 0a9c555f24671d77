//! Writes approvals, limits and marks.

use gatewright_policy::{Approver, Hold, Identity, Limit, Record, Rule, StateTest, Window};
use proc_macro2::TokenStream;
use quote::quote;

use super::module::{Scope, Writer, reason_parts};
use super::syntax::{doc, ident, millis};

impl Writer {
    pub(super) fn state_test(&mut self, test: &StateTest, scope: &Scope) -> TokenStream {
        match test {
            StateTest::Known => quote!(call.has_state()),
            StateTest::Marked { mark, is_certain } => {
                let (keys, method) =
                    (mark.keys(), ident(if *is_certain { "is_marked" } else { "may_be_marked" }));
                quote!(call.#method(&[#(#keys),*]))
            }
            StateTest::Exceeds(limit) => {
                let counted = self.counted(limit, scope);
                quote!(call.retry(#counted).is_some())
            }
        }
    }

    /// Arguments for the window, and for what the call adds to it.
    pub(super) fn counted(&mut self, limit: &Limit, scope: &Scope) -> TokenStream {
        if let Some(known) = self.limits.get(limit) {
            return known.clone();
        }
        let (window, Window { key, max, length }) =
            (self.constant(&format!("{} window", scope.stem)), &limit.window);
        let (max, length) = (millis(*max), millis(*length));
        self.statics
            .push(quote!(const #window: Window<&str> = Window { key: #key, max: #max, length: #length };));
        let amount = limit.total().map_or(quote!(Some(1)), |total| {
            let name = ident(&self.names.name(&format!("{} amount", scope.stem)));
            let is_taken = self.condition(&limit.takes_amount(), scope);
            let total = self.converted(&total.select, &total.conversions, scope);
            let about = doc("What the call adds to the sum, in millionths.");
            self.statics.push(quote!(#about fn #name(call: &Call) -> Option<i64> { #total.millionths().filter(|_| #is_taken) }));
            quote!(#name(call))
        });
        self.limits.entry(limit.clone()).or_insert(quote!(&#window, #amount)).clone()
    }

    pub(super) fn record(&mut self, record: &Record, scope: &Scope) -> TokenStream {
        match record {
            Record::Mark { mark, length } => {
                let (key, length) = (mark.key(), millis(*length));
                quote!(verdict.mark(#key, #length);)
            }
            Record::Count(limit) => {
                let counted = self.counted(limit, scope);
                quote!(verdict.count(#counted);)
            }
        }
    }
}

pub(super) fn hold(rule: &Rule, Hold { by, expires_in, reason }: &Hold) -> TokenStream {
    let by = match by {
        Approver::Caller => quote!(Approver::Caller),
        Approver::Groups { groups, identity: Identity { claim, ignore_case, single_string } } => quote! {
            Approver::Groups {
                groups: Vec::from([#(#groups.to_owned()),*]),
                identity: Identity { claim: Vec::from([#(#claim.to_owned()),*]), ignore_case: #ignore_case, single_string: #single_string },
            }
        },
    };
    let (id, expires_in, parts) =
        (rule.id.to_string(), millis(*expires_in), reason_parts(reason, &quote!(call.tool_name())));
    quote! {
        let reason = [#(#parts),*].concat();
        verdict.hold(Approval { rule: #id.to_owned(), by: #by, reason, expires_in: #expires_in });
    }
}
