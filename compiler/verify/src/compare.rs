//! Searches for calls on which two policies differ: two versions of a spec, or a spec and Rego.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use gatewright_core::CompiledPolicy;
use gatewright_eval::Decision;
use gatewright_eval::interpreter::{Event, Observer, RuleResult};
use gatewright_policy::{Class, Direction, Member, Millis, ToolList};

use crate::fate::{self, Fate};
use crate::inputs::Inputs;
use crate::opa::{self, Rego};
use crate::shrink::shrink;
use crate::traits::{self, Traits};
use crate::value::Value;
use crate::{Answer, clock};

const BATCH: usize = 2000;
/// The most differences that are shrunk, of each change and in all.
const MAX_KINDS_PER_CAUSE: usize = 16;
const MAX_KINDS: usize = 240;

/// One of the two things that are compared.
#[derive(Clone, Copy)]
pub enum Side<'s> {
    Spec(&'s CompiledPolicy),
    Rego(&'s Rego),
    /// No policy: everything passes.
    Nothing,
}

/// How the new side differs from the old. Loosening comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    NewlyAllowed,
    /// It was denied, and now waits for approval.
    NewlyApprovable,
    NoLongerHeld,
    NoLongerRedacted,
    NoLongerRewritten,
    NoLongerRemembered,
    HeldDifferently,
    RememberedDifferently,
    RewrittenDifferently,
    NewlyDenied,
    NewlyHeld,
    NewlyRedacted,
    NewlyRewritten,
    NewlyRemembered,
}

impl Change {
    pub fn is_looser(self) -> bool {
        self < Self::HeldDifferently
    }

    pub fn is_stricter(self) -> bool {
        self > Self::RewrittenDifferently
    }
}

/// One kind of difference, with a small call that shows it.
#[derive(Debug, Clone)]
pub struct Difference {
    pub change: Change,
    /// The tiers, rules and classes that act on one side only.
    pub causes: BTreeSet<Cause>,
    /// What is unusual about the call.
    pub traits: Traits,
    pub input: String,
    /// The host's clock, if a side reads it.
    pub now: Option<Millis>,
    pub old: Answer,
    pub new: Answer,
}

/// A tier, rule or class, with the entry of its list of tools that the other side lacks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    name: String,
    entry: Option<String>,
}

impl Cause {
    /// Whether `other` is this cause, or this cause on one entry.
    fn covers(&self, other: &Self) -> bool {
        self.name == other.name && (self.entry.is_none() || self.entry == other.entry)
    }
}

impl Difference {
    /// The causes, for a reader.
    pub fn cause(&self) -> String {
        let cause = |Cause { name, entry }: &Cause| {
            entry.as_ref().map_or(name.clone(), |entry| format!("{name} on {entry}"))
        };
        self.causes.iter().map(cause).collect::<Vec<_>>().join(", ")
    }

    /// Whether the call is one that the policy is not meant for.
    pub fn is_in_other_direction(&self) -> bool {
        self.traits.contains(traits::OTHER_DIRECTION)
    }
}

impl<'s> Side<'s> {
    fn policy(self) -> Option<&'s CompiledPolicy> {
        if let Self::Spec(policy) = self { Some(policy) } else { None }
    }

    fn answers(self, inputs: &[String]) -> Result<Vec<Answer>> {
        match self {
            Self::Spec(policy) => Ok(inputs.iter().map(|input| Answer::native(policy, input)).collect()),
            Self::Rego(rego) => rego.answers(inputs),
            Self::Nothing => Ok(vec![Ok(Decision::Allow).into(); inputs.len()]),
        }
    }
}

/// The kinds of difference that `cases` inputs show. The wording of reasons is not one.
pub fn differences(
    old: Side,
    new: Side,
    cases: usize,
    seed: u64,
    progress: &dyn Fn(usize),
) -> Result<Vec<Difference>> {
    let policies: Vec<_> = old.policy().into_iter().chain(new.policy()).collect();
    let (generator, members) = (Inputs::new(&policies), members([old, new]));
    let judge = |inputs: &[String]| judge([old, new], inputs, &members);
    let mut found = Vec::new();
    for start in (0..cases).step_by(BATCH) {
        let inputs: Vec<_> =
            (start..cases.min(start + BATCH)).map(|case| generator.input(seed, case)).collect();
        found.extend(judge(&inputs)?.into_iter().flatten());
        found = simplest(found, false);
        progress(inputs.len());
    }
    let mut inputs: Vec<_> = found.iter().map(|difference| difference.input.clone()).collect();
    shrink(&mut inputs, |owners, candidates| {
        // A smaller call must not be unusual in a new way, or it would show another kind.
        let is_alike =
            |at: &usize| traits::of(&candidates[*at], &members).is_subset(&found[owners[*at]].traits);
        let alike: Vec<_> = (0..candidates.len()).filter(is_alike).collect();
        let mut shows = vec![false; candidates.len()];
        for (at, smaller) in
            alike.iter().zip(judge(&alike.iter().map(|&at| candidates[at].clone()).collect::<Vec<_>>())?)
        {
            let own = &found[owners[*at]];
            shows[*at] = smaller
                .is_some_and(|smaller| smaller.change == own.change && smaller.causes.is_subset(&own.causes));
        }
        Ok(shows)
    })?;
    Ok(kinds(old, judge(&inputs)?))
}

