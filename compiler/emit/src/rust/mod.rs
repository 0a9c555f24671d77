//! Generates a Rust crate with one module for each policy.

mod condition;
mod edit;
mod memory;
mod module;
mod redaction;
mod runtime;
mod syntax;

use std::collections::BTreeMap;

use quote::quote;

use crate::files::{BANNER, Files};
use gatewright_core::CompiledPolicy;
pub use module::policy as module;
pub use runtime::Runtime;
use syntax::module_ident;

/// A name, or several between slashes. Rust has no raw form of three keywords, so those gain an underscore.
fn module_name(name: &str) -> String {
    let padded = |part: &str| {
        if matches!(part, "crate" | "self" | "super") { format!("{part}_") } else { part.replace('-', "_") }
    };
    name.split('/').map(padded).collect::<Vec<_>>().join("/")
}

/// The crate, below `rust/`.
pub fn package(policies: &[CompiledPolicy], runtime: Runtime) -> Files {
    let mut files = runtime.files();
    files.insert("rust/rustfmt.toml".to_owned(), format!("# {BANNER}\n\ndisable_all_formatting = true\n"));
    files.insert("rust/src/lib.rs".to_owned(), library(policies));
    files.extend(
        policies
            .iter()
            .flat_map(CompiledPolicy::with_companion)
            .map(|policy| (format!("rust/src/{}.rs", module_name(&policy.id())), module::policy(policy))),
    );
    files
}

fn library(policies: &[CompiledPolicy]) -> String {
    let mut apps = BTreeMap::<_, Vec<_>>::new();
    for policy in policies {
        apps.entry(module_name(&policy.app)).or_default().push(module_ident(&module_name(&policy.name)));
    }
    let modules = apps.iter().map(|(app, names)| {
        let app = module_ident(app);
        let inception = names.contains(&app).then(|| quote!(#[allow(clippy::module_inception)]));
        quote!(#inception pub mod #app { #(pub mod #names;)* })
    });
    let paths = policies.iter().flat_map(CompiledPolicy::with_companion).map(|policy| {
        let id = policy.id();
        let path = id.split('/').map(|part| module_ident(&module_name(part)));
        (quote!(#(#path)::*), id)
    });
    let (paths, ids): (Vec<_>, Vec<_>) = paths.unzip();
    let items = quote! {
        pub use gatewright_eval::{Approval, Approver, Context, Decision, InputError, Judgement, Memory, Monitored, Would, Write};

        #(#modules)*

        /// Decides one gateway input. Treat an error as a denial.
        pub type Evaluator = fn(&[u8]) -> Result<Decision, InputError>;

        /// Every policy, by its `app/name`.
        pub const POLICIES: &[(&str, Evaluator)] = &[#((#ids, #paths::evaluate)),*];

        /// The evaluator of the policy with this `app/name`.
        pub fn find(id: &str) -> Option<Evaluator> {
            POLICIES.iter().find(|(name, _)| *name == id).map(|(_, evaluate)| *evaluate)
        }

        /// As [`Evaluator`], with the host's clock, state and approvals, and with all that the policy has to say.
        pub type Judge = fn(&[u8], Context) -> Result<Judgement, InputError>;

        /// The judge of the policy with this `app/name`.
        pub fn find_judge(id: &str) -> Option<Judge> {
            const JUDGES: &[Judge] = &[#(#paths::judge),*];
            POLICIES.iter().position(|(name, _)| *name == id).map(|index| JUDGES[index])
        }
    };
    syntax::file(
        "Evaluators for these policies. Each module has `evaluate`: JSON bytes in, a decision out.",
        items,
    )
}
