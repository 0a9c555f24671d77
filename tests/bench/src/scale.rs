//! Many specs, a long pipeline, the catalogue's argument rules, and the commands.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::timing::{heading, race, ratio, row, time};
use crate::workloads::{BOARD, FREEZE, Input, PAYROLL, call};

/// Seconds that a command takes in `folder`.
pub fn seconds(program: impl AsRef<Path>, arguments: &[&str], folder: &Path, stdin: Stdio) -> Result<f64> {
    let start = Instant::now();
    let output = Command::new(program.as_ref())
        .args(arguments)
        .current_dir(folder)
        .stdin(stdin)
        .stdout(Stdio::null())
        .output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} {arguments:?} failed: {errors}", program.as_ref().display());
    Ok(start.elapsed().as_secs_f64())
}

/// Builds the command, and returns where it is.
pub fn release_build() -> Result<PathBuf> {
    seconds(env!("CARGO"), &["build", "--release", "--package", "gatewright"], crate::root(), Stdio::null())?;
    Ok(crate::root().join("target/release/gatewright"))
}

pub fn run(inputs: &[Input]) -> Result<()> {
    let gatewright = release_build()?;
    heading("At scale", &["What", "Time", "Beside"]);
    building(&gatewright)?;
    pipeline()?;
    commands(&gatewright, inputs)?;
    start_up(&gatewright, inputs)
}

fn building(gatewright: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("specs"))?;
    // The copies have new names, which the catalogue's pipelines do not know.
    let config = crate::spec_text("gatewright")?;
    let (servers, _) = config.split_once("pipelines:").context("the catalogue has no pipelines")?;
    fs::write(folder.path().join("specs/gatewright.yaml"), servers)?;
    let ids: Vec<_> = crate::generated::POLICIES
        .iter()
        .map(|(id, _)| *id)
        .filter(|id| !id.starts_with("pipelines/") && !id.ends_with("/companion"))
        .collect();
    for (index, id) in ids.iter().cycle().take(1000).enumerate() {
        fs::write(
            folder.path().join(format!("specs/{index}.yaml")),
            crate::spec_text(id)?.replacen("\nname: ", &format!("\nname: n{index}-"), 1),
        )?;
    }
    let build = seconds(gatewright, &["build"], folder.path(), Stdio::null())?;
    let check = seconds("opa", &["check", "generated/rego"], folder.path(), Stdio::null())?;
    row([
        "`build` of 1,000 catalogue specs".to_owned(),
        time(build),
        format!("`opa check` of the output takes {} as long", ratio(check / build)),
    ]);
    Ok(())
}

fn pipeline() -> Result<()> {
    let spec = |index: usize| {
        let (tools, name) = (
            json!({"suffix": [format!("delete_thing{index}"), format!("drop_table{index}")]}),
            format!("p{index}"),
        );
        let rule = json!({"name": "cap", "tools": {"word": format!("export{index}")}, "clamp": {"arg": "limit", "max": 50}});
        json!({"version": 1, "app": "bench", "name": name, "direction": "ingress", "tiers": [{"name": "frozen", "tools": tools, "allow": "nobody"}], "rules": [rule]}).to_string()
    };
    let config =
        json!({"pipelines": {"all": (0..200).map(|index| format!("bench/p{index}")).collect::<Vec<_>>()}});
    let project = crate::compiled(Some(&config.to_string()), &(0..200).map(spec).collect::<Vec<_>>())?;
    let (one, all) = (
        project.policy("bench/p0").context("no policy")?,
        project.policy("pipelines/all").context("no pipeline")?,
    );
    ensure!(!all.evaluate(call("drop_table150", "args", json!({})).as_bytes())?.is_allowed());
    let input = call("wiki-get_page", "args", json!({"id": 7}));
    let times = race(&mut [&mut || drop(black_box(one.evaluate(input.as_bytes()))), &mut || {
        drop(black_box(all.evaluate(input.as_bytes())))
    }]);
    row([
        "An unrelated call through 200 policies".to_owned(),
        time(times[1]),
        format!("{} one policy", ratio(times[1] / times[0])),
    ]);
    Ok(())
}

