//! Writes one policy as a module: `evaluate`, and a function for each tier list and rule.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::syntax::{self, doc, ident, identifiers};
use crate::describe::one_line;
use crate::emit::{Namer, rule_summary, tier_summary};
use crate::ir::{
    Allow, Condition, Direction, Effect, Identity, Member, Part, Policy, Reason, Redaction, Rule,
};

/// What generated code may import, by module.
const IMPORTS: [(&str, &[&str]); 5] = [
    ("std::sync", &["LazyLock"]),
    ("gatewright_eval::edit", &["Target", "Wrap"]),
    ("gatewright_eval::redact", &["Check", "Mask", "Mend", "Pass", "Redactor", "Stage"]),
    ("gatewright_eval::value", &["Reading", "Step"]),
    (
        "gatewright_eval",
        &["Call", "Decision", "Direction", "Identity", "InputError", "Pattern", "Tool", "Verdict"],
    ),
];

/// Collects the items of one module.
#[derive(Default)]
pub(super) struct Writer {
    pub names: Namer,
    functions: Vec<TokenStream>,
    pub statics: Vec<TokenStream>,
    pub identities: Vec<(Identity, Ident)>,
    pub redactors: HashMap<*const Redaction, Ident>,
}

pub(super) struct Scope<'s> {
    pub member: &'s Member,
    /// The start of the names of its statics.
    pub stem: &'s str,
}

pub(super) fn direction(direction: Direction) -> TokenStream {
    match direction {
        Direction::Ingress => quote!(Direction::Ingress),
        Direction::Egress => quote!(Direction::Egress),
    }
}

