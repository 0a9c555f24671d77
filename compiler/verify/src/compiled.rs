//! Builds the generated crate with Cargo, and runs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use gatewright_core::CompiledPolicy;
use gatewright_emit as emit;
use walkdir::WalkDir;

use crate::Answer;

const RUNNER: &str = r#"fn main() -> Result<(), Box<dyn std::error::Error>> {
    let id = std::env::args().nth(1).ok_or("no policy")?;
    let judge = gatewright_policies::find_judge(&id).ok_or("unknown policy")?;
    for line in std::io::stdin().lines() {
        let line = line?;
        let (now, input) = line.split_once(' ').ok_or("no time")?;
        println!("{}", judge(input.as_bytes(), gatewright_policies::Context::at(now.parse()?).as_stated_in(input.as_bytes()))?.into_json());
    }
    Ok(())
}
"#;

/// The crate stands alone, and only its dependencies are worth optimising.
const PROFILE: &str = "
[workspace]

[profile.dev]
debug = false
incremental = false

[profile.dev.package.'*']
opt-level = 1
";

/// A program that holds the generated evaluators of some policies.
pub struct Compiled {
    program: PathBuf,
}

impl Compiled {
    /// Builds in `folder`. Using the same folder again saves building the dependencies.
    pub fn build(policies: &[CompiledPolicy], folder: &Path) -> Result<Self> {
        let mut files = emit::rust::package(policies, emit::rust::Runtime::Copied);
        files.entry("rust/Cargo.toml".to_owned()).or_default().push_str(PROFILE);
        files.insert("rust/src/main.rs".to_owned(), RUNNER.to_owned());
        // A module that an earlier build left could clash with a new one.
        for entry in ["rust/src", "rust/runtime"]
            .into_iter()
            .flat_map(|sources| WalkDir::new(folder.join(sources)))
            .flatten()
        {
            let is_wanted = files.keys().any(|path| folder.join(path) == entry.path());
            if entry.file_type().is_file() && !is_wanted {
                fs::remove_file(entry.path())?;
            }
        }
        for (path, text) in files {
            let path = folder.join(path);
            if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
                path.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::write(&path, text))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        let program = std::path::absolute(folder)?.join("rust/target/debug/gatewright-policies");
        let compiled = Self { program };
        compiled.cargo(&["build"])?;
        Ok(compiled)
    }

    /// Runs Cargo on the crate, and fails with what it printed.
    pub fn cargo(&self, arguments: &[&str]) -> Result<()> {
        let folder = self.program.ancestors().nth(3).unwrap_or(&self.program);
        let mut cargo = Command::new("cargo");
        cargo
            .arg("--quiet")
            .args(arguments)
            .current_dir(folder)
            .env("CARGO_TARGET_DIR", folder.join("target"))
            .stdin(Stdio::null());
        let output = cargo.output().ok().context(
            "`cargo` is not on PATH, and building the generated crate needs it: see https://rustup.rs",
        )?;
        ensure!(
            output.status.success(),
            "the generated crate does not build:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    }

    /// The answer to each input, which must stand on one line.
    pub fn answers(&self, policy: &CompiledPolicy, inputs: &[String]) -> Result<Vec<Answer>> {
        let batch = tempfile::NamedTempFile::new()?;
        fs::write(
            &batch,
            inputs.iter().map(|input| format!("{} {input}\n", crate::clock::of(input))).collect::<String>(),
        )?;
        let output = Command::new(&self.program)
            .env(gatewright_eval::redact::pseudonym::KEY_VARIABLE, crate::opa::pseudonym_key())
            .arg(policy.id())
            .stdin(batch.reopen()?)
            .output()
            .context("cannot run the generated crate")?;
        let mut answers: Vec<_> =
            String::from_utf8_lossy(&output.stdout).lines().map(Answer::from_json).collect();
        answers
            .resize(inputs.len(), Answer::Failed(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
        Ok(answers)
    }
}
