//! Runs the TypeScript tests in `src` against the built command.

use std::path::Path;
use std::process::Command;

use gatewright_tests::{binary, run};

#[test]
#[ignore = "needs the gateways that tests/hosts/setup installs"]
fn every_host_passes_the_scenario() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    // `lint` checks the types.
    let script = "rm -rf build && node_modules/.bin/tsc --noCheck && \
        node --test --test-reporter=tap --test-concurrency=2 --test-timeout=900000 build/*.test.js";
    let ran =
        run(Command::new("sh").args(["-c", script]).current_dir(folder).env("GATEWRIGHT", binary()), "");
    ran.succeeded().said("# skipped 0");
    print!("{}", ran.stdout);
}
