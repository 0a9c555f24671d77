//! Writes one policy as a module: `evaluate`, and a function for each tier list and rule.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::syntax::{self, doc, ident, identifiers};
use crate::namer::Namer;
use crate::summary::{rule_summary, tier_summary};
use gatewright_core::describe::one_line;
use gatewright_core::{COMPANION, CompiledPolicy, Tier};
use gatewright_eval::edit::order::{self, EditStep};
use gatewright_eval::interpreter::Shortcut;
use gatewright_policy::{
    Action, Class, Condition, Direction, Identity, Member, Part, Policy, Reason, Rule, Scope as Covers,
    ToolList,
};

/// What generated code may import, by module.
const IMPORTS: [(&str, &[&str]); 5] = [
    ("std::sync", &["LazyLock"]),
    ("gatewright_eval::edit", &["Target", "Wrap"]),
    ("gatewright_eval::redact", &["Check", "Class", "Mask", "Redactor", "Regex", "Within"]),
    ("gatewright_eval::value", &["Reading", "Split", "Step"]),
    (
        "gatewright_eval",
        &[
            "Call",
            "Decision",
            "Direction",
            "Identity",
            "InputError",
            "NameKind",
            "Pattern",
            "Tool",
            "ToolList",
            "ToolMatcher",
            "Verdict",
        ],
    ),
];