fn commands(gatewright: &Path, inputs: &[Input]) -> Result<()> {
    for (name, policy, copies) in [
        ("freeze.deny", FREEZE, 1),
        ("board.dense.2k", BOARD, 1),
        ("freeze.deny", FREEZE, 200_000),
        ("payroll.dense.1m", PAYROLL, 50),
    ] {
        let Some(input) = inputs.iter().find(|input| input.name == name) else { continue };
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, format!("{}\n", input.json).repeat(copies))?;
        let run = |_| {
            seconds(
                gatewright,
                &["eval", &format!("specs/{policy}.yaml")],
                crate::root(),
                file.reopen()?.into(),
            )
        };
        let best = (0..5).map(run).collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min);
        row([
            format!("`eval` of {copies} × {name}, with start-up"),
            time(best),
            format!("{} each", time(best / copies as f64)),
        ]);
    }
    let verify =
        seconds(gatewright, &["verify", "specs/monday", "--seed", "1"], crate::root(), Stdio::null())?;
    row(["`verify specs/monday`, on all cores".to_owned(), time(verify), String::new()]);
    Ok(())
}

/// One `eval` of a 2 KB response with every class, beside one whose only rule masks nothing.
fn start_up(gatewright: &Path, inputs: &[Input]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, effect) in
        [("none", "drop: non_text_blocks"), ("all", "redact: {classes: [pii, financial, secrets]}")]
    {
        let spec = format!(
            "{{version: 1, app: bench, name: {name}, direction: egress, rules: [{{name: r, {effect}}}]}}"
        );
        fs::write(folder.path().join(name).with_extension("yaml"), spec)?;
    }
    for input in inputs.iter().filter(|input| ["board.prose.2k", "code.2k.secrets"].contains(&&*input.name)) {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, &input.json)?;
        let best = |spec| {
            let run = |_| seconds(gatewright, &["eval", spec], folder.path(), file.reopen()?.into());
            anyhow::Ok((0..30).map(run).collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min))
        };
        let (none, all) = (best("none.yaml")?, best("all.yaml")?);
        let beside = format!("{} one with none", ratio(all / none));
        row([format!("`eval` of {} with every class, with start-up", input.name), time(all), beside]);
    }
    Ok(())
}

/// The slowest example of each policy that judges or edits arguments.
pub fn argument_rules() -> Result<()> {
    heading(
        "The catalogue's argument rules, on the slowest example of each",
        &["Policy", "Generated Rust", "Interpreter", "OPA on the generated Rego"],
    );
    let is_spec = |id: &str| !id.starts_with("pipelines/") && !id.ends_with("/companion");
    for (id, evaluate) in crate::generated::POLICIES.iter().filter(|(id, _)| is_spec(id)) {
        let policy = crate::interpreted(id)?;
        if !policy.rules().any(|(member, rule)| {
            member.direction == gatewright_eval::Direction::Ingress
                && rule.scope.tools().is_some()
                && member.rules.contains(rule)
        }) {
            continue;
        }
        let timed = policy.examples.iter().map(|example| {
            let input = example.input.as_bytes();
            let decide = |decision: Result<gatewright_eval::Decision, _>| {
                drop(black_box(decision.map(|decision| decision.into_json())))
            };
            (
                race(&mut [&mut || decide(evaluate(input)), &mut || decide(policy.evaluate(input))]),
                &example.input,
            )
        });
        let (times, input) = timed.max_by(|a, b| a.0[0].total_cmp(&b.0[0])).context("no example")?;
        let opa = crate::opa::Rego::new(&gatewright_emit::rego::policy(&policy))?.seconds(input)?;
        row([(*id).to_owned(), time(times[0]), ratio(times[1] / times[0]), ratio(opa / times[0])]);
    }
    Ok(())
}