/// The kinds of difference that these calls show, each at its time if it has one.
pub fn differences_on(old: Side, new: Side, calls: &[(String, Option<Millis>)]) -> Result<Vec<Difference>> {
    let inputs: Vec<_> = calls
        .iter()
        .map(|(input, now)| now.map_or_else(|| input.clone(), |now| clock::set(input, now)))
        .collect();
    Ok(kinds(old, judge([old, new], &inputs, &members([old, new]))?))
}

fn members<'s>(sides: [Side<'s>; 2]) -> Vec<&'s Member> {
    sides.into_iter().filter_map(Side::policy).flat_map(|policy| &policy.members).collect()
}

fn judge([old, new]: [Side; 2], inputs: &[String], members: &[&Member]) -> Result<Vec<Option<Difference>>> {
    let answers = inputs.iter().zip(old.answers(inputs)?.into_iter().zip(new.answers(inputs)?));
    Ok(answers.map(|(input, answers)| difference([old, new], input, answers.into(), members)).collect())
}

/// One difference of each kind, as it is reported.
fn kinds(old: Side, found: Vec<Option<Difference>>) -> Vec<Difference> {
    let mut kinds = simplest(found.into_iter().flatten().collect(), true);
    if !matches!(old, Side::Rego(_)) {
        // Between two specs, an unusual call adds nothing to an ordinary one with the same cause.
        let ordinary: Vec<_> = kinds
            .iter()
            .filter(|one| one.traits.is_empty())
            .map(|one| (one.change, one.causes.clone()))
            .collect();
        kinds.retain(|one| {
            one.traits.is_empty()
                || !ordinary.iter().any(|(change, cause)| {
                    *change == one.change
                        && one.causes.iter().all(|own| cause.iter().any(|other| own.covers(other)))
                })
        });
        kinds.dedup_by(|a, b| (a.change, &a.causes) == (b.change, &b.causes));
    }
    kinds.iter_mut().for_each(|one| one.input = clock::removed(&one.input));
    kinds
}

/// The shortest difference of each kind. With `drops_mixed`, not those that only add to another kind.
fn simplest(mut found: Vec<Difference>, drops_mixed: bool) -> Vec<Difference> {
    found.sort_by_cached_key(|one| (one.traits.len() + one.causes.len(), one.input.len(), one.input.clone()));
    let mut kinds = BTreeMap::<_, Vec<Difference>>::new();
    let mut count = 0;
    for one in found {
        let covers = |other: &Difference| {
            let is_narrower = other.traits.is_subset(&one.traits)
                && other.causes.iter().all(|part| one.causes.iter().any(|own| part.covers(own)));
            other.change == one.change
                && is_narrower
                && (other.traits == one.traits
                    || (drops_mixed && (!other.traits.is_empty() || other.causes != one.causes)))
        };
        if count < MAX_KINDS && !kinds.values().flatten().any(covers) {
            let alike = kinds.entry((one.change, one.causes.clone())).or_default();
            if alike.len() < MAX_KINDS_PER_CAUSE {
                alike.push(one);
                count += 1;
            }
        }
    }
    kinds.into_values().flatten().collect()
}

