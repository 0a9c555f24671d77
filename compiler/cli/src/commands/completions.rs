use std::io::Write;

use anyhow::Result;

use super::Status;

#[derive(clap::Args)]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> Result<Status> {
    // `generate` panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "gatewright", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Status::Fine)
}
