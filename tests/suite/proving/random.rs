//! No generated input contradicts what is said to be proved of random specs. The judge of each statement is another
//! spec, which the interpreter runs.

use std::collections::BTreeMap;

use gatewright_core::{CompiledPolicy, Project, Source};
use gatewright_eval::json::Document;
use gatewright_eval::{Call, Direction};
use gatewright_tests::Scratch;
use gatewright_verify::Answer;
use gatewright_verify::inputs::Inputs;
use gatewright_verify::specs::random_spec;
use serde_json::value::RawValue;
use serde_json::{Value, json};

const SEED: u64 = 16;
const SPECS: usize = 60;
const INPUTS: usize = 300;

/// A random spec, in a project of its own.
struct Trial {
    spec: Value,
    policy: CompiledPolicy,
    scratch: Scratch,
    /// Generated inputs that are in the spec's direction, and only in that.
    inputs: Vec<String>,
}

fn compiled(spec: &Value) -> Option<CompiledPolicy> {
    let mut project = Project::compile(None, &[Source::new("spec.yaml", &spec.to_string())]);
    (!project.has_errors()).then(|| project.policies.remove(0))
}

fn trials(change: impl Fn(&mut Value)) -> impl Iterator<Item = Trial> {
    (0..SPECS).filter_map(move |index| {
        let mut spec: Value = serde_json::from_str(&random_spec(SEED, index)).unwrap();
        change(&mut spec);
        let (policy, scratch) = (compiled(&spec)?, Scratch::default());
        scratch.write("specs/spec.yaml", spec.to_string());
        let is_directed = |input: &String| {
            let Ok(document) = Document::parse(input.as_bytes()) else { return false };
            let call = Call::new(document.root());
            let is_own = |direction| call.is(direction) == (direction == policy.members[0].direction);
            is_own(Direction::Ingress) && is_own(Direction::Egress) && with(input, &["x"], "0").is_some()
        };
        let generator = Inputs::new(&[&policy]);
        let inputs = (0..INPUTS).map(|case| generator.input(SEED, case)).filter(is_directed).collect();
        Some(Trial { spec, policy, scratch, inputs })
    })
}

/// The JSON object with `value` at `path`, and all else spelt as it was.
fn with(object: &str, path: &[&str], value: &str) -> Option<String> {
    let Some((key, rest)) = path.split_first() else { return Some(value.to_owned()) };
    let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(object).ok()?;
    let inner = with(members.get(*key).map_or("{}", |old| old.get()), rest, value)?;
    members.insert((*key).to_owned(), RawValue::from_string(inner).ok()?);
    serde_json::to_string(&members).ok()
}

/// A resource's address is one of the edited arguments, so it leaves its other places.
fn with_arguments(input: &str, arguments: &str) -> Option<String> {
    let input = with(&with(input, &["payload", "args"], arguments)?, &["payload", "uri"], "null")?;
    with(&input, &["resource", "uri"], "null").or(Some(input))
}

fn only(object: &Value, keys: &[&str]) -> Value {
    keys.iter().filter_map(|key| Some((*key, object.get(key)?.clone()))).collect()
}

fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn listed<'v>(spec: &'v Value, key: &str) -> &'v [Value] {
    spec[key].as_array().map_or(&[], Vec::as_slice)
}

impl Trial {
    /// A policy of one rule, with the spec's identity and classes.
    fn judge(&self, rule: Value) -> CompiledPolicy {
        let head = only(&self.spec, &["version", "app", "name", "direction", "identity", "classes"]);
        let spec = merged(head, json!({"rules": [merged(rule, json!({"name": "judge"}))]}));
        compiled(&spec).unwrap_or_else(|| panic!("{spec}"))
    }

