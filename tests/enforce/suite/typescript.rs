//! Runs each TypeScript test file against the built command.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use gatewright_tests::{binary, run};

fn node_test(name: &str) {
    static FOLDER: LazyLock<&Path> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        // `lint` checks the types.
        run(Command::new(folder.join("node_modules/.bin/tsc")).arg("--noCheck").current_dir(folder), "")
            .succeeded();
        folder
    });
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=tap", "--test-timeout=900000", &format!("build/{name}.test.js")]);
    let ran = run(node.current_dir(*FOLDER).env("GATEWRIGHT", binary()), "");
    ran.succeeded().said("# skipped 0");
    print!("{}", ran.stdout);
}

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs Node.js"]
        fn $name() {
            node_test(stringify!($name));
        }
    )*};
}

files!(
    access,
    adapters,
    approvals,
    catalogue,
    conformance,
    copies,
    elicitation,
    faults,
    filesystem,
    format,
    memory,
    messages,
    modern,
    official,
    operations,
    postgres,
    pseudonyms,
    reload,
    resources,
    returned,
    serve,
    servers,
    sign_in,
    state,
    stderr
);
