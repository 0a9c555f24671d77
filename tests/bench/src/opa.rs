//! Times OPA with its own `bench`: evaluation only, with the input already parsed.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Rego with one more rule, `decision`, which asks for what a gateway needs.
pub struct Rego {
    pub code: String,
    pub rule: String,
}

impl Rego {
    pub fn new(code: &str) -> Result<Self> {
        let package = code
            .lines()
            .find_map(|line| line.strip_prefix("package ")?.split(' ').next())
            .context("no package")?;
        let fields = ["allow", "reason", "transform"].map(|rule| {
            if rule == "allow" || code.contains(&format!("\n{rule} ")) {
                format!("[x | x := {rule}]")
            } else {
                "[]".to_owned()
            }
        });
        Ok(Self {
            code: format!("{code}\ndecision := [{}]\n", fields.join(", ")),
            rule: format!("data.{package}.decision"),
        })
    }

    fn run(&self, input: &str, arguments: &[&str]) -> Result<Value> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("policy.rego"), &self.code)?;
        fs::write(folder.path().join("input.json"), input)?;
        let mut opa = Command::new("opa");
        opa.args(arguments)
            .args(["--data=policy.rego", "--input=input.json", &self.rule])
            .current_dir(&folder);
        let output = opa.output().context("`opa` is not on PATH")?;
        ensure!(
            output.status.success(),
            "opa: {}{}",
            String::from_utf8_lossy(&output.stderr),
            String::from_utf8_lossy(&output.stdout)
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    pub fn decision(&self, input: &str) -> Result<Value> {
        self.run(input, &["eval", "--format=raw"])
    }

    pub fn seconds(&self, input: &str) -> Result<f64> {
        let result = self.run(input, &["bench", "--format=json", "--metrics=false", "--benchmem=false"])?;
        result["T"]
            .as_f64()
            .zip(result["N"].as_f64())
            .map(|(nanoseconds, runs)| nanoseconds / runs / 1e9)
            .context("no timing")
    }

    /// One evaluation, for inputs too large to repeat.
    pub fn seconds_once(&self, input: &str) -> Result<f64> {
        let result = self.run(input, &["eval", "--format=json", "--metrics"])?;
        Ok(result["metrics"]["timer_rego_query_eval_ns"].as_f64().context("no timing")? / 1e9)
    }
}
