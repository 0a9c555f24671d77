//! The generated crate's manifest, and its copy of the runtime.

use include_dir::{Dir, DirEntry};

use crate::files::{BANNER, Files};

/// Where a generated crate finds `gatewright-eval`.
#[derive(Debug, Clone, Copy)]
pub enum Runtime {
    /// In a copy of its own, so that it builds anywhere.
    Copied,
    /// In `runtime/eval`, beside the output folder.
    Beside,
}

const EVAL: &str = r#"[features]
interpreter = []
sources = []

[dependencies]
aho-corasick = "1"
base64 = "0.22"
bumpalo = "3"
foldhash = "0.2"
gatewright-policy = { path = "../policy" }
hmac = "0.13"
jiff = { version = "0.2", default-features = false, features = ["std", "tzdb-bundle-always", "tzdb-zoneinfo"] }
memchr = "2"
regex-automata = "0.4"
regex-syntax = "0.8"
sha2 = { version = "0.11", default-features = false }
simdutf8 = "0.1"
wide = "1"
"#;

const POLICY: &str = r#"[features]
serde = []
sources = []

[dependencies]
regex-syntax = "0.8"
"#;

fn manifest(name: &str, tables: &str) -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "# {BANNER}\n\n[package]\nname = \"{name}\"\nversion = \"{version}\"\nedition = \"2024\"\npublish = false\n\n[lib]\ndoctest = false\n\n{tables}"
    )
}

fn copy(sources: &Dir, folder: &str, files: &mut Files) {
    for entry in sources.entries().iter().filter(|entry| !entry.path().starts_with("interpreter")) {
        match entry {
            DirEntry::Dir(sources) => copy(sources, folder, files),
            DirEntry::File(file) => {
                let text = String::from_utf8_lossy(file.contents());
                let is_code = file.path().extension().is_some_and(|ending| ending == "rs");
                let text = if is_code { format!("// {BANNER}\n\n{text}") } else { text.into_owned() };
                files.insert(format!("{folder}/src/{}", file.path().display()), text);
            }
        }
    }
}

impl Runtime {
    pub(super) fn files(self) -> Files {
        let path = match self {
            Self::Copied => "runtime/eval",
            Self::Beside => "../../runtime/eval",
        };
        let dependencies = format!("[dependencies]\ngatewright-eval = {{ path = \"{path}\" }}\n");
        let mut files =
            Files::from([("rust/Cargo.toml".to_owned(), manifest("gatewright-policies", &dependencies))]);
        if let Self::Copied = self {
            for (name, tables, sources) in
                [("eval", EVAL, &gatewright_eval::SOURCES), ("policy", POLICY, &gatewright_policy::SOURCES)]
            {
                let folder = format!("rust/runtime/{name}");
                files.insert(format!("{folder}/Cargo.toml"), manifest(&format!("gatewright-{name}"), tables));
                copy(sources, &folder, &mut files);
            }
        }
        files
    }
}
