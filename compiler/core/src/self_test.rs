//! Runs a spec's examples, and its classes' hits and misses.

use gatewright_eval::interpreter::Redactors;
use gatewright_eval::json::Document;
use gatewright_eval::{Decision, Judgement};
use gatewright_policy::Mark;

use crate::class::{ClassDefinition, Sample};
use crate::compiled::CompiledPolicy;
use crate::diagnostic::quoted;
use crate::example::{Example, Expectation, Outcome};

impl Example {
    /// What was expected and what happened, if they differ.
    fn mismatch(&self, policy: &CompiledPolicy) -> Option<(String, String)> {
        let explanation = match policy.explain(self.input.as_bytes(), self.context()) {
            Ok(explanation) => explanation,
            Err(error) => return Some(("a decision".to_owned(), format!("the input is refused: {error}"))),
        };
        let payload = explanation
            .judgement
            .decision
            .payload()
            .and_then(|payload| Document::parse(payload.as_bytes()).ok());
        let payload = payload.as_ref().map(Document::root);
        let Judgement { approvals, writes, .. } = &explanation.judgement;
        let (holds, expected) = match &self.expectation {
            Expectation::Anything => return None,
            Expectation::Allow => {
                (explanation.judgement.decision == Decision::Allow, "the call to pass unchanged".to_owned())
            }
            Expectation::Deny(None) => {
                (!explanation.judgement.decision.is_allowed() && approvals.is_empty(), "a denial".to_owned())
            }
            Expectation::Approval(name) => (
                approvals
                    .iter()
                    .any(|approval| approval.rule.split_once(':').is_some_and(|(_, own)| own == name)),
                format!("the call to wait for the approval that {} asks for", quoted(name)),
            ),
            Expectation::Marks(name) => {
                let keys = Mark { name: name.clone(), is_monitored: true }.keys();
                (writes.iter().any(|write| keys.contains(&write.key)), format!("the mark {}", quoted(name)))
            }
            Expectation::Deny(Some(name)) => {
                (explanation.deniers().any(|denier| denier == name), format!("a denial by {}", quoted(name)))
            }
            Expectation::Monitored(name) => (
                explanation.remarks.iter().any(|remark| remark.result == "monitored" && remark.name == *name),
                format!("a report by {}", quoted(name)),
            ),
            Expectation::Payload(json) => {
                (payload.is_some_and(|payload| payload.canonical() == *json), format!("it to become {json}"))
            }
            Expectation::Text(json) => (
                payload.and_then(|payload| payload.get("text")).is_some_and(|text| text.canonical() == *json),
                format!("the text to become {json}"),
            ),
        };
        let happened = match &explanation.judgement.decision {
            Decision::Allow => "the call passes unchanged".to_owned(),
            Decision::Transform(payload) => format!("it becomes {payload}"),
            Decision::Deny(reasons) if !approvals.is_empty() => {
                format!("it waits for approval: {}", reasons.join("; "))
            }
            Decision::Deny(reasons) => {
                format!(
                    "it is denied by {}: {}",
                    explanation.deniers().map(quoted).collect::<Vec<_>>().join(" and "),
                    reasons.join("; ")
                )
            }
        };
        (!holds).then_some((expected, happened))
    }
}

impl CompiledPolicy {
    /// Runs the examples, and then [the samples](Self::run_samples).
    pub fn run_examples(&self) -> Vec<Outcome> {
        // An example that holds once the monitored rules are in force need not change when they are.
        let (mut outcomes, if_enforced) = (Vec::new(), self.monitors().then(|| self.all_enforced()));
        for example in self.examples.iter().filter(|example| example.expectation != Expectation::Anything) {
            let fail = |(expected, happened)| {
                example.place.error(
                    format!("the example {} expects {expected}", quoted(&example.name)),
                    format!("but {happened}"),
                )
            };
            let mismatch = example
                .mismatch(self)
                .filter(|_| if_enforced.as_ref().is_none_or(|whole| example.mismatch(whole).is_some()));
            outcomes.push(Outcome { name: example.name.clone(), failure: mismatch.map(fail) });
        }
        outcomes.extend(self.run_samples());
        outcomes
    }

    /// Runs the hits and misses of the classes that the user defined.
    pub fn run_samples(&self) -> Vec<Outcome> {
        self.own_classes.iter().flat_map(|class| class.run_samples(&self.redactors)).collect()
    }
}

impl ClassDefinition {
    /// Runs the class's hits and misses.
    pub fn run_samples(&self, redactors: &Redactors) -> Vec<Outcome> {
        let outcome = |sample: &Sample| {
            let masked = redactors
                .get(std::slice::from_ref(&self.class))
                .redact_text(&sample.text, "")
                .unwrap_or_else(|| sample.text.clone());
            let (verb, failure) = match sample.is_hit {
                true => ("masks", (masked == sample.text).then(|| "it finds nothing there".to_owned())),
                false => (
                    "leaves",
                    (masked != sample.text).then(|| format!("the text becomes {}", quoted(&masked))),
                ),
            };
            let name = format!("the class {} {verb} {}", quoted(&self.class.name), quoted(&sample.text));
            Outcome {
                failure: failure
                    .map(|what| sample.place.error(format!("expected that {name}"), format!("but {what}"))),
                name,
            }
        };
        self.samples.iter().map(outcome).collect()
    }
}
