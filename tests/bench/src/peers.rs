//! regorus, with its input already parsed.

use anyhow::Result;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use regorus::{Engine, Value};

use crate::opa::Rego;
use crate::timing::race;

/// The decision, and the seconds that the faster of the interpreter and the VM takes for it.
pub fn regorus(rego: &Rego, input: &str) -> Result<(serde_json::Value, f64)> {
    let input = Value::from_json_str(input)?;
    let mut engine = Engine::new();
    engine.add_policy("policy.rego".to_owned(), rego.code.clone())?;
    let policy = engine.compile_with_entrypoint(&rego.rule.as_str().into())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&policy, &[&rego.rule])?);
    let mut by_interpreter = || {
        engine.set_input(input.clone());
        engine.eval_rule(rego.rule.clone())
    };
    let mut by_machine = || {
        machine.set_input(input.clone());
        machine.execute()
    };
    let decision = by_interpreter()?;
    anyhow::ensure!(by_machine()? == decision, "regorus's two engines disagree");
    let times = race(&mut [&mut || drop(by_interpreter()), &mut || drop(by_machine())]);
    Ok((serde_json::from_str(&decision.to_json_str()?)?, times[0].min(times[1])))
}
