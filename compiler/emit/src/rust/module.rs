//! Writes one policy as a module: `evaluate`, and a function for each tier list and rule.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::syntax::{self, doc, ident, identifiers};
use crate::namer::Namer;
use crate::summary::{Summaries, tier_summary};
use gatewright_core::describe::one_line;
use gatewright_core::{COMPANION, CompiledPolicy, Tier};
use gatewright_eval::edit::order::{self, EditStep};
use gatewright_eval::interpreter::Shortcut;
use gatewright_policy::{
    Action, Class, Condition, Direction, Identity, Limit, Member, Mode, Part, Policy, Reason, Record, Rule,
    Scope as Covers, ToolList,
};

/// What generated code may import, by module.
const IMPORTS: [(&str, &[&str]); 6] = [
    ("std::sync", &["LazyLock"]),
    ("gatewright_eval::edit", &["Quoting", "Target", "TimeBounds", "Wrap"]),
    ("gatewright_eval::redact", &["Check", "Class", "Mask", "Redactor", "Regex", "Within"]),
    ("gatewright_eval::sql", &["Dialect", "Guard", "Statement"]),
    (
        "gatewright_eval::value",
        &["Comparison", "Moment", "Reading", "Schedule", "Side", "Split", "Step", "Texts", "TimeForm"],
    ),
    (
        "gatewright_eval",
        &[
            "Approval",
            "Approver",
            "Call",
            "Context",
            "Decision",
            "Direction",
            "Identity",
            "InputError",
            "Judgement",
            "Monitor",
            "NameKind",
            "Pattern",
            "Tool",
            "ToolList",
            "ToolMatcher",
            "Verdict",
            "Window",
        ],
    ),
];

