//! Who may call a tool.
//!
//! The tool's name and the caller settle some of the rules, exactly as the interpreter does. The engine is asked about
//! what is left. Companions are left out, since they deny a token in any call.
//!
//! For the verdicts on a project's assertions, see [`prove::all`](crate::prove::all).

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use gatewright_core::CompiledPolicy;
use gatewright_eval::{Tool, ToolMatcher};
use gatewright_policy::{Action, Condition, Direction, Member, Policy, Record, Rule, Scope};

pub use crate::caller::Caller;
use crate::caller::{CallerTest, NEVER, caller_tests, conjunction, negation, settled};
use crate::prover::Prover;

/// A proxy meets ever new tools and callers, so past this many answers it forgets them.
const MAX_REMEMBERED: usize = 4096;

/// From open to closed. All but `Depends` are proved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Allowed and unchanged, whatever the arguments and the response.
    #[default]
    Yes,
    /// No tier or denial applies, but an edit may. An edit denies a call that it cannot be applied to.
    Edited,
    /// A denial may apply, or an approval may be needed.
    Depends,
    /// No call passes without an approval. A denial may apply too.
    Held,
    /// Every request is denied, or every response is.
    No,
}

/// What one caller meets at one tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ruling<'j> {
    pub access: Access,
    /// For `No`, the denials. Otherwise the tiers that admit, and the rules that may deny, hold or edit.
    pub causes: Vec<Cause<'j>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause<'j> {
    pub member: &'j Member,
    pub rule: &'j Rule,
    /// When the rule admits, denies or edits, given the tool and the caller.
    pub condition: Arc<Condition>,
}

/// Some policies that are enforced together, ready to be asked about tools.
pub struct Judge {
    policies: Vec<Arc<Policy>>,
    entries: Vec<Entry>,
    refusals: Memory<bool>,
    rulings: Memory<(Access, Vec<Remainder>)>,
}

/// One rule in force.
struct Entry {
    policy: usize,
    member: usize,
    /// Its place in [`Member::all_rules`].
    rule: usize,
    matcher: Option<ToolMatcher>,
    /// For a tier's approval, the earlier tiers whose tools do without it.
    spared: Vec<ToolMatcher>,
    caller_tests: Vec<CallerTest>,
}

/// The rules that cover one tool.
pub struct Say<'j> {
    judge: &'j Judge,
    entries: Vec<usize>,
}

/// An entry, with when it has its effect.
type Remainder = (usize, Arc<Condition>);
/// Some entries and the truths of their tests of the caller, which is all that an answer depends on.
type Case = (Vec<usize>, Vec<Option<bool>>);
type Memory<T> = Mutex<HashMap<Case, T>>;

fn remembered<T: Clone>(memory: &Memory<T>, case: Case, work: impl FnOnce(&Case) -> T) -> T {
    let lock = || memory.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(answer) = lock().get(&case) {
        return answer.clone();
    }
    let answer = work(&case);
    let mut known = lock();
    if known.len() >= MAX_REMEMBERED {
        known.clear();
    }
    known.insert(case, answer.clone());
    answer
}

/// All that must hold for a rule to have its effect.
fn conditions(rule: &Rule) -> impl Iterator<Item = &Condition> {
    std::iter::once(&rule.when).chain(rule.denial().map(|(condition, _)| condition))
}

fn earlier_tier(condition: &Condition) -> Option<ToolMatcher> {
    if let Condition::InTier { tools, .. } = condition { Some(ToolMatcher::new(tools.clone())) } else { None }
}

impl Judge {
    /// Each of `policies` may be a spec or a pipeline.
    pub fn new(policies: &[&CompiledPolicy]) -> Self {
        let mut entries = Vec::new();
        for (policy, compiled) in policies.iter().enumerate() {
            for (member, own) in compiled.members.iter().enumerate().filter(|(_, own)| !own.is_companion()) {
                entries.extend(own.all_rules().enumerate().map(|(index, rule)| Entry {
                    policy,
                    member,
                    rule: index,
                    matcher: rule.scope.tools().cloned().map(ToolMatcher::new),
                    spared: rule.conditions().into_iter().filter_map(earlier_tier).collect(),
                    caller_tests:
                        conditions(rule).flat_map(caller_tests).map(|_| CallerTest::default()).collect(),
                }));
            }
        }
        let policies = policies.iter().map(|policy| policy.ir.clone()).collect();
        Self { policies, entries, refusals: Memory::default(), rulings: Memory::default() }
    }

