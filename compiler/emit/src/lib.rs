//! The back ends. They read the IR, and take their wording from the outline beside it.

mod files;
pub mod markdown;
mod namer;
pub mod rego;
pub mod rust;
mod summary;
pub mod template;

use gatewright_core::{
    ASSERTIONS_SCHEMA, COMPANION, CONFIG_SCHEMA, CompiledPolicy, SPEC_SCHEMA, editor_schema,
};

pub use files::{BANNER, Files};
pub use gatewright_core::yaml_output as yaml;

/// Everything that `build` writes.
pub fn all(policies: &[CompiledPolicy], runtime: rust::Runtime) -> Files {
    let mut files = rust::package(policies, runtime);
    for policy in policies {
        let (folder, code) = (rego::folder(policy), rego::policy(policy));
        files.insert(format!("docs/{}.md", policy.id()), markdown::page(policy, policies, &code));
        files.insert(format!("{folder}/policy_test.rego"), rego::tests(policy));
        files.insert(format!("{folder}/policy.rego"), code);
        if let Some(companion) = &policy.companion {
            let folder = rego::folder(companion);
            files.insert(format!("{folder}/{COMPANION}.rego"), rego::policy(companion));
            files.insert(format!("{folder}/{COMPANION}_test.rego"), rego::tests(companion));
        }
    }
    files.insert("docs/index.md".to_owned(), markdown::index(policies));
    files.extend(markdown::references().map(|(name, _, text)| (format!("docs/{name}.md"), text)));
    files.extend(schemas());
    files
}

/// What editors check a spec, a file of assertions and a `gatewright.yaml` against.
pub fn schemas() -> Files {
    Files::from([
        ("schema.json".to_owned(), format!("{:#}\n", editor_schema(&SPEC_SCHEMA))),
        ("assertions.schema.json".to_owned(), format!("{:#}\n", editor_schema(&ASSERTIONS_SCHEMA))),
        ("config.schema.json".to_owned(), format!("{:#}\n", *CONFIG_SCHEMA)),
    ])
}
