//! What leaves the repository, tested with the real programs that receive it.

mod assertions;
mod catalog;
mod fleet;
mod gateways;
mod reports;
mod repository;
mod site;
mod tool_lists;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use gatewright_tests::{Ran, Scratch, binary, root, run};

fn here(path: &str) -> PathBuf {
    root().join("tests/publish").join(path)
}

/// Runs a line of Bash in the folder, with `gatewright` on PATH and the repository in `ROOT`.
#[track_caller]
fn shell(scratch: &Scratch, line: &str) -> Ran {
    let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    run(
        Command::new("bash")
            .args(["-ec", line])
            .env("PATH", path)
            .env("ROOT", root())
            .current_dir(scratch.path()),
        "",
    )
}

/// Asserts that a policy of the bundle unpacked in `x` has the rules that `build` wrote, and that the bundle's library
/// has each of its helpers. Only Regal's waivers may differ.
#[track_caller]
fn assert_bundled_as_built(scratch: &Scratch, package: &str) {
    let read = |folder: &str| {
        let code = scratch.read(&format!("{folder}/policy.rego"));
        Vec::from_iter(code.lines().map(|line| line.split(" # regal ignore:").next().unwrap())).join("\n")
    };
    let (bundled, built) = (read(&format!("x/{package}")), read(&format!("generated/rego/{package}")));
    let (rules, helpers) = built.split_once("\n\n# --- Library ---\n").unwrap();
    let (head, rest) = bundled.split_once("import data.gatewright.").unwrap();
    let (name, rest) = rest.split_once(" as library\n\n").unwrap();
    assert_eq!(format!("{head}{}", rest.replace("library.", "")), rules);
    let library = read(&format!("x/gatewright/{name}"));
    for helper in helpers.split("\n\n") {
        assert!(library.contains(helper), "the library lacks {helper}");
    }
}

/// A folder in which this line has run.
#[track_caller]
fn after(line: &str) -> Scratch {
    let scratch = Scratch::default();
    shell(&scratch, line).succeeded();
    scratch
}

/// The catalogue, and a spec that is full of markup.
fn with_hostile_spec() -> Scratch {
    after(
        r#"cp -r "$ROOT/specs" specs; cp "$ROOT/tests/publish/data/hostile.yaml" specs/
        sed -i 's|^pipelines:|&\n  odd: [odd/markup]|' specs/gatewright.yaml"#,
    )
}

/// A spec of the app `crm`.
fn spec(name: &str, direction: &str, rest: &str) -> String {
    format!("version: 1\napp: crm\nname: {name}\ndirection: {direction}\n{rest}\n")
}

/// Waits for something that another process does. The limit only keeps a failure from hanging.
#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A process that ends with its test.
struct Running(std::process::Child);

impl Running {
    /// Both of its streams go to the file `log`.
    fn start(scratch: &Scratch, command: &mut Command) -> Self {
        let log = std::fs::File::create(scratch.path().join("log")).unwrap();
        Self(
            command.current_dir(scratch.path()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap(),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs Git and a crate registry"]
fn an_installed_binary_works_without_its_sources() {
    run(&mut Command::new(here("install")), "").succeeded().said("both installations work");
}
