//! The `gatewright` command: arguments, files and the terminal.

mod ci;
mod commands;
mod config;
mod documents;
mod output;
mod progress;
mod report;
mod server;
mod stage;
mod watch;
mod workspace;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use gatewright_core::Choices;

use commands::{
    Status, build, bundle, check, completions, diff, eval, init, prove, redact, site, test, verify, who_can,
};

/// Compiles short YAML specs into MCP gateway policies: Rego, Markdown and Rust.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 fine, 1 findings, 2 could not run.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Read the specs as they are in this environment of gatewright.yaml
    #[arg(long, global = true, value_name = "NAME")]
    env: Option<String>,
    /// Enforce no tier or rule, and report what each would have done
    #[arg(long, global = true)]
    monitor: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Start a project with one working policy
    Init(init::Arguments),
    /// Report every error and warning in the specs
    Check(check::Arguments),
    /// Generate Rego, Markdown and Rust
    Build(build::Arguments),
    /// Generate a static site about the policies
    Site(site::Arguments),
    /// Pack the policies as an OPA bundle, with an adapter for a gateway
    Bundle(bundle::Arguments),
    /// Decide the JSON documents on standard input, one decision a line
    Eval(eval::Arguments),
    /// Print what a spec would mask in your own files, with a count for each class
    Redact(redact::Arguments),
    /// Run the examples in the specs
    Test(test::Arguments),
    /// Prove the assertions beside the specs, or refute each with a call
    Prove(prove::Arguments),
    /// Say which callers may use a tool, and which rules decide
    WhoCan(who_can::Arguments),
    /// Check on generated inputs that real OPA and the native evaluator agree
    Verify(verify::Arguments),
    /// Prove that a change to specs alters no outcome, or show a call for each effect
    Diff(diff::Arguments),
    #[command(flatten)]
    Enforce(commands::enforce::Command),
    /// Print the completion script for a shell
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, env, monitor } = Arguments::parse();
    workspace::choose(Choices { environment: env, monitors: monitor });
    let result = match command {
        Command::Init(arguments) => init::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Build(arguments) => build::run(&arguments),
        Command::Site(arguments) => site::run(&arguments),
        Command::Bundle(arguments) => bundle::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Redact(arguments) => redact::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
        Command::WhoCan(arguments) => who_can::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Enforce(command) => commands::enforce::run(command),
    };
    match result {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Findings) => ExitCode::from(1),
        Err(error) => {
            report::failure(&error);
            ExitCode::from(2)
        }
    }
}