/// Collects the items of one module.
#[derive(Default)]
pub(super) struct Writer {
    summaries: Summaries,
    pub names: Namer,
    /// Whether the condition at hand is asked about each member of a list.
    pub is_per_member: bool,
    /// How many tests inside such conditions are the same for every member.
    pub shared_tests: usize,
    /// The constants for long lists, as text.
    pub long_lists: String,
    functions: Vec<TokenStream>,
    pub statics: Vec<TokenStream>,
    pub identities: Vec<(Identity<Vec<String>>, Ident)>,
    pub redactors: HashMap<Vec<Vec<Class>>, Ident>,
    pub classes: HashMap<Class, Ident>,
    /// What [`counted`](Self::counted) has given.
    pub limits: HashMap<Limit, TokenStream>,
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
    let mut writer = Writer { summaries: Summaries::new(policy), ..Writer::default() };
    let shortcut = Shortcut::of(policy);
    // Each step is a call, with the direction that it needs and whether it needs a covered tool.
    let (mut denials, mut trials) = (Vec::new(), TokenStream::new());
    for (index, member) in policy.members.iter().enumerate() {
        let needs =
            (member.direction, shortcut.as_ref().is_some_and(|shortcut| !shortcut.unbound.contains(&index)));
        let tiers = writer.first_match(member, &policy.tiers(member));
        trials.extend(writer.monitored(member, &policy.tiers(member.all_enforced()), tiers.as_ref()));
        denials.extend(tiers.map(|function| (needs, function.call())));
        let rules = member.rules.iter().filter(|rule| rule.edit().is_none());
        denials.extend(rules.map(|rule| (needs, writer.rule(member, rule).call())));
    }
    // The order of denials does not matter, so those with the same needs share a test.
    denials.sort_by_key(|(needs, _)| *needs);
    for step in order::steps(policy) {
        let (member, rule) = step.rules[0].of(policy);
        let needs = (member.direction, shortcut.as_ref().is_some_and(|shortcut| shortcut.binds(&step)));
        let is_alone = step.all_rules().count() == 1;
        denials.push((
            needs,
            if is_alone { writer.rule(member, rule) } else { writer.redactions(policy, &step) }.call(),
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
    let mutable = (!steps.is_empty() || policy.records().next().is_some()).then(|| quote!(mut));
    let monitored = match (policy.monitors(), trials.is_empty()) {
        (false, _) => quote!(None),
        (true, true) => quote!(Some(Vec::new())),
        (true, false) => {
            steps.extend(quote!(let mut monitor = Monitor::new(&call); #trials));
            quote!(Some(monitor.finish()))
        }
    };
    let tools = identifiers(&steps).contains("tools").then(|| quote!(let tools = call.tools();));
    let (package, Writer { functions, statics, long_lists, .. }) = (policy.package.join("."), writer);
    let inception = (policy.name == COMPANION).then(|| quote!(#[allow(clippy::module_inception)]));
    let companion = policy.companion.is_some().then(|| quote!(#inception pub mod companion;));
    let items = quote! {
        #companion

        /// The Rego package that gives the same decisions.
        pub const PACKAGE: &str = #package;

        /// Decides one gateway input. Treat an error as a denial.
        pub fn evaluate(input: &[u8]) -> Result<Decision, InputError> {
            Ok(judge(input, Context::default())?.decision)
        }

        /// As [`evaluate`], with the host's clock, and with what any monitored rules would have done.
        pub fn judge(input: &[u8], context: Context) -> Result<Judgement, InputError> {
            let document = gatewright_eval::json::Document::parse(input)?;
            let call = Call::in_context(document.root(), context);
            #tools
            let #mutable verdict = Verdict::new(&call);
            #steps
            Ok(verdict.judgement(#monitored))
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
    syntax::file(about.trim_end(), quote!(#mirrors #(#imports)* #items)) + &long_lists
}

/// An expression for each part of `reason`, given one for the tool's name.
pub(super) fn reason_parts(reason: &Reason, tool: &TokenStream) -> Vec<TokenStream> {
    reason
        .0
        .iter()
        .map(|part| match part {
            Part::Text(text) => quote!(#text),
            Part::Tool => quote!(&*#tool),
            Part::Value => quote!(&*value),
            Part::Retry => quote!(&*retry),
        })
        .collect()
}

/// Statements that deny for `reason`, given an expression for the tool's name.
fn denial(reason: &Reason, tool: &TokenStream) -> TokenStream {
    let parts = reason_parts(reason, tool);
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

/// A function of the module, with the parameters that it takes.
struct Function {
    name: Ident,
    parameters: Vec<&'static str>,
}

impl Function {
    /// A statement that calls it from `judge`.
    fn call(&self) -> TokenStream {
        let call =
            self.call_with([quote!(&call), quote!(&tools), quote!(&mut verdict), quote!(&mut monitor)]);
        quote!(#call;)
    }

    /// `all` are the arguments for [`PARAMETERS`].
    fn call_with(&self, all: [TokenStream; 4]) -> TokenStream {
        let arguments =
            PARAMETERS.iter().zip(all).filter(|(name, _)| self.parameters.contains(name)).map(|(_, own)| own);
        let name = &self.name;
        quote!(#name(#(#arguments),*))
    }
}

const PARAMETERS: [&str; 4] = ["call", "tools", "verdict", "monitor"];

impl Writer {
    /// Writes a function that takes what its body uses.
    fn function(&mut self, name: &str, about: &str, body: &TokenStream) -> Function {
        let used = identifiers(body);
        // A monitor hands each closure a verdict of its own.
        let takes = |name: &str| used.contains(name) && !(name == "verdict" && used.contains("monitor"));
        let function = Function {
            name: ident(name),
            parameters: PARAMETERS.into_iter().filter(|name| takes(name)).collect(),
        };
        let head = function.call_with([
            quote!(call: &Call),
            quote!(tools: &[Tool]),
            quote!(verdict: &mut Verdict),
            quote!(monitor: &mut Monitor),
        ]);
        let about = doc(about);
        self.functions.push(quote!(#about fn #head { #body }));
        function
    }

    /// A statement that tries the member's monitored tiers and rules. `enforced` is the function for its other tiers.
    fn monitored(
        &mut self,
        member: &Member,
        tiers: &[&Tier],
        enforced: Option<&Function>,
    ) -> Option<TokenStream> {
        let whole = member.if_enforced.as_deref()?;
        let last = whole.first_match.iter().rposition(|rule| rule.mode == Mode::Monitor);
        let mut steps = last.and_then(|last| {
            let about = "What the monitored tiers would do.";
            let function = self.tier_loop(
                "monitored tiers",
                about,
                whole,
                tiers,
                &whole.first_match[..=last],
                &|rule| {
                    let id = rule.id.to_string();
                    match (rule.mode, rule.denial()) {
                        (Mode::Enforce, _) => None,
                        (Mode::Monitor, Some((_, reason))) => {
                            let deny = denial(reason, &quote!(tool.shown()));
                            Some(quote!(monitor.rule(#id, |verdict| { #deny });))
                        }
                        (Mode::Monitor, None) => {
                            let ask = enforced?.call_with([
                                quote!(call),
                                quote!(std::slice::from_ref(tool)),
                                quote!(verdict),
                                quote!(),
                            ]);
                            Some(quote!(monitor.grant(#id, |verdict| #ask);))
                        }
                    }
                },
            );
            function.map(|function| function.call())
        });
        for rule in whole.rules.iter().filter(|rule| rule.mode == Mode::Monitor) {
            let (id, function) = (rule.id.to_string(), self.rule(whole, rule));
            // What it must remember goes into the real verdict, under a key that no rule in force reads.
            steps.get_or_insert_default().extend(rule.record().map(|_| function.call()));
            if let Some(Record::Count(_)) = rule.record() {
                continue;
            }
            let ask = function.call_with([quote!(&call), quote!(&tools), quote!(verdict), quote!()]);
            let act = if function.parameters == ["verdict"] {
                function.name.into_token_stream()
            } else {
                quote!(|verdict| #ask)
            };
            steps.get_or_insert_default().extend(quote!(monitor.rule(#id, #act);));
        }
        let own_direction = direction(member.direction);
        steps.map(|steps| quote!(if call.is(#own_direction) { #steps }))
    }

    fn first_match(&mut self, member: &Member, tiers: &[&Tier]) -> Option<Function> {
        let about = "The first tier that decides for a name does so alone.";
        self.tier_loop("tiers", about, member, tiers, member.deciding_rules(), &|rule| {
            rule.denial().map(|(_, reason)| denial(reason, &quote!(tool.shown())))
        })
    }

    /// A function that, for each name of the tool, does what `act` says for the first of `rules` that decides.
    fn tier_loop(
        &mut self,
        name: &str,
        about: &str,
        member: &Member,
        tiers: &[&Tier],
        rules: &[Rule],
        act: &dyn Fn(&Rule) -> Option<TokenStream>,
    ) -> Option<Function> {
        let (last, earlier) = rules[..=rules.iter().rposition(|rule| act(rule).is_some())?].split_last()?;
        let mut step = |rule: &Rule, next: Option<TokenStream>| {
            let stem = format!("tier {}", rule.id.name);
            let scope = Scope { member, stem: &stem };
            let method = ident(if rule.action == Action::Admit { "covers" } else { "may_cover" });
            let covers = rule.scope.tools().map(|tools| self.matcher(tools, &scope));
            let deny = act(rule);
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
        let about = tiers.iter().fold(about.to_owned(), |about, tier| about + " " + &tier_summary(tier));
        let name = self.names.name(name);
        Some(self.function(&name, &about, &quote!(for #tool in tools { #steps })))
    }

    fn rule(&mut self, member: &Member, rule: &Rule) -> Function {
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
                let counted = condition.limit().map(|limit| self.counted(limit, &scope));
                match (
                    rule.shown_values().map(|values| self.values(values, &ident("offenders"), &scope)),
                    counted,
                ) {
                    (Some(offenders), _) => (Condition::ALWAYS, quote!(for value in #offenders { #deny })),
                    (None, Some(counted)) => (
                        Condition::ALWAYS,
                        quote!(let Some(retry) = call.retry(#counted) else { return }; #deny),
                    ),
                    (None, None) => (condition.clone(), deny),
                }
            }
            Action::Hold(hold) => (Condition::ALWAYS, super::memory::hold(rule, hold)),
            Action::Record(record) => (Condition::ALWAYS, self.record(record, &scope)),
        };
        let body = self.guarded(covers, &Condition::all([rule.when.clone(), test]), action, &scope);
        self.function(&stem, &self.summaries.full(member, rule), &body)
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
    fn redactions(&mut self, policy: &Policy, step: &EditStep) -> Function {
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
            Action::Admit | Action::Deny { .. } | Action::Hold(_) | Action::Record(_) => None,
        };
        let is_due = if step.also.is_empty() { quote!(applies.contains(&true)) } else { quote!(applies[0]) };
        let body = quote! {
            let applies = [#(#applies),*];
            if #is_due { let redaction = #redactor.applying(&applies); #edit }
        };
        let about: Vec<_> = rules[..step.rules.len()]
            .iter()
            .map(|(member, rule)| self.summaries.full(member, rule))
            .collect();
        self.function(&stem, &about.join("\n\n"), &body)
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

    pub(super) fn matcher(&mut self, tools: &ToolList, scope: &Scope) -> Ident {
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
