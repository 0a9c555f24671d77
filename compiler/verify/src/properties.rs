//! What must hold of any policy, since the engines could all be wrong together.

use gatewright_core::CompiledPolicy;
use gatewright_eval::Pattern;
use gatewright_eval::json::Document;
use gatewright_eval::redact::Mask;
use gatewright_eval::{Call, Decision};
use gatewright_policy::{Class, Condition, Direction, Operation, Root, Site};

use crate::clock;
use crate::coverage::Trace;
use crate::dice::Dice;
use crate::inputs::Inputs;
use crate::value::{Style, Value};

pub fn broken_by(policy: &CompiledPolicy, input: &str) -> Option<String> {
    let trace = Trace::default();
    broken(
        policy,
        input,
        &clock::interpreter(policy, input).observe(input.as_bytes(), &trace).ok()?.decision,
        &trace,
    )
}

/// The first property that this evaluation breaks.
pub fn broken(policy: &CompiledPolicy, input: &str, decision: &Decision, trace: &Trace) -> Option<String> {
    let input = Value::parse(&Document::parse(input.as_bytes()).ok()?.root().canonical())?;
    let rewrite = decision.payload().and_then(|payload| broken_rewrite(policy, &input, payload));
    rewrite.map(str::to_owned).or_else(|| loosened_by_damage(policy, &input, trace))
}

/// Whether the policy changes nothing but matches of patterns, anywhere in the call.
fn only_masks_patterns(policy: &CompiledPolicy) -> bool {
    let is_whole = |site: &Site| *site == Site::Payload || *site == Site::Args(Vec::new());
    policy.edits().all(|edit| {
        is_whole(&edit.site) && matches!(&edit.operation, Operation::Redact(classes) if classes.iter().all(|class| class.keys.is_empty()))
    })
}

fn broken_rewrite(policy: &CompiledPolicy, input: &Value, payload: &str) -> Option<&'static str> {
    let Ok(document) = Document::parse(payload.as_bytes()) else {
        return Some("the transformed payload is not JSON");
    };
    let after = Value::parse(&document.root().canonical())?;
    let direction = policy.members.first()?.direction;
    if policy.members.iter().any(|member| member.direction != direction) {
        return None;
    }
    let before = input.get("payload").and_then(|payload| {
        if direction == Direction::Ingress { payload.get("args") } else { Some(payload) }
    });
    if before == Some(&after) {
        return Some("a transform changes nothing");
    }
    let before = before.filter(|_| only_masks_patterns(policy))?;
    if embedded_documents(&after, 3) < embedded_documents(before, 3) {
        return Some("text that was valid JSON no longer is");
    }
    // A token may have been escaped, so its first letters and digits must do.
    let shows = |class: &Class| match &class.mask {
        _ if class.pseudonym.as_ref().is_some_and(|name| payload.contains(name)) => true,
        Mask::Token(token) => {
            payload.contains(token.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default())
        }
        Mask::Keep { .. } => payload.contains('*'),
    };
    let is_encoded = ["\"data\":", "\"blob\":"].iter().any(|key| payload.contains(key))
        || may_hold_base64(&before.to_json());
    // A number that lies too deep in strings for a token's quotes is masked as `null`.
    let has_new_null = payload.matches("null").count() > before.to_json().matches("null").count();
    (!is_encoded && !has_new_null && !policy.classes().iter().any(|class| shows(class)))
        .then_some("the payload changed although nothing was masked")
}

/// Whether a redaction may write a part of `text` anew, as Base64. An escape may hide its sign.
pub(crate) fn may_hold_base64(text: &str) -> bool {
    static SIGN: Pattern = Pattern::new(gatewright_eval::redact::base64_runs::SIGN);
    SIGN.is_match(text) || text.contains(r"\u00")
}

fn embedded_documents(value: &Value, layers: usize) -> usize {
    match value.embedded().filter(|_| layers > 0) {
        Some(inner) => 1 + embedded_documents(&inner, layers - 1),
        None => value.children().into_iter().map(|child| embedded_documents(child, layers)).sum(),
    }
}

/// Takes away or corrupts what a caller is judged by. That must never help the caller.
fn loosened_by_damage(policy: &CompiledPolicy, input: &Value, before: &Trace) -> Option<String> {
    let was_masked: Vec<_> =
        before.redactions.borrow().iter().filter(|(_, changed)| *changed).map(|(rule, _)| *rule).collect();
    if !matches!(input, Value::Object(_)) || (was_masked.is_empty() && !before.is_denied_by_condition.get()) {
        return None;
    }
    damaged(policy, input).into_iter().find_map(|(damage, damaged)| {
        let after = Trace::default();
        let damaged = damaged.to_json();
        let is_allowed = clock::interpreter(policy, &damaged)
            .observe(damaged.as_bytes(), &after)
            .ok()?
            .decision
            .is_allowed();
        let is_lifted = was_masked
            .iter()
            .any(|rule| after.redactions.borrow().iter().all(|(applied, _)| applied != rule));
        let effect = if before.is_denied_by_condition.get() {
            Some("turns a denial into an allow")
        } else {
            is_lifted.then_some("lifts a redaction")
        };
        effect.filter(|_| is_allowed).map(|effect| format!("{damage} {effect}"))
    })
}