    /// What the spec's tiers and rules seem to promise, for their own callers and for all.
    fn assertions(&self) -> Vec<Value> {
        let mut all = Vec::new();
        for tier in listed(&self.spec, "tiers") {
            let unless = json!({"unless": {"groups": tier["allow"].get("groups").unwrap_or(&json!("none"))}});
            all.push(merged(merged(only(tier, &["tools"]), unless), json!({"expect": "deny"})));
            if self.is_ingress() && tier["allow"].is_object() {
                all.push(json!({"tools": tier["tools"], "when": tier["allow"], "expect": "allow"}));
            }
        }
        // A judge with a condition on results would deny a response without JSON.
        for rule in listed(&self.spec, "rules")
            .iter()
            .filter(|rule| self.is_ingress() || rule.get("redact").is_some())
        {
            let mut promises = vec![only(rule, &["forbid"]), only(rule, &["require"])];
            if let Some(clamp) = rule.get("clamp").filter(|clamp| clamp.get("max").is_some()) {
                promises.push(
                    json!({"require": merged(only(clamp, &["arg", "max"]), json!({"optional": true}))}),
                );
            }
            if let Some(set) = rule.get("set").or(rule.get("default")).filter(|set| set["to"].is_number()) {
                promises.push(json!({"require": {"arg": set["arg"], "equals": set["to"]}}));
            }
            promises.extend(
                rule.get("remove").map(|remove| json!({"forbid": {"arg": remove["arg"], "present": true}})),
            );
            promises.extend(rule["redact"].get("classes").map(|classes| json!({"masks": classes})));
            let guards = if self.is_ingress() { &["tools", "when", "unless"][..] } else { &["tools"] };
            for promise in promises.into_iter().filter(|promise| *promise != json!({})) {
                all.extend([guards, &["tools"]].map(|keys| merged(only(rule, keys), promise.clone())));
            }
        }
        let name = |(index, one)| {
            merged(one, json!({"name": format!("a{index}"), "direction": self.spec["direction"]}))
        };
        all.into_iter().enumerate().map(name).collect()
    }

    fn is_ingress(&self) -> bool {
        self.spec["direction"] == "ingress"
    }

    /// A policy that allows the calls with readable arguments that certainly have the assertion's tool and groups.
    fn grant(&self, assertion: &Value) -> CompiledPolicy {
        let head = only(&self.spec, &["version", "app", "name", "direction", "identity"]);
        let grant = json!({
            "tiers": [{"name": "t", "tools": assertion["tools"], "allow": assertion["when"]}],
            "otherwise": {"deny": "No.", "prompts_and_resources": "deny"},
            "rules": [{"name": "readable", "forbid": {"arg": "unused", "present": true}}],
        });
        compiled(&merged(head, grant)).unwrap()
    }

    /// Asserts that no input breaks the assertion, and returns how many it covers.
    fn check(&self, assertion: &Value) -> usize {
        let always = json!({"forbid": {"any": [{"groups": "x"}, {"not": {"groups": "x"}}]}});
        let covers = self.judge(merged(only(assertion, &["tools", "when", "unless"]), always));
        let grant = (assertion["expect"] == "allow").then(|| self.grant(assertion));
        let has_one_name =
            |input: &str| Call::new(Document::parse(input.as_bytes()).unwrap().root()).tools().len() == 1;
        let is_covered = |input: &&String| match &grant {
            Some(grant) => has_one_name(input) && Answer::native(grant, input).is_allowed(),
            None => !Answer::native(&covers, input).is_allowed(),
        };
        let covered: Vec<_> = self.inputs.iter().filter(is_covered).collect();
        let whole = CompiledPolicy::chain("whole", &[&self.policy]).unwrap();
        let condition = Some(only(assertion, &["require", "forbid"])).filter(|own| *own != json!({}));
        let condition = condition.map(|own| self.judge(own));
        // If the classes are masked already, one more rule that masks them with the same token changes nothing.
        let masking = assertion.get("masks").map(|classes| {
            let with_token_of = |rule: &Value| {
                let redact =
                    merged(only(rule.get("redact")?, &["token", "pseudonym"]), json!({"classes": classes}));
                CompiledPolicy::chain("more", &[&self.policy, &self.judge(json!({"redact": redact}))])
            };
            Vec::from_iter(listed(&self.spec, "rules").iter().filter_map(with_token_of))
        });
        for input in &covered {
            let answer = Answer::native(&whole, input);
            let holds = match (&condition, &masking) {
                _ if grant.is_some() => Answer::native(&self.policy, input).is_allowed(),
                _ if !answer.is_allowed() => true,
                (Some(condition), _) => {
                    let edited = answer.payload().and_then(|args| with_arguments(input, args));
                    Answer::native(condition, edited.as_ref().unwrap_or(input)).is_allowed()
                }
                (_, Some(masking)) => masking.iter().any(|masking| {
                    let more = Answer::native(masking, input);
                    !more.is_allowed() || more.payload() == answer.payload()
                }),
                (None, None) => false,
            };
            assert!(holds, "{assertion}\nof {}\nis broken by {input}", self.spec);
        }
        covered.len()
    }
}

