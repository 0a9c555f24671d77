//! A list of 100,000 members beside one of ten.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use gatewright_core::{Choices, CompiledPolicy, Project, Source, Unit};
use serde_json::json;

use crate::scale::seconds;
use crate::timing::{heading, race, ratio, row, time};
use crate::workloads::call;

const CONFIG: &str = "lists: {hosts: {file: hosts.csv}}";
const MEMBERS: usize = 100_000;
/// Half of them are listed.
const CALLS: usize = 2000;

fn host(number: usize) -> String {
    let name = format!("{:x}", (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    format!("{}{number}.{}", &name[..2 + number % 9], ["com", "org", "co.uk", "example"][number % 4])
}

fn list(members: usize) -> String {
    (0..members).map(|number| host(number) + "\r\n").collect()
}

fn compiled(spec: &str, members: usize) -> Result<CompiledPolicy> {
    let unit = Unit {
        config: Some(Source::new("gatewright.yaml", CONFIG)),
        list_files: [("hosts.csv".to_owned(), Ok(Source::new("hosts.csv", &list(members))))].into(),
        specs: vec![Source::new("spec.yaml", spec)],
        is_whole: true,
    };
    let mut project = Project::compile_units(&[unit], &Choices::default());
    ensure!(!project.has_errors(), "{}", project.diagnostics[0]);
    Ok(project.policies.remove(0))
}

pub fn run(gatewright: &Path) -> Result<()> {
    heading(
        "A list of 100,000 members",
        &["Rule", "`build`", "A decision", "Over one with ten members", "The same under OPA"],
    );
    for (effect, test, value) in [
        ("forbid", "as: email_domain, in", "kim@{}"),
        ("forbid", "as: url_host, ends_with", "https://www.{}/a"),
        ("require", "ends_with", "www.{}"),
        ("forbid", "starts_with", "{}/a"),
        ("forbid", "contains", "see {} now"),
    ] {
        let spec = format!(
            "{{version: 1, app: bench, name: list, direction: ingress, rules: [{{name: r, {effect}: {{arg: v, {test}: {{list: hosts}}}}}}]}}"
        );
        let folder = tempfile::tempdir()?;
        for (name, text) in [("gatewright.yaml", CONFIG), ("hosts.csv", &list(MEMBERS)), ("spec.yaml", &spec)]
        {
            fs::write(folder.path().join(name), text)?;
        }
        let build = seconds(gatewright, &["build", "spec.yaml"], folder.path(), Stdio::null())?;
        let sides = [10, MEMBERS].map(|members| {
            let asked =
                |case: usize| if case.is_multiple_of(2) { case * 7919 % members } else { MEMBERS + case };
            let inputs = (0..CALLS)
                .map(|case| call("send", "args", json!({"v": value.replace("{}", &host(asked(case)))})));
            compiled(&spec, members).map(|policy| (policy, Vec::from_iter(inputs)))
        });
        let [short, long] = sides;
        let (short, long) = (short?, long?);
        let decide = |(policy, inputs): &(CompiledPolicy, Vec<String>)| {
            inputs.iter().for_each(|input| drop(black_box(policy.evaluate(input.as_bytes()))));
        };
        let times = race(&mut [&mut || decide(&short), &mut || decide(&long)]);
        let by_opa = |(policy, inputs): &(CompiledPolicy, Vec<String>)| {
            crate::opa::Rego::new(&gatewright_emit::rego::policy(policy))?.seconds(&inputs[1])
        };
        let opa = by_opa(&long)? / by_opa(&short)?;
        row([
            format!("`{effect}`, `{test}`"),
            time(build),
            time(times[1] / CALLS as f64),
            ratio(times[1] / times[0]),
            ratio(opa),
        ]);
    }
    Ok(())
}
