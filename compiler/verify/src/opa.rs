//! Runs Rego under the real OPA, many inputs to a process.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use gatewright_eval::redact::pseudonym;
use serde_json::json;
use tempfile::TempDir;

use crate::{Answer, clock};

const HOW_TO_INSTALL: &str = "`opa` is not on PATH. Get OPA 1.17 from https://www.openpolicyagent.org/docs#1-download-opa, \
    or with `conda install -c conda-forge opa` or `brew install opa`";

/// Evaluates the rules of the contract once for each input, and leaves out the undefined ones.
const DRIVER: &str = r#"package gatewright_driver

answer["allow"] := POLICY.allow

answer["reason"] := POLICY.reason

answer["reasons"] := POLICY.reasons

answer["transform"] := POLICY.transform

answer["monitored"] := POLICY.monitored

answer["session_writes"] := POLICY.session_writes

answer["approval"] := POLICY.approval

answers := concat("\n", [json.marshal(one) |
	some [now, call] in input
	one := answer with input as call with time.now_ns as now
])
"#;

/// OPA's version, or how to get it.
pub fn version() -> Result<String> {
    let output =
        Command::new("opa").arg("version").stdin(Stdio::null()).output().ok().context(HOW_TO_INSTALL)?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().next().unwrap_or_default().trim_start_matches("Version:").trim().to_owned())
}

/// The key under which every engine makes pseudonyms while it is compared. The user's own is never written to a file.
pub fn pseudonym_key() -> &'static str {
    const KEY: &str = "for comparing engines";
    pseudonym::set_key(KEY);
    KEY
}

/// One Rego file, ready to be asked.
pub struct Rego {
    folder: TempDir,
    is_strict: bool,
}

impl Rego {
    /// With `is_strict`, an error in a builtin is an error. Without, it is undefined, as on a default server.
    pub fn new(code: &str, is_strict: bool) -> Result<Self> {
        let code = code.trim_start_matches('\u{feff}');
        let package = code.lines().find_map(|line| {
            line.trim_start()
                .strip_prefix("package")?
                .split('#')
                .next()
                .filter(|rest| rest.starts_with([' ', '\t']))
        });
        let package = package.context("the Rego has no `package` line")?.trim();
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        fs::write(folder.path().join("policy.rego"), code)?;
        fs::write(
            folder.path().join("data.json"),
            json!({"gatewright": {"pseudonym_key": pseudonym_key()}}).to_string(),
        )?;
        fs::write(folder.path().join("driver.rego"), DRIVER.replace("POLICY", &format!("data.{package}")))?;
        Ok(Self { folder, is_strict })
    }

    /// The answer to each input, which must be valid JSON. An input that raises an error is found by halving.
    pub fn answers(&self, inputs: &[String]) -> Result<Vec<Answer>> {
        let mut searches_left = 8;
        self.answers_within(inputs, &mut searches_left)
    }

    fn answers_within(&self, inputs: &[String], searches_left: &mut usize) -> Result<Vec<Answer>> {
        match self.run(inputs)? {
            Ok(answers) => Ok(answers),
            Err(error) if inputs.len() == 1 => {
                *searches_left = searches_left.saturating_sub(1);
                Ok(vec![Answer::Failed(error)])
            }
            Err(_) if *searches_left == 0 => Ok(vec![Answer::Failed(UNTRIED.to_owned()); inputs.len()]),
            Err(_) => {
                let (first, second) = inputs.split_at(inputs.len() / 2);
                Ok([self.answers_within(first, searches_left)?, self.answers_within(second, searches_left)?]
                    .concat())
            }
        }
    }

    /// The outer error is that OPA could not run the policy at all.
    fn run(&self, inputs: &[String]) -> Result<Result<Vec<Answer>, String>> {
        if inputs.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let batch = tempfile::Builder::new().suffix(".json").tempfile_in(self.folder.path())?;
        let timed = inputs.iter().map(|input| format!("[{},{input}]", clock::of(input) * 1_000_000));
        fs::write(&batch, format!("[{}]", Vec::from_iter(timed).join(",")))?;
        let mut opa = Command::new("opa");
        opa.current_dir(self.folder.path()).stdin(Stdio::null()).env("GOGC", "400");
        opa.args([
            "eval",
            "--format=raw",
            "--data=policy.rego",
            "--data=driver.rego",
            "--data=data.json",
            &format!("--strict-builtin-errors={}", self.is_strict),
        ]);
        let output = opa
            .arg("--input")
            .arg(batch.path())
            .arg("data.gatewright_driver.answers")
            .output()
            .ok()
            .context(HOW_TO_INSTALL)?;
        let text = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            let error = format!("{}{}", String::from_utf8_lossy(&output.stderr).trim(), text.trim());
            if error.contains(": rego_") {
                bail!("OPA cannot compile the Rego: {error}");
            }
            return Ok(Err(error.lines().take(4).collect::<Vec<_>>().join(" ")));
        }
        let answers: Vec<_> = text.trim_end_matches('\n').split('\n').map(Answer::from_json).collect();
        anyhow::ensure!(
            answers.len() == inputs.len(),
            "OPA gave {} answers to {} inputs",
            answers.len(),
            inputs.len()
        );
        Ok(Ok(answers))
    }
}

/// Stands for the answers in a batch with more errors than are worth finding one by one.
pub(crate) const UNTRIED: &str = "OPA raised an error in this batch";