pub(super) fn policy(policy: &Policy) -> String {
    let mut writer = Writer::default();
    let shortcut = policy.shortcut();
    // Each step is a call, with the direction that it needs and whether it needs a covered tool.
    let (mut denials, mut edits) = (Vec::new(), Vec::new());
    for (index, member) in policy.members.iter().enumerate() {
        let needs = (member.direction, shortcut.is_some_and(|shortcut| !shortcut.unbound.contains(&index)));
        denials.extend(writer.tiers(member).map(|step| (needs, step)));
        for rule in &member.rules {
            let steps = if matches!(rule.effect, Effect::Deny(_)) { &mut denials } else { &mut edits };
            steps.push((needs, writer.rule(member, rule)));
        }
    }
    // The order of denials does not matter, so those with the same needs share a test.
    denials.sort_by_key(|(needs, _)| *needs);
    denials.append(&mut edits);
    let blocks = denials.chunk_by(|a, b| a.0 == b.0).map(|steps| {
        let ((own_direction, is_bound), calls) = (steps[0].0, steps.iter().map(|(_, call)| call));
        let (own_direction, covered) = (direction(own_direction), is_bound.then(|| quote!(is_covered &&)));
        quote!(if #covered call.is(#own_direction) { #(#calls)* })
    });
    let mut steps = quote!(#(#blocks)*);
    if let Some(shortcut) = shortcut.filter(|_| identifiers(&steps).contains("is_covered")) {
        let covered = writer.pattern("covered tools", &shortcut.covered.pattern);
        steps = quote!(let is_covered = tools.iter().any(|tool| tool.may_match(&#covered)); #steps);
    }
    let tools = identifiers(&steps).contains("tools").then(|| quote!(let tools = call.tools();));
    let mutable = (!steps.is_empty()).then(|| quote!(mut));
    let (package, Writer { functions, statics, .. }) = (policy.package().join("."), writer);
    let items = quote! {
        /// The Rego package that gives the same decisions.
        pub const PACKAGE: &str = #package;

        /// Decides one gateway input. Treat an error as a denial.
        pub fn evaluate(input: &[u8]) -> Result<Decision, InputError> {
            let document = gatewright_eval::json::Document::parse(input)?;
            let call = Call::new(document.root());
            #tools
            let #mutable verdict = Verdict::new(&call);
            #steps
            Ok(verdict.decide())
        }

        #(#functions)*
        #(#statics)*
    };
    let used = identifiers(&items);
    let imports = IMPORTS.iter().filter_map(|(module, names)| {
        let (module, names): (_, Vec<_>) = (
            module.split("::").map(ident),
            names.iter().filter(|name| used.contains(**name)).map(|name| ident(name)).collect(),
        );
        (!names.is_empty()).then(|| quote!(use #(#module)::*::{#(#names),*};))
    });
    let mirrors = quote!(#![allow(clippy::nonminimal_bool, clippy::overly_complex_bool_expr, reason = "conditions mirror the spec")]);
    let about = format!("The policy `{}`: {}", policy.id(), one_line(&policy.title));
    syntax::file(about.trim_end(), quote!(#mirrors #(#imports)* #items))
}

/// Statements that deny for `reason`, given an expression for the tool's name.
fn denial(reason: &Reason, tool: &TokenStream) -> TokenStream {
    let parts: Vec<_> = reason
        .0
        .iter()
        .map(|part| match part {
            Part::Text(text) => quote!(#text),
            Part::Tool => quote!(&*#tool),
            Part::Value => quote!(&*value),
        })
        .collect();
    if let [Part::Text(text)] = &reason.0[..] {
        return quote!(verdict.deny(#text););
    }
    quote!(let reason = [#(#parts),*]; verdict.deny(reason.concat());)
}

impl Writer {
    /// Writes a function that takes what its body uses, and returns a call to it.
    fn function(&mut self, name: &str, about: &str, body: &TokenStream) -> TokenStream {
        let used = identifiers(body);
        let all = [
            ("call", quote!(call: &Call), quote!(&call)),
            ("tools", quote!(tools: &[Tool]), quote!(&tools)),
            ("verdict", quote!(verdict: &mut Verdict), quote!(&mut verdict)),
        ];
        let (parameters, arguments): (Vec<_>, Vec<_>) = all
            .into_iter()
            .filter(|(name, ..)| used.contains(*name))
            .map(|(_, parameter, argument)| (parameter, argument))
            .unzip();
        let (name, about) = (ident(name), doc(about));
        self.functions.push(quote!(#about fn #name(#(#parameters),*) { #body }));
        quote!(#name(#(#arguments),*);)
    }

    fn tiers(&mut self, member: &Member) -> Option<TokenStream> {
        let deny = |reason: &Reason| denial(reason, &quote!(tool.shown()));
        // A tier that only admits matters only if something after it denies.
        let last_refusal = member.tiers.iter().rposition(|tier| tier.allow != Allow::Everyone);
        let count = if member.otherwise.is_some() { member.tiers.len() } else { last_refusal? + 1 };
        let (mut steps, mut about) =
            (Vec::new(), "The first tier that decides for a name does so alone.".to_owned());
        for (index, tier) in member.tiers[..count].iter().enumerate() {
            let stem = self.names.name(&format!("tier {}", tier.name));
            let scope = Scope { member, stem: &stem };
            let has_next = index + 1 < count || member.otherwise.is_some();
            let is_allowed = match &tier.allow {
                Allow::Groups(groups) => Condition::Groups { groups: groups.clone(), is_certain: true },
                _ => Condition::ALWAYS,
            };
            if tier.allow != Allow::Everyone {
                let outsider = (tier.allow != Allow::Nobody).then(|| is_allowed.clone().negated());
                let refuses = self.condition(
                    &Condition::all(std::iter::once(tier.tools.wide.clone()).chain(outsider)),
                    &scope,
                );
                let (deny, next) = (deny(&tier.reason), has_next.then(|| quote!(continue;)));
                steps.push(quote!(if #refuses { #deny #next }));
            }
            if tier.allow != Allow::Nobody && has_next {
                let admits = self.condition(&Condition::all([tier.tools.narrow.clone(), is_allowed]), &scope);
                steps.push(quote!(if #admits { continue; }));
            }
            about += &format!(" {}", tier_summary(tier));
        }
        steps.extend(member.otherwise.as_ref().map(deny));
        let steps = quote!(#(#steps)*);
        let tool = if identifiers(&steps).contains("tool") { quote!(tool) } else { quote!(_) };
        let name = self.names.name("tiers");
        Some(self.function(&name, &about, &quote!(for #tool in tools { #steps })))
    }

    fn rule(&mut self, member: &Member, rule: &Rule) -> TokenStream {
        let stem = self.names.name(&format!("rule {}", rule.name));
        let scope = Scope { member, stem: &stem };
        let covers = rule
            .tools
            .as_ref()
            .map(|tools| self.condition(&tools.wide, &scope))
            .map(|covers| quote!(tools.iter().any(|tool| #covers)));
        let deny = denial(&rule.reason, &quote!(call.tool_name()));
        let (test, action) = match (&rule.effect, rule.shown_values()) {
            (_, Some(values)) => {
                let offenders = self.values(values, &ident("offenders"), &scope);
                (Condition::ALWAYS, quote!(for value in #offenders { #deny }))
            }
            (Effect::Deny(condition), None) => (condition.clone(), deny),
            (Effect::Edit(edit), None) => {
                (Condition::ALWAYS, self.edit(edit, &rule.reason.template(), &scope))
            }
        };
        let whole = Condition::all([rule.guard.clone(), test]);
        let parts = whole.conjuncts();
        let is_alone = parts.len() == 1 && covers.is_none();
        let mut tests = Vec::from_iter(covers);
        tests.extend(
            parts
                .iter()
                .map(|part| if is_alone { self.condition(part, &scope) } else { self.operand(part, &scope) }),
        );
        let body = if tests.is_empty() { action } else { quote!(if #(#tests)&&* { #action }) };
        self.function(&stem, &rule_summary(rule), &body)
    }

    /// A name for a static.
    pub(super) fn constant(&mut self, wanted: &str) -> Ident {
        ident(&self.names.name(wanted).to_ascii_uppercase())
    }

    pub(super) fn pattern(&mut self, wanted: &str, pattern: &gatewright_eval::Pattern) -> Ident {
        let (name, pattern) = (self.constant(wanted), syntax::pattern(pattern));
        self.statics.push(quote!(static #name: Pattern = #pattern;));
        name
    }
}