#[test]
fn no_input_breaks_a_proved_assertion() {
    let (mut verdicts, mut covered) = (BTreeMap::<String, usize>::new(), 0);
    for trial in trials(|_| {}) {
        let assertions = trial.assertions();
        let file =
            merged(only(&trial.spec, &["version", "app", "identity"]), json!({"assertions": assertions}));
        let report = trial
            .scratch
            .write("specs/assertions.yaml", file.to_string())
            .gatewright(&["prove", "--format", "json"])
            .json();
        for (assertion, result) in assertions.iter().zip(listed(&report, "assertions")) {
            *verdicts.entry(result["verdict"].as_str().unwrap().to_owned()).or_default() += 1;
            covered += if result["verdict"] == "proved" { trial.check(assertion) } else { 0 };
        }
    }
    println!("{verdicts:?}, {covered} covered inputs");
    assert!(verdicts["proved"] > 50 && verdicts["refuted"] > 20 && covered > 2000);
}

#[test]
fn what_a_lint_calls_pointless_can_be_removed() {
    let add_copies = |spec: &mut Value| {
        for key in ["tiers", "rules"] {
            if let Some(last) = listed(spec, key).last().cloned() {
                spec[key].as_array_mut().unwrap().push(merged(last, json!({"name": format!("more-{key}")})));
            }
        }
    };
    let mut checked = 0;
    for trial in trials(add_copies) {
        for warning in listed(&trial.scratch.gatewright(&["check", "--format", "json"]).json(), "diagnostics")
        {
            let (message, mut without) = (warning["message"].as_str().unwrap(), trial.spec.clone());
            let is_named = |part: &Value| part["name"].as_str() == message.split('`').nth(1);
            let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
            if message.ends_with("never reached") {
                without["tiers"].as_array_mut().unwrap().retain(|tier| !is_named(tier));
            } else if says(&["never fires", "adds nothing", "exempts every"]) {
                without["rules"].as_array_mut().unwrap().retain(|rule| !is_named(rule));
            } else if says(&["exempts no call"]) {
                let rule = without["rules"].as_array_mut().unwrap().iter_mut().find(|rule| is_named(rule));
                rule.unwrap().as_object_mut().unwrap().remove("unless");
            } else {
                continue;
            }
            let Some(without) = compiled(&without) else { continue };
            for input in &trial.inputs {
                let [a, b] = [&trial.policy, &without].map(|policy| Answer::native(policy, input));
                assert_eq!(
                    (a.is_allowed(), a.payload()),
                    (b.is_allowed(), b.payload()),
                    "{message}\n{}\n{input}",
                    trial.spec
                );
            }
            checked += 1;
        }
    }
    println!("{checked} warnings");
    assert!(checked > 20);
}

#[test]
fn no_input_contradicts_who_can() {
    let mut answers = BTreeMap::<String, usize>::new();
    for trial in trials(|_| {}) {
        let name_in = |input: &String| {
            Some(serde_json::from_str::<Value>(input).ok()?["resource"]["name"].as_str()?.to_owned())
        };
        let names = trial.inputs.iter().filter_map(name_in).filter(|name| !name.contains('\0'));
        let hook = if trial.is_ingress() { r#""tool_pre_invoke""# } else { r#""tool_post_invoke""# };
        for name in names.take(3) {
            let report =
                trial.scratch.gatewright(&["who-can", "--format", "json", "--", &name]).succeeded().json();
            for row in listed(&report["answers"][0], "callers") {
                let access = row["access"].as_str().unwrap();
                let claim = trial.policy.members[0].identity.claim.iter().map(String::as_str);
                let claim = Vec::from_iter(["subject", "claims"].into_iter().chain(claim));
                let call = |input: &String| {
                    // `realm.roles` is also read as a nested claim.
                    let input = with(input, &["subject", "claims", claim[2].split('.').next()?], "{}")?;
                    let mut input = with(&input, &claim, &row["groups"].to_string())?;
                    for field in ["resource", "payload", "tool_metadata"] {
                        input = with(&input, &[field, "name"], &json!(name).to_string())?;
                    }
                    with(&with(&input, &["action"], hook)?, &["kind"], hook)
                };
                for input in trial.inputs.iter().take(40).filter_map(call) {
                    let answer = Answer::native(&trial.policy, &input);
                    let agrees = match access {
                        "never" => !answer.is_allowed(),
                        "always" => answer.is_allowed() && answer.payload().is_none(),
                        _ => true,
                    };
                    assert!(agrees, "{row}\n{}\n{input}", trial.spec);
                }
                *answers.entry(access.to_owned()).or_default() += 1;
            }
        }
    }
    println!("{answers:?}");
    assert!(answers["never"] > 20 && answers["always"] > 20);
}
