//! Generates a Rust crate with one module for each policy.

mod condition;
mod edit;
mod module;
mod syntax;

use std::collections::BTreeMap;

use gatewright_eval::sources;
use quote::quote;

use super::{BANNER, Files};
use crate::ir::Policy;
use syntax::ident;

fn module_name(name: &str) -> String {
    name.replace('-', "_")
}

/// The crate, below `rust/`. It carries its own copy of the runtime, so it builds anywhere.
pub fn package(policies: &[Policy]) -> Files {
    let manifest = |name: &str, rest: &str| {
        let version = env!("CARGO_PKG_VERSION");
        format!(
            "# {BANNER}\n\n[package]\nname = \"{name}\"\nversion = \"{version}\"\nedition = \"2024\"\npublish = false\n\n[lib]\ndoctest = false\n\n{rest}"
        )
    };
    let runtime = format!("[features]\nsources = []\n\n[dependencies]\n{}", sources::DEPENDENCIES);
    let mut files = Files::from([
        (
            "rust/Cargo.toml".to_owned(),
            manifest("gatewright-policies", "[dependencies]\ngatewright-eval = { path = \"runtime\" }\n"),
        ),
        ("rust/runtime/Cargo.toml".to_owned(), manifest("gatewright-eval", &runtime)),
        ("rust/rustfmt.toml".to_owned(), format!("# {BANNER}\n\ndisable_all_formatting = true\n")),
        ("rust/src/lib.rs".to_owned(), library(policies)),
    ]);
    files.extend(
        sources::FILES
            .iter()
            .map(|(path, text)| (format!("rust/runtime/src/{path}"), format!("// {BANNER}\n\n{text}"))),
    );
    files.extend(
        policies
            .iter()
            .map(|policy| (format!("rust/src/{}.rs", module_name(&policy.id())), module::policy(policy))),
    );
    files
}

fn library(policies: &[Policy]) -> String {
    let mut apps = BTreeMap::<_, Vec<_>>::new();
    for policy in policies {
        apps.entry(module_name(&policy.app)).or_default().push(ident(&module_name(&policy.name)));
    }
    let modules = apps.iter().map(|(app, names)| {
        let inception =
            names.iter().any(|name| name == app).then(|| quote!(#[allow(clippy::module_inception)]));
        let app = ident(app);
        quote!(#inception pub mod #app { #(pub mod #names;)* })
    });
    let entries = policies.iter().map(|policy| {
        let (id, app, name) =
            (policy.id(), ident(&module_name(&policy.app)), ident(&module_name(&policy.name)));
        quote!((#id, #app::#name::evaluate))
    });
    let items = quote! {
        pub use gatewright_eval::{Decision, InputError};

        #(#modules)*

        /// Decides one gateway input. Treat an error as a denial.
        pub type Evaluator = fn(&[u8]) -> Result<Decision, InputError>;

        /// Every policy, by its `app/name`.
        pub const POLICIES: &[(&str, Evaluator)] = &[#(#entries),*];

        /// The evaluator of the policy with this `app/name`.
        pub fn find(id: &str) -> Option<Evaluator> {
            POLICIES.iter().find(|(name, _)| *name == id).map(|(_, evaluate)| *evaluate)
        }
    };
    syntax::file(
        "Evaluators for these policies. Each module has `evaluate`: JSON bytes in, a decision out.",
        items,
    )
}