fn damaged(policy: &CompiledPolicy, input: &Value) -> Vec<(&'static str, Value)> {
    let with = |change: &dyn Fn(&mut Value)| {
        let mut copy = input.clone();
        change(&mut copy);
        copy
    };
    let conditions = || policy.rules().flat_map(|(_, rule)| rule.conditions());
    let mut all = vec![("corrupting the subject", with(&|copy| *copy.entry("subject") = "x".into()))];
    let text = input.to_json();
    let is_tool_call =
        Document::parse(text.as_bytes()).is_ok_and(|document| !Call::new(document.root()).tools().is_empty());
    if is_tool_call {
        all.push((
            "corrupting the hook",
            with(&|copy| {
                ["action", "kind", "mode"].iter().for_each(|field| *copy.entry(field) = Value::raw(7))
            }),
        ));
    }
    if matches!(input.get("payload"), Some(Value::Object(_))) {
        let fields = ["resource", "payload", "tool_metadata"];
        all.push((
            "corrupting the tool's name",
            with(&|copy| fields.iter().for_each(|field| *copy.entry(field).entry("name") = Value::raw(7))),
        ));
        // Arguments that are gone hold no token, and so can do no damage with one.
        if !conditions().any(|condition| matches!(condition, Condition::HoldsMask(_))) {
            all.push((
                "corrupting the arguments",
                with(&|copy| *copy.entry("payload").entry("args") = Value::raw(7)),
            ));
        }
    }
    // Where membership or a claim restricts, leaving it rightly helps.
    let reads_claims = conditions().flat_map(Condition::selects).any(|select| select.root == Root::Claims);
    let restricts_groups =
        conditions().any(|condition| matches!(condition, Condition::Groups { is_certain: false, .. }));
    for member in policy.members.iter().take(1).filter(|_| !reads_claims) {
        let change_groups = |change: &dyn Fn(&mut Value)| {
            with(&|copy| {
                change(
                    member
                        .identity
                        .claim
                        .iter()
                        .fold(copy.entry("subject").entry("claims"), |value, key| value.entry(key)),
                )
            })
        };
        all.push((
            "corrupting the groups claim",
            change_groups(&|groups| *groups = Value::object([("0", groups.clone())])),
        ));
        if !restricts_groups {
            all.push((
                "removing a group",
                change_groups(&|groups| {
                    if let Value::List(groups) = groups {
                        groups.pop();
                    }
                }),
            ));
        }
    }
    all
}

/// Generates an identifier that the policy masks in plain text, in each way that a response can
/// carry that text. Returns an input in which it survives.
pub fn surviving_identifier(
    policy: &CompiledPolicy,
    generator: &Inputs,
    seed: u64,
    case: usize,
) -> Option<(String, String)> {
    let classes = policy.classes();
    let is_positional =
        classes.iter().flat_map(|class| &class.patterns).any(|pattern| pattern.node().is_anchored());
    if !case.is_multiple_of(4) || is_positional || !only_masks_patterns(policy) {
        return None;
    }
    // As a label, the carriers' own key would mask the plain text for a reason that the others lack.
    let may_be_text = |label: &String| "text".starts_with(&label.to_lowercase().replace([' ', '-', '_'], ""));
    if classes.iter().flat_map(|class| &class.labels).any(may_be_text) {
        return None;
    }
    let dice = Dice::new(!seed, case);
    let identifier = generator.identifier(&dice).filter(|text| !text.contains(['"', '\\']))?;
    let text = format!(
        "{}{identifier}{}",
        dice.pick(&["note:\n", "a\t", "é <", "see "]),
        dice.pick(&["\nend", "> é", " ."])
    );
    let (call, key) = generator.plain_call(&dice);
    let evaluate = |content: Value| {
        let mut call = call.clone();
        *call.entry("payload").entry(key) = content;
        let (input, trace) = (call.to_json(), Trace::default());
        let decision =
            Some(clock::interpreter(policy, &input).observe(input.as_bytes(), &trace).ok()?.decision)
                .filter(Decision::is_allowed)?;
        let applied: Vec<_> = trace.redactions.borrow().iter().map(|(rule, _)| *rule).collect();
        Some((input, applied, decision.payload().and_then(Value::parse).unwrap_or(call).texts()))
    };
    let carried = |value: Value| Value::object([("text", value)]);
    let survives = |texts: &[String]| texts.iter().any(|text| text.contains(&identifier));
    let (_, applied, plain) = evaluate(carried(text.clone().into()))?;
    if survives(&plain) || identifier.chars().count() < 6 {
        return None;
    }
    let escaping =
        Style { space: " ", escapes: Some(|c| !c.is_ascii_alphanumeric() && !" \"\\".contains(c)) };
    let serialised = |value: &Value, style| Value::Text(carried(value.clone()).to_json_in(style));
    let own = Value::Text(text.clone());
    let carriers = [
        Value::List(vec![Value::object([("type", "text".into()), ("text", own.clone())])]),
        serialised(&own, Style::default()),
        serialised(&own, escaping),
        serialised(&serialised(&own, escaping), Style::default()),
        Value::Object(vec![(text, Value::null())]),
    ];
    let (input, ..) = carriers
        .into_iter()
        .filter_map(|carrier| evaluate(carried(carrier)))
        .find(|(_, rules, texts)| *rules == applied && survives(texts))?;
    Some((format!("the identifier {identifier:?} survives"), input))
}
