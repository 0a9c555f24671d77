//! Words a rule as its author wrote it, though the IR may hold it in several parts.

use gatewright_policy::{
    Action, Condition, Conversion, Direction, Edit, Limit, Member, Record, Root, Rule, Site, Test,
};
use indexmap::{IndexMap, IndexSet};

use super::condition::{ANY, clause, guard};
use super::edit::{effect, refusals, replacement, sites};
use super::memory;
use super::phrase::{Clause, List, Phrase, Span, Term, code, either, joined, phrase, unreadable};
use super::samples::pattern_samples;
use super::subject::{Subject, Within};
use super::test::patterns;
use super::tools::{groups, scope};
use crate::written::{Note, Spelt, Written};

/// A rule shows samples for this many patterns, and this many of a fence's reservations.
const MOST_SHOWN: usize = 25;

/// One of a spec's rules, or some of its parts.
#[derive(Clone, Copy)]
pub struct WholeRule<'r> {
    /// There is at least one.
    pub(super) parts: &'r [Rule],
    pub(super) direction: Direction,
    written: &'r Written,
    pub(super) is_fence: bool,
}

/// The member's rules, apart from its tiers.
pub fn whole_rules<'r>(member: &'r Member, written: &'r Written) -> impl Iterator<Item = WholeRule<'r>> {
    let parts = member.rules.chunk_by(|a, b| a.id == b.id);
    parts.map(|parts| {
        let is_fence = written.notes.get(&parts[0].id.name).is_some_and(|note| note.is_fence);
        WholeRule { parts, direction: member.direction, written, is_fence }
    })
}

/// Whether the lowering added this part, to deny a response that the rule cannot read.
fn needs_json(part: &Rule) -> bool {
    part.conditions().iter().any(|condition| matches!(condition, Condition::UnreadableResults(_)))
}

/// Whether the lowering added this part, to deny a call whose caller's state is unknown.
fn needs_state(part: &Rule) -> bool {
    part.denial().is_some_and(|(condition, _)| condition.negation_of() == Some(&Condition::STATE_IS_KNOWN))
}

impl<'r> WholeRule<'r> {
    /// One part by itself, as generated code has it.
    pub fn of_part(part: &'r Rule, member: &Member, written: &'r Written) -> Self {
        Self { parts: std::slice::from_ref(part), direction: member.direction, written, is_fence: false }
    }