/// Collects the items of one module.
#[derive(Default)]
pub(super) struct Writer {
    pub names: Namer,
    /// Whether the condition at hand is asked about each member of a list.
    pub is_per_member: bool,
    /// How many tests inside such conditions are the same for every member.
    pub shared_tests: usize,
    functions: Vec<TokenStream>,
    pub statics: Vec<TokenStream>,
    pub identities: Vec<(Identity<Vec<String>>, Ident)>,
    pub redactors: HashMap<Vec<Vec<Class>>, Ident>,
    pub classes: HashMap<Class, Ident>,
    matchers: HashMap<ToolList, Ident>,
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

pub fn policy(policy: &CompiledPolicy) -> String {
    let mut writer = Writer::default();
    let shortcut = Shortcut::of(policy);
    // Each step is a call, with the direction that it needs and whether it needs a covered tool.
    let mut denials = Vec::new();
    for (index, member) in policy.members.iter().enumerate() {
        let needs =
            (member.direction, shortcut.as_ref().is_some_and(|shortcut| !shortcut.unbound.contains(&index)));
        denials.extend(writer.first_match(member, policy.tiers(member)).map(|step| (needs, step)));
        let rules = member.rules.iter().filter(|rule| rule.denial().is_some());
        denials.extend(rules.map(|rule| (needs, writer.rule(member, rule))));
    }
    // The order of denials does not matter, so those with the same needs share a test.
    denials.sort_by_key(|(needs, _)| *needs);
    for step in order::steps(policy) {
        let (member, rule) = step.rules[0].of(policy);
        let needs = (member.direction, shortcut.as_ref().is_some_and(|shortcut| shortcut.binds(&step)));
        let is_alone = step.all_rules().count() == 1;
        denials.push((
            needs,
            if is_alone { writer.rule(member, rule) } else { writer.redactions(policy, &step) },
        ));
    }
    let blocks = denials.chunk_by(|a, b| a.0 == b.0).map(|steps| {
        let ((own_direction, is_bound), calls) = (steps[0].0, steps.iter().map(|(_, call)| call));
        let (own_direction, covered) = (direction(own_direction), is_bound.then(|| quote!(is_covered &&)));
        quote!(if #covered call.is(#own_direction) { #(#calls)* })
    });
    let mut steps = quote!(#(#blocks)*);
    if let Some(shortcut) = shortcut.filter(|_| identifiers(&steps).contains("is_covered")) {
        let covered = writer.pattern("covered tools", &shortcut.covered);
        steps = quote!(let is_covered = tools.iter().any(|tool| tool.may_match(&#covered)); #steps);
    }
    let tools = identifiers(&steps).contains("tools").then(|| quote!(let tools = call.tools();));
    let mutable = (!steps.is_empty()).then(|| quote!(mut));
    let (package, Writer { functions, statics, .. }) = (policy.package.join("."), writer);
    let inception = (policy.name == COMPANION).then(|| quote!(#[allow(clippy::module_inception)]));
    let companion = policy.companion.is_some().then(|| quote!(#inception pub mod companion;));
    let items = quote! {
        #companion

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

fn tool_list(ToolList { names, servers, prefixes, except }: &ToolList) -> TokenStream {
    let (kinds, names): (Vec<_>, Vec<_>) =
        names.iter().map(|(kind, name)| (ident(&format!("{kind:?}")), name)).unzip();
    let servers = (!servers.is_empty()).then(|| quote!(.servers(&[#(#servers),*])));
    let except = except.as_deref().map(tool_list).map(|except| quote!(.except(#except)));
    quote!(ToolList::new(&[#((NameKind::#kinds, #names)),*]) #servers .prefixes(&[#(#prefixes),*]) #except)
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

    fn first_match(&mut self, member: &Member, tiers: &[Tier]) -> Option<TokenStream> {
        let (last, earlier) = member.deciding_rules().split_last()?;
        let mut step = |rule: &Rule, next: Option<TokenStream>| {
            let stem = format!("tier {}", rule.id.name);
            let scope = Scope { member, stem: &stem };
            let method = ident(if rule.action == Action::Admit { "covers" } else { "may_cover" });
            let covers = rule.scope.tools().map(|tools| self.matcher(tools, &scope));
            let deny = rule.denial().map(|(_, reason)| denial(reason, &quote!(tool.shown())));
            self.guarded(
                covers.map(|tools| quote!(#tools.#method(tool))),
                &rule.when,
                quote!(#deny #next),
                &scope,
            )
        };
        let mut steps: TokenStream = earlier.iter().map(|rule| step(rule, Some(quote!(continue;)))).collect();
        steps.extend(step(last, None));
        let tool = if identifiers(&steps).contains("tool") { quote!(tool) } else { quote!(_) };
        let about = tiers
            .iter()
            .fold("The first tier that decides for a name does so alone.".to_owned(), |about, tier| {
                about + " " + &tier_summary(tier)
            });
        let name = self.names.name("tiers");
        Some(self.function(&name, &about, &quote!(for #tool in tools { #steps })))
    }

    fn rule(&mut self, member: &Member, rule: &Rule) -> TokenStream {
        let stem = self.names.name(&format!("rule {}", rule.id.name));
        let scope = Scope { member, stem: &stem };
        let covers = self.covers(rule, &scope);
        let (test, action) = match &rule.action {
            Action::Admit => (Condition::ALWAYS, quote!()),
            Action::Edit { edit, refusal } => {
                let classes = Some(rule.redacted_classes()).filter(|classes| !classes.is_empty());
                let redactor = classes.map(|classes| self.redactor(&[classes], &scope)).into_iter();
                let edit = self.edit(edit, refusal, &scope);
                (Condition::ALWAYS, quote!(#(let redaction = #redactor.all();)* #edit))
            }
            Action::Deny { condition, reason } => {
                let deny = denial(reason, &quote!(call.tool_name()));
                match rule.shown_values().map(|values| self.values(values, &ident("offenders"), &scope)) {
                    Some(offenders) => (Condition::ALWAYS, quote!(for value in #offenders { #deny })),
                    None => (condition.clone(), deny),
                }
            }
        };
        let body = self.guarded(covers, &Condition::all([rule.when.clone(), test]), action, &scope);
        self.function(&stem, &rule_summary(rule), &body)
    }

    /// A test that the call is in the rule's scope, unless every call is.
    fn covers(&mut self, rule: &Rule, scope: &Scope) -> Option<TokenStream> {
        match &rule.scope {
            Covers::Everything => None,
            Covers::PromptsAndResources => Some(quote!(tools.is_empty())),
            Covers::Tools(tools) => {
                let tools = self.matcher(tools, scope);
                Some(quote!(tools.iter().any(|tool| #tools.may_cover(tool))))
            }
        }
    }

    /// A redaction by the classes of several rules.
    fn redactions(&mut self, policy: &Policy, step: &EditStep) -> TokenStream {
        let rules: Vec<_> = step.all_rules().map(|index| index.of(policy)).collect();
        let applies = rules.iter().map(|(member, rule)| {
            let scope = Scope { member, stem: &format!("rule {}", rule.id.name) };
            let covers = self.covers(rule, &scope);
            self.tests(covers, &rule.when, &scope).unwrap_or(quote!(true))
        });
        let applies: Vec<_> = applies.collect();
        let (member, first) = rules[0];
        let stem = self.names.name(&format!("rule {}", first.id.name));
        let scope = Scope { member, stem: &stem };
        let redactor =
            self.redactor(&Vec::from_iter(rules.iter().map(|(_, rule)| rule.redacted_classes())), &scope);
        let edit = match &first.action {
            Action::Edit { edit, refusal } => Some(self.edit(edit, step.refusal(refusal), &scope)),
            Action::Admit | Action::Deny { .. } => None,
        };
        let is_due = if step.also.is_empty() { quote!(applies.contains(&true)) } else { quote!(applies[0]) };
        let body = quote! {
            let applies = [#(#applies),*];
            if #is_due { let redaction = #redactor.applying(&applies); #edit }
        };
        let about: Vec<_> = rules[..step.rules.len()].iter().map(|(_, rule)| rule_summary(rule)).collect();
        self.function(&stem, &about.join(" "), &body)
    }

    /// Whether the call is in scope and `condition` holds. None if that is always so.
    fn tests(
        &mut self,
        covers: Option<TokenStream>,
        condition: &Condition,
        scope: &Scope,
    ) -> Option<TokenStream> {
        let parts = condition.conjuncts();
        let is_alone = parts.len() == 1 && covers.is_none();
        let mut test = |part| if is_alone { self.condition(part, scope) } else { self.operand(part, scope) };
        let tests: Vec<_> = covers.into_iter().chain(parts.iter().map(&mut test)).collect();
        (!tests.is_empty()).then(|| quote!(#(#tests)&&*))
    }

    /// `action`, if the call is in scope and `condition` holds.
    fn guarded(
        &mut self,
        covers: Option<TokenStream>,
        condition: &Condition,
        action: TokenStream,
        scope: &Scope,
    ) -> TokenStream {
        self.tests(covers, condition, scope)
            .map_or_else(|| action.clone(), |tests| quote!(if #tests { #action }))
    }

    fn matcher(&mut self, tools: &ToolList, scope: &Scope) -> Ident {
        if let Some(name) = self.matchers.get(tools) {
            return name.clone();
        }
        let (name, list) = (self.constant(&format!("{} tools", scope.stem)), tool_list(tools));
        self.statics
            .push(quote!(static #name: LazyLock<ToolMatcher> = LazyLock::new(|| ToolMatcher::new(#list));));
        self.matchers.insert(tools.clone(), name.clone());
        name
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