    pub fn tool(&self, name: &str) -> Say<'_> {
        let tool = Tool::new(name.into());
        let mut missed = None;
        self.covering(|entry, rule| match &entry.matcher {
            // A tier's grant is narrower than its refusal, so most grants need never be compiled.
            Some(matcher) if rule.action == Action::Admit => {
                missed.take() != Some(&rule.id) && matcher.covers(&tool)
            }
            Some(matcher) => {
                let is_covered = matcher.may_cover(&tool);
                missed = (!is_covered).then_some(&rule.id);
                is_covered && !entry.spared.iter().any(|tier| tier.covers(&tool))
            }
            None => rule.scope == Scope::Everything,
        })
    }

    /// The same for any prompt or resource, which no tier covers.
    pub fn prompts_and_resources(&self) -> Say<'_> {
        self.covering(|entry, _| entry.matcher.is_none() && !self.is_tier(entry))
    }

    fn covering<'j>(&'j self, mut covers: impl FnMut(&Entry, &'j Rule) -> bool) -> Say<'j> {
        let entries =
            (0..self.entries.len()).filter(|&index| covers(&self.entries[index], self.rule(index).1));
        Say { judge: self, entries: entries.collect() }
    }

    fn member(&self, entry: &Entry) -> &Member {
        &self.policies[entry.policy].members[entry.member]
    }

    fn is_tier(&self, entry: &Entry) -> bool {
        entry.rule < self.member(entry).first_match.len()
    }

    fn rule(&self, index: usize) -> (&Member, &Rule) {
        let entry = &self.entries[index];
        let member = self.member(entry);
        let tier = member.first_match.get(entry.rule);
        (member, tier.unwrap_or_else(|| &member.rules[entry.rule - member.first_match.len()]))
    }

    /// The rules that the case leaves, each with what is left of its conditions.
    fn remainders(&self, (entries, truths): &Case) -> Vec<Remainder> {
        let (mut truths, mut remainders) = (truths.iter().copied(), Vec::new());
        for of_member in entries.chunk_by(|a, b| std::ptr::eq(self.rule(*a).0, self.rule(*b).0)) {
            let mut is_undecided = Condition::ALWAYS;
            for &index in of_member {
                let parts = conditions(self.rule(index).1).map(|part| settled(part, &mut truths));
                let mut condition = conjunction(parts.collect());
                if self.is_tier(&self.entries[index]) {
                    let passed = conjunction(vec![is_undecided.clone(), negation(condition.clone())]);
                    condition = conjunction(vec![std::mem::replace(&mut is_undecided, passed), condition]);
                }
                remainders.extend((condition != NEVER).then(|| (index, Arc::new(condition))));
            }
        }
        remainders
    }

    /// Denials that between them leave no request, or no response. A certain one spares the engine.
    fn refusal(&self, remainders: &[Remainder], prover: &mut Prover) -> Option<Vec<Remainder>> {
        let denials = || remainders.iter().filter(|(index, _)| self.rule(*index).1.denial().is_some());
        let certain: Vec<_> = denials().filter(|(_, condition)| condition.is_always()).cloned().collect();
        if !certain.is_empty() {
            return Some(certain);
        }
        [Direction::Ingress, Direction::Egress].into_iter().find_map(|direction| {
            let own: Vec<_> =
                denials().filter(|(index, _)| self.rule(*index).0.direction == direction).cloned().collect();
            let escapes = |(index, condition): &Remainder| {
                !prover.model.condition(&self.rule(*index).0.identity, condition)
            };
            let escapes: Vec<_> = own.iter().map(escapes).collect();
            prover.rules_out(escapes).then_some(own)
        })
    }

    fn ruling(&self, case: &Case) -> (Access, Vec<Remainder>) {
        let (mut remainders, mut prover) = (self.remainders(case), Prover::new());
        if let Some(denials) = self.refusal(&remainders, &mut prover) {
            return (Access::No, denials);
        }
        remainders.retain(|(index, condition)| {
            let holds = prover.model.condition(&self.rule(*index).0.identity, condition);
            // The denials of a limit say all that its count would.
            !matches!(self.rule(*index).1.record(), Some(Record::Count(_))) && !prover.rules_out([holds])
        });
        let access = remainders.iter().map(|(index, condition)| match self.rule(*index).1.action {
            Action::Admit | Action::Record(_) => Access::Yes,
            Action::Hold(_) if condition.is_always() => Access::Held,
            Action::Edit { .. } => Access::Edited,
            Action::Deny { .. } | Action::Hold(_) => Access::Depends,
        });
        (access.max().unwrap_or_default(), remainders)
    }
}

impl<'j> Say<'j> {
    /// The tiers and rules that cover the tool, whoever calls it.
    pub fn rules(&self) -> impl Iterator<Item = (&'j Member, &'j Rule)> {
        self.entries.iter().map(|index| self.judge.rule(*index))
    }

    /// The groups that those rules name.
    pub fn groups(&self) -> BTreeSet<&'j str> {
        let conditions = self.rules().flat_map(|(_, rule)| rule.conditions());
        conditions.flat_map(Condition::groups).map(String::as_str).collect()
    }

    pub fn ruling(&self, caller: Caller) -> Ruling<'j> {
        let judge = self.judge;
        let (access, remainders) = remembered(&judge.rulings, self.case(caller), |case| judge.ruling(case));
        let cause = |(index, condition)| {
            let (member, rule) = judge.rule(index);
            Cause { member, rule, condition }
        };
        Ruling { access, causes: remainders.into_iter().map(cause).collect() }
    }

    /// Whether the [`ruling`](Self::ruling) is `No`, which is quicker to tell.
    pub fn is_refused(&self, caller: Caller) -> bool {
        let judge = self.judge;
        remembered(&judge.refusals, self.case(caller), |case| {
            judge.refusal(&judge.remainders(case), &mut Prover::new()).is_some()
        })
    }

    fn case(&self, caller: Caller) -> Case {
        let truths = self.entries.iter().zip(self.rules()).flat_map(|(index, (member, rule))| {
            let tests = conditions(rule).flat_map(caller_tests).zip(&self.judge.entries[*index].caller_tests);
            tests.map(move |(test, compiled)| compiled.holds(&member.identity, test, caller))
        });
        (self.entries.clone(), truths.collect())
    }
}