fn difference(
    sides: [Side; 2],
    input: &str,
    answers: [Answer; 2],
    members: &[&Member],
) -> Option<Difference> {
    let [old, new] = answers;
    let fates = [&old, &new].map(Fate::of);
    // Hand-written Rego stands beside a spec, whose monitored rules it may share.
    let spec =
        |side: usize| if let Side::Rego(_) = sides[side] { sides[1 - side] } else { sides[side] }.policy();
    let [old_writes, new_writes] = [fate::writes(&old, spec(0)), fate::writes(&new, spec(1))];
    if old == Answer::Failed(opa::UNTRIED.to_owned())
        || (&fates[0], old.payload(), &old_writes) == (&fates[1], new.payload(), &new_writes)
    {
        return None;
    }
    let [old_acts, new_acts] = [0, 1].map(|side| Acts::of(sides[side], sides[1 - side], input));
    let is_redaction = !old_acts.classes.is_empty()
        || !new_acts.classes.is_empty()
        || (!new_acts.rewrites && !old_acts.rewrites && members.iter().any(|member| redacts(member)));
    let [old_hides, new_hides] = match (old.payload(), new.payload()) {
        (Some(old), Some(new)) if is_redaction => [
            hides_more(input, old, new) || masks_the_rest(sides[0], sides[1], input, new),
            hides_more(input, new, old) || masks_the_rest(sides[1], sides[0], input, old),
        ],
        (old, new) => [new.is_none(), old.is_none()],
    };
    let has_more =
        |a: &serde_json::Map<_, _>, b: &serde_json::Map<_, _>| a.keys().any(|key| !b.contains_key(key));
    let is_same_json = old.payload() == new.payload();
    let change = match (&fates[0], &fates[1], is_redaction) {
        (Fate::Denied, Fate::Allowed, _) => Change::NewlyAllowed,
        (Fate::Denied, ..) => Change::NewlyApprovable,
        (_, Fate::Denied, _) => Change::NewlyDenied,
        (Fate::Held(_), Fate::Allowed, _) => Change::NoLongerHeld,
        (Fate::Held(_), ..) => Change::HeldDifferently,
        (_, Fate::Held(_), _) => Change::NewlyHeld,
        _ if has_more(&old_writes, &new_writes) => Change::NoLongerRemembered,
        _ if is_same_json && has_more(&new_writes, &old_writes) => Change::NewlyRemembered,
        _ if is_same_json => Change::RememberedDifferently,
        (.., true) if old_hides => Change::NoLongerRedacted,
        (.., false) if old_hides => Change::NoLongerRewritten,
        (.., true) if new_hides => Change::NewlyRedacted,
        (.., false) if new_hides => Change::NewlyRewritten,
        _ => Change::RewrittenDifferently,
    };
    let is_of_records = matches!(
        change,
        Change::NoLongerRemembered | Change::RememberedDifferently | Change::NewlyRemembered
    );
    let [old_names, new_names] =
        [old_acts, new_acts].map(|acts| if is_of_records { acts.recorders } else { acts.names });
    let (acting, other) = if change.is_looser() { (old_names, new_names) } else { (new_names, old_names) };
    let only: BTreeSet<_> = acting.difference(&other).cloned().collect();
    let causes = if only.is_empty() { acting } else { only };
    let now = members
        .iter()
        .flat_map(|member| member.all_rules())
        .any(|rule| rule.reads_clock() || rule.needs_state())
        .then(|| clock::of(input));
    Some(Difference {
        change,
        causes,
        traits: traits::of(input, members),
        input: input.to_owned(),
        now,
        old,
        new,
    })
}

fn redacts(member: &Member) -> bool {
    member.rules.iter().any(|rule| !rule.redacted_classes().is_empty())
}

/// Whether some word of `input` is left less often in `first` than in `second`.
fn hides_more(input: &str, first: &str, second: &str) -> bool {
    let [original, first, second] = [input, first, second].map(|json| without_tokens(&plain_text(json)));
    let mut words = second.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() > 2);
    words.any(|word| {
        first.matches(word).count() < second.matches(word).count().min(original.matches(word).count())
    })
}

/// Whether `first` masks something in `rest`, which `second` made of `input` and has no more to mask in. This shows
/// what no comparison of words can, such as an identifier that stays in Base64.
fn masks_the_rest(first: Side, second: Side, input: &str, rest: &str) -> bool {
    let (Some(first), Some(second), Some(mut call), Some(rest)) =
        (first.policy(), second.policy(), Value::parse(input), Value::parse(rest))
    else {
        return false;
    };
    let is_ingress = second.members.iter().all(|member| member.direction == Direction::Ingress);
    let payload = call.entry("payload");
    *if is_ingress { payload.entry("args") } else { payload } = rest;
    let call = call.to_json();
    let found = |policy, call: &str| Acts::of(Side::Spec(policy), Side::Nothing, call).classes;
    // Any other class has matched one of the tokens of `second`, which `first` takes for text.
    let its_own = &found(first, input) - &found(second, input);
    !found(first, &call).is_disjoint(&its_own) && found(second, &call).is_empty()
}