    /// The added parts come first, so this is one of the author's if there is any.
    pub fn main(&self) -> &'r Rule {
        &self.parts[self.parts.len() - 1]
    }

    fn note(&self) -> Option<&'r Note> {
        self.written.notes.get(&self.main().id.name)
    }

    pub fn description(&self) -> Option<&'r str> {
        self.note()?.description.as_deref()
    }

    /// The parts that the author wrote.
    pub fn own_parts(&self) -> impl Iterator<Item = &'r Rule> + use<'r> {
        self.parts.iter().filter(|part| !needs_json(part) && !needs_state(part))
    }

    /// The limit, if this is all of such a rule.
    pub(super) fn limit(&self) -> Option<&'r Limit> {
        self.parts.iter().find_map(|part| part.denial()?.0.limit()).filter(|_| self.parts.len() > 1)
    }

    pub(super) fn edits(&self) -> Vec<&'r Edit> {
        self.parts.iter().filter_map(Rule::edit).collect()
    }

    /// The rule's `when` and `unless`.
    pub(super) fn guards(&self) -> &'r [Condition] {
        let all = self.main().when.conjuncts();
        let all = all.strip_prefix(&[Condition::STATE_IS_KNOWN]).unwrap_or(all);
        &all[..all.len().saturating_sub(usize::from(self.is_fence))]
    }

    pub(super) fn noun(&self) -> &'static str {
        if self.direction == Direction::Ingress { "call" } else { "response" }
    }

    fn clause(&self, condition: &Condition) -> Clause {
        clause(condition, true, self.written, Within::Unknown)
    }

    pub(super) fn covered(&self) -> Phrase {
        let mut scopes: Vec<_> = self.parts.iter().map(|part| &part.scope).collect();
        scopes.dedup();
        joined(scopes.into_iter().map(scope), ", and ")
    }

    pub fn coverage(&self) -> Clause {
        phrase!["It covers ", self.covered(), "."].into()
    }

    /// A sentence for each part of the rule's `when` and `unless`.
    pub fn guard(&self) -> Vec<Clause> {
        self.guards().iter().map(|part| guard(part, "It".into(), self.written)).collect()
    }

    /// Those sentences of the [guard](Self::guard) that ask for more than the caller's groups.
    pub fn guard_beyond_groups(&self) -> Vec<Clause> {
        let asks_more = |part: &&Condition| {
            let is_of_tiers = |own: &Condition| matches!(own, Condition::InTier { .. });
            part.and_descendants()
                .iter()
                .any(|own| own.is_leaf() && own.groups().is_empty() && !is_of_tiers(own))
        };
        let name = phrase!["The rule ", code(&self.main().id.name)];
        self.guards().iter().filter(asks_more).map(|part| guard(part, name.clone(), self.written)).collect()
    }

    /// What the rule does. The first sentence has `subject` for its subject.
    pub fn effects(&self, subject: Phrase) -> Vec<Clause> {
        let (noun, edits) = (self.noun(), self.edits());
        let effects = match &self.main().action {
            Action::Admit => vec![phrase!["admits the tool"].into()],
            Action::Hold(hold) => vec![memory::hold(hold).into()],
            Action::Record(Record::Count(limit)) if self.limit().is_some() => {
                vec![
                    phrase![Span::Term("limits", Term::Limit), " each caller to ", memory::allowance(limit)]
                        .into(),
                ]
            }
            Action::Record(record) => vec![memory::record(record).into()],
            Action::Deny { .. } if needs_state(self.main()) => {
                vec![phrase!["denies a ", noun, " if the caller's ", memory::state(), " is unknown"].into()]
            }
            Action::Deny { .. } if self.is_fence => vec![self.fence()],
            Action::Deny { condition, .. } if condition.is_always() => {
                vec![phrase!["denies every ", noun].into()]
            }
            Action::Deny { condition, .. } => vec![match condition.negation_of() {
                Some(needed) => self.clause(needed).after(phrase!["allows a ", noun, " only if "]),
                None => self.clause(condition).after(phrase!["denies a ", noun, " if "]),
            }],
            Action::Edit { .. } => {
                let mut by_operation = IndexMap::<_, Vec<_>>::new();
                edits.iter().for_each(|edit| by_operation.entry(&edit.operation).or_default().push(*edit));
                by_operation
                    .iter()
                    .map(|(operation, edits)| effect(operation, sites(edits), self.written))
                    .collect()
            }
        };
        let notice = edits.iter().take(1).flat_map(|edit| &edit.notice);
        let notice = notice.map(|(key, value)| {
            phrase!["If that drops anything, it sets ", code(key), " to ", code(value), "."].into()
        });
        let subjects = std::iter::once(subject).chain(std::iter::repeat("It".into()));
        let effects = effects.into_iter().zip(subjects);
        effects.map(|(effect, subject)| effect.after(phrase![subject, " "]).ended()).chain(notice).collect()
    }

    fn fence(&self) -> Clause {
        let reserved: Vec<_> = self.own_parts().filter_map(|part| self.reservation(part)).collect();
        let subject = self.main().denial().and_then(|(condition, _)| {
            let values = condition.and_descendants().into_iter().find_map(Condition::values)?;
            let subject = Subject {
                select: &values.select,
                conversions: &values.conversions,
                within: Within::Response,
            };
            Some(phrase![subject.words("any"), subject.manner(true, false)])
        });
        let more =
            (reserved.len() > MOST_SHOWN).then(|| phrase![format!("{} more", reserved.len() - MOST_SHOWN)]);
        let items = reserved
            .into_iter()
            .take(MOST_SHOWN)
            .map(|(ids, own)| phrase![ids, " is for members of ", groups(own)]);
        Clause {
            line: phrase!["denies a ", self.noun(), " if ", subject, " is an id that is not for the caller:"],
            items: items.chain(more).map(Clause::from).collect(),
        }
    }

    /// The ids that one part of a fence reserves, and for which groups.
    pub fn reservation(&self, part: &'r Rule) -> Option<(Phrase, &'r [String])> {
        let values = part
            .denial()
            .filter(|_| self.is_fence)?
            .0
            .and_descendants()
            .into_iter()
            .find_map(Condition::values)?;
        let test = values.tests.first()?;
        let ids = match (self.written.spelt(&values.conversions, test), test) {
            (Some(Spelt::Texts { texts, .. }), _) | (_, Test::In(texts)) => texts,
            _ => return None,
        };
        Some((
            either(ids).or_briefly("a listed id").into(),
            part.when.conjuncts().last()?.negation_of()?.groups(),
        ))
    }

    /// What an edit writes, and what it leaves.
    pub fn details(&self) -> Vec<Clause> {
        let classes = self.main().redacted_classes();
        let listing = |lead: &str, words: &[String]| {
            (!words.is_empty()).then(|| phrase![lead, List::of(words, "and"), "."])
        };
        let sentences = [
            replacement(classes).map(|by| phrase!["Each value is replaced by ", by, "."]),
            classes.first().and_then(|class| listing("It masks nothing under the keys ", &class.except_keys)),
            self.note().and_then(|note| listing("It leaves these values: ", &note.kept_values)),
            self.note().and_then(|note| listing("It leaves email addresses within ", &note.kept_domains)),
            (classes.is_empty() && self.edits().iter().any(|edit| matches!(edit.site, Site::Results(_))))
                .then(|| {
                    "A copy of the data that it cannot edit, such as JSON that is cut short, is withheld."
                        .into()
                }),
            self.note()
                .filter(|note| !note.tail.is_empty())
                .map(|note| phrase!["From ", either(&note.tail), " on, the query goes after the template."]),
        ];
        sentences.into_iter().flatten().map(Clause::from).collect()
    }

    /// The cases in which the rule cannot be applied.
    pub(super) fn refusals(&self) -> Vec<Phrase> {
        let mut cases = refusals(&self.edits());
        if self.parts.iter().any(needs_json) {
            cases.push("it has content but no JSON, as a failed tool's error message often does".into());
        }
        cases
            .extend(self.limit().and_then(memory::amounts).map(|_| "an amount is absent or negative".into()));
        if self.parts.iter().any(needs_state) {
            cases.push(phrase!["the caller's ", memory::state(), " is unknown"]);
        }
        cases
    }

    /// Every way in which the rule denies that its [effects](Self::effects) do not name.
    pub fn other_denials(&self) -> Vec<Clause> {
        let cases = self.refusals();
        let lead = phrase![
            "It ",
            if self.main().denial().is_some() || self.limit().is_some() { "also " } else { "" },
            "denies a ",
            self.noun(),
            " if "
        ];
        let denials = match &cases[..] {
            [] => None,
            [case] => Some(Clause::from(case.clone())),
            _ => Some(Clause { line: ANY.into(), items: cases.into_iter().map(Clause::from).collect() }),
        };
        let selects = self.own_parts().flat_map(Rule::conditions).filter_map(Condition::select);
        let doubt = selects.into_iter().any(|select| select.root != Root::Failure).then(|| {
            let compares = self.main().conditions().iter().any(|own| own.selects().count() > 1);
            let is_filter = self.edits().iter().any(|edit| edit.operation.condition().is_some());
            let loser = if is_filter { "its item".to_owned() } else { format!("the {}", self.noun()) };
            let other = if compares { ", and so does a missing one to compare with" } else { "" };
            phrase!["A value that is ", unreadable(), " counts against ", loser, other, "."].into()
        });
        denials.map(|denials| denials.after(lead).ended()).into_iter().chain(doubt).collect()
    }

    /// Samples for the patterns in the rule's conditions.
    pub fn samples(&self) -> Vec<Phrase> {
        let mut sources = IndexSet::new();
        for values in self.main().conditions().into_iter().filter_map(Condition::values) {
            for conversion in &values.conversions {
                if let Conversion::Extract(regex) = conversion {
                    sources.insert(regex.source());
                }
            }
            for test in &values.tests {
                if let Test::Matches(regexes) = test {
                    sources.extend(patterns(regexes, self.written.spelt(&values.conversions, test)));
                }
            }
        }
        sources.into_iter().take(MOST_SHOWN).filter_map(pattern_samples).collect()
    }

    /// What a denied caller is told, if the rule's own parts can deny. A fence may have many reasons.
    pub fn reasons(&self) -> IndexSet<String> {
        let can_refuse = !refusals(&self.edits()).is_empty();
        let is_shown = |part: &&Rule| {
            self.limit().is_none() || part.denial().is_some_and(|(own, _)| own.limit().is_some())
        };
        let reasons = self.own_parts().filter(is_shown).filter_map(|part| match &part.action {
            Action::Admit | Action::Record(_) => None,
            Action::Hold(hold) => Some(hold.reason.template()),
            Action::Deny { reason, .. } => Some(reason.template()),
            Action::Edit { refusal, .. } => can_refuse.then(|| refusal.clone()),
        });
        reasons.collect()
    }
}