/// The words of a token such as `[REDACTED-SSN]` are not left over from the input.
fn without_tokens(text: &str) -> String {
    let is_token = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || b"-_".contains(&byte));
    let parts = text
        .split('[')
        .map(|part| part.split_once(']').filter(|(name, _)| is_token(name)).map_or(part, |(_, rest)| rest));
    parts.collect::<Vec<_>>().join(" ")
}

/// The texts in `json`. Rego that breaks an escape leaves JSON that no longer parses, so what
/// remains of escapes is read here.
fn plain_text(json: &str) -> String {
    let texts = Value::parse(json).iter().flat_map(Value::texts).collect::<Vec<_>>().join(" ");
    let mut parts = texts.split('\\');
    let first = parts.next().unwrap_or_default().to_owned();
    let escaped =
        |part: &str| char::from_u32(u32::from_str_radix(part.strip_prefix('u')?.get(..4)?, 16).ok()?);
    parts.fold(first, |text, part| match escaped(part) {
        Some(character) => text + character.encode_utf8(&mut [0; 4]) + &part[5..],
        None if part.is_empty() => text,
        None => text + " " + part.strip_prefix(['b', 'f', 'n', 'r', 't']).unwrap_or(part),
    })
}

/// What one side did to a call.
#[derive(Default)]
struct Acts {
    names: BTreeSet<Cause>,
    /// The rules that mark or count.
    recorders: BTreeSet<Cause>,
    /// Those that found something.
    classes: HashSet<Class>,
    rewrites: bool,
}

struct Witness<'w> {
    acts: std::cell::RefCell<Acts>,
    /// The tool's names, and the other side, to tell which entry of a list is new.
    tool_names: String,
    other: Option<&'w CompiledPolicy>,
}

impl Acts {
    fn of(side: Side, other: Side, input: &str) -> Self {
        let call = Value::parse(input).unwrap_or_else(Value::null);
        let names = ["resource", "payload", "tool_metadata"]
            .iter()
            .filter_map(|field| call.get(field)?.get("name")?.text());
        let witness = Witness {
            acts: Default::default(),
            tool_names: loosely(&names.collect::<Vec<_>>().join(" ")),
            other: other.policy(),
        };
        side.policy().map(|policy| clock::interpreter(policy, input).observe(input.as_bytes(), &witness));
        witness.acts.into_inner()
    }
}

fn loosely(name: &str) -> String {
    gatewright_eval::text::lower(&gatewright_eval::text::visible(name))
        .replace(['-', '_', '.', '/', ':', '*'], "")
}

impl Witness<'_> {
    /// The entry of `list` that names this tool, if the other side does not have it.
    fn own_entry(&self, list: Option<&ToolList>) -> Option<String> {
        let other = self.other?;
        let lists = || other.rules().filter_map(|(_, rule)| rule.scope.tools());
        let is_own = |entry: &&_| lists().all(|tools| !tools.names.contains(entry));
        let entries =
            list?.names.iter().filter(|(_, name)| self.tool_names.contains(&loosely(name))).filter(is_own);
        entries.map(|(_, name)| name).max_by_key(|name| name.len()).cloned()
    }
}

impl Observer for Witness<'_> {
    fn observe(&self, member: &Member, event: Event) {
        let mut acts = self.acts.borrow_mut();
        let (name, list) = match event {
            Event::FirstMatch { rule: Some(rule), .. } if rule.denial().is_some() => match rule.scope.tools()
            {
                None => (rule.id.name.clone(), None),
                list => (format!("tier {}", rule.id.name), list),
            },
            Event::Class { rule, name } => {
                acts.classes.extend(rule.redacted_classes().iter().find(|own| own.name == name).cloned());
                let entry = self.own_entry(rule.scope.tools());
                match entry {
                    Some(_) => (format!("rule {}", rule.id.name), rule.scope.tools()),
                    None => (format!("class {name}"), None),
                }
            }
            Event::Rule { rule, result: RuleResult::Held } if member.is_of_tier(rule) => {
                (format!("tier {}", rule.id.name), rule.scope.tools())
            }
            Event::Rule { rule, result: RuleResult::Recorded } => {
                acts.recorders.insert(Cause { name: format!("rule {}", rule.id.name), entry: None });
                return;
            }
            Event::Rule { rule, result: RuleResult::Denied | RuleResult::Changed | RuleResult::Held } => {
                if !rule.redacted_classes().is_empty() {
                    return;
                }
                acts.rewrites |= rule.edit().is_some();
                (format!("rule {}", rule.id.name), rule.scope.tools())
            }
            _ => return,
        };
        acts.names.insert(Cause { name, entry: self.own_entry(list) });
    }
}
